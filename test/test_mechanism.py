"""The mechanism nodes on the example leg: a linear actuator, a four-bar, an ankle and a waist."""

import functools
import time

import numpy as np
import pytest
import yaml
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray
from std_srvs.srv import Trigger

from ankle_rig import Link, close, message, wait_for_report
from graph import ROOT
from limbwork.mechanism import check_mechanism, load_mechanisms
from limbwork_interfaces.msg import PdCommand

FILE = ROOT / "config" / "mechanisms" / "leg.yaml"
MODEL = FILE.with_suffix(".xml")
JOINTS = ["hip", "knee", "ankle_roll", "ankle_pitch", "waist_yaw", "waist_roll", "waist_pitch"]
MOTORS = ["hip_motor", "knee_motor", "ankle_roll", "ankle_motor"]
MOTORS += ["waist_yaw", "waist_motor_l", "waist_motor_r"]
HIP, KNEE, ANKLE, WAIST = SPANS = slice(0, 1), slice(1, 2), slice(2, 4), slice(4, 7)
POSE = np.array([-0.2, 0.8, 0.1, -0.3, 0.4, 0.1, -0.15])
GOAL = POSE + np.array([0.05, -0.1, 0.03, 0.06, -0.04, 0.02, 0.05])
RATES = np.array([0.2, -0.3, 0.1, 0.4, -0.2, 0.15, 0.1])
PUSH = np.array([3.0, -2.0, 0.5, 1.0, -1.5, 0.7, 2.0])
STIFFNESS, DAMPING = np.arange(10.0, 17.0), np.linspace(0.4, 1.0, 7)
FALLBACK = np.array([20.0, *[0.2] * 6])
NODE = "/mechanism_command"


@functools.cache
def mechanisms():
    return load_mechanisms(FILE)


def motors_at(pose):
    return np.concatenate(
        [x.joint_to_motor(pose[s]) for x, s in zip(mechanisms(), SPANS, strict=True)]
    )


def jacobian_at(pose):
    """By finite differences."""
    steps = 1e-5 * np.eye(len(pose))
    return np.transpose([motors_at(pose + x) - motors_at(pose - x) for x in steps]) / 2e-5


class Robot:
    """A driver and a controller that keep sending, and the last command to the drives."""

    def __init__(self, run_node, probe, mode, **parameters):
        parameters = {"state_timeout": 0.5, "command_timeout": 0.5, **parameters}
        run_node("mechanism_command", mechanisms=FILE, mode=mode, **parameters)
        probe.wait_for_nodes(NODE)
        self.probe, self.jacobian = probe, jacobian_at(POSE)
        out = (
            (PdCommand, "motor_pd_commands")
            if mode == "impedance"
            else (JointState, "motor_commands")
        )
        self.heard = probe.listen(*out)
        self._driver = probe.talk(JointState, "motor_states")
        self._controller = probe.talk(JointState, "joint_commands")
        self.speeds = self.jacobian @ RATES
        self.state = message(MOTORS, motors_at(POSE), velocity=self.speeds, second=0)
        self.command = message(JOINTS, GOAL, velocity=-RATES, effort=PUSH, second=0)

    def run_until(self, condition):
        def beat():
            self._driver.publish(self.state)
            self._controller.publish(self.command)
            self.probe.spin_for(0.01)
            return condition()

        self.probe.wait_until(beat)

    def acting(self, field):
        """What the drives make of the last command."""
        last = self.heard[-1]
        values = np.array(getattr(last, field) or np.full(len(MOTORS), np.nan))
        if isinstance(last, PdCommand):
            values += np.array(last.stiffness) * (np.array(last.position) - motors_at(POSE))
            values += np.array(last.damping) * (np.array(last.velocity) - self.speeds)
        return values

    def reach(self, field, expected):
        def is_there():
            is_ours = self.heard and self.heard[-1].name == MOTORS
            return is_ours and np.allclose(self.acting(field), expected, 0, 1e-6)

        self.run_until(is_there)


