"""Velocities and torques: what is sent, and that it stops."""

import signal

import numpy as np
import psutil
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from sensor_msgs.msg import JointState

from ankle_rig import JOINTS, MOTORS, close, geometry_with, message, wait_for_report
from limbwork.ankle import LEFT_LEG, RIGHT_LEG, AnkleMap, jacobian
from limbwork_interfaces.msg import PdCommand

pytestmark = pytest.mark.alone

ANGLES, SPEEDS = np.array([0.2, -0.1, 0.3, 0.25]), np.array([1.0, -2.0, 0.5, 0.25])
GOAL, PUSH = np.array([0.1, 0.2, -0.3, 0.05]), np.array([0.3, -0.2, 0.1, 0.4])
POSES = AnkleMap([LEFT_LEG, RIGHT_LEG]).observe(ANGLES.reshape(2, 2)).poses.ravel()
J = np.zeros((4, 4))
J[:2, :2], J[2:, 2:] = jacobian(LEFT_LEG, *POSES[:2]), jacobian(RIGHT_LEG, *POSES[2:])
DAMPED, ZERO = -0.5 * SPEEDS, np.zeros(4)
STIFFNESS, DAMPING = np.array([20.0, 5.0, 20.0, 5.0]), np.array([1.0, 0.5, 1.0, 0.5])
PD_LAW = STIFFNESS * (GOAL - POSES) + DAMPING * (PUSH - np.linalg.solve(J, SPEEDS)) + PUSH

# For each mode: the field that drives, its value for the command, and its value for none.
MODES = {
    "position": ("effort", np.linalg.solve(J.T, PUSH), ZERO),
    "velocity": ("velocity", J @ PUSH, ZERO),
    "effort": ("effort", np.linalg.solve(J.T, PUSH), DAMPED),
    "pd": ("effort", np.linalg.solve(J.T, PD_LAW), DAMPED),
}


class Rig:
    """Streams whatever `state` and `command` hold, as a driver and a controller would."""

    def __init__(self, run_node, probe, folder, mode, **parameters):
        settings = {"command_timeout": 0.4, "state_timeout": 0.2, "fallback_damping": 0.5}
        settings |= {"stiffness": [20, 5], "damping": [1.0, 0.5], **parameters}
        geometry = geometry_with(folder, max_torque=30.0)
        self.started = run_node("ankle_command", geometry=geometry, mode=mode, **settings)
        probe.wait_for_nodes("/ankle_command")
        self.probe, self.field = probe, MODES[mode][0]
        self.heard = probe.listen(JointState, "motor_commands")
        self.states = probe.talk(JointState, "motor_states", connected=False)
        self.commands = probe.talk(JointState, "joint_commands")
        self.state = self.command = None
        probe.create_timer(0.01, self.stream)

    def stream(self):
        for publisher, sent in ((self.states, self.state), (self.commands, self.command)):
            if sent is not None:
                sent.header.stamp.nanosec += 1
                publisher.publish(sent)

    def expect(self, values):
        """Wait until the newest output drives with these values, and return it."""

        def matches():
            sent = getattr(self.heard[-1], self.field) if self.heard else ()
            return len(sent) >= len(values) and np.allclose(sent[: len(values)], values, 0, 1e-9)

        self.probe.wait_until(matches, 10)
        return self.heard[-1]


def good_state():
    return message(MOTORS, ANGLES, velocity=SPEEDS)


def good_command():
    return message(JOINTS, GOAL, velocity=PUSH, effort=PUSH)


@pytest.mark.parametrize("mode", MODES)
def test_every_fault_ends_in_damping_or_zero(run_node, probe, tmp_path, mode):
    rig, (field, driven, idle) = Rig(run_node, probe, tmp_path, mode), MODES[mode]
    probe.spin_for(0.2)
    assert not rig.heard
    rig.state, rig.command = good_state(), good_command()
    rig.expect(driven)

    rig.command = None
    rig.expect(idle)
    report = wait_for_report(probe, "/ankle_command", "left ankle: the command is stale")
    assert report.level != DiagnosticStatus.OK
    rig.command = good_command()
    rig.expect(driven)

    rig.state = None
    rig.expect(ZERO)
    wait_for_report(probe, "/ankle_command", "needs a measurement", "stale")
    rig.state = message(MOTORS, [-2.0, 2.0, *ANGLES[2:]], velocity=SPEEDS)
    rig.expect([*idle[:2], *driven[2:]])
    wait_for_report(probe, "/ankle_command", "left ankle: the command needs", "fits no pose")
    rig.state = good_state()
    rig.expect(driven)

    spoiled = [np.nan, 0.0, 0.0, 0.0]
    rig.command = message(JOINTS, GOAL + spoiled, velocity=PUSH + spoiled, effort=PUSH + spoiled)
    rig.expect([*idle[:2], *driven[2:]])
    rig.command = message(JOINTS[:3], GOAL[:3], velocity=PUSH[:3], effort=PUSH[:3])
    rig.expect([*driven[:2], *idle[2:]])

    rig.command = good_command()
    rig.expect(driven)
    rig.started.stop(signal.SIGTERM if mode == "pd" else signal.SIGINT)
    probe.spin_for(0.3)
    last = rig.heard[-1]
    assert len(getattr(last, field)) == 4 and not any([*last.velocity, *last.effort])
    for each in rig.heard:
        assert each.name == MOTORS and np.isfinite([*each.position, *getattr(each, field)]).all()
        assert len(each.position) == (4 if mode == "position" else 0)


