"""Curves beside the scene, drawn by uPlot, and each joint's values at the frame that is shown."""

import html
from collections.abc import Sequence
from typing import Any

import numpy as np

from limbwork._core import Floats, mirrored_names, runs
from limbwork.view._story import Chart

_COLORS = "#d9480f", "#1c64d9", "#2b8a3e", "#9c36b5", "#e67700", "#0c8599"  # left, right, others
_MOST_POINTS, _MOST_RUNS, _HEIGHT = 1200, 12, 104
_FIRST_SHOWN = ("knee", "elbow", "hip", "sol", "vas")
_AXIS = {"font": "10px sans-serif", "gap": 2, "ticks": {"size": 3}}


class Charts:
    """Adds its charts to the open container of ``gui``. ``times`` are the frames'."""

    def __init__(self, gui: Any, charts: Sequence[Chart], times: Floats, order: float) -> None:
        self._gui, self._charts, self._times = gui, charts, times
        self.tabs = gui.add_tab_group(order=order)
        self._tab = self.tabs.add_tab("Curves")
        self._groups: dict[str, dict[str, tuple[str, ...]]] = {}
        self._lists: dict[str, Any] = {}
        self._captions = []
        self._plots: dict[int, tuple[tuple[str, ...], Any]] = {}
        with self._tab:
            for row, chart in enumerate(charts):
                if chart.chooser and chart.chooser not in self._lists:
                    groups = self._groups[chart.chooser] = _by_sides(chart.values.names)
                    likely = (x for word in _FIRST_SHOWN for x in groups if word in x.lower())
                    self._lists[chart.chooser] = gui.add_dropdown(
                        chart.chooser,
                        tuple(groups),
                        initial_value=next(likely, None),
                        order=3 * row,
                    )
                self._captions.append(gui.add_html("", order=3 * row + 1))
        self._joints = [chart for chart in charts if chart.chooser == "Joint"]
        if self._joints:
            with self.tabs.add_tab("Joints"):
                self._table = gui.add_html("")
        self._shown: Any = None

    def show(self, frame: int) -> None:
        chosen = {label: self._groups[label][x.value] for label, x in self._lists.items()}
        if self._shown == (frame, chosen):
            return
        self._shown = frame, chosen
        for row, chart in enumerate(self._charts):
            wanted = chosen.get(chart.chooser, chart.values.names)
            names = tuple(name for name in wanted if name in chart.values.names)
            last, plot = self._plots.get(row, (None, None))
            if names != last:
                if plot:
                    plot.remove()
                with self._tab:
                    self._plots[row] = names, self._plot(chart, names, 3 * row + 2)
            self._captions[row].content = _caption(chart, names, frame)
        if self._joints:
            self._table.content = _joint_table(self._joints, frame)

    def _plot(self, chart: Chart, names: Sequence[str], order: float) -> Any:
        data = [thinned(self._times, self._times)]
        series: list[dict[str, Any]] = [{}]
        for name, color in zip(names, _colors(names), strict=True):
            values = thinned(chart.values[name], self._times)
            # viser can't tell uPlot of a gap, which it would bridge; so each run is a curve.
            spans = runs(np.isfinite(values))
            style: dict[str, Any] = {"stroke": color, "width": 1.5, "points": {"show": False}}
            if len(spans) > _MOST_RUNS:
                dots = {"show": True, "size": 2, "fill": color}
                spans, style = np.array([[0, len(values)]]), style | {"width": 0, "points": dots}
            for start, end in spans:
                data.append(np.full(len(values), np.nan))
                data[-1][start:end] = values[start:end]
                series.append(style)
        if len(data) < 2:
            return None
        low, high = float(np.nanmin(data[1:])), float(np.nanmax(data[1:]))
        room = 0.06 * (high - low) or 1.0
        return self._gui.add_uplot(
            tuple(data),
            tuple(series),
            scales={
                "x": {"time": False, "range": (float(self._times[0]), float(self._times[-1]))},
                "y": {"range": (low - room, high + room)},
            },
            axes=(_AXIS | {"size": 18, "space": 40}, _AXIS | {"size": 38, "space": 18}),
            legend={"show": False},
            cursor={"show": False},
            height=_HEIGHT,
            padding=(4, 10, 0, 0),
            order=order,
        )


def thinned(values: Floats, times: Floats) -> Floats:
    """Of a long curve, the least and the greatest of each stretch, so that no spike is lost."""
    if len(times) <= _MOST_POINTS:
        return values
    starts = np.arange(0, len(times), 2 * len(times) // _MOST_POINTS + 1)
    ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    falls = np.append(values[starts[1:] - 1], values[-1]) < values[starts]
    return np.where(falls, ends[::-1], ends).T.ravel()


def _by_sides(names: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """Left with right, under the name that they share, and the others alone."""
    shared = {name: (key, pair) for key, pair in mirrored_names(names).items() for name in pair}
    groups: dict[str, tuple[str, ...]] = {}
    for name in names:
        key, members = shared.get(name, (name, (name,)))
        groups[key if key == name or key not in names else " and ".join(members)] = members
    return groups


def _colors(names: Sequence[str]) -> list[str]:
    """Left and right have their own; the others take what remains."""
    sides = {x: i for pair in list(mirrored_names(names).values())[:1] for i, x in enumerate(pair)}
    others = _COLORS[2:] if sides or len(names) <= len(_COLORS[2:]) else _COLORS
    return [
        _COLORS[sides[x]] if x in sides else others[i % len(others)] for i, x in enumerate(names)
    ]


def _value(chart: Chart, name: str, frame: int) -> str:
    if name not in chart.values.names:
        return ""
    column = chart.values.names.index(name)
    value, unit = chart.values.values[frame, column], chart.values.units[column]
    if not np.isfinite(value):
        return "not known"
    digits = {"N": 0, "%": 0, "m": 3, "": 3}.get(unit, 1)
    return html.escape(f"{round(value, digits) + 0.0:.{digits}f}{' ' * (unit != '°')}{unit}")


def _caption(chart: Chart, names: Sequence[str], frame: int) -> str:
    values = "".join(
        f'<span style="color:{color}">{html.escape(name)}: {_value(chart, name, frame)}</span>'
        for name, color in zip(names, _colors(names), strict=True)
    )
    return f'<div class="lw-caption"><b>{chart.title}</b>{values or "none"}</div>'


def _joint_table(charts: Sequence[Chart], frame: int) -> str:
    rows = [["", *(f"<b>{chart.title}</b>" for chart in charts)]]
    for name in charts[0].values.names:
        rows.append([html.escape(name), *(_value(chart, name, frame) for chart in charts)])
    cells = ("".join(f"<span>{cell}</span>" for cell in row) for row in rows)
    return "".join(f'<div class="lw-joint">{row}</div>' for row in cells)
