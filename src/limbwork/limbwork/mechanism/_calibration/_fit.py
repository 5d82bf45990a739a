"""Robust least squares for a geometry's changes and a lag, and what the log can't tell apart.

The joints are predicted from the motors, whose encoders are by far the better sensor. Everything
is in radians or levers. The last unknown is the lag in seconds, beyond that of the frames.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.mechanism._calibration._frames import Frames
from limbwork.mechanism._calibration._geometry import KINDS, Geometry
from limbwork.mechanism._check import MOST_ROD_RESIDUAL

_MOST_UNCERTAINTY = MOST_ROD_RESIDUAL  # a drawing is as good as that
_MOST_OFFSET_UNCERTAINTY = math.radians(2)
_PRIOR = 0.1  # levers: how far a dimension may be off, while the noise is being measured
_LEAST_NOISE, _LEAST_OUTLIER, _OUTLIER = 1e-9, 2e-3, 5.0  # the last in standard deviations
_STEP = 1e-6
_SAME_EFFECT = 1e-5  # the sine of the angle between two effects that only rounding tells apart
_NO_POSE = 1.0  # the residual that stands for motors which fit none


class Fit:
    """The state of a fit: ``x`` are the unknowns, and ``noise`` (measured,) standard deviations."""

    def __init__(self, geometry: Geometry, frames: Frames, measured: NDArray[np.bool_]) -> None:
        self.geometry, self.frames, self.measured = geometry, frames, measured
        self.x = np.zeros(len(geometry.parameters) + 1)
        self.noise = np.ones(measured.sum())

    def residuals(self, x: Floats, frames: Frames | None = None) -> Floats:
        """(frames, measured), or NaN."""
        geometry, frames = self.geometry, frames or self.frames
        motors = frames.motors - x[-1] * frames.motor_speeds
        joints = geometry.joints(x[:-1] * geometry.units, motors, frames.joints)
        return np.asarray((frames.joints - joints) / geometry.joint_units)[:, self.measured]

    def inliers(self, residuals: Floats) -> NDArray[np.bool_]:
        """(frames,)."""
        bound = np.maximum(_OUTLIER * self.noise, _LEAST_OUTLIER)
        return np.asarray((np.abs(residuals) < bound).all(axis=1))

    def solve(self, free: Sequence[int], *, loosely: bool = False) -> None:
        """Fit these unknowns. ``loosely`` pulls them towards 0, so that any of them may be free."""
        from scipy.optimize import least_squares

        free, lag = list(free), len(self.x) - 1
        kinds = [*(each.kind for each in self.geometry.parameters), "offsets"]
        pull = np.diag([loosely * (kinds[i] != "offsets") / _PRIOR for i in free])

        def scaled(values: Floats, spread: Floats) -> Floats:
            x = self.x.copy()
            x[free] = values
            found = np.nan_to_num(self.residuals(x), nan=_NO_POSE) / spread
            return np.concatenate([found.ravel(), pull @ values * self.noise[0] / spread[0]])

        def slopes(values: Floats, spread: Floats) -> Floats:
            x = self.x.copy()
            x[free] = values
            found = self._slopes(x, free) / spread[:, None]
            return np.vstack([found.reshape(-1, len(free)), pull * self.noise[0] / spread[0]])

        for _ in range(6 if free else 0):
            self._measure_noise(len(free))
            before, spread = self.noise, np.maximum(2.5 * self.noise, _LEAST_OUTLIER / 20)
            self.x[free] = least_squares(
                scaled, self.x[free], slopes, loss="cauchy", args=(spread,), ftol=1e-6, max_nfev=25
            ).x
            self._measure_noise(len({*free} - {lag}))
            if (self.noise > 0.7 * before).all():
                break
        self._measure_noise(len(free))

    def _measure_noise(self, unknowns: int) -> None:
        sizes = np.abs(np.nan_to_num(self.residuals(self.x), nan=_NO_POSE))
        share = max(1 - unknowns / sizes.size, 0.1)  # what is fitted looks quieter than it is
        self.noise = np.maximum(1.4826 * np.median(sizes, axis=0) / math.sqrt(share), _LEAST_NOISE)

    def _slopes(self, x: Floats, free: Sequence[int]) -> Floats:
        """(frames, measured, free)."""
        here, steps = self.residuals(x), _STEP * np.eye(len(x))[list(free)]
        return np.nan_to_num(np.stack([self.residuals(x + h) - here for h in steps], -1) / _STEP)

    def effects(self, unknowns: int) -> Floats:
        """(rows, all unknowns) E, such that EᵀE is the information that the inliers hold."""
        residuals = self.residuals(self.x)
        kept = self.inliers(residuals)
        share = max(1 - unknowns / max(residuals[kept].size, 1), 0.1)
        noise = np.maximum(_effective_noise(residuals[kept]) / math.sqrt(share), _LEAST_NOISE)
        slopes = self._slopes(self.x, range(len(self.x)))[kept]
        slopes[..., np.abs(slopes).max(axis=(0, 1), initial=0) < _SAME_EFFECT] = 0.0
        return np.asarray(slopes / noise[:, None]).reshape(-1, len(self.x))


def _effective_noise(residuals: Floats) -> Floats:
    """(measured,) the white noise that would tell as little: errors that drift don't average out.

    It is found from the means of stretches of the log (batch means).
    """
    variance = np.mean(residuals**2, axis=0)
    if len(residuals) >= 64:
        means = np.array([each.mean(axis=0) for each in np.array_split(residuals, 16)])
        shared = np.maximum(np.sum(means[1:] * means[:-1], axis=0), 0)  # by neighbours
        drift = (np.sum(means**2, axis=0) + 2 * shared) / (16 - 3)
        variance = np.maximum(variance, len(residuals) / 16 * drift)
    return np.asarray(np.sqrt(variance))


def uncertainties(effects: Floats, free: Sequence[int]) -> Floats:
    """(free,) standard deviations; infinite if they can't be told apart."""
    own = effects[:, list(free)]
    sizes = np.linalg.norm(own, axis=0)
    if free and sizes.all() and len(own) >= len(free):
        _, values, axes = np.linalg.svd(own / sizes, full_matrices=False)
        if values[-1] > _SAME_EFFECT:
            return np.asarray(np.linalg.norm(axes / values[:, None], axis=0) / sizes)
    return np.full(len(free), math.inf)


