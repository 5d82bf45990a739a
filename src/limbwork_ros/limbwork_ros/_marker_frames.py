"""From the messages of capture systems to frames: one position, or None, for each wanted marker."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from limbwork.errors import LimbworkError, unknown_name

Source = str | int  # what the stream calls a marker: a name or topic, or an index
Frame = tuple[Any, list[Any]]  # a header, and a geometry_msgs Point or None for each marker

_MOST_PENDING = 200
_LONGEST_DELAY = 10**9  # nanoseconds; a point from further back comes from a restarted clock


def nanoseconds(header: Any) -> int:
    return int(header.stamp.sec * 10**9 + header.stamp.nanosec)


def parse_map(entries: Sequence[str], names: Sequence[str]) -> dict[str, Source]:
    """Read ``name=source`` entries. A source of digits alone is an index."""
    sources: dict[str, Source] = {}
    for entry in entries:
        name, _, source = (part.strip() for part in entry.partition("="))
        if not source or name in sources:
            raise LimbworkError(
                f"parameter 'marker_map' has '{entry}'; give each marker once, as NAME=SOURCE"
            )
        if name not in names:
            raise LimbworkError(f"parameter 'marker_map': {unknown_name('marker', name, names)}")
        sources[name] = int(source) if source.isdecimal() else source
    return sources


class Picker:
    """Picks the wanted markers out of a message's, by name or index."""

    def __init__(self, sources: Sequence[Source]) -> None:
        self._sources = sources
        self._places: list[int | None] = [None] * len(sources)
        self._layout: tuple[Sequence[str], Sequence[int]] = [], range(0)

    @property
    def offered(self) -> list[str]:
        """What the newest message held: names, or indices where it had none."""
        names, indices = self._layout
        return [name for name in names if name] or list(map(str, indices))

    def pick(
        self, names: Sequence[str], indices: Sequence[int], points: Sequence[Any]
    ) -> list[Any]:
        """A point or None for each source. ``names`` may be empty."""
        if (names, indices) != self._layout:
            self._places = self._find(names, indices)
            self._layout = names, indices
        return [None if place is None else points[place] for place in self._places]

    def _find(self, names: Sequence[str], indices: Sequence[int]) -> list[int | None]:
        places: dict[Source, list[int]] = {source: [] for source in self._sources}
        keys: Sequence[Source]
        for keys in (names, indices):
            for place, key in enumerate(keys):
                if key in places:
                    places[key].append(place)
        for source, found in places.items():
            if len(found) > 1:
                raise LimbworkError(f"{len(found)} markers are called '{source}'; relabel them")
        return [places[source][0] if places[source] else None for source in self._sources]


@dataclass
class _Pending:
    header: Any
    stamp: int
    arrived: float
    points: list[Any]


class PointAssembler:
    """Gathers points that come on a topic each, in any order, into frames.

    Drivers stamp each point as they send it, so stamps within ``tolerance`` seconds are one frame.
    A frame is ready when it or a later one is complete, or ``patience`` seconds after it began.
    """

    def __init__(self, markers: int, tolerance: float, patience: float) -> None:
        self._tolerance, self._patience = round(tolerance * 1e9), patience
        self._pending: list[_Pending] = []
        self._last_stamps = [-math.inf] * markers
        self._released = -math.inf

    def add(self, marker: int, message: Any, now: float) -> list[Frame]:
        """Take in a PointStamped, and return the frames that are now ready, oldest first."""
        stamp, ready = nanoseconds(message.header), []
        if stamp < max(self._last_stamps[marker], self._released - _LONGEST_DELAY):
            ready = self._release(len(self._pending))
            self._last_stamps, self._released = [-math.inf] * len(self._last_stamps), -math.inf
        self._last_stamps[marker] = stamp
        open_frames = [
            (abs(each.stamp - stamp), index)
            for index, each in enumerate(self._pending)
            if each.points[marker] is None and abs(each.stamp - stamp) <= self._tolerance
        ]
        if open_frames:
            index = min(open_frames)[1]
        elif stamp and stamp <= self._released:
            raise LimbworkError("a point came after its frame was solved; raise 'point_patience'")
        else:
            index = sum(each.stamp <= stamp for each in self._pending)
            empty = [None] * len(self._last_stamps)
            self._pending.insert(index, _Pending(message.header, stamp, now, empty))
        points = self._pending[index].points
        points[marker] = message.point
        is_complete = all(point is not None for point in points)
        return ready + self._release(
            index + 1 if is_complete else len(self._pending) - _MOST_PENDING
        )

    def overdue(self, now: float) -> list[Frame]:
        """The frames that have waited long enough for their missing points."""
        late = [i for i, each in enumerate(self._pending) if now - each.arrived >= self._patience]
        return self._release(late[-1] + 1 if late else 0)

    def _release(self, count: int) -> list[Frame]:
        if count <= 0:
            return []
        ready, self._pending = self._pending[:count], self._pending[count:]
        self._released = ready[-1].stamp
        return [(each.header, each.points) for each in ready]
