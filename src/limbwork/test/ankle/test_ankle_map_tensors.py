"""`AnkleMap` on tensors. Those that want a gradient take the torch operations, as on a GPU."""

import copy
import subprocess
import sys

import numpy as np
import pytest
from ankle_calls import (
    COMMANDS,
    LIMITED,
    MIXED,
    PAIR,
    arguments,
    assert_follows_the_kernels,
    calls,
    converted,
    step,
)
from ankle_legs import LEGS, assert_legal
from numpy.testing import assert_allclose, assert_array_equal

from limbwork import LimbworkError
from limbwork.ankle import AnkleMap, Status

torch = pytest.importorskip("torch")

every_command = pytest.mark.parametrize("method", COMMANDS)
EVERY_FLAG = sum(Status)


def with_graph(values):
    return torch.tensor(values, requires_grad=values.dtype == float)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(3))
def test_sequences_follow_the_kernels_on_different_legs_with_finite_gradients(seed):
    assert assert_follows_the_kernels(MIXED, with_graph, 8, seed, 30) == EVERY_FLAG


@pytest.mark.slow
@pytest.mark.parametrize("leg", LEGS.values(), ids=LEGS)
def test_one_leg_follows_the_kernels_and_its_commands_are_legal(leg):
    assert assert_follows_the_kernels([leg], with_graph, 20, seed=1, length=25)
    poses = np.random.default_rng(0).normal(0, 1, (5000, 1, 2))
    ankles, expected = AnkleMap(leg), AnkleMap(leg).command(poses)
    sent = ankles.command(with_graph(poses))
    assert_array_equal(sent.status, expected.status)
    assert_allclose(sent.poses.detach(), expected.poses, atol=1e-12)
    assert_legal(leg, sent.poses.detach().numpy(), sent.angles.detach().numpy())
    assert not ankles.command(sent.poses).status.any()


@pytest.mark.slow
def test_the_memory_passes_between_arrays_and_both_kinds_of_tensor():
    rng = np.random.default_rng(0)
    ours, kernels = AnkleMap(PAIR), AnkleMap(PAIR)
    for method in ["observe", "command", "command", "command_pd", "command_pd"] * 6:
        given = arguments(method, PAIR, (3, 2, 2), rng)
        kinds = [np.array, torch.tensor, with_graph]
        mixed = {k: converted({k: v}, rng.choice(kinds))[k] for k, v in given.items()}
        with torch.set_grad_enabled(bool(rng.random() < 0.7)):
            angles = torch.as_tensor(getattr(ours, method)(**mixed).angles).detach()
        assert_allclose(angles, getattr(kernels, method)(**given).angles, atol=1e-8)


@pytest.mark.slow
@every_command
def test_gradients_match_finite_differences_on_the_limits_too(method):
    legs = [*LIMITED, LEGS["all"]]
    reading, order = calls(method, legs, 6, with_graph)
    leaves = [x for x in (*reading.values(), *order.values()) if torch.is_tensor(x)]
    outputs = step(AnkleMap(legs), method, reading, order)
    assert outputs[-1].any() and not outputs[-1].all()
    rng = torch.Generator().manual_seed(0)
    weights = [torch.randn(x.shape, dtype=x.dtype, generator=rng) for x in outputs[:-1]]

    def losses(outputs):
        return sum((w * x).sum(-1) for w, x in zip(weights, outputs, strict=False))

    losses(outputs).sum().backward()
    for leaf in leaves:
        for column in (0, 1):
            kept, sides = leaf.detach().clone(), []
            with torch.no_grad():  # so the differences are those of the kernels
                for nudge in (1e-4, -1e-4):
                    leaf[..., column] += nudge
                    sides.append(losses(step(AnkleMap(legs), method, reading, order)))
                    leaf.copy_(kept)
            assert_allclose(leaf.grad[..., column], (sides[0] - sides[1]) / 2e-4, 1e-3, 1e-3)


@pytest.mark.slow
def test_a_bad_value_costs_no_gradient_but_its_own():
    gradients = []
    for spoiled in (np.nan, 0.0):
        poses, gain = with_graph(np.full((2, 1, 2), 0.1)), with_graph(np.array(40.0))
        ankles = AnkleMap(LEGS["cone"])
        ankles.observe(torch.tensor([[[0.1, 0.0]], [[torch.nan, 0.0]]]))
        sent = ankles.command(poses, velocities=spoiled, efforts=spoiled)
        pd = ankles.command_pd(poses, stiffness=gain, damping=0.0)
        (sent.angles[..., 0].sum() + pd.efforts[..., 0].sum()).backward()
        gradients.append([*poses.grad.flatten(), gain.grad])
    assert gradients[0] == gradients[1] and all(gradients[0])


def test_an_overflow_is_a_bad_command_and_spoils_no_shared_gradient():
    angles, gain = with_graph(np.full((2, 1, 2), 0.1)), with_graph(np.array(2.0))
    ankles, stiffness = AnkleMap(LEGS["cone"]), np.array([[[40.0]], [[1e308]]])
    ankles.observe(angles, velocities=1.0)
    law = {"stiffness": stiffness, "damping": gain, "limit_targets": False}
    sent = ankles.command_impedance(np.full((2, 1, 2), 9.0), **law)
    sent.efforts.sum().backward()
    assert sent.status.flatten().tolist() == [0, Status.BAD_COMMAND]
    assert 0 < gain.grad.abs() < np.inf and angles.grad[0].all() and not angles.grad[1].any()


