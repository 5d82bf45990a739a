"""Position commands and motor states, with messages as real drivers and controllers send them."""

import signal
import time

import numpy as np
import pytest
import xacro
import yaml
from diagnostic_msgs.msg import DiagnosticStatus
from rclpy.qos import ReliabilityPolicy, qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from ankle_rig import (
    GEOMETRY,
    JOINTS,
    MOTORS,
    Link,
    close,
    geometry_with,
    message,
    wait_for_report,
)
from graph import ROOT
from limbwork.ankle import LEFT_LEG, RIGHT_LEG, AnkleMap, joint_to_motor
from limbwork_interfaces.msg import PdCommand

pytestmark = pytest.mark.alone

POSES = np.array([0.1, 0.2, -0.3, 0.05])
NAN = float("nan")


def angles_for(poses):
    return AnkleMap([LEFT_LEG, RIGHT_LEG]).command(np.reshape(poses, (2, 2))).angles.ravel()


def start_command(run_node, probe, *arguments, geometry=GEOMETRY, **parameters):
    started = run_node("ankle_command", *arguments, geometry=geometry, **parameters)
    probe.wait_for_nodes("/ankle_command")
    return started, Link(probe, "joint_commands", "motor_commands")


@pytest.mark.parametrize("executor", ["events", "single_threaded"])
def test_a_bad_command_costs_only_its_own_leg(run_node, probe, executor):
    _, link = start_command(run_node, probe, executor=executor)
    assert link.is_unanswered(message(JOINTS[:2], POSES[:2])), "the right leg is unknown"
    shuffled = link.ask(message(["knee", *JOINTS[::-1]], [7, *POSES[::-1]], effort=[NAN] * 5))
    assert shuffled.name == [*MOTORS, "knee"] and not shuffled.effort
    close(shuffled.position, [*angles_for(POSES), 7])

    for i, (names, left) in enumerate(
        [
            (JOINTS[:2], [NAN, 0.0]),
            (JOINTS[:2], [0.0, np.inf]),
            (JOINTS[:1], [0.0]),
            (JOINTS[:2] + JOINTS[:1], [0.0, 0.0, 0.0]),
            (MOTORS[:2], [1.0, 1.0]),
            (["hip", "hip", "toe"], [1.0, 2.0, NAN]),
        ]
    ):
        answer = link.ask(message([*names, *JOINTS[2:], "knee"], [*left, 0.01 * i, 0.1, i]))
        assert answer.name == [*MOTORS, "knee"]
        close(answer.position, [*angles_for([*POSES[:2], 0.01 * i, 0.1]), i])
    wait_for_report(probe, "/ankle_command", "left ankle: refused", "once each", "toe has no")
    assert probe.values("/ankle_command")["faults: left ankle command"] == "2"

    assert link.is_unanswered(message(JOINTS, [0.0] * 3))
    wait_for_report(probe, "/ankle_command", "3 position values for 4 names")
    close(link.ask(message(JOINTS, POSES, velocity=[1.0])).position, angles_for(POSES))
    close(link.ask(message(JOINTS)).position, angles_for(POSES))
    close(link.ask(message(JOINTS, [1e300, np.pi] * 2)).position, angles_for([1, 0] * 2))
    link.second = 5  # as when a bag starts again
    close(link.ask(message(JOINTS, -POSES)).position, angles_for(-POSES))


def test_silence_is_a_warning_and_an_uncommanded_leg_holds_where_it_was(run_node, probe):
    started, link = start_command(run_node, probe)
    wait_for_report(probe, "/ankle_command", "left_ankle_pitch", "/joint_commands", "1 publishers")
    states = probe.talk(JointState, "motor_states")
    for measured in (0.2, 0.3):
        states.publish(message(MOTORS, [measured] * 4))
        probe.spin_for(0.2)
        answer = link.ask(message(JOINTS[:2], POSES[:2]))
        close(answer.position, [*angles_for(POSES)[:2], 0.2, 0.2])
    link.ask(message(JOINTS, POSES))
    report = wait_for_report(probe, "/ankle_command", "right ankle: the command is stale")
    assert report.level == DiagnosticStatus.WARN
    started.stop(signal.SIGTERM)
    probe.spin_for(0.2)
    assert len(link.heard) == 3


def test_the_speed_limit_ramps_from_the_measured_angles_to_a_single_command(
    run_node, probe, tmp_path
):
    _, link = start_command(run_node, probe, geometry=geometry_with(tmp_path, max_speed=1.0))
    states = probe.talk(JointState, "motor_states")
    states.publish(message(MOTORS[:2], [0.3, 0.3]))
    for _ in range(2):
        assert link.is_unanswered(message(JOINTS, POSES))
    states.publish(message(MOTORS[2:], [0.3, 0.3]))
    probe.spin_for(0.2)
    link.ask(message(JOINTS, POSES))
    probe.wait_until(lambda: np.allclose(link.heard[-1].position, angles_for(POSES), 0, 1e-12))
    path = np.array([[0.3] * 4, *(each.position for each in link.heard)])
    assert abs(np.diff(path, axis=0)).max() <= 0.02 + 1e-12


