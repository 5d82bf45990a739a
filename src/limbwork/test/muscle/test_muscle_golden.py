"""Both paths against the original program's rollouts, gradients and samples."""

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkWarning
from limbwork.muscle import Arm, ik

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")]

VARIANTS = {
    "published": {"force_velocity": "published", "substeps": 1},
    "corrected": {"substeps": 1},
    "halfstep": {},
}


@pytest.fixture(scope="module")
def golden(reference):
    with np.load(reference / "muscle_arm" / "golden.npz") as arrays:
        return {name: torch.from_numpy(arrays[name]) for name in arrays}


def assert_close(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-9)


def released_arm(golden, variant, fused, noise=False):
    arm = Arm(4, noise=noise, dtype=torch.float64, fused=fused, **VARIANTS[variant])
    arm.reset(golden["q0"])
    return arm


def loss_of(golden, tip, qd, activation, pressure):
    miss = (tip - golden["loss_target"]).square().sum(-1)
    effort = 1e-4 * qd.square().sum(-1) + 1e-2 * activation.square().sum(-1)
    return (miss + effort + 0.1 * pressure.square()).mean()


def assert_gradients(golden, variant, loss, u, p_cmd):
    assert_close(loss, golden[f"{variant}_loss_{len(u)}"])
    d_u, d_p_cmd = torch.autograd.grad(loss, (u, p_cmd))
    assert_close(d_u, golden[f"{variant}_grad_u_{len(u)}"])
    assert_close(d_p_cmd, golden[f"{variant}_grad_p_cmd_{len(u)}"])


@pytest.mark.parametrize("variant", VARIANTS)
def test_rollout_and_its_gradients_match(golden, variant, fused):
    u, p_cmd = (golden[name].clone().requires_grad_() for name in ("u", "p_cmd"))
    out = released_arm(golden, variant, fused).rollout(u, p_cmd)
    for name, values in out._asdict().items():
        assert_close(values, golden[f"{variant}_{name}"])
    loss = loss_of(golden, out.tip, out.qd, out.activation, out.pressure)
    assert_gradients(golden, variant, loss, u, p_cmd)


@pytest.mark.parametrize("variant", VARIANTS)
def test_single_steps_and_their_gradients_match(golden, variant, fused):
    u, p_cmd = (golden[name][:100].clone().requires_grad_() for name in ("u", "p_cmd"))
    arm, loss = released_arm(golden, variant, fused), 0
    for t, inputs in enumerate(zip(u, p_cmd, strict=True)):
        assert_close(arm.step(*inputs), golden[f"{variant}_force"][t])
        assert_close(arm.q, golden[f"{variant}_q"][t])
        loss = loss + loss_of(golden, arm.tip(), arm.qd, arm.activation, arm.pressure) / len(u)
    assert_gradients(golden, variant, loss, u, p_cmd)


@pytest.mark.parametrize("variant", ["published", "corrected"])
def test_recorded_draws_give_the_noisy_rollout(golden, variant, fused):
    draws = torch.cat([golden["noise_u"], golden["noise_p"][..., None]], -1)[:, :, None]
    arm = released_arm(golden, variant, fused, noise=True)
    out = arm.rollout(golden["u"][:100], golden["p_cmd"][:100], draws=draws)
    for name in ("q", "activation", "pressure"):
        assert_close(getattr(out, name), golden[f"{variant}_noisy_{name}"])


def test_kinematics_and_rigid_body_terms_match(golden):
    arm = Arm(64, dtype=torch.float64)
    arm.reset(golden["sample_q"])
    assert_close(arm.tip(), golden["sample_tip"])
    assert_close(arm.tip_jacobian(), golden["sample_tip_jacobian"])
    assert_close(arm.joint_positions(), golden["sample_joints"])


def test_the_original_programs_calls_give_its_values(golden):
    arm, q = Arm(4, dtype=torch.float64, gen=torch.Generator()), golden["sample_q"]
    assert_close(arm.tip(q), golden["sample_tip"])
    assert_close(arm.tip_jac(q), golden["sample_tip_jacobian"])
    assert_close(arm.joints(q), golden["sample_joints"])
    assert_close(arm.mass_matrix(q), golden["sample_mass_matrix"])
    assert_close(arm.coriolis(q, golden["sample_qd"]), golden["sample_coriolis"])
    assert_close(ik(arm, golden["ik_target"]), golden["ik_q"])
    with pytest.warns(LimbworkWarning, match="4 of 4 targets are out of the arm's reach"):
        ik(arm, golden["ik_unreachable_target"])


@pytest.mark.parametrize("variant", ["published", "corrected"])
def test_muscle_forces_and_torques_match(golden, variant):
    state = (golden[f"sample_{name}"] for name in ("activation", "q", "qd", "fatigue"))
    torque, force = released_arm(golden, variant, False).muscle_torque(*state)
    assert_close(force, golden[f"{variant}_sample_force"])
    assert_close(torque, golden[f"{variant}_sample_torque"])
