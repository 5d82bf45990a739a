"""Rotor inertia through couplers and at every kind of joint. Random trees check the plain case."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from model_samples import OSIM, URDF, joint, osim_arm
from numpy.testing import assert_allclose

from limbwork import LimbworkError, dynamics
from limbwork.formats import parse_model
from limbwork.model import Coordinate, Coupler, Function

BALL = osim_arm(joint("BallJoint", "upper", "lower", "abc"))


@pytest.mark.parametrize("text", [URDF, OSIM], ids=["mimic", "curve"])
def test_a_followers_rotor_obeys_lagranges_equation(text):
    bare = parse_model(text)
    geared = pickle.loads(
        pickle.dumps(bare.with_armature({"shoulder": 0.3, "elbow": 0.5}).reduced())
    )
    q, qd, qdd = np.random.default_rng(0).normal(size=(3, 9, 1))

    def inertia(at, step=1e-4):
        ratios = (bare.expand(at + step) - bare.expand(at - step)) / (2 * step)
        return ratios**2 @ [[0.3], [0.5]]

    added = inertia(q) * qdd + (inertia(q + 1e-4) - inertia(q - 1e-4)) / 4e-4 * qd**2
    tau = dynamics.inverse_dynamics(geared, q, qd, qdd)
    assert_allclose(tau - dynamics.inverse_dynamics(bare.reduced(), q, qd, qdd), added, atol=1e-6)
    matrices = dynamics.mass_matrix(geared, q) - dynamics.mass_matrix(bare.reduced(), q)
    assert_allclose(matrices[:, 0], inertia(q), atol=1e-6)
    assert_allclose(dynamics.inverse_dynamics(geared, q[0], qd[0], qdd[0]), tau[0])
    assert_allclose(dynamics.forward_dynamics(geared, q, qd, tau), qdd)


def test_a_curved_rotor_follows_its_leader_into_a_second_reduction():
    once = parse_model(OSIM).with_armature({"elbow": 0.5}).reduced()
    coupler = Coupler("shoulder", "motor", Function.linear(2.0, 0.1))
    twice = replace(once, coordinates=[*once.coordinates, Coordinate("motor")], couplers=[coupler])
    expected = 4 * dynamics.mass_matrix(once, [0.7])
    assert_allclose(dynamics.mass_matrix(twice.reduced(), [0.3]), expected)


def test_at_an_opensim_ball_joint_it_goes_with_the_speeds():
    bare, added = parse_model(BALL), [0.0, 0.1, 0.2, 0.3]
    geared = bare.with_armature(dict(zip(bare.dof_names, added, strict=True)))
    q, qd, qdd = np.random.default_rng(0).uniform(-1, 1, (3, 4))
    tau = dynamics.inverse_dynamics(bare, q, qd, qdd) + added * qdd
    assert_allclose(dynamics.inverse_dynamics(geared, q, qd, qdd), tau)
    assert_allclose(dynamics.mass_matrix(geared, q), dynamics.mass_matrix(bare, q) + np.diag(added))


def test_one_number_is_for_the_driven_joints_alone():
    for model in parse_model(URDF, floating_base=True), parse_model(BALL):
        geared = model.with_armature(0.1).coordinates
        assert {each.name: each.armature for each in geared if each.armature} == {"shoulder": 0.1}


def test_bad_armatures_get_reasons():
    model = parse_model(URDF, floating_base=True)
    for armature, reason in [
        ({"elbo": 1}, "Did you mean 'elbow'"),
        ({"root_qw": 1}, "Valid: root_vx"),
        ({"elbow": -1}, "armature of 'elbow' is -1"),
        (np.nan, "armature of 'shoulder' must be finite"),
        ([0.1, 0.2], r"must be finite and have shape \(\)"),
    ]:
        with pytest.raises(LimbworkError, match=reason):
            model.with_armature(armature)
    with pytest.raises(LimbworkError, match="'root_qw' has no speed"):
        replace(model, coordinates=[replace(each, armature=1) for each in model.coordinates])
