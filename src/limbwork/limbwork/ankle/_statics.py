"""Velocities, efforts and gains through the Jacobian J, for arrays and tensors alike.

Each function takes the pose in radians and (..., 2) values. No limit is applied.
"""

from typing import Any

import numpy as np

from limbwork._core import as_floats
from limbwork.ankle._equations import Matrix, inverse, times, transposed
from limbwork.ankle._functions import broadcast, jacobian, tensor_backend
from limbwork.ankle._leg import Leg
from limbwork.errors import LimbworkError


def velocity_to_motor(leg: Leg, pitch: Any, roll: Any, velocities: Any) -> Any:
    """Joint velocities to the motors', rad/s: J q̇."""
    matrix, values, module = _prepare(leg, pitch, roll, "velocities", velocities)
    return module.stack(times(matrix, values), -1)


def velocity_to_joint(leg: Leg, pitch: Any, roll: Any, velocities: Any) -> Any:
    """Motor velocities to the joints', rad/s: J⁻¹ θ̇."""
    matrix, values, module = _prepare(leg, pitch, roll, "velocities", velocities)
    return module.stack(times(inverse(matrix), values), -1)


def effort_to_motor(leg: Leg, pitch: Any, roll: Any, efforts: Any) -> Any:
    """Joint torques to the motors', N·m: J⁻ᵀ τ. Give the measured pose."""
    matrix, values, module = _prepare(leg, pitch, roll, "efforts", efforts)
    return module.stack(times(transposed(inverse(matrix)), values), -1)


def effort_to_joint(leg: Leg, pitch: Any, roll: Any, efforts: Any) -> Any:
    """Motor torques to the joints', N·m: Jᵀ τ."""
    matrix, values, module = _prepare(leg, pitch, roll, "efforts", efforts)
    return module.stack(times(transposed(matrix), values), -1)


def gains_to_motor(leg: Leg, pitch: Any, roll: Any, gains: Any) -> Any:
    """Pitch and roll stiffness, or damping, as (..., 2, 2) motor gains: J⁻ᵀ diag(gains) J⁻¹.

    Damping is exact. Stiffness is exact at the set-point, where J's own change adds nothing.
    """
    matrix, values, module = _prepare(leg, pitch, roll, "gains", gains)
    columns = transposed(inverse(matrix))
    rows = [times(columns, (values[0] * first, values[1] * second)) for first, second in columns]
    return module.stack([module.stack(row, -1) for row in rows], -2)


def _prepare(leg: Leg, pitch: Any, roll: Any, name: str, values: Any) -> tuple[Matrix, Any, Any]:
    """The Jacobian's entries, the two values, and the module that stacks them."""
    if backend := tensor_backend(pitch, roll, values):
        module = backend.torch
        pitch, roll, values = backend.tensors(pitch, roll, values, broadcast=False)
        if values.shape[-1:] != (2,):
            raise LimbworkError(f"{name} must have shape (..., 2), not {tuple(values.shape)}")
        _, _, *pair = backend.tensors(pitch, roll, values[..., 0], values[..., 1])
    else:
        module, values = np, as_floats(name, values, 2)
        halves = {f"{name}[..., {i}]": values[..., i] for i in (0, 1)}
        _, _, *pair = broadcast(pitch=pitch, roll=roll, **halves)
    j = jacobian(leg, pitch, roll)
    return ((j[..., 0, 0], j[..., 0, 1]), (j[..., 1, 0], j[..., 1, 1])), pair, module
