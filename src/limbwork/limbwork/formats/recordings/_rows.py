"""One row of a table as cells, made to fit the table's columns or refused."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field

from limbwork._core import PathLike
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._numbers import is_missing


def split_row(line: str, delimiter: str) -> list[str]:
    """The cells of a line; a ``delimiter`` of " " stands for any run of white space."""
    if delimiter == " ":
        return line.split()
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(delimiter)


@dataclass
class RowShape:
    """What a table's rows should look like.

    Attributes:
        width: The number of columns.
        usual: The number of cells that most rows have.
        ragged: Whether rows may end some whole markers early or late.
        codes: For each column of names, the index of each name so far, as text.
    """

    path: PathLike
    delimiter: str
    width: int
    usual: int
    ragged: bool
    codes: Mapping[int, dict[str, str]]
    _short_lines: list[int] = field(default_factory=list)

    def fit(self, line: str, cells: list[str], number: int) -> list[str]:
        """One cell for each column, with an index in place of each name."""
        cells = self._one_for_each_column(line, cells, number)
        for column, known in self.codes.items():
            cells[column] = known.setdefault(cells[column].strip(), str(len(known)))
        return cells

    def report(self) -> None:
        """Warn about the rows that ended early."""
        if lines := self._short_lines:
            problem = f"rows end early ({len(lines)}), and their last markers count as hidden"
            warn_in(self.path, "short-rows", problem, lines[0], rows=len(lines))

    def _one_for_each_column(self, line: str, cells: list[str], number: int) -> list[str]:
        width = self.width
        # Where rows end in a delimiter, one that has lost a cell seems only to end in a blank.
        lost = 1 < len(cells) == width == self.usual - 1
        if lost and cells[-2].strip() and not cells[-1].strip():
            cells.pop()
        while len(cells) > width:
            last = cells[-1].strip()
            if last and (len(cells) > self.usual or not is_missing(last)):
                break
            cells.pop()
        if len(cells) == width:
            return cells
        for delimiter in " \t" if self.delimiter in " \t" else "":  # tabs and spaces mixed
            if delimiter != self.delimiter and len(other := split_row(line, delimiter)) == width:
                return other
        filled = max((i + 1 for i, cell in enumerate(cells) if cell.strip()), default=0)
        if self.ragged and (filled - width) % 3 == 0 and (filled > width or self.delimiter != " "):
            self._short_lines += [number] * (filled < width)
            return (cells + [""] * width)[:width]
        if len(cells) < width:
            remedy = "complete or delete it (a missing value needs a blank cell or NaN)"
        elif self.delimiter == ",":
            remedy = "name every column, and write decimals with a point or separate with ';'"
        else:
            remedy = "name every column, or delete the extra cells"
        problem = f"{width} cells are expected, but this row has {len(cells)}; {remedy}"
        raise FileError(self.path, problem, number)
