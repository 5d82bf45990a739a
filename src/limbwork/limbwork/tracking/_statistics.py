"""Means, medians and differences over frames, quick and silent where values are NaN."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from limbwork._core import Floats
from limbwork.tracking._markers import FARTHEST

_JUMP, _JUMP_RATE = 0.5, 30.0  # rad, and rad/s: a jump exceeds both
_GLITCH_WINDOW = 7
_GLITCH_STEPS, _LEAST_GLITCH = 3.5, 0.02  # of the usual step there, and more in model sizes


def squares(vectors: Floats) -> Floats:
    """The mean square of the three axes of (..., 3) vectors."""
    return np.asarray(np.einsum("...i,...i->...", vectors, vectors) / 3)


def distances(points: Floats, a: np.ndarray, b: np.ndarray) -> Floats:
    """(frames, pairs): from the markers ``a`` to the markers ``b`` of (frames, markers, 3)."""
    axes = np.ascontiguousarray(points.T)  # NumPy is slow along an axis of three
    return np.asarray(np.sqrt(sum((each[a] - each[b]) ** 2 for each in axes)).T)


def radius(points: Floats) -> float:
    """How far (markers, 3) points lie from their centre, as an RMS over those that are not NaN."""
    return float(np.sqrt(np.nanvar(points, axis=0).sum()))


def median(values: Floats) -> Floats:
    """The lower median along the first axis of what is not NaN; NaN where all are."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    middle = np.maximum(np.count_nonzero(~np.isnan(values), axis=0, keepdims=True) - 1, 0) // 2
    return np.asarray(np.take_along_axis(np.sort(values, axis=0), middle, 0)[0])


def moving_mean(values: Floats, size: int) -> Floats:
    """(frames - size + 1, ...): of ``size`` frames in a row, if a third of them are not NaN."""
    hidden = np.isnan(values)
    if not hidden.any():
        return _moving_sum(values, size) / size
    counts = _moving_sum(~hidden, size)
    sums = _moving_sum(np.where(hidden, 0.0, values), size)
    return np.asarray(sums / np.where(3 * counts >= size, counts, np.nan))


def around(values: Floats, count: int, reach: float) -> Floats:
    """(count, columns): triangular means over ``reach`` frames either way.

    ``values`` are the middle rows of so many, and are mirrored at their ends. NaN does not
    count, and the mean of nothing is 0.
    """
    if not len(values):
        return np.zeros((count, values.shape[1]))
    size, lacking = min(max(round(reach), 0), 2 * count), count - len(values)
    ends = size + lacking // 2, size + lacking - lacking // 2

    def means(rows: Floats) -> Floats:
        padded = np.pad(rows, (ends, (0, 0)), "symmetric")
        return _moving_sum(_moving_sum(padded, size + 1), size + 1) / (size + 1) ** 2

    if not (hidden := np.isnan(values)).any():
        return means(values)
    shares = means(np.where(hidden, 0.0, 1.0))
    return means(np.where(hidden, 0.0, values)) / np.where(shares > 0, shares, np.inf)


def divided_differences(times: Floats, order: int) -> Floats:
    """(order + 1, frames - order): the factor of each frame from the first of a difference on."""
    count = max(len(times) - order, 0)
    stencils = np.stack([times[n : n + count] for n in range(order + 1)])
    return np.asarray(
        1 / (stencils[:, None] - stencils + np.eye(order + 1)[..., None]).prod(axis=1)
    )


def are_jumps(changes: Floats, times: Floats) -> np.ndarray:
    """Of (frames - 1, angles) changes in rad from frame to frame."""
    return np.abs(changes) > np.maximum(_JUMP, _JUMP_RATE * np.diff(times))[:, None]


def without_garbage(points: Floats) -> Floats:
    """With NaN for garbage."""
    points = points.copy()
    points[~in_all_axes(np.abs(points) < FARTHEST / 2)] = np.nan
    return points


def in_all_axes(flags: np.ndarray) -> np.ndarray:
    """``flags.all(axis=-1)`` of (..., 3), which NumPy takes ten times as long for."""
    return np.asarray(flags[..., 0] & flags[..., 1] & flags[..., 2])


def tame(points: Floats, size: float) -> Floats:
    """(frames, markers, 3), reined in where one leaves its path for up to three frames."""
    if len(points) < _GLITCH_WINDOW:
        return points
    half = _GLITCH_WINDOW // 2
    padded = np.pad(points, ((half, half), (0, 0), (0, 0)), "reflect")
    steps = np.sqrt(3 * squares(np.diff(padded, axis=0)))
    windows = (sliding_window_view(x, len(x) - len(points) + 1, axis=0) for x in (padded, steps))
    middle, usual = (median(np.moveaxis(each, -1, 0)) for each in windows)
    rein = _GLITCH_STEPS * usual + _LEAST_GLITCH * size
    excess = (np.sqrt(3 * squares(points - middle)) / rein)[..., None]
    return np.where(excess > 1, middle + (points - middle) / np.fmax(excess, 1), points)


def _moving_sum(values: Floats, size: int) -> Floats:
    sums = np.cumsum(values, axis=0)
    totals = sums[size - 1 :].copy()
    totals[1:] -= sums[:-size]
    return totals