def test_after_a_stall_only_the_newest_command_of_each_joint_is_sent(run_node, probe):
    started, link = start_command(run_node, probe)
    link.ask(message(JOINTS, [0.0] * 4))
    node = started.node_process("ankle_command")
    node.suspend()
    try:
        probe.spin_for(0.2)
        link.send(message([*JOINTS[2:], "knee"], [*POSES[2:], 7]))
        for share in np.linspace(-1, 1, 100):
            link.send(message(JOINTS[:2], share * POSES[:2]))
        probe.spin_for(0.2)
    finally:
        node.resume()
    probe.wait_until(lambda: link.heard[-1].header.stamp.sec == link.second)
    assert len(link.heard) == 2
    close(link.heard[-1].position, [*angles_for(POSES), 7])


def test_the_example_configuration_fits_the_nodes_topics_and_order(run_node, probe):
    folder = ROOT / "config" / "ros2_control"
    controllers = yaml.safe_load((folder / "motor_controllers.yaml").read_text())
    hardware = xacro.process_file(str(folder / "ankle_joints.xacro"))
    settings = {
        each.getAttribute("name"): each.firstChild.data
        for each in hardware.getElementsByTagName("param")
    }
    assert settings["trigger_joint_command_threshold"] == "-1"
    names = [each.getAttribute("name") for each in hardware.getElementsByTagName("joint")]
    start_command(
        run_node, probe, "--params-file", ROOT / "config/ankle.yaml", forward_commands=True
    )
    link = Link(probe, settings["joint_commands_topic"], "motor_commands")
    arrays = {
        each["ros__parameters"]["interface_name"]: (
            probe.listen(Float64MultiArray, f"{name}/commands"),
            each["ros__parameters"]["joints"],
        )
        for name, each in controllers.items()
        if name.endswith("_controller")
    }
    answer = link.ask(message(names, POSES, velocity=[0.1, NAN, 1, 1], effort=[0] * 4))
    assert len(arrays) == 3 and not any(answer.velocity[:2]) and all(answer.velocity[2:])
    for field, (heard, joints) in arrays.items():
        probe.wait_until(lambda heard=heard: heard)
        assert joints == answer.name and heard[0].data == getattr(answer, field)


def test_states_of_a_best_effort_driver_are_mapped_and_a_bad_leg_is_left_out(run_node, probe):
    run_node("ankle_state", geometry=GEOMETRY)
    probe.wait_for_nodes("/ankle_state")
    link = Link(probe, "motor_states", "joint_states")
    link.publisher = probe.create_publisher(JointState, "motor_states", qos_profile_sensor_data)
    probe.wait_until(link.publisher.get_subscription_count)
    probe.spin_for(0.3)
    ankles, speeds, torques = AnkleMap([LEFT_LEG, RIGHT_LEG]), [1, 2, 3, 4], [4, 3, -2, 1]
    angles = angles_for(POSES)
    extras = {"velocities": np.reshape(speeds, (2, 2)), "efforts": np.reshape(torques, (2, 2))}
    seen = ankles.observe(angles.reshape(2, 2), **extras)
    names = ["knee", *MOTORS, JOINTS[0]]  # the last is a second publisher's zero
    state = link.ask(
        message(names, [7, *angles, 0], velocity=[8, *speeds, 0], effort=[9, *torques, 0])
    )
    assert state.name == [*JOINTS, "knee"]
    close(state.position, [*POSES, 7])
    close(state.velocity, [*seen.velocities.ravel(), 8])
    close(state.effort, [*seen.efforts.ravel(), 9])

    state = link.ask(message(MOTORS[::-1], angles[::-1], velocity=[NAN] * 4, effort=[1.0]))
    close(state.position, POSES)
    assert not state.velocity and not state.effort
    assert link.ask(message(MOTORS[:3], angles[:3])).name == JOINTS[:2]
    for bad in ([2.0, -2.0], [NAN, 0.0], [7.0, 0.0]):
        assert link.ask(message(MOTORS, [*angles[:2], *bad])).name == JOINTS[:2]
    report = wait_for_report(probe, "/ankle_state", "right ankle: motor angles 7 and 0")
    assert report.level == DiagnosticStatus.ERROR and "left ankle: motor" not in report.message
    assert link.is_unanswered(message(MOTORS, angles[:3]))
    close(link.ask(message(MOTORS, angles)).position, POSES)


