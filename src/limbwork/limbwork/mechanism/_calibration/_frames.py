"""Motors and joints at the same moments."""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.series import Series

_LONGEST_STEP = 1.75  # of the usual one; anything longer is a gap
_SAME_MOMENT = 1e-6  # s
_SHORTEST_DIFFERENCE = 0.01  # s, for a speed
_AT_REST = 0.03  # rad, or levers
_MOST_FRAMES = 6000


class Frames(NamedTuple):
    """(frames,) times on the joints' clock, and (frames, n) values, all finite."""

    times: Floats
    motors: Floats
    joints: Floats
    motor_speeds: Floats

    def only(self, chosen: np.ndarray) -> "Frames":
        return Frames(*(each[chosen] for each in self))


def paired(motors: Series, joints: Series, lag: float) -> Frames:
    """At the samples of the slowest column, with the joints stamped ``lag`` seconds late."""
    clocks = [
        series.times[np.isfinite(column)] + shift
        for series, shift in ((joints, 0.0), (motors, lag))
        for column in series.values.T
    ]
    steps = np.array([_usual_step(each) for each in clocks])
    times = clocks[int(np.argmax(steps > steps.max() / 1.5))]
    step = max(steps[len(steps) // 2 :].max(), _SHORTEST_DIFFERENCE)
    # The median of three differences is deaf to a single wild sample.
    slopes = [
        (at(motors, times - lag + h) - at(motors, times - lag - h)) / (2 * h)
        for h in step * np.arange(1, 4)
    ]
    speeds = np.median(np.nan_to_num(slopes), axis=0)
    frames = Frames(times, at(motors, times - lag), at(joints, times), speeds)
    return frames.only(np.isfinite((frames.motors + frames.joints).sum(axis=1)))


def at(series: Series, times: Floats) -> Floats:
    """(times, columns) interpolated, but NaN in a gap and beyond the ends."""
    values = np.full((len(times), len(series.names)), np.nan)
    for column, out in zip(series.values.T, values.T, strict=True):
        known, column = series.times[np.isfinite(column)], column[np.isfinite(column)]
        after = np.searchsorted(known, times - _SAME_MOMENT)
        edges = np.concatenate([[-np.inf], known, [np.inf]])
        bridged = np.diff(edges)[after] <= _LONGEST_STEP * _usual_step(known)
        usable = bridged | (edges[after + 1] <= times + _SAME_MOMENT)
        out[usable] = np.interp(times[usable], known, column)
    return values


def _usual_step(times: Floats) -> float:
    return float(np.median(np.diff(times)))


def thinned(frames: Frames, units: Floats, most: int = _MOST_FRAMES) -> Frames:
    """No more than a fit needs, and so few of a long rest that they can't outvote the motion."""
    resting = (np.abs(frames.motors - np.median(frames.motors, axis=0)) < _AT_REST * units).all(1)
    rest, moving = np.flatnonzero(resting), np.flatnonzero(~resting)
    if len(moving) >= 30:
        rest = _spread(rest, len(moving) // 3)
    return frames.only(_spread(np.union1d(rest, moving), most))


def _spread(indices: np.ndarray, most: int) -> np.ndarray:
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(int)]


def is_motion(frames: Frames, units: Floats) -> bool:
    """Whether the frames follow each other closely, unlike the rows of a table of poses."""
    motors = frames.motors / units
    steps = np.linalg.norm(np.diff(motors, axis=0), axis=1)
    spread = np.linalg.norm(motors - np.median(motors, axis=0), axis=1)
    return len(motors) >= 50 and bool(np.median(steps) < 0.3 * np.median(spread))
