"""The numbers and the parameter section of a C3D file, as each processor stores them."""

import itertools
import math
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, PathLike, encoding_of
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._table import tidy_name

BLOCK = 512
KEY = 0x50
INTEL, DEC, MIPS = 84, 85, 86
TEXT, BYTE, INTEGER, FLOAT = -1, 1, 2, 4
MOST_IN_WORD = 0xFFFF
MOST_ITEMS = 255  # along one axis of a parameter


def decode(data: bytes, kind: int, processor: int) -> NDArray[Any]:
    """Bytes, 16-bit integers or 32-bit floats, as that processor stores them."""
    order = ">" if processor == MIPS else "<"
    if kind != FLOAT:
        return np.frombuffer(data, f"{order}i{kind}")
    if processor != DEC:
        return np.frombuffer(data, f"{order}f4")
    # A VAX float has its halves swapped, and an exponent that is higher by two.
    swapped = np.frombuffer(data, "<u2").reshape(-1, 2)[:, ::-1].copy()
    with np.errstate(all="ignore"):
        return swapped.view("<f4")[:, 0] / 4


class Parameters(dict[str, list[bytes] | Floats]):
    """The parameters by ``GROUP:NAME``: a list of texts, or an array with its last axis fastest."""

    def texts(self, name: str) -> list[str]:
        """Texts, joined with those of ``NAME2``, ``NAME3``, ..., which hold all past 255."""
        return [_text(x) for part in self._parts(name) if isinstance(part, list) for x in part]

    def numbers(self, name: str) -> Floats:
        """One row of numbers, joined in the same way; empty if there are none."""
        parts = [part.ravel() for part in self._parts(name) if not isinstance(part, list)]
        return np.concatenate([np.empty(0), *parts])

    def number(self, name: str, default: float) -> float:
        """The first number, if there is a finite one."""
        numbers = self.numbers(name)
        return float(numbers[0]) if len(numbers) and np.isfinite(numbers[0]) else default

    def _parts(self, name: str) -> Iterator[list[bytes] | Floats]:
        keys = itertools.chain([name], (f"{name}{number}" for number in itertools.count(2)))
        return (self[key] for key in itertools.takewhile(self.__contains__, keys))


def damaged(path: PathLike, cause: str) -> FileError:
    """The complaint about a file that contradicts itself."""
    return FileError(path, f"this C3D file is damaged: {cause}; copy or export it again")


def read_parameters(path: PathLike, section: bytes, processor: int) -> Parameters:
    """Read a section that ends where the frames start."""
    groups: dict[int, str] = {}
    found: list[tuple[int, str, list[bytes] | Floats]] = []
    order, position = ">" if processor == MIPS else "<", 4
    try:
        while position + 2 <= len(section):
            length, group = struct.unpack_from("bb", section, position)
            if not length or not group:
                break
            link = position + 2 + abs(length)
            name = section[position + 2 : link].decode("latin-1").partition("\0")[0].strip().upper()
            (step,) = struct.unpack_from(f"{order}H", section, link)
            if group < 0:
                groups[-group] = name
            else:
                found.append((group, name, _read_value(section, link + 2, processor)))
            if not step:
                break
            position = link + step
    except ValueError:
        raise damaged(path, f"the parameter at byte {position} of its section is garbled") from None
    except (struct.error, EOFError):
        problem = "its parameters run into its frames, so the last of them are lost"
        warn_in(path, "c3d-header", problem, parameters=len(found))
    return Parameters({f"{groups.get(group)}:{name}": value for group, name, value in found})


def _read_value(section: bytes, position: int, processor: int) -> list[bytes] | Floats:
    kind, rank = struct.unpack_from("bB", section, position)
    shape = tuple(section[position + 2 : position + 2 + rank])
    start, size = position + 2 + rank, abs(kind) * math.prod(shape)
    if kind not in (TEXT, BYTE, INTEGER, FLOAT) or rank > 7 or size > MOST_IN_WORD:
        raise ValueError  # the link to the next can span no more
    if start + size > len(section):
        raise EOFError
    data = section[start : start + size]
    if kind == TEXT:
        width = shape[0] if rank and size else 1
        return [data[i : i + width] for i in range(0, size, width)]
    with np.errstate(invalid="ignore"):
        return decode(data, kind, processor).astype(np.float64).reshape(shape[::-1] if size else 0)


def _text(data: bytes) -> str:
    data = data.partition(b"\0")[0]
    return tidy_name(data.decode(encoding_of(data) or "latin-1"))
