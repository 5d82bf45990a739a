"""Small inline charts. A report has thousands, which a plotting library would take minutes over."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np

from limbwork._core import Floats

_WIDTH, _HEIGHT = 400, 160  # of the drawing grid, which the page stretches
_BUCKETS = 80


def line_chart(title: str, unit: str, times: Floats, lines: Mapping[str, Floats]) -> str:
    """A figure with one line for each CSS class in ``lines``, all over the same ``times``."""
    finite = np.concatenate([values[np.isfinite(values)] for values in lines.values()])
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 0.0)
    margin = max(0.05 * (high - low), 0.05)  # or rounding noise would fill the chart
    low, high = low - margin, high + margin
    x = _WIDTH * (times - times[0]) / max(times[-1] - times[0], 1e-12)
    paths = [
        f'<path class={kind} d="{_path(x, _HEIGHT * (high - values) / (high - low))}"/>'
        for kind, values in lines.items()
    ]
    if low < 0 < high:
        paths.insert(0, f'<path class=zero d="M0 {_HEIGHT * high / (high - low):.0f}h{_WIDTH}"/>')
    return (
        f"<figure><figcaption>{escape(title)} <i>{unit}</i></figcaption>"
        f"<div class=y><i>{_tick(high)}</i><i>{_tick(low)}</i></div>"
        f'<svg viewBox="0 0 {_WIDTH} {_HEIGHT}" preserveAspectRatio=none>{"".join(paths)}</svg>'
        f"<div class=x><i>{times[0]:.3g} s</i><i>{times[-1]:.3g} s</i></div></figure>"
    )


def bar_chart(names: Sequence[str], values: Floats, unit: str, full: float) -> str:
    """Labelled bars, the longest first; one of ``full`` fills the width."""
    rows = (
        f"<span>{escape(names[i])}</span><b style=width:{100 * min(values[i] / full, 1):.0f}%></b>"
        f"<i>{values[i]:.1f} {unit}</i>"
        for i in np.argsort(-values)
        if np.isfinite(values[i])
    )
    return f"<div class=bars>{''.join(f'<p>{row}</p>' for row in rows)}</div>"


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
