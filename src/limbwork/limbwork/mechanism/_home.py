"""Choosing a linkage's branch: the one that its file draws, followed into the joints' ranges."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, listed
from limbwork.mechanism._closing import (
    FELT,
    closed,
    free_motions,
    linearised,
    others,
    singular,
    widest_gap,
)
from limbwork.mechanism._linkage import Linkage

_AT_THE_EDGE = 0.02  # of a range
_STRIDE, _NUDGE, _LEAP, _MOST_STRIDES = 0.02, 0.05, 0.6, 2000


def find_home(linkage: Linkage, table: Any, start: Floats) -> Floats:
    """(variables,) ``start``, but with a joint that is not inside its range in the middle of it."""
    joints = list(linkage.joints)
    lower, upper = _ranges(linkage)[:, joints]
    inset = _AT_THE_EDGE * np.minimum(upper - lower, table[0]["units"][joints] * math.tau)
    entry = start[joints].clip(lower + inset, upper - inset)
    if not (outside := entry != start[joints]).any():
        return start
    goal, found = start.copy(), []
    goal[joints] = entry
    goal = _centred(linkage, goal, [i for i, x in zip(joints, outside, strict=True) if x])
    for nudge in _ways_out(linkage, table, start):
        path = _walk(linkage, table, start, goal[joints], nudge)
        if inside := [x for x in path if ((lower < x[joints]) & (x[joints] < upper)).all()]:
            arrived = np.allclose(inside[-1][joints], goal[joints])
            found.append(inside[-1] if arrived else inside[len(inside) // 2])
    # A dead centre, at the start or on the way, does not tell the branch. The motors' ranges may.
    legal = [x for x in found if _is_legal(linkage, x)] or _by_ranges(linkage, table, goal)
    if len(found := legal or found) > 1 and not np.allclose(found[0], found[1], atol=1e-6):
        raise singular(linkage, start, "the joints don't tell which way the motors turn")
    if not found:
        which = listed(linkage.names(i for i, x in zip(joints, outside, strict=True) if x))
        raise LimbworkError(
            f"from the pose that the file draws, the linkage can't reach the range of {which}; "
            "check that range and the rods' lengths, or give the motors ranges too"
        )
    return found[0]


def _ranges(linkage: Linkage) -> Floats:
    return np.array([(each.lower, each.upper) for each in linkage.variables]).T


def _centred(linkage: Linkage, x: Floats, which: list[int]) -> Floats:
    """With those of these variables that have a range in the middle of it."""
    x, (lower, upper) = x.copy(), _ranges(linkage)
    which = [i for i in which if math.isfinite(upper[i] - lower[i])]
    x[which] = (lower[which] + upper[which]) / 2
    return x


def _is_legal(linkage: Linkage, x: Floats) -> bool:
    motors = [i for i in linkage.motors if i not in linkage.joints]
    return bool(np.allclose(x[motors], x.clip(*_ranges(linkage))[motors]))


def _by_ranges(linkage: Linkage, table: Any, x: Floats) -> list[Floats]:
    """The pose at these joints that is nearest to the middle of the motors' ranges, if in them."""
    unknowns = others(linkage, linkage.joints)
    if not np.isfinite(_ranges(linkage)[:, [i for i in linkage.motors if i in unknowns]]).all():
        return []
    x, closes = closed(table, _centred(linkage, x, unknowns), unknowns)
    return [x] if closes and _is_legal(linkage, x) else []


def as_drawn(linkage: Linkage, table: Any) -> Floats:
    """Closed by the passive joints if it can be, or else by the motors too, or else by all."""
    drawn = np.array([each.drawn for each in linkage.variables])
    for given in (linkage.joints + linkage.motors, linkage.joints, ()):
        x, closes = closed(table, drawn, others(linkage, given))
        if closes:
            # A loop that is drawn wide open has no branch but one that its motors' ranges allow.
            wide = np.abs(x - drawn)[list(linkage.motors)].max() > _NUDGE
            better = _by_ranges(linkage, table, x) if wide and not _is_legal(linkage, x) else []
            return better[0] if better else x
    loop, gap = widest_gap(linkage, table, x)
    raise LimbworkError(
        f"the loop '{loop}' can't be closed: it stays open by about {gap:.3g} mm. Check its ends, "
        "a rod's length in metres, and its joints"
    )


def _ways_out(linkage: Linkage, table: Any, x: Floats) -> list[Floats]:
    """(variables,) nudges to each side of a dead centre; or elsewhere, one of zeros."""
    unknowns, nudge = others(linkage, linkage.joints), np.zeros(len(x))
    free = free_motions(linearised(table, x)[0][:, unknowns])
    sizes = np.abs(free[:, np.isin(unknowns, linkage.motors)]).max(axis=1, initial=0)
    if not (sizes > FELT).any():
        return [nudge]
    nudge[unknowns] = _NUDGE * free[sizes.argmax()] * table[0]["units"][unknowns]
    return [nudge, -nudge]


def _walk(linkage: Linkage, table: Any, start: Floats, goal: Floats, nudge: Floats) -> list[Floats]:
    """Closed poses to these joints. Each goes on as the last did, also where branches cross."""
    units, joints, path = table[0]["units"][: len(start)], list(linkage.joints), [start]
    count = math.ceil(np.abs((goal - start[joints]) / units[joints]).max() / _STRIDE)
    for target in np.linspace(start[joints], goal, min(count, _MOST_STRIDES) + 1)[1:]:
        guess = 2 * path[-1] - path[-2] if path[2:] else path[-1] + nudge * (len(path) == 1)
        guess[joints] = target
        x, closes = closed(table, guess, others(linkage, joints))
        if not closes or np.abs((x - path[-1]) / units).max() > _LEAP:
            break
        path.append(x)
    return path
