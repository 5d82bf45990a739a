"""A fit says which coordinates and seconds to distrust, and of a clean trial says nothing."""

import numpy as np
import pytest
from scipy.signal import butter, filtfilt
from tracking_samples import RATE, column, person, record, sway

from limbwork import Series, load_model
from limbwork.formats import read_task_set
from limbwork.tracking import find_doubts, read_trial, task_options, track

MODEL = person()
TRUTH = sway(MODEL, 180) * np.where([x.endswith("Z") for x in MODEL.coordinate_names], 1, 0.3)
BOTH = pytest.mark.parametrize("whole_trial", [False, True])
LIMBS = {
    "legs": ["Knee", "Ankle", "BigToe", "SmallToe", "Heel"],
    "lower body": ["Hip", "Knee", "Ankle", "BigToe", "SmallToe", "Heel"],
    "arms": ["Elbow", "Wrist", "Thumb", "Index", "Pinky"],
}


def serious(fit):
    return {x.code for x in find_doubts(fit) if not x.values.get("minor")} - {"angles-unsure"}


@pytest.fixture(scope="module")
def gesture(reference):
    folder = reference / "opensim" / "flesh_p0"
    model = load_model(folder / "expected" / "scaled.osim")
    markers = read_trial(folder / "inputs" / "0_1_26_p0.trc", model, up_axis="z").markers
    tasks = read_task_set(folder / "inputs" / "ik_0_1_26_p0.xml")
    return model, markers, task_options(tasks, None, model, [0])


def test_a_clean_real_trial_passes(gesture):
    model, markers, options = gesture
    fit = track(model, markers, **options, whole_trial=True)
    assert {each.cause for each in fit.distrusted} <= {"unobserved"} and not serious(fit)


@BOTH
@pytest.mark.parametrize("filtered", [False, True])
@pytest.mark.parametrize("limbs", LIMBS)
def test_limbs_that_are_swapped_in_a_real_trial_are_found(gesture, limbs, filtered, whole_trial):
    model, markers, options = gesture
    left, right = ([markers.names.index(side + x) for x in LIMBS[limbs]] for side in "LR")
    values = markers.values.copy()
    values[180:210, left + right] = values[180:210, right + left]
    values = filtfilt(*butter(2, 6, fs=60), values, axis=0) if filtered else values
    faulty = Series(markers.times, markers.names, values, "m")
    fit = track(model, faulty, **options, whole_trial=whole_trial)
    (found,) = (each for each in fit.distrusted if each.cause == "swapped")
    assert found.start <= markers.times[180] < markers.times[209] <= found.end < found.start + 0.8
    assert ("elbow_flex_l" in found.coordinates) == (limbs == "arms")
    assert ("knee_angle_r" in found.coordinates) == (limbs != "arms")
    assert "limbs-swapped" in serious(fit)


@BOTH
def test_swapped_feet_are_found_and_a_pirouette_is_no_swap(whole_trial):
    q = TRUTH.copy()
    q[:, 5] = 12 * np.arange(180) / RATE
    markers = record(MODEL, q, noise=0.004)
    assert not track(MODEL, markers, whole_trial=whole_trial).distrusted
    feet = [i for i, name in enumerate(markers.names) if name.startswith(("foot", "shank"))]
    markers.values[60:90, feet] = markers.values[60:90, np.roll(feet, 3)]
    found = [
        x for x in track(MODEL, markers, whole_trial=whole_trial).distrusted if x.cause == "swapped"
    ]
    assert found and all(0.8 < x.start <= x.end < 1.7 for x in found)
    assert {markers.names[i] for i in feet} == {name for x in found for name in x.markers}


@BOTH
def test_a_lost_arm_is_named_with_its_seconds(whole_trial):
    markers = record(MODEL, TRUTH, noise=0.004)
    arm = [name for name in markers.names if "arm_l" in name]
    markers.values[60:121, [*map(markers.names.index, arm)]] = np.nan
    fit = track(MODEL, markers, whole_trial=whole_trial)
    (lost,) = (each for each in fit.distrusted if each.cause == "lost")
    joints = tuple(name for name in MODEL.coordinate_names if "arm_l" in name)
    assert lost == (1.0, 2.0, "lost", joints, tuple(arm))
    assert ("markers-lost" if whole_trial else "coordinates-held") in serious(fit)


@BOTH
def test_a_hand_that_strays_spoils_its_arm_alone(whole_trial):
    markers = record(MODEL, TRUTH, noise=0.004)
    hand = [i for i, name in enumerate(markers.names) if name.startswith("forearm_r")]
    markers.values[60:90, hand] += 2 * (
        markers.values[60:90, hand] - markers["arm_r_elbow"][60:90, None]
    )
    stray = [
        x for x in track(MODEL, markers, whole_trial=whole_trial).distrusted if x.cause == "stray"
    ]
    assert len(stray) == 1 and (stray[0].start, stray[0].end) == pytest.approx((1, 1.48), abs=0.1)
    assert "forearm_r_RotZ" in stray[0].coordinates and "shank_l_RotZ" not in stray[0].coordinates


@pytest.mark.parametrize(("beyond", "doubtful"), [(0.05, False), (0.7, True)])
def test_a_limit_is_a_doubt_only_if_it_holds_the_markers_back(beyond, doubtful):
    q = TRUTH.copy()
    q[:, column(MODEL, "shank_r_RotZ")] = beyond
    fit = track(MODEL, record(MODEL, q, noise=0.002))
    assert fit.limit_shares["shank_r_RotZ"] > 0.9
    assert ("on-limit" in serious(fit)) == doubtful


@pytest.mark.parametrize(("absent", "doubtful"), [("trunk_head", False), ("foot_l", True)])
def test_a_missing_marker_is_a_doubt_only_if_a_joint_needs_it(absent, doubtful):
    markers = record(MODEL, TRUTH[:20])
    fit = track(MODEL, markers.select([x for x in markers.names if not x.startswith(absent)]))
    assert fit.missing and ("markers-missing" in serious(fit)) == doubtful


@BOTH
def test_frozen_markers_and_a_change_of_person_are_found(whole_trial):
    markers = record(MODEL, TRUTH, noise=0.003)
    markers.values[30:60] = markers.values[29]
    markers.values[120:] += (0.6, 0, 0.3)
    fit = track(MODEL, markers, whole_trial=whole_trial)
    spans = {each.cause: (each.start, each.end) for each in fit.distrusted}
    assert spans["frozen"] == pytest.approx((0.5, 59 / 60))
    assert spans["leap"] == pytest.approx((1.8, 2.2))
    assert {"markers-frozen", "body-leaps"} <= serious(fit)


def test_exact_markers_that_rest_and_then_move_are_not_frozen():
    q = np.vstack([np.tile(TRUTH[0], (60, 1)), TRUTH[:60]])
    assert not track(MODEL, record(MODEL, q)).distrusted


def test_a_real_pelvis_that_has_lost_its_hips_is_distrusted(gesture):
    model, markers, _ = gesture
    values = markers.values.copy()
    values[60:180, [*map(markers.names.index, ("RHip", "LHip"))]] = np.nan
    fit = track(model, Series(markers.times, markers.names, values, "m"), whole_trial=True)
    assert any(x.cause == "lost" and "pelvis_rotation" in x.coordinates for x in fit.distrusted)
