"""The muscle arm node, over DDS."""

import itertools
import math
import signal

import numpy as np
import pytest
import torch
from geometry_msgs.msg import Point, PointStamped
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import Header, String
from std_srvs.srv import SetBool, Trigger

from graph import ROOT
from limbwork.handwriting import text_strokes
from limbwork.muscle import Arm, save_controller, train_controller
from limbwork_interfaces.msg import ArmState, Excitations, Strokes

FLEX = [0.3, 0.05, 0.2, 0.05, 0.1, 0.0, 0.1, 0.02]


def pause(probe, paused):
    assert probe.call(SetBool, "/muscle_arm/pause", SetBool.Request(data=paused)).success


def restart(probe, states):
    """Reset the arm, and leave in `states` only what it publishes from then on."""
    pause(probe, True)
    assert probe.call(Trigger, "/muscle_arm/reset", Trigger.Request()).success
    probe.wait_until(lambda: states and (states[-1].steps, states[-1].mode) == (0, ArmState.PAUSED))
    states.clear()
    pause(probe, False)


def drive(probe, publisher, message, until):
    def repeat():
        publisher.publish(message)
        probe.spin_for(0.02)
        return until()

    probe.wait_until(repeat)


def report(probe):
    return probe.diagnostics["/muscle_arm"].message


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


def assert_equal(published, computed):
    assert list(published) == pytest.approx(computed.flatten().tolist(), rel=0, abs=1e-9)


def test_the_node_publishes_what_the_library_computes(probe, launch):
    launch("muscle_arm.launch.xml")
    probe.wait_for_nodes("/muscle_arm")
    states, joints = probe.listen(ArmState, "/arm_state"), probe.listen(JointState, "/joint_states")
    excitations = probe.talk(Excitations, "/excitations")
    restart(probe, states)
    flex = Excitations(excitations=FLEX, pressure=0.6)
    drive(probe, excitations, flex, lambda: states and states[-1].angles[0] > 1.0)
    by_name = Excitations(names=["elbow_extensor", "shoulder_extensor"], excitations=[7.0, 0.25])
    drive(probe, excitations, by_name, lambda: states[-1].angles[1] < 1.0)
    assert list(states[-1].excitations) == [0, 0.25, 0, 1, 0, 0, 0, 0]
    probe.wait_until(lambda: states[-1].mode == ArmState.RELAXED)
    probe.wait_until(lambda: max(states[-1].activations) < 1e-3)

    arm = Arm(1, dtype=torch.float64, fused=False, generator=torch.Generator().manual_seed(0))
    steps, forces = 0, torch.zeros(8)
    for state in states:
        for _ in range(state.steps - steps):
            forces = arm.step(list(state.excitations), state.pressure_command)
        steps = state.steps
        assert_equal(state.angles, arm.q)
        assert_equal(state.speeds, arm.qd)
        assert_equal(state.activations, arm.activation)
        assert_equal(state.fatigue, arm.fatigue)
        assert_equal(state.forces, forces)
        assert_equal([state.pressure], arm.pressure)
        assert_equal([state.tip.x, state.tip.y], arm.tip())
    assert max(state.pressure for state in states) > 0.3

    state = max(states, key=lambda each: each.forces[0])
    joint = next(each for each in joints if each.header.stamp == state.header.stamp)
    assert joint.name == ["arm_shoulder", "arm_elbow", "arm_wrist"]
    assert (list(joint.position), list(joint.velocity)) == (list(state.angles), list(state.speeds))
    assert joint.effort[2] == pytest.approx(0.012 * (state.forces[6] - state.forces[7]))

    # The steps follow the clock, however late the timer is; only a long stall is skipped.
    running = [state for state in states if state.mode != ArmState.PAUSED]
    elapsed = sum(min(seconds(b) - seconds(a), 0.25) for a, b in itertools.pairwise(running))
    assert (running[-1].steps - running[0].steps) * arm.dt == pytest.approx(elapsed, abs=0.3)


