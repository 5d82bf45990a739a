"""Residual reduction of a simulated walk whose mass, trunk and path were spoiled."""

from dataclasses import replace

import numpy as np
import pytest
import yaml

from limbwork import LimbworkError, Series, load_model
from limbwork.errors import option
from limbwork.formats import read_motion, write_markers, write_motion
from limbwork.kinematics import body_poses, marker_positions
from limbwork.kinetics import joint_forces, reduce_residuals, rms_and_peak
from limbwork.scaling import read_osim, with_masses
from limbwork.study import run_study, write_example
from limbwork.study._example_model import file_text
from limbwork.study._keys import spelling_keys
from limbwork.tools import STEPS, run_adjust, run_id

FEET = ["foot_l", "foot_r"]
MASS_ERROR = 0.1  # kg; a plate counts only over 20 N


def spoiled_model(model, factor=1.03, shift=(0.02, 0, -0.015)):
    def spoiled(body):
        centre = body.center_of_mass + (body.name == "torso") * np.array(shift)
        return replace(
            body, mass=factor * body.mass, inertia=factor * body.inertia, center_of_mass=centre
        )

    return replace(model, bodies=tuple(map(spoiled, model.bodies)))


def spoiled_motion(lab):
    """As if the skin over the pelvis swung: by 3 mm and half a degree, some times a second."""
    motion, errors = lab.motion(), {"tx": (3e-3, 3), "ty": (2e-3, 4), "tz": (3e-3, 2.5)}
    q = motion.values.copy()
    for name, (size, hertz) in (errors | {"tilt": (0.01, 3.5), "list": (0.01, 3)}).items():
        q[:, motion.names.index(f"pelvis_{name}")] += size * np.sin(2 * np.pi * hertz * lab.times)
    return Series(lab.times, motion.names, q, [*map(unit_of, motion.names)])


def unit_of(name):
    return "m" if name in ("pelvis_tx", "pelvis_ty", "pelvis_tz") else "rad"


def solve(lab, model, motion, *plates):
    plates = plates or lab.loads.values()
    return joint_forces(model, motion, loads="auto", load_data=lab.series(*plates))


def test_a_trial_that_is_right_stays_as_it_is(lab, said):
    with said():
        result = reduce_residuals(solve(lab, lab.model, lab.motion()))
    assert abs(result.mass_change) < MASS_ERROR and np.abs(result.trunk_shift).max() < 2e-4
    assert result.markers_moved.values.max() < 3e-4


def test_the_mass_and_the_trunk_are_recovered(lab, said):
    with said():
        result = reduce_residuals(solve(lab, spoiled_model(lab.model), lab.motion()))
    assert result.trunk == "torso"
    assert result.model.total_mass == pytest.approx(lab.model.total_mass, abs=MASS_ERROR)
    assert result.trunk_shift == pytest.approx([-0.02, 0, 0.015], abs=1.5e-3)
    assert result.root_moved.max() < 1e-3


def test_the_path_comes_back_and_the_feet_stay(lab, said):
    truth, motion = lab.motion().values, spoiled_motion(lab)
    measured = Series(lab.times, lab.model.marker_names, marker_positions(lab.model, truth), "m")
    with said():
        before = solve(lab, spoiled_model(lab.model), motion)
        result = reduce_residuals(before, markers=measured)
        after = solve(lab, result.model, result.motion)
    for each, again in (result.force, after.residual_force), (result.moment, after.residual_moment):
        assert each.before.max() > 2 * each.bound > 2 * each.after.max()
        assert again == pytest.approx(each.after, abs=0.01 * each.bound)

    def off(q):
        return rms_and_peak(np.linalg.norm((q - truth)[:, slides], axis=1))[0]

    slides = [motion.names.index(f"pelvis_t{axis}") for axis in "xyz"]
    assert off(result.motion.values) < 0.6 * off(motion.values)
    errors = [rms_and_peak(each.values)[0] for each in result.marker_errors]
    assert errors[1] < 0.9 * errors[0]
    old, new = (body_poses(lab.model, x.values, FEET)[..., :3, 3] for x in (motion, result.motion))
    standing = before.reactions.forces[..., 1] > 200
    assert np.linalg.norm(new - old, axis=2)[standing].max() < 1e-3 < result.root_moved.max() / 3
    moments = [rms_and_peak(x.trajectory.tau[:, 6:] - lab.truth[:, 6:])[0] for x in (before, after)]
    assert moments[1] < 0.7 * moments[0]


