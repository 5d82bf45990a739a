"""OpenSim's GCVSpline: the natural splines of Woltring, smoothed as by Craven and Wahba."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError
from limbwork.model import Function

_MOST_SMOOTHED = 500
_MOST_DOUBLINGS = 50


def gcv_spline(x: Floats, y: Floats, half_order: float, variance: float) -> Function:
    """The natural spline of degree ``2 * half_order - 1``.

    Beyond the ends it is a polynomial of degree ``half_order - 1``. With a ``variance`` of 0 it
    passes through the points. Above 0 it smooths noise of that variance, and below 0 noise whose
    variance is found by cross-validation.
    """
    if half_order not in (1, 2, 3, 4):
        raise LimbworkError(f"half_order must be 1, 2, 3 or 4, not {half_order:g}")
    order = int(half_order)
    if x.shape != y.shape or len(x) < 2 * order or not (x[1:] > x[:-1]).all():
        raise LimbworkError(f"it needs {2 * order} or more x, increasing, and one y for each")
    if variance and len(x) > _MOST_SMOOTHED:
        problem = f"more than the limit of {_MOST_SMOOTHED} points to smooth"
        raise LimbworkError(f"{problem}; smooth them first, and set error_variance to 0")
    span = x[-1] - x[0]
    unit = (x - x[0]) / span  # which keeps the end conditions of one size with the rest
    try:
        spline = _natural(unit, _smoothed(x, y, order, variance) if variance else y, order)
    except ValueError:
        raise LimbworkError("no spline can be fitted; check the size of its numbers") from None
    powers = range(2 * order)
    terms = np.transpose([spline(unit, k) / (math.factorial(k) * span**k) for k in powers])
    pieces = np.c_[x, terms][[0, *range(len(x))]]
    pieces[[0, -1], 1 + order :] = 0.0
    return Function((pieces,))


def _natural(x: Floats, y: Floats, order: int) -> Any:
    from scipy.interpolate import make_interp_spline  # slower to import than a model is to load

    flat = [(k, np.zeros(y.shape[1:])) for k in range(order, 2 * order - 1)]
    return make_interp_spline(x, y, 2 * order - 1, bc_type=(flat, flat) if flat else None)


def _smoothed(x: Floats, y: Floats, order: int, variance: float) -> Floats:
    """The smoothing spline's values at the knots, from the modes of its roughness."""
    from scipy.optimize import minimize_scalar

    nodes, weights = np.polynomial.legendre.leggauss(order)
    unit = (x - x[0]) / (span := x[-1] - x[0])
    half = np.diff(unit)[:, None] / 2
    samples = (unit[:-1, None] + half * (1 + nodes)).ravel()
    bends = _natural(unit, np.eye(len(x)), order)(samples, order)
    _, sizes, modes = np.linalg.svd(np.sqrt(half * weights).reshape(-1, 1) * bends, False)
    stiffness, modes = sizes[: len(x) - order] ** 2, modes[: len(x) - order]
    amounts = modes @ y

    def removed(weight: float) -> Floats:
        return 1 / (1 + 1 / (weight * stiffness))

    def risk(weight: float) -> float:
        residual, freedom = ((removed(weight) * amounts) ** 2).sum(), removed(weight).sum()
        return residual - 2 * variance * freedom if variance > 0 else residual / freedom**2

    # The risk may have several minima. OpenSim's is the one downhill of Woltring's first guess.
    weight = _first_guess(x, order) / span ** (2 * order - 1)
    factor = 0.5 if risk(weight) <= risk(2 * weight) else 2.0
    for _ in range(_MOST_DOUBLINGS):
        if risk(weight * factor) > risk(weight):
            break
        weight *= factor
    options = {"xatol": 1e-9 * weight}
    best = minimize_scalar(risk, bounds=(weight / 2, weight * 2), method="bounded", options=options)
    if removed(best.x).min() > 0.99:
        problem = f"a GCVSpline is smoothed down to a polynomial of degree {order - 1}, where"
        problem += " OpenSim's has rounding errors and may differ; lower its error_variance"
        warn("spline-flattened", problem, variance=variance)
    return y - (removed(best.x) * amounts) @ modes


def _first_guess(x: Floats, order: int) -> float:
    """The size of the natural B-splines at the knots, over that of their jumps there."""
    values, jumps, degree = 0.0, 0.0, 2 * order - 1
    for j in range(len(x)):
        knots = x[max(j - order, 0) : j + order + 1]
        weights = 1 / (knots[:, None] - knots + np.eye(len(knots))).prod(axis=1)
        weights *= np.ptp(knots) if len(knots) > 2 * order else 1.0
        ahead = (knots - knots[:, None]) * (1 if j < order else -1)
        values += np.abs(np.maximum(ahead, 0) ** degree @ weights).sum()
        jumps += math.factorial(degree) * np.abs(weights).sum()
    return values / jumps