def test_a_feed_forward_velocity_needs_no_measurement_but_stops_if_one_is_lost(
    run_node, probe, tmp_path
):
    rig = Rig(run_node, probe, tmp_path, "position")
    rig.field, rig.command = "velocity", message(JOINTS, POSES, velocity=PUSH)
    rig.expect(J @ PUSH)
    for lost in (message(MOTORS, np.full(4, np.nan)), None):
        rig.state = good_state()
        probe.spin_for(0.3)
        rig.expect(J @ PUSH)
        rig.state = lost
        close(rig.expect(ZERO).position, ANGLES)


def test_the_pd_message_carries_its_own_gains(run_node, probe, tmp_path):
    rig = Rig(run_node, probe, tmp_path, "pd", stiffness=[0, 0], damping=[0, 0])
    rig.state, rig.command = good_state(), good_command()
    wait_for_report(probe, "/ankle_command", "gains are missing")
    rig.expect(DAMPED)
    rig.command = None
    rig.commands = probe.talk(PdCommand, "pd_commands")

    def command(stiffness):
        arrays = {"velocity": PUSH, "effort": PUSH, "stiffness": stiffness, "damping": DAMPING}
        return message(JOINTS, GOAL, kind=PdCommand, **arrays)

    for bad in (-STIFFNESS, STIFFNESS[:3]):
        rig.command = command(STIFFNESS)
        rig.expect(MODES["pd"][1])
        rig.command = command(bad)
        rig.expect(DAMPED)
    rig.command = command(1e300 * STIFFNESS)
    unlimited = np.linalg.solve(J.T, STIFFNESS * (GOAL - POSES)).reshape(2, 2)
    rig.expect((30 * unlimited / abs(unlimited).max(1, keepdims=True)).ravel())


def test_another_joints_torque_is_watched_too(run_node, probe, tmp_path):
    rig = Rig(run_node, probe, tmp_path, "position")
    rig.command = message([*JOINTS, "knee"], [*GOAL, 7], effort=[np.nan] * 4 + [9])
    rig.expect([*ZERO, 9])
    rig.command = None
    stopped = rig.expect([*ZERO, 0])
    assert stopped.name[-1] == "knee"
    close(stopped.position[-1], 7)


def test_another_joints_zero_is_repeated_while_the_ankles_stream_on(run_node, probe, tmp_path):
    rig = Rig(run_node, probe, tmp_path, "position", command_timeout=1.0)
    rig.command = message([*JOINTS, "knee"], [*GOAL, 7], effort=[np.nan] * 4 + [9])
    rig.expect([*ZERO, 9])
    rig.command = message(JOINTS, GOAL)
    probe.wait_until(lambda: rig.heard[-1].name == MOTORS)
    knee = [each.effort[-1] for each in rig.heard if "knee" in each.name]
    assert knee[-5:] == [0] * 5, "a receiver that keeps only the last message would miss one"


def test_a_wait_that_outlasts_a_short_timeout_is_a_stall(run_node, probe, tmp_path):
    rig = Rig(run_node, probe, tmp_path, "effort", command_timeout=0.01, state_timeout=2.0)
    rig.state = good_state()
    rig.expect(DAMPED)
    node = rig.started.node_process("ankle_command")
    node.suspend()
    try:
        probe.wait_until(lambda: node.status() == psutil.STATUS_STOPPED)
        rig.commands.publish(good_command())
        probe.spin_for(0.02)
    finally:
        node.resume()
    wait_for_report(probe, "/ankle_command", "the command is stale")
    assert not any(np.allclose(each.effort, MODES["effort"][1]) for each in rig.heard)


def test_a_torque_that_waited_through_a_stall_is_never_applied(run_node, probe, tmp_path):
    rig = Rig(run_node, probe, tmp_path, "effort")
    rig.state = good_state()
    rig.expect(DAMPED)
    node = rig.started.node_process("ankle_command")
    node.suspend()
    try:
        probe.spin_for(0.1)
        rig.commands.publish(good_command())
        probe.spin_for(0.6)
        rig.heard.clear()
    finally:
        node.resume()
    probe.spin_for(0.3)
    rig.expect(DAMPED)
    assert not any(np.allclose(each.effort, MODES["effort"][1]) for each in rig.heard)
