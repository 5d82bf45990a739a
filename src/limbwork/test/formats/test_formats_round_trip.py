"""What the writers write reads back equal, and what would not is refused."""

import csv

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from limbwork import LimbworkError, Series
from limbwork.formats import read_markers, read_motion, write_markers, write_motion
from limbwork.formats.recordings import remembering_tables

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

MARKER_SUFFIXES = [".trc", ".csv", ".tsv", ".npz"]
MOTION_SUFFIXES = [".mot", ".sto", ".csv", ".tsv", ".npz"]

AWKWARD = [
    "R.ASIS", "left knee", "Épaule", "膝", "=1+1", "-hip", "+a", "@b", "a,b", "a;b", "<b>&", "1",
    "1e5", "1-2", "NaN", "x", "y", "z", "hip_x", "'q", "q'", "m", "mm", "(a)", "a|b", "#3", "%",
]  # fmt: skip
names = st.lists(st.sampled_from(AWKWARD), min_size=1, max_size=5, unique=True)
numbers = st.floats(allow_infinity=False, allow_nan=False) | st.just(np.nan)


@st.composite
def series(draw, trailing, unit):
    labels, frames = draw(names), draw(st.integers(1, 6))
    values = draw(arrays(np.float64, (frames, len(labels), *trailing), elements=numbers))
    if trailing:
        values[np.isnan(values).any(axis=2)] = np.nan
    times = draw(st.floats(-10, 1e4)) + np.arange(frames) / draw(st.floats(2, 2000))
    return Series(times, labels, values, unit)


def assert_equal(read, written):
    assert read.names == written.names
    np.testing.assert_array_equal(read.times, written.times)
    np.testing.assert_array_equal(read.values, written.values)


@pytest.mark.parametrize("suffix", MARKER_SUFFIXES)
@settings(max_examples=60)
@given(markers=series((3,), "m"))
def test_markers_read_back_to_the_last_bit(tmp_path_factory, suffix, markers):
    path = tmp_path_factory.getbasetemp() / f"markers{suffix}"
    write_markers(path, markers)
    read = read_markers(path, keep_zeros=True)
    assert_equal(read, markers)
    assert read.units == markers.units


@pytest.mark.parametrize("suffix", MOTION_SUFFIXES)
@settings(max_examples=60)
@given(motion=series((), ""))
def test_motions_read_back_to_the_last_bit(tmp_path_factory, suffix, motion):
    path = tmp_path_factory.getbasetemp() / f"motion{suffix}"
    write_motion(path, motion)
    assert_equal(read_motion(path), motion)


@pytest.mark.parametrize("suffix", MOTION_SUFFIXES)
def test_only_angles_are_written_in_degrees(tmp_path, suffix):
    motion = Series([0, 0.1], ["knee", "slide"], [[np.pi, 0.5], [1, 2]], ["rad", "m"])
    write_motion(path := tmp_path / f"motion{suffix}", motion, degrees=True)
    as_written = read_motion(path, angular=["knee"], keep_units=True)
    np.testing.assert_allclose(as_written.values[0], [180, 0.5], rtol=1e-15)
    np.testing.assert_allclose(
        read_motion(path, angular=["knee"]).values, motion.values, rtol=1e-15
    )


@pytest.mark.parametrize("suffix", MARKER_SUFFIXES)
def test_markers_are_written_in_their_own_unit(tmp_path, suffix):
    write_markers(path := tmp_path / f"m{suffix}", Series([0], ["a"], [[[1, 2, 500]]], "mm"))
    np.testing.assert_array_equal(read_markers(path).values, [[[0.001, 0.002, 0.5]]])
    assert read_markers(path, keep_units=True).units == ("mm",)


def test_frame_numbers_stand_in_for_unknown_times(tmp_path):
    markers = Series([7, 8, 10], ["a"], np.ones((3, 1, 3)))
    write_markers(path := tmp_path / "m.csv", markers, as_frames=True)
    assert path.read_text().startswith("frame,a_x,a_y,a_z\n7,1.0,")
    assert_equal(read_markers(path, keep_units=True, require_times=False), markers)
    np.testing.assert_allclose(read_markers(path, rate=10, units="m").times, [0, 0.1, 0.3])
    with pytest.raises(LimbworkError, match="needs times"):
        write_markers(tmp_path / "m.trc", markers, as_frames=True)


def test_a_spreadsheet_sees_no_formula_in_a_name_and_numbers_stay(tmp_path):
    labels = ["=1+1", "+a", "-2+3", "@c", "-22", "1e5", "knee"]
    write_motion(path := tmp_path / "m.csv", Series([0], labels, [range(7)]))
    header = next(csv.reader(path.read_text().splitlines()))
    assert header == ["time", "'=1+1", "'+a", "'-2+3", "'@c", "-22", "1e5", "knee"]
    assert list(read_motion(path).names) == labels
    path.write_text("time,'-22,'1-2,'NaN\n0,1,2,3\n")  # as release 0.1 wrote them
    assert read_motion(path).names == ("-22", "1-2", "NaN")


@pytest.mark.parametrize("labels", [["-22"], ["1", "2", "3", "4"], ["NaN", "1e5"], ["1-2", "true"]])
@pytest.mark.parametrize("as_frames", [False, True])
def test_names_that_are_all_numbers_read_back(tmp_path, labels, as_frames):
    motion = Series([0, 1], labels, np.ones((2, len(labels))))
    write_motion(path := tmp_path / "m.csv", motion, as_frames=as_frames)
    assert_equal(read_motion(path, require_times=False), motion)


@pytest.mark.parametrize(
    ("file", "name", "value", "cause"),
    [
        ("m.mot", "a\tb", 0, "stray characters"),
        ("m.csv", "a\nb", 0, "stray characters"),
        ("m.csv", "", 0, "empty"),
        ("m.sto", "Time", 0, "would not read back"),
        ("m.csv", "knee (deg)", 0, "would not read back"),
        ("m.mot", "a", np.inf, "'a' is infinite at 0 s"),
        ("m.mto", "a", 0, "Did you mean '.(mot|sto)'"),
    ],
)
def test_what_would_not_read_back_is_refused(tmp_path, file, name, value, cause):
    with pytest.raises(LimbworkError, match=cause):
        write_motion(tmp_path / file, Series([0], [name], [[value]]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("frames", [1, 5000])
def test_a_remembered_table_reads_as_its_file_now_is(tmp_path, frames):
    values = np.random.default_rng(0).normal(size=(frames, 3))
    values[0] = 0.125, np.nan, -0.0
    series = Series(np.arange(frames) / 100, ["a", "b", "c"], values)
    with remembering_tables():
        write_motion(path := tmp_path / "a.sto", series)
        for _ in range(2):
            read = read_motion(path).values
            np.testing.assert_array_equal(read, values)
            read[:] = 0
        path.write_text(path.read_text().replace("0.0\t0.125\t", "0.0\t0.375\t"))
        assert read_motion(path).values[0, 0] == 0.375
