"""Running, recording and training any network on a task."""

import pytest

pytest.importorskip("torch")

import torch

from limbwork import LimbworkError
from limbwork.muscle import Arm, Controller, Network, Simulation, load_arm, record, tasks, train
from limbwork.muscle.tasks import Bump, CentreOut, CurlField, GoCue, Hold, Sense, Task

FELT = [Sense(name, 0.02 * (i % 4), 0.01) for i, name in enumerate(tasks.BODY_SENSES)]


def network_for(task, hidden=7):
    sizes = Simulation(task, 1)
    return Network(sizes.observation_size, sizes.action_size, hidden).double()


def controller_for(name, arm="desk"):
    return Controller(load_arm(arm), hidden=7, period=0.02, delay=0.04, task=name).double()


def loss_and_gradients(task, network, *, fused=True, stepwise=False):
    """Of a second run, which starts from a past, in every field of its recording."""
    controller = network if isinstance(network, Controller) else None
    options = {"seed": 1, "controller": controller, "dtype": torch.float64, "fused": fused}
    simulation = Simulation(task, 11, **options)
    hooks = [network.cell.register_forward_hook(lambda *_: None)] if stepwise else []
    simulation.run(network, 2)
    simulation.detach()
    trials, generator = simulation.run(network, 9), torch.Generator().manual_seed(2)
    for hook in hooks:
        hook.remove()
    assert (type(trials.hidden.grad_fn).__name__ == "_LoopBackward") == (fused and not stepwise)
    fields = (getattr(trials, name) for name in ("hidden", "excitation", *tasks.BODY_SENSES))
    loss = sum((each * torch.randn(each.shape, generator=generator)).sum() for each in fields)
    return loss, *torch.autograd.grad(loss, list(network.parameters()))


@pytest.mark.parametrize("arm", ["desk", "arm26"])
@pytest.mark.parametrize("name", [*tasks.NAMES, "every sense"])
def test_the_fused_loop_and_fused_steps_follow_plain_torch(arm, name):
    if name in tasks.NAMES:
        task, network = tasks.named(name, arm=arm), controller_for(name, arm)
    else:
        task = Task(CentreOut(), CurlField(), Bump(earliest=0, latest=0.1), *FELT, arm=arm)
        network = network_for(task)
    plain = loss_and_gradients(task, network, fused=False)
    for stepwise in (False, True):
        found = loss_and_gradients(task, network, stepwise=stepwise)
        for ours, expected in zip(found, plain, strict=True):
            torch.testing.assert_close(
                ours, expected, rtol=0, atol=1e-10 * expected.abs().max().item()
            )


def test_runs_without_a_detach_between_them_are_one_graph():
    task = Task(CentreOut(), duration=0.2)
    network, gradients = network_for(task), []
    for pieces in ([10], [4, 6]):
        simulation = Simulation(task, 3, seed=0, dtype=torch.float64)
        tip = [simulation.run(network, steps) for steps in pieces][-1].tip[-1]
        gradients.append(torch.autograd.grad(tip.sum(), list(network.parameters())))
    torch.testing.assert_close(*gradients, rtol=1e-9, atol=1e-14)


@pytest.mark.parametrize("name", ["reach", "centre-out"])
def test_a_controller_acts_in_a_task_as_it_does_alone(name):
    task = Task(CentreOut(), *[GoCue(0, 0, 0)] * (name == "centre-out"), noise=False)
    controller = controller_for(name)
    controller.delay = 0.08
    trials = record(task, controller)
    arm, memory = Arm(8, noise=False, dtype=torch.float64), None
    for _ in range(250):
        u, memory = controller(arm, trials.goal[-1], memory)
        arm.step(u)
    torch.testing.assert_close(trials.tip[-1], arm.tip(), rtol=0, atol=1e-12)
    torch.testing.assert_close(trials.hidden[-1], memory.hidden, rtol=0, atol=1e-11)
    torch.testing.assert_close(trials.activation[-1], arm.activation, rtol=0, atol=1e-12)
    velocity = (arm.tip_jacobian() @ arm.qd[..., None])[..., 0]
    torch.testing.assert_close(trials.tip_velocity[-1], velocity, rtol=0, atol=1e-11)
    assert trials.times[-1] == 1 and not trials.tip.requires_grad


def test_each_sense_has_its_own_delay_and_noise(fused):
    own = Sense("height", 0.04, read=lambda arm: arm.tip()[:, 1])
    parts = Sense("go", 0.06), Sense("tip", 0.1), Sense("qd", 0.02, noise=0.3), own
    simulation = Simulation(Task(CentreOut(), GoCue(0.1, 0.1, 0), *parts), 300, fused=fused)
    seen = torch.stack([simulation.step(torch.rand(300, 8) / 4) for _ in range(12)])
    trials, at = simulation.recording(), simulation.layout
    assert list(at) == ["target", "go", "tip", "qd", "height"]
    assert seen[:, 0, at["go"]].flatten().tolist() == [0] * 7 + [1] * 5
    assert torch.equal(seen[5:, :, at["tip"]], trials.tip[:-5])
    assert torch.equal(seen[4, :, at["tip"]], trials.start)
    torch.testing.assert_close(seen[2:, :, at["height"]], trials.tip[:-2, :, 1:])
    noise = seen[1:, :, at["qd"]] - trials.qd[:-1]
    assert (noise.std(), noise.mean()) == pytest.approx((0.3, 0), abs=0.01)


