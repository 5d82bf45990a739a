"""A small recurrent network that drives an arm from delayed feedback."""

from typing import Any, NamedTuple

import torch
from torch import Tensor

from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle import _arguments
from limbwork.muscle._arm import Arm
from limbwork.muscle._features import features, observed
from limbwork.muscle._network import Recurrent
from limbwork.muscle._parameters import ArmParameters
from limbwork.muscle.tasks import LEADS, NAMES, Sense

_MAX_DELAY_PERIODS = 50
_AFRESH = -1  # steps left


class Memory(NamedTuple):
    """What a controller carries from one step of the arm to the next."""

    hidden: Tensor
    feedback: tuple[Tensor, ...]  # on its way, the oldest first
    u: Tensor
    steps_left: Any  # for which `u` is still held: one number, or after `reset` one for each arm

    def detach(self) -> "Memory":
        """The same memory, cut from its history."""
        feedback = tuple(each.detach() for each in self.feedback)
        return Memory(self.hidden.detach(), feedback, self.u.detach(), self.steps_left)

    def reset(self, arms: Any) -> "Memory":
        """A memory in which these arms start afresh: a mask or indices, as in `Arm.reset`."""
        batch, device = len(self.u), self.u.device
        fresh = torch.zeros(batch, 1, dtype=torch.bool, device=device)
        fresh[_arguments.as_selection(arms, batch, device)] = True
        steps_left = torch.where(fresh, _AFRESH, self.steps_left)
        return self._replace(hidden=torch.where(fresh, 0.0, self.hidden), steps_left=steps_left)


class Controller(Recurrent):
    """One gated recurrent layer, from `train_controller`, `train_writer` or `load_controller`.

    Attributes:
        arm_parameters: The arm that it was made for.
        period: Seconds between its decisions.
        delay: Seconds by which angles, speeds and the tip's position reach it late.
    """

    def __init__(
        self,
        arm_parameters: ArmParameters,
        *,
        hidden: int,
        period: float,
        delay: float,
        task: str = "reach",
    ) -> None:
        if task not in NAMES:
            raise LimbworkError(unknown_name("task", task, NAMES))
        _lag(delay, period)
        outputs = len(arm_parameters.muscles) + (task == "write")
        super().__init__(*features(task, arm_parameters, period), hidden, outputs)
        self.arm_parameters, self.period, self.delay = arm_parameters, period, delay
        self._task = task
        self._observed = observed(task, len(arm_parameters.links))

    @property
    def task(self) -> str:
        """The name of the task that it was made for."""
        return self._task

    def forward(
        self, arm: Arm, target: Any, memory: Memory | None = None, *, go: Any = None
    ) -> tuple[Tensor, Memory]:
        """The excitations (batch, muscles) for the arm's next step, and the memory to pass next.

        Call it before every step. ``target`` is (batch, 2) m, and ``go`` (batch,) the cue of the
        task "centre-out", 1 if None. With no memory it starts afresh. A writer needs a `Scribe`.
        """
        if self.task == "write":
            raise LimbworkError("this controller follows strokes; drive the arm through a Scribe")
        if go is not None and "go" not in self._observed:
            raise LimbworkError(f"a controller for the task '{self.task}' can't see a go cue")
        return self._act(arm, memory, target=target, go=1.0 if go is None else go)

    def _act(self, arm: Arm, memory: Memory | None, **given: Any) -> tuple[Tensor, Memory]:
        staggered = memory is not None and isinstance(memory.steps_left, Tensor)
        if memory is not None and (memory.steps_left.min() if staggered else memory.steps_left) > 0:
            return memory.u, memory._replace(steps_left=memory.steps_left - 1)
        steps = _arguments.whole_ratio(self.period, arm.dt)
        if not steps:
            raise LimbworkError(
                f"the controller decides every {self.period:g} s, which is no multiple of the "
                f"arm's dt of {arm.dt:g} s; choose a dt that divides it"
            )
        if memory is None:
            self._check_arm(arm.parameters)
        cues, now = self._cues(arm, given)
        line = (
            *((now,) * _lag(self.delay, self.period) if memory is None else memory.feedback),
            now,
        )
        if memory is not None and staggered:
            line = tuple(torch.where(memory.steps_left == _AFRESH, now, each) for each in line)
        u, hidden = self._decide(torch.cat([*cues, line[0]], -1), memory and memory.hidden)
        if memory is None or not staggered:
            return u, Memory(hidden, line[1:], u, steps - 1)

        due, old = memory.steps_left <= 0, (memory.hidden, memory.u, *memory.feedback)
        pairs = zip((hidden, u, *line[1:]), old, strict=True)
        hidden, u, *feedback = (torch.where(due, *pair) for pair in pairs)
        return u, Memory(hidden, tuple(feedback), u, torch.where(due, steps, memory.steps_left) - 1)

    def _cues(self, arm: Arm, given: dict[str, Any]) -> tuple[list[Tensor], Tensor]:
        """What it learns at once, and what it will learn after its delay."""

        def cue(name: str, *width: int) -> Tensor:
            value = _arguments.as_tensor(name, given[name], self._mix.dtype, self._mix.device)
            shape = (arm.batch, *width)
            return _arguments.broadcast(name, value, shape, len(width)).reshape(arm.batch, -1)

        now = torch.cat([arm.q, arm.qd, arm.tip()], -1).to(self._mix)
        if self.task == "write":
            path = cue("path", LEADS, 3)
            return [path], torch.cat([path[:, :2], now], -1)
        return [cue("target", 2), *([cue("go")] if "go" in self._observed else [])], now

    def _senses(self) -> list[Sense]:
        """A writer compares what it sees with the target of that same moment."""
        late = ("target",) * (self.task == "write") + ("q", "qd", "tip")
        return [Sense(name, self.delay) for name in late]

    def _check_arm(self, parameters: ArmParameters) -> None:
        if parameters != self.arm_parameters:
            raise LimbworkError(
                "the controller was trained on an arm with other parameters; "
                "use its arm_parameters, or train one on this arm"
            )


def _lag(delay: float, period: float) -> int:
    lag = _arguments.whole_ratio(delay, period)
    if lag is None or lag > _MAX_DELAY_PERIODS:
        raise LimbworkError(
            f"delay must be 0 to {_MAX_DELAY_PERIODS} times the controller's period of "
            f"{period:g} s, not {delay!r}"
        )
    return lag
