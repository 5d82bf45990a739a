"""Mechanisms from URDFs and mechanism files, their check, and what is refused."""

import math

import numpy as np
import pytest
import yaml
from mechanism_samples import EXAMPLE, example, four_bar, mjcf, names, parallel, poses
from numpy.testing import assert_allclose

from limbwork import LimbworkError
from limbwork.ankle import Leg, Motor, joint_to_motor
from limbwork.kinematics import body_poses
from limbwork.mechanism import check_mechanism, load_mechanism, load_mechanisms
from limbwork.view import mechanism_scenes

KNEE = {"joints": ["knee"], "motors": ["motor"]}


def joint(name, kind, parent, child, at, more='<axis xyz="0 1 0"/>'):
    ends = f'<parent link="{parent}"/><child link="{child}"/>'
    inside = f'{ends}<origin xyz="{at}"/>{more}'
    return f'<link name="{child}"/><joint name="{name}" type="{kind}">{inside}</joint>'


def urdf(*more):
    """A four-bar knee with its crank fixed, as robots' makers write it."""
    limit = '<axis xyz="0 1 0"/><limit lower="{}" upper="{}" effort="30" velocity="12"/>'
    parts = (
        joint("motor", "fixed", "thigh", "crank", "0 0 0", limit.format(-0.3, 2)),
        joint("knee", "revolute", "thigh", "shin", "0 0 -0.2", limit.format(0.2, 1.8)),
        joint("tip", "fixed", "crank", "crank_tip", "0.02 0 0.04", ""),
        joint("anchor", "fixed", "shin", "shin_anchor", "0.025 0 0.035", ""),
    )
    return f'<robot name="leg"><link name="thigh"/>{"".join((*parts, *more))}</robot>'


ROD = {"from": "crank_tip", "to": "shin_anchor"}


@pytest.fixture
def saved(tmp_path):
    def save(robot, **keys):
        (path := tmp_path / f"robot.{'urdf' if '<robot' in robot else 'xml'}").write_text(robot)
        if not keys:
            return path
        (tmp_path / "loops.yaml").write_text(yaml.safe_dump({"model": path.name, **keys}))
        return tmp_path / "loops.yaml"

    return save


@pytest.fixture
def twin(saved):
    """The URDF's knee, from an MJCF."""
    xml = four_bar((0.02, 0.04), (0.025, 0.035), 'range="0.2 1.8"')
    return load_mechanism(saved(xml), **KNEE)


def same(one, other):
    q = poses(other)
    assert_allclose(one.joint_to_motor(q), other.joint_to_motor(q), atol=1e-10)


def test_a_urdf_with_a_rod_is_the_mjcf_with_a_connect(saved, twin):
    at_a_point = {"from": "crank_tip", "to": {"body": "knee", "point": [0.025, 0, 0.035]}}
    for mechanism in (
        load_mechanism(saved(urdf()), **KNEE, rods=[ROD]),
        load_mechanism(saved(urdf(), joints="knee", motors="motor", rods=[at_a_point])),
    ):
        same(mechanism, twin)
        assert (mechanism.max_torques, mechanism.max_speeds) == (30, 12)
        assert mechanism.motor_ranges.tolist() == [[-0.3, 2]]


def test_a_rod_that_is_drawn_adrift_is_put_in_place(saved, twin):
    length = math.hypot(0.005, 0.205)
    parts = [
        joint("swing", "continuous", "crank_tip", "rod", "0 0 0"),
        joint("end", "continuous", "rod", "rod_end", f"{length * 0.6} 0 {-length * 0.8}"),
    ]
    meeting = {"from": "rod_end", "to": "shin_anchor"}
    for keys in ({"closures": [meeting]}, {"closures": [meeting | {"weld": True}]}):
        same(load_mechanism(saved(urdf(*parts), **KNEE, **keys)), twin)
    path = saved(urdf(*parts)).with_suffix(".yaml")
    path.write_text(
        "closed_loop: [[rod_end, shin_anchor]]\ntype: [6d]\nname_mot: [motor]\n"
        "joint_name: [swing, end]\njoint_type: [UJOINT_XY, SPHERICAL]\n"
    )
    same(mechanism := load_mechanism(path, **KNEE), twin)
    assert "Newton" not in check_mechanism(mechanism).findings["solved by"]
    ends = body_poses(mechanism.model, mechanism.configuration(poses(twin)), [*meeting.values()])
    assert_allclose(ends[:, 0], ends[:, 1], atol=1e-9)


