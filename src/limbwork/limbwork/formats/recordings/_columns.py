"""Named columns under a header row: which are the clock, and which the data."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np

from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._axes import axis_of
from limbwork.formats.recordings._numbers import is_missing, is_number
from limbwork.formats.recordings._recording import Recording, check_marker_count
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import in_si, known_unit, split_suffix

_TIME = re.compile(r"(?:time(?:[ _]?stamps?|s)?|t|(?=sec))(?:[ _/]?([a-zµ]+))?", re.IGNORECASE)
_FRAME = re.compile(
    r"(frame|sample)s?[ _]?(#|no\.?|nr|num|number|id|idx|index)?|fnum", re.IGNORECASE
)
_ROW_INDEX = re.compile(r"|#|index|unnamed: \d+|sub ?frame", re.IGNORECASE)


def time_unit(name: str) -> str | None:
    """None unless ``name`` heads a time column; else the unit in the name, or ""."""
    if not (found := _TIME.fullmatch(name)):
        return None
    unit = known_unit(found[1] or "")
    return unit if not found[1] or in_si(unit)[0] == "s" else None


def is_counter(name: str) -> bool:
    """Whether ``name`` heads a column of frame or row numbers."""
    return bool(_FRAME.fullmatch(name) or _ROW_INDEX.fullmatch(name))


def is_frame(name: str) -> bool:
    """Whether ``name`` heads a column of frame numbers."""
    return bool(_FRAME.fullmatch(name))


def plate_columns(
    plates: int, force: str, point: str, torque: str
) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """The names of so many plates' ground reactions, as OpenSim has them, and these units."""
    parts = ("force_{}_v", force), ("force_{}_p", point), ("torque_{}_", torque)
    columns = {
        f"ground_{prefix.format(plate + 1)}{axis}": unit
        for plate in range(plates)
        for prefix, unit in parts
        for axis in "xyz"
    }
    return tuple(columns), tuple(columns.values())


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
    time, frame = next(iter(clocks), None), next(iter(leading[len(clocks[:1]) :]), None)
    unit = "s" if time is None else units[time] or time_unit(names[time]) or "s"
    if in_si(unit)[0] != "s":
        raise table.error(f"the time column is in '{unit}'; give it in seconds")
    named = {i: (names[i], units[i]) for i in channels}
    rows = read_channels(table, format, first, names, named, time=time, frame=frame)
    return rows if rows.times is None else replace(rows, times=rows.times / in_si(unit)[1])


def read_channels(
    table: Table,
    format: str,
    first: int,
    headings: Sequence[str] | int,
    channels: Mapping[int, tuple[str, str]],
    *,
    time: int | None = None,
    frame: int | None = None,
    ragged: bool = False,
    words: bool = False,
) -> Recording:
    """Read some columns of the rows from line index ``first``.

    Args:
        headings: Of all the columns, or their number.
        channels: The name and the unit of each column to read.
        time: The column of seconds.
        frame: The column of frame numbers.
        ragged: As in `Table.read_rows`; so is ``words``.
    """
    names = tuple(name for name, _ in channels.values())
    check_marker_count(table.path, sum(axis_of(name) is not None for name in names) // 3)
    if isinstance(headings, int):
        headings = [channels.get(column, ("", ""))[0] for column in range(headings)]
    leading = [column for column in (time, frame) if column is not None]
    if max([*leading, *channels], default=len(headings)) >= len(headings):
        raise table.error("the headings name too few columns; export it again", max(first - 1, 0))
    wanted = [*leading, *channels]
    rows = table.read_rows(format, first, headings, wanted, ragged=ragged, words=words)
    if time is not None and channels and np.isnan(rows.values[:, 0]).all():  # never filled in
        rows, leading, time = replace(rows, values=rows.values[:, 1:]), leading[1:], None
    elif not leading:
        rows = _without_blank_ends(rows)
    rows = without_blank_rows(rows) if leading else rows
    return replace(
        rows,
        names=names,
        values=rows.values[:, len(leading) :],
        units=tuple(unit for _, unit in channels.values()),
        times=None if time is None else rows.values[:, 0].copy(),
        frames=None if frame is None else rows.values[:, len(leading) - 1].copy(),
        rate_from="" if time is None else "the time column",
        units_from="the headings" * any(unit for _, unit in channels.values()),
    )


def with_suffix_units(recording: Recording, expected: Collection[str] = ()) -> Recording:
    """Take a CSV file's ``knee_deg`` for ``knee`` in degrees, unless that name is ``expected``."""
    if recording.format != "CSV" or not recording.names:
        return recording
    names, units, taken = list(recording.names), list(recording.units), set(recording.names)
    for column, name in enumerate(recording.names):
        stem, unit = split_suffix(name)
        if unit and not units[column] and name not in expected:
            names[column], units[column] = name if stem in taken else stem, unit
            taken.add(stem)
    source = recording.units_from or "the headings" * any(units)
    return replace(recording, names=tuple(names), units=tuple(units), units_from=source)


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
