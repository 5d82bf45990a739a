"""OptiTrack Motive's CSV export: a line of keys and values, then stacked rows of headings."""

import itertools
import re
from dataclasses import replace

from limbwork.errors import listed, option
from limbwork.formats.recordings._columns import read_channels
from limbwork.formats.recordings._recording import Kind, Recording, Wanted
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import known_unit

_SIGNATURE = re.compile(r"\W*(format\Wversion\W+\d|type\W+(marker|rigid\Wbody|bone)\W)", re.I)
_AXES_ROW = re.compile(r'[\s"]*frame\W+time', re.IGNORECASE)
_COUNT = "total exported frames"
_UNLABELLED = re.compile(r"unlabell?ed[ _:]*\d*|marker[-_]\d{4,}", re.IGNORECASE)


def is_motive(table: Table) -> bool:
    """Whether the text starts as Motive's does."""
    at = table.find(_SIGNATURE)
    return at is not None and table.find(_AXES_ROW, at) is not None


def read_motive(table: Table, wanted: Wanted) -> Recording:
    """Read the columns of one type. Only those of ``Marker`` are measured; others are fitted."""
    top = table.find(_SIGNATURE) or 0
    at = table.find(_AXES_ROW, top) or 0
    pairs = [cell.lower() for cell in table.cells(top)]
    settings = dict(itertools.pairwise(pairs))
    axes = table.cells(at)
    rows = {index: cells for index in range(top, at) if (cells := table.cells(index))}
    typed = next((i for i, row in rows.items() if "type" in map(str.lower, row[:2])), top + 1)
    stacked = [row for index, row in rows.items() if index >= typed]
    if len(stacked) < 3 or table.delimiter == " ":
        problem = "rows of type, name and quantity should stand above this one, in its columns"
        raise table.error(f"{problem}; export it again, with its header", at)
    width = max(len(axes), len(stacked[0]))
    types, names, quantities, axes = (
        row + [""] * (width - len(row)) for row in (*stacked[:2], stacked[-1], axes)
    )
    for column in range(3, width):
        if axes[column].upper() in ("Y", "Z", "W"):
            names[column] = names[column] or names[column - 1]
    present = list(dict.fromkeys(each.title() for each in types[2:] if each))
    chosen = wanted.named(table.path, present) or _usual_type(table, wanted, present, typed)
    columns = [i for i in range(2, width) if types[i].title() == chosen]
    columns = [i for i in columns if not _UNLABELLED.fullmatch(names[i])] or columns
    length = settings.get("length units", "")
    length = known_unit(length) or length
    angle = "" if settings.get("rotation type", "quaternion") == "quaternion" else "deg"
    local = chosen == "Bone" and settings.get("coordinate space") == "local"
    if local and wanted.kind == "markers":
        problem = "these bones' positions are relative to their parents, so they are no markers"
        raise table.error(f"{problem}; export it with global coordinates", top)
    posed, channels = wanted.kind != "markers" and not chosen.endswith("Marker"), {}
    for i in columns:
        if (quantity := quantities[i].lower()) == "position":
            channels[i] = f"{names[i]}_{axes[i]}", length
        elif quantity == "rotation" and posed:
            channels[i] = f"{names[i]}_R{axes[i].lower()}", angle
    format = "OptiTrack Motive CSV"
    recording = read_channels(table, format, at + 1, width, channels, time=1)
    table.check_row_count(_COUNT.title(), settings.get(_COUNT, ""), recording)
    source = f"line {top + 1}" if length else ""
    kind: Kind = "motion" if posed else "markers"
    content = "" if chosen == "Marker" else chosen
    return replace(recording, units_from=source, kinds=(kind,), content=content)


def _usual_type(table: Table, wanted: Wanted, present: list[str], at: int) -> str:
    poses = ("Rigid Body", "Bone")
    orders = {"markers": ("Marker",), "motion": (*poses, "Marker"), None: ("Marker", *poses)}
    if found := next((each for each in orders[wanted.kind] if each in present), None):
        return found
    problem = f"this holds no measured markers, only the types {listed(present) or 'none'}"
    remedy = f"export it with 'Markers' on, or take fitted positions with {option('section')}"
    raise table.error(f"{problem}; {remedy}", at)