def test_the_bounds_are_those_of_hicks(lab):
    result = reduce_residuals(solve(lab, lab.model, lab.motion()))
    push = np.linalg.norm(sum(lab.loads.values())[:, :3], axis=1).max()
    poses = body_poses(lab.model, lab.motion().values)[:, :, 1]
    parts = zip(poses.swapaxes(0, 1), lab.model.bodies, strict=True)
    height = sum(x.mass * (y @ np.append(x.center_of_mass, 1)).mean() for y, x in parts)
    assert result.force.bound == pytest.approx(0.05 * push, rel=0.01)
    assert result.moment.bound == pytest.approx(0.01 * push * height / 70, rel=0.03)


def test_unmeasured_steps_and_gaps_give_no_equation(lab, said):
    motion, model = spoiled_motion(lab), spoiled_model(lab.model)
    motion.values[20:25] = np.nan
    with said("beside-plates", "motion-gaps"):
        before = solve(lab, model, motion, *map(lab.step, (0, 1, 2)))
    with said():
        result = reduce_residuals(before)
    assert (np.isnan(result.force.after) == np.isnan(before.residual_force)).all()
    assert (
        result.force.within and result.moment.within and np.isnan(result.force.after).mean() > 0.5
    )
    assert result.model.total_mass == pytest.approx(lab.model.total_mass, rel=0.005)
    assert (np.isnan(result.motion.values) == np.isnan(motion.values)).all()
    assert np.nanmax(result.root_moved[np.abs(lab.times - 0.9) > 1.3]) < 1e-4


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
@pytest.mark.parametrize("fault", ["mass", "trunk", "sideways", "clock", "point"])
def test_a_fault_is_not_absorbed_in_silence(lab, fault, recwarn):
    model, plates = lab.model, np.array([*lab.loads.values()])
    if fault in ("mass", "trunk"):
        model = spoiled_model(model, *{"mass": (1.1, (0, 0, 0)), "trunk": (1, (0.1, 0, 0))}[fault])
    plates[..., [0, 2]] *= -1 if fault == "sideways" else 1
    plates[..., 3] += 0.04 * (fault == "point")
    plates = np.roll(plates, 80 * (fault == "clock"), axis=1)
    forces = solve(lab, model, lab.motion(), *plates)
    recwarn.clear()
    reduce_residuals(forces)
    code = "residual-remains" if fault == "sideways" else "large-adjustment"
    assert code in {each.message.code for each in recwarn}


def test_a_kept_model_of_the_wrong_mass_is_reported(lab, said):
    forces = solve(lab, spoiled_model(lab.model, 1.09, (0, 0, 0)), lab.motion())
    with said("large-residual", "residual-remains", "large-adjustment") as messages:
        result = reduce_residuals(forces, keep_model=True)
    assert "carry 69.9" in messages["large-residual"] and not result.force.within
    assert result.mass_change == 0 and not result.trunk_shift.any()


@pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")
def test_what_cannot_be_adjusted_is_refused(lab):
    forces = solve(lab, lab.model, lab.motion())
    with pytest.raises(LimbworkError, match="no measured loads"):
        reduce_residuals(joint_forces(lab.model, lab.motion()))
    with pytest.raises(LimbworkError, match="Did you mean 'torso'"):
        reduce_residuals(forces, trunk="torzo")
    late = Series(lab.times + 1, ["x", *lab.model.marker_names[:1]], np.ones((430, 2, 3)))
    with pytest.raises(LimbworkError, match=r"markers have no frames from -1\.3"):
        reduce_residuals(forces, markers=late)


