"""Numbers as text: single cells in any spelling, and plain blocks at speed.

Blocks go through pydantic's JSON codec. It rounds correctly, writes the shortest digits that read
back exactly, and is several times faster than NumPy's and Python's own conversions.
"""

import functools
import math
import re
import struct
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pydantic_core

from limbwork._core import Floats

_MISSING = re.compile(
    r"|[-+]?[qs]?nan(\(\w*\))?|[-+]?1[.,]#(ind|qnan|snan)0*|#?n[/.]?a\.?|<na>|null|none|nil|missing"
    r"|[-–—.?]|--+|\\n|#(nv|n/d|n/b|num!|value!|div/0!)",
    re.IGNORECASE,
)
_PLAIN = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}([,' ]\d{3})+(\.\d+)?", re.ASCII),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}([.' ]\d{3})+(,\d+)?", re.ASCII),
}
_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", re.ASCII)
_NOT_ORDINARY = {".": re.compile("[,_]"), ",": re.compile("[._]")}
_TYPOGRAPHY = str.maketrans("−–\xa0\u202f\u2009’Dd", "--   'ee")
_JSON_NUMBER_CHARACTERS = b"0123456789+-.eENa ,\n"
_COMMA, _LINE_END, _SPACE = b",\n "


def is_missing(cell: str) -> bool:
    """Whether a stripped cell is blank or one of the spellings of NaN."""
    return _MISSING.fullmatch(cell) is not None


def is_number(cell: str) -> bool:
    """Whether a stripped cell is a number, with either decimal mark."""
    return not cell.endswith(",") and _to_float(_tidy(cell), ".,") is not None


def header_number(text: str) -> float | None:
    """A count or a rate in a header, if it is one."""
    plain = text.replace(",", ".")
    return float(plain) if _PLAIN.fullmatch(plain) and 0 <= float(plain) < math.inf else None


def _tidy(cell: str) -> str:
    return cell.strip("'=\"").translate(_TYPOGRAPHY)


def _to_float(text: str, decimal_marks: str) -> float | None:
    for mark in decimal_marks:
        if _PLAIN.fullmatch(plain := text.replace(mark, ".")):
            return float(plain)
    for mark in decimal_marks:
        if _GROUPED[mark].fullmatch(text):
            return float(re.sub(rf"[^-\d{mark}]", "", text).replace(mark, "."))
    return None


@dataclass(frozen=True)
class Notation:
    """How a file writes its numbers.

    Attributes:
        decimal: The decimal mark.
        grouped: Whether the other mark has been seen to group thousands.
        words: Whether any word stands for a missing value.
    """

    decimal: str = "."
    grouped: bool = False
    words: bool = False

    @classmethod
    def of(cls, cells: Iterable[str]) -> "Notation":
        """Judge by the cells that can be read in one way only."""
        votes, grouped = {".": 0, ",": 0}, False
        for cell in cells:
            text = _tidy(cell.strip())
            marks = [mark for mark in votes if text.count(mark) == 1]
            if marks and not _EITHER_WAY.fullmatch(text) and is_number(text):
                votes[max(marks, key=text.index)] += 1
                grouped |= "." in text and "," in text
        return cls("," if votes[","] > votes["."] else ".", grouped)

    def parse_ordinary(self, cells: list[str]) -> list[float]:
        """Quickly, the values of cells that are all plain numbers or blank; else none."""
        text = "\n".join(cells)
        if not text.isascii() or _NOT_ORDINARY[self.decimal].search(text):
            return []
        try:
            row = [float(cell or "nan") for cell in text.replace(",", ".").split("\n")]
        except ValueError:
            return []
        return [] if math.inf in row or -math.inf in row else row

    def parse(self, cell: str) -> float:
        """The cell's value, or NaN if it is missing.

        Raises:
            ValueError: With the cause and the remedy.
        """
        cell = cell.strip()
        text = cell if _PLAIN.fullmatch(cell) else _tidy(cell)
        other = "," if self.decimal == "." else "."
        if other in text and _EITHER_WAY.fullmatch(text):
            if self.grouped:
                return float(text.replace(other, ""))
            raise ValueError(
                f"'{cell}' may mean {text.replace(other, '.')} or {text.replace(other, '')}; "
                "save the file with one decimal mark and no thousands separators"
            )
        # Several marks of one kind are what a spreadsheet in another locale makes of decimals.
        mangled = text.count(other) > 1 and not self.grouped
        value = None if mangled else _to_float(text, self.decimal)
        if value is None and text.count(other) == 1 and self.decimal not in text:
            value = _to_float(text, other)
        if value is not None and math.isfinite(value):
            return value
        if is_missing(cell) or (self.words and cell.replace("_", "").isalpha()):
            return math.nan
        shown = repr(cell if len(cell) <= 40 else f"{cell[:40]}…")
        raise ValueError(f"{shown} is not a finite number; correct it, or leave the cell blank")


def parse_plain_block(text: str, delimiter: str, decimal: str) -> Floats | None:
    """One row for each line of ``text``, or None unless all are plain numbers or blanks, alike.

    A ``delimiter`` of " " stands for any run of spaces.
    """
    if not text.isascii() or (delimiter != "," and ("," if decimal == "." else ".") in text):
        return None
    if delimiter == " ":
        text = "\n".join([",".join(line.replace(",", ".").split()) for line in text.split("\n")])
    # JSON has no blanks, so the separator before each is taken out. The 0 lets the first have one.
    data = bytearray(b"[0\n%b]" % text.encode().translate(_to_json(delimiter)))
    characters = np.frombuffer(data, np.uint8)
    starts = np.flatnonzero((characters == _COMMA) | (characters == _LINE_END))
    firsts = np.flatnonzero(characters[starts] == _LINE_END)
    width, blank = len(starts) // len(firsts), np.diff(starts, append=len(data) - 1) == 1
    if not np.array_equal(firsts, np.arange(0, len(starts), width)) or len(starts) % width:
        return None
    if width == 1 and blank.any():  # an empty line
        return None
    characters[starts[firsts]], characters[starts[blank]] = _COMMA, _SPACE
    try:
        cells = pydantic_core.from_json(bytes(data))
        packed = struct.pack(f"{len(cells)}d", *cells)  # three times as fast as np.array
    except (ValueError, OverflowError, struct.error):
        return None
    values = np.full(len(starts), np.nan)
    values[~blank] = np.frombuffer(packed)[1:]
    return None if np.isinf(values).any() else values.reshape(-1, width)


@functools.cache
def _to_json(delimiter: str) -> bytes:
    """A table of bytes, in which whatever is no part of a plain number becomes a fault."""
    table = {each: each for each in _JSON_NUMBER_CHARACTERS} | {ord("n"): ord("N")}
    if delimiter not in ", ":
        table |= {_COMMA: ord("."), ord(delimiter): _COMMA}
    return bytes(table.get(each, ord("?")) for each in range(256))


def format_block(values: Floats, delimiter: str, *, counted: bool = False) -> bytes:
    """Lines that read back as exactly ``values``; ``counted`` rows start with an integer."""
    cells, width = values.ravel().tolist(), values.shape[1]
    if counted:
        cells[::width] = map(int, cells[::width])
    text = pydantic_core.to_json(cells)
    if b"u" in text:  # older releases write NaN as null
        text = text.replace(b"null", b"NaN")
    characters = np.frombuffer(text, np.uint8)[1:].copy()
    ends = np.flatnonzero(characters == _COMMA)
    characters[ends] = ord(delimiter)
    characters[ends[width - 1 :: width]] = characters[-1] = _LINE_END
    return characters.tobytes()
