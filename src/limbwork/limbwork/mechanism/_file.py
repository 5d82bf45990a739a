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
    """A point in a body or a frame. A bare name stands for its origin."""

    body: str
    point: _Point = (0.0, 0.0, 0.0)


_Place = Annotated[
    Place, pydantic.BeforeValidator(lambda x: {"body": x} if isinstance(x, str) else x)
]


class _Between(Section):
    name: str = ""
    first: _Place = pydantic.Field(alias="from")
    second: _Place = pydantic.Field(alias="to")


class Rod(_Between):
    length: _Positive | None = None


class Meeting(_Between):
    weld: bool = False


class Named(Section):
    joints: _Names
    motors: _Names


class DriveKeys(Section):
    sign: Literal[1, -1] = 1
    zero_offset: float = 0.0
    max_speed: _Positive | None = None
    max_torque: _Positive | None = None


class Correction(Section):
    """Metres to add to a rod, and to its ends in the axes of its base with every joint at 0."""

    length: float = 0.0
    first: _Point = pydantic.Field((0.0, 0.0, 0.0), alias="from")
    second: _Point = pydantic.Field((0.0, 0.0, 0.0), alias="to")


class MechanismFile(Section):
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
