"""Where tasks run: in local processes or on a Dask cluster. Either may lose a worker."""

import collections
import concurrent.futures as futures
import contextlib
import contextvars
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from limbwork._core import import_extra, usable_cores
from limbwork.errors import LimbworkError, WriteError

_CONNECT_SECONDS = 15
# Warnings are caught for a whole process, so a worker's threads must take turns.
_one_at_a_time = threading.Lock()


@dataclass(frozen=True)
class Failure:
    """What a task gives in place of its result. One that is ``passing`` is the machine's fault."""

    reason: str
    passing: bool = False

    @classmethod
    def of(cls, error: Exception) -> "Failure":
        if isinstance(error, LimbworkError):
            return cls(str(error), isinstance(error, WriteError))
        return cls(f"internal error, please report it: {error!r}")


_WORKER_DIED = Failure("its worker died each time; is the machine out of memory?", True)


class Workers(Protocol):
    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        """Yield each item's index and result, or `Failure`, as they finish."""


def attempt(task: Callable[[Any], Any], item: Any) -> Any:
    """Run one task, so that whatever goes wrong costs only that task."""
    try:
        with _one_at_a_time:
            # A forked worker inherits the warnings that its caller accepts, but records outlive it.
            return contextvars.Context().run(task, item)
    except Exception as error:  # noqa: BLE001 (reported in the summary, with exit status 1)
        return Failure.of(error)


@contextlib.contextmanager
def open_workers(jobs: int | None, scheduler: str | None) -> Iterator[Workers]:
    """``jobs`` local processes, by default one for each core, or a scheduler's workers."""
    workers = _Cluster(scheduler) if scheduler else _Processes(jobs or usable_cores())
    with contextlib.closing(workers):
        yield workers


def _start_worker(parent: int) -> None:
    """End at once on Ctrl-C, and with the parent even if that is killed."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=watch, daemon=True).start()


class _Processes:
    def __init__(self, count: int) -> None:
        self._count = count
        self._pool: futures.ProcessPoolExecutor | None = None
        self._children: set[Any] = set()

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        waiting = collections.deque(range(len(items)))
        while waiting:
            # A death breaks the whole pool. Each task that was under way is tried again alone.
            for suspect in (yield from self._run(task, items, waiting)):
                if (yield from self._run(task, items, collections.deque([suspect]))):
                    yield suspect, _WORKER_DIED

    def _run(self, task: Callable[[Any], Any], items: Sequence[Any], waiting: Any) -> Any:
        """Yield results until done or the pool breaks. Returns the indices that were lost."""
        running: dict[futures.Future[Any], int] = {}
        try:
            while waiting or running:
                while waiting and len(running) < 2 * self._count:
                    running[self._submit(task, items[waiting[0]])] = waiting[0]
                    waiting.popleft()
                for future in futures.wait(running, return_when=futures.FIRST_COMPLETED).done:
                    result = future.result()
                    yield running.pop(future), result
        except futures.BrokenExecutor:
            self.close()
            if not running:  # it broke while idle
                return (yield from self._run(task, items, waiting))
        return sorted(running.values())

    def _submit(self, task: Callable[[Any], Any], item: Any) -> futures.Future[Any]:
        if self._pool is None:
            # Forked workers start at once, and a calling script needs no __main__ guard.
            context = multiprocessing.get_context("fork" if sys.platform == "linux" else "spawn")
            self._pool = futures.ProcessPoolExecutor(
                self._count, context, _start_worker, (os.getpid(),)
            )
        others = multiprocessing.active_children()
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            future = self._pool.submit(attempt, task, item)
        self._children.update(set(multiprocessing.active_children()).difference(others))
        return future

    def close(self) -> None:
        # A trial may take minutes, and what it has not finished it has not written.
        while self._children:
            self._children.pop().kill()
        if self._pool is not None:
            self._pool.shutdown(cancel_futures=True)
            self._pool = None


class _Cluster:
    def __init__(self, address: str) -> None:
        self._dask = import_extra("distributed", "A scheduler", "dask[distributed]")
        self._address = address
        try:
            self._client = self._dask.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )
        except (OSError, ValueError) as error:
            raise LimbworkError(
                f"no Dask scheduler answers at {address} ({error}); give the address that "
                "`dask scheduler` printed, such as tcp://127.0.0.1:8786"
            ) from None
        if not self._client.nthreads():
            warnings.warn(f"{address} has no workers yet; waiting for one", stacklevel=1)

    def map(self, task: Callable[[Any], Any], items: Sequence[Any]) -> Iterator[tuple[int, Any]]:
        running = {
            self._client.submit(attempt, task, item, pure=False): index
            for index, item in enumerate(items)
        }
        for future in self._dask.as_completed(running, loop=self._client.loop):
            try:
                result = future.result()
            except self._dask.KilledWorker:
                result = _WORKER_DIED
            except Exception as error:  # noqa: BLE001 (`attempt` raises nothing, so it is Dask's)
                raise LimbworkError(
                    f"the cluster at {self._address} failed ({error!r}). Check that it is up and "
                    "that its workers have this Limbwork; run again to resume"
                ) from None
            yield running.pop(future), result
            future.release()

    def close(self) -> None:
        self._client.close()
