"""The fit of a whole recording."""

import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._doubts import find_doubts, shares
from limbwork.tracking._statistics import are_jumps
from limbwork.tracking._tracker import Flags
from limbwork.tracking._trust import Stretch, find_stretches

_ON_LIMIT = 1e-9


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
        measured: The markers that were used.
        weights: (markers,) theirs.
        uncertainty: Of a whole-trial fit, each coordinate's standard deviation in radians or
            metres; else None. In such a fit, what is ``empty`` or ``held`` is bridged.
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
    measured: Series | None = None
    weights: Floats | None = None
    uncertainty: Series | None = None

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
        return tuple(
            Jump(self.motion.names[i], float(times[n + 1]), float(changes[n, i]))
            for n, i in np.argwhere(are_jumps(changes, times))
        )

    @property
    def limit_shares(self) -> dict[str, float]:
        """The share of the frames that each coordinate spends on a clamp, if it spends any."""
        return shares(self, Limits.of(self.model).reached(self.motion.values) & ~self.held)

    @functools.cached_property
    def distrusted(self) -> tuple[Stretch, ...]:
        """In order of time, the seconds in which some coordinates are not to be relied on."""
        return find_stretches(self)

    def doubts(self) -> list[str]:
        """What needs a look before the motion is trusted, as sentences with their remedies."""
        return [str(each) for each in find_doubts(self)]


def _root_mean_square(errors: Floats, axis: int) -> Floats:
    """Over the values that are not NaN; NaN where there are none."""
    with np.errstate(invalid="ignore"):
        return np.sqrt(np.nansum(errors * errors, axis=axis) / (~np.isnan(errors)).sum(axis=axis))
