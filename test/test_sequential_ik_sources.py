"""Every kind of marker topic, tried on the sequential IK node with the forelimb."""

import json
import math
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Point, PointStamped, Pose, PoseArray
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from graph import ROOT
from limbwork import seqik
from limbwork_interfaces.msg import MarkerFit, Markers

NODE = "/sequential_ik"
FILE = ROOT / "config" / "chains" / "forelimb.yaml"
CHAIN = seqik.load_chains(FILE)["L_arm"]
NAMES = list(CHAIN.keypoints)
FRAMES = np.array([[0.1, 0.2, 0.5], [0.1, 0.25, 0.35], [0.2, 0.25, 0.3]]) + 0.01 * np.sin(
    np.arange(20 * 9).reshape(20, 3, 3)
)
ANGLES = seqik.solve(CHAIN, FRAMES).angles

MOCAP4R2_DRIVER = """
import json, sys, time, rclpy
from geometry_msgs.msg import Point
from mocap4r2_msgs.msg import Marker, Markers
rclpy.init()
publisher = rclpy.create_node("driver").create_publisher(Markers, "markers", 100)
while not publisher.get_subscription_count():
    time.sleep(0.05)
time.sleep(0.5)
for frame in json.loads(sys.argv[1]):
    markers = [
        Marker(marker_name=name, marker_index=index, translation=Point(x=x, y=y, z=z))
        for name, index, (x, y, z) in frame
    ]
    publisher.publish(Markers(markers=markers))
time.sleep(1)
"""


def header(seconds):
    stamped = Header(frame_id="lab")
    stamped.stamp.sec, stamped.stamp.nanosec = divmod(round(seconds * 1e9), 10**9)
    return stamped


def points(frame):
    return [Point(x=x, y=y, z=z) for x, y, z in np.asarray(frame, float).tolist()]


def markers(frame, seconds, names=NAMES):
    return Markers(header=header(seconds), names=names, positions=points(frame))


@pytest.fixture
def solver(run_node, probe):
    """Start the node with these parameters; gives it, and the lists of its states and fits."""

    def start_solver(**parameters):
        node = run_node("sequential_ik", **{"chains": FILE, **parameters})
        probe.wait_for_nodes(NODE)
        return node, probe.listen(JointState, "joint_states"), probe.listen(MarkerFit, "marker_fit")

    return start_solver


def assert_angles(probe, states, expected):
    probe.wait_until(lambda: len(states) >= len(expected))
    for state, angles in zip(states, expected, strict=True):
        np.testing.assert_allclose(state.position, angles, atol=1e-9)


def wait_for_report(probe, *words):
    probe.wait_until(lambda: all(word in probe.diagnostics[NODE].message for word in words))


def test_names_and_indices_are_mapped_and_zero_nan_and_absence_are_missing(solver, probe):
    _, states, fits = solver(
        marker_map=["L_shoulder=LSHO", "L_elbow=0"], marker_units="mm", joint_names=list("abcd")
    )
    publisher = probe.talk(Markers, "markers")
    shoulder, elbow, wrist = 1000 * FRAMES[0]
    names = ["unlabelled", "stray", "LSHO", "L_wrist"]
    for last in (wrist, [0, 0, 0], [1, math.nan, 1], [math.inf, 1e300, 0]):
        publisher.publish(markers([elbow, [1, 2, 3], shoulder, last], 1, names))
    publisher.publish(markers([elbow, shoulder], 1, names[::2]))
    publisher.publish(markers([elbow, wrist], 1, names[::3]))
    publisher.publish(markers([elbow], 1, names))
    wait_for_report(probe, "1 positions for 4 names")
    publisher.publish(markers([elbow, shoulder, shoulder], 1, ["", "LSHO", "LSHO"]))
    wait_for_report(probe, "2 markers are called 'LSHO'")
    publisher.publish(markers([elbow, wrist, shoulder], 1, ["", "L_wrist", "LSHO"]))
    assert_angles(probe, states, [ANGLES[0], *[ANGLES[0, :2]] * 4, ANGLES[0]])
    assert (states[0].name, states[1].name) == (list("abcd"), list("ab"))

    probe.wait_until(lambda: len(fits) == 7)
    expected = seqik.solve(CHAIN, FRAMES[0])
    assert (fits[0].names, list(fits[0].parents), fits[0].header) == (NAMES, [-1, 0, 1], header(1))
    np.testing.assert_allclose([[p.x, p.y, p.z] for p in fits[0].fitted], expected.positions)
    np.testing.assert_allclose(fits[0].errors, [0, *expected.residuals], atol=1e-12)
    assert fits[1].max_error == pytest.approx(expected.residuals[0])
    assert [fits[i].missing for i in (0, 1, 5)] == [[], list("cd"), list("abcd")]


def test_a_pose_array_comes_in_the_chains_order(solver, probe):
    _, states, _ = solver(marker_type="pose_array")
    publisher = probe.talk(PoseArray, "markers")
    for frame in [FRAMES[0, 1:], *FRAMES]:
        publisher.publish(PoseArray(poses=[Pose(position=point) for point in points(frame)]))
    assert_angles(probe, states, ANGLES)
    wait_for_report(probe, "got 2 poses", "marker_map")


