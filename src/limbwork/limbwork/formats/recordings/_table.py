"""The layer under every text format: some header lines, then rows of numbers."""

import collections
import csv
import functools
import itertools
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import TextIO

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._numbers import (
    Notation,
    header_number,
    is_missing,
    is_number,
    parse_plain_block,
)
from limbwork.formats.recordings._recording import Recording

MAX_COLUMNS = 20_000
MAX_HEADER_LINES = 1000
MAX_LINE_LENGTH = 2**20

_HEAD_SIZE = 2**21
_BLOCK_SIZE = 2**17
_SAMPLE_CELLS = 2000
_DELIMITERS = "\t;|, "
_DIGIT = re.compile(r"\d")
_COMMENT = re.compile(r'\s*"?(#(?!#+"?[\t,;]|[A-Z/0]+[!?])|//|%)')  # not a spreadsheet's #REF!
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_SPACED_CELL = re.compile(r'"[^"]*"|[^\s(\[]\S*(?:\s+[(\[][^\s()\[\]]{1,20}[)\]](?!\S))?|\S+')


class Table:
    """An open text file. A format finds its header in `head`, the first lines, then reads rows."""

    def __init__(self, path: PathLike, stream: TextIO, *, start_only: bool = False) -> None:
        self.path, self._stream, self._start_only = path, stream, start_only
        self._ends_cleanly = True  # whether the last row that was read has its line end
        self._start = self._read(_HEAD_SIZE, 1).lstrip("\ufeff")
        self.head = self._start.split("\n", MAX_HEADER_LINES)[:MAX_HEADER_LINES]
        for number, line in enumerate(self.head, 1):
            self._check_length(line, number)

    @functools.cached_property
    def sample(self) -> list[str]:
        """A few lines from the end of `head` that hold digits: data, unless the file has none."""
        return list(itertools.islice(filter(_DIGIT.search, reversed(self.head)), 5))

    @functools.cached_property
    def delimiter(self) -> str:
        """What separates the numbers; " " stands for any run of white space."""

        def numbers(delimiter: str) -> int:
            rows = (_split(line[:150], delimiter) for line in self.sample)
            return sum(is_number(cell.strip()) for row in rows for cell in row)

        present = [each for each in _DELIMITERS if any(each in line for line in self.sample)]
        return present[0] if len(present) == 1 else max(present, key=numbers, default=",")

    @functools.cached_property
    def width(self) -> int:
        """The usual number of cells in a row of data."""
        widths = collections.Counter(len(_split(line, self.delimiter)) for line in self.sample)
        return max(widths, key=lambda width: (widths[width], width), default=0)

    def cells(self, index: int) -> list[str]:
        """The tidied cells of a line of `head`, less the blank ones at its end."""
        line, delimiter = self.head[index], self.delimiter
        if delimiter in "\t ":
            delimiter = "\t" if "\t" in line.strip() else " "
        cells = _SPACED_CELL.findall(line) if delimiter == " " else _split(line, delimiter)
        if len(cells) > MAX_COLUMNS + 1:
            raise self.error(f"more than the limit of {MAX_COLUMNS:,} columns; split it", index)
        cells = list(map(tidy_name, cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def error(self, problem: str, index: int | None = None) -> FileError:
        """An error about the line ``index`` of `head`."""
        return FileError(self.path, problem, None if index is None else index + 1)

    def read_rows(
        self, format: str, first: int, headings: Sequence[str], wanted: Sequence[int] | None = None
    ) -> Recording:
        """Read from line index ``first`` to the end. Columns not ``wanted`` may hold any text."""
        while first < len(self.head) and not self.head[first].strip():
            first += 1
        width, notation = len(headings), self._notation(first)
        columns = list(range(width) if wanted is None else wanted)
        blocks, lines, text = [np.empty((0, len(columns)))], [np.empty(0, np.int64)], "\n"
        for number, text in self._blocks(first):
            if not (body := text.rstrip("\n")):
                continue
            values = parse_plain_block(body, self.delimiter, notation.decimal)
            if values is not None and len(values.T) >= width and np.isnan(values.T[width:]).all():
                blocks.append(values[:, :width] if wanted is None else values[:, columns])
                lines.append(np.arange(number, number + len(values)))
            elif rows := dict(self._parse_cells(body, number, headings, columns, notation)):
                blocks.append(np.array(list(rows.values())))
                lines.append(np.array(list(rows)))
        self._ends_cleanly, values = text.endswith("\n"), np.concatenate(blocks)
        return Recording(self.path, format, None, values, lines=np.concatenate(lines))

    def check_count(self, key: str, text: str, found: int) -> None:
        """Warn about a count in the header that the data contradict."""
        if (stated := header_number(text)) not in (None, found):
            problem = f"the header says {key} {stated:g}, but there are {found}; those are used"
            warn_in(self.path, "header-count", problem, key=key, stated=stated, found=found)

    def check_row_count(self, key: str, text: str, rows: Recording) -> None:
        """Trust the rows over the header, unless the file stops in the middle of one."""
        stated, found = header_number(text), len(rows.values)
        if stated is not None and 0 < found < stated and not self._ends_cleanly:
            problem = f"the file stops inside row {found} of {stated:g}, so it seems cut short"
            raise rows.error(f"{problem}; copy it again, or correct {key} if this row is whole", -1)
        self.check_count(key, text, found)

    def _notation(self, first: int) -> Notation:
        data = self.head[first:]
        if not any('"' in line if self.delimiter == "," else "," in line for line in data):
            return Notation()
        step = max(1, len(data) * self.width // _SAMPLE_CELLS)
        return Notation.of(cell for line in data[::step] for cell in _split(line, self.delimiter))

    def _parse_cells(
        self, text: str, first: int, headings: Sequence[str], wanted: list[int], notation: Notation
    ) -> Iterator[tuple[int, list[float]]]:
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip(" \x1a"):
                continue
            self._check_length(line, number)
            cells = _split(line, self.delimiter)
            if _COMMENT.match(line) and not is_missing(cells[0].strip()):
                continue
            if len(cells) < len(headings) and not "".join(cells).strip():
                continue
            cells = self._fit(line, cells, len(headings), number)
            row = notation.parse_ordinary([cells[column] for column in wanted])
            for column in wanted[len(row) :]:
                try:
                    row.append(notation.parse(cells[column]))
                except ValueError as error:
                    place = f"line {number}, column {column + 1} ({headings[column][:60]})"
                    raise FileError(self.path, str(error), place.removesuffix(" ()")) from None
            yield number, row

    def _fit(self, line: str, cells: list[str], width: int, number: int) -> list[str]:
        """The cells of a row, if it has one for each of ``width`` columns."""
        # Where rows end in a delimiter, one that has lost a cell seems only to end in a blank.
        lost = 1 < len(cells) == width == self.width - 1
        if lost and cells[-2].strip() and not cells[-1].strip():
            cells.pop()
        while len(cells) > width:
            last = cells[-1].strip()
            if last and (len(cells) > self.width or not is_missing(last)):
                break
            cells.pop()
        if len(cells) == width:
            return cells
        for delimiter in " \t" if self.delimiter in " \t" else "":  # tabs and spaces mixed
            if delimiter != self.delimiter and len(other := _split(line, delimiter)) == width:
                return other
        if len(cells) < width:
            remedy = "complete or delete it (a missing value needs a blank cell or NaN)"
        elif self.delimiter == ",":
            remedy = "name every column, and write decimals with a point or separate with ';'"
        else:
            remedy = "name every column, or delete the extra cells"
        problem = f"{width} cells are expected, but this row has {len(cells)}; {remedy}"
        raise FileError(self.path, problem, number)

    def _blocks(self, first: int) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, small enough to stay in the cache, with their first's number."""
        text, number = self._start, first + 1
        position = sum(map(len, self.head[:first])) + first
        while text:
            while position < len(text):
                end = text.find("\n", position + _BLOCK_SIZE) + 1 or len(text)
                yield number, text[position:end]
                number, position = number + text.count("\n", position, end), end
            text, position = "" if self._start_only else self._read(_BLOCK_SIZE, number), 0

    def _read(self, size: int, number: int) -> str:
        text = self._stream.read(size)
        rest = self._stream.readline(MAX_LINE_LENGTH + 1)
        if len(rest) > MAX_LINE_LENGTH:
            self._check_length(rest, number + text.count("\n"))
        return text + rest

    def _check_length(self, line: str, number: int) -> None:
        if len(line) > MAX_LINE_LENGTH:
            problem = f"this line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
            raise FileError(self.path, f"{problem}; write one frame to a line", number)


def _split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return line.split()
    if '"' in line:
        try:
            return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            pass
    return line.split(delimiter)


@functools.lru_cache(maxsize=4096)
def tidy_name(cell: str) -> str:
    """A name without the quotes, odd spaces and invisible marks that editors leave."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    cell = " ".join(cell.split())
    if len(cell) > 1 and cell[0] + cell[-1] in ('""', "“”"):
        return cell[1:-1].strip()
    return cell
