"""A leg as one record for the kernels, turned so that its pitch axis is y."""

import math
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.ankle._equations import closure, coefficients
from limbwork.ankle._kernels import clamp_many
from limbwork.ankle._limits import DIRECTIONS, survey_reach
from limbwork.ankle._solve import NEUTRAL
from limbwork.errors import LimbworkError

if TYPE_CHECKING:
    from limbwork.ankle._leg import Leg, Motor, Span


def record(scalars: str, **others: Any) -> np.dtype[Any]:
    """A record type with the named float fields, and others of the given types."""
    return np.dtype([*((name, np.float64) for name in scalars.split()), *others.items()])


_VECTOR = record("x y z")
_SPAN = record("lowest highest")
# centre + cos · cos(angle) + sin · sin(angle)
_CIRCLE = record("", centre=_VECTOR, cos=_VECTOR, sin=_VECTOR)
# The motor's sign is folded into its crank and limits. An absent limit is infinite. ``branch``
# picks the root that is nearest zero at neutral, and ``neutral`` is that root.
MOTOR = record(
    "rod_squared radius_squared branch neutral lowest highest zero_offset max_speed max_torque",
    crank=_CIRCLE,
    anchor=_CIRCLE,
)
LEG = record(
    "max_tilt tilt_sine_squared max_reach grip_scale least_radius",
    a=MOTOR,
    b=MOTOR,
    pitch=_SPAN,
    roll=_SPAN,
    radii=(np.float64, (DIRECTIONS,)),
)

_NEAR_A_LIMIT = 0.05  # rad


def unit(name: str, vector: ArrayLike) -> Floats:
    length = np.linalg.norm(vector)
    if length < 1e-9:
        raise LimbworkError(f"{name} has no length; give a direction, such as [1, 0, 0]")
    return np.asarray(vector) / length


def table_from_shin(leg: "Leg") -> Floats:
    """The rotation from the shin's frame to the table's."""
    y = unit("pitch_axis", leg.pitch_axis)
    z = np.cross(unit("roll_axis", leg.roll_axis), y)
    if np.linalg.norm(z) < 1e-3:
        raise LimbworkError("pitch_axis and roll_axis are parallel; they must cross")
    z /= np.linalg.norm(z)
    return np.array([np.cross(y, z), y, z])


def describe(leg: "Leg") -> Any:
    """The record of a leg in an array of one, complete but for its reach."""
    table = np.zeros(1, LEG)
    rows = [_describe_motor(leg, name, table[name]) for name in "ab"]
    table["max_tilt"] = leg.max_tilt or math.inf
    table["tilt_sine_squared"] = math.sin(leg.max_tilt) ** 2 if leg.max_tilt else math.inf
    table["max_reach"] = leg.max_reach
    table["pitch"], table["roll"] = _bounds(leg.pitch_limits), _bounds(leg.roll_limits)
    determinant = rows[0][0] * rows[1][1] - rows[0][1] * rows[1][0]
    if abs(determinant) <= 1e-3 * math.hypot(*rows[0]) * math.hypot(*rows[1]):
        raise LimbworkError(
            "at neutral the two rods can't hold both pitch and roll; check that the foot anchors "
            "are apart, and off the joint axes"
        )
    table["grip_scale"] = 1 / determinant
    return table


def survey(table: Any) -> Any:
    """Add the reach to a record from `describe`."""
    radii = np.full(DIRECTIONS, math.inf)
    survey_reach(table, radii)
    table["radii"], table["least_radius"] = radii, radii.min()
    return table


def motor_limits_matter(table: Any) -> bool:
    """Whether a motor comes near a limit of its own before the other limits stop the pose."""
    narrowed = table.copy()
    for name in "ab":
        narrowed[name]["lowest"] += _NEAR_A_LIMIT
        narrowed[name]["highest"] -= _NEAR_A_LIMIT
    around = np.linspace(0.0, math.tau, 4 * DIRECTIONS)
    edges = np.empty((2, 3, len(around)))
    for each, edge in zip((table, narrowed), edges, strict=True):
        clamp_many(each, math.pi * np.cos(around), math.pi * np.sin(around), edge)
    return not np.array_equal(*edges)


def unpack(row: Any) -> Any:
    """A record as nested namespaces of Python numbers."""
    if row.dtype.names is None:
        return row.tolist()
    return SimpleNamespace(**{name: unpack(row[name]) for name in row.dtype.names})


def _describe_motor(leg: "Leg", name: str, table: Any) -> tuple[float, float]:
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

    constants = unpack(table[0])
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


def _bounds(span: "Span | None") -> "Span":
    return span or (-math.inf, math.inf)
