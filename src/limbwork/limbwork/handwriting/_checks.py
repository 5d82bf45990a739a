"""What samples and settings must be like."""

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError

MAX_SAMPLES = 1_000_000
MAX_SECONDS = 3600.0


def number_within(name: str, value: float, low: float, high: float, unit: str = "") -> float:
    """``value`` as one float from ``low`` to ``high``."""
    number = as_floats(name, value)
    if number.ndim or not low <= number <= high:
        raise LimbworkError(f"{name} must be a number from {low:g} to {high:g}{unit}, not {value}")
    return float(number)


def count_samples(times: ArrayLike) -> int:
    """How many ``times`` there are: at least one, in a row."""
    shape = as_floats("times", times).shape
    if len(shape) != 1 or not shape[0]:
        raise LimbworkError(f"times must have shape (n,) with at least one sample, not {shape}")
    return shape[0]


def frozen_samples(name: str, value: ArrayLike, *shape: int) -> Floats:
    """A read-only copy, which is finite and has this shape."""
    array = as_floats(name, value)
    if array.shape != shape:
        raise LimbworkError(f"{name} must have shape {shape}, as the times do, not {array.shape}")
    if not (finite := np.isfinite(array)).all():
        sample = np.argwhere(~finite)[0, 0]
        raise LimbworkError(f"{name} must be finite, but sample {sample} is {array[sample]}")
    array = array.copy()
    array.flags.writeable = False
    return array
