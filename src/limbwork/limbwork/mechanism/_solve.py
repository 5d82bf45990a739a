"""Closing a linkage's loops, for given joints or given motors.

What has a closed form takes the root of its branch. The rest is followed in short steps from the
nearest pose that is known to close, and from the next if that leaps to another assembly. Poses are
triples, whose unused entries pass through as if each had a motor of its own.
"""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, inline, kernel, la, routine, subroutine
from limbwork.mechanism._equations import cancel, factorise, linearise, root
from limbwork.mechanism._table import TO_JOINTS, TO_MOTORS

LEAST_MARGIN = 0.1
CLOSED = 1e-10  # m; no pose with a wider gap is given
STRIDE, LONGEST_STEP = 0.2, 0.3  # rad, or levers: of what is given, and of Newton's method
NEWTON_STEPS, MOST_STRIDES, SHORTEST_STRIDE = 12, 100, 1e-6
MOST_STARTS = 4
_SETTLED = 1e-14  # levers
_WARM_MARGIN = 0.02
_SAME_MOTORS = 1e-6  # rad or m

_NONE = (math.nan, math.nan, math.nan)
Work = tuple[Floats, Floats, Floats, Floats, Floats]  # x, slopes, factor, change, last x


@subroutine
def new_work(linkage: Any) -> Work:
    """Room for solving, in one allocation."""
    size, rows = linkage.variables, linkage.rows
    room = np.empty((rows + size + 4, size + 1))
    return room[-1], room[:rows], room[rows:-3], room[-2], room[-3]


@routine
def _close(linkage: Any, plan: Any, work: Work) -> float:
    """Solve the unknowns from where they are. Returns the least sine of a closed form, or NaN."""
    x, slopes, factor, change, _ = work
    sine = 1.0
    for i in range(plan.closed):
        own = root(linkage, linkage.loops[plan.loops[i]], plan.unknowns[i], plan.branches[i], x)
        if math.isnan(own):
            return math.nan
        sine = min(sine, own)
    if plan.closed == plan.count == linkage.rows:
        return sine
    unknowns, allowed = plan.unknowns[plan.closed : plan.count], LONGEST_STEP
    gap = linearise(linkage, x, slopes)
    for _ in range(NEWTON_STEPS):
        if not gap > _SETTLED:
            break
        factorise(slopes, unknowns, factor)
        cancel(slopes, unknowns, factor, linkage.variables, change)
        length = 0.0
        for i in range(len(unknowns)):
            length = max(length, abs(change[i]))
        if not length < allowed:  # rounding has the last word, or the steps lead nowhere
            break
        for i in range(len(unknowns)):
            x[unknowns[i]] += change[i] * linkage.units[unknowns[i]]
        gap, allowed = linearise(linkage, x, slopes), 0.9 * length
    return sine if gap * linkage.lever < CLOSED else math.nan


@routine
def follow(linkage: Any, way: int, goal: Vector, work: Work) -> float:
    """Move a closed x until what is given is at its ``goal``. Returns as `_close` does."""
    plan, x, last, stride = linkage.plans[way], work[0], work[4], STRIDE
    for _ in range(MOST_STRIDES):
        left = _distance(linkage, plan, x, goal)
        if not left < math.inf or stride < SHORTEST_STRIDE:
            break
        _copy(linkage, x, last)
        for i in range(linkage.dofs):
            v = plan.given[i]
            x[v] = goal[i] if left <= stride else x[v] + (goal[i] - x[v]) * stride / left
        sine = _close(linkage, plan, work)
        if math.isnan(sine):
            _copy(linkage, last, x)
            stride = min(stride, left) / 4.0
        elif left <= stride:
            return sine
        else:
            stride = min(2.0 * stride, STRIDE)
    return math.nan


@inline
def _copy(linkage: Any, source: Floats, target: Floats) -> None:
    for i in range(linkage.variables):
        target[i] = source[i]


@inline
def _distance(linkage: Any, plan: Any, x: Floats, goal: Vector) -> float:
    total = 0.0
    for i in range(linkage.dofs):
        total += ((goal[i] - x[plan.given[i]]) / linkage.units[plan.given[i]]) ** 2
    return math.sqrt(total)


