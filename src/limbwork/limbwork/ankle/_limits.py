"""Scaling a pose towards neutral until it is legal.

Reach is a table of radii by direction. The true edge is not enough: where a ray only grazes it,
the first crossing jumps, and so would the motors. The table is made continuous instead. It also
ends before a ray can graze a motor limit, so inside it every limit is crossed once at most.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine
from limbwork.ankle._equations import Pair, cone_step, jacobian_at, newton_step, times
from limbwork.ankle._solve import angles_of, cranks_at, is_finite, turn_of, turned
from limbwork.ankle._status import BAD_COMMAND, BOX, CONE, MOTOR_ANGLE, REACH

DIRECTIONS = 720
FARTHEST = 1.5  # rad from neutral
MARCH = 0.01  # rad between samples along a ray
LEAST_GRIP = 0.1
WIDEST_CRANK = 3.0  # rad; clear of the wrap at π
STEEPEST_EDGE = 8.0  # d ln(radius) / d(direction)
HALVINGS = 44
CONE_ITERATIONS = 8
INSIDE = 1.0 - 1e-13  # keeps a limited pose legal in spite of rounding
ROUNDING = 1.0 - 1e-15  # lets a pose that lies exactly on the cone pass


@inline
def _grazes(motor: Any, angle: float, growth: float) -> bool:
    """Whether a crank near or past a limit has all but stopped moving on along this ray."""
    travel = angle - motor.neutral
    allowed = (motor.highest if travel > 0.0 else motor.lowest) - motor.neutral
    return bool(travel / allowed > 0.98 and growth / travel < 0.2)


@inline
def _within_motor_limits(leg: Any, angles: Pair) -> bool:
    a, b = angles
    return bool(leg.a.lowest <= a <= leg.a.highest and leg.b.lowest <= b <= leg.b.highest)


@subroutine
def _inspect(leg: Any, pose: Pair) -> tuple[bool, bool, bool]:
    """Whether the pose is in reach, grazes a motor limit, and is within the motor limits."""
    turn, cranks, ratio = cranks_at(leg, pose)
    a, b = angles_of(cranks)
    grip = newton_step(leg, turn, cranks)[2]
    growth = times(jacobian_at(leg, turn, cranks), pose)
    return (
        ratio <= leg.max_reach**2 and grip >= LEAST_GRIP and max(abs(a), abs(b)) <= WIDEST_CRANK,
        _grazes(leg.a, a, growth[0]) or _grazes(leg.b, b, growth[1]),
        _within_motor_limits(leg, (a, b)),
    )


@kernel
def survey_reach(table: Any, radii: Floats) -> None:
    """Lower ``radii`` to how far the linkage can go in each direction, from +pitch to +roll."""
    growth = math.exp(STEEPEST_EDGE * math.tau / DIRECTIONS)
    for i in range(DIRECTIONS):
        cos, sin = math.cos(math.tau * i / DIRECTIONS), math.sin(math.tau * i / DIRECTIONS)
        # A ray that just touches a motor limit may lie between this one and the next. So what
        # this one meets of those limits also bounds its neighbours.
        radius, step, shared = 0.0, MARCH, math.inf
        while step > 1e-9 and radius < FARTHEST:
            trial = radius + step
            reachable, grazes, legal = _inspect(table[0], (trial * cos, trial * sin))
            if reachable and (grazes or not legal):
                shared = min(shared, trial if grazes else trial * growth)
            if reachable:
                radius = trial
            if step < MARCH or not reachable:
                step /= 2.0
        radii[i] = min(radii[i], radius)
        for near in range(i - 1, i + 2):
            radii[near % DIRECTIONS] = min(radii[near % DIRECTIONS], shared)
    for i in range(2 * DIRECTIONS):
        for here, before in ((i, i - 1), (-i, 1 - i)):
            bound = radii[before % DIRECTIONS] * growth
            radii[here % DIRECTIONS] = min(radii[here % DIRECTIONS], bound)


@inline
def _reach_towards(leg: Any, direction: Pair) -> float:
    place = math.atan2(direction[1], direction[0]) * (DIRECTIONS / math.tau) + DIRECTIONS
    index = int(place)
    first, second = leg.radii[index % DIRECTIONS], leg.radii[(index + 1) % DIRECTIONS]
    return float(first + (place - index) * (second - first))


@inline
def _cone_towards(leg: Any, direction: Pair, norm: float) -> float:
    size = leg.max_tilt / norm
    turn = turn_of(size * direction[0], size * direction[1])
    for _ in range(CONE_ITERATIONS):
        step = cone_step(leg, turn, direction)
        size += step
        if abs(step) < 1e-8 * size:
            break
        pose = size * direction[0], size * direction[1]
        turn = turned(pose, turn, (step * direction[0], step * direction[1]))
    return float(size)


@subroutine
def limit_pose(leg: Any, pose: Pair) -> tuple[Pair, Pair, int]:
    """The legal pose, its crank angles, and the limit that it was scaled to."""
    if not is_finite(pose):
        return (math.nan, math.nan), (math.nan, math.nan), BAD_COMMAND
    status = 0
    size = max(abs(pose[0]), abs(pose[1]))  # the Euclidean norm could overflow
    direction = (pose[0] / size, pose[1] / size) if size > 0.0 else (1.0, 0.0)
    norm = math.sqrt(direction[0] ** 2 + direction[1] ** 2)
    if size * norm > leg.least_radius:
        reach = _reach_towards(leg, direction) / norm
        if size > reach:
            size, status = reach, REACH
    for axis, bounds in ((0, leg.pitch), (1, leg.roll)):
        bound = bounds.highest if direction[axis] > 0.0 else bounds.lowest
        if abs(size * direction[axis]) > abs(bound):
            size, status = bound / direction[axis], BOX
    if size * norm > leg.max_tilt:  # the tilt is never more than the norm
        cone = _cone_towards(leg, direction, norm)
        if size * ROUNDING > cone:
            size, status = cone, CONE
    if status:
        size *= INSIDE
        pose = (size * direction[0], size * direction[1])
    angles = angles_of(cranks_at(leg, pose)[1])
    if _within_motor_limits(leg, angles):
        return pose, angles, status
    legal = 0.0
    for _ in range(HALVINGS):
        size /= 2.0
        pose = ((legal + size) * direction[0], (legal + size) * direction[1])
        if _within_motor_limits(leg, angles_of(cranks_at(leg, pose)[1])):
            legal += size
    pose = (legal * INSIDE * direction[0], legal * INSIDE * direction[1])
    return pose, angles_of(cranks_at(leg, pose)[1]), MOTOR_ANGLE
