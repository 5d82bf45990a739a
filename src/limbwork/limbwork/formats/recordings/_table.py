"""The layer under every text format: some header lines, then rows of numbers."""

import collections
import functools
import itertools
import re
import unicodedata
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TextIO

import numpy as np

from limbwork._core import Floats, PathLike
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
from limbwork.formats.recordings._rows import RowShape, split_row
from limbwork.formats.recordings._written import recall

MAX_COLUMNS = 20_000
MAX_HEADER_LINES = 1000
MAX_LINE_LENGTH = 2**20
MAX_TITLE_ROWS = 200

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

    def __init__(
        self,
        path: PathLike,
        stream: TextIO,
        *,
        start_only: bool = False,
        skipped: int = 0,
        length: int | None = None,
    ) -> None:
        """The ``stream`` stands after ``skipped`` lines, and ``length`` more are the table's."""
        self.path, self._stream, self._start_only = path, stream, start_only
        self._skipped, self._lines_left = skipped, length
        self._ends_cleanly = True  # whether the last row that was read has its line end
        start = self._read(_HEAD_SIZE, self.number(0))
        self._start, self._is_short = start.lstrip("\ufeff"), len(start) < _HEAD_SIZE
        self.head = self._start.split("\n", MAX_HEADER_LINES)[:MAX_HEADER_LINES]
        for number, line in enumerate(self.head, self.number(0)):
            self._check_length(line, number)

    def part(self, start: int, stop: int | None) -> "Table":
        """The lines from index ``start`` to ``stop``. It takes the stream over from this table."""
        self._stream.seek(0)
        collections.deque(itertools.islice(self._stream, start), maxlen=0)
        length, start_only = None if stop is None else stop - start, self._start_only
        return Table(self.path, self._stream, start_only=start_only, skipped=start, length=length)

    def titles(self, pattern: re.Pattern[str]) -> Iterator[tuple[int, str]]:
        """The index and the first group of each line in the whole file that matches."""
        after_line_end = re.compile(f"\n{pattern.pattern}", pattern.flags)
        for number, text in self._blocks(0, to_end=True):
            position = 0
            for found in after_line_end.finditer(f"\n{text}"):
                number, position = number + text.count("\n", position, found.start()), found.start()
                yield number - 1, found[1]

    def find(self, pattern: re.Pattern[str], start: int = 0) -> int | None:
        """The index of the first line that matches, among those that a title may take."""
        lines = enumerate(self.head[start : start + MAX_TITLE_ROWS], start)
        return next((index for index, line in lines if pattern.match(line)), None)

    def next_filled(self, start: int) -> int | None:
        """The index of the first line from ``start`` that has a cell and is no comment."""
        lines = enumerate(self.head[start:], start)
        return next((i for i, line in lines if not is_comment(line) and self.cells(i)), None)

    def number(self, index: int) -> int:
        """The number in the file of the line ``index`` of `head`."""
        return self._skipped + index + 1

    @functools.cached_property
    def sample(self) -> list[str]:
        """A few lines from the end of `head` that hold digits: data, unless the file has none."""
        return list(itertools.islice(filter(_DIGIT.search, reversed(self.head)), 5))

    @functools.cached_property
    def delimiter(self) -> str:
        """What separates the numbers; " " stands for any run of white space."""

        def numbers(delimiter: str) -> int:
            rows = (split_row(line[:150], delimiter) for line in self.sample)
            return sum(is_number(cell.strip()) for row in rows for cell in row)

        present = [each for each in _DELIMITERS if any(each in line for line in self.sample)]
        return present[0] if len(present) == 1 else max(present, key=numbers, default=",")

    @functools.cached_property
    def width(self) -> int:
        """The usual number of cells in a row of data."""
        widths = collections.Counter(len(split_row(line, self.delimiter)) for line in self.sample)
        return max(widths, key=lambda width: (widths[width], width), default=0)

    def cells(self, index: int) -> list[str]:
        """The tidied cells of a line of `head`, less the blank ones at its end."""
        line, delimiter = self.head[index], self.delimiter
        if delimiter in "\t ":
            delimiter = "\t" if "\t" in line.strip() else " "
        cells = _SPACED_CELL.findall(line) if delimiter == " " else split_row(line, delimiter)
        if len(cells) > MAX_COLUMNS + 1:
            raise self.error(f"more than the limit of {MAX_COLUMNS:,} columns; split it", index)
        cells = list(map(tidy_name, cells))
        while cells and not cells[-1]:
            cells.pop()
        return cells

    def split(self, index: int) -> list[str]:
        """All the cells of a row of data in `head`."""
        return [cell.strip() for cell in split_row(self.head[index], self.delimiter)]

    def error(self, problem: str, index: int | None = None) -> FileError:
        """An error about the line ``index`` of `head`."""
        return FileError(self.path, problem, None if index is None else self.number(index))

    def read_rows(
        self,
        format: str,
        first: int,
        headings: Sequence[str],
        wanted: Sequence[int] | None = None,
        *,
        ragged: bool = False,
        words: bool = False,
        codes: Mapping[int, dict[str, str]] | None = None,
        optional: Collection[int] = (),
    ) -> Recording:
        """Read from line index ``first`` to the end. Columns not ``wanted`` may hold any text.

        Args:
            ragged: Rows may end some whole markers early or late.
            words: Any word stands for a missing value.
            codes: Columns of names. Each gets the names in order, and its values are their indices.
            optional: Columns in which whatever is no number is missing.
        """
        while first < len(self.head) and not self.head[first].strip():
            first += 1
        width, notation = len(headings), replace(self._notation(first), words=words)
        shape = RowShape(self.path, self.delimiter, width, self.width, ragged, codes or {})
        columns = list(range(width) if wanted is None else wanted)
        reading = headings, columns, notation, shape, optional
        blocks, lines, text = [np.empty((0, len(columns)))], [np.empty(0, np.int64)], "\n"
        for number, text, values in self._plain_blocks(first, notation, parse=not codes):
            if not (body := text.rstrip("\n")):
                continue
            if values is not None and len(values.T) >= width and np.isnan(values.T[width:]).all():
                blocks.append(values[:, :width] if wanted is None else values[:, columns])
                lines.append(np.arange(number, number + len(values)))
            elif rows := dict(self._parse_cells(body, number, *reading)):
                blocks.append(np.array(list(rows.values())))
                lines.append(np.array(list(rows)))
        shape.report()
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
        return Notation.of(
            cell for line in data[::step] for cell in split_row(line, self.delimiter)
        )

    def _plain_blocks(
        self, first: int, notation: Notation, parse: bool
    ) -> Iterator[tuple[int, str, Floats | None]]:
        """As `_blocks`, each with its values if they are plain."""
        start = self._position(first)
        if parse and self._is_short and (values := recall(self._start, start)) is not None:
            yield self.number(first), self._start[start:], values
            return
        for number, text in self._blocks(first):
            body = text.rstrip("\n")
            plain = parse_plain_block(body, self.delimiter, notation.decimal) if parse else None
            yield number, text, plain

    def _position(self, index: int) -> int:
        return sum(map(len, self.head[:index])) + index

    def _parse_cells(
        self,
        text: str,
        first: int,
        headings: Sequence[str],
        wanted: list[int],
        notation: Notation,
        shape: RowShape,
        optional: Collection[int],
    ) -> Iterator[tuple[int, list[float]]]:
        for number, line in enumerate(text.split("\n"), first):
            if not line.strip(" \x1a"):
                continue
            self._check_length(line, number)
            cells = split_row(line, self.delimiter)
            if is_comment(line) and not is_missing(cells[0].strip()):
                continue
            if len(cells) < len(headings) and not "".join(cells).strip():
                continue
            cells = shape.fit(line, cells, number)
            row = notation.parse_ordinary([cells[column] for column in wanted])
            for column in wanted[len(row) :]:
                try:
                    row.append(notation.parse(cells[column]))
                except ValueError as error:
                    if column in optional:
                        row.append(np.nan)
                        continue
                    place = f"line {number}, column {column + 1} ({headings[column][:60]})"
                    raise FileError(self.path, str(error), place.removesuffix(" ()")) from None
            yield number, row

    def _blocks(self, first: int, to_end: bool = False) -> Iterator[tuple[int, str]]:
        """Runs of whole lines, small enough to stay in the cache, with their first's number."""
        text, number = self._start, self.number(first)
        position = self._position(first)
        while text:
            while position < len(text):
                end = text.find("\n", position + _BLOCK_SIZE) + 1 or len(text)
                yield number, text[position:end]
                number, position = number + text.count("\n", position, end), end
            stop = self._start_only and not to_end
            text, position = "" if stop else self._read(_BLOCK_SIZE, number), 0

    def _read(self, size: int, number: int) -> str:
        text = self._stream.read(size)
        rest = self._stream.readline(MAX_LINE_LENGTH + 1)
        if len(rest) > MAX_LINE_LENGTH:
            self._check_length(rest, number + text.count("\n"))
        text += rest
        if (left := self._lines_left) is not None:
            self._lines_left = max(0, left - text.count("\n"))
            if not self._lines_left:
                return text[: len(text) - len(text.split("\n", left)[-1])]
        return text

    def _check_length(self, line: str, number: int) -> None:
        if len(line) > MAX_LINE_LENGTH:
            problem = f"this line is longer than the limit of {MAX_LINE_LENGTH:,} characters"
            raise FileError(self.path, f"{problem}; write one frame to a line", number)


def is_comment(line: str) -> bool:
    """Whether a line starts with ``#``, ``%`` or ``//``."""
    return _COMMENT.match(line) is not None


@functools.lru_cache(maxsize=4096)
def tidy_name(cell: str) -> str:
    """A name without the quotes, odd spaces and invisible marks that editors leave."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell.translate(_INVISIBLE))
    cell = " ".join(cell.split())
    if len(cell) > 1 and cell[0] + cell[-1] in ('""', "“”"):
        return cell[1:-1].strip()
    return cell
