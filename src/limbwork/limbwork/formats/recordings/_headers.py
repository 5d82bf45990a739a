"""CSV and TSV: one header row, or stacked rows such as DeepLabCut's, or none."""

import itertools

from limbwork.formats.recordings._cells import unguarded
from limbwork.formats.recordings._clock import doubt_time_unit
from limbwork.formats.recordings._columns import is_counter, read_columns, time_unit
from limbwork.formats.recordings._numbers import is_missing, is_number
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._stated import with_stated
from limbwork.formats.recordings._table import MAX_TITLE_ROWS, Table, is_comment
from limbwork.formats.recordings._units import known_unit, split_unit

_CELLS_JUDGED = 100
_AXES = ("x", "y", "z")
_GRAPH_AXES = ("tx", "ty", "tz")  # Vicon's, where the row above also heads the frames


def read_csv(table: Table) -> Recording:
    """Read named columns, or a bare array if there is no header."""
    if not "".join(table.head).strip():
        raise table.error("the file is empty; check the export")
    if not table.sample:
        raise table.error("there are no rows of numbers; check that it is the right file")
    if (at := find_header(table)) is None:
        rows = table.read_rows("CSV", 0, [""] * table.width)
        return Recording(table.path, "CSV", None, rows.values, arranged=False)
    header = at
    titles = [cells for index in range(at) if (cells := table.cells(index))]
    cells = [unguarded(cell) for cell in _names_in(table, at)]
    headings = _headings(cells, titles)
    along_x = [each.lower() for each in headings if each.lower().endswith("_x")]
    if headings != cells and len(along_x) > 1 == len(set(along_x)):
        problem = f"the row above calls every marker '{along_x[0][:-2]}'"
        raise table.error(f"{problem}; export it with its whole header, or put the names there", at)
    names, units = (list(each) for each in zip(*map(split_unit, headings), strict=True))
    below = next((i for i in range(at + 1, len(table.head)) if table.cells(i)), None)
    if below and _is_units_row(cells := table.cells(below)):
        for column, cell in enumerate(cells[: len(units)]):
            units[column] = units[column] or known_unit(cell)
        at = below
    recording = read_columns(table, "CSV", at + 1, names, units)
    clocks = zip(map(time_unit, names), units, strict=True)
    doubt_time_unit(
        recording, "".join(clock or unit for clock, unit in clocks if clock is not None)
    )
    after = range(at + 1, len(table.head))
    notes = [*range(header), *itertools.takewhile(lambda i: is_comment(table.head[i]), after)]
    return with_stated(table, notes, recording)


def _is_units_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells[1:] if not is_missing(cell)]
    units = sum(bool(known_unit(cell)) for cell in filled)
    return 2 * units > len(filled) and not any(map(is_number, cells))


def find_header(table: Table, start: int = 0) -> int | None:
    """The last of the rows with the most words, from line index ``start`` to the first numbers."""
    best, most, width = None, 0.0, min(table.width, _CELLS_JUDGED)
    for index in range(start, min(len(table.head), start + MAX_TITLE_ROWS)):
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


def _is_clock(heading: str) -> bool:
    return is_counter(heading) or time_unit(split_unit(heading)[0]) is not None


def _headings(cells: list[str], above: list[list[str]]) -> list[str]:
    """One heading for each column. A row of bare axes takes its markers from the rows above."""
    of_graph = above and above[-1][0].lower() == "frame" and cells and not cells[0]
    axes = _AXES + _GRAPH_AXES if of_graph else _AXES
    if not above or sum(cell.lower() in axes for cell in cells) < 2:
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
        elif _is_clock(cell):  # a blank one may have its heading above
            headings.append(cell or next(filter(_is_clock, parts), ""))
        else:
            marker = ":".join(parts) or (f"*{column}" if cell.lower() in axes[::3] else marker)
            headings.append(f"{marker}_{cell}")
    return headings
