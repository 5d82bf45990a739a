"""OpenSim reads what we write, and we read what it reads."""

import numpy as np
import pytest

from limbwork import Series
from limbwork.formats import read_markers, read_motion, write_markers, write_motion

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")


def numbers_of(table):
    """The matrix is only a view, so the table must outlive it."""
    return table.getMatrix().to_numpy()


def test_opensim_reads_our_trc(opensim, tmp_path):
    values = np.random.default_rng(0).normal(size=(5, 2, 3)) * [1, 1e-7, 1e3]
    values[2, 1] = np.nan
    markers = Series(np.arange(5) / 60, ["R.ASIS", "left knee"], values, "m")
    write_markers(path := tmp_path / "m.trc", markers)
    table = opensim.TimeSeriesTableVec3(str(path))
    assert table.getColumnLabels() == markers.names
    np.testing.assert_array_equal(table.getIndependentColumn(), markers.times)
    np.testing.assert_array_equal(numbers_of(table.flatten()), values.reshape(5, 6))
    assert opensim.MarkerData(str(path)).getNumFrames() == 5


@pytest.mark.parametrize("degrees", [False, True])
def test_opensim_reads_our_motion(opensim, tmp_path, degrees):
    motion = Series([0, 0.5], ["knee", "slide"], [[1, 2], [np.nan, 4]], ["rad", "m"])
    write_motion(path := tmp_path / "m.mot", motion, degrees=degrees)
    assert opensim.Storage(str(path)).isInDegrees() == degrees
    read = numbers_of(opensim.TimeSeriesTable(str(path)))
    np.testing.assert_allclose(read, [[np.degrees(1) if degrees else 1, 2], [np.nan, 4]])


def test_real_marker_files_give_opensims_numbers(opensim, reference):
    paths = [
        p for p in sorted(reference.glob("opensim/*/inputs/*.trc")) if "original" not in p.name
    ]
    assert len(paths) > 10
    for path in paths:
        ours, table = read_markers(path, keep_units=True), opensim.TimeSeriesTableVec3(str(path))
        assert ours.names == table.getColumnLabels()
        assert ours.units[0] == table.getTableMetaDataAsString("Units").strip()
        np.testing.assert_array_equal(ours.times, table.getIndependentColumn())
        theirs = numbers_of(table.flatten())
        np.testing.assert_array_equal(ours.values.reshape(theirs.shape), theirs)


def test_real_motion_files_give_numpys_numbers(reference):
    paths = sorted([*reference.glob("opensim/*/*/*.mot"), *reference.glob("opensim/*/*/*.sto")])
    assert len(paths) > 50
    for path in paths:
        lines = path.read_text().splitlines()
        at = [line.strip() for line in lines].index("endheader") + 1
        ours = read_motion(path, keep_units=True)
        assert ["time", *ours.names] == lines[at].split()
        expected = np.loadtxt(lines[at + 1 :], ndmin=2)
        np.testing.assert_array_equal(np.column_stack([ours.times, ours.values]), expected)


def test_blank_gaps_that_opensim_refuses_equal_their_nan_twin(reference):
    folder = reference / "opensim/flesh_p1/inputs"
    blank, twin = (read_markers(folder / f"0_1_34_p1{end}.trc") for end in ("_original", ""))
    assert np.isnan(twin.values).any() and blank.names == twin.names
    np.testing.assert_array_equal(blank.values, twin.values)
    np.testing.assert_array_equal(blank.times, twin.times)
