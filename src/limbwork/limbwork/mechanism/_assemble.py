"""Putting a linkage together as its file draws it, and refusing one that can't be driven."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, listed
from limbwork.mechanism._closing import (
    FELT,
    FLAT,
    closed,
    free_motions,
    linearised,
    others,
    singular,
    widest_gap,
)
from limbwork.mechanism._equations import factorise_columns
from limbwork.mechanism._home import as_drawn, find_home
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._rods import place
from limbwork.mechanism._solve import fill_jacobians
from limbwork.mechanism._survey import survey
from limbwork.mechanism._table import describe

_SHORTEST_ROD, _USUAL_LEVER = 1e-6, 0.1  # m
_ASIDE = 0.2  # rad, or levers
_ASKEW = 0.01  # rad; hinges that are no more than this off were meant to line up


def assemble(linkage: Linkage) -> Any:
    """The linkage's record for the kernels, in an array of one. Its first sample is home."""
    drawn = np.array([each.drawn for each in linkage.variables])
    lengths = [math.hypot(*place(loop.rod, drawn)) if loop.rod else 0.0 for loop in linkage.loops]
    for loop, length in zip(linkage.loops, lengths, strict=True):
        if loop.rod and length < _SHORTEST_ROD:
            raise LimbworkError(f"the rod '{loop.name}' has no length; check its two ends")
    table = describe(linkage, lengths)
    own, size = table[0], len(drawn)
    _set_units(linkage, table, drawn)
    home = _sound_home(linkage, table)
    slopes = linearised(table, home)[0]
    for plan in own["plans"]:
        solved = plan["unknowns"][: plan["closed"]]
        rows = own["loops"]["row"][plan["loops"][: plan["closed"]]]
        plan["branches"][: len(solved)] = np.sign(slopes[rows, solved])
        plan["volume"] = factorise_columns(slopes, plan["unknowns"][: plan["count"]].copy())
    own["samples"][0, :size], own["centres"][:size], own["sample_count"] = home, home, 1
    jacobian = np.empty((1, own["dofs"], own["dofs"]))
    fill_jacobians(table, home[None, linkage.joints].copy(), jacobian, np.empty(1))
    if not np.isfinite(jacobian).all():
        raise singular(linkage, home, "a motor can move while the joints stand still")
    own["handedness"] = np.sign(np.linalg.det(jacobian[0]))
    samples = survey(linkage, table, home)
    own["centres"][:size] = (samples.min(axis=0) + samples.max(axis=0)) / 2
    _move_home_inside(linkage, samples)
    return table


def _set_units(linkage: Linkage, table: Any, drawn: Floats) -> None:
    own, steps = table[0], [linkage.steps_of(i) for i in range(len(drawn))]
    arms = np.linalg.norm(linearised(table, drawn)[0], axis=0)
    turns = [
        arm / max(abs(x.gain) for x in each)
        for arm, each in zip(arms, steps, strict=True)
        if arm > FLAT and not any(x.slides for x in each)
    ]
    own["lever"] = np.median(turns) if turns else _USUAL_LEVER
    unit = {True: own["lever"], False: 1.0}
    for i, each in enumerate(linkage.variables):
        through = (unit[x.slides] / abs(x.gain) for x in steps[i] if x.gain)
        own["units"][i] = min(through, default=unit[each.slides])


def _sound_home(linkage: Linkage, table: Any) -> Floats:
    start = as_drawn(linkage, table)
    _check_binding(linkage, table, start)
    try:
        home = find_home(linkage, table, start)
    except LimbworkError:
        _check_count(linkage, table, start)  # the likelier cause
        raise
    _check_count(linkage, table, home)
    _check_hold(linkage, table, home)
    return home


def _check_binding(linkage: Linkage, table: Any, start: Floats) -> None:
    """Hinges that nearly line up leave a small gap that no motion takes out, unlike a reach."""
    if all(loop.rod for loop in linkage.loops):
        return
    unknowns, bound = others(linkage, linkage.joints), []
    for joint, aside in itertools.product(linkage.joints, _ASIDE * np.array([1, -1, 3, -3])):
        x = start.copy()
        x[joint] += aside * table[0]["units"][joint]
        x, closes = closed(table, x, unknowns)
        slopes, gaps = linearised(table, x)
        size = np.linalg.norm(gaps)
        if not closes and size < _ASKEW and np.abs(gaps @ slopes).max() < _ASKEW * size:
            bound.append(widest_gap(linkage, table, x))
    if bound[1:]:
        loop, gap = bound[-1]
        raise LimbworkError(
            f"the loop '{loop}' binds: as it moves, it opens by about {gap:.2g} mm, since its "
            "hinges don't quite line up. Give their angles in full (1.5708 is no right angle), or "
            "make a hinge of its rod a `ball` under `joint_types`"
        )


def _move_home_inside(linkage: Linkage, samples: Floats) -> None:
    """Poses are scaled towards home, so a motor that is drawn at an end of its range can't stay."""
    named = [*linkage.joints, *linkage.motors]
    lower, upper = np.array([linkage.variables[i][3:] for i in named]).T
    inside = ((lower + FLAT < samples[:, named]) & (samples[:, named] < upper - FLAT)).all(axis=1)
    if inside.any() and not inside[0]:
        poses = samples[inside][:, linkage.joints]
        apart = np.abs(poses - poses.mean(axis=0)) / (np.ptp(poses, axis=0) + FLAT)
        best = np.flatnonzero(inside)[apart.sum(axis=1).argmin()]
        samples[[0, best]] = samples[[best, 0]]


def _rank(free: Floats, variables: Sequence[int]) -> int:
    """In how many ways these variables move."""
    return int((np.linalg.svd(free[:, list(variables)])[1] > FELT).sum()) if len(free) else 0


def _check_count(linkage: Linkage, table: Any, x: Floats) -> None:
    """Freedoms are counted to one side of a pose, where no symmetry hides one and none is added."""
    named, count = sorted({*linkage.joints, *linkage.motors}), len(linkage.joints)
    free = free_motions(linearised(table, x)[0])
    aside = _ASIDE * np.cos(np.arange(len(x)) ** 2) @ free.T @ free * table[0]["units"][: len(x)]
    there, closes = closed(table, x + aside, others(linkage, ()))
    usual = free_motions(linearised(table, there)[0]) if closes else free
    if (dofs := _rank(usual, named)) == count:
        return
    remedy = "close its other loop" if dofs > count else "check the closures and the names"
    if dofs > count and (loose := [i for i in others(linkage, named) if _rank(usual, [i])]):
        remedy = (
            f"name its other joints and motors too ({listed(linkage.names(loose), 8)} also move), "
            f"or hold one with `joint_types`, or {remedy}"
        )
    loops = listed(dict.fromkeys(f"'{each.name}'" for each in linkage.loops))
    raise LimbworkError(
        f"with {loops} closed, the linkage moves in {dofs} ways, but the count of joints and of "
        f"motors is {count}; {remedy}"
    )


def _check_hold(linkage: Linkage, table: Any, home: Floats) -> None:
    """The joints must set the motors, and the motors the joints."""
    free, count = free_motions(linearised(table, home)[0]), len(linkage.joints)
    moving = _rank(free, sorted({*linkage.joints, *linkage.motors}))
    if _rank(free, linkage.joints) < max(count, moving):
        raise singular(linkage, home, "a motor can move while the joints stand still")
    if _rank(free, linkage.motors) < count:
        raise singular(linkage, home, "a joint can move while the motors stand still")
