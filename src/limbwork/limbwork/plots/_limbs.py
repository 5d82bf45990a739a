"""A sequential IK fit over time: its angles, and its keypoints against the measured ones."""

import itertools
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import LimbworkError, unknown_name
from limbwork.plots._figures import literal, new_figure, save_figure
from limbwork.series import Series

if TYPE_CHECKING:
    from limbwork.seqik import Fit

MEASURED: dict[str, Any] = {"color": "0.65", "linewidth": 3}


def counts_frames(series: Series) -> bool:
    """Whether the times are whole numbers, as those of a file that only numbers its frames are."""
    return not (series.times % 1).any()


def plot_limb_angles(path: PathLike, fit: "Fit", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save every joint's angle over time, a column for each limb, with flagged frames marked."""
    rows, times = max(len(chain.joints) for chain in fit.chains.values()), fit.angles.times
    figure, grid = _panels(rows, len(fit.chains))
    for column, (limb, chain) in zip(grid.T, fit.chains.items(), strict=True):
        solution = fit.solutions[limb]
        for j, (axes, name) in enumerate(zip(column, chain.joint_names, strict=False)):
            degrees = np.degrees(solution.angles[:, j])
            axes.plot(times, degrees, linewidth=1.2, marker="." * (len(times) < 30) or None)
            for flags, color, label in (
                (solution.at_limit[:, j], "C3", "at a limit"),
                (solution.undetermined[:, j], "C1", "undetermined"),
            ):
                axes.plot(times[flags], degrees[flags], ".", color=color, ms=4, label=label)
            _finish(axes, name)
        for axes in column[len(chain.joints) :]:
            axes.set_axis_off()
        column[len(chain.joints) - 1].tick_params(labelbottom=True)
    _label(figure, fit, "angle (°)")
    save_figure(path, figure, inputs)


def plot_limb_keypoints(
    path: PathLike, fit: "Fit", limb: str, *, inputs: Iterable[PathLike] = ()
) -> None:
    """Save x, y and z over time of one limb's keypoints, measured and reconstructed."""
    if limb not in fit.chains:
        raise LimbworkError(unknown_name("limb", limb, fit.chains))
    before = itertools.takewhile(lambda name: name != limb, fit.chains)
    first, names = sum(len(fit.chains[n].keypoints) for n in before), fit.chains[limb].keypoints
    figure, grid = _panels(len(names), 3)
    for (k, axis), axes in np.ndenumerate(grid):
        for series, style in (
            (fit.measured, {**MEASURED, "label": "measured"}),
            (fit.reconstructed, {"linewidth": 1.2, "label": "reconstructed"}),
        ):
            axes.plot(series.times, series.values[:, first + k, axis], **style)
        _finish(axes, f"{names[k]} {'xyz'[axis]}")
    _label(figure, fit, f"position ({fit.measured.units[0] or 'unit of the data'})")
    save_figure(path, figure, inputs)


def _panels(rows: int, columns: int) -> tuple[Any, Any]:
    """A grid with margins fixed in inches: a layout engine takes many seconds over six legs."""
    width, height = max(9, 3.6 * columns), 1.2 + 1.5 * rows
    figure = new_figure(width, height)
    figure.set_layout_engine("none")
    margins = {
        "left": 1 / width,
        "right": 1 - 0.2 / width,
        "bottom": 0.7 / height,
        "top": 1 - 0.7 / height,
    }
    spacing = {"hspace": 0.35, "wspace": 0.22, **margins}
    return figure, figure.subplots(rows, columns, sharex=True, squeeze=False, gridspec_kw=spacing)


def _finish(axes: Any, title: str) -> None:
    axes.set_title(literal(title), fontsize="medium", loc="left", y=1)
    axes.locator_params(nbins=5)
    axes.grid(alpha=0.25)
    axes.spines[["top", "right"]].set_visible(False)


def _label(figure: Any, fit: "Fit", quantity: str) -> None:
    figure.supxlabel("frame" if counts_frames(fit.angles) else "time (s)")
    figure.supylabel(quantity, x=0.1 / figure.get_figwidth())
    handles, labels = figure.axes[0].get_legend_handles_labels()
    figure.legend(handles, labels, loc="upper right", ncols=2, frameon=False)
