"""Steady time or a simulator's /clock, as seconds that never run backwards."""

import time
from typing import Any

from rclpy.qos import QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock

LEAP = 10_000.0  # s; longer than any timeout


class NodeTime:
    """Leaps ahead by `LEAP` when /clock jumps back, and when it changes between the two."""

    def __init__(self, node: Any) -> None:
        self.simulated = False
        self._node, self._subscription = node, None
        self._heard = self._offset = 0.0

    def seconds(self) -> float:
        return (self._heard if self.simulated else time.monotonic()) + self._offset

    def follow(self, simulated: bool) -> None:
        """Change to /clock, which stands still until it is heard, or back to steady time."""
        if simulated == self.simulated:
            return
        before, self.simulated = self.seconds(), simulated
        self._offset += before - self.seconds() + LEAP
        if self._subscription is None:
            newest = QoSProfile(depth=1, reliability=ReliabilityPolicy.BEST_EFFORT)
            self._subscription = self._node.create_subscription(Clock, "/clock", self._hear, newest)

    def _hear(self, message: Any) -> None:
        heard = message.clock.sec + message.clock.nanosec * 1e-9
        if self.simulated and heard < self._heard:
            self._offset += self._heard - heard + LEAP
        self._heard = heard
