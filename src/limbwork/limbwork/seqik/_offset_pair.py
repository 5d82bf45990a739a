"""The best angles inside the limits for two joints whose axes don't meet, as on most robots.

With the first angle free, the miss depends on the second alone, and its slope can vanish only at
the roots of a polynomial of degree 8. The roots of that polynomial's derivative therefore bracket
every local minimum, which bisection then finds to rounding. The rest of the candidates lie on the
limits, where one joint is left and has a closed form.
"""

import math

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, la, subroutine
from limbwork.seqik import _closed_form
from limbwork.seqik._closed_form import ROUNDING, Geometry, Pair, Span, is_along, solve_one
from limbwork.seqik._walk import AXIS, DIRECTION, HOLD, PIVOT, UNDETERMINED, Flags, span_of

DEGREE = 8
HALVINGS = 52
CLOSE_UP = 1e-3
_NODES = np.cos(np.pi * np.arange(DEGREE + 1) / DEGREE)
_INTERPOLATE = np.linalg.inv(np.vander(_NODES, increasing=True))


@kernel
def solve_offset_pair(
    joints: Floats, stage: Floats, targets: Floats, angles: Floats, flags: Flags
) -> None:
    """Solve one stage for each of ``targets`` in turn; ``joints`` holds that stage's two rows."""
    u, v = la.vector(joints[0], AXIS), la.vector(joints[1], AXIS)
    pivot, elbow = la.vector(joints[0], PIVOT), la.vector(joints[1], PIVOT)
    link, tip = la.subtract(elbow, pivot), la.subtract(la.vector(stage, DIRECTION), elbow)
    first, second = span_of(joints[0]), span_of(joints[1])
    for frame in range(len(targets)):
        geometry = u, v, link, tip, la.subtract(la.vector(targets[frame]), pivot)
        a, b, held_a, held_b = _solve(geometry, first, second, stage[HOLD])
        angles[frame, 0], flags[frame, 0] = a, UNDETERMINED * held_a
        angles[frame, 1], flags[frame, 1] = b, UNDETERMINED * held_b
        first, second = (first[0], first[1], a), (second[0], second[1], b)


@subroutine
def _solve(geometry: Geometry, first: Span, second: Span, hold: float) -> Pair:
    u, v, link, tip, target = geometry
    if is_along(v, tip, hold):
        a, held = solve_one(u, first, la.add(link, la.turn_about(v, second[2], tip)), target, hold)
        return a, second[2], held, True
    if is_along(u, target, hold) or la.norm(target) <= ROUNDING:
        seen = la.subtract(la.turn_about(u, -first[2], target), link)
        b, held = solve_one(v, second, tip, seen, ROUNDING)
        return first[2], b, True, held
    seconds = [second[0], second[1]]
    for minimum in _local_minima(geometry):
        seconds.append(_closed_form.nearest_equivalent(minimum, second))
    return _closed_form.best_on_edges(geometry, first, second, seconds, hold)


@subroutine
def _slope(geometry: Geometry, b: float) -> tuple[float, float]:
    """A positive multiple of the miss's slope at ``b``, and the polynomial that has its roots."""
    u, v, link, tip, target = geometry
    moved = la.turn_about(v, b, tip)
    end, velocity = la.add(link, moved), la.cross(v, moved)
    radius, goal = la.norm(la.cross(u, end)), la.norm(la.cross(u, target))
    outward = la.dot(la.cross(u, end), la.cross(u, velocity))
    upward = la.dot(u, la.subtract(end, target)) * la.dot(u, velocity)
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
            if la.norm(la.cross(u, la.add(link, la.turn_about(v, minima[index], tip)))) < width:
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