def test_a_drive_counts_its_own_way(saved, twin):
    drives = {"motor": {"sign": -1, "zero_offset": 0.5, "max_torque": 9}}
    keys = {"rods": [ROD], "drives": drives, "ranges": {"knee": [0.3, 1]}}
    mechanism, q = load_mechanism(saved(urdf(), **KNEE, **keys)), np.array([[0.4], [0.9]])
    assert_allclose(theta := mechanism.joint_to_motor(q), 0.5 - twin.joint_to_motor(q))
    assert_allclose(mechanism.motor_to_joint(theta), q)
    assert_allclose(mechanism.jacobian(q), -twin.jacobian(q))
    assert_allclose(mechanism.motor_ranges, [[-1.5, 0.8]])
    assert (mechanism.home, mechanism.max_torques) == (0.65, 9) and (
        mechanism.margin(q) > 0.1
    ).all()


def test_a_length_that_is_off_fails_the_check_unless_it_is_a_correction(saved):
    rod = ROD | {"name": "rod"}
    typed = load_mechanism(
        saved(urdf(), **KNEE, rods=[rod | {"length": math.hypot(0.005, 0.205) + 0.002}])
    )
    (problem,) = check_mechanism(typed).problems
    assert "'rod' is 2 mm off" in problem
    corrected = load_mechanism(
        saved(urdf(), **KNEE, rods=[rod], corrections={"rod": {"length": 0.002}})
    )
    same(corrected, typed)
    assert not check_mechanism(corrected).problems


def test_a_motor_that_is_drawn_at_the_end_of_its_range_moves_home(saved):
    mechanism = load_mechanism(saved(four_bar(joint='range="-0.2 2"', motor='range="0 1"')), **KNEE)
    assert (
        mechanism.home == pytest.approx(0.5, abs=0.02) and not check_mechanism(mechanism).problems
    )


def test_ranges_tell_the_branch_past_a_gap_in_a_near_parallelogram(saved):
    xml = four_bar((0.02, 0.04), (0.0201, 0.0402), 'range="-2.2 -1"', 'range="-2.4 -0.8"')
    assert load_mechanism(saved(xml), **KNEE).joint_to_motor([-1.5]) == pytest.approx(
        -1.5, abs=0.02
    )


def test_joints_with_no_range_keep_the_pose_that_is_nearest_to_the_drawn_one(saved):
    xml = (
        parallel(2, drive="cylinder")
        .replace('range="-0.4 0.3"', "")
        .replace('range="-0.25 0.25"', "")
    )
    mechanism = load_mechanism(saved(xml), **names(2))
    q = np.random.default_rng(0).uniform(-0.6, 0.6, (300, 2))
    assert_allclose(mechanism.motor_to_joint(mechanism.joint_to_motor(q)), q, atol=1e-10)


def test_a_joint_that_bears_on_the_rod_only_away_from_home_is_not_forgotten():
    with pytest.raises(LimbworkError, match=r"moves in 2 ways.*ankle_roll"):
        load_mechanism(EXAMPLE, joints="ankle_pitch", motors="ankle_motor")


FLAT = four_bar((0.0, 0.04), (0.0, 0.04), "")
STRETCHED = four_bar((0.0125, -0.05), (0.05, 0.0), "")


