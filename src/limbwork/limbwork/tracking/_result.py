"""The fit of a whole recording, and what is doubtful about it."""

import collections
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, runs
from limbwork.errors import listed
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._tracker import Flags

_JUMP, _JUMP_RATE = 0.5, 30.0  # rad, and rad/s: a jump exceeds both
_ON_LIMIT = 1e-9
_OFTEN_ON_LIMIT = 0.25
_POOR_FIT = 0.1  # of the markers' distance from their centre


class Jump(NamedTuple):
    """A change of an angle, in radians, from the frame before ``time`` to the frame at it."""

    coordinate: str
    time: float
    change: float


class Limits(NamedTuple):
    """The clamps of a model's coordinates; infinite where there is none."""

    lower: Floats
    upper: Floats

    @classmethod
    def of(cls, model: Model) -> "Limits":
        free = -math.inf, math.inf
        ends = [
            (c.lower, c.upper) if c.clamped and not c.locked else free for c in model.coordinates
        ]
        return cls(*np.transpose(ends))

    def reached(self, q: Floats) -> Flags:
        return (q <= self.lower + _ON_LIMIT) | (q >= self.upper - _ON_LIMIT)


@dataclass(frozen=True, eq=False)
class Tracking:
    """A model's poses over a recording, and how well they fit.

    Attributes:
        model: The model, less the clamps that were taken off.
        motion: Every coordinate, the coupled and locked ones included, in radians and metres.
        fitted: Where the model has the markers that were used, in metres.
        errors: Metres from there to the measured markers; NaN where one is hidden.
        objective: (frames,) the value that was minimised, in m².
        converged: (frames,) the pose is a minimum.
        spikes: (frames,) some limb fits far worse than it lately did.
        empty: (frames,) no marker was visible, so the pose is that of the last frame with one,
            or else of the first.
        held: (frames, coordinates) no visible marker or task depends on the coordinate, so that it
            has kept its last value.
        missing: Markers that were to be fitted, but that the recording never shows or the model
            lacks.
        ignored: The recording's other markers.
    """

    model: Model
    motion: Series
    fitted: Series
    errors: Series
    objective: Floats
    converged: Flags
    spikes: Flags
    empty: Flags
    held: Flags
    missing: tuple[str, ...]
    ignored: tuple[str, ...]

    @property
    def used(self) -> tuple[str, ...]:
        """The markers that were fitted."""
        return self.errors.names

    @property
    def rms(self) -> Floats:
        """(frames,) the unweighted RMS error in metres of the visible markers; NaN with none."""
        return root_mean_square(self.errors.values, axis=1)

    @property
    def marker_rms(self) -> dict[str, float]:
        """Each used marker's RMS error in metres, over the frames that show it."""
        values = root_mean_square(self.errors.values, axis=0)
        return dict(zip(self.used, values.tolist(), strict=True))

    @property
    def jumps(self) -> tuple[Jump, ...]:
        """In order of time, the changes of over 0.5 rad in one frame that also pass 30 rad/s."""
        gains = {"translational": 0.0, "quaternion": 2.0}
        gain = [gains.get(each.kind, 1.0) for each in self.model.coordinates]
        times, changes = self.motion.times, np.diff(self.motion.values, axis=0) * gain
        large = np.abs(changes) > np.maximum(_JUMP, _JUMP_RATE * np.diff(times))[:, None]
        return tuple(
            Jump(self.motion.names[i], float(times[n + 1]), float(changes[n, i]))
            for n, i in np.argwhere(large)
        )

    @property
    def limit_shares(self) -> dict[str, float]:
        """The share of the frames that each coordinate spends on a clamp, if it spends any."""
        shares = (Limits.of(self.model).reached(self.motion.values) & ~self.held).mean(axis=0)
        return {self.motion.names[i]: float(shares[i]) for i in np.flatnonzero(shares)}

    def doubts(self) -> list[str]:
        """What needs a look before the motion is trusted, as sentences with their remedies."""
        found = []
        if self.missing:
            found.append(
                f"{len(self.missing)} markers are not in both the model and the recording, and "
                f"were left out: {listed(self.missing)}"
            )
        for frames, what in (
            (self.empty, "show no marker, and repeat a neighbouring pose"),
            (~self.converged & ~self.empty, "did not converge"),
            (self.spikes, "fit far worse than those before; look for swapped or stray markers"),
        ):
            if frames.any():
                found.append(
                    f"{frames.sum()} of {len(frames)} frames ({self._spans(frames)}) {what}"
                )
        if self.empty.all():
            return found
        held = self.held[~self.empty].mean(axis=0)
        if held.any():
            shares = {self.motion.names[i]: float(held[i]) for i in np.flatnonzero(held)}
            found.append(
                f"held for want of a visible marker, in these frames: {shares_in_words(shares)}"
            )
        typical, size = np.nanmedian(self.rms), math.sqrt(self.fitted.values[0].var(axis=0).sum())
        if typical > _POOR_FIT * size > 0:
            worst = sorted(self.marker_rms.items(), key=lambda item: -item[1])[:3]
            found.append(
                f"the fit is poor, with a marker RMS of {1e3 * typical:.3g} mm (worst: "
                f"{listed(f'{name} {1e3 * error:.3g} mm' for name, error in worst)}); check the "
                "labels, and that the model is scaled to this subject and free to reach them"
            )
        if jumps := self.jumps:
            counts = collections.Counter(jump.coordinate for jump in jumps)
            first = {jump.coordinate: jump for jump in reversed(jumps)}
            each = (
                f"{name} by {math.degrees(first[name].change):.0f}° at {first[name].time:.6g} s"
                + f" and {count - 1} more" * (count > 1)
                for name, count in counts.items()
            )
            found.append(
                f"angles jump between frames: {listed(each)}. Gimbal lock, noise on a straight "
                "limb (see --steadiness) or a clamp (see --unclamp) can do that"
            )
        if often := {k: v for k, v in self.limit_shares.items() if v >= _OFTEN_ON_LIMIT}:
            found.append(
                f"on a limit, in these frames: {shares_in_words(often)}; if the subject did go "
                "further, widen the range or give --unclamp"
            )
        return found

    def _spans(self, frames: Flags) -> str:
        spans = self.motion.times[runs(frames) - (0, 1)]
        return listed(f"{a:.6g} s" if a == b else f"{a:.6g} to {b:.6g} s" for a, b in spans)


def root_mean_square(errors: Floats, axis: int) -> Floats:
    """Over the values that are not NaN; NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(errors * errors, axis=axis) / (~np.isnan(errors)).sum(axis=axis))


def shares_in_words(shares: dict[str, float]) -> str:
    """Names with their percentages, the largest first."""
    ordered = sorted(shares.items(), key=lambda item: -item[1])
    return listed(f"{name} {max(100 * share, 1):.0f} %" for name, share in ordered)