def determined(geometry: Geometry, effects: Floats, among: list[int], also: list[int]) -> list[int]:
    """As many of the parameters as can be fitted together, and with the unknowns ``also``.

    They are taken kind by kind, and of a kind first the one that leaves the others most certain.
    """
    parameters, square = geometry.parameters, np.asarray(np.linalg.qr(effects, mode="r"))
    bounds = np.array([*(_MOST_UNCERTAINTY / geometry.units), math.inf])
    bounds[[i for i, x in enumerate(parameters) if x.kind == "offsets"]] = _MOST_OFFSET_UNCERTAINTY
    chosen = list(also)

    def worst(i: int) -> float:
        return float(
            np.nan_to_num(uncertainties(square, [*chosen, i]) / bounds[[*chosen, i]]).max()
        )

    for kind in KINDS:
        waiting = [i for i in among if parameters[i].kind == kind]
        with np.errstate(invalid="ignore"):
            while waiting and 2 * len(chosen) < len(effects):
                if worst(best := min(waiting, key=worst)) > 1:
                    break
                chosen.append(best)
                waiting.remove(best)
    return sorted(chosen[len(also) :])


def alike(effects: Floats, chosen: list[int], left: int) -> list[int]:
    """The fitted unknowns that between them do what one that was left out would, if there are."""
    own, others = effects[:, left], effects[:, chosen]
    if not own.any() or not chosen:
        return []
    weights = np.linalg.lstsq(others, own, rcond=None)[0]
    if np.linalg.norm(others @ weights - own) > 0.3 * np.linalg.norm(own):
        return []
    shares = np.abs(weights) * np.linalg.norm(others, axis=0)
    return [chosen[i] for i in np.argsort(-shares)[:4] if shares[i] > 0.15 * shares.max()]
