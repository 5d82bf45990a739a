"""How a reaching controller learned, and how it does."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import PathLike
from limbwork.plots._figures import literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.muscle import Training

_PATHS_SHOWN = 12
_MOST_MUSCLES_NAMED = 10  # one for each colour


def plot_training(path: PathLike, training: "Training", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save the learning curve, and the test reaches' paths, misses and muscle activity."""
    figure = new_figure(11, 8)
    for axes, draw in zip(
        figure.subplots(2, 2).flat, (_learning, _paths, _misses, _activations), strict=True
    ):
        draw(axes, training)
        axes.grid(alpha=0.25)
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(
        f"Mean miss {training.errors.mean() * 1e3:.1f} mm on {len(training.errors)} unseen "
        f"targets, with noise and feedback {training.controller.delay * 1e3:.0f} ms late"
    )
    save_figure(path, figure, inputs)


def _learning(axes: Any, training: "Training") -> None:
    axes.semilogy(np.arange(len(training.history)) + 1, training.history * 1e3, linewidth=1)
    axes.set(title="Learning", xlabel="iteration", ylabel="mean final miss (mm)")


def _paths(axes: Any, training: "Training") -> None:
    tips, targets = training.tips[:, :_PATHS_SHOWN], training.targets[:_PATHS_SHOWN]
    axes.plot(*training.targets.T, ".", color="0.85", markersize=3)
    axes.plot(tips[..., 0], tips[..., 1], color="C0", linewidth=1)
    axes.plot(*tips[0].T, "o", color="C0", markersize=4, label="start")
    axes.plot(*targets.T, "x", color="C3", label="target")
    axes.plot(0, 0, "ks", label="shoulder")
    axes.set(title="Paths of the tip", xlabel="x (m)", ylabel="y (m)")
    axes.set_aspect("equal", adjustable="datalim")
    axes.legend(fontsize="small")


def _misses(axes: Any, training: "Training") -> None:
    misses = np.linalg.norm(training.tips - training.targets, axis=-1) * 1e3
    low, median, high = np.percentile(misses, [5, 50, 95], axis=1)
    axes.semilogy(training.times, median, label="median")
    axes.fill_between(training.times, low, high, alpha=0.25, label="90 % of reaches")
    axes.set(title="Distance to the target", xlabel="time (s)", ylabel="miss (mm)")
    axes.legend(fontsize="small")


def _activations(axes: Any, training: "Training") -> None:
    lines = axes.plot(training.times, training.activations, linewidth=1)
    axes.set(title="Muscles in one reach", xlabel="time (s)", ylabel="activation")
    names = training.controller.arm_parameters.muscle_names
    if len(names) <= _MOST_MUSCLES_NAMED:
        axes.set_ylim(0, 1.3 * axes.get_ylim()[1])  # room for the legend
        axes.legend(lines, map(literal, names), fontsize="small", ncols=3, loc="upper center")
