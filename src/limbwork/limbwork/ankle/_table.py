"""A leg as one record for the kernels, turned so that its pitch axis is y."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.ankle._kernels import clamp_many
from limbwork.ankle._limits import DIRECTIONS
from limbwork.ankle._status import BOX, CONE


def record(scalars: str, **others: Any) -> np.dtype[Any]:
    """A record type with the named float fields, and others of the given types."""
    return np.dtype([*((name, np.float64) for name in scalars.split()), *others.items()])


_VECTOR = record("x y z")
_SPAN = record("lowest highest")
# How far a joint goes in any legal pose, and the status of the limit that it meets at each end.
_RANGE = record("lowest highest lowest_limit highest_limit")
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
    pitch_range=_RANGE,
    roll_range=_RANGE,
    radii=(np.float64, (DIRECTIONS,)),
)

_NEAR_A_LIMIT = 0.05  # rad


def motor_limits_matter(table: Any) -> bool:
    """Whether a motor comes near a limit of its own before the other limits stop the pose."""
    narrowed = table.copy()
    for name in "ab":
        narrowed[name]["lowest"] += _NEAR_A_LIMIT
        narrowed[name]["highest"] -= _NEAR_A_LIMIT
    return not np.array_equal(edge_of(table), edge_of(narrowed))


def survey_ranges(table: Any) -> None:
    """Fill in each joint's range."""
    *poses, limits = edge_of(table)
    for joint, values in zip(("pitch", "roll"), poses, strict=True):
        for end, sign in (("lowest", -1), ("highest", 1)):
            at = (sign * values).argmax()
            # The edge lies a rounding inside the limits, but a target right on one is legal.
            own = min((sign * table[joint][end][0], BOX), (table["max_tilt"][0], CONE))
            size, limit = (
                own if math.isclose(sign * values[at], own[0]) else (abs(values[at]), limits[at])
            )
            table[f"{joint}_range"][end] = sign * size
            table[f"{joint}_range"][f"{end}_limit"] = limit


def edge_of(table: Any) -> Floats:
    """(3, directions) pitch, roll and status of the outermost legal poses."""
    around = np.linspace(0.0, math.tau, 4 * DIRECTIONS, endpoint=False)
    edge = np.empty((3, len(around)))
    clamp_many(table, math.pi * np.cos(around), math.pi * np.sin(around), edge)
    return edge


def unpack(row: Any) -> Any:
    """A record as nested namespaces of Python numbers."""
    if row.dtype.names is None:
        return row.tolist()
    return SimpleNamespace(**{name: unpack(row[name]) for name in row.dtype.names})
