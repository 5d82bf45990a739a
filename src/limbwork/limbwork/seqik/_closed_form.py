"""The best angles inside the limits for one joint, and for two whose axes meet.

``tip`` is the end of the segment with the stage's angles at zero and ``target`` is where it should
go, both from the pivot. A span is a joint's (lower, upper, last) angles. An angle is held at its
last value where the sine between its axis and the tip, or the target, is at most ``hold``.
"""

import math
from typing import Any

import numpy as np

from limbwork._kernels import Vector, inline, la, subroutine

Span = tuple[float, float, float]
Pair = tuple[float, float, bool, bool]  # two angles, and whether each was held
# The two axes; the second pivot from the first; the tip from the second; the target from the first.
Geometry = tuple[Vector, Vector, Vector, Vector, Vector]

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
    a, b = la.cross(axis, start), la.cross(axis, end)
    return math.atan2(la.dot(axis, la.cross(a, b)), la.dot(a, b))


@inline
def is_along(axis: Vector, a: Vector, hold: float) -> bool:
    """Whether turning about the axis leaves the vector where it is."""
    across = la.cross(axis, a)
    return la.dot(across, across) <= hold * hold * la.dot(a, a)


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
        a, held = solve_one(u, first, la.turn_about(v, second[2], tip), target, hold)
        return a, second[2], held, True
    if is_along(u, target, hold):
        b, held = solve_one(v, second, tip, la.turn_about(u, -first[2], target), ROUNDING)
        return first[2], b, True, held
    if is_along(u, v, ROUNDING):
        return _solve_coaxial(u, la.dot(u, v), first, second, tip, target)
    tip, target = la.unit(tip), la.unit(target)
    a, b = _solve_inside(u, v, first, second, tip, target)
    if math.isnan(a):
        return best_on_edges((u, v, (0.0, 0.0, 0.0), tip, target), first, second, second[:2], hold)
    return a, b, False, False


@inline
def _solve_inside(
    u: Vector, v: Vector, first: Span, second: Span, tip: Vector, target: Vector
) -> tuple[float, float]:
    """Of the two unconstrained optima, the legal one nearest the last; NaN if neither is legal.

    The tip passes through a point where its cone about ``v`` meets the target's cone about ``u``
    (Paden and Kahan's second subproblem). Where the cones miss, that is their nearest approach.
    """
    normal = la.cross(u, v)
    sine = la.norm(normal)
    normal = la.scale(1.0 / sine, normal)
    height, radius = la.dot(u, target), la.norm(la.cross(u, target))
    sideways = (la.dot(v, tip) - la.dot(u, v) * height) / sine
    in_plane = la.add(la.scale(height, u), la.scale(sideways, la.cross(normal, u)))
    off_plane = math.sqrt(max((radius - sideways) * (radius + sideways), 0.0))
    lift = la.scale(off_plane, normal)
    via, other_via = la.add(in_plane, lift), la.subtract(in_plane, lift)
    b = nearest_equivalent(_angle_about(v, tip, via), second)
    other_b = nearest_equivalent(_angle_about(v, tip, other_via), second)
    if math.isnan(b) or abs(other_b - second[2]) <= abs(b - second[2]):
        via, other_via, b, other_b = other_via, via, other_b, b
    best_a, best_b, least_move = math.nan, math.nan, math.inf
    for _ in range(2):  # the likelier branch first, which mostly rules the other out
        if (b - second[2]) ** 2 < least_move:
            if off_plane == 0.0:
                via = la.turn_about(v, b, tip)
            a = nearest_equivalent(_angle_about(u, via, target), first)
            move = (a - first[2]) ** 2 + (b - second[2]) ** 2
            if move < least_move:
                best_a, best_b, least_move = a, b, move
        via, b = other_via, other_b
    return best_a, best_b


@inline
def best_on_edges(geometry: Geometry, first: Span, second: Span, seconds: Any, hold: float) -> Pair:
    """Fix the second angle at each of ``seconds``, then the first on each limit; solve the other.

    The closest fit wins, and of equal fits the smallest move.
    """
    u, v, link, tip, target = geometry
    best = first[2], second[2], False, False
    least_miss, least_move, tie = math.inf, math.inf, 0.1 * ROUNDING
    for edge in range(len(seconds) + 2):
        fixed = seconds[edge] if edge < len(seconds) else first[edge - len(seconds)]
        if not math.isfinite(fixed):
            continue
        if edge < len(seconds):
            moved = la.add(link, la.turn_about(v, fixed, tip))
            a, held = solve_one(u, first, moved, target, hold)
            miss = la.norm(la.subtract(la.turn_about(u, a, moved), target))
            pair = a, fixed, held, False
        else:
            seen = la.subtract(la.turn_about(u, -fixed, target), link)
            b, held = solve_one(v, second, tip, seen, ROUNDING)
            miss = la.norm(la.subtract(la.turn_about(v, b, tip), seen))
            pair = fixed, b, False, held
        move = (pair[0] - first[2]) ** 2 + (pair[1] - second[2]) ** 2
        if miss < least_miss - tie or (miss <= least_miss + tie and move < least_move):
            best, least_miss, least_move = pair, miss, move
    return best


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
