"""Charts as compact data, which the page unpacks and draws as they come into view."""

import base64
import functools
import json
import math
import zlib
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import Floats

_LEVELS = 200  # a chart's values are rounded to a decimal place that gives at least so many
# Or rounding noise would fill a chart. Other units keep some digits of their panel's largest value.
_MOST_DECIMALS = {"°": 2, "mm": 2, "m": 4}
_DIGITS_OF_LARGEST, _MOST_DECIMALS_ELSE = 4, 12
_FRAMES_WORTH_THINNING = 6  # to a bucket; fewer take no more room than their extremes do


class Line(NamedTuple):
    """One line of each chart in a panel.

    Attributes:
        kind: The CSS class that gives its colour.
        values: Shape (charts, frames), in the charts' units.
        spread: Likewise: half the height of a band around it.
    """

    name: str
    kind: str
    values: Floats
    spread: Floats | None = None


class Shade(NamedTuple):
    """A distrusted stretch of seconds, with the indices of the charts that it bears on."""

    start: float
    end: float
    cause: str
    charts: list[int]


class Panel(NamedTuple):
    """Charts under one heading, with the same lines and the same ``times``, in "s" or "%"."""

    heading: str
    remark: str
    titles: Sequence[str]
    units: Sequence[str]
    times: Floats
    time_unit: str
    lines: Sequence[Line]
    shades: Sequence[Shade] = ()


class Bars(NamedTuple):
    """Named values, as bars whose whole length is ``full`` or the largest of them."""

    heading: str
    values: Mapping[str, float]
    unit: str
    full: float


def packed(panels: Sequence[Panel], bars: Sequence[Bars] = (), buckets: int = 400) -> str:
    """The layout as JSON, and its numbers, each deflated and in base 64, with a space between.

    A long line keeps only the extremes and a gap of each of ``buckets`` equal stretches.
    """
    numbers = _Numbers()
    layout = {
        "panels": [_laid_out(panel, numbers, buckets) for panel in panels if panel.titles],
        "bars": [each._asdict() for each in bars],
    }
    text = json.dumps(layout, separators=(",", ":"), allow_nan=False)
    return f"{deflated(text.encode())} {deflated(numbers.data, zlib.Z_RLE)}"


def deflated(data: bytes | bytearray, strategy: int = zlib.Z_DEFAULT_STRATEGY) -> str:
    """Base 64 that a browser's DecompressionStream undoes. Nothing in it is markup."""
    stream = zlib.compressobj(strategy=strategy)
    return base64.b64encode(stream.compress(data) + stream.flush()).decode()


class _Numbers:
    """Tables of whole numbers as bytes that deflate well. report-charts.js undoes it."""

    def __init__(self) -> None:
        self.data = bytearray()

    def add(self, table: Floats, order: int) -> dict[str, int]:
        """Round and store (rows, columns), as differences of this order. Returns where it is."""
        known = np.isfinite(table)
        gaps = not known.all()
        steps = np.rint(np.where(known, table, 0) if gaps else table).astype(np.int64)
        for _ in range(order):
            steps[:, 1:] -= steps[:, :-1].copy()
        # The sign goes in the lowest bit, so that small steps have no high bytes.
        unsigned = ((steps << 1) ^ (steps >> 63)).astype("<u8").reshape(-1, 1)
        size = (int(unsigned.max()).bit_length() + 7) // 8
        place = {"at": len(self.data), "columns": table.shape[1], "rows": len(table)}
        self.data += unsigned.view(np.uint8)[:, :size].T.tobytes()
        if gaps:
            self.data += known.tobytes()
        return place | {"size": size, "order": order, "gaps": int(gaps)}


def _laid_out(panel: Panel, numbers: _Numbers, buckets: int) -> dict[str, Any]:
    decimals, lines = _decimals(panel), []
    scale = 10.0 ** decimals[:, None]
    for line in panel.lines:
        tables = {"values": line.values, "spread": line.spread}
        stored: dict[str, Any] = {"name": line.name, "kind": line.kind}
        frames = None
        if len(panel.times) > _FRAMES_WORTH_THINNING * buckets:
            frames = _kept_frames(line, buckets)
            stored["frames"] = numbers.add(frames, 1)
        for key, table in tables.items():
            if table is not None and frames is not None:
                stored[key] = numbers.add(scale * np.take_along_axis(table, frames, 1), 1)
            elif table is not None:
                stored[key] = numbers.add(scale * table, 2)
        lines.append(stored)
    digits = _time_decimals(panel.times.astype(np.float64).tobytes())
    return panel._asdict() | {
        "lines": lines,
        "shades": [each._asdict() for each in panel.shades],
        "decimals": decimals.tolist(),
        "times": numbers.add(10.0**digits * panel.times[None], 2),
        "time_decimals": digits,
    }


def _decimals(panel: Panel) -> Any:
    """For each chart, the decimal places that its values keep; negative for huge ones."""
    values = np.concatenate([line.values for line in panel.lines], axis=1)
    values[np.isinf(values)] = np.nan
    low, high = ends = np.array([each.reduce(values, axis=1) for each in (np.fmin, np.fmax)])
    ends[np.isnan(ends)] = 0
    span = np.maximum(high - low, 1e-6 * np.maximum(np.abs(high), 1e-6))
    magnitude = math.floor(math.log10(max(np.abs(ends).max(), 1e-30)))
    finest = min(max(_DIGITS_OF_LARGEST - magnitude, 2), _MOST_DECIMALS_ELSE)
    most = [_MOST_DECIMALS.get(unit, finest) for unit in panel.units]
    decimals = np.ceil(np.log10(_LEVELS / span))
    return np.minimum(np.where(span < 1e9, np.maximum(decimals, 0), decimals), most).astype(int)


@functools.lru_cache(maxsize=4)  # a trial's panels share their times
def _time_decimals(stamps: bytes) -> int:
    """The fewest that give each time to a twentieth of a frame: 2 at 100 Hz, and 3 at 60 Hz."""
    times = np.frombuffer(stamps)
    allowed = np.median(np.diff(times)) / 20 if len(times) > 1 else 5e-4
    return next((n for n in range(6) if np.abs(times.round(n) - times).max() <= allowed), 6)


def _kept_frames(line: Line, buckets: int) -> Any:
    """Shape (charts, kept), in order: both ends, and each bucket's extremes and first gap."""
    charts, count = line.values.shape
    size = -(-count // buckets)
    starts, kept = np.arange(0, count, size), [np.tile([0, count - 1], (charts, 1))]

    def keep_largest(table: Any) -> None:
        rows = np.pad(table, ((0, 0), (0, -count % size)), "edge").reshape(charts, -1, size)
        kept.append(starts + np.fmax(rows, -np.inf).argmax(axis=2))

    for signed in (line.values, -line.values):
        keep_largest(signed)
        if line.spread is not None:
            keep_largest(signed + line.spread)
    if (gaps := ~np.isfinite(line.values)).any():
        keep_largest(gaps)
    return np.sort(np.hstack(kept), axis=1)
