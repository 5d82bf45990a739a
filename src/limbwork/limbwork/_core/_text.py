"""Text as editors save it."""

import codecs
import contextlib
import io
import itertools
import math
from collections.abc import Iterator
from typing import TextIO

from limbwork._core._files import MAX_DESCRIPTION_BYTES, PathLike, open_bytes
from limbwork._core._warnings import warn
from limbwork.errors import FileError

_NARROW = ["utf_8", "cp1252", "latin_1"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32", "utf_32_le", "utf_32_be"]
_BLOCK, _MOST_BLOCKS = 2**18, 16
_NOT_TEXT = (
    ((b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05", b"(dp0\n", b"(lp0\n", b"cnumpy."),
     "a Python pickle, which is never opened because it can run code; save it as CSV or NPZ"),
    ((b"\x89HDF",), "an HDF5 file; export it as CSV"),
    ((b"MATLAB 5.0 MAT-file", b"MATLAB 7.0 MAT-file", b"MATLAB 7.3 MAT-file"),
     "a MATLAB file; export it as CSV"),
    ((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"), "a workbook or an archive; save it as plain text"),
    ((b"\x1f\x8b", b"BZh9", b"\xfd7zXZ"), "a compressed file; unpack it first"),
    ((b"#ROSBAG V",), "a ROS 1 bag; convert it with 'rosbags-convert --src FILE --dst FOLDER'"),
    ((b"{\\rtf",), "rich text; save it as plain text"),
    ((b"version https://git-lfs",), "only a Git LFS pointer; fetch the file with 'git lfs pull'"),
)  # fmt: skip


def encoding_of(sample: bytes) -> str | None:
    """UTF-8, UTF-16, UTF-32 or Latin-1, as Python names them; None if it is none of those."""
    wide = b"\0" in sample
    if sample.isascii() and not wide:  # spares most commands the import
        return "utf_8"
    from charset_normalizer import from_bytes

    # Names and numbers are no prose, and statistics take some for Chinese or garble an accent. So
    # they only tell the order of wide text's bytes; in other text they get one byte to judge by.
    found = from_bytes(
        sample,
        steps=1,
        chunk_size=1024 if wide else 1,
        threshold=math.inf,
        cp_isolation=_WIDE if wide else _NARROW,
        preemptive_behaviour=False,
    ).best()
    return found.encoding if found and (found.bom or not wide or found.chaos < 2) else None


@contextlib.contextmanager
def open_text(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> Iterator[TextIO]:
    """Open a UTF-8, UTF-16, UTF-32 or Latin-1 file as text with no BOM and ``\\n`` line ends."""
    with open_bytes(path, limit) as stream:
        sample = stream.read(1024)
        for signatures, description in _NOT_TEXT:
            if sample.startswith(signatures):
                raise FileError(path, f"this is {description}")
        start = stream.seek(3 if sample.startswith(codecs.BOM_UTF8) else 0)
        if b"\0" not in sample:  # accents may be anywhere
            blocks = iter(lambda: stream.read(_BLOCK), b"")
            accented = (each + stream.readline(_BLOCK) for each in blocks if not each.isascii())
            sample = b"".join(itertools.islice(accented, _MOST_BLOCKS)).replace(b"\0", b"")
        problem = "this is not a text file, or it is damaged; check it, and save it as UTF-8"
        if not (encoding := encoding_of(sample)):
            raise FileError(path, problem)
        if encoding in _NARROW[1:] and not sample.decode(errors="ignore").isascii():
            mixed = f"{path} mixes UTF-8 and Latin-1, and is read as Latin-1; save it as UTF-8"
            warn("mixed-encoding", mixed, path=str(path))
        stream.seek(start)
        try:
            with io.TextIOWrapper(stream, encoding) as text:
                yield text
        except UnicodeError:
            raise FileError(path, problem) from None


def read_text(path: PathLike, limit: int = MAX_DESCRIPTION_BYTES) -> str:
    """All the text of a file that `open_text` opens."""
    with open_text(path, limit) as stream:
        # A BOM can come twice, and DOS programs end a file with Ctrl-Z.
        return stream.read().lstrip("\ufeff").rstrip("\x1a")
