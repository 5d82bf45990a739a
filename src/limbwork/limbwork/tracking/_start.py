"""The start of a path, from poses that were fitted one by one.

A descent can smooth those, but not undo a whole turn that an angle took through some bad frames. So
they are no guide where an angle is away between two jumps, where the markers leave it open, or
where they nearly do and it has left its range, as when a straight arm turns inside out.
"""

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import by_reference, kernel
from limbwork.tracking._layout import Fit
from limbwork.tracking._rotations import TURN, unwrap
from limbwork.tracking._space import Space
from limbwork.tracking._statistics import are_jumps
from limbwork.tracking._tracker import Flags

_FAR_OUT = 0.5  # rad beyond a range
_SURE, _SURE_IF_FAR_OUT = 0.45, 0.15  # rad of standard deviation
_AWAY = 0.3  # s between two jumps


def start_of_path(space: Space, times: Floats, q: Floats, leeway: Floats, pinned: int) -> Floats:
    """Straight lines from guide to guide. ``leeway`` is each variable's standard deviation."""
    q, variables, leeway = q.copy(), space.fit.variables, leeway / space.units
    guides = (leeway < _SURE) & ~_away(space, times, q)
    guides[:pinned] = True
    _follow_guides(space.rough_fit, guides, q)
    values, middle = q[:, space.columns], variables["middle"]
    values = np.where(space.periodic, _wrapped(values - middle) + middle, values)
    inside = np.clip(values, variables["range_lower"], variables["range_upper"])
    strayed = (np.abs(values - inside) > _FAR_OUT) & ~space.carries_body
    guides[pinned:] &= ~(strayed & (leeway > _SURE_IF_FAR_OUT))[pinned:]
    for k in np.flatnonzero(variables["spherical"] < 0):
        known, path = guides[:, k], q[:, space.columns[k]]
        if known.any():
            kept = np.unwrap(path[known]) if space.periodic[k] else path[known]
            path[:] = np.interp(times, times[known], kept)
        elif not space.carries_body[k]:
            path[:] = inside[:, k]
    return q


def _away(space: Space, times: Floats, q: Floats) -> Flags:
    """(frames, variables): soon after a jump of its joint, and soon before another."""
    changes = space.differences(q) / space.units
    changes = np.where(space.periodic, _wrapped(changes), changes)
    jumps = are_jumps(changes, times)
    ball = space.rough_fit.variables["spherical"]
    jumps = jumps @ (((ball[:, None] == ball) & (ball >= 0)) | np.eye(len(ball), dtype=bool))
    never = np.full((1, len(ball)), np.inf)
    last = np.vstack([-never, np.where(jumps, times[1:, None], -np.inf)])
    following = np.vstack([np.where(jumps, times[1:, None], np.inf), never])
    between = np.minimum.accumulate(following[::-1])[::-1] - np.maximum.accumulate(last)
    return np.asarray(between <= _AWAY)


def _wrapped(angles: Floats) -> Floats:
    return np.asarray((angles + np.pi) % TURN - np.pi)


@kernel
def _follow_guides(fit: Fit, guides: Flags, q: Floats) -> None:
    """Restate each pose in the angles that are nearest to the last guides."""
    near = q[0].copy()
    for n in range(1, len(q)):
        unwrap(by_reference(fit), near, q[n])
        for k, variable in enumerate(fit.variables):
            if guides[n, k]:
                near[variable.coordinate] = q[n, variable.coordinate]
