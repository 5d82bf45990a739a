"""MJCF's elements, with their includes in place and their default classes behind them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwork._core import MAX_DESCRIPTION_BYTES, MAX_NESTING, Floats, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats._xml import Element
from limbwork.formats.models._mjcf_words import ACTUATORS, check_attributes, check_place

_MAX_INCLUDES = 1000
_MAX_INCLUDE_DEPTH = 20


@dataclass(frozen=True, eq=False)
class Tag:
    """An element. What it leaves out comes from the last of its ``defaults`` that states it."""

    element: Element
    children: tuple["Tag", ...] = ()
    defaults: tuple[Element, ...] = ()

    @property
    def kind(self) -> str:
        """Such as "geom"."""
        return self.element.tag

    @property
    def name(self) -> str:
        """Its own, or ""."""
        return self.element.name

    def within(self, *kinds: str) -> Iterator["Tag"]:
        """Its children of these kinds."""
        return (each for each in self.children if each.kind in kinds)

    def stating(self, *keys: str) -> Element | None:
        """The element whose value for one of these counts. An empty value is none."""
        layers = self.element, *reversed(self.defaults)
        return next((x for x in layers if any(x.get(key, "").strip() for key in keys)), None)

    def text(self, key: str, default: str = "") -> str:
        """An attribute, without padding."""
        return default if (layer := self.stating(key)) is None else layer.get(key).strip()

    def require(self, *keys: str) -> None:
        """Refuse it if one of these is not stated."""
        for key in keys:
            if self.stating(key) is None:
                raise self.element.refusal(f'needs {key}="..."')

    def choice(self, key: str, *valid: str) -> str:
        """One of some words; the first is the default."""
        if (layer := self.stating(key)) is not None and self.text(key) not in valid:
            raise layer.error(f"{layer.label}: {unknown_name(key, self.text(key)[:60], valid)}")
        return self.text(key, valid[0])

    def flag(self, key: str, default: bool = False) -> bool:
        """An attribute that is true or false."""
        return self.choice(key, *("true", "false")[:: 1 if default else -1]) == "true"

    def number(self, key: str, default: float) -> float:
        """An attribute's one number."""
        return self.numbers(key, default).item()

    def numbers(self, key: str, *default: float, finite: bool = True) -> Floats:
        """As many numbers as the default has, or any number if there is none."""
        if (layer := self.stating(key)) is None:
            return np.array(default, dtype=np.float64)
        return layer.numbers_in(layer.get(key), key, len(default), finite=finite)

    def leading(self, key: str, *default: float) -> Floats:
        """Numbers of which an element may state just the first few, and inherit the rest."""
        values = np.array(default, dtype=np.float64)
        for layer in (*self.defaults, self.element):
            if len(given := layer.numbers_in(layer.get(key, ""), key, 0)) > len(values):
                raise layer.refusal(f"has {len(given)} numbers in {key}; give up to {len(values)}")
            values[: len(given)] = given
        return values


