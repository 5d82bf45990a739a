"""The sheets of an Excel workbook as rows of text, through openpyxl."""

import datetime
import io
import itertools
import re
import warnings
import zipfile
from pathlib import Path
from typing import Any

from limbwork._core import MAX_DESCRIPTION_BYTES, import_extra
from limbwork.errors import FileError, LimbworkError

_EXCELS_ROWS = 2**20
_MOST_CELLS = 2_000_000
_POUNDS = re.compile(r"lb|pound", re.IGNORECASE)


def read_sheets(path: Path, data: bytes) -> dict[str, dict[int, list[str]]]:
    """Of each sheet that is not hidden, the rows that hold something, by their numbers."""
    openpyxl = import_extra("openpyxl", "Reading an Excel workbook")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if sum(each.file_size for each in archive.infolist()) > MAX_DESCRIPTION_BYTES:
                raise _too_large(path, f"{MAX_DESCRIPTION_BYTES >> 20} MiB unpacked")
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about styles and extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            shown = (sheet for sheet in book.worksheets if sheet.sheet_state == "visible")
            return {sheet.title: _rows(path, sheet) for sheet in shown}
    except LimbworkError:
        raise
    except Exception:  # noqa: BLE001 (openpyxl lets its parsers' own errors through)
        problem = "this is no Excel workbook, or a damaged one; save it as XLSX or CSV"
        raise FileError(path, problem) from None


def _rows(path: Path, sheet: Any) -> dict[int, list[str]]:
    sheet.reset_dimensions()  # many writers state them wrongly
    rows, cells = {}, 0
    for number, row in enumerate(itertools.islice(sheet.iter_rows(), _EXCELS_ROWS), 1):
        if (cells := cells + len(row)) > _MOST_CELLS:
            raise _too_large(path, f"{_MOST_CELLS:,} cells in a sheet")
        if any(texts := [_text(cell) for cell in row]):
            rows[number] = texts
    return rows


def _text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, int | float) and _POUNDS.search(cell.number_format):
        return f"{value} lb"  # as the sheet shows it
    return "" if value is None else str(value).strip()


def _too_large(path: Path, limit: str) -> FileError:
    return FileError(path, f"it passes the limit of {limit}; copy the table into a new workbook")
