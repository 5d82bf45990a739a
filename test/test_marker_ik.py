"""The marker_ik node over DDS: its launch file, its parameters, and bad streams."""

import signal
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Point
from rclpy.time import Time
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState

from graph import ROOT
from limbwork import load_model
from limbwork.dynamics import inverse_dynamics
from limbwork.formats import read_markers, read_task_set
from limbwork.kinematics import marker_positions
from limbwork.tracking import LaggedTracker, Tracker, task_options, track, up_rotation
from limbwork_interfaces.msg import MarkerFit, Markers

sys.path.append(str(ROOT / "src" / "limbwork" / "test" / "tracking"))

from tracking_samples import RATE, person, person_text, record, sway

MODEL = person()
NODE = "/marker_ik"


@pytest.fixture
def model_file(tmp_path):
    (tmp_path / "person.bioMod").write_text(person_text())
    return tmp_path / "person.bioMod"


class Stream:
    """Sends frames with stamps from 100 s on, and collects the answers."""

    def __init__(self, probe, names=MODEL.marker_names):
        probe.wait_for_nodes(NODE)
        self.probe, self.names, self.count = probe, list(names), 0
        self.states = probe.listen(JointState, "joint_states")
        self.fits = probe.listen(MarkerFit, "marker_fit")
        self.publisher = probe.talk(Markers, "markers")

    def send(self, positions):
        points = [Point(x=x, y=y, z=z) for x, y, z in np.asarray(positions).tolist()]
        message = Markers(names=self.names, positions=points)
        message.header.frame_id = "lab"
        message.header.stamp = Time(nanoseconds=round(1e9 * (100 + self.count / RATE))).to_msg()
        self.count += 1
        self.publisher.publish(message)
        return message.header

    def ask(self, positions):
        header = self.send(positions)
        for answers in (self.states, self.fits):
            self.probe.wait_until(lambda got=answers: got and got[-1].header == header)
        return self.states[-1], self.fits[-1]

    def wait_for_report(self, words):
        self.probe.wait_until(lambda: words in self.probe.diagnostics[NODE].message)


def xyz(points):
    return np.array([[point.x, point.y, point.z] for point in points])


def test_the_launch_file_gives_what_the_library_gives(launch, probe, model_file):
    launch("marker_ik.launch.xml", model=model_file)
    markers, stream = record(MODEL, 0.5 * sway(MODEL, 40), noise=0.01), Stream(probe)
    markers.values[10:15, -3:] = np.nan
    expected = track(MODEL, markers)
    for n, frame in enumerate(markers.values):
        state, fit = stream.ask(frame)
        assert tuple(state.name) == MODEL.coordinate_names
        np.testing.assert_allclose(state.position, expected.motion.values[n], atol=1e-12)
        np.testing.assert_allclose(fit.errors, expected.errors.values[n], atol=1e-12)
        assert fit.rms_error == pytest.approx(expected.rms[n])
        assert list(fit.undetermined) == list(np.array(state.name)[expected.held[n]])
        assert fit.latency > 0
    probe.wait_until(lambda: probe.values(NODE)["frames"] == "40")
    assert {"marker RMS (m)", "solve time (s)", "latency (s)"} <= probe.values(NODE).keys()


def test_a_real_recording_gives_what_its_file_gives(launch, probe, reference):
    case = reference / "opensim" / "flesh_p1"
    path, tasks = case / "expected" / "scaled.osim", case / "inputs" / "ik_0_1_34_p1.xml"
    launch("marker_ik.launch.xml", model=path, tasks=tasks)
    model, markers = load_model(path), read_markers(case / "inputs" / "0_1_34_p1.trc")
    expected = track(model, markers, **task_options(read_task_set(tasks), None, model, [0.0]))
    stream = Stream(probe, markers.names)
    answers = [stream.ask(frame)[0].position for frame in markers.values]
    apart = answers - expected.motion.values
    # A file's joints are taken back to their ranges by whole turns; this root's stay as they are.
    apart[:, 6:] -= 2 * np.pi * np.round(apart[:, 6:] / (2 * np.pi))
    np.testing.assert_allclose(apart, 0, atol=1e-9)
    stream.wait_for_report("stands along z")


