"""An `AnkleMap` that was given tensors: its memory on their device, and the way a call takes."""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from limbwork._core import as_floats
from limbwork.ankle import _tensor_pd, _tensor_tick
from limbwork.ankle._leg import Leg
from limbwork.ankle._table import LEG
from limbwork.ankle._tensor_legs import legs_on, tangent
from limbwork.ankle._tensor_tick import Fields, State
from limbwork.errors import LimbworkError
from limbwork.mechanism import control

_STATE = control.memory.state_type(2)
_PLAIN = control.memory.STATUS + 1
# For each method: its kernel, the same on tensors, and the number of fields in its result.
_METHODS: dict[str, tuple[Callable[..., None], Callable[..., Fields], int]] = {
    "observe": (control.observe, _tensor_tick.observe, _PLAIN),
    "command": (control.command, _tensor_tick.command, _PLAIN),
    "velocity": (control.command_velocity, _tensor_tick.command_velocity, _PLAIN),
    "effort": (control.command_effort, _tensor_tick.command_effort, _PLAIN),
    "pd": (control.command_pd, _tensor_pd.command_pd, _PLAIN),
    "impedance": (
        control.command_pd,
        functools.partial(_tensor_pd.command_pd, shared=True),
        control.memory.DAMPING + 1,
    ),
}
_WIDTHS = {name: math.prod(_STATE[name].shape) for name in _STATE.names or ()}
_MEASURED = ("pose", "angles", "speeds")


class _FiniteGradient(torch.autograd.Function):
    """Zero for a gradient that overflowed, before it is added to those of other rows."""

    @staticmethod
    def forward(context: Any, values: Tensor) -> Tensor:
        return values.view_as(values)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Tensor:
        return gradient.nan_to_num(0.0, 0.0, 0.0)


def _guarded(values: Tensor) -> Tensor:
    return _FiniteGradient.apply(values) if values.requires_grad else values


def arguments(method: str, given: dict[str, Any], legs: int) -> tuple[list[Any], torch.dtype]:
    """As float64 tensors with the shape of the first, on one device; and the results' type."""
    tensors = [value for value in given.values() if isinstance(value, Tensor)]
    dtype, device = torch.float32 if tensors else torch.float64, torch.device("cpu")
    for each in tensors:
        dtype = torch.promote_types(dtype, each.dtype)
        device = each.device if device.type == "cpu" else device
    made: list[Any] = []
    for name, value in given.items():
        if value is None and made and method in ("observe", "command"):
            made.append(None)
            continue
        if isinstance(value, float):  # no copy from the host, which a CUDA graph would refuse
            value = torch.full((), value, dtype=torch.float64, device=device)
        elif isinstance(value, int) and abs(value) < 2**63:
            value = torch.full((), value, device=device)
        elif not isinstance(value, Tensor):
            value = torch.from_numpy(as_floats(name, value).copy())
        elif value.is_complex():
            raise LimbworkError(f"{name} must be an array of real numbers: got complex numbers")
        if not made and value.shape[-2:] != (legs, 2):
            problem = f"{name} must have shape (..., {legs}, 2), not {tuple(value.shape)}"
            raise LimbworkError(problem)
        shape = tuple((made[0] if made else value).shape)
        try:
            value = value.to(device).expand(shape)
        except RuntimeError:
            problem = f"{name} must broadcast to shape {shape}, and {tuple(value.shape)} doesn't"
            raise LimbworkError(problem) from None
        made.append(_guarded(value).double())
    return made, dtype


