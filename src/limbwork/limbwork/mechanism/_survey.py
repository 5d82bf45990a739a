"""Mapping where a linkage can go from home: the samples that its solver starts from."""

import collections
import heapq
import itertools
import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.mechanism import _solve
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._table import TO_JOINTS

_SAMPLED_MARGIN = 0.04
_GRID = {1: 129, 2: 27, 3: 9}  # samples along each joint
# From home, for a joint with no range: rad, and levers. A lone joint goes twice as far.
_FARTHEST = {False: math.pi / 2, True: 5.0}
_TRIES = 2  # ways to a pose of the grid
_ANOTHER_POSE = 1e-6


def survey(linkage: Linkage, table: Any, home: Floats) -> Floats:
    """Add the poses of a grid that home leads to past no singularity, and return all the samples.

    They are taken from home outwards. One whose motors already stand for a nearer pose is left out.
    """
    own, joints, count = table[0], list(linkage.joints), len(linkage.joints)
    lines, units = [], own["units"][joints]
    for i, unit, ends in zip(joints, units, own["extents"], strict=False):
        each = linkage.variables[i]
        far = _FARTHEST[each.slides] * unit * (2 if count == 1 else 1)
        ends[:] = np.nan_to_num(
            [each.lower, each.upper], neginf=home[i] - far, posinf=home[i] + far
        )
        lines.append(np.linspace(ends[0], ends[1], _GRID[count]))
    waiting: list[tuple[float, tuple[int, ...], int]] = []
    tried: collections.Counter[tuple[int, ...]] = collections.Counter()

    def pose_of(cell: tuple[int, ...]) -> Floats:
        return np.array([[line[k] for line, k in zip(lines, cell, strict=True)]])

    def add(cell: tuple[int, ...], start: int) -> None:
        if all(0 <= k < _GRID[count] for k in cell) and tried[cell] < _TRIES:
            away = math.hypot(*(pose_of(cell)[0] - home[joints]) / units)
            heapq.heappush(waiting, (away, cell, start))

    around = (
        np.argsort(np.abs(x - home[i]))[:2].tolist() for x, i in zip(lines, joints, strict=True)
    )
    for cell in itertools.product(*around):
        add(cell, 0)
    back, no_guess = np.empty((1, len(home))), np.full((1, count), np.nan)
    while waiting:
        _, cell, start = heapq.heappop(waiting)
        if tried[cell] >= _TRIES:
            continue
        x = own["samples"][start, : len(home)].copy()
        tried[cell] += 1
        if not _solve.move(table, x, pose_of(cell)) > _SAMPLED_MARGIN:
            continue
        tried[cell] = _TRIES
        if own["plans"][TO_JOINTS]["closed"] < own["plans"][TO_JOINTS]["count"]:
            _solve.fill_poses(table, TO_JOINTS, x[None, linkage.motors].copy(), no_guess, back)
            if np.abs((back[0] - x)[joints] / units).max() > _ANOTHER_POSE:
                continue
        own["samples"][own["sample_count"], : len(home)] = x
        for axis, side in itertools.product(range(count), (-1, 1)):
            add((*cell[:axis], cell[axis] + side, *cell[axis + 1 :]), int(own["sample_count"]))
        own["sample_count"] += 1
    return np.asarray(own["samples"][: own["sample_count"], : len(home)])
