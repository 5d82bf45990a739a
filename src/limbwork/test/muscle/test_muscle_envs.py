"""The tasks as Gymnasium environments."""

import pytest

pytest.importorskip("torch")
pytest.importorskip("gymnasium")

import gymnasium
import numpy as np
import torch
from gymnasium.utils.env_checker import check_env

from limbwork import LimbworkError
from limbwork.envs import ArmEnv, ArmVectorEnv, DifferentiableEnv
from limbwork.muscle.tasks import CentreOut, Task

IDS = [
    f"limbwork/{name}-v0" for name in ("Reach", "CentreOut", "Hold", "Track", "CurlField", "Write")
]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("arm", ["desk", "arm26"])
@pytest.mark.parametrize("name", IDS)
def test_the_checker_has_nothing_to_say(name, arm):
    check_env(gymnasium.make(name, arm=arm).unwrapped)


def test_a_single_episode_is_that_of_a_vector_of_one():
    single, vector = gymnasium.make(IDS[0]), gymnasium.make_vec(IDS[0], num_envs=1)
    assert isinstance(vector, ArmVectorEnv)
    assert np.array_equal(single.reset(seed=3)[0], vector.reset(seed=3)[0][0])
    for step in range(50):
        action = single.action_space.sample()
        observation, reward, terminated, truncated, info = single.step(action)
        theirs = vector.step(action[None])
        assert np.array_equal(observation, theirs[0][0]) and reward == theirs[1][0] < 0
        assert (terminated, truncated, theirs[3][0]) == (False, step == 49, step == 49)
        assert info["error"] == pytest.approx(np.linalg.norm(info["tip"] - info["goal"]))


def test_a_vector_begins_anew_in_the_step_after_its_end_as_wrappers_expect():
    envs = gymnasium.make_vec(IDS[2], num_envs=5, duration=0.8)
    envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
    first, returns = envs.reset(seed=0)[1]["goal"], []
    for _ in range(2 * 41):
        observations, rewards, _, truncated, info = envs.step(envs.action_space.sample())
        assert observations in envs.observation_space
        returns.append(rewards)
        if truncated.any():
            assert truncated.all() and info["episode"]["l"].tolist() == [40] * 5
            assert info["episode"]["r"] == pytest.approx(np.sum(returns[-40:], 0), rel=1e-5)
    assert not returns[40].any() and not np.array_equal(info["goal"], first)


def test_the_differentiable_forms_return_has_a_true_gradient():
    envs = DifferentiableEnv(Task(CentreOut(), duration=0.08), 2, dtype=torch.float64)

    def returned(gains):
        (observation, _), total, ended = envs.reset(seed=0), 0, torch.tensor(False)
        while not ended.all():
            observation, reward, _, ended, _ = envs.step((observation @ gains).sigmoid())
            total = total + reward
        return total

    gains = 0.3 * torch.randn(10, 8, dtype=torch.float64)
    assert torch.autograd.gradcheck(returned, gains.requires_grad_(), fast_mode=True, atol=1e-8)


@pytest.mark.parametrize(
    ("misuse", "complaint"),
    [
        (lambda: ArmEnv("reech"), "Did you mean 'reach'"),
        (lambda: ArmEnv(render_mode="human"), "draw nothing"),
        (lambda: ArmEnv().step(np.full(8, np.nan)), "must be finite"),
        (lambda: ArmEnv().step(np.zeros(6)), r"shape \(8,\)"),
        (lambda: ArmVectorEnv(2).step(np.full((2, 8), np.inf)), "must be finite"),
        (lambda: ArmVectorEnv(2).reset(options={"reset_mask": [1, 0]}), "not reset_mask"),
        (lambda: ArmEnv(loss=lambda x: x.errors.mean()), r"\(steps, trials\)"),
        (lambda: ArmEnv(loss=lambda x: x.errors[-10:]), "by the recording's times"),
        (lambda: ArmEnv(loss=lambda x: x.errors.cumsum(0)), "that step alone"),
    ],
)
def test_misuse_is_refused(misuse, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        misuse()