class Document:
    """A file and those that it includes. ``folder`` is None for text, which may open none."""

    def __init__(self, root: Element, folder: Path | None) -> None:
        self.folder = folder
        self._files = {Path(root.source).resolve()} if folder else set()
        self._bytes = 0
        check_attributes(root)
        self.root = Tag(root, tuple(self._children(root, "mujoco", 1, 0)))
        self._classes: dict[str, dict[str, tuple[Element, ...]]] = {"main": {}}
        for top in self.root.within("default"):
            if top.text("class", "main") != "main":
                raise top.element.error("the outermost <default> is 'main'; nest this one in it")
            self._add_class(top, self._classes["main"])

    def section(self, kind: str) -> Iterator[Tag]:
        """What all the sections of a kind hold."""
        return (child for each in self.root.within(kind) for child in each.children)

    def merged(self, kind: str, tags: Sequence[Tag] | None = None) -> Tag:
        """Settings that may be stated several times, as one; the last wins."""
        layers = [x.element for x in (self.root.children if tags is None else tags)]
        *earlier, last = [x for x in layers if x.tag == kind] or [self.root.element]
        return Tag(last, (), tuple(earlier))

    def class_of(self, tag: Tag, inherited: str, *keys: str) -> str:
        """The class that one of ``keys`` names, or else the one that is handed down."""
        name = next(filter(None, map(tag.text, keys)), inherited)
        if name not in self._classes:
            problem = unknown_name("class", name, self._classes)
            raise tag.element.error(f"{tag.element.label}: {problem}")
        return name

    def filled(self, tag: Tag, kind: str = "", inherited: str = "main") -> Tag:
        """A tag with what its class holds for its ``kind``."""
        defaults = self._classes[self.class_of(tag, inherited, "class")]
        return replace(tag, defaults=defaults.get(kind or tag.kind, ()))

    def locate(self, element: Element, name: str, below: str = "") -> Path:
        """A file beside the model or, failing that, beside the included file that names it."""
        if self.folder is None:
            raise element.error(f"a model given as text can't open {name}; load it as a file")
        name, own = name.replace("\\", "/"), Path(element.source).parent
        places = self.folder / below / name, own / name, own / below / name
        try:
            return next((each for each in places if each.exists()), places[0])
        except OSError:  # too long a name
            return places[0]

    def _add_class(self, tag: Tag, defaults: dict[str, tuple[Element, ...]]) -> None:
        for each in tag.children:
            kind = "actuator" if each.kind in ACTUATORS else each.kind
            defaults[kind] = *defaults.get(kind, ()), each.element
        for each in tag.within("default"):
            each.require("class")
            if (name := each.text("class")) in self._classes:
                raise each.element.error(f"two classes are named '{name}'; rename one")
            self._classes[name] = dict(defaults)
            self._add_class(each, self._classes[name])

    def _children(self, parent: Element, kind: str, depth: int, includes: int) -> Iterator[Tag]:
        for element in parent.iterchildren("*"):
            if depth >= MAX_NESTING:
                raise element.error(f"with the includes, elements nest over {MAX_NESTING} deep")
            if element.tag == "include":
                root = self._included(element, includes)
                yield from self._children(root, kind, depth, includes + 1)
                continue
            check_place(element, kind)
            check_attributes(element, kind)
            yield Tag(element, tuple(self._children(element, element.tag, depth + 1, includes)))

    def _included(self, element: Element, depth: int) -> Element:
        Tag(element).require("file")
        path = self.locate(element, name := element.get("file").strip())
        if depth >= _MAX_INCLUDE_DEPTH or len(self._files) > _MAX_INCLUDES:
            limits = f"{_MAX_INCLUDES:,} files, nested {_MAX_INCLUDE_DEPTH} deep"
            raise element.error(f"includes pass the limit of {limits}; merge some")
        try:
            text = read_text(path)
        except FileError as error:
            raise element.error(f"the included {error}") from None
        if path.resolve() in self._files:
            raise element.error(f"{name} is included already, or includes itself; remove this")
        self._files.add(path.resolve())
        self._bytes += len(text)
        if self._bytes > MAX_DESCRIPTION_BYTES:
            limit = f"{MAX_DESCRIPTION_BYTES >> 20} MiB"
            raise element.error(f"the included files pass the limit of {limit}; trim them")
        return Element.parse(text, path)


def by_name(tags: Sequence[Tag]) -> dict[str, Tag]:
    """Those that have a name, which must be theirs alone."""
    found: dict[str, Tag] = {}
    for tag in tags:
        if tag.name and found.setdefault(tag.name, tag) is not tag:
            raise tag.element.refusal(f"has the name of an earlier {tag.kind}; rename one")
    return found


def referred(tag: Tag, key: str, known: Mapping[str, object]) -> str:
    """The name in an attribute, which must be a ``known`` one."""
    tag.require(key)
    if (name := tag.text(key)) not in known:
        raise tag.element.error(f"{tag.element.label}: {unknown_name(key, name, known)}")
    return name
