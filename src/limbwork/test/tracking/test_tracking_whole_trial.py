"""One fit over all frames: nearer the truth, at any pace, through outliers and gaps."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.signal import butter, filtfilt
from scipy.spatial.transform import Rotation
from tracking_samples import RATE, arm, column, person, person_text, record, sway

from limbwork import LimbworkError, Series, load_model
from limbwork.dynamics import inverse_dynamics
from limbwork.formats import read_motion, read_task_set
from limbwork.kinematics import marker_positions
from limbwork.model import Body, Marker, Model, free_joint
from limbwork.tools import run_ik
from limbwork.tracking import LaggedTracker, Tracker, _whole_trial, read_trial, task_options, track

MODEL = person()
TRUTH = sway(MODEL, 240)
KNEE = column(MODEL, "shank_r_RotZ")


def whole(markers, model=MODEL, **options):
    return track(model, markers, whole_trial=True, **options)


def miss(q, truth=TRUTH):
    """RMS degrees of the joints."""
    return np.degrees(np.sqrt(np.mean((q - truth)[:, 3:] ** 2)))


def moments(q):
    qd = np.gradient(q, 1 / RATE, axis=0)
    return inverse_dynamics(MODEL, q, qd, np.gradient(qd, 1 / RATE, axis=0))[10:-10, 6:]


def test_exact_markers_give_the_exact_motion():
    fit = whole(record(MODEL, TRUTH))
    assert miss(fit.motion.values) < 0.01 and fit.converged.all() and not fit.doubts()


@pytest.mark.parametrize("seed", range(3))
def test_angles_and_moments_are_nearer_the_truth_than_a_filter_brings_them(seed):
    markers = record(MODEL, TRUTH, noise=0.01, seed=seed)
    filtered = filtfilt(*butter(2, 6, fs=RATE), track(MODEL, markers).motion.values, axis=0)
    ours = whole(markers).motion.values
    assert miss(ours) < 0.7 * miss(filtered)
    ours, theirs = (np.std(moments(q) - moments(TRUTH)) for q in (ours, filtered))
    assert ours < 0.7 * theirs


@pytest.mark.parametrize(("rate", "stride"), [(60, 1.4), (100, 1.4), (250, 2.3)])
def test_a_running_knee_keeps_its_range(rate, stride):
    times = np.arange(3 * rate) / rate
    phase, q = 2 * np.pi * stride * times, np.tile(TRUTH[0], (3 * rate, 1))
    q[:, KNEE] = -1.05 + 0.7 * np.sin(phase) + 0.3 * np.cos(2 * phase)
    q[:, column(MODEL, "thigh_r_RotZ")] = 0.4 + 0.7 * np.cos(phase)
    q[:, 0] = 6 * times
    fit = whole(Series(times, MODEL.marker_names, record(MODEL, q, noise=0.002).values, "m"))
    assert np.degrees(abs(np.ptp(fit.motion.values[:, KNEE]) - np.ptp(q[:, KNEE]))) < 1.5


@pytest.mark.parametrize("noise", [0.0005, 0.005])
def test_outliers_leave_next_to_no_trace(noise):
    clean, rng = record(MODEL, TRUTH, noise=noise), np.random.default_rng(1)
    dirty = record(MODEL, TRUTH, noise=noise)
    for frame in range(10, 230, 9):
        dirty.values[frame : frame + 2, rng.integers(len(dirty.names))] += rng.normal(0, 0.2, 3)
    spoilt = miss(track(MODEL, dirty).motion.values)
    assert miss(whole(dirty).motion.values) < miss(whole(clean).motion.values) + 0.1 * spoilt


@pytest.mark.parametrize("seed", [3, 6, 7])
def test_bursts_of_outliers_wind_no_angle_round(seed):
    markers, rng = record(MODEL, TRUTH, noise=0.001), np.random.default_rng(seed)
    for frame in rng.integers(240, size=40):
        rows, marker = slice(frame, frame + rng.integers(1, 7)), rng.integers(len(markers.names))
        markers.values[rows, marker] += rng.normal(0, 0.2, 3)
    assert miss(whole(markers).motion.values) < 1.5


def test_a_low_confidence_takes_the_pull_from_a_lasting_error():
    markers, wrist = record(MODEL, TRUTH, noise=0.003), MODEL.marker_names.index("forearm_r_wrist")
    markers.values[60:180, wrist, 0] += 0.03 * np.hanning(120)
    confidence = np.full(markers.values.shape[:2], np.nan)
    confidence[60:180, wrist] = 0.02
    errors = [
        np.linalg.norm(fit.fitted.values - marker_positions(MODEL, TRUTH), axis=2)[100:140, wrist]
        for fit in (whole(markers), whole(markers, confidence=confidence))
    ]
    assert errors[1].mean() < 0.4 * errors[0].mean()
    confidence[60:180, wrist] = 0
    assert np.isnan(whole(markers, confidence=confidence).errors.values[60:180, wrist]).all()


def test_a_short_gap_is_bridged_without_a_doubt_and_is_less_sure():
    markers = record(MODEL, TRUTH, noise=0.002)
    markers.values[100:107] = np.nan
    fit = whole(markers)
    held = track(MODEL, markers).motion.values
    assert miss(fit.motion.values[100:107], TRUTH[100:107]) < 0.2 * miss(
        held[100:107], TRUTH[100:107]
    )
    assert fit.empty[100:107].all() and not fit.doubts()
    assert fit.uncertainty.values[103, KNEE] > 1.3 * fit.uncertainty.values[80, KNEE]


@pytest.mark.parametrize(("every", "first"), [(2, 0), (2, 1), (3, 0), (6, 0), (6, 1)])
def test_dropped_frames_cost_only_their_own_share(every, first):
    markers = record(MODEL, TRUTH, noise=0.005)
    complete = whole(markers)
    markers.values[first::every] = np.nan
    fit = whole(markers)
    assert miss(fit.motion.values) < 1.6 * miss(complete.motion.values) and not fit.doubts()
    assert 1 < np.median(fit.uncertainty.values / complete.uncertainty.values) < 2


def test_a_long_gap_leaves_the_frames_beside_it_alone():
    truth = sway(MODEL, 420)
    markers, shown = record(MODEL, truth, noise=0.002), np.r_[:90, 340:420]
    markers.values[90:340] = np.nan
    assert np.degrees(np.abs(whole(markers).motion.values - truth)[shown]).max() < 3


def test_the_uncertainty_is_of_the_size_of_the_error():
    fit = whole(record(MODEL, TRUTH, noise=0.008))
    scores = (fit.motion.values - TRUTH) / fit.uncertainty.values
    assert 0.5 < scores.std() < 1.2 and np.mean(np.abs(scores) < 2) > 0.93


def test_a_twist_that_nothing_shows_is_steady_and_known_to_be_unknown():
    on_axis = {"arm_r_elbow": (0, -0.3, 0), "forearm_r_thumb": (0, -0.3, 0)}
    markers = [replace(x, position=on_axis.get(x.name, x.position)) for x in MODEL.markers]
    model, q = replace(MODEL, markers=tuple(markers)), TRUTH.copy()
    q[:, column(model, "forearm_r_RotZ")] = 0
    fit = whole(record(model, q, noise=0.008), model)
    assert np.degrees(np.abs(np.diff(fit.motion["arm_r_RotY"]))).max() < 3
    assert np.degrees(np.median(fit.uncertainty["arm_r_RotY"])) > 20
    assert np.degrees(np.median(fit.uncertainty["arm_l_RotY"])) < 3
    assert {each.coordinates for each in fit.distrusted} == {("arm_r_RotY",)}


def test_windows_leave_no_seam(monkeypatch):
    truth = sway(MODEL, 1200)
    truth[:, 5] = np.linspace(0, 30, 1200)  # it spins, and keeps count of its turns
    markers = record(MODEL, truth, noise=0.005)
    monkeypatch.setattr(_whole_trial, "_WINDOW", 2000)
    one = whole(markers)
    monkeypatch.setattr(_whole_trial, "_WINDOW", 300)
    several = whole(markers)
    assert miss(several.motion.values, truth) < 1.05 * miss(one.motion.values, truth) < 1
    bends = [np.abs(np.diff(each.motion.values, 2, axis=0)).max() for each in (several, one)]
    assert bends[0] < 1.2 * bends[1]
    np.testing.assert_allclose(several.uncertainty.values, one.uncertainty.values, rtol=0.5)


def test_a_free_body_tumbles_through_any_attitude():
    motion, coordinates = free_joint("root")
    corners = [Marker(f"m{i}", "box", 0.2 * x) for i, x in enumerate([*np.eye(3), -np.ones(3)])]
    model, times = (
        Model((Body("box", motions=(motion,)),), coordinates, corners),
        np.arange(180) / RATE,
    )
    turns = Rotation.from_euler("zx", np.outer(times, [5, 2]))
    markers = record(model, np.hstack([np.outer(times, [1, 0, 2]), turns.as_quat()]), noise=0.005)
    smooth, rough = (
        (Rotation.from_quat(fit.motion.values[:, 3:]) * turns.inv()).magnitude().mean()
        for fit in (whole(markers, model), track(model, markers))
    )
    assert smooth < 0.6 * rough


def test_clamps_tasks_and_uneven_times_hold():
    model, rng = arm(b={"lower": 0, "upper": 0.5, "clamped": True}), np.random.default_rng(0)
    times = np.sort(rng.choice(300, 150, replace=False)) / 100
    q = np.column_stack([np.sin(2 * times), 0.3 + 0.4 * np.sin(3 * times), 0.2 + 0 * times])
    markers = Series(times, model.marker_names, record(model, q, noise=0.001).values, "m")
    options = {"coordinate_weights": {"c": 10}, "coordinate_targets": {"c": 0.2}}
    fit, rough = whole(markers, model, **options), track(model, markers, **options)
    assert (fit.motion["b"].min(), fit.motion["b"].max()) == (0, 0.5)
    np.testing.assert_allclose(fit.motion.values, rough.motion.values, atol=0.03)


@pytest.mark.parametrize("frames", [3, 4, 8])
def test_a_very_short_trial_is_fitted(frames):
    assert miss(whole(record(MODEL, TRUTH[:frames], noise=0.001)).motion.values, TRUTH[:frames]) < 1


def test_what_cannot_be_fitted_is_refused():
    markers = record(MODEL, TRUTH[:5])
    with pytest.raises(LimbworkError, match="3 frames or more"):
        whole(record(MODEL, TRUTH[:2]))
    with pytest.raises(LimbworkError, match=r"shape \(5, 21\) and lie from 0 to 1"):
        whole(markers, confidence=np.full((5, 21), 80))
    with pytest.raises(LimbworkError, match="whole-trial fit alone"):
        track(MODEL, markers, confidence=np.ones((5, 21)))
    with pytest.raises(LimbworkError, match="from 0 to 1 seconds"):
        LaggedTracker(Tracker(MODEL), lag=np.nan)


def test_the_command_takes_scores_through_renames_and_writes_the_uncertainty(tmp_path):
    (tmp_path / "person.bioMod").write_text(person_text())
    markers = record(MODEL, 0.5 * TRUTH, noise=0.003)
    samples = np.dstack([markers.values, np.full(markers.values.shape[:2], 0.9)])
    samples[50:90, 0] += (0.04, 0, 0, -0.9)
    names = ["hip", *markers.names[1:]]
    heading = ",".join(["time", *(f"{x}_{part}" for x in names for part in (*"xyz", "score"))])
    table = np.column_stack([markers.times, samples.reshape(240, -1)])
    np.savetxt(tmp_path / "in.csv", table, delimiter=",", header=heading, comments="")
    files = {"model": tmp_path / "person.bioMod", "markers": tmp_path / "in.csv", "units": "m"}
    options = {"rename": {"hip": markers.names[0]}, "time_range": (0.5, 3), "whole_trial": True}
    fit = run_ik(**files, **options, output=tmp_path / "out.mot")
    assert np.flatnonzero(np.isnan(fit.errors[markers.names[0]])).tolist() == [*range(20, 60)]
    written = read_motion(tmp_path / "out_ik_uncertainty.sto", angular=MODEL.coordinate_names[3:])
    np.testing.assert_allclose(written.values, fit.uncertainty.values, rtol=1e-5)


@pytest.mark.parametrize(
    ("case", "trial"),
    [("flesh_p0", "0_1_20_p0"), ("flesh_p0", "0_1_26_p0"), ("flesh_p1", "0_1_34_p1")],
)
def test_real_gestures_have_no_jump_for_next_to_no_more_error(reference, case, trial):
    folder = reference / "opensim" / case
    model = load_model(folder / "expected" / "scaled.osim")
    markers = read_trial(folder / "inputs" / f"{trial}.trc", model, up_axis="z").markers
    options = task_options(read_task_set(folder / "inputs" / f"ik_{trial}.xml"), None, model, [0])
    fit, rough = whole(markers, model, **options), track(model, markers, **options)
    steps = [np.degrees(np.abs(np.diff(x.motion.values, axis=0))).max() for x in (fit, rough)]
    assert steps[0] < 15 < steps[1]
    assert fit.rms.mean() < 1.05 * rough.rms.mean() and fit.converged.all()


def streamed(markers, lag):
    stream = LaggedTracker(Tracker(MODEL), lag=lag)
    frames = zip(markers.times, markers.values, strict=True)
    return [(now, *each) for now, frame in frames for each in stream.step(now, frame)]


def test_a_stream_is_late_by_its_lag_and_gains_by_it():
    markers, misses = record(MODEL, TRUTH, noise=0.01), []
    for lag in (0.1, 0.3):
        now, times, poses = zip(*streamed(markers, lag), strict=True)
        np.testing.assert_allclose(np.subtract(now, times), lag)
        np.testing.assert_array_equal(times, markers.times[: len(times)])
        misses.append(miss(np.array([pose.q for pose in poses]), TRUTH[: len(poses)]))
    assert misses[1] < misses[0] < 0.6 * miss(track(MODEL, markers).motion.values)


def test_a_stream_recovers_from_garbage_gaps_and_a_leap():
    truth = TRUTH.copy()
    truth[150:, 0] += 3
    markers = record(MODEL, truth, noise=0.003)
    markers.values[40], markers.values[41, :5], markers.values[80:100] = 1e30, np.inf, np.nan
    q = np.array([pose.q for *_, pose in streamed(markers, 0.1)])
    assert np.isfinite(q).all()
    for rows in (slice(45, 75), slice(125, 140), slice(175, 230)):
        assert miss(q[rows], truth[rows]) < 1.5
        np.testing.assert_allclose(q[rows, :3], truth[rows, :3], atol=0.02)


def test_a_stream_never_fits_a_marker_far_worse_than_its_frame_alone():
    truth = TRUTH.copy()
    truth[120:, column(MODEL, "arm_r_RotZ")] += np.minimum(np.arange(120), 8) * 0.2  # from rest
    markers = record(MODEL, truth, noise=0.002)
    errors = np.array([pose.errors for *_, pose in streamed(markers, 0.05)])
    assert errors.max() < 0.04
