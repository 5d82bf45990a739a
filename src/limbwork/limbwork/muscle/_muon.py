"""Muon (Jordan and others 2024), with which the writer learns in a quarter of Adam's iterations.

torch's own came with 2.9, later than the oldest that the package allows.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.9
_NEWTON_SCHULZ, _ROUNDS = (3.4445, -4.775, 2.0315), 5
_ADAMS_STEP = 0.2  # its usual size for each weight, in units of the learning rate


class Muon(torch.optim.Adam):
    """Steps ``matrices`` along their orthogonalised momentum, and ``others`` as Adam does."""

    def __init__(self, matrices: Iterable[Tensor], others: Iterable[Tensor], rate: float) -> None:
        super().__init__(others, rate, betas=(0.9, 0.99))
        self._momenta = {matrix: torch.zeros_like(matrix) for matrix in matrices}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        """One step, after which the matrices have no gradient."""
        for matrix, momentum in self._momenta.items():
            assert matrix.grad is not None
            momentum.lerp_(matrix.grad, 1 - _MOMENTUM)
            direction = _orthogonalised(matrix.grad.lerp(momentum, _MOMENTUM).T).T
            matrix -= (
                self.param_groups[0]["lr"] * _ADAMS_STEP * max(matrix.shape) ** 0.5 * direction
            )
            matrix.grad = None
        return super().step(closure)


def _orthogonalised(wide: Tensor) -> Tensor:
    """The same singular vectors, with singular values of about 1."""
    x, (a, b, c) = wide / wide.norm().clamp(min=1e-20), _NEWTON_SCHULZ
    for _ in range(_ROUNDS):
        square = x @ x.T
        x = a * x + (b * square + c * square @ square) @ x
    return x
