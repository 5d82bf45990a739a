"""Typed settings from the XML of OpenSim's setup files."""

import functools
import math
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

from limbwork._core import PathLike, watching_inputs
from limbwork.errors import FileError, unknown_name
from limbwork.formats._complaints import resembles, warn_in
from limbwork.formats._xml import Element
from limbwork.formats.opensim._paths import resolve_path

Reader = TypeVar("Reader", bound=Callable[..., Any])

WHOLE_TRIAL = (-math.inf, math.inf)

_COMMANDS = {"ScaleTool": "scale", "InverseDynamicsTool": "id"}
_COMMANDS |= {"InverseKinematicsTool": "ik", "IKTool": "ik"}


def with_sources(read: Reader) -> Reader:
    """Fill in the ``sources`` of what a reader returns: the files that it opened."""

    @functools.wraps(read)
    def reading(path: PathLike) -> Any:
        sources: list[Path] = []
        with watching_inputs(sources.append):
            return replace(read(path), sources=tuple(sources))

    return cast(Reader, reading)


class Settings(Element):
    """An element of a setup file, whose children are its settings."""

    _YES, _NO = ("true", "yes", "1"), ("false", "no", "0")

    @classmethod
    def held_in(cls, path: PathLike, *tags: str) -> "Settings":
        """The object that a file holds, which must be one of ``tags``."""
        root = cls.read(path)
        held = root.findall("*") if root.tag == "OpenSimDocument" else [root]
        for element in held:
            # OpenSim's own examples misspell the tool's tag, which it never reads.
            misspelt = element.tag not in _COMMANDS and resembles(element.tag, tags)
            if element.tag in tags or misspelt:
                return element
        found = held[0].tag if held else "nothing"
        remedy = "name the right file"
        if found in _COMMANDS and tags[0] in _COMMANDS:
            remedy = f"run it with 'limbwork {_COMMANDS[found]}'"
        raise FileError(path, f"this holds {found}, but {tags[0]} is needed; {remedy}")

    def expect(self, used: str, unused: str = "") -> "Settings":
        """Refuse misspellings of the ``used`` tags, and report other strangers."""
        valid, present = used.split(), [each.tag for each in self.iterchildren("*")]
        absent = tuple(tag for tag in valid if tag not in present)
        for tag in dict.fromkeys(present):
            if tag in valid and present.count(tag) > 1:
                raise self.error(f"<{tag}> is given {present.count(tag)} times; keep one", tag)
            if tag in valid or tag in unused.split() or tag == "defaults":
                continue
            if resembles(tag, absent):
                raise self.error(unknown_name("setting", tag, valid), tag)
            problem = f"<{tag}> is no setting of {self.tag}; it is ignored"
            warn_in(self.source, "setting-ignored", problem, self.find(tag).sourceline, tag=tag)
        return self

    def text_of(self, tag: str) -> str:
        """A setting's text, which is empty if it is absent or unassigned."""
        text = super().text_of(tag).replace("1.#INF", "inf")  # as old Windows builds wrote it
        return "" if text.lower() == "unassigned" else text

    def number(self, tag: str, default: float, *, finite: bool = True) -> float:
        return float(self.numbers(tag, default, finite=finite)[0])

    def weight(self, tag: str, default: float, *, finite: bool = True) -> float:
        """A number that can't be negative."""
        weight = self.number(tag, default, finite=finite)
        if weight < 0:
            raise self.error(f"<{tag}> is {weight:g}; it must be 0 or more", tag)
        return weight

    def time_range(self) -> tuple[float, float]:
        start, end = self.numbers("time_range", *WHOLE_TRIAL, finite=False).tolist()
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
        return resolve_path(self.text_of(tag), Path(self.source), output=output)

    def child(self, tag: str) -> "Settings":
        """An object inside this one, or in the file that it names. It is empty if absent."""
        return next(self.iterchildren(tag), self.makeelement(tag))._followed()

    def members(self, *tags: str, used: str = "", unused: str = "") -> list["Settings"]:
        """The objects of a set, each one of ``tags``. Its own settings are as for `expect`."""
        members = self.expect(f"objects {used}", f"groups {unused}").findall("objects/*")
        for each in members:
            if each.tag not in tags:
                raise each.error(unknown_name(f"member of {self.tag},", each.tag, tags))
        return [each._followed() for each in members]

    def _followed(self) -> "Settings":
        settings, seen = self, [self.source]
        while other := resolve_path(settings.get("file", ""), Path(settings.source)):
            following = self.held_in(other, self.tag)
            if any(map(other.samefile, seen)):
                raise settings.error(f"{other} is included in a loop; break it")
            seen.append(other)
            settings = following
        return settings
