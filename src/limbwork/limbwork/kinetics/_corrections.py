"""The least smooth correction of a path that keeps a linear residual small.

A correction is a quintic B-spline for each of n coordinates, and p constants. Each frame touches
six knots, so the normal equations are a band with a border, whose cost is linear in the frames.
"""

import math
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.filters import true_times

_SPAN = 6  # knots that a frame touches
_QUINTIC = (
    np.array(
        [
            [1, 26, 66, 26, 1, 0],
            [-5, -50, 0, 50, 5, 0],
            [10, 20, -60, 20, 10, 0],
            [-10, 20, 0, -20, 10, 0],
            [5, -20, 30, -20, 5, 0],
            [-1, 5, -10, 10, -5, 1],
        ]
    )
    / 120
)
_KNOTS_APART = 0.01  # s, to the nearest frame
_JERK = 2.0  # the jerk outweighs the acceleration from so many times `hertz` on
_NATURAL = 1e6  # what a third or a fourth derivative at an end costs, times the usual
_RIDGE = 1e-12  # of the usual diagonal: knots between rows that are missing have nothing else
# Of the limit. The accelerations of the last frames at each end are tied to their neighbours', and
# a stiff limit there would bend the whole path instead.
_STIFFNESS, _AT_AN_END, _END = 1e4, 1e3, 3
_PULL, _RELAXATION, _ROUNDS = 30.0, 1.7, 10  # ADMM's rho and alpha, and its rounds in a step


class Spline:
    """Even knots, on frames. With natural ends, a motion's own spline reproduces it exactly."""

    def __init__(self, times: Floats) -> None:
        times = true_times(times)
        frame = float(np.median(np.diff(times)))
        step = frame * max(1, round(_KNOTS_APART / frame))
        place = (times - times[0]) / step
        self.pieces = pieces = math.ceil(place[-1] - 1e-6)
        piece = np.minimum((place + 1e-6).astype(int), pieces - 1)
        powers = (place - piece)[:, None] ** np.arange(_SPAN)
        derive = np.diag(np.arange(1.0, _SPAN), 1)
        rates = np.stack([powers @ np.linalg.matrix_power(derive, i) for i in range(5)], axis=1)
        self.knots, self.touched = pieces + _SPAN - 1, piece[:, None] + np.arange(_SPAN)
        # (frames, derivatives, span): the value and the derivatives of each touched knot's function
        self._rates = rates[:, :4] @ _QUINTIC / step ** np.arange(4)[:, None]
        self.basis = self._rates[:, :3]
        self._ends = rates[[0, -1], 3:] @ _QUINTIC * (frame / step) ** np.array([[3], [4]])
        firsts, counts = (
            np.searchsorted(piece, np.arange(pieces)),
            np.bincount(piece, minlength=pieces),
        )
        self._filled = np.arange(counts.max()) < counts[:, None]
        self._frames = np.where(self._filled, firsts[:, None] + np.arange(counts.max()), 0)

    def at_frames(self, knots: Floats) -> Floats:
        """(frames, n) of (knots, n) coefficients."""
        return np.asarray(np.einsum("fa,fan->fn", self.basis[:, 0], knots[self.touched]))

    def by_piece(self, values: Floats) -> Floats:
        """(frames, ...) as (pieces, the most frames in one, ...), filled up with zeros."""
        grouped = values[self._frames]
        grouped[~self._filled] = 0
        return grouped

    def blocks(self, metric: Floats, hertz: float) -> Floats:
        """(knots, n, span, n): each knot with itself and those after it, in Σ xᵀ·metric·x.

        x is the correction; also its acceleration, which counts as much at ``hertz``; and its
        jerk, or the joints' moments would get kinks.
        """
        pace = 2 * math.pi * hertz
        basis = self.by_piece(self._rates[:, [0, 2, 3]] / [[1], [pace**2], [_JERK * pace**3]])
        weights, metric = basis.swapaxes(2, 3) @ basis, self.by_piece(metric)
        weights[[0, -1], 0] += _NATURAL * self._ends.swapaxes(1, 2) @ self._ends
        pieces, _, n, _ = metric.shape
        blocks = np.zeros((self.knots, n, _SPAN, n))
        for a in range(_SPAN):
            blocks[a : a + pieces, :, : _SPAN - a] += np.einsum(
                "pfb,pfij->pibj", weights[:, :, a, a:], metric, optimize=True
            )
        return blocks


