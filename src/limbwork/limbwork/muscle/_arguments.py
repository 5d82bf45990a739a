"""Checks and conversions of what callers hand to the arm."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from limbwork._core import as_floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle._physics import Coefficients, Scheme

_SPEED_SIGNS = {"hill": 1.0, "published": -1.0}
_MAX_SUBSTEPS = 10_000


def as_count(name: str, value: Any, most: float = math.inf) -> int:
    """A whole number from 1 to ``most``."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and 1 <= int(value) <= most):
        bound = "of at least 1" if math.isinf(most) else f"from 1 to {most}"
        raise LimbworkError(f"{name} must be a whole number {bound}, not {value!r}")
    return int(value)


def as_scheme(dt: Any, substeps: Any, noise: bool, fatigue: bool, force_velocity: Any) -> Scheme:
    """The arm's options, checked."""
    if not isinstance(dt, numbers.Real) or not 0 < float(dt) < math.inf:
        raise LimbworkError(f"dt must be a positive number of seconds, not {dt!r}")
    substeps = as_count("substeps", substeps, _MAX_SUBSTEPS)
    if not isinstance(force_velocity, str) or force_velocity not in _SPEED_SIGNS:
        raise LimbworkError(unknown_name("force_velocity", force_velocity, _SPEED_SIGNS))
    sign = _SPEED_SIGNS[force_velocity]
    return Scheme(float(dt) / substeps, substeps, bool(noise), bool(fatigue), sign)


def as_placement(dtype: Any, device: Any, generator: Any) -> tuple[torch.dtype, torch.device]:
    """The arm's precision and device, with torch's defaults filled in."""
    dtype = torch.get_default_dtype() if dtype is None else dtype
    if dtype not in (torch.float32, torch.float64):
        raise LimbworkError(f"dtype must be torch.float32 or torch.float64, not {dtype!r}")
    if generator is not None and not isinstance(generator, torch.Generator):
        raise LimbworkError(
            f"generator must be a torch.Generator, not {generator!r}; "
            "make one with torch.Generator().manual_seed(seed)"
        )
    try:
        return dtype, torch.empty(0, device=device).device
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        cause = str(error).partition("\n")[0]
        raise LimbworkError(f"device {device!r} can't be used ({cause}); try 'cpu'") from None


def as_tensor(name: str, value: Any, dtype: torch.dtype, device: torch.device) -> Tensor:
    """A real tensor of the given kind, still attached to its graph."""
    if not isinstance(value, Tensor):
        if torch.compiler.is_compiling():
            return torch.as_tensor(value, dtype=dtype, device=device)
        return torch.tensor(as_floats(name, value).copy(), dtype=dtype, device=device)
    if value.is_complex():
        raise LimbworkError(f"{name} must hold real numbers, not {value.dtype}")
    return value.to(device, dtype)


def broadcast(name: str, value: Tensor, shape: tuple[int, ...], whole_axes: int = 1) -> Tensor:
    """``value`` spread over ``shape``. Unless it is one number, its last axes must be complete."""
    given = tuple(value.shape)
    fits = len(given) <= len(shape) and all(
        size in (1, shape[axis - len(given)]) for axis, size in enumerate(given)
    )
    if given and not (fits and (whole_axes == 0 or given[-whole_axes:] == shape[-whole_axes:])):
        raise LimbworkError(f"{name} must have shape {shape}, or broadcast to it, not {given}")
    return value.expand(shape)


def check_tensors(tensors: Mapping[str, Tensor], defaults: Coefficients, batch: int) -> None:
    """Refuse replacements for parameters that have the wrong name or shape."""
    for name, tensor in tensors.items():
        if name not in Coefficients._fields:
            raise LimbworkError(unknown_name("parameter", name, Coefficients._fields))
        shape = tuple(getattr(defaults, name).shape)
        if not isinstance(tensor, Tensor) or tensor.shape not in (shape, (batch, *shape)):
            raise LimbworkError(
                f"tensors['{name}'] must be a tensor of shape {shape}, or {(batch, *shape)} "
                "with a value for each arm"
            )


def as_selection(arms: Any, batch: int, device: torch.device) -> Tensor:
    """A (batch,) mask, or a row of distinct indices from 0."""
    problem = f"arms must be a mask of {batch} booleans, or distinct indices below {batch}"
    try:
        chosen = torch.atleast_1d(torch.as_tensor(arms))
    except (TypeError, ValueError, RuntimeError):
        raise LimbworkError(f"{problem}, not {arms!r}") from None
    if chosen.dtype == torch.bool and chosen.shape == (batch,):
        return chosen.to(device)
    indices = chosen.tolist()
    whole = all(type(index) is int and -batch <= index < batch for index in indices)
    if not whole or len({index % batch for index in indices}) < len(indices):
        raise LimbworkError(f"{problem}, not {arms!r}")
    return chosen.to(device, torch.int64) % batch
