"""The stateless mappings, for floats, arrays and tensors alike.

Angles are in radians. Arguments broadcast against each other, and NaN gives NaN. Velocities,
efforts and gains are (..., 2), and go through the Jacobian J at a pose with no limit applied.
"""

import math
from collections.abc import Callable
from types import ModuleType
from typing import Any

import numpy as np

from limbwork._core import Floats, as_floats, is_tensor, warn
from limbwork.ankle import _kernels
from limbwork.ankle._equations import Matrix, inverse, times, transposed
from limbwork.ankle._leg import Leg, as_leg
from limbwork.errors import LimbworkError


def clamp_pose(leg: Leg, pitch: Any, roll: Any) -> tuple[Any, Any, Any]:
    """Scale a pose towards neutral until the cone, box, motor limits and reach all allow it.

    Returns:
        pitch, roll, was_clamped. A legal pose comes back unchanged.
    """
    leg = as_leg(leg)
    if isinstance(pitch, float) and isinstance(roll, float):
        return _kernels.clamp_one(leg._table, pitch, roll)
    if backend := _tensor_backend(pitch, roll):
        return backend.clamp_pose(leg, pitch, roll)
    pitch, roll, clamped = _map(_kernels.clamp_many, leg._table, 3, pitch=pitch, roll=roll)
    return _plain(pitch), _plain(roll), _plain(clamped != 0)


def joint_to_motor(leg: Leg, pitch: Any, roll: Any, theta_prev: Any = None) -> tuple[Any, Any]:
    """The motor angles (theta_a, theta_b) for a pose. No limit is applied: clamp it first.

    Each crank stays on the side of dead centre where it is at neutral, unless ``theta_prev``, the
    last (theta_a, theta_b), lies well on the other side. A pose out of reach leaves the crank at
    dead centre, with a `LimbworkWarning`.
    """
    leg = as_leg(leg)
    last_a, last_b = _pair(theta_prev)
    if _are_floats(pitch, roll, last_a, last_b):
        a, b, unreachable = _kernels.to_motor_one(leg._table, pitch, roll, last_a, last_b)
    elif backend := _tensor_backend(pitch, roll):
        a, b, unreachable = backend.joint_to_motor(leg, pitch, roll, last_a, last_b)
    else:
        arguments = {"pitch": pitch, "roll": roll, "theta_prev[0]": last_a, "theta_prev[1]": last_b}
        a, b, beyond = _map(_kernels.to_motor_many, leg._table, 3, **arguments)
        a, b, unreachable = _plain(a), _plain(b), beyond.any()
    if unreachable:
        problem = "a pose is out of the linkage's reach, so its angles miss it"
        warn("out-of-reach", f"{problem}; call clamp_pose first")
    return a, b


def motor_to_joint(
    leg: Leg, theta_a: Any, theta_b: Any, theta_prev: Any = None, return_status: bool = False
) -> tuple[Any, ...]:
    """The pose for two motor angles. ``theta_prev``, the last (pitch, roll), saves Newton steps.

    Returns:
        pitch, roll, and with ``return_status`` also converged, iterations. Angles that fit no
        pose give NaN, and a `LimbworkWarning` unless the status was asked for.
    """
    leg = as_leg(leg)
    pitch, roll = _pair(theta_prev)
    result: tuple[Any, ...]
    if _are_floats(theta_a, theta_b, pitch, roll):
        result = _kernels.to_joint_one(leg._table, theta_a, theta_b, pitch, roll)
        failed = not result[2]
    elif backend := _tensor_backend(theta_a, theta_b):
        result, failed = backend.motor_to_joint(leg, theta_a, theta_b)
    else:
        arguments = {"theta_a": theta_a, "theta_b": theta_b}
        arguments |= {"theta_prev[0]": pitch, "theta_prev[1]": roll}
        pitch, roll, found, steps = _map(_kernels.to_joint_many, leg._table, 4, **arguments)
        result = _plain(pitch), _plain(roll), _plain(found != 0), _plain(steps.astype(int))
        failed = not found.all()
    if return_status:
        return result
    if failed:
        problem = "motor angles fit no pose, which is given as NaN"
        warn("no-pose", f"{problem}; check the encoders and the geometry")
    return result[:2]


def jacobian(leg: Leg, pitch: Any, roll: Any) -> Any:
    """d(theta_a, theta_b) / d(pitch, roll), shape (..., 2, 2). NaN where out of reach."""
    leg = as_leg(leg)
    if isinstance(pitch, float) and isinstance(roll, float):
        return np.array(_kernels.jacobian_one(leg._table, pitch, roll))
    if backend := _tensor_backend(pitch, roll):
        return backend.jacobian(leg, pitch, roll)
    entries = _map(_kernels.jacobian_many, leg._table, 4, pitch=pitch, roll=roll)
    return np.stack(list(entries), axis=-1).reshape(*entries.shape[1:], 2, 2)


