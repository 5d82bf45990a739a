"""Putting a controller's pen to paper."""

import math

import numpy as np
import torch
from torch import Tensor

from limbwork._core import warn
from limbwork.errors import LimbworkError
from limbwork.handwriting import Ink, Strokes, text_strokes
from limbwork.muscle import _arguments
from limbwork.muscle._arm import Arm
from limbwork.muscle._controller import Controller, Memory
from limbwork.muscle._stability import stable_substeps
from limbwork.muscle.tasks import LEADS, SETTLING, check_reach

_WAY_POINTS = 200
_ARM_STEP = 0.004  # s
_LINE, _ABOVE_REST = 0.2, 0.03  # m
_MEAN_STRAY, _WORST_STRAY = 0.001, 0.005  # m
_LEAST_INK, _LIFTING = 0.05, 0.08  # a pressure; s


class Scribe:
    """Leads one arm along strokes with a controller that was trained to write.

    Until it is given any, and after their end, it holds the pen in the air where it is.

    Attributes:
        strokes: What it follows, with the move to their start.
    """

    def __init__(self, controller: Controller, arm: Arm) -> None:
        if controller.task != "write":
            raise LimbworkError(
                f"this controller was trained for the task '{controller.task}', and can't write; "
                "train one for the task 'write'"
            )
        if arm.batch != 1:
            raise LimbworkError("a Scribe leads one arm; for a batch, use the task's part Trace")
        self._controller, self._arm = controller, arm
        self._memory: Memory | None = None
        self._leads = controller.period * np.arange(LEADS)
        self.strokes = Strokes(np.zeros(1), np.array(arm.tip().tolist()), np.zeros(1))
        self._steps = 0

    @property
    def time(self) -> float:
        """Seconds on the strokes' own clock, which may be too large to add steps to one by one."""
        return float(self.strokes.times[0] + self._steps * self._arm.dt)

    @property
    def goal(self) -> tuple[float, float, float]:
        """Where the pen should be now, x and y in m, and its pressure."""
        x, y, pressure = self.strokes.at(self.time).tolist()
        return x, y, pressure

    @property
    def done(self) -> bool:
        """Whether the strokes have come to their end."""
        return bool(self.time >= self.strokes.times[-1])

    def follow(self, strokes: Strokes) -> None:
        """Lift the pen, move to these strokes and write them. Any out of reach is refused first."""
        check_reach(self._arm, strokes)
        # A straight line may leave the reach, and one between the joints' angles can't.
        ends = torch.tensor([self.goal[:2], strokes.points[0].tolist()], dtype=torch.float64)
        solution = self._arm.solve_tip(ends)
        shares = torch.linspace(0, 1, _WAY_POINTS).to(solution.q)[1:-1, None]
        q, gaps = solution.q, ends.to(shares) - solution.tip
        via = self._arm.tip(q[0].lerp(q[1], shares)) + gaps[0].lerp(gaps[1], shares)
        self.strokes = strokes.after_moving_from(self.goal[:2], via=via.tolist())
        self._steps = 0

    def command(self) -> tuple[Tensor, Tensor]:
        """The excitations (1, muscles) and the pressure command (1,); call it before every step."""
        memory, due = self._memory, self._memory is None or not self._memory.steps_left
        path = self.strokes.at(self.time + self._leads) if due else None
        action, self._memory = self._controller._act(self._arm, memory, path=path)
        self._steps += 1
        return action[:, :-1], action[:, -1]


def page_origin(arm: Arm, width: float | None = None) -> tuple[float, float]:
    """Where lines of this width begin, so that they lie across the tip's place at rest."""
    line = _LINE if width is None else _arguments.as_number("width", width, 0)
    x, y = arm.tip([link.rest for link in arm.parameters.links]).reshape(-1)[:2].tolist()
    return x - line / 2, y + _ABOVE_REST


def arm_for(controller: Controller, seed: int = 0, noise: bool = True) -> Arm:
    """One arm of the controller's kind."""
    parameters = controller.arm_parameters
    dt = controller.period / math.ceil(controller.period / _ARM_STEP - 1e-9)
    return Arm(
        1,
        dt=dt,
        substeps=stable_substeps(parameters, dt),
        noise=noise,
        dtype=torch.float64,
        device="cpu",
        parameters=parameters,
        generator=torch.Generator().manual_seed(_arguments.as_seed(seed)),
    )


def write(
    controller: Controller, strokes: Strokes | str, *, seed: int = 0, noise: bool = True
) -> Ink:
    """The ink that a trained writer leaves, at the times of ``strokes.filled()``.

    A text is laid out as `text_strokes` does by default, in front of the arm. The arm starts at the
    first point. Ink that strays by over 1 mm on average, or 5 mm at worst, raises a warning;
    so does a pen that stays on the paper between strokes.
    """
    arm = arm_for(controller, seed, noise)
    if isinstance(strokes, str):
        strokes = text_strokes(strokes, origin=page_origin(arm))
    ink = _follow(controller, arm, strokes)
    if problem := _straying(ink, strokes.filled()):
        warn("ink-strays", problem, mean=ink.mean_error, worst=ink.worst_error)
    return ink


@torch.no_grad()
def _follow(controller: Controller, arm: Arm, strokes: Strokes) -> Ink:
    arm.reset(arm.solve_tip(strokes.points[0]).q)
    scribe = Scribe(controller, arm)
    for _ in range(round(SETTLING / arm.dt)):
        arm.step(*scribe.command())
    scribe.follow(strokes)
    steps = math.ceil((strokes.times[-1] - scribe.time) / arm.dt)
    clock, pen = scribe.time + arm.dt * np.arange(1, steps + 1), np.empty((steps, 3))
    for row in pen:
        arm.step(*scribe.command())
        row[:2], row[2] = arm.tip().numpy()[0], arm.pressure.item()
    if not np.isfinite(pen).all():
        raise LimbworkError("the arm blew up while it wrote; check the units of its parameters")

    goal = strokes.filled()
    x, y, pressure = (np.interp(goal.times, clock, column) for column in pen.T)
    return Ink(goal.times, np.column_stack([x, y]), pressure.clip(0, 1), goal.points, goal.pressure)


def _straying(ink: Ink, goal: Strokes) -> str | None:
    if ink.mean_error > _MEAN_STRAY or ink.worst_error > _WORST_STRAY:
        worst = int(np.flatnonzero(ink.errors == ink.worst_error)[0])
        return (
            f"the pen strays by {ink.mean_error * 1e3:.2g} mm on average, and by "
            f"{ink.worst_error * 1e3:.2g} mm in {goal.name_of(worst)}; write more slowly, or "
            "nearer to the arm's rest, or train for longer"
        )
    last_down = np.maximum.accumulate(np.where(goal.pressure > 0, goal.times, -np.inf))
    lifted = ink.pressure[goal.times - last_down > _LIFTING]
    if lifted.size and np.median(lifted) > _LEAST_INK:
        return "the pen stays on the paper between strokes; train for longer"
    return None
