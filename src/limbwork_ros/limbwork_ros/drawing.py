"""Drawings of the other nodes, for rviz and the browser, made outside their processes."""

import contextlib
import os
import time
from pathlib import Path
from typing import Any

from visualization_msgs.msg import MarkerArray

from limbwork.errors import LimbworkError
from limbwork_ros._node import OK, LimbNode, Status
from limbwork_ros._run import run

_KINDS = (
    "ankle_state",
    "mechanism_state",
    "sequential_ik",
    "marker_ik",
    "muscle_arm",
    "marker_player",
)
_LOOK_PERIOD = 0.5  # s between looks for a watcher
_NICENESS = 5


class Drawing(LimbNode):
    """Publishes `NODE/drawing` for each node that it is given, while that has a subscriber.

    Topics:
        NODE/drawing: The picture of each of `nodes`, for rviz. Only while it is watched does this
            node hear what that one publishes.
    """

    def __init__(self) -> None:
        super().__init__("drawing")
        self._subjects = self._advertise_subjects()
        self._urdf = self.parameter(
            "urdf",
            "",
            "The robot's file. Empty listens to `robot_description`, and shows a skeleton "
            "in place of meshes.",
        )
        self._xacro_args = self.parameter("xacro_args", "", "For a xacro `urdf`: name:=value ...")
        self._period = 1 / self.parameter("rate", 30.0, "Frames a second.", low=1, high=120)
        self._ends_alone = self.parameter(
            "end_alone", False, "End once no other process of the same launch is left."
        )
        self._siblings: list[Path] = []
        self._browser = self._open_browser()
        self._studio: Any = None
        self._frames: Any = None
        self.every(_LOOK_PERIOD, self._look)

    def _advertise_subjects(self) -> dict[str, tuple[str, Any]]:
        names = self.parameter(
            "nodes",
            "",
            f"The nodes to draw, between commas: {', '.join(_KINDS)}. Each may follow a "
            "namespace, and a node of another name is given as KIND=NAME.",
        )
        subjects = {}
        for entry in names.replace(",", " ").split():
            kind, _, name = entry.rpartition("=")
            kind = kind or name.rpartition("/")[2]
            if kind not in _KINDS or kind in subjects:
                raise LimbworkError(
                    f"parameter 'nodes': can't draw '{entry}'; give at most one each of "
                    f"{', '.join(_KINDS)}"
                )
            try:
                subjects[kind] = name, self.advertise(MarkerArray, f"{name}/drawing", 1)
            except Exception as error:  # noqa: BLE001 (rclpy's errors for names share no base)
                raise LimbworkError(f"parameter 'nodes': {error}") from None
        return subjects

    def _open_browser(self) -> Any:
        wanted = self.parameter("browser", False, "Also serve the drawings as a web page.")
        host = self.parameter("host", "127.0.0.1", "The page's address. There is no password.")
        port = self.parameter(
            "port", 8080, "The page's port. If it is busy, the next is taken.", low=0, high=65535
        )
        if not wanted:
            return None
        from limbwork.view import Browser

        browser = Browser("Limbwork", host, port, hidden=["marker names", "motor angles"])
        self.get_logger().info(f"open {browser.address} in a browser")
        return browser

    def _look(self) -> None:
        self.finished |= self._ends_alone and self._is_alone()
        is_browsed = bool(self._browser and self._browser.is_watched)
        kinds = [
            kind
            for kind, (_, publisher) in self._subjects.items()
            if is_browsed or publisher.get_subscription_count()
        ]
        if (kinds or is_browsed) and not self._studio:
            from limbwork_ros._studio import Studio

            self._studio = Studio(self, self._subjects, self._urdf, self._xacro_args, self._browser)
            self._frames = self.every(self._period, self._draw)
            os.nice(_NICENESS)  # on a busy machine, frames are dropped before commands are late
        if self._studio:
            self._studio.watch(kinds, is_browsed)
            if not (kinds or is_browsed):
                self._frames.cancel()
            elif self._frames.is_canceled():
                self._frames.reset()

    def _draw(self) -> None:
        started = time.monotonic()
        self._studio.draw()
        if time.monotonic() - started > self._period / 2:
            self._frames.reset()  # or slow frames would leave no time to read the queues

    def _is_alone(self) -> bool:
        """Whether the launch has no other process, which it would then wait with for ever."""
        if not any(path.exists() for path in self._siblings):
            self._siblings = []
            for path in Path("/proc").glob("[0-9]*/stat"):
                with contextlib.suppress(OSError, IndexError):
                    parent = int(path.read_bytes().rpartition(b")")[2].split()[1])
                    if parent == os.getppid() and int(path.parent.name) != os.getpid():
                        self._siblings.append(path)
        return not self._siblings and Path("/proc/self").exists()

    def status(self) -> Status:
        values = {"address": self._browser.address} if self._browser else {}
        if self._frames is None or self._frames.is_canceled():
            return Status(OK, "idle: no one is watching", values)
        return Status(OK, "; ".join(self._studio.silences().values()) or "drawing", values)

    def on_stop(self) -> None:
        if self._browser:
            self._browser.close()


def main() -> None:
    run(Drawing)
