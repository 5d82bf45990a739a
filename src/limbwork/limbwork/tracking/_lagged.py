"""The whole-trial fit for a stream: each pose is given out a fixed time late.

The newest frames are a `Path`. A frame that leaves it is eliminated, and what it knew stays as a
quadratic in the two poses after it. So the past is never cut off, and a step's cost is bounded.
"""

import collections
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite
from limbwork.errors import LimbworkError
from limbwork.tracking import _band, _levels
from limbwork.tracking._misfit import Observed, expand, misfit
from limbwork.tracking._path import Path, Weights
from limbwork.tracking._refine import as_sureness
from limbwork.tracking._space import Space
from limbwork.tracking._start import start_of_path
from limbwork.tracking._statistics import median, tame, without_garbage
from limbwork.tracking._tracker import Pose, Tracker
from limbwork.tracking._whole_trial import FEWEST_FRAMES

_LONGEST_LAG = 1.0  # s
_SHORTEST_PATH = 0.05  # s in which a frame may still be found an outlier
_MEASURED, _MOST_MEASURED, _MEASURE_EVERY = 1.5, 150, 0.2  # s, frames, and s
_MEMORY = 0.7  # s over which a joint's liveliness fades
_FIRST_LIVELINESS = 30.0  # rad/s²
_PAUSE = 0.5  # s without a frame, after which the stream starts afresh
_WORSE = 2.0  # times a marker's error in the frame's own pose
_SURE = 0.5  # a confidence
_NEAR = 6.5  # frames
_LONGEST_STEP = 0.5  # rad or model sizes
_OPEN = 0.6  # rad of a frame's own standard deviation: the angle counts as held


class _Frame(NamedTuple):
    time: float
    positions: Floats
    weights: Floats
    rough: Floats  # its own best pose
    own: Pose


class _Past(NamedTuple):
    """What the eliminated frames say of the path's first two poses, near ``q``."""

    q: Floats
    hessian: Floats
    gradient: Floats


