"""Replays a marker file on `markers`, at the pace at which it was recorded."""

import math

import numpy as np
from geometry_msgs.msg import Point

from limbwork.formats import read_markers
from limbwork.series import Series
from limbwork_interfaces.msg import Markers
from limbwork_ros._node import OK, WARN, LimbNode, Status
from limbwork_ros._run import run

_TICKS_PER_FRAME = 3  # so a late player catches up at thrice the pace, with no burst to overflow
_SHORTEST_TICK, _LONGEST_TICK = 0.0005, 0.01
_LINGER = 1.0  # seconds for the last frames to be delivered
_LATE = 0.25
_MOST_AT_ONCE = 1000  # frames; a simulator's clock may leap by hours


class MarkerPlayer(LimbNode):
    """Publishes every frame once and in order, stamped with the time at which it was due.

    Topics:
        markers: Each frame of the file, in metres.
    """

    def __init__(self) -> None:
        super().__init__("marker_player")
        self._series = self._read()
        self._loop = self.parameter(
            "loop", False, "Start again at the end, instead of exiting. Stamps go on increasing."
        )
        speed = self.parameter("speed", 1.0, "Multiplies the pace.", low=1e-3, high=1e3)
        frame_id = self.parameter("frame_id", "world", "The frame that the markers are in.")
        self._awaited = self.parameter(
            "subscribers",
            1,
            "Wait for so many subscribers before the first frame; 0 starts at once.",
            low=0,
        )
        self._start_delay = self.parameter(
            "start_delay",
            0.5,
            "Seconds more to wait. A subscriber that is still connecting misses frames.",
            low=0,
            high=3600,
        )
        times = self._series.times
        self._offsets = (times - times[0]) / speed
        step = float(np.median(np.diff(self._offsets))) if len(times) > 1 else _LONGEST_TICK
        self._lap = self._offsets[-1] + step
        tick = min(max(step / _TICKS_PER_FRAME, _SHORTEST_TICK), _LONGEST_TICK)
        self._top_rate = 0.99 * _TICKS_PER_FRAME / step
        self._started: float | None = None
        self._first_stamp, self._breaks = 0, -1  # nanoseconds; the clock's breaks when that was set
        self._sent, self._lag = 0, 0.0
        names = list(self._series.names)
        self._message = Markers(names=names, positions=[Point() for _ in names])
        self._message.header.frame_id = frame_id
        self._publisher = self.advertise(Markers, "markers", depth=100)
        self.pace(tick, self._tick)

    def _read(self) -> Series:
        file = self.parameter("file", "", "Any file of markers, or a bag.", required=True)
        rate = self.parameter("rate", 0.0, "Frames per second; 0 takes the file's times.", low=0)
        units = self.parameter("units", "", "m, cm or mm; empty takes the file's length unit.")
        subject = self.parameter("subject", "", "Whose markers, where names read 'NAME:marker'.")
        topic = self.parameter("topic", "", "Of a bag, the topic to read, if it has several.")
        names = self.parameter("names", list[str](), "Names for a bare array's markers.", item=str)
        longest = self.parameter("fill_gaps", 0.0, "Fill gaps up to so many seconds.", low=0)
        keep_zeros = self.parameter(
            "keep_zeros", False, "Take (0, 0, 0) for a position, not for a hidden marker."
        )
        section = self.parameter("section", "", "Which part of a file that has several.")
        layout = self.parameter("layout", "", "A bare array's axes, such as frames,xyz,markers.")
        return read_markers(
            file,
            rate=rate or None,
            units=units or None,
            subject=subject or None,
            topic=topic or None,
            names=names or None,
            fill_gaps=longest,
            keep_zeros=keep_zeros,
            section=section or None,
            layout=layout or None,
        )

    def _tick(self, seconds: float) -> None:
        now = self.time.unbroken()
        if self._started is None:
            if self._publisher.get_subscription_count() < self._awaited:
                return
            self._started = now + self._start_delay
        elapsed = now - self._started
        if self._breaks != self.time.breaks:
            stamp, self._breaks = self.stamp(), self.time.breaks
            self._first_stamp = stamp.sec * 10**9 + stamp.nanosec - round(elapsed * 1e9)
        for _ in range(min(math.ceil(self._top_rate * seconds), _MOST_AT_ONCE)):
            laps, frame = divmod(self._sent, len(self._series))
            due = laps * self._lap + self._offsets[frame]
            if laps and not self._loop:
                self.finished |= bool(elapsed > due + self._lag + _LINGER)
                return
            if due > elapsed:
                return
            self._publish(frame, max(self._first_stamp + round(due * 1e9), 0))
            self._sent, self._lag = self._sent + 1, elapsed - due

    def _publish(self, frame: int, nanoseconds: int) -> None:
        message = self._message
        message.header.stamp.sec, message.header.stamp.nanosec = divmod(nanoseconds, 10**9)
        for point, xyz in zip(message.positions, self._series.values[frame].tolist(), strict=True):
            point.x, point.y, point.z = xyz
        self._publisher.publish(message)

    def status(self) -> Status:
        values = {
            "markers": len(self._series.names),
            "frames": len(self._series),
            "published": self._sent,
            "lag_ms": f"{self._lag * 1e3:.1f}",
        }
        if self._started is None:
            topic = self._publisher.topic_name
            return Status(OK, f"waiting for {self._awaited} subscriber(s) on {topic}", values)
        if self._lag > _LATE:
            return Status(WARN, f"{self._lag:.2f} s behind the recording; lower `speed`", values)
        return Status(OK, "playing", values)


def main() -> None:
    run(MarkerPlayer)
