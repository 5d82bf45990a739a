"""marker_ik's predicted ground reactions over DDS, for a simulated walk at 240 Hz."""

import numpy as np
import pytest
from geometry_msgs.msg import Point, WrenchStamped
from numpy.testing import assert_allclose
from rclpy.time import Time
from sensor_msgs.msg import JointState

from limbwork import load_model
from limbwork.kinematics import body_poses, marker_positions
from limbwork.study._example_model import file_text
from limbwork.study._example_walk import simulate_walk
from limbwork_interfaces.msg import GroundReactions, Markers

RATE, START = 240, 1.8e9


@pytest.fixture
def figure(tmp_path):
    (path := tmp_path / "figure.osim").write_text(file_text("figure.osim"))
    return path


def moment(message):
    return (Time.from_msg(message.header.stamp).nanoseconds - round(START * 1e9)) / 1e9


def xyz(vector):
    return np.array([vector.x, vector.y, vector.z])


def play(probe, model, times, q, heard):
    """In a lab whose z is up."""
    markers = probe.talk(Markers, "markers")
    for time, places in zip(times, marker_positions(model, q).tolist(), strict=True):
        points = [Point(x=x, y=-z, z=y) for x, y, z in places]
        message = Markers(names=model.marker_names, positions=points)
        message.header.stamp = Time(nanoseconds=round(START * 1e9) + round(time * 1e9)).to_msg()
        message.header.frame_id = "lab"
        markers.publish(message)
        probe.spin_for(1 / RATE)
    probe.wait_until(lambda: heard and moment(heard[-1]) > times[-3] - 0.05)


def test_a_walk_gets_wrenches_and_a_standing_legs_moments(run_node, probe, figure):
    walk = simulate_walk(model := load_model(figure), 1.0, 1.1, 1.2)
    run_node("marker_ik", model=str(figure), loads="predict", up_axis="z", newest_only=False)
    probe.wait_for_nodes("/marker_ik")
    reactions = probe.listen(GroundReactions, "ground_reactions")
    wrenches = probe.listen(WrenchStamped, "wrenches/foot_r")
    efforts = probe.listen(JointState, "joint_efforts")
    times = np.arange(round(1.5 * RATE)) / RATE  # it ends with the right foot alone on the floor
    play(probe, model, times, walk.state(times)[0], reactions)
    probe.wait_until(lambda: moment(efforts[-1]) == moment(wrenches[-1]) == moment(reactions[-1]))

    last, now = reactions[-1], np.array([moment(reactions[-1])])
    (left, right), true = last.loads, walk.loads(now)["right"][0]
    assert all(each.valid for each in reactions) and len(reactions) > 0.8 * RATE
    assert (last.header.frame_id, left.body, right.body) == ("lab", "foot_l", "foot_r")
    assert not xyz(left.force).any() and last.belt_speed == 0
    assert_allclose(xyz(right.force), true[[0, 2, 1]] * (1, -1, 1), atol=15)
    assert_allclose(xyz(right.point), true[[3, 5, 4]] * (1, -1, 1), atol=0.03)
    assert wrenches[-1].header.frame_id == "foot_r"
    axes = body_poses(model, walk.state(now)[0][0], "foot_r")[:3, :3]
    assert_allclose(axes @ xyz(wrenches[-1].wrench.force), true[:3], atol=15)
    hip = model.dof_names.index("hip_adduction_r")
    assert efforts[-1].effort[hip] == pytest.approx(walk.moments(now)[0, hip], abs=8)
    assert abs(efforts[-1].effort[hip]) > 25
    probe.wait_until(lambda: probe.values("/marker_ik").get("belt speed (m/s)") == "0.0")


def test_feet_above_the_given_floor_are_not_valid_and_say_why(run_node, probe, figure):
    model = load_model(figure)
    run_node("marker_ik", model=str(figure), loads="predict", up_axis="z", floor_height=-3)
    probe.wait_for_nodes("/marker_ik")
    reactions = probe.listen(GroundReactions, "ground_reactions")
    times = np.arange(RATE) / RATE
    play(probe, model, times, [model.default_q] * RATE, reactions)
    assert not any(each.valid for each in reactions) and reactions[-1].floor_height == -3
    probe.wait_until(lambda: "`floor_height`" in probe.diagnostics["/marker_ik"].message)


def test_a_seat_needs_its_height(run_node, figure):
    started = run_node("marker_ik", model=str(figure), loads="predict", contact=["pelvis"])
    assert started.wait() == 2 and "give its height" in started.log
