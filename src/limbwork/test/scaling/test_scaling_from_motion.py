"""Scale factors and marker places from motion alone."""

from dataclasses import replace

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning, Series, load_model
from limbwork.formats import ScaleSetup, read_task_set, write_markers
from limbwork.kinematics import body_poses, marker_positions
from limbwork.scaling import read_osim, scale_from_motion, scale_model
from limbwork.scaling._shape import shape_jacobians
from limbwork.study._example_model import file_text
from limbwork.tools import run_scale
from limbwork.tracking import read_trial, task_options, track


@pytest.fixture(scope="module")
def figure(tmp_path_factory):
    path = tmp_path_factory.mktemp("figure") / "figure.osim"
    path.write_text(file_text("figure.osim"))
    return read_osim(path)


def stretched(generic, factors):
    manual = tuple(zip(generic.model.body_names, map(tuple, factors), strict=True))
    return scale_model(generic, setup=ScaleSetup(order=("manualScale",), factors=manual)).model


def subject(generic, rng, misplaced=0.0):
    """A symmetric person whose every segment has its own size."""
    sizes = {}
    for name in generic.model.body_names:
        sizes.setdefault(name.removesuffix("_r").removesuffix("_l"), rng.uniform(0.9, 1.15))
    names = (x.removesuffix("_r").removesuffix("_l") for x in generic.model.body_names)
    model = stretched(generic, [[sizes[name]] * 3 for name in names])
    markers = (replace(x, position=x.position + rng.normal(0, misplaced, 3)) for x in model.markers)
    return replace(model, markers=tuple(markers))


def exercise(model, rng, noise=0.002):
    free, times = model.reduced(), np.arange(240) / 60
    ends = [
        (max(x.lower, x.default - 0.8), min(x.upper, x.default + 1.2)) for x in free.coordinates
    ]
    (low, high), count = np.transpose(ends), len(ends)
    waves = np.sin(times[:, None] * rng.uniform(2, 6, count) + rng.uniform(0, 6, count))
    q = low + (high - low) * (0.5 + 0.4 * waves)
    q[:, :6] *= 0.3
    points = marker_positions(free, q)
    return Series(times, model.marker_names, points + rng.normal(0, noise, points.shape), "m")


def lengths(model, *bodies):
    """From the joint of each of these bodies' parents to their own."""
    parents = {body.name: body.parent for body in model.bodies}
    q = model.expand(model.reduced().default_q)
    ends = [
        body_poses(model, q, list(names))[:, :3, 3] for names in (bodies, map(parents.get, bodies))
    ]
    return np.linalg.norm(ends[0] - ends[1], axis=1)


LONG = "shank_r", "shank_l", "foot_r", "foot_l", "forearm_r", "forearm_l", "upper_arm_r"


def test_markers_move_with_the_shape_as_its_jacobian_says(figure):
    rng, model = np.random.default_rng(0), figure.model
    q, way = (
        rng.normal(0, 0.5, (3, len(model.coordinates))),
        rng.normal(size=(len(model.bodies), 3)),
    )
    ahead, back = (marker_positions(stretched(figure, np.exp(x * way)), q) for x in (1e-5, -1e-5))
    carriers = [model.body_names.index(each.frame) for each in model.markers]
    points = np.array([each.position for each in model.markers])
    jacobians = shape_jacobians(model, body_poses(model, q), carriers, points)
    np.testing.assert_allclose(jacobians @ way.ravel(), (ahead - back) / 2e-5, atol=1e-7)


@pytest.mark.parametrize(("seed", "misplaced"), [(0, 0.0), (1, 0.005), (2, 0.01)])
def test_the_true_lengths_are_found_within_a_hundredth(figure, seed, misplaced):
    rng = np.random.default_rng(seed)
    true = subject(figure, rng, misplaced)
    result = scale_from_motion(figure, [exercise(true, rng), exercise(true, rng)], mass=64)
    np.testing.assert_allclose(lengths(result.model, *LONG), lengths(true, *LONG), rtol=0.01)
    np.testing.assert_allclose(result.factors["thigh_l"], result.factors["thigh_r"], rtol=0.01)
    assert result.model.total_mass == pytest.approx(64)
    assert track(result.model, exercise(true, rng)).rms.mean() < 0.0035  # the noise's own


def test_outliers_gaps_swaps_and_unsure_samples_do_no_harm(figure):
    rng = np.random.default_rng(3)
    true = subject(figure, rng)
    trial, names = exercise(true, rng), true.marker_names
    values, confidence = trial.values, np.ones(trial.values.shape[:2])
    values[rng.uniform(size=confidence.shape) < 0.02] += 0.3
    values[rng.uniform(size=confidence.shape) < 0.05] = np.nan
    feet = [names.index(x + side) for side in ("_r", "_l") for x in ("ankle", "heel", "toe")]
    values[20:50, feet] = values[20:50, np.roll(feet, 3)]
    values[100:200, names.index("wrist_r")] += 0.03
    confidence[100:200, names.index("wrist_r")] = 0.1
    result = scale_from_motion(figure, [trial], confidences=[confidence])
    np.testing.assert_allclose(lengths(result.model, *LONG), lengths(true, *LONG), rtol=0.01)