@pytest.mark.parametrize(
    ("robot", "keys", "cause"),
    [
        (urdf(), KNEE, r"loop is open.*'knee', 'motor'|loop is open.*'motor', 'knee'"),
        (four_bar(), {"joints": "kne", "motors": "motor"}, "joint 'kne'. Did you mean 'knee'"),
        (four_bar(), {"joints": "knee", "motors": "motor,rod"}, "need 1 motors, not 2"),
        (four_bar(), {"joints": "knee,knee", "motors": "motor,rod"}, "named twice"),
        (four_bar(), {"joints": "a,b,c,d", "motors": "e,f,g,h"}, "1 to 3 joints"),
        (parallel(2), names(1), r"moves in 2 ways.*j1, m1"),
        (parallel(1), {"joints": "j0", "motors": "rod0_ball"}, "no hinge or slide"),
        (FLAT, KNEE, "knee = 0 is singular"),
        (STRETCHED, KNEE, "knee = 0 is singular: a motor can move"),
        (STRETCHED, {"joints": "motor", "motors": "knee"}, "singular: a joint can move"),
        (urdf(), KNEE | {"rods": [ROD | {"length": 205}]}, "can't be closed"),
        (urdf(), KNEE | {"rods": [ROD | {"to": "shin_ancor"}]}, "Did you mean 'shin_anchor'"),
        (urdf(), KNEE | {"rods": [{"from": "crank_tip"}]}, "to"),
        (urdf(), {"joints": "knee", "motors": "tip", "rods": [ROD]}, "no <axis>"),
        (urdf(), KNEE | {"rods": [ROD], "drives": {"moter": {}}}, "Did you mean 'motor'"),
        (urdf(), KNEE | {"rods": [ROD], "ranges": {"knee": [1, 0]}}, "low to high"),
        (urdf(), KNEE | {"rods": [ROD], "corrections": {"r": {}}}, "corrections"),
        (urdf(), KNEE | {"version": 2}, "format version 2"),
        (mjcf("", ""), {"version": 1}, "--joints and --motors"),
    ],
    ids=lambda x: x[:30] if isinstance(x, str) and "<" not in x else "",
)
def test_bad_input_is_named(saved, robot, keys, cause):
    with pytest.raises(LimbworkError, match=cause) as refusal:
        load_mechanism(path := saved(robot, **keys))
    assert str(path.parent) in str(refusal.value)


def test_the_command_checks_and_draws_every_mechanism(call_limbwork, saved, tmp_path):
    said = call_limbwork(f"mechanism check {EXAMPLE} --plot maps.png")
    assert said.count("round trip") == 4 and said.endswith("OK\n")
    assert (tmp_path / "maps.png").stat().st_size > 20_000
    said = call_limbwork(
        f"mechanism check {EXAMPLE.with_suffix('.xml')} --joints hip --motors hip_motor"
    )
    assert "hip_motor -67.5 mm to 30.7 mm" in said
    path = saved(urdf(), **KNEE, rods=[ROD | {"length": 0.21}])
    assert "mm off" in call_limbwork(f"mechanism check {path}", status=2)
    with pytest.raises(LimbworkError, match="several mechanisms"):
        load_mechanism(EXAMPLE)


def test_the_drawn_rods_are_where_the_model_has_them():
    waist = example()["waist"]
    q = poses(waist)[0]
    whole, (base, scene) = waist.configuration(q), mechanism_scenes(waist, q)[0]
    frame, rod = body_poses(waist.model, whole, [base, "waist_rod_l"])
    ends = scene.layers["linkages/waist 0 ends"].points @ frame[:3, :3].T + frame[:3, 3]
    assert_allclose(ends, [rod[:3, 3], rod[:3] @ (0.01, 0, 0.12, 1)], atol=1e-9)
    assert mechanism_scenes(waist, np.array([0, 1.3, 1.3]))[0][1].readings == {
        "waist": "out of reach"
    }


def test_the_r1s_ankles_are_those_of_the_tuned_solver(reference, tmp_path):
    sides, lengths = ("left", "right"), {"A": 0.218, "B": 0.1515}
    keys = {"model": str(reference / "mechanisms" / "R1.urdf"), "mechanisms": {}, "rods": []}
    for side in sides:
        joints = [f"{side}_ankle_{x}_joint" for x in ("pitch", "roll", *lengths)]
        keys["mechanisms"][side] = {"joints": joints[:2], "motors": joints[2:]}
        keys["rods"] += [
            {
                "from": f"{side}_ankle_{x}_rod_link",
                "to": f"{side}_ankle_constraint_{x}_link",
                "length": y,
            }
            for x, y in lengths.items()
        ]
    (path := tmp_path / "r1.yaml").write_text(yaml.safe_dump(keys))
    for side, mechanism in zip(sides, load_mechanisms(path), strict=True):
        assert not check_mechanism(mechanism).problems
        model, zero = mechanism.model, np.zeros(len(mechanism.model.coordinates))

        def pose(link, model=model, zero=zero, side=side):
            origin, own = body_poses(
                model, zero, [f"{side}_ankle_pitch_link", f"{side}_ankle_{link}"]
            )
            return np.linalg.solve(origin, own)[:3]

        a, b = (
            Motor(
                *pose(f"{x}_link").T[[3, 0]],
                pose(f"{x}_rod_link")[:, 3],
                pose(f"constraint_{x}_link")[:, 3],
                length,
            )
            for x, length in lengths.items()
        )
        q = poses(mechanism)
        assert_allclose(mechanism.joint_to_motor(q).T, joint_to_motor(Leg(a, b), *q.T), atol=1e-10)