def test_bad_commands_are_dropped_and_pause_holds_the_arm(probe, run_node):
    node = run_node("muscle_arm", start_angles=[1.0, 1.0, 0.0], command_timeout=60.0)
    probe.wait_for_nodes("/muscle_arm")
    states = probe.listen(ArmState, "/arm_state")
    excitations = probe.talk(Excitations, "/excitations")
    for message, complaint in [
        (Excitations(), "got 0 excitations for 8 muscles"),
        (Excitations(excitations=[math.nan] * 8), "must be finite"),
        (Excitations(excitations=FLEX, pressure=math.inf), "must be finite"),
        (Excitations(names=["wrist_flexor"] * 2, excitations=[1.0, 0.0]), "named twice"),
        (Excitations(names=["elbow_flexer"], excitations=[1.0]), "Did you mean 'elbow_flexor'"),
    ]:
        drive(probe, excitations, message, lambda text=complaint: text in report(probe))
    targets = probe.talk(PointStamped, "/target")
    drive(probe, targets, PointStamped(), lambda: "no controller is loaded" in report(probe))
    assert {state.mode for state in states} == {ArmState.RELAXED}

    drive(probe, excitations, Excitations(excitations=FLEX), lambda: states[-1].forces[0] > 10)
    pause(probe, True)
    held = probe.wait_until(lambda: states[-1].mode == ArmState.PAUSED and states[-1])
    probe.wait_until(lambda: seconds(states[-1]) > seconds(held) + 0.2)
    assert (states[-1].steps, list(states[-1].angles)) == (held.steps, list(held.angles))

    assert probe.call(Trigger, "/muscle_arm/reset", Trigger.Request()).success
    probe.wait_until(lambda: states[-1].steps == 0)
    assert list(states[-1].angles) == [1.0, 1.0, 0.0]
    pause(probe, False)
    probe.wait_until(lambda: states[-1].steps)
    assert states[-1].mode == ArmState.RELAXED  # a reset forgets the command
    node.stop(signal.SIGTERM)


def test_an_arm_that_blows_up_is_reset_and_never_published(probe, run_node):
    node = run_node("muscle_arm", dt=0.05, substeps=1)
    probe.wait_for_nodes("/muscle_arm")
    assert "use substeps=" in node.log
    joints = probe.listen(JointState, "/joint_states")
    excitations = probe.talk(Excitations, "/excitations")
    message = Excitations(excitations=[1.0, 0.9] * 4)
    drive(probe, excitations, message, lambda: "faults: blow-up" in probe.values("/muscle_arm"))
    assert all(math.isfinite(x) for joint in joints for x in (*joint.position, *joint.effort))