class Memory:
    """The states of a map, one row each. They change in place, as a CUDA graph needs."""

    def __init__(self, legs: tuple[Leg, ...], states: Any) -> None:
        self._geometry = legs
        flat = states.view(np.float64).reshape(len(states), sum(_WIDTHS.values()))
        self._place(torch.from_numpy(flat), torch.device("cpu"))
        self._tangents: dict[str, Tensor] = {}  # of the last measurement, if it has a graph

    def _place(self, rows: Tensor, device: torch.device) -> None:
        with torch.inference_mode(False):  # or they could be used in that mode only
            self.rows, self._legs = rows.to(device, copy=True), legs_on(self._geometry, device)

    def states(self) -> Any:
        """As the kernels take them. On the CPU this is no copy."""
        return self.rows.cpu().numpy().view(_STATE)[:, 0]

    def run(
        self, method: str, pairs: list[Any], numbers: tuple[Any, ...], dtype: torch.dtype
    ) -> Tensor:
        """A method's result, (fields, ..., legs, 2)."""
        kernel, function, fields = _METHODS[method]
        if self.rows.device != pairs[0].device:
            self._place(self.rows, pairs[0].device)
        if method == "observe":
            self._tangents = {}
        graph = bool(self._tangents) or any(x is not None and x.requires_grad for x in pairs)
        graph = graph and torch.is_grad_enabled()
        if self.rows.is_cpu and not graph and not torch.compiler.is_compiling():
            out = self._by_kernel(kernel, pairs, numbers, fields)
        else:
            out = self._by_torch(function, pairs, numbers, graph, method == "observe")
        if dtype != torch.float64:
            out = out.clamp(torch.finfo(dtype).min, torch.finfo(dtype).max).to(dtype)
        return out.reshape(fields, *pairs[0].shape)

    def _by_kernel(
        self, kernel: Callable[..., None], pairs: list[Any], numbers: tuple[Any, ...], fields: int
    ) -> Tensor:
        out = torch.empty(fields, len(self.rows), 2, dtype=torch.float64, device=self.rows.device)
        table = self._legs.table
        pairs = [torch.full_like(pairs[0], math.nan) if x is None else x.detach() for x in pairs]
        rows = [each.contiguous().numpy().reshape(-1, 2) for each in pairs]
        kernel(table.numpy().view(LEG), self.states(), *rows, *numbers, out.numpy())
        return out

    def _by_torch(
        self,
        function: Callable[..., Fields],
        pairs: list[Any],
        numbers: tuple[Any, ...],
        graph: bool,
        measures: bool,
    ) -> Tensor:
        shape = math.prod(pairs[0].shape[:-2]), pairs[0].shape[-2]
        rows = self.rows.unflatten(0, shape)
        fields = dict(zip(_WIDTHS, rows.clone().split(list(_WIDTHS.values()), -1), strict=True))
        for name, each in self._tangents.items():
            fields[name] = fields[name] + _guarded(each).to(rows.device)
        state, legs = State(**fields), self._legs
        pairs = [each if each is None else each.reshape(*shape, 2) for each in pairs]
        pose, angles, speeds, torques, status, *gains = function(legs, state, *pairs, *numbers)
        rows.copy_(torch.cat([getattr(state, name).detach() for name in _WIDTHS], -1))
        if measures and graph:
            kept = {name: getattr(state, name) for name in _MEASURED}
            self._tangents = {name: tangent(x.nan_to_num()) for name, x in kept.items()}
        status = status.double().expand_as(pose)
        return torch.stack([pose, angles + legs.zero_offset, speeds, torques, status, *gains])

    def forget(self, names: list[str] | None, shape: tuple[int, ...], where: Any) -> None:
        """Set the named fields, or all, to NaN where that indexes ``shape``."""
        chosen = torch.zeros(shape, dtype=torch.bool, device=self.rows.device)
        # Each kind of index has its own way to be set that does not wait for the device.
        listed = isinstance(where, Tensor) and where.dtype != torch.bool
        chosen[where] = chosen.new_ones(()) if listed else True
        fields = dict(zip(_WIDTHS, self.rows.split(list(_WIDTHS.values()), -1), strict=True))
        for field in [self.rows] if names is None else [fields[name] for name in names]:
            field.masked_fill_(chosen.view(-1, 1), math.nan)
