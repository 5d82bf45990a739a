"""Parts that say where the tip starts, and where it should be when."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.handwriting import minimum_jerk
from limbwork.muscle import _arguments
from limbwork.muscle.tasks._trials import Trials

_WAVES = 3  # in each joint's share of a moving target's path
_SETTLING = 0.3  # s in which slack muscles can't yet be blamed for a miss


def urgency(elapsed: Tensor, move_time: float) -> Tensor:
    """(times, 1): a miss costs little at first, and in full after ``move_time``."""
    return (elapsed / move_time).clamp(max=1).square()[:, None]


@dataclass(frozen=True)
class RandomReach:
    """From a random posture to a random target, anywhere in the range of shoulder and elbow.

    Attributes:
        every: Seconds until a new target shows; None for one in a trial.
        stay: The share of later targets that repeat the one before.
        move_time: Seconds after which a miss counts in full.
    """

    every: float | None = None
    stay: float = 0.2
    move_time: float = 0.6

    def __post_init__(self) -> None:
        if self.every is not None:
            _arguments.as_number("every", self.every, 0.01)
        _arguments.as_number("stay", self.stay, 0, 1)
        _arguments.as_number("move_time", self.move_time, 0.001)

    def __call__(self, trials: Trials) -> None:
        trials.place(trials.postures())
        epoch, count = trials.epochs(self.every)
        targets = trials.arm.tip(trials.postures(count, trials.batch))
        stays = trials.uniform(0, 1, count, trials.batch, 1) < self.stay
        for i in range(1, count):
            targets[i] = torch.where(stays[i], targets[i - 1], targets[i])
        trials.aim(targets[epoch])
        # A row's miss is the result of the action before it, which aimed at that time's target.
        earlier = torch.cat([epoch[:1], epoch[:-1]])
        trials.goal = targets[earlier]
        trials.weight = urgency(trials.times - earlier * (self.every or 0), self.move_time)


@dataclass(frozen=True)
class CentreOut:
    """From a centre to targets on a circle. Trials take the directions in turn.

    It labels each trial with its "direction" in radians.

    Attributes:
        distance: Metres to the target.
        directions: How many targets; None for random ones.
        centre: x and y in metres; None for the tip at the rest posture.
        move_time: Seconds after which a miss counts in full.
    """

    distance: float = 0.1
    directions: int | None = 8
    centre: Any = None
    move_time: float = 0.5

    def __post_init__(self) -> None:
        _arguments.as_number("distance", self.distance, 0)
        _arguments.as_number("move_time", self.move_time, 0.001)
        if self.directions is not None:
            _arguments.as_count("directions", self.directions)

    def __call__(self, trials: Trials) -> None:
        if self.centre is not None:
            trials.place(_posture_at(trials, self.centre, "the centre"))
        if self.directions is None:
            angle = trials.uniform(0, 2 * torch.pi)
        else:
            places = torch.arange(trials.batch, dtype=torch.float64)
            if trials.batch % self.directions:  # or the last ones would come up less, or never
                places += trials.uniform(0, self.directions, 1).floor()
            angle = 2 * torch.pi * (places % self.directions) / self.directions
        target = trials.arm.tip(trials.q) + self.distance * torch.view_as_real((1j * angle).exp())
        _posture_at(trials, target, "a target")
        trials.aim(target)
        trials.weight, trials.labels["direction"] = urgency(trials.times, self.move_time), angle


@dataclass(frozen=True)
class Hold:
    """Stay at the start, as against a `Load` or a `Bump`.

    Attributes:
        posture: The joints' angles in radians; None for random ones.
    """

    posture: Any = None

    def __call__(self, trials: Trials) -> None:
        trials.place(trials.postures(margin=0.1) if self.posture is None else self.posture)
        trials.aim(trials.goal)


@dataclass(frozen=True)
class MovingTarget:
    """Follow a target that wanders smoothly from the tip's start, and never leaves its reach.

    Attributes:
        frequency: Hz, the quickest of the waves that move it.
        extent: The share of the shoulder's and the elbow's range that it may sweep.
    """

    frequency: float = 0.6
    extent: float = 0.4

    def __post_init__(self) -> None:
        _arguments.as_number("frequency", self.frequency, 0)
        _arguments.as_number("extent", self.extent, 0, 1)

    def __call__(self, trials: Trials) -> None:
        arm, shape = trials.arm._coefficients(), (trials.batch, 2, _WAVES)
        rates = 2 * torch.pi * self.frequency * trials.uniform(0.2, 1, *shape)
        phases = trials.uniform(0, 2 * torch.pi, *shape) + rates * trials.times[:, None, None, None]
        q = trials.postures(margin=self.extent / 2).repeat(len(trials.times), 1, 1)
        q[..., :2] += self.extent / 2 * (arm.upper - arm.lower)[:2] * phases.sin().mean(-1)
        trials.place(q[0])
        trials.aim(trials.arm.tip(q))
        trials.weight = urgency(trials.times, _SETTLING)


@dataclass(frozen=True)
class MinimumJerk:
    """Turn each jump of the goal into a straight, smooth path, all of which counts.

    Attributes:
        move_time: Seconds that the path takes.
    """

    move_time: float = 0.5

    def __post_init__(self) -> None:
        _arguments.as_number("move_time", self.move_time, 0.001)

    def __call__(self, trials: Trials) -> None:
        start = trials.arm.tip(trials.q)
        jumps, trials.goal = trials.goal.diff(dim=0, prepend=start[None]), start
        for step in jumps.flatten(1).any(1).nonzero()[:, 0]:
            done = minimum_jerk((trials.times - trials.times[step]) / self.move_time)
            trials.goal = trials.goal + done[:, None, None] * jumps[step]
        trials.weight = torch.ones_like(trials.weight)


@dataclass(frozen=True)
class GoCue:
    """Wait at the start until the cue "go" turns from 0 to 1; the goal's course begins then.

    The target shows from the first. Trials are labelled with "go_time", infinite in a catch trial,
    and with "catch".

    Attributes:
        earliest: Seconds.
        latest: Seconds.
        catch: The share of trials in which the cue never comes.
    """

    earliest: float = 0.1
    latest: float = 0.4
    catch: float = 0.2

    def __post_init__(self) -> None:
        _arguments.as_number(
            "latest", self.latest, _arguments.as_number("earliest", self.earliest, 0)
        )
        _arguments.as_number("catch", self.catch, 0, 1)

    def __call__(self, trials: Trials) -> None:
        if not trials.cues:
            raise LimbworkError("GoCue delays a goal, so put it after the part that sets one")
        check_within(trials, "the latest go cue", self.latest)
        go = (trials.uniform(self.earliest, self.latest) / trials.period).round()
        caught = trials.uniform(0, 1) < self.catch
        go[caught] = torch.inf
        since = torch.arange(len(trials.times))[:, None] - go
        moving, rows = since > 0, (since.clamp(min=0).long(), torch.arange(trials.batch))
        trials.goal = torch.where(moving[..., None], trials.goal[rows], trials.arm.tip(trials.q))
        trials.weight = torch.where(moving, trials.weight[rows], 1.0)
        if trials.goal_pressure is not None:
            trials.goal_pressure = trials.goal_pressure[rows] * moving
        trials.cues = {name: cue[rows] for name, cue in trials.cues.items()} | {"go": since >= 0}
        trials.labels |= {"go_time": go * trials.period, "catch": caught}


def check_within(trials: Trials, what: str, time: float) -> None:
    """Refuse an event that would come after the trial's end."""
    if time >= (duration := trials.times[-1].item()):
        raise LimbworkError(
            f"{what}, at {time:g} s, is not within a trial of {duration:g} s; "
            "give seconds, or a longer duration"
        )


def _posture_at(trials: Trials, point: Any, what: str) -> Tensor:
    solution = trials.arm.solve_tip(point)
    if not solution.reached.all():
        raise LimbworkError(
            f"{what} is {solution.error.max():.3g} m out of the arm's reach; "
            "give metres from the shoulder, and a smaller distance or another centre"
        )
    return solution.q
