"""Tables of text and numbers that R, pandas and a spreadsheet all read as they are."""

import contextlib
import csv
import math
from collections.abc import Iterable, Iterator
from typing import TextIO

from limbwork._core import PathLike, atomic_output
from limbwork.formats.recordings._cells import guarded_cell

Cell = str | float | bool


def tidy_cells(row: Iterable[Cell]) -> list[str]:
    """A missing number is an empty cell, a truth value TRUE or FALSE, and text stays text."""

    def text(cell: Cell) -> str:
        if isinstance(cell, float):
            return "" if math.isnan(cell) else f"{cell:.7g}"
        return str(cell).upper() if isinstance(cell, bool) else guarded_cell(str(cell))

    return [*map(text, row)]


@contextlib.contextmanager
def tidy_file(path: PathLike) -> Iterator[TextIO]:
    """A file of UTF-8 with no byte-order mark, which R would take for part of the first heading."""
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace", newline="") as stream,
    ):
        yield stream


def write_tidy(path: PathLike, headings: Iterable[str], rows: Iterable[Iterable[Cell]]) -> None:
    """Write a CSV file, atomically."""
    with tidy_file(path) as stream:
        writer = csv.writer(stream, lineterminator="\n")
        writer.writerow(tidy_cells(headings))
        writer.writerows(map(tidy_cells, rows))
