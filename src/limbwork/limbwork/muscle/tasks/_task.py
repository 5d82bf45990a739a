"""A task: its parts, its timing, its arm and its loss."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from limbwork._core import PathLike
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments
from limbwork.muscle._arm import Arm
from limbwork.muscle._parameters import ArmParameters, as_parameters
from limbwork.muscle._recording import Loss, Recording
from limbwork.muscle._stability import stable_substeps
from limbwork.muscle.tasks._trials import Sense, Trials

PERIOD = 0.02  # s between decisions
_MOST_SAMPLES = 5_000_000  # steps times trials

Part = Callable[[Trials], object]


class Task:
    """Trials of one length, planned by its parts in their order. ``task + part`` adds one.

    Args:
        parts: Functions that edit `Trials`. Without a `Sense` of the arm among them, the network
            feels q, qd and the tip 40 ms late.
        duration: Seconds in a trial, a multiple of ``period``.
        period: Seconds from one action to the next.
        arm: An arm from `load_arm`, its file or its name; the desk arm if None.
        loss: A function from a `Recording` to (steps, trials) costs; `Loss` () if None.
        noise: Whether excitations carry noise.
        fatigue: Whether muscles tire.
        substeps: Integration steps in a period; if None, as many as keep them stable and 2 ms.
    """

    __slots__ = ("arm", "duration", "fatigue", "loss", "noise", "parts", "period", "substeps")

    def __init__(
        self,
        *parts: Part,
        duration: float = 1.0,
        period: float = PERIOD,
        arm: ArmParameters | PathLike | None = None,
        loss: Callable[[Recording], Tensor] | None = None,
        noise: bool = True,
        fatigue: bool = True,
        substeps: int | None = None,
    ) -> None:
        for part in parts:
            if not callable(part) or isinstance(part, type):
                raise LimbworkError(
                    f"a part is a function of the trials, such as CentreOut(), not {part!r}"
                )
        self.period = _arguments.as_number("period", period, 1e-4, 1)
        self.duration = _arguments.as_number("duration", duration, period)
        self.parts, self.arm, self.loss = parts, as_parameters(arm), loss or Loss()
        self.noise, self.fatigue, self.substeps = noise, fatigue, substeps
        _ = self.steps

    def __setattr__(self, name: str, value: Any) -> None:
        if hasattr(self, name):
            raise LimbworkError(f"a Task doesn't change; task.replace({name}=...) gives another")
        object.__setattr__(self, name, value)

    @property
    def steps(self) -> int:
        """How many actions a trial has."""
        if not (steps := _arguments.whole_ratio(self.duration, self.period)):
            raise LimbworkError(
                f"duration, {self.duration:g} s, must be a multiple of period, {self.period:g} s"
            )
        return steps

    def __add__(self, part: Part) -> "Task":
        return self.replace(parts=(*self.parts, part))

    def __repr__(self) -> str:
        return f"Task({', '.join([*map(repr, self.parts), f'duration={self.duration:g}'])})"

    def replace(self, **changes: Any) -> "Task":
        """The same task with other arguments, or other ``parts``."""
        settings = {name: getattr(self, name) for name in self.__slots__} | changes
        return Task(*settings.pop("parts"), **settings)

    def plan(self, batch: int, generator: torch.Generator) -> Trials:
        """Draw a batch of trials from a generator on the CPU."""
        batch = _arguments.as_count("batch", batch)
        if batch * self.steps > _MOST_SAMPLES:
            raise LimbworkError(
                f"{batch:,} trials of {self.steps:,} steps are more than {_MOST_SAMPLES:,} in all; "
                "take fewer at a time"
            )
        # Entering a device slows every call, so only where the default is another.
        on_cpu = torch.get_default_device().type == "cpu"
        with contextlib.nullcontext() if on_cpu else torch.device("cpu"):
            trials = Trials(_geometry(self.arm), batch, self.steps, self.period, generator)
            for part in self.parts:
                part(trials)
                if not isinstance(part, Sense):
                    trials._check(part)
        return trials


@functools.lru_cache(maxsize=16)
def _geometry(parameters: ArmParameters) -> Arm:
    substeps = stable_substeps(parameters, PERIOD)
    with torch.inference_mode(False):
        return Arm(1, dt=PERIOD, substeps=substeps, dtype=torch.float64, parameters=parameters)
