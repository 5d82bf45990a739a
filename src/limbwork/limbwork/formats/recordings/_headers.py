"""The headers over named columns: those of OpenSim's MOT and STO files, and of CSV and TSV.

A CSV file has one header row, or the stacked rows of DeepLabCut and Vicon Nexus, or none.
"""

import dataclasses
import re
from pathlib import Path

import numpy as np

from limbwork.errors import option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._cells import unguarded
from limbwork.formats.recordings._columns import is_counter, read_columns, time_unit
from limbwork.formats.recordings._numbers import is_missing, is_number
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._table import Table
from limbwork.formats.recordings._units import known_unit, split_unit

_MOST_TITLE_ROWS = 200
_CELLS_JUDGED = 100
_AXES = ("x", "y", "z")
_END = re.compile(r'[\s"]*end_? ?header\W*$', re.IGNORECASE)
_KEYS = "version|nrows|ncolumns|datarows|datacolumns|in_? ?degrees|datatype"
_SETTING = re.compile(rf'({_KEYS})[\s"=:,;]+([\w.]*)$', re.IGNORECASE)
_PROSE = re.compile(r"angles are in (degrees|radians)", re.IGNORECASE)
_ANSWERS = {"yes": True, "y": True, "true": True, "1": True}
_ANSWERS |= {"no": False, "n": False, "false": False, "0": False}


def read_named_columns(table: Table) -> Recording:
    """Read a MOT or STO file if there is such a header, whatever the file is called; else CSV."""
    end = next((index for index, line in enumerate(table.head) if _END.match(line)), None)
    return _read_csv(table) if end is None else _read_storage(table, end)


def _read_csv(table: Table) -> Recording:
    """Read named columns, or a bare array if there is no header."""
    if not "".join(table.head).strip():
        raise table.error("the file is empty; check the export")
    if not table.sample:
        raise table.error("there are no rows of numbers; check that it is the right file")
    if (at := _find_header(table)) is None:
        rows = table.read_rows("CSV", 0, [""] * table.width)
        return Recording(table.path, "CSV", None, rows.values, arranged=False)
    titles = [cells for index in range(at) if (cells := table.cells(index))]
    headings = _headings([unguarded(cell) for cell in _names_in(table, at)], titles)
    names, units = (list(each) for each in zip(*map(split_unit, headings), strict=True))
    below = next((i for i in range(at + 1, len(table.head)) if table.cells(i)), None)
    if below and _is_units_row(cells := table.cells(below)):
        for column, cell in enumerate(cells[: len(units)]):
            units[column] = units[column] or known_unit(cell)
        at = below
    recording = read_columns(table, "CSV", at + 1, names, units)
    if len(titles) > 1 and titles[0] == ["Trajectories"] and titles[1][0].isdecimal():
        recording = dataclasses.replace(recording, rate=float(titles[1][0][:9]) or None)  # Nexus
    if recording.times is not None and len(recording.times) > 1:
        step = np.median(np.diff(recording.times))
        clocks = zip(map(time_unit, names), units, strict=True)
        if step > 1 and not any(clock or unit for clock, unit in clocks if clock is not None):
            remedy = "if the times are not in seconds, head their column 'time (ms)' or give"
            problem = f"frames are taken to be {step:g} s apart; {remedy} {option('rate')}"
            recording.warn("time-unit", problem, step=float(step))
    return recording


def _is_units_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells[1:] if not is_missing(cell)]
    units = sum(bool(known_unit(cell)) for cell in filled)
    return 2 * units > len(filled) and not any(map(is_number, cells))


