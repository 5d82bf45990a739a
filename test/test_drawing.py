"""The MarkerArrays of the launch files, against the kinematics."""

import math

import numpy as np
import pytest
from geometry_msgs.msg import Point
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import Rotation
from sensor_msgs.msg import JointState
from std_msgs.msg import String
from visualization_msgs.msg import Marker, MarkerArray

from graph import ROOT, START_SECONDS
from limbwork import load_model
from limbwork.ankle import joint_to_motor, load_ankle, mirror_leg
from limbwork.formats import read_markers
from limbwork.kinematics import body_poses
from limbwork.mechanism import load_mechanisms
from limbwork_interfaces.msg import ArmState, Excitations, MarkerFit, Markers

GEOMETRY = ROOT / "config" / "geometry" / "reference.yaml"
URDF = ROOT / "urdf" / "limbwork.urdf"


def xyz(point):
    return np.array([point.x, point.y, point.z])


def points(values):
    return [Point(x=x, y=y, z=z) for x, y, z in np.array(values, float).tolist()]


def ends(cylinder):
    turn = cylinder.pose.orientation
    half = Rotation.from_quat([*xyz(turn), turn.w]).apply([0, 0, cylinder.scale.z / 2])
    return xyz(cylinder.pose.position) + np.array([-half, half])


def layers(array):
    """The markers that an array adds, by namespace, checked for what rviz would refuse."""
    found = {}
    assert len({(marker.ns, marker.id) for marker in array.markers}) == len(array.markers)
    for marker in array.markers:
        if marker.action == Marker.ADD:
            vectors = [marker.pose.position, marker.pose.orientation, marker.scale, *marker.points]
            assert np.isfinite([xyz(each) for each in vectors]).all()
            assert marker.header.frame_id and marker.scale.x > 0 and marker.color.a == 1
            assert len(marker.colors) in (0, len(marker.points)) and marker.text.isascii()
            assert marker.type != Marker.LINE_LIST or len(marker.points) % 2 == 0
            found.setdefault(marker.ns, []).append(marker)
    return found


def drawn(probe, arrays, publisher, message, condition=bool):
    """Send a message until a drawing meets the condition, and return its layers."""

    def look():
        publisher.publish(message)
        probe.spin_for(0.1)
        return arrays and condition(found := layers(arrays[-1])) and found

    arrays.clear()
    return probe.wait_until(look, START_SECONDS)


def test_rods_meet_their_cranks_and_the_urdf_s_feet(launch, probe):
    launch("ankle.launch.xml", geometry=GEOMETRY, urdf=URDF)
    probe.wait_for_nodes("/ankle_state", "/ankle_drawing")
    legs = {"left": load_ankle(GEOMETRY), "right": mirror_leg(load_ankle(GEOMETRY))}
    poses = {"left": (0.3, -0.2), "right": (-0.1, 0.35)}
    angles = {side: joint_to_motor(leg, *poses[side]) for side, leg in legs.items()}
    names = [f"{side}_ankle_motor_{motor}" for side in legs for motor in "ab"]
    state = JointState(name=names, position=[*angles["left"], *angles["right"]])
    arrays = probe.listen(MarkerArray, "ankle_state/drawing")
    found = drawn(probe, arrays, probe.talk(JointState, "motor_states"), state)

    model = load_model(URDF)
    for side, leg in legs.items():
        q = np.zeros(len(model.coordinates))
        q[[model.coordinate_names.index(f"{side}_ankle_{j}") for j in ("pitch", "roll")]] = poses[
            side
        ]
        shin, foot = body_poses(model, q, [f"{side}_shin", f"{side}_foot"])
        parts = found[f"{side} ankle/cranks"], found[f"{side} ankle/rods"]
        for motor, angle, crank, rod in zip((leg.a, leg.b), angles[side], *parts, strict=True):
            turn = Rotation.from_rotvec(angle * np.array(motor.shaft_axis))
            tip = motor.shaft_point + turn.apply(np.subtract(motor.crank_tip, motor.shaft_point))
            anchor = np.linalg.solve(shin, foot @ [*motor.foot_anchor, 1])[:3]
            assert ends(crank) == pytest.approx(np.array([motor.shaft_point, tip]), abs=1e-9)
            assert ends(rod) == pytest.approx(np.array([tip, anchor]), abs=1e-9)
            assert rod.header.frame_id == crank.header.frame_id == f"{side}_shin"
        assert f"{side} ankle/body/foot" not in found


