"""OpenSim's MOT and STO files: motions, loads and results."""

import dataclasses
import re
from pathlib import Path

from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._columns import read_columns, time_unit
from limbwork.formats.recordings._csv import find_header
from limbwork.formats.recordings._numbers import is_number
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import split_unit

_END = re.compile(r'[\s"]*end_? ?header\W*$', re.IGNORECASE)
_KEYS = "version|nrows|ncolumns|datarows|datacolumns|in_? ?degrees|datatype"
_SETTING = re.compile(rf'({_KEYS})[\s"=:,;]+([\w.]*)$', re.IGNORECASE)
_PROSE = re.compile(r"angles are in (degrees|radians)", re.IGNORECASE)
_ANSWERS = {"yes": True, "y": True, "true": True, "1": True}
_ANSWERS |= {"no": False, "n": False, "false": False, "0": False}


def is_storage(table: Table) -> bool:
    """Whether the text has a MOT or STO header, whatever the file is called."""
    return any(_END.match(line) for line in table.head)


def read_storage(table: Table) -> Recording:
    """Read the columns as they are written, and what the header says about degrees."""
    end = next(index for index, line in enumerate(table.head) if _END.match(line))
    settings = {}
    for index, line in enumerate(table.head[:end]):
        if found := _SETTING.match(line.strip(' \t",;')[:100]):
            settings[re.sub("[_ ]", "", found[1].lower())] = (found[2].lower(), index)
    kind, index = settings.get("datatype", ("double", 0))
    if kind != "double":
        raise table.error(f"cells of type '{kind}' are not supported; flatten the table", index)
    at = next((i for i in range(end + 1, len(table.head)) if table.cells(i)), None)
    if at is not None and time_unit(split_unit(table.cells(at)[0])[0]) is None:
        at = find_header(table, at) or at
    if at is None or is_number(table.cells(at)[0]):
        raise table.error("no column names follow 'endheader'; add them, with 'time' first", at)
    cells = [cell for cell in table.cells(at) if cell]
    if len(cells) < table.width == len(spaced := " ".join(cells).split()):
        cells = spaced  # tabs and spaces mixed
    names, units = zip(*map(split_unit, cells), strict=True)
    recording = read_columns(table, "OpenSim table", at + 1, names, units)

    def count(*keys: str) -> float | None:
        stated = (settings[key][0] for key in keys if key in settings)
        return next((float(each) for each in stated if re.fullmatch("[0-9]+", each)), None)

    table.check_count("nColumns", count("ncolumns", "datacolumns"), len(names))
    table.check_row_count("nRows", count("nrows", "datarows"), recording)
    return dataclasses.replace(recording, in_degrees=_in_degrees(table, end, settings))


def _in_degrees(table: Table, end: int, settings: dict[str, tuple[str, int]]) -> bool | None:
    prose = _PROSE.search("\n".join(table.head[:end]))
    described = prose[1].lower() == "degrees" if prose else None
    old_motion = "version" not in settings and Path(table.path).suffix.lower() != ".sto"
    if "indegrees" not in settings:
        return described if prose else old_motion or None
    answer, index = settings["indegrees"]
    if answer not in _ANSWERS:
        raise table.error(f"inDegrees is '{answer}'; write yes or no", index)
    flagged = _ANSWERS[answer]
    doubt = ""
    if prose and described != flagged:
        doubt = f"though the header also says '{prose[0]}'; check which is true"
    elif old_motion and not flagged:
        doubt = "but OpenSim would assume degrees; add the line version=1"
    if doubt:
        problem = f"inDegrees={answer} is followed, {doubt}"
        warn_in(table.path, "angle-unit", problem, index + 1, in_degrees=flagged)
    return flagged
