"""Least effort: minimise Σ|x|ᵖ subject to A·x = b and low ≤ x ≤ high.

Given a multiplier for each row, every x follows on its own, so Newton's method runs on the few
multipliers. For p = 2 it ends at the exact solution once the right bounds are active. Each x that
it passes is the optimum for its own A·x, so the remainder b - A·x is all that needs checking.

The steps are proximal (Rockafellar 1976), which bears dependent rows. Where b is out of reach they
lead to the optimum for the nearest b that is not (Chiche and Gilbert 2016), in the sense of
least squares.
"""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import borrowing, kernel, routine

_TOLERANCE = 1e-12  # of the largest row's norm
_MARGIN = 1e3  # times that is a remainder to report
_FIRST_SOFTNESS, _LAST_SOFTNESS = 1e-9, 1e-24
_MOST_ROUNDS, _MOST_STEPS = 40, 200


@borrowing
def _respond(price: float, low: float, high: float, exponent: float) -> tuple[float, float]:
    """The x that minimises |x|ᵖ/p - price·x, and its slope in the price."""
    x, slope = price, 1.0
    if exponent != 2:
        size = max(abs(price), 1e-40)
        root = size ** (1 / (exponent - 1))
        x, slope = root * price / size, root / size / (exponent - 1)
    if x <= low:
        return low, 0.0
    return (high, 0.0) if x >= high else (x, slope)


@routine
def _solve_in_place(matrix: Floats, vector: Floats) -> None:
    """By LDLᵀ of the upper triangle, skipping the zeros between limbs that share no muscle."""
    size = len(vector)
    for j in range(size):
        for i in range(j + 1, size):
            if matrix[j, i] != 0:
                factor = matrix[j, i] / matrix[j, j]
                vector[i] -= factor * vector[j]
                for k in range(i, size):
                    matrix[i, k] -= factor * matrix[j, k]
    for j in range(size - 1, -1, -1):
        total = vector[j]
        for k in range(j + 1, size):
            total -= matrix[j, k] * vector[k]
        vector[j] = total / matrix[j, j]


@routine
def _step_length(
    columns: Floats, low: Floats, high: Floats, exponent: float, rise: float, bend: float
) -> float:
    """Where the dual, whose slope starts as ``rise``, peaks along the step."""
    prices, moves, x = columns[0], columns[1], columns[2]
    short, far, length = 0.0, math.inf, 1.0
    for _ in range(60):
        slope, curvature = rise - length * bend, bend
        for i in range(len(x)):
            moved, give = _respond(prices[i] + length * moves[i], low[i], high[i], exponent)
            slope -= moves[i] * (moved - x[i])
            curvature += give * moves[i] ** 2
        if abs(slope) <= 1e-6 * rise:
            break
        short, far = (length, far) if slope > 0 else (short, length)
        if far - short < 1e-12 * short:
            break
        length += slope / curvature
        if not short < length < far:
            length = (short + far) / 2 if short else far / 8
    return length


@routine
def _measure(
    sparse: Any, low: Floats, high: Floats, exponent: float, columns: Floats, rows: Floats
) -> None:
    """From the prices: x, its slopes, the remainder and how much of that is rounding."""
    starts, places, values = sparse
    prices, x, gives = columns[0], columns[2], columns[3]
    wanted, remainder, noise = rows[0], rows[1], rows[2]
    for j in range(len(wanted)):
        remainder[j], noise[j] = wanted[j], _TOLERANCE * (1 + abs(wanted[j]))
    for i in range(len(x)):
        x[i], gives[i] = _respond(prices[i], low[i], high[i], exponent)
        for k in range(starts[i], starts[i + 1]):
            remainder[places[k]] -= values[k] * x[i]
            noise[places[k]] += 1e-14 * abs(values[k] * x[i])


@routine
def _newton(
    sparse: Any,
    low: Floats,
    high: Floats,
    exponent: float,
    softness: float,
    columns: Floats,
    rows: Floats,
    matrix: Floats,
) -> None:
    """Move the multipliers until remainder = softness · their shift, or until none is left."""
    starts, places, values = sparse
    prices, moves, gives = columns[0], columns[1], columns[3]
    remainder, noise, shift, step, multipliers = rows[1], rows[2], rows[3], rows[4], rows[5]
    soft = rows[7]
    size = len(step)
    for j in range(size):
        shift[j], soft[j] = 0.0, softness * rows[6, j]
    for _ in range(_MOST_STEPS):
        settled = met = True
        for j in range(size):
            step[j] = remainder[j] - soft[j] * shift[j]
            settled &= abs(step[j]) <= noise[j]
            met &= abs(remainder[j]) <= noise[j]
            for k in range(j, size):
                matrix[j, k] = 0.0
        if settled or met:
            return
        for i in range(len(prices)):
            if gives[i] > 0:
                for k in range(starts[i], starts[i + 1]):
                    for other in range(k, starts[i + 1]):
                        matrix[places[k], places[other]] += gives[i] * values[k] * values[other]
        for j in range(size):
            matrix[j, j] += soft[j] + 1e-14 * matrix[j, j]  # keeps each pivot above rounding
        _solve_in_place(matrix, step)
        rise = bend = 0.0
        for j in range(size):
            rise += step[j] * (remainder[j] - soft[j] * shift[j])
            bend += soft[j] * step[j] ** 2
        if not rise > 0:
            return
        for i in range(len(prices)):
            moves[i] = 0.0
            for k in range(starts[i], starts[i + 1]):
                moves[i] += values[k] * step[places[k]]
        length = _step_length(columns, low, high, exponent, rise, bend)
        # Prices are carried along: beyond reach the multipliers are huge, and their sums coarse.
        for i in range(len(prices)):
            prices[i] += length * moves[i]
        for j in range(size):
            shift[j] += length * step[j]
            multipliers[j] += length * step[j]
        _measure(sparse, low, high, exponent, columns, rows)


