"""How kernels are compiled. Under ``NUMBA_DISABLE_JIT=1`` they run as plain Python.

Division by zero gives inf or NaN, as in NumPy, and fused multiply-add is the only liberty taken
with arithmetic: full ``fastmath`` would delete the NaN checks.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.extending import register_jitable

from limbwork._kernels._cache import KernelCache
from limbwork._kernels._linking import KernelCompiler, PartCompiler

Function = TypeVar("Function", bound=Callable[..., Any])

COMPILED = not numba.config.DISABLE_JIT

_OPTIONS: dict[str, Any] = {
    "error_model": "numpy",
    "fastmath": {"contract"},
    "no_cfunc_wrapper": True,
}
_PART = _OPTIONS | {"pipeline_class": PartCompiler, "no_cpython_wrapper": True}
INLINED = {"forceinline": True, **_PART}  # for an overload


def kernel(function: Function, **options: Any) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    return cast(Function, _Kernel(function, options) if COMPILED else _interpreted(function))


def borrowing_kernel(function: Function) -> Function:
    """As `kernel`, but only `allocating` parts make arrays. It saves 30 ns on each argument."""
    return kernel(function, _nrt=False)


class _Kernel(CPUDispatcher):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        options = {"nopython": True, "nogil": True, **_OPTIONS, **options}
        super().__init__(function, {}, options, pipeline_class=KernelCompiler)
        self._cache, self._part = KernelCache(self), _Part(function)

    def __reduce__(self) -> str:
        return str(self.__qualname__)  # pickled by name, as a function is

    @global_compiler_lock
    def compile(self, signature: Any) -> Any:
        with self._cache.turn:
            return super().compile(signature)

    @property
    def _numba_type_(self) -> Any:
        """To another kernel it is a part, since the cache holds machine code alone."""
        return self._part._numba_type_

    def _compilation_chain_init_hook(self) -> None:
        """numba would search every installed package for extensions, which no kernel uses."""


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


class _Part:
    """A function that kernels call. numba first hears of it when one of them is compiled."""

    __wrapped__: Any

    def __init__(self, function: Any, *, literals: bool = True, **options: Any) -> None:
        functools.update_wrapper(self, function)
        self.targetoptions, self._literals = _PART | options, literals

    @functools.cached_property
    def _numba_type_(self) -> Any:
        self._dispatcher = dispatcher = numba.njit(**self.targetoptions)(self.__wrapped__)
        if not self._literals:
            template, plain = dispatcher.get_call_template, numba.types.unliteral
            dispatcher.get_call_template = lambda args, kws: template([*map(plain, args)], kws)
        return numba.typeof(dispatcher)

    @functools.cached_property
    def alone(self) -> Any:
        """The same function as a kernel."""
        return kernel(self.__wrapped__)

    def __call__(self, *arguments: Any) -> Any:
        return self.alone(*arguments)


def _part(function: Any, **options: Any) -> Any:
    return _Part(function, **options) if COMPILED else function


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, _part(function))


def allocating(function: Function) -> Function:
    """As `subroutine`, for one that makes arrays though its caller counts no references."""
    return cast(Function, _part(function, _nrt=True))


def inline(function: Function) -> Function:
    """Compile a small helper that is always inlined into its callers."""
    return cast(Function, _part(function, forceinline=True))


def borrowing(function: Function) -> Function:
    """As `inline`, for a helper that takes arrays but neither makes nor returns one.

    It counts no references: in a hot loop those atomic calls can cost as much as the mathematics.
    """
    return cast(Function, _part(function, forceinline=True, _nrt=False))


def routine(function: Function) -> Function:
    """Compile one part of a large kernel, which makes no array.

    numba would otherwise count references, and compile it anew for each constant that a caller
    passes. With many arguments that takes minutes.
    """
    return cast(Function, _part(function, literals=False, _nrt=False))


def formula(function: Function) -> Function:
    """Let kernels inline bare arithmetic that stays plain Python, for arrays and tensors."""
    return register_jitable(**INLINED)(function)
