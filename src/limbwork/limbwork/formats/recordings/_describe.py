"""A data file in words: rate, units, channels and gaps."""

import collections
import textwrap
from typing import Any

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import LimbworkError, option
from limbwork.formats.recordings._gaps import describe_gaps, find_gaps
from limbwork.formats.recordings._load import Kind, peek
from limbwork.formats.recordings._read import read_kind
from limbwork.series import Series

_UNEVEN = 0.25  # of a step; stamps that are only rounded stay well below it


def describe_data(path: PathLike, *, kind: Kind | None = None, **reading: Any) -> str:
    """What a file holds. ``reading`` are options of `read_markers` or `read_motion`."""
    start, kinds = peek(path, reading.get("topic"), reading.get("section"))
    given = any(reading.get(key) is not None for key in ("rate", "times"))
    timed = given or start.times is not None or start.rate is not None
    if start.names is None and not reading.get("names") and reading.get("times") is None:
        title = f"{path}: {start.format}, a bare array of shape {start.values.shape}"
        missing = _row("missing", f"{np.isnan(start.values).sum()} of {start.values.size} numbers")
        remedy = f"give {option('names')}, or {option('times')}, to see more"
        return f"{title}\n{missing}\n  It has no names, times or units; {remedy}."
    parts: list[str] = []
    for each in (kind,) if kind else kinds:
        try:
            series = read_kind(path, each, keep_units=True, require_times=False, **reading)
        except LimbworkError as error:
            if not parts:
                raise
            parts.append(f"its force plates can't be read: {error}")
            continue
        held = "force plates" if (each, start.format) == ("motion", "C3D") else each
        parts.append("\n".join([f"{path}: {start.format}, {held}", *_rows(series, timed)]))
    return "\n\n".join(parts)


def _rows(series: Series, timed: bool) -> list[str]:
    times, gaps = series.times, find_gaps(series)
    untimed = f"not stated; give {option('rate')} or {option('times')}"
    channels = "markers" if series.values.ndim == 3 else "columns"
    rows = [
        _row("frames", f"{len(series)}, from {times[0]:g} to {times[-1]:g}{' s' * timed}"),
        _row("rate", _rate(series) if timed else untimed),
        _row("units", _units(series)),
        _row(channels, f"{len(series.names)}: {', '.join(series.names)}"),
    ]
    if repeated := [name for name, n in collections.Counter(series.names).items() if n > 1]:
        rows.append(_row("repeated", ", ".join(repeated)))
    if series.values.ndim == 3 and not np.isnan(series.values).all():
        low, high = np.nanmin(series.values, axis=(0, 1)), np.nanmax(series.values, axis=(0, 1))
        spans = (f"{axis} {a:.4g} to {b:.4g}" for axis, a, b in zip("xyz", low, high, strict=True))
        rows.append(_row("extent", ", ".join(spans)))
    lines = describe_gaps(series, gaps, most=len(series.names), unit=" s" * timed) or ["none"]
    return rows + [_row("" if i else "gaps", line) for i, line in enumerate(lines)]


def _rate(series: Series) -> str:
    if len(series) < 2:
        return "one frame has none"
    steps = np.diff(series.times)
    if np.abs(steps * series.rate - 1).max() <= _UNEVEN:
        return f"{series.rate:.6g} Hz"
    usual = 1 / np.median(steps)
    return f"uneven: mostly {usual:.6g} Hz, steps of {steps.min():g} to {steps.max():g} s"


def _units(series: Series) -> str:
    counts = collections.Counter(unit or "not stated" for unit in series.units)
    return ", ".join(unit if len(counts) == 1 else f"{unit} ({n})" for unit, n in counts.items())


def _row(label: str, text: str) -> str:
    printable = "".join(each if each.isprintable() else "?" for each in text)
    wrap = textwrap.TextWrapper(88, break_long_words=False, break_on_hyphens=False).wrap
    return f"  {label:10}" + f"\n{'':12}".join(wrap(printable))
