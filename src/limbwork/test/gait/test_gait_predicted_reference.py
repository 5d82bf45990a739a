"""Predicted loads of real walks, beside their force plates."""

import numpy as np
import pytest

from limbwork import Series, load_model
from limbwork.kinetics import joint_forces
from limbwork.tools import run_id

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")]


@pytest.mark.parametrize(
    ("case", "model", "loads", "belt"),
    [
        ("gait2354", "expected/scaled.osim", "subject01_walk1_grf.mot", 1.15),
        ("rajagopal_walk", "inputs/subject_walk_scaled.osim", "grf_walk.mot", 0),
    ],
)
def test_each_foot_is_within_the_targets(reference, case, model, loads, belt):
    at = reference / "opensim" / case
    files = {"model": at / model, "motion": at / "expected/walk_ik.mot"}
    ours = run_id(**files, loads="predict")
    plates = run_id(**files, loads="auto", load_data=at / "inputs" / loads, cutoff=6)
    known = ~plates.reactions.unmeasured & ~ours.trajectory.ends[:, None]
    apart = (ours.reactions.forces - plates.reactions.forces)[known] / ours.footwork.weight
    assert (100 * np.sqrt(np.mean(apart**2, axis=0)) < (3, 3.5, 1.7)).all()
    assert ours.prediction.belt_speed == pytest.approx(belt, abs=0.03)
    assert not ours.prediction.unexplained.any()


def test_a_humanoid_stands_on_its_soles(reference):
    model = load_model(reference / "urdf/g1/g1_29dof_rev_1_0.urdf", floating_base=True)
    still = Series(np.arange(20) / 100, model.coordinate_names, [model.default_q] * 20)
    result = joint_forces(model, still, loads="predict")
    assert [*result.prediction.predicted] == ["left_ankle_roll_link", "right_ankle_roll_link"]
    np.testing.assert_allclose(
        result.reactions.forces[..., 2], result.footwork.weight / 2, rtol=5e-3
    )
    assert result.residual_moment.max() < 1e-3 * result.footwork.weight  # a millimetre