@pytest.fixture
def files(lab, tmp_path):
    (tmp_path / "true.osim").write_text(file_text("figure.osim"))
    osim = read_osim(tmp_path / "true.osim")
    with_masses(osim, 72.0, "torso", np.array([0.02, 0, 0])).save(tmp_path / "model.osim")
    write_motion(tmp_path / "walk.mot", spoiled_motion(lab), degrees=True)
    write_motion(tmp_path / "grf.mot", lab.series(*lab.loads.values()))
    points = marker_positions(lab.model, lab.motion().values)
    write_markers(tmp_path / "walk.trc", Series(lab.times, lab.model.marker_names, points, "m"))
    names = {"model": "model.osim", "motion": "walk.mot", "load_data": "grf.mot"}
    return {key: tmp_path / name for key, name in names.items()}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"cutoff": 8, "order": 4, "time_range": (0.1, 1.9)},
        {"method": "savgol", "window": 15, "fold_couplers": True, "force_cutoff": 9},
    ],
)
def test_plain_id_of_the_files_shows_the_reported_residuals(files, tmp_path, options):
    result = run_adjust(**files, output=tmp_path / "a.mot", **options)
    written = {"model": tmp_path / "a.osim", "motion": tmp_path / "a.mot"}
    hertz = options.get("force_cutoff") or options.get("cutoff", 6)
    again = run_id(**files | written, loads="auto", force_cutoff=hertz)
    assert result.force.within and result.moment.within
    assert again.residual_force == pytest.approx(result.force.after, abs=0.01)
    assert again.residual_moment == pytest.approx(result.moment.after, abs=0.01)
    assert load_model(written["model"]).total_mass == pytest.approx(70, abs=0.3)


def test_frames_that_the_right_mass_shows_to_be_measured_are_adjusted_too(files, tmp_path, said):
    with_masses(read_osim(files["model"]), 77.0, "torso", np.zeros(3)).save(files["model"])
    with said("large-adjustment"):
        options = {"cutoff": 8, "order": 4, "time_range": (0.1, 1.9)}
        result = run_adjust(**files, output=tmp_path / "a.mot", **options)
    assert np.isnan(result.force.before).any() and np.isfinite(result.force.after).all()


def test_the_command_reports_and_keeps_its_inputs(files, call_limbwork):
    line = "adjust --model model.osim --motion walk.mot --load-data grf.mot"
    printed = call_limbwork(f"{line} --markers walk.trc -o a.mot")
    assert printed.count("within the bound") == 2 and "warning" not in printed
    assert "mass: 72.00 → 70." in printed and "marker error: RMS" in printed
    assert "--cutoff -1 --force-cutoff 6" in printed
    assert "poor-fit" in call_limbwork(f"{line} --markers walk.trc --markers-up-axis z -o a.mot")
    assert "model.osim" in call_limbwork(f"{line} -o model.mot", 2)
    assert ".osim" in call_limbwork(f"{line} -o b.mot --model-output b.urdf", 2)
    assert "walk.mot" in call_limbwork("adjust --model model.osim --motion walk.mot -o b.mot", 2)
    assert not [*files["model"].parent.glob("b.*")]


@pytest.mark.slow
def test_a_study_goes_on_from_the_adjusted_files(tmp_path):
    file = write_example(tmp_path / "lab", gait=True)
    keys = yaml.safe_load(file.read_text()) | {"trials": "data/{participant}/fast_{trial}.c3d"}
    keys |= {"exclude": [f"data/P{i}/*" for i in (2, 3, 4)], "whole_trial": False}

    def run(**more):
        file.write_text(yaml.safe_dump(keys | more))
        (trial,) = run_study(file, jobs=1, report=False).trials
        assert trial.status == "ok", trial.reasons
        return trial

    plain = run()
    assert "adjusted" not in plain.files and run(adjust=False).reused
    for more in {}, {"smoothing": "none", "cutoff": 7}:
        trial, before = run(**more), "unadjusted_force_rms_N"
        adjusted = run(adjust=True, **more)
        assert adjusted.figures[before] == pytest.approx(trial.figures["residual_force_rms_N"])
        assert adjusted.figures["residual_force_rms_N"] < 0.5 * adjusted.figures[before]
        assert abs(adjusted.figures["marker_rms_rise_mm"]) < 0.5 < adjusted.figures["whole_cycles"]
        assert run(adjust=True, **more).reused
    unloaded = run(adjust=True, loads=None)
    assert any("not adjusted" in note for note in unloaded.notes)
    assert read_motion(unloaded.files["adjusted"]).values == pytest.approx(
        read_motion(unloaded.files["smoothed"]).values, abs=1e-7
    )
    for more in {"adjust": {"cutoff": 4}}, {"adjust": True, "gait": {"cutoff": 4}}:
        with pytest.raises(LimbworkError, match="cutoff"):
            run(**more)


def test_a_study_names_the_key_that_mends_a_doubt():
    with spelling_keys(next(x for x in STEPS if x.name == "adjust"), ()):
        spelled = [*map(option, ("force_cutoff", "time_range", "trunk"))]
    assert spelled == ["`force_cutoff`", "`id.time_range`", "`trunk`"]
