"""The bytes of a C3D file: header, parameters and frames, read for every processor, and written.

Every count and offset is checked against the file's size before it is used, so a damaged file
ends in a message. The layout is that of the C3D file format's user guide (c3d.org).
"""

import itertools
import math
import os
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, PathLike, encoding_of
from limbwork.errors import FileError, option
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._table import tidy_name
from limbwork.series import Series

BLOCK = 512
KEY = 0x50
INTEL, DEC, MIPS = 84, 85, 86
TEXT, BYTE, INTEGER, FLOAT = -1, 1, 2, 4
MOST_IN_WORD = 0xFFFF
MOST_ITEMS = 255  # along one axis of a parameter

_MOST_PARAMETER_BYTES = 2**22
_READ_SIZE = 2**20
_LONGEST_NAME = 120  # bytes: 255 of them must fit in one parameter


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


@dataclass(frozen=True)
class Layout:
    """Where the frames are, and what each holds.

    Attributes:
        points: Points in a frame, of four words each: x, y, z and the residual.
        analog_words: Words that follow them: ``samples`` rows of every analog channel.
        first: The index of the first frame in the capture.
        scale: Length units in one step of an integer; negative if the words are floats.
        start: The byte at which the frames start.
    """

    path: PathLike
    processor: int
    parameters: Parameters
    points: int
    analog_words: int
    samples: int
    first: int
    frames: int
    rate: float
    scale: float
    start: int

    def blocks(self, stream: BinaryIO) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Runs of frames, each as (frames, words)."""
        kind, words = FLOAT if self.scale < 0 else INTEGER, 4 * self.points + self.analog_words
        step = max(1, _READ_SIZE // (kind * words))
        stream.seek(self.start)
        for first in range(0, self.frames, step):
            count = min(step, self.frames - first)
            data = stream.read(count * words * kind)
            if len(data) < count * words * kind:
                raise damaged(self.path, "it shrank while it was read")
            yield slice(first, first + count), decode(data, kind, self.processor).reshape(count, -1)


def damaged(path: PathLike, cause: str) -> FileError:
    """The complaint about a file that contradicts itself."""
    return FileError(path, f"this C3D file is damaged: {cause}; copy or export it again")


def read_layout(path: PathLike, stream: BinaryIO) -> Layout:
    """Read the header and the parameters, and check that the file holds what they promise."""
    size, header = os.fstat(stream.fileno()).st_size, stream.read(BLOCK)
    if len(header) < BLOCK or header[1] != KEY or header[0] < 2:
        raise damaged(path, "it does not start with a C3D header")
    stream.seek((header[0] - 1) * BLOCK)
    section = stream.read(_MOST_PARAMETER_BYTES)
    if len(section) < 4 or section[3] not in (INTEL, DEC, MIPS):
        raise damaged(path, "its parameters are not where its header says")
    processor = section[3]
    words = decode(header[:20], INTEGER, processor).astype(np.uint16).tolist()
    _, points, analog_words, first, last, _, _, _, block, samples = words
    scale, _, rate = decode(header[12:24], FLOAT, processor).tolist()
    if block > header[0]:
        section = section[: (block - header[0]) * BLOCK]
    parameters = _read_parameters(path, section, processor)
    rate = rate if 0 < rate < math.inf else parameters.number("POINT:RATE", 0)
    stated_rate = parameters.number("POINT:RATE", 0) or rate
    if not (1e-3 < rate < 1e7 and abs(stated_rate / rate - 1) < 1e-3):
        raise damaged(path, f"its header says {rate:g} Hz and its parameters {stated_rate:g} Hz")
    if parameters.number("POINT:USED", points) % (MOST_IN_WORD + 1) != points:
        raise damaged(path, "its header and parameters disagree on the number of points")
    stated_start = parameters.number("POINT:DATA_START", 0) % (MOST_IN_WORD + 1) or block
    if block < 2 or stated_start != block:
        raise damaged(path, "its header and parameters disagree on where the frames start")
    stated_scale = parameters.number("POINT:SCALE", 0) or scale
    differs = stated_scale * scale < 0 or (scale > 0 and abs(stated_scale / scale - 1) > 1e-3)
    if not 0 < abs(scale) < math.inf or (points and differs):
        raise damaged(path, "its header and parameters disagree on the scale of the points")
    frame_size = (4 * points + analog_words) * (FLOAT if scale < 0 else INTEGER)
    if not frame_size:
        raise FileError(path, "this holds neither points nor analog channels; check the export")
    start = (block - 1) * BLOCK
    room = max(size - start, 0) // frame_size
    first, frames = _frame_range(parameters, first, last, room)
    if not 0 < frames <= room:
        raise damaged(path, f"it should have {frames} frames, and ends after {room}")
    rate = float(str(np.float32(rate)))  # 59.94, not 59.939998627
    layout = (points, analog_words, samples, max(first - 1, 0), frames, rate, scale, start)
    return Layout(path, processor, parameters, *layout)


def _frame_range(parameters: Parameters, first: int, last: int, room: int) -> tuple[int, int]:
    """The first frame's number and the count. Makers differ on how to go past 65,535."""
    fields = [parameters.numbers(f"TRIAL:ACTUAL_{end}_FIELD") for end in ("START", "END")]
    if all(len(field) == 2 and np.isfinite(field).all() for field in fields):
        start, end = (int(low) % 2**16 + int(high) % 2**16 * 2**16 for low, high in fields)
        if end > MOST_IN_WORD and last in (MOST_IN_WORD, end % 2**16, end - start + 1):
            return start, end - start + 1
    long = max(parameters.number(f"POINT:{name}", 0) for name in ("LONG_FRAMES", "FRAMES"))
    if first + long > MOST_IN_WORD:
        return first, int(long)
    if last == MOST_IN_WORD:
        return first, max(room, last - first + 1)
    # Some writers let the count wrap round, and leave the rest to the size of the file.
    count = (last - first) % 2**16 + 1
    wraps = (room - count) // 2**16
    return first, count + wraps * 2**16 if wraps > 0 and (room - count) % 2**16 < 32 else count


