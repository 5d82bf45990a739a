"""Geometry files, sign conventions, the linkage's points, and `limbwork ankle check`."""

import pickle
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ankle_legs import LEGS, SKEWED, rod_ends, with_motors
from numpy.testing import assert_allclose

from limbwork import LimbworkError
from limbwork.ankle import (
    LEFT_LEG,
    RIGHT_LEG,
    AnkleMap,
    _check,
    check_ankle,
    clamp_pose,
    jacobian,
    joint_to_motor,
    linkage,
    load_ankle,
    mirror_leg,
)

EXAMPLE = Path(__file__).parents[4] / "config" / "geometry" / "reference.yaml"
PITCH, ROLL = np.random.default_rng(0).uniform(-0.3, 0.3, (2, 30))
ANGLES = np.array(joint_to_motor(LEFT_LEG, PITCH, ROLL))


def edited(folder, old, new):
    assert old in EXAMPLE.read_text()
    (folder / "ankle.yaml").write_text(EXAMPLE.read_text().replace(old, new, 1))
    return folder / "ankle.yaml"


def test_a_flipped_axis_negates_its_joint():
    flipped = replace(LEFT_LEG, pitch_axis=(0, -1, 0), roll_axis=(-3, 0, 0))
    assert_allclose(joint_to_motor(flipped, -PITCH, -ROLL), ANGLES, atol=1e-14)
    assert "lifts the toe" in check_ankle(flipped).findings["signs"]


def test_a_drive_reads_sign_times_the_turn_plus_its_offset():
    leg = with_motors(LEFT_LEG, sign=-1, zero_offset=3.0)
    assert_allclose(joint_to_motor(leg, PITCH, ROLL), 3.0 - ANGLES, atol=1e-14)


def test_mirroring_negates_the_angles_unless_the_signs_are_turned_too():
    assert_allclose(joint_to_motor(RIGHT_LEG, PITCH, -ROLL), -ANGLES, atol=1e-14)
    turned = with_motors(RIGHT_LEG, sign=-1)
    assert_allclose(joint_to_motor(turned, PITCH, -ROLL), ANGLES, atol=1e-14)
    assert "right a(pitch, -roll) = +left a" in _check.compare_sides(LEFT_LEG, turned)


@pytest.mark.parametrize(
    ("axes", "signs"),
    [
        (((1, 0, 0), (0, 1, 0)), (-1, 1)),
        (((-1, 0, 0.2), (0, -1, 0)), (-1, 1)),
        (((0, -1, 0), (1, 0, 0.5)), (1, -1)),
    ],
)
def test_a_mirrored_ankle_keeps_its_axes_whichever_joint_comes_first(axes, signs):
    limits = {"pitch_limits": (-0.1, 0.3), "roll_limits": (-0.25, 0.15)}
    left = replace(LEFT_LEG, pitch_axis=axes[0], roll_axis=axes[1], **limits)
    right = mirror_leg(left)
    assert (right.pitch_axis, right.roll_axis) == axes and mirror_leg(right) == left
    ours = AnkleMap(left).command(np.stack([PITCH, ROLL], -1)[:, None])
    theirs = AnkleMap(right).command(np.stack([PITCH, ROLL], -1)[:, None] * signs)
    assert_allclose(theirs.poses, ours.poses * signs, atol=1e-12)
    assert_allclose(theirs.angles, -ours.angles, atol=1e-12)
    near = rod_ends(left, left.a, *ours.poses[:, 0].T, ours.angles[:, 0, 0])
    far = rod_ends(right, right.a, *theirs.poses[:, 0].T, theirs.angles[:, 0, 0])
    assert_allclose(far, np.multiply(near, [1, -1, 1]), atol=1e-12)
    pose = "-pitch, roll" if signs[0] < 0 else "pitch, -roll"
    assert f"right a({pose}) = -left a" in _check.compare_sides(left, right)


def test_the_check_says_that_an_ankle_is_roll_first():
    found = check_ankle(replace(LEFT_LEG, pitch_axis=(1, 0, 0), roll_axis=(0, 1, 0))).findings
    assert found["signs"] == "+pitch lifts the foot's left edge; +roll lowers the toe"
    assert "roll first" in found["joint order"]
    assert "joint order" not in check_ankle(LEFT_LEG).findings


def test_the_linkages_points_follow_the_documented_equations():
    there = linkage(SKEWED, PITCH, ROLL)
    assert_allclose(there.angles.T, joint_to_motor(SKEWED, PITCH, ROLL), atol=1e-13)
    assert_allclose(there.condition, np.linalg.cond(jacobian(SKEWED, PITCH, ROLL)))
    for i, motor in enumerate((SKEWED.a, SKEWED.b)):
        tips, anchors = rod_ends(SKEWED, motor, PITCH, ROLL, there.angles[:, i])
        assert_allclose([there.crank_tips[:, i], there.anchors[:, i]], [tips, anchors], atol=1e-14)
        assert_allclose((tips - there.shafts[:, i]) @ motor.shaft_axis, 0, atol=1e-14)
    beyond = linkage(LEFT_LEG, -0.8, -0.8)
    assert beyond.reach_ratios.max() > 1 and np.isnan(beyond.condition)
    assert np.isfinite(beyond.crank_tips).all()


