"""A node's life: joining ROS, the main loop, and leaving."""

import contextlib
import gc
import logging
import os
import sys
import threading
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import rclpy
from rclpy.exceptions import ParameterException
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions

from limbwork.errors import LimbworkError
from limbwork_ros._deadline import ending_within
from limbwork_ros._node import MADE, LimbNode
from limbwork_ros._start import on_stop_signals

_BAD_CONFIGURATION = 2
_START_GRACE = 2.0  # s that a signal waits for the start to finish
_STOP_GRACE = 3  # s to leave ROS; a launch waits for five


def make_executor(kind: str = "events") -> Any:
    """A single-threaded executor. Drive it with ``spin_once``: the events kind hangs in spin."""
    if kind == "events":
        try:
            from rclpy.experimental import EventsExecutor

            return EventsExecutor()
        except ImportError:
            pass
    return SingleThreadedExecutor()


def _leave_ros(_: object, error: BaseException | None, __: object) -> None:
    """Fast DDS can spin for good as it closes, if another node leaves at that very moment."""
    status = error.code if isinstance(error, SystemExit) else error is not None
    with ending_within(_STOP_GRACE, status if isinstance(status, int) else 1):
        try:
            MADE.close()
        finally:
            rclpy.try_shutdown()


def run(make_node: Callable[[], LimbNode]) -> None:
    """Run a node until a signal (exit status 0), or refuse its configuration (status 2)."""
    stop, started = threading.Event(), threading.Event()

    def on_signal() -> None:
        stop.set()
        if not started.wait(_START_GRACE):  # it is compiling; this leaves DDS's shared memory
            os._exit(0)

    on_stop_signals(on_signal)
    try:
        rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    except Exception as error:  # noqa: BLE001 (rclpy's own classes differ between releases)
        print(f"ROS refused the arguments or a parameter file: {error}", file=sys.stderr)
        sys.exit(_BAD_CONFIGURATION)
    logger = rclpy.logging.get_logger(Path(sys.argv[0]).name)
    logging.basicConfig(format="%(message)s")
    logging.getLogger("limbwork").setLevel(logging.INFO)
    warnings.showwarning = lambda message, *_, **__: logger.warning(str(message))
    with contextlib.ExitStack() as teardown:
        teardown.push(_leave_ros)
        try:
            node = make_node()
            executor = make_executor(node.executor_kind)
            teardown.callback(executor.shutdown)
            executor.add_node(node)
            gc.freeze()  # a full collection of numba's and torch's objects would stall the node
            node.begin()
        except (LimbworkError, ParameterException) as error:
            logger.fatal(str(error))
            sys.exit(_BAD_CONFIGURATION)
        started.set()
        teardown.callback(node.on_stop)
        while not (node.finished or stop.is_set()):
            executor.spin_once(timeout_sec=0.1)
