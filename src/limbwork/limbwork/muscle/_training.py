"""Training a reaching controller by backpropagation through the arm."""

import math
import numbers
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor
from tqdm import tqdm

from limbwork._core import Floats, PathLike
from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments, _physics
from limbwork.muscle._arm import Arm
from limbwork.muscle._controller import Controller, Memory
from limbwork.muscle._parameters import ArmParameters, as_parameters
from limbwork.muscle._stability import longest_stable_step

_PERIOD = 0.02  # s between decisions
_ARM_STEP, _LONGEST_SUBSTEP = 0.004, 0.002  # s, the arm's defaults
_REACH_TIME, _MOVE_TIME = 1.0, 0.6  # s: a whole reach; until a miss costs in full
_REACHES_IN_A_ROW = 4  # so that it learns to start from the end of a reach, too
_HOLDING_SHARE = 0.2  # of later reaches keep their target, so that it learns to stay
_MOST_FATIGUE = 0.3
_EFFORT_COST, _SPEED_COST = 0.02, 2e-4  # in metres of miss
_LEARNING_RATE, _LONGEST_GRADIENT = 0.015, 0.1
_TEST_REACHES = 1000


@dataclass(frozen=True, eq=False)
class Training:
    """A trained controller, and how it does on reaches that it has never seen, with noise on.

    Attributes:
        controller: The result.
        history: (iterations,) m, the mean miss at the end of each iteration's reaches.
        times: (steps,) s since the start of a test reach.
        targets: (reaches, 2) m.
        tips: (steps, reaches, 2) m.
        activations: (steps, muscles) in the first test reach.
    """

    controller: Controller
    history: Floats
    times: Floats
    targets: Floats
    tips: Floats
    activations: Floats

    @property
    def errors(self) -> Floats:
        """(reaches,) m from the tip to the target at the end of each test reach."""
        return np.linalg.norm(self.tips[-1] - self.targets, axis=-1)


def train_controller(
    parameters: ArmParameters | PathLike | None = None,
    *,
    iterations: int = 400,
    batch: int = 128,
    hidden: int = 64,
    delay: float = 0.04,
    seed: int = 0,
    progress: bool = False,
) -> Training:
    """Train on reaches between random postures, with noise and fatigue, and then test.

    Args:
        parameters: An arm from `load_arm`, or its file; the desk arm if None.
        iterations: Steps of the optimiser.
        batch: Reaches in each.
        hidden: Units in the recurrent layer.
        delay: Seconds by which feedback is late, a multiple of 0.02.
        seed: The same seed gives the same controller. torch's global generator is left alone.
        progress: Whether to show a progress bar.
    """
    parameters = as_parameters(parameters)
    iterations = _arguments.as_count("iterations", iterations)
    if not isinstance(seed, numbers.Integral) or not 0 <= seed < 2**63:
        raise LimbworkError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}")
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(int(seed))
        controller = Controller(parameters, hidden=hidden, period=_PERIOD, delay=delay)
        history = _optimise(controller, _make_arm(parameters, batch, _PERIOD), iterations, progress)
        controller.requires_grad_(False)
        arm = _make_arm(parameters, _TEST_REACHES, _ARM_STEP)
        arm.reset(_random_postures(arm))
        targets, start = _random_targets(arm), arm.tip()
        tips, _, activations, _ = _reach(controller, arm, targets, None)
    return Training(
        controller,
        history,
        np.arange(len(tips) + 1) * arm.dt,
        targets.double().numpy(),
        torch.cat([start[None], tips]).double().numpy(),
        np.pad(activations[:, 0].double().numpy(), ((1, 0), (0, 0))),
    )


@torch.enable_grad()
def _optimise(controller: Controller, arm: Arm, iterations: int, progress: bool) -> Floats:
    optimiser = torch.optim.Adam(controller.parameters(), _LEARNING_RATE, betas=(0.9, 0.99))
    history = np.empty(iterations)
    memory: Memory | None = None
    bar = tqdm(range(iterations), "training", disable=not progress)
    for iteration in bar:
        if iteration % _REACHES_IN_A_ROW == 0:
            arm.reset(_random_postures(arm))
            arm.fatigue = _MOST_FATIGUE * torch.rand_like(arm.fatigue) * torch.rand(arm.batch, 1)
            memory, targets = None, _random_targets(arm)
        else:
            holding = torch.rand(arm.batch, 1) < _HOLDING_SHARE
            targets = torch.where(holding, targets, _random_targets(arm))
        tips, speeds, activations, memory = _reach(controller, arm, targets, memory)
        misses = torch.linalg.vector_norm(tips - targets, dim=-1)
        urgency = (torch.arange(1, len(tips) + 1) * arm.dt / _MOVE_TIME).clamp(max=1) ** 2
        effort, haste = activations.square().sum(-1), speeds.square().sum(-1)
        loss = (urgency[:, None] * misses + _EFFORT_COST * effort + _SPEED_COST * haste).mean()

        optimiser.zero_grad()
        loss.backward()
        steepness = torch.nn.utils.clip_grad_norm_(controller.parameters(), _LONGEST_GRADIENT)
        if not steepness.isfinite():
            raise LimbworkError(
                f"the arm blew up in iteration {iteration + 1}; check the units of its parameters"
            )
        optimiser.param_groups[0]["lr"] = _LEARNING_RATE * _schedule((iteration + 0.5) / iterations)
        optimiser.step()
        arm.detach()
        memory = memory.detach()
        history[iteration] = misses[-1].mean().item()
        bar.set_postfix_str(f"miss {history[iteration] * 1e3:.1f} mm", refresh=False)
    return history


def _schedule(done: float) -> float:
    """A short warm-up, then half a cosine."""
    return min(1.0, done / 0.05) * (1 + math.cos(math.pi * done)) / 2


def _make_arm(parameters: ArmParameters, batch: int, dt: float) -> Arm:
    substeps = math.ceil(dt / min(_LONGEST_SUBSTEP, longest_stable_step(parameters)))
    return Arm(batch, dt=dt, substeps=substeps, dtype=torch.float32, parameters=parameters)


def _random_postures(arm: Arm) -> Tensor:
    """Shoulder and elbow anywhere inside their limits, and the wrist at rest."""
    links = _physics.coefficients(arm.parameters, torch.float32)
    q = torch.lerp(links.lower, links.upper, torch.rand(arm.batch, 3, dtype=torch.float32))
    q[:, 2] = links.rest[2]
    return q


def _random_targets(arm: Arm) -> Tensor:
    links = _physics.coefficients(arm.parameters, torch.float32)
    return _physics.tip_position(links, _random_postures(arm))


def _reach(
    controller: Controller, arm: Arm, targets: Tensor, memory: Memory | None
) -> tuple[Tensor, Tensor, Tensor, Memory]:
    """Tips, speeds and activations, each (steps, batch, ...), and the controller's last memory."""
    tips, speeds, activations = [], [], []
    for _ in range(round(_REACH_TIME / arm.dt)):
        u, memory = controller(arm, targets, memory)
        arm.step(u)
        tips.append(arm.tip())
        speeds.append(arm.qd)
        activations.append(arm.activation)
    assert memory is not None
    return torch.stack(tips), torch.stack(speeds), torch.stack(activations), memory
