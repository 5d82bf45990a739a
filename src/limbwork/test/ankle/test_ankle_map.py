"""Velocities, efforts and gains, and what a control loop gets for bad input."""

import numpy as np
import pytest
from ankle_legs import SKEWED, with_motors
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from limbwork import LimbworkError, ankle
from limbwork.ankle import LEFT_LEG, RIGHT_LEG, AnkleMap, Status

POSES, VELOCITIES, EFFORTS = np.random.default_rng(0).uniform(-0.25, 0.25, (3, 50, 1, 2))
AT = (SKEWED, POSES[..., 0], POSES[..., 1])
ANGLES = np.stack(ankle.joint_to_motor(*AT), -1)
GOOD = np.array([[0.1, 0.2], [-0.2, 0.1]])


def measured(leg=SKEWED, **values):
    ankles = AnkleMap(leg)
    ankles.observe(ANGLES, **values)
    return ankles


def test_velocities_are_the_rates_of_the_positions():
    ahead, behind = (AnkleMap(SKEWED).command(POSES + h * VELOCITIES) for h in (1e-6, -1e-6))
    speeds = ankle.velocity_to_motor(*AT, VELOCITIES)
    assert_allclose(speeds, (ahead.angles - behind.angles) / 2e-6, atol=1e-8)
    assert_allclose(ankle.velocity_to_joint(*AT, speeds), VELOCITIES, atol=1e-14)
    assert_allclose(measured().command(POSES, velocities=VELOCITIES).velocities, speeds, atol=1e-13)
    assert_allclose(measured().command_velocity(VELOCITIES).velocities, speeds, atol=1e-13)
    assert_allclose(
        measured().observe(ANGLES, velocities=speeds).velocities, VELOCITIES, atol=1e-13
    )


def test_power_is_conserved_in_both_directions():
    efforts = 100 * EFFORTS
    power = (efforts * VELOCITIES).sum(-1)
    sent = measured().command(POSES, velocities=VELOCITIES, efforts=efforts)
    seen = measured().observe(ANGLES, velocities=VELOCITIES, efforts=efforts)
    for speeds, torques in (
        (sent.velocities, sent.efforts),
        (seen.velocities, seen.efforts),
        (ankle.velocity_to_motor(*AT, VELOCITIES), ankle.effort_to_motor(*AT, efforts)),
        (ankle.velocity_to_joint(*AT, VELOCITIES), ankle.effort_to_joint(*AT, efforts)),
    ):
        assert_allclose((speeds * torques).sum(-1), power, rtol=0, atol=1e-12)


def test_efforts_map_at_the_measured_pose_not_the_commanded_one():
    expected = ankle.effort_to_motor(*AT, EFFORTS)
    assert_allclose(measured().command(-POSES, efforts=EFFORTS).efforts, expected, atol=1e-13)
    assert_allclose(measured().command_effort(EFFORTS).efforts, expected, atol=1e-13)
    blind = AnkleMap(SKEWED).command(POSES, efforts=EFFORTS)
    assert (blind.status == Status.UNMEASURED).all() and not blind.efforts.any()
    assert_allclose(blind.angles, ANGLES)


def test_pd_is_the_joint_space_law():
    ankles = measured(velocities=ankle.velocity_to_motor(*AT, VELOCITIES))
    gains = {"stiffness": [40, 10], "damping": [2, 0.5]}
    result = ankles.command_pd(-POSES, velocities=0.3, efforts=EFFORTS, **gains)
    law = np.multiply([40, 10], -2 * POSES) + np.multiply([2, 0.5], 0.3 - VELOCITIES) + EFFORTS
    assert not result.status.any()
    assert_allclose(ankle.effort_to_joint(*AT, result.efforts), law, atol=1e-12)


def test_motor_gains_are_the_slopes_of_the_pd_torques():
    def torques(nudge, speeds):
        ankles = AnkleMap(SKEWED)
        ankles.observe(ANGLES + nudge, velocities=speeds)
        return ankles.command_pd(POSES, stiffness=[40, 10], damping=[2, 0.5]).efforts

    for i, unit in enumerate(np.eye(2)):
        slope = (torques(-1e-6 * unit, 0.0) - torques(1e-6 * unit, 0.0)) / 2e-6
        assert_allclose(ankle.gains_to_motor(*AT, [40, 10])[..., i], slope, atol=1e-6)
        assert_allclose(ankle.gains_to_motor(*AT, [2, 0.5])[..., i], torques(0, -unit), atol=1e-12)


