"""Derivatives and interpolation, stretch by stretch between the gaps."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats, runs, warn
from limbwork.errors import LimbworkError
from limbwork.filters._methods import Notes, apply_filter, true_times
from limbwork.filters._settings import Filter
from limbwork.filters._splines import evaluate_spline, fit_spline, knots_near


def differentiate(
    times: ArrayLike, values: ArrayLike, *, filter: Filter | None = None
) -> tuple[Floats, Floats, Floats]:
    """The filtered values, and their first and second derivatives, at the same times.

    Each channel is filtered between its gaps, so that a NaN spoils no other frame. Times that are
    even but for rounding count as even. Only ``Filter("spline")``, like OpenSim, takes them as
    they are.

    Args:
        times: (frames,) seconds, increasing.
        values: (frames, ...).
        filter: By default the quintic spline, which smooths nothing.
    """
    value, rate, change = filtered(times, values, filter, 3)
    return value, rate, change


def filtered(
    times: ArrayLike, values: ArrayLike, filter: Filter | None, count: int
) -> list[Floats]:
    """The first ``count`` results of `differentiate`."""
    times, x, shape = _samples(times, values)
    if len(times) < 2:
        raise LimbworkError(f"derivatives need at least two frames, not {len(times)}")
    if not isinstance(filter, Filter | None):
        raise LimbworkError(f"filter must be a limbwork.filters.Filter, not {filter!r}")
    settings, times = (filter, times) if filter else (Filter(), true_times(times))
    notes: Notes = {}
    with np.errstate(all="ignore"):
        if x.size and np.isfinite(x).all():
            results = [*apply_filter(times, x, settings, notes, count)[:count]]
            results[0] = x.copy() if results[0] is x else results[0]
        else:
            results = [np.where(np.isfinite(x), x, np.nan), *np.full((count - 1, *x.shape), np.nan)]
            for at in _stretches(x):
                if len(stamps := times[at[0]]) > 1:
                    parts = apply_filter(stamps, x[at], settings, notes, count)
                    for result, part in zip(results, parts, strict=False):
                        result[at] = part
    for code, (message, stated) in notes.items():
        warn(code, message, **stated)
    return [each.reshape(shape) for each in results]


def half_amplitude(filter: Filter, rate: float) -> float:
    """The Hz at which a filter halves a wave that is sampled at ``rate``; 0 if it smooths none."""
    if filter.method != "savgol":
        return filter.cutoff
    ticks = np.arange(-8 * filter.window, 8 * filter.window)
    gains = np.abs(np.fft.rfft(differentiate(ticks, 1.0 * (ticks == 0), filter=filter)[0]))
    return float(np.fft.rfftfreq(len(ticks), 1 / rate)[np.argmax(gains < 0.5)])


def interpolate(times: ArrayLike, values: ArrayLike, at: ArrayLike, *, degree: int = 3) -> Floats:
    """The natural spline through ``values``, (frames, ...), at the times ``at``.

    Args:
        degree: 3 or 5.

    Returns:
        (len(at), ...), NaN in a channel's gaps, before the first frame and after the last.
    """
    times, x, shape = _samples(times, values)
    at = as_floats("at", at)
    if degree not in (3, 5) or at.ndim != 1:
        raise LimbworkError("interpolation takes one row of times, and a degree of 3 or 5")
    result = np.full((len(at), x.shape[1]), np.nan)
    near = knots_near(times, at) if len(at) else slice(0)
    times, x = times[near], x[near]
    for frames, channels in _stretches(x):
        knots, samples = times[frames], x[frames, channels]
        rows = np.flatnonzero((at >= knots[0]) & (at <= knots[-1]))
        if len(knots) > 1:
            samples = evaluate_spline(knots, fit_spline(knots, samples, degree), at[rows])[0]
        result[rows if isinstance(channels, slice) else np.ix_(rows, channels)] = samples
    return result.reshape(len(at), *shape[1:])


def _samples(times: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats, tuple[int, ...]]:
    """The times, the values as (frames, channels), and the shape that they came in."""
    times, values = as_floats("times", times), as_floats("values", values)
    if times.ndim != 1 or not len(times) or values.shape[:1] != times.shape:
        raise LimbworkError(
            f"times of shape (frames,) and values of shape (frames, ...) are needed, not "
            f"{times.shape} and {values.shape}"
        )
    rising = np.isfinite(times) & np.append(True, times[1:] > times[:-1])
    if not rising.all():
        frame = int(rising.argmin())
        raise LimbworkError(f"times must be finite and increase; frame {frame} has {times[frame]}")
    return times, values.reshape(len(times), -1), values.shape


def _stretches(x: Floats) -> Iterator[tuple[slice, slice | NDArray[np.intp]]]:
    """The frames and channels of each block without a gap."""
    known = np.isfinite(x)
    if x.size and known.all():
        yield slice(None), slice(None)
        return
    alike: dict[bytes, list[int]] = {}
    for channel in range(x.shape[1]):
        alike.setdefault(known[:, channel].tobytes(), []).append(channel)
    for channels in alike.values():
        for start, stop in runs(known[:, channels[0]]):
            yield slice(start, stop), np.array(channels)
