"""What differentiating makes of a motion's noise, and of its ends."""

import functools
import math

import numpy as np
from numpy.typing import NDArray

from limbwork._core import CODES, Floats, accepting, describe_runs, runs, warn
from limbwork.dynamics._equations import mass_matrix
from limbwork.errors import option
from limbwork.filters import Filter, differentiate
from limbwork.model import Model

_FRAMES_LOOKED_AT, _FEWEST_FRAMES = 1000, 12
_FOURTH_DIFFERENCE = math.sqrt(70)  # its RMS, for white noise of 1
_DOMINANT = 0.5  # of the mean square
_HARMLESS = 0.1  # m/s², at the model's radius of gyration
_WILD = 1.5  # times the largest within


def _filter_ends(times: Floats, q: Floats, filter: Filter) -> NDArray[np.bool_]:
    """(frames,) the ends, and the edges of gaps, where a filter has data on one side alone."""
    step = (times[-1] - times[0]) / max(len(times) - 1, 1)
    reach = {"spline": 2, "central": filter.window, "savgol": filter.window // 2}.get(filter.method)
    reach = math.ceil(0.5 / (filter.cutoff * step)) if reach is None else reach
    ends = np.ones(len(times), bool)
    for start, stop in runs(np.isfinite(q.sum(axis=1))):
        ends[start + reach : max(stop - reach, 0)] = False
    return ends


@np.errstate(all="ignore")
def check_noise(
    model: Model, times: Floats, raw: Floats, qdd: Floats, filter: Filter, *, blank: bool
) -> NDArray[np.bool_]:
    """Report noise that dominates the accelerations, and return the filter's ends, (frames,).

    The noise is what the fourth differences show. Both are weighed as the moments that they need.

    Args:
        times: The clock that the filter worked on.
        raw, qdd: The coordinates before the filter, and their accelerations.
        blank: Make ``qdd`` NaN at ends that the noise has blown up.
    """
    moving = [(i, x.kind) for i, x in enumerate(model.coordinates) if x.dof is not None]
    turns = [dof for dof, (_, kind) in enumerate(moving) if kind == "rotational"]
    ends = _filter_ends(times, raw, filter)
    within = max(runs(~ends), key=lambda run: run[1] - run[0], default=(0, 0))
    rows = slice(within[0], min(within[1], within[0] + _FRAMES_LOOKED_AT))
    if rows.stop - rows.start < _FEWEST_FRAMES or not turns or not model.total_mass:
        return ends
    inertia = mass_matrix(model, raw[rows.start])[turns]
    stamps, step = times[rows], float(np.ptp(times[rows])) / (rows.stop - rows.start - 1)
    rough = np.diff(raw[rows, [i for i, _ in moving]], axis=0)
    rough -= 2 * np.pi * np.round(rough / (2 * np.pi))  # a wrap is no noise
    rough[:, [kind == "quaternion" for _, kind in moving]] = 0
    for order in range(1, 5):  # divided differences, as the steps may be uneven
        rough *= (order * step / (stamps[order:] - stamps[:-order]))[:, None]
        rough = np.diff(rough, axis=0) if order < 4 else rough
    noise = _rms(rough @ inertia.T) / _FOURTH_DIFFERENCE * _gain(filter, float(f"{step:.2g}"))
    harmless = _HARMLESS * math.sqrt(max(model.total_mass * inertia[:, turns].max(), 0))
    noisy = noise > harmless and noise**2 > _DOMINANT * _rms(qdd[rows] @ inertia.T) ** 2
    if noisy:
        message = (
            f"noise dominates the accelerations by {filter}, and adds about {noise:.2g} N·m RMS to "
            f"the moments; smooth the motion more, as with {option('cutoff', '6')}"
        )
        warn("noise", message, moment=noise)
    if filter.method in ("central", "savgol"):  # these extrapolate
        sizes = np.nan_to_num(np.linalg.norm(qdd @ inertia.T, axis=1))
        if noisy or sizes[ends].max() > _WILD * sizes[~ends].max() + harmless:
            qdd[ends & blank] = np.nan
            message = (
                f"{filter} can't be trusted {describe_runs(ends, times)}, so the forces there "
                f"{'are NaN' if blank else 'mean little'}; record more on each side, or give "
                f"{option('cutoff')}"
            )
            warn("ends", message, frames=int(ends.sum()))
    return ends


def _rms(moments: Floats) -> float:
    """Without the largest tenth of the frames: one jump is no noise."""
    squares = np.sort((moments * moments).sum(axis=1))
    return math.sqrt(squares[: -len(squares) // 10].mean())


@functools.lru_cache(maxsize=16)
def _gain(filter: Filter, step: float) -> float:
    """The RMS of the second derivative of white noise of 1: the norm of the impulse response."""
    half = (
        filter.window
        + 16
        + (min(math.ceil(4 / (filter.cutoff * step)), 10**5) if filter.cutoff else 0)
    )
    ticks = np.arange(-half, half + 1)
    with accepting(*CODES):
        return float(
            np.linalg.norm(differentiate(step * ticks, 1.0 * (ticks == 0), filter=filter)[2])
        )
