"""On a CUDA device, the torch paths give the CPU's values and gradients."""

import sys
from pathlib import Path

import pytest

import limbwork
from limbwork import ankle

sys.path.append(str(Path(__file__).with_name("ankle")))
import ankle_calls

torch = pytest.importorskip("torch")
pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")
both_types = pytest.mark.parametrize(
    ("dtype", "share"), [(torch.float64, 1e-9), (torch.float32, 1e-3)]
)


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


@both_types
def test_the_arm(dtype, share):
    def roll_out(u):
        arm = limbwork.muscle.Arm(u.shape[1], noise=False, dtype=dtype, device=u.device)
        arm.rollout(u)
        return arm.q, arm.qd, arm.tip()

    u = 0.2 * torch.rand(50, 16, 8, dtype=dtype, generator=torch.Generator().manual_seed(0))
    assert_alike(roll_out, u, share)


@both_types
def test_a_network_in_a_task(dtype, share):
    task = limbwork.muscle.tasks.named("curl-field", arm="arm26", duration=0.4)

    def run(gains):
        simulation = limbwork.muscle.Simulation(task, 16, seed=0, dtype=dtype, device=gains.device)
        trials = simulation.run(lambda seen, _: ((seen @ gains - 3).sigmoid(), None))
        return trials.tip, trials.force

    gains = 0.3 * torch.randn(8, 6, dtype=dtype, generator=torch.Generator().manual_seed(0))
    assert_alike(run, gains, share)


@both_types
def test_the_ankle(dtype, share):
    def there_and_back(poses):
        leg = ankle.LEFT_LEG
        pitch, roll, _ = ankle.clamp_pose(leg, *poses)
        angles = ankle.joint_to_motor(leg, pitch, roll)
        torques = ankle.effort_to_motor(leg, pitch, roll, [1.0, 2.0])
        return *angles, *ankle.motor_to_joint(leg, *angles), torques

    poses = 0.5 * torch.randn(2, 4096, dtype=dtype, generator=torch.Generator().manual_seed(0))
    assert_alike(there_and_back, poses, share)


def on_gpu(values):
    return torch.tensor(values, device="cuda")


def test_the_map_follows_the_robots_kernels():
    for seed in range(5):
        flags = ankle_calls.assert_follows_the_kernels(ankle_calls.MIXED, on_gpu, 64, seed)
        assert flags == sum(ankle.Status)


@both_types
@pytest.mark.parametrize("method", ankle_calls.COMMANDS)
def test_the_maps_gradients(method, dtype, share):
    def control(angles):
        given = ankle_calls.calls(method, legs, 256, angles.new_tensor)
        given[0]["angles"] = angles
        return ankle_calls.step(ankle.AnkleMap(legs), method, *given)[:6]

    legs = ankle_calls.PAIR
    reading, _ = ankle_calls.calls(method, legs, 256, lambda x: torch.tensor(x, dtype=dtype))
    assert_alike(control, reading["angles"], max(share, 1e-6))


@pytest.mark.parametrize("method", ankle_calls.COMMANDS)
def test_a_cuda_graph_replays_the_map_with_its_memory(method):
    def tick(ankles, given, fallen, ids):
        ankles.reset(where=ids)
        ankles.restart(where=fallen)
        return ankle_calls.step(ankles, method, *given)

    legs = ankle_calls.PAIR
    ours, kernels, graph = ankle.AnkleMap(legs), ankle.AnkleMap(legs), torch.cuda.CUDAGraph()
    fixed = ankle_calls.calls(method, legs, 64, on_gpu)
    fixed[1] |= {"damping": 2.0} if "damping" in fixed[1] else {}
    where = torch.arange(64, device="cuda") % 5 == 0, on_gpu([1, 7])
    tick(ours, fixed, *where)
    with torch.cuda.graph(graph):
        results = tick(ours, fixed, *where)
    ours.reset()
    for seed in range(4):
        drawn = ankle_calls.calls(method, legs, 64, torch.tensor, seed)
        for kept, new in zip(fixed, drawn, strict=True):
            for name, value in kept.items():
                if torch.is_tensor(value):
                    value.copy_(new[name])
                else:
                    new[name] = value
        graph.replay()
        expected = tick(kernels, drawn, *(each.cpu() for each in where))
        for values, wanted in zip(results, expected, strict=True):
            torch.testing.assert_close(values.cpu(), wanted, rtol=1e-8, atol=1e-8)
