"""The arm as data: its schema and its file."""

import functools
import math
import os
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import Field

from limbwork._core import PathLike
from limbwork.errors import LimbworkError
from limbwork.formats.config import Section, check_version, load_config

_VERSION = 1
_MAX_MUSCLES = 1000
_DATA = Path(__file__).parent / "data"
DESK_ARM_FILE = _DATA / "desk_arm.yaml"
SHIPPED_ARMS = {"desk": DESK_ARM_FILE, "arm26": _DATA / "arm26.yaml"}
# The keys of a muscle that only one model reads.
MODEL_KEYS = {"linear": ("length_slope",), "kistemaker": ("rest_length", "slack_length")}
LONGEST_FIBRE = 1.66  # optimal lengths, where Kistemaker's passive force is the maximal force

# Wide enough for any limb in SI units, and narrow enough that products of them stay finite.
_LARGEST = 1e9
Positive = Annotated[float, Field(gt=0, le=_LARGEST)]
NonNegative = Annotated[float, Field(ge=0, le=_LARGEST)]
Signed = Annotated[float, Field(ge=-_LARGEST, le=_LARGEST)]


class Link(Section):
    """A link, and the joint that it starts at.

    Attributes:
        joint: That joint's name.
        length: The link's length, in m.
        mass: Its mass, in kg.
        damping: The joint's damping, in N·m·s/rad.
        stiffness: Its passive stiffness about `rest`, in N·m/rad.
        rest: Its angle at the rest posture, in rad.
        lower, upper: One of its limits, in rad.
        centre: The centre of mass, in m from the joint; by default that of a uniform thin rod.
        inertia: The inertia about that centre, in kg·m²; by default that of such a rod.
    """

    joint: str
    length: Positive
    mass: Positive
    damping: NonNegative
    stiffness: NonNegative
    rest: float
    lower: float
    upper: float
    centre: NonNegative | None = None
    inertia: NonNegative | None = None

    @pydantic.model_validator(mode="after")
    def _check_range(self) -> "Link":
        if not self.lower <= self.rest <= self.upper or self.lower == self.upper:
            raise ValueError("lower must be below upper, with rest between them")
        if max(-self.lower, self.upper) > math.tau:
            raise ValueError("a limit is beyond a whole turn; give radians, not degrees")
        if (self.centre or 0) > self.length:
            raise ValueError("centre lies beyond the link's end; give metres from its joint")
        return self


class Muscle(Section):
    """A Hill-type muscle.

    Attributes:
        name: A name that no other muscle has.
        max_force: Its greatest isometric force, in N.
        moment_arms: One for each joint, in m at the rest posture.
        max_speed: In m/s. For `linear` it is the fastest shortening that still makes force, and for
            `kistemaker` the unit of speed in Hill's curve.
        optimal_length: The fibres' length where they are strongest, in m.
        length_slope: For `linear` alone, the relative force gained for each optimal length of
            stretch.
        rise_time: The time constant of rising activation, in s.
        fall_time: That of falling activation, in s.
        fatigue_rate: How fast it tires, in 1/s.
        recovery_rate: How fast it recovers, in 1/s.
        excitation_noise: The noise's standard deviation, relative to the excitation.
        moment_arm_slopes: One for each joint: how that moment arm grows as the joint turns, in
            m/rad.
        rest_length: For `kistemaker` alone, the fibres' length at the rest posture, in m.
        slack_length: For `kistemaker` alone, the length beyond which a fibre pulls passively, in
            optimal lengths.
    """

    name: str
    max_force: NonNegative
    moment_arms: tuple[Signed, ...]
    max_speed: Positive
    optimal_length: Positive
    length_slope: NonNegative | None = None
    rise_time: Positive
    fall_time: Positive
    fatigue_rate: NonNegative
    recovery_rate: NonNegative
    excitation_noise: NonNegative
    moment_arm_slopes: tuple[Signed, ...] | None = None
    rest_length: Positive | None = None
    slack_length: Annotated[float, Field(gt=0, lt=LONGEST_FIBRE)] | None = None


class ArmParameters(Section):
    """Everything that describes an arm, frozen, in SI units. `load_arm` reads one.

    Attributes:
        version: The file's format.
        links: A list of two or three links, from the shoulder outwards.
        limit_stiffness: The stiffness beyond a joint's limit, in N·m/rad.
        muscles: A list of 1 to 1,000 muscles.
        pressure_time: The lag of the pen's pressure, in s.
        pressure_noise: The standard deviation of that pressure's noise, relative to its command.
        noise_time: How long the noise stays correlated, in s.
        gravity: In m/s² in the plane; `[0, -9.81]` stands the arm upright.
        muscle_model: `linear` or `kistemaker`.

    Other keys:
        every_muscle: The values of a muscle's keys for the muscles that don't give their own.
    """

    version: int = _VERSION
    links: Annotated[tuple[Link, ...], Field(min_length=2, max_length=3)]
    limit_stiffness: NonNegative
    muscles: Annotated[tuple[Muscle, ...], Field(min_length=1, max_length=_MAX_MUSCLES)]
    pressure_time: Positive
    pressure_noise: NonNegative
    noise_time: Positive
    gravity: tuple[Signed, Signed] = (0.0, 0.0)
    muscle_model: Literal["linear", "kistemaker"] = "linear"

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

    @pydantic.model_validator(mode="after")
    def _check_muscles(self) -> "ArmParameters":
        for muscle in self.muscles:
            for key in ("moment_arms", "moment_arm_slopes"):
                if (row := getattr(muscle, key)) is not None and len(row) != len(self.links):
                    raise ValueError(
                        f"muscle '{muscle.name}' has {len(row)} {key} for {len(self.links)} "
                        "links; give one for each"
                    )
            for model, keys in MODEL_KEYS.items():
                for key in keys:
                    given = getattr(muscle, key) is not None
                    if given != (model == self.muscle_model):
                        raise ValueError(
                            f"muscle '{muscle.name}' {'has' if given else 'lacks'} {key}, a key of "
                            f"muscle_model {model}; {'remove' if given else 'add'} it"
                        )
        return self


def as_parameters(given: ArmParameters | PathLike | None) -> ArmParameters:
    """An arm, from whichever way a caller may name one."""
    if isinstance(given, ArmParameters):
        return given
    if given is None or isinstance(given, str | os.PathLike):
        return load_arm(given)
    raise LimbworkError(f"parameters must be a file, or what load_arm returns, not {type(given)}")


def load_arm(path: PathLike | None = None) -> ArmParameters:
    """Read an arm from a YAML or JSON file; with no path, the eight-muscle desk arm.

    Unless there is such a file, "desk" and "arm26" name the arms that come with Limbwork.
    """
    name = "desk" if path is None else os.fspath(path)
    if path is None or (name in SHIPPED_ARMS and not Path(name).is_file()):
        return _shipped_arm(name)
    return load_config(path, ArmParameters)


@functools.cache
def _shipped_arm(name: str) -> ArmParameters:
    return load_config(SHIPPED_ARMS[name], ArmParameters)
