"""Markers as a C3D file, with any force plates."""

import struct
from collections.abc import Sequence
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._c3d_parameters import (
    BLOCK,
    FLOAT,
    INTEGER,
    INTEL,
    KEY,
    MOST_IN_WORD,
    MOST_ITEMS,
    TEXT,
)
from limbwork.series import Series

_LONGEST_NAME = 120  # bytes: 255 of them must fit in one parameter
_Groups = dict[str, dict[str, Any]]


class PlateSignals(NamedTuple):
    """A force plate of type 2, in the markers' unit of length.

    Attributes:
        corners: (4, 3) from the one at its own +x, +y, by way of -x, +y. Its z points down.
        channels: (samples, 6) the force on the subject, and its moment about the surface's centre,
            in those axes. There is a whole number of samples to each frame.
    """

    corners: Floats
    channels: Floats


def write_c3d(
    stream: BinaryIO, path: PathLike, series: Series, plates: Sequence[PlateSignals] = ()
) -> None:
    """Write evenly spaced frames as 32-bit floats, the most that the format holds."""
    rate, first = _clock(path, series)
    frames, count = series.values.shape[:2]
    if max(len(name.encode()) for name in series.names) > _LONGEST_NAME:
        raise FileError(path, f"a C3D label holds at most {_LONGEST_NAME} bytes; shorten the names")
    if (np.abs(series.values) > np.finfo(np.float32).max).any():
        raise FileError(path, "some positions are too large for C3D; write TRC or NPZ")
    analogs = np.hstack([x.channels for x in plates] or [np.empty((0, 0))]).astype("<f4")
    samples, analogs = len(analogs) // frames, analogs.reshape(frames, analogs.size // frames)
    described = _plate_groups(plates, rate * samples, series.units[0]) if plates else {}
    blocks = -(-len(_parameters(series, rate, first, 0, described)) // BLOCK)
    if blocks > MOST_ITEMS:
        raise FileError(path, "the names take too much room for C3D; shorten them")
    span = (first, min(first + frames - 1, MOST_IN_WORD)) if first < MOST_IN_WORD else (1, 0xFFFF)
    layout = count, analogs.shape[1], *span, 0, -1.0, blocks + 2, samples, rate
    header = struct.pack("<BB5HfHHf", 2, KEY, *layout)
    stream.write(header.ljust(BLOCK, b"\0"))
    stream.write(_parameters(series, rate, first, blocks, described).ljust(blocks * BLOCK, b"\0"))
    for start in range(0, frames, 1000):
        positions = series.values[start : start + 1000]
        points = np.zeros((*positions.shape[:2], 4), "<f4")
        points[..., :3] = positions
        points[np.isnan(positions).any(axis=2)] = (0, 0, 0, -1)
        stream.write(
            np.hstack([points.reshape(len(points), -1), analogs[start : start + 1000]]).tobytes()
        )
    stream.write(bytes(-stream.tell() % BLOCK))


def _clock(path: PathLike, series: Series) -> tuple[float, int]:
    """The rate and the first frame's number, which are all that C3D keeps of time."""
    times, steps = series.times, np.arange(len(series))
    rate = series.rate if len(series) > 1 else 1.0
    if not 0.01 < rate < 1e6 or np.abs((times - times[0]) * rate - steps).max() > 0.25:
        raise FileError(path, "C3D needs evenly spaced frames; write TRC, which keeps each time")
    off = abs((times[-1] - times[0]) * round(rate) - steps[-1])
    if rate > 1 and 0 < off < 0.1 and (np.round(times, 6) == times).all():  # rounded stamps
        rate = round(rate)
    first = round(times[0] * rate) if 0 <= times[0] * rate < 2**30 else 0
    if abs(first - times[0] * rate) > 0.25:
        start, wanted = first / rate, float(times[0])
        problem = f"C3D counts whole frames, so it starts at {start:g}, not {wanted:g} s"
        warn_in(path, "not-stored", problem, start=start, wanted=wanted)
    return rate, first + 1


def _plate_groups(plates: Sequence[PlateSignals], rate: float, unit: str) -> _Groups:
    count = 6 * len(plates)
    return {
        "ANALOG": {
            "USED": count,
            "RATE": float(rate),
            "GEN_SCALE": 1.0,
            "LABELS": [
                f"{x}{axis}{i + 1}" for i in range(len(plates)) for x in "FM" for axis in "xyz"
            ],
            "UNITS": (["N"] * 3 + [f"N{unit}"] * 3) * len(plates),
            "SCALE": np.ones(count),
            "OFFSET": np.zeros(count, int),
        },
        "FORCE_PLATFORM": {
            "USED": len(plates),
            "TYPE": np.full(len(plates), 2),
            "ZERO": np.zeros(2, int),
            "CHANNEL": np.arange(1, count + 1).reshape(-1, 6),
            "CORNERS": np.array([each.corners for each in plates], float),
            "ORIGIN": np.zeros((len(plates), 3)),
        },
    }


def _parameters(series: Series, rate: float, first: int, blocks: int, plates: _Groups) -> bytes:
    frames, names = len(series), series.names
    parts = [names[start : start + MOST_ITEMS] for start in range(0, len(names), MOST_ITEMS)]
    groups: _Groups = {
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
    for number, (group, entries) in enumerate((groups | plates).items(), 1):
        section += _entry(-number, group, b"")
        section += b"".join(_entry(number, name, _encoded(x)) for name, x in entries.items())
    return section + bytes(2)


def _entry(group: int, name: str, value: bytes) -> bytes:
    """A group or a parameter, with a link to the next and an empty description."""
    link = struct.pack("<H", len(value) + 3)
    return struct.pack("bb", len(name), group) + name.encode() + link + value + b"\0"


def _encoded(value: float | str | Sequence[Any] | np.ndarray) -> bytes:
    if isinstance(value, np.ndarray):
        kind, stored = (FLOAT, "<f4") if value.dtype.kind == "f" else (INTEGER, "<i2")
        return bytes([kind, value.ndim, *value.shape[::-1]]) + value.astype(stored).tobytes()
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
