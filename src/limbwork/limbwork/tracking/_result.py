"""The fit of a whole recording, and what is doubtful about it."""

import collections
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, describe_runs, doubt
from limbwork.errors import LimbworkWarning, listed, option
from limbwork.kinematics import marker_jacobians
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._tracker import Flags

_JUMP, _JUMP_RATE = 0.5, 30.0  # rad, and rad/s: a jump exceeds both
_ON_LIMIT = 1e-9
_OFTEN_ON_LIMIT = 0.25
_FAINT = 0.02  # of the sum of the squared levers of a coordinate's markers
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
        return _root_mean_square(self.errors.values, axis=1)

    @property
    def marker_rms(self) -> dict[str, float]:
        """Each used marker's RMS error in metres, over the frames that show it."""
        values = _root_mean_square(self.errors.values, axis=0)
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
        return _shares(self, Limits.of(self.model).reached(self.motion.values) & ~self.held)

    def doubts(self) -> list[str]:
        """What needs a look before the motion is trusted, as sentences with their remedies."""
        return [str(each) for each in find_doubts(self)]


def find_doubts(fit: Tracking) -> Iterator[LimbworkWarning]:
    """What needs a look before the motion is trusted."""
    times = fit.motion.times
    if missing := list(fit.missing):
        message = (
            f"{len(missing)} markers are not in both the model and the recording, and were left "
            f"out: {listed(missing)}"
        )
        yield doubt("markers-missing", message, markers=missing)
    for code, frames, what in (
        ("empty-frames", fit.empty, "show no marker, and repeat a neighbouring pose"),
        ("not-converged", ~fit.converged & ~fit.empty, "did not converge"),
        (
            "spikes",
            fit.spikes,
            "fit far worse than those before; look for swapped or stray markers",
        ),
    ):
        if count := int(frames.sum()):
            message = f"{count} of {len(frames)} frames ({describe_runs(frames, times)}) {what}"
            yield doubt(code, message, frames=count)
    if fit.empty.all():
        return
    if held := _shares(fit, unseen(fit)[~fit.empty]):
        message = f"held for want of a visible marker, in these frames: {shares_in_words(held)}"
        yield doubt("coordinates-held", message, shares=held)
    typical, size = np.nanmedian(fit.rms), math.sqrt(fit.fitted.values[0].var(axis=0).sum())
    if typical > _POOR_FIT * size > 0:
        worst = dict(sorted(fit.marker_rms.items(), key=lambda item: -item[1])[:3])
        message = (
            f"the fit is poor, with a marker RMS of {1e3 * typical:.3g} mm (worst: "
            f"{listed(f'{name} {1e3 * error:.3g} mm' for name, error in worst.items())}); check "
            "the labels, and that the model is scaled to this subject and free to reach them"
        )
        yield doubt("poor-fit", message, rms=float(typical), worst=worst)
    if jumps := fit.jumps:
        counts = collections.Counter(jump.coordinate for jump in jumps)
        first = {jump.coordinate: jump for jump in reversed(jumps)}
        each = (
            f"{name} by {math.degrees(first[name].change):.0f}° at {first[name].time:.6g} s"
            + f" and {count - 1} more" * (count > 1)
            for name, count in counts.items()
        )
        message = (
            f"angles jump between frames: {listed(each)}. Gimbal lock, noise on a straight limb "
            f"(see {option('steadiness')}) or a clamp (see {option('unclamp')}) can do that"
        )
        yield doubt("jumps", message, counts=dict(counts))
    if often := {k: v for k, v in fit.limit_shares.items() if v >= _OFTEN_ON_LIMIT}:
        message = (
            f"on a limit, in these frames: {shares_in_words(often)}; if the subject did go "
            f"further, widen the range or give {option('unclamp')}"
        )
        yield doubt("on-limit", message, shares=often)


def unseen(fit: Tracking) -> Flags:
    """(frames, coordinates): held, or all but so, as the visible markers have next to no lever."""
    hidden, model = np.isnan(fit.errors.values), fit.model
    flags = fit.held | fit.empty[:, None]
    if hidden.any() and not hidden.all():
        rows = [model.marker_names.index(name) for name in fit.used]
        pose = fit.motion.values[hidden.sum(axis=1).argmin()]
        levers = (marker_jacobians(model, pose)[rows] ** 2).sum(axis=1)
        moving = [i for i, each in enumerate(model.coordinates) if each.dof is not None]
        faint = ~hidden @ levers < _FAINT * levers.sum(axis=0)
        free = np.isin(model.coordinate_names, model.reduced().coordinate_names)[moving]
        flags[:, moving] |= faint & free
    return flags


def _shares(fit: Tracking, flags: Flags) -> dict[str, float]:
    """The share of the frames in which each coordinate is flagged, if it is in any."""
    shares = flags.mean(axis=0)
    return {fit.motion.names[i]: float(shares[i]) for i in np.flatnonzero(shares)}


def _root_mean_square(errors: Floats, axis: int) -> Floats:
    """Over the values that are not NaN; NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(errors * errors, axis=axis) / (~np.isnan(errors)).sum(axis=axis))


def shares_in_words(shares: dict[str, float]) -> str:
    """Names with their percentages, the largest first."""
    ordered = sorted(shares.items(), key=lambda item: -item[1])
    return listed(f"{name} {max(100 * share, 1):.0f} %" for name, share in ordered)
