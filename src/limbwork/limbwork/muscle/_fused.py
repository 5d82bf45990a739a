"""The compiled kernels behind `torch.autograd.Function`.

A step costs more in Python than in arithmetic, and that cost grows with the number of tensors that
cross the boundary. So the whole state crosses as one tensor, and its fields are cut out on demand.
"""

import functools
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import _backward, _forward
from limbwork.muscle._forward import ACTIVATION, LANES, PRESSURE, QD, Array, Q
from limbwork.muscle._physics import Coefficients, Rollout, Scheme, State, inertia_constants

_NUMPY_TYPES: dict[torch.dtype, Any] = {torch.float32: np.float32, torch.float64: np.float64}

# Untyped, because they are called with unpacked lists.
_run_forward: Any = _forward.forward
_run_backward: Any = _backward.backward

_CACHED_NUMBERS = 2**16  # a rollout's state gradients are gathered in pieces of this size


class Tables(NamedTuple):
    """An arm and its scheme, as the kernels take them."""

    constants: Array  # one record
    muscles: Array  # one record for each
    columns: dict[str, slice | int]  # where each field of `State` lies in a packed state
    scratch_size: int
    absent: Array  # stands for an input or a gradient that there is none of


def tabulate(arm: Coefficients, scheme: Scheme, dtype: torch.dtype) -> Tables:
    """Fold the step length and the switches into the parameters, which come as float64."""
    real, h, count = _NUMPY_TYPES[dtype], scheme.h, len(arm.max_force)
    inertia, memory = torch.stack(inertia_constants(arm)), math.exp(-h / arm.noise_time)
    per_joint = ("length", "damping", "stiffness", "rest", "lower", "upper")
    constants: dict[str, Any] = {name: getattr(arm, name) for name in per_joint} | {
        "h": h,
        "inertia": inertia,
        "hand_mobility": 1 / inertia[2],
        "limit_stiffness": arm.limit_stiffness,
        "pressure_gain": h / arm.pressure_time,
        "pressure_noise": arm.pressure_noise,
        "noise_memory": memory,
        "noise_gain": math.sqrt(1 - memory**2),
        "negligible": math.sqrt(np.finfo(real).tiny),
    }
    fields = [(name, real, np.shape(value)) for name, value in constants.items()]
    row = (scheme.substeps, *(torch.as_tensor(v, dtype=dtype).numpy() for v in constants.values()))
    muscles = dict(zip(("shoulder", "elbow", "wrist"), arm.moment_arms.T, strict=True)) | {
        "max_force": arm.max_force,
        "length_gain": arm.length_slope / arm.optimal_length,
        "speed_gain": scheme.speed_sign / arm.max_speed,
        "rise": h / arm.rise_time,
        "fall": h / arm.fall_time,
        "tiring": h * scheme.fatigue * arm.fatigue_rate,
        "recovery": h * scheme.fatigue * arm.recovery_rate,
        "noise": arm.excitation_noise,
    }
    fatigue_at, noise_at = ACTIVATION + count, ACTIVATION + 2 * count
    columns: dict[str, slice | int] = {
        "q": slice(Q, QD),
        "qd": slice(QD, PRESSURE),
        "pressure": PRESSURE,
        "activation": slice(ACTIVATION, fatigue_at),
        "fatigue": slice(fatigue_at, noise_at),
        "noise": slice(noise_at, None),
    }
    # Each substep needs a state, its notes and its draws; three such more cover all the rest.
    scratch_size = LANES * (scheme.substeps + 3) * (5 * count + 16)
    return Tables(
        np.array([row], _record_type(("substeps", np.int64), *fields)),
        np.array(
            list(zip(*(column.tolist() for column in muscles.values()), strict=True)),
            _record_type(*((name, real) for name in muscles)),
        ),
        columns,
        scratch_size,
        np.empty((0, 0, 0), real),
    )


@functools.cache
def _record_type(*fields: Any) -> np.dtype:
    """Always the same object: numba keeps every one that it meets for ever."""
    return np.dtype(list(fields), align=True)


def pack(state: State) -> Tensor:
    """(batch, width): the fields side by side."""
    return torch.column_stack(state)


def unpack(columns: dict[str, slice | int], packed: Tensor) -> State:
    """Views of the fields."""
    return State(*(packed[..., column] for column in columns.values()))


def _array(tables: Tables, tensor: Tensor | None, steps: int, batch: int) -> Array:
    """(steps, batch, columns), contiguous. Gradients are off wherever this is called."""
    if tensor is None:
        return tables.absent
    return tensor.contiguous().numpy().reshape(steps, batch, -1)


def _refuse_second_order() -> None:
    if torch.is_grad_enabled():
        raise LimbworkError(
            "the fused arm has first derivatives only; for create_graph=True, use Arm(fused=False)"
        )


