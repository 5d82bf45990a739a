"""Each method, on (frames, channels) samples that have no gaps."""

import math

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import kernel
from limbwork.errors import LimbworkError
from limbwork.filters._settings import Filter
from limbwork.filters._splines import Derivatives, evaluate_spline, fit_spline

Notes = dict[str, tuple[str, dict[str, float]]]  # by code: a warning and its values

_WEIGHTS_AT_ONCE = 2**18
_MOST_RESAMPLED_PER_FRAME = 20
_PADDING_DECAY = 12  # the filter's start has died down by e^12 when the data begin
# In steps. Stamps rounded more coarsely could hide a dropped frame.
_COARSEST_ROUNDING, _CLEARLY_NO_GAP, _HARMLESS_ROUNDING = 0.65, 0.5, 1e-5


def apply_filter(
    times: Floats, x: Floats, settings: Filter, notes: Notes, count: int
) -> tuple[Floats, ...]:
    """Filter two or more frames. What the user should know goes into ``notes``, once by code.

    Returns the values and two derivatives; with a ``count`` of 1, the values may come alone.
    """
    if settings.method == "spline" or len(times) < 3:
        return fit_spline(times, x)
    even = even_times(times)
    if settings.method == "butterworth":
        if even is None:
            return _resampled_butterworth(times - times[0], x, settings, notes)
        passed = _low_pass(even[1], x, settings, notes)
        return fit_spline(even, passed) if count > 1 else (passed,)

    longest = len(times) - 1 - (len(times) - 1) % 2 + (settings.method == "savgol")
    window = min(settings.window, longest)
    if window < settings.window:
        notes["window-shortened"] = (
            f"{len(times)} frames in a row are too few for a window of {settings.window}, "
            f"so one of {window} is used",
            {"frames": len(times), "window": settings.window, "used": window},
        )
    times = times if even is None else even
    if settings.method == "central":
        rate = _central(times, x, window // 2)
        return x, rate, _central(times, rate, window // 2)
    order = min(settings.order, window - 1)
    if even is None:
        return tuple(_savgol_uneven(times, x, window, order))
    return tuple(_savgol_even(times, x, window, order, count))


def even_times(times: Floats) -> Floats | None:
    """Evenly spaced times from 0, if ``times`` are those but for rounding when printed."""
    elapsed, count = times - times[0], np.arange(len(times), dtype=np.float64)
    step, largest = elapsed[-1] / count[-1], max(abs(times[0]), abs(times[-1]))
    deviation = np.abs(elapsed - step * count).max()
    exact = 1e-9 * step + 4 * np.spacing(largest)
    if deviation <= exact:
        return step * count
    # Printed to so many significant digits, the largest stamps are the coarsest.
    stamps = times[-12:] if abs(times[-1]) == largest else times[:12]
    decimals = next((i for i in range(13) if (np.round(stamps, i) == stamps).all()), None)
    rounding = 0.0 if decimals is None else 10.0**-decimals
    if deviation > rounding + exact or rounding > _COARSEST_ROUNDING * step:
        return None
    centred = count - count[-1] / 2
    even: Floats = centred @ elapsed / (centred @ centred) * count
    return even if np.ptp(elapsed - even) < max(rounding + exact, _CLEARLY_NO_GAP * step) else None


def true_times(times: Floats) -> Floats:
    """The clock that rounded stamps were read from, or else ``times`` itself."""
    even = even_times(times) if len(times) > 2 else None
    if even is None or np.ptp(times - even) <= _HARMLESS_ROUNDING * even[1]:
        return times
    return even + np.mean(times - even)


def _central(times: Floats, x: Floats, reach: int) -> Floats:
    """The slope of the parabola through each sample and those ``reach`` frames to either side."""
    middle = np.clip(np.arange(len(x)), reach, len(x) - 1 - reach)
    t0, t1, t2 = (times[middle + shift, None] - times[:, None] for shift in (-reach, 0, reach))
    before = (x[middle] - x[middle - reach]) / (t1 - t0)
    after = (x[middle + reach] - x[middle]) / (t2 - t1)
    return before - (after - before) * (t0 + t1) / (t2 - t0)


def polynomial_weights(times: Floats, at: Floats, order: int) -> Floats:
    """(..., 3, window): what takes samples to the value and derivatives of their best polynomial.

    Args:
        times: (..., window) of the samples.
        at: (...,) where the polynomial is evaluated.
    """
    first, last = times[..., :1], times[..., -1:]
    reach = (last - first) / 2
    powers = np.arange(order + 1)
    q, r = np.linalg.qr(((times - first) / reach - 1)[..., None] ** powers)
    point = (at[..., None] - first) / reach - 1
    rows = [
        factor * point ** np.maximum(powers - n, 0) / reach**n
        for n, factor in enumerate((powers**0, powers, powers * (powers - 1)))
    ]
    return np.stack(rows, axis=-2) @ np.linalg.solve(r, q.swapaxes(-1, -2))


def _savgol_even(times: Floats, x: Floats, window: int, order: int, count: int) -> Floats:
    """The first and the last window's polynomials also serve the frames beyond their middles."""
    half = window // 2
    weights = polynomial_weights(times[:window], times[:window], order)[:, :count]
    windows = np.lib.stride_tricks.sliding_window_view(x, window, axis=0).swapaxes(1, 2)
    result, stop = np.empty((count, *x.shape)), half + len(windows)
    by_frame = result.swapaxes(0, 1)
    by_frame[:half], by_frame[stop:] = (
        weights[:half] @ windows[0],
        weights[half + 1 :] @ windows[-1],
    )
    np.matmul(weights[half], windows, out=by_frame[half:stop])
    return result


def _savgol_uneven(times: Floats, x: Floats, window: int, order: int) -> Floats:
    starts = np.clip(np.arange(len(x)) - window // 2, 0, len(x) - window)
    result, size = np.empty((3, *x.shape)), max(1, _WEIGHTS_AT_ONCE // (window * x.shape[1]))
    for first in range(0, len(x), size):
        rows = slice(first, first + size)
        taken = starts[rows, None] + np.arange(window)
        weights = polynomial_weights(times[taken], times[rows], order)
        result[:, rows] = (weights @ x[taken]).swapaxes(0, 1)
    return result


def _resampled_butterworth(times: Floats, x: Floats, settings: Filter, notes: Notes) -> Derivatives:
    steps = np.diff(times)
    step = float(np.median(steps))
    if times[-1] > _MOST_RESAMPLED_PER_FRAME * len(times) * step:
        raise LimbworkError(
            f"the times have a gap of {steps.max():g} s among steps of {step:g} s, too long to "
            "filter across; split the trial there, or use savgol"
        )
    notes["uneven-steps"] = (
        f"the time steps are uneven ({steps.min():.4g} to {steps.max():.4g} s), so the filter "
        f"runs on samples interpolated at the median step of {step:.4g} s",
        {"shortest": float(steps.min()), "longest": float(steps.max()), "used": step},
    )
    # Through two samples that nearly coincide in time, a spline would swing wildly.
    kept = np.append(True, steps > step / 4)
    kept[np.flatnonzero(kept)[1:][-1:]], kept[-1] = False, True
    grid = np.linspace(0.0, times[-1], max(3, round(times[-1] / step) + 1))
    resampled = evaluate_spline(times[kept], fit_spline(times[kept], x[kept], 3), grid)[0]
    knots = fit_spline(grid, _low_pass(grid[1], resampled, settings, notes))
    return evaluate_spline(grid, knots, times)


def _low_pass(step: float, x: Floats, settings: Filter, notes: Notes) -> Floats:
    share, order = settings.cutoff * step, settings.order
    if share >= 0.5:
        share = 0.49
        notes["cutoff-lowered"] = (
            f"the cutoff of {settings.cutoff:g} Hz is not below half the rate of {1 / step:g} Hz, "
            f"so {share / step:g} Hz is used, which smooths next to nothing",
            {"cutoff": settings.cutoff, "rate": float(1 / step), "used": float(share / step)},
        )
    # The bilinear transform of each pair of the analogue filter's poles, and of the real one.
    k, sections = math.tan(math.pi * share), []
    for pair in range(order // 2):
        damping = 2 * k * math.sin(math.pi * (2 * pair + 1) / (2 * order))
        section = k * k, 2 * k * k, k * k, 2 * (k * k - 1), 1 - damping + k * k
        sections.append([each / (1 + damping + k * k) for each in section])
    if order % 2:
        sections.append([k / (1 + k), k / (1 + k), 0.0, (k - 1) / (1 + k), 0.0])
    decay = math.sin(2 * math.pi * share) * math.sin(math.pi / (2 * order))
    padding = math.ceil(_PADDING_DECAY / max(decay, 1 / len(x)))
    out = np.empty(x.shape)
    _fill_low_pass(np.array(sections), padding, np.require(x, np.float64, ["C", "A", "W"]), out)
    return out


@kernel
def _fill_low_pass(sections: Floats, padding: int, x: Floats, out: Floats) -> None:
    """Run second-order ``sections``, rows of b0 b1 b2 a1 a2, forwards and backwards over ``x``.

    It is continued for ``padding`` frames each way by point reflection, as often as it takes.
    The line through its ends goes round the filter, which would only start up on it.
    """
    last, channels = len(x) - 1, x.shape[1]
    slope, work = np.empty(channels), np.empty((len(x) + 2 * padding, channels))
    for c in range(channels):
        slope[c] = (x[last, c] - x[0, c]) / last
    for i in range(len(work)):
        phase = (i - padding) % (2 * last)
        source, sign = (phase, 1.0) if phase <= last else (2 * last - phase, -1.0)
        for c in range(channels):
            work[i, c] = sign * (x[source, c] - x[0, c] - source * slope[c])
    for start, stop, direction in ((0, len(work), 1), (len(work) - 1, padding - 1, -1)):
        for k in range(len(sections)):
            b0, b1, b2 = sections[k, 0], sections[k, 1], sections[k, 2]
            a1, a2 = sections[k, 3], sections[k, 4]
            near, far = np.zeros(channels), np.zeros(channels)
            for i in range(start, stop, direction):
                row = work[i]
                for c in range(channels):
                    given = row[c]
                    row[c] = result = b0 * given + near[c]
                    near[c] = b1 * given - a1 * result + far[c]
                    far[c] = b2 * given - a2 * result
    for i in range(len(x)):
        for c in range(channels):
            out[i, c] = work[padding + i, c] + x[0, c] + i * slope[c]