class Correction:
    """Minimises the cost of a correction, plus |r|² for each vector r of the residual, plus a stiff
    penalty where |r| passes a limit.

    The method is ADMM (Boyd et al. 2011), so the band is factorised once.

    Args:
        slopes: (frames, rows, 3, n) of the residual, by each coordinate and its two derivatives.
        by_constant: (frames, rows, p). A constant of 1 costs 1 in each frame that has slopes.
        blocks: The cost of the knots, from `Spline.blocks`. It is overwritten.
        parts: (rows,) the vector, counted from 0, that each row belongs to.
    """

    def __init__(
        self,
        spline: Spline,
        slopes: Floats,
        by_constant: Floats,
        blocks: Floats,
        parts: Sequence[int],
        limit: float,
    ) -> None:
        frames, rows, _, n = slopes.shape
        self._spline, self._by_constant, self._limit = spline, by_constant, limit
        self._together = np.equal.outer(parts, parts).astype(float)
        self._by_knot = (spline.basis.swapaxes(1, 2)[:, None] @ slopes).reshape(frames, rows, -1)
        self._grouped = spline.by_piece(self._by_knot).reshape(spline.pieces, -1, _SPAN * n)
        self.knots, self.constants = np.zeros((spline.knots, n)), np.zeros(by_constant.shape[2])
        self._linear, self._wanted, self._prices = np.zeros((3, frames, rows))
        self._stiffness = np.full((frames, 1), _AT_AN_END)
        self._stiffness[_END:-_END] = _STIFFNESS

        self._factor = self._factorised(blocks)
        self._border = self._to_knots(by_constant)
        self._across = self._divided(self._border)
        corner = np.einsum("fri,frj->ij", by_constant, by_constant) - self._border.T @ self._across
        counted = slopes.any(axis=(1, 2, 3)).sum()
        self._corner = np.linalg.inv(corner + counted / _PULL * np.eye(len(corner)))

    def improve(self, residual: Floats) -> float:
        """Step on from the true (frames, rows) residual; return the most that this changes it."""
        rest, start = residual - self._linear, self._linear
        for _ in range(_ROUNDS):
            self._fit(self._wanted - self._prices - rest)
            mixed = _RELAXATION * (rest + self._linear) + (1 - _RELAXATION) * self._wanted
            self._wanted = self._shrunk(mixed + self._prices)
            self._prices = self._prices + mixed - self._wanted
        return float(np.abs(self._linear - start).max())

    def sizes(self, residual: Floats) -> Floats:
        """(frames, rows) the length of the vector that each row belongs to."""
        return np.sqrt(residual**2 @ self._together)

    def _shrunk(self, residual: Floats) -> Floats:
        """The proximal step of the residual's cost."""
        size = np.maximum(self.sizes(residual), 1e-12)
        beyond = (_PULL + self._stiffness * self._limit / size) / (1 + _PULL + self._stiffness)
        return residual * np.minimum(_PULL / (1 + _PULL), beyond)

    def _fit(self, target: Floats) -> None:
        """Take the correction whose change of the residual is nearest to a target, for its cost."""
        knots = self._divided(self._to_knots(target[..., None]))[:, 0]
        own = np.tensordot(target, self._by_constant)
        self.constants = self._corner @ (own - knots @ self._border)
        self.knots = (knots - self._across @ self.constants).reshape(self.knots.shape)
        touched = self.knots[self._spline.touched].reshape(len(target), -1, 1)
        self._linear = (self._by_knot @ touched)[..., 0] + self._by_constant @ self.constants

    def _to_knots(self, columns: Floats) -> Floats:
        """(knots · n, k): the transposed Jacobian times (frames, rows, k) columns."""
        (count, n), pieces, k = self.knots.shape, self._spline.pieces, columns.shape[2]
        grouped = self._spline.by_piece(columns).reshape(*self._grouped.shape[:2], k)
        each = (self._grouped.swapaxes(1, 2) @ grouped).reshape(pieces, _SPAN, n, k)
        total = np.zeros((count, n, k))
        for a in range(_SPAN):
            total[a : a + pieces] += each[:, a]
        return total.reshape(count * n, k)

    def _factorised(self, blocks: Floats) -> Floats:
        from scipy.linalg import cholesky_banded

        (count, n), pieces = self.knots.shape, self._spline.pieces
        band = blocks.reshape(count, n, -1)
        band /= _PULL
        for a in range(_SPAN):
            later = self._grouped[..., a * n :]
            band[a : a + pieces, :, : later.shape[2]] += later[..., :n].swapaxes(1, 2) @ later
        for i in range(1, n):  # each row from its diagonal on, as LAPACK has it
            band[:, i, :-i], band[:, i, -i:] = band[:, i, i:], 0.0
        band[..., 0] += _RIDGE * np.median(band[..., 0])
        return np.asarray(cholesky_banded(band.reshape(count * n, -1).T, True, lower=True))

    def _divided(self, columns: Floats) -> Floats:
        from scipy.linalg import cho_solve_banded

        if not columns.size:
            return columns
        return np.asarray(cho_solve_banded((self._factor, True), columns, check_finite=False))
