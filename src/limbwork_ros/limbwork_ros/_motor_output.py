"""The topics on which a command node reaches the drives."""

from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from limbwork.mechanism import MODES
from limbwork_interfaces.msg import PdCommand
from limbwork_ros._control_node import FIELDS, ControlNode


class MotorOutput:
    """Publishes the supervisor's columns as one message, and as an array for each if asked to."""

    def __init__(self, node: ControlNode, mode: str) -> None:
        self._motors = node.motor_names
        self._others: list[str] = []  # the joints that the message names after the motors
        # A JointState has no gains, and the rest of an impedance command is wrong without them.
        with_gains = mode == "impedance"
        kind = PdCommand if with_gains else JointState
        self._message = kind(name=self._motors)  # reused, since making one is slow
        topic = "motor_pd_commands" if with_gains else "motor_commands"
        self._publisher = node.advertise(kind, topic, 100)
        forward = node.parameter(
            "forward_commands",
            False,
            "Also publish the motors' values as Float64MultiArray, in the motors' order.",
        )
        fields = range(3) if mode == "position" else MODES[mode][1]
        self._forwarders = {
            field: node.advertise(Float64MultiArray, f"motor_{FIELDS[field]}_controller/commands")
            for field in fields
            if forward
        }

    def publish(self, header: Any, columns: list[list[float]], others: list[str]) -> None:
        message = self._message
        message.header = header
        if others != self._others:
            self._others, message.name = others, self._motors + others
        message.position = columns[0]
        if columns[1]:  # one that was ever sent is never empty again
            message.velocity = columns[1]
        if columns[2]:
            message.effort = columns[2]
        if len(columns) > 3:
            message.stiffness, message.damping = columns[3:]
        self._publisher.publish(message)
        for field, publisher in self._forwarders.items():
            if columns[field]:
                publisher.publish(Float64MultiArray(data=columns[field][: len(self._motors)]))
