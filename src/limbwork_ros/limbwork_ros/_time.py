"""Steady time or a simulator's /clock, as seconds that never run backwards."""

import time
from collections.abc import Callable
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock

LEAP = 10_000.0  # s; longer than any timeout
_ROUNDING = 1e-6  # s; a float holds a date's seconds no finer


class NodeTime:
    """Leaps ahead by `LEAP` when /clock jumps back, and when it changes between the two.

    Attributes:
        clock: The stamp that /clock last held, or None.
        breaks: Counts the moments at which stamps began afresh.
    """

    def __init__(self, node: Any) -> None:
        self.simulated, self.breaks = False, 0
        self.clock: Any = None
        self._node, self._subscription = node, None
        self._heard = self._offset = self._skipped = 0.0
        self._listeners: list[Callable[[], None]] = []

    def seconds(self) -> float:
        return (self._heard if self.simulated else time.monotonic()) + self._offset

    def unbroken(self) -> float:
        """`seconds` without the leaps, and without the one to /clock's first reading."""
        return self.seconds() - self._skipped

    def follow(self, simulated: bool) -> None:
        """Change to /clock, which stands still until it is heard, or back to steady time."""
        if simulated == self.simulated:
            return
        before, self.simulated = self.seconds(), simulated
        self._offset += before - self.seconds() + LEAP
        self._skip(LEAP)
        if self._subscription is None:
            newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._subscription = self._node.create_subscription(Clock, "/clock", self._hear, newest)

    def pace(self, period: float, callback: Callable[[float], object]) -> None:
        """While simulated, call back every ``period`` of /clock, with the seconds that passed."""
        last = due = self.unbroken()

        def listen() -> None:
            nonlocal last, due
            now = self.unbroken()
            if now > last and now >= due - _ROUNDING:
                passed, last = now - last, now
                due = due + period if now < due + period else now + period
                callback(passed)

        self._listeners.append(listen)

    def _skip(self, seconds: float) -> None:
        self._skipped += seconds
        self.breaks += 1

    def _hear(self, message: Any) -> None:
        heard = message.clock.sec + message.clock.nanosec * 1e-9
        if self.simulated and self.clock is None:
            self._skip(heard)
        elif self.simulated and heard < self._heard:
            self._offset += self._heard - heard + LEAP
            self._skip(LEAP)
        self._heard, self.clock = heard, message.clock
        if self.simulated:
            for listen in self._listeners:
                listen()
