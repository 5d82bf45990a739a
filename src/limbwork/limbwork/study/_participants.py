"""The participant table: one row for each participant, with a mass."""

import csv
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from limbwork._core import read_bytes, read_text
from limbwork.errors import FileError, listed, unknown_name
from limbwork.study._workbook import read_sheets

_MASS_COLUMN = re.compile(r"(body_?)?(mass|weight)(_?(in_)?kg)?")
_KILOGRAMS = re.compile(r"\+?(\d+([.,]\d*)?(e[-+]?\d+)?)\s*(kg)?", re.IGNORECASE)
_OTHER_UNIT = r"(in_)?(lbs?|lbm|pounds?|oz|stones?|m?g|grams?|n|newtons?)"
_CLOCK = re.compile(r"(t|time|frame)(_.*)?")
_MOST_DESCRIBED = 2**20  # bytes; a longer table is a recording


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
    sheet: str = ""
    listed: bool = False  # in the study file, where its rows count from 1

    def has_masses(self) -> bool:
        """Whether any row has a number in the mass's column."""
        column = self.columns.index(self.mass_column)
        return any(_KILOGRAMS.fullmatch(cells[column]) for cells in self.rows.values())

    def row(self, key: dict[str, str]) -> dict[str, str]:
        """The one row that has all of ``key``'s values. Its numbers get a decimal point."""
        cells = (re.sub(r"^([-+]?\d+),(\d+)$", r"\1.\2", x) for x in self.rows[self._line(key)])
        row = {column: cell for column, cell in zip(self.columns, cells, strict=False) if column}
        return row | {self.mass_column: f"{self.mass(key):g}"}

    def _line(self, key: dict[str, str]) -> int:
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
            rows = "participants" if self.listed else "rows" if self.sheet else "lines"
            raise FileError(
                self.path,
                f"{rows} {lines[0]} and {lines[1]} both have {who}; "
                "remove one, or name the column that tells them apart in the patterns, as {column}",
            )
        return lines[0]

    def mass(self, key: dict[str, str]) -> float:
        """The kilograms in that row."""
        cells = self.rows[line := self._line(key)]
        place = f"participants, item {line}" if self.listed else _place(self.sheet, line)
        if not self.sheet and any(cells[len(self.columns) :]):
            problem = "there are more cells than columns; is a decimal comma splitting a number?"
            raise FileError(self.path, problem, place)
        text = cells[self._index(self.mass_column)]
        if self.sheet and not text:
            problem = (
                "the mass is blank, merged with another cell, or a formula with no saved result"
            )
            raise FileError(self.path, f"{problem}; type the kilograms there", place)
        number = _KILOGRAMS.fullmatch(text)
        if not number or not 0 < (mass := float(number[1].replace(",", "."))) < float("inf"):
            raise FileError(self.path, f"'{text}' is not a mass; give kilograms", place)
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


def read_table(path: Path, mass_column: str | None, sheet: str | None = None) -> Table:
    """Read CSV, TSV or XLSX. The header is the first row that names a mass and another column."""
    if (data := read_bytes(path)).startswith(b"PK\x03\x04"):
        table = _of_workbook(path, read_sheets(path, data), mass_column, sheet)
    else:
        text = read_text(path)
        tables = (_headed(path, _split(path, text, each), mass_column) for each in "\t;,| ")
        table = next(filter(None, tables), None)
    if not table:
        wanted = f"'{mass_column}'" if mass_column else "'mass' or 'weight' (in kg)"
        problem = f"no header names a column {wanted}; add it, or set participants.mass"
        raise FileError(path, problem)
    return table


def listed_table(path: Path, rows: list[dict[str, str]]) -> Table:
    """The table that the study file at ``path`` holds itself, as a list of rows."""
    titles = list(dict.fromkeys(title for row in rows for title in row))
    cells = {n: [row.get(title, "") for title in titles] for n, row in enumerate(rows, 1)}
    if not (table := _headed(path, {0: titles} | cells, None)):
        problem = "give each a name and kilograms, as in {participant: P1, mass: 70}"
        raise FileError(path, problem, "participants")
    return replace(table, listed=True)


