"""Natural splines through (frames, channels) samples that have no gaps."""

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork._kernels import kernel, subroutine

Derivatives = tuple[Floats, Floats, Floats]  # values, and their first and second derivatives

_MARGIN = 40  # knots; a sample further off than this changes a spline by under 1e-14


def fit_spline(times: Floats, x: Floats, degree: int = 5) -> Derivatives:
    """The spline at its two or more knots, which fixes it everywhere."""
    x = np.require(x, np.float64, ["C", "A", "W"])
    rate, change = np.zeros(x.shape), np.zeros(x.shape)
    fill = _fill_quintic if degree == 5 and len(x) > 2 else _fill_cubic
    fill(np.diff(times), x, rate, change)
    return x, rate, change


def evaluate_spline(times: Floats, knots: Derivatives, at: Floats) -> Derivatives:
    """The spline between its knots."""
    pieces = np.searchsorted(times[1:-1], at, side="right").astype(np.int64)
    out = np.empty((3, len(at), knots[0].shape[1]))
    _fill_between(np.diff(times), knots, pieces, at - times[pieces], out)
    return out[0], out[1], out[2]


def knots_near(times: Floats, at: Floats) -> slice:
    """The knots that have a say in a spline's values at the times ``at``."""
    first, last = np.searchsorted(times, [np.fmin.reduce(at), np.fmax.reduce(at)])
    return slice(max(0, first - _MARGIN), last + _MARGIN)


@subroutine
def _solve_banded(bands: Floats, x: Floats, count: int) -> None:
    """Solve a positive definite system of ``count`` rows in place, by LDLᵀ.

    ``bands[i, k]`` is the matrix's entry (i, i + k), for k up to 2. Both arrays have two more
    rows, and are zero outside the system.
    """
    for i in range(count):
        near, far = bands[i, 1] / bands[i, 0], bands[i, 2] / bands[i, 0]
        bands[i + 1, 0] -= near * bands[i, 1]
        bands[i + 1, 1] -= near * bands[i, 2]
        bands[i + 2, 0] -= far * bands[i, 2]
        row, following, last = x[i], x[i + 1], x[i + 2]
        for c in range(len(row)):
            following[c] -= near * row[c]
            last[c] -= far * row[c]
    for i in range(count - 1, -1, -1):
        inverse, near, far = 1.0 / bands[i, 0], bands[i, 1], bands[i, 2]
        row, following, last = x[i], x[i + 1], x[i + 2]
        for c in range(len(row)):
            row[c] = (row[c] - near * following[c] - far * last[c]) * inverse


@kernel
def _fill_cubic(step: Floats, x: Floats, rate: Floats, change: Floats) -> None:
    """The derivatives of the natural cubic spline at its knots, into arrays of zeros."""
    count, channels = len(x) - 2, x.shape[1]
    bands, bend = np.zeros((count + 2, 3)), np.zeros((count + 3, channels))
    for i in range(count):
        bands[i, 0] = (step[i] + step[i + 1]) / 3
        bands[i, 1] = step[i + 1] / 6 if i + 1 < count else 0.0
        before, after = 1.0 / step[i], 1.0 / step[i + 1]
        for c in range(channels):
            bend[i + 1, c] = (x[i + 2, c] - x[i + 1, c]) * after - (x[i + 1, c] - x[i, c]) * before
    _solve_banded(bands, bend[1:], count)
    for i in range(count + 1):
        inverse, sixth = 1.0 / step[i], step[i] / 6
        for c in range(channels):
            chord = (x[i + 1, c] - x[i, c]) * inverse
            rate[i, c] = chord - sixth * (2 * bend[i, c] + bend[i + 1, c])
            rate[i + 1, c] = chord + sixth * (bend[i, c] + 2 * bend[i + 1, c])
            change[i, c] = bend[i, c]


