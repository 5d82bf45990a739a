"""Reading and writing a geometry file."""

from dataclasses import MISSING, fields
from pathlib import Path
from typing import Any

import numpy as np
import pydantic

from limbwork._core import PathLike
from limbwork.ankle._leg import Leg, Motor, as_leg
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.config import Section, check_version, load_config, write_yaml

_IN_DEGREES = ("limits", "max_tilt", "pitch_limits", "roll_limits")


def _section(kind: Any, base: type[Section] = Section) -> Any:
    """``base``, with a key for each number, point and span of a `Motor` or a `Leg`."""
    keys: dict[str, Any] = {}
    for each in fields(kind):
        key = f"{each.name}_deg" if each.name in _IN_DEGREES else each.name
        hint: Any = each.type
        if hint is not Motor:
            keys[key] = (hint, ...) if each.default is MISSING else (hint | None, None)
    return pydantic.create_model(kind.__name__, __base__=base, **keys)


_Motor = _section(Motor)
_Motors: Any = pydantic.create_model("Motors", __base__=Section, a=(_Motor, ...), b=(_Motor, ...))


class _Top(Section):
    """The keys that are not those of a `Leg`.

    Attributes:
        version: The file's format.
        motors: The two motors, under `a` and `b`.
    """

    version: int = 1
    motors: _Motors

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_other_versions(cls, data: Any) -> Any:
        check_version(data)
        return data


_Ankle = _section(Leg, _Top)


def is_ankle_file(path: PathLike) -> bool:
    """Whether this is no model or mechanism file: that names a model, and only lists its motors."""
    if Path(path).suffix.lower() not in (".yaml", ".yml", ".json"):
        return False
    keys = load_config(path, dict[Any, Any])
    return "model" not in keys and isinstance(keys.get("motors"), dict)


def load_ankle(path: PathLike) -> Leg:
    """Read one leg from a YAML file.

    Raises:
        FileError: The file is malformed, or its linkage can't hold the foot at neutral.
    """
    ankle = load_config(path, _Ankle)
    motors = [_build(Motor, each, path, f"motors.{name}") for name, each in ankle.motors]
    return _build(Leg, ankle, path, None, *motors)


def _build(kind: Any, section: Section, path: PathLike, place: str | None, *motors: Motor) -> Any:
    """A `Motor` or a `Leg` from the keys that were given, with degrees turned to radians."""
    given = {
        key.removesuffix("_deg"): np.radians(value) if key.endswith("_deg") else value
        for key, value in section
        if value is not None and key not in ("version", "motors")
    }
    try:
        return kind(*motors, **given)
    except LimbworkError as error:
        raise FileError(path, str(error), place) from None


def save_ankle(path: PathLike, leg: Leg, note: str = "") -> None:
    """Write a geometry file, with ``note`` as a comment at its top."""
    motors = {"a": _keys(as_leg(leg).a), "b": _keys(leg.b)}
    write_yaml(path, {"version": 1, **_keys(leg), "motors": motors}, note)


def _keys(owner: Motor | Leg) -> dict[str, Any]:
    keys = {}
    for each in fields(owner):
        value, in_degrees = getattr(owner, each.name), each.name in _IN_DEGREES
        if each.type is not Motor and value is not None:
            keys[each.name + "_deg" * in_degrees] = (
                np.degrees(value).tolist() if in_degrees else value
            )
    return keys
