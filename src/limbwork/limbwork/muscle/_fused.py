"""The compiled kernels behind `torch.autograd.Function`.

A step costs more in Python than in arithmetic, and that cost grows with the number of tensors that
cross the boundary. So the whole state crosses as one tensor, and its fields are cut out on demand.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle._launch import backward, forward, launch
from limbwork.muscle._tables import Tables, unpack

_CACHED_NUMBERS = 2**17  # a rollout's state gradients are gathered in pieces of this size a thread


def saved_tensors(ctx: Any, tables: Tables) -> Any:
    """Call this first in a backward pass. The kernels take what it gives on trust."""
    if torch.is_grad_enabled():
        raise LimbworkError(
            "the fused arm has first derivatives only; for create_graph=True, use fused=False"
        )
    saved, size = ctx.saved_tensors, tables.real.itemsize
    if any(x is not None and x.element_size() != size for x in saved):
        raise LimbworkError(
            "a tensor has changed its dtype since the forward pass; convert it back"
        )
    return saved


def _new(tables: Tables, shape: tuple[int, ...]) -> Tensor:
    """NumPy allocates faster than torch does, and in huge pages."""
    return torch.from_numpy(np.empty(shape, tables.real))


def _start_backward(ctx: Any, tables: Tables, given: Any) -> list[Tensor | None]:
    """Room for the gradients that are wanted of the inputs, which follow the state in ``given``."""
    wanted = ctx.needs_input_grad
    return [_new(tables, given[i].shape) if wanted[i + 1] else None for i in (1, 2, 3, 4)]


class Step(torch.autograd.Function):
    """(tables, packed state, *inputs) -> packed state, forces, tip."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *given: Any) -> tuple[Tensor, Tensor, Tensor]:
        batch, count = given[1].shape
        after = _new(tables, (batch, tables.width))
        force, tip = _new(tables, (batch, count)), _new(tables, (batch, 2))
        launch(forward, tables, 1, batch, *given, after, force, tip)
        ctx.tables = tables
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*given)
        return after, force, tip

    @staticmethod
    def backward(ctx: Any, d_after: Any, d_force: Any = None, d_tip: Any = None) -> tuple[Any, ...]:
        tables, given = ctx.tables, saved_tensors(ctx, ctx.tables)
        shape = given[0].shape
        d_given = _new(tables, shape), *_start_backward(ctx, tables, given)
        launch(backward, tables, 1, shape[0], *given, None, d_after, d_force, d_tip, *d_given)
        return None, *d_given, None


_bare_step = super(torch.autograd.Function, Step).apply


def step(tables: Tables, *given: Tensor | None) -> tuple[Tensor, Tensor, Tensor]:
    """`Step.apply` less its provisions for `torch.func`, which take a tenth of a step's time."""
    try:
        return _bare_step(tables, *given)
    except RuntimeError:  # as for a tensor that has outlived such a transform
        return Step.apply(tables, *given)


class SensedStep(Step):
    """`Step` from one row for each arm to the next: its packed state, its forces and its senses."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *given: Any) -> Any:
        after = _new(tables, shape := given[0].shape)
        launch(forward, tables, 1, shape[0], *given, after, None, None)
        ctx.tables = tables
        ctx.save_for_backward(*given)
        return after


class Steps(torch.autograd.Function):
    """`Step` over inputs with a time axis -> the last packed state, and a `Rollout`'s fields."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, packed: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
        steps, batch, _ = shape = inputs[0].shape
        tape = _new(tables, (steps + 1, *packed.shape))
        force, tip = _new(tables, shape), _new(tables, (steps, batch, 2))
        tape[0] = packed
        launch(forward, tables, steps, batch, tape[:-1], *inputs, tape[1:], force, tip)
        ctx.tables = tables
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(tape, *inputs)
        return tape[-1].clone(), *unpack(tables.columns, tape[1:])[:-1], force, tip

    @staticmethod
    def backward(ctx: Any, d_last: Any, *d_rollout: Any) -> tuple[Tensor | None, ...]:
        tables, given = ctx.tables, saved_tensors(ctx, ctx.tables)
        steps, batch, _ = given[1].shape
        d_inputs = _start_backward(ctx, tables, given)
        d_state = _new(tables, (batch, tables.width))
        pairs = zip(tables.columns.values(), d_rollout[:-2], strict=False)
        d_fields = [(column, d) for column, d in pairs if d is not None]

        piece, d_after = steps, None
        if d_fields:
            piece = min(steps, max(1, _CACHED_NUMBERS * torch.get_num_threads() // d_state.numel()))
            d_after = _new(tables, (piece, *d_state.shape)).zero_()
        for start in reversed(range(0, steps, piece)):
            count = min(piece, steps - start)
            now, d_outputs, d_now = (
                [x if x is None else x[start : start + count] for x in each]
                for each in (given, d_rollout[-2:], d_inputs)
            )
            d_rows = None
            if d_after is not None:
                d_rows = d_after[:count]
                for column, d_field in d_fields:
                    d_rows[..., column] = d_field[start : start + count]
            d_results = d_last, d_rows, *d_outputs
            launch(backward, tables, count, batch, *now, *d_results, d_state, *d_now)
            d_last = d_state
        return None, d_state, *d_inputs, None
