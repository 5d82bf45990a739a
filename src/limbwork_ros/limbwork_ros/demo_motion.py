"""The demo's stand-in for a controller: it circles the feet, and keeps the arm busy."""

import math
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import String

from limbwork_interfaces.msg import ArmState, Excitations
from limbwork_ros._node import LimbNode
from limbwork_ros._run import run

_PERIOD = 0.02
_READING_TIME = 3.0  # s for which a finished text is left alone
_ANKLES = [f"{side}_ankle_{joint}" for side in ("left", "right") for joint in ("pitch", "roll")]


class DemoMotion(LimbNode):
    """Publishes `joint_commands`; and `excitations`, or else `text` whenever the arm is idle.

    Topics:
        joint_commands: The feet's pitch and roll.
        excitations: For the arm, if there is no `text`.
        text: The parameter `text`, whenever the arm is idle.
        arm_state: Tells when the arm is idle.
    """

    def __init__(self) -> None:
        super().__init__("demo_motion")
        self._start = self.time.unbroken()
        self._poses = self.advertise(JointState, "joint_commands")
        self._excitations = self.advertise(Excitations, "excitations")
        self._text = self.parameter("text", "", "For the arm to write; empty excites its muscles.")
        if self._text:
            self._texts, self._busy_at = self.advertise(String, "text"), -math.inf
            self.subscribe(ArmState, "arm_state", self._dictate, 1)
        self.pace(_PERIOD, lambda _: self._publish())

    def _dictate(self, state: Any) -> None:
        now = self.time.unbroken()
        if state.mode in (ArmState.WRITING, ArmState.PAUSED):
            self._busy_at = now
        elif now - self._busy_at > _READING_TIME:
            self._busy_at = now
            self._texts.publish(String(data=self._text))

    def _publish(self) -> None:
        seconds = self.time.unbroken() - self._start
        # The circle swells past the demo's 30° cone, to show the clamp at work.
        tilt = math.radians(22 - 14 * math.cos(0.4 * seconds))
        pitch, roll = tilt * math.sin(1.5 * seconds), tilt * math.cos(1.5 * seconds)
        pose = JointState(name=_ANKLES, position=[pitch, roll, pitch, -roll])
        # One drive for each pair of a flexor and an extensor: shoulder, elbow, both, wrist.
        drives = [0.04 * math.sin(speed * seconds) for speed in (1.3, 2.6, 0.4, 3.9)]
        command = Excitations(
            excitations=[0.06 + sign * drive for drive in drives for sign in (1, -1)],
            pressure=0.5 + 0.3 * math.sin(0.7 * seconds),
        )
        pose.header.stamp = command.header.stamp = self.stamp()
        self._poses.publish(pose)
        if not self._text:
            self._excitations.publish(command)


def main() -> None:
    run(DemoMotion)
