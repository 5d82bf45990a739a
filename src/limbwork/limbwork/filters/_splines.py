"""Natural splines through (frames, channels) samples that have no gaps."""

import numpy as np

from limbwork._core import Floats
from limbwork.filters._kernels import fill_between, fill_cubic, fill_quintic

Derivatives = tuple[Floats, Floats, Floats]  # values, and their first and second derivatives

_MARGIN = 40  # knots; a sample further off than this changes a spline by under 1e-14


def fit_spline(times: Floats, x: Floats, degree: int = 5) -> Derivatives:
    """The spline at its two or more knots, which fixes it everywhere."""
    x = np.require(x, np.float64, ["C", "A", "W"])
    rate, change = np.zeros(x.shape), np.zeros(x.shape)
    fill = fill_quintic if degree == 5 and len(x) > 2 else fill_cubic
    fill(np.diff(times), x, rate, change)
    return x, rate, change


def evaluate_spline(times: Floats, knots: Derivatives, at: Floats) -> Derivatives:
    """The spline between its knots."""
    pieces = np.searchsorted(times[1:-1], at, side="right").astype(np.int64)
    out = np.empty((3, len(at), knots[0].shape[1]))
    fill_between(np.diff(times), *knots, pieces, at - times[pieces], out)
    return out[0], out[1], out[2]


def knots_near(times: Floats, at: Floats) -> slice:
    """The knots that have a say in a spline's values at the times ``at``."""
    first, last = np.searchsorted(times, [np.fmin.reduce(at), np.fmax.reduce(at)])
    return slice(max(0, first - _MARGIN), last + _MARGIN)
