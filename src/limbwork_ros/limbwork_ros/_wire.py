"""JointState and PdCommand from their bytes, without building a message each time.

rclpy takes longer to build one than the ankle takes to answer it. A stream's names rarely change,
so rclpy reads the first message of each layout, and for the rest only the numbers are picked out.
"""

import struct
from collections import deque
from collections.abc import Sequence
from typing import Any, NamedTuple

from rclpy.serialization import deserialize_message

_LITTLE_ENDIAN_CDR = b"\x00\x01"
_LAYOUTS = 8  # remembered, for senders that take turns


class Sample(NamedTuple):
    """A message. The header is reused by the next of its layout; the stamp is in nanoseconds."""

    header: Any
    stamp: int
    names: tuple[str, ...]
    columns: list[Sequence[float]]


class _Layout:
    """Where a message's numbers lie, and the names and counts that put them there."""

    def __init__(self, sample: Sample) -> None:
        self._sample, self._spans = sample, list[slice]()
        self._offset, self._formats = 8, ["<2s2x8x", "<4xiI"]  # of what is fixed, and of numbers
        self._fixed: list[object] = [_LITTLE_ENDIAN_CDR]
        self._add_text(sample.header.frame_id)
        self._add_count(len(sample.names))
        for name in sample.names:
            self._add_text(name)
        taken = 2
        for column in sample.columns:
            self._add_count(len(column))
            if column:
                self._add(-self._offset % 8)
                self._add(8 * len(column), numbers=f"{len(column)}d")
            self._spans.append(slice(taken, taken := taken + len(column)))
        self._expected = tuple(self._fixed)
        self._skeleton, self._numbers = map(struct.Struct, self._formats)

    def read(self, data: bytes) -> Sample | None:
        """Nothing, unless every byte but numbers and padding is as in this layout."""
        if len(data) < self._skeleton.size or self._skeleton.unpack_from(data) != self._expected:
            return None
        numbers, (header, _, names, _) = self._numbers.unpack_from(data), self._sample
        stamp = header.stamp
        stamp.sec, stamp.nanosec = numbers[:2]
        nanoseconds = numbers[0] * 1_000_000_000 + numbers[1]
        return Sample(header, nanoseconds, names, [numbers[span] for span in self._spans])

    def _add(self, size: int, fixed: str = "", numbers: str = "") -> None:
        self._offset += size
        self._formats[0] += fixed or f"{size}x"
        self._formats[1] += numbers or f"{size}x"

    def _add_count(self, count: int) -> None:
        self._add(-self._offset % 4)
        self._add(4, fixed="I")
        self._fixed.append(count)

    def _add_text(self, text: str) -> None:
        encoded = text.encode() + b"\0"
        self._add_count(len(encoded))
        self._add(len(encoded), fixed=f"{len(encoded)}s")
        self._fixed.append(encoded)


class Decoder:
    """For a message type of a header, names and then arrays of float64."""

    def __init__(self, kind: Any) -> None:
        self._kind, self._arrays = kind, [*kind.get_fields_and_field_types()][2:]
        self._layouts: deque[_Layout] = deque(maxlen=_LAYOUTS)

    def decode(self, data: bytes) -> Sample:
        for layout in self._layouts:
            if sample := layout.read(data):
                return sample
        message = deserialize_message(data, self._kind)
        stamp, columns = message.header.stamp, [getattr(message, each) for each in self._arrays]
        nanoseconds = stamp.sec * 1_000_000_000 + stamp.nanosec
        sample = Sample(message.header, nanoseconds, tuple(message.name), columns)
        self._layouts.appendleft(_Layout(sample))
        return sample._replace(columns=[*columns])