@pytest.mark.slow
def test_remembered_commands_carry_no_graph():
    ankles, first, second = AnkleMap(PAIR), *(with_graph(np.full((2, 2), 0.3)) for _ in "12")
    ankles.observe(torch.tensor([[0.0, 0.0], [0.7, -4.0]]))
    ankles.command(first, 0.01)
    sent = ankles.command(second, 0.01)
    sent.angles.sum().backward()
    assert (sent.status & Status.MOTOR_SPEED).all() and first.grad is None and second.grad.any()


@pytest.mark.slow
@every_command
@pytest.mark.parametrize("graph", [False, True])
def test_float32_gives_float32_and_the_statuses_of_float64(method, graph):
    def single(values):
        return torch.tensor(values, dtype=torch.float32, requires_grad=graph)

    ours = step(AnkleMap(PAIR), method, *calls(method, PAIR, 20, single))
    expected = step(AnkleMap(PAIR), method, *calls(method, PAIR, 20, np.float32))
    assert [x.dtype for x in ours] == [torch.float32] * (len(ours) - 1) + [torch.int64]
    for values, wanted in zip(ours, expected, strict=True):
        assert_allclose(values.detach(), wanted, 1e-7, 1e-8)


@pytest.mark.slow
@every_command
def test_no_value_leaves_its_device(method):
    """The meta device holds no data, so it refuses any read from the host."""
    ankles = AnkleMap(PAIR)
    given = calls(method, PAIR, 3, lambda x: torch.empty(x.shape, device="meta"))
    assert {each.device.type for each in step(ankles, method, *given)} == {"meta"}
    ankles.reset(where=torch.empty(2, dtype=torch.int64, device="meta"))
    ankles.restart(where=torch.empty(3, dtype=torch.bool, device="meta"))


@pytest.mark.slow
def test_torch_compile_takes_a_step_whole():
    ankles, given = AnkleMap(PAIR), calls("command_impedance", PAIR, 3, torch.tensor)
    step(ankles, "command_impedance", *given)
    twin = copy.deepcopy(ankles)
    whole = torch.__version__ >= "2.5"  # the one before can't trace an exception that is caught
    compiled = torch.compile(step, backend="eager", fullgraph=whole)
    for _ in range(2):
        expected = step(twin, "command_impedance", *given)
        for ours, wanted in zip(
            compiled(ankles, "command_impedance", *given), expected, strict=True
        ):
            assert_allclose(ours, wanted, atol=1e-9)


def test_a_simulator_may_reset_first_and_step_in_inference_mode():
    ankles, robots = AnkleMap(LEGS["cone"]), torch.tensor([2, 3])
    ankles.reset(where=robots)
    with torch.inference_mode():
        ankles.observe(torch.zeros(4, 1, 2))
    ankles.reset(where=robots)
    status = ankles.command_effort(with_graph(np.ones((4, 1, 2)))).status
    assert status.flatten().tolist() == [0, 0, Status.UNMEASURED, Status.UNMEASURED]


@pytest.mark.parametrize(("robots", "shape"), [(0, (0, 2, 2)), (1, (2, 2)), (6, (2, 3, 2, 2))])
@pytest.mark.parametrize("convert", [torch.tensor, with_graph])
def test_any_batch_shape_comes_back(robots, shape, convert):
    given = calls("command", PAIR, robots, lambda x: convert(x.reshape(shape)))
    *values, status = step(AnkleMap(PAIR), "command", *given)
    assert {each.shape for each in values} == {shape} and status.shape == shape[:-1]


def test_what_does_not_fit_is_refused_and_the_memory_is_kept():
    ankles, poses = AnkleMap([LEGS["cone"]] * 2), torch.zeros(3, 2, 2)
    ankles.observe(poses)
    for call, message in [
        (lambda: ankles.command(torch.zeros(3, 4)), r"poses must have shape \(..., 2, 2\)"),
        (lambda: ankles.command(poses, efforts=torch.zeros(3)), "efforts must broadcast"),
        (lambda: ankles.command(poses + 1j), "poses must be an array of real"),
        (lambda: ankles.command_pd(poses, stiffness=None, damping=1), "stiffness must be"),
        (lambda: ankles.command(poses, -1.0), "dt must be"),
        (lambda: ankles.reset(where=torch.tensor([3])), "where must index"),
        (lambda: ankles.reset(where=torch.ones(4, dtype=torch.bool)), "where must index"),
    ]:
        with pytest.raises(LimbworkError, match=message):
            call()
    assert not ankles.command_effort(poses).status.any()


@pytest.mark.slow
def test_arrays_import_no_torch():
    code = "from limbwork.ankle import *; AnkleMap(LEFT_LEG).command([[0, 0]]); import sys"
    subprocess.run([sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules"], check=True)
