"""Breaks in a recording that a model follows all too well. Points are (frames, markers, 3)."""

import numpy as np

from limbwork._core import Floats, runs
from limbwork.tracking._statistics import around, median
from limbwork.tracking._tracker import Flags

_SUDDEN = 6.0  # times the usual step
_THAW, _LEAP = 0.03, 0.4  # of the markers' distance from their centre
_FEWEST_REPEATS = 3
_NEAR = 0.2  # s either way


def frozen_samples(times: Floats, points: Floats, size: float) -> Flags:
    """(frames, markers): where one stays exactly as it was and then leaps, as in a filled gap."""
    steps = np.linalg.norm(np.diff(points, axis=0), axis=2)
    flags = np.zeros(points.shape[:2], bool)
    for m in np.flatnonzero((steps == 0).sum(axis=0) >= _FEWEST_REPEATS):
        for first, stop in runs(steps[:, m] == 0):
            later = steps[stop + 1 : times.searchsorted(times[stop] + _NEAR) + 2, m]
            leap = max(_THAW * size, _SUDDEN / 2 * np.nan_to_num(median(later)))
            flags[first + 1 : stop + 1, m] = stop < len(steps) and steps[stop, m] > leap
    return flags


def leaps_of_body(times: Floats, points: Floats, size: float) -> Flags:
    """(frames,): around a step that most markers take together, and that nothing leads up to."""
    steps = median(np.linalg.norm(np.diff(points, axis=0), axis=2).T)
    speeds, flags = steps / np.diff(times), np.zeros(len(times), bool)
    for n in np.flatnonzero((steps > _LEAP * size) & (np.diff(times) < _NEAR)):
        flags[n + 1] = speeds[n] > _SUDDEN * median(speeds[max(n - 10, 0) : n + 11])
    if not flags.any():
        return flags
    return (
        around(flags[:, None].astype(float), len(times), _NEAR / np.median(np.diff(times)))[:, 0]
        > 0
    )
