"""Strokes from a table, such as a tablet's export."""

from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike, accepting, open_text, within_memory
from limbwork.errors import FileError, LimbworkError, listed
from limbwork.handwriting._checks import MAX_SAMPLES
from limbwork.handwriting._moves import stroke_spans
from limbwork.handwriting._strokes import Strokes

if TYPE_CHECKING:
    from limbwork.formats.recordings import Recording

_COLUMNS = "time", "x", "y", "pressure"
_HEADINGS = f"head the columns {','.join(_COLUMNS)}"
_LONGEST_ARM = 3.0  # m
_MOST_SLOW_WAY_POINTS = 30  # more samples, a second or more apart, count something else


@within_memory
def read_strokes(path: PathLike) -> Strokes:
    """Read a table with the columns ``time`` (s), ``x`` and ``y`` (m), and ``pressure`` (0 to 1).

    Their order is free, and other columns are passed over. A heading may state another unit, as
    in ``x (mm)`` or ``time (ms)``. Each stroke is named by its lines in the file.
    """
    table = _load(path)
    if (count := len(table.values)) > MAX_SAMPLES:
        problem = f"{count:,} samples are more than the limit of {MAX_SAMPLES:,}"
        raise table.error(f"{problem}; split the file")
    if table.names is None or table.values.ndim != 2:
        raise table.error(f"this is no table of strokes; {_HEADINGS}")
    times = _times(table)
    points = np.column_stack([_position(table, "x"), _position(table, "y")])
    pressure = _pressure(table)

    kind, places = ("frame", np.arange(count)) if table.lines is None else ("line", table.lines)
    labels = [
        (f"{kind} {first}" if first == last else f"{kind}s {first} to {last}")
        + f" of {Path(path).name}"
        for first, last in places[stroke_spans(times, points, pressure)].tolist()
    ]
    try:
        return Strokes(times, points, pressure, labels=labels)
    except LimbworkError as error:
        raise FileError(path, str(error)) from None


def _load(path: PathLike) -> "Recording":
    from limbwork.formats import recordings  # slow to import, and text needs none of it

    with accepting("text-columns", "time-unit"):  # neither warning's remedy applies here
        table = recordings.load_recording(path, plates=True)
        if table.format == "CSV" and not {"x", "X"}.intersection(table.names or ()):
            # A title of several cells above a bare x and y is taken for the names of markers.
            with open_text(path, MAX_DATA_BYTES) as text:
                whole = recordings.Table(path, text)
                if header := recordings.find_header(whole):
                    table = recordings.read_csv(whole.part(header, None))
    return recordings.without_repeats(recordings.with_suffix_units(table))


def _times(table: "Recording") -> Floats:
    if table.times is None:
        raise _missing(table, "time")
    times = _complete(table, "time", table.times)
    intervals = np.diff(times)
    if (intervals <= 0).any():
        row = int(np.argmax(intervals <= 0)) + 1
        problem = f"the time {times[row]:.12g} is not after {times[row - 1]:.12g}, the one before"
        raise table.error(f"{problem}; sort the rows, and keep one for each time", row)
    if len(times) > _MOST_SLOW_WAY_POINTS and (usual := np.median(intervals)) >= 1:
        problem = f"samples {usual:g} s apart are too slow for writing"
        remedy = "if the times are not in seconds, head their column as in 'time (ms)'"
        raise table.error(f"{problem}; {remedy}", 1)
    return times


def _position(table: "Recording", name: str) -> Floats:
    from limbwork.formats.recordings import in_si

    values, stated = _column(table, name)
    unit, in_a_metre = in_si(stated or "m")
    if unit != "m":
        raise table.error(f"the column '{name}' is in '{stated}'; give it in metres")
    if (far := np.abs(values) > _LONGEST_ARM * in_a_metre).any():
        row = int(far.argmax())
        problem = f"{name} is {values[row] / in_a_metre:g} m, which is beyond any arm"
        remedy = (
            f"convert pixels to metres from the shoulder, or state the unit, as in '{name} (mm)'"
        )
        raise table.error(f"{problem}; {remedy}", row)
    return values / in_a_metre


def _pressure(table: "Recording") -> Floats:
    values = _column(table, "pressure")[0]
    if (outside := (values < 0) | (values > 1)).any():
        row = int(outside.argmax())
        remedy = "divide a tablet's counts by its full scale, such as 1023 or 8191"
        remedy = remedy if values[row] > 1 else "write 0 where the pen is in the air"
        raise table.error(f"the pressure {values[row]:g} is not from 0 to 1; {remedy}", row)
    return values


def _column(table: "Recording", name: str) -> tuple[Floats, str]:
    """Its values, and the unit that the file states."""
    found = [i for i, each in enumerate(table.names or ()) if each.casefold() == name]
    if not found:
        raise _missing(table, name)
    if len(found) > 1:
        raise table.error(f"{len(found)} columns are headed '{name}'; rename all but one")
    return _complete(table, name, table.values[:, found[0]]), table.units[found[0]]


def _complete(table: "Recording", name: str, values: Floats) -> Floats:
    if not (finite := np.isfinite(values)).all():
        problem = f"the cell for '{name}' has no number; fill it in, or delete the row"
        raise table.error(problem, int(finite.argmin()))
    return values


def _missing(table: "Recording", name: str) -> FileError:
    others = ["time"] * (table.times is not None) + list(table.names or ())
    problem = f"no column of numbers is headed '{name}' (there are: {listed(others)})"
    return table.error(f"{problem}; {_HEADINGS}")
