"""The loop closed over DDS: a controller, both nodes, and the linkage in MuJoCo, on its clock."""

import sys
from dataclasses import replace

import numpy as np
import pytest
import yaml
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState
from std_srvs.srv import Trigger

from ankle_controller import wave
from ankle_rig import MOTORS, close, geometry_with, message, wait_for_report
from graph import ROOT
from limbwork.ankle import LEFT_LEG, MODES, AnkleMap, load_ankle, mirror_leg
from limbwork_interfaces.msg import PdCommand
from mujoco_ankles import Ankles

PERIOD = 4_000_000  # ns between the driver's readings
MAX_SPEED, FALLBACK = 6.0, 0.2
SHORTEST_LEVER = 0.02  # m, of a rod about a joint
NODE = "/ankle_command"


class Robot:
    """The simulator and its driver. Time moves on only once the nodes have had their say."""

    def __init__(self, launch, start, probe, folder, mode):
        settings = yaml.safe_load((ROOT / "config" / "ankle_robot.yaml").read_text())
        settings["/**/ankle_command"]["ros__parameters"]["mode"] = mode
        (folder / "robot.yaml").write_text(yaml.safe_dump(settings))
        geometry = geometry_with(folder, max_speed=MAX_SPEED, max_torque=20.0)
        launch(
            "ankle.launch.xml", geometry=geometry, params=folder / "robot.yaml", use_sim_time="true"
        )
        self.controller = start(sys.executable, ROOT / "test" / "ankle_controller.py", mode)
        self.probe, self.mode, self.nanoseconds = probe, mode, 0
        self.ankles = Ankles([load_ankle(geometry), mirror_leg(load_ankle(geometry))])
        probe.wait_for_nodes(NODE, "/ankle_state")
        with_gains = mode == "impedance"
        output = (PdCommand, "motor_pd_commands") if with_gains else (JointState, "motor_commands")
        self.heard, self.seen = probe.listen(*output), probe.listen(JointState, "joint_states")
        self.clock, self.states = (
            probe.talk(Clock, "/clock"),
            probe.talk(JointState, "motor_states"),
        )
        self.reading, self.frozen = None, False
        probe.wait_until(lambda: "controller" in probe.get_node_names())
        self.run(0.02)

    seconds = property(lambda self: self.nanoseconds * 1e-9)

    def call(self, service):
        return self.probe.call(Trigger, f"{NODE}/{service}", Trigger.Request())

    def tick(self, following):
        self.nanoseconds += PERIOD
        stamp = Time(sec=self.nanoseconds // 10**9, nanosec=self.nanoseconds % 10**9)
        if not self.frozen:
            self.reading = message(MOTORS, self.ankles.angles, velocity=self.ankles.speeds)
            self.reading.header.stamp = stamp
        self.states.publish(self.reading)
        if not self.frozen:
            self.probe.wait_until(lambda: self.seen and self.seen[-1].header.stamp == stamp)
            close(
                self.seen[-1].position,
                self.ankles.poses,
                1e-9 + self.ankles.slack() / SHORTEST_LEVER,
            )
        self.clock.publish(Clock(clock=stamp))
        if following:
            self.probe.wait_until(lambda: any(self.answers(m, stamp) for m in self.heard[-9:]))
        else:
            self.probe.spin_for(0.002)
        if self.heard:
            self.ankles.take(self.heard[-1])
        self.ankles.run(PERIOD * 1e-9)

    @staticmethod
    def answers(output, stamp):
        return output.header.frame_id == "controller" and output.header.stamp == stamp

    def run(self, seconds, following=False):
        """Returns (ticks, 4) the feet's errors from the wave, and the motors' speeds."""
        errors, speeds = [], []
        for _ in range(round(seconds * 1e9 / PERIOD)):
            self.tick(following)
            errors.append(self.ankles.poses - wave(self.seconds)[0])
            speeds.append(self.ankles.speeds)
        return np.array(errors), np.array(speeds)

    def enable_and_track(self):
        """It starts from where the feet are, and then follows the wave."""
        start, angles = len(self.heard), self.ankles.angles
        assert self.call("enable").success
        _, speeds = self.run(0.5, following=True)
        if self.mode in ("position", "impedance"):
            assert abs(self.heard[start].position - angles).max() < 0.02 * MAX_SPEED
        if self.mode != "effort":  # a pure torque has no speed limit
            assert abs(speeds).max() < 1.5 * MAX_SPEED
        errors, _ = self.run(0.4, following=True)
        assert abs(errors).max() < 0.01  # rad; the wave moves 0.004 in a tick

    def expect_only_damping(self):
        """With the clock standing still, so that a slow machine can't make it late."""

        def has_let_go():
            last, measured = self.heard[-1], np.array(self.reading.velocity)
            damped = self.mode in ("effort", "pd") and not self.frozen
            torques = np.allclose(last.effort or 0, -FALLBACK * measured * damped, 0, 1e-12)
            return torques and not any([*last.velocity, *getattr(last, "stiffness", [])])

        self.probe.wait_until(has_let_go)

    def expect_to_stay_stopped(self):
        self.run(0.2)
        held, start = self.heard[-1], len(self.heard)
        _, speeds = self.run(0.2)
        self.expect_only_damping()
        assert abs(speeds[-1]).max() < 1.0
        if self.mode == "position":
            assert len(self.heard) == start
            close(self.ankles.angles, held.position, 0.005)


@pytest.mark.parametrize("mode", MODES)
def test_it_tracks_and_is_safe_through_a_stop_a_frozen_driver_and_a_killed_controller(
    launch, start, probe, tmp_path, mode
):
    robot = Robot(launch, start, probe, tmp_path, mode)
    assert wait_for_report(probe, NODE, "disabled").level == DiagnosticStatus.WARN
    robot.enable_and_track()
    probe.spin_for(0.3)  # longer than any timeout, but the simulator is paused
    probe.wait_until(lambda: probe.diagnostics[NODE].level == DiagnosticStatus.OK)

    # An emergency stop cuts the power, and the feet are pushed away from their last command.
    assert robot.call("disable").success
    robot.expect_only_damping()
    robot.ankles.powered, last = False, robot.ankles.poses
    for _ in range(8):
        robot.ankles.load = (
            1.0 * (-0.3 * np.sign(last) - robot.ankles.poses) - 0.1 * robot.ankles.velocities
        )
        robot.run(0.06)
    assert abs(robot.ankles.poses - last).max() > 0.3
    robot.ankles.powered, robot.ankles.load = True, np.zeros(4)
    robot.enable_and_track()

    robot.frozen = True
    robot.run(0.06)
    robot.expect_only_damping()
    assert wait_for_report(probe, NODE, "latched", "frozen").level == DiagnosticStatus.ERROR
    assert wait_for_report(probe, "/ankle_state", "frozen").level == DiagnosticStatus.WARN
    assert robot.call("reset").success and "stale" in robot.call("enable").message
    robot.frozen = False
    robot.expect_to_stay_stopped()
    robot.enable_and_track()

    robot.controller.kill()
    robot.run(0.11)
    robot.expect_only_damping()
    wait_for_report(probe, NODE, "latched", "the command is stale")
    refusal = robot.call("enable")
    assert not refusal.success and "reset" in refusal.message
    robot.expect_to_stay_stopped()
    assert probe.values(NODE)["state"] == "fault"


@pytest.mark.parametrize("law", [AnkleMap.command_pd, AnkleMap.command_impedance])
@pytest.mark.parametrize("cone", [30, 35])
@pytest.mark.parametrize("stiffness", [10.0, 80.0])
def test_a_policy_that_saturates_both_joints_brings_the_feet_to_rest_on_the_cone(
    law, cone, stiffness
):
    left = replace(LEFT_LEG, max_tilt=np.radians(cone))
    robot, ankles = Ankles([left, mirror_leg(left)]), AnkleMap([left, mirror_leg(left)])
    for tick in range(700):
        seen = ankles.observe(robot.angles.reshape(2, 2), velocities=robot.speeds.reshape(2, 2))
        assert not seen.status.any()  # soft gains overshoot the cone, but never to dead centre
        targets = np.array([[-1, 1], [1, 1]]) * min(1, tick / 200)
        sent = law(ankles, targets, stiffness=stiffness, damping=0.1 * stiffness**0.5)
        robot.command[2] = sent.efforts.ravel()
        if law is AnkleMap.command_impedance:
            own = sent.angles, sent.velocities, sent.stiffness, sent.damping
            robot.command[[0, 1, 3, 4]] = np.reshape(own, (4, 4))
        robot.run(0.002)
    close(np.arccos(np.cos(seen.poses).prod(1)), [left.max_tilt] * 2, 0.02)
    assert abs(robot.speeds).max() < 0.05
