"""An arm and its state, laid out as the kernels take them."""

import functools
import itertools
import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from limbwork.muscle import _muscles, _skeleton
from limbwork.muscle._coefficients import Coefficients, Scheme
from limbwork.muscle._forward import ACTIVATION, LANES, PRESSURE, QD, Arrays, Q
from limbwork.muscle._parameters import LONGEST_FIBRE
from limbwork.muscle._physics import State

_NUMPY_TYPES: dict[torch.dtype, Any] = {torch.float32: np.float32, torch.float64: np.float64}
_JOINTS = ("shoulder", "elbow", "wrist")

Columns = dict[str, slice | int]


class Tables(NamedTuple):
    """An arm and its scheme."""

    records: Arrays  # one for the skeleton and the scheme, and one for each muscle
    columns: Columns  # where each field of `State` lies in a packed state, then each sense
    width: int  # of a packed state without its senses
    substeps: int
    scratch_size: int
    real: np.dtype  # the precision


def tabulate(arm: Coefficients, scheme: Scheme, dtype: torch.dtype) -> Tables:
    """Fold the step length and the switches into the parameters, which come as float64."""
    real, (count, joints) = _NUMPY_TYPES[dtype], arm.moment_arms.shape
    constants = _skeleton_constants(arm, scheme) | {"negligible": math.sqrt(np.finfo(real).tiny)}
    switches = ("substeps", np.int64), ("kistemaker", np.bool_)
    fields = [(name, real, np.shape(value)) for name, value in constants.items()]
    values = (torch.as_tensor(value, dtype=dtype).numpy() for value in constants.values())
    row = (scheme.substeps, scheme.kistemaker, *values)
    skeleton = np.array([row], _record_type(*switches, *fields))
    muscles = _muscle_constants(arm, scheme)
    rows = torch.column_stack(list(muscles.values())).to(dtype).numpy()
    records = skeleton, rows.view(_record_type(*((name, real) for name in muscles))).ravel()

    widths = {"activation": count, "fatigue": count, "noise": count + 1, "force": count}
    widths |= {"tip": 2, "tip_velocity": 2, "muscle_length": count, "muscle_speed": count}
    spans = itertools.pairwise(itertools.accumulate(widths.values(), initial=ACTIVATION))
    columns: Columns = {"q": slice(Q, Q + joints), "qd": slice(QD, QD + joints)}
    columns["pressure"] = PRESSURE
    columns |= {name: slice(*span) for name, span in zip(widths, spans, strict=True)}
    # Each substep needs a state, its notes and its draws; three such more cover all the rest.
    scratch_size = LANES * (scheme.substeps + 3) * (11 * count + 22)
    width = ACTIVATION + 3 * count + 1
    return Tables(records, columns, width, scheme.substeps, scratch_size, np.dtype(real))


def _three(per_joint: Tensor) -> Tensor:
    return per_joint if per_joint.shape[-1] == 3 else pad(per_joint, (0, 1))


def _skeleton_constants(arm: Coefficients, scheme: Scheme) -> dict[str, Any]:
    body, has_wrist = _skeleton.masses(arm), len(arm.length) == 3
    inertia = _three(_three(body.inertia).T)[(0, 1, 2, 0, 1, 0), (0, 1, 2, 1, 2, 2)]
    memory = math.exp(-scheme.h / arm.noise_time)
    per_joint = ("length", "damping", "stiffness", "rest", "lower", "upper")
    return {name: _three(getattr(arm, name)) for name in per_joint} | {
        "h": scheme.h,
        "speed_sign": scheme.speed_sign,
        "has_wrist": float(has_wrist),
        "inertia": inertia,
        "hand_mobility": 1 / inertia[2] if has_wrist else 0.0,
        "weight_x": _three(body.lever * arm.gravity[0]),
        "weight_y": _three(body.lever * arm.gravity[1]),
        "limit_stiffness": arm.limit_stiffness,
        "pressure_gain": scheme.h / arm.pressure_time,
        "pressure_noise": arm.pressure_noise,
        "noise_memory": memory,
        "noise_gain": math.sqrt(1 - memory**2),
    }


def _muscle_constants(arm: Coefficients, scheme: Scheme) -> dict[str, Tensor]:
    slopes = [f"{joint}_slope" for joint in _JOINTS]
    return {
        **dict(zip(_JOINTS, _three(arm.moment_arms).T, strict=True)),
        **dict(zip(slopes, _three(arm.moment_arm_slopes).T, strict=True)),
        "max_force": arm.max_force,
        "rest_length": _muscles.rest_lengths(arm, scheme),
        "per_length": 1 / arm.optimal_length,
        "per_speed": 1 / arm.max_speed,
        "length_slope": arm.length_slope,
        "slack_length": arm.slack_length,
        "passive": arm.max_force / (LONGEST_FIBRE - arm.slack_length) ** 2,
        "rise": scheme.h / arm.rise_time,
        "fall": scheme.h / arm.fall_time,
        "tiring": scheme.h * scheme.fatigue * arm.fatigue_rate,
        "recovery": scheme.h * scheme.fatigue * arm.recovery_rate,
        "noise": arm.excitation_noise,
    }


@functools.cache
def _record_type(*fields: Any) -> np.dtype:
    """Always the same object: numba keeps every one that it meets for ever."""
    return np.dtype(list(fields), align=True)


def pack(state: State, *senses: Tensor) -> Tensor:
    """(batch, columns): the fields side by side."""
    return torch.column_stack([_three(state.q), _three(state.qd), *state[2:], *senses])


def unpack(columns: Columns, packed: Tensor) -> State:
    """Views of the fields."""
    return State(*(packed[..., columns[name]] for name in State._fields))
