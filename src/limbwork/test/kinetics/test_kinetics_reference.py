"""Inverse dynamics and smoothing from the real cases' own setups, against OpenSim's results."""

import shutil

import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from limbwork import LimbworkWarning
from limbwork.filters import Filter
from limbwork.formats import read_id_setup, read_motion
from limbwork.kinetics import read_loads, run_id

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

SMOOTHED = [
    ("flesh_p0", "0_1_20_p0"),
    ("flesh_p0", "0_1_26_p0"),
    ("flesh_p0_yup", "0_1_26_p0"),
    ("flesh_p1", "0_1_34_p1"),
    ("pose2sim_body25b", "balancing"),
]
TRIALS = [("arm26", "elbow_flex"), ("gait2354", "walk"), ("rajagopal_walk", "walk"), *SMOOTHED]


def setup_of(reference, folder, case, trial):
    """The case's setup, among its inputs and OpenSim's results of the earlier steps."""
    source = reference / "opensim" / case
    for path in (*source.glob("inputs/*"), *source.glob("expected/*.[mo]*")):
        shutil.copyfile(path, folder / path.name)
    return folder / f"id_{trial}.xml"


def peaks(series):
    return np.maximum(np.abs(series.values).max(axis=0), 1)


@pytest.mark.parametrize(("case", "trial"), TRIALS)
def test_without_a_filter_the_forces_are_opensims(reference, tmp_path, case, trial):
    ours = run_id(setup_of(reference, tmp_path, case, trial), filter=Filter()).forces
    theirs = read_loads(reference / "opensim" / case / "expected" / f"{trial}_id_nofilter.sto")
    assert ours.names == theirs.names
    # OpenSim drops the last row where its stamp was rounded up past the end of the range.
    assert len(ours) - len(theirs) in (0, 1)
    np.testing.assert_allclose(ours.times[: len(theirs)], theirs.times, atol=1e-8)
    assert (np.abs(ours.values[: len(theirs)] - theirs.values) / peaks(theirs)).max() < 1e-6


@pytest.mark.parametrize(("case", "trial"), TRIALS)
def test_filtered_forces_are_opensims_and_fall_on_the_input_times(reference, tmp_path, case, trial):
    setup = read_id_setup(setup_of(reference, tmp_path, case, trial))
    run_id(setup)
    ours = read_loads(tmp_path / f"{trial}_id.sto")
    theirs = read_loads(reference / "opensim" / case / "expected" / f"{trial}_id.sto")
    np.testing.assert_array_equal(ours.times, read_motion(setup.motion).times)
    error = ours.values[5:-5] - CubicSpline(theirs.times, theirs.values)(ours.times[5:-5])
    assert (np.sqrt(np.mean(error**2, axis=0)) / peaks(theirs)).max() < 0.02

    table = pytest.importorskip("opensim").TimeSeriesTable(str(setup.output))
    assert tuple(table.getColumnLabels()) == ours.names
    np.testing.assert_array_equal(table.getMatrix().to_numpy(), ours.values)


def test_a_wrong_up_axis_is_named_and_mended(reference, tmp_path):
    def lumbar(result):
        return np.sqrt(np.mean(result.forces["L5_S1_Flex_Ext_moment"] ** 2))

    setup = setup_of(reference, tmp_path, "flesh_p0", "0_1_26_p0")
    with pytest.warns(LimbworkWarning, match="Give --up-axis z"):
        assert lumbar(run_id(setup)) == pytest.approx(44.4, abs=0.3)
    assert lumbar(run_id(setup, up_axis="z")) == pytest.approx(12.4, abs=0.3)
    assert lumbar(run_id(setup, up_axis="auto")) == pytest.approx(12.4, abs=0.3)


def test_a_sound_gait_trial_runs_without_a_warning(reference, tmp_path, run_limbwork):
    done = run_limbwork("id", setup_of(reference, tmp_path, "gait2354", "walk"))
    assert "warning" not in done.stderr
    assert "root residual force" in done.stdout


def test_a_setups_steps_beside_the_plates_are_opensims_but_said_and_nan_on_request(
    reference, tmp_path
):
    setup = setup_of(reference, tmp_path, "rajagopal_walk", "walk")
    with pytest.warns(LimbworkWarning) as caught:
        kept = run_id(setup)
    assert [each.message.code for each in caught] == ["loads-incomplete"]
    blank = run_id(setup, trust_loads=False)
    times, left = blank.forces.times, blank.forces["ankle_angle_l_moment"]
    assert np.isnan(left[(times < 0.4) | (times > 2.05)]).all()
    np.testing.assert_array_equal(left[50:195], kept.forces["ankle_angle_l_moment"][50:195])
    assert np.isfinite(blank.forces["ankle_angle_r_moment"]).all()
    np.testing.assert_array_equal(blank.residual_force, kept.residual_force)
    assert np.nanmax(kept.residual_force) < 150


@pytest.mark.parametrize(("case", "trial"), SMOOTHED[1::3])
def test_the_savgol_option_reproduces_the_published_smoothing(
    reference, tmp_path, run_limbwork, case, trial
):
    expected = reference / "opensim" / case / "expected"
    run_limbwork("smooth", expected / f"{trial}_ik.mot", tmp_path / "out.mot", "--method", "savgol")
    ours = read_motion(tmp_path / "out.mot", keep_units=True)
    theirs = read_motion(expected / f"{trial}_ik_savgol.mot", keep_units=True)
    assert (ours.names, ours.units) == (theirs.names, theirs.units)
    np.testing.assert_allclose(ours.values, theirs.values, rtol=0, atol=1e-6)
    assert pytest.importorskip("opensim").Storage(str(tmp_path / "out.mot")).isInDegrees()
