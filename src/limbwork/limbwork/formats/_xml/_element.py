"""An XML element that reads its own values, and names its file and line when they are wrong."""

import math
from typing import TypeVar

import numpy as np
from lxml import etree

from limbwork._core import Floats, PathLike, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats._complaints import resembles
from limbwork.formats._xml._syntax import parse_xml, xml_text

Kind = TypeVar("Kind", bound="Element")


class Element(etree.ElementBase):
    """An lxml element. Its properties are its children, as in ``<mass>1.5</mass>``."""

    _YES: tuple[str, ...] = ("true", "1")
    _NO: tuple[str, ...] = ("false", "0")

    @classmethod
    def parse(cls: type[Kind], text: str, source: PathLike) -> Kind:
        """The root of XML text, with every element of this class. Errors name ``source``."""
        return parse_xml(text, source, cls)

    @classmethod
    def read(cls: type[Kind], path: PathLike) -> Kind:
        """The root of a file."""
        return cls.parse(read_text(path), path)

    def as_file(self) -> str:
        """A root as the text of a UTF-8 file, comments included."""
        return xml_text(self)

    @property
    def source(self) -> PathLike:
        """The file that it stands in."""
        return self.getroottree().parser.source

    @property
    def name(self) -> str:
        """Its ``name`` attribute, without padding."""
        return self.get("name", "").strip()

    @property
    def label(self) -> str:
        """What messages call it."""
        return f"{self.tag} '{self.name}'" if self.name else self.tag

    def error(self, problem: str, tag: str = "") -> FileError:
        """An error at its line, or at that of its property ``tag``."""
        at = next(self.iterchildren(tag), self) if tag else self
        return FileError(self.source, problem, at.sourceline)

    def refusal(self, predicate: str) -> FileError:
        """An error in a sentence that starts with its `label`."""
        return self.error(f"{self.label} {predicate}")

    def text_of(self, tag: str) -> str:
        """The text of a property, without padding or comments; "" if it is absent."""
        if (child := next(self.iterchildren(tag), None)) is None:
            return ""
        return " ".join([child.text or "", *(each.tail or "" for each in child)]).strip()

    def flag(self, tag: str, default: bool = False) -> bool:
        """A true-or-false property."""
        if (text := self.text_of(tag).lower()) and text not in self._YES + self._NO:
            raise self.error(f"{tag} of {self.label} must be true or false, not '{text[:60]}'", tag)
        return text in self._YES if text else default

    def numbers(self, tag: str, *default: float, finite: bool = True) -> Floats:
        """A property's numbers: as many as the default has, or any number if there is none."""
        if not (text := self.text_of(tag)):
            return np.array(default, dtype=np.float64)
        return self.numbers_in(text, tag, len(default), finite=finite)

    def numbers_in(self, text: str, key: str, count: int, *, finite: bool = True) -> Floats:
        """The ``count`` numbers (0 for any) in the text of the property or attribute ``key``."""
        try:
            values = [float(word) for word in text.replace("(", " ").replace(")", " ").split()]
        except ValueError:
            values = [math.nan]
        usable = all(math.isfinite(x) if finite else not math.isnan(x) for x in values)
        if not usable or count not in (0, len(values)):
            wanted = {0: "numbers", 1: "one number"}.get(count, f"{count} numbers")
            hint = "; use decimal points, and spaces between numbers" if "," in text else ""
            problem = f"{key} of {self.label} must be {wanted}, not '{text[:60]}'{hint}"
            raise self.error(problem, key)
        return np.array(values)

    def check_spelling(self, *keys: str, others: tuple[str, ...] = (), tags: bool = True) -> None:
        """Refuse a child tag, or an attribute, that looks like a misspelling of one of ``keys``.

        Other tools may add their own, so a mere stranger is no error. ``others`` are those that
        resemble a key but are known to be something else.
        """
        for name in (each.tag for each in self.iterchildren("*")) if tags else self.attrib:
            if name not in keys and name not in others and resembles(name, keys):
                problem = unknown_name("tag" if tags else "attribute", name, keys)
                raise self.error(f"in <{self.tag}>: {problem}", name)