def test_a_sense_that_a_part_draws_is_new_in_every_batch_and_sees_the_arm_moved():
    def shifted_cursor(trials):
        shift = trials.labels["shift"] = trials.uniform(0, 1).float()
        Sense("cursor", read=lambda arm: arm.tip()[:, 0] + shift)(trials)

    simulation = Simulation(Task(shifted_cursor), 3)
    for _ in range(2):
        simulation.reset()
        simulation.arm.q = [1.0, 1.0, 0.0]
        expected = simulation.arm.tip()[:, 0] + simulation.labels["shift"]
        torch.testing.assert_close(simulation.observation()[:, 0], expected)


def test_a_field_can_be_learnt():
    def final_tip(matrix):
        simulation = Simulation(
            Task(tasks.ForceField(matrix), duration=0.1), 1, seed=0, dtype=matrix.dtype
        )
        return simulation.run(network).tip[-1]

    network = Network(8, 8, 4).double()
    assert torch.autograd.gradcheck(
        final_tip, torch.eye(2, dtype=torch.float64, requires_grad=True), atol=1e-9
    )


def test_a_force_of_ones_own_acts_and_so_does_moving_the_arm_by_hand(fused):
    def spring(trials):
        trials.forces.append(lambda arm, step: -50 * (arm.tip() - torch.tensor([0.0, 0.4])))

    simulation = Simulation(Task(spring, noise=False), 2, fused=fused)
    arm = Arm(2, dt=0.02, substeps=10, noise=False)
    for step in range(6):
        if step == 3:
            simulation.arm.qd = arm.qd = [1.0, -1.0, 0.0]
        simulation.step(0.1)
        arm.step(0.1, tip_force=-50 * (arm.tip() - torch.tensor([0.0, 0.4])))
    torch.testing.assert_close(simulation.recording().q[-1], arm.q)


@pytest.mark.slow
def test_a_task_a_loss_and_a_network_of_ones_own_train():
    def choice(trials):
        side = (trials.uniform(0, 1) < 0.5) * 2.0 - 1
        trials.goal[..., 0] += 0.05 * side
        trials.cues["side"], trials.labels["side"] = (trials.times[:, None] < 0.1) * side, side

    class Remembering(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.cell, self.out = torch.nn.LSTMCell(9, 16), torch.nn.Linear(16, 8)

        def forward(self, observation, state):
            state = self.cell(observation, state)
            return (self.out(state[0]) - 3).sigmoid(), state

    task = Task(choice, duration=0.6, loss=lambda trials: trials.errors[-10:].mean())
    network = Remembering()
    losses = train(task, network, iterations=150, batch=16, learning_rate=0.02, window=0.6)
    trials = record(task, network, 40)
    assert losses[-5:].mean() < losses[0] / 4 and trials.hidden.shape == (30, 40, 16)
    assert torch.equal((trials.tip[-1, :, 0] - trials.start[:, 0]).sign(), trials.labels["side"])


def test_a_seed_decides_the_trials_and_leaves_the_global_generator_alone():
    task = tasks.named("hold")
    network = network_for(task)
    before = torch.get_rng_state()
    first, again, other = (record(task, network, seed=seed).tip for seed in (1, 1, 2))
    assert torch.equal(first, again) and not torch.equal(first, other)
    assert torch.equal(torch.get_rng_state(), before)


def test_a_task_runs_on_a_device_whose_values_cannot_be_read():
    task = Task(CentreOut(), CurlField(), *FELT, duration=0.04)
    network = network_for(task).to("meta")
    trials = Simulation(task, 3, device="meta", dtype=torch.float64).run(network)
    task.loss(trials).mean().backward()
    assert network.readout.weight.grad.is_meta


def finished():
    simulation = Simulation(Task(duration=0.02), 1)
    simulation.step(0)
    return simulation


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: finished().step(0), "at their end"),
        (lambda: finished().run(Network(8, 8)), "at their end"),
        (lambda: Simulation(Task(), 1).recording(), "no step to record"),
        (lambda: Simulation(Task(), 2).step(torch.ones(2, 9)), r"action must have shape \(2, 8\)"),
        (lambda: Simulation(Task(), 1).run(controller_for("reach")), "controller=it"),
        (lambda: record(Task(Hold()), Network(9, 8)), "9 inputs and 8 outputs.*needs 10 and 8"),
        (lambda: record(Task(), lambda observation, _: observation), r"\(action, hidden\)"),
        (lambda: record(Task(Hold(), GoCue()), controller_for("reach")), "made for target, q"),
        (lambda: record(Task(Hold(), arm="arm26"), controller_for("hold")), "other parameters"),
        (lambda: record(Task(Hold(), period=0.01), controller_for("hold")), "controller's period"),
        (lambda: train(Task(), Network(8, 8).requires_grad_(False)), "no weights to train"),
        (lambda: train(Task(), Network(8, 8), longest_gradient=0), "longest_gradient must"),
        (
            lambda: train(Task(), Network(8, 8), optimiser=torch.optim.SGD([torch.ones(1)])),
            "none of",
        ),
        (lambda: controller_for("reach")(Arm(1), [0, 0.4], go=0), "can't see a go cue"),
        (lambda: train(Task(), Network(8, 8), window=0.03), "window must be"),
        (lambda: train(Task(loss=lambda trials: 1.0), Network(8, 8)), "loss must be a tensor"),
        (lambda: train(Task(Hold(), Bump(1e30)), Network(10, 8)), "blew up"),
        (lambda: record(Task(Hold(), Bump(1e30)), Network(10, 8)), "blew up"),
    ],
)
def test_misuse_is_refused(misuse, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        misuse()
