"""Text in a CSV that a spreadsheet would run as a formula, and the apostrophe that stops it."""

import re

from limbwork.formats.recordings._numbers import is_missing, is_number

_FORMULA = re.compile(r"\s*[-=+@]")
_SIGNED_NUMBER = re.compile(r"[-+](\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?", re.IGNORECASE | re.ASCII)
# Files of release 0.1 also guard what looks like a number, a date or a truth value.
_MAY_BE_GUARDED = re.compile(r"[-=+@'#]|[\d\s./:-]+$|(true|false)$", re.IGNORECASE)


def guarded_cell(text: str) -> str:
    """Mark a formula as text. A number, with its sign, stays as it is."""
    return f"'{text}" if _FORMULA.match(text) and not _SIGNED_NUMBER.fullmatch(text) else text


def guarded_heading(name: str) -> str:
    """The same, for a name that `unguarded` must give back even if it has apostrophes."""
    return guarded_cell(name) if unguarded(name) == name else f"'{name}"


def unguarded(cell: str) -> str:
    """A heading without its guard, or the single quotes round it."""
    rest = cell[1:]
    if cell.startswith("'") and (
        _MAY_BE_GUARDED.match(rest) or is_number(rest) or is_missing(rest)
    ):
        return rest
    return cell[1:-1] if len(cell) > 2 and cell[0] == cell[-1] == "'" else cell
