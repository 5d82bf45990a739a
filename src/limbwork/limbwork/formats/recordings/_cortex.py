"""The force files of Motion Analysis's Cortex, as ground reactions in the lab's axes."""

import re
from dataclasses import replace

import numpy as np

from limbwork.formats.recordings._columns import plate_columns, read_channels
from limbwork.formats.recordings._numbers import header_number
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._table import Table

_SIGNATURE = re.compile(r'[\s"]*(\[force data\]|file_type:\W+analog r/c)', re.IGNORECASE)
_SETTING = re.compile(r'[\s"]*(\w+) ?= ?(\d+(?:[.,]\d+)?)')
_HEADINGS = re.compile(r'[\s"]*#? ?sample\W+fx1', re.IGNORECASE)
_PLATE = ("fx", "fy", "fz", "x", "y", "z", "mz")


def is_cortex(table: Table) -> bool:
    """Whether the text starts as Cortex's force and analog files do."""
    return table.find(_SIGNATURE) is not None


def read_cortex(table: Table) -> Recording:
    """Each plate's force, centre of pressure and free torque. Sample 1 is at 0 s."""
    top = table.find(_SIGNATURE) or 0
    if "analog" in table.head[top].lower():
        problem = "this holds a converter's raw counts, with no calibration"
        raise table.error(f"{problem}; give the trial's .forces or C3D file instead", top)
    if (at := table.find(_HEADINGS, top)) is None:
        raise table.error("the row '#Sample FX1 FY1 ...' is missing; export it again")
    found = {i: each for i in range(top, at) if (each := _SETTING.match(table.head[i]))}
    settings = {each[1].lower(): (each[2], i + 1) for i, each in found.items()}
    headings = [cell.lower() for cell in table.cells(at)[1:]]
    plates = len(headings) // len(_PLATE)
    if headings != [f"{name}{plate + 1}" for plate in range(plates) for name in _PLATE]:
        raise table.error("each plate needs FX, FY, FZ, X, Y, Z and MZ; export it again", at)
    channels = {column: (name.upper(), "") for column, name in enumerate(headings, 1)}
    rows = read_channels(table, "Cortex forces", at + 1, len(headings) + 1, channels, frame=0)
    table.check_count("NumberOfForcePlates", settings.get("numberofforceplates", ("",))[0], plates)
    table.check_row_count("NumberOfSamples", settings.get("numberofsamples", ("",))[0], rows)
    read = rows.values.reshape(len(rows.values), plates, len(_PLATE))
    # MZ is about the plate's normal, whichever of the lab's axes that is: the one that bears load.
    with np.errstate(all="ignore"):
        total = np.nansum(read[..., :3], axis=(0, 1))
    up, values = int(np.abs(total).argmax()), np.zeros((len(read), plates, 9))
    values[..., :6] = read[..., :6]
    values[..., 6 + up] = read[..., 6] * (-1 if total[up] < 0 else 1)
    names, units = plate_columns(plates, "N", "mm", "N*mm")
    text, line = settings.get("samplerate", ("", 0))
    rate = header_number(text) or None
    return replace(
        rows,
        names=names,
        values=values.reshape(len(read), 9 * plates),
        units=units,
        rate=rate,
        zero_frame=1,
        kinds=("motion",),
        units_from="the format",
        rate_from=f"line {line}" if rate else "",
    )
