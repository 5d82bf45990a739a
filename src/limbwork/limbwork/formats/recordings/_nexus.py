"""The ASCII export of Vicon Nexus and Tracker: a section for each kind of data, at its own rate."""

import collections
import re
from dataclasses import replace

import numpy as np

from limbwork.errors import listed
from limbwork.formats.recordings._columns import plate_columns, read_channels
from limbwork.formats.recordings._numbers import header_number, is_number
from limbwork.formats.recordings._recording import REACTIONS, Kind, Recording, Wanted
from limbwork.formats.recordings._table import Table, tidy_name
from limbwork.formats.recordings._units import in_si, known_unit

_ANGLES = ("Model Outputs", "Joints", "Segments", "Objects")
_TABLES = ("Trajectories", "Devices", *_ANGLES)
_OTHERS = ("Events", "Gait Cycle Parameters", "Analysis", "Analog", "Force Plates")
_WORDS = "|".join(_TABLES + _OTHERS).replace(" ", "[ \xa0]")
_TITLE = re.compile(rf'[ "]{{0,9}}({_WORDS})[ "\t,;|]*$', re.IGNORECASE | re.MULTILINE)
_TITLE_OR_EMPTY = re.compile(
    rf'(?:{_TITLE.pattern}|"?frame\W{{1,3}}sub\W?frame[ "\t,;|]*$)', _TITLE.flags
)
_COMPONENTS = re.compile(r'[\s"]*(frame\W+sub\W?frame|field ?#)', re.IGNORECASE)
_EVENTS = re.compile(r'[\s"]*subject\W+context', re.IGNORECASE)
_PLATE = re.compile(r"(.*) - (?:force_f|moment_m|cop_c)[xyz]", re.IGNORECASE)
_PARTS = (("force_f", "N"), ("cop_c", "m"), ("moment_m", "N*m"))
_LEAST_LOAD, _CLEAR_LOAD = 10.0, 100.0  # N


def is_nexus(table: Table) -> bool:
    """Whether a section's title stands above Nexus's own headings."""
    at = table.find(_TITLE)
    return at is not None and bool(table.find(_COMPONENTS, at) or table.find(_EVENTS, at))


def read_nexus(table: Table, wanted: Wanted) -> Recording:
    """Read the section that is named, or else the first that holds what is wanted."""
    if not (sections := _sections(table)):
        problem = f"this has no data in any of the sections {listed(_TABLES)}"
        raise table.error(f"{problem}; export one of them")
    motions = (*_ANGLES, "Devices") if wanted.angles else ("Devices", *_ANGLES)
    order = ("Trajectories", *motions) if wanted.kind != "motion" else (*motions, "Trajectories")
    title = wanted.named(table.path, sections) or next(x for x in order if x in sections)
    holds_markers = title.startswith("Trajectories")
    if wanted.kind == "markers" and not holds_markers and not wanted.section:
        problem = f"this has no section Trajectories, only {listed(sections)}"
        raise table.error(f"{problem}; export it with its markers")
    recording = _read_section(table.part(*sections[title]), holds_markers)
    if wanted.section == REACTIONS and title == "Devices":
        recording = _reactions(recording)
    kinds: list[Kind] = ["markers" if holds_markers else "motion"]
    if holds_markers and not wanted.section and any(x in sections for x in motions):
        kinds.append("motion")
    others = f" (other sections: {listed(x for x in sections if x != title)})" * (len(sections) > 1)
    return replace(recording, kinds=tuple(kinds), content=title + others)


def _sections(table: Table) -> dict[str, tuple[int, int | None]]:
    """The first line of each table that has columns of data, and that of whatever follows it."""
    spans: list[tuple[str, int, int | None]] = []
    for line, text in table.titles(_TITLE_OR_EMPTY):
        if spans and spans[-1][2] is None:
            title, start, _ = spans.pop()
            spans += [(title, start, line)] * bool(text)
        if text:
            spans.append((tidy_name(text).title(), line, None))
    sections, seen = {}, collections.Counter[str]()
    for title, start, stop in (span for span in spans if span[0] in _TABLES):
        seen[title] += 1
        sections[f"{title} {seen[title]}".removesuffix(" 1")] = start, stop
    return sections