@routine
def solve(linkage: Any, way: int, goal: Vector, work: Work) -> float:
    """`follow`, from nothing. Where Newton's method ends past a singularity, it returns 0."""
    plan, x = linkage.plans[way], work[0]
    if plan.closed == plan.count:
        _copy(linkage, linkage.centres, x)
        for i in range(linkage.dofs):
            x[plan.given[i]] = goal[i]
        finite = math.isfinite(goal[0] + goal[1] + goal[2])
        return _close(linkage, plan, work) if finite else math.nan
    passed = -1.0
    for _ in range(MOST_STARTS):
        passed = _start(linkage, plan, goal, passed, x)
        sine = follow(linkage, way, goal, work)
        if _is_unfolded(linkage, sine, work):
            return sine
    _start(linkage, plan, goal, -1.0, x)  # the goal itself is past a singularity, or out of reach
    return math.nan if math.isnan(follow(linkage, way, goal, work)) else 0.0


@routine
def _is_unfolded(linkage: Any, sine: float, work: Work) -> bool:
    """Of where `follow` ended. From beside a singularity, a stride can land past it."""
    return not math.isnan(sine) and slopes_at(linkage, 1.0, work)[1] > 0.0


@routine
def _start(linkage: Any, plan: Any, goal: Vector, passed: float, x: Floats) -> float:
    """Set x to the nearest sample that is farther than ``passed``, and return how far it is."""
    nearest, least = 0, math.inf
    for i in range(linkage.sample_count):
        apart = _distance(linkage, plan, linkage.samples[i, :], goal)
        if passed < apart < least:
            nearest, least = i, apart
    _copy(linkage, linkage.samples[nearest, :], x)
    return least


@inline
def _taken(linkage: Any, way: int, x: Floats, rest: Vector) -> Vector:
    """What is given in the plan of this way, out of x."""
    given, dofs = linkage.plans[way].given, linkage.dofs
    return x[given[0]], x[given[1]] if dofs > 1 else rest[1], x[given[2]] if dofs > 2 else rest[2]


@routine
def _column(linkage: Any, k: int, work: Work) -> Vector:
    """How the motors move with joint k. The factor is that of the way to the motors."""
    plan, (_, slopes, factor, change, rates) = linkage.plans[TO_MOTORS], work
    unit = 1.0 * (k == 0), 1.0 * (k == 1), 1.0 * (k == 2)
    if k >= linkage.dofs:
        return unit
    joint, unknowns = plan.given[k], plan.unknowns[: plan.count]
    cancel(slopes, unknowns, factor, joint, change)
    for i in range(linkage.variables):
        rates[i] = 1.0 * (i == joint)
    for i in range(plan.count):
        rates[unknowns[i]] = change[i] * linkage.units[unknowns[i]] / linkage.units[joint]
    a, b, c = _taken(linkage, TO_JOINTS, rates, unit)
    return a * linkage.signs[0], b * linkage.signs[1], c * linkage.signs[2]


@routine
def slopes_at(linkage: Any, sine: float, work: Work) -> tuple[la.Matrix, float]:
    """The Jacobian and the margin at a closed x, for which the way to the motors gave ``sine``."""
    x, slopes, factor = work[:3]
    linearise(linkage, x, slopes)
    to_motors, to_joints = linkage.plans[TO_MOTORS], linkage.plans[TO_JOINTS]
    grip = factorise(slopes, to_joints.unknowns[: to_joints.count], factor) / to_joints.volume
    drive = factorise(slopes, to_motors.unknowns[: to_motors.count], factor) / to_motors.volume
    a, b, c = _column(linkage, 0, work), _column(linkage, 1, work), _column(linkage, 2, work)
    margin = min(sine, grip, 1.0 if to_motors.closed == to_motors.count else drive)
    folded = not la.dot(a, la.cross(b, c)) * linkage.handedness > 0.0
    return la.transpose((a, b, c)), 0.0 if folded else margin


@inline
def _read(linkage: Any, x: Floats, q: Vector) -> Vector:
    """The motors, as their drives count."""
    (a, b, c), signs, zeros = _taken(linkage, TO_JOINTS, x, q), linkage.signs, linkage.zero_offsets
    return a * signs[0] + zeros[0], b * signs[1] + zeros[1], c * signs[2] + zeros[2]


