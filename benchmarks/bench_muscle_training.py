"""A whole training iteration beside MotorNet's, on the same task and network, on one thread.

The task is MotorNet's RandomTargetReach: the six-muscle arm reaches between random postures for one
second, in steps of 10 ms, from its target, its tip and its muscles' lengths and speeds. The network
is one GRU layer with a sigmoid read-out. An iteration draws its trials, runs them, takes the L1
miss back through them, clips the gradient and takes Adam's step. MotorNet integrates in its default
one step for each action; Limbwork takes five, and adds noise to the excitations.
"""

from collections.abc import Callable
from typing import Any

import harness  # isort: skip
import motornet
import numpy as np
import torch
from torch import Tensor

from limbwork.envs import ArmVectorEnv
from limbwork.muscle import Network, Simulation
from limbwork.muscle.tasks import RandomReach, Sense, Task

SENSES = Sense("tip", 0.05), Sense("muscle_length", 0.02), Sense("muscle_speed", 0.02)
TASK = Task(RandomReach(), *SENSES, arm="arm26", period=0.01, duration=1.0)


def iteration(network: torch.nn.Module, misses: Callable[[], Tensor]) -> Callable[[], None]:
    optimiser = torch.optim.Adam(network.parameters(), 1e-3)

    def iterate() -> None:
        optimiser.zero_grad()
        misses().abs().sum(-1).mean().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        optimiser.step()

    return iterate


def ours(network: torch.nn.Module, batch: int) -> Callable[[], None]:
    simulation = Simulation(TASK, batch)

    def misses() -> Tensor:
        simulation.reset()
        trials = simulation.run(network)
        return trials.tip - trials.goal

    return iteration(network, misses)


def their_task(**options: bool) -> Any:
    arm = motornet.effector.RigidTendonArm26(motornet.muscle.RigidTendonHillMuscle())
    delays = {"vision_delay": 0.05, "proprioception_delay": 0.02}
    return motornet.environment.RandomTargetReach(arm, **delays, **options)


def theirs(network: torch.nn.Module, batch: int) -> Callable[[], None]:
    task = their_task()

    def misses() -> Tensor:
        (observation, info), hidden, tips = task.reset(options={"batch_size": batch}), None, []
        for _ in range(TASK.steps):
            action, hidden = network(observation, hidden)
            observation, *_, info = task.step(action)
            tips.append(info["states"]["fingertip"])
        return torch.stack(tips) - info["goal"]

    return iteration(network, misses)


@torch.no_grad()
def episode_seconds(environment: Any, batch: int, **options: Any) -> float:
    """Through Gymnasium's interface, on NumPy's arrays, as in reinforcement learning."""
    actions = np.random.default_rng(0).random((TASK.steps, batch, 6), np.float32)

    def episode() -> None:
        environment.reset(**options)
        for action in actions:
            environment.step(action)

    return harness.seconds_per_call(episode, 2.0)


def main() -> None:
    torch.set_num_threads(1)
    torch.manual_seed(0)
    for batch, hidden, least in ((32, 32, 10), (64, 64, 10), (64, 128, 10), (512, 128, None)):
        case = f"batch {batch}, {hidden} units"
        peers, own = (motornet.policy.PolicyGRU(16, hidden, 6, "cpu") for _ in range(2))
        peer = harness.seconds_per_call(theirs(peers, batch), 4.0)
        fused = harness.seconds_per_call(ours(Network(16, 6, hidden), batch), 2.0)
        stepped = harness.seconds_per_call(ours(own, batch), 2.0)
        harness.compare(f"an iteration, {case}", fused, "MotorNet", peer, least)
        harness.compare(f"the same with MotorNet's module, {case}", stepped, "MotorNet", peer, None)
    for batch in (1, 64):
        peer = episode_seconds(
            their_task(differentiable=False), batch, options={"batch_size": batch}
        )
        seconds = episode_seconds(ArmVectorEnv(batch, TASK), batch)
        harness.compare(f"an episode in Gymnasium, batch {batch}", seconds, "MotorNet", peer, 1)


if __name__ == "__main__":
    main()
