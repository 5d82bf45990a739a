"""Qualisys Track Manager's TSV exports: lines of key and value, then rows, headed or not."""

import collections
import itertools
import re
from dataclasses import replace

import numpy as np

from limbwork.formats.recordings._columns import read_channels, read_columns
from limbwork.formats.recordings._numbers import header_number, is_number
from limbwork.formats.recordings._recording import REACTIONS, Recording, Wanted
from limbwork.formats.recordings._table import Table

_FORMAT = "Qualisys TSV"
_SIGNATURE = re.compile(r'[\s"]*no_of_(frames|samples)\b', re.IGNORECASE)
_KEY = re.compile(r"[a-z]+_\w+|frequency|description|event", re.IGNORECASE)
_TIMECODE = re.compile(r"\d+(:\d+){2,}.*")
_FILL_TYPES = {"measured", "gap-filled", "virtual", "edited", "mixed"}
_FORCE_UNITS = {"Force": "N", "Moment": "N*m", "COP": "mm"}
_BODY = 16  # columns: position, Euler angles, residual and rotation matrix
_ANALYSIS_UNITS = {"angle": "deg", "position": "mm", "distance": "mm"}

Settings = dict[str, tuple[list[str], int]]


def is_qualisys(table: Table) -> bool:
    """Whether the text has the keys that Qualisys writes."""
    return table.find(_SIGNATURE) is not None


def read_qualisys(table: Table, wanted: Wanted) -> Recording:
    """Read markers, rigid bodies, a force plate or an analysis. Lengths are in millimetres."""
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
    elif "body_names" in settings:
        recording = _read_bodies(table, at, settings["body_names"][0])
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
    """A key and its values. Headings and a hidden marker's word look alike, but come in threes."""
    first, second, *_ = (*(cell.lower() for cell in table.cells(at)), "")
    return bool(_KEY.fullmatch(first)) and second not in (first, f"{first[:-1]}y")


def _read_markers(table: Table, at: int, settings: Settings, said: dict[str, str]) -> Recording:
    """Read the markers that MARKER_NAMES lists. A hidden one is zeros, or any word."""
    names, named_at = settings["marker_names"]
    if headed := bool(re.search(r"\w\s[XYZxyz]\b", table.head[at])):
        headings = [cell.lower() for cell in table.cells(at)]
    else:
        headings = _implied_headings(table, at, names, said.get("no_of_markers", ""))
    places = collections.defaultdict(list)
    for column, heading in reversed(list(enumerate(headings))):
        places[heading].append(column)
    channels = {}
    for name, axis in itertools.product(filter(None, names), "XYZ"):
        if not (columns := places[f"{name} {axis}".lower()]):
            problem = f"no column is headed '{name} {axis}', though line {named_at + 1} names it"
            raise table.error(f"{problem}; export it again, separated by tabs", at)
        channels[columns.pop()] = f"{name}_{axis}", "mm"
    frame, time = (next(iter(places[name]), None) for name in ("frame", "time"))
    first, width = at + headed, len(headings)
    rows = read_channels(table, _FORMAT, first, width, channels, frame=frame, time=time, words=True)
    return replace(rows, kinds=("markers",), zero_is_hidden=True)


def _implied_headings(table: Table, at: int, names: list[str], stated: str) -> list[str]:
    """Three columns a marker, or four with its type, after the optional frame and time."""
    row = table.split(at)
    parts = ("x", "y", "z", "type")[: 3 + any(cell.lower() in _FILL_TYPES for cell in row)]
    timecodes = [""] * sum(bool(_TIMECODE.fullmatch(cell)) for cell in row[:5])
    count = int(min(header_number(stated) or 0, len(row)))  # with the unidentified ones
    names = names + [""] * (count - len(names) if count * len(parts) <= len(row) else 0)
    spare = len(row) - len(timecodes) - len(parts) * len(names)
    spare -= spare in (1, 3) and not row[-1]  # the rows end in a tab
    if not names or spare not in (0, 2):
        problem = f"{len(row)} columns don't fit the {len(names)} of MARKER_NAMES"
        raise table.error(f"{problem}; export it again, with its column headings", at)
    markers = [f"{name} {part}".lower() for name in names for part in parts]
    return ["frame", "time"][:spare] + timecodes + markers


def _read_bodies(table: Table, at: int, names: list[str]) -> Recording:
    """Each rigid body's position and Euler angles. One that is lost has no rotation matrix."""
    headings = table.cells(at)
    lower = [heading.lower() for heading in headings]
    starts = {heading: column for column, heading in enumerate(lower)}
    channels: dict[int, tuple[str, str]] = {}
    for name in names:
        start = starts.get(f"{name.lower()} x", len(lower))
        own = set(range(start, start + _BODY))
        if lower[start + _BODY - 1 : start + _BODY] != ["rot[8]"] or own & channels.keys():
            problem = f"no {_BODY} columns of its own run from '{name} X' to 'Rot[8]'"
            raise table.error(f"{problem}; export it again, with its column headings", at)
        for i, part in enumerate(["X", *headings[start + 1 : start + _BODY]]):
            channels[start + i] = f"{name}_{part}", "mm" if i < 3 else "deg"
    frame, time = starts.get("frame"), starts.get("time")
    rows = read_channels(
        table, _FORMAT, at + 1, len(headings), channels, frame=frame, time=time, words=True
    )
    bodies = rows.values.reshape(len(rows.values), len(names), _BODY)
    poses = np.where(bodies[..., -9:].any(axis=2, keepdims=True), bodies[..., :6], np.nan)
    kept = [each for i, each in enumerate(channels.values()) if i % _BODY < 6]
    values = poses.reshape(len(poses), len(kept))
    labels, units = tuple(name for name, _ in kept), tuple(unit for _, unit in kept)
    return replace(rows, names=labels, values=values, units=units, kinds=("motion",))


def _read_force(table: Table, at: int) -> Recording:
    cells = table.cells(at)
    if len(cells) not in (9, 11):
        raise table.error("force, moment and centre of pressure need 9 columns, or 11", at)
    columns = [(f"{name}_{axis}", unit) for name, unit in _FORCE_UNITS.items() for axis in "XYZ"]
    channels = dict(enumerate(columns, len(cells) - 9))
    first, time = at + (not is_number(cells[0])), 1 if len(cells) == 11 else None
    rows = read_channels(table, _FORMAT, first, len(cells), channels, time=time)
    return replace(rows, kinds=("motion",))