def _find_header(table: Table, start: int = 0) -> int | None:
    """The last of the rows with the most words, from line index ``start`` to the first numbers."""
    best, most, width = None, 0.0, min(table.width, _CELLS_JUDGED)
    for index in range(start, min(len(table.head), start + _MOST_TITLE_ROWS)):
        cells = _names_in(table, index)
        if cells and cells[0].lower() == "coords":
            return index
        numbers = sum(map(is_number, cells[:_CELLS_JUDGED]))
        words = sum(not is_missing(cell) for cell in cells[:_CELLS_JUDGED]) - numbers
        headed = 2 * most > width and (numbers > words or (numbers and len(cells) >= table.width))
        if headed or (2 * numbers > width and not words):
            break
        if numbers > words and not (is_counter(cells[0]) or time_unit(cells[0]) is not None):
            continue
        # A row that can't head these columns counts only if there is no other, for the complaint.
        spaced = table.delimiter in "\t " and "\t" not in table.head[index].strip()
        misfit = len(cells) > table.width or (spaced and len(cells) < table.width)
        score = min(words, 0.5) if misfit else words
        if score >= max(most, 0.5) and not (best is not None and _is_units_row(cells)):
            best, most = index, score
    return best


def _names_in(table: Table, index: int) -> list[str]:
    cells = table.cells(index)
    if cells and cells[0].startswith("#") and not is_missing(cells[0]):  # numpy.savetxt's header
        cells[0] = cells[0].lstrip("# ")
        if not cells[0] and table.delimiter == " ":
            del cells[0]
    return cells


def _headings(cells: list[str], above: list[list[str]]) -> list[str]:
    """One heading for each column. A row of bare axes takes its markers from the rows above."""
    if not above or sum(cell.lower() in _AXES for cell in cells) < 2:
        return cells
    labelled = {row[0].lower(): row for row in above}
    stacked = [labelled[key] for key in ("individuals", "bodyparts") if key in labelled]
    if not stacked and len(above[-1]) < 2:
        return cells
    headings, marker = [], ""
    for column, cell in enumerate(cells):
        parts = [row[column] for row in stacked or above[-1:] if column < len(row) and row[column]]
        if cell.lower() == "coords":
            headings.append("frame")
        elif is_counter(cell) or time_unit(split_unit(cell)[0]) is not None:
            headings.append(cell)
        else:
            marker = ":".join(parts) or (marker if cell.lower() != "x" else f"*{column}")
            headings.append(f"{marker}_{cell}")
    return headings


def _read_storage(table: Table, end: int) -> Recording:
    """Read the columns as they are written, and what the header says about degrees."""
    settings = {}
    for index, line in enumerate(table.head[:end]):
        if found := _SETTING.match(line.strip(' \t",;')[:100]):
            settings[re.sub("[_ ]", "", found[1].lower())] = (found[2].lower(), index)
    kind, index = settings.get("datatype", ("double", 0))
    if kind != "double":
        raise table.error(f"cells of type '{kind}' are not supported; flatten the table", index)
    at = next((i for i in range(end + 1, len(table.head)) if table.cells(i)), None)
    if at is not None and time_unit(split_unit(table.cells(at)[0])[0]) is None:
        at = _find_header(table, at) or at
    if at is None or is_number(table.cells(at)[0]):
        raise table.error("no column names follow 'endheader'; add them, with 'time' first", at)
    cells = [cell for cell in table.cells(at) if cell]
    if len(cells) < table.width == len(spaced := " ".join(cells).split()):
        cells = spaced  # tabs and spaces mixed
    names, units = zip(*map(split_unit, cells), strict=True)
    recording = read_columns(table, "OpenSim table", at + 1, names, units)
    said = {key: text for key, (text, _) in settings.items()}
    table.check_count("nColumns", said.get("ncolumns") or said.get("datacolumns", ""), len(names))
    table.check_row_count("nRows", said.get("nrows") or said.get("datarows", ""), recording)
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
    if prose and described != flagged:
        doubt = f"though the header also says '{prose[0]}'; check which is true"
    elif old_motion and not flagged:
        doubt = "but OpenSim would assume degrees; add the line version=1"
    else:
        return flagged
    problem = f"inDegrees={answer} is followed, {doubt}"
    warn_in(table.path, "angle-unit", problem, index + 1, in_degrees=flagged)
    return flagged
