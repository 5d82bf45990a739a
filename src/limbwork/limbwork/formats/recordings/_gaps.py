"""Finding and filling the stretches in which a channel is missing."""

from itertools import groupby
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.series import FULL_TURN, Series


class Gap(NamedTuple):
    """A run of frames in which one channel is missing.

    Attributes:
        channel: The channel's index.
        start: The index of the first missing frame.
        stop: One more than the index of the last.
    """

    channel: int
    start: int
    stop: int


def find_gaps(series: Series) -> list[Gap]:
    """Every gap, by channel and then by time. A marker is missing if any of x, y and z is."""
    missing = np.asarray(np.isnan(np.atleast_3d(series.values)).any(axis=2))
    channels, edges = np.nonzero(np.diff(missing.T, axis=1, prepend=False, append=False))
    return list(map(Gap, channels[::2].tolist(), edges[::2].tolist(), edges[1::2].tolist()))


def fill_gaps(series: Series, longest: float) -> tuple[Series, list[Gap]]:
    """Bridge gaps with a cubic spline through the frames that are there.

    Args:
        series: Markers or a motion. An angle that wraps inside a gap takes the short way round.
        longest: Seconds. A gap lasts from its first missing frame to the next one that is there.
            Longer gaps stay, and so do those at either end.

    Returns:
        The series, and the gaps that were filled.
    """
    if not longest >= 0:
        raise LimbworkError(f"the longest gap to fill must be 0 s or more, not {longest}")
    times, slack = series.times, 0.25 / series.rate  # for rounded stamps
    inner = (gap for gap in find_gaps(series) if gap.start > 0 and gap.stop < len(series))
    filled = [gap for gap in inner if times[gap.stop] - times[gap.start] <= longest + slack]
    if not filled:
        return series, []
    values = series.values.copy()
    for channel, gaps in _by_channel(filled):
        wanted = np.concatenate([np.arange(gap.start, gap.stop) for gap in gaps])
        turn = FULL_TURN.get(series.units[channel])
        try:
            with np.errstate(over="raise", invalid="raise"):
                bridge = _interpolate(times, values[:, channel], wanted, turn)
            values[wanted, channel] = np.asarray_chkfinite(bridge)
        except (FloatingPointError, ValueError, np.linalg.LinAlgError):
            problem = f"'{series.names[channel]}' has values too large to interpolate; correct them"
            raise LimbworkError(problem) from None
    return Series(times, series.names, values, series.units), filled


def _by_channel(gaps: list[Gap]) -> list[tuple[int, list[Gap]]]:
    return [(channel, list(own)) for channel, own in groupby(gaps, lambda gap: gap.channel)]


def _interpolate(times: Floats, values: Floats, wanted: np.ndarray, turn: float | None) -> Floats:
    from scipy.interpolate import CubicSpline

    known = np.flatnonzero(np.isfinite(values).reshape(len(times), -1).all(axis=1))
    smooth = values[known] if turn is None else np.unwrap(values[known], period=turn, axis=0)
    wraps = (values[known] - smooth)[np.searchsorted(known, wanted) - 1]
    return np.asarray(CubicSpline(times[known], smooth)(times[wanted]) + wraps)


def describe_gaps(series: Series, gaps: list[Gap], most: int = 12, unit: str = " s") -> list[str]:
    """A line for each channel: how many frames ``gaps`` cover and where the longest is."""
    by_channel, parts = _by_channel(gaps), []
    for channel, own in by_channel[:most]:
        longest = max(own, key=lambda gap: gap.stop - gap.start)
        frames = sum(gap.stop - gap.start for gap in own)
        parts.append(
            f"{series.names[channel]}: {frames} frame{'s' * (frames > 1)} in "
            f"{len(own)} gap{'s' * (len(own) > 1)}, the longest from "
            f"{series.times[longest.start]:g} to {series.times[longest.stop - 1]:g}{unit}"
        )
    if len(by_channel) > most:
        parts.append(f"and {len(by_channel) - most} more channels")
    return parts