def test_a_launch_maps_four_mechanisms_both_ways_within_their_limits(launch, probe):
    launch("mechanism.launch.xml", mechanisms=FILE)
    probe.wait_for_nodes(NODE, "/mechanism_state")
    commands = Link(probe, "joint_commands", "motor_commands")
    states = Link(probe, "motor_states", "joint_states")
    jacobian = jacobian_at(POSE)
    read = {"velocity": [*jacobian @ RATES, 1], "effort": [*np.linalg.solve(jacobian.T, PUSH), 2]}
    backwards = {key: values[::-1] for key, values in read.items()}
    state = states.ask(message(["neck", *MOTORS[::-1]], [3, *motors_at(POSE)[::-1]], **backwards))
    assert state.name == [*JOINTS, "neck"]
    close(state.position, [*POSE, 3])
    close([state.velocity, state.effort], [[*RATES, 1], [*PUSH, 2]], 1e-7)

    wanted, legal = GOAL.copy(), GOAL.copy()
    wanted[KNEE], legal[KNEE] = 0.0, 0.1  # the file's zero is outside the knee's range
    sent = message(JOINTS, wanted)
    probe.wait_until(lambda: np.allclose(commands.ask(sent).position, motors_at(legal), 0, 1e-9))
    steps = np.diff([motors_at(POSE), *(each.position for each in commands.heard)], axis=0)
    assert (abs(steps) <= 0.02001 * np.concatenate([x.max_speeds for x in mechanisms()])).all()
    probe.wait_until(lambda: "knee: box" in probe.values(NODE))
    values = probe.values(NODE)
    assert "waist: box" not in values
    assert values["hip_motor limits"] == "0.5 m/s, 2000 N"
    assert values["knee_motor limits"] == "20 rad/s, 40 N·m"


@pytest.mark.parametrize("mode", ["position", "velocity", "effort", "pd", "impedance"])
def test_each_mode_follows_and_a_fault_costs_only_its_own_mechanism(run_node, probe, mode):
    gains = {"stiffness": STIFFNESS.tolist(), "damping": DAMPING.tolist()}
    robot = Robot(run_node, probe, mode, **gains)
    law = PUSH
    if mode in ("pd", "impedance"):
        law = STIFFNESS * (GOAL - POSE) + DAMPING * (-RATES - RATES) + PUSH
    field, good, idle = "effort", np.linalg.solve(robot.jacobian.T, law), -FALLBACK * robot.speeds
    if mode == "velocity":
        robot.command.velocity = (RATES / 4).tolist()
        field, good = "velocity", robot.speeds / 4
    if mode in ("position", "velocity"):
        idle = np.zeros(len(MOTORS))

    def with_idle(span):
        expected = good.copy()
        expected[span] = idle[span]
        return expected

    robot.reach(field, good)
    if mode == "position":
        robot.reach("position", motors_at(GOAL))
    command, state = robot.command, robot.state
    columns = np.array([command.position, command.velocity, command.effort])

    def commanding(names, values):
        robot.command = message(names, values[0], velocity=values[1], effort=values[2], second=0)

    spoilt = columns.copy()
    spoilt[:, 5] = np.nan
    commanding(JOINTS, spoilt)
    robot.reach(field, with_idle(WAIST))
    robot.run_until(lambda: "waist: refused a command" in probe.diagnostics[NODE].message)

    commanding(JOINTS[1:], columns[:, 1:])  # the hip's goes stale
    robot.reach(field, with_idle(HIP))

    robot.command = command
    robot.state = message(MOTORS, state.position, velocity=state.velocity, second=0)
    robot.state.position[1] += 2 * np.pi
    robot.reach(field, with_idle(KNEE))

    robot.state = message(MOTORS[:4], state.position[:4], velocity=state.velocity[:4], second=0)
    if mode != "impedance":  # whose drives still damp by themselves
        idle[WAIST] = 0.0
    robot.reach(field, with_idle(WAIST))
    robot.run_until(lambda: "waist: the measurement is stale" in probe.diagnostics[NODE].message)

    robot.state = state
    robot.reach(field, good)
    assert all(np.isfinite([*x.position, *x.velocity, *x.effort]).all() for x in robot.heard)