def test_a_trained_controller_follows_targets(probe, launch, tmp_path):
    torch.set_num_threads(1)
    controller = train_controller(iterations=80, batch=32, hidden=32).controller
    save_controller(tmp_path / "controller.npz", controller)
    launch("muscle_arm.launch.xml", controller=tmp_path / "controller.npz")
    probe.wait_for_nodes("/muscle_arm")
    states, targets = probe.listen(ArmState, "/arm_state"), probe.talk(PointStamped, "/target")
    restart(probe, states)

    def miss(state):
        return math.dist((state.tip.x, state.tip.y), (-0.2, 0.4))

    near = PointStamped(header=Header(frame_id="arm_base"), point=Point(x=-0.2, y=0.4))
    drive(probe, targets, near, lambda: states and miss(states[-1]) < 0.05)
    probe.spin_for(0.7)  # a target does not time out
    assert states[-1].mode == ArmState.REACHING and miss(states[-1]) < 0.05 < miss(states[0])

    arm = Arm(1, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    steps, memory = 0, None
    for state in states:
        for _ in range(state.steps - steps):
            u = 0.0
            if state.mode == ArmState.REACHING:
                u, memory = controller(arm, [state.target.x, state.target.y], memory)
            arm.step(u)
        steps = state.steps
        assert_equal(state.angles, arm.q)

    for message, complaint in [
        (PointStamped(header=Header(frame_id="map")), "give it in 'arm_base'"),
        (PointStamped(point=Point(x=math.nan)), "must be finite"),
        (PointStamped(point=Point(y=1.0)), "out of reach"),
    ]:
        drive(probe, targets, message, lambda text=complaint: text in report(probe))
    drive(probe, probe.talk(String, "/text"), String(data="a"), lambda: "write" in report(probe))
    nearest = arm.solve_tip([0.0, 1.0]).tip
    probe.wait_until(lambda: states[-1].target.y == pytest.approx(nearest[1].item()))

    excitations, relax = probe.talk(Excitations, "/excitations"), Excitations(excitations=[0.0] * 8)
    drive(probe, excitations, relax, lambda: states[-1].mode == ArmState.EXCITED)
    probe.wait_until(lambda: states[-1].mode == ArmState.RELAXED)


def written(probe, states, publisher, message):
    """The states of one piece of writing, in which the pen is on the paper."""
    states.clear()
    drive(probe, publisher, message, lambda: states and states[-1].mode == ArmState.WRITING)
    probe.wait_until(lambda: states[-1].mode == ArmState.REACHING)
    return [state for state in states if state.pressure > 0.3]


def strays(states, points):
    """The mean distance from the ink to the nearest of these points, and from them to the ink."""
    ink = np.array([[state.tip.x, state.tip.y] for state in states])
    distances = np.linalg.norm(ink[:, None] - points, axis=-1)
    return max(distances.min(0).mean(), distances.min(1).mean())


def test_a_writer_takes_text_strokes_and_targets(probe, launch):
    launch("muscle_arm.launch.xml", controller=ROOT / "config" / "demo" / "writer.npz")
    probe.wait_for_nodes("/muscle_arm")
    states, texts = probe.listen(ArmState, "/arm_state"), probe.talk(String, "/text")
    changes = Parameter("text_origin", value=[0.0, 0.42]), Parameter("font", value="script")
    request = SetParameters.Request(parameters=[each.to_parameter_msg() for each in changes])
    assert all(
        x.successful
        for x in probe.call(SetParameters, "/muscle_arm/set_parameters", request).results
    )
    goal = text_strokes("Hi", origin=(0, 0.42), font="script")
    ink = written(probe, states, texts, String(data="Hi"))
    assert strays(ink, goal.points[goal.pressure > 0.3]) < 0.001

    strokes, t = probe.talk(Strokes, "/strokes"), np.linspace(0, 1, 101)
    ring = 0.01 * np.column_stack([np.cos(2 * np.pi * t), np.sin(2 * np.pi * t)]) + [0.05, 0.4]
    x, y = ring.T.tolist()
    ink = written(probe, states, strokes, Strokes(times=t.tolist(), x=x, y=y, pressure=[0.6] * 101))
    assert strays(ink, ring) < 0.001
    assert max(math.dist((s.tip.x, s.tip.y), (s.target.x, s.target.y)) for s in ink) < 0.003

    two = {"times": [0.0, 1.0], "x": [0.0, 0.0], "pressure": [1.0, 1.0]}
    for publisher, message, complaint in [
        (texts, String(data="\N{SNOWMAN}"), "is not in the font"),
        (strokes, Strokes(**two, y=[0.4, 0.9]), "stroke 1 is out of the arm's reach"),
        (strokes, Strokes(**two, y=[0.4]), "2 x for 1 y"),
        (strokes, Strokes(**two, y=[0.4, math.nan]), "finite"),
        (strokes, Strokes(header=Header(frame_id="map")), "give it in 'arm_base'"),
    ]:
        drive(probe, publisher, message, lambda text=complaint: text in report(probe))
    states.clear()
    targets, near = probe.talk(PointStamped, "/target"), PointStamped(point=Point(x=-0.1, y=0.45))
    drive(probe, targets, near, lambda: states and abs(states[-1].tip.x + 0.1) < 0.001)
    assert {state.mode for state in states} == {ArmState.REACHING}
    assert max(state.pressure for state in states) < 0.1


def test_an_arm_of_two_links_is_published_with_its_moment_arms_of_the_moment(probe, run_node):
    run_node("muscle_arm", arm="arm26")
    probe.wait_for_nodes("/muscle_arm")
    states, joints = probe.listen(ArmState, "/arm_state"), probe.listen(JointState, "/joint_states")
    flex = Excitations(names=["brachioradialis"], excitations=[0.02])
    drive(
        probe,
        probe.talk(Excitations, "/excitations"),
        flex,
        lambda: states and states[-1].angles[1] > 2,
    )
    state = states[-1]
    assert (state.angles[2], state.link_lengths[2]) == (0, 0)
    assert state.moment_arms[7] == pytest.approx(0.0268 + 0.008 * (state.angles[1] - 1.6))
    assert probe.wait_until(lambda: joints)[-1].name == ["arm_shoulder", "arm_elbow"]
    degrees = Parameter("start_angles", value=[6.0, 6.0]).to_parameter_msg()
    answer = probe.call(
        SetParameters, "/muscle_arm/set_parameters", SetParameters.Request(parameters=[degrees])
    )
    assert "outside its range" in answer.results[0].reason


def test_a_missing_controller_stops_the_start(run_node, tmp_path):
    node = run_node("muscle_arm", controller=tmp_path / "absent.npz")
    assert node.wait() == 2
    assert "absent.npz" in node.log and "Traceback" not in node.log
