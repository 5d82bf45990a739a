"""The hand-derived backward pass against finite differences and against autograd."""

from functools import partial

import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError
from limbwork.muscle import Arm, load_arm
from limbwork.muscle._coefficients import coefficients

FIELDS = ("q", "qd", "pressure", "activation", "fatigue")


def uniform(low, high, *shape):
    return (low + (high - low) * torch.rand(shape, dtype=torch.float64)).requires_grad_()


def random_case(steps, batch, muscles, joints=3):
    """A state and inputs that pass the joint limits, the muscles' bounds and the clips."""
    state = (
        uniform(-2, 3.5, batch, joints),
        uniform(-8, 8, batch, joints),
        uniform(0, 1, batch),
        uniform(0, 1, batch, muscles),
        uniform(0, 0.5, batch, muscles),
    )
    u, p_cmd = uniform(-0.2, 1.2, steps, batch, muscles), uniform(-0.2, 1.2, steps, batch)
    return *state, u, p_cmd, uniform(-20, 20, steps, batch, 2), uniform(-9, 9, steps, batch, 2, 2)


def randomise(content, muscles, joints, model):
    """Make an arm's file use every key."""
    shared = content.pop("every_muscle")
    if model == "kistemaker":
        del shared["length_slope"]
        shared |= {"rest_length": 0.1, "slack_length": 1.0}
    content["muscles"] = [
        {key: value * (0.5 + torch.rand(1).item()) for key, value in shared.items()}
        | {"name": f"m{i}", "max_force": 90, "moment_arms": (0.03 * torch.randn(joints)).tolist()}
        | {"moment_arm_slopes": (0.005 * torch.randn(joints)).tolist()}
        for i in range(muscles)
    ]
    content["muscles"][0] |= {"max_speed": 0.05, "fatigue_rate": 5.0, "recovery_rate": 2.0}
    links = content["links"][:joints]
    content["links"] = [link | {"centre": 0.04, "inertia": 0.02} for link in links]
    content |= {"muscle_model": model, "gravity": [2.0, -9.0]}


def simulate(case, stepwise=False, **options):
    *state, u, p_cmd, tip_force, field = case
    generator = torch.Generator().manual_seed(1)
    arm = Arm(u.shape[1], generator=generator, **{"dtype": torch.float64} | options)
    for name, value in zip(FIELDS, state, strict=True):
        setattr(arm, name, value)
    if not stepwise:
        return tuple(arm.rollout(u, p_cmd, tip_force=tip_force, field=field))
    rows = []
    for t in range(len(u)):
        force = arm.step(u[t], p_cmd[t], tip_force=tip_force[t], field=field[t])
        rows.append((*(getattr(arm, name) for name in FIELDS), force, arm.tip()))
    return tuple(map(torch.stack, zip(*rows, strict=True)))


def with_gradients(outputs, case):
    generator = torch.Generator().manual_seed(2)
    loss = sum((each * torch.randn(each.shape, generator=generator)).sum() for each in outputs)
    return [each.double() for each in (*outputs, *torch.autograd.grad(loss, case))]


def assert_agree(actual, expected, tolerance):
    for ours, theirs in zip(actual, expected, strict=True):
        torch.testing.assert_close(ours, theirs, rtol=0, atol=tolerance * theirs.abs().max().item())


@pytest.mark.parametrize("stepwise", [False, True])
def test_gradcheck_passes_for_state_and_inputs(fused, stepwise):
    def outputs(*case):
        return simulate(case, stepwise, fused=fused)

    assert torch.autograd.gradcheck(outputs, random_case(2, 1, 8), fast_mode=not fused)


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("stepwise", [False, True])
@pytest.mark.parametrize(
    ("batch", "muscles", "options"),
    [
        (1, 1, {"substeps": 1}),
        (7, 3, {"substeps": 5, "noise": False}),
        (8, 8, {"fatigue": False}),
        (19, 21, {"force_velocity": "published"}),
    ],
)
@pytest.mark.parametrize("joints", [2, 3])
@pytest.mark.parametrize("model", ["linear", "kistemaker"])
def test_the_paths_agree_on_any_arm(arm_file, batch, muscles, options, stepwise, joints, model):
    case = random_case(6, batch, muscles, joints)
    path = arm_file(lambda content: randomise(content, muscles, joints, model))
    plain = simulate(case, fused=False, parameters=path, **options)
    fused = simulate(case, stepwise, fused=True, parameters=path, **options)
    assert_agree(with_gradients(fused, case), with_gradients(plain, case), 1e-11)


@pytest.mark.parametrize("least", [0.0, 0.0005, 0.001, 0.02])
def test_the_paths_agree_on_muscles_that_are_all_but_slack(least):
    case = list(random_case(4, 9, 6, 2))
    case[3], case[5] = uniform(least, least, 9, 6), uniform(0, 0.003, 4, 9, 6)
    both = (simulate(case, fused=fused, parameters="arm26") for fused in (True, False))
    assert_agree(*(with_gradients(outputs, case) for outputs in both), 1e-11)


def test_float32_follows_float64_with_the_same_noise(fused):
    case = random_case(10, 11, 8)
    single = simulate(case, fused=fused, dtype=torch.float32)
    assert {each.dtype for each in single} == {torch.float32}
    assert_agree(with_gradients(single, case), with_gradients(simulate(case), case), 1e-4)


