"""The quick reading of a message's bytes gives what rclpy gives."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState

from limbwork_interfaces.msg import PdCommand
from limbwork_ros import _wire

TEXT = st.text("abé膝", max_size=9)
LAYOUTS = st.tuples(
    TEXT, st.lists(TEXT, max_size=4), st.lists(st.integers(0, 4), min_size=5, max_size=5)
)


@pytest.mark.parametrize("kind", [JointState, PdCommand])
@given(layouts=st.lists(LAYOUTS, min_size=1, max_size=3))
def test_streams_that_take_turns_are_read_by_rclpy_once_each(kind, layouts):
    decoder, rng = _wire.Decoder(kind), np.random.default_rng(0)
    fields = [*kind.get_fields_and_field_types()][2:]
    for frame, names, counts in layouts * 3:
        columns = [rng.normal(size=count).tolist() for count in counts[: len(fields)]]
        sent = kind(name=names, **dict(zip(fields, columns, strict=True)))
        sec, nanosec = rng.integers((-(2**31), 0), (2**31, 2**32)).tolist()
        sent.header.frame_id, sent.header.stamp.sec, sent.header.stamp.nanosec = frame, sec, nanosec
        sample = decoder.decode(serialize_message(sent))
        assert (sample.header, sample.stamp) == (sent.header, sec * 10**9 + nanosec)
        assert (sample.names, [[*each] for each in sample.columns]) == (tuple(names), columns)
    assert len(decoder._layouts) <= len(layouts)


def test_the_same_names_in_another_order_are_another_layout():
    decoder = _wire.Decoder(JointState)
    for names in (["a", "b"], ["b", "a"], ["a", "b"]):
        sent = serialize_message(JointState(name=names, position=[1.0, 2.0]))
        assert decoder.decode(sent).names == tuple(names)
