"""On a CUDA device, the torch paths give the CPU's values and gradients."""

import pytest

import limbwork
from limbwork import ankle

torch = pytest.importorskip("torch")
pytestmark = [
    pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device"),
    pytest.mark.parametrize(("dtype", "share"), [(torch.float64, 1e-9), (torch.float32, 1e-3)]),
]


def assert_alike(compute, inputs, share):
    """The results of `compute` and their gradient, each to a share of its largest value."""
    found = []
    for device in ("cpu", "cuda"):
        leaf = inputs.to(device, copy=True).requires_grad_()
        results = compute(leaf)
        assert {each.device.type for each in results} == {device}
        sum(each.square().sum() for each in results).backward()
        found.append([each.detach().cpu() for each in (*results, leaf.grad)])
    for on_cpu, on_gpu in zip(*found, strict=True):
        assert 0 < on_cpu.abs().max() < torch.inf
        assert (on_gpu - on_cpu).abs().max() <= share * on_cpu.abs().max()


def test_the_arm(dtype, share):
    def roll_out(u):
        arm = limbwork.muscle.Arm(u.shape[1], noise=False, dtype=dtype, device=u.device)
        arm.rollout(u)
        return arm.q, arm.qd, arm.tip()

    u = 0.2 * torch.rand(50, 16, 8, dtype=dtype, generator=torch.Generator().manual_seed(0))
    assert_alike(roll_out, u, share)


def test_the_ankle(dtype, share):
    def there_and_back(poses):
        leg = ankle.LEFT_LEG
        pitch, roll, _ = ankle.clamp_pose(leg, *poses)
        angles = ankle.joint_to_motor(leg, pitch, roll)
        torques = ankle.effort_to_motor(leg, pitch, roll, [1.0, 2.0])
        return *angles, *ankle.motor_to_joint(leg, *angles), torques

    poses = 0.5 * torch.randn(2, 4096, dtype=dtype, generator=torch.Generator().manual_seed(0))
    assert_alike(there_and_back, poses, share)
