"""How a setting is declared: once, for the command, the study, Python and the manual."""

from __future__ import annotations

import dataclasses
import functools
import inspect
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, NamedTuple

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

    def parsed(self, text: str) -> Any:
        try:
            return self.parse(text)
        except ValueError:
            raise LimbworkError(f"'{text}' is not {self.name}") from None

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        try:
            return self.parsed(value)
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


class _Axis(click.Choice):
    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        return super().convert(value.strip().lower().removeprefix("+"), param, ctx)


INPUT, SWITCH = Kind(click.Path(path_type=Path), "FILE"), Kind(click.BOOL)
INPUTS = Kind(INPUT.type, "FILE", lambda paths: tuple(map(Path, paths)))
OUTPUTS = (
    Kind(click.Path(dir_okay=False, path_type=Path)),
    Kind(click.Path(file_okay=False, path_type=Path)),
)
REQUIRED = dataclasses.MISSING

# A setting's annotation gives its Kind. These are the usual ones.
Input = Annotated[Any, INPUT]  # from Python, some take data in place of a file
Inputs = Annotated[Any, INPUTS]
Output = Annotated[Any, OUTPUTS[0]]
OutputFolder = Annotated[Any, OUTPUTS[1]]
Switch = Annotated[bool, SWITCH]
Either = Annotated[bool | None, SWITCH]
Text = Annotated[Any, Kind(click.STRING, "NAME")]
Names = Annotated[Any, Kind(click.STRING, "NAME", tuple)]
Count = Annotated[int, Kind(click.INT)]
TimeRange = Annotated[Any, Kind(click.Tuple([float, float]), "START END")]
Axis = Annotated[Any, Kind(_Axis(["auto", "x", "y", "z", "-x", "-y", "-z"]))]
_Codes = Annotated[Sequence[str], parsed("CODE", lambda text: _core.known_code(text), tuple)]


@dataclass(frozen=True, eq=False)
class Setting:
    """One declaration. ``name`` is its field and Python argument."""

    name: str
    default: Any
    kind: Kind
    help: str
    flags: tuple[str, ...]  # none for an argument that goes by its position
    tag: str
    shown_as: str  # of such an argument

    @property
    def keys(self) -> list[str]:
        """Its key in a study, then that of its opposite if it has one: ``in_radians``."""
        flags = self.flags[-1].split("/") if self.flags else [self.name]
        return [flag.removeprefix("--").replace("-", "_") for flag in flags]

    @property
    def required(self) -> bool:
        return self.default is dataclasses.MISSING


def setting(help: str, default: Any = None, *, flag: str = "", tag: str = "") -> Any:
    """Declare a field of `Settings`.

    Args:
        default: None leaves it to the setup; `REQUIRED` means that there is none.
        flag: If it is not the field's name: "--weight", "--scale/--no-scale", or a word in
            capitals for an argument that goes by its position.
        tag: Where OpenSim's setup file has it.
    """
    return field(default=default, metadata={"help": help, "flag": flag, "tag": tag})


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Settings:
    """Base of a tool's settings, each a dataclass. A plain field is for Python alone."""

    accept: _Codes = setting("Give no warning that has this code.", ())
    progress: bool = False
    # What stands between a tool and a model's reader: a study keeps the model for its next trial.
    _keeping: Callable[[Any], Any] = field(default=lambda read: read, repr=False)
    # Keywords that are no setting go to the reader, which has some that only Python can give.
    _reader_keywords: Mapping[str, Any] = field(default_factory=dict)

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def given(self, *names: str, **renamed: str) -> dict[str, Any]:
        """Those of the named settings that are set, under their names in a setup."""
        values = {k: getattr(self, name) for k, name in ({x: x for x in names} | renamed).items()}
        return {key: value for key, value in values.items() if value is not None}

    def __post_init__(self) -> None:
        """Python may give a path as text, and a repeatable setting as its flag's texts."""
        for name, each in declared(type(self)).items():
            value, (convert, _, collect) = getattr(self, name), each.kind
            texts = [value] if isinstance(value, str) else value
            if each.kind in (INPUT, *OUTPUTS) and isinstance(value, str | os.PathLike):
                value = Path(value) if value else None
            elif each.kind is INPUTS:
                value = tuple(map(Path, [value] if isinstance(value, str | Path) else value or ()))
            elif isinstance(convert, click.Tuple) and value is not None:
                value = tuple(value) or None
            elif collect and type(texts) in (list, tuple) and {*map(type, texts)} == {str}:
                value = collect(map(convert.parsed, texts) if type(convert) is _Parsed else texts)
            object.__setattr__(self, name, value)


def declared(settings: type) -> dict[str, Setting]:
    """The settings of a class by name: the model, its own, then those that it inherits."""
    found = {each.name: each for base in settings.__mro__ for each in _declared_in(base)}
    return {name: found[name] for name in ("model", *found) if name in found}


@functools.cache  # so that the classes that inherit a setting have the very same one
def _declared_in(base: Any) -> list[Setting]:
    found = []
    for name, annotation in inspect.get_annotations(base, eval_str=True).items():
        if (each := base.__dataclass_fields__[name]).metadata:
            (kind,), (help, flag, tag) = annotation.__metadata__, each.metadata.values()
            usual = f"--{name.replace('_', '-')}"
            usual += f"/--no{usual[1:]}" * (kind is SWITCH and each.default is None)
            flags = (
                ()
                if flag.isupper()
                else tuple((flag or "-o " * (name == "output") + usual).split())
            )
            found.append(Setting(name, each.default, kind, help, flags, tag, "" if flags else flag))
    return found


def by_name(settings: type, given: Mapping[str, Any]) -> dict[str, Any]:
    """``given``, with each study key replaced by the name of its setting."""
    named = dict(given)
    for each in declared(settings).values():
        for opposite, key in enumerate(each.keys):
            if key != each.name and key in named:
                value = named.pop(key)
                named[each.name] = not value if opposite else value
    return named
