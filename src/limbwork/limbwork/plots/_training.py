"""How a reaching controller learned, and how it does."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from limbwork._core import PathLike
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.muscle import Training

_PATHS_SHOWN = 12
_MOST_MUSCLES_NAMED = 10  # one for each colour


def plot_training(path: PathLike, training: "Training", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save the learning curve, and the test reaches' paths, misses and muscle activity."""
    figure = new_figure(11, 8)
    (learning, paths), (distance, muscles) = add_panels(figure, 2, 2, sharex=False)
    figure.suptitle(
        f"Mean miss {training.errors.mean() * 1e3:.1f} mm on {len(training.errors)} unseen "
        f"targets, with noise and feedback {training.controller.delay * 1e3:.0f} ms late"
    )

    learning.semilogy(np.arange(len(training.history)) + 1, training.history * 1e3, linewidth=1)
    learning.set(title="Learning", xlabel="iteration", ylabel="mean final miss (mm)")

    tips, targets = training.tips[:, :_PATHS_SHOWN], training.targets[:_PATHS_SHOWN]
    paths.plot(*training.targets.T, ".", color="0.85", markersize=3)
    paths.plot(tips[..., 0], tips[..., 1], color="C0", linewidth=1)
    paths.plot(*tips[0].T, "o", color="C0", markersize=4, label="start")
    paths.plot(*targets.T, "x", color="C3", label="target")
    paths.plot(0, 0, "ks", label="shoulder")
    paths.set(title="Paths of the tip", xlabel="x (m)", ylabel="y (m)")
    paths.set_aspect("equal", adjustable="datalim")
    paths.legend(fontsize="small")

    goals = training.targets if training.goals is None else training.goals
    misses = np.linalg.norm(training.tips - goals, axis=-1) * 1e3
    low, median, high = np.percentile(misses, [5, 50, 95], axis=1)
    distance.semilogy(training.times[1:], median[1:], label="median")
    distance.fill_between(training.times[1:], low[1:], high[1:], alpha=0.25, label="90 % of trials")
    distance.set(title="Distance to the goal", xlabel="time (s)", ylabel="miss (mm)")
    distance.legend(fontsize="small")

    lines = muscles.plot(training.times, training.activations, linewidth=1)
    muscles.set(title="Muscles in one trial", xlabel="time (s)", ylabel="activation")
    names = training.controller.arm_parameters.muscle_names
    if len(names) <= _MOST_MUSCLES_NAMED:
        muscles.set_ylim(0, 1.3 * muscles.get_ylim()[1])  # room for the legend
        muscles.legend(lines, map(literal, names), fontsize="small", ncols=3, loc="upper center")
    save_figure(path, figure, inputs)