def _input_gradients(
    ctx: Any, inputs: list[Tensor | None], steps: int, batch: int
) -> tuple[list[Tensor | None], list[Array]]:
    """Room for the gradients of u, p_cmd and tip_force, as tensors and as the kernel takes them."""
    absent = ctx.tables.absent
    tensors: list[Tensor | None] = [None, None, None]
    arrays = [absent, absent, absent]
    for i, wanted in enumerate(ctx.needs_input_grad[2:5]):
        if wanted and (given := inputs[i]) is not None:
            array = np.empty(given.shape, absent.dtype)
            tensors[i], arrays[i] = torch.from_numpy(array), array.reshape(steps, batch, -1)
    return tensors, arrays


class Step(torch.autograd.Function):
    """(tables, packed state, u, p_cmd, tip_force, draws) -> packed state, forces, tip."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *tensors: Any) -> tuple[Tensor, Tensor, Tensor]:
        (batch, width), real = tensors[0].shape, tables.absent.dtype
        after = np.empty((1, batch, width), real)
        force, tip = np.empty((1, batch, len(tables.muscles)), real), np.empty((1, batch, 2), real)
        given = [_array(tables, tensor, 1, batch) for tensor in tensors]
        scratch = np.zeros(tables.scratch_size, real)
        _run_forward(tables.constants, tables.muscles, *given, after, force, tip, scratch)
        ctx.tables = tables
        ctx.save_for_backward(*tensors)
        ctx.set_materialize_grads(False)
        return torch.from_numpy(after[0]), torch.from_numpy(force[0]), torch.from_numpy(tip[0])

    @staticmethod
    def backward(ctx: Any, *d_outputs: Any) -> tuple[Tensor | None, ...]:
        _refuse_second_order()
        tables, tensors = ctx.tables, ctx.saved_tensors
        (batch, width), real = tensors[0].shape, tables.absent.dtype
        given = [_array(tables, tensor, 1, batch) for tensor in tensors + d_outputs]
        d_state = np.zeros((1, batch, width), real)
        d_inputs, arrays = _input_gradients(ctx, tensors[1:], 1, batch)
        scratch = np.zeros(tables.scratch_size, real)
        _run_backward(tables.constants, tables.muscles, *given, d_state, *arrays, scratch)
        return None, torch.from_numpy(d_state[0]), *d_inputs, None


class Steps(torch.autograd.Function):
    """`Step` over inputs with a time axis -> the last packed state, and a `Rollout`'s fields."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, packed: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
        (steps, batch, count), real = inputs[0].shape, tables.absent.dtype
        tape = np.empty((steps + 1, *packed.shape), real)
        tape[0] = packed.numpy()
        force, tip = np.empty((steps, batch, count), real), np.empty((steps, batch, 2), real)
        given = [_array(tables, tensor, steps, batch) for tensor in inputs]
        scratch = np.zeros(tables.scratch_size, real)
        _run_forward(
            tables.constants, tables.muscles, tape[:-1], *given, tape[1:], force, tip, scratch
        )
        states = torch.from_numpy(tape)
        ctx.tables = tables
        ctx.save_for_backward(states, *inputs)
        ctx.set_materialize_grads(False)
        fields = unpack(tables.columns, states[1:])[:-1]
        return states[-1].clone(), *Rollout(*fields, torch.from_numpy(force), torch.from_numpy(tip))

    @staticmethod
    def backward(ctx: Any, d_last: Any, *d_rollout: Any) -> tuple[Tensor | None, ...]:
        _refuse_second_order()
        tables, (states, *inputs) = ctx.tables, ctx.saved_tensors
        tape, steps = states.numpy(), len(states) - 1
        batch, real = tape.shape[1], tape.dtype
        d_state = np.zeros_like(tape[:1])
        if d_last is not None:
            d_state[0] = d_last.numpy()
        d_inputs, wanted = _input_gradients(ctx, inputs, steps, batch)
        given = [tape, *(_array(tables, tensor, steps, batch) for tensor in inputs)]
        d_outputs = [_array(tables, tensor, steps, batch) for tensor in d_rollout[-2:]]
        pairs = zip(tables.columns.values(), d_rollout[:-2], strict=False)
        d_fields = [(column, d.numpy()) for column, d in pairs if d is not None]

        piece = min(steps, max(1, _CACHED_NUMBERS // d_state.size)) if d_fields else steps
        d_after = np.zeros((piece, *tape.shape[1:]), real) if d_fields else tables.absent
        scratch = np.zeros(tables.scratch_size, real)
        for start in reversed(range(0, steps, piece)):
            rows = slice(start, min(start + piece, steps))
            for column, d_field in d_fields:
                d_after[: rows.stop - start, :, column] = d_field[rows]
            _run_backward(
                tables.constants,
                tables.muscles,
                *(array[rows] for array in given),
                d_after,
                *(array[rows] for array in d_outputs),
                d_state,
                *(array[rows] for array in wanted),
                scratch,
            )
        return None, torch.from_numpy(d_state[0]), *d_inputs, None