def test_a_z_up_stream_is_turned_and_torques_lag_by_the_stated_delay(run_node, probe, model_file):
    options = {"up_axis": "auto", "torques": True, "torque_delay": 0.1}
    run_node("marker_ik", model=model_file, joint_map=["shank_r_RotZ=knee"], **options)
    stream, rotation = Stream(probe), up_rotation(MODEL, "z")
    efforts = probe.listen(JointState, "joint_efforts")
    start, qd, qdd = np.array([0.3, 0.1, 0.1])[:, None] * sway(MODEL, 1)

    def pose(t):
        return start + qd * t + qdd * t * t / 2

    for n in range(30):
        seen = marker_positions(MODEL, pose(n / RATE)) @ rotation
        state, fit = stream.ask(seen)
    np.testing.assert_allclose(state.position, pose(29 / RATE), atol=1e-8)
    np.testing.assert_allclose(xyz(fit.fitted), seen, atol=1e-8)
    axes = fit.model_axes
    turn = Rotation.from_quat([axes.x, axes.y, axes.z, axes.w])
    np.testing.assert_allclose(turn.apply(marker_positions(MODEL, fit.q)), seen, atol=1e-8)

    def moment():
        return Time.from_msg(efforts[-1].header.stamp).nanoseconds / 1e9 - 100

    t = 29 / RATE - 0.1
    probe.wait_until(lambda: efforts and abs(moment() - t) < 1e-6)
    expected = inverse_dynamics(MODEL, pose(t), qd + qdd * t, qdd)
    np.testing.assert_allclose(efforts[-1].effort, expected, atol=1e-3)
    np.testing.assert_allclose(efforts[-1].position, pose(t), atol=1e-6)
    assert "knee" in state.name
    assert efforts[-1].name == state.name
    probe.wait_until(lambda: probe.values(NODE)["up axis"] == "z")
    assert probe.values(NODE)["torque delay (s)"] == "0.1"


def test_it_skips_to_the_newest_frame_and_survives_bad_ones(launch, probe, model_file):
    started = launch("marker_ik.launch.xml", model=model_file)
    stream, q = Stream(probe), 0.3 * sway(MODEL, 60)
    frames = marker_positions(MODEL, q)

    stream.send(1000 * frames[0])
    stream.wait_for_report("marker_units")
    assert not stream.states
    stream.ask(frames[0])

    process = started.node_process("marker_ik")
    process.send_signal(signal.SIGSTOP)
    try:
        for frame in frames[1:30]:
            last = stream.send(frame)
    finally:
        process.send_signal(signal.SIGCONT)
    probe.wait_until(lambda: stream.states[-1].header == last)
    np.testing.assert_allclose(stream.states[-1].position, q[29], atol=1e-8)

    for bad in (np.nan, np.inf, 1e300, 0.0):
        stream.send(np.full(frames[0].shape, bad))
        probe.spin_for(0.05)
    stream.send(frames[0][:3])
    probe.spin_for(0.05)
    stream.ask(frames[30] + 2.0 * (np.arange(len(frames[0])) == 0)[:, None])
    stream.wait_for_report("pelvis_r is")
    np.testing.assert_allclose(stream.ask(frames[31])[0].position, q[31], atol=1e-8)

    stream.count = 0  # a bag starts again
    np.testing.assert_allclose(stream.ask(frames[0])[0].position, q[0], atol=1e-8)
    probe.wait_until(lambda: probe.values(NODE)["resets"] == "1")
    assert "faults: internal error" not in probe.values(NODE)


def test_a_bad_configuration_stops_it_with_a_reason(run_node, model_file):
    for parameters, complaint in (
        ({}, "parameter 'model' has no default"),
        ({"model": model_file, "markers": ["pelvis_rr"]}, "Did you mean 'pelvis_r'"),
    ):
        node = run_node("marker_ik", **parameters)
        assert node.wait() == 2
        assert complaint in node.log


def test_with_a_lag_each_pose_comes_smoothed_under_its_own_stamp(run_node, probe, model_file):
    run_node("marker_ik", model=model_file, lag=0.1, newest_only=False)
    markers, stream = record(MODEL, 0.5 * sway(MODEL, 40), noise=0.01), Stream(probe)
    markers.values[20] = np.nan
    lagged, expected, headers = LaggedTracker(Tracker(MODEL), lag=0.1), [], []
    for frame in markers.values:
        headers.append(stream.send(frame))
        now = Time.from_msg(headers[-1].stamp).nanoseconds / 1e9
        expected += [pose for _, pose in lagged.step(now, frame) if pose.converged]
        probe.wait_until(lambda due=expected: len(stream.states) == len(due))
    assert [state.header for state in stream.states] == headers[:20] + headers[21:34]
    got = [state.position for state in stream.states]
    np.testing.assert_allclose(got, [pose.q for pose in expected], atol=1e-9)
    probe.wait_until(lambda: probe.values(NODE).get("lag (s)") == "0.1")