def test_the_ankle_follows_a_robot_s_own_names_and_description(run_node, probe):
    names = {"joint_names": ["toe_up", "toe_in"], "motor_names": ["upper", "lower"]}
    run_node("ankle_state", "-r", "__node:=foot", geometry=GEOMETRY, **names)
    run_node("drawing", nodes="ankle_state=foot")
    probe.wait_for_nodes("/foot", "/drawing")
    arrays, motors = (
        probe.listen(MarkerArray, "foot/drawing"),
        probe.talk(JointState, "motor_states"),
    )
    state = JointState(name=["upper", "lower"], position=[0.0, 0.0])
    assert drawn(probe, arrays, motors, state)["ankle/body/foot"][0].header.frame_id == "world"

    lowered = '"toe_up" type="revolute"><origin xyz="0 0 -0.3"/>'
    text = URDF.read_text().replace('"left_ankle_pitch" type="revolute">', lowered)
    latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
    probe.create_publisher(String, "robot_description", latched).publish(String(data=text))
    found = drawn(probe, arrays, motors, state, lambda found: "ankle/body/foot" not in found)
    assert found["ankle/rods"][0].header.frame_id == "left_shin"
    assert ends(found["ankle/rods"][0])[1] == pytest.approx([-0.05, 0.052, -0.311])
    assert any(m.action == Marker.DELETE for array in arrays for m in array.markers)


def test_a_mechanisms_rod_is_drawn_between_its_ends_in_the_model(launch, probe):
    path = ROOT / "config" / "mechanisms" / "leg.yaml"
    launch("mechanism.launch.xml", mechanisms=path)
    probe.wait_for_nodes("/mechanism_state", "/mechanism_drawing")
    arrays = probe.listen(MarkerArray, "mechanism_state/drawing")
    knee = load_mechanisms(path)[1]
    state = JointState(name=["knee_motor"], position=knee.joint_to_motor([0.7]).tolist())
    found = drawn(probe, arrays, probe.talk(JointState, "motor_states"), state)
    rod = body_poses(knee.model, knee.configuration([0.7]), "knee_rod")
    expected = [rod[:3, 3], rod[:3] @ (-0.003, 0, -0.204, 1)]
    assert ends(found["knee 1/linkages/knee 0 rod"][0]) == pytest.approx(np.array(expected))


def test_a_limb_is_drawn_only_while_someone_subscribes(launch, probe):
    launch("sequential_ik.launch.xml")
    probe.wait_for_nodes("/sequential_ik", "/sequential_ik_drawing")
    probe.spin_for(1.5)
    assert probe.count_subscribers("marker_fit") == 0
    measured = np.array([[0, 0, 1], [0, 0, 0.83], [0.11, 0, 0.84]])
    frame = Markers(names=["L_shoulder", "L_elbow", "L_wrist"], positions=points(measured))
    frame.header.frame_id = "lab"
    markers = probe.talk(Markers, "markers")
    for _ in range(2):
        arrays = probe.listen(MarkerArray, "sequential_ik/drawing")
        found = drawn(probe, arrays, markers, frame)
        fitted = np.array([[0, 0, 1], [0, 0, 0.84], [0.11, 0, 0.84]])
        errors = np.array([xyz(p) for p in found["limbs/errors"][0].points])
        assert errors == pytest.approx(np.stack([measured, fitted], 1).reshape(-1, 3))
        assert ends(found["limbs/skeleton"][1]) == pytest.approx(fitted[1:])
        assert [label.text for label in found["limbs/marker names"]] == frame.names
        assert found["limbs/measured"][0].header.frame_id == "lab"
        probe.destroy_subscription(list(probe.subscriptions)[-1])
        probe.wait_until(lambda: probe.count_subscribers("marker_fit") == 0)


def test_a_skeleton_stands_among_its_markers_though_their_up_axis_is_another(launch, probe):
    demo = ROOT / "config" / "demo"
    launch("marker_ik.launch.xml", model=demo / "figure.osim", params=demo / "marker_ik.yaml")
    probe.wait_for_nodes("/marker_ik", "/marker_ik_drawing")
    model, trial = load_model(demo / "figure.osim"), read_markers(demo / "figure.trc")
    squatting = trial.values[50]
    frame = Markers(names=trial.names, positions=points(squatting))
    arrays = probe.listen(MarkerArray, "marker_ik/drawing")
    states = probe.listen(JointState, "joint_states")
    found = drawn(probe, arrays, probe.talk(Markers, "markers"), frame)

    errors = np.array([xyz(point) for point in found["body/errors"][0].points]).reshape(-1, 2, 3)
    assert errors[:, 0] == pytest.approx(squatting[~np.isnan(squatting).any(axis=1)])
    assert abs(errors[:, 1] - errors[:, 0]).max() < 0.005
    assert [label.text for label in found["body/marker names"]] == list(model.marker_names)
    bone_ends = np.concatenate([ends(bone) for bone in found["model/skeleton/bones"]])
    for x, y, z in body_poses(model, states[-1].position)[:, :3, 3]:
        assert np.linalg.norm(bone_ends - (x, -z, y), axis=1).min() < 1e-5


