"""Functions of one coordinate, which drive joints and couplers."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError
from limbwork.model._frozen import Frozen

MAX_DEGREE = 30


@dataclass(frozen=True, eq=False)
class Function(Frozen):
    """A function of one number: piecewise polynomials, applied one after the other.

    Attributes:
        stages: Each is (pieces, 2 + degree). A row holds the x at which the piece starts, then its
            coefficients in powers of the distance from there, lowest first. The first piece also
            covers everything to its left.
    """

    stages: tuple[Floats, ...]

    def __post_init__(self) -> None:
        super().__post_init__()
        if not all(np.isfinite(stage).all() for stage in self.stages):
            raise LimbworkError("a function's coefficients must be finite; check its numbers")

    @classmethod
    def linear(cls, slope: float = 1.0, intercept: float = 0.0) -> "Function":
        """``slope * x + intercept``; a constant if the slope is 0."""
        return _straight_line(float(slope) + 0.0, float(intercept) + 0.0)  # with no -0.0

    @classmethod
    def polynomial(cls, coefficients: ArrayLike) -> "Function":
        """A polynomial, with the highest power's coefficient first."""
        rising = as_floats("coefficients", coefficients).ravel()[::-1]
        if not 1 <= len(rising) <= MAX_DEGREE + 1:
            raise LimbworkError(f"a polynomial takes 1 to {MAX_DEGREE + 1} coefficients")
        return cls((np.array([[0.0, *rising, *[0.0] * (len(rising) == 1)]]),))

    @classmethod
    def spline(cls, x: ArrayLike, y: ArrayLike, *, cubic: bool = True) -> "Function":
        """The curve through points, which goes on straight beyond the first and the last.

        Args:
            x, y: (points,) with x increasing.
            cubic: The spline of Forsythe, Malcolm and Moler (OpenSim's SimmSpline), whose third
                derivative at each end is that of the cubic through the four points there.
                Otherwise straight lines join the points.
        """
        x, y = as_floats("x", x), as_floats("y", y)
        if x.ndim != 1 or x.shape != y.shape or len(x) < 2 or not (x[1:] > x[:-1]).all():
            raise LimbworkError("a spline needs two or more x, increasing, and one y for each")
        with np.errstate(all="ignore"):
            step = x[1:] - x[:-1]
            chord = (y[1:] - y[:-1]) / step
            bend = _half_curvatures(x, step, chord) if cubic and len(x) > 2 else np.zeros(len(x))
            # Between the two straight ends lie the pieces from each knot to the next.
            pieces = np.zeros((len(x) + 1, 5))
            pieces[1:, 0], pieces[1:, 1], pieces[1:-1, 3] = x, y, bend[:-1]
            pieces[1:-1, 2] = chord - step * (2 * bend[:-1] + bend[1:]) / 3
            pieces[1:-1, 4] = (bend[1:] - bend[:-1]) / (3 * step)
            pieces[-1, 2] = chord[-1] + step[-1] * (bend[-2] + 2 * bend[-1]) / 3
        pieces[0, :3] = pieces[1, :3]
        return cls((pieces,))

    @functools.cached_property
    def line(self) -> tuple[float, float] | None:
        """Slope and intercept, if this is a straight line."""
        if len(self.stages) > 1 or self.stages[0].shape != (1, 3):
            return None
        return float(self.stages[0][0, 2]), float(self.stages[0][0, 1])

    def then(self, outer: "Function") -> "Function":
        """``outer(self(x))``."""
        with np.errstate(all="ignore"):
            if self.line is not None and self.line[0] == 0:
                return Function.linear(0.0, float(outer(self.line[1])))
            if outer.line is None:
                return Function(outer.stages if self.line == (1, 0) else self.stages + outer.stages)
            last = self.stages[-1].copy()
            last[:, 1:] *= outer.line[0]
            last[:, 1] += outer.line[1]
        return Function((*self.stages[:-1], last))

    def __call__(self, x: ArrayLike) -> Floats:
        """The values at ``x``, of any shape."""
        value = as_floats("x", x)
        for stage in self.stages:
            piece = stage[np.searchsorted(stage[1:, 0], value, side="right")]
            distance, value = value - piece[..., 0], piece[..., -1]
            for column in range(stage.shape[1] - 2, 0, -1):
                value = value * distance + piece[..., column]
        return value


@functools.lru_cache(maxsize=1024)
def _straight_line(slope: float, intercept: float) -> Function:
    """Shared, as a model has hundreds of the same few."""
    return Function((np.array([[0.0, intercept, slope]]),))


def _half_curvatures(x: Floats, step: Floats, chord: Floats) -> Floats:
    """Half the second derivative at each knot, from the spline's tridiagonal system."""
    steps, turns = step.tolist(), chord[1:] - chord[:-1]
    diagonal = [-steps[0], *(2 * (step[:-1] + step[1:])).tolist(), -steps[-1]]
    right = [0.0, *(3 * turns).tolist(), 0.0]
    if len(x) > 3:
        second = turns / (x[2:] - x[:-2])
        right[0] = float(3 * step[0] ** 2 * ((second[1] - second[0]) / (x[3] - x[0])))
        right[-1] = float(-3 * step[-1] ** 2 * ((second[-1] - second[-2]) / (x[-1] - x[-4])))
    # Eliminated here because importing scipy.linalg takes longer than loading a whole model.
    try:
        for i, each in enumerate(steps):
            ratio = each / diagonal[i]
            diagonal[i + 1] -= ratio * each
            right[i + 1] -= ratio * right[i]
        right[-1] /= diagonal[-1]
        for i in reversed(range(len(steps))):
            right[i] = (right[i] - steps[i] * right[i + 1]) / diagonal[i]
    except ZeroDivisionError:
        return np.full(len(x), np.nan)
    return np.array(right)
