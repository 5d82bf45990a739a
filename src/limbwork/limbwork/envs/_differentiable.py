"""Gymnasium's calls on a batch of tensors, with gradients."""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from gymnasium.vector.utils import batch_space
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import Loss, Simulation, tasks

IDS = {f"limbwork/{name.title().replace('-', '')}-v0": name for name in tasks.NAMES}

Info = dict[str, Any]


class DifferentiableEnv:
    """A vector environment whose observations and rewards are differentiable in the actions.

    All its trials end at once, and `reset` begins new ones. The reward is minus the task's loss.

    Args:
        task: A `Task`, the name of one, or an environment's id.
        num_envs: How many trials run side by side.
        dtype: float32 or float64.
        device: torch's default if None.
        changes: Arguments of `Task`, such as ``arm``.

    Attributes:
        simulation: The `Simulation` behind it, with the arm and the observation's layout.
    """

    def __init__(
        self,
        task: tasks.Task | str = "reach",
        num_envs: int = 1,
        *,
        dtype: torch.dtype = torch.float32,
        device: torch.device | str | None = None,
        **changes: Any,
    ) -> None:
        if not isinstance(task, tasks.Task):
            task = tasks.named(IDS.get(task, task))
        self.simulation = Simulation(task.replace(**changes), num_envs, dtype=dtype, device=device)
        if not isinstance(self.simulation.task.loss, Loss):
            _check_loss(self.simulation.task, dtype, device)
        self.num_envs, real = num_envs, np.float64 if dtype == torch.float64 else np.float32
        largest = float(np.finfo(np.float32).max)
        sizes = (self.simulation.observation_size,), (self.simulation.action_size,)
        self.single_observation_space = Box(-largest, largest, sizes[0], real)
        self.single_action_space = Box(0.0, 1.0, sizes[1], real)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Tensor, Info]:
        """The first observations, and as info the "tip", its "goal" and the trials' labels."""
        if options:
            raise LimbworkError(
                f"reset takes no options, so not {', '.join(options)}; the task's parts say how "
                "trials begin, and all begin together"
            )
        observation = self.simulation.reset(seed)
        info = {"tip": self.simulation.arm.tip(), "goal": self.simulation.goal}
        return observation, info | self.simulation.labels

    def step(self, actions: Any) -> tuple[Tensor, Tensor, Tensor, Tensor, Info]:
        """Observations, rewards, terminated (never), truncated (at the end), and info.

        The info holds the "tip", its "goal" and the "error" between them, in metres.
        """
        observation = self.simulation.step(actions)
        now = self.simulation.recording()
        loss = self.simulation.task.loss(now)
        ended = torch.full_like(loss[0], self.simulation.done, dtype=torch.bool)
        info = {"tip": now.tip[0], "goal": now.goal[0], "error": now.errors[0]}
        return observation, -loss[0], torch.zeros_like(ended), ended, info


@torch.no_grad()
def _check_loss(task: tasks.Task, dtype: torch.dtype, device: Any) -> None:
    """A reward sees one step, so a loss that looks across steps would silently be another."""
    whole, apart = (Simulation(task, 2, seed=0, dtype=dtype, device=device) for _ in range(2))
    losses = []
    while not whole.done:
        whole.step(0.1)
        apart.step(0.1)
        losses.append(task.loss(apart.recording()))
    loss = task.loss(whole.recording())
    shapes = [getattr(each, "shape", None) for each in (loss, losses[0])]
    if shapes != [(task.steps, 2), (1, 2)] or not torch.allclose(loss, torch.cat(losses), 1e-3):
        raise LimbworkError(
            "as a reward, the task's loss must have the shape (steps, trials), and each row follow "
            "from that step alone; choose steps by the recording's times, not by their index"
        )
