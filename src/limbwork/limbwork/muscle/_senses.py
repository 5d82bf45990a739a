"""From the arm's past and a plan's cues to the network's observation.

An observation is linear in the past: what is known beforehand (cues and noise), plus for each delay
one earlier row times a matrix that picks its columns. That takes one product for each delay,
however many senses there are.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle._arm import Arm
from limbwork.muscle.tasks import Sense, Trials

_USUAL_DELAY = 0.04  # s


def usual_senses(period: float) -> list[Sense]:
    """For a task that names none."""
    delay = round(_USUAL_DELAY / period) * period
    return [Sense(name, delay) for name in ("q", "qd", "tip")]


class Senses:
    """The wiring of one task's observation.

    Attributes:
        layout: Where each cue and sense lies in the observation.
        taps: For each delay in steps, the (columns of a row, observation) matrix.
    """

    def __init__(self, trials: Trials, arm: Arm, row: Tensor, order: Sequence[str] | None) -> None:
        self._senses = {name: Sense(name) for name in trials.cues} | trials.senses
        if order is not None and set(order) != set(self._senses):
            raise LimbworkError(
                f"the controller is made for {', '.join(order)}, and this task gives "
                f"{', '.join(self._senses)}; use the cues of its own task, or a Network"
            )
        self._senses = {name: self._senses[name] for name in order or self._senses}
        self._lags = {name: sense._lag(trials) for name, sense in self._senses.items()}
        self.own = [sense for sense in self._senses.values() if sense.read]

        sources, columns = {}, torch.arange(width := row.shape[1])
        for sense, values in zip(self.own, self._read(arm), strict=True):
            sources[sense.name] = torch.arange(width, width + values.shape[1])
            width += values.shape[1]
        for name in self._senses.keys() - trials.cues.keys() - sources.keys():
            sources[name] = columns[arm._tables.columns[name]].reshape(-1)

        self.layout: dict[str, slice] = {}
        self.size = 0
        for name in self._senses:
            count = len(sources[name]) if name in sources else trials.cues[name].shape[-1]
            self.layout[name], self.size = slice(self.size, self.size + count), self.size + count
        self.taps = {self._lags[name]: row.new_zeros(width, self.size) for name in sources}
        self.taps = dict(sorted(self.taps.items()))
        for name, source in sources.items():
            self.taps[self._lags[name]][source, torch.arange(self.size)[self.layout[name]]] = 1
        self.depth = max(self.taps, default=0)

    def known(self, trials: Trials) -> Tensor:
        """(times, batch, observation): the cues, each as late as it comes, and all the noise."""
        known = trials.times.new_zeros(len(trials.times), trials.batch, self.size)
        for name, sense in self._senses.items():
            part = known[..., self.layout[name]]
            if name in trials.cues and not sense.read:
                part += trials.cues[name][
                    (torch.arange(len(known)) - self._lags[name]).clamp(min=0)
                ]
            if sense.noise:
                part += sense.noise * torch.randn(
                    part.shape, generator=trials.generator, dtype=torch.float32, device="cpu"
                )
        return known

    def extended(self, row: Tensor, arm: Arm) -> Tensor:
        """The arm's row, with what the user's own senses read after it."""
        return torch.cat([row, *self._read(arm)], -1) if self.own else row

    def _read(self, arm: Arm) -> list[Tensor]:
        values = [sense.read(arm) for sense in self.own if sense.read]
        for sense, value in zip(self.own, values, strict=True):
            if not isinstance(value, Tensor) or value.shape[:1] != (arm.batch,):
                raise LimbworkError(
                    f"the sense '{sense.name}' must read a tensor with a row for each of the "
                    f"{arm.batch} arms"
                )
        return [value.reshape(arm.batch, -1).to(arm.q) for value in values]
