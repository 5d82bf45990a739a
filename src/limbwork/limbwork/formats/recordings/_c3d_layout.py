"""Where the frames of a C3D file are, and what each holds.

A file says most of that twice, in its header and in its parameters, and writers get either wrong.
Where they differ, the file's size decides. The layout is that of the C3D user guide (c3d.org).
"""

import itertools
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, PathLike
from limbwork.errors import FileError
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._c3d_parameters import (
    BLOCK,
    DEC,
    FLOAT,
    INTEGER,
    INTEL,
    KEY,
    MIPS,
    MOST_IN_WORD,
    Parameters,
    damaged,
    decode,
    read_parameters,
)
from limbwork.formats.recordings._recording import Recording
from limbwork.formats.recordings._units import known_unit

POSE_WORDS = 17  # a 4 × 4 matrix, column by column, and a reliability

_MOST_PARAMETER_BYTES = 2**22
_READ_SIZE = 2**20
_PROCESSORS = {INTEL: INTEL, DEC: DEC, MIPS: MIPS, 1: INTEL, 2: DEC, 3: MIPS}
_CUT_UNITS = {"mete": "m", "metr": "m", "cent": "cm", "mill": "mm", "micr": "um"}  # to four letters


@dataclass(frozen=True)
class Layout:
    """One run of frames.

    Attributes:
        points: Points in a frame, of four words each: x, y, z and the residual.
        analog_words: Words that follow them: ``samples`` rows of ``channels``, or 0 if unknown.
        first: The index of the first frame in the capture.
        scale: Length units in one step of an integer; negative if the words are floats.
        start: The byte at which the frames start.
        poses: The run that holds segments' poses, if there is one, with their words as channels.
    """

    path: PathLike
    processor: int
    parameters: Parameters
    rate: float
    start: int
    scale: float
    points: int
    analog_words: int
    samples: int
    channels: int
    first: int = 0
    frames: int = 0
    poses: "Layout | None" = None

    @property
    def frame_size(self) -> int:
        """In bytes."""
        return (4 * self.points + self.analog_words) * (FLOAT if self.scale < 0 else INTEGER)

    @property
    def unit(self) -> str:
        """Of lengths, in our spelling if we know it."""
        unit = next(iter(self.parameters.texts("POINT:UNITS")), "")
        return known_unit(unit) or _CUT_UNITS.get(unit.lower()[:4], unit)

    def blocks(self, stream: BinaryIO) -> Iterator[tuple[slice, NDArray[Any]]]:
        """Runs of frames, each as (frames, words)."""
        kind, step = FLOAT if self.scale < 0 else INTEGER, max(1, _READ_SIZE // self.frame_size)
        stream.seek(self.start)
        for first in range(0, self.frames, step):
            count = min(step, self.frames - first)
            data = stream.read(count * self.frame_size)
            if len(data) < count * self.frame_size:
                raise damaged(self.path, "it shrank while it was read")
            yield slice(first, first + count), decode(data, kind, self.processor).reshape(count, -1)

    def recording(self, names: Iterable[str], values: Floats, units: Iterable[str]) -> Recording:
        """Values on the capture's clock, with a whole number of samples in each frame."""
        samples = len(values) // self.frames
        rate = self.rate * samples
        times = (self.first * samples + np.arange(len(values))) / rate
        recording = Recording(
            self.path, "C3D", tuple(names), values, tuple(units), times, rate=rate
        )
        return replace(recording, units_from=self.unit and "POINT:UNITS", rate_from="the header")


def read_layout(path: PathLike, stream: BinaryIO) -> Layout:
    """Read the header and the parameters, and check that the file holds what they promise."""
    size, header = os.fstat(stream.fileno()).st_size, stream.read(BLOCK)
    if len(header) < BLOCK or header[1] != KEY or header[0] < 2:
        raise damaged(path, "it does not start with a C3D header")
    stream.seek((header[0] - 1) * BLOCK)
    section = stream.read(_MOST_PARAMETER_BYTES)
    if len(section) < 4 or section[3] not in _PROCESSORS:
        raise damaged(path, "its parameters are not where its header says")
    processor = _PROCESSORS[section[3]]
    words = decode(header[:20], INTEGER, processor).astype(np.uint16).tolist()
    _, points, analog_words, first, last, _, _, _, block, samples = words
    scale, _, rate = decode(header[12:24], FLOAT, processor).tolist()
    if size < (block - 1) * BLOCK and len(section) < section[2] * BLOCK:
        raise damaged(path, "it ends inside its parameters")
    if block > header[0]:
        section = section[: (block - header[0]) * BLOCK]
    parameters = read_parameters(path, section, processor)
    rate = _rate(path, parameters, rate, samples)
    frame = ((block - 1) * BLOCK, scale, points, analog_words, samples, 0)
    stated = Layout(path, processor, parameters, rate, *frame)
    if poses := _poses(stated, last - first + 1):
        poses = _settled([poses], stream, size, first, last)
    readings = [each for each in _readings(stated) if each.frame_size]
    if poses and not (points or analog_words):
        return replace(stated, poses=poses)
    if not readings:
        raise FileError(path, "this holds no points, poses or analog channels; check the export")
    end = poses.start if poses and poses.start > stated.start else size
    layout = _settled(readings, stream, end, first, last)
    other = parameters.number("POINT:SCALE", 0)
    if layout.points and min(layout.scale, other) > 0 and abs(other / layout.scale - 1) > 1e-3:
        problem = f"the header's scale of {layout.scale:g} is used, but POINT:SCALE is {other:g}"
        remedy = "check a length that you know"
        warn_in(path, "c3d-header", f"{problem}; {remedy}", used=layout.scale, other=other)
    return replace(layout, poses=poses)


def _rate(path: PathLike, parameters: Parameters, header: float, samples: int) -> float:
    """The header's, unless the analog rate bears out the parameter."""
    rates = [each for each in (header, parameters.number("POINT:RATE", 0)) if 1e-3 < each < 1e7]
    if not rates:
        raise damaged(path, "it states no frame rate")
    if abs(rates[-1] / rates[0] - 1) > 1e-3:
        if math.isclose(rates[1] * samples, parameters.number("ANALOG:RATE", -1), rel_tol=1e-3):
            rates.reverse()
        problem = f"its header and parameters disagree: {rates[0]:g} Hz is used, not {rates[1]:g}"
        remedy = "check the trial's duration"
        warn_in(path, "c3d-header", f"{problem}; {remedy}", used=rates[0], other=rates[1])
    return float(str(np.float32(rates[0])))  # 59.94, not 59.939998627


def _count(parameters: Parameters, name: str, default: int = 0) -> int:
    """A parameter that is an unsigned word."""
    return int(parameters.number(name, default)) % 2**16


def _readings(header: Layout) -> list[Layout]:
    """Each mix of what the header and the parameters say of a frame, the likeliest first."""
    parameters = header.parameters
    starts = [header.start, (_count(parameters, "POINT:DATA_START") - 1) * BLOCK]
    scales = [x for x in (header.scale, parameters.number("POINT:SCALE", 0)) if 0 < abs(x) < 1e30]
    choices = (
        dict.fromkeys(start for start in starts if start >= BLOCK),
        scales[:1] if math.prod(scales) > 0 else scales,
        dict.fromkeys([header.points, _count(parameters, "POINT:USED", header.points)]),
        _analogs(header),
    )
    if not all(choices):
        raise damaged(header.path, "it does not say where its frames start, or give their scale")
    shared = header.path, header.processor, parameters, header.rate
    return [Layout(*shared, a, b, c, *analog) for a, b, c, analog in itertools.product(*choices)]


def _analogs(header: Layout) -> list[tuple[int, int, int]]:
    """The words, samples and channels that a frame may hold."""
    words, samples = header.analog_words, header.samples
    used = _count(header.parameters, "ANALOG:USED")
    ratio = min(max(round(header.parameters.number("ANALOG:RATE", 0) / header.rate), 0), 2**20)
    if used and words and words in (used * ratio, used * samples):
        own = words, words // used, used
    elif samples and words % samples == 0 and ratio in (0, samples):
        own = words, samples, words // samples
    else:
        own = words, samples, 0
    theirs = used * (ratio or samples), ratio or samples, used
    if theirs[0] == words or "ANALOG:USED" not in header.parameters:
        return [own]
    counts_channels = words == used and samples == theirs[1]  # a slip that some writers make
    return [theirs, own] if counts_channels and ratio else [own, theirs]


def _poses(header: Layout, frames: int) -> Layout | None:
    parameters = header.parameters
    words = POSE_WORDS * _count(parameters, "ROTATION:USED")
    ratio = parameters.number("ROTATION:RATE", header.rate) / header.rate
    ratio = round(parameters.number("ROTATION:RATIO", ratio))
    start, lap = (_count(parameters, "ROTATION:DATA_START") - 1) * BLOCK, 2**16 * BLOCK
    if (earliest := header.start + frames * header.frame_size) > lap:  # the word has wrapped round
        start = earliest + (start - earliest) % lap
    if not words or not 0 < ratio <= MOST_IN_WORD:
        return None
    run = replace(header, scale=-1.0, points=0, analog_words=words * ratio, samples=ratio)
    return replace(run, start=start, channels=words) if start >= BLOCK else None


def _settled(readings: list[Layout], stream: BinaryIO, end: int, first: int, last: int) -> Layout:
    """The reading, with its frames counted, that ends in the last block before byte ``end``."""
    stream.seek(max(end - BLOCK, 0))
    filled = max(end - BLOCK, 0) + len(stream.read(min(end, BLOCK)).rstrip(b"\0"))
    counted = [
        replace(each, first=max(number - 1, 0), frames=frames)
        for each in readings
        for number, frames in _frame_ranges(each, first, last, filled, end)
    ]

    def stop(layout: Layout) -> int:
        return layout.start + layout.frames * layout.frame_size

    if snug := [each for each in counted if each.frames > 0 and 0 <= end - stop(each) <= BLOCK]:
        return min(snug, key=lambda each: stop(each) < filled)
    likeliest, path = counted[0], counted[0].path
    room = max(end - likeliest.start, 0) // likeliest.frame_size
    if not 0 < likeliest.frames <= room:
        raise damaged(path, f"it should have {likeliest.frames} frames, and ends after {room}")
    # More than padding follows the frames, so the size tells nothing.
    rivals = [each for each in counted[1:] if stop(each) <= end and stop(each) != stop(likeliest)]
    if len({(each.start, each.scale, each.points) for each in (likeliest, *rivals)}) > 1:
        raise damaged(path, "its header and parameters disagree on how its points are stored")
    if rivals:
        problem = "its header, its parameters and its size disagree on how much it holds"
        warn_in(path, "c3d-header", f"{problem}; check its last frames", frames=likeliest.frames)
    return likeliest


def _frame_ranges(
    layout: Layout, first: int, last: int, filled: int, end: int
) -> list[tuple[int, int]]:
    """The first frame's number and the count, as stated. Makers differ on how to pass 65,535."""
    parameters, size = layout.parameters, layout.frame_size
    fields = [parameters.numbers(f"TRIAL:ACTUAL_{each}_FIELD") for each in ("START", "END")]
    if all(len(field) == 2 and np.isfinite(field).all() for field in fields):
        start, stop = (int(low) % 2**16 + int(high) % 2**16 * 2**16 for low, high in fields)
        if stop > MOST_IN_WORD and last in (MOST_IN_WORD, stop % 2**16, stop - start + 1):
            return [(start, stop - start + 1)]
    long = max(parameters.number(f"POINT:{name}", 0) for name in ("LONG_FRAMES", "FRAMES"))
    if first + long - 1 > MOST_IN_WORD:
        return [(first, int(long))]
    count, room = (last - first) % 2**16 + 1, (end - layout.start) // size
    if last == MOST_IN_WORD:  # the size tells, but the zeros that fill the last block are no frames
        return [(first, max(count, min(room, -((layout.start - filled) // size))))]
    # Some writers let the count wrap round, and leave the rest to the size of the file.
    wraps = max(room - count, 0) // 2**16 * 2**16
    counts = [count, count + wraps, _count(parameters, "POINT:FRAMES")]
    return [(first, each) for each in dict.fromkeys(counts) if each]
