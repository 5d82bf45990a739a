"""The geometry and limits of one ankle."""

import math
from dataclasses import KW_ONLY, dataclass, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.ankle import _table
from limbwork.ankle._equations import closure, coefficients
from limbwork.ankle._solve import NEUTRAL
from limbwork.errors import LimbworkError

Point = tuple[float, float, float]
Span = tuple[float, float]

_LARGEST = 1e6  # no length, angle or limit comes near this, and its powers stay finite
_SHAPES: dict[Any, tuple[int, ...]] = {Point: (3,), Span | None: (2,)}  # other fields are numbers


@dataclass(frozen=True)
class Motor:
    """A motor, its crank and its rod, drawn with the foot at neutral.

    Points are in metres, in the shin's frame, whose origin is on the pitch axis. The motor's
    angle is ``sign`` × the crank's turn about ``shaft_axis`` + ``zero_offset``.

    Attributes:
        shaft_point: Any point on the shaft's centre line.
        shaft_axis: The shaft's direction; the crank turns about it by the right-hand rule.
        crank_tip: The centre of the rod's upper ball joint.
        foot_anchor: The centre of its lower ball joint, measured from `roll_offset`.
        rod_length: The rod's length, from centre to centre.
        limits: The crank's least and greatest turn, in radians. They belong to the mechanism, so
            ``sign`` and ``zero_offset`` don't change them.
        sign: 1, or -1 for a drive that counts the other way.
        zero_offset: What the drive reads with the crank as drawn, in radians.
        max_speed: The drive's greatest speed, in rad/s.
        max_torque: Its greatest torque, in N·m.
    """

    shaft_point: Point
    shaft_axis: Point
    crank_tip: Point
    foot_anchor: Point
    rod_length: float
    _: KW_ONLY
    limits: Span | None = None
    sign: int = 1
    zero_offset: float = 0.0
    max_speed: float | None = None
    max_torque: float | None = None

    def __post_init__(self) -> None:
        _settle(self)
        for name in ("rod_length", "max_speed", "max_torque"):
            if getattr(self, name) is not None and getattr(self, name) <= 0:
                raise LimbworkError(f"{name} must be above zero, not {getattr(self, name):g}")
        if self.sign not in (1, -1):
            raise LimbworkError(f"sign must be 1 or -1, not {self.sign:g}")
        vars(self)["sign"] = int(self.sign)
        arm = np.subtract(self.crank_tip, self.shaft_point)
        if np.linalg.norm(np.cross(unit("shaft_axis", self.shaft_axis), arm)) < 1e-9:
            raise LimbworkError(
                "crank_tip lies on the shaft, so the crank has no length; check it and shaft_axis"
            )


@dataclass(frozen=True)
class Leg:
    """An ankle: a universal joint, pitch first and then roll, that two motors drive by rods.

    anchor = R(pitch_axis, pitch) (roll_offset + R(roll_axis, roll) foot_anchor)

    Attributes:
        a, b: The motors.
        pitch_axis: As in the URDF; negate it to flip the joint. By default +pitch lowers the toe.
        roll_axis: Likewise. By default +roll lifts the foot's left edge.
        roll_offset: From the origin to the roll axis, in metres, where the two axes don't meet.
        max_tilt: The cone, in radians, where cos tilt = cos pitch · cos roll.
        pitch_limits, roll_limits: One side of the box: the least and greatest angle, in radians.
        max_reach: The greatest reach ratio to command; at 1 a crank is at dead centre.
    """

    a: Motor
    b: Motor
    _: KW_ONLY
    pitch_axis: Point = (0.0, 1.0, 0.0)
    roll_axis: Point = (1.0, 0.0, 0.0)
    roll_offset: Point = (0.0, 0.0, 0.0)
    max_tilt: float | None = None
    pitch_limits: Span | None = None
    roll_limits: Span | None = None
    max_reach: float = 0.99

    def __post_init__(self) -> None:
        if not (isinstance(self.a, Motor) and isinstance(self.b, Motor)):
            raise LimbworkError("a and b must each be a limbwork.ankle.Motor")
        _settle(self)
        if self.max_tilt is not None and not 0 < self.max_tilt < math.pi / 2:
            raise LimbworkError(
                f"the cone must be between 0° and 90°, not {math.degrees(self.max_tilt):g}°; "
                "leave it out to have none"
            )
        if not 0 < self.max_reach <= 0.999:
            raise LimbworkError(f"max_reach must be above 0, up to 0.999, not {self.max_reach:g}")
        _describe(self)  # refuses a linkage that can't work

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from another version may hold a table that these kernels can't read."""
        vars(self).update(state)
        if "_table" in state and state["_table"].dtype != _table.LEG:
            for name in ("_table", "_constants"):
                vars(self).pop(name, None)

    @cached_property
    def _table(self) -> Any:
        """What the kernels need. Made on first use, so that importing compiles nothing."""
        table = _describe(self)
        _table.survey(table)
        return table

    @cached_property
    def _constants(self) -> Any:
        """The same as plain Python numbers, for arrays and tensors."""
        constants = _table.unpack(self._table[0])
        constants.motor_limits_matter = _table.motor_limits_matter(self._table)
        return constants


