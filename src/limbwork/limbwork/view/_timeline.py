"""Play, pause and scrub, over a strip that marks the doubts and the gait events."""

import html
import itertools
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork.view._charts import Charts
from limbwork.view._story import Story

_SPEEDS = {"0.1×": 0.1, "0.25×": 0.25, "0.5×": 0.5, "1×": 1.0, "2×": 2.0, "4×": 4.0}
_SETTLED = 0.3  # s after the last drag
# viser passes on only a value that differs, as a drag to the very frame that plays must too.
_NUDGE = 1e-6
_NOWHERE = "a doubt or an event"
_MOST_MARKS = 300
_BELOW_THE_READINGS = 1e9 + 0.5


class Timeline:
    """A control whose value is a frame's index.

    Args:
        times: The frames', as the story has them.
        pace: The seconds that one unit of ``times`` takes to play.
    """

    def __init__(self, times: Floats, story: Story, pace: float = 1.0) -> None:
        self.times, self.story = times, story
        self._played = pace * (times - times[0])
        self._frame, self._seconds, self._read_at = 0, 0.0, time.monotonic()
        self._playing = False
        self._asked: list[int] = []  # by the server's thread
        self._settle_at = np.inf
        self._charts: Charts | None = None

    def add_to(self, gui: Any) -> Callable[[], int]:
        if len(self.times) < 2:
            return lambda: 0
        self._button = gui.add_button("Play")
        self._slider = gui.add_slider("Frame", 0.0, len(self.times) - 1.0, 1.0, 0.0, marks=())
        gui.add_html(_strip(self.story, self.times))
        self._playhead = gui.add_html("")
        self._speed = gui.add_dropdown("Speed", tuple(_SPEEDS), initial_value="1×")

        # As coroutines they run at once and in order; plain callbacks wait in a pool of threads.
        @self._button.on_click
        async def _(_: Any) -> None:
            self._play(not self._playing)

        @self._slider.on_update
        async def _(event: Any) -> None:
            if event.client:
                self._seek(round(event.target.value))

        if places := self._places():
            chooser = gui.add_dropdown("Go to", (_NOWHERE, *places))

            @chooser.on_update
            async def _(event: Any) -> None:
                if event.client and chooser.value in places:
                    self._seek(places[chooser.value])
                    chooser.value = _NOWHERE

        return self._advance

    def add_curves(self, gui: Any) -> list[Any]:
        """Add the story's charts below the readings, and return what removes them."""
        if not self.story.charts or len(self.times) < 2:
            return []
        self._charts = Charts(gui, self.story.charts, self.times, _BELOW_THE_READINGS)
        return [self._charts.tabs]

    def film(self, rate: float) -> list[int]:
        """The frame for each picture of a video at the chosen speed."""
        step = _SPEEDS[self._speed.value] / rate
        moments = np.arange(0, self._played[-1] + step / 2, step)
        frames = np.interp(moments, self._played, np.arange(len(self.times)))
        return list(map(int, frames.round()))

    def _places(self) -> dict[str, int]:
        marks = [(each.start, each.text) for each in self.story.doubts][:_MOST_MARKS]
        marks += [(x.time, f"{x.side} {x.event}") for x in self.story.events][:_MOST_MARKS]
        inside = (each for each in marks if self.times[0] - 1e-5 <= each[0] <= self.times[-1])
        return {f"{at:.2f} s: {text}": int(abs(self.times - at).argmin()) for at, text in inside}

    def _play(self, playing: bool) -> None:
        self._read_at = time.monotonic()
        self._playing, self._button.label = playing, "Pause" if playing else "Play"

    def _seek(self, frame: int) -> None:
        self._settle_at = time.monotonic() + _SETTLED
        self._play(False)
        self._asked.append(frame)

    def _advance(self) -> int:
        last, self._read_at = self._read_at, time.monotonic()
        if self._asked:
            while self._asked:
                self._frame = int(np.clip(self._asked.pop(0), 0, len(self.times) - 1))
            self._seconds = self._played[self._frame]
        elif self._playing:
            self._seconds += _SPEEDS[self._speed.value] * max(self._read_at - last, 0.0)
            self._seconds %= self._played[-1] + self._played[1]  # the last frame is seen too
            self._frame = int(np.searchsorted(self._played, self._seconds, "right")) - 1
            self._slider.value = self._frame + _NUDGE
        elif self._read_at > self._settle_at:
            # The player's last moves may have reached the page after the drag.
            self._settle_at = np.inf
            self._slider.value = self._frame + 2 * _NUDGE
            self._slider.value = self._frame
        now = _percent(self.times[self._frame], self.times)
        self._playhead.content = f"<style>.u-over::after,.lw-now{{left:{now:.2f}%}}</style>"
        if self._charts:
            self._charts.show(self._frame)
        return self._frame


def _percent(moment: float, times: Floats) -> float:
    return float(np.clip(100 * (moment - times[0]) / (times[-1] - times[0]), 0, 100))


def _strip(story: Story, times: Floats) -> str:
    """A row of doubts, which also shade the charts, and one of each foot's stances."""

    def bar(start: float, end: float, kind: str, text: str) -> str:
        left, right = _percent(start, times), _percent(end, times)
        place = f"left:{left:.2f}%;width:{right - left:.2f}%"
        return f'<i class="lw-{kind}" style="{place}" title="{html.escape(text)}"></i>'

    doubts = sorted(story.doubts, key=lambda each: not each.is_mild)
    rows = {
        "Doubts": [
            bar(a, b, "mild" if is_mild else "doubt", f"{a:.2f} to {b:.2f} s: {text}")
            for a, b, text, _, is_mild in doubts
        ]
    }
    for side in ("left", "right"):
        own = sorted(each for each in story.events if each.side == side)
        rows[f"{side.title()} foot"] = [
            *(
                bar(a.time, b.time, f"{side} lw-stance", f"{side} stance")
                for a, b in itertools.pairwise(own)
                if (a.event, b.event) == ("strike", "off")
            ),
            *(
                bar(x.time, x.time, f"{side} lw-{x.event}", f"{x.time:.3f} s: {side} {x.event}")
                for x in own
                if times[0] <= x.time <= times[-1]
            ),
        ]
    shades = ",".join(
        f"linear-gradient(90deg,#0000 {_percent(x.start, times):.2f}%,"
        f"#e0313124 0 {_percent(x.end, times) + 0.3:.2f}%,#0000 0)"
        for x in [each for each in doubts if not each.is_mild][:_MOST_MARKS]
    )
    shown = "".join(
        f'<div class="lw-row"><span>{name}</span><div>{"".join(bars)}'
        '<b class="lw-now"></b></div></div>'
        for name, bars in rows.items()
        if bars
    )
    return f"<style>.u-under{{background:{shades or 'none'}}}</style>{shown}"
