"""A data file in words: format, rate, units, axes, channels and gaps."""

import collections
import warnings
from typing import Any

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import LimbworkError, listed, option
from limbwork.formats._rows import row
from limbwork.formats.recordings._bag import bag_topics, is_bag
from limbwork.formats.recordings._gaps import describe_gaps, find_gaps
from limbwork.formats.recordings._load import Kind, peek
from limbwork.formats.recordings._read import read_kind
from limbwork.formats.recordings._recording import Recording
from limbwork.series import Series

_UNEVEN = 0.25  # of a step; stamps that are only rounded stay well below it
_MOST_TOPICS = 20


def describe_data(path: PathLike, *, kind: Kind | None = None, **reading: Any) -> str:
    """What a file holds. ``reading`` are options of `read_markers` or `read_motion`."""
    if is_bag(path) and not reading.get("topic") and (text := _each_topic(path, kind, reading)):
        return text
    part = path, reading.get("topic"), reading.get("section")
    start, kinds = peek(*part)
    if start.names is None and all(reading.get(x) is None for x in ("names", "times", "layout")):
        title = f"{path}: {start.format}, a bare array of shape {start.values.shape}"
        missing = row("missing", f"{np.isnan(start.values).sum()} of {start.values.size} numbers")
        remedy = f"give {option('names')}, {option('times')} or {option('layout')} to see more"
        return f"{title}\n{missing}\n  It has no names, times or units; {remedy}."
    parts, faults = [], []
    for each in (kind,) if kind else kinds:
        try:
            series = read_kind(path, each, keep_units=True, require_times=False, **reading)
            own = peek(*part, plates=True)[0] if each != kinds[0] == "markers" else start
            parts.append("\n".join([f"{path}: {own.format}, {each}", *_rows(series, own, reading)]))
        except LimbworkError as error:
            faults.append(error)
            parts.append(f"its {each} can't be read: {error}")
    if len(faults) == len(parts):
        raise faults[0]
    return "\n\n".join(parts)


def _each_topic(path: PathLike, kind: Kind | None, reading: dict[str, Any]) -> str:
    """Of a bag in which several topics hold the same kind of data; else nothing."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # they come again with the reading
        topics = {topic: held for topic, held in bag_topics(path).items() if kind in (None, held)}
    if len(set(topics.values())) == len(topics):
        return ""
    parts = []
    for topic, held in list(topics.items())[:_MOST_TOPICS]:
        try:
            parts.append(describe_data(path, kind=held, **reading | {"topic": topic}))
        except LimbworkError as error:
            parts.append(f"{topic} can't be read: {error}")
    choice = f"Choose among {listed(topics, 10 * _MOST_TOPICS)} with {option('topic')}."
    return "\n\n".join([*parts, choice])


def _rows(series: Series, start: Recording, reading: dict[str, Any]) -> list[str]:
    given = {key for key, value in reading.items() if value is not None}
    clock_given, markers = bool(given & {"rate", "times"}), series.values.ndim == 3
    timed = clock_given or start.times is not None or start.rate is not None
    rate = f"not stated; give {option('rate')} or {option('times')}"
    rate = _rate(series) + _origin(clock_given, start.rate_from) if timed else rate
    units = _units(series)
    if any(series.units):
        units += _origin(("units" if markers else "degrees") in given, start.units_from)
    owners = [name.rpartition(":")[0] for name in start.names or ()] if markers else []
    repeated = [name for name, n in collections.Counter(series.names).items() if n > 1]
    names = f"{len(series.names)}: {', '.join(series.names)}"
    times, seconds = series.times, " s" * timed
    facts = {
        "part": start.content,
        "frames": f"{len(series)}, from {times[0]:g} to {times[-1]:g}{seconds}",
        "rate": rate,
        "units": units,
        "axes": _marker_axes(series) if markers else _force_axes(series),
        "subjects": ", ".join(filter(None, dict.fromkeys(owners))),
        "markers" if markers else "columns": names,
        "names": f"not stated; give {option('names')}" * (start.numbered and "names" not in given),
        "repeated": ", ".join(repeated),
        "extent": _extent(series) if markers else "",
    }
    gaps = describe_gaps(series, find_gaps(series), most=len(series.names), unit=seconds)
    rows = [row(label, text) for label, text in facts.items() if text]
    return rows + [row("" if i else "gaps", line) for i, line in enumerate(gaps or ["none"])]


def _origin(given: bool, source: str) -> str:
    return ", as given" if given else f", from {source}" * bool(source)


def _marker_axes(series: Series) -> str:
    """No format says which way is up, so this says how the markers lie."""
    values, plain = series.values[:: len(series) // 1000 + 1], "x, y, z as stored"
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # about frames that show nothing
        spans = np.nanmedian(np.nanmax(values, axis=1) - np.nanmin(values, axis=1), axis=0)
    if not spans.max() > 1.2 * np.median(spans):
        return plain
    return f"{plain}; within a frame the markers reach furthest along {'xyz'[spans.argmax()]}"


def _force_axes(series: Series) -> str:
    """Where the forces of a table of ground reactions point, on the whole."""
    forces = [
        [i for i, x in enumerate(series.names) if x.endswith(f"_v{axis}") and "force" in x]
        for axis in "xyz"
    ]
    with np.errstate(all="ignore"):
        total = np.array([np.nansum(series.values[:, columns]) for columns in forces])
    if not (all(forces) and total.any()):
        return ""
    axis = np.abs(total).argmax()
    return f"x, y, z; the forces point mostly along {'+' if total[axis] > 0 else '-'}{'xyz'[axis]}"


def _extent(series: Series) -> str:
    if np.isnan(series.values).all():
        return ""
    low, high = np.nanmin(series.values, axis=(0, 1)), np.nanmax(series.values, axis=(0, 1))
    return ", ".join(
        f"{axis} {a:.4g} to {b:.4g}" for axis, a, b in zip("xyz", low, high, strict=True)
    )


def _rate(series: Series) -> str:
    if len(series) < 2:
        return "one frame has none"
    steps = np.diff(series.times)
    if np.abs(steps * series.rate - 1).max() <= _UNEVEN:
        return f"{series.rate:.6g} Hz"
    usual = 1 / np.sort(steps)[len(steps) // 2]
    return f"uneven: mostly {usual:.6g} Hz, steps of {steps.min():g} to {steps.max():g} s"


def _units(series: Series) -> str:
    counts = collections.Counter(unit or "not stated" for unit in series.units)
    return ", ".join(unit if len(counts) == 1 else f"{unit} ({n})" for unit, n in counts.items())
