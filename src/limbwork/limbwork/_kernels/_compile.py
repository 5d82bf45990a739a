"""How kernels are compiled. Under ``NUMBA_DISABLE_JIT=1`` they run as plain Python.

Division by zero gives inf or NaN, as in NumPy, and fused multiply-add is the only liberty taken
with arithmetic: full ``fastmath`` would delete the NaN checks.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar

import numba
import numpy as np
from numba.extending import register_jitable

from limbwork._kernels._cache import KernelCache

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = not numba.config.DISABLE_JIT

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
INLINED = {"forceinline": True, **_OPTIONS}  # for an overload


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    if not COMPILED:
        return _interpreted(function)
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    KernelCache(dispatcher)
    return dispatcher


def _interpreted(function: Any) -> Any:
    """As in compiled code, arithmetic raises no warning and a record's fields are attributes."""

    def as_records(value: Any) -> Any:
        if type(value) is tuple:
            return tuple(map(as_records, value))
        has_fields = isinstance(value, np.ndarray) and value.dtype.names
        return value.view((np.record, value.dtype)) if has_fields else value

    @functools.wraps(function)
    def run(*arguments: Any) -> Any:
        with np.errstate(all="ignore"):
            return function(*map(as_records, arguments))

    return run


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return numba.njit(**_OPTIONS)(function)


def inline(function: Function) -> Function:
    """Compile a small helper that is always inlined into its callers."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def borrowing(function: Function) -> Function:
    """As `inline`, for a helper that takes arrays but neither makes nor returns one.

    It counts no references: in a hot loop those atomic calls can cost as much as the mathematics.
    """
    return numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function)


def routine(function: Function) -> Function:
    """Compile one part of a large kernel. Python can't call it, and it makes no array.

    numba would otherwise add two wrappers and count references, and compile it anew for each
    constant that a caller passes. With many arguments that takes minutes.
    """
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher = numba.njit(**bare, **_OPTIONS)(function)
    if COMPILED:
        template, plain = dispatcher.get_call_template, numba.types.unliteral
        dispatcher.get_call_template = lambda args, kws: template([*map(plain, args)], kws)
    return dispatcher


def formula(function: Function) -> Function:
    """Let kernels inline bare arithmetic that stays plain Python, for arrays and tensors."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)