@pytest.mark.parametrize("size", [1e3, 1e308])
def test_torque_and_speed_limits_scale_along_the_command(size):
    ankles = measured(with_motors(SKEWED, max_torque=3.0, max_speed=0.2))
    pushed, driven = ankles.command_effort(size * EFFORTS), ankles.command_velocity(size * EFFORTS)
    for result, values, mapping, bound, flag in (
        (pushed, pushed.efforts, ankle.effort_to_motor, 3.0, Status.MOTOR_TORQUE),
        (driven, driven.velocities, ankle.velocity_to_motor, 0.2, Status.MOTOR_SPEED),
    ):
        free = mapping(*AT, EFFORTS)
        assert_allclose(values, bound * free / abs(free).max(-1, keepdims=True), atol=1e-11)
        assert abs(values).max() <= bound and (result.status == flag).all()


def test_a_velocity_stops_at_the_cone_and_may_always_lead_back():
    ankles, angles = AnkleMap(LEFT_LEG), np.zeros((1, 2))
    for _ in range(1000):
        pose = ankles.observe(angles).poses
        result = ankles.command_velocity([[3.0, 1.0]], horizon=0.05)
        angles = angles + 0.001 * result.velocities
        assert np.cos(pose).prod() >= np.cos(LEFT_LEG.max_tilt)
    assert result.status == Status.CONE and abs(result.velocities).max() < 1e-5
    ankles.observe([ankle.joint_to_motor(LEFT_LEG, 0.7, 0.0)])
    assert abs(ankles.command_velocity([[1.0, 0.0]]).velocities).max() < 1e-9
    assert ankles.command_velocity([[-1.0, 0.0]]).status == Status.OK
    assert abs(ankles.command_velocity([[1e300, 0.0]]).velocities).max() < 1e-9


def test_no_feed_forward_velocity_pushes_past_a_limit():
    assert not AnkleMap(LEFT_LEG).command([[2.0, 0.0]], velocities=1.0).velocities.any()


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_pose_holds_its_own_leg_only(bad):
    ankles = AnkleMap([LEFT_LEG, RIGHT_LEG])
    spoiled = [[0.3, bad], [0.0, 0.0]]
    assert ankles.command(spoiled).status.tolist() == [Status.BAD_COMMAND | Status.NOT_READY, 0]
    ankles.observe(GOOD)
    assert_array_equal(ankles.command(spoiled).angles[0], GOOD[0])
    ankles.observe(-GOOD)  # a held leg does not follow its measurements down
    assert_array_equal(ankles.command(spoiled).angles[0], GOOD[0])
    last = ankles.command(GOOD).angles
    held = ankles.command(spoiled, velocities=1.0, efforts=1.0)
    assert_allclose(held.angles, [last[0], [0, 0]], atol=1e-15)
    assert not held.velocities[0].any() and not held.efforts[0].any() and held.efforts[1].all()


@pytest.mark.parametrize(
    "angles", [[-2.0, 2.0], [2.5, 0.0], [0.1 + 2 * np.pi, 0.0], [1e300, 0.0], [0.0, np.nan]]
)
def test_a_bad_measurement_gives_no_pose_and_brings_damping(angles):
    ankles = AnkleMap([LEFT_LEG, RIGHT_LEG])
    expected = ankles.observe(GOOD).poses
    seen = ankles.observe([angles, GOOD[1]], velocities=[[2.0, -1.0], [0.0, 0.0]])
    assert seen.status.tolist() == [Status.NO_POSE, 0] and np.isnan(seen.poses[0]).all()
    for result in (
        ankles.command_effort(GOOD, fallback_damping=0.5),
        ankles.command_pd(GOOD, stiffness=10, damping=1, fallback_damping=0.5),
    ):
        assert result.status.tolist() == [Status.UNMEASURED, 0]
        assert result.efforts[0].tolist() == [-1.0, 0.5]
    assert not ankles.command_velocity(GOOD).velocities[0].any()
    assert_allclose(ankles.observe(GOOD).poses, expected, atol=1e-14)


