"""Where a pen is to be, and how hard it is to press, over time."""

import copy
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_finite, as_floats
from limbwork.errors import LimbworkError
from limbwork.handwriting._checks import (
    MAX_SAMPLES,
    MAX_SECONDS,
    count_samples,
    frozen_samples,
    number_within,
)
from limbwork.handwriting._moves import (
    STEP,
    air_time,
    curve_through,
    fill,
    minimum_jerk,
    stroke_spans,
)

# Beyond these, slopes overflow, or a time has no digits left for the samples that are added.
_SHORTEST_INTERVAL, _LATEST, _FARTHEST = 1e-9, 1e10, 1e6  # s, s, m
_SHORTEST_APPROACH = 0.3  # s


@dataclass(frozen=True, eq=False)
class Strokes:
    """A pen's path and pressure. The arrays are checked, read-only copies.

    A stroke is a run of samples with pressure above 0. A gap in the record ends it too: an interval
    of over 50 ms and over five times the usual one, across which the pen moves more than 1 mm.

    Attributes:
        times: (n,) s, strictly increasing. At most an hour, and 1,000,000 samples.
        points: (n, 2) m from the shoulder: +x is to the right, and +y away from the body.
        pressure: (n,) from 0, which is in the air, to 1.
        labels: What each stroke is, for `name_of`; or none at all.
    """

    times: Floats
    points: Floats
    pressure: Floats
    labels: Sequence[str] = field(default=(), kw_only=True, repr=False)

    def __post_init__(self) -> None:
        if (count := count_samples(self.times)) > MAX_SAMPLES:
            problem = f"{count:,} samples are more than the limit of {MAX_SAMPLES:,}"
            raise LimbworkError(f"{problem}; split the strokes, or keep fewer samples")
        for name, shape in ("times", ()), ("points", (2,)), ("pressure", ()):
            vars(self)[name] = frozen_samples(name, getattr(self, name), count, *shape)
        _check_values(self.times, self.points, self.pressure)
        vars(self)["labels"] = tuple(map(str, self.labels))
        if self.labels and len(self.labels) != len(self._spans):
            raise LimbworkError(
                f"{len(self.labels)} labels are given for {len(self._spans)} strokes"
            )

    def name_of(self, index: int) -> str:
        """The stroke that sample ``index`` is in, or moves to: "stroke 7 (the letter 'g' ...)"."""
        index, spans = range(len(self.times))[index], self._spans
        if not len(spans):
            return "the move in the air"
        stroke = min(int(np.searchsorted(spans[:, 1], index)), len(spans) - 1)
        name = f"stroke {stroke + 1}" + (f" ({self.labels[stroke]})" if self.labels else "")
        if index < spans[stroke, 0]:
            return f"the move to {name}"
        return f"the move after {name}" if index > spans[stroke, 1] else name

    def filled(self) -> "Strokes":
        """The same samples and strokes, with more between them so that none are over 20 ms apart.

        Way points get a smooth curve that does not overshoot. A gap in the record, or over 0.1 s
        between a stroke and the air, gets a minimum-jerk move with the pen lifted.
        """
        return self._filled or self

    def at(self, times: ArrayLike) -> Floats:
        """(..., 3): x and y (m) and the pressure of `filled` at ``times`` (s), of any shape.

        The velocity is continuous. Before the first sample and after the last, the pen is lifted.
        """
        times = as_floats("times", times)
        within = times.clip(self.times[0], self.times[-1])
        values = self._curve(within)
        values[..., 2] = np.where(within == times, values[..., 2].clip(0, 1), 0)
        return values

    def after_moving_from(
        self, point: ArrayLike, *, pause: float = 0.3, via: ArrayLike | None = None
    ) -> "Strokes":
        """`filled`, after a move through the air from ``point`` (2,) m and a ``pause`` (s).

        The move is straight, or runs along the line through the points ``via`` (n, 2).
        The samples keep their times, so the new ones come earlier, and may be before 0 s.
        """
        start, rest = as_finite("point", point, 2), self.filled()
        pause = number_within("pause", pause, 0, MAX_SECONDS, " s")
        between = [] if via is None else [as_finite("via", via, len(np.atleast_1d(via)), 2)]
        way = np.vstack([start, *between, self.points[0]])
        covered = np.append(0, np.hypot(*np.diff(way, axis=0).T).cumsum())
        distance = covered[-1]
        if (seconds := max(air_time(distance), _SHORTEST_APPROACH)) > MAX_SECONDS:
            raise LimbworkError(f"{self.name_of(0)} is {distance:.3g} m away; give it in metres")
        moving = math.ceil(seconds / STEP)
        steps = np.arange(moving + round(pause / STEP))
        along = distance * minimum_jerk(steps / moving)
        path = np.column_stack([np.interp(along, covered, axis) for axis in way.T])
        return self._with_samples(
            np.append(self.times[0] + (steps - len(steps)) * STEP, rest.times),
            np.vstack([path, rest.points]),
            np.append(np.zeros(len(steps)), rest.pressure),
        )

    def _with_samples(self, times: Floats, points: Floats, pressure: Floats) -> "Strokes":
        """The same strokes in samples of our own making, which the limits on input don't bind."""
        times.flags.writeable = points.flags.writeable = pressure.flags.writeable = False
        other = copy.copy(self)
        vars(other).clear()
        vars(other).update(times=times, points=points, pressure=pressure, labels=self.labels)
        return other

    @functools.cached_property
    def _spans(self) -> NDArray[np.intp]:
        return stroke_spans(self.times, self.points, self.pressure)

    @functools.cached_property
    def _filled(self) -> "Strokes | None":
        samples = fill(self.times, self.points, self.pressure)
        return None if samples is None else self._with_samples(*samples)

    @functools.cached_property
    def _curve(self) -> Any:
        dense = self.filled()
        times, values = dense.times, np.column_stack([dense.points, dense.pressure])
        if len(times) == 1:
            times, values = np.append(times, times + 1), np.vstack([values, values])
        return curve_through(times, values, [0, -1])


def _check_values(times: Floats, points: Floats, pressure: Floats) -> None:
    if (latest := np.abs(times).max()) > _LATEST:
        raise LimbworkError(f"a time of {latest:.3g} s is too large; give the times in seconds")
    if (stalled := np.diff(times) < _SHORTEST_INTERVAL).any():
        sample = int(stalled.argmax()) + 1
        found = f"sample {sample} is at {times[sample]:.12g} s, after {times[sample - 1]:.12g} s"
        raise LimbworkError(f"times must increase, but {found}")
    if (seconds := times[-1] - times[0]) > MAX_SECONDS:
        problem = f"the strokes take {seconds:.6g} s, which is more than the limit of an hour"
        raise LimbworkError(f"{problem}; give the times in seconds, or split the strokes")
    if (farthest := np.abs(points).max()) > _FARTHEST:
        raise LimbworkError(f"a point is {farthest:.3g} m away; give metres from the shoulder")
    if (outside := (pressure < 0) | (pressure > 1)).any():
        sample = int(outside.argmax())
        found = f"sample {sample} is {pressure[sample]:g}"
        raise LimbworkError(f"pressure must be from 0 to 1, but {found}")
