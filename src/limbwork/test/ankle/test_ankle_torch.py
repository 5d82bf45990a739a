"""Tensors give what arrays give, with exact gradients."""

import numpy as np
import pytest
from ankle_legs import LEGS, SKEWED
from numpy.testing import assert_allclose, assert_array_equal

from limbwork import LimbworkError, LimbworkWarning, ankle

torch = pytest.importorskip("torch")

every_leg = pytest.mark.parametrize("leg", LEGS.values(), ids=LEGS)
RAW = np.random.default_rng(0).normal(0, 0.6, (2, 300))
RAW[:, :4] = [[0, np.pi, 0, 1e30], [0, np.pi, -2, -1e30]]
STATICS = [
    ankle.velocity_to_motor,
    ankle.velocity_to_joint,
    ankle.effort_to_motor,
    ankle.effort_to_joint,
    ankle.gains_to_motor,
]


def pipeline(leg, pitch, roll):
    pitch, roll, _ = ankle.clamp_pose(leg, pitch, roll)
    angles = ankle.joint_to_motor(leg, pitch, roll)
    poses = ankle.motor_to_joint(leg, *angles)
    statics = [function(leg, pitch, roll, [1.0, 2.0]) for function in STATICS]
    return pitch, roll, *angles, *poses, ankle.jacobian(leg, pitch, roll), *statics


@every_leg
def test_tensors_match_arrays(leg):
    tensors = torch.tensor(RAW)
    assert_array_equal(ankle.clamp_pose(leg, *tensors)[2], ankle.clamp_pose(leg, *RAW)[2])
    for ours, expected in zip(pipeline(leg, *tensors), pipeline(leg, *RAW), strict=True):
        assert_allclose(ours, expected, rtol=1e-8, atol=1e-10)


@every_leg
def test_float32_stays_float32_and_has_finite_gradients(leg):
    poses = torch.tensor(RAW, dtype=torch.float32, requires_grad=True)
    results = pipeline(leg, *poses)
    for ours, expected in zip(results[:6], pipeline(leg, *RAW), strict=False):
        assert ours.dtype == torch.float32
        assert_allclose(ours.detach(), expected, atol=2e-4)
    sum(result.sum() for result in results).backward()
    assert poses.grad.isfinite().all()


@pytest.mark.slow
@every_leg
def test_gradients_match_finite_differences_inside_and_on_the_limits(leg):
    poses = torch.tensor(RAW[:, 4:40], requires_grad=True)
    assert torch.autograd.gradcheck(lambda x: pipeline(leg, *x), poses, fast_mode=True, rtol=1e-4)


def test_one_bad_row_spoils_no_other_and_no_gradient():
    angles = torch.tensor([[-2.0, 0.1], [2.0, 0.1]], dtype=torch.float64, requires_grad=True)
    with pytest.warns(LimbworkWarning, match="fit no pose"):
        pitch, _ = ankle.motor_to_joint(ankle.LEFT_LEG, *angles)
    pitch[1].backward()
    assert pitch.isnan().tolist() == [True, False] and angles.grad.isfinite().all()
    with pytest.warns(LimbworkWarning, match="reach"):
        sum(ankle.joint_to_motor(ankle.LEFT_LEG, angles[0] * 0.4, -0.8)).sum().backward()
    assert angles.grad.isfinite().all()


@pytest.mark.slow
def test_no_value_leaves_its_device():
    """The meta device holds no data, so it refuses any read from the host."""
    results = pipeline(LEGS["all"], *torch.empty(2, 7, 3, device="meta"))
    assert {(each.device.type, each.shape[:2]) for each in results} == {("meta", (7, 3))}


@pytest.mark.slow
def test_torch_compile_takes_the_mapping_whole():
    def step(poses):
        pitch, roll, _ = ankle.clamp_pose(leg, *poses)
        return ankle.motor_to_joint(leg, *ankle.joint_to_motor(leg, pitch, roll))[0]

    leg, poses = LEGS["cone"], torch.tensor(RAW)
    expected = step(poses)
    compiled = torch.compile(step, backend="eager", fullgraph=True)
    assert_allclose(compiled(poses), expected, atol=1e-14)


def test_shapes_that_do_not_fit_are_refused():
    with pytest.raises(LimbworkError, match="broadcast"):
        ankle.jacobian(SKEWED, torch.zeros(2), torch.zeros(3))
    with pytest.raises(LimbworkError, match="efforts must have shape"):
        ankle.effort_to_motor(SKEWED, 0.0, 0.0, torch.zeros(3))
