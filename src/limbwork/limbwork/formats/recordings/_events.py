"""Gait events: those that a C3D file carries, or a table of ``time,side,event``."""

import csv
import io
import re
from typing import NamedTuple

import numpy as np

from limbwork._core import MAX_DATA_BYTES, PathLike, open_bytes, read_text
from limbwork.errors import FileError
from limbwork.formats.recordings._c3d_layout import read_layout
from limbwork.formats.recordings._c3d_parameters import BLOCK, FLOAT, decode
from limbwork.formats.recordings._load import is_c3d

_HEADINGS = {"time": "time", "side": "side|context|foot|leg", "event": "event|name|label|type"}
_SIDES = {"left": "left|l", "right": "right|r"}
_KINDS = {
    "strike": "(foot|heel)?(strike|contact)|initialcontact|touchdown|hs|fs|ic|td|on",
    "off": "(foot|toe|lift)?off|to|fo",
}
_MOST_IN_HEADER = 18


class Event(NamedTuple):
    """A foot's strike or off.

    Attributes:
        time: Seconds.
        side: "left" or "right".
        event: "strike" or "off".
        source: "plates", "file" or "motion".
    """

    time: float
    side: str
    event: str
    source: str = "file"


def read_events(path: PathLike) -> list[Event]:
    """The strikes and offs of a C3D file, or of a table like ``events.csv``, in order of time."""
    if not is_c3d(path):
        return sorted(_of_table(path))
    with open_bytes(path, MAX_DATA_BYTES) as stream:
        header = stream.read(BLOCK)
        stream.seek(0)
        layout = read_layout(path, stream)
    parameters = layout.parameters
    stamps, labels = parameters.numbers("EVENT:TIMES"), parameters.texts("EVENT:LABELS")
    times = stamps[: len(stamps) // 2 * 2].reshape(-1, 2) @ (60, 1)
    times = times[: int(parameters.number("EVENT:USED", len(times))) % 2**16]
    contexts = parameters.texts("EVENT:CONTEXTS") + [""] * len(labels)
    if not len(times):  # older files have them in the header
        count = min(max(header[300:302]), _MOST_IN_HEADER)
        times = decode(header[304 : 304 + 4 * count], FLOAT, layout.processor)
        labels = [header[i : i + 4].decode("latin-1") for i in range(396, 396 + 4 * count, 4)]
        contexts = [""] * count
    found = (_event(*each) for each in zip(times, contexts, labels, strict=False))
    return sorted({*filter(None, found)})


def _event(time: float, context: str, label: str) -> Event | None:
    """The side may stand apart or start the label: "Left" and "Foot Strike", or "LHS"."""
    context, label = (re.sub(r"[^a-z]", "", text.lower()) for text in (context, label))
    for side, words in _SIDES.items():
        start = f"({words})?" if re.fullmatch(words, context) else f"({words})"
        for kind, names in _KINDS.items():
            if re.fullmatch(f"{start}({names})", label) and np.isfinite(time):
                return Event(round(float(time), 5), side, kind)
    return None


def _of_table(path: PathLike) -> set[Event]:
    text = read_text(path)
    for delimiter in "\t;,":
        reader, columns, events = csv.reader(io.StringIO(text), delimiter=delimiter), None, set()
        try:
            for cells in ([cell.strip() for cell in row] for row in reader):
                if columns and any(cells):
                    events.add(_of_row(path, reader.line_num, [*cells, "", "", ""], columns))
                columns = columns or _columns(cells)
        except csv.Error as error:
            raise FileError(path, f"this is not a table ({error})", reader.line_num) from None
        if columns:
            return events
    raise FileError(path, "no row heads the columns time, side and event; add one, or give a C3D")


def _columns(cells: list[str]) -> list[int] | None:
    titles = [re.sub(r"\W*\b(s|sec|seconds)\W*$|_s$", "", cell.lower()) for cell in cells]
    found = [[i for i, x in enumerate(titles) if re.fullmatch(p, x)] for p in _HEADINGS.values()]
    return [each[0] for each in found] if all(found) else None


def _of_row(path: PathLike, line: int, cells: list[str], columns: list[int]) -> Event:
    time, side, kind = (cells[i] if i < len(cells) else "" for i in columns)
    try:
        event = _event(float(time.replace(",", ".")), side, kind)
    except ValueError:
        event = None
    if event is None:
        problem = f"'{time}', '{side}', '{kind}' is no event"
        raise FileError(path, f"{problem}; give seconds, left or right, and strike or off", line)
    return event
