"""The four curves of Millard, Uchida, Seth and Delp (2013), as chains of quintic Bézier corners.

A curve is given by knots (x, y, slope). Between two of them it rounds the corner where their
tangents meet, and past its ends it runs straight. The knots are where OpenSim has them.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import borrowing, routine
from limbwork.errors import LimbworkError

Knot = tuple[float, float, float]

# A corner is one row: x(u) and y(u) in rising powers of u, then its two knots.
_Y, _START, _END, COLUMNS = 6, 12, 15, 18
# Those powers, from the start, the two doubled inner control points and the end.
_POWERS = np.array(
    [
        [1.0, 0, 0, 0],
        [-5, 5, 0, 0],
        [10, -10, 0, 0],
        [-10, 0, 10, 0],
        [5, 10, -15, 0],
        [-1, -5, 5, 1],
    ]
)


def active_curve(
    shortest: float, transition: float, longest: float, slope: float, floor: float
) -> Floats:
    """(corners, COLUMNS) active force over fibre length, both normalised."""
    plateau = 0.05  # half of its width
    shoulder = 1 - slope * (1 - plateau - transition)
    knots = [
        (shortest, floor, 0.0),
        ((shortest + transition) / 2, shoulder / 2, 1.25 * shoulder / (transition - shortest)),
        ((transition + 1 - plateau) / 2, (shoulder + 1) / 2, slope),
        (1.0, 1.0, 0.0),
        ((1 + plateau + longest) / 2, 0.5, -1 / (longest - 1 - 2 * plateau)),
        (longest, floor, 0.0),
    ]
    return _chain(knots, [1.0] * 5)


def velocity_curve(
    shortening: tuple[float, float, float],
    isometric_slope: float,
    lengthening: tuple[float, float, float],
    most: float,
) -> Floats:
    """Force over fibre velocity. Each side has its slope at and near vmax, and its curviness."""
    (first, early, round_in), (last, late, round_out) = shortening, lengthening
    knots = [
        (-1.0, 0.0, first),
        (-0.9, 0.05 * (first + early), early),
        (0.0, 1.0, isometric_slope),
        (0.9, most - 0.05 * (last + late), late),
        (1.0, most, last),
    ]
    return _chain(knots, [round_in, round_in, round_out, round_out])


def passive_curve(slack: float, strain: float, low: float, high: float, curviness: float) -> Floats:
    """Passive force over fibre length, from the strains at no and at unit force, and two slopes."""
    toe = 0.1 * min(1 / high, strain - slack)
    knots = [(1 + slack, 0.0, 0.0), (1 + slack + toe, low * toe / 2, low), (1 + strain, 1.0, high)]
    return _chain(knots, [curviness] * 2)


def tendon_curve(strain: float, stiffness: float, toe_force: float, curviness: float) -> Floats:
    """Tendon force over tendon length, which is straight from ``toe_force`` on."""
    toe, half = (1 + strain - (1 - force) / stiffness for force in (toe_force, toe_force / 2))
    foot = 1 + (toe - 1) / 10
    middle = ((foot + half) / 2, toe_force / 4, toe_force / 2 / (half - foot))
    return _chain([(1.0, 0.0, 0.0), middle, (toe, toe_force, stiffness)], [curviness] * 2)


def _chain(knots: Sequence[Knot], curviness: Sequence[float]) -> Floats:
    rows = []
    for (start, end), roundness in zip(itertools.pairwise(knots), curviness, strict=True):
        (x0, y0, s0), (x1, y1, s1) = start, end
        parallel = abs(s0 - s1) < 1e-8
        x = (x0 + x1) / 2 if parallel else (y1 - y0 + s0 * x0 - s1 * x1) / (s0 - s1)
        pull = 0.1 + 0.8 * roundness
        ends, corner = np.array([[x0, y0], [x1, y1]]), np.array([x, y1 + s1 * (x - x1)])
        inner = ends + pull * (corner - ends)
        if not (x0 < inner[0, 0] and inner[1, 0] < x1 and 0 <= roundness <= 1):
            raise LimbworkError("two tangents don't meet between their knots")
        powers = _POWERS @ [ends[0], *inner, ends[1]]
        rows.append([*powers[:, 0], *powers[:, 1], *start, *end])
    return np.array(rows)


@borrowing
def _quintic(corners: Floats, row: int, column: int, u: float) -> tuple[float, float]:
    value, slope = corners[row, column + 5], 0.0
    for power in range(4, -1, -1):
        slope = slope * u + value
        value = value * u + corners[row, column + power]
    return value, slope


@routine
def follow(corners: Floats, first: int, end: int, x: float) -> tuple[float, float]:
    """The value and slope at x of the curve in the rows from ``first`` to before ``end``."""
    row = first
    while row < end - 1 and x > corners[row, _END]:
        row += 1
    left, right = corners[row, _START], corners[row, _END]
    if not left < x < right:
        knot = _START if x <= left else _END
        slope = corners[row, knot + 2]
        return corners[row, knot + 1] + slope * (x - corners[row, knot]), slope
    low, high, u, run = 0.0, 1.0, (x - left) / (right - left), 1.0
    for _ in range(60):
        reached, run = _quintic(corners, row, 0, u)
        step = (x - reached) / run
        if abs(step) < 1e-8:  # Newton's next error is the square of this
            u += step
            break
        low, high = (u, high) if reached < x else (low, u)
        u = u + step if low < u + step < high else (low + high) / 2
    value, rise = _quintic(corners, row, _Y, u)
    return value, rise / run
