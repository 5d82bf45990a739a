"""TRC marker files, from Motion Analysis systems, OpenSim and Pose2Sim."""

import itertools
import math
import re
from dataclasses import replace

from limbwork.formats.recordings._columns import without_blank_rows
from limbwork.formats.recordings._numbers import header_number, is_number
from limbwork.formats.recordings._recording import Recording, check_marker_count
from limbwork.formats.recordings._storage import is_storage
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import known_unit, split_unit

_SIGNATURE = re.compile(r'[\s"]*(pathfiletype|datarate\W+[a-z]{5})', re.IGNORECASE)
_NAMES_ROW = re.compile(r'[\s"]*frame\W+time', re.IGNORECASE)
_CORTEX_HIDDEN = 9999999
_AXIS_LABEL = re.compile(r"[xyz]\d*", re.IGNORECASE)


def is_trc(table: Table) -> bool:
    """Whether the text has a TRC header, whatever the file is called."""
    if not any(_SIGNATURE.match(line) for line in table.head[:50]):
        return False
    # OpenSim copies a TRC's first line and keys into the tables that it makes of one.
    return table.find(_NAMES_ROW) is not None or not is_storage(table)


def read_trc(table: Table) -> Recording:
    """Read markers. The header's counts and axis labels are checked, but never relied on."""
    at = next((i for i, line in enumerate(table.head) if _NAMES_ROW.match(line)), None)
    if at is None:
        raise table.error("the row 'Frame# Time <marker names>' is missing; export it again")
    settings = _settings(table, at)
    first, labelled = _skip_axis_labels(table, at + 1)
    names = _marker_names(table, at, first, labelled)
    check_marker_count(table.path, len(names))
    headings = ["Frame#", "Time", *(f"{name} {axis}" for name in names for axis in "XYZ")]
    # Cortex appends a frame's unnamed markers to its row. With a name lost, no count would fit.
    counted = header_number(settings.get("nummarkers", "")) == len(names)
    widths = (line.count(table.delimiter) + 1 for line in table.head[first:])
    ragged = counted or any((width - 2) // 3 == len(names) for width in widths)
    rows = without_blank_rows(table.read_rows("TRC", first, headings, ragged=ragged))
    table.check_count("NumMarkers", settings.get("nummarkers", ""), len(names))
    table.check_row_count("NumFrames", settings.get("numframes", ""), rows)
    unit, in_ms = settings.get("units", ""), split_unit(table.cells(at)[1])[1] == "ms"
    values = rows.values[:, 2:].reshape(len(rows.values), len(names), 3)
    if (hidden := values[..., 0] == _CORTEX_HIDDEN).any():
        values[hidden] = math.nan
    return replace(
        rows,
        names=tuple(names),
        values=values,
        units=(known_unit(unit) or unit,) * len(names),
        times=rows.values[:, 1] / (1000 if in_ms else 1),
        frames=rows.values[:, 0].copy(),
        rate=header_number(settings.get("datarate", "")) or None,
        units_from="the header" * bool(unit),
        rate_from="the time column",
    )


def _settings(table: Table, end: int) -> dict[str, str]:
    """The header's values by their lower-case keys."""
    rows = [cells for index in range(end) if (cells := table.cells(index))]
    for keys, values in itertools.pairwise(rows):
        keys = [key.lower() for key in " ".join(keys).split()]
        if "datarate" not in keys and "units" not in keys:
            continue
        filled = " ".join(values).split()  # some writers pad with extra tabs
        settings = dict(zip(keys, filled if len(filled) >= len(keys) else values, strict=False))
        settings["units"] = next((each for each in filled if not is_number(each)), "")
        return settings
    return {}


def _skip_axis_labels(table: Table, start: int) -> tuple[int, int]:
    """The index of the line after ``X1 Y1 Z1 ...``, and the number of markers that it labels."""
    for index in range(start, len(table.head)):
        if labels := " ".join(table.cells(index)).split():
            if all(_AXIS_LABEL.fullmatch(label) for label in labels):
                return index + 1, len(labels) // 3
            break
    return start, 0


def _marker_names(table: Table, at: int, first: int, labelled: int) -> list[str]:
    """One name for each three columns of data; "" for a marker that has none."""
    cells = table.cells(at)
    if len(cells) > 2 and cells[1] == "#":  # 'Frame #' in a file separated by spaces
        del cells[1]
    cells = cells[2:]
    names = [cell for cell in cells if cell]
    if not names:
        raise table.error("this row names no markers; label them, and export it again", at)
    widths = [len(table.cells(i)) for i in range(first, min(first + 3, len(table.head)))]
    filled = (max(widths, default=0) - 2) // 3
    if not any(cells[1::3]) and not any(cells[2::3]) and (len(cells) > 1 or filled > 1):
        spaced = cells[::3]
        count = max(len(spaced), min(labelled, (table.width - 2) // 3))
        return spaced + [""] * (count - len(spaced))
    if len(names) > max(labelled, (table.width - 2) // 3) > 0 and table.delimiter == " ":
        remedy = "if names hold spaces, separate them with tabs"
        raise table.error(f"{len(names)} names are too many for the data; {remedy}", at)
    return names
