"""Calibration recovers known dimensions, says what it can't, and absorbs no fault of the log."""

import functools
import warnings
from dataclasses import replace

import numpy as np
import pytest
from mechanism_logs import NOISE, changed, error, r1, record
from mechanism_samples import EXAMPLE, example, names, parallel

from limbwork import LimbworkError, LimbworkWarning, Series
from limbwork._core import accepting
from limbwork.mechanism import calibrate, load_mechanism, load_mechanisms, save_mechanism

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")
EVERYTHING = "lengths,anchors,cranks"
OFFSETS = "drives: {m0: {zero_offset: 0.04}, m1: {zero_offset: -0.7}}\n"
RODS = "corrections: {rod0: {length: 0.0008, to: [0.0005, -0.0004, 0]}, rod1: {length: -0.0006}}"


@pytest.fixture(scope="module")
def foot(tmp_path_factory):
    """A foot on two rods, with more lines in its mechanism file."""
    folder, model = tmp_path_factory.mktemp("foot"), parallel(2)
    for name in ("rod0", "rod1"):
        model = model.replace(f'body1="{name}"', f'name="{name}" body1="{name}"')
    (folder / "foot.xml").write_text(model)

    @functools.cache
    def load(more=""):
        head = "model: foot.xml\njoints: j0,j1\nmotors: m0,m1\n"
        (folder / "foot.yaml").write_text(head + more)
        return load_mechanism(folder / "foot.yaml")

    return load


def by_name(found):
    return {each.name: each for each in found.parameters}


def test_offsets_lengths_and_anchors_are_recovered(foot):
    true = foot(OFFSETS + RODS)
    with accepting("undetermined"):
        found = calibrate(foot(), *record(true), fit=EVERYTHING)
    truth = {"zero offset of m0": 0.04, "zero offset of m1": -0.7, "length of rod0": 8e-4}
    truth |= {"length of rod1": -6e-4, "anchor x of rod0": 5e-4, "anchor y of rod0": -4e-4}
    assert all(by_name(found)[name].determined for name in truth)
    for each in found.parameters:
        bound = 3.5 * each.uncertainty if each.determined else 0
        assert abs(each.change - truth.get(each.name, 0)) <= bound, each
    assert found.after == pytest.approx(NOISE, rel=0.05) and found.before.min() > 0.1
    assert error(true, found.mechanism) < 2e-4 and found.lag == 0


def test_a_log_with_no_noise_is_fitted_exactly_but_for_what_acts_alike(foot):
    true = foot(OFFSETS + RODS)
    with pytest.warns(LimbworkWarning, match="can't determine crank tip") as said:
        found = calibrate(foot(), *record(true, noise=0, seconds=5), fit=EVERYTHING)
    assert error(true, found.mechanism) < 1e-7 and said[0].message.code == "undetermined"
    # A tip that moves round its shaft is a zero offset.
    left = [each for each in found.parameters if not each.determined]
    assert len(left) >= 2 and all(each.kind == "cranks" and each.change == 0 for each in left)
    assert any("zero offset of m0" in each.like for each in left)


@pytest.mark.slow
@pytest.mark.parametrize("drift", [0.0, 0.98])
def test_the_uncertainty_is_the_scatter_over_many_logs(foot, drift):
    from scipy.signal import lfilter

    scores = []
    for seed in range(30):
        motors, joints = record(foot(OFFSETS), noise=0, seconds=20)
        white = np.random.default_rng(seed).normal(0, NOISE / 2, joints.values.shape)
        noise = lfilter([np.sqrt(1 - drift**2)], [1, -drift], white, axis=0)
        with accepting("log-lag"):
            found = calibrate(foot(), motors, changed(joints, joints.values + noise))
        pairs = zip(found.parameters, (0.04, -0.7), strict=True)
        scores += [(each.change - truth) / each.uncertainty for each, truth in pairs]
    assert 0.7 < np.std(scores) < 1.4


@pytest.mark.parametrize("name", ["hip", "knee", "ankle", "waist"])
def test_every_kind_of_mechanism_is_fitted_and_saved_with_the_others(tmp_path, name):
    drawn = example()[name]
    text = EXAMPLE.read_text().replace("leg.xml", str(EXAMPLE.with_suffix(".xml")))
    text = text.replace("_motor: {", "_motor: {zero_offset: 0.003, ")
    text += "corrections: {knee: {length: 0.001}, ankle: {length: 0.001}, waist_l: {length: 0.001}}"
    (tmp_path / "true.yaml").write_text(text)
    true = load_mechanism(tmp_path / "true.yaml", joints=drawn.joints, motors=drawn.motors)
    with accepting("undetermined"):
        found = calibrate(drawn, *record(true), fit="lengths")
    assert error(true, found.mechanism) < 2e-4 < 5e-3 < error(true, drawn)
    save_mechanism(path := tmp_path / "far" / "down" / "leg.yaml", found.mechanism)
    saved = {each.name: each for each in load_mechanisms(path)}
    assert saved.keys() == example().keys()
    for each, expected in (example() | {name: found.mechanism}).items():
        assert error(expected, saved[each]) < 1e-10
        assert saved[each].max_speeds.tolist() == expected.max_speeds.tolist()


