"""The recurrent network that the fused loop can run."""

import torch
from torch import Tensor

from limbwork.muscle import _arguments

_MAX_HIDDEN = 1024
_RESTING_LOGIT = -3.0  # an excitation of 0.05


class Recurrent(torch.nn.Module):
    """A GRU cell and a sigmoid read-out, behind fixed features of the observation.

    The features are ``observation @ mix + offset``, the last ``squashed`` of them through tanh.
    """

    _mix: Tensor
    _offset: Tensor

    def __init__(
        self, mix: Tensor, offset: Tensor, squashed: int, hidden: int, outputs: int
    ) -> None:
        super().__init__()
        hidden = _arguments.as_count("hidden", hidden, _MAX_HIDDEN)
        self.cell = torch.nn.GRUCell(len(offset), hidden, dtype=torch.float32)
        self.readout = torch.nn.Linear(hidden, outputs, dtype=torch.float32)
        torch.nn.init.xavier_uniform_(self.cell.weight_ih)
        torch.nn.init.constant_(self.readout.bias, _RESTING_LOGIT)
        self.register_buffer("_mix", mix.to(self.readout.bias), persistent=False)
        self.register_buffer("_offset", offset.to(self.readout.bias), persistent=False)
        self._squashed = squashed

    def _decide(self, observation: Tensor, hidden: Tensor | None) -> tuple[Tensor, Tensor]:
        features = torch.addmm(self._offset, observation.to(self._mix), self._mix)
        if self._squashed:
            plain, near = features.split([len(self._offset) - self._squashed, self._squashed], -1)
            features = torch.cat([plain, near.tanh()], -1)
        hidden = self.cell(features, hidden)
        return self.readout(hidden).sigmoid(), hidden


class Network(Recurrent):
    """One gated recurrent layer with a sigmoid read-out, which runs fused with the arm on the CPU.

    Args:
        inputs: The `Simulation`'s ``observation_size``.
        outputs: Its ``action_size``.
        hidden: Units in the layer.

    Attributes:
        cell: A `torch.nn.GRUCell`.
        readout: A `torch.nn.Linear`.
    """

    def __init__(self, inputs: int, outputs: int, hidden: int = 64) -> None:
        inputs, outputs = (
            _arguments.as_count("inputs", inputs),
            _arguments.as_count("outputs", outputs),
        )
        super().__init__(torch.eye(inputs), torch.zeros(inputs), 0, hidden, outputs)

    def forward(self, observation: Tensor, hidden: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The action (batch, outputs), and the hidden state (batch, hidden) to pass next."""
        return self._decide(observation, hidden)
