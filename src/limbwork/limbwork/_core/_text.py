"""Text as editors save it."""

import codecs
import contextlib
import io
from collections.abc import Iterator
from typing import TextIO

from limbwork._core._files import MAX_DESCRIPTION_BYTES, PathLike, open_bytes
from limbwork.errors import FileError

_BYTE_ORDER_MARKS = (
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
)
_NOT_TEXT = (
    ((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(dp0\n", b"(lp0\n", b"cnumpy."),
     "a Python pickle, which is never opened because it can run code; save it as CSV or NPZ"),
    ((b"\x89HDF",), "an HDF5 file; export it as CSV"),
    ((b"MATLAB ",), "a MATLAB file; export it as CSV"),
    ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), "a workbook or an archive; save it as plain text"),
    ((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"), "a compressed file; unpack it first"),
    ((b"{\\rtf",), "rich text; save it as plain text"),
    ((b"version https://git-lfs",), "only a Git LFS pointer; fetch the file with 'git lfs pull'"),
)  # fmt: skip


def _as_windows_text(error: UnicodeError) -> tuple[str, int]:
    """Take bytes that are not UTF-8 for Windows-1252, which includes Latin-1's letters."""
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("limbwork.windows", _as_windows_text)


@contextlib.contextmanager
def open_text(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> Iterator[TextIO]:
    """Open a UTF-8, UTF-16, UTF-32 or Latin-1 file as text with no BOM and ``\\n`` line ends."""
    with open_bytes(path, limit) as stream:
        encoding = _encoding(path, stream.read(1024))
        stream.seek(0)
        errors = "limbwork.windows" if encoding == "utf-8-sig" else "strict"
        try:
            with io.TextIOWrapper(stream, encoding, errors) as text:
                yield text
        except UnicodeDecodeError:
            raise FileError(
                path, f"this {encoding.upper()} text is cut short or damaged; save it again"
            ) from None


def read_text(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> str:
    """The text of a UTF-8, UTF-16 or Latin-1 file, with no BOM and with ``\\n`` line ends."""
    with open_text(path, limit) as stream:
        # A BOM can come twice, and DOS programs end a file with Ctrl-Z.
        return stream.read().lstrip("\ufeff").rstrip("\x1a")


def _encoding(path: PathLike, start: bytes) -> str:
    for marks, encoding in _BYTE_ORDER_MARKS:
        if start.startswith(marks):
            return encoding
    for signatures, description in _NOT_TEXT:
        if start.startswith(signatures):
            raise FileError(path, f"this is {description}")
    if b"\0" not in start:
        return "utf-8-sig"
    even, odd = start[0::2].count(0), start[1::2].count(0)
    if max(even, odd) > len(start) / 4 and min(even, odd) < len(start) / 50:
        return "utf-16-le" if odd > even else "utf-16-be"
    raise FileError(
        path, "this is not a text file, or it is damaged; check that it is the right one"
    )