@routine
def _is_nearest(sparse: Any, low: Floats, high: Floats, x: Floats, rows: Floats) -> bool:
    """Whether no x can move so as to lessen the remainder."""
    starts, places, values = sparse
    for i in range(len(x)):
        gain = doubt = 0.0
        for k in range(starts[i], starts[i + 1]):
            gain += values[k] * rows[1, places[k]]
            doubt += abs(values[k]) * (4 * rows[2, places[k]] + 1e-8 * abs(rows[1, places[k]]))
        if (gain > doubt and x[i] < high[i]) or (gain < -doubt and x[i] > low[i]):
            return False
    return True


@routine
def _solve(
    sparse: Any,
    low: Floats,
    high: Floats,
    exponent: float,
    columns: Floats,
    rows: Floats,
    matrix: Floats,
) -> bool:
    """Start from the multipliers, and return whether b was reached."""
    starts, places, values = sparse
    prices, remainder, noise, multipliers = columns[0], rows[1], rows[2], rows[5]
    for i in range(len(prices)):
        prices[i] = 0.0
        for k in range(starts[i], starts[i + 1]):
            prices[i] += values[k] * multipliers[places[k]]
    _measure(sparse, low, high, exponent, columns, rows)
    softness, before, worst = _FIRST_SOFTNESS, math.inf, math.inf
    for _ in range(_MOST_ROUNDS):
        _newton(sparse, low, high, exponent, softness, columns, rows, matrix)
        worst = left = 0.0
        for j in range(len(remainder)):
            worst = max(worst, abs(remainder[j]) / noise[j])
            left += remainder[j] ** 2
        if worst <= 1 or _is_nearest(sparse, low, high, columns[2], rows):
            break
        if left > 1e-2 * before:  # what is left falls to weak actuators, at a high price
            softness = max(softness / 30, _LAST_SOFTNESS)
        before = left
    return worst <= _MARGIN


@kernel
def minimize(
    effects: Floats,
    scales: Floats,
    wanted: Floats,
    low: Floats,
    high: Floats,
    exponent: float,
    start: Floats,
    x: Floats,
    missing: Floats,
) -> None:
    """Solve frame after frame, each from the one before. A frame with NaN gives NaN.

    Args:
        effects, scales: (frames, unknowns, rows) and (frames, unknowns), whose product is Aᵀ.
        wanted: (frames, rows) b.
        start: (rows,) multipliers to start from, which become those of the last frame.
        x, missing: For the solutions, and for b - A·x, which is 0 where it is only rounding.
    """
    frames, count, size = effects.shape
    starts, places = np.zeros(count + 1, np.uint32), np.empty(count * size, np.uint32)
    values, norms = np.empty(count * size), np.empty(size)
    columns, rows, matrix = np.empty((4, count)), np.empty((8, size)), np.empty((size, size))
    sparse = starts, places, values
    for n in range(frames):
        used, total, unit = 0, 0.0, 1e-100
        norms[:] = 0.0
        for i in range(count):
            total += scales[n, i]
            for j in range(size):
                if not abs(effects[n, i, j]) < 1e-11:  # else the rounding of a moment arm of 0
                    places[used], values[used] = j, effects[n, i, j] * scales[n, i]
                    norms[j] += values[used] ** 2
                    used += 1
            starts[i + 1] = used
        for j in range(size):
            total += norms[j] + wanted[n, j] ** 2
            unit = max(unit, math.sqrt(norms[j]))
        for j in range(size):
            rows[0, j] = wanted[n, j] / unit if norms[j] else 0.0  # a row of zeros stays out
            rows[5, j] = start[j] * unit
        if not math.isfinite(total):
            x[n], missing[n] = np.nan, np.nan
            continue
        rows[6] = 1.0
        for i in range(count):
            for k in range(starts[i], starts[i + 1]):
                values[k] /= unit
                # A row with a boundless reserve is always within reach, and needs no softness.
                if starts[i + 1] - starts[i] == 1 and high[i] == -low[i] == math.inf and values[k]:
                    rows[6, places[k]] = 1e-6 * values[k] ** 2
        # The second pass takes out what rounding a far excursion has left in the prices.
        met = _solve(sparse, low, high, exponent, columns, rows, matrix)
        met = met and _solve(sparse, low, high, exponent, columns, rows, matrix)
        for i in range(count):
            x[n, i] = columns[2, i]
        for j in range(size):
            left = rows[1, j] * unit if norms[j] else wanted[n, j]
            missing[n, j] = left if abs(left) > _MARGIN * rows[2, j] * unit else 0.0
            start[j] = rows[5, j] / unit if met and norms[j] else 0.0
