"""What a limb is: keypoints, the segments between them, and the joints that aim each segment."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace

import numpy as np

from limbwork._core import as_finite, as_floats, axis_name
from limbwork.errors import LimbworkError, unknown_name
from limbwork.formats.recordings import in_si, length_unit

Vector = tuple[float, float, float]

SIDES = ("front", "back", "above", "below")


def _vector(name: str, value: Sequence[float]) -> Vector:
    x, y, z = as_finite(name, value, 3).tolist()
    return x, y, z


def _unit_vector(name: str, value: Sequence[float]) -> Vector:
    x, y, z = _vector(name, value)
    size = math.hypot(x, y, z)
    if size == 0:
        raise LimbworkError(f"{name} is zero; give a direction")
    return x / size, y / size, z / size


def checked_up_axis(text: str) -> str:
    """An axis by its name. Only a whole recording can be searched for it."""
    if str(text).strip().lower() == "auto":
        raise LimbworkError("the up axis can't be detected here; give x, y, z, -x, -y or -z")
    return axis_name(text)


def metres_in(unit: str) -> float:
    """The size of a length unit."""
    return 1 / in_si(length_unit(unit))[1]


def require_distinct(kind: str, names: Sequence[str]) -> None:
    """Refuse a name that is blank, or used twice."""
    seen: set[str] = set()
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise LimbworkError(f"one of the {kind} has no name; give it one")
        if name in seen:
            raise LimbworkError(f"two {kind} are named '{name}'; rename one")
        seen.add(name)


@dataclass(frozen=True)
class Joint:
    """A right-handed turn. Vectors are in the base's axes, with every angle of the chain at zero.

    Attributes:
        name: The name of its angle.
        axis: The direction that it turns about.
        stage: The segment that it aims, counted from 1.
        lower, upper: Limits in radians. Without them the angle is continuous, and never wraps.
        initial: The angle before the first frame, in radians; moved inside the limits.
        pivot: A point on the axis, from the start of the segment, in lengths of that segment.
    """

    name: str
    axis: Vector
    stage: int
    lower: float = -math.inf
    upper: float = math.inf
    initial: float = 0.0
    _: KW_ONLY
    pivot: Vector = (0.0, 0.0, 0.0)

    def __post_init__(self) -> None:
        if not (self.lower <= self.upper and self.lower < math.inf and self.upper > -math.inf):
            raise LimbworkError(
                f"joint '{self.name}' has no angle from {self.lower} to {self.upper}; "
                "give a lower limit that is below the upper"
            )
        if not math.isfinite(self.initial):
            raise LimbworkError(f"the initial angle of joint '{self.name}' must be finite")
        vars(self).update(
            axis=_unit_vector(f"the axis of joint '{self.name}'", self.axis),
            pivot=_vector(f"the pivot of joint '{self.name}'", self.pivot),
            initial=min(max(self.initial, self.lower), self.upper),
        )


@dataclass(frozen=True)
class BodyFrame:
    """Axes that move with three markers on the trunk: x forward, y left and z up.

    Attributes:
        left, right: y runs from the right one to the left one, and the origin is midway.
        third: A marker that is well off the line of those two.
        side: Where the third lies from that line: "front", "back", "above" or "below".
    """

    left: str
    right: str
    third: str
    side: str

    def __post_init__(self) -> None:
        require_distinct("body markers", self.markers)
        if self.side not in SIDES:
            raise LimbworkError(unknown_name("side", self.side, SIDES))

    @property
    def markers(self) -> tuple[str, str, str]:
        """Left, right and third."""
        return self.left, self.right, self.third


@dataclass(frozen=True)
class Chain:
    """One limb. Stage k aims segment k, from keypoint k - 1 (0 is the base) at keypoint k.

    Attributes:
        keypoints: Names, base first.
        joints: In the order in which they turn, about moving axes.
        segment_lengths: One for each stage; None to take medians from the data.
        directions: Where each segment points with every angle at zero. The default is -z.
        length_unit: Such as "m" or "mm"; "" if the lengths are in the unit of the data.
        hold_within: Radians. An angle is held while the segment, or its target, is this close to
            the joint's axis. The default holds only what is undetermined to rounding; a few
            degrees keep marker noise from spinning a straight limb, at some cost in fit.
        template: Where each keypoint lies on a standard body, for `align`.
        body_frame: The base's axes in each frame; None for the axes of the data.
        up_axis: The data's axis that is the base's z, such as "y", by the least turn: x stays x,
            unless it is the one. It has no effect with a body frame.
    """

    keypoints: tuple[str, ...]
    joints: tuple[Joint, ...]
    segment_lengths: tuple[float, ...] | None = None
    _: KW_ONLY
    directions: tuple[Vector, ...] = ()
    length_unit: str = ""
    hold_within: float = 0.0
    template: tuple[Vector, ...] | None = None
    body_frame: BodyFrame | None = None
    up_axis: str = "z"

    def __post_init__(self) -> None:
        stages = len(self.keypoints) - 1
        if stages < 1 or not self.joints:
            raise LimbworkError("a chain needs at least two keypoints and one joint")
        require_distinct("keypoints", self.keypoints)
        require_distinct("joints", self.joint_names)
        earliest = 1
        for joint in self.joints:
            if joint.stage not in range(earliest, stages + 1):
                raise LimbworkError(
                    f"joint '{joint.name}' is in stage {joint.stage}; with {stages + 1} keypoints "
                    f"and joints listed from the base outward, it must be {earliest} to {stages}"
                )
            earliest = joint.stage
        if not 0 <= self.hold_within < math.pi / 4:
            raise LimbworkError(f"hold_within must be 0 to π/4 radians, not {self.hold_within}")
        directions = self.directions if len(self.directions) else [(0.0, 0.0, -1.0)] * stages
        if len(directions) != stages:
            raise LimbworkError(f"got {len(directions)} directions for {stages} segments")
        vars(self).update(
            keypoints=tuple(self.keypoints),
            joints=tuple(self.joints),
            up_axis=checked_up_axis(self.up_axis),
            length_unit=self.length_unit and length_unit(self.length_unit),
            directions=tuple(_unit_vector("a segment's direction", each) for each in directions),
        )
        if self.template is not None:
            if len(self.template) != stages + 1:
                raise LimbworkError(
                    f"the template needs {stages + 1} points, one for each keypoint"
                )
            vars(self).update(template=tuple(_vector("a template point", p) for p in self.template))
        if self.segment_lengths is not None:
            lengths = as_floats("segment_lengths", self.segment_lengths)
            if lengths.shape != (stages,) or not all(0 < each < math.inf for each in lengths):
                raise LimbworkError(
                    f"{stages + 1} keypoints need {stages} positive segment lengths, "
                    f"not {lengths.tolist()}"
                )
            vars(self).update(segment_lengths=tuple(lengths.tolist()))

    @property
    def joint_names(self) -> tuple[str, ...]:
        """The order of the angles."""
        return tuple(joint.name for joint in self.joints)

    @property
    def marker_names(self) -> tuple[str, ...]:
        """The order of the measured points: the keypoints, then the body frame's other markers."""
        if self.body_frame is None:
            return self.keypoints
        return tuple(dict.fromkeys(self.keypoints + self.body_frame.markers))

    def in_unit(self, unit: str) -> "Chain":
        """The same limb in another length unit. With no unit yet, it takes that one."""
        scale = metres_in(self.length_unit or unit) / metres_in(unit)
        lengths = self.segment_lengths and tuple(scale * each for each in self.segment_lengths)
        template = self.template and (scale * np.array(self.template)).tolist()
        return replace(self, segment_lengths=lengths, template=template, length_unit=unit)
