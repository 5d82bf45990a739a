"""Reading a geometry file."""

import math
from typing import Any

import pydantic

from limbwork._core import PathLike
from limbwork.ankle._leg import Leg, Motor, Point, Span
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.config import Section, check_version, load_config


class _Motor(Section):
    shaft_point: Point
    shaft_axis: Point
    crank_tip: Point
    foot_anchor: Point
    rod_length: float
    limits_deg: Span | None = None
    sign: float | None = None
    zero_offset: float | None = None
    max_speed: float | None = None
    max_torque: float | None = None


class _Motors(Section):
    a: _Motor
    b: _Motor


class _Ankle(Section):
    version: int = 1
    motors: _Motors
    pitch_axis: Point | None = None
    roll_axis: Point | None = None
    roll_offset: Point | None = None
    max_tilt_deg: float | None = None
    pitch_limits_deg: Span | None = None
    roll_limits_deg: Span | None = None
    max_reach: float | None = None

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_other_versions(cls, data: Any) -> Any:
        check_version(data)
        return data


def load_ankle(path: PathLike) -> Leg:
    """Read one leg from a YAML file.

    Raises:
        FileError: The file is malformed, or its linkage can't hold the foot at neutral.
    """
    ankle = load_config(path, _Ankle)
    place: str | None = None
    try:
        motors = {}
        for name, motor in ankle.motors:
            place = f"motors.{name}"
            motors[name] = Motor(**_arguments(motor))
        place = None
        return Leg(motors["a"], motors["b"], **_arguments(ankle))
    except LimbworkError as error:
        raise FileError(path, str(error), place) from None


def _arguments(section: Section) -> dict[str, Any]:
    """The keys that were given, with those in degrees turned to radians."""
    return {
        key.removesuffix("_deg"): _radians(value) if key.endswith("_deg") else value
        for key, value in section
        if value is not None and key not in ("version", "motors")
    }


def _radians(degrees: float | Span) -> float | Span:
    if isinstance(degrees, tuple):
        return math.radians(degrees[0]), math.radians(degrees[1])
    return math.radians(degrees)