def describe_workbook(path: Path) -> str:
    """Each sheet's columns and masses, as a study would find them."""
    lines = [f"{path}: Excel workbook, which is read only as a table of participants"]
    for sheet, rows in read_sheets(path, read_bytes(path)).items():
        try:
            table = _headed(path, rows, None, sheet)
            found = _described(table) if table else "no header names a mass in kilograms"
        except FileError as error:  # the other sheets may still serve
            found = error.problem
        lines.append(f"  sheet {sheet!r}: {found}")
    return "\n".join(lines)


def describe_participants(path: Path) -> str | None:
    """The same of a text table. None if it has no masses, or has frames."""
    try:
        table = read_table(path, None) if path.stat().st_size < _MOST_DESCRIBED else None
    except (FileError, OSError, ValueError):
        return None
    if not table or not table.has_masses() or any(map(_CLOCK.fullmatch, table.columns)):
        return None
    return f"{path}: a table of participants\n  {_described(table)}"


def _described(table: Table) -> str:
    columns = listed(filter(None, table.columns), 40)
    return f"{len(table.rows)} rows of {columns}; kilograms in {table.mass_column}"


def _of_workbook(
    path: Path, sheets: dict[str, dict[int, list[str]]], mass_column: str | None, sheet: str | None
) -> Table | None:
    """The sheet that is named, or the only one with masses: a legend may name them too."""
    if sheet and sheet not in sheets:
        raise FileError(path, unknown_name("sheet", sheet, sheets))
    headed = (
        _headed(path, sheets[name], mass_column, name) for name in ([sheet] if sheet else sheets)
    )
    tables = list(filter(None, headed))
    if len(filled := [table for table in tables if table.has_masses()]) > 1:
        names = listed(f"'{table.sheet}'" for table in filled)
        raise FileError(path, f"several sheets have masses ({names}); set participants.sheet")
    return next(iter(filled or tables), None)


def _headed(
    path: Path, rows: dict[int, list[str]], mass_column: str | None, sheet: str = ""
) -> Table | None:
    for line, cells in rows.items():
        columns = [column_key(cell) for cell in cells]
        masses = _mass_columns(columns, mass_column)
        if not masses or sum(map(bool, columns)) < 2:
            continue
        if len(masses) > 1:
            problem = f"'{masses[0]}' and '{masses[1]}' could be the mass; set participants.mass"
            raise FileError(path, problem, _place(sheet, line))
        while not columns[-1]:
            columns.pop()
        below = {n: row + [""] * (len(columns) - len(row)) for n, row in rows.items() if n > line}
        table = Table(path, columns, masses[0], below, sheet)
        _check_unit(table, line)
        return table
    return None


def _check_unit(table: Table, header: int) -> None:
    """Refuse masses whose title, or the row of units below it, says that they are no kilograms."""
    column = table.columns.index(table.mass_column)
    under = next((column_key(cells[column]) for cells in table.rows.values()), "")
    titled = re.fullmatch(f"(.*_|mass|weight){_OTHER_UNIT}", table.mass_column)
    if stated := titled or re.fullmatch(f"(){_OTHER_UNIT}", under):
        problem = f"the column '{table.mass_column}' is in '{stated[3]}'; convert it to kilograms"
        raise FileError(table.path, f"{problem}, and head it so", _place(table.sheet, header))


def _place(sheet: str, line: int) -> int | str:
    return f"sheet '{sheet}', row {line}" if sheet else line


def _mass_columns(columns: Sequence[str], named: str | None) -> list[str]:
    return [c for c in columns if (c == column_key(named) if named else _MASS_COLUMN.fullmatch(c))]


def _split(path: Path, text: str, delimiter: str) -> dict[int, list[str]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        raise FileError(path, f"this is not a table ({error})", reader.line_num) from None
    return {line: cells for line, cells in rows if any(cells)}
