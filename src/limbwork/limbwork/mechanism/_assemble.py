"""Putting a linkage together as its file draws it, and mapping where it can go from there."""

import collections
import itertools
import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, listed
from limbwork.mechanism import _solve
from limbwork.mechanism._equations import factorise_columns, fill_slopes
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._rods import place
from limbwork.mechanism._table import describe

_SHORTEST_ROD = 1e-6  # m
_AT_THE_EDGE = 0.02  # of a range
_FLAT = 1e-6  # a singular value under which nothing holds a motion
_ITERATIONS, _STRIDE, _NUDGE = 200, 0.02, 0.05
_SAMPLED_MARGIN = 0.04
_GRID = {1: 129, 2: 27, 3: 9}  # samples along each joint
_FARTHEST = {False: math.pi, True: 10.0}  # from home, for a joint with no range: rad, and levers


def assemble(linkage: Linkage) -> Any:
    """The linkage's record for the kernels, in an array of one. Its first sample is home."""
    drawn = np.array([each.drawn for each in linkage.variables])
    lengths = [np.linalg.norm(place(x.rod, drawn)) if x.rod else 0.0 for x in linkage.loops]
    for loop in (
        x for x, y in zip(linkage.loops, lengths, strict=True) if x.rod and y < _SHORTEST_ROD
    ):
        raise LimbworkError(f"the rod '{loop.name}' has no length; check its two ends")
    table = describe(linkage, [*map(float, lengths)])
    own, size = table[0], len(drawn)
    turns = np.linalg.norm(_slopes(table, drawn)[0], axis=0)[own["slides"][:size] == 0]
    own["lever"] = np.median(turns[turns > _FLAT]) if (turns > _FLAT).any() else 0.1
    own["units"][own["slides"] == 1] = own["lever"]
    home = _home(linkage, table, _as_drawn(linkage, table, drawn))
    slopes = _slopes(table, home)[0]
    _check_freedoms(linkage, slopes, home)
    for plan in own["plans"]:
        closed = plan["unknowns"][: plan["closed"]]
        rows = own["loops"]["row"][plan["loops"][: plan["closed"]]]
        plan["branches"][: len(closed)] = np.sign(slopes[rows, closed])
        plan["volume"] = factorise_columns(slopes, plan["unknowns"][: plan["count"]].copy())
    own["samples"][0, :size], own["centres"][:size], own["sample_count"] = home, home, 1
    jacobian = np.empty((1, own["dofs"], own["dofs"]))
    _solve.fill_jacobians(table, home[None, linkage.joints], jacobian, np.empty(1))
    own["handedness"] = np.sign(np.linalg.det(jacobian[0]))
    samples = _survey(linkage, table, home)
    own["samples"][: len(samples), :size], own["sample_count"] = samples, len(samples)
    own["centres"][:size] = (samples.min(axis=0) + samples.max(axis=0)) / 2
    return table


def _slopes(table: Any, x: Floats) -> tuple[Floats, Floats]:
    both = np.empty((table[0]["rows"], len(x) + 1))
    fill_slopes(table, x, both)
    return both[:, :-1].copy(), both[:, -1]


def _others(linkage: Linkage, given: tuple[int, ...]) -> list[int]:
    return [i for i in range(len(linkage.variables)) if i not in given]


def _closed(table: Any, start: Floats, unknowns: list[int]) -> tuple[Floats, bool]:
    """The nearest pose that closes by moving the unknowns, or else one that comes near."""
    x, own = start.copy(), table[0]
    for _ in range(_ITERATIONS):
        slopes, gaps = _slopes(table, x)
        change = np.linalg.lstsq(slopes[:, unknowns], -gaps, rcond=1e-9)[0]
        if (length := np.abs(change).max(initial=0)) < 1e-14 or np.abs(gaps).max() < 1e-15:
            break
        x[unknowns] += change * min(1, _STRIDE * 5 / length) * own["units"][unknowns]
    return x, bool(np.abs(_slopes(table, x)[1]).max(initial=0) * own["lever"] < _solve.CLOSED)