def test_a_latched_fault_stops_all_until_it_is_reset(run_node, probe):
    options = {"latch_faults": True, "start_enabled": False, "forward_commands": True}
    robot = Robot(run_node, probe, "effort", state_timeout=2.0, command_timeout=2.0, **options)
    arrays = probe.listen(Float64MultiArray, "motor_effort_controller/commands")
    good, damped = np.linalg.solve(robot.jacobian.T, PUSH), -FALLBACK * robot.speeds

    def call(name):
        return probe.call(Trigger, f"{NODE}/{name}", Trigger.Request())

    call("reset")
    refusal = call("enable")
    assert not refusal.success and "hip" in refusal.message and "waist" in refusal.message
    robot.reach("effort", damped)
    assert call("enable").success
    robot.reach("effort", good)
    robot.run_until(lambda: arrays and np.allclose(arrays[-1].data, good, 0, 1e-6))
    robot.command.effort[1] = np.inf
    robot.reach("effort", damped)
    robot.command.effort[1] = PUSH[1]
    robot.run_until(lambda: "latched: knee" in probe.diagnostics[NODE].message)
    close(robot.acting("effort"), damped)
    assert not call("enable").success
    assert call("reset").success and call("enable").success
    robot.reach("effort", good)


def test_the_state_leaves_out_a_mechanism_with_no_pose_and_names_its_units(run_node, probe):
    run_node("mechanism_state", mechanisms=FILE, names=["waist", "hip"])
    probe.wait_for_nodes("/mechanism_state")
    states, angles = Link(probe, "motor_states", "joint_states"), motors_at(POSE)
    names = MOTORS[HIP] + MOTORS[WAIST]
    assert states.ask(message(names, [*angles[HIP], *angles[WAIST]])).name == [*JOINTS[4:], "hip"]
    state = states.ask(message(names, [0.9, *angles[WAIST]]))
    assert state.name == JOINTS[WAIST]
    close(state.position, POSE[WAIST])
    wait_for_report(probe, "/mechanism_state", "hip: motor position 0.9 m fits no pose")
    assert states.ask(message(names[:3], [*angles[HIP], 0, 0])).name == ["hip"]
    wait_for_report(probe, "/mechanism_state", "waist_motor_r once each, not 1, 1 and 0 times")


def test_no_message_ends_the_nodes_or_puts_a_nan_on_the_drives(run_node, probe):
    run_node("mechanism_state", mechanisms=FILE)
    robot = Robot(run_node, probe, "impedance", stiffness=[5.0] * 7)
    probe.wait_for_nodes("/mechanism_state")
    topics = [probe.talk(JointState, each) for each in ("motor_states", "joint_commands")]
    topics.append(probe.talk(PdCommand, "pd_commands"))
    random = np.random.default_rng(0)
    numbers = [0.0, 0.1, -0.2, 0.5, 3.0, 1e-320, 1e308, -1e308, np.nan, np.inf]
    for turn in range(300):
        names = [JOINTS, MOTORS][turn % 3 == 0]
        if random.random() < 0.3:
            names = random.choice([*JOINTS, *MOTORS, "", "neck"], random.integers(9)).tolist()
        fields = ("position", "velocity", "effort", "stiffness", "damping")[
            : 3 + 2 * (turn % 3 == 2)
        ]
        sizes = random.choice([len(names), 0, 2], len(fields), p=[0.85, 0.1, 0.05])
        arrays = {key: random.choice(numbers, n) for key, n in zip(fields, sizes, strict=True)}
        topics[turn % 3].publish(message(names, kind=topics[turn % 3].msg_type, **arrays))
        time.sleep(0.002)
    robot.command = message(JOINTS, POSE, effort=PUSH, second=0)
    expected = np.linalg.solve(robot.jacobian.T, PUSH)
    robot.reach("effort", expected)
    lowest, highest = np.concatenate([each.motor_ranges for each in mechanisms()]).T
    strongest = np.concatenate([each.max_torques for each in mechanisms()])
    for sent in robot.heard:
        assert np.isfinite([sent.position, sent.velocity, sent.stiffness, sent.damping]).all()
        assert (np.abs(sent.effort[:7]) <= strongest).all()
    assert ((lowest <= robot.heard[-1].position) & (robot.heard[-1].position <= highest)).all()