@kernel
def _fill_quintic(step: Floats, x: Floats, rate: Floats, change: Floats) -> None:
    """The derivatives of the natural quintic spline at its three or more knots.

    After Reinsch: the third derivative is a sum of quadratic B-splines, whose Gram matrix stays
    well conditioned however uneven the steps are. Row j + 2 of ``jerk`` weighs the one that starts
    at knot j. At knot i the sum is ``share[i] * jerk[i] + (1 - share[i]) * jerk[i + 1]``.
    """
    frames, channels = x.shape
    share, bands = np.zeros(frames), np.zeros((frames + 1, 3))
    jerk = np.zeros((frames + 1, channels))
    for i in range(1, frames - 1):
        share[i] = step[i] / (step[i - 1] + step[i])
        before, after, over = 1.0 / step[i - 1], 1.0 / step[i], 2.0 / (step[i - 1] + step[i])
        for c in range(channels):
            back, ahead = x[i, c] - x[i - 1, c], x[i + 1, c] - x[i, c]
            change[i, c] = over * (ahead * after - back * before)
    for i in range(2, frames - 1):
        for c in range(channels):
            jerk[i, c] = change[i, c] - change[i - 1, c]
    for i in range(frames - 1):
        # The three B-splines on this step have the Bernstein coefficients (a, 0, 0), (b, 1, d)
        # and (0, 0, e).
        a, b, d, e, h = share[i], 1 - share[i], share[i + 1], 1 - share[i + 1], step[i] / 30
        bands[i, 0] += h * 6 * a * a
        bands[i + 1, 0] += h * (6 * (b * b + d * d + b + d) + 2 * b * d + 4)
        bands[i + 2, 0] += h * 6 * e * e
        if i + 3 < frames:
            bands[i, 2] = h * a * e
            bands[i + 1, 1] += h * e * (b + 3 + 6 * d)
        if i + 2 < frames:
            bands[i, 1] += h * a * (6 * b + 3 + d)
    _solve_banded(bands[2:], jerk[2:], frames - 3)

    for i in range(1, frames - 1):
        left, right, a, b, d = step[i - 1], step[i], share[i - 1], share[i], share[i + 1]
        before, after, over = 1.0 / left, 1.0 / right, 2.0 / (left + right)
        for c in range(channels):
            previous = a * jerk[i - 1, c] + (1 - a) * jerk[i, c]
            here = b * jerk[i, c] + (1 - b) * jerk[i + 1, c]
            following = d * jerk[i + 1, c] + (1 - d) * jerk[i + 2, c]
            # Each chord, less the third derivative's part in it, is the rate at its middle.
            back = (x[i, c] - x[i - 1, c]) * before
            back -= left * left / 60 * (6 * here + 3 * jerk[i, c] + previous)
            ahead = (x[i + 1, c] - x[i, c]) * after
            ahead -= right * right / 60 * (6 * here + 3 * jerk[i + 1, c] + following)
            change[i, c] = (ahead - back) * over
            rate[i, c] = b * back + (1 - b) * ahead
    ends = (0, 1, 2, -step[0], 1 - share[1]), (-1, -2, frames - 2, step[-1], share[-2])
    for end, inner, row, h, weight in ends:
        for c in range(channels):
            third = weight * jerk[row, c]
            change[end, c] = change[inner, c] + h * third / 3
            rate[end, c] = rate[inner, c] + h * (change[inner, c] + h * third / 4)


@kernel
def _fill_between(
    step: Floats, knots: Derivatives, pieces: NDArray[np.int64], offsets: Floats, out: Floats
) -> None:
    """Values and two derivatives at ``offsets`` past the knots ``pieces``.

    This is quintic Hermite interpolation, which reproduces a cubic spline too.
    """
    x, rate, change = knots
    for n in range(len(pieces)):
        i, t = pieces[n], offsets[n]
        h = step[i]
        u, inverse = t / h, 1.0 / h
        for c in range(x.shape[1]):
            a = (x[i + 1, c] - x[i, c] - h * (rate[i, c] + h * change[i, c] / 2)) * inverse**2
            b = (rate[i + 1, c] - rate[i, c]) * inverse - change[i, c]
            d = (change[i + 1, c] - change[i, c]) / 2
            third, fourth, fifth = 10 * a - 4 * b + d, 7 * b - 15 * a - 2 * d, 6 * a - 3 * b + d
            bend = change[i, c] / 2 + u * (third + u * (fourth + u * fifth))
            out[0, n, c] = x[i, c] + t * (rate[i, c] + t * bend)
            bend = change[i, c] + u * (3 * third + u * (4 * fourth + u * 5 * fifth))
            out[1, n, c] = rate[i, c] + t * bend
            out[2, n, c] = change[i, c] + u * (6 * third + u * (12 * fourth + u * 20 * fifth))
