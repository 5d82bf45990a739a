"""Checks of arguments, names and what the machine offers, worded the same everywhere."""

import importlib
import os
import sys
from types import ModuleType

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork.errors import LimbworkError, MissingExtraError

Floats = NDArray[np.float64]

_EXTRAS = {  # by the module that each brings
    "distributed": "cluster",
    "gymnasium": "envs",
    "h5py": "hdf5",
    "HersheyFonts": "torch",
    "imageio_ffmpeg": "video",
    "openpyxl": "xlsx",
    "rosbags": "bags",
    "torch": "torch",
    "viser": "view",
    "xacro": "xacro",
}


def as_floats(name: str, value: ArrayLike, *trailing: int) -> Floats:
    """Return ``value`` as a float64 array whose last axes have the sizes ``trailing``."""
    try:
        is_real = type(value) is np.ndarray and value.dtype.kind == "f"  # the quick test first
        if not is_real and (np.iscomplexobj(value) or value is None):
            raise TypeError(f"got {'None' if value is None else 'complex numbers'}")
        array = np.asarray(value, dtype=np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise LimbworkError(f"{name} must be an array of real numbers: {error}") from None
    if trailing and array.shape[-len(trailing) :] != trailing:
        expected = ", ".join(map(str, trailing))
        raise LimbworkError(f"{name} must have shape (..., {expected}), not {array.shape}")
    return array


def as_finite(name: str, value: ArrayLike, *shape: int) -> Floats:
    """Return ``value`` as a float64 array of exactly this shape, with no NaN or infinity."""
    array = as_floats(name, value)
    if array.shape != shape or np.count_nonzero(np.isfinite(array)) < array.size:
        wanted = "three finite numbers" if shape == (3,) else f"finite and have shape {shape}"
        raise LimbworkError(f"{name} must be {wanted}, not {array.tolist()}")
    return array


def is_tensor(value: object) -> bool:
    """Without importing torch."""
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def import_extra(module: str, purpose: str, requirement: str | None = None) -> ModuleType:
    """Import an optional dependency, or say how to install it into this very interpreter."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        extra = _EXTRAS.get(module.partition(".")[0])
        named = f" (Limbwork's extra '{extra}')" if extra else ""
        raise MissingExtraError(
            f"{purpose} needs {module}{named}, which {sys.executable} can't import ({error}). "
            f"Install it with: {sys.executable} -m pip install '{requirement or module}'"
        ) from None


def usable_cores() -> int:
    """How many cores this process may run on."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
