"""How a setting is declared: once, for the command, the study, Python and the manual."""

from __future__ import annotations

import dataclasses
import functools
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import click

from limbwork.errors import LimbworkError
from limbwork.tools._parts import _core


class Kind(NamedTuple):
    """What is typed for a setting. If it can be repeated, ``collect`` gathers the values."""

    type: click.ParamType
    metavar: str | None = None  # with the unit
    collect: Callable[[Any], Any] | None = None


class _Parsed(click.ParamType):
    def __init__(self, form: str, parse: Callable[[str], Any]) -> None:
        self.name, self.parse = form, parse

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            return self.parse(value)
        except ValueError:
            self.fail(f"'{value}' is not {self.name}", param, ctx)
        except LimbworkError as error:
            self.fail(str(error), param, ctx)


def parsed(form: str, parse: Callable[[str], Any], collect: Any = None) -> Kind:
    """Text of this form, for which ``parse`` gives the value or raises a ValueError."""
    return Kind(_Parsed(form, parse), form, collect)


def pairs(form: str, parse: Callable[[str], Any]) -> Kind:
    """NAME=VALUE, repeated, as a dictionary."""

    def pair(text: str) -> tuple[str, Any]:
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not name or not value:
            raise ValueError(text)
        return name, parse(value)

    return parsed(form, pair, dict)


def number(unit: str | None = None, **bounds: Any) -> Kind:
    """A float, with the bounds of `click.FloatRange`."""
    return Kind(click.FloatRange(**bounds) if bounds else click.FLOAT, unit)


def choice(*words: str, collect: Any = None) -> Kind:
    """One of these."""
    return Kind(click.Choice(words), None, collect)


def names(metavar: str) -> Kind:
    """A name, repeated."""
    return Kind(click.STRING, metavar, tuple)


class _Axis(click.Choice):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return super().convert(value.strip().lower().removeprefix("+"), param, ctx)


def _code(text: str) -> str:
    return _core.known_code(text)


INPUT = Kind(click.Path(dir_okay=False, path_type=Path))
OUTPUT = Kind(click.Path(dir_okay=False, path_type=Path))
OUTPUT_FOLDER = Kind(click.Path(file_okay=False, path_type=Path))
SWITCH, TEXT, COUNT = Kind(click.BOOL), Kind(click.STRING), Kind(click.INT)
TIME_RANGE = Kind(click.Tuple([float, float]), "START END")
AXIS = Kind(_Axis(["auto", "x", "y", "z", "-x", "-y", "-z"]))


@dataclass(frozen=True, eq=False)
class Setting:
    """One declaration. ``name`` is its field and Python argument."""

    name: str
    default: Any
    kind: Kind
    help: str
    flags: tuple[str, ...]  # none for an argument that goes by its position
    tag: str  # in OpenSim's setup file
    shown_as: str  # of such an argument

    @property
    def keys(self) -> list[str]:
        """Its key in a study, then that of its opposite if it has one: ``in_radians``."""
        flags = self.flags[-1].split("/") if self.flags else [self.name]
        return [flag.removeprefix("--").replace("-", "_") for flag in flags]

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING


def setting(kind: Kind, help: str, default: Any = None, *, flag: str = "", tag: str = "") -> Any:
    """Declare a field of `Settings`.

    Args:
        default: None leaves it to the setup; `REQUIRED` means that there is none.
        flag: If it is not the field's name: "--weight", "--scale/--no-scale", or a word in
            capitals for an argument that goes by its position.
    """
    return field(default=default, metadata={"kind": kind, "help": help, "flag": flag, "tag": tag})


REQUIRED = dataclasses.MISSING


def _read_afresh(read: Callable[..., Any], path: Any, **options: Any) -> Any:
    return read(path, **options)


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Base of a tool's settings. A field that is no `setting` is for Python alone."""

    accept: tuple[str, ...] = setting(
        parsed("CODE", _code, tuple), "Give no warning that has this code.", ()
    )
    progress: bool = False
    # How a model's file is read; a study keeps the model for its next trial.
    _read_model: Callable[..., Any] = field(default=_read_afresh, repr=False)
    # Keywords that are no setting go to the reader, which has some that only Python can give.
    _reader_keywords: Mapping[str, Any] = field(default_factory=dict)


@functools.cache
def declared(settings: type) -> dict[str, Setting]:
    """The settings of a class by name: the model, its own, then those that it inherits."""
    fields = {each.name: each for each in dataclasses.fields(settings) if each.metadata}
    order = [
        "model",
        *(name for base in settings.__mro__ for name in inspect.get_annotations(base)),
    ]
    return {name: _setting_of(fields[name]) for name in order if name in fields}


@functools.cache  # so that the classes that inherit a setting have the very same one
def _setting_of(each: dataclasses.Field[Any]) -> Setting:
    kind, help, flag, tag = each.metadata.values()
    word = each.name.replace("_", "-")
    usual = f"--{word}/--no-{word}" if kind is SWITCH and each.default is None else f"--{word}"
    flags = () if flag.isupper() else (flag or "-o " * (word == "output") + usual).split()
    return Setting(each.name, each.default, kind, help, tuple(flags), tag, "" if flags else flag)


def by_name(settings: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """``given``, with each study key replaced by the name of its setting."""
    named = dict(given)
    for each in declared(settings).values():
        for opposite, key in enumerate(each.keys):
            if key != each.name and key in named:
                value = named.pop(key)
                named[each.name] = not value if opposite else value
    return named
