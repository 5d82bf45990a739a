"""The objective of a path of poses, and Gauss-Newton steps down it.

    Σ misfit  +  Σ stiffness · acceleration² / 2  +  Σ drag · speed² / 2  +  Σ prior · distance² / 2

over the frames and the variables, in m², with a steep wall at each clamp.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.tracking import _band
from limbwork.tracking._misfit import Misfit, Observed, misfit
from limbwork.tracking._space import Space

_RIGID = 1e30  # the curvature that pins a frame
_LEAST_DAMPING, _ROUNDING = 1e-9, 1e-13


class Weights(NamedTuple):
    """Those of the objective. All but the cutoffs broadcast to (frames, variables)."""

    cutoffs: Floats  # (markers,) metres
    stiffness: Floats
    drag: Floats
    prior: Floats
    wall: Floats


class Point(NamedTuple):
    """A path with its cost and its derivatives."""

    q: Floats
    misfit: Misfit
    cost: Floats  # (frames,)
    gradient: Floats  # (frames, variables)
    ties: Floats  # what `_band.assemble` adds to the misfit's Hessians


@dataclass(frozen=True)
class Path:
    """The problem of some frames in a row, whose first ``pinned`` poses are given."""

    space: Space
    seen: Observed
    spacing: float  # the usual seconds from frame to frame, which the weights are for
    pinned: int = 0

    def at(self, q: Floats, weights: Weights, known: Misfit | None = None) -> Point:
        """Evaluate a path. Its misfit under these cutoffs may be ``known``."""
        space = self.space
        own = known or misfit(space.fit, q, self.seen, weights.cutoffs)
        cost, gradient, ties = self.roughness(q, weights)
        values, (distances, slopes) = q[:, space.columns], space.from_default(q)
        beyond = values - np.clip(values, space.lower, space.upper)
        prior = weights.prior * (own.sensitivity > 0)  # a gap is bridged, not relaxed
        cost += own.cost + (prior * distances + weights.wall / 2 * beyond * beyond).sum(axis=1)
        gradient += own.gradient + prior * slopes + weights.wall * beyond
        ties[0] += prior + weights.wall * (beyond != 0)
        return Point(q, own, cost, gradient, ties)

    def accelerations(self, q: Floats) -> Floats:
        """(frames - 2, variables)."""
        steps = np.diff(self.seen.times)[:, None]
        return np.diff(self.space.differences(q) / steps, axis=0) * (2 / (steps[1:] + steps[:-1]))

    def roughness(self, q: Floats, weights: Weights) -> tuple[Floats, Floats, Floats]:
        """The cost, the gradient and the ties of the speeds and the accelerations.

        Each belongs to the first of the frames that it joins, and has that frame's weights.
        """
        shape, rates = (len(q), len(self.space.columns)), 1 / np.diff(self.seen.times)[:, None]
        # Each counts for the time that it spans, where frames are missing.
        drag = np.broadcast_to(weights.drag, shape)[:-1] / (rates * self.spacing)
        stiffness = np.broadcast_to(weights.stiffness, shape)[:-2]
        stiffness = stiffness * 2 / ((1 / rates[1:] + 1 / rates[:-1]) * self.spacing)
        speeds = self.space.differences(q) * rates
        gains = np.diff(speeds, axis=0)
        cost, slopes, pushes = np.zeros(len(q)), drag * speeds, stiffness * gains
        cost[:-1] = (slopes * speeds).sum(axis=1) / 2
        cost[:-2] += (pushes * gains).sum(axis=1) / 2
        slopes[1:] += pushes
        slopes[:-1] -= pushes
        ties, drag = np.zeros((3, *shape)), drag * rates**2
        ties[0, :-1] = drag
        ties[0, 1:] += drag
        ties[1, :-1] = -drag
        shares = rates[:-1], -rates[:-1] - rates[1:], rates[1:]
        for first in range(3):
            for second in range(first, 3):
                tie = stiffness * (shares[first] * shares[second])
                ties[second - first, first : first + len(tie)] += tie
        return cost, self.space.through_differences(q, slopes * rates), ties

    def band(self, point: Point, extra: Floats | float) -> Floats:
        """The system at a point, with more on its diagonal."""
        ties, space = point.ties.copy(), self.space
        least = _LEAST_DAMPING * (space.fit.size / space.units) ** 2
        ties[0] += extra + least + _ROUNDING * ties[0]
        ties[0, : self.pinned] = _RIGID
        return _band.assemble(space.fit.variables, point.misfit.hessian, ties)

    def step(self, point: Point, damping: Floats | float) -> Floats | None:
        """(frames, variables) towards the minimum; None if the system needs more ``damping``."""
        band = self.band(point, point.misfit.stiffening + damping)
        return _band.solve(band, -point.gradient) if _band.factorize(band) else None
