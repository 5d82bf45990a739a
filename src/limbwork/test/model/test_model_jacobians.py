"""The Jacobians of points and of the centre of mass, by finite differences at unusual joints."""

import numpy as np
import pytest
from model_samples import BIOMOD, OSIM, URDF, joint, osim_arm
from numpy.testing import assert_allclose

from limbwork import LimbworkError, kinematics
from limbwork.formats import parse_model

TEXTS = [URDF, BIOMOD, OSIM, osim_arm(joint("BallJoint", "upper", "lower", "abc"))]


@pytest.mark.parametrize("text", TEXTS, ids=["mimic", "quaternion", "curves", "ball"])
@pytest.mark.parametrize("floating", [False, True])
def test_jacobians_give_the_rates_of_the_positions(text, floating):
    model = parse_model(text, floating_base=floating).reduced()
    q, rates = np.random.default_rng(0).uniform(-1, 1, (2, 5, len(model.coordinates)))
    qd = kinematics.speeds_from_rates(model, q, rates, 0 * rates)[0][..., None]
    ends = q + 1e-6 * np.array([-rates, rates])

    before, after = kinematics.center_of_mass(model, ends)
    velocity = kinematics.center_of_mass_jacobian(model, q) @ qd
    assert_allclose(velocity[..., 0], (after - before) / 2e-6, atol=1e-7)

    where = {"marker": model.marker_names[-1], "point": (0.1, 0.2, 0.3)}
    before, after = kinematics.point_pose(model, ends, **where)
    change = (after - before) / 2e-6
    spin = change[:, :3, :3] @ kinematics.point_pose(model, q, **where)[:, :3, :3].swapaxes(1, 2)
    twist = np.stack([change[:, :3, 3], spin[:, [2, 0, 1], [1, 2, 0]]], axis=1)
    axes = kinematics.body_poses(model, q, "upper")[:, :3, :3]
    for frame, expected in ("world", twist), ("upper", twist @ axes):
        velocity = kinematics.point_jacobian(model, q, **where, frame=frame) @ qd
        assert_allclose(velocity.reshape(5, 2, 3), expected, atol=1e-7)
    marker = kinematics.point_pose(model, q, marker=where["marker"])
    assert_allclose(marker[:, :3, 3], kinematics.marker_positions(model, q)[:, -1])


def test_a_point_must_be_named_once_and_rightly():
    model = parse_model(OSIM)
    for arguments, reason in [
        ({}, "either a body or a marker"),
        ({"body": "lower", "marker": "tip"}, "either a body or a marker"),
        ({"marker": "tpi"}, "Did you mean 'tip'"),
        ({"body": "lower", "frame": "local"}, "unknown body or frame 'local'"),
        ({"body": "lower", "point": (1, 2)}, "three finite numbers"),
    ]:
        with pytest.raises(LimbworkError, match=reason):
            kinematics.point_jacobian(model, model.default_q, **arguments)