def test_an_mjcf_alone_gives_one_mechanism(launch, probe):
    names = {"joints": "[ankle_roll, ankle_pitch]", "motors": "[ankle_roll, ankle_motor]"}
    launch("mechanism.launch.xml", mechanisms=MODEL, **names)
    probe.wait_for_nodes(NODE, "/mechanism_state")
    command = Link(probe, "joint_commands", "motor_commands").ask(
        message(JOINTS[ANKLE], POSE[ANKLE])
    )
    assert command.name == MOTORS[ANKLE]
    close(command.position, motors_at(POSE)[ANKLE])


@pytest.mark.parametrize("node", ["mechanism_command", "mechanism_state"])
def test_a_mechanism_that_fails_its_check_is_refused(run_node, tmp_path, node):
    # In millimetres, which its ratios don't show.
    (tmp_path / "big.xml").write_text(
        """<mujoco><compiler angle="radian"/>
        <default><geom size="1"/><joint axis="0 1 0"/></default>
        <worldbody><body><joint name="motor"/><geom/>
          <body name="rod" pos="40 0 0"><joint name="rod"/><geom/></body></body>
          <body name="shin" pos="0 0 -200"><joint name="knee" range="-0.5 0.5"/><geom/></body>
        </worldbody>
        <equality><connect body1="rod" body2="shin" anchor="5 0 -200"/></equality></mujoco>"""
    )
    content = {"model": "big.xml", "mechanisms": {"big": {"joints": ["knee"], "motors": ["motor"]}}}
    (tmp_path / "big.yaml").write_text(yaml.safe_dump(content))
    problems = check_mechanism(*load_mechanisms(tmp_path / "big.yaml")).problems
    started = run_node(node, mechanisms=tmp_path / "big.yaml")
    assert started.wait() == 2
    assert f"big: {problems[0]}" in started.log


@pytest.mark.parametrize(
    ("node", "remap"),
    [
        ("mechanism_state", "motor_states:=joint_states"),
        ("mechanism_command", "motor_commands:=joint_commands"),
    ],
)
def test_a_joint_and_its_motor_of_one_name_cannot_share_a_topic(run_node, node, remap):
    started = run_node(node, "-r", remap, mechanisms=FILE)
    assert started.wait() == 2
    assert "the joint ankle_roll can't be told from the motor" in started.log


@pytest.mark.parametrize(
    ("parameters", "words"),
    [
        ({}, "'mechanisms' has no default"),
        ({"mechanisms": FILE, "names": ["knees"]}, "knees"),
        ({"mechanisms": FILE, "names": ["knee", "knee"]}, "knee twice"),
        ({"mechanisms": ROOT / "config/geometry/reference.yaml"}, "with ankle.launch.xml"),
        ({"mechanisms": MODEL}, "the parameter `joints`"),
        ({"mechanisms": FILE, "stiffness": [1.0, 2.0]}, "a list of 7"),
    ],
)
def test_bad_parameters_are_refused(run_node, parameters, words):
    started = run_node("mechanism_command", **parameters)
    assert started.wait() == 2
    assert words in started.log and "Traceback" not in started.log
