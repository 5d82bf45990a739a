"""Calibrating an ankle geometry, and what its check then lets pass."""

import math
from dataclasses import replace

import numpy as np
import pytest
from ankle_legs import LEGS
from numpy.testing import assert_allclose

from limbwork import Series, load_model
from limbwork._core import accepting
from limbwork.ankle import (
    LEFT_LEG,
    Leg,
    Motor,
    as_mechanism,
    check_ankle,
    joint_to_motor,
    legal_grid,
    load_ankle,
    motor_to_joint,
    save_ankle,
    with_calibration,
)
from limbwork.kinematics import body_poses
from limbwork.mechanism import Check, calibrate

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")


def built(leg, seed=0):
    """As a workshop might: zeros 30 mrad off, and rods and anchors 0.5 mm."""
    random = np.random.default_rng(seed)

    def near(motor):
        return replace(
            motor,
            zero_offset=motor.zero_offset + random.normal(0, 0.03),
            rod_length=motor.rod_length + random.normal(0, 5e-4),
            foot_anchor=motor.foot_anchor + random.normal(0, 5e-4, 3),
        )

    return replace(leg, a=near(leg.a), b=near(leg.b))


def calibrated(drawn, true, fit, seed=0):
    """From 20 s at 100 Hz, with 2 mrad of noise on the foot and 0.2 on the motors."""
    times, random = np.arange(2000) / 100, np.random.default_rng(seed)
    q = [0.3, 0.2] * np.sin(np.outer(times, [1.3, 2.1]))
    motors = np.transpose(joint_to_motor(true, *q.T)) + random.normal(0, 2e-4, q.shape)
    joints = Series(times, ["pitch", "roll"], q + random.normal(0, 2e-3, q.shape))
    with accepting("undetermined"):
        found = calibrate(as_mechanism(drawn), Series(times, "ab", motors), joints, fit=fit)
    return with_calibration(drawn, found), found


def errors(true, leg):
    """Of the foot's angles from the true motors, over the workspace."""
    q = 0.95 * legal_grid(true).T
    return np.abs(motor_to_joint(leg, *joint_to_motor(true, *q)) - q)


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("seed", range(3))
def test_a_fit_of_the_rods_is_good_to_a_fraction_of_the_noise(seed):
    true = built(LEFT_LEG, seed)
    leg, _ = calibrated(LEFT_LEG, true, "lengths,anchors", seed)
    assert (
        rms(errors(true, leg)) < 3e-4 and rms(errors(true, leg)) < rms(errors(true, LEFT_LEG)) / 20
    )
    assert check_ankle(leg).problems == ()


def test_drawing_the_cranks_anew_changes_neither_the_map_nor_the_stops(tmp_path):
    drawn = replace(LEFT_LEG, a=replace(LEFT_LEG.a, sign=-1, zero_offset=0.4))
    true = replace(drawn, a=replace(drawn.a, rod_length=drawn.a.rod_length + 0.0015))
    assert "1.5 mm off" in check_ankle(true).problems[0]
    leg, found = calibrated(drawn, true, "lengths")
    save_ankle(tmp_path / "leg.yaml", leg)
    leg, q = load_ankle(tmp_path / "leg.yaml"), legal_grid(drawn)
    assert_allclose(
        np.transpose(joint_to_motor(leg, *q.T)), found.mechanism.joint_to_motor(q), atol=1e-9
    )
    assert joint_to_motor(leg, 0.0, 0.0)[0] == pytest.approx(leg.a.zero_offset, abs=1e-9)
    stops = [x.zero_offset - np.array(x.limits) for x in (leg.a, true.a)]
    assert_allclose(*stops, atol=4 * found.parameters[0].uncertainty)
    assert check_ankle(leg).problems == ()
    slip = replace(leg, b=replace(leg.b, rod_length=leg.b.rod_length + 0.001))
    assert "1 mm off" in check_ankle(slip).problems[0]


def test_a_fit_of_the_offsets_alone_hides_no_slip():
    slip = replace(LEFT_LEG, a=replace(LEFT_LEG.a, rod_length=LEFT_LEG.a.rod_length + 0.001))
    leg, _ = calibrated(slip, LEFT_LEG, ())
    assert leg.a.crank_tip == slip.a.crank_tip and "fit the lengths" in check_ankle(leg).problems[0]


@pytest.fixture
def r1(reference):
    """Unitree's points, with the rods' nominal lengths."""
    model, motors = load_model(reference / "mechanisms" / "R1.urdf"), []
    for x, length in (("A", 0.218), ("B", 0.1515)):
        links = [f"left_ankle_{each}_link" for each in (x, f"{x}_rod", f"constraint_{x}", "pitch")]
        frames = body_poses(model, np.zeros(len(model.coordinates)), links)
        shaft, tip, anchor = frames[:3, :3, 3] - frames[3, :3, 3]
        motors.append(Motor(shaft, frames[0, :3, 0], tip, anchor, length))
    return Leg(*motors, pitch_limits=(-0.5, 0.4), roll_limits=(-0.26, 0.26))


def test_the_r1_passes_with_a_small_error_in_a_rod_but_not_with_a_slip(r1):
    def check(error):
        exact = math.dist(r1.a.crank_tip, r1.a.foot_anchor)
        return check_ankle(replace(r1, a=replace(r1.a, rod_length=exact + error)))

    assert check_ankle(r1).problems == () and isinstance(check(0), Check)
    for error in (-3e-4, 3e-4):
        assert abs(float(check(error).findings["neutral offset"].split()[1][:-2])) > 1
        assert check(error).problems == ()
    assert "0.6 mm off" in check(6e-4).problems[0]


def test_the_r1_is_calibrated(r1):
    true = built(r1, 1)
    leg, _ = calibrated(r1, true, "lengths,anchors")
    assert rms(errors(true, leg)) < 3e-4 and check_ankle(leg).problems == ()


def test_a_small_error_still_fails_on_a_crank_near_dead_centre():
    tip = (-0.04, 0.05 * math.cos(1.12), 0.24 + 0.05 * math.sin(-1.12))
    motor = replace(
        LEFT_LEG.a, crank_tip=tip, rod_length=math.dist(tip, LEFT_LEG.a.foot_anchor) - 3e-4
    )
    assert "0.3 mm off" in check_ankle(replace(LEFT_LEG, a=motor)).problems[0]


@pytest.mark.parametrize("leg", LEGS.values(), ids=LEGS)
def test_a_saved_geometry_loads_as_it_was(tmp_path, leg):
    save_ankle(tmp_path / "leg.yaml", leg, "a note\nversion: 2")
    loaded = load_ankle(tmp_path / "leg.yaml")
    for ours, theirs in ((leg, loaded), (leg.a, loaded.a), (leg.b, loaded.b)):
        for name in ours.__dataclass_fields__.keys() - {"a", "b"}:
            own = getattr(ours, name)
            assert getattr(theirs, name) == (own and pytest.approx(own, rel=1e-11)), name
