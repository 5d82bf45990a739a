"""A file arrives on `markers` whole, in metres and at its own pace."""

import time

import numpy as np
import pytest

from limbwork import Series
from limbwork.formats import write_markers
from limbwork_interfaces.msg import Markers

pytestmark = pytest.mark.alone


def positions(messages):
    return np.array([[(p.x, p.y, p.z) for p in message.positions] for message in messages])


def stamps(messages):
    nanoseconds = np.array([m.header.stamp.sec * 10**9 + m.header.stamp.nanosec for m in messages])
    return (nanoseconds - nanoseconds[0]) / 1e9


@pytest.fixture
def bare_csv(tmp_path):
    """Three frames that state neither a rate nor a unit."""
    path = tmp_path / "key points.csv"
    path.write_text("frame,paw_x,paw_y,paw_z\n0,1,2,3\n1,,,\n2,7,8,9\n")
    return path


def test_a_late_subscriber_gets_every_frame_and_then_the_player_exits(launch, probe, tmp_path):
    times = 5 + np.delete(np.arange(101), 40) / 100
    values = np.random.default_rng(0).normal(size=(100, 2, 3)) * 500
    values[10:20, 1] = np.nan
    write_markers(tmp_path / "walk.trc", Series(times, ["hip", "left knee"], values, "mm"))
    player = launch("marker_player.launch.xml", file=tmp_path / "walk.trc")
    probe.wait_for_nodes("/marker_player")
    probe.spin_for(1.0)
    assert "waiting for 1 subscriber" in probe.diagnostics["/marker_player"].message
    before = time.monotonic()
    messages = probe.listen(Markers, "/markers", connected=False)
    probe.wait_until(lambda: len(messages) == 100)
    assert time.monotonic() - before > times[-1] - times[0]  # never early, however busy the machine
    assert list(messages[0].names) == ["hip", "left knee"]
    assert messages[0].header.frame_id == "world"
    np.testing.assert_array_equal(positions(messages), values / 1000)
    np.testing.assert_allclose(stamps(messages), times - 5, atol=2e-9)
    assert player.wait(30) == 0


def test_rate_and_units_stand_in_and_a_loop_keeps_time_going(launch, probe, bare_csv):
    messages = probe.listen(Markers, "/markers", connected=False)
    launch("marker_player.launch.xml", file=bare_csv, rate=50, units="cm", loop="true")
    probe.wait_until(lambda: len(messages) >= 7, 60)
    lap = np.array([[[1, 2, 3]], [[np.nan] * 3], [[7, 8, 9]]]) / 100
    np.testing.assert_array_equal(positions(messages[:6]), np.concatenate([lap, lap]))
    np.testing.assert_allclose(stamps(messages[:7]), np.arange(7) / 50, atol=2e-9)


def test_speed_scales_the_stamps_and_gaps_can_be_filled(run_node, probe, bare_csv):
    messages = probe.listen(Markers, "/markers", connected=False)
    node = run_node("marker_player", file=bare_csv, rate=10, units="m", speed=4, fill_gaps=0.1)
    probe.wait_until(lambda: len(messages) == 3, 60)
    np.testing.assert_allclose(positions(messages)[1], [[4, 5, 6]])
    np.testing.assert_allclose(stamps(messages), [0, 0.025, 0.05], atol=2e-9)
    assert node.wait(30) == 0 and "paw: 1 frame" in node.log


@pytest.mark.parametrize(
    ("parameters", "complaint"),
    [
        ({"units": "mm"}, "states no rate; give the parameter `rate`"),
        ({"units": "mm"}, "--times (on the command line; this node has no such parameter)"),
        ({"rate": 100}, "no length unit is stated; give the parameter `units`"),
        ({"file": "absent.trc"}, "absent.trc: can't be read"),
    ],
)
def test_a_file_that_says_too_little_stops_the_start(run_node, bare_csv, parameters, complaint):
    node = run_node("marker_player", **{"file": bare_csv, **parameters})
    assert node.wait() == 2
    assert complaint in node.log and "Traceback" not in node.log