def mirror_leg(leg: Leg) -> Leg:
    """The other leg: every point and shaft direction reflected in the x-z plane.

    Each joint's axis keeps pointing the same way, as in a URDF. So a turn about y keeps its sign
    and one about x changes it: θ_mirror(pitch, roll) = -θ(pitch, -roll), or -θ(-pitch, roll) for
    an ankle whose first joint turns about x. The limits follow suit.
    """

    def reflected(point: Point) -> Point:
        return point[0], -point[1], point[2]

    def negated(span: Span | None) -> Span | None:
        return None if span is None else (-span[1], -span[0])

    def mirrored(motor: Motor) -> Motor:
        names = "shaft_point", "shaft_axis", "crank_tip", "foot_anchor"
        drawn: dict[str, Any] = {name: reflected(getattr(motor, name)) for name in names}
        return replace(motor, **drawn, limits=negated(motor.limits), zero_offset=-motor.zero_offset)

    joints: dict[str, Any] = {}
    for joint in ("pitch", "roll"):
        axis, limits = getattr(as_leg(leg), f"{joint}_axis"), getattr(leg, f"{joint}_limits")
        kept = is_sideways(axis)
        joints[f"{joint}_axis"] = np.negative(reflected(axis)) if kept else reflected(axis)
        joints[f"{joint}_limits"] = limits if kept else negated(limits)
    a, b = mirrored(leg.a), mirrored(leg.b)
    return replace(leg, a=a, b=b, roll_offset=reflected(leg.roll_offset), **joints)


def is_sideways(axis: Point) -> bool:
    """Whether an axis is within 45° of y, as that of a true pitch is."""
    return abs(axis[1]) > math.hypot(axis[0], axis[2])


def is_roll_first(leg: Leg) -> bool:
    """Whether the joint that is the foot's true pitch is the second."""
    return is_sideways(leg.roll_axis) and not is_sideways(leg.pitch_axis)


def as_leg(leg: object) -> Leg:
    if not isinstance(leg, Leg):
        raise LimbworkError(f"expected a Leg, as load_ankle returns, not {type(leg).__name__}")
    return leg


def unit(name: str, vector: ArrayLike) -> Floats:
    length = np.linalg.norm(vector)
    if length < 1e-9:
        raise LimbworkError(f"{name} has no length; give a direction, such as [1, 0, 0]")
    return np.asarray(vector) / length


def table_from_shin(leg: Leg) -> Floats:
    """The rotation from the shin's frame to the table's."""
    y = unit("pitch_axis", leg.pitch_axis)
    z = np.cross(unit("roll_axis", leg.roll_axis), y)
    if np.linalg.norm(z) < 1e-3:
        raise LimbworkError("pitch_axis and roll_axis are parallel; they must cross")
    z /= np.linalg.norm(z)
    return np.array([np.cross(y, z), y, z])


def _describe(leg: Leg) -> Any:
    """The record of a leg in an array of one, complete but for its reach."""
    table = np.zeros(1, _table.LEG)
    rows = [_describe_motor(leg, name, table[name]) for name in "ab"]
    table["max_tilt"] = leg.max_tilt or math.inf
    table["tilt_sine_squared"] = math.sin(leg.max_tilt) ** 2 if leg.max_tilt else math.inf
    table["max_reach"], table["radii"] = leg.max_reach, math.inf
    table["pitch"], table["roll"] = _bounds(leg.pitch_limits), _bounds(leg.roll_limits)
    determinant = rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]
    if abs(determinant) <= 1e-3 * math.hypot(*rows[0]) * math.hypot(*rows[1]):
        raise LimbworkError(
            "at neutral the two rods can't hold both pitch and roll; check that the foot anchors "
            "are apart, and off the joint axes"
        )
    table["grip_scale"] = 1 / determinant
    return table