@pytest.mark.parametrize("speed", [np.nan, 1e30])
def test_pd_damping_needs_a_believable_velocity(speed):
    ankles = measured(velocities=speed)
    result = ankles.command_pd(-POSES, stiffness=10, damping=1, fallback_damping=1)
    assert (result.status == Status.UNMEASURED).all() and not result.efforts.any()
    assert ankles.command_pd(-POSES, stiffness=10, damping=0).efforts.all()


def test_after_a_refused_pd_command_the_set_point_starts_from_the_foot_again():
    ankles = AnkleMap(with_motors(LEFT_LEG, max_speed=1.0))
    ankles.observe([[0.0, 0.0]])
    ankles.command_pd([[0.3, 0.0]], 9.0, stiffness=10, damping=0)
    refused = ankles.command_pd([[0.3, 0.0]], 0.01, stiffness=-10, damping=0)
    assert refused.status == Status.BAD_COMMAND and not refused.efforts.any()
    ankles.observe([[0.2, 0.2]])
    resumed = ankles.command_pd([[0.3, 0.0]], 0.01, stiffness=10, damping=0)
    assert 0.009 < abs(resumed.angles - 0.2).max() <= 0.01


@pytest.mark.parametrize("gap", ["command", "measurement", "restart"])
def test_after_a_gap_a_position_starts_from_the_foot_again(gap):
    ankles = AnkleMap(with_motors(LEFT_LEG, max_speed=1.0))
    ankles.observe([[0.0, 0.0]])
    sent = ankles.command([[0.4, 0.0]], 9.0).angles
    ankles.observe([[0.0, 0.0]])
    assert_array_equal(ankles.command([[0.4, 0.0]], 0.01).angles, sent)  # lag alone is no gap
    if gap == "command":
        ankles.command([[np.nan, 0.0]], 0.01)
    elif gap == "measurement":
        ankles.observe([[np.nan, 0.0]])
    else:
        ankles.restart()
    ankles.observe(-sent)
    assert abs(ankles.command([[0.4, 0.0]], 0.01).angles + sent).max() == pytest.approx(0.01)


@given(arrays(float, (7, 2, 2), elements=st.floats() | st.floats(-1, 1)), st.booleans())
def test_no_input_gives_an_output_that_is_not_finite_or_over_a_limit(values, well_measured):
    angles, speeds, poses, velocities, efforts, stiffness, damping = values
    ankles = AnkleMap([with_motors(LEFT_LEG, max_torque=5.0, max_speed=4.0), RIGHT_LEG])
    ankles.observe(GOOD)
    ankles.command(GOOD, 0.01)
    ankles.observe(GOOD if well_measured else angles, velocities=speeds)
    extras = {"velocities": velocities, "efforts": efforts}
    results = [
        ankles.command(poses, 0.01, **extras),
        ankles.command_pd(poses, 0.01, stiffness=abs(stiffness), damping=abs(damping), **extras),
        ankles.command_impedance(
            poses, 0.01, stiffness=abs(stiffness), damping=abs(damping), **extras
        ),
        ankles.command_effort(efforts, fallback_damping=3.0),
        ankles.command_velocity(velocities),
    ]
    assert np.isfinite([results[0].angles, results[2].angles]).all()
    assert np.isfinite([results[2].stiffness, results[2].damping]).all()
    for result in results:
        assert np.isfinite([result.velocities, result.efforts]).all()
        assert abs(result.velocities[0]).max() <= 4.0 and abs(result.efforts[0]).max() <= 5.0


def test_a_batch_keeps_one_memory_for_each_robot_and_resets_by_mask():
    ankles = AnkleMap([LEFT_LEG, RIGHT_LEG])
    poses = np.random.default_rng(1).uniform(-1, 1, (3, 4, 2, 2))
    first = ankles.command(poses)
    assert_array_equal(first.angles[2, 1], AnkleMap(ankles.legs).command(poses[2, 1]).angles)
    ankles.reset(where=np.array([False, True, False]))
    held = ankles.command(np.full_like(poses, np.nan))
    assert_array_equal(held.angles[::2], first.angles[::2])
    assert np.isnan(held.angles[1]).all()
    assert ankles.command(np.empty((0, 2, 2))).angles.shape == (0, 2, 2)
    with pytest.raises(LimbworkError, match=r"shape \(\.\.\., 2, 2\)"):
        ankles.command(np.zeros(4))
    with pytest.raises(LimbworkError, match="efforts must broadcast"):
        ankles.command(GOOD, efforts=np.zeros(3))
