"""Strokes are checked, named, filled in and sampled."""

import numpy as np
import pytest

from limbwork import LimbworkError
from limbwork.handwriting import Strokes

GOOD = {"times": [0, 0.01, 0.02], "points": np.zeros((3, 2)), "pressure": [0, 0.5, 0]}


def tablet(start=0.0):
    """Two bars at 200 Hz, 3 cm apart, with nothing recorded between them."""
    times = np.arange(41) / 200
    bar = np.column_stack([0.05 * times, 0.3 + 0 * times])
    points = np.vstack([bar, bar + np.array([0, 0.03])])
    times = start + np.append(times, times + 0.7)
    return Strokes(times, points, np.full(82, 0.5), labels=["low", "high"])


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"times": []}, "at least one sample"),
        ({"times": "soon"}, "real numbers"),
        ({"times": [0, 0.01, 0.01]}, "must increase, but sample 2"),
        ({"times": [0, 1, 3601]}, "limit of an hour"),
        ({"times": [-1e308, 0, 1e308]}, "in seconds"),
        ({"times": np.arange(1_000_001) / 1e3}, "limit of 1,000,000"),
        ({"points": np.zeros((3, 3))}, r"shape \(3, 2\)"),
        ({"points": [[0, 0], [0, np.nan], [0, 0]]}, "finite, but sample 1"),
        ({"points": np.full((3, 2), 1e300)}, "metres"),
        ({"pressure": [0, 512, 0]}, "0 to 1, but sample 1 is 512"),
        ({"labels": ["a", "b"]}, "2 labels"),
    ],
)
def test_bad_samples_are_refused(change, words):
    with pytest.raises(LimbworkError, match=words):
        Strokes(**GOOD | change)


def test_the_arrays_are_read_only_copies():
    points = np.zeros((3, 2))
    strokes = Strokes(**GOOD | {"points": points})
    points += 1
    assert not strokes.points.any() and not strokes.points.flags.writeable


def test_samples_are_named_by_their_stroke():
    strokes = Strokes(range(5), np.zeros((5, 2)), [0, 1, 0, 1, 0], labels="ab")
    assert [strokes.name_of(i) for i in range(5)] == [
        "the move to stroke 1 (a)",
        "stroke 1 (a)",
        "the move to stroke 2 (b)",
        "stroke 2 (b)",
        "the move after stroke 2 (b)",
    ]


@pytest.mark.parametrize("start", [0, 1.8e9])
def test_a_gap_in_the_record_is_crossed_in_the_air(start):
    strokes = tablet(start)
    filled = strokes.filled()
    kept = np.isin(filled.times, strokes.times)
    assert np.array_equal(filled.points[kept], strokes.points)
    assert np.array_equal(filled.pressure[kept], strokes.pressure)
    assert np.diff(filled.times).max() <= 0.02
    _, y, pressure = strokes.at(start + np.linspace(0, 0.9, 5000)).T
    assert np.abs(np.abs(y[pressure > 0] - 0.315) - 0.015).max() < 1e-9
    between = int(np.abs(filled.points[:, 1] - 0.315).argmin())
    assert filled.name_of(between) == "the move to stroke 2 (high)"
    assert filled.name_of(-1) == strokes.name_of(-1) == "stroke 2 (high)"


def test_a_pause_on_the_paper_is_no_gap():
    strokes = Strokes([0, 0.01, 0.02, 1, 1.01], np.zeros((5, 2)), np.full(5, 0.5))
    assert strokes.filled().pressure == pytest.approx(0.5)


def test_way_points_get_ink_with_no_overshoot_and_no_tails():
    points = [[-0.05, -0.05], [0, 0], [0.02, 0], [0.02, 0.02], [0, 0.02], [0.1, 0.1]]
    filled = Strokes(np.arange(6) / 2, points, [0, 0.5, 0.5, 0.5, 0.5, 0]).filled()
    inked = filled.points[filled.pressure > 0]
    assert len(inked) > 150 and inked.min() >= 0 and inked.max() <= 0.02
    assert np.abs(np.diff(filled.pressure)).max() < 0.25


def test_filling_any_record_keeps_its_samples_and_their_names():
    rng = np.random.default_rng(0)
    for _ in range(50):
        times = np.cumsum(rng.choice([0.004, 0.01, 0.01, 0.03, 0.051, 0.4], 30))
        strokes = Strokes(times, rng.normal(0, 0.01, (30, 2)), rng.choice([0, 0.3, 1], 30))
        filled = strokes.filled()
        Strokes(filled.times, filled.points, filled.pressure)
        assert np.diff(filled.times).max() <= 0.02
        kept = np.searchsorted(filled.times, times)
        assert [*map(filled.name_of, kept)] == [*map(strokes.name_of, range(30))]
        assert strokes.at(times)[:, :2] == pytest.approx(strokes.points, abs=1e-12)


def test_the_velocity_is_continuous_and_the_ends_hold():
    strokes, h = tablet(), 1e-8
    before, at, after = strokes.at(strokes.filled().times + np.array([[-h], [0], [h]]))[..., :2]
    assert (after - at) / h == pytest.approx((at - before) / h, abs=1e-5)
    held = np.array([[0, 0.3, 0], [0.01, 0.33, 0]])
    assert strokes.at([-1, 5]) == pytest.approx(held)
    assert strokes.at(0.1) == pytest.approx([0.005, 0.3, 0.5])


def test_the_approach_is_in_the_air_and_keeps_times_and_names():
    strokes = tablet().after_moving_from((0.2, 0.1), pause=0.5)
    early = strokes.times < 0
    assert strokes.points[0].tolist() == [0.2, 0.1] and not strokes.pressure[early].any()
    assert np.array_equal(strokes.times[~early], tablet().filled().times)
    speeds = np.linalg.norm(np.diff(strokes.points[early], axis=0), axis=1) / 0.01
    assert 0.29 < speeds.max() <= 0.3
    assert strokes.at(-0.5) == pytest.approx([0, 0.3, 0])
    assert strokes.name_of(0) == "the move to stroke 1 (low)"
    assert strokes.name_of(-1) == "stroke 2 (high)"


@pytest.mark.parametrize("start", [(0, 0.3), (0.1, 0.4)])
def test_one_sample_is_a_place_to_go_to(start):
    goal = Strokes([0], [[0.1, 0.4]], [0])
    assert goal.at([-1, 0, 1]).tolist() == [[0.1, 0.4, 0]] * 3
    ends = goal.after_moving_from(start, pause=0).at([-9, 9])
    assert ends == pytest.approx(np.array([[*start, 0], [0.1, 0.4, 0]]))


def test_the_limits_leave_room_for_the_approach_but_not_for_an_endless_one():
    assert Strokes([0, 3600], np.zeros((2, 2)), [0, 0]).after_moving_from((0, 1)).times[0] < 0
    with pytest.raises(LimbworkError, match="in metres"):
        Strokes([0], [[9e5, 0]], [1]).after_moving_from((0, 0))
