"""The compiled kernels behind `torch.autograd.Function`.

A step costs more in Python than in arithmetic, and that cost grows with the number of tensors that
cross the boundary. So the whole state crosses as one tensor, and its fields are cut out on demand.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import _backward, _forward
from limbwork.muscle._forward import Array, Arrays
from limbwork.muscle._tables import Tables, unpack

_CACHED_NUMBERS = 2**16  # a rollout's state gradients are gathered in pieces of this size


def as_arrays(tables: Tables, tensors: Iterable[Tensor | None], steps: int, batch: int) -> Arrays:
    """Each as (steps, batch, columns), contiguous. Gradients are off wherever this is called."""
    shape, absent = (steps, batch, -1), tables.absent
    return tuple([absent if x is None else x.contiguous().numpy().reshape(shape) for x in tensors])


def refuse_second_derivatives() -> None:
    """Call this first in a backward pass."""
    if torch.is_grad_enabled():
        raise LimbworkError(
            "the fused arm has first derivatives only; for create_graph=True, use fused=False"
        )


def _run_forward(ctx: Any, tables: Tables, given: Arrays, after: Array) -> tuple[Array, Array]:
    """Fill ``after``, and return the forces and the tips."""
    (steps, batch, count), real = given[1].shape, after.dtype
    force, tip = np.empty((steps, batch, count), real), np.empty((steps, batch, 2), real)
    scratch = np.zeros(tables.scratch_size, real)
    _forward.forward(tables.records, given, (after, force, tip), scratch)
    ctx.tables = tables
    ctx.set_materialize_grads(False)
    return force, tip


def _start_backward(ctx: Any, inputs: Any, steps: int, batch: int) -> tuple[list[Any], Arrays]:
    """Room for the gradients of all inputs but the draws, as tensors and as arrays."""
    refuse_second_derivatives()
    tensors: list[Tensor | None] = [None] * 4
    arrays = [ctx.tables.absent] * 4
    for i, wanted in enumerate(ctx.needs_input_grad[2:6]):
        if wanted:
            array = np.empty(inputs[i].shape, ctx.tables.absent.dtype)
            tensors[i], arrays[i] = torch.from_numpy(array), array.reshape(steps, batch, -1)
    return tensors, tuple(arrays)


class Step(torch.autograd.Function):
    """(tables, packed state, *inputs) -> packed state, forces, tip."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *tensors: Any) -> tuple[Tensor, Tensor, Tensor]:
        given = as_arrays(tables, tensors, 1, tensors[0].shape[0])
        after = np.empty_like(given[0])
        force, tip = _run_forward(ctx, tables, given, after)
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(after[0]), torch.from_numpy(force[0]), torch.from_numpy(tip[0])

    @staticmethod
    def backward(ctx: Any, *d_outputs: Any) -> tuple[Tensor | None, ...]:
        tables, tensors = ctx.tables, ctx.saved_tensors
        (batch, width), real = tensors[0].shape, tables.absent.dtype
        d_inputs, wanted = _start_backward(ctx, tensors[1:], 1, batch)
        given = as_arrays(tables, tensors, 1, batch)
        d_results = as_arrays(tables, (*d_outputs, None, None)[:3], 1, batch)
        d_state, scratch = np.zeros((1, batch, width), real), np.zeros(tables.scratch_size, real)
        _backward.backward(tables.records, given, d_results, (d_state, *wanted), scratch)
        return None, torch.from_numpy(d_state[0]), *d_inputs, None


class SensedStep(Step):
    """`Step` from one row for each arm to the next: its packed state, its forces and its senses."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *tensors: Any) -> Any:
        given, absent = as_arrays(tables, tensors, 1, tensors[0].shape[0]), tables.absent
        after, scratch = np.empty_like(given[0]), np.zeros(tables.scratch_size, absent.dtype)
        _forward.forward(tables.records, given, (after, absent, absent), scratch)
        ctx.tables = tables
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(after[0])


class Steps(torch.autograd.Function):
    """`Step` over inputs with a time axis -> the last packed state, and a `Rollout`'s fields."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, packed: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
        steps, batch, _ = inputs[0].shape
        tape = np.empty((steps + 1, *packed.shape), tables.absent.dtype)
        tape[0] = packed.numpy()
        given = tape[:-1], *as_arrays(tables, inputs, steps, batch)
        outputs = map(torch.from_numpy, _run_forward(ctx, tables, given, tape[1:]))
        states = torch.from_numpy(tape)
        ctx.save_for_backward(states, *inputs)
        return states[-1].clone(), *unpack(tables.columns, states[1:])[:-1], *outputs

    @staticmethod
    def backward(ctx: Any, d_last: Any, *d_rollout: Any) -> tuple[Tensor | None, ...]:
        tables, (states, *inputs) = ctx.tables, ctx.saved_tensors
        steps, batch, _ = inputs[0].shape
        d_inputs, wanted = _start_backward(ctx, inputs, steps, batch)
        tape = states.numpy()
        d_state, scratch = np.zeros_like(tape[:1]), np.zeros(tables.scratch_size, tape.dtype)
        if d_last is not None:
            d_state[0] = d_last.numpy()
        given = tape, *as_arrays(tables, inputs, steps, batch)
        d_outputs = as_arrays(tables, d_rollout[-2:], steps, batch)
        pairs = zip(tables.columns.values(), d_rollout[:-2], strict=False)
        d_fields = [(column, d.numpy()) for column, d in pairs if d is not None]

        piece = min(steps, max(1, _CACHED_NUMBERS // d_state.size)) if d_fields else steps
        d_after = np.zeros((piece, *tape.shape[1:]), tape.dtype) if d_fields else tables.absent
        for start in reversed(range(0, steps, piece)):
            rows = slice(start, min(start + piece, steps))
            for column, d_field in d_fields:
                d_after[: rows.stop - start, :, column] = d_field[rows]
            now, d_out, d_in = (tuple(a[rows] for a in x) for x in (given, d_outputs, wanted))
            _backward.backward(tables.records, now, (d_after, *d_out), (d_state, *d_in), scratch)
        return None, torch.from_numpy(d_state[0]), *d_inputs, None
