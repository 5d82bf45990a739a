"""Markers from any capture system's topics, as frames in metres. Both IK nodes listen this way."""

import functools
import math
import re
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from geometry_msgs.msg import PointStamped, PoseArray
from rclpy.exceptions import InvalidTopicNameException

from limbwork.errors import LimbworkError, listed
from limbwork.formats.recordings import in_si
from limbwork_interfaces.msg import Markers
from limbwork_ros._marker_frames import Frame, Picker, PointAssembler, nanoseconds, parse_map
from limbwork_ros._node import WARN, LimbNode, Status

_TOPIC = "markers"
_QUEUE = 1000
_SHORT_POINT_QUEUE = 5  # with less, the points of one frame seldom all survive
_FARTHEST = 1e9  # metres; drivers send huge numbers, too, for "not seen"
_MOST_LISTED = 12
_MISSING = (math.nan,) * 3


class MarkerSource:
    """Declares the marker parameters, subscribes, and calls back with each frame.

    Args:
        names: The markers that the node wants.
        on_frame: Takes the header and a new (len(names), 3) array: metres, NaN where missing.
        on_reset: Called before a frame that is older than the one before it.
        newest_only: The default of the parameter that drops frames when the node falls behind.
    """

    def __init__(
        self,
        node: LimbNode,
        names: Sequence[str],
        on_frame: Callable[[Any, np.ndarray], object],
        *,
        on_reset: Callable[[], object],
        newest_only: bool = False,
    ) -> None:
        self._node, self._names = node, list(names)
        self._on_frame, self._on_reset = on_frame, on_reset
        kind = node.parameter(
            "marker_type",
            "markers",
            "What the capture system publishes: limbwork_interfaces/Markers, mocap4r2_msgs/Markers "
            "or PoseArray on `markers`, or a PointStamped topic for each marker.",
            choices=("markers", "mocap4r2", "pose_array", "points"),
        )
        entries = node.parameter(
            "marker_map",
            list[str](),
            "NAME=SOURCE for markers that the stream calls otherwise: its name, index or "
            "topic. Digits alone are an index.",
            item=str,
        )
        units = node.parameter(
            "marker_units",
            "m",
            "The stream's length unit.",
            choices=("m", "cm", "mm"),
            setting="units",
        )
        self._keep_zeros = node.parameter(
            "keep_zeros", False, "Take (0, 0, 0) for a position, not for a hidden marker."
        )
        self._newest_only = node.parameter(
            "newest_only", newest_only, "When behind, skip to the newest frame instead of queueing."
        )
        self._timeout = node.parameter(
            "silence_timeout",
            3.0,
            "Seconds until the node says which markers it waits for, and on which topic.",
            low=0.1,
        )
        tolerance = node.parameter(
            "point_tolerance",
            0.002,
            "With `points`: stamps this many seconds apart are one frame. Keep it under a period.",
            low=0,
            high=1,
        )
        patience = node.parameter(
            "point_patience",
            0.05,
            "With `points`: seconds that a frame waits for a point before it counts as missing.",
            low=0.002,
            high=10,
        )
        self._per_metre = in_si(units)[1]
        self._map = parse_map(entries, self._names)
        self._frames = self._resets = 0
        self._last_stamp = -math.inf
        self._heard_at = node.time.unbroken()
        self._seen_at = np.full(len(names), self._heard_at)
        self._logged: object = None
        self._picker = Picker([self._map.get(name, name) for name in names])
        if kind == "points":
            self._assembler = PointAssembler(len(names), tolerance, patience)
            self._subscriptions = [self._subscribe_point(i) for i in range(len(names))]
            node.every(
                patience / 2, lambda: self._deliver(self._assembler.overdue(time.monotonic()))
            )
        else:
            self._subscriptions = [self._subscribe_frames(kind)]
        node.every(min(self._timeout, 1.0), self._log_changes)

    def status(self) -> Status:
        """A warning that says what is awaited, if anything is, and the counts."""
        values = {"frames": self._frames, "resets": self._resets}
        is_silent, awaited = self._awaited()
        if not awaited:
            return Status(values=values)
        wanted = _listed([f"{n} (as {self._map[n]})" if n in self._map else n for n in awaited])
        subscriptions = self._subscriptions
        if len(subscriptions) > 1:
            subscriptions = [subscriptions[self._names.index(name)] for name in awaited]
        topics = _listed([self._describe(each) for each in subscriptions])
        message = f"waiting for {wanted} on {topics}"
        if is_silent:
            message += f"; no message for {self._node.time.unbroken() - self._heard_at:.0f} s"
            if any(self._node.count_publishers(each.topic_name) for each in subscriptions):
                message += " (if the driver is a lifecycle node, activate it)"
        elif offered := self._picker.offered:
            message += f"; it has {_listed(offered)} (see the parameter 'marker_map')"
        return Status(WARN, message, values)

    def _subscribe_frames(self, kind: str) -> Any:
        message_type, take = Markers, self._take_markers
        if kind == "mocap4r2":
            message_type, take = _import_mocap4r2(), self._take_mocap4r2
        elif kind == "pose_array":
            message_type, take = PoseArray, self._take_poses
            if not self._map:
                self._picker = Picker(range(len(self._names)))
            elif not any(isinstance(source, int) for source in self._map.values()):
                raise LimbworkError("a PoseArray has no names; give indices in 'marker_map'")
        return self._node.subscribe(message_type, _TOPIC, take, 1 if self._newest_only else _QUEUE)

    def _subscribe_point(self, marker: int) -> Any:
        name = self._names[marker]
        topic = str(self._map.get(name, f"{_TOPIC}/{re.sub(r'[^A-Za-z0-9]+', '_', name)}"))
        depth = _SHORT_POINT_QUEUE if self._newest_only else _QUEUE
        try:
            take = functools.partial(self._take_point, marker)
            return self._node.subscribe(PointStamped, topic, take, depth)
        except InvalidTopicNameException:
            raise LimbworkError(
                f"'{topic}' is no valid topic; give the topic of '{name}' in 'marker_map'"
            ) from None

    def _take_markers(self, message: Any) -> None:
        names, points = message.names, message.positions
        if len(names) not in (0, len(points)):
            raise LimbworkError(f"{len(points)} positions for {len(names)} names; give one each")
        self._deliver([(message.header, self._picker.pick(names, range(len(points)), points))])

    def _take_mocap4r2(self, message: Any) -> None:
        # id_type is passed over: the Qualisys driver says USE_NAME, and sends only indices.
        names = [marker.marker_name for marker in message.markers]
        indices = [marker.marker_index for marker in message.markers]
        points = [marker.translation for marker in message.markers]
        self._deliver([(message.header, self._picker.pick(names, indices, points))])

    def _take_poses(self, message: Any) -> None:
        points = [pose.position for pose in message.poses]
        if not self._map and len(points) not in (0, len(self._names)):
            raise LimbworkError(
                f"got {len(points)} poses for {_listed(self._names)}; send one each, in that "
                "order, or give their indices in 'marker_map'"
            )
        self._deliver([(message.header, self._picker.pick([], range(len(points)), points))])

    def _take_point(self, marker: int, message: Any) -> None:
        self._deliver(self._assembler.add(marker, message, time.monotonic()))

    def _deliver(self, frames: list[Frame]) -> None:
        for header, found in frames[-1:] if self._newest_only else frames:
            points = np.array([_MISSING if p is None else (p.x, p.y, p.z) for p in found])
            points /= self._per_metre
            size = np.abs(points).max(axis=1)
            is_seen = (size < _FARTHEST) & (self._keep_zeros | (size > 0))
            points[~is_seen] = math.nan
            self._seen_at[is_seen] = self._heard_at = self._node.time.unbroken()
            stamp = nanoseconds(header)
            if stamp < self._last_stamp:
                self._resets += 1
                self._node.fault("time went back", "the markers' time went back; starting afresh")
                self._on_reset()
            self._last_stamp = stamp
            self._frames += 1
            self._on_frame(header, points)

    def _awaited(self) -> tuple[bool, list[str]]:
        """Whether the topics are silent, and the markers that have been absent for too long."""
        since = self._node.time.unbroken() - self._timeout
        absent = [self._names[i] for i in np.flatnonzero(self._seen_at < since)]
        return self._heard_at < since, absent

    def _describe(self, subscription: Any) -> str:
        topic, kind = subscription.topic_name, subscription.msg_type
        ours = f"{kind.__module__.split('.')[0]}/msg/{kind.__name__}"
        theirs = [info.topic_type for info in self._node.get_publishers_info_by_topic(topic)]
        if others := set(theirs) - {ours}:
            return f"{topic} (published as {min(others)}, not {ours}; set 'marker_type')"
        return f"{topic} ({len(theirs)} publisher{'s' * (len(theirs) != 1)})"

    def _log_changes(self) -> None:
        awaited = self._awaited()
        if awaited != self._logged and awaited[1]:
            self._node.get_logger().warning(self.status().message)
        self._logged = awaited


def _listed(names: Sequence[str]) -> str:
    return listed((name[:200] for name in names), _MOST_LISTED)


def _import_mocap4r2() -> Any:
    try:
        from mocap4r2_msgs.msg import Markers
    except ImportError:
        raise LimbworkError(
            "marker_type 'mocap4r2' needs the ROS package mocap4r2_msgs. Source the workspace "
            "that has your driver, or run: sudo apt install ros-$ROS_DISTRO-mocap4r2-msgs"
        ) from None
    return Markers
