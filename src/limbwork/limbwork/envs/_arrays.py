"""The environments on NumPy's arrays, single and vectorised."""

from typing import Any

import gymnasium
import numpy as np
import torch
from gymnasium.vector import AutoresetMode, VectorEnv

from limbwork._core import as_finite, as_floats
from limbwork.envs._differentiable import DifferentiableEnv, Info
from limbwork.errors import LimbworkError
from limbwork.muscle.tasks import Task


def _make(task: Task | str, count: int, render_mode: None, changes: Info) -> DifferentiableEnv:
    if render_mode is not None:
        raise LimbworkError("these environments draw nothing; plot the tip that the info holds")
    with torch.random.fork_rng(devices=[]):
        return DifferentiableEnv(task, count, **changes)


def _array(tensor: torch.Tensor) -> Any:
    return tensor.cpu().numpy().copy()


@torch.no_grad()
def _reset(batch: DifferentiableEnv, random: Any, options: Info | None) -> tuple[Any, Info]:
    observation, info = batch.reset(seed=int(random.integers(2**62)), options=options)
    return _array(observation), {key: _array(torch.as_tensor(each)) for key, each in info.items()}


@torch.no_grad()
def _step(batch: DifferentiableEnv, actions: Any) -> tuple[Any, ...]:
    *results, info = batch.step(actions)
    if not results[0].isfinite().all():
        raise LimbworkError("the arm blew up; check the units of its parameters and of the forces")
    return *map(_array, results), {key: _array(each) for key, each in info.items()}


class ArmEnv(gymnasium.Env[Any, Any]):
    """One trial at a time. Its arguments, reward and info are those of `DifferentiableEnv`."""

    def __init__(
        self, task: Task | str = "reach", render_mode: None = None, **changes: Any
    ) -> None:
        self._batch = _make(task, 1, render_mode, changes)
        self.simulation = self._batch.simulation
        self.observation_space = self._batch.single_observation_space
        self.action_space = self._batch.single_action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Begin a new trial."""
        super().reset(seed=seed)
        observation, info = _reset(self._batch, self.np_random, options)
        return observation[0], {key: each[0] for key, each in info.items()}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        """Hold the excitations for one period."""
        action = as_finite("the action", action, self.simulation.action_size)
        observation, reward, _, ended, info = _step(self._batch, action)
        info = {key: each[0] for key, each in info.items()}
        return observation[0], float(reward[0]), False, bool(ended[0]), info


class ArmVectorEnv(VectorEnv[Any, Any, Any]):
    """Many trials in one batch of arms. They end together, and the next step begins new ones."""

    def __init__(
        self,
        num_envs: int = 1,
        task: Task | str = "reach",
        render_mode: None = None,
        **changes: Any,
    ) -> None:
        self._batch = batch = _make(task, num_envs, render_mode, changes)
        self.num_envs, self.simulation = num_envs, batch.simulation
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP, "render_modes": []}
        self.single_observation_space = batch.single_observation_space
        self.single_action_space = batch.single_action_space
        self.observation_space, self.action_space = batch.observation_space, batch.action_space

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        """Begin new trials. One seed serves them all."""
        super().reset(seed=seed)
        observations, info = _reset(self._batch, self.np_random, options)
        return observations, self._with_masks(info)

    def step(self, actions: Any) -> tuple[Any, Any, Any, Any, Info]:
        """Hold the excitations for one period; or, after the trials' end, reset."""
        if self.simulation.done:
            (observations, info), nowhere = self.reset(), np.zeros(self.num_envs, bool)
            return observations, nowhere.astype(observations.dtype), nowhere, nowhere.copy(), info
        actions = as_floats("the actions", actions, self.simulation.action_size)
        if not np.isfinite(actions).all():
            raise LimbworkError("the actions must be finite")
        observations, rewards, terminated, truncated, info = _step(self._batch, actions)
        return observations, rewards, terminated, truncated, self._with_masks(info)

    def _with_masks(self, info: Info) -> Info:
        return info | {f"_{key}": np.ones(self.num_envs, bool) for key in info}
