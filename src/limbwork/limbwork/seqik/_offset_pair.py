"""The best angles inside the limits for two joints whose axes don't meet, as on most robots.

With the first angle free, the miss depends on the second alone, and its slope can vanish only at
the roots of a polynomial of degree 8. The roots of that polynomial's derivative therefore bracket
every local minimum, which bisection then finds to rounding. The rest of the candidates lie on the
limits, where one joint is left and has a closed form.
"""

import math

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork._kernels import (
    Vector,
    add,
    cross,
    dot,
    inline,
    kernel,
    norm,
    subroutine,
    subtract,
    turn_about,
    vector,
)
from limbwork.seqik._closed_form import (
    ROUNDING,
    Pair,
    Span,
    is_along,
    is_better,
    nearest_equivalent,
    solve_one,
)
from limbwork.seqik._walk import AXIS, DIRECTION, HOLD, PIVOT, UNDETERMINED, span_of

# The two axes; the second pivot from the first; the tip from the second; the target from the first.
Geometry = tuple[Vector, Vector, Vector, Vector, Vector]

DEGREE = 8
HALVINGS = 52
CLOSE_UP = 1e-3
_NODES = np.cos(np.pi * np.arange(DEGREE + 1) / DEGREE)
_INTERPOLATE = np.linalg.inv(np.vander(_NODES, increasing=True))


@kernel
def solve_offset_pair(
    joints: Floats, stage: Floats, targets: Floats, angles: Floats, flags: NDArray[np.uint8]
) -> None:
    """Solve one stage for each of ``targets`` in turn; ``joints`` holds that stage's two rows."""
    u, v, pivot = vector(joints[0], AXIS), vector(joints[1], AXIS), vector(joints[0], PIVOT)
    link = subtract(vector(joints[1], PIVOT), pivot)
    tip = subtract(vector(stage, DIRECTION), vector(joints[1], PIVOT))
    first, second = span_of(joints[0]), span_of(joints[1])
    for frame in range(len(targets)):
        geometry = u, v, link, tip, subtract(vector(targets[frame]), pivot)
        a, b, held_a, held_b = _solve(geometry, first, second, stage[HOLD])
        angles[frame, 0], flags[frame, 0] = a, UNDETERMINED * held_a
        angles[frame, 1], flags[frame, 1] = b, UNDETERMINED * held_b
        first, second = (first[0], first[1], a), (second[0], second[1], b)


@subroutine
def _solve(geometry: Geometry, first: Span, second: Span, hold: float) -> Pair:
    u, v, link, tip, target = geometry
    if is_along(v, tip, hold):
        a, held = solve_one(u, first, add(link, turn_about(v, second[2], tip)), target, hold)
        return a, second[2], held, True
    if is_along(u, target, hold) or norm(target) <= ROUNDING:
        b, held = solve_one(
            v, second, tip, subtract(turn_about(u, -first[2], target), link), ROUNDING
        )
        return first[2], b, True, held

    best = first[2], second[2], False, False
    least_miss, least_move = math.inf, math.inf
    minima = _local_minima(geometry)
    for index in range(4 + len(minima)):
        if index < 2:
            a, held_a = first[index], False
            seen = subtract(turn_about(u, -a, target), link)
            b, held_b = solve_one(v, second, tip, seen, ROUNDING)
        else:
            b = second[index - 2] if index < 4 else nearest_equivalent(minima[index - 4], second)
            a, held_a = solve_one(u, first, add(link, turn_about(v, b, tip)), target, hold)
            held_b = False
        # An absent limit or an illegal minimum makes the miss NaN, which is never better.
        miss = norm(subtract(turn_about(u, a, add(link, turn_about(v, b, tip))), target))
        move = (a - first[2]) ** 2 + (b - second[2]) ** 2
        if is_better(miss, move, least_miss, least_move):
            best, least_miss, least_move = (a, b, held_a, held_b), miss, move
    return best


