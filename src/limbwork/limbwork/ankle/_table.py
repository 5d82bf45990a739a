"""A leg as one record for the kernels, turned so that its pitch axis is y."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import implement
from limbwork.ankle._limits import DIRECTIONS, METHODS, survey_reach
from limbwork.mechanism import control

record = control.record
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
    **control.limit_fields(2),
)
implement(LEG, **METHODS)

_NEAR_A_LIMIT = 0.05  # rad


def motor_limits_matter(table: Any) -> bool:
    """Whether a motor comes near a limit of its own before the other limits stop the pose."""
    narrowed = table.copy()
    narrowed["travels"] += [_NEAR_A_LIMIT, -_NEAR_A_LIMIT]
    return not np.array_equal(edge_of(table), edge_of(narrowed))


def survey(table: Any) -> None:
    """Fill in what the shared kernels take: the limits side by side, the reach and the ranges."""
    own = table[0]
    motors = np.array([own["a"], own["b"]], MOTOR)
    own["box"], own["paces"] = [own["pitch"].tolist(), own["roll"].tolist()], 1.0
    own["travels"] = np.stack([motors["lowest"], motors["highest"]], -1)
    own["home_angles"], own["offsets"] = motors["neutral"], motors["zero_offset"]
    own["max_speeds"], own["max_torques"] = motors["max_speed"], motors["max_torque"]
    own["radii"] = survey_reach(table)
    own["least_radius"] = own["radii"].min()
    edge = edge_of(table)
    control.fill_ranges(table, edge[:2].T, edge[2], own["max_tilt"])


def edge_of(table: Any) -> Floats:
    """(3, directions) pitch, roll and status of the outermost legal poses."""
    around = np.linspace(0.0, math.tau, 4 * DIRECTIONS, endpoint=False)
    edge, limits = control.limited(table, math.pi * np.stack([np.cos(around), np.sin(around)], -1))
    return np.vstack([edge.T, limits])


def unpack(row: Any) -> Any:
    """A record as nested namespaces of Python numbers."""
    if row.dtype.names is None:
        return row.tolist()
    return SimpleNamespace(**{name: unpack(row[name]) for name in row.dtype.names})
