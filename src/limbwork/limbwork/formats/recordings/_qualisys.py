"""Qualisys Track Manager's TSV exports: lines of key and value, then rows, headed or not."""

import re
from dataclasses import replace

from limbwork.formats.recordings._columns import read_channels, read_columns
from limbwork.formats.recordings._numbers import header_number, is_number
from limbwork.formats.recordings._recording import REACTIONS, Recording, Wanted
from limbwork.formats.recordings._table import Table

_FORMAT = "Qualisys TSV"
_SIGNATURE = re.compile(r'[\s"]*no_of_(frames|samples)\b', re.IGNORECASE)
_KEY = re.compile(r"[a-z]+(_\w+)+|frequency|description|event", re.IGNORECASE)
_TIMECODE = re.compile(r"\d+(:\d+){2,}.*")
_FILL_TYPES = {"measured", "gap-filled", "virtual", "edited", "mixed"}
_FORCE_UNITS = {"Force": "N", "Moment": "N*m", "COP": "mm"}
_ANALYSIS_UNITS = {"angle": "deg", "position": "mm", "distance": "mm"}

Settings = dict[str, tuple[list[str], int]]


def is_qualisys(table: Table) -> bool:
    """Whether the text has the keys that Qualisys writes."""
    return table.find(_SIGNATURE) is not None


def read_qualisys(table: Table, wanted: Wanted) -> Recording:
    """Read markers, a force plate or an analysis. Lengths are in millimetres."""
    settings: Settings = {}
    at = table.find(_SIGNATURE)
    while at is not None and _is_setting(table, at):
        key, *values = table.cells(at)
        settings[key.lower()] = values, at
        at = table.next_filled(at + 1)
    if at is None:
        raise table.error("no rows of data follow the header; check the export")
    said = {key: values[0] for key, (values, _) in settings.items() if values}
    included = said.get("data_included", "3d").lower()
    if "marker_names" in settings:
        recording = _read_markers(table, at, settings, said)
    elif included == "force":
        if wanted.section == REACTIONS:
            problem = "these are one plate's raw force and moment, not a ground reaction"
            raise table.error(f"{problem} with its free torque; give the trial's C3D file instead")
        recording = _read_force(table, at)
    elif included in ("3d", "6d", "2d") or is_number(table.cells(at)[0]):
        problem = f"this holds {included.upper()} data with no MARKER_NAMES"
        raise table.error(f"{problem}; export 3D data, with the TSV header", at)
    else:
        names = table.cells(at)
        recording = read_columns(table, _FORMAT, at + 1, names, [""] * len(names))
        units = (_ANALYSIS_UNITS.get(included, ""),) * len(recording.units)
        recording = replace(recording, units=units)
    for key in ("no_of_frames", "no_of_samples"):
        table.check_row_count(key.upper(), said.get(key, ""), recording)
    rate = header_number(said.get("frequency", "")) or None
    source = recording.rate_from or (f"line {settings['frequency'][1] + 1}" if rate else "")
    units_from = "the format" * any(recording.units)
    return replace(recording, rate=rate, rate_from=source, units_from=units_from)


def _is_setting(table: Table, at: int) -> bool:
    first = table.cells(at)[0]
    return bool(_KEY.fullmatch(first)) and not first.lower().endswith("_x")


def _read_markers(table: Table, at: int, settings: Settings, said: dict[str, str]) -> Recording:
    """Three columns a marker, or four with its type, after the optional frame and time."""
    names, named_at = settings["marker_names"]
    headings = table.cells(at) if re.search(r"\w [XYZxyz]\b", table.head[at]) else []
    first = table.next_filled(at + 1) if headings else at
    row = [] if first is None else table.split(first)
    typed = any(cell.lower() in _FILL_TYPES for cell in row)
    step = 4 if typed or any(each.lower().endswith(" type") for each in headings) else 3
    width = len(headings) if headings and table.delimiter != " " else len(row)
    timecodes = sum(bool(_TIMECODE.fullmatch(cell)) for cell in row[:5])
    stated = int(min(header_number(said.get("no_of_markers", "")) or 0, width))
    count = stated if len(names) < stated <= width // step else len(names)
    leading = width - step * count
    if not headings and row and not row[-1] and leading - timecodes in (1, 3):
        leading -= 1  # the rows end in a tab
    timed = bool(headings) and headings[0].lower() == "frame"
    if not count or leading < 0 or (leading - timecodes not in (0, 2) and not timed):
        problem = f"{width} columns don't fit the {count} markers of line {named_at + 1}"
        raise table.error(f"{problem}; export it again, separated by tabs", at)
    table.check_count("NO_OF_MARKERS", said.get("no_of_markers", ""), count)
    channels = {}
    for marker, name in enumerate(names):
        for axis, letter in enumerate("XYZ" * bool(name)):
            column = leading + step * marker + axis
            heading = headings[column] if len(headings) == width else ""
            if heading and heading.lower() != f"{name} {letter}".lower():
                problem = f"column {column + 1} is '{heading}', but line {named_at + 1} makes it"
                raise table.error(f"{problem} '{name} {letter}'; correct one of them", at)
            channels[column] = f"{name}_{letter}", "mm"
    frame, time = (0, 1) if leading - timecodes >= 2 else (None, None)
    first, width = at + bool(headings), leading + step * count
    rows = read_channels(table, _FORMAT, first, width, channels, frame=frame, time=time, words=True)
    return replace(rows, kinds=("markers",), zero_is_hidden=True)


def _read_force(table: Table, at: int) -> Recording:
    cells = table.cells(at)
    if len(cells) not in (9, 11):
        raise table.error("force, moment and centre of pressure need 9 columns, or 11", at)
    columns = [(f"{name}_{axis}", unit) for name, unit in _FORCE_UNITS.items() for axis in "XYZ"]
    channels = dict(enumerate(columns, len(cells) - 9))
    first, time = at + (not is_number(cells[0])), 1 if len(cells) == 11 else None
    rows = read_channels(table, _FORMAT, first, len(cells), channels, time=time)
    return replace(rows, kinds=("motion",))