def test_the_pen_s_trace_follows_the_arm_and_a_working_muscle_is_red(launch, probe):
    launch("muscle_arm.launch.xml")
    probe.wait_for_nodes("/muscle_arm", "/muscle_arm_drawing")
    states, arrays = (
        probe.listen(ArmState, "arm_state"),
        probe.listen(MarkerArray, "muscle_arm/drawing"),
    )
    excitations = probe.talk(Excitations, "excitations")
    drawn(probe, arrays, excitations, Excitations(excitations=[0.0] * 8))

    def has_moved(found):
        return "arm/trace" in found and found["arm/muscles"][0].color.g < 0.3

    command = Excitations(names=["shoulder_flexor"], excitations=[0.25])
    found = drawn(probe, arrays, excitations, command, has_moved)
    probe.spin_for(0.3)
    tips = np.array([xyz(state.tip)[:2] for state in states])
    for point in [*map(xyz, found["arm/trace"][0].points), ends(found["arm/body/links"][2])[1]]:
        assert np.linalg.norm(tips - point[:2], axis=1).min() < 1e-9
    flexor, *_, relaxed = found["arm/muscles"][0].colors
    assert flexor.r > 3 * flexor.b and relaxed.b > relaxed.r


def test_it_survives_any_message(run_node, probe):
    drawing = run_node("drawing", nodes="sequential_ik, muscle_arm, marker_player")
    probe.wait_for_nodes("/drawing")
    arrays = probe.listen(MarkerArray, "sequential_ik/drawing")
    others = [probe.listen(MarkerArray, f"{n}/drawing") for n in ("muscle_arm", "marker_player")]
    fits, arms = probe.talk(MarkerFit, "marker_fit"), probe.talk(ArmState, "arm_state")
    frames = probe.talk(Markers, "markers")
    wild = points([[math.inf, 0, 0], [math.nan] * 3, [1e308, -1e308, 0]])
    arm = {"muscle_names": ["m"], "activations": [0.5], "link_lengths": [1.0] * 3}
    for publisher, message in [
        (fits, MarkerFit()),
        (fits, MarkerFit(names=["a"], parents=[-1])),
        (fits, MarkerFit(names=["a"], measured=wild[:1], fitted=wild[:1], parents=[7])),
        (
            fits,
            MarkerFit(names=["a", "", "a"], measured=wild, fitted=wild[::-1], parents=[2, 1, -9]),
        ),
        (frames, Markers()),
        (frames, Markers(names=["a"], positions=wild)),
        (frames, Markers(names=["a", "b", "c"], positions=wild)),
        (arms, ArmState()),
        (arms, ArmState(**arm, moment_arms=[0.0] * 3)),
        (arms, ArmState(**arm, moment_arms=[0.1] * 3, angles=[math.nan] * 3)),
        (arms, ArmState(**arm, moment_arms=[0.1] * 3, mode=ArmState.REACHING, target=wild[1])),
    ]:
        publisher.publish(message)
        probe.spin_for(0.2)
    for array in [*arrays, *others[0], *others[1]]:
        layers(array)
    line = points([[0, 0, 0], [0, 0, 1]])
    good = MarkerFit(names=["épaule", "肘"], measured=line, fitted=line, parents=[-1, 0])
    found = drawn(probe, arrays, fits, good, lambda found: "limbs/skeleton" in found)
    assert [label.text for label in found["limbs/marker names"]] == ["epaule", "?"]
    assert 0 < found["limbs/fitted"][0].scale.x < 0.1
    assert "needs one" in drawing.log
    assert "internal error" not in drawing.log and "Warning" not in drawing.log, drawing.log


def test_a_launch_whose_nodes_refuse_to_start_is_not_kept_alive_by_its_drawing(launch, tmp_path):
    started = launch("ankle.launch.xml", geometry=tmp_path / "absent.yaml")
    started.wait()
    assert "absent.yaml" in started.log


def test_an_unknown_node_is_refused(run_node):
    drawing = run_node("drawing", nodes="ankle")
    assert drawing.wait() == 2 and "ankle_state" in drawing.log


def test_a_xacro_model_is_solved_and_drawn_with_its_arguments(launch, probe, tmp_path):
    arm = tmp_path / "arm.xacro"
    arm.write_text(
        """<robot xmlns:xacro="http://www.ros.org/wiki/xacro" name="arm">
        <link name="world"/><link name="tip"/>
        <link name="rod">
          <visual><geometry><box size="$(arg reach) 0.1 0.1"/></geometry></visual></link>
        <joint name="$(arg joint)" type="continuous">
          <parent link="world"/><child link="rod"/><axis xyz="0 0 1"/></joint>
        <joint name="glue" type="fixed">
          <parent link="rod"/><child link="tip"/><origin xyz="$(arg reach) 0 0"/></joint>
        </robot>"""
    )
    started = launch("marker_ik.launch.xml", model=arm, urdf=arm, xacro_args="reach:=2 joint:=hub")
    probe.wait_for_nodes("/marker_ik", "/marker_ik_drawing")
    arrays = probe.listen(MarkerArray, "marker_ik/drawing")
    states = probe.listen(JointState, "joint_states")
    frame = Markers(names=["tip"], positions=points([[math.sqrt(2), math.sqrt(2), 0]]))
    found = drawn(probe, arrays, probe.talk(Markers, "markers"), frame)
    assert states[-1].name == ["hub"] and states[-1].position[0] == pytest.approx(math.pi / 4)
    fitted = xyz(found["body/errors"][0].points[1])
    assert fitted == pytest.approx(xyz(frame.positions[0]), abs=1e-6)
    assert "without the URDF" not in started.log and "can't draw" not in started.log