def _describe_motor(leg: Leg, name: str, table: Any) -> tuple[float, float]:
    """Fill in a motor's record. Returns its rod equation's slopes in pitch and roll at neutral."""
    motor: Motor = getattr(leg, name)
    rotation = table_from_shin(leg)
    shaft = motor.sign * unit("shaft_axis", motor.shaft_axis)
    crank = _circle(motor.shaft_point, shaft, np.subtract(motor.crank_tip, motor.shaft_point))
    anchor = _circle(leg.roll_offset, unit("roll_axis", leg.roll_axis), motor.foot_anchor)
    table["crank"] = tuple(tuple(rotation @ vector) for vector in crank)
    table["anchor"] = tuple(tuple(rotation @ vector) for vector in anchor)
    table["rod_squared"], table["radius_squared"] = motor.rod_length**2, crank[1] @ crank[1]
    lowest, highest = sorted(motor.sign * bound for bound in _bounds(motor.limits))
    table["lowest"], table["highest"], table["zero_offset"] = lowest, highest, motor.zero_offset
    table["max_speed"] = motor.max_speed or math.inf
    table["max_torque"] = motor.max_torque or math.inf

    constants = _table.unpack(table[0])
    a, b, k = coefficients(constants, NEUTRAL)
    drawn = math.dist(motor.crank_tip, np.add(leg.roll_offset, motor.foot_anchor))
    lengths = f"rod_length is {motor.rod_length:g} m and its two ends are {drawn:g} m apart"
    if not abs(k) < leg.max_reach * math.hypot(a, b):
        raise LimbworkError(
            f"motor {name} can't reach the neutral pose, or only at dead centre: {lengths}; "
            "check the points, shaft_axis and the units"
        )
    branch = -math.copysign(1.0, b)
    neutral = math.remainder(math.atan2(b, a) + branch * math.acos(k / math.hypot(a, b)), math.tau)
    if not lowest < neutral < highest:
        raise LimbworkError(
            f"motor {name} is outside its limits at the neutral pose: {lengths}; check them"
        )
    table["branch"], table["neutral"] = branch, neutral
    return closure(constants, NEUTRAL, math.cos(neutral), math.sin(neutral))[1:3]


def _circle(origin: ArrayLike, axis: Floats, arm: ArrayLike) -> tuple[Floats, Floats, Floats]:
    """The circle that the end of ``arm`` draws as it turns about an axis through ``origin``."""
    axial = axis * (axis @ np.asarray(arm))
    return np.add(origin, axial), np.subtract(arm, axial), np.cross(axis, np.asarray(arm))


def _bounds(span: Span | None) -> Span:
    return span or (-math.inf, math.inf)


def _settle(owner: Motor | Leg) -> None:
    """Check each field by its type, and store it as a float or a tuple so that it can't change."""
    for field in fields(owner):
        name, given, shape = field.name, getattr(owner, field.name), _SHAPES.get(field.type, ())
        if field.type is Motor or (given is None and field.default is None):
            continue
        value = as_floats(name, given) + 0.0  # -0.0 becomes 0.0
        if value.shape != shape or not (abs(value) < _LARGEST).all():
            wanted = f"{shape[0]} numbers" if shape else "one number"
            raise LimbworkError(f"{name} must be {wanted} below {_LARGEST:g} in size, not {value}")
        if shape == (2,) and not value[0] < 0 < value[1]:
            raise LimbworkError(
                f"{name} must run from below zero to above it, since commands are scaled towards "
                f"neutral; got {math.degrees(value[0]):g}° to {math.degrees(value[1]):g}°"
            )
        vars(owner)[name] = tuple(value.tolist()) if shape else float(value)


def _example_motor(height: float, side: int) -> Motor:
    tip, anchor = (-0.04, side * 0.05, height), (-0.05, side * 0.052, -0.011)
    limits = (math.radians(-70), math.radians(70))
    return Motor((-0.04, 0, height), (-1, 0, 0), tip, anchor, math.dist(tip, anchor), limits=limits)


# An example with round dimensions, not any robot's.
LEFT_LEG = Leg(_example_motor(0.24, 1), _example_motor(0.17, -1), max_tilt=math.radians(30))
RIGHT_LEG = mirror_leg(LEFT_LEG)
