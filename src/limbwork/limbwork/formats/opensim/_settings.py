"""Typed settings from the XML of OpenSim's setup files."""

import math
from dataclasses import dataclass
from pathlib import Path

from limbwork._core import PathLike, warn
from limbwork.errors import FileError, unknown_name
from limbwork.formats._model_text import ElementError, parse_numbers, resembles
from limbwork.formats._xml import Element, read_xml
from limbwork.formats.opensim._paths import resolve_path

WHOLE_TRIAL = (-math.inf, math.inf)

_ANSWERS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_COMMANDS = {
    "ScaleTool": "scale",
    "InverseKinematicsTool": "ik",
    "IKTool": "ik",
    "InverseDynamicsTool": "id",
}


@dataclass(frozen=True)
class Settings:
    """One element, whose children are its settings.

    Attributes:
        path: The file that it stands in.
        sources: Every file read so far, shared by all elements of one setup.
    """

    element: Element
    path: Path
    sources: list[Path]

    @classmethod
    def read(cls, path: PathLike, *tags: str, sources: list[Path] | None = None) -> "Settings":
        """The object that a file holds, which must be one of ``tags``."""
        root = read_xml(path)
        sources = [] if sources is None else sources
        sources.append(Path(path))
        held = _children(root) if root.tag == "OpenSimDocument" else [root]
        for element in held:
            # OpenSim's own examples misspell the tool's tag, which it never reads.
            misspelt = element.tag not in _COMMANDS and resembles(element.tag, tags)
            if element.tag in tags or misspelt:
                return cls(element, Path(path), sources)
        found = held[0].tag if held else "nothing"
        remedy = "name the right file"
        if found in _COMMANDS and tags[0] in _COMMANDS:
            remedy = f"run it with 'limbwork {_COMMANDS[found]}'"
        raise FileError(path, f"this holds {found}, but {tags[0]} is needed; {remedy}")

    @property
    def name(self) -> str:
        return str(self.element.get("name", "")).strip()

    def error(self, problem: str, tag: str = "") -> FileError:
        """An error at the line of one setting, or of this element."""
        at = self._find(tag)
        return FileError(self.path, problem, (self.element if at is None else at).sourceline)

    def expect(self, used: str, unused: str = "") -> "Settings":
        """Refuse misspellings of the ``used`` tags, and report other strangers."""
        valid, present = used.split(), [each.tag for each in _children(self.element)]
        absent = tuple(tag for tag in valid if tag not in present)
        for tag in dict.fromkeys(present):
            if tag in valid and present.count(tag) > 1:
                raise self.error(f"<{tag}> is given {present.count(tag)} times; keep one", tag)
            if tag in valid or tag in unused.split() or tag == "defaults":
                continue
            if resembles(tag, absent):
                raise self.error(unknown_name("setting", tag, valid), tag)
            warn(
                "setting-ignored",
                str(self.error(f"<{tag}> is no setting of {self.element.tag}; it is ignored", tag)),
            )
        return self

    def text(self, tag: str) -> str:
        """A setting's text, which is empty if it is absent or unassigned."""
        element = self._find(tag)
        text = "" if element is None else "".join(element.xpath("text()")).strip()
        return "" if text.lower() == "unassigned" else text

    def flag(self, tag: str, default: bool) -> bool:
        text = self.text(tag)
        if text and text.lower() not in _ANSWERS:
            raise self.error(f"<{tag}> must be true or false, not '{text[:60]}'", tag)
        return _ANSWERS.get(text.lower(), default)

    def numbers(self, tag: str, default: tuple[float, ...], *, finite: bool = True) -> list[float]:
        """As many numbers as ``default`` has."""
        # Old Windows builds wrote infinity as 1.#INF.
        text = self.text(tag).replace("1.#INF", "inf")
        if not text:
            return list(default)
        try:
            found = parse_numbers(self.element, f"<{tag}>", text, len(default), finite=finite)
        except ElementError as error:
            raise self.error(str(error), tag) from None
        return [float(each) for each in found]

    def number(self, tag: str, default: float, *, finite: bool = True) -> float:
        return self.numbers(tag, (default,), finite=finite)[0]

    def weight(self, tag: str, default: float, *, finite: bool = True) -> float:
        """A number that can't be negative."""
        weight = self.number(tag, default, finite=finite)
        if weight < 0:
            raise self.error(f"<{tag}> is {weight:g}; it must be 0 or more", tag)
        return weight

    def time_range(self) -> tuple[float, float]:
        start, end = self.numbers("time_range", WHOLE_TRIAL, finite=False)
        if start > end:
            problem = f"the time range starts at {start:g} s, after its end at {end:g} s; swap them"
            raise self.error(problem, "time_range")
        return start, end

    def choice(self, tag: str, text: str, valid: tuple[str, ...]) -> str:
        """``text``, a word of the setting ``tag``, as ``valid`` spells it."""
        for each in valid:
            if each.lower() == text.lower():
                return each
        raise self.error(unknown_name(tag, text, valid), tag)

    def file(self, tag: str, *, output: bool = False) -> Path | None:
        return resolve_path(self.text(tag), self.path, output=output)

    def child(self, tag: str) -> "Settings":
        """An object inside this one, or in the file that it names. It is empty if absent."""
        element = self._find(tag)
        if element is None:
            element = self.element.makeelement(tag)
        return Settings(element, self.path, self.sources)._followed()

    def members(self, *tags: str, used: str = "", unused: str = "") -> list["Settings"]:
        """The objects of a set, each one of ``tags``. Its own settings are as for `expect`."""
        objects = self.expect(f"objects {used}", f"groups {unused}")._find("objects")
        members = [] if objects is None else _children(objects)
        for each in members:
            if each.tag not in tags:
                problem = unknown_name(f"member of {self.element.tag},", each.tag, tags)
                raise FileError(self.path, problem, each.sourceline)
        return [Settings(each, self.path, self.sources)._followed() for each in members]

    def _followed(self) -> "Settings":
        settings, seen = self, {self.path.resolve()}
        while other := resolve_path(settings.element.get("file", ""), settings.path):
            following = Settings.read(other, self.element.tag, sources=self.sources)
            if other.resolve() in seen:
                raise settings.error(f"{other} is included in a loop; break it")
            seen.add(other.resolve())
            settings = following
        return settings

    def _find(self, tag: str) -> Element | None:
        return self.element.find(tag) if tag else None


def _children(element: Element) -> list[Element]:
    return [each for each in element if isinstance(each.tag, str)]
