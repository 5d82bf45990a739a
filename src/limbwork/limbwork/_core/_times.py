"""Stretches of frames, and ranges of time. Each of OpenSim's tools rounds a range its own way."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core._checks import Floats
from limbwork._core._warnings import warn
from limbwork.errors import LimbworkError, listed

TimeRange = tuple[float, float]


def runs(flags: ArrayLike) -> NDArray[np.intp]:
    """(runs, 2): the first frame of each run of true ``flags``, and one past its last."""
    padded = np.concatenate([[False], flags, [False]])
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def describe_runs(flags: ArrayLike, times: Floats) -> str:
    """Say when ``flags`` hold: "at 0.1 s, from 0.5 to 0.6 s"."""
    spans = times[runs(flags) - (0, 1)]
    return listed(f"at {a:g} s" if a == b else f"from {a:g} to {b:g} s" for a, b in spans)


def nearest_frames(times: Floats, time_range: TimeRange) -> slice:
    """As in IK: each end goes to its nearest frame."""
    half_step = 0.5 * np.ptp(times) / (len(times) - 1) if len(times) > 1 else 1e-6
    _check_overlap(time_range, times, "markers", half_step)
    first, last = (np.abs(times - t).argmin() for t in np.clip(time_range, times[0], times[-1]))
    return slice(first, last + 1)


def earlier_frames(times: Floats, time_range: TimeRange) -> slice:
    """As in ID: each end goes to the last frame at or before it."""
    _check_overlap(time_range, times, "motion", 1e-6)
    first, stop = np.searchsorted(times, np.add(time_range, (1e-9, 1e-6)), side="right")
    return slice(max(int(first) - 1, 0), max(int(stop), 1))


def enclosing_frames(times: Floats, time_range: TimeRange) -> slice:
    """As in scaling: from the last frame at or before the start to the first at or past the end."""
    start, end = time_range
    if not start <= end:
        raise LimbworkError(f"the time range of {start:g} to {end:g} s is empty; swap its ends")
    if start > times[-1] or end < times[0]:
        message = (
            f"the time range of {start:g} to {end:g} s misses the static trial, which runs from "
            f"{times[0]:g} to {times[-1]:g} s, so only its nearest frame is used"
        )
        warn("static-time-range", message, time_range=[start, end])
    first = max(int(np.searchsorted(times, start, side="right")) - 1, 0)
    return slice(first, max(first, int(np.searchsorted(times, end - 1e-14))) + 1)


def _check_overlap(time_range: TimeRange, times: Floats, what: str, leeway: float) -> None:
    start, end = time_range
    if not start <= end or start > times[-1] + leeway or end < times[0] - leeway:
        raise LimbworkError(
            f"the time range of {start:g} to {end:g} s holds none of the {what}, whose times run "
            f"from {times[0]:g} to {times[-1]:g} s; change the range"
        )