def test_a_frozen_driver_is_not_passed_on_and_a_zero_stamp_becomes_the_time(run_node, probe):
    run_node("ankle_state", geometry=GEOMETRY)
    probe.wait_for_nodes("/ankle_state")
    link = Link(probe, "motor_states", "joint_states")
    reading = message(MOTORS, angles_for(POSES))
    link.ask(reading)
    probe.spin_for(0.1)
    link.second -= 1
    assert link.is_unanswered(reading)
    report = wait_for_report(probe, "/ankle_state", "left ankle: the driver is frozen")
    assert report.level == DiagnosticStatus.WARN
    for count in (2, 3):
        link.publisher.publish(message(MOTORS, angles_for(POSES), second=0))
        probe.wait_until(lambda count=count: len(link.heard) == count)
        assert abs(link.heard[-1].header.stamp.sec - time.time()) < 60


def test_impedance_commands_also_go_out_as_five_arrays(run_node, probe):
    gains = {"stiffness": [40.0, 10.0], "damping": [1.0, 0.5]}
    run_node("ankle_command", geometry=GEOMETRY, mode="impedance", forward_commands=True, **gains)
    probe.wait_for_nodes("/ankle_command")
    heard = probe.listen(PdCommand, "motor_pd_commands")
    fields = ("position", "velocity", "effort", "stiffness", "damping")
    arrays = [probe.listen(Float64MultiArray, f"motor_{x}_controller/commands") for x in fields]
    commands, states = (probe.talk(JointState, x) for x in ("joint_commands", "motor_states"))

    def stream():
        commands.publish(message(JOINTS, POSES))
        states.publish(message(MOTORS, [0.0] * 4, velocity=[0.0] * 4, second=0))

    probe.create_timer(0.01, stream)
    sent = probe.wait_until(lambda: [each for each in heard if all(each.stiffness)])[0]
    close(sent.position, angles_for(POSES))
    for field, array in zip(fields, arrays, strict=True):
        probe.wait_until(lambda f=field, a=array: any(x.data == getattr(sent, f) for x in a))


def test_a_roll_first_ankle_is_mirrored_once_its_joints_are_named_in_that_order(
    run_node, probe, tmp_path
):
    content = yaml.safe_load(GEOMETRY.read_text()) | {
        "pitch_axis": [1, 0, 0],
        "roll_axis": [0, 1, 0],
    }
    (geometry := tmp_path / "roll_first.yaml").write_text(yaml.safe_dump(content))
    refused = run_node("ankle_command", geometry=geometry)
    assert refused.wait() == 2 and "roll-first" in refused.log
    names = [JOINTS[i] for i in (1, 0, 3, 2)]
    _, link = start_command(run_node, probe, geometry=geometry, joint_names=names)
    a, b, *right = link.ask(message(JOINTS, [0.2, 0.1, 0.2, -0.1])).position
    close(right, [-a, -b])
    close([a, b], angles_for([0.2, 0.1] * 2)[:2], 0.01)  # the order of the joints matters little


def test_one_leg_with_its_own_names_and_an_overridden_qos(run_node, probe):
    override = "qos_overrides./joint_commands.subscription.reliability:=reliable"
    names = {"joint_names": ["p", "r"], "motor_names": ["up", "down"]}
    _, link = start_command(run_node, probe, "-p", override, **names)
    answer = link.ask(message(["r", "p"], [0.2, 0.1]))
    assert answer.name == ["up", "down"]
    close(answer.position, joint_to_motor(LEFT_LEG, 0.1, 0.2))
    (listener,) = probe.get_subscriptions_info_by_topic("/joint_commands")
    assert listener.qos_profile.reliability == ReliabilityPolicy.RELIABLE


@pytest.mark.parametrize(
    ("node", "cone", "parameters", "words"),
    [
        ("ankle_state", 60, {}, "beyond the linkage's reach"),
        ("ankle_command", 60, {}, "beyond the linkage's reach"),
        ("ankle_command", 30, {"command_timeout": 0.0}, "command_timeout"),
        ("ankle_command", 30, {"motor_names": ["a", "b", "a", "c"]}, "different"),
    ],
)
def test_a_bad_configuration_stops_the_start(run_node, tmp_path, node, cone, parameters, words):
    right = tmp_path / "right.yaml"
    right.write_text(GEOMETRY.read_text().replace("max_tilt_deg: 30", f"max_tilt_deg: {cone}"))
    started = run_node(node, geometry=GEOMETRY, right_geometry=right, **parameters)
    assert started.wait() == 2
    assert words in started.log and "Traceback" not in started.log
