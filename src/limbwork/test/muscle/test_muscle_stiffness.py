"""Gravity, fields and endpoint stiffness, each against what a simulation shows."""

import pytest

pytest.importorskip("torch")

import torch

from limbwork.muscle import Arm, endpoint_stiffness, load_arm


def upright(name):
    return load_arm(name).model_copy(update={"gravity": (1.0, -9.81)})


@pytest.mark.parametrize("name", ["desk", "arm26"])
def test_gravity_pulls_down_the_slope_of_the_links_potential_energy(name, fused):
    parameters = upright(name)
    arm, level = (
        Arm(1, dt=1e-3, substeps=1, noise=False, dtype=torch.float64, fused=fused, parameters=each)
        for each in (parameters, name)
    )
    q = arm.q.clone().requires_grad_()
    ends, energy = arm.joint_positions(q)[0], 0
    for i, link in enumerate(parameters.links):
        centre = torch.lerp(ends[i], ends[i + 1], (link.centre or link.length / 2) / link.length)
        energy -= link.mass * centre @ centre.new_tensor(parameters.gravity)
    for each in (arm, level):
        each.step(0)
    pull = arm.mass_matrix(q)[0] @ (arm.qd - level.qd)[0] / 1e-3
    torch.testing.assert_close(pull, -torch.autograd.grad(energy, q)[0][0])


def test_a_field_is_the_force_that_the_tips_velocity_gives(fused):
    field = torch.tensor([[-10.1, -11.2], [3.0, 11.1]], dtype=torch.float64)
    options = {"noise": False, "dtype": torch.float64, "fused": fused}
    whole, by_hand = (
        Arm(1, dt=0.04, substeps=20, **options),
        Arm(1, dt=0.002, substeps=1, **options),
    )
    u = torch.rand(1, 8) / 2
    whole.step(u, field=field)
    for _ in range(20):
        by_hand.step(u, tip_force=field @ by_hand.tip_jacobian()[0] @ by_hand.qd[0])
    torch.testing.assert_close(whole.qd, by_hand.qd, rtol=1e-12, atol=0)


@pytest.mark.parametrize(
    ("parameters", "u"),
    [
        (load_arm(), [0.3, 0.2, 0.3, 0.25, 0.2, 0.2, 0.4, 0.3]),
        (upright("desk"), [0.6, 0.2, 0.3, 0.25, 0.3, 0.2, 0.4, 0.3]),
        (load_arm("arm26"), [0.5, 0.3, 0.2, 0.4, 0.4, 0.4]),
    ],
)
def test_stiffness_is_what_small_pushes_measure(parameters, u):
    options = {"noise": False, "fatigue": False, "dtype": torch.float64}
    arm = Arm(5, dt=1.0, substeps=500, parameters=parameters, **options)
    load = torch.tensor([2.0, -1.0], dtype=torch.float64)
    pushes = 1e-4 * torch.tensor([[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1]], dtype=torch.float64)
    arm.rollout(torch.tensor(u).expand(200, 5, -1), tip_force=load + pushes)
    compliance = (arm.tip()[1:3] - arm.tip()[3:]).T / 2e-4
    stiffness = endpoint_stiffness(arm, tip_force=load)[0]
    torch.testing.assert_close(stiffness, compliance.inverse(), rtol=1e-4, atol=0)


def test_stiffness_grows_with_co_contraction_and_is_differentiable():
    arm = Arm(1, dtype=torch.float64)
    levels = torch.tensor([0.0, 0.2, 0.8], dtype=torch.float64)[:, None].repeat(1, 8)
    q = torch.tensor([0.7, 1.4, 0.1], dtype=torch.float64, requires_grad=True)
    sizes = torch.linalg.eigvalsh(endpoint_stiffness(arm, q, levels))
    assert (sizes[0] > 0).all() and (sizes.diff(dim=0) > 0).all()
    given = q, levels.requires_grad_()
    assert torch.autograd.gradcheck(lambda *x: endpoint_stiffness(arm, *x), given)
