"""The compiled kernels behind `torch.autograd.Function`.

A step costs more in Python than in arithmetic, and that cost grows with the number of tensors that
cross the boundary. So the whole state crosses as one tensor, and its fields are cut out on demand.
"""

import functools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import _backward, _forward
from limbwork.muscle._forward import ACTIVATION, LANES, PRESSURE, QD, Array, Arrays, Q
from limbwork.muscle._physics import Coefficients, Scheme, State, inertia_constants

_NUMPY_TYPES: dict[torch.dtype, Any] = {torch.float32: np.float32, torch.float64: np.float64}

_CACHED_NUMBERS = 2**16  # a rollout's state gradients are gathered in pieces of this size


class Tables(NamedTuple):
    """An arm and its scheme, as the kernels take them."""

    records: Arrays  # one for the skeleton and the scheme, and one for each muscle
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
    skeleton = np.array([row], _record_type(("substeps", np.int64), *fields))
    rows = torch.column_stack(list(muscles.values())).to(dtype).numpy()
    records = skeleton, rows.view(_record_type(*((name, real) for name in muscles))).ravel()
    return Tables(records, columns, scratch_size, np.empty((0, 0, 0), real))


@functools.cache
def _record_type(*fields: Any) -> np.dtype:
    """Always the same object: numba keeps every one that it meets for ever."""
    return np.dtype(list(fields), align=True)


def unpack(columns: dict[str, slice | int], packed: Tensor) -> State:
    """Views of the fields."""
    return State(*(packed[..., column] for column in columns.values()))


def _arrays(tables: Tables, tensors: Iterable[Tensor | None], steps: int, batch: int) -> Arrays:
    """Each as (steps, batch, columns), contiguous. Gradients are off wherever this is called."""
    shape, absent = (steps, batch, -1), tables.absent
    return tuple([absent if x is None else x.contiguous().numpy().reshape(shape) for x in tensors])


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
    """Room for the gradients of u, p_cmd and tip_force, as tensors and as the kernel takes them."""
    if torch.is_grad_enabled():
        raise LimbworkError(
            "the fused arm has first derivatives only; for create_graph=True, use Arm(fused=False)"
        )
    tensors: list[Tensor | None] = [None, None, None]
    arrays = [ctx.tables.absent] * 3
    for i, wanted in enumerate(ctx.needs_input_grad[2:5]):
        if wanted:
            array = np.empty(inputs[i].shape, ctx.tables.absent.dtype)
            tensors[i], arrays[i] = torch.from_numpy(array), array.reshape(steps, batch, -1)
    return tensors, tuple(arrays)


class Step(torch.autograd.Function):
    """(tables, packed state, u, p_cmd, tip_force, draws) -> packed state, forces, tip."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, *tensors: Any) -> tuple[Tensor, Tensor, Tensor]:
        given = _arrays(tables, tensors, 1, tensors[0].shape[0])
        after = np.empty_like(given[0])
        force, tip = _run_forward(ctx, tables, given, after)
        ctx.save_for_backward(*tensors)
        return torch.from_numpy(after[0]), torch.from_numpy(force[0]), torch.from_numpy(tip[0])

    @staticmethod
    def backward(ctx: Any, *d_outputs: Any) -> tuple[Tensor | None, ...]:
        tables, tensors = ctx.tables, ctx.saved_tensors
        (batch, width), real = tensors[0].shape, tables.absent.dtype
        d_inputs, wanted = _start_backward(ctx, tensors[1:], 1, batch)
        given, d_results = _arrays(tables, tensors, 1, batch), _arrays(tables, d_outputs, 1, batch)
        d_state, scratch = np.zeros((1, batch, width), real), np.zeros(tables.scratch_size, real)
        _backward.backward(tables.records, given, d_results, (d_state, *wanted), scratch)
        return None, torch.from_numpy(d_state[0]), *d_inputs, None


class Steps(torch.autograd.Function):
    """`Step` over inputs with a time axis -> the last packed state, and a `Rollout`'s fields."""

    @staticmethod
    def forward(ctx: Any, tables: Tables, packed: Tensor, *inputs: Any) -> tuple[Tensor, ...]:
        steps, batch, _ = inputs[0].shape
        tape = np.empty((steps + 1, *packed.shape), tables.absent.dtype)
        tape[0] = packed.numpy()
        given = tape[:-1], *_arrays(tables, inputs, steps, batch)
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
        given = tape, *_arrays(tables, inputs, steps, batch)
        d_outputs = _arrays(tables, d_rollout[-2:], steps, batch)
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