def _read_parameters(path: PathLike, section: bytes, processor: int) -> Parameters:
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
    except (struct.error, ValueError):
        raise damaged(path, f"the parameter at byte {position} of its section is cut") from None
    return Parameters({f"{groups.get(group)}:{name}": value for group, name, value in found})


def _read_value(section: bytes, position: int, processor: int) -> list[bytes] | Floats:
    kind, rank = struct.unpack_from("bB", section, position)
    shape = tuple(section[position + 2 : position + 2 + rank])
    start, size = position + 2 + rank, abs(kind) * math.prod(shape)
    room = min(len(section) - start, MOST_IN_WORD)  # all that the link to the next can span
    if kind not in (TEXT, BYTE, INTEGER, FLOAT) or rank > 7 or size > room:
        raise ValueError
    data = section[start : start + size]
    if kind == TEXT:
        width = shape[0] if rank and size else 1
        return [data[i : i + width] for i in range(0, size, width)]
    with np.errstate(invalid="ignore"):
        return decode(data, kind, processor).astype(np.float64).reshape(shape[::-1] if size else 0)


def _text(data: bytes) -> str:
    data = data.partition(b"\0")[0]
    return tidy_name(data.decode(encoding_of(data) or "latin-1"))


def write_c3d(stream: BinaryIO, path: PathLike, series: Series) -> None:
    """Write evenly spaced frames as 32-bit floats, the most that the format holds."""
    rate, first = _clock(path, series)
    frames, count = series.values.shape[:2]
    if max(len(name.encode()) for name in series.names) > _LONGEST_NAME:
        raise FileError(path, f"a C3D label holds at most {_LONGEST_NAME} bytes; shorten the names")
    if (np.abs(series.values) > np.finfo(np.float32).max).any():
        raise FileError(path, "some positions are too large for C3D; write TRC or NPZ")
    blocks = -(-len(_parameters(series, rate, first, 0)) // BLOCK)
    if blocks > MOST_ITEMS:
        raise FileError(path, "the names take too much room for C3D; shorten them")
    span = (first, min(first + frames - 1, MOST_IN_WORD)) if first < MOST_IN_WORD else (1, 0xFFFF)
    header = struct.pack("<BB5HfHHf", 2, KEY, count, 0, *span, 0, -1.0, blocks + 2, 0, rate)
    stream.write(header.ljust(BLOCK, b"\0"))
    stream.write(_parameters(series, rate, first, blocks).ljust(blocks * BLOCK, b"\0"))
    for start in range(0, frames, 1000):
        positions = series.values[start : start + 1000]
        points = np.zeros((*positions.shape[:2], 4), "<f4")
        points[..., :3] = positions
        points[np.isnan(positions).any(axis=2)] = (0, 0, 0, -1)
        stream.write(points.tobytes())
    stream.write(bytes(-stream.tell() % BLOCK))


def _clock(path: PathLike, series: Series) -> tuple[float, int]:
    """The rate and the first frame's number, which are all that C3D keeps of time."""
    times, steps = series.times, np.arange(len(series))
    rate = series.rate if len(series) > 1 else 1.0
    if not 0.01 < rate < 1e6 or np.abs((times - times[0]) * rate - steps).max() > 0.25:
        problem = f"C3D needs evenly spaced frames; give {option('rate')}, or write TRC"
        raise FileError(path, problem)
    off = abs((times[-1] - times[0]) * round(rate) - steps[-1])
    if rate > 1 and 0 < off < 0.1 and (np.round(times, 6) == times).all():  # rounded stamps
        rate = round(rate)
    first = round(times[0] * rate) if 0 <= times[0] * rate < 2**30 else 0
    if abs(first - times[0] * rate) > 0.25:
        start, wanted = first / rate, float(times[0])
        problem = f"C3D counts whole frames, so it starts at {start:g}, not {wanted:g} s"
        warn_in(path, "not-stored", problem, start=start, wanted=wanted)
    return rate, first + 1


def _parameters(series: Series, rate: float, first: int, blocks: int) -> bytes:
    frames, names = len(series), series.names
    parts = [names[start : start + MOST_ITEMS] for start in range(0, len(names), MOST_ITEMS)]
    groups: dict[str, dict[str, Any]] = {
        "POINT": {
            "USED": len(names),
            "FRAMES": min(frames, MOST_IN_WORD),
            "LONG_FRAMES": float(frames),
            "DATA_START": blocks + 2,
            "SCALE": -1.0,
            "RATE": float(rate),
            "UNITS": series.units[0],
            **{f"LABELS{index + 1 if index else ''}": part for index, part in enumerate(parts)},
        },
        "ANALOG": {"USED": 0, "RATE": 0.0, "GEN_SCALE": 1.0},
        "FORCE_PLATFORM": {"USED": 0},
        "TRIAL": {
            "ACTUAL_START_FIELD": divmod(first, 2**16)[::-1],
            "ACTUAL_END_FIELD": divmod(first + frames - 1, 2**16)[::-1],
        },
    }
    section = bytes([1, KEY, blocks, INTEL])
    for number, (group, entries) in enumerate(groups.items(), 1):
        section += _entry(-number, group, b"")
        section += b"".join(_entry(number, name, _encoded(x)) for name, x in entries.items())
    return section + bytes(2)


def _entry(group: int, name: str, value: bytes) -> bytes:
    """A group or a parameter, with a link to the next and an empty description."""
    link = struct.pack("<H", len(value) + 3)
    return struct.pack("bb", len(name), group) + name.encode() + link + value + b"\0"


def _encoded(value: float | str | Sequence[Any]) -> bytes:
    if isinstance(value, int):
        return struct.pack("<bBH", INTEGER, 0, value)
    if isinstance(value, float):
        return struct.pack("<bBf", FLOAT, 0, value)
    if isinstance(value, str):
        return struct.pack("bBB", TEXT, 1, len(value)) + value.encode()
    if isinstance(value[0], int):
        return struct.pack(f"<bBB{len(value)}H", INTEGER, 1, len(value), *value)
    texts = [text.encode() for text in value]
    width = max(map(len, texts))
    return struct.pack("bBBB", TEXT, 2, width, len(texts)) + b"".join(t.ljust(width) for t in texts)
