"""Typed settings from OpenSim's setup files, whose paths were often written on another machine."""
# ruff: noqa: PTH110 - Path.exists raises on a name that is too long

import contextlib
import functools
import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path, PureWindowsPath
from typing import Any, TypeVar, cast

from limbwork._core import PathLike, watching_inputs
from limbwork.errors import FileError, unknown_name
from limbwork.formats._complaints import resembles, warn_in
from limbwork.formats._defaults import fill_defaults
from limbwork.formats._xml import Element

Reader = TypeVar("Reader", bound=Callable[..., Any])

WHOLE_TRIAL = (-math.inf, math.inf)

_COMMANDS = {"ScaleTool": "scale", "InverseDynamicsTool": "id", "AnalyzeTool": "analyze"}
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
                fill_defaults(element, lambda each: each.getparent().tag == "objects")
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
        return _resolve_path(self.text_of(tag), Path(self.source), output=output)

    def files(self, tag: str) -> tuple[Path, ...]:
        """Several, set apart by spaces, or one that has spaces in its name."""
        text, setup = self.text_of(tag), Path(self.source)
        names = re.split(r"(?<=\.xml)\s+", text, flags=re.IGNORECASE)
        return tuple(filter(None, (_resolve_path(name, setup) for name in names)))

    def child(self, tag: str) -> "Settings":
        """An object inside this one, or in the file that it names. It is empty if absent."""
        return next(self.iterchildren(tag), self.makeelement(tag))._followed()

    def members(self, *tags: str, used: str = "", unused: str = "") -> list["Settings"]:
        """The objects of a set, each one of ``tags`` if any. Its settings are as for `expect`."""
        members = self.expect(f"objects {used}", f"groups {unused}").findall("objects/*")
        for each in members:
            if tags and each.tag not in tags:
                raise each.error(unknown_name(f"member of {self.tag},", each.tag, tags))
        return [each._followed() for each in members]

    def _followed(self) -> "Settings":
        settings, seen = self, [self.source]
        while other := _resolve_path(settings.get("file", ""), Path(settings.source)):
            following = self.held_in(other, self.tag)
            if any(map(other.samefile, seen)):
                raise settings.error(f"{other} is included in a loop; break it")
            seen.append(other)
            settings = following
        return settings


def _resolve_path(text: str, setup: Path, *, output: bool = False) -> Path | None:
    """The file that ``text`` in the file ``setup`` means, or None if it is unassigned.

    A relative path starts at the setup's folder. An absolute one from another machine is looked
    for around the setup. The file need not exist: an earlier step may still write it.
    """
    text = text.strip().strip('"')
    if text.lower() in ("", "unassigned"):
        return None
    folder, written = setup.parent, Path(text.replace("\\", "/"))
    if not _is_foreign(text, written):
        return folder / written if output else _in_any_case(folder / written)
    moved = _relocated(PureWindowsPath(text).parts[1:] or (text,), folder, output)
    if not output:
        if not os.path.exists(moved):
            return written
        problem = f"'{text}' is not on this machine, and is taken to mean {moved}"
        warn_in(setup, "path-moved", problem, written=text, found=str(moved))
    return moved


def _is_foreign(text: str, written: Path) -> bool:
    if PureWindowsPath(text).drive and os.name != "nt":
        return not os.path.exists(written)
    return written.is_absolute() and not os.path.exists(Path(*written.parent.parts[:3]))


def _relocated(parts: tuple[str, ...], folder: Path, output: bool) -> Path:
    """Go on from the nearest folder above the setup that the path names too."""
    here = folder.absolute()
    starts = [
        (above, index + 1)
        for above in (here, *here.parents)
        for index in reversed(range(len(parts) - 1))
        if parts[index].lower() == above.name.lower()
    ]
    for above, index in (*starts, *((folder, index) for index in range(len(parts)))):
        candidate = _in_any_case(above.joinpath(*parts[index:]))
        if os.path.exists(candidate.parent if output else candidate):
            return candidate.with_name(parts[-1]) if output and candidate.name else candidate
    return folder / parts[-1]


def _in_any_case(path: Path) -> Path:
    """Mend letter case, which Windows ignores, where only one file can be meant."""
    found = Path()
    for part in path.parts:
        if not os.path.exists(found / part):
            alike = []
            with contextlib.suppress(OSError, ValueError):
                alike = [each.name for each in found.iterdir() if each.name.lower() == part.lower()]
            if len(alike) != 1:
                return path
            part = alike[0]
        found /= part
    return found
