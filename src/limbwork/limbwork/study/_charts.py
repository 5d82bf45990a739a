"""Small inline charts. A report has thousands, which a plotting library would take minutes over."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats

_WIDTH, _HEIGHT = 400, 160  # the viewBox in report.html, which the page stretches
_BUCKETS = 80


class Chart(NamedTuple):
    """What the page draws: the labels at the ends of its axes, and SVG paths by CSS class."""

    title: str
    unit: str
    values: tuple[str, str]
    times: tuple[str, str]
    paths: list[tuple[str, str]]


def line_chart(
    title: str,
    unit: str,
    times: Floats,
    lines: Mapping[str, Floats],
    spreads: Mapping[str, Floats] | None = None,
    *,
    unit_of_time: str = "",
    shaded: Sequence[tuple[float, float]] = (),
) -> Chart:
    """A chart with one line for each CSS class in ``lines``, all over the same ``times``.

    With ``spreads``, each line lies in a band, and by default the times are percent of a cycle.
    ``shaded`` are stretches of time.
    """
    bands = {k: np.append(lines[k] + x, (lines[k] - x)[::-1]) for k, x in (spreads or {}).items()}
    finite = np.concatenate([y[np.isfinite(y)] for y in (*lines.values(), *bands.values())])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = max(0.05 * (high - low), 0.05)  # or rounding noise would fill the chart
    low, high = low - margin, high + margin
    x = _WIDTH * (times - times[0]) / max(times[-1] - times[0], 1e-12)
    paths = [(k, _path(x, _HEIGHT * (high - y) / (high - low))) for k, y in lines.items()]
    for kind, y in bands.items():
        if np.isfinite(y).all() and np.ptp(y[: len(x)] - lines[kind]):
            paths.insert(
                0,
                (f"{kind} band", _path(np.append(x, x[::-1]), _HEIGHT * (high - y) / (high - low))),
            )
    if low < 0 < high:
        paths.insert(0, ("zero", f"M0 {_HEIGHT * high / (high - low):.0f}h{_WIDTH}"))
    for start, end in np.interp(shaded, times, x).reshape(-1, 2):
        width = max(end - start, 2)
        paths.insert(0, ("distrusted", f"M{start:.0f} 0h{width:.0f}v{_HEIGHT}h-{width:.0f}z"))
    unit_of_time = unit_of_time or ("%" if bands else "s")
    span = f"{times[0]:.3g} {unit_of_time}", f"{times[-1]:.3g} {unit_of_time}"
    return Chart(title, unit, (_tick(low), _tick(high)), span, paths)


def _tick(value: float) -> str:
    return f"{value:.0f}" if abs(value) >= 10 else f"{value:.2g}"


def _path(x: Floats, y: Floats) -> str:
    """SVG path data, broken at gaps. A long line keeps each stretch's extremes, so spikes show."""
    size = -(-len(y) // _BUCKETS)
    if size > 2:
        starts = np.arange(0, len(y), size)
        rows = np.pad(y, (0, -len(y) % size), "edge").reshape(-1, size)
        kept = np.unique([starts + rows.argmin(axis=1), starts + rows.argmax(axis=1)])
        kept = np.minimum(kept, len(y) - 1)
        x, y = x[kept], y[kept]
    known = np.flatnonzero(np.isfinite(y))
    points = np.round([x[known], y[known]]).astype(int).T
    return "".join(
        f"M{run[0, 0]} {run[0, 1]}l"
        + " ".join(map(str, np.diff(run, axis=0, prepend=run[:1]).ravel().tolist()))
        for run in np.split(points, np.flatnonzero(np.diff(known) > 1) + 1)
        if len(run)
    ).replace(" -", "-")
