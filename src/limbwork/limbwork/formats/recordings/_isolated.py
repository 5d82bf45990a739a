"""Running a library that can crash or hang on a damaged file, in a process of its own."""

import faulthandler
import os
import pickle
import signal
from collections.abc import Callable
from typing import TypeVar

from limbwork.errors import LimbworkError

Result = TypeVar("Result")


def isolated(work: Callable[[], Result], cpu_seconds: float) -> Result:
    """What ``work`` returns or refuses with. Any other end of it is a `ChildProcessError`."""
    reading, writing = os.pipe()
    if not (child := os.fork()):  # not multiprocessing, whose workers may have no children
        try:
            os.close(reading)
            faulthandler.disable()
            signal.signal(signal.SIGPROF, signal.SIG_DFL)
            signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
            with os.fdopen(writing, "wb") as pipe:
                pickle.dump(_outcome(work), pipe, protocol=5)
        finally:
            os._exit(0)
    os.close(writing)
    try:
        with os.fdopen(reading, "rb") as pipe:
            outcome: Result = pickle.load(pipe)  # the child's own, never a file's
    except (EOFError, pickle.UnpicklingError):
        raise ChildProcessError("its reader crashed or did not finish") from None
    finally:
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def _outcome(work: Callable[[], object]) -> object:
    try:
        return work()
    except (LimbworkError, MemoryError) as error:
        return error
    except Exception as error:  # noqa: BLE001 (it is raised again in the parent)
        return ChildProcessError(str(error)[:200])
