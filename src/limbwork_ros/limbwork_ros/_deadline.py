"""A limit on a call that may never return, and never let another Python thread run."""

import contextlib
import ctypes
import time
from collections.abc import Iterator

_SIGEV_THREAD = 2


class _Event(ctypes.Structure):
    """Linux's `struct sigevent`."""

    _fields_ = (
        ("value", ctypes.c_long),
        ("signal", ctypes.c_int),
        ("notify", ctypes.c_int),
        ("function", ctypes.c_void_p),
        ("rest", ctypes.c_byte * 64),
    )


@contextlib.contextmanager
def ending_within(seconds: int, status: int) -> Iterator[None]:
    """End the process with this ``status`` if the block lasts longer.

    A POSIX timer calls `_exit`. `faulthandler` needs no GIL either, but always gives status 1.
    """
    library, timer = ctypes.CDLL("librt.so.1"), ctypes.c_void_p()
    event = _Event(status, 0, _SIGEV_THREAD, ctypes.cast(library["_exit"], ctypes.c_void_p))
    with contextlib.ExitStack() as armed:
        if not library.timer_create(time.CLOCK_MONOTONIC, ctypes.byref(event), ctypes.byref(timer)):
            armed.callback(library.timer_delete, timer)
            library.timer_settime(timer, 0, (ctypes.c_long * 4)(0, 0, seconds, 0), None)
        yield
