"""The entry point of every executable. It imports little, so that signals are handled at once."""

import contextlib
import importlib
import os
import select
import signal
import stat
import sys
import threading
from collections.abc import Callable
from pathlib import Path

# Until ROS starts, end at once: an exception in an import or the compiler may be swallowed.
_on_stop: list[Callable[[], object]] = [lambda: os._exit(0)]


def on_stop_signals(handler: Callable[[], object]) -> None:
    """From now on call ``handler``, in another thread, on Ctrl-C, SIGTERM and a hang-up."""
    _on_stop[0] = handler


def _watch_stop_signals() -> None:
    """Block them in every thread to come, and wait for them in one.

    rclpy's events executor swaps in signal handlers of its own, under which a stop can hang.
    """
    hangs_up = signal.getsignal(signal.SIGHUP) != signal.SIG_IGN  # not so under nohup
    numbers = [signal.SIGINT, signal.SIGTERM, *[signal.SIGHUP] * hangs_up]

    def wait() -> None:
        while signal.sigwait(numbers):
            _on_stop[0]()

    signal.pthread_sigmask(signal.SIG_BLOCK, numbers)
    threading.Thread(target=wait, daemon=True).start()


def _watch_launch() -> None:
    """Stop once the launch is gone, which ends none of its nodes if it is terminated or killed.

    A launch reads the two outputs through a pipe each, so these close however it ends. A shell
    gives both the same terminal, pipe or file, and a node that it started may outlive it.
    """
    out, err = os.fstat(1), os.fstat(2)
    if os.path.samestat(out, err) or stat.S_ISSOCK(out.st_mode):  # a system log may restart
        return

    def wait() -> None:
        for output in (1, 2):
            closing = select.poll()
            closing.register(output, select.POLLHUP)
            closing.poll()
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=wait, daemon=True).start()


def _leave(status: int) -> None:
    """End before Python and the C++ libraries are dismantled under threads that still run."""
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, AttributeError):
            stream.flush()
    os._exit(status)


def main() -> None:
    """Run the node that this executable is named after."""
    _watch_stop_signals()
    with contextlib.suppress(OSError):  # an output may be closed from the start
        _watch_launch()
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
        os.environ.setdefault(variable, "1")  # idle pools spin, and take time from other nodes
    name = Path(sys.argv[0]).name
    try:
        module = importlib.import_module(f"limbwork_ros.{name}")
    except ImportError as error:
        sys.exit(
            f"{name}: {error}\nThis node runs on {sys.executable}, the Python that ran colcon. "
            "Install what is missing there, or build from a virtual environment (docs/install.md)."
        )
    try:
        module.main()
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        _leave(ending.code)
    _leave(0)
