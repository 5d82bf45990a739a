"""Training a `Controller` on a task that has a name, and testing it."""

from dataclasses import dataclass

import numpy as np
import torch
from torch.optim.lr_scheduler import LambdaLR

from limbwork._core import Floats, PathLike
from limbwork.errors import LimbworkError
from limbwork.handwriting import Ink, text_strokes
from limbwork.muscle import _arguments, tasks
from limbwork.muscle._controller import Controller
from limbwork.muscle._learning import record, schedule, train
from limbwork.muscle._muon import Muon
from limbwork.muscle._parameters import ArmParameters
from limbwork.muscle._recording import Recording
from limbwork.muscle._writing import arm_for, page_origin, write

_LEARNING_RATE, _WRITERS_RATE = 0.015, 0.01
_IN_A_ROW = {"reach": 4, "hold": 4, "track": 2}  # trials, so that it learns to go on, and to stay
_TEST_TRIALS, _TEST_LOAD = 1000, 5.0  # N
_TEST_TEXT = "The quick brown fox jumps over the lazy dog."


@dataclass(frozen=True, eq=False)
class Training:
    """A trained controller, and how it does on trials that it has never seen, with noise on.

    Attributes:
        controller: The result.
        history: (iterations,) m, the mean miss at the end of each iteration's trials.
        times: (steps,) s since the start of a test trial.
        targets: (trials, 2) m, the goals at the end.
        tips: (steps, trials, 2) m.
        activations: (steps, muscles) in the first test trial.
        goals: (steps, trials, 2) m, where the tips should be.
        loaded_errors: (trials,) m, `errors` under a steady 5 N, if it was trained with loads.
    """

    controller: Controller
    history: Floats
    times: Floats
    targets: Floats
    tips: Floats
    activations: Floats
    goals: Floats | None = None
    loaded_errors: Floats | None = None

    @property
    def errors(self) -> Floats:
        """(trials,) m from the tip to the target at the end of each test trial."""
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
    task: str = "reach",
) -> Training:
    """Train with noise, on reaches between random postures under random loads, and then test.

    Args:
        parameters: An arm from `load_arm`, its file or its name; the desk arm if None.
        iterations: Steps of the optimiser.
        batch: Trials in each.
        hidden: Units in the recurrent layer.
        delay: Seconds by which feedback is late, a multiple of 0.02.
        seed: The same seed gives the same controller. torch's global generator is left alone.
        progress: Whether to show a progress bar.
        task: Another of `tasks.named`. For "write" there is `train_writer`.
    """
    if task == "write":
        raise LimbworkError("a controller that writes is trained by train_writer")
    one = tasks.named(task, arm=parameters)
    controller, history = _new_controller(one.arm, task, hidden, delay, seed), []
    train(
        one.replace(duration=one.duration * _IN_A_ROW.get(task, 1)),
        controller,
        iterations=iterations,
        batch=batch,
        learning_rate=_LEARNING_RATE,
        window=one.duration,
        seed=seed,
        progress=progress,
        watch=lambda trials: history.append(trials.errors[-1].mean().item()),
    )
    controller.requires_grad_(False)

    def test(task: tasks.Task) -> Recording:
        return record(task, controller, _TEST_TRIALS, seed=seed ^ 1)

    free = one.replace(parts=[part for part in one.parts if not isinstance(part, tasks.Load)])
    trials, loaded = test(free), None if free.parts == one.parts else test(free + _test_load)
    tips = torch.cat([trials.start[None], trials.tip]).double().numpy()
    goals = torch.cat([trials.goal[:1], trials.goal]).double().numpy()
    return Training(
        controller,
        np.array(history),
        one.period * np.arange(len(tips), dtype=float),
        goals[-1],
        tips,
        np.pad(trials.activation[:, 0].double().numpy(), ((1, 0), (0, 0))),
        goals,
        loaded.errors[-1].double().numpy() if loaded else None,
    )


@dataclass(frozen=True, eq=False)
class WriterTraining:
    """A controller that writes, and how it does on a text that it has never seen, with noise on.

    Attributes:
        controller: The result.
        history: (iterations,) m, the mean miss in each iteration.
        ink: The test.
    """

    controller: Controller
    history: Floats
    ink: Ink


def train_writer(
    parameters: ArmParameters | PathLike | None = None,
    *,
    iterations: int = 5000,
    batch: int = 32,
    hidden: int = 64,
    delay: float = 0.04,
    seed: int = 0,
    progress: bool = False,
) -> WriterTraining:
    """Train on random scribbles, with noise and fatigue, and then write a text.

    The arguments are those of `train_controller`.
    """
    task = tasks.named("write", arm=parameters)
    controller, history = _new_controller(task.arm, "write", hidden, delay, seed), []
    arm = arm_for(controller)
    text = text_strokes(_TEST_TEXT, origin=page_origin(arm), font="script")
    tasks.check_reach(arm, text)  # now, before the training has cost any time
    cell, iterations = controller.cell, _arguments.as_count("iterations", iterations)
    others = cell.bias_ih, cell.bias_hh, *controller.readout.parameters()
    optimiser = Muon([cell.weight_ih, cell.weight_hh], others, _WRITERS_RATE)
    rates = LambdaLR(optimiser, lambda done: schedule((done + 0.5) / iterations))

    def watch(trials: Recording) -> None:
        history.append((trials.weight * trials.errors).mean().item())
        rates.step()

    train(
        task,
        controller,
        iterations=iterations,
        batch=batch,
        optimiser=optimiser,
        window=1.0,
        longest_gradient=0.01,
        seed=seed,
        progress=progress,
        watch=watch,
    )
    controller.requires_grad_(False)
    return WriterTraining(controller, np.array(history), write(controller, text, seed=seed))


def _new_controller(
    arm: ArmParameters, task: str, hidden: int, delay: float, seed: int
) -> Controller:
    """With random weights from the seed, on the CPU."""
    with torch.random.fork_rng(devices=[]), torch.device("cpu"):
        torch.default_generator.manual_seed(_arguments.as_seed(seed))
        return Controller(arm, hidden=hidden, period=tasks.PERIOD, delay=delay, task=task)


def _test_load(trials: tasks.Trials) -> None:
    trials.tip_force += _TEST_LOAD * trials.directions()
