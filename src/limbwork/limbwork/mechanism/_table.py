"""A linkage as one record for the kernels, with a plan for solving it each way."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from limbwork.errors import LimbworkError
from limbwork.mechanism._linkage import Linkage

MOST_VARIABLES, MOST_LOOPS, MOST_STEPS, MOST_SAMPLES = 32, 16, 160, 730
TO_MOTORS, TO_JOINTS = 0, 1

_INDEX, _VECTOR = np.int64, (np.float64, (3,))
_STEP = np.dtype(
    [
        ("variable", _INDEX),
        ("slides", _INDEX),
        ("gain", "f8"),
        ("offset", "f8"),
        ("axis", *_VECTOR),
        ("point", *_VECTOR),
    ]
)
_END = np.dtype([("start", _INDEX), ("stop", _INDEX), ("point", *_VECTOR)])
# A rod's equation is divided by twice its ``length`` as drawn, so that it is in metres. That is 0
# where the ends meet, which takes three rows.
_LOOP = np.dtype(
    [("row", _INDEX), ("length", "f8"), ("first", _END), ("second", _END), ("rod", _END)]
)
# The first ``closed`` of the ``unknowns`` follow in turn from their ``loops`` alone, each on the
# branch where the equation's slope has that sign; the rest together, by Newton's method.
_PLAN = np.dtype(
    [
        ("closed", _INDEX),
        ("count", _INDEX),
        ("volume", "f8"),  # of all the unknowns' slopes, at home
        ("unknowns", _INDEX, (MOST_VARIABLES,)),
        ("loops", _INDEX, (MOST_LOOPS,)),
        ("branches", "f8", (MOST_LOOPS,)),
        ("given", _INDEX, (3,)),
    ]
)
# ``lever`` is the usual metres that a turn moves an end. ``units`` is how much of each variable
# makes a radian or a lever in the loops, through any gear. ``samples`` are closed poses from home
# on, and ``centres`` the middle of each variable in them.
LINKAGE = np.dtype(
    [
        *((name, _INDEX) for name in ("dofs", "variables", "rows", "loop_count", "sample_count")),
        ("lever", "f8"),
        ("handedness", "f8"),  # the sign of the Jacobian's determinant at home
        ("signs", *_VECTOR),
        ("zero_offsets", *_VECTOR),
        ("extents", "f8", (3, 2)),  # the joints' ranges, or what is taken for those they lack
        ("slides", _INDEX, (MOST_VARIABLES,)),
        ("units", "f8", (MOST_VARIABLES,)),
        ("centres", "f8", (MOST_VARIABLES,)),
        ("steps", _STEP, (MOST_STEPS,)),
        ("loops", _LOOP, (MOST_LOOPS,)),
        ("plans", _PLAN, (2,)),
        ("samples", "f8", (MOST_SAMPLES, MOST_VARIABLES)),
    ]
)


def describe(linkage: Linkage, lengths: Sequence[float]) -> Any:
    """An array of one record, complete but for what depends on a closed pose.

    Args:
        lengths: Each loop's rod as drawn, or 0.
    """
    for name, count, most in (
        ("moving joints", len(linkage.variables), MOST_VARIABLES),
        ("closures, with three for a weld,", len(linkage.loops), MOST_LOOPS),
        ("joints along them", sum(len(loop.steps) for loop in linkage.loops), MOST_STEPS),
    ):
        if count > most:
            problem = f"these loops have {count} {name} and the limit is {most}"
            raise LimbworkError(f"{problem}; name the joints of one linkage, such as an ankle")
    table = np.zeros(1, LINKAGE)
    own, steps = table[0], 0
    own["dofs"], own["variables"] = len(linkage.joints), len(linkage.variables)
    own["loop_count"], own["signs"], own["units"], own["lever"] = len(linkage.loops), 1, 1, 1
    own["slides"][: len(linkage.variables)] = [each.slides for each in linkage.variables]
    for loop, length, row in zip(linkage.loops, lengths, own["loops"], strict=False):
        row["row"], row["length"] = own["rows"], length
        own["rows"] += 1 if loop.rod else 3
        for name, end in (("first", loop.first), ("second", loop.second), ("rod", loop.rod)):
            if end:
                row[name] = steps, steps + len(end.steps), end.point
                for x in end.steps:
                    own["steps"][steps] = x.variable, x.slides, x.gain, x.offset, x.axis, x.point
                    steps += 1
    for plan, given in zip(own["plans"], (linkage.joints, linkage.motors), strict=True):
        closed, rest = make_plan(linkage, given)
        plan["closed"], plan["count"] = len(closed), len(closed) + len(rest)
        plan["unknowns"][: plan["count"]] = [*closed.values(), *rest]
        plan["loops"][: len(closed)], plan["given"][: len(given)] = [*closed], given
    return table


def make_plan(linkage: Linkage, given: Sequence[int]) -> tuple[dict[int, int], list[int]]:
    """The variable that each loop gives in closed form, in order; and the other unknowns."""
    unknown, closed = set(range(len(linkage.variables))) - {*given}, dict[int, int]()
    for _ in linkage.loops:
        for i, loop in enumerate(linkage.loops):
            steps = [step for step in loop.steps if step.variable in unknown]
            if loop.rod and len(steps) == 1 and linkage.is_direct(steps[0]):
                closed[i] = steps[0].variable
                unknown.remove(closed[i])
    return closed, sorted(unknown)
