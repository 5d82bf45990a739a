"""Named columns under a header row: which is the time, and which make up markers."""

import functools
import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from limbwork.errors import listed
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._numbers import is_missing, is_number
from limbwork.formats.recordings._recording import Recording, check_marker_count
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import in_si, known_unit

_TIME = re.compile(r"(?:time(?:[ _]?stamps?|s)?|t|(?=sec))(?:[ _/]?([a-zµ]+))?", re.IGNORECASE)
_FRAME = re.compile(
    r"(frame|sample)s?[ _]?(#|no\.?|nr|num|number|id|idx|index)?|fnum", re.IGNORECASE
)
_ROW_INDEX = re.compile(r"|#|index|unnamed: \d+|sub ?frame", re.IGNORECASE)
_AXIS_LAST = re.compile(r"(.*[^\s_.:-]|)[\s_.:-]+t?([xyz])(?:_([a-z]+))?", re.IGNORECASE)
_AXIS_FIRST = re.compile(r"([xyz])[\s_.:-]+(.+)", re.IGNORECASE)


def time_unit(name: str) -> str | None:
    """None unless ``name`` heads a time column; else the unit in the name, or ""."""
    if not (found := _TIME.fullmatch(name)):
        return None
    unit = known_unit(found[1] or "")
    return unit if not found[1] or in_si(unit)[0] == "s" else None


def is_counter(name: str) -> bool:
    """Whether ``name`` heads a column of frame or row numbers."""
    return bool(_FRAME.fullmatch(name) or _ROW_INDEX.fullmatch(name))


@functools.lru_cache(maxsize=4096)
def axis_of(name: str) -> tuple[str, int, str] | None:
    """The marker, axis (0 to 2) and unit in ``hip_x``, ``hip.X``, ``hip_x_mm`` or ``x_hip``."""
    if len(name) > 500:
        return None
    found = _AXIS_LAST.fullmatch(name)
    if found and found[1] and (not found[3] or in_si(known_unit(found[3]))[0] == "m"):
        return found[1], "xyz".index(found[2].lower()), known_unit(found[3] or "")
    if found := _AXIS_FIRST.fullmatch(name):
        return found[2], "xyz".index(found[1].lower()), ""
    return None


def read_columns(
    table: Table, format: str, first: int, names: Sequence[str], units: Sequence[str]
) -> Recording:
    """Read the rows from line index ``first``, setting the time and frame columns apart."""
    clocks = [i for i, name in enumerate(names) if time_unit(name) is not None]
    clocks.sort(key=lambda i: names[i].lower() != "time")
    counters = [i for i, name in enumerate(names) if _FRAME.fullmatch(name)]
    if names and _ROW_INDEX.fullmatch(names[0]):
        counters.append(0)
    text = _text_columns(table, first, len(names))
    leading = [*clocks[:1], *[i for i in counters if i not in text][:1]]
    channels = [i for i, name in enumerate(names) if i not in leading and not is_counter(name)]
    if words := [i for i in channels if i in text and not axis_of(names[i])]:
        left = [names[i] for i in words]
        problem = f"columns that hold text are left out: {', '.join(left)}"
        warn_in(table.path, "text-columns", problem, columns=left)
        channels = sorted(set(channels) - set(words))
    if not channels and not clocks:
        raise table.error("there are no columns of data; check that it is the right file")
    check_marker_count(table.path, sum(axis_of(names[i]) is not None for i in channels) // 3)
    rows = table.read_rows(format, first, names, leading + channels)
    rows = without_blank_rows(rows) if leading else _without_blank_ends(rows)
    times = None
    if clocks:
        unit = units[clocks[0]] or time_unit(names[clocks[0]]) or "s"
        if in_si(unit)[0] != "s":
            raise table.error(f"the time column is in '{unit}'; give it in seconds")
        times = rows.values[:, 0] / in_si(unit)[1]
    frames = rows.values[:, len(leading) - 1].copy() if len(leading) > len(clocks[:1]) else None
    names, units = tuple(names[i] for i in channels), tuple(units[i] for i in channels)
    values = rows.values[:, len(leading) :]
    return replace(rows, names=names, values=values, units=units, times=times, frames=frames)


def _text_columns(table: Table, first: int, width: int) -> set[int]:
    """The columns that have words and no numbers in rows spread over the start of the file."""
    indices = range(first, len(table.head))
    if not any(re.search(r"[^-+.,;|\d\seENna]", table.head[i]) for i in indices[:5]):
        return set()
    rows = [table.cells(i) for i in indices[:: max(1, len(indices) * width // 5000)]]
    text = set()
    for column in range(width):
        cells = [row[column] for row in rows if column < len(row)]
        cells = [cell[:50] for cell in cells if not is_missing(cell)]
        # Digits with a unit or a stray mark are damaged numbers, and deserve an error.
        if cells and not any(is_number(c) or re.fullmatch(r"[-+]?[\d.,]+\D*", c) for c in cells):
            text.add(column)
    return text


def without_blank_rows(rows: Recording) -> Recording:
    """Drop the rows that hold nothing at all, not even a time."""
    untimed = np.isnan(rows.values[:, 0]).any()
    return rows.only(~np.isnan(rows.values).all(axis=1)) if untimed else rows


def _without_blank_ends(rows: Recording) -> Recording:
    """With no time or frame column, a row of blank cells between others is a missing frame."""
    filled = np.flatnonzero(~np.isnan(rows.values).all(axis=1))
    rows = rows.only(slice(filled[0], filled[-1] + 1) if len(filled) else slice(0))
    if len(filled) < len(rows.values):
        first = int(np.isnan(rows.values).all(axis=1).argmax())
        problem = "rows of blank cells are taken for missing frames; delete them if they are not"
        rows.warn("blank-rows", f"{problem}, or add a time column", first)
    return rows


def marker_columns(names: Sequence[str]) -> list[tuple[str, list[int | None]]]:
    """Each marker with the columns of its x, y and z; None for a column that it lacks."""
    markers: list[tuple[str, list[int | None]]] = []
    latest: dict[str, list[int | None]] = {}
    for column, name in enumerate(names):
        if found := axis_of(name):
            marker, axis, _ = found
            key = marker.casefold()
            if key not in latest or latest[key][axis] is not None:
                latest[key] = [None, None, None]
                markers.append((marker, latest[key]))
            latest[key][axis] = column
    return markers


def as_markers(recording: Recording) -> Recording:
    """Gather ``name_x``, ``name_y`` and ``name_z`` columns; scores and the like are left out."""
    names = recording.names or ()
    if not (markers := marker_columns(names)):
        problem = "this holds no markers, which need the columns name_x, name_y and name_z"
        raise recording.error(f"{problem}; its columns are {listed(names)}")
    columns, units = [], []
    for marker, axes in markers:
        if None in axes:
            problem = f"marker '{marker}' has no {'xyz'[axes.index(None)]} column"
            rule = "markers need x, y and z (tracks from one camera must be triangulated first)"
            raise recording.error(f"{problem}; {rule}")
        found = [i for i in axes if i is not None]
        stated = {recording.units[i] or (axis_of(names[i]) or "   ")[2] for i in found} - {""}
        if len(stated) > 1:
            raise recording.error(f"the columns of marker '{marker}' differ in unit; use one")
        columns.append(found)
        units.append(stated.pop() if stated else "")
    values = recording.values.take(np.array(columns, dtype=np.intp).reshape(-1, 3), axis=1)
    names = tuple(marker for marker, _ in markers)
    return replace(recording, names=names, values=values, units=tuple(units))
