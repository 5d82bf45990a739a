"""The gait figure: left and right, each as its cycles' mean and spread."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from limbwork._core import PathLike
from limbwork.plots._figures import add_panels, literal, new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.gait import Curve, Gait

_COLOURS = {"left": "#c8302b", "right": "#1f5fb0"}  # as gait labs have them
_PANEL = 2.7, 2.05  # inches


def plot_gait(path: PathLike, gait: "Gait", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save the pelvis and the ground reaction, then a row each of angles, moments and powers.

    A band is one standard deviation, and an upright line the mean time of the foot's off.
    """
    from limbwork.gait import PERCENT, mean_and_spread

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
            axes.set_title(literal(curve.title), fontsize=10, y=1.0)
            axes.set_ylabel(curve.unit.replace("°", "degrees"), fontsize=9, labelpad=1)
            axes.set(xlim=(0, 100), xticks=(0, 50, 100))
            axes.tick_params(labelsize=8)
            for side, colour in _COLOURS.items():
                mean, spread = mean_and_spread(gait.curve(curve.name, side))
                axes.fill_between(
                    PERCENT, mean - spread, mean + spread, color=colour, alpha=0.18, lw=0
                )
                axes.plot(PERCENT, mean, color=colour, linewidth=1.5)
                if np.isfinite(mean).any():
                    off = gait.measures(side)["stance_percent"][0]
                    axes.axvline(off, color=colour, linewidth=0.7, linestyle=":")
    for axes in grid[-1]:
        axes.set_xlabel("% of the cycle", fontsize=9)
    for place, (side, colour) in zip((0.3, 0.7), _COLOURS.items(), strict=True):
        whole = [each.whole for each in gait.cycles if each.side == side]
        label = f"{side}: {len(whole)} cycle{'s' * (len(whole) != 1)}, {sum(whole)} with loads"
        figure.text(place, 1 - 0.3 / height, label, color=colour, ha="center", weight="bold")
    save_figure(path, figure, inputs)


def _rows(gait: "Gait") -> list[list["Curve"]]:
    known = np.isfinite(gait.values).sum(axis=(0, 1))
    shown = [x for x, has in zip(gait.curves, known, strict=True) if has or x.quantity == "angle"]
    legs = {each.joint for each in gait.curves if each.quantity == "moment"}
    rows = [[each for each in shown if each.joint not in legs]]
    for quantity in ("angle", "moment", "power"):
        rows.append([each for each in shown if each.joint in legs and each.quantity == quantity])
    return [row for row in rows if row]
