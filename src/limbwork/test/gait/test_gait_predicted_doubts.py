"""Predicted loads when what is said of the ground is wrong, or does not fit the motion."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from limbwork import LimbworkError, Series
from limbwork.formats import ExternalForce
from limbwork.gait import analyse_gait
from limbwork.kinetics import ReactionStream, Surroundings, Touch, joint_forces


def predict(lab, belt=0.0, **ground):
    ground = Surroundings(**ground)
    return joint_forces(lab.model, lab.motion(belt), loads="predict", surroundings=ground)


def test_a_contact_that_is_never_still_bears_nothing(lab):
    result = predict(lab, touches=[Touch("pelvis")])
    assert not result.prediction.heights
    assert_allclose(result.forces.values, predict(lab).forces.values, atol=1e-6)


BELT = 1.2 / 1.1


def test_a_seat_that_the_motion_does_not_need_is_doubted_until_it_has_a_height(lab, said):
    with said("ground-unsure") as messages:
        height = predict(lab, BELT, touches=[Touch("pelvis")]).prediction.heights["pelvis"]
    assert f"pelvis@{height:.2f}" in messages["ground-unsure"]
    result = predict(lab, BELT, touches=[Touch("pelvis", height=0.5)])
    assert_allclose(result.forces.values, predict(lab, BELT).forces.values, atol=1e-6)


def test_a_floor_that_the_feet_hover_over_is_doubted(lab, said):
    floor = predict(lab).prediction.floor_height
    with said("ground-unsure") as messages:
        predict(lab, floor_height=floor - 0.055)
    assert f"stand at {floor:.3f} m" in messages["ground-unsure"]
    for near_or_above in (-0.02, 0.3):
        predict(lab, floor_height=floor + near_or_above)


@pytest.mark.parametrize("given", [BELT - 0.5, BELT + 0.5])
def test_a_belt_speed_that_is_off_is_doubted_before_the_feet_slide(lab, said, given):
    with said("ground-unsure") as messages:
        predict(lab, BELT, belt_speed=given)
    assert "move at 1.09 m/s" in messages["ground-unsure"]


def test_only_loads_that_stay_unknown_are_called_missing(lab, said):
    forces, whole = predict(lab).applied_loads()
    short = Series(whole.times[100:300], whole.names, whole.values[100:300])
    given = {"load_data": short, "fill_steps": True}
    with said("steps-predicted"):
        result = joint_forces(lab.model, lab.motion(), loads=forces, **given)
    assert np.isfinite(result.forces.values).all()
    pushed = [*forces, ExternalForce("torso", "foot_r_torque_")]
    with said("steps-predicted", "loads-missing"):
        result = joint_forces(lab.model, lab.motion(), loads=pushed, **given)
    assert np.isnan(result.forces.values[:99]).any(axis=1).all()


def test_a_foot_that_no_load_names_is_predicted_throughout(lab, said):
    whole = predict(lab)
    (_, right), columns = whole.applied_loads()
    with said("steps-predicted"):
        result = joint_forces(
            lab.model, lab.motion(), loads=[right], load_data=columns, fill_steps=True
        )
    assert result.reactions.predicted[:, 0].all() and not result.reactions.predicted[:, 1].any()
    apart = (result.reactions.forces - whole.reactions.forces)[20:-20, 0, 1]
    assert np.abs(apart).max() < 0.05 * whole.footwork.weight


@pytest.mark.parametrize(
    ("make", "cause"),
    [
        (lambda: Touch.parse("pelvis:1,2"), "not NAME"),
        (lambda: Touch.parse("pelvis@high"), "not NAME"),
        (lambda: Touch.parse("pelvis@nan"), "finite|not NAME"),
        (lambda: Surroundings(belt_speed=40), "in m/s"),
        (lambda: Surroundings(friction=0), "--friction"),
        (lambda: Surroundings(floor_height=np.nan), "--floor-height"),
        (lambda: Surroundings(touches=[Touch("pelvs")]), "pelvis"),
        (lambda: Surroundings(touches=[Touch("foot_r", grips=True)]), "can't grip"),
        (lambda: Surroundings(touches=[Touch("pelvis", np.zeros((300, 3)))]), "limit of 256"),
    ],
)
def test_bad_surroundings_are_named(lab, make, cause):
    with pytest.raises(LimbworkError, match=cause):
        joint_forces(lab.model, lab.motion(), loads="predict", surroundings=make())


def test_settings_that_would_do_nothing_are_refused(lab):
    with pytest.raises(LimbworkError, match="--loads predict or --fill-steps"):
        joint_forces(lab.model, lab.motion(), surroundings=Surroundings(friction=0.5))
    with pytest.raises(LimbworkError, match="--fill-steps to use both"):
        lab.solve(lab.step(0), loads="predict")
    with pytest.raises(LimbworkError, match=r"pelvis@0\.5"):
        ReactionStream(lab.model, surroundings=Surroundings(touches=[Touch("pelvis")]))
    with pytest.raises(LimbworkError, match="need their forces"):
        analyse_gait(predict(lab), events="plates")
