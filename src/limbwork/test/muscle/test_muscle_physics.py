"""Physical claims, which need no reference data."""

import math
import warnings

import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkWarning
from limbwork.muscle import Arm, _skeleton, load_arm
from limbwork.muscle._coefficients import coefficients
from limbwork.muscle._stability import longest_stable_step

DESK_ARM = coefficients(load_arm())
MINUTE = 15_000  # steps


def quiet_arm(batch, **options):
    return Arm(batch, **{"noise": False, "fatigue": False, "dtype": torch.float64} | options)


def random_postures(count):
    return torch.lerp(DESK_ARM.lower, DESK_ARM.upper, torch.rand(count, 3, dtype=torch.float64))


def energy(q, qd):
    """From each rod's own motion, and not from the mass matrix."""
    spin, links = qd.cumsum(-1), _skeleton.link_vectors(DESK_ARM, q)
    sweep = spin[..., None] * torch.stack([-links[..., 1], links[..., 0]], -1)
    centre = sweep.cumsum(-2) - sweep / 2
    motion = DESK_ARM.mass * (centre.square().sum(-1) + (DESK_ARM.length * spin) ** 2 / 12)
    beyond = q - q.clamp(DESK_ARM.lower, DESK_ARM.upper)
    springs = DESK_ARM.stiffness * (q - DESK_ARM.rest) ** 2 + DESK_ARM.limit_stiffness * beyond**2
    return (motion + springs).sum(-1) / 2


def test_a_free_swing_conserves_energy_to_first_order(arm_file, fused):
    path = arm_file(lambda content: [link.update(damping=0) for link in content["links"]])
    errors = []
    for substeps in (2, 4, 8):
        arm = quiet_arm(1, substeps=substeps, parameters=path, fused=fused)
        arm.reset([1.2, 1.0, -0.2], qd=[1.0, -2.0, 1.0])
        start, out = energy(arm.q, arm.qd), arm.rollout(torch.zeros(100, 1, 8))
        errors.append((energy(out.q, out.qd) / start - 1).abs().max().item())
    assert errors[0] < 0.02
    assert [errors[0] / errors[1], errors[1] / errors[2]] == pytest.approx([2, 2], rel=0.05)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_a_minute_of_full_co_contraction_settles(dtype):
    arm = quiet_arm(16, dtype=dtype, fatigue=True)
    arm.reset(random_postures(16))
    out = arm.rollout(torch.ones(MINUTE, 16, 8), 1.0)
    assert all(each.isfinite().all() for each in out)
    assert out.qd[-250:].abs().max() < 1e-3
    assert (out.q[-1] - DESK_ARM.rest).abs().max() < 1e-3


