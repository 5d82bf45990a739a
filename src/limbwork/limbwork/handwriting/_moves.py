"""How a pen gets from one sample to the next: along a curve, or through the air."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats

STEP = 0.01  # s, between the samples that are made here
RAMP_STEPS = 4  # in which the pressure rises or falls

_LONGEST_INTERVAL = 0.02 + 1e-9  # s; rounding must not fill a record at 50 Hz
_GAP_INTERVALS, _GAP_SECONDS, _GAP_METRES = 5, 0.05, 1e-3  # a gap is more than each of these
_SLOW_LIFT = 0.1  # s; a quicker one is part of a recorded motion, which need not stop for it
_AIR_SPEED, _AIR_ACCELERATION = 0.3, 2.3  # m/s, m/s²: the peaks


def minimum_jerk(phase: Any) -> Any:
    """The share of a move that is done at this share of its time (Flash and Hogan 1985).

    It takes an array or a tensor.
    """
    u = phase.clip(0, 1)
    return u * u * u * (10 + u * (6 * u - 15))


def air_time(distance: float) -> float:
    """The seconds that a minimum-jerk move of so many metres takes."""
    return max(1.875 * distance / _AIR_SPEED, (5.7735 * distance / _AIR_ACCELERATION) ** 0.5)


def gaps(times: Floats, points: Floats, pressure: Floats) -> NDArray[np.bool_]:
    """(n - 1,): the intervals in which the record stops, to go on in another place."""
    intervals = np.diff(times)
    inked = intervals[(pressure[:-1] > 0) & (pressure[1:] > 0)]
    if not len(inked):
        return np.zeros(len(intervals), bool)
    usual = np.quantile(inked, 0.5, method="lower")
    jumps = np.linalg.norm(np.diff(points, axis=0), axis=1) > _GAP_METRES
    return jumps & (intervals > max(_GAP_INTERVALS * usual, _GAP_SECONDS))


def stroke_spans(times: Floats, points: Floats, pressure: Floats) -> NDArray[np.intp]:
    """(strokes, 2): the first and the last sample of each stroke."""
    down = pressure > 0
    joined = down[:-1] & down[1:] & ~gaps(times, points, pressure)
    firsts, lasts = down & ~np.append(False, joined), down & ~np.append(joined, False)
    return np.column_stack([np.flatnonzero(firsts), np.flatnonzero(lasts)])


def curve_through(times: Floats, values: Floats, rests: ArrayLike) -> Any:
    """A C1 curve with no overshoot (Fritsch and Butland 1984), at rest at the samples ``rests``."""
    from scipy.interpolate import CubicHermiteSpline, PchipInterpolator

    with np.errstate(over="ignore"):  # its harmonic mean, of slopes that are all but zero
        slopes = PchipInterpolator(times, values)(times, 1)
    slopes[np.asarray(rests)] = 0
    return CubicHermiteSpline(times, values, slopes)


def fill(times: Floats, points: Floats, pressure: Floats) -> tuple[Floats, Floats, Floats] | None:
    """The samples with more between them, or None if they need none. The strokes stay as many."""
    intervals, down = np.diff(times), pressure > 0
    if not (long := intervals > _LONGEST_INTERVAL).any():
        return None
    bridged = gaps(times, points, pressure) | ((down[:-1] != down[1:]) & (intervals > _SLOW_LIFT))
    rests = np.append(True, bridged) | np.append(bridged, True)

    counts = np.where(long, np.ceil(intervals / STEP - 1e-6), 1).astype(np.intp)
    before = np.repeat(np.arange(len(counts)), counts)  # the original sample before each new one
    count = counts[before]
    step = np.arange(len(before)) - (np.cumsum(counts) - counts)[before]
    new_times = times[before] + intervals[before] * step / count
    values = np.column_stack([points, pressure])
    new = curve_through(times, values, rests)(new_times)
    new[~(down[:-1] & down[1:])[before], 2] = 0

    # The pen stands still while it leaves and lands, so that it draws no tail.
    air = bridged[before]
    start, end, step_in, count = values[before[air]], values[before[air] + 1], step[air], count[air]
    ramp = np.clip(count // 4, 1, RAMP_STEPS)
    done = minimum_jerk((step_in - ramp) / (count - 2 * ramp))
    leaving, landing = minimum_jerk(1 - step_in / ramp), minimum_jerk(1 - (count - step_in) / ramp)
    new[air, :2] = start[:, :2] + done[:, None] * (end - start)[:, :2]
    new[air, 2] = leaving * start[:, 2] + landing * end[:, 2]

    new[step == 0] = values[:-1]
    new = np.vstack([new, values[-1]])
    return np.append(new_times, times[-1]), new[:, :2].copy(), new[:, 2].clip(0, 1)