@subroutine
def _slope(geometry: Geometry, b: float) -> tuple[float, float]:
    """A positive multiple of the miss's slope at ``b``, and the polynomial that has its roots."""
    u, v, link, tip, target = geometry
    moved = turn_about(v, b, tip)
    end, velocity = add(link, moved), cross(v, moved)
    radius, goal = norm(cross(u, end)), norm(cross(u, target))
    outward = dot(cross(u, end), cross(u, velocity))
    upward = dot(u, subtract(end, target)) * dot(u, velocity)
    slope = upward * radius + outward * (radius - goal)
    return slope, slope * (upward * radius + outward * (radius + goal))


@inline
def _local_minima(geometry: Geometry) -> Floats:
    u, v, link, tip, _ = geometry
    minima = np.empty(2 * DEGREE * (1 + DEGREE) ** 2)
    count = _search(geometry, 0.0, 1.0, minima)
    count += _search(geometry, math.pi, 1.0, minima[count:])
    # Next to the first axis, minima come in pairs too close for a wider search's polynomial.
    for width in (CLOSE_UP, CLOSE_UP**2):
        for index in range(count):
            if norm(cross(u, add(link, turn_about(v, minima[index], tip)))) < width:
                count += _search(geometry, minima[index], width, minima[count:])
    return minima[:count]


@subroutine
def _search(geometry: Geometry, centre: float, width: float, minima: Floats) -> int:
    """Write the minima among b = centre + 2 atan(width·x), for x from -1 to 1, and count them."""
    coefficients = np.zeros((DEGREE, DEGREE + 1))
    for node in range(DEGREE + 1):
        tangent = width * _NODES[node]
        value = _slope(geometry, centre + 2 * math.atan(tangent))[1] * (1 + tangent**2) ** 4
        for power in range(DEGREE + 1):
            coefficients[0, power] += _INTERPOLATE[power, node] * value
    fences, count = _turning_points(coefficients), 0
    for index in range(len(fences) - 1):
        # The brackets overlap by a hair, so that a minimum on a fence is in one of them.
        low = centre + 2 * math.atan(width * fences[index]) - ROUNDING
        high = centre + 2 * math.atan(width * fences[index + 1]) + ROUNDING
        if _slope(geometry, low)[0] <= 0.0 <= _slope(geometry, high)[0]:
            for _ in range(HALVINGS):
                middle = 0.5 * (low + high)
                low, high = (middle, high) if _slope(geometry, middle)[0] < 0 else (low, middle)
            minima[count] = high
            count += 1
    return count


@subroutine
def _turning_points(coefficients: Floats) -> Floats:
    """-1, the roots of the derivative of row 0's polynomial, and 1. The other rows are scratch.

    Each derivative has at most one root between two neighbouring roots of the next.
    """
    for order in range(1, DEGREE):
        for power in range(DEGREE):
            coefficients[order, power] = (power + 1) * coefficients[order - 1, power + 1]
    fences, count = np.empty(DEGREE + 1), 2
    fences[0], fences[1] = -1.0, 1.0
    for order in range(DEGREE - 1, 0, -1):
        row, start, found = coefficients[order], -1.0, 1
        for index in range(1, count):
            low, high = start, fences[index]
            start, is_rising = high, _evaluate(row, low) < 0
            if is_rising != (_evaluate(row, high) < 0):
                for _ in range(HALVINGS):
                    middle = 0.5 * (low + high)
                    is_before = (_evaluate(row, middle) < 0) == is_rising
                    low, high = (middle, high) if is_before else (low, middle)
                fences[found] = high
                found += 1
        fences[found], count = 1.0, found + 1
    return fences[:count]


@inline
def _evaluate(coefficients: Floats, x: float) -> float:
    value = 0.0
    for power in range(DEGREE - 1, -1, -1):
        value = value * x + coefficients[power]
    return value
