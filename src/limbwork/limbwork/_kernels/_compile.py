"""How kernels are compiled and cached.

Division by zero gives inf or NaN, as in NumPy, and fused multiply-add is the only liberty taken
with arithmetic: full ``fastmath`` would delete the NaN checks.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.caching import CompileResultCacheImpl, FunctionCache, _CacheLocator
from numba.core.dispatcher import Dispatcher
from numba.core.runtime import rtsys
from numba.core.sigutils import normalize_signature
from numba.core.types import unliteral
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {"error_model": "numpy", "fastmath": {"contract"}}
_FORMULAS: set[Callable[..., Any]] = set()


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    dispatcher = numba.njit(nogil=True, **_OPTIONS)(function)
    if isinstance(dispatcher, Dispatcher):  # not so under NUMBA_DISABLE_JIT
        if _cache_root():
            dispatcher._cache = _KernelCache(function)
        else:
            _announce_compiling()
    return cast(Function, dispatcher)


def subroutine(function: Function) -> Function:
    """Compile a function that only kernels call."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a small helper that is always inlined into its callers."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))


def borrowing(function: Function) -> Function:
    """As `inline`, for a helper that takes arrays but neither makes nor returns one.

    It counts no references: in a hot loop those atomic calls can cost as much as the mathematics.
    """
    return cast(Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS)(function))


def routine(function: Function) -> Function:
    """Compile one part of a large kernel. Python can't call it, and it makes no array.

    numba would otherwise add two wrappers and count references, and compile it anew for each
    constant that a caller passes. With many arguments that takes minutes.
    """
    bare = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    dispatcher = numba.njit(**bare, **_OPTIONS)(function)
    if isinstance(dispatcher, Dispatcher):
        template = dispatcher.get_call_template
        dispatcher.get_call_template = lambda args, kws: template([*map(unliteral, args)], kws)
    return cast(Function, dispatcher)


def formula(function: Function) -> Function:
    """Let kernels inline bare arithmetic that stays plain Python, for arrays and tensors."""
    _FORMULAS.add(function)
    return cast(Function, register_jitable(forceinline=True, **_OPTIONS)(function))


class _ContentLocator(_CacheLocator):
    """Files a kernel under a hash of its sources, in the user's cache folder.

    numba's own locators miss a change in a function inlined from another file, and compile again
    for each copy of the package.
    """

    def __init__(self, root: Path, function: Callable[..., Any], source: str) -> None:
        self._py_file = source
        self._folder = root / f"{function.__module__}-{_fingerprint(function.__module__)}"
        self._line = function.__code__.co_firstlineno

    def get_cache_path(self) -> str:
        return str(self._folder)

    def get_source_stamp(self) -> str:
        return self._folder.name

    def get_disambiguator(self) -> str:
        return str(self._line)

    @classmethod
    def from_function(cls, function: Callable[..., Any], source: str) -> "_ContentLocator | None":
        root = _cache_root()
        return cls(root, function, source) if root else None


class _KernelCacheImpl(CompileResultCacheImpl):
    _locator_classes = (_ContentLocator,)


class _KernelCache(FunctionCache):
    _impl_class = _KernelCacheImpl

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # numba would first import all that compiling needs, scipy.linalg too: a third of a second.
        rtsys.initialize(target_context)
        # A damaged file, or one that two processes numbered alike, is compiled afresh.
        try:
            loaded = self._load_overload(sig, target_context)
        except (OSError, EOFError, pickle.UnpicklingError):
            with contextlib.suppress(OSError):
                self.flush()
            loaded = None
        if loaded is not None and loaded.signature.args == tuple(normalize_signature(sig)[0]):
            return loaded
        _announce_compiling()
        return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):  # a full disk costs time, not the result
            super().save_overload(sig, data)


@functools.cache
def _cache_root() -> Path | None:
    """The first writable of NUMBA_CACHE_DIR, the user's cache folder and the package's own."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    for parent in (numba.config.CACHE_DIR, user_cache, Path(__file__).parent / "__pycache__"):
        root = Path(parent, "limbwork")
        with contextlib.suppress(OSError):
            if parent:
                root.mkdir(parents=True, exist_ok=True)
                if os.access(root, os.W_OK):
                    return root
    return None


@functools.cache
def _announce_compiling() -> None:
    log = logging.getLogger("limbwork")
    if _cache_root():
        log.info("compiling kernels; later runs take them from a cache")
    else:
        log.warning(
            "compiling kernels, as every run will: no cache folder can be written. "
            "Set NUMBA_CACHE_DIR to one that can."
        )


@functools.cache
def _fingerprint(module_name: str) -> str:
    """Hash the source and numeric constants of a module and of those it takes kernels from."""
    digest = hashlib.sha256(repr((numba.__version__, _OPTIONS)).encode())
    queue = [module_name]
    for name in queue:
        module = sys.modules[name]
        digest.update(Path(str(module.__file__)).read_bytes())
        for key, value in vars(module).items():
            if key.isupper() and isinstance(value, int | float | np.number | np.dtype):
                digest.update(repr(value).encode())
            source = ""
            if isinstance(value, Dispatcher):
                source = value.py_func.__module__
            elif isinstance(value, FunctionType) and value in _FORMULAS:
                source = value.__module__
            elif isinstance(value, ModuleType) and not hasattr(value, "__path__"):
                source = value.__name__
            if source.startswith("limbwork.") and source not in queue:
                queue.append(source)
    return digest.hexdigest()[:16]