def _as_drawn(linkage: Linkage, table: Any, drawn: Floats) -> Floats:
    """Closed with the joints as drawn, if it can be, and otherwise with them moved too."""
    for unknowns in (_others(linkage, linkage.joints), _others(linkage, ())):
        x, closes = _closed(table, drawn, unknowns)
        if closes:
            return x
    own = table[0]
    rows = np.abs(_slopes(table, x)[1]) * own["lever"]
    loop = linkage.loops[
        np.searchsorted(own["loops"]["row"][: own["loop_count"]], rows.argmax(), "right") - 1
    ]
    raise LimbworkError(
        f"the loop '{loop.name}' can't be closed: its ends stay {1e3 * rows.max():.3g} mm off. "
        "Check them, a rod's length in metres, and that its joints are free to turn"
    )


def _home(linkage: Linkage, table: Any, start: Floats) -> Floats:
    """The drawn pose, but with a joint that is not inside its range taken to the middle of it."""
    joints = list(linkage.joints)
    lower, upper = np.array([linkage.variables[i][3:] for i in joints]).T
    inset = _AT_THE_EDGE * np.minimum(upper - lower, table[0]["units"][joints] * math.tau)
    entry = start[joints].clip(lower + inset, upper - inset)
    if np.array_equal(entry, start[joints]):
        return start
    with np.errstate(invalid="ignore"):
        middle = np.where(np.isfinite(lower + upper), (lower + upper) / 2, entry)
    goal, unknowns = (
        np.where(entry == start[joints], entry, middle),
        _others(linkage, linkage.joints),
    )
    # At a dead centre the drawing does not tell the branch, but the motors' ranges may.
    slopes, found = _slopes(table, start)[0], []
    nudges = [
        _loose(slopes[:, unknowns], [unknowns.index(i) for i in linkage.motors if i in unknowns])
    ]
    for nudge in (nudges[0], -nudges[0]) if nudges[0].any() else nudges:
        path = _walk(table, start, joints, goal, unknowns, nudge)
        inside = [x for x in path if ((lower < x[joints]) & (x[joints] < upper)).all()]
        if inside:
            found.append(
                inside[-1] if np.allclose(inside[-1][joints], goal) else inside[len(inside) // 2]
            )
    if len(found) > 1 and not np.allclose(*found, atol=1e-6):
        found = [
            x
            for x in found
            if all(y.lower <= z <= y.upper for y, z in zip(linkage.variables, x, strict=True))
        ]
        if len(found) != 1:
            raise _singular(linkage, start, "the joints don't tell which way the motors turn")
    if not found:
        which = listed(
            linkage.names(i for i, x in zip(joints, entry, strict=True) if x != start[i])
        )
        raise LimbworkError(
            f"from the pose that the file draws, the linkage can't reach the range of {which}; "
            "check that range, and the rods' lengths"
        )
    return found[0]


def _walk(
    table: Any, start: Floats, joints: list[int], goal: Floats, unknowns: list[int], nudge: Floats
) -> list[Floats]:
    """Closed poses towards the goal. Each goes on as the last did, also where branches cross."""
    units, path = table[0]["units"], [start]
    count = math.ceil(np.abs((goal - start[joints]) / units[joints]).max() / _STRIDE)
    for target in np.linspace(start[joints], goal, min(count, 2000) + 1)[1:]:
        guess = 2 * path[-1] - path[-2] if path[2:] else path[-1].copy()
        guess[unknowns] += _NUDGE * nudge * units[unknowns] * (len(path) == 1)
        guess[joints] = target
        x, closes = _closed(table, guess, unknowns)
        if not closes or np.abs((x - path[-1]) / units[: len(x)]).max() > 2 * _solve.LONGEST_STEP:
            break
        path.append(x)
    return path


def _free(slopes: Floats) -> Floats:
    """(motions, columns): those that open no loop."""
    padded = np.vstack([slopes, np.zeros((slopes.shape[1],) * 2)])
    _, sizes, motions = np.linalg.svd(padded, full_matrices=False)
    return np.asarray(motions[sizes < _FLAT])


def _loose(slopes: Floats, among: list[int]) -> Floats:
    """(columns,) a motion that opens no loop and moves some of ``among``, or else zeros."""
    free = _free(slopes)
    sizes = np.abs(free[:, among]).max(axis=1, initial=0)
    return free[sizes.argmax()] if (sizes > math.sqrt(_FLAT)).any() else np.zeros(slopes.shape[1])


def _check_freedoms(linkage: Linkage, slopes: Floats, home: Floats) -> None:
    """The joints must set the motors, and the motors the joints."""
    named, free = sorted({*linkage.joints, *linkage.motors}), _free(slopes)

    def rank(columns: Any) -> int:
        return (
            int((np.linalg.svd(free[:, list(columns)])[1] > math.sqrt(_FLAT)).sum())
            if len(free)
            else 0
        )

    dofs, count = rank(named), len(linkage.joints)
    if dofs != count:
        others = [
            i
            for i in _others(linkage, tuple(named))
            if linkage.variables[i].upper < math.inf or not linkage.loops
        ]
        others = others or _others(linkage, tuple(named))
        remedy = "check the closures and the names, and that this is no singular pose"
        if dofs > count and others:
            remedy = f"add its other joint and motor, among {listed(linkage.names(others), 8)}; or close its other loop"
        raise LimbworkError(
            f"the loops {listed(dict.fromkeys(x.name for x in linkage.loops))} leave {dofs} degrees of freedom "
            f"{_where(linkage, home)}, but {count} joints and motors are named; {remedy}"
        )
    if rank(linkage.joints) < count:
        raise _singular(linkage, home, "a motor can move while the joints stand still")
    if rank(linkage.motors) < count:
        raise _singular(linkage, home, "a joint can move while the motors stand still")


def _where(linkage: Linkage, x: Floats) -> str:
    return "at " + ", ".join(
        f"{linkage.variables[i].name} = {x[i] + 0.0:.3g}" for i in linkage.joints
    )


def _singular(linkage: Linkage, x: Floats, cause: str) -> LimbworkError:
    return LimbworkError(
        f"the pose {_where(linkage, x)} is singular: {cause}. Check which are the joints and which "
        "the motors, or draw the linkage away from that pose, or give ranges that leave it out"
    )


def _survey(linkage: Linkage, table: Any, home: Floats) -> Floats:
    """(samples, variables): home, and the poses of a grid that it leads to past no singularity."""
    lines = []
    for i in linkage.joints:
        each = linkage.variables[i]
        far = _FARTHEST[each.slides] * table[0]["units"][i]
        ends = np.nan_to_num([each.lower, each.upper], neginf=home[i] - far, posinf=home[i] + far)
        lines.append(np.linspace(*ends, _GRID[len(linkage.joints)]))
    around = [
        np.argsort(np.abs(x - home[i]))[:2] for x, i in zip(lines, linkage.joints, strict=True)
    ]
    waiting = collections.deque((cell, home) for cell in itertools.product(*around))
    found: dict[tuple[int, ...], Floats] = {}
    while waiting:
        cell, start = waiting.popleft()
        if cell in found or not all(0 <= k < len(lines[0]) for k in cell):
            continue
        x, goal = start.copy(), np.array([[line[k] for line, k in zip(lines, cell, strict=True)]])
        if _solve.move(table, x, goal) > _SAMPLED_MARGIN:
            found[cell] = x
            for axis, side in itertools.product(range(len(cell)), (-1, 1)):
                waiting.append(((*cell[:axis], cell[axis] + side, *cell[axis + 1 :]), x))
    return np.array([home, *found.values()])
