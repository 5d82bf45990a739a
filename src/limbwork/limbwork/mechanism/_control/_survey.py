"""Finding how far a limb can go from home, in each direction and in each joint.

Reach is a table of radii by direction. The true edge is not enough: where a ray only grazes it,
the first crossing jumps, and so would the motors. The table is made continuous instead. It also
ends before a ray can graze a motor limit, so inside it every limit is crossed once at most.
"""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, tuples
from limbwork.mechanism._control._geometry import Values, home_of, inspect
from limbwork.mechanism._control._limits import limit_rows, within_motor_limits
from limbwork.mechanism._control._status import BOX, CONE


@inline
def _grazes(limb: Any, angles: Values, rates: Values) -> bool:
    """Whether a motor near or past a limit has all but stopped moving on along this ray."""
    for i in range(len(angles)):
        travel = angles[i] - limb.home_angles[i]
        allowed = limb.travels[i, 1 if travel > 0.0 else 0] - limb.home_angles[i]
        if travel / allowed > 0.98 and rates[i] / travel < 0.2:
            return True
    return False


@kernel
def _march(
    table: Any, rays: Floats, ends: Floats, stride: float, finest: float, growth: float, out: Floats
) -> None:
    limb = table[0]
    home = home_of(limb)
    for i in range(len(rays)):
        ray = tuples.row(rays, i, home)
        radius, step, shared = 0.0, stride, math.inf
        while step > finest and radius < ends[i]:
            trial = radius + step
            reachable, angles, jacobian = inspect(limb, tuples.moved(home, trial, ray))
            if reachable:
                radius = trial
                if _grazes(limb, angles, tuples.times(jacobian, tuples.scaled(ray, trial))):
                    shared = min(shared, trial)
                elif not within_motor_limits(limb, angles):
                    shared = min(shared, trial * growth)
            if step < stride or not reachable:
                step /= 2.0
        out[0, i], out[1, i] = radius, shared


def march(
    table: Any, rays: Floats, ends: Floats, stride: float, finest: float, growth: float
) -> Floats:
    """(2, rays) the multiple of each ray that is in reach, and a bound for its neighbours.

    A ray that just touches a motor limit may lie between one of these and the next. So what each
    meets of those limits also bounds its neighbours.

    Args:
        ends: Where to stop looking. ``stride`` is the step, and ``finest`` the precision.
        growth: The greatest ratio of two neighbours' radii.
    """
    out = np.empty((2, len(rays)))
    _march(table, np.ascontiguousarray(rays), ends, stride, finest, growth, out)
    return out


def smoothed(radii: Floats, shared: Floats, neighbours: Any, growth: float) -> Floats:
    """The radii with no steep edge. Each row of ``neighbours`` indexes a ray and those near it."""
    radii = np.minimum(radii, shared[neighbours].min(1))
    while ((bound := radii[neighbours].min(1) * growth) < radii).any():
        radii = np.minimum(radii, bound)
    return radii


def limited(table: Any, poses: Floats) -> tuple[Floats, Floats]:
    """The legal poses for (rows, width) of any, and their statuses."""
    out = np.empty((len(poses), poses.shape[1] + 1))
    limit_rows(table, np.ascontiguousarray(poses), out)
    return out[:, :-1], out[:, -1]


def fill_ranges(table: Any, edge: Floats, limits: Floats, cone: float = math.inf) -> None:
    """Fill in each joint's range, from the outermost legal poses and their statuses."""
    for joint, values in enumerate(edge.T):
        for end, sign in enumerate((-1, 1)):
            at = (sign * values).argmax()
            size, limit = sign * values[at], limits[at]
            # The edge lies a rounding inside the limits, but a target right on one is legal.
            own = min((sign * table["box"][0, joint, end], BOX), (cone, CONE))
            if math.isclose(size, own[0], abs_tol=1e-12):
                size, limit = own
            table["ranges"][0, joint, end] = sign * size
            table["range_limits"][0, joint, end] = limit
