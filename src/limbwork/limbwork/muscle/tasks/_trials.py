"""The plan of a batch of trials, which a task's parts fill in."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle import _arguments
from limbwork.muscle._arm import Arm

BODY_SENSES = (
    *("q", "qd", "tip", "tip_velocity", "muscle_length", "muscle_speed"),
    *("force", "activation", "fatigue", "pressure"),
)
_LONGEST_DELAY = 1.0  # s
_WHOLE_AXES = {"q": 1, "goal": 1, "target": 1, "tip_force": 1, "field": 2}  # never broadcast


class Trials:
    """Everything about a batch of trials that is known beforehand, in float64 on the CPU.

    A part edits these in place or assigns to them; what it assigns may broadcast.

    Attributes:
        arm: An `Arm` of the task's kind, for its kinematics.
        batch: How many trials.
        period: Seconds from one action to the next.
        times: (times,) s, from 0 to the task's duration.
        generator: The source of all that is random.
        q: (batch, joints) rad at the start; see `place`.
        fatigue: (batch, muscles) at the start.
        goal: (times, batch, 2) m, where the tip should be.
        weight: (times, batch) how much a miss counts.
        goal_pressure: (times, batch), or None. With it, an action ends in the pen's command.
        cues: What the network is told, by name: (times, batch, numbers) each.
        tip_force: (times, batch, 2) N, from each time to the next.
        field: (times, batch, 2, 2) N s/m, which adds ``field @ velocity`` to that.
        forces: Functions of the running `Arm` and the step's number, whose (batch, 2) N are added.
        senses: Each `Sense`, by name.
        labels: Facts about each trial, by name, for its `Recording`: (batch,) each.
    """

    __slots__ = (
        *("arm", "batch", "period", "times", "generator", "q", "fatigue", "goal", "weight"),
        *("goal_pressure", "cues", "tip_force", "field", "forces", "senses", "labels"),
    )

    def __init__(
        self, arm: Arm, batch: int, steps: int, period: float, generator: torch.Generator
    ) -> None:
        self.arm, self.batch, self.period, self.generator = arm, batch, period, generator
        self.times = period * torch.arange(steps + 1, dtype=torch.float64)
        self.fatigue = self.times.new_zeros(batch, len(arm.parameters.muscles))
        self.weight = self.times.new_ones(steps + 1, batch)
        self.tip_force = self.times.new_zeros(steps + 1, batch, 2)
        self.field = self.times.new_zeros(steps + 1, batch, 2, 2)
        self.goal_pressure: Tensor | None = None
        self.cues: dict[str, Tensor] = {}
        self.forces: list[Callable[[Arm, int], Tensor]] = []
        self.senses: dict[str, Sense] = {}
        self.labels: dict[str, Tensor] = {}
        self.place(arm.q[0])

    def place(self, q: Any) -> None:
        """Start from these angles, (batch, joints) rad, with the goal of staying there."""
        self.q = _fitted("q", q, (self.batch, self.arm.q.shape[-1])).clone()
        self.goal = self.arm.tip(self.q).repeat(len(self.times), 1, 1)

    def aim(self, target: Any) -> None:
        """Make ``target``, (times, batch, 2) m, the goal, and show it as the cue "target"."""
        self.goal = _fitted("target", target, (len(self.times), self.batch, 2)).clone()
        self.cues["target"] = self.goal.clone()

    def uniform(self, low: Any, high: Any, *shape: int) -> Tensor:
        """Random numbers of this shape, or one for each trial."""
        shares = torch.rand(shape or self.batch, generator=self.generator, dtype=torch.float64)
        return low + (high - low) * shares

    def directions(self, *shape: int) -> Tensor:
        """Random unit vectors (..., 2), or one for each trial."""
        return torch.view_as_real(torch.exp(1j * self.uniform(0, 2 * torch.pi, *shape)))

    def postures(self, *shape: int, margin: float = 0.0) -> Tensor:
        """Random angles (..., joints), with a wrist at rest; or a row for each trial.

        ``margin`` is the share of each joint's range that is left out at either end.
        """
        arm = self.arm._coefficients()
        shares = self.uniform(margin, 1 - margin, *(shape or (self.batch,)), len(arm.rest))
        q = torch.lerp(arm.lower, arm.upper, shares)
        q[..., 2:] = arm.rest[2:]
        return q

    def epochs(self, every: float | None) -> tuple[Tensor, int]:
        """(times,) the number of the span of ``every`` seconds that each is in; and their count."""
        span = every or self.times[-1].item()
        index = (self.times / span + 1e-9).long()
        index[-1] = index[-2]
        return index, int(index[-1]) + 1

    def _check(self, part: object) -> None:
        """Bring what a part has assigned into full shape, so that later parts can rely on it."""
        both, muscles = (len(self.times), self.batch), len(self.arm.parameters.muscles)
        shapes: dict[str, tuple[int, ...]] = {"q": (self.batch, self.arm.q.shape[-1])}
        shapes |= {"fatigue": (self.batch, muscles)}
        shapes |= {"goal": (*both, 2), "tip_force": (*both, 2), "field": (*both, 2, 2)}
        shapes |= {"weight": both} | ({} if self.goal_pressure is None else {"goal_pressure": both})
        try:
            for name, shape in shapes.items():
                setattr(self, name, _fitted(name, getattr(self, name), shape).contiguous())
            for name, cue in self.cues.items():
                if name in BODY_SENSES:
                    raise LimbworkError(f"the cue '{name}' has a sense's name; choose another")
                cue = _tensor(name, cue)
                if cue.ndim == 1 or (cue.ndim == 2 and len(cue) not in (1, len(self.times))):
                    raise LimbworkError(
                        f"the cue '{name}' must have the axes (times, batch) or (times, batch, "
                        f"numbers), not {tuple(cue.shape)}; add a missing one with None"
                    )
                cue = cue if cue.ndim > 2 else cue[..., None]
                self.cues[name] = _fitted(f"the cue '{name}'", cue, (*both, cue.shape[-1]))
        except LimbworkError as error:
            name = getattr(part, "__name__", type(part).__name__)
            raise LimbworkError(f"after the task's part {name}: {error}") from None


def _tensor(name: str, value: Any) -> Tensor:
    return _arguments.as_tensor(name, value, torch.float64, torch.device("cpu"))


def _fitted(name: str, value: Any, shape: tuple[int, ...]) -> Tensor:
    tensor, whole_axes = _tensor(name, value), _WHOLE_AXES.get(name, 0)
    if not tensor.detach().sum().isfinite():
        raise LimbworkError(f"{name} must be finite")
    return (
        tensor if tensor.shape == shape else _arguments.broadcast(name, tensor, shape, whole_axes)
    )


@dataclass(frozen=True)
class Sense:
    """Let the network feel or see something, late and with noise. It replaces one of its name.

    Attributes:
        name: A field of `Recording` that describes the arm, such as "tip" or "muscle_length"; or
            a cue's name; or any other, with ``read``.
        delay: Seconds, a multiple of the task's period.
        noise: The standard deviation of white noise, in the sense's own unit.
        read: For a sense of your own: a function from the running `Arm` to (batch, numbers).
    """

    name: str
    delay: float = 0.0
    noise: float = 0.0
    read: Callable[[Arm], Tensor] | None = None

    def __post_init__(self) -> None:
        _arguments.as_number("delay", self.delay, 0, _LONGEST_DELAY)
        _arguments.as_number("noise", self.noise, 0)

    def __call__(self, trials: Trials) -> None:
        trials.senses[self.name] = self

    def _lag(self, trials: Trials) -> int:
        """The delay in steps."""
        known = [*BODY_SENSES, *trials.cues]
        if self.read is None and self.name not in known:
            raise LimbworkError(unknown_name("sense", self.name, known))
        if (lag := _arguments.whole_ratio(self.delay, trials.period)) is None:
            raise LimbworkError(
                f"the delay of '{self.name}', {self.delay:g} s, is no multiple of the task's "
                f"period of {trials.period:g} s; change one of them"
            )
        return lag