def _read_section(table: Table, holds_markers: bool) -> Recording:
    """Rate, names, components, units and rows. Frame 1 is at 0 s, as in the trial's C3D file."""
    at = table.find(_COMPONENTS, 1)
    above = [index for index in range(1, at or 0) if table.cells(index)]
    if at is None or not above:
        problem = "rows of names and of 'Frame, Sub Frame' should follow this title"
        raise table.error(f"{problem}; export it again", 0)
    rate, components = header_number(table.cells(above[0])[0]), table.cells(at)
    leading = 1 if components[0].lower().startswith("field") else 2
    owners = next((row for row in map(table.cells, above[::-1]) if not any(row[:leading])), None)
    if owners is None:
        problem = "no names stand above these columns; export it with commas or tabs"
        raise table.error(problem, at)
    below = table.next_filled(at + 1)
    units = [] if below is None or is_number(table.cells(below)[0]) else table.cells(below)
    channels, owner = {}, ""
    for column, component in enumerate(components[leading:], leading):
        named = owners[column] if column < len(owners) else ""
        owner = named or (f"*{column}" if component.upper() == "X" else owner)
        unit = units[column] if column < len(units) else ""
        channels[column] = f"{owner}_{component}".strip("_"), known_unit(unit) or unit
    first, format = (below if below and units else at) + 1, "Vicon Nexus CSV"
    channels = ({1: ("Sub Frame", "")} if leading == 2 else {}) | channels
    rows = read_channels(
        table, format, first, len(components), channels, frame=0, ragged=holds_markers
    )
    if leading == 2 and rows.frames is not None and rows.names:
        within = np.nan_to_num(rows.values[:, 0])
        with np.errstate(all="ignore"):
            samples = (rows.frames - 1) * (within.max(initial=0) + 1) + within + 1
        values, names, stated = rows.values[:, 1:], rows.names[1:], rows.units[1:]
        rows = replace(rows, frames=samples, values=values, names=names, units=stated)
    return replace(
        rows,
        rate=rate or None,
        zero_frame=1,
        rate_from=f"line {table.number(above[0])}" if rate else "",
        units_from=f"line {table.number(below)}" if below and units else "",
    )


def _reactions(devices: Recording) -> Recording:
    """Nexus gives what acts on each plate, with the moment about its centre. Turn that round."""
    column = {name.lower(): i for i, name in enumerate(devices.names or ())}
    plates = dict.fromkeys(found[1] for name in column if (found := _PLATE.fullmatch(name)))
    loads = []
    for plate in (each for each in plates if not each.startswith("combined")):
        parts = []
        for part, unit in _PARTS:
            places = [column.get(f"{plate} - {part}{axis}") for axis in "xyz"]
            axes = [i for i in places if i is not None and in_si(devices.units[i])[0] == unit]
            if len(axes) < 3:
                problem = f"'{plate}' lacks its force, moment or centre of pressure, or their units"
                raise devices.error(f"{problem}; export all three, or give the trial's C3D file")
            parts.append(devices.values[:, axes] / [in_si(devices.units[i])[1] for i in axes])
        (fx, fy, fz), point, (mx, my, mz) = parts[0].T, parts[1], parts[2].T
        with np.errstate(all="ignore"):
            if -np.nansum(fz[np.abs(fz) > _CLEAR_LOAD]) < 0:
                problem = f"'{plate}' is not pressed along -z, so these are not the lab's axes"
                raise devices.error(f"{problem}; give the trial's C3D file instead")
            free = np.where(np.abs(fz) < _LEAST_LOAD, 0, mz + (mx * fx + my * fy) / fz)
        loads.append(np.column_stack([-parts[0], point, np.zeros((len(free), 2)), -free]))
    if not loads:
        return devices
    names, units = plate_columns(len(loads), "N", "m", "N*m")
    return replace(devices, names=names, values=np.hstack(loads), units=units)
