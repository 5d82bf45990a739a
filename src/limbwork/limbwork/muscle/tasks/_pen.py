"""Parts that give the pen strokes to follow.

They show the cue "target", and the cue "path": x, y and pressure at each of `LEADS`.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.handwriting import Strokes, minimum_jerk
from limbwork.muscle import _arguments
from limbwork.muscle._arm import Arm
from limbwork.muscle.tasks._goals import check_within
from limbwork.muscle.tasks._trials import Trials

LEADS = 10  # times, a period apart, from now on
SETTLING = 0.6  # s before the first stroke, in which the muscles take up the arm

_SHORTEST_BEAT, _LONGEST_BEAT = 0.07, 0.3  # s from one flick of the pen to the next
_PEAK_ACCELERATION = 5.77  # of a smooth step of 1 m in 1 s
_HARDEST = 7.0  # m/s²
_PAGE = 0.12, 0.08  # m to either side of the tip's rest, where most writing is done


def check_reach(arm: Arm, strokes: Strokes) -> None:
    """Refuse strokes that leave the arm's reach, and name the first such."""
    filled = strokes.filled()
    solution = arm.solve_tip(filled.points)
    if not solution.reached.all():
        first = int((~solution.reached).nonzero()[0])
        x, y = filled.points[first]
        rest = arm.tip([link.rest for link in arm.parameters.links])
        raise LimbworkError(
            f"{filled.name_of(first)} is out of the arm's reach at x = {x:.3f}, y = {y:.3f} m from "
            f"the shoulder, and the farthest point is {solution.error.max() * 1e3:.3g} mm out; "
            f"write smaller, or nearer to x = {rest[0]:.2f}, y = {rest[1]:.2f}"
        )


def _show(trials: Trials, path: Tensor) -> None:
    """``path`` is (times + LEADS - 1, batch, 3)."""
    now = path[: len(trials.times)]
    trials.place(trials.arm.solve_tip(now[0, :, :2]).q)
    trials.aim(now[..., :2])
    trials.goal_pressure = now[..., 2].clone()
    trials.cues["path"] = path.unfold(0, LEADS, 1).mT.flatten(2)
    trials.weight = minimum_jerk(trials.times / SETTLING).square()[:, None]


def _times(trials: Trials) -> Tensor:
    return trials.period * torch.arange(len(trials.times) + LEADS - 1, dtype=torch.float64)


@dataclass(frozen=True)
class Trace:
    """Follow these strokes, in every trial, after 0.6 s at their first point."""

    strokes: Strokes

    def __call__(self, trials: Trials) -> None:
        check_reach(trials.arm, self.strokes)
        lasting = SETTLING + np.ptp(self.strokes.times)
        check_within(trials, "the strokes' end", lasting - trials.period / 2)
        path = self.strokes.at(_times(trials).numpy() + self.strokes.times[0] - SETTLING)
        _show(trials, torch.from_numpy(np.array(path))[:, None].expand(-1, trials.batch, 3))


@dataclass(frozen=True)
class Scribble:
    """Follow random strokes like a hand's: overlapping flicks, loops, pauses and lifts of the pen.

    Attributes:
        smallest: Metres, of a trial's flicks and loops.
        largest: Metres.
        anywhere: The share of trials that may lie anywhere in reach, and not on the page.
    """

    smallest: float = 0.002
    largest: float = 0.06
    anywhere: float = 0.4

    def __post_init__(self) -> None:
        smallest = _arguments.as_number("smallest", self.smallest, 1e-5)
        _arguments.as_number("largest", self.largest, smallest, 1)
        _arguments.as_number("anywhere", self.anywhere, 0, 1)

    def __call__(self, trials: Trials) -> None:
        times = (_times(trials) - SETTLING / 2).float()
        size = trials.uniform(np.log(self.smallest), np.log(self.largest)).exp()
        flicks, pressure = _flicks(trials, times, size).split([2, 1], -1)
        looping = trials.uniform(0, 1)[:, None] < 0.25
        marks = torch.where(looping, _loops(trials, times, size), flicks)
        _show(trials, torch.cat([self._drift(trials, times) + marks, pressure], -1))

    def _drift(self, trials: Trials, times: Tensor) -> Tensor:
        """(times, batch, 2): where on the desk, with one move, as to a new line."""
        arm, batch = trials.arm, trials.batch
        page = arm.tip() + torch.tensor(_PAGE) * trials.uniform(-1, 1, 2, batch, 2)
        first, second = trials.postures(2, batch, margin=0.03)
        elsewhere = arm.tip(torch.stack([first, first.lerp(second, 0.25)]))
        start, end = torch.where(trials.uniform(0, 1, batch, 1) < self.anywhere, elsewhere, page)
        way = (end - start) * trials.uniform(0, 1, batch, 1) ** 2
        lasting = 0.2 + way.norm(dim=-1) / trials.uniform(0.01, 0.25)
        done = minimum_jerk((times[:, None] - trials.uniform(0, times[-1].item())) / lasting)
        return start + done[..., None] * way


def _flicks(trials: Trials, times: Tensor, size: Tensor) -> Tensor:
    """(times, batch, 3): smooth steps between random points, each with its pressure."""
    shape = trials.batch, max(1, int(times[-1] / _SHORTEST_BEAT))
    pace = trials.uniform(np.log(_SHORTEST_BEAT), np.log(_LONGEST_BEAT)).exp()[:, None]
    ways = (size[:, None, None] * trials.uniform(-0.5, 0.5, shape[0], shape[1] + 1, 2)).diff(dim=1)
    overlap = trials.uniform(1, 2.5, *shape)
    quickest = (_PEAK_ACCELERATION * ways.norm(dim=-1) / _HARDEST).sqrt()
    lasting = torch.maximum(pace * trials.uniform(1, 1.5, *shape) * overlap, quickest)
    beats = lasting / overlap + trials.uniform(0, 0.6, *shape) * (
        trials.uniform(0, 1, *shape) < 0.08
    )
    since = times[:, None] - (beats.cumsum(1) - beats)[:, None].float()
    presses = trials.uniform(0.2, 1, *shape) * (trials.uniform(0, 1, *shape) < 0.75)
    changes = presses.diff(dim=1, prepend=torch.zeros_like(presses[:, :1]))
    points = minimum_jerk(since / lasting[:, None].float()) @ ways.float()
    easing = trials.uniform(0.03, 0.15, shape[0], 1, shape[1]).float()
    pressure = (minimum_jerk(since / easing) @ changes[..., None].float()).clamp(0, 1)
    return torch.cat([points, pressure], -1).transpose(0, 1).double()


def _loops(trials: Trials, times: Tensor, size: Tensor) -> Tensor:
    """(times, batch, 2): two ellipses, one upon the other."""
    shape = trials.batch, 2, 2  # trials, axes, ellipses
    rates = 2 * torch.pi * trials.uniform(np.log(0.4), np.log(6), trials.batch, 1, 2).exp()
    radii = size[:, None, None] / 2 * trials.uniform(0, 1, *shape)
    radii = torch.minimum(radii, _HARDEST / 3 / rates**2)
    waves = (trials.uniform(0, 2 * torch.pi, *shape) + rates * times[:, None, None, None]).sin()
    return minimum_jerk(times / trials.uniform(0.1, 0.5)[:, None]).T[..., None] * (
        radii * waves
    ).sum(-1)
