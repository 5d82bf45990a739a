"""docs/keys.md, from the schemas of the configuration files.

A schema's docstring says what each key means, under "Attributes:".
"""

import dataclasses
import typing
from collections.abc import Iterator
from typing import Any

from limbwork.ankle import Leg, Motor
from limbwork.ankle._file import _Ankle, _Motor
from limbwork.formats.config import Section
from limbwork.mechanism._file import MechanismFile
from limbwork.muscle._parameters import ArmParameters
from limbwork.seqik._load import _Limb
from limbwork.study._file import StudyFile
from limbwork.study._keys import SECTIONS
from manual.markdown import blocks, code, described, entries, listed, literal, table

_HEADING = ("Key", "Default", "Meaning")
_BUILDS: dict[type, Any] = {_Ankle: Leg, _Motor: Motor}  # these have the meanings and defaults


def _sections_in(hint: Any) -> Iterator[type[Section]]:
    if isinstance(hint, type) and not typing.get_args(hint) and issubclass(hint, Section):
        yield hint
    for each in typing.get_args(hint):
        yield from _sections_in(each)


def _rows(schema: type[Section]) -> Iterator[tuple[str, str, str]]:
    built = _BUILDS.get(schema)
    defaults = {each.name: each.default for each in dataclasses.fields(built)} if built else {}
    meanings = entries(built, "Attributes") if built else {}
    for kind in reversed(schema.__mro__):
        meanings |= entries(kind, "Attributes")
    fields = sorted(schema.model_fields.items(), key=lambda each: each[0] != "version")
    for name, field in fields:
        key, plain = field.alias or name, name.removesuffix("_deg")
        meaning = described(meanings.get(plain), f"The key {key} of {schema.__name__}")
        meaning = meaning if plain == name else meaning.replace("in radians", "in degrees")
        default = defaults.get(plain, field.get_default(call_default_factory=True))
        yield code(key), "required" if field.is_required() else code(literal(default)), meaning
    yield from ((code(key), "", meaning) for key, meaning in entries(schema, "Other keys").items())


def _nested(schema: type[Section], place: str = "") -> Iterator[tuple[type[Section], str]]:
    for name, field in schema.model_fields.items():
        for inner in _sections_in(field.annotation):
            key = f"{place}{field.alias or name}"
            key += ".NAME" * (typing.get_origin(field.annotation) is dict)
            yield inner, key
            yield from _nested(inner, f"{key}.")


def _file(schema: type[Section]) -> str:
    places: dict[type[Section], list[str]] = {}
    for inner, key in _nested(schema):
        places.setdefault(inner, []).append(code(key))
    parts = [table(_HEADING, *_rows(schema))]
    for inner, keys in places.items():
        if not all(any(_sections_in(each.annotation)) for each in inner.model_fields.values()):
            parts += [f"Under {listed(keys)}:", table(_HEADING, *_rows(inner))]
    return blocks(*parts)


def ankle() -> str:
    return _file(_Ankle)


def mechanism() -> str:
    return _file(MechanismFile)


def chain() -> str:
    return _file(_Limb)


def arm() -> str:
    return _file(ArmParameters)


def study() -> str:
    return _file(StudyFile)


def steps() -> str:
    rows = (
        (code(section), f"[`limbwork {step.name}`](settings.md#limbwork-{step.name})")
        for step, section in SECTIONS.items()
    )
    return table(("Section", "Holds the settings of"), *rows)
