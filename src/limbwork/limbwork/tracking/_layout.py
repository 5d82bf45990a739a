"""The flat arrays that the solver's kernels walk, gathered in a `Fit`.

A pose ``q`` holds the coordinates of the model with its exact constraints folded in. A *variable*
is one degree of freedom of it that a term of the objective depends on. A *limb* is a subtree, and
its *stem* is the part before its first fork. Joints come depth first, and axes, variables and
markers follow their order, so a limb is one run of rows in each. An index of -1 means none.
"""

from copy import copy as shallow_copy
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import blocks, borrowing, inline, routine
from limbwork.model import Records
from limbwork.tracking._settings import Search


def _record(**fields: Any) -> np.dtype:
    """A type of row whose fields are attributes, compiled or not."""
    return np.dtype((np.record, np.dtype(list(fields.items()), align=True)))


INDEX = np.uint32  # compiled code need not allow for one that counts from the end
LANES = 4  # entries of a row that are worked on at once

SEARCH = _record(**Search.__annotations__)
MARKER = _record(
    joint=INDEX,
    column=int,  # in the caller's arrays
    position="3f8",  # in the joint's frame
    given_weight=float,
    # In this frame. Positions are from the memory's centre, which keeps their sums exact.
    weight=float,  # 0 if hidden; they add up to 1
    visible=bool,
    measured="3f8",
    fitted="3f8",
    square=float,  # the squared error
    usual=float,  # its recent level; NaN until the marker is first seen
)
# One turn or slide, of which a ball joint has three, and its present twist per unit of variable.
AXIS = _record(
    joint=INDEX,
    variable=INDEX,
    parent=int,
    slides=bool,
    deepest=INDEX,  # the last variable of this axis and those before it
    slot=INDEX,  # of `Fit.twists`: one more past each fork
    parent_slot=INDEX,
    velocity="3f8",
    omega="3f8",
)
VARIABLE = _record(
    coordinate=INDEX,
    parent=int,  # in the Hessian's elimination tree
    depth=int,  # its number of ancestors there, which is its column of the packed Hessian
    spherical=int,  # the spherical joint that it is part of
    lower=float,  # the bounds of the search
    upper=float,
    range_lower=float,  # the range that the model states, clamped or not
    range_upper=float,
    middle=float,  # of that range; the default, if it spans a full turn
    unit=float,  # of its steps: 1 for an angle, the model's size for a length
    angular=bool,
    periodic=bool,  # a full turn changes nothing
    wraps=bool,  # periodic and clamped to a full turn or more
    slides_body=bool,  # it slides the whole body through the world
    # Its row of Newton's system.
    frozen=bool,  # kept still for this descent
    held=bool,  # frozen, unobserved, or pressing on a bound
    pinned=bool,  # held, or taken to a bound by this step
    rotates=bool,  # the step is part of a rotation vector, not a change of the coordinate
    gradient=float,
    sensitivity=float,  # about the most curvature that it could have; 0 if nothing observes it
    solution=float,  # the right-hand side, and then the step before the bounds cut it
    inverse=float,  # of its pivot
    step=float,  # being tried
    moved=float,  # the sum of the steps taken since the descent began
)
# Three variables that make any rotation of a joint's frame.
SPHERICAL = _record(
    joint=int,
    variable=int,  # the first
    quaternion=bool,  # or else three turns, with z-x-z Euler angles slopes * coordinates + offsets
    coordinates="4i8",
    slopes="3f8",
    offsets="3f8",
    markers="2i8",  # the run of those that it turns
)
# A function of one coordinate, in the form that `drive` takes, and that coordinate's variable.
_FUNCTION = {"curve": int, "slope": float, "intercept": float, "coordinate": int, "variable": int}
OUTPUT = _record(**_FUNCTION, locked=bool)  # one of the caller's coordinates
SPRING = _record(**_FUNCTION, follower=int, weight=float, target=float)  # see `Spring`
LIMB = _record(
    **dict.fromkeys(("joints", "axes", "variables", "markers"), "2u4"),  # runs: start and stop
    stem="2u4",  # the run of variables before its first fork
    depth=int,  # the least of its variables'
    forks=bool,
    period=int,  # the fewest frames between routine restarts
    # Its search so far.
    runner_up_cost=float,  # inf if it has none
    restarted=int,  # the frame of its last restart
    contested=int,  # the last frame in which it was in doubt or had a contender
    restarts=int,  # routine ones
)
MEMORY = _record(
    center="3f8",  # of the visible markers
    steadiness=float,  # in force: the fit's on the way from the last pose, or else 0
    frame=int,
    random=int,  # the generator's state
    most_visible=int,  # markers in one frame
    limb_spiked=bool,  # in the last frame, any limb
    body_spiked=bool,
)
OUTCOME = _record(objective=float, converged=bool, spike=bool, empty=bool)  # of a frame

# The rows of `Fit.poses`. GOOD is the last with no spike; of equivalent angles, those nearest to
# REFERENCE are given out; a TRY is a candidate.
CURRENT, PREVIOUS, GOOD, REFERENCE, DEFAULT, BODY_TRY, LIMB_TRY, STEP_TRY = range(8)
MOMENTS = 20  # numbers for each joint; see `_markers`


class Fit(NamedTuple):
    """The problem and the state of its solution. Kernels change it: each tracker has a copy."""

    joints: Records
    curves: Floats
    markers: Records
    axes: Records
    variables: Records
    sphericals: Records
    springs: Records
    outputs: Records
    functions: Floats  # the curves of springs and outputs
    limbs: Records  # the first is the whole body
    stems: Records  # the limbs again, each with only the variables of its stem
    size: float  # metres: how far the markers lie from their centre
    steadiness: float
    search: Search  # as one `SEARCH` record, which kernels pass on by its address
    memory: Any
    poses: Floats
    runners_up: Floats  # each limb's second-best minimum
    ancestors: Any  # [k, depth] is the ancestor of variable k at that depth
    # Work space, with rows of whole `LANES`. What lies past a row's last entry is never used.
    drives: Floats  # see `_placing`
    places: Floats
    moments: Floats
    twists: Floats  # see `_products`
    identity: Floats
    hessian: Floats  # packed: [k, depth of i] is the entry of variable k and its ancestor i
    factor: Floats  # the same, from the column of the limb's depth on


def copy_of(fit: Fit) -> Fit:
    is_table = (isinstance(each, np.ndarray) and each.ndim == 2 for each in fit)
    pairs = zip(fit, is_table, strict=True)
    return Fit._make(blocks.aligned_copy(x) if table else shallow_copy(x) for x, table in pairs)


@inline
def signed(index: Any) -> Any:
    """An `INDEX` as a number that can be subtracted from."""
    return np.int64(index)


@borrowing
def ends(run: Any) -> tuple[int, int]:
    return signed(run[0]), signed(run[1])


@borrowing
def span(run: Any) -> range:
    return range(*ends(run))


@routine
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):  # assigning to a slice may allocate, which a routine can't
        target[i] = source[i]


@borrowing
def add_curvature(fit: Fit, i: int, k: int, value: float) -> None:
    """Add to the Hessian's entry of two variables. One must be the other, or an ancestor of it."""
    fit.hessian[max(i, k), fit.variables[min(i, k)].depth] += value
