"""Position-controlled motors with a first-order lag, for trying the ankle with no robot."""

import math

from sensor_msgs.msg import JointState

from limbwork.errors import LimbworkError
from limbwork_ros._node import LimbNode, Status
from limbwork_ros._run import run


class SimulatedMotors(LimbNode):
    """Follows `motor_commands` and publishes `motor_states`.

    Topics:
        motor_commands: The positions to follow.
        motor_states: Where the motors are.
    """

    def __init__(self) -> None:
        super().__init__("simulated_motors")
        default_names = [f"{side}_ankle_motor_{m}" for side in ("left", "right") for m in "ab"]
        names = self.parameter("motor_names", default_names, "The motors; each starts at zero.")
        period = 1 / self.parameter("rate", 100.0, "States a second.", low=1, high=2000)
        self._time_constant = self.parameter(
            "time_constant",
            0.02,
            "Seconds in which a motor covers 63 % of the way to its command.",
            low=1e-6,
            on_change=lambda seconds: setattr(self, "_time_constant", seconds),
        )
        self._targets = dict.fromkeys(names, 0.0)
        self._angles = [0.0] * len(self._targets)
        self._states = self.advertise(JointState, "motor_states")
        self.subscribe(JointState, "motor_commands", self._take_command)
        self.pace(period, self._step)

    def _take_command(self, command: JointState) -> None:
        if len(command.position) != len(command.name):
            raise LimbworkError("these motors follow positions; give one for each name")
        for name, angle in zip(command.name, command.position, strict=True):
            if name in self._targets and math.isfinite(angle):
                self._targets[name] = min(max(angle, -math.tau), math.tau)

    def _step(self, seconds: float) -> None:
        share = -math.expm1(-seconds / self._time_constant)
        pairs = list(zip(self._targets.values(), self._angles, strict=True))
        self._angles = [angle + share * (target - angle) for target, angle in pairs]
        state = JointState(
            name=list(self._targets),
            position=self._angles,
            velocity=[share * (target - angle) / seconds for target, angle in pairs],
        )
        state.header.stamp = self.stamp()
        self._states.publish(state)

    def status(self) -> Status:
        return Status(values={"time_constant": self._time_constant})


def main() -> None:
    run(SimulatedMotors)
