"""A picture of an ankle's workspace."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from limbwork._core import PathLike
from limbwork.plots._figures import new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.ankle import Leg


def plot_workspace(leg: "Leg", path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Save maps of the reach ratio, the conditioning and the motor angles over all poses."""
    from limbwork.ankle import linkage, workspace  # late, as it brings numba

    grids = np.array([workspace(leg, limited=False), workspace(leg)])
    reachable, legal = np.concatenate([grids, grids[..., :1]], axis=-1)  # close each ring
    there, (y, x) = linkage(leg, *reachable), np.degrees(reachable)
    limit_y, limit_x = np.degrees(legal[:, -1])
    angles = np.degrees(there.angles)
    maps = {
        "reach ratio (1 = dead centre)": (there.reach_ratios.max(-1), np.linspace(0, 1, 11)),
        "condition number": (there.condition, np.linspace(1, 4, 13)),
        "motor a (°)": (angles[..., 0], 14),
        "motor b (°)": (angles[..., 1], 14),
    }
    figure = new_figure(10, 8, layout="compressed")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    for axes, (title, (values, levels)) in zip(panels, maps.items(), strict=True):
        colours = "RdBu_r" if title.startswith("motor") else "YlOrRd"
        extend = "max" if title.startswith("condition") else "neither"
        figure.colorbar(axes.contourf(x, y, values, levels, cmap=colours, extend=extend))
        axes.plot(x[-1], y[-1], color="0.4", linestyle="--", label="reach")
        axes.plot(limit_x, limit_y, color="black", label="all limits")
        axes.set(title=title, xlabel="roll (°)", ylabel="pitch (°)", aspect="equal")
        axes.label_outer()
    panels[0].legend()
    save_figure(path, figure, inputs)
