"""What a set of trials did, and what that costs."""

from dataclasses import dataclass

import torch
from torch import Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Recording:
    """What a network and the arm did in some trials.

    Tensors of (steps, trials, ...). Row t holds action t, and the arm after it.

    Attributes:
        times: (steps,) s since the trials began.
        start: (trials, 2) m, the tip at time 0.
        labels: What the task's parts say of each trial, such as "direction": (trials,) each.
        hidden: (steps, trials, units) the network's state, or None if it has none.
        excitation: (steps, trials, muscles) before noise.
        activation: (steps, trials, muscles), 0 to 1.
        fatigue: (steps, trials, muscles), the share of strength that is lost.
        force: (steps, trials, muscles) N.
        muscle_length: (steps, trials, muscles) in optimal lengths.
        muscle_speed: (steps, trials, muscles) of lengthening, in units of ``max_speed``.
        q: (steps, trials, joints) rad.
        qd: (steps, trials, joints) rad/s.
        tip: (steps, trials, 2) m.
        tip_velocity: (steps, trials, 2) m/s.
        pressure: (steps, trials) of the pen, 0 to 1.
        goal: (steps, trials, 2) m, where the tip should be.
        goal_pressure: (steps, trials), or None in a task without a pen.
        weight: (steps, trials) how much a miss counts, 0 to 1.
    """

    times: Tensor
    start: Tensor
    labels: dict[str, Tensor]
    hidden: Tensor | None
    excitation: Tensor
    activation: Tensor
    fatigue: Tensor
    force: Tensor
    muscle_length: Tensor
    muscle_speed: Tensor
    q: Tensor
    qd: Tensor
    tip: Tensor
    tip_velocity: Tensor
    pressure: Tensor
    goal: Tensor
    goal_pressure: Tensor | None
    weight: Tensor

    @property
    def errors(self) -> Tensor:
        """(steps, trials) m from the tip to its goal."""
        return torch.linalg.vector_norm(self.tip - self.goal, dim=-1)

    def __repr__(self) -> str:
        return f"Recording({len(self.tip)} steps of {len(self.start)} trials)"


@dataclass(frozen=True)
class Loss:
    """The usual loss, in metres: the weighted miss, and these costs beside it.

    Attributes:
        effort: For the sum of squared activations.
        speed: For the sum of the joints' squared speeds, in rad/s.
        pressure: For the pen's error of pressure, in a task with a pen.
    """

    effort: float = 0.02
    speed: float = 2e-4
    pressure: float = 0.002

    def __call__(self, trials: Recording) -> Tensor:
        """(steps, trials) m."""
        effort, haste = trials.activation.square().sum(-1), trials.qd.square().sum(-1)
        cost = trials.weight * trials.errors + self.effort * effort + self.speed * haste
        if trials.goal_pressure is None:
            return cost
        return cost + self.pressure * (trials.pressure - trials.goal_pressure).abs()
