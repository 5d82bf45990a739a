"""The best angles inside the limits for one joint, and for two whose axes meet.

``tip`` is the end of the segment with the stage's angles at zero and ``target`` is where it should
go, both from the pivot. A span is a joint's (lower, upper, last) angles. An angle is held at its
last value where the sine between its axis and the tip, or the target, is at most ``hold``.
"""

import math

import numpy as np

from limbwork._kernels import (
    Vector,
    add,
    cross,
    dot,
    inline,
    norm,
    scale,
    subroutine,
    subtract,
    turn_about,
)

Span = tuple[float, float, float]
Pair = tuple[float, float, bool, bool]  # two angles, and whether each was held

TURN = 2 * math.pi
ROUNDING = 1e-11  # angles, and distances on the unit sphere, that differ by less are equal


@inline
def nearest_equivalent(angle: float, span: Span) -> float:
    """The angle plus whole turns that is inside the limits and nearest the last; NaN if none is."""
    lower, upper, last = span
    if abs(last - angle) > math.pi:
        angle += TURN * np.floor((last - angle) / TURN + 0.5)
    if angle > upper + ROUNDING:
        angle -= TURN
    elif angle < lower - ROUNDING:
        angle += TURN
    if not lower - ROUNDING <= angle <= upper + ROUNDING:
        return math.nan
    return min(max(angle, lower), upper)


@inline
def _angle_about(axis: Vector, start: Vector, end: Vector) -> float:
    a, b = cross(axis, start), cross(axis, end)
    return math.atan2(dot(axis, cross(a, b)), dot(a, b))


@inline
def is_along(axis: Vector, a: Vector, hold: float) -> bool:
    """Whether turning about the axis leaves the vector where it is."""
    across = cross(axis, a)
    return dot(across, across) <= hold * hold * dot(a, a)


@subroutine
def solve_one(
    axis: Vector, span: Span, tip: Vector, target: Vector, hold: float
) -> tuple[float, bool]:
    """One joint's best angle, and whether it was held."""
    lower, upper, last = span
    if is_along(axis, tip, hold) or is_along(axis, target, hold):
        return last, True
    free = _angle_about(axis, tip, target)
    angle = nearest_equivalent(free, span)
    if not math.isnan(angle):
        return angle, False
    past_upper, before_lower = (free - upper) % TURN, (lower - free) % TURN
    if abs(past_upper - before_lower) <= ROUNDING:
        return (upper if upper - last < last - lower else lower), False
    return (upper if past_upper < before_lower else lower), False


@subroutine
def solve_two(
    u: Vector, v: Vector, first: Span, second: Span, tip: Vector, target: Vector, hold: float
) -> Pair:
    """The best turns about ``u`` and then about the moved ``v``."""
    if is_along(v, tip, hold):
        a, held = solve_one(u, first, turn_about(v, second[2], tip), target, hold)
        return a, second[2], held, True
    if is_along(u, target, hold):
        b, held = solve_one(v, second, tip, turn_about(u, -first[2], target), ROUNDING)
        return first[2], b, True, held
    if is_along(u, v, ROUNDING):
        return _solve_coaxial(u, dot(u, v), first, second, tip, target)
    tip, target = scale(1.0 / norm(tip), tip), scale(1.0 / norm(target), target)
    a, b = _solve_inside(u, v, first, second, tip, target)
    if math.isnan(a):
        return _solve_on_limits(u, v, first, second, tip, target, hold)
    return a, b, False, False


@inline
def _solve_inside(
    u: Vector, v: Vector, first: Span, second: Span, tip: Vector, target: Vector
) -> tuple[float, float]:
    """Of the two unconstrained optima, the legal one nearest the last; NaN if neither is legal.

    The tip passes through a point where its cone about ``v`` meets the target's cone about ``u``
    (Paden and Kahan's second subproblem). Where the cones miss, that is their nearest approach.
    """
    normal = cross(u, v)
    sine = norm(normal)
    normal = scale(1.0 / sine, normal)
    height, radius = dot(u, target), norm(cross(u, target))
    sideways = (dot(v, tip) - dot(u, v) * height) / sine
    in_plane = add(scale(height, u), scale(sideways, cross(normal, u)))
    off_plane = math.sqrt(max((radius - sideways) * (radius + sideways), 0.0))
    via, other_via = (
        add(in_plane, scale(off_plane, normal)),
        add(in_plane, scale(-off_plane, normal)),
    )
    b = nearest_equivalent(_angle_about(v, tip, via), second)
    other_b = nearest_equivalent(_angle_about(v, tip, other_via), second)
    if math.isnan(b) or abs(other_b - second[2]) <= abs(b - second[2]):
        via, other_via, b, other_b = other_via, via, other_b, b
    best_a, best_b, least_move = math.nan, math.nan, math.inf
    for _ in range(2):  # the likelier branch first, which mostly rules the other out
        if (b - second[2]) ** 2 < least_move:
            if off_plane == 0.0:
                via = turn_about(v, b, tip)
            a = nearest_equivalent(_angle_about(u, via, target), first)
            move = (a - first[2]) ** 2 + (b - second[2]) ** 2
            if move < least_move:
                best_a, best_b, least_move = a, b, move
        via, b = other_via, other_b
    return best_a, best_b


@inline
def _solve_on_limits(
    u: Vector, v: Vector, first: Span, second: Span, tip: Vector, target: Vector, hold: float
) -> Pair:
    """Put each angle on each of its limits in turn, solve the other again, and keep the best."""
    best = first[2], second[2], False, False
    least_miss, least_move = math.inf, math.inf
    for edge in range(4):
        limit = second[edge] if edge < 2 else first[edge - 2]
        if math.isinf(limit):
            continue
        if edge < 2:
            moved = turn_about(v, limit, tip)
            a, held = solve_one(u, first, moved, target, hold)
            miss = norm(subtract(turn_about(u, a, moved), target))
            pair = a, limit, held, False
        else:
            seen = turn_about(u, -limit, target)
            b, held = solve_one(v, second, tip, seen, ROUNDING)
            miss = norm(subtract(turn_about(v, b, tip), seen))
            pair = limit, b, False, held
        move = (pair[0] - first[2]) ** 2 + (pair[1] - second[2]) ** 2
        if is_better(miss, move, least_miss, least_move):
            best, least_miss, least_move = pair, miss, move
    return best


@inline
def is_better(miss: float, move: float, least_miss: float, least_move: float) -> bool:
    """A closer fit wins; of equal fits, the smaller move."""
    tie = 0.1 * ROUNDING
    return miss < least_miss - tie or (miss <= least_miss + tie and move < least_move)


@inline
def _solve_coaxial(
    u: Vector, cosine: float, first: Span, second: Span, tip: Vector, target: Vector
) -> Pair:
    """Two turns about one line: only their sum is determined, and they share its change."""
    sign = math.copysign(1.0, cosine)
    lower, upper = min(sign * second[0], sign * second[1]), max(sign * second[0], sign * second[1])
    last = first[2] + sign * second[2]
    total, _ = solve_one(u, (first[0] + lower, first[1] + upper, last), tip, target, ROUNDING)
    a = min(max(first[2] + (total - last) / 2, total - upper), total - lower)
    a = min(max(a, first[0]), first[1])
    return a, sign * min(max(total - a, lower), upper), True, True
