"""Predicted loads when what is said of the ground does not fit the motion."""

from numpy.testing import assert_allclose

from limbwork.kinetics import Surroundings, Touch, joint_forces


def predict(lab, belt=0.0, **ground):
    ground = Surroundings(**ground)
    return joint_forces(lab.model, lab.motion(belt), loads="predict", surroundings=ground)


def test_a_contact_that_is_never_still_bears_nothing(lab):
    result = predict(lab, touches=[Touch("pelvis")])
    assert not result.prediction.heights
    assert_allclose(result.forces.values, predict(lab).forces.values, atol=1e-6)
