"""Means and medians over frames, quick and silent where values are NaN."""

import numpy as np

from limbwork._core import Floats


def squares(vectors: Floats) -> Floats:
    """The mean square of the three axes of (..., 3) vectors."""
    return np.asarray(np.einsum("...i,...i->...", vectors, vectors) / 3)


def median(values: Floats) -> Floats:
    """The lower median along the first axis of what is not NaN; NaN where all are."""
    if not len(values):
        return np.full(values.shape[1:], np.nan)
    middle = np.maximum(np.count_nonzero(~np.isnan(values), axis=0, keepdims=True) - 1, 0) // 2
    return np.asarray(np.take_along_axis(np.sort(values, axis=0), middle, 0)[0])


def moving_mean(values: Floats, size: int) -> Floats:
    """(frames - size + 1, ...): the mean of each ``size`` frames in a row; NaN if one is."""
    hidden = np.isnan(values)
    if not hidden.any():
        return _moving_sum(values, size) / size
    sums = _moving_sum(np.where(hidden, 0.0, values), size)
    return np.where(_moving_sum(hidden, size) > 0, np.nan, sums / size)


def around(values: Floats, count: int, reach: float) -> Floats:
    """(count, columns): triangular means over ``reach`` frames either way, with NaN as 0.

    ``values`` are the middle rows of so many, and are mirrored at their ends.
    """
    if not len(values):
        return np.zeros((count, values.shape[1]))
    size, lacking = min(max(round(reach), 0), 2 * count), count - len(values)
    ends = size + lacking // 2, size + lacking - lacking // 2
    padded = np.pad(np.where(np.isnan(values), 0.0, values), (ends, (0, 0)), "symmetric")
    return _moving_sum(_moving_sum(padded, size + 1), size + 1) / (size + 1) ** 2


def _moving_sum(values: Floats, size: int) -> Floats:
    sums = np.cumsum(values, axis=0)
    totals = sums[size - 1 :].copy()
    totals[1:] -= sums[:-size]
    return totals