def velocity_to_motor(leg: Leg, pitch: Any, roll: Any, velocities: Any) -> Any:
    """Joint velocities to the motors', rad/s: J q̇."""
    matrix, values, stack = _linearised(leg, pitch, roll, "velocities", velocities)
    return stack(times(matrix, values), -1)


def velocity_to_joint(leg: Leg, pitch: Any, roll: Any, velocities: Any) -> Any:
    """Motor velocities to the joints', rad/s: J⁻¹ θ̇."""
    matrix, values, stack = _linearised(leg, pitch, roll, "velocities", velocities)
    return stack(times(inverse(matrix), values), -1)


def effort_to_motor(leg: Leg, pitch: Any, roll: Any, efforts: Any) -> Any:
    """Joint torques to the motors', N·m: J⁻ᵀ τ. Give the measured pose."""
    matrix, values, stack = _linearised(leg, pitch, roll, "efforts", efforts)
    return stack(times(transposed(inverse(matrix)), values), -1)


def effort_to_joint(leg: Leg, pitch: Any, roll: Any, efforts: Any) -> Any:
    """Motor torques to the joints', N·m: Jᵀ τ."""
    matrix, values, stack = _linearised(leg, pitch, roll, "efforts", efforts)
    return stack(times(transposed(matrix), values), -1)


def gains_to_motor(leg: Leg, pitch: Any, roll: Any, gains: Any) -> Any:
    """Pitch and roll stiffness, or damping, as (..., 2, 2) motor gains: J⁻ᵀ diag(gains) J⁻¹.

    Damping is exact. Stiffness is exact at the set-point, where J's own change adds nothing.
    """
    matrix, values, stack = _linearised(leg, pitch, roll, "gains", gains)
    columns = transposed(inverse(matrix))
    rows = [times(columns, (values[0] * first, values[1] * second)) for first, second in columns]
    return stack([stack(row, -1) for row in rows], -2)


def _linearised(leg: Leg, pitch: Any, roll: Any, name: str, values: Any) -> tuple[Matrix, Any, Any]:
    """The Jacobian's entries, the two values, and the function that stacks their kind."""
    if backend := _tensor_backend(pitch, roll, values):
        stack = backend.torch.stack
        pitch, roll, values = backend.tensors(pitch, roll, values, broadcast=False)
        if values.shape[-1:] != (2,):
            raise LimbworkError(f"{name} must have shape (..., 2), not {tuple(values.shape)}")
        _, _, *pair = backend.tensors(pitch, roll, values[..., 0], values[..., 1])
    else:
        stack, values = np.stack, as_floats(name, values, 2)
        halves = {f"{name}[..., {i}]": values[..., i] for i in (0, 1)}
        _, _, *pair = broadcast(pitch=pitch, roll=roll, **halves)
    j = jacobian(leg, pitch, roll)
    return ((j[..., 0, 0], j[..., 0, 1]), (j[..., 1, 0], j[..., 1, 1])), pair, stack


def _tensor_backend(*values: Any) -> ModuleType | None:
    """The torch implementation, if any of the values is a tensor."""
    if not any(map(is_tensor, values)):
        return None
    from limbwork.ankle import _torch

    return _torch


def broadcast(**arguments: Any) -> tuple[Floats, ...]:
    """The named values as float arrays of one shape."""
    arrays = {name: as_floats(name, value) for name, value in arguments.items()}
    try:
        return tuple(np.broadcast_arrays(*arrays.values()))
    except ValueError:
        shapes = ", ".join(f"{name} {array.shape}" for name, array in arrays.items())
        raise LimbworkError(f"the shapes don't broadcast together: {shapes}") from None


def _map(kernel: Callable[..., None], table: Any, results: int, **arguments: Any) -> Floats:
    arrays = broadcast(**arguments)
    out = np.empty((results, arrays[0].size))
    kernel(table, *(array.flatten() for array in arrays), out)
    return out.reshape(results, *arrays[0].shape)


def _plain(values: Any) -> Any:
    return values if values.ndim else values.item()


def _are_floats(a: Any, b: Any, c: Any, d: Any) -> bool:
    first_pair = isinstance(a, float) and isinstance(b, float)
    return first_pair and isinstance(c, float) and isinstance(d, float)


def _pair(theta_prev: Any) -> tuple[Any, Any]:
    if theta_prev is None:
        return math.nan, math.nan
    try:
        first, second = theta_prev
    except (TypeError, ValueError):
        raise LimbworkError(
            "theta_prev must be a pair, as the last call returned it: two numbers or two arrays"
        ) from None
    return first, second