def test_the_rods_of_a_urdf_are_fitted_and_saved(reference, tmp_path):
    drawn = r1(reference)
    motors, joints = record(drawn, ranges=[[-0.4, 0.3], [-0.2, 0.2]], seconds=8)
    found = calibrate(drawn, changed(motors, motors.values + 0.02), joints, fit="lengths")
    save_mechanism(tmp_path / "r1.yaml", found.mechanism)
    theta = load_mechanism(tmp_path / "r1.yaml").joint_to_motor([0.1, 0.1])
    assert theta - drawn.joint_to_motor([0.1, 0.1]) == pytest.approx([0.02, 0.02], abs=5e-4)


def test_a_loop_that_is_no_plain_rod_and_a_second_calibration(tmp_path):
    (tmp_path / "foot.xml").write_text(parallel(2, pivot="offset"))
    drawn = load_mechanism(tmp_path / "foot.xml", **names(2))
    motors, joints = record(drawn, seconds=5)
    motors = changed(motors, motors.values + np.array([0.1, -0.05]))
    save_mechanism(tmp_path / "new.yaml", calibrate(drawn, motors, joints).mechanism)
    assert "model: foot.xml" in (tmp_path / "new.yaml").read_text()
    again = calibrate(load_mechanism(tmp_path / "new.yaml"), motors, joints)
    assert all(abs(each.change) < 0.1 * each.uncertainty for each in again.parameters)


@pytest.mark.slow
def test_outliers_gaps_and_a_long_rest_do_no_harm(foot):
    true, random = foot(OFFSETS + RODS), np.random.default_rng(1)
    spoilt = []
    for series in record(true):
        values = np.vstack([series.values, np.tile(series.values[-1], (6000, 1))])
        wild = random.random(values.shape) < 0.02
        values[wild] += random.uniform(0.05, 3, wild.sum()) * random.choice([-1, 1], wild.sum())
        values[random.random(values.shape) < 0.03], values[300:420] = np.nan, np.nan
        spoilt.append(changed(series, values, np.arange(len(values)) / 100))
    with accepting("undetermined"):
        found = calibrate(foot(), *spoilt, fit="lengths,anchors")
    assert error(true, found.mechanism) < 4e-4
    assert len(found.outliers) / found.frames == pytest.approx(0.08, abs=0.015)


@pytest.mark.parametrize(
    ("lag", "rates"), [(0.013, (500, 60)), (-0.04, (100, 100)), (0.15, (50, 200))]
)
def test_a_short_lag_is_named_and_taken_out(foot, lag, rates):
    with pytest.warns(LimbworkWarning, match="ms after the motors") as said:
        found = calibrate(foot(), *record(foot(OFFSETS), lag=lag, rates=rates))
    assert [each.message.code for each in said] == ["log-lag"]
    assert found.lag == pytest.approx(lag, abs=5e-4)
    assert error(foot(OFFSETS), found.mechanism) < 2e-4


@pytest.mark.parametrize("lag", [1.5, 1.7e9])
def test_another_clock_is_refused_with_the_lag_that_mends_it(foot, lag):
    motors, joints = record(foot(OFFSETS))
    joints = changed(joints, times=joints.times + lag)
    with pytest.raises(LimbworkError, match="give --lag") as refusal:
        calibrate(foot(), motors, joints)
    advised = float(str(refusal.value).split("--lag ")[1].split(";")[0])
    with accepting("log-lag"):
        assert calibrate(foot(), motors, joints, lag=advised).lag == pytest.approx(lag, abs=1e-3)


@pytest.mark.parametrize(
    ("motors", "joints", "words"),
    [
        (lambda x: x * [1, -1], None, "the motor 'm1' counts the other way"),
        (None, lambda x: x * [-1, 1], "the joint 'j0' counts the other way"),
        (lambda x: x[:, ::-1], None, "--motor-columns m1,m0"),
        (None, lambda x: x[:, ::-1], "--joint-columns j1,j0"),
        (np.degrees, np.degrees, "give --in-degrees"),
        (np.degrees, None, "give --motors-in-degrees"),
        (None, np.degrees, "give --joints-in-degrees"),
        (lambda x: x * [-1, 1], np.degrees, "in-degrees, and the motor 'm0' counts the other way"),
        (lambda x: 9 * x, None, r"'m0' moves (9|8\.9\d|9\.0\d) times as far"),
        (lambda x: x % (2 * np.pi), None, "'m0' jumps by a whole turn"),
        (None, np.zeros_like, "moves while the joints stand still"),
        (lambda x: x + 0.06 * (np.arange(len(x)) > 1050)[:, None], None, "a zero slipped"),
        (lambda x: np.where(np.arange(len(x))[:, None] < 3, x, np.nan), None, "'m0' has 3 values"),
    ],
)
def test_a_fault_of_the_log_is_named(foot, motors, joints, words):
    log = zip(record(foot(OFFSETS + RODS)), (motors, joints), strict=True)
    spoilt = [changed(series, spoil and spoil(series.values)) for series, spoil in log]
    with pytest.raises(LimbworkError, match=words):
        calibrate(foot(), *spoilt, fit=EVERYTHING)


