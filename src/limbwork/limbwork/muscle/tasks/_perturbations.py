"""Parts that make a trial harder: forces on the tip, and tired muscles. Forces add up."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from limbwork._core import as_finite, as_floats
from limbwork.muscle import _arguments
from limbwork.muscle.tasks._goals import check_within
from limbwork.muscle.tasks._trials import Trials


@dataclass(frozen=True)
class ForceField:
    """Push the tip with ``matrix @ velocity``. Trials are labelled "field" where it is on.

    Attributes:
        matrix: 2 × 2, in N s/m.
        catch: The share of trials without it.
    """

    matrix: Any
    catch: float = 0.0

    def __post_init__(self) -> None:
        as_finite("matrix", _values(self.matrix), 2, 2)
        _arguments.as_number("catch", self.catch, 0, 1)

    def __call__(self, trials: Trials) -> None:
        on = trials.labels["field"] = trials.uniform(0, 1) >= self.catch
        trials.field += on[:, None, None] * torch.as_tensor(self.matrix, dtype=torch.float64)


@dataclass(frozen=True)
class CurlField:
    """A `ForceField` that pushes to the right of the tip's motion, with ``strength`` N s/m."""

    strength: float = 15.0
    catch: float = 0.0

    def __post_init__(self) -> None:
        _arguments.as_number("strength", self.strength)
        _arguments.as_number("catch", self.catch, 0, 1)

    def __call__(self, trials: Trials) -> None:
        ForceField(((0.0, self.strength), (-self.strength, 0.0)), self.catch)(trials)


@dataclass(frozen=True)
class Load:
    """A steady force on the tip. Trials are labelled with their first "load", (2,) N.

    Attributes:
        force: x and y in N; or the largest size, for a random size and direction.
        share: The share of trials, or of spans, that have it.
        every: Seconds until it is drawn anew; None for once in a trial.
    """

    force: Any = 5.0
    share: float = 1.0
    every: float | None = None

    def __post_init__(self) -> None:
        _check_force(self.force, self.share)
        if self.every is not None:
            _arguments.as_number("every", self.every, 0.01)

    def __call__(self, trials: Trials) -> None:
        epoch, count = trials.epochs(self.every)
        loads = _draw(trials, self.force, self.share, count, trials.batch)
        if not np.ndim(_values(self.force)):
            loads = loads * trials.uniform(0, 1, count, trials.batch, 1)
        trials.tip_force += loads[epoch]
        trials.labels["load"] = loads[0]


@dataclass(frozen=True)
class Bump:
    """A short push on the tip. Trials are labelled with their "bump", (2,) N, and "bump_time".

    That time is infinite in a trial that has none.

    Attributes:
        force: x and y in N; or its size, for a random direction.
        duration: Seconds that it lasts. A part of a period gets that part of the force.
        earliest: Seconds.
        latest: Seconds.
        share: The share of trials that have it.
    """

    force: Any = 10.0
    duration: float = 0.06
    earliest: float = 0.2
    latest: float = 0.6
    share: float = 1.0

    def __post_init__(self) -> None:
        _check_force(self.force, self.share)
        _arguments.as_number("duration", self.duration, 0)
        _arguments.as_number(
            "latest", self.latest, _arguments.as_number("earliest", self.earliest, 0)
        )

    def __call__(self, trials: Trials) -> None:
        check_within(trials, "the latest bump", self.latest)
        force, period = _draw(trials, self.force, self.share, trials.batch), trials.period
        first = (trials.uniform(self.earliest, self.latest) / period).round()
        since = torch.arange(len(trials.times))[:, None] - first
        covered = (self.duration / period - since).clamp(0, 1) * (since >= 0)
        trials.tip_force += covered[..., None] * force
        time = torch.where(force.any(-1), first * period, torch.inf)
        trials.labels |= {"bump": force, "bump_time": time}


@dataclass(frozen=True)
class Fatigue:
    """Start with muscles that are tired, each to a random degree.

    Attributes:
        most: The largest share of strength that is lost.
    """

    most: float = 0.3

    def __post_init__(self) -> None:
        _arguments.as_number("most", self.most, 0, 1)

    def __call__(self, trials: Trials) -> None:
        overall = trials.uniform(0, self.most)[:, None]
        trials.fatigue = overall * trials.uniform(0, 1, *trials.fatigue.shape)


def _values(given: Any) -> Any:
    """A tensor may ask for gradients, to learn a force."""
    return given.tolist() if isinstance(given, Tensor) else given


def _check_force(force: Any, share: float) -> None:
    force = _values(force)
    as_finite("force", force, *[2][: as_floats("force", force).ndim])
    _arguments.as_number("share", share, 0, 1)


def _draw(trials: Trials, force: Any, share: float, *shape: int) -> Tensor:
    force = torch.as_tensor(force, dtype=torch.float64)
    force = force if force.ndim else force * trials.directions(*shape)
    return force * (trials.uniform(0, 1, *shape, 1) < share)
