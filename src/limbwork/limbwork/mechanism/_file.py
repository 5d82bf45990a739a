"""The mechanism file: what a robot's model file does not say about its loops and its drives."""

from typing import Annotated, Any, Literal

import pydantic

from limbwork.formats.config import Section, check_version

_Point = tuple[float, float, float]
_Positive = Annotated[float, pydantic.Field(gt=0)]
_JointType = Literal["ball", "fixed", "xy", "xz", "yx", "yz", "zx", "zy"]


def _as_names(given: Any) -> Any:
    if isinstance(given, str):
        return [name.strip() for name in given.split(",") if name.strip()]
    return given


_Names = Annotated[tuple[str, ...], pydantic.BeforeValidator(_as_names)]


class Place(Section):
    """A point in a body or a frame.

    Attributes:
        body: A link, a site or a joint. Its bare name in place of these keys stands for its origin.
        point: A point in its frame.
    """

    body: str
    point: _Point = (0.0, 0.0, 0.0)


_Place = Annotated[
    Place, pydantic.BeforeValidator(lambda x: {"body": x} if isinstance(x, str) else x)
]


class _Between(Section):
    """What joins two places.

    Attributes:
        name: A name of its own.
        first, second: One of its two ends.
    """

    name: str = ""
    first: _Place = pydantic.Field(alias="from")
    second: _Place = pydantic.Field(alias="to")


class Rod(_Between):
    """A rod with a ball joint at each end.

    Attributes:
        length: How far apart it keeps its ends; by default as they are drawn.
    """

    length: _Positive | None = None


class Meeting(_Between):
    """Two places that stay together.

    Attributes:
        weld: Whether the axes of its ends stay together too.
    """

    weld: bool = False


class Named(Section):
    """One of several mechanisms.

    Attributes:
        joints: Its output joints, in order. A URDF's fixed joint that is named here turns about its
            `<axis>`.
        motors: Its motors, in order.
    """

    joints: _Names
    motors: _Names


class DriveKeys(Section):
    """How a drive counts, and what it can do.

    Attributes:
        sign: 1 or -1. The drive reads `sign` × the model's angle + `zero_offset`.
        zero_offset: What it reads where the model's angle is 0.
        max_speed: Its greatest speed; by default the model's.
        max_torque: Its greatest torque or force; by default the model's.
    """

    sign: Literal[1, -1] = 1
    zero_offset: float = 0.0
    max_speed: _Positive | None = None
    max_torque: _Positive | None = None


class Correction(Section):
    """What a calibration changed in a loop.

    Attributes:
        length: What to add to the rod's length.
        first, second: What to add to that end, in the axes of its base with every joint at 0.
    """

    length: float = 0.0
    first: _Point = pydantic.Field((0.0, 0.0, 0.0), alias="from")
    second: _Point = pydantic.Field((0.0, 0.0, 0.0), alias="to")


class MechanismFile(Section):
    """The top of a mechanism file.

    Attributes:
        version: The file's format.
        model: The robot's file, from this file's folder.
        joints: The output joints, in order, of a file with just one mechanism.
        motors: The motors of that mechanism, in order.
        mechanisms: Several mechanisms, by name.
        rods: A list of rods, each of which keeps two ends a length apart.
        closures: A list of ends that meet.
        joint_types: By joint, for a hinge that stands for something else: `ball`, `fixed` (as for a
            stiff spring), or the two axes of a universal joint, such as `xy`.
        ranges: By joint, `[low, high]` in place of the model's range.
        drives: By motor, how its drive counts and what it can do.
        corrections: By loop, what a calibration found.
    """

    version: int = 1
    model: str
    joints: _Names = ()
    motors: _Names = ()
    mechanisms: dict[str, Named] = pydantic.Field(default_factory=dict)
    rods: tuple[Rod, ...] = ()
    closures: tuple[Meeting, ...] = ()
    joint_types: dict[str, _JointType] = pydantic.Field(default_factory=dict)
    ranges: dict[str, tuple[float, float]] = pydantic.Field(default_factory=dict)
    drives: dict[str, DriveKeys] = pydantic.Field(default_factory=dict)
    corrections: dict[str, Correction] = pydantic.Field(default_factory=dict)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _refuse_other_versions(cls, data: Any) -> Any:
        check_version(data)
        return data

    @pydantic.field_validator("ranges")
    @classmethod
    def _refuse_empty_ranges(cls, ranges: dict[str, tuple[float, float]]) -> Any:
        for name in (name for name, (lower, upper) in ranges.items() if lower >= upper):
            raise ValueError(f"the range of '{name}' must run from low to high")
        return ranges


class LoopList(Section):
    """The file beside each URDF of example-parallel-robots (De Matteis et al.), less its motors."""

    closed_loop: tuple[tuple[str, str], ...]
    type: tuple[Literal["3d", "6d", "3D", "6D"], ...]
    name_mot: tuple[str, ...] = ()
    joint_name: tuple[str, ...] = ()
    joint_type: tuple[str, ...] = ()

    @pydantic.model_validator(mode="after")
    def _refuse_ragged_lists(self) -> "LoopList":
        if (len(self.closed_loop), len(self.joint_name)) != (len(self.type), len(self.joint_type)):
            raise ValueError("each closed_loop needs one type, and each joint_name one joint_type")
        return self

    def as_keys(self) -> dict[str, Any]:
        """Those of a `MechanismFile` that say the same."""
        loops = zip(self.closed_loop, self.type, strict=True)
        kinds = (
            x.lower().removeprefix("ujoint_").replace("spherical", "ball") for x in self.joint_type
        )
        return {
            "closures": [{"from": a, "to": b, "weld": kind[0] == "6"} for (a, b), kind in loops],
            "joint_types": dict(zip(self.joint_name, kinds, strict=True)),
        }
