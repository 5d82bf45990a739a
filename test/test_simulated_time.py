"""Under use_sim_time, timeouts and motions follow /clock: paused, fast, coarse and reset."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Point
from rcl_interfaces.srv import SetParameters
from rclpy.parameter import Parameter
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from graph import ROOT
from limbwork.formats import read_markers
from limbwork_interfaces.msg import ArmState, Excitations, Markers
from limbwork_ros._node import OK, WARN
from limbwork_ros._time import LEAP, NodeTime

DEMO = ROOT / "config" / "demo"


def seconds(message):
    return message.header.stamp.sec + message.header.stamp.nanosec * 1e-9


class Simulator:
    def __init__(self, probe):
        self.probe, self.publisher = probe, probe.talk(Clock, "/clock")

    def set(self, time, until=None):
        """Hold the clock there, until a condition holds. /clock may lose a message."""
        clock = Clock()
        clock.clock.sec, clock.clock.nanosec = divmod(round(time * 1e9), 10**9)

        def arrived():
            self.publisher.publish(clock)
            return until is None or until()

        self.probe.wait_until(arrived)

    def step_to(self, time, messages):
        self.set(time, lambda: messages and seconds(messages[-1]) == pytest.approx(time, abs=1e-6))
        return messages[-1]


def test_time_never_runs_backwards_and_a_reset_makes_all_stale(probe):
    time = NodeTime(probe)
    steady = time.seconds()
    time.follow(True)
    assert time.seconds() >= steady + LEAP
    simulator, readings = Simulator(probe), []
    for moment in (50, 52, 1, 4):
        simulator.set(moment, lambda moment=moment: time.clock and time.clock.sec == moment)
        readings.append((time.seconds(), time.unbroken()))
    steps = np.array([[2, 2], [LEAP, 0], [3, 3]])
    assert np.diff(readings, axis=0) == pytest.approx(steps, abs=1e-9)
    time.follow(False)
    assert time.seconds() >= readings[-1][0] + LEAP - 1e-6


@pytest.mark.parametrize("executor", ["events", "single_threaded"])
def test_the_motors_move_with_the_clock_and_say_when_there_is_none(run_node, probe, executor):
    run_node("simulated_motors", use_sim_time=True, time_constant=2.0, executor=executor)
    probe.wait_for_nodes("/simulated_motors")
    status = probe.diagnostics["/simulated_motors"]
    assert status.level == WARN and "nothing has come on /clock" in status.message
    states, commands = (
        probe.listen(JointState, "motor_states"),
        probe.talk(JointState, "motor_commands"),
    )
    commands.publish(JointState(name=["left_ankle_motor_a"], position=[1.0]))
    simulator = Simulator(probe)
    simulator.set(1000, lambda: probe.diagnostics["/simulated_motors"].level == OK)
    assert not states
    assert simulator.step_to(1002, states).position[0] == pytest.approx(1 - math.exp(-1))
    simulator.set(5, until=None)
    probe.spin_for(0.3)
    assert simulator.step_to(7, states).position[0] == pytest.approx(1 - math.exp(-2))
    assert len(states) == 2

    steady = Parameter("use_sim_time", value=False).to_parameter_msg()
    request = SetParameters.Request(parameters=[steady])
    probe.call(SetParameters, "/simulated_motors/set_parameters", request)
    probe.wait_until(lambda: len(states) > 10 and seconds(states[-1]) > 1e9)


def test_the_arm_steps_and_relaxes_by_the_clock(launch, probe):
    launch("muscle_arm.launch.xml", use_sim_time=True, draw=False)
    probe.wait_for_nodes("/muscle_arm")
    states, commands = probe.listen(ArmState, "arm_state"), probe.talk(Excitations, "excitations")
    simulator = Simulator(probe)
    simulator.set(10, lambda: probe.diagnostics["/muscle_arm"].level == OK)
    commands.publish(Excitations(excitations=[0.1] * 8))
    probe.spin_for(0.8)  # longer than the timeout
    found = [simulator.step_to(time, states) for time in (10.2, 10.4, 10.6)]
    assert [state.steps for state in found] == [50, 100, 150]
    assert [state.mode for state in found] == [ArmState.EXCITED] * 2 + [ArmState.RELAXED]


def test_the_player_keeps_to_the_clock_through_a_reset(run_node, probe, tmp_path):
    np.save(tmp_path / "walk.npy", np.arange(1.0, 301).reshape(100, 1, 3))
    settings = {"rate": 10, "units": "m", "names": ["toe"], "start_delay": 0.05}
    run_node("marker_player", file=tmp_path / "walk.npy", use_sim_time=True, **settings)
    probe.wait_for_nodes("/marker_player")
    frames, simulator = probe.listen(Markers, "markers"), Simulator(probe)
    for time in (100, 101):  # the first reading, and the first step, at which it starts
        simulator.set(time)
        probe.spin_for(0.3)
    simulator.set(103, lambda: len(frames) >= 20)
    simulator.set(0)
    probe.spin_for(0.3)
    simulator.set(1, lambda: len(frames) >= 30)
    expected = np.r_[101 + np.arange(20) / 10, np.arange(10) / 10] + 0.05
    assert [*map(seconds, frames)] == pytest.approx(expected, abs=1e-6)
    assert [frame.positions[0].x for frame in frames] == [*range(1, 91, 3)]


def test_markers_are_missed_by_the_clock(run_node, probe):
    run_node("sequential_ik", chains="mouse_forelimb", use_sim_time=True, silence_timeout=0.2)
    probe.wait_for_nodes("/sequential_ik")
    simulator = Simulator(probe)
    simulator.set(10, lambda: probe.diagnostics["/sequential_ik"].level == OK)
    simulator.set(70, lambda: "no message for 60 s" in probe.diagnostics["/sequential_ik"].message)


@pytest.mark.parametrize(
    ("node", "settings", "file"),
    [
        ("marker_ik", {"model": DEMO / "figure.osim", "up_axis": "z"}, "figure.trc"),
        ("sequential_ik", {"chains": ROOT / "config/chains/forelimb.yaml"}, "forelimb_reach.csv"),
    ],
)
def test_joint_states_get_a_stamp_where_the_markers_have_none(
    run_node, probe, node, settings, file
):
    run_node(node, **settings)
    probe.wait_for_nodes(f"/{node}")
    states, markers = probe.listen(JointState, "joint_states"), probe.talk(Markers, "markers")
    series = read_markers(DEMO / file)
    points = [Point(x=x, y=y, z=z) for x, y, z in series.values[0].tolist()]
    began = probe.get_clock().now().nanoseconds / 1e9
    probe.wait_until(
        lambda: markers.publish(Markers(names=series.names, positions=points)) or states[1:]
    )
    assert began < seconds(states[0]) < seconds(states[1])
