"""The arm as data: its schema and its file."""

import functools
import math
import os
from pathlib import Path
from typing import Annotated, Any

import pydantic
from pydantic import Field

from limbwork._core import PathLike
from limbwork.errors import LimbworkError
from limbwork.formats.config import Section, check_version, load_config

_VERSION = 1
_MAX_MUSCLES = 1000
DESK_ARM_FILE = Path(__file__).parent / "data" / "desk_arm.yaml"

# Wide enough for any limb in SI units, and narrow enough that products of them stay finite.
_LARGEST = 1e9
Positive = Annotated[float, Field(gt=0, le=_LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=_LARGEST)]
Signed = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class Link(Section):
    """A uniform thin rod (m, kg) and the joint that it starts at (N m s/rad, N m/rad, rad)."""

    joint: str
    length: Positive
    mass: Positive
    damping: NonNegative
    stiffness: NonNegative
    rest: float
    lower: float
    upper: float

    @pydantic.model_validator(mode="after")
    def _check_range(self) -> "Link":
        if not self.lower <= self.rest <= self.upper or self.lower == self.upper:
            raise ValueError("lower must be below upper, with rest between them")
        if max(-self.lower, self.upper) > math.tau:
            raise ValueError("a limit is beyond a whole turn; give radians, not degrees")
        return self


class Muscle(Section):
    """A Hill-type muscle with constant moment arms. `data/desk_arm.yaml` explains the fields."""

    name: str
    max_force: NonNegative
    moment_arms: tuple[Signed, Signed, Signed]
    max_speed: Positive
    optimal_length: Positive
    length_slope: NonNegative
    rise_time: Positive
    fall_time: Positive
    fatigue_rate: NonNegative
    recovery_rate: NonNegative
    excitation_noise: NonNegative


class ArmParameters(Section):
    """Everything that describes an arm, frozen, in SI units. `load_arm` reads one."""

    version: int = _VERSION
    links: tuple[Link, Link, Link]
    limit_stiffness: NonNegative
    muscles: Annotated[tuple[Muscle, ...], Field(min_length=1, max_length=_MAX_MUSCLES)]
    pressure_time: Positive
    pressure_noise: NonNegative
    noise_time: Positive

    @property
    def muscle_names(self) -> tuple[str, ...]:
        """The muscles, in the order of excitations and forces."""
        return tuple(muscle.name for muscle in self.muscles)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _share_muscle_fields(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        check_version(data, known=_VERSION)
        data = dict(data)
        shared, muscles = data.pop("every_muscle", {}), data.get("muscles")
        if not isinstance(shared, dict):
            raise ValueError("every_muscle must map keys of a muscle to their values")
        if isinstance(muscles, list):
            data["muscles"] = [shared | own if isinstance(own, dict) else own for own in muscles]
        return data

    @pydantic.model_validator(mode="after")
    def _check_names(self) -> "ArmParameters":
        for name in self.muscle_names:
            if self.muscle_names.count(name) > 1:
                raise ValueError(f"several muscles are named '{name}'; rename all but one")
        return self


def as_parameters(given: ArmParameters | PathLike | None) -> ArmParameters:
    """An arm, from whichever way a caller may name one."""
    if isinstance(given, ArmParameters):
        return given
    if given is None or isinstance(given, str | os.PathLike):
        return load_arm(given)
    raise LimbworkError(f"parameters must be a file, or what load_arm returns, not {type(given)}")


def load_arm(path: PathLike | None = None) -> ArmParameters:
    """Read an arm from a YAML or JSON file; with no path, the eight-muscle desk arm."""
    return _desk_arm() if path is None else load_config(path, ArmParameters)


@functools.cache
def _desk_arm() -> ArmParameters:
    return load_config(DESK_ARM_FILE, ArmParameters)