class LaggedTracker:
    """Smooths the poses of a `Tracker` as ``track(whole_trial=True)`` does, ``lag`` seconds late.

    Args:
        tracker: It gives the model, the markers and the tasks, and is stepped from here.
        lag: Up to 1 s. A longer one comes nearer to the fit of the whole trial; 0 only filters.
    """

    def __init__(self, tracker: Tracker, *, lag: float = 0.1) -> None:
        if not 0 <= lag <= _LONGEST_LAG:
            raise LimbworkError(f"the lag must be from 0 to {_LONGEST_LAG:g} seconds, not {lag}")
        self.tracker, self.lag, self._space = tracker, float(lag), Space.of(tracker)
        self.reset()

    def reset(self) -> None:
        """Forget the frames so far, those that were not yet given out included."""
        self.tracker.reset()
        self._recent: collections.deque[_Frame] = collections.deque(maxlen=_MOST_MEASURED)
        self._frames: list[_Frame] = []
        self._q, self._lively = self._space.fit.poses[:0], _FIRST_LIVELINESS * self._space.units
        self._past: _Past | None = None
        self._given = self._measured = -math.inf  # the times of the last frames that were

    def step(
        self, time: float, positions: ArrayLike, confidence: ArrayLike | None = None
    ) -> list[tuple[float, Pose]]:
        """Take a frame, and return those that are now ``lag`` old, each with its own time.

        It starts afresh if time does not advance, and after a pause of half a second.

        Args:
            time: Seconds.
            positions: As for `Tracker.step`.
            confidence: (markers,) from 0 to 1; NaN counts as 1.
        """
        time, tracker = float(as_finite("time", time)), self.tracker
        sureness = as_sureness(confidence, (len(tracker.marker_names),), True)
        if self._frames and not 0 < time - self._frames[-1].time <= _PAUSE:
            self.reset()
        own = tracker.step(positions)
        points = without_garbage(np.array(positions, float))
        weights = tracker._weights / tracker._weights.sum() * (1 if sureness is None else sureness)
        if self._frames or np.isfinite(points[weights > 0]).any():
            self._append(_Frame(time, points, weights, self._space.poses(own.q[None])[0], own))
        if len(self._frames) < FEWEST_FRAMES:
            return []
        if self._measured == -math.inf:
            self._start_again()
        if time - self._measured >= min(_MEASURE_EVERY, (time - self._recent[0].time) / 3):
            self._measure()
        path = Path(self._space, self._observed(self._frames), self._step)
        strengths = self._weigh(path)
        self._improve(path, strengths)
        due = [
            n for n, x in enumerate(self._frames) if self._given < x.time <= time - self.lag + 1e-6
        ]
        poses = [(self._frames[n].time, self._pose(n)) for n in due]
        self._given = poses[-1][0] if poses else self._given
        oldest = min(self._given, time - _SHORTEST_PATH)
        while len(self._frames) > FEWEST_FRAMES and self._frames[0].time <= oldest:
            self._eliminate(strengths)
        return poses

    def _start_again(self) -> None:
        """From each frame's own pose, with no past."""
        times, rough = (
            np.array(x) for x in zip(*((x.time, x.rough) for x in self._frames), strict=True)
        )
        self._q = start_of_path(self._space, times, rough, np.zeros((len(times), 1)), 0)
        self._past = None
        self._lively = _FIRST_LIVELINESS * self._space.units

    def _append(self, frame: _Frame) -> None:
        """Its first guess goes on at the path's last speed."""
        guess = frame.rough[None] if not self._frames else self._q[-1:]
        if len(self._frames) > 1:
            before, last = (each.time for each in self._frames[-2:])
            share = min((frame.time - last) / (last - before), 2.0)
            guess = self._space.moved(guess, share * self._space.differences(self._q[-2:]))
        self._q = np.vstack([self._q, guess])
        self._frames.append(frame)
        self._recent.append(frame)

    def _observed(self, frames: list[_Frame]) -> Observed:
        times, positions, weights, *_ = zip(*frames, strict=True)
        targets = self.tracker._targets.repeat(len(frames), axis=0)
        return Observed(np.array(times), np.array(positions), np.array(weights), targets)

    def _measure(self) -> None:
        self._measured = now = self._recent[-1].time
        frames = [each for each in self._recent if now - each.time <= _MEASURED]
        rough = np.array([each.rough for each in frames])
        seen = self._observed(frames)
        levels, self._step = _levels.measure(self._space, seen, rough), seen.step
        self._levels = levels._replace(
            fast=levels.fast[-1],
            information=median(levels.information),
            leeway=median(levels.leeway),
        )

    def _weigh(self, path: Path) -> Weights:
        sizes = _levels.credible(self._space, path.accelerations(self._q), self._levels.leeway)
        present, elapsed = sizes.mean(axis=0), self._frames[-1].time - self._frames[-2].time
        self._lively = self._lively + (present - self._lively) * -math.expm1(-elapsed / _MEMORY)
        return _levels.weigh(self._space, self._levels, np.maximum(self._lively, present))

    def _improve(self, path: Path, weights: Weights) -> None:
        """One step, as each frame gets another with every frame after it; two on a short path."""
        for _ in range(1 + (len(self._q) < 8)):
            band, gradient = self._system(path, self._q, weights)
            if _band.factorize(band):
                step = _band.solve(band, -gradient)
                longest = _LONGEST_STEP * self._space.units
                self._q = self._space.moved(
                    self._q, np.clip(np.nan_to_num(step), -longest, longest)
                )

    def _system(self, path: Path, q: Floats, weights: Weights) -> tuple[Floats, Floats]:
        point = path.at(q, weights)
        band, gradient = path.band(point, point.misfit.stiffening), point.gradient
        if past := self._past:
            pairs = np.stack([past.q, q[:2]], axis=1).reshape(4, -1)
            change = self._space.differences(pairs)[::2].ravel()
            gradient[:2] += (past.gradient + past.hessian @ change).reshape(2, -1)
            _band.add_to_start(band, past.hessian)
        return band, gradient

    def _eliminate(self, weights: Weights) -> None:
        """Take the first frame out, with every term that it is part of."""
        first, seen = np.array([[1.0], [0.0], [0.0]]), self._observed(self._frames[:3])
        seen.targets[1:] = np.nan
        path = Path(self._space, seen._replace(weights=seen.weights * first), self._step)
        weights = weights._replace(drag=weights.drag * first, wall=weights.wall * first)
        band, gradient = self._system(path, self._q[:3], weights)
        matrix, count = _band.as_matrix(band), gradient.shape[1]
        through = np.linalg.solve(matrix[:count, :count], matrix[:count, count:])
        hessian = matrix[count:, count:] - matrix[count:, :count] @ through
        self._past = _Past(self._q[1:3], hessian, gradient[1:].ravel() - gradient[0] @ through)
        self._q, self._frames = self._q[1:], self._frames[1:]

    def _pose(self, n: int) -> Pose:
        """A path that has lost a marker starts again, unless that marker is the one at fault."""
        space, frame = self._space, self._frames[n]
        q = np.vstack([space.in_ranges(self._q[n : n + 1]), frame.rough])
        both = misfit(space.fit, q, self._observed([frame, frame]), self._levels.cutoffs)
        errors = np.linalg.norm(both.fitted - frame.positions, axis=2)
        sure = frame.weights > _SURE * self.tracker._weights / self.tracker._weights.sum()
        astray = sure & (errors[0] > _WORSE * errors[1] + self._levels.cutoffs)
        if astray.any() and not self._has_glitch(frame):
            self._start_again()
            return frame.own._replace(spike=True)
        open_ = np.append(self._levels.leeway > _OPEN * space.units, False)
        held = frame.own.held | open_[space.fit.outputs["variable"]]
        values, seen = expand(space.fit, q[:1])[0][0], bool(np.isfinite(errors).any())
        spike = bool(astray.any())
        return Pose(values, both.fitted[0], errors[0], float(both.cost[0]), seen, spike, held)

    def _has_glitch(self, frame: _Frame) -> bool:
        near = [x for x in self._recent if abs(x.time - frame.time) < _NEAR * self._step] or [frame]
        points, row = np.array([x.positions for x in near]), sum(x.time < frame.time for x in near)
        return bool((np.abs(tame(points, self._space.fit.size) - points)[row : row + 1] > 0).any())
