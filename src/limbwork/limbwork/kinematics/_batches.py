"""Turning arguments with any leading axes into rows for a kernel, and sharing those out."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeGuard

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats, usable_cores
from limbwork.errors import LimbworkError
from limbwork.model import Model

Shape = tuple[int, ...]

_JOINT_FRAMES_PER_THREAD = 100_000  # a millisecond or two, against 0.1 ms to start a thread
_FLOAT = np.dtype(np.float64)


def _is_row(value: Any, length: int) -> TypeGuard[Floats]:
    """Whether this is one state that a kernel can take as it is."""
    return (
        type(value) is np.ndarray
        and value.shape == (length,)
        and value.dtype is _FLOAT
        and value.flags.carray
    )


def as_rows(*arguments: tuple[str, ArrayLike, int]) -> tuple[Shape, list[Floats]]:
    """The common leading shape of (name, value, length) arguments, and each as (frames, length)."""
    rows = [value[None] for _, value, length in arguments if _is_row(value, length)]
    if len(rows) == len(arguments):
        return (), rows
    arrays = [as_floats(name, value, length) for name, value, length in arguments]
    shape = arrays[0].shape[:-1]
    if any(array.shape[:-1] != shape for array in arrays):
        try:
            shape = np.broadcast_shapes(*(array.shape[:-1] for array in arrays))
        except ValueError:
            got = ", ".join(f"{a[0]} {b.shape}" for a, b in zip(arguments, arrays, strict=True))
            raise LimbworkError(f"the leading axes must agree, but they are: {got}") from None
        arrays = [np.broadcast_to(array, (*shape, array.shape[-1])) for array in arrays]
    rows = [array.reshape(math.prod(shape), array.shape[-1]) for array in arrays]
    # Kernels are compiled once, for contiguous and writable arrays.
    return shape, [array if array.flags.carray else array.copy() for array in rows]


def run(kernel: Callable[..., None], model: Model, extras: tuple[Any, ...], *rows: Floats) -> None:
    """Call ``kernel(joints, curves, *extras, *rows)``, on several threads if the rows are many."""
    constants = (model.tree.joints, model.tree.curves, *extras)
    frames = len(rows[0])
    threads = frames * len(model.tree.joints) // _JOINT_FRAMES_PER_THREAD
    if threads < 2 or (threads := min(threads, _thread_limit())) < 2:
        kernel(*constants, *rows)
        return
    size = -(-frames // threads)
    shares = [[array[start : start + size] for array in rows] for start in range(0, frames, size)]
    # A pool for each call leaves no thread behind, so forking stays safe.
    with ThreadPoolExecutor(threads - 1) as pool:
        others = [pool.submit(kernel, *constants, *share) for share in shares[1:]]
        kernel(*constants, *shares[0])
    for other in others:
        other.result()


def _thread_limit() -> int:
    for variable in ("NUMBA_NUM_THREADS", "OMP_NUM_THREADS"):
        if os.environ.get(variable, "").isdecimal():
            return int(os.environ[variable])
    return usable_cores()