@pytest.mark.parametrize("hold", [1, 100])
def test_a_minute_of_random_excitation_stays_finite_and_so_do_its_gradients(hold):
    u = torch.rand(MINUTE // hold, 8, 8, requires_grad=True)
    out = Arm(8).rollout(u.repeat_interleave(hold, 0))
    assert all(each.isfinite().all() for each in out)
    assert out.qd.abs().max() < 50 and 0 <= out.activation.min() <= out.activation.max() <= 1
    out.tip.square().mean().backward()
    assert u.grad.isfinite().all()


def test_activation_pressure_and_fatigue_reach_their_steady_states():
    arm = quiet_arm(1, fatigue=True, dt=2.0, substeps=1000)
    out = arm.rollout(torch.full((2000, 1, 8), 0.5), 0.25)
    assert (out.activation[-1, 0, 0], out.pressure[-1, 0]) == pytest.approx((0.5, 0.25))
    assert out.fatigue[-1, 0, 0] == pytest.approx(0.003 / (0.003 + 0.0012))


def test_a_muscle_is_weaker_shortening_than_lengthening(fused):
    def flexor_forces(**options):
        arm = quiet_arm(2, dt=0.001, substeps=1, fused=fused, **options)
        arm.reset(qd=[[5, 0, 0], [-5, 0, 0]])
        arm.activation = 1
        return arm.step(1)[:, 0].tolist()

    hill = [800 * 0.85 / 1.6, 800 * (1.5 - 0.5 / 2.125)]
    assert flexor_forces() == pytest.approx(hill)
    with pytest.warns(LimbworkWarning, match="stronger as it shortens"):
        assert flexor_forces(force_velocity="published") == pytest.approx(hill[::-1])


def test_a_force_at_the_tip_is_balanced_by_the_joints_springs():
    arm, force = quiet_arm(1, dt=0.4, substeps=200), torch.tensor([1.1, 0.7], dtype=torch.float64)
    arm.rollout(torch.zeros(300, 1, 8), tip_force=force)
    springs = DESK_ARM.stiffness * (arm.q - DESK_ARM.rest)
    torch.testing.assert_close(force @ arm.tip_jacobian(), springs)
    assert springs.abs().min() > 0.01


def test_inputs_are_clipped(fused):
    wild = torch.tensor([-1, 7, -math.inf, math.inf, 0.5, 1e30, 0, 1]).expand(20, 1, 8)
    ours = quiet_arm(1, fused=fused).rollout(wild, 3.0)
    torch.testing.assert_close(ours, quiet_arm(1, fused=fused).rollout(wild.clamp(0, 1), 1.0))


def test_nan_shows_in_its_own_arm_alone(fused):
    arm, u = Arm(9, fused=fused), torch.rand(9, 8)
    u[8, 2] = math.nan
    arm.step(u)
    assert arm.tip().isnan().all(-1).tolist() == [False] * 8 + [True]
    arm.reset(arms=arm.q.isnan().any(-1))
    assert arm.step(0.1).isfinite().all()


def test_noise_has_its_size_and_its_memory():
    arm = Arm(4000, dt=0.002, substeps=1, dtype=torch.float64)
    pressure = arm.rollout(torch.zeros(60, 4000, 8), 0.5).pressure
    commands = pressure[:-1] + pressure.diff(dim=0) * 0.015 / 0.002
    assert commands[-1].std() / 0.5 == pytest.approx(0.06, rel=0.05)
    assert commands[-2:].corrcoef()[0, 1] == pytest.approx(math.exp(-2 / 15), abs=0.02)


def test_a_relaxed_muscle_never_turns_subnormal():
    arm = Arm(1, fused=True)
    arm.activation = 1
    activation = arm.rollout(torch.zeros(2000, 1, 8)).activation
    assert activation[activation > 0].min() > torch.finfo().tiny and activation[-1].max() == 0


def test_the_tip_is_right_after_many_turns():
    arm = quiet_arm(999, dt=1e-6, fused=True)
    arm.q[:] = random_postures(999) * torch.tensor([400, 1, 1])
    out = arm.rollout(torch.zeros(1, 999, 8))
    torch.testing.assert_close(out.tip, _skeleton.tip_position(DESK_ARM, out.q), rtol=0, atol=1e-15)


def test_a_step_too_long_is_reported_with_one_that_works():
    with pytest.warns(LimbworkWarning, match=r"4 ms is too long.*substeps=2") as caught:
        chattering = quiet_arm(1, substeps=1)
    assert caught[0].message.code == "unstable-step"
    assert caught[0].message.values["substeps"] == 2
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        longest = quiet_arm(1, dt=longest_stable_step(load_arm()), substeps=1)
    for arm, settles in ((chattering, False), (longest, True)):
        arm.reset(DESK_ARM.rest + 0.01)
        speeds = arm.rollout(torch.ones(2000, 1, 8)).qd[-100:]
        assert (speeds.abs().max() < 1e-3) == settles


@pytest.mark.parametrize(
    "edit",
    [
        lambda content: content["every_muscle"].update(rise_time=0.001),
        lambda content: content["links"][2].update(mass=0.05),
        lambda content: content.update(limit_stiffness=1e4),
    ],
)
def test_the_longest_step_depends_on_the_arm(arm_file, edit):
    with pytest.warns(LimbworkWarning, match="too long"):
        Arm(1, parameters=arm_file(edit))
