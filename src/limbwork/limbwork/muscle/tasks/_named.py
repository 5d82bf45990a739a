"""The tasks that the command and Gymnasium know by name."""

from typing import Any

from torch import Tensor

from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle._recording import Loss, Recording
from limbwork.muscle.tasks._goals import (
    CentreOut,
    GoCue,
    Hold,
    MinimumJerk,
    MovingTarget,
    RandomReach,
)
from limbwork.muscle.tasks._pen import Scribble
from limbwork.muscle.tasks._perturbations import Bump, CurlField, Fatigue, Load
from limbwork.muscle.tasks._task import Task


def _neatness(trials: Recording) -> Tensor:
    """A rare slip spoils a letter, so misses of some millimetres count more than in proportion."""
    slips = trials.weight * trials.errors.clamp(max=0.005) ** 2 / 0.002
    return Loss(effort=0.002, speed=0.0, pressure=0.006)(trials) + slips


_LOAD = Load(8.0, share=0.7, every=1.0)
_OUTWARDS = CentreOut(directions=None)
_TASKS: dict[str, tuple[tuple[Any, ...], dict[str, Any]]] = {
    "reach": ((RandomReach(every=1.0), _LOAD, Fatigue()), {}),
    "centre-out": ((_OUTWARDS, GoCue(), Fatigue()), {"duration": 1.2}),
    "hold": ((Hold(), _LOAD, Bump(share=0.5), Fatigue()), {}),
    "track": ((MovingTarget(), Fatigue()), {"duration": 2.0}),
    "curl-field": ((_OUTWARDS, MinimumJerk(), CurlField()), {}),
    "write": ((Scribble(), Fatigue()), {"duration": 4.0, "loss": _neatness}),
}
NAMES = tuple(_TASKS)


def named(name: str, **changes: Any) -> Task:
    """The task "reach", "centre-out", "hold", "track", "curl-field" or "write".

    ``changes`` are arguments of `Task`, such as its ``arm``.
    """
    if name not in NAMES:
        raise LimbworkError(unknown_name("task", name, NAMES))
    parts, settings = _TASKS[name]
    return Task(*parts, **settings | changes)
