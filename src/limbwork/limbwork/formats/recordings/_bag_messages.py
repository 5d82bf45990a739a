"""The messages of a bag as frames: markers as the IK nodes take them, and joint states."""

import contextlib
import functools
import itertools
from array import array
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwork._core import MAX_DATA_BYTES, Floats, PathLike
from limbwork.errors import FileError, listed
from limbwork.formats._complaints import warn_in
from limbwork.formats.recordings._recording import Kind, Recording, check_marker_count
from limbwork.formats.recordings._table import tidy_name

POINT, _POSES = "geometry_msgs/msg/PointStamped", "geometry_msgs/msg/PoseArray"
_OURS, _MOCAP = "limbwork_interfaces/msg/Markers", "mocap4r2_msgs/msg/Markers"
_JOINTS = "sensor_msgs/msg/JointState"
KINDS: dict[str, Kind] = {_JOINTS: "motion"}
KINDS |= dict.fromkeys((_OURS, _MOCAP, _POSES, POINT), "markers")

# A bag's own definitions are never used, because rosbags makes code of them.
_FIELDS = {
    _OURS: "std_msgs/Header header; string[] names; geometry_msgs/Point[] positions",
    _MOCAP: "std_msgs/Header header; uint32 frame_number; mocap4r2_msgs/Marker[] markers",
    _MOCAP[:-1]: "int8 id_type; int32 marker_index; string marker_name; geometry_msgs/Point at",
}
_SECOND = 10**9
_SAME_FRAME = 2 * 10**6  # nanoseconds, for single points: drivers stamp each as they send it
_LONGEST_DELAY = _SECOND // 2  # a stamp from further back comes from a restarted clock
_LONG_AGO = 10**6 * _SECOND  # beside later stamps, a 0 is no start of a simulation
_FARTHEST = 1e9  # drivers send huge numbers, too, for "not seen"

_Keys = tuple[str | int, ...]  # names, or indices where there are none
_Integers = NDArray[np.int64]


class Message(NamedTuple):
    """``received`` is the recorder's time, in nanoseconds."""

    topic: str
    type: str
    received: int
    body: Any

    @property
    def stamp(self) -> int:
        """The header's time, in nanoseconds."""
        return int(self.body.header.stamp.sec * _SECOND + self.body.header.stamp.nanosec)


@functools.cache
def decoder() -> Callable[[bytes, str], Any]:
    """From a message's bytes and its type to its fields."""
    from rosbags.serde import SerdeError
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_HUMBLE)
    for name, fields in _FIELDS.items():
        store.register(get_types_from_msg(fields.replace("; ", "\n"), name))

    def decode(data: bytes, kind: str) -> Any:
        for slack in (0, 4):  # Fast DDS can leave room for an alignment that it never makes
            with contextlib.suppress(SerdeError):
                return store.deserialize_cdr(data[: len(data) - slack], kind)
        return store.deserialize_cdr(data[:-8], kind)

    return decode


def _content(message: Message) -> tuple[_Keys, Sequence[float]]:
    """What a message calls its channels, and their numbers in one row."""
    body, names = message.body, []
    if message.type == _JOINTS:
        return tuple(body.name) if len(body.position) else (), body.position.tolist()
    if message.type == _OURS:
        names, points = body.names, body.positions
    elif message.type == _MOCAP:
        names = [each.marker_name or each.marker_index for each in body.markers]
        points = [each.at for each in body.markers]
    elif message.type == _POSES:
        points = [pose.position for pose in body.poses]
    else:
        names, points = [message.topic], [body.point]
    keys = tuple(names or range(len(points))) if points else ()
    return keys, [number for point in points for number in (point.x, point.y, point.z)]


def as_recording(
    path: PathLike, source: str, messages: Iterable[Message], starts: list[Message]
) -> Recording:
    """One frame for each stamp. Time counts from the earliest of ``starts`` on the same clock."""
    # Messages with the same channels are kept together: their places in the order, and numbers.
    runs: dict[_Keys, tuple[array[int], array[float]]] = {}
    clocks, frame_ids, held = array("q"), set(), 0
    for place, message in enumerate(messages):
        keys, numbers = _content(message)
        kind, width = message.type, 1 if message.type == _JOINTS else 3
        if len(numbers) != width * len(keys):
            problem = f"{len(numbers) // width} positions for {len(keys)} names; record it again"
            raise FileError(path, problem, f"message {place + 1} of {source}")
        _check_size(path, source, held := held + len(numbers))
        if keys not in runs:
            check_marker_count(path, sum(isinstance(key, str) for key in set(keys)))
            runs[keys] = array("q"), array("d")
        runs[keys][0].append(place)
        runs[keys][1].extend(numbers)
        clocks.extend((message.stamp, message.received))
        frame_ids.add(message.body.header.frame_id)
    if not any(runs):
        raise FileError(path, f"the messages of {source} hold no positions; check the recording")
    keys = _channels(path, source, list(runs), kind)
    stamps, received = np.array(clocks).reshape(-1, 2).T
    unfilled = not stamps.all() and stamps.max() > _LONG_AGO
    stamped = len(stamps) == 1 or ((stamps != stamps[0]).any() and not unfilled)
    if not stamped:
        problem = f"{source} lacks stamps, so the times at which it was recorded are used"
        warn_in(path, "bag-clock", f"{problem}; they are less even than the true ones")
    stamps = stamps if stamped else received
    for places, _ in runs.values():
        _check_order(path, source, stamps, np.array(places))
    frames, moments = _frames(stamps, [np.array(x) for x, _ in runs.values()], kind == POINT)
    _check_size(path, source, len(moments) * len(keys) * width)
    values = _table(path, source, runs, keys, frames, width)
    if width == 3 and len(frame_ids := frame_ids - {""}) > 1:
        problem = f"{source} is in several frames ({listed(sorted(frame_ids))})"
        warn_in(path, "bag-frames", f"{problem}; no position is transformed")
    firsts = [each.stamp if stamped else each.received for each in starts]
    lag = int(received[0]) - min((each.received for each in starts), default=int(received[0]))
    zero = min([moments[0], *(x for x in firsts if int(moments[0]) - x <= lag + _SECOND)])
    numbered = isinstance(keys[0], int)
    names = [f"marker_{i + 1}" if numbered else str(key) for i, key in enumerate(keys)]
    names = _told_apart(names) if kind == POINT else names
    times, units = (moments - zero) / _SECOND, ("m" * (width == 3),) * len(keys)
    recording = Recording(path, "ROS 2 bag", tuple(map(tidy_name, names)), values, units, times)
    rate_from = "the messages' stamps" if stamped else "the times of recording"
    facts: dict[str, Any] = {"rate_from": rate_from, "units_from": "ROS's convention"}
    return replace(recording, in_degrees=False, numbered=numbered, **facts)


