"""A controller in a process of its own, that a test can kill: ankle_controller.py MODE.

At each tick of the simulator's clock it commands the `wave`, from the newest joint_states.
"""

import contextlib
import sys

import numpy as np
import rclpy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from ankle_rig import JOINTS, message
from limbwork_interfaces.msg import PdCommand

AMPLITUDES, RATES = np.array([0.35, 0.15, -0.3, 0.2]), np.array([3.0, 4.0, 2.5, 3.5])
STIFFNESS, DAMPING = np.array([60.0, 30.0] * 2), np.array([1.2, 0.8] * 2)


def wave(seconds):
    """Poses and velocities."""
    return AMPLITUDES * np.sin(RATES * seconds), AMPLITUDES * RATES * np.cos(RATES * seconds)


def command(mode, seconds, state):
    poses, velocities = wave(seconds)
    if mode == "position":
        return message(JOINTS, poses, velocity=velocities)
    if mode == "velocity":
        return message(JOINTS, velocity=velocities + 20 * (poses - state.position))
    if mode == "effort":
        torques = STIFFNESS * (poses - state.position) + DAMPING * (velocities - state.velocity)
        return message(JOINTS, effort=torques)
    gains = {"stiffness": STIFFNESS, "damping": DAMPING}
    return message(JOINTS, poses, kind=PdCommand, velocity=velocities, **gains)


def main(mode):
    rclpy.init()
    node, states = rclpy.create_node("controller"), [message(JOINTS, [0] * 4, velocity=[0] * 4)]
    has_gains = mode in ("pd", "impedance")
    kind, topic = (PdCommand, "pd_commands") if has_gains else (JointState, "joint_commands")
    publisher = node.create_publisher(kind, topic, 10)

    def tick(clock):
        sent = command(mode, clock.clock.sec + clock.clock.nanosec * 1e-9, states[0])
        sent.header.stamp, sent.header.frame_id = clock.clock, "controller"
        publisher.publish(sent)

    node.create_subscription(JointState, "joint_states", lambda m: states.__setitem__(0, m), 1)
    node.create_subscription(Clock, "/clock", tick, 1)
    with contextlib.suppress(KeyboardInterrupt):
        rclpy.spin(node)


if __name__ == "__main__":
    main(sys.argv[1])
