"""PD targets are limited joint by joint, and impedance drives give the same torque."""

from dataclasses import replace

import numpy as np
import pytest
from ankle_legs import LEGS, SKEWED, with_motors
from numpy.testing import assert_allclose, assert_array_equal

from limbwork import ankle
from limbwork.ankle import LEFT_LEG, AnkleMap, Status

every_leg = pytest.mark.parametrize("leg", LEGS.values(), ids=LEGS)
GAINS = {"stiffness": [40, 10], "damping": [2, 0.5]}


def standing(leg, poses, speeds=0.0):
    """A map that has measured these poses, and the motor angles."""
    angles = np.stack(ankle.joint_to_motor(leg, *np.moveaxis(poses, -1, 0)), -1)
    ankles = AnkleMap(leg)
    ankles.observe(angles, velocities=speeds)
    return ankles, angles


def at_joints(leg, poses, torques):
    return ankle.effort_to_joint(leg, *np.moveaxis(poses, -1, 0), torques)


def by_drives(result, angles, speeds):
    spring = result.stiffness * (result.angles - angles)
    return spring + result.damping * (result.velocities - speeds) + result.efforts


@pytest.mark.parametrize("limited", [True, False])
def test_a_roll_target_past_its_limit_leaves_the_pitch_torque_alone(limited):
    leg, poses = replace(LEFT_LEG, roll_limits=np.radians([-15, 15])), np.tile([-0.2, 0], (3, 1, 1))
    targets = [[[-0.25, roll]] for roll in (0, 0.4, 0.8)]
    result = standing(leg, poses)[0].command_pd(
        targets, stiffness=40, damping=0, limit_targets=limited
    )
    rolls = np.radians([0, 15, 15]) if limited else np.array([0, 0.4, 0.8])
    assert_allclose(
        at_joints(leg, poses, result.efforts)[:, 0].T, [[-2] * 3, 40 * rolls], atol=1e-12
    )
    assert result.status[:, 0].tolist() == [0, *[Status.BOX * limited] * 2]


@every_leg
@pytest.mark.parametrize("max_speed", [None, 2.0])
@pytest.mark.parametrize("joint", [0, 1])
def test_no_target_or_velocity_of_one_joint_changes_the_others_torque(leg, max_speed, joint):
    leg, rng = with_motors(leg, max_speed=max_speed), np.random.default_rng(0)
    poses = rng.uniform(-0.15, 0.15, (40, 1, 2)).repeat(20, 1)[..., None, :]
    ankles, _ = standing(leg, poses, 0.3)
    for _ in range(30):
        targets, velocities = rng.normal(0, [[[[[0.6]]]], [[[[3.0]]]]], (2, *poses.shape))
        for each in (targets, velocities):
            each[..., joint] = each[:, :1, :, joint]
        result = ankles.command_pd(targets, 0.05, velocities=velocities, **GAINS)
        torques = at_joints(leg, poses, result.efforts)[..., joint]
        assert np.ptp(torques, axis=1).max() < 1e-11


@every_leg
def test_a_legal_target_is_kept_and_no_target_leaves_its_joints_range(leg):
    targets = np.random.default_rng(1).normal(0, 0.7, (3000, 1, 2))
    legal = AnkleMap(leg).command(targets)
    ankles, _ = standing(leg, np.zeros_like(targets))
    result, inside = ankles.command_pd(targets, **GAINS), legal.status == 0
    assert_array_equal(result.poses[inside], targets[inside])
    assert_array_equal(result.angles[inside], legal.angles[inside])
    assert_array_equal(result.status != 0, (result.poses != targets).any(-1))
    rim = ankle.edge(leg, np.linspace(0, 2 * np.pi, 50_001))
    reached = [result.poses.min((0, 1)), result.poses.max((0, 1))]
    assert_allclose(reached, [rim.min(1), rim.max(1)], atol=3e-3)


def test_a_target_velocity_lasts_through_a_ramp_that_goes_its_way():
    poses = np.zeros((1, 2))
    ankles, _ = standing(with_motors(LEFT_LEG, max_speed=4.0), poses)
    result = ankles.command_pd([[0.1, 0.1]], 0.0, velocities=[1.0, -1.0], **GAINS)
    assert result.status == Status.MOTOR_SPEED
    assert_allclose(at_joints(LEFT_LEG, poses, result.efforts), [[2, 0]], atol=1e-12)


@every_leg
def test_at_the_edge_of_the_workspace_only_a_legal_target_pulls(leg):
    around = np.linspace(0, 2 * np.pi, 90)
    poses = ankle.edge(leg, around).T[:, None]
    result = standing(leg, poses)[0].command_pd(9 * np.sign(poses), **GAINS)
    assert_allclose(AnkleMap(leg).command(result.poses).poses, result.poses, atol=1e-9)


def test_a_target_right_on_a_limit_is_legal():
    leg = replace(LEFT_LEG, roll_limits=(-0.2, 0.3))
    targets = np.array([[[leg.max_tilt, 0]], [[0, 0.3]], [[0, -0.2]]])
    assert not standing(leg, 0 * targets)[0].command_pd(targets, **GAINS).status.any()


@every_leg
@pytest.mark.parametrize("max_torque", [None, 4.0])
def test_the_drives_own_loops_and_the_feed_forward_add_up_to_the_pd_law(leg, max_torque):
    leg, rng = with_motors(leg, max_torque=max_torque), np.random.default_rng(2)
    poses = rng.uniform(-0.15, 0.15, (500, 1, 2))
    targets, velocities, efforts, speeds = rng.normal(0, 0.4, (4, *poses.shape))
    ankles, angles = standing(leg, poses, speeds)
    command = {"velocities": velocities, "efforts": efforts, **GAINS}
    result = ankles.command_impedance(targets, **command)
    torques = by_drives(result, angles, speeds)
    assert_allclose(torques, ankles.command_pd(targets, **command).efforts, atol=1e-11)
    assert abs(result.efforts).max() <= (max_torque or np.inf)
    assert min(result.stiffness.min(), result.damping.min()) >= 0
    assert not AnkleMap(leg).observe(result.angles).status.any(), "the drives' angles are a pose"

    free, at = result.status == 0, (leg, poses[..., 0], poses[..., 1])
    law = np.multiply([40, 10], targets - poses) + efforts
    law += np.multiply([2, 0.5], velocities - ankle.velocity_to_joint(*at, speeds))
    assert free.sum() > 20
    assert_allclose(at_joints(leg, poses, torques)[free], law[free], atol=1e-11)
    for name, gains in GAINS.items():
        diagonal = np.diagonal(ankle.gains_to_motor(*at, gains), axis1=-2, axis2=-1)
        assert_allclose(getattr(result, name)[free], diagonal[free], rtol=1e-12)


def test_impedance_drives_get_only_damping_and_never_a_nan_after_a_fault():
    ankles, command = AnkleMap(SKEWED), {**GAINS, "fallback_damping": 0.7}
    blind = ankles.command_impedance([[0.1, 0.1]], **command)
    ankles.observe(blind.angles + 0.1, velocities=0)
    refused = ankles.command_impedance([[np.nan, 0.1]], **command)
    ankles.observe([[np.nan, 0]])
    lost = ankles.command_impedance([[0.1, 0.1]], **command)
    assert_allclose([refused.angles, lost.angles], [blind.angles + 0.1] * 2)
    assert [blind.status, refused.status] == [Status.UNMEASURED, Status.BAD_COMMAND]
    for result in (blind, refused, lost):
        assert not np.any([result.stiffness, result.velocities, result.efforts])
        assert result.damping.tolist() == [[0.7, 0.7]]