@subroutine
def motors_at(linkage: Any, q: Vector) -> tuple[Vector, la.Matrix, float]:
    """The motors, d motors / d q by rows, and the margin; all NaN where the loops don't close.

    The margin falls from about 1 to 0 at a singularity, and is 0 past one.
    """
    work = new_work(linkage)
    sine = solve(linkage, TO_MOTORS, q, work)
    if math.isnan(sine):
        return _NONE, (_NONE, _NONE, _NONE), math.nan
    jacobian, margin = slopes_at(linkage, sine, work)
    return _read(linkage, work[0], q), jacobian, margin


@inline
def _is_near_the_ranges(linkage: Any, q: Vector) -> bool:
    near = True
    for i in range(linkage.dofs):
        spare = STRIDE * linkage.units[linkage.plans[TO_MOTORS].given[i]]
        near &= linkage.extents[i, 0] - spare <= q[i] <= linkage.extents[i, 1] + spare
    return near


@routine
def _solve_joints(linkage: Any, theta: Vector, guess: Vector, work: Work) -> bool:
    plan, signs, x = linkage.plans[TO_JOINTS], linkage.signs, work[0]
    a, b, c = la.subtract(theta, la.vector(linkage.zero_offsets))
    goal = a * signs[0], b * signs[1], c * signs[2]
    if plan.closed == plan.count:
        return not math.isnan(solve(linkage, TO_JOINTS, goal, work))
    # A guess only saves the search for a start, and gives way if it is far off or past a fold.
    if _is_near_the_ranges(linkage, guess):
        sine = solve(linkage, TO_MOTORS, guess, work)
        near = sine > 0.0 and _distance(linkage, plan, x, goal) < STRIDE
        sound = near and slopes_at(linkage, sine, work)[1] > _WARM_MARGIN
        if sound and _is_unfolded(linkage, follow(linkage, TO_JOINTS, goal, work), work):
            return True
    sine = solve(linkage, TO_JOINTS, goal, work)
    if sine != 0.0:
        return not math.isnan(sine)
    # What is left is past a motor's dead centre, or else another assembly, which leads back.
    q = _taken(linkage, TO_MOTORS, x, theta)
    return not la.norm(la.subtract(motors_at(linkage, q)[0], theta)) < _SAME_MOTORS


@subroutine
def joints_at(linkage: Any, theta: Vector, guess: Vector) -> Vector:
    """The joints, or NaN. The ``guess`` may be NaN."""
    work = new_work(linkage)
    found = _solve_joints(linkage, theta, guess, work)
    return _taken(linkage, TO_MOTORS, work[0], theta) if found else _NONE


@inline
def _row(rows: Floats, i: int) -> Vector:
    dofs = rows.shape[1]
    return rows[i, 0], rows[i, 1] if dofs > 1 else 0.0, rows[i, 2] if dofs > 2 else 0.0


@kernel
def fill_poses(table: Any, way: int, given: Floats, guesses: Floats, out: Floats) -> None:
    """``out``: (poses, size), every variable, or NaN. Motors are given as their drives count."""
    linkage = table[0]
    work = new_work(linkage)
    for i in range(len(given)):
        if way == TO_MOTORS:
            closed = not math.isnan(solve(linkage, way, _row(given, i), work))
        else:
            closed = _solve_joints(linkage, _row(given, i), _row(guesses, i), work)
        for j in range(linkage.variables):
            out[i, j] = work[0][j] if closed else math.nan


@kernel
def fill_jacobians(table: Any, q: Floats, jacobians: Floats, margins: Floats) -> None:
    for i in range(len(q)):
        _, jacobian, margins[i] = motors_at(table[0], _row(q, i))
        for row in range(q.shape[1]):
            for column in range(q.shape[1]):
                jacobians[i, row, column] = jacobian[row][column]


@kernel
def move(table: Any, x: Floats, q: Floats) -> float:
    """Follow a closed x to these joints, in place, and return the margin there."""
    linkage = table[0]
    work = new_work(linkage)
    _copy(linkage, x, work[0])
    sine = follow(linkage, TO_MOTORS, _row(q, 0), work)
    _copy(linkage, work[0], x)
    return sine if math.isnan(sine) else slopes_at(linkage, sine, work)[1]