def test_every_optional_key_is_read(tmp_path):
    text = EXAMPLE.read_text()
    for key in ("pitch_limits", "roll_limits", "sign", "zero_offset", "max_speed", "max_torque"):
        text = text.replace(f"# {key}", key)
    (tmp_path / "full.yaml").write_text(text + "roll_offset: [0, 0, 1e-4]\nmax_reach: 0.9\n")
    leg = load_ankle(tmp_path / "full.yaml")
    assert (leg.a.sign, leg.a.max_speed, leg.a.max_torque, leg.b.max_speed) == (-1, 20, 25, None)
    assert (leg.roll_offset, leg.max_reach) == ((0, 0, 1e-4), 0.9)
    assert_allclose(np.degrees([leg.pitch_limits, leg.roll_limits]), [[-25, 20], [-15, 15]])
    assert pickle.loads(pickle.dumps(leg)) == leg


def test_a_leg_that_another_version_pickled_is_surveyed_again():
    old = load_ankle(EXAMPLE)
    vars(old).update(_table=np.zeros(1, [("max_tilt", float)]), _constants=None)
    leg = pickle.loads(pickle.dumps(old))
    assert clamp_pose(leg, 1.0, 0.0) == clamp_pose(load_ankle(EXAMPLE), 1.0, 0.0)
    assert leg._constants.max_tilt == leg.max_tilt


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("max_tilt_deg", "max_tilt", "Did you mean 'max_tilt_deg'"),
        ("max_tilt_deg: 30", "max_tilt_deg: 120", "between 0° and 90°"),
        ("max_tilt_deg: 30", "max_tilt_deg: yes", "max_tilt_deg"),
        ("version: 1", "version: 2", "version 2"),
        ("rod_length: 0.251", "rod_length: 251.", "motor a can't reach the neutral pose"),
        ("rod_length: 0.251", "rod_length: -0.251", "motors.a: rod_length must be above zero"),
        ("rod_length: 0.25120708588732127", "rod_length: .nan", "motors.a.rod_length"),
        ("[-0.04, 0, 0.24]", "[-0.04, 0, 1e300]", "shaft_point must be"),
        ("shaft_axis: [-1, 0, 0]", "shaft_axis: [0, 0, 0]", "shaft_axis has no length"),
        ("shaft_axis: [-1, 0, 0]", "shaft_axis: [0, 1, 0]", "lies on the shaft"),
        ("shaft_axis: [-1, 0, 0]", "shaft_axis: [-1, 0]", "motors.a.shaft_axis"),
        ("roll_axis: [1, 0, 0]", "roll_axis: [0, 2, 0]", "parallel"),
        ("[-70, 70]", "[70, -70]", "from below zero to above it"),
        ("# sign: -1", "sign: 2", "sign must be 1 or -1"),
        ("[-0.05, 0.052, -0.011]", "[0, 0, 0]", "can't hold both pitch and roll"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, old, new, words):
    with pytest.raises(LimbworkError, match=r"ankle\.yaml") as refusal:
        load_ankle(edited(tmp_path, old, new))
    assert words in str(refusal.value)


@pytest.mark.parametrize("leg", LEGS.values(), ids=LEGS)
def test_sound_geometries_pass_the_check(leg):
    assert check_ankle(leg).problems == ()


@pytest.mark.parametrize(
    ("name", "ratio", "condition", "cone"),
    [("agibot_x1", "0.854", "2.02", 22.3), ("unitree_g1_unofficial", "0.736", "1.73", 25.5)],
)
def test_the_check_finds_the_reference_figures(reference, name, ratio, condition, cone):
    leg = load_ankle(reference / "ankle" / name / "geometry.yaml")
    check = check_ankle(replace(leg, max_reach=0.999))
    assert check.problems == ()
    assert check.findings["worst reach ratio"].startswith(ratio)
    assert check.findings["worst condition number"].startswith(condition)
    assert float(check.findings["reachable envelope"].split()[-1][:-1]) == pytest.approx(cone, 0.01)


def test_the_check_fails_on_a_round_trip_that_misses(monkeypatch):
    def shifted(*arguments):
        there = linkage(*arguments)
        return replace(there, angles=there.angles + 2e-9)

    monkeypatch.setattr(_check, "linkage", shifted)
    assert "don't lead back" in check_ankle(LEFT_LEG).problems[0]


@pytest.mark.slow
def test_the_command_reports_and_plots(run_limbwork, tmp_path):
    report = run_limbwork("ankle", "check", EXAMPLE, "--plot", tmp_path / "ankle.png").stdout
    assert "right a(pitch, -roll) = -left a(pitch, roll)" in report and report.endswith("OK\n")
    assert (tmp_path / "ankle.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("rod_length: 0.251", "rod_length: 0.253", "rod_length is 2 mm off"),
        ("max_tilt_deg: 30", "max_tilt_deg: 50", "set max_tilt_deg to 42.5 or less"),
    ],
)
def test_the_command_fails_on_a_bad_geometry(run_limbwork, tmp_path, old, new, words):
    path = edited(tmp_path, old, new)
    done = run_limbwork("ankle", "check", EXAMPLE, "--right", path, status=2)
    assert words in done.stderr and str(path) in done.stderr and "round trip" in done.stdout


def test_the_plots_load_without_the_ankle_s_kernels():
    code = "import sys, limbwork.plots; assert 'numba' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True, timeout=60)