def test_points_on_a_topic_each_are_gathered_by_their_stamps(solver, probe):
    _, states, _ = solver(
        marker_type="points", marker_map=["L_wrist=/paw/marker0/pose"], point_patience=1.0
    )
    topics = ["markers/L_shoulder", "markers/L_elbow", "/paw/marker0/pose"]
    publishers = [probe.talk(PointStamped, topic) for topic in topics]
    for marker in (2, 0, 1):  # as far out of order as can be
        for frame, point in enumerate(points(FRAMES[:, marker])):
            if marker < 2 or frame not in (5, 19):
                stamp = header(1 + frame / 100 + marker / 5000)
                publishers[marker].publish(PointStamped(header=stamp, point=point))
    assert_angles(probe, states, [a[:2] if i in (5, 19) else a for i, a in enumerate(ANGLES)])


def test_mocap4r2_markers_by_name_as_from_vicon_and_by_index_as_from_qualisys(
    mocap4r2, solver, start, probe
):
    _, states, _ = solver(marker_type="mocap4r2", marker_map=["L_elbow=7", "L_wrist=3"])
    labels = [("L_shoulder", 1), ("", 7), ("", 3)]
    frames = [[(*k, p) for k, p in zip(labels, f, strict=True)] for f in FRAMES[:4].tolist()]
    frames[1] = frames[1][::-1]
    frames[2] = frames[2][:2]
    frames[3][2] = "", 3, [0.0, 0.0, 0.0]
    driver = start(sys.executable, "-c", MOCAP4R2_DRIVER, json.dumps(frames))
    assert_angles(probe, states, [*ANGLES[:2], *ANGLES[2:4, :2]])
    assert driver.wait() == 0, driver.log


def test_lengths_are_estimated_then_held_until_time_goes_back(solver, probe):
    _, states, fits = solver(estimate_lengths=True, calibration_frames=3)
    publisher = probe.talk(Markers, "markers")
    straight = np.array([[0, 0, 1.0], [0, 0, 0.8], [0, 0, 0.7]])
    bent = np.array([[0, 0, 1.0], [0, 0, 0.8], [0.06, 0.08, 0.8]])
    stream = [(bent, 5), (bent, 6), (bent, 7), *[(1.2 * straight, 8)] * 5, (2 * straight, 1)]
    for frame, seconds in stream:
        publisher.publish(markers(frame, seconds))
    probe.wait_until(lambda: len(states) == len(fits) == len(stream))
    roll = math.atan2(0.08, 0.06)
    assert [state.position[2] for state in states] == pytest.approx([roll] * 8 + [0])
    assert (fits[7].undetermined, fits[7].at_limit) == (["L_Shoulder_roll"], ["L_Elbow_pitch"])
    assert (fits[7].max_error, fits[8].max_error) == pytest.approx((0.06, 0))
    probe.wait_until(lambda: probe.values(NODE)["resets"] == "1")


def test_a_silent_node_says_what_it_waits_for(solver, probe):
    node, _, _ = solver(silence_timeout=0.5)
    wait_for_report(probe, "L_shoulder, L_elbow, L_wrist on /markers (0 publishers)")
    probe.wait_until(lambda: "waiting for L_shoulder" in node.log)
    publisher = probe.talk(Markers, "markers")
    wait_for_report(probe, "(1 publisher)", "activate")
    misnamed = markers(FRAMES[0], 1, [*NAMES[:2], "LWRA"])
    probe.create_timer(0.05, lambda: publisher.publish(misnamed))
    wait_for_report(probe, "waiting for L_wrist on", "it has L_shoulder, L_elbow, LWRA")


def test_a_topic_of_another_type_is_named(solver, probe):
    solver(silence_timeout=0.5)
    probe.talk(PoseArray, "markers", connected=False)
    wait_for_report(probe, "published as geometry_msgs/msg/PoseArray", "marker_type")


def test_a_node_that_fell_behind_skips_to_the_newest_frame(solver, probe):
    node, states, _ = solver(newest_only=True)
    publisher = probe.talk(Markers, "markers")
    process = node.node_process("sequential_ik")
    process.suspend()
    for second, frame in enumerate(FRAMES):
        publisher.publish(markers(frame, second))
    process.resume()
    probe.wait_until(lambda: states and states[-1].header.stamp.sec == len(FRAMES) - 1)
    assert len(states) < len(FRAMES)


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"marker_map": ["L_elbw=2"]}, "Did you mean 'L_elbow'?"),
        ({"marker_type": "points", "marker_map": ["L_elbow=2"]}, "no valid topic"),
        ({"marker_type": "pose_array", "marker_map": ["L_elbow=e"]}, "has no names"),
        ({"joint_names": ["a"]}, "for each of L_Shoulder_yaw"),
    ],
)
def test_bad_configuration_stops_the_start(run_node, parameters, complaint):
    node = run_node("sequential_ik", chains=FILE, **parameters)
    assert node.wait() == 2
    assert complaint in node.log and "Traceback" not in node.log
