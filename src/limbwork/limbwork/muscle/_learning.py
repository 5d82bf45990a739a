"""Running any network through a task: to record it, and to train it by backpropagation."""

import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments
from limbwork.muscle._controller import Controller
from limbwork.muscle._recording import Recording
from limbwork.muscle._simulation import Policy, Simulation
from limbwork.muscle.tasks import Task

_REMEDY = "check the units of its parameters and forces, and that the network gives numbers"


def record(task: Task, network: Policy, trials: int = 8, *, seed: int = 0) -> Recording:
    """The hidden activity, the muscles and the motion in so many trials, without gradients.

    ``network`` is a `Controller`, or any ``action, hidden = network(observation, hidden)``. The arm
    takes the precision and the device of its weights.
    """
    with torch.no_grad():
        recording = _simulation(task, network, trials, seed).run(network)
    if not recording.q[-1].isfinite().all():
        raise LimbworkError(f"the arm blew up; {_REMEDY}")
    return recording


@torch.enable_grad()
def train(
    task: Task,
    network: Any,
    *,
    iterations: int = 400,
    batch: int = 64,
    learning_rate: float = 0.01,
    optimiser: torch.optim.Optimizer | None = None,
    window: float | None = None,
    longest_gradient: float | None = 0.1,
    seed: int = 0,
    progress: bool = False,
    watch: Callable[[Recording], object] | None = None,
) -> Floats:
    """Lower the mean of the task's loss, and return that of each iteration, (iterations,).

    Args:
        task: Every batch of trials is drawn anew.
        network: A torch module, as `record` takes it.
        iterations: Steps of the optimiser.
        batch: Trials in each.
        learning_rate: Adam's, at its peak between a short warm-up and a slow fall to 0.
        optimiser: One of your own, in place of that.
        window: Seconds of a trial in each iteration, for trials too long for one; all if None.
            The loss then sees one window at a time.
        longest_gradient: A longer one is cut to this norm; None cuts none.
        seed: Of the trials and the noise.
        progress: Whether to show a progress bar.
        watch: Called with each iteration's `Recording`, after its step.
    """
    iterations = _arguments.as_count("iterations", iterations)
    weights = [each for each in _weights(network) if each.requires_grad]
    if not weights:
        raise LimbworkError("the network has no weights to train; try network.requires_grad_()")
    _arguments.as_number("learning_rate", learning_rate, 0)
    longest = math.inf
    if longest_gradient is not None:
        longest = _arguments.as_number("longest_gradient", longest_gradient, 1e-12)
    stepped = (
        (each for group in optimiser.param_groups for each in group["params"])
        if optimiser
        else weights
    )
    if set(map(id, stepped)).isdisjoint(map(id, weights)):
        raise LimbworkError("the optimiser holds none of the network's weights; give it those")
    simulation = _simulation(task, network, batch, seed)
    steps = None if window is None else _arguments.whole_ratio(window, task.period)
    if window is not None and not steps:
        raise LimbworkError(f"window must be a multiple of the period, {task.period:g} s")
    stepper = optimiser or torch.optim.Adam(weights, learning_rate, betas=(0.9, 0.99))
    losses = np.empty(iterations)
    pause = 0.1 if sys.stderr.isatty() else 10  # s; a log needs few lines
    bar = tqdm(range(iterations), "training", disable=not progress, mininterval=pause)
    for iteration in bar:
        if simulation.done:
            simulation.reset()
        trials = simulation.run(network, steps)
        loss = task.loss(trials)
        if not getattr(loss, "requires_grad", False):
            raise LimbworkError("the loss must be a tensor that follows from the Recording's own")
        loss = loss.mean()
        stepper.zero_grad()
        loss.backward()
        if not torch.nn.utils.clip_grad_norm_(weights, longest).isfinite():
            cause = (
                "the loss's slope is not finite" if trials.q.isfinite().all() else "the arm blew up"
            )
            raise LimbworkError(f"{cause} in iteration {iteration + 1}; {_REMEDY}")
        if optimiser is None:
            stepper.param_groups[0]["lr"] = learning_rate * schedule((iteration + 0.5) / iterations)
        stepper.step()
        simulation.detach()
        losses[iteration] = loss.item()
        bar.set_postfix_str(f"loss {losses[iteration]:.3g}", refresh=False)
        if watch:
            with torch.no_grad():
                watch(trials)
    return losses


def schedule(done: float) -> float:
    """A short warm-up, then half a cosine."""
    return min(1.0, done / 0.05) * (1 + math.cos(math.pi * done)) / 2


def _weights(network: Policy) -> list[Tensor]:
    return list(network.parameters()) if isinstance(network, torch.nn.Module) else []


def _simulation(task: Task, network: Policy, batch: int, seed: int) -> Simulation:
    like = next(iter(_weights(network)), torch.empty(0))
    controller = network if isinstance(network, Controller) else None
    return Simulation(
        task, batch, seed=seed, controller=controller, dtype=like.dtype, device=like.device
    )
