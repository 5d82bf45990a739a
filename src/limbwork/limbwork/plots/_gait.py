"""The gait figure: left and right, each as its cycles' mean and spread."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from limbwork._core import PathLike
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.gait import Curve, Gait

_COLOURS = {"left": "#c8302b", "right": "#1f5fb0"}  # as gait labs have them
_PANEL = 2.7, 2.05  # inches
_LEAST_DEGREES = 10.0  # in a panel, or the noise of a joint that is still would fill it


def plot_gait(path: PathLike, gait: "Gait", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save the pelvis and the ground reaction, then a row each of angles, moments and powers.

    A band is one standard deviation, and an upright line the mean time of the foot's off.
    """
    rows = _rows(gait)
    columns = max(map(len, rows))
    width, height = _PANEL[0] * columns, _PANEL[1] * len(rows) + 0.9
    figure = new_figure(width, height, layout=None)  # a layout engine would take a second
    margins = {"left": 0.65 / width, "right": 1 - 0.2 / width, "bottom": 0.5 / height}
    figure.subplots_adjust(**margins, top=1 - 0.8 / height, wspace=0.34, hspace=0.32)
    grid = add_panels(figure, len(rows), columns)
    for row, panels in zip(rows, grid, strict=True):
        for axes in panels[len(row) :]:
            axes.set_visible(False)
        for curve, axes in zip(row, panels, strict=False):
            _draw(axes, gait, curve)
    for axes in grid[-1]:
        axes.set_xlabel("% of the cycle", fontsize=9)
    for place, (side, colour) in zip((0.3, 0.7), _COLOURS.items(), strict=True):
        whole = [each.whole for each in gait.cycles if each.side == side]
        label = f"{side}: {len(whole)} cycle{'s' * (len(whole) != 1)}, {sum(whole)} with loads"
        predicted = sum(each.loads == "predicted" for each in gait.cycles if each.side == side)
        label += f" ({predicted} predicted)" * bool(predicted)
        figure.text(place, 1 - 0.3 / height, label, color=colour, ha="center", weight="bold")
    save_figure(path, figure, inputs)


def _draw(axes: Any, gait: "Gait", curve: "Curve") -> None:
    from limbwork.gait import PERCENT, mean_and_spread

    axes.set_title(literal(curve.title), fontsize=10, y=1.0)
    axes.set_ylabel(curve.unit.replace("°", "degrees"), fontsize=9, labelpad=1)
    axes.set(xlim=(0, 100), xticks=(0, 50, 100))
    axes.tick_params(labelsize=8)
    for side, colour in _COLOURS.items():
        mean, spread = mean_and_spread(gait.curve(curve.name, side))
        axes.fill_between(PERCENT, mean - spread, mean + spread, color=colour, alpha=0.18, lw=0)
        axes.plot(PERCENT, mean, color=colour, linewidth=1.5)
        if np.isfinite(mean).any():
            off = gait.measures(side)["stance_percent"][0]
            axes.axvline(off, color=colour, linewidth=0.7, linestyle=":")
    low, high = axes.get_ylim()
    if curve.unit == "°" and (lack := _LEAST_DEGREES - (high - low)) > 0:
        axes.set_ylim(low - lack / 2, high + lack / 2)


def _rows(gait: "Gait") -> list[list["Curve"]]:
    known = np.isfinite(gait.values).sum(axis=(0, 1))
    shown = [x for x, has in zip(gait.curves, known, strict=True) if has or x.quantity == "angle"]
    legs = {each.joint for each in gait.curves if each.quantity == "moment"}
    rows = [[x for x in shown if x.joint not in legs and x.quantity in ("angle", "force")]]
    for quantity in ("angle", "moment", "power"):
        rows.append([each for each in shown if each.joint in legs and each.quantity == quantity])
    return [row for row in rows if row]


def plot_muscles(path: PathLike, gait: "Gait") -> None:
    """Save each side's mean activations as a map, beside the loads of the leg's joints."""
    from limbwork.gait import mean_and_spread

    muscles, joints = ([x for x in gait.curves if x.quantity == k] for k in ("activation", "load"))
    height = max(0.16 * len(muscles), 1.5 * len(joints)) + 1.2
    figure = new_figure(11.0, height, layout=None)
    margins = {"left": 0.14, "right": 0.98, "bottom": 0.55 / height, "top": 1 - 0.45 / height}
    grid = figure.add_gridspec(len(joints), 5, width_ratios=(1, 1, 0.05, 0.25, 1), **margins)
    grid.update(wspace=0.2, hspace=0.45)
    maps = {
        side: np.array([mean_and_spread(gait.curve(x.name, side))[0] for x in muscles])
        for side in _COLOURS
    }
    most = max(np.nan_to_num([*maps.values()]).max(), 0.1)
    for column, (side, means) in enumerate(maps.items()):
        axes, extent = figure.add_subplot(grid[:, column]), (0, 100, len(muscles) - 0.5, -0.5)
        style = {"cmap": "Purples", "aspect": "auto", "interpolation": "nearest"}
        image = axes.imshow(means, vmin=0, vmax=most, extent=extent, **style)
        names = [literal(each.joint) for each in muscles if not column]
        axes.set_yticks(range(len(names)), names, fontsize=8)
        lacking = ": no whole cycle" if np.isnan(means).all() else ""
        axes.set_title(f"{side} activations{lacking}", color=_COLOURS[side], fontsize=10)
        axes.set_xlabel("% of the cycle", fontsize=9)
    figure.colorbar(image, cax=figure.add_subplot(grid[:, 2]))
    for row, curve in enumerate(joints):
        _draw(axes := figure.add_subplot(grid[row, 4]), gait, curve)
    axes.set_xlabel("% of the cycle", fontsize=9)
    save_figure(path, figure, ())
