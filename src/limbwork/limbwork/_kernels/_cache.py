"""Compiled kernels on disk.

numba's own cache misses an edit in any file but the kernel's, compiles again for each copy of the
package, and imports all that compiling needs before it loads anything: a third of a second.
"""

import contextlib
import functools
import logging
import os
import pickle
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numba
import numpy as np
from llvmlite import binding
from numba.core import serialize
from numba.core.compiler import CompileResult
from numba.core.runtime import _nrt_python

from limbwork._kernels._fingerprint import bodies_for, fingerprint, loaders_for, note_sources
from limbwork._kernels._linking import KernelCompiler

_LONGEST_WAIT = 120  # s for another process, which may have been suspended
_PURPOSES = {  # where a package's name does not say it
    "ankle": "the ankle",
    "mechanism": "joints and motors",
    "muscle": "the muscle arm",
    "musculature": "muscles",
    "seqik": "sequential IK",
    "tracking": "marker IK",
}


class KernelCache:
    """Takes the place of a dispatcher's cache, with one file for each kernel and signature."""

    def __init__(self, dispatcher: Any) -> None:
        self._dispatcher, self.cache_path = dispatcher, _cache_root()
        self.turn = contextlib.ExitStack()  # to compile; the dispatcher ends it
        note_sources()

    def load_overload(self, signature: Any, context: Any) -> Any:
        _name_runtime()
        for load in loaders_for(signature):
            load()
        if result := self._read(signature, context):
            return result
        package = self._dispatcher.__module__.removeprefix("limbwork.").partition(".")[0]
        _announce_compiling(_PURPOSES.get(package, package))
        self._wait_for_turn(signature)
        return self._read(signature, context)

    def _read(self, signature: Any, context: Any) -> Any:
        """None for a missing or damaged file, which is compiled afresh."""
        with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
            stored = pickle.loads(self._file(signature).read_bytes())
            return CompileResult._rebuild(context, *stored)
        return None

    def _wait_for_turn(self, signature: Any) -> None:
        """Nodes or workers that start together would each compile the same kernel."""
        with contextlib.suppress(OSError, NotImplementedError):  # too long a wait, or no locks
            self.turn.enter_context(_locked(self._file(signature).with_suffix(".lock")))

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # addresses, which hold in this process alone
            return
        with contextlib.suppress(OSError):  # a full disk costs time, not the result
            file = self._file(signature)
            file.parent.mkdir(parents=True, exist_ok=True)
            partial = file.with_suffix(f".{os.urandom(8).hex()}")
            try:
                # Without the environments of what it calls, which would import their modules.
                stored = *result._replace(type_annotation=None)._reduce()[:-1], ()
                partial.write_bytes(serialize.dumps(stored))
                partial.replace(file)
            finally:
                partial.unlink(missing_ok=True)

    def _file(self, signature: Any) -> Path:
        if self.cache_path is None:
            raise FileNotFoundError("no cache folder can be written")
        kernel = self._dispatcher
        versions = numba.__version__, np.__version__, sys.implementation.cache_tag
        machine = kernel.targetctx.codegen().magic_tuple()
        makers = KernelCompiler, KernelCache
        key = fingerprint(kernel, signature, versions, machine, makers, *bodies_for(signature))
        return self.cache_path / f"{kernel.__module__}.{kernel.__name__}-{key}.kernel"


@functools.cache
def _name_runtime() -> None:
    """Let machine code find numba's runtime. Starting that would also compile what kernels hold."""
    for name, address in _nrt_python.c_helpers.items():
        binding.add_symbol(name if name.startswith("_") else f"NRT_{name}", address)


@contextlib.contextmanager
def _locked(file: Path) -> Iterator[None]:
    import filelock

    with filelock.FileLock(file, _LONGEST_WAIT):
        yield
    with contextlib.suppress(OSError):
        file.unlink()  # at worst, two processes then compile


@functools.cache
def _cache_root() -> Path | None:
    """The first writable of NUMBA_CACHE_DIR, the user's cache folder and the package's own."""
    user_cache = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    own = Path(__file__).parent.parent / "__pycache__"
    for parent in filter(None, (numba.config.CACHE_DIR, user_cache, own)):
        root = Path(parent, "limbwork")
        with contextlib.suppress(OSError):
            root.mkdir(parents=True, exist_ok=True)
            if os.access(root, os.W_OK):
                return root
    return None


@functools.cache
def _announce_compiling(purpose: str) -> None:
    log = logging.getLogger("limbwork")
    if _cache_root():
        log.info("compiling kernels for %s; later runs take them from a cache", purpose)
    else:
        log.warning(
            "compiling kernels for %s, as every run will: no cache folder can be written. "
            "Set NUMBA_CACHE_DIR to one that can.",
            purpose,
        )
