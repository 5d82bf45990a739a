"""Scaling from the real cases' own setups, against OpenSim's results."""

import dataclasses
import re
import shutil
import warnings

import numpy as np
import pytest

from limbwork import LimbworkWarning, load_model
from limbwork.formats import ScaleSetup, read_markers, read_scale_setup
from limbwork.kinematics import marker_positions
from limbwork.kinetics import read_coordinates
from limbwork.scaling import read_osim, run_scale, scale_model

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

CASES = ["flesh_p0", "flesh_p0_yup", "flesh_p1", "pose2sim_body25b", "gait2354"]


def copied(reference, folder, case):
    for path in (reference / "opensim" / case / "inputs").iterdir():
        shutil.copyfile(path, folder / path.name)
    return reference / "opensim" / case / "expected"


def factors_in(path):
    found = re.findall(r"<scales>(.*?)</scales>.*?<segment>(.*?)</segment>", path.read_text(), re.S)
    return {body: np.array(values.split(), float) for values, body in found}


@pytest.mark.parametrize("case", CASES)
def test_the_scaled_model_is_opensims(reference, tmp_path, opensim, assert_alike, case):
    expected = copied(reference, tmp_path, case)
    result = run_scale(tmp_path / "scale.xml")
    name = "scaled_only.osim" if case == "gait2354" else "scaled.osim"
    assert_alike(tmp_path / name, expected / name)
    written, theirs = (factors_in(each / "scale_factors.xml") for each in (tmp_path, expected))
    for body, factors in result.factors.items():
        np.testing.assert_array_equal(written[body], factors)
        np.testing.assert_allclose(factors, theirs[body], rtol=5e-6)  # it prints six digits
    assert opensim.ScaleSet(str(tmp_path / "scale_factors.xml")).getSize() == len(written)


def test_uneven_factors_give_opensims_inertias(reference, tmp_path, assert_alike):
    expected = copied(reference, tmp_path, "gait2354")
    run_scale(tmp_path / "scale_nonuniform.xml")
    assert_alike(tmp_path / "scaled_nonuniform.osim", expected / "scaled_nonuniform.osim")


def test_markers_are_placed_from_a_pose_no_worse_than_opensims(reference, tmp_path, opensim):
    expected = copied(reference, tmp_path, "gait2354")
    setup = read_scale_setup(tmp_path / "scale.xml")
    placement = dataclasses.replace(setup.placement, marker_output=tmp_path / "markers.xml")
    run_scale(dataclasses.replace(setup, placement=placement))
    unplaced, placed = (
        load_model(expected / "scaled_only.osim"),
        load_model(tmp_path / "scaled.osim"),
    )
    static = read_markers(placement.markers).select(unplaced.marker_names)
    mean = static.values[60:62].mean(axis=0)
    tasks = {each.name: each.weight * each.apply for each in placement.tasks.markers}
    weights = np.array([tasks.get(name, 0) for name in unplaced.marker_names])
    pulls = {each.name: each.weight * each.apply for each in placement.tasks.coordinates}
    pulls = np.array([pulls.get(name, 0) for name in unplaced.coordinate_names])

    def pose_in(folder):
        return read_coordinates(folder / "static_pose.mot", placed).select(placed.coordinate_names)

    def objective(q, points):
        errors = ((marker_positions(unplaced, q) - points) ** 2).sum(axis=1)
        return (weights @ errors / weights.sum() + pulls @ (q - unplaced.default_q) ** 2) / 2

    ours, theirs = pose_in(tmp_path).values[0], pose_in(expected).values[0]
    for points in (mean, static.values[60]):  # OpenSim fits the one frame, but places on the mean
        assert objective(ours, points) <= objective(theirs, points)
    np.testing.assert_allclose(marker_positions(placed, ours), mean, atol=1e-9)
    assert opensim.Model(str(tmp_path / "scaled.osim")).initSystem().getNQ() == 23
    assert opensim.MarkerSet(str(tmp_path / "markers.xml")).getSize() == len(placed.markers)
    assert opensim.Storage(str(tmp_path / "static_pose.mot")).getSize() == 1


@pytest.mark.parametrize("case", ["rajagopal_walk", "arm26"])
def test_wrapped_muscles_scale_as_in_opensim(
    reference, tmp_path, assert_alike, scale_in_opensim, case
):
    generic = read_osim(next((reference / "opensim" / case).glob("inputs/*.osim")))
    generator = np.random.default_rng(0)
    factors = [(x, tuple(generator.uniform(0.85, 1.2, 3))) for x in generic.model.body_names]
    setup = ScaleSetup(factors=tuple(factors), mass=70, preserve_mass_distribution=False)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        scale_model(generic, setup=setup).osim.save(tmp_path / "ours.osim")
    assert {each.message.code for each in caught} <= {"odd-mass"}
    theirs = scale_in_opensim(generic.source, tmp_path / "theirs.osim", factors, 70, False)
    assert_alike(tmp_path / "ours.osim", theirs, lengths=1e-4)


def test_derived_measurements_are_near_those_of_the_published_setup(reference, tmp_path):
    copied(reference, tmp_path, "flesh_p0_yup")
    setup = read_scale_setup(tmp_path / "scale.xml")
    stated, derived = run_scale(setup), run_scale(model=setup.model, markers=setup.markers)
    for body in ("femur_r", "tibia_l", "humerus_r"):
        np.testing.assert_allclose(derived.factors[body], stated.factors[body], rtol=0.06)


def test_a_static_trial_with_another_up_axis_is_named(reference, tmp_path):
    copied(reference, tmp_path, "flesh_p0")
    with pytest.warns(LimbworkWarning, match="--up-axis z"):
        run_scale(tmp_path / "scale.xml")