def test_a_side_with_no_markers_follows_the_other(figure):
    rng = np.random.default_rng(4)
    true = subject(figure, rng)
    arm = {f"{name}_l" for name in ("arm", "elbow", "wrist", "knuckle")}
    trial = exercise(true, rng).select([x for x in true.marker_names if x not in arm])
    with pytest.warns(LimbworkWarning, match="only scaled: arm_l, elbow_l"):
        result = scale_from_motion(figure, [trial])
    np.testing.assert_allclose(lengths(result.model, "forearm_l"), lengths(true, "forearm_l"), 0.01)


def test_what_cannot_be_fitted_is_refused(figure, tmp_path):
    trial = exercise(figure.model, np.random.default_rng(0))
    with pytest.raises(LimbworkError, match="list of one or more"):
        scale_from_motion(figure, [])
    with pytest.raises(LimbworkError, match="no frame shows enough"):
        scale_from_motion(figure, [Series(trial.times, ["a"], trial.values[:, :1], "m")])
    write_markers(path := tmp_path / "trial.trc", trial)
    with pytest.raises(LimbworkError, match="measure is for scaling by a static trial"):
        run_scale(model=figure.source, from_motion=path, measure="pelvis=ASIS_r,ASIS_l")
    with pytest.raises(LimbworkError, match="time-range is for scaling by a static trial"):
        run_scale(model=figure.source, from_motion=path, time_range=(0, 1))
    with pytest.warns(LimbworkWarning, match="trial 2 of 2 shows too few"):
        scale_from_motion(figure, [trial, Series(trial.times, ["a"], trial.values[:, :1], "m")])
    with pytest.raises(LimbworkError, match="input"):
        run_scale(model=figure.source, from_motion=path, output=path)


@pytest.mark.parametrize("seen", ["0_1_20_p0", "0_1_26_p0"])
def test_a_real_trial_that_it_never_saw_fits_far_better(reference, call_limbwork, tmp_path, seen):
    inputs = reference / "opensim" / "flesh_p0" / "inputs"
    tasks, (other,) = inputs / "ik_0_1_20_p0.xml", {"0_1_20_p0", "0_1_26_p0"} - {seen}
    call_limbwork(
        f"scale --model {inputs}/Model_Pose2Sim_Body135.osim --tasks {tasks} --mass 64 "
        f"--up-axis z --from-motion {inputs}/{seen}.trc -o out.osim"
    )

    def error(path):
        model = load_model(path)
        markers = read_trial(inputs / f"{other}.trc", model, up_axis="z").markers
        return track(
            model, markers, **task_options(read_task_set(tasks), None, model, [0])
        ).rms.mean()

    assert error(tmp_path / "out.osim") < 0.7 * error(inputs.parent / "expected" / "scaled.osim")

    opensim = pytest.importorskip("opensim")
    theirs, ours = opensim.Model(str(tmp_path / "out.osim")), load_model(tmp_path / "out.osim")
    state = theirs.initSystem()
    points = [each.getLocationInGround(state).to_numpy() for each in theirs.getMarkerSet()]
    rest = ours.expand(ours.reduced().default_q)
    np.testing.assert_allclose(points, marker_positions(ours, rest), atol=1e-6)
    assert theirs.getTotalMass(state) == pytest.approx(64)


def test_a_real_walk_gives_the_legs_and_the_pelvis_that_its_static_trial_gives(reference):
    case = reference / "opensim" / "gait2354"
    inputs, static = case / "inputs", load_model(case / "expected" / "scaled.osim")
    generic = read_osim(
        inputs / "gait2354_simbody.osim", marker_set=inputs / "gait2354_Scale_MarkerSet.xml"
    )
    walk, tasks = (
        read_trial(inputs / "subject01_walk1.trc", static).markers,
        read_task_set(inputs / "ik_walk.xml"),
    )
    model = scale_from_motion(generic, [walk], tasks=tasks).model
    legs = [lengths(each, "tibia_r", "talus_r").sum() for each in (model, static)]
    assert legs[0] == pytest.approx(legs[1], rel=0.02)
    ours, theirs = (
        track(x, walk, **task_options(tasks, None, x, [0])).motion for x in (model, static)
    )
    for name in ("pelvis_tilt", "hip_flexion_r", "knee_angle_r", "ankle_angle_r"):
        assert abs(np.degrees(np.mean(ours[name] - theirs[name]))) < 5


def test_calibrated_with_no_tasks_a_real_subject_still_stands_upright(reference):
    inputs = reference / "opensim" / "flesh_p0" / "inputs"
    static = load_model(inputs.parent / "expected" / "scaled.osim")
    trials = [read_trial(inputs / f"0_1_{n}_p0.trc", static, up_axis="z").markers for n in (26, 20)]
    model = scale_from_motion(read_osim(inputs / "Model_Pose2Sim_Body135.osim"), trials[:1]).model
    options = task_options(read_task_set(inputs / "ik_0_1_20_p0.xml"), None, static, [0])
    ours, theirs = (track(x, trials[1], **options).motion for x in (model, static))
    for name in ("pelvis_tilt", "hip_flexion_r", "hip_flexion_l", "knee_angle_r"):
        assert abs(np.degrees(np.mean(ours[name] - theirs[name]))) < 8
