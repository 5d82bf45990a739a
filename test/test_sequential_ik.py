"""The sequential IK node, through its launch file."""

import numpy as np
import pytest
from diagnostic_msgs.msg import DiagnosticStatus
from geometry_msgs.msg import Point
from sensor_msgs.msg import JointState

from graph import ROOT
from limbwork_interfaces.msg import Markers

JOINTS = ["L_Shoulder_yaw", "L_Shoulder_pitch", "L_Shoulder_roll", "L_Elbow_pitch"]
KEYPOINTS = ["L_shoulder", "L_elbow", "L_wrist"]


def urdf_keypoints(angles):
    """Where Pinocchio puts the URDF's shoulder, elbow and paw."""
    pinocchio = pytest.importorskip("pinocchio")
    model = pinocchio.buildModelFromUrdf(str(ROOT / "urdf" / "limbwork.urdf"))
    data, q = model.createData(), pinocchio.neutral(model)
    q[[model.joints[model.getJointId(name)].idx_q for name in JOINTS]] = angles
    pinocchio.framesForwardKinematics(model, data, q)
    links = ("upper_arm", "forearm", "paw")
    return np.array([data.oMf[model.getFrameId(link)].translation for link in links])


def markers(points, second=1):
    message = Markers(names=KEYPOINTS, positions=[Point(x=x, y=y, z=z) for x, y, z in points])
    message.header.stamp.sec = second
    return message


def test_the_real_mouse_streamed_in_metres_gives_its_angles_from_a_chain_in_mm(
    launch, probe, reference
):
    folder = reference / "seqik" / "mouse_arm"
    launch("sequential_ik.launch.xml", chains=folder / "chain.json")
    probe.wait_for_nodes("/sequential_ik")
    states = probe.listen(JointState, "joint_states")
    launch("marker_player.launch.xml", file=folder / "keypoints.csv", rate=100, units="mm")
    probe.wait_until(lambda: len(states) >= 300, 90)
    expected = np.genfromtxt(folder / "expected_angles.csv", delimiter=",", names=True)
    assert len(states) == len(expected) == 300
    for state, row in zip(states, expected, strict=True):
        assert state.name == JOINTS
        np.testing.assert_allclose(
            state.position, [row[name] for name in JOINTS], atol=2e-4, rtol=0
        )


def test_the_default_chain_inverts_the_urdf_and_a_wrong_unit_gives_no_angles(launch, probe):
    launch("sequential_ik.launch.xml")
    probe.wait_for_nodes("/sequential_ik")
    states, publisher = probe.listen(JointState, "joint_states"), probe.talk(Markers, "markers")
    poses = np.random.default_rng(0).uniform([-3, -1.5, -1.5, -3], [3, 1.5, 1.5, -0.1], (20, 4))
    publisher.publish(markers(1000 * urdf_keypoints(poses[0])))
    probe.wait_until(lambda: probe.diagnostics["/sequential_ik"].level == DiagnosticStatus.ERROR)
    assert "marker_units" in probe.diagnostics["/sequential_ik"].message
    for second, pose in enumerate(poses, start=2):
        publisher.publish(markers(urdf_keypoints(pose), second))
    probe.wait_until(lambda: len(states) == len(poses))
    assert [state.header.stamp.sec for state in states] == list(range(2, 22))
    np.testing.assert_allclose([state.position for state in states], poses, atol=1e-9)


def test_a_stream_with_y_up_gives_the_same_angles_and_its_jumps_are_counted(
    launch, probe, tmp_path
):
    params = tmp_path / "params.yaml"
    params.write_text('/**/sequential_ik: {ros__parameters: {up_axis: "y"}}')
    launch("sequential_ik.launch.xml", params=params)
    probe.wait_for_nodes("/sequential_ik")
    states, publisher = probe.listen(JointState, "joint_states"), probe.talk(Markers, "markers")
    poses = [[yaw, 0.3, 0.2, -1.0] for yaw in (2.3, 3.1, -3.1)]  # fast, then over a limit
    for second, pose in enumerate(poses, start=1):
        publisher.publish(markers(urdf_keypoints(pose)[:, [0, 2, 1]] * [1, 1, -1], second))
    probe.wait_until(lambda: len(states) == len(poses))
    np.testing.assert_allclose([state.position for state in states], poses, atol=1e-9)

    def jumps():
        return {x.key: x.value for x in probe.diagnostics["/sequential_ik"].values}["L_arm jumps"]

    probe.wait_until(lambda: jumps() == "1")