def test_a_wide_rollout_has_the_gradients_of_its_steps():
    case = random_case(7, 2001, 8)  # its backward pass takes two steps at a time for a thread
    by_steps = with_gradients(simulate(case, stepwise=True), case)
    assert_agree(with_gradients(simulate(case), case), by_steps, 1e-12)


@pytest.mark.parametrize("stepwise", [False, True])
def test_any_number_of_threads_gives_the_same_values_and_gradients(stepwise, request):
    request.addfinalizer(partial(torch.set_num_threads, torch.get_num_threads()))
    case, results = random_case(3, 6201, 8), []
    for threads in (1, 2, 3):
        torch.set_num_threads(threads)
        results.append(with_gradients(simulate(case, stepwise), case))
    for result in results[1:]:
        assert_agree(result, results[0], 0)


def test_gradients_reach_a_policy_in_the_loop_across_rollouts_and_resets():
    policy, start = torch.nn.Linear(8, 8, dtype=torch.float64), uniform(0.3, 1, 5, 3)

    def gradients(fused):
        arm = Arm(5, dtype=torch.float64, fused=fused, generator=torch.Generator().manual_seed(1))
        arm.reset(start)
        for t in range(12):
            u = policy(torch.cat([arm.q, arm.qd, arm.tip()], -1)).sigmoid()
            arm.rollout(u.expand(2, 5, 8)) if t % 3 else arm.step(u)
            if t == 6:
                arm.reset(arms=[1, 3])
        return torch.autograd.grad(arm.tip().square().sum(), (start, *policy.parameters()))

    assert_agree(gradients(True), gradients(False), 1e-11)


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("model", ["linear", "kistemaker"])
def test_every_parameter_has_a_true_gradient(arm_file, model):
    arm, case = load_arm(arm_file(lambda x: randomise(x, 8, 3, model))), random_case(2, 6, 8)
    defaults = {k: v for k, v in coefficients(arm)._asdict().items() if v.isfinite().all()}

    def outputs(*scales):
        tensors = {k: v * scale for (k, v), scale in zip(defaults.items(), scales, strict=True)}
        return simulate(case, parameters=arm, tensors=tensors)

    scales = [torch.ones_like(each, requires_grad=True) for each in defaults.values()]
    assert torch.autograd.gradcheck(outputs, scales, fast_mode=True)
    assert all(each.any() for each in with_gradients(outputs(*scales), scales)[-len(scales) :])


@pytest.mark.parametrize("speed", [-0.25, 1 / 7.5, 0.0, 1.0])
def test_gradients_are_finite_at_the_poles_and_corners_of_hills_curve(arm_file, speed):
    lever = {"name": "lever", "max_force": 0.1, "moment_arms": [1, 0, 0]}
    path, gradients = arm_file(lambda content: content.update(muscles=[lever])), []
    for fused in (False, True):
        arm = Arm(1, dt=0.002, substeps=1, dtype=torch.float64, fused=fused, parameters=path)
        qd = torch.tensor([speed, 0, 0], dtype=torch.float64, requires_grad=True)
        arm.reset(qd=qd)
        force = arm.step([0.5], draws=0)
        gradients += torch.autograd.grad(force.sum(), qd)
    assert gradients[0].isfinite().all() and gradients[0][0] < 0
    torch.testing.assert_close(*gradients, rtol=1e-12, atol=0)


def test_an_excitation_of_zero_can_learn_and_a_clipped_one_cannot(fused):
    u = torch.tensor([[0.0, -0.1, 1.0, 1.1, 0, 0, 0, 0]], requires_grad=True)
    Arm(1, noise=False, fused=fused).step(u).sum().backward()
    assert (u.grad[0, :4] > 0).tolist() == [True, False, True, False]


def test_detach_stops_gradients_and_keeps_the_state(fused):
    arm, (early, late) = Arm(2, fused=fused), (uniform(0, 1, 2, 8), uniform(0, 1, 2, 8))
    arm.step(early)
    tip = arm.tip()
    arm.detach()
    torch.testing.assert_close(arm.tip(), tip)
    assert not arm.tip().requires_grad
    arm.step(late)
    arm.tip().sum().backward()
    assert early.grad is None and late.grad.any()


def test_an_input_changed_before_the_backward_pass_is_noticed():
    arm, u = Arm(2, fused=True), torch.rand(2, 8, requires_grad=True) * 0.5
    arm.step(u)
    u.add_(0.1)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        arm.tip().sum().backward()


def test_second_derivatives_are_on_the_plain_path_only():
    u = uniform(0.1, 0.9, 2, 1, 8)

    def forces(u, fused=False):
        return Arm(1, noise=False, dtype=torch.float64, fused=fused).rollout(u).force

    assert torch.autograd.gradgradcheck(forces, u, fast_mode=True)
    with pytest.raises(LimbworkError, match="fused=False"):
        torch.autograd.grad(forces(u, fused=True).sum(), u, create_graph=True)


def test_memory_is_linear_in_steps_and_arms_and_below_the_plain_paths():
    def kept_bytes(fused, steps, batch):
        sizes, arm = {}, Arm(batch, fused=fused)

        def note(tensor):
            sizes[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
            return tensor.detach()

        with torch.autograd.graph.saved_tensors_hooks(note, lambda tensor: tensor):
            for _ in range(steps):
                arm.step(torch.rand(batch, 8, requires_grad=True))
        return sum(sizes.values())

    assert kept_bytes(True, 40, 48) == 12 * kept_bytes(True, 10, 16)
    assert 0 < kept_bytes(True, 10, 16) < kept_bytes(False, 10, 16) / 5