def test_a_wrong_sign_on_a_plain_sine_is_not_taken_for_a_lag():
    knee, times = example()["knee"], np.arange(1000) / 200
    q = 1 + 0.3 * np.sin(2 * np.pi * 3 * times)[:, None]
    log = Series(times, knee.motors, -knee.joint_to_motor(q)), Series(times, knee.joints, q)
    with pytest.raises(LimbworkError, match="counts the other way"):
        calibrate(knee, *log)


def test_the_sign_of_a_joint_that_moves_little_is_checked_too(foot):
    motors, joints = record(foot(OFFSETS), ranges=[[-0.35, 0.3], [-0.04, 0.04]])
    with pytest.raises(LimbworkError, match="the joint 'j1' counts the other way"):
        calibrate(foot(), motors, changed(joints, joints.values * [1, -1]))


def codes(*arguments, **options):
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        found = calibrate(*arguments, **options)
    return found, {each.message.code for each in said}


@pytest.mark.parametrize("pitch", [0.0, 0.02])
def test_with_too_little_motion_only_the_offsets_are_fitted(foot, pitch):
    log = record(foot(OFFSETS), ranges=[[-pitch, pitch], [0, 0]])
    found, said = codes(foot(), *log, fit="lengths")
    assert said == {"little-motion", "undetermined"}
    assert [each.determined for each in found.parameters] == [True, True, False, False]
    assert "length of rod0 not determined, so as drawn: it acts like zero offset of m0" in " ".join(
        str(found).split()
    )
    assert error(foot(OFFSETS), found.mechanism) < 2e-4


@pytest.mark.slow
def test_what_the_offsets_cannot_explain_is_said(foot):
    true = foot("corrections: {rod0: {to: [0.007, 0, 0]}}")
    assert codes(foot(), *record(true, noise=5e-4))[1] == {"misfit-remains"}
    assert "large-correction" in codes(foot(), *record(true), fit="anchors")[1]
    motors, joints = record(foot())
    geared = changed(motors, 1.1 * motors.values)
    assert "large-correction" in codes(foot(), geared, joints, fit=EVERYTHING)[1]


def test_joints_that_were_computed_from_the_motors_are_noticed(foot):
    motors, joints = record(foot())
    computed = changed(joints, foot().motor_to_joint(motors.values))
    assert codes(foot(), motors, computed)[1] == {"joints-computed"}


def test_a_joint_that_only_its_motor_measures_keeps_its_offset():
    ankle = example()["ankle"]
    motors, joints = record(ankle)
    joints.values[:, 0] = motors.values[:, 0]
    found, said = codes(ankle, motors, joints)
    assert [each.determined for each in found.parameters] == [False, True]
    assert np.isnan(found.after[0]) and said == {"undetermined"}


def test_a_table_of_nine_held_poses(foot):
    q = np.random.default_rng(0).permutation(
        [(x, y) for x in (-0.3, 0, 0.3) for y in (-0.2, 0, 0.2)]
    )
    motors = Series(range(9), foot().motors, foot(OFFSETS).joint_to_motor(q))
    joints = Series(range(9), foot().joints, q + np.random.default_rng(1).normal(0, 1e-3, q.shape))
    found, _ = codes(foot(), motors, joints, fit=EVERYTHING)
    assert error(foot(OFFSETS), found.mechanism) < 1e-3 and found.lag == 0


def test_bad_arguments_are_refused(foot, tmp_path):
    motors, joints = record(foot(), seconds=1)
    with pytest.raises(LimbworkError, match="Did you mean 'lengths'"):
        calibrate(foot(), motors, joints, fit=["length"])
    with pytest.raises(LimbworkError, match="a Series with one column for each of m0, m1"):
        calibrate(foot(), motors.values, joints)
    with pytest.raises(LimbworkError, match="lag must be finite"):
        calibrate(foot(), motors, joints, lag=np.nan)
    with pytest.raises(LimbworkError, match=r"end its name in \.yaml"):
        save_mechanism(tmp_path / "foot.xml", foot())
    with pytest.raises(LimbworkError, match="differ on it"):
        save_mechanism(tmp_path / "foot.yaml", [foot(), foot(OFFSETS)])
    with pytest.raises(LimbworkError, match="loaded from one model"):
        save_mechanism(tmp_path / "foot.yaml", replace(foot(), _source=None))
