"""The participant table: one row for each participant, with a mass."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from limbwork._core import read_text
from limbwork.errors import FileError, unknown_name

_MASS_COLUMN = re.compile(r"(body_?)?(mass|weight)(_?(in_)?kg)?")
_KILOGRAMS = re.compile(r"\+?(\d+([.,]\d*)?(e[-+]?\d+)?)\s*(kg)?", re.IGNORECASE)


def column_key(title: str) -> str:
    """A column's title as it is compared: "Mass (kg)" is "mass_kg"."""
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def value_key(value: str) -> str:
    """A key's value as it is compared. Spreadsheets turn 01 into 1, and 1 into 1.0."""
    number = re.fullmatch(r"0*(\d+)([.,]0+)?", value.strip())
    return number[1] if number else value.strip().casefold()


@dataclass(frozen=True)
class Table:
    """The rows under the header, by line number, with columns named by `column_key`."""

    path: Path
    columns: list[str]
    mass_column: str
    rows: dict[int, list[str]]

    def mass(self, key: dict[str, str]) -> float:
        """The kilograms in the one row that has all of ``key``'s values."""
        wanted = {self._index(name): value_key(value) for name, value in key.items()}
        lines = [
            line
            for line, cells in self.rows.items()
            if all(value_key(cells[index]) == value for index, value in wanted.items())
        ]
        who = " and ".join(f"{name} {value}" for name, value in key.items())
        if not lines:
            raise FileError(self.path, f"no row has {who}; add one, or exclude those files")
        if len(lines) > 1:
            raise FileError(
                self.path,
                f"lines {lines[0]} and {lines[1]} both have {who}; remove one, or name the column "
                "that tells them apart in the patterns, as {column}",
            )
        cells = self.rows[lines[0]]
        if any(cells[len(self.columns) :]):
            problem = "there are more cells than columns; is a decimal comma splitting a number?"
            raise FileError(self.path, problem, lines[0])
        text = cells[self._index(self.mass_column)]
        number = _KILOGRAMS.fullmatch(text)
        if not number or not 0 < (mass := float(number[1].replace(",", "."))) < float("inf"):
            raise FileError(self.path, f"'{text}' is not a mass; give kilograms", lines[0])
        return mass

    def _index(self, name: str) -> int:
        if self.columns.count(column_key(name)) > 1:
            raise FileError(self.path, f"several columns are named '{name}'; rename all but one")
        if column_key(name) not in self.columns:
            raise FileError(
                self.path,
                f"{unknown_name('column', name, self.columns)}. A participant is told by the names "
                "that `static` and `trials` share; make them columns, or set participants.key",
            )
        return self.columns.index(column_key(name))


def read_table(path: Path, mass_column: str | None) -> Table:
    """Read CSV or TSV. The header is the first row that names a mass and another column."""
    text = read_text(path)
    for delimiter in ("\t", ";", ",", "|", " "):
        rows = _split(path, text, delimiter)
        for line, cells in rows.items():
            columns = [column_key(cell) for cell in cells]
            masses = _mass_columns(columns, mass_column)
            if not masses or sum(map(bool, columns)) < 2:
                continue
            if len(masses) > 1:
                problem = (
                    f"'{masses[0]}' and '{masses[1]}' could be the mass; set participants.mass"
                )
                raise FileError(path, problem, line)
            while not columns[-1]:
                columns.pop()
            below = {
                n: row + [""] * (len(columns) - len(row)) for n, row in rows.items() if n > line
            }
            return Table(path, columns, masses[0], below)
    wanted = f"'{mass_column}'" if mass_column else "'mass' or 'weight' (in kg)"
    raise FileError(path, f"no header names a column {wanted}; add it, or set participants.mass")


def _mass_columns(columns: Sequence[str], named: str | None) -> list[str]:
    return [c for c in columns if (c == column_key(named) if named else _MASS_COLUMN.fullmatch(c))]


def _split(path: Path, text: str, delimiter: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise FileError(path, f"this is not a table ({error})", reader.line_num) from None
    return {line: cells for line, cells in rows if any(cells)}
