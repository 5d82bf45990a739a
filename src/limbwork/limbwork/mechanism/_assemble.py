"""Putting a linkage together as its file draws it, and refusing one that can't be driven."""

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
)
from limbwork.mechanism._equations import factorise_columns
from limbwork.mechanism._home import find_home
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._rods import place
from limbwork.mechanism._solve import fill_jacobians
from limbwork.mechanism._survey import survey
from limbwork.mechanism._table import describe

_SHORTEST_ROD, _USUAL_LEVER = 1e-6, 0.1  # m
_ASIDE = 0.2  # rad, or levers


def assemble(linkage: Linkage) -> Any:
    """The linkage's record for the kernels, in an array of one. Its first sample is home."""
    drawn = np.array([each.drawn for each in linkage.variables])
    lengths = [math.hypot(*place(loop.rod, drawn)) if loop.rod else 0.0 for loop in linkage.loops]
    for loop, length in zip(linkage.loops, lengths, strict=True):
        if loop.rod and length < _SHORTEST_ROD:
            raise LimbworkError(f"the rod '{loop.name}' has no length; check its two ends")
    table = describe(linkage, lengths)
    own, size = table[0], len(drawn)
    turns = np.linalg.norm(linearised(table, drawn)[0], axis=0)[own["slides"][:size] == 0]
    own["lever"] = np.median(turns[turns > FLAT]) if (turns > FLAT).any() else _USUAL_LEVER
    own["units"][own["slides"] == 1] = own["lever"]
    home = find_home(linkage, table)
    _check_freedoms(linkage, table, home)
    slopes = linearised(table, home)[0]
    for plan in own["plans"]:
        solved = plan["unknowns"][: plan["closed"]]
        rows = own["loops"]["row"][plan["loops"][: plan["closed"]]]
        plan["branches"][: len(solved)] = np.sign(slopes[rows, solved])
        plan["volume"] = factorise_columns(slopes, plan["unknowns"][: plan["count"]].copy())
    own["samples"][0, :size], own["centres"][:size], own["sample_count"] = home, home, 1
    jacobian = np.empty((1, own["dofs"], own["dofs"]))
    fill_jacobians(table, home[None, linkage.joints].copy(), jacobian, np.empty(1))
    own["handedness"] = np.sign(np.linalg.det(jacobian[0]))
    samples = survey(linkage, table, home)
    own["centres"][:size] = (samples.min(axis=0) + samples.max(axis=0)) / 2
    _move_home_inside(linkage, samples)
    return table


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


def _check_freedoms(linkage: Linkage, table: Any, home: Floats) -> None:
    """The joints must set the motors, and the motors the joints."""
    named, count = sorted({*linkage.joints, *linkage.motors}), len(linkage.joints)
    free = free_motions(linearised(table, home)[0])
    # Freedoms are counted to one side of home, where no symmetry hides one and none is added.
    aside = (
        _ASIDE * np.cos(np.arange(len(home)) ** 2) @ free.T @ free * table[0]["units"][: len(home)]
    )
    there, closes = closed(table, home + aside, others(linkage, ()))
    usual = free_motions(linearised(table, there)[0]) if closes else free
    if (dofs := _rank(usual, named)) != count:
        remedy = "check the closures and the names"
        if dofs > count:
            loose = [i for i in others(linkage, named) if _rank(usual, [i])]
            remedy = "close its other loop"
            if loose:
                remedy = (
                    f"name its other joints and motors too ({listed(linkage.names(loose), 8)} also "
                    f"move), or hold one with `joint_types`, or {remedy}"
                )
        loops = listed(dict.fromkeys(f"'{each.name}'" for each in linkage.loops))
        raise LimbworkError(
            f"with {loops} closed, the linkage moves in {dofs} ways, but the count of joints and "
            f"of motors is {count}; {remedy}"
        )
    if min(_rank(free, named), _rank(free, linkage.joints)) < max(count, _rank(free, named)):
        raise singular(linkage, home, "a motor can move while the joints stand still")
    if _rank(free, linkage.motors) < count:
        raise singular(linkage, home, "a joint can move while the motors stand still")