def _check_size(path: PathLike, source: str, numbers: int) -> None:
    if 8 * numbers > MAX_DATA_BYTES:
        problem = f"the frames of {source} pass the limit of {MAX_DATA_BYTES >> 30} GiB"
        raise FileError(path, f"{problem}; split the bag with ros2 bag convert")


def _channels(path: PathLike, source: str, layouts: list[_Keys], kind: str) -> _Keys:
    """The names in order of appearance, or if there are none the indices in their order."""
    every = dict.fromkeys(itertools.chain.from_iterable(layouts))
    names = [key for key in every if isinstance(key, str) and key]
    keys: Sequence[str | int] = names or sorted(key for key in every if isinstance(key, int))
    check_marker_count(path, len(keys))
    if not keys or (not names and kind != _MOCAP and len(set(map(len, layouts)) - {0}) > 1):
        problem = f"{source} has no names, and no fixed number of markers to tell them apart by"
        raise FileError(path, f"{problem}; record them with names")
    wanted = set(keys)
    for layout in layouts:
        if len(own := [key for key in layout if key in wanted]) > len(set(own)):
            twice = next(a for a, b in itertools.pairwise(sorted(own)) if a == b)
            raise FileError(path, f"a message of {source} has '{twice}' twice; relabel one")
    return tuple(keys)


def _check_order(path: PathLike, source: str, stamps: _Integers, places: _Integers) -> None:
    behind = np.maximum.accumulate(stamps[places]) - stamps[places]
    if (late := behind > _LONGEST_DELAY).any():
        problem = f"its stamps go back by {behind[late][0] / _SECOND:g} s, as if a clock restarted"
        place = f"message {places[late][0] + 1} of {source}"
        raise FileError(path, f"{problem}; cut the bag there with ros2 bag convert", place)


def _frames(stamps: _Integers, runs: list[_Integers], single: bool) -> tuple[_Integers, _Integers]:
    """Each message's frame, and each frame's stamp."""
    moments = np.unique(stamps)
    if single:
        steps = np.concatenate([np.diff(np.unique(stamps[places])) for places in runs])
        reach = min(_SAME_FRAME, np.median(steps) / 2) if len(steps) else _SAME_FRAME
        starts = [int(moments[0])]
        for moment in moments.tolist():
            if moment - starts[-1] > reach:
                starts.append(moment)
        moments = np.array(starts)
    return np.searchsorted(moments, stamps, side="right") - 1, moments


def _table(
    path: PathLike, source: str, runs: dict[_Keys, Any], keys: _Keys, frames: _Integers, width: int
) -> Floats:
    """(frames, markers, 3) or (frames, joints). What no message gives is NaN."""
    values = np.full((frames.max() + 1, len(keys), width), np.nan)
    columns, repeats = {key: i for i, key in enumerate(keys)}, 0
    for layout, (places, numbers) in runs.items():
        known = [i for i, key in enumerate(layout) if key in columns]
        block = np.frombuffer(numbers).reshape(len(places), len(layout), width)[:, known]
        rows, own = frames[np.array(places)], [columns[layout[i]] for i in known]
        values[rows[:, None], np.array(own, dtype=int)] = block
        repeats += len(rows) - len(np.unique(rows))
    if repeats:
        problem = f"{repeats} messages of {source} repeat a stamp; the last of each is kept"
        warn_in(path, "repeated-rows", problem, rows=repeats)
    values[~(np.abs(values) < _FARTHEST).all(axis=2)] = np.nan
    return values if width == 3 else values[..., 0]


def _told_apart(topics: list[str]) -> list[str]:
    """Topics without the parts that all of them start or end with."""
    parts = [topic.split("/") for topic in topics]
    for end in (0, -1):
        while min(map(len, parts)) > 1 and len({each[end] for each in parts}) == 1:
            for each in parts:
                del each[end]
    return ["/".join(each) for each in parts]
