"""Checks and conversions of what callers hand to the arm."""

import math
import numbers
from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor

from limbwork._core import as_floats, warn
from limbwork.errors import LimbworkError, unknown_name
from limbwork.muscle._coefficients import Coefficients, Scheme
from limbwork.muscle._parameters import MODEL_KEYS, ArmParameters

_SPEED_SIGNS = {"hill": 1.0, "published": -1.0}
_MAX_SUBSTEPS = 10_000
_ROUNDING, _FARTHEST_BEYOND = 1e-5, math.pi  # rad past a joint's limit


def as_count(name: str, value: Any, most: float = math.inf) -> int:
    """A whole number from 1 to ``most``."""
    is_whole = isinstance(value, numbers.Integral) and not isinstance(value, bool)
    if not (is_whole and 1 <= int(value) <= most):
        bound = "of at least 1" if math.isinf(most) else f"from 1 to {most}"
        raise LimbworkError(f"{name} must be a whole number {bound}, not {value!r}")
    return int(value)


def as_number(name: str, value: Any, least: float = -math.inf, most: float = math.inf) -> float:
    """A finite number from ``least`` to ``most``."""
    is_real = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_real and math.isfinite(value) and least <= value <= most):
        bound = f" from {least:g} to {most:g}" if most < math.inf else f" of at least {least:g}"
        wanted = "a finite number" + bound * (least > -math.inf)
        raise LimbworkError(f"{name} must be {wanted}, not {value!r}")
    return float(value)


def as_seed(seed: Any) -> int:
    """What a generator can be seeded with."""
    if not isinstance(seed, numbers.Integral) or not 0 <= int(seed) < 2**63:
        raise LimbworkError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    return int(seed)


def whole_ratio(span: float, unit: float) -> int | None:
    """How many units make the span, or None if no whole number does."""
    ratio = span / unit
    if math.isfinite(ratio) and ratio >= 0 and abs(ratio - round(ratio)) < 1e-6:
        return round(ratio)
    return None


def as_scheme(
    dt: Any, substeps: Any, noise: bool, fatigue: bool, force_velocity: Any, muscle_model: str
) -> Scheme:
    """The arm's options, checked."""
    if not isinstance(dt, numbers.Real) or not 0 < float(dt) < math.inf:
        raise LimbworkError(f"dt must be a positive number of seconds, not {dt!r}")
    substeps = as_count("substeps", substeps, _MAX_SUBSTEPS)
    if not isinstance(force_velocity, str) or force_velocity not in _SPEED_SIGNS:
        raise LimbworkError(unknown_name("force_velocity", force_velocity, _SPEED_SIGNS))
    sign = _SPEED_SIGNS[force_velocity]
    h = float(dt) / substeps
    return Scheme(h, substeps, bool(noise), bool(fatigue), sign, muscle_model == "kistemaker")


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


def check_tensors(
    tensors: Mapping[str, Tensor], defaults: Coefficients, batch: int, muscle_model: str
) -> None:
    """Refuse replacements for parameters that have the wrong name or shape."""
    for name, tensor in tensors.items():
        if name not in Coefficients._fields:
            raise LimbworkError(unknown_name("parameter", name, Coefficients._fields))
        if any(name in keys for model, keys in MODEL_KEYS.items() if model != muscle_model):
            raise LimbworkError(f"this arm's muscle_model, {muscle_model}, has no use for {name}")
        shape = tuple(getattr(defaults, name).shape)
        if not isinstance(tensor, Tensor) or tensor.shape not in (shape, (batch, *shape)):
            raise LimbworkError(
                f"tensors['{name}'] must be a tensor of shape {shape}, or {(batch, *shape)} "
                "with a value for each arm"
            )


def is_readable(tensor: Tensor) -> bool:
    """Whether its values can be looked at here, without breaking a trace or a captured graph."""
    if torch.compiler.is_compiling() or torch._C._are_functorch_transforms_active():
        return False
    return not (tensor.is_meta or (tensor.is_cuda and torch.cuda.is_current_stream_capturing()))


def check_angles(q: Tensor, arm: Coefficients, parameters: ArmParameters, *, start: bool) -> None:
    """Refuse angles that would fling the arm about.

    A motion may pass the soft limits or hold a NaN. At its ``start`` the first gets a warning, and
    the second is refused.
    """
    if not is_readable(q) or not q.numel():
        return
    beyond = torch.maximum(arm.lower - q, q - arm.upper).detach()
    beyond = beyond.nan_to_num(math.inf if start else 0.0)
    if (worst := beyond.max().item()) <= (_ROUNDING if start else _FARTHEST_BEYOND):
        return
    row, joint = divmod(int(beyond.argmax()), q.shape[-1])
    angle, lower, upper = (x.expand_as(q)[row, joint].item() for x in (q, arm.lower, arm.upper))
    name = parameters.links[joint].joint
    problem = (
        f"q puts the {name} of arm {row} at {angle:.4g} rad, outside its range of {lower:.4g} to "
        f"{upper:.4g}"
    )
    if worst > _FARTHEST_BEYOND:
        raise LimbworkError(f"{problem}; give finite radians, not degrees")
    warn("outside-limits", f"{problem}; the limit's spring will throw it back", joint=name, arm=row)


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


def merged(old: Tensor, new: Tensor, chosen: Tensor) -> Tensor:
    """``old`` with the rows of the arms of `as_selection` taken from ``new``."""
    if chosen.dtype == torch.bool:
        return torch.where(chosen if old.ndim == 1 else chosen[:, None], new, old)
    return old.index_copy(0, chosen, new)
