"""The search does as its settings say, and each tracker keeps its own state."""

import copy
import functools
import pickle

import numpy as np
import pytest
from tracking_samples import arm, person, record, sway

from limbwork.tracking import Tracker, track
from limbwork.tracking._settings import Search

MODEL = person()


def hard_recording():
    """Noise, angles past their limits, a bad stretch, a stray marker and a gap."""
    markers = record(MODEL, 1.6 * sway(MODEL, 600)[::4], noise=0.025)
    markers.values[20:70] *= 5
    markers.values[90:93, -1] += 3.0
    markers.values[110:120, -3:] = np.nan
    return markers


def poses(search):
    """Of a hard recording, and of a straight arm that has to leave a saddle."""
    tasks = {"forearm_r_RotZ": 0.1}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Tracker, "_search", search)
        result = track(MODEL, hard_recording(), coordinate_weights=tasks, unclamp=["shank_r_RotZ"])
        straight = Tracker(arm(c={"locked": True}), marker_weights={"c": 1.0})
    reaches = [straight.step([[reach, 0, 0]]).q for reach in (0.7, 1.0, 0.6)]
    return np.concatenate([result.motion.values, result.spikes, *reaches], axis=None)


usual_poses = functools.cache(lambda: poses(Search()))


@pytest.mark.parametrize("name", Search._fields)
@pytest.mark.slow
def test_every_setting_takes_effect(name):
    default = Search._field_defaults[name]
    values = (30 * default, 1 if isinstance(default, int) else default / 30)
    values = {"max_damping": [1e-3], "max_nudges": [0]}.get(name, values)  # or they never bind
    assert any((poses(Search(**{name: value})) != usual_poses()).any() for value in values)


def test_one_iteration_is_too_few_to_converge(monkeypatch):
    markers = record(MODEL, sway(MODEL, 10), noise=0.01)
    assert track(MODEL, markers).converged.all()
    monkeypatch.setattr(Tracker, "_search", Search(max_iterations=1))
    assert not track(MODEL, markers).converged.any()


def test_a_stray_marker_is_no_spike_if_errors_of_its_size_are_not_notable(monkeypatch):
    markers = record(MODEL, sway(MODEL, 10), noise=0.002)
    markers.values[5, -1] += 1.0
    assert np.flatnonzero(track(MODEL, markers).spikes).tolist() == [5]
    monkeypatch.setattr(Tracker, "_search", Search(notable_error=10.0))
    assert not track(MODEL, markers).spikes.any()


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_goes_on_as_its_tracker_does_and_a_reset_leaves_no_trace(twin_of):
    frames, tracker = hard_recording().values, Tracker(MODEL)
    first = [tracker.step(frame).q for frame in frames[:30]]
    twin = twin_of(tracker)
    later = [[each.step(frame).q for frame in frames[30:]] for each in (tracker, twin)]
    np.testing.assert_array_equal(*later)
    tracker.reset()
    for each in (tracker, Tracker(MODEL)):
        np.testing.assert_array_equal([each.step(frame).q for frame in frames[:30]], first)
