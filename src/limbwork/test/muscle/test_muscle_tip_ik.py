"""Joint angles for a position of the tip."""

import math

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError
from limbwork.muscle import Arm, _skeleton
from limbwork.muscle._coefficients import coefficients


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_every_posture_inside_the_limits_is_reached(dtype):
    arm = Arm(5000, dtype=dtype)
    links = coefficients(arm.parameters, dtype)
    shares = (1.2 * torch.rand(5000, 3, dtype=dtype) - 0.1).clamp(0, 1)  # some on the limits
    arm.reset(torch.lerp(links.lower, links.upper, shares))
    solution = arm.solve_tip(arm.tip(), wrist=arm.q[:, 2])
    assert solution.reached.all()
    assert ((links.lower <= solution.q) & (solution.q <= links.upper)).all()
    torch.testing.assert_close(solution.tip, arm.tip())


@pytest.mark.parametrize("elbow", [{}, {"lower": -3.5, "upper": 1.7}])
def test_no_posture_comes_nearer_to_a_target_out_of_reach(arm_file, elbow):
    path = arm_file(lambda content: content["links"][1].update(elbow))
    arm = Arm(1, dtype=torch.float64, parameters=path)
    links, shares = coefficients(arm.parameters), torch.linspace(0, 1, 150).double()
    grid = torch.lerp(links.lower, links.upper, torch.cartesian_prod(shares, shares, shares[:1]))
    grid[:, 2] = 0.25
    targets = torch.cat([1.6 * torch.rand(300, 2).double() - 0.8, torch.zeros(1, 2)])
    nearest = torch.cdist(targets, _skeleton.tip_position(links, grid)).amin(-1)
    solution = arm.solve_tip(targets)
    assert (solution.error <= nearest + 1e-9).all()
    assert ((links.lower <= solution.q) & (solution.q <= links.upper)).all()
    assert not solution.reached[nearest > 0.02].any() and solution.reached.any()
    torch.testing.assert_close((solution.tip - targets).norm(dim=-1), solution.error)


def test_the_reference_targets(reference):
    arm = Arm(1, dtype=torch.float64)
    with np.load(reference / "muscle_arm" / "golden.npz") as golden:
        np.testing.assert_allclose(arm.solve_tip(golden["ik_target"]).q, golden["ik_q"], atol=1e-9)
        assert not arm.solve_tip(golden["ik_unreachable_target"]).reached.any()


def test_odd_targets():
    arm = Arm(1, dtype=torch.float64)
    solution = arm.solve_tip([[[math.nan, 0], [math.inf, 0], [0, 1e300], [0.1, 0.4]]], wrist=9)
    assert solution.reached.tolist() == [[False, False, False, True]]
    assert solution.q[0, :2].isnan().all() and (solution.q[0, 2:, 2] == 1.1).all()
    assert arm.solve_tip([0.1, 0.4]).q.shape == (3,)
    with pytest.raises(LimbworkError, match=r"shape \(\.\.\., 2\)"):
        arm.solve_tip([0.1, 0.4, 0.0])


def test_each_arm_solves_with_its_own_lengths():
    arm = Arm(2, tensors={"length": torch.tensor([[0.3, 0.26, 0.1], [0.2, 0.2, 0.1]])})
    assert arm.solve_tip([0.0, 0.6]).reached.tolist() == [True, False]
