"""Handwriting, as ink on paper."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, PathLike
from limbwork.plots._figures import new_figure, save_figure

if TYPE_CHECKING:
    from limbwork.handwriting import Ink

_PAPER, _INK, _GOAL = "#fffdf5", "#14245c", "#e9a08f"
_LEAST_PRESSURE = 0.05  # that leaves a mark
_THINNEST, _WIDEST = 0.1, 0.95  # mm, at no pressure and at full pressure
_WIDTHS = 20  # one line for each: a line for each sample takes minutes for a page
_MARGIN = 6.0  # mm round the writing
_LEFT, _ACROSS, _RIGHT = 0.8, 9.5, 0.7  # inches
_BOTTOM, _PANEL, _BETWEEN, _TOP = 0.55, 1.1, 0.7, 0.5
_LOWEST_PAPER, _HIGHEST_PAPER = 1.8, 13.0


def plot_ink(path: PathLike, ink: "Ink", *, inputs: Iterable[PathLike] = ()) -> None:
    """Save the ink to scale over its goal, with the error and the pressure over time beneath."""
    points, goals = ink.points * 1e3, ink.goal_points * 1e3
    marking, meant = ink.pressure >= _LEAST_PRESSURE, ink.goal_pressure > 0
    shown = np.vstack([points[marking], goals[meant]]) if (marking | meant).any() else points
    middle, size = (shown.min(axis=0) + shown.max(axis=0)) / 2, np.ptp(shown, axis=0) + 2 * _MARGIN

    # Laid out by hand, because the lines' widths are lengths on the paper, and need its scale.
    tall = float(np.clip(_ACROSS * size[1] / size[0], _LOWEST_PAPER, _HIGHEST_PAPER))
    inches_per_mm = min(_ACROSS / size[0], tall / size[1])
    whole = _LEFT + _ACROSS + _RIGHT, _BOTTOM + _PANEL + _BETWEEN + tall + _TOP
    figure = new_figure(*whole, layout=None)
    paper = figure.add_axes(np.divide([_LEFT, whole[1] - _TOP - tall, _ACROSS, tall], whole * 2))
    panel = figure.add_axes(np.divide([_LEFT, _BOTTOM, _ACROSS, _PANEL], whole * 2))

    paper.plot(*_segments(goals, meant[:-1] & meant[1:]), color=_GOAL, linewidth=0.6)
    _draw_ink(paper, points, np.where(marking, ink.pressure, np.nan), 72 * inches_per_mm)
    xlim, ylim = middle[:, None] + np.outer([_ACROSS, tall], [-0.5, 0.5]) / inches_per_mm
    paper.set(xlim=xlim, ylim=ylim, xlabel="x (mm)", ylabel="y (mm)", facecolor=_PAPER)
    paper.spines[:].set_color("0.8")
    paper.set_title(
        f"Mean error {ink.mean_error * 1e3:.2f} mm, and {ink.worst_error * 1e3:.2f} mm at worst"
    )
    _draw_history(panel, ink)
    save_figure(path, figure, inputs)


def _draw_ink(paper: Any, points: Floats, pressure: Floats, points_per_mm: float) -> None:
    """``pressure`` is NaN where the pen is up."""
    levels = np.ceil(np.minimum((pressure[:-1] + pressure[1:]) / 2, 1) * _WIDTHS)
    for level in np.unique(levels[~np.isnan(levels)]):
        width = (_THINNEST + (_WIDEST - _THINNEST) * level / _WIDTHS) * points_per_mm
        line = _segments(points, levels == level)
        paper.plot(*line, color=_INK, linewidth=width, solid_capstyle="round", snap=False)
    # A pen that touches down without moving leaves a dot, but a line of no length is not drawn.
    moves = np.diff(points, axis=0).any(axis=1) & ~np.isnan(levels)
    dots = ~np.isnan(pressure) & ~np.append(moves, False) & ~np.append(False, moves)
    widths = (_THINNEST + (_WIDEST - _THINNEST) * np.minimum(pressure[dots], 1)) * points_per_mm
    paper.scatter(*points[dots].T, s=widths**2, color=_INK, linewidths=0, zorder=2)


def _segments(points: Floats, chosen: NDArray[np.bool_]) -> Floats:
    """(2, m): x and y of one line through the ``chosen`` (n - 1,) segments, broken by NaN."""
    starts, ends = np.append(chosen, False), np.append(False, chosen)
    kept = starts | ends
    return np.insert(points[kept], np.flatnonzero(~starts[kept]) + 1, np.nan, axis=0).T


def _draw_history(panel: Any, ink: "Ink") -> None:
    pressure = panel.twinx()
    pressure.plot(ink.times, ink.goal_pressure, color=_GOAL, linewidth=0.6)
    pressure.plot(ink.times, ink.pressure, color="0.6", linewidth=0.6)
    pressure.set_ylim(0, 1)
    pressure.set_ylabel("pressure", color="0.45")
    panel.plot(ink.times, ink.errors * 1e3, color=_INK, linewidth=0.8)
    panel.set(xlabel="time (s)", ylim=(0, None), zorder=1, frame_on=False)
    panel.set_ylabel("error (mm)", color=_INK)
    panel.margins(x=0)
    pressure.margins(x=0)
    pressure.spines["top"].set_visible(False)
