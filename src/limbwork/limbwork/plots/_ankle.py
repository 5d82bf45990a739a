"""A picture of an ankle's workspace."""

from collections.abc import Iterable

import numpy as np

from limbwork._core import PathLike
from limbwork.ankle import Leg, edge, linkage, without_limits, workspace
from limbwork.plots._figures import new_figure, save_figure


def plot_workspace(leg: Leg, path: PathLike, inputs: Iterable[PathLike] = ()) -> None:
    """Save maps of the reach ratio, the conditioning and the motor angles over all poses."""
    pitch, roll = _closed(workspace(without_limits(leg)))
    there = linkage(leg, pitch, roll)
    angles = np.degrees(there.angles)
    maps = {
        "reach ratio (1 = dead centre)": (there.reach_ratios.max(-1), np.linspace(0, 1, 11)),
        "condition number": (there.condition, np.linspace(1, 4, 13)),
        "motor a (°)": (angles[..., 0], 14),
        "motor b (°)": (angles[..., 1], 14),
    }
    figure = new_figure(10, 8)
    figure.set_layout_engine("compressed")
    panels = figure.subplots(2, 2, sharex=True, sharey=True).ravel()
    legal = np.degrees(_closed(edge(leg)))
    for axes, (title, (values, levels)) in zip(panels, maps.items(), strict=True):
        x, y = np.degrees(roll), np.degrees(pitch)
        colours = "RdBu_r" if title.startswith("motor") else "YlOrRd"
        extend = "max" if title.startswith("condition") else "neither"
        figure.colorbar(axes.contourf(x, y, values, levels, cmap=colours, extend=extend))
        axes.plot(x[-1], y[-1], color="0.4", linestyle="--", label="reach")
        axes.plot(legal[1], legal[0], color="black", label="all limits")
        axes.set(title=title, xlabel="roll (°)", ylabel="pitch (°)", aspect="equal")
        axes.label_outer()
    panels[0].legend()
    save_figure(path, figure, inputs)


def _closed(rings: np.ndarray) -> np.ndarray:
    return np.concatenate([rings, rings[..., :1]], axis=-1)
