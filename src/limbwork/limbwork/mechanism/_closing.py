"""At loading: closing loops from far off, and the motions that they leave free."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.mechanism._equations import fill_slopes
from limbwork.mechanism._linkage import Linkage
from limbwork.mechanism._solve import CLOSED

FLAT = 1e-6  # a singular value under which nothing holds a motion
FELT = math.sqrt(FLAT)  # of a free motion, in one variable

_ITERATIONS, _LONGEST_STEP = 200, 0.1


def linearised(table: Any, x: Floats) -> tuple[Floats, Floats]:
    """The (rows, variables) slopes and the (rows,) gaps, in levers."""
    both = np.empty((table[0]["rows"], len(x) + 1))
    fill_slopes(table, x, both)
    return both[:, :-1].copy(), both[:, -1]


def others(linkage: Linkage, given: Sequence[int]) -> list[int]:
    """The variables but these."""
    return [i for i in range(len(linkage.variables)) if i not in given]


def closed(table: Any, start: Floats, unknowns: list[int]) -> tuple[Floats, bool]:
    """The nearest pose that closes by moving the unknowns, or else one that comes near."""
    x, own = start.copy(), table[0]
    for _ in range(_ITERATIONS):
        slopes, gaps = linearised(table, x)
        change = np.linalg.lstsq(slopes[:, unknowns], -gaps, rcond=1e-9)[0]
        if (length := np.abs(change).max(initial=0)) < 1e-14 or np.abs(gaps).max() < 1e-15:
            break
        x[unknowns] += change * min(1, _LONGEST_STEP / length) * own["units"][unknowns]
    return x, bool(np.abs(linearised(table, x)[1]).max(initial=0) * own["lever"] < CLOSED)


def free_motions(slopes: Floats) -> Floats:
    """(motions, columns): those that open no loop."""
    padded = np.vstack([slopes, np.zeros((slopes.shape[1],) * 2)])
    _, sizes, motions = np.linalg.svd(padded, full_matrices=False)
    return np.asarray(motions[sizes < FLAT])


def widest_gap(linkage: Linkage, table: Any, x: Floats) -> tuple[str, float]:
    """The loop that is most open, and by about how many mm."""
    own, gaps = table[0], np.abs(linearised(table, x)[1])
    loop = np.searchsorted(own["loops"]["row"][: own["loop_count"]], gaps.argmax(), "right") - 1
    return linkage.loops[loop].name, 1e3 * own["lever"] * gaps.max()


def singular(linkage: Linkage, x: Floats, cause: str) -> LimbworkError:
    """The refusal of a pose."""
    pose = ", ".join(f"{linkage.variables[i].name} = {x[i] + 0.0:.3g}" for i in linkage.joints)
    return LimbworkError(
        f"the pose at {pose} is singular: {cause}. Check which are the joints and which the "
        "motors, or draw the linkage away from that pose, or give ranges that leave it out"
    )
