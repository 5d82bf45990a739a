"""A page of `limbwork view`: controls, and the scene that their values stand for."""

import contextlib
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NoReturn

import numpy as np

from limbwork._core import Floats
from limbwork.model import rigid_pose
from limbwork.view._browser import Browser
from limbwork.view._scene import Scene

Read = Callable[[], Any]

_FRAME_PERIOD = 1 / 30
_SPEEDS = {"0.1×": 0.1, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}


@dataclass(frozen=True)
class Slider:
    """A number to drag or type."""

    label: str
    low: float
    high: float
    step: float
    initial: float = 0.0

    def add_to(self, gui: Any) -> Read:
        low, high = min(self.low, self.initial), max(self.high, self.initial)
        slider = gui.add_slider(self.label, low, high, self.step, self.initial)
        return lambda: float(slider.value)


@dataclass(frozen=True)
class Switch:
    """A box to tick."""

    label: str
    initial: bool

    def add_to(self, gui: Any) -> Read:
        box = gui.add_checkbox(self.label, self.initial)
        return lambda: box.value


class Timeline:
    """Play, pause and scrub over frames at ``times`` in seconds. Its value is a frame's index."""

    def __init__(self, times: Floats) -> None:
        self._times = times - times[0]
        self._frame, self._seconds, self._read_at = 0, 0.0, time.monotonic()
        self._playing = False

    def add_to(self, gui: Any) -> Read:
        if len(self._times) < 2:
            return lambda: 0
        self._button = gui.add_button("Play")
        self._button.on_click(lambda _: self._play(not self._playing))
        self._slider = gui.add_slider("Frame", 0, len(self._times) - 1, 1, 0)
        self._slider.on_update(lambda event: self._play(False) if event.client else None)
        self._speed = gui.add_dropdown("Speed", tuple(_SPEEDS), initial_value="1×")
        return self._advance

    def _play(self, playing: bool) -> None:
        self._playing, self._button.label = playing, "Pause" if playing else "Play"

    def _advance(self) -> int:
        last, self._read_at = self._read_at, time.monotonic()
        if self._slider.value != self._frame:
            self._frame = int(np.clip(self._slider.value, 0, len(self._times) - 1))
            self._seconds = self._times[self._frame]
        elif self._playing:
            self._seconds += _SPEEDS[self._speed.value] * (self._read_at - last)
            self._seconds %= self._times[-1] + self._times[1]  # the last frame is seen too
            self._frame = int(np.searchsorted(self._times, self._seconds, "right")) - 1
            self._slider.value = self._frame
        return self._frame


@dataclass(frozen=True, eq=False)
class Page:
    """What to show for a file.

    Attributes:
        scene: Takes the controls' values, in order.
        points: (..., 3) that the camera should take in.
        upright: (3, 3) turns the scene so that z is up.
        toward: The side that the camera starts on, once the scene is upright.
    """

    controls: Sequence[Slider | Switch | Timeline]
    scene: Callable[..., Scene]
    points: Floats
    upright: Floats = field(default_factory=lambda: np.eye(3))
    toward: tuple[float, float, float] = (1.0, -0.9, 0.45)


def serve(
    page: Page, title: str, host: str, port: int, announce: Callable[[str], None]
) -> NoReturn:
    """Show a page until an exception, such as Ctrl-C's, ends it. ``announce`` gets its address."""
    with contextlib.closing(Browser(title, host, port)) as browser:
        browser.aim(page.points.reshape(-1, 3) @ page.upright.T, page.toward)
        readers = [control.add_to(browser.gui) for control in page.controls]
        shown = None
        while True:
            started = time.monotonic()
            values = [read() for read in readers]
            if shown is None or (shown != (values, browser.switches) and browser.is_watched):
                switches = browser.switches
                browser.show({"": (page.scene(*values), rigid_pose(page.upright))})
                if shown is None:
                    announce(browser.address)
                shown = values, switches
            time.sleep(max(0.001, started + _FRAME_PERIOD - time.monotonic()))
