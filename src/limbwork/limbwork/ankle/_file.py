"""Reading a geometry file."""

from dataclasses import MISSING, fields
from typing import Any

import numpy as np
import pydantic

from limbwork._core import PathLike
from limbwork.ankle._leg import Leg, Motor
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.config import Section, check_version, load_config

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
    version: int = 1
    motors: _Motors

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_other_versions(cls, data: Any) -> Any:
        check_version(data)
        return data


_Ankle = _section(Leg, _Top)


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
