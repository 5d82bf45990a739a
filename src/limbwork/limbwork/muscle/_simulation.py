"""A batch of a task's trials, stepped with gradients."""

from collections import deque
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments, _closed_loop, _fused, _physics
from limbwork.muscle._arm import Arm
from limbwork.muscle._controller import Controller
from limbwork.muscle._network import Recurrent
from limbwork.muscle._recording import Recording
from limbwork.muscle._senses import Senses, usual_senses
from limbwork.muscle._stability import stable_substeps
from limbwork.muscle.tasks import BODY_SENSES, Task

Policy = Callable[..., Any]  # (observation, hidden) -> (action, hidden), or a `Controller`


class Simulation:
    """The differentiable form of a task: observations out, actions in, for a batch of trials.

    Args:
        task: What to do.
        batch: How many trials run side by side.
        seed: Of the trials and all noise; drawn from torch's global generator if None.
        controller: A `Controller` to wire the observation for. It brings its own senses, and the
            task's change their delay and noise.
        arm_options: ``dtype``, ``device``, ``fused`` and ``tensors``, as `Arm` takes them.

    Attributes:
        arm: The running `Arm`. What is assigned to its state takes effect at once.
        labels: What the task's parts say of each running trial.
        goal: (batch, 2) m, where each tip should be at the start.
        layout: Where each cue, and then each sense, lies in the observation.
        observation_size: Numbers in an observation.
        action_size: The muscles, and one more in a task with a pen.
        steps_taken: Since the last reset.
    """

    _senses: Senses
    _row: Tensor
    _hidden: Any

    def __init__(
        self,
        task: Task,
        batch: int,
        *,
        seed: int | None = None,
        controller: Controller | None = None,
        **arm_options: Any,
    ) -> None:
        if not isinstance(task, Task):
            raise LimbworkError(f"task must be a Task, as tasks.named() gives, not {task!r}")
        if controller is not None:
            controller._check_arm(task.arm)
            if controller.period != task.period:
                raise LimbworkError(f"give the task the controller's period, {controller.period:g}")
            task = task.replace(parts=(*controller._senses(), *task.parts))
        self.task, self._controller, self._generator = task, controller, torch.Generator()
        self.arm = Arm(
            batch,
            dt=task.period,
            substeps=task.substeps or stable_substeps(task.arm, task.period),
            noise=task.noise,
            fatigue=task.fatigue,
            parameters=task.arm,
            generator=self._generator,
            **arm_options,
        )
        self.reset(int(torch.randint(2**62, (), device="cpu")) if seed is None else seed)

    @property
    def done(self) -> bool:
        """Whether the trials are at their end."""
        return self.steps_taken == len(self._known) - 1

    def reset(self, seed: int | None = None) -> Tensor:
        """Begin new trials, and return their first observation (batch, observation_size)."""
        if seed is not None:
            self._generator.manual_seed(_arguments.as_seed(seed))
        arm, trials = self.arm, self.task.plan(self.arm.batch, self._generator)
        if trials.senses.keys() <= trials.cues.keys():
            trials.senses |= {sense.name: sense for sense in usual_senses(trials.period)}
        arm.reset(trials.q)
        arm.fatigue = trials.fatigue
        row, order = arm._sensed(), list(self._controller._observed) if self._controller else None
        senses = Senses(trials, arm, row, order)
        if senses.layout != getattr(self, "layout", senses.layout):
            raise LimbworkError("a task's parts must give the same cues and senses in every batch")
        self._trials, self._senses = trials, senses
        self.layout, self.observation_size = senses.layout, senses.size
        self.labels, self.goal = dict(trials.labels), trials.goal[0].to(arm.q)
        self.action_size = len(arm.parameters.muscles) + (trials.goal_pressure is not None)

        self._known = senses.known(trials).to(row)
        self._pushes = [_unless_zero(each, row) for each in (trials.tip_force, trials.field)]
        self._past = deque([senses.extended(row, arm)] * (senses.depth + 1), senses.depth + 1)
        self.steps_taken, self._hidden = 0, None
        self._start = row[:, arm._tables.columns["tip"]].detach()
        self._go_on_from(row)
        return self.observation()

    def observation(self) -> Tensor:
        """(batch, observation_size) what the network is given now."""
        self._now()
        observation = self._known[self.steps_taken]
        for lag, tap in self._senses.taps.items():
            observation = torch.addmm(observation, self._past[-1 - lag], tap)
        return observation

    def step(self, action: Any) -> Tensor:
        """Hold ``action`` (batch, action_size), 0 to 1, for a period; returns the observation."""
        arm, now, muscles = self.arm, self.steps_taken, self.arm._muscles
        if self.done:
            raise LimbworkError("these trials are at their end; reset() begins new ones")
        action = arm._fitted("the action", action, (arm.batch, self.action_size))
        tip_force, field = (None if each is None else each[now] for each in self._pushes)
        for rule in self._trials.forces:
            push = arm._fitted("a part's force", rule(arm, now), (arm.batch, 2))
            tip_force = push if tip_force is None else tip_force + push
        row, outside = self._now(), (tip_force, field, self._draws())
        if arm._fuses_now():
            row = _fused.SensedStep.apply(arm._tables, row, action, None, *outside)
        else:
            p_cmd = action[:, muscles] if self.action_size > muscles else None
            inputs = action[:, :muscles], p_cmd, *outside
            state, force = _physics.step(arm._coefficients(), arm._scheme, arm._unpacked(), inputs)
            arm._hold(state)
            row = arm._sensed(force)
        arm._hold(row)
        self._row, self.steps_taken = row, now + 1
        self._past.append(self._senses.extended(row, arm))
        self._log.append((row, action if action.requires_grad else action.clone()))
        return self.observation()

    def recording(self) -> Recording:
        """The steps since the last `reset`, `run`, `detach` or `recording`."""
        if not self._log:
            raise LimbworkError("there is no step to record yet")
        rows, actions = map(torch.stack, zip(*self._log, strict=True))
        return self._recorded(rows, actions, None)

    def run(self, network: Policy, steps: int | None = None) -> Recording:
        """Let ``network`` act for so many steps, or to the end. Its state is kept until a reset.

        It is called as ``action, hidden = network(observation, hidden)``, with None at first.
        """
        left = len(self._known) - 1 - self.steps_taken
        if not left:
            raise LimbworkError("these trials are at their end; reset() begins new ones")
        steps = left if steps is None else min(left, _arguments.as_count("steps", steps))
        self._check_network(network)
        self._go_on_from(self._now())
        if self._can_fuse(network):
            return self._run_fused(network, steps)
        decide = network._decide if isinstance(network, Controller) else network
        observation = self.observation()
        states: list[Any] = []
        for _ in range(steps):
            answer = decide(observation, self._hidden)
            if not isinstance(answer, tuple) or len(answer) != 2:
                raise LimbworkError("a network must return (action, hidden); hidden may be None")
            observation, self._hidden = self.step(answer[0]), answer[1]
            states.append(self._hidden)
        rows, actions = map(torch.stack, zip(*self._log, strict=True))
        return self._recorded(rows, actions, _hidden_activity(states, self.arm.batch))

    def detach(self) -> None:
        """Cut the arm, what is on its way to the senses and the network's state from their past."""
        row = self._now().detach()
        self._past = deque(map(Tensor.detach, self._past), self._past.maxlen)
        self._hidden, self._known = _detached(self._hidden), self._known.detach()
        self._go_on_from(row)

    def _now(self) -> Tensor:
        """The arm's row, worked out anew if its state has been assigned."""
        if self.arm._state is not self._row:
            self._row = self.arm._sensed()
            self.arm._hold(self._row)
            self._past[-1] = self._senses.extended(self._row, self.arm)
        return self._row

    def _go_on_from(self, row: Tensor) -> None:
        self.arm._hold(row)
        self._row = row
        self._log: list[tuple[Tensor, Tensor]] = []

    def _draws(self, *steps: int) -> Tensor | None:
        arm = self.arm
        if not arm._scheme.noise:
            return None
        shape = (*steps, arm.batch, arm._scheme.substeps, arm._muscles + 1)
        return arm._noise.draw(shape).to(self._row)

    def _check_network(self, network: Policy) -> None:
        if isinstance(network, Controller) and network is not self._controller:
            raise LimbworkError("a Controller needs a Simulation(..., controller=it)")
        if isinstance(network, Recurrent):
            sizes = len(network._mix), network.readout.out_features
            if sizes != (self.observation_size, self.action_size):
                raise LimbworkError(
                    f"the network has {sizes[0]} inputs and {sizes[1]} outputs, and this task "
                    f"needs {self.observation_size} and {self.action_size}"
                )

    def _can_fuse(self, network: Policy) -> bool:
        """The fused loop has gradients for the weights alone, and calls none of the user's code."""
        given = (self._known, self._hidden, self._row, *self._past, *self._pushes)
        return (
            self.arm._fuses_now()
            and _closed_loop.can_run(network, self._row)
            and not (self._senses.own or self._trials.forces)
            and not any(getattr(each, "requires_grad", False) for each in given)
        )

    def _run_fused(self, network: Any, steps: int) -> Recording:
        span = slice(self.steps_taken, self.steps_taken + steps)
        tip_force, field = (None if each is None else each[span] for each in self._pushes)
        rows, actions, hidden = _closed_loop.run(
            network,
            self.arm._tables,
            _closed_loop.Start(torch.stack(list(self._past)), self._row, self._hidden),
            self._known[span],
            self._senses.taps,
            (tip_force, field, self._draws(steps)),
        )
        self._past.extend(rows[-len(self._past) :].unbind())
        self._row, self._hidden, self.steps_taken = self._past[-1], hidden[-1], span.stop
        self.arm._hold(self._row)
        return self._recorded(rows, actions, hidden)

    def _recorded(self, rows: Tensor, actions: Tensor, hidden: Tensor | None) -> Recording:
        trials, columns = self._trials, self.arm._tables.columns
        span = slice(self.steps_taken + 1 - len(rows), self.steps_taken + 1)
        planned: dict[str, Any] = {
            name: None if getattr(trials, name) is None else getattr(trials, name)[span].to(rows)
            for name in ("times", "goal", "goal_pressure", "weight")
        }
        recording = Recording(
            start=self._start,
            labels=dict(trials.labels),
            hidden=hidden,
            excitation=actions[..., : self.arm._muscles],
            **{name: rows[..., columns[name]] for name in BODY_SENSES},
            **planned,
        )
        self._go_on_from(self._now())
        return recording


def _unless_zero(push: Tensor, like: Tensor) -> Tensor | None:
    return push.to(like) if push.requires_grad or push.any() else None


def _detached(hidden: Any) -> Any:
    if isinstance(hidden, tuple | list):
        parts = list(map(_detached, hidden))
        return getattr(hidden, "_make", type(hidden))(parts)
    if isinstance(hidden, dict):
        return {key: _detached(each) for key, each in hidden.items()}
    return hidden.detach() if isinstance(hidden, Tensor) else hidden


def _hidden_activity(states: list[Any], batch: int) -> Tensor | None:
    """(steps, batch, units). Of an LSTM's pair it is the first; layers go side by side."""
    states = [each[0] if isinstance(each, tuple | list) else each for each in states]
    if not all(isinstance(each, Tensor) for each in states):
        return None
    stacked = torch.stack(states)
    if stacked.ndim < 3 or stacked.shape[-2] != batch:
        return None
    return stacked.movedim(-2, 1).flatten(2)
