"""`limbwork convert` and `limbwork info`."""

import numpy as np
import pytest

from limbwork import Series
from limbwork.formats import read_markers, read_motion, write_markers, write_motion

TIMES = np.arange(10) / 50
POSITIONS = np.arange(1.0, 61).reshape(10, 2, 3)
POSITIONS[3:5, 1] = np.nan
ANGLES = np.column_stack([TIMES + 1, TIMES - 0.5])


@pytest.fixture
def limbwork(call_limbwork):
    """Run a command line in this process, in a folder with a TRC in mm and a MOT in degrees."""
    write_markers("walk.trc", Series(TIMES, ["hip", "knee"], POSITIONS, "mm"))
    write_motion(
        "walk.mot", Series(TIMES, ["knee", "pelvis_tx"], ANGLES, ["rad", "m"]), degrees=True
    )
    return call_limbwork


@pytest.mark.parametrize("suffix", ["trc", "c3d", "csv", "tsv", "npz"])
def test_markers_go_there_and_back(limbwork, suffix):
    assert "warning" not in limbwork(f"convert walk.trc there.{suffix}")
    assert "10 frames of 2 markers" in limbwork(f"convert there.{suffix} back.trc --to mm")
    back = read_markers("back.trc", keep_units=True)
    assert (back.names, back.units[0]) == (("hip", "knee"), "mm")
    np.testing.assert_array_equal(back.times, TIMES)
    np.testing.assert_allclose(back.values, POSITIONS, rtol=1e-7 if suffix == "c3d" else 1e-15)


@pytest.mark.parametrize("suffix", ["mot", "sto", "csv", "tsv", "npz"])
def test_motions_go_there_and_back(limbwork, suffix):
    limbwork(f"convert walk.mot there.{suffix}")
    limbwork(f"convert there.{suffix} back.mot --to degrees")
    back = read_motion("back.mot", keep_units=True)
    assert back.names == ("knee", "pelvis_tx") and back.units[0] == "deg"
    np.testing.assert_allclose(back.values, read_motion("walk.mot", keep_units=True).values)


def test_bare_arrays_are_in_si_and_come_back_with_names_and_a_rate(limbwork):
    assert "NPY keeps no times" in limbwork("convert walk.trc m.npy")
    assert "as angles but pelvis_tx" in limbwork("convert walk.mot q.npy")
    np.testing.assert_allclose(np.load("m.npy"), POSITIONS / 1000)
    np.testing.assert_allclose(np.load("q.npy"), ANGLES)
    assert "bare array of shape (10, 2, 3)" in limbwork("info m.npy")
    limbwork("convert m.npy back.trc --rate 50 --units m --names hip,knee")
    limbwork("convert q.npy back.csv --times walk.trc --names knee,pelvis_tx")
    np.testing.assert_array_equal(read_markers("back.trc").values, read_markers("walk.trc").values)
    np.testing.assert_array_equal(read_motion("back.csv").times, TIMES)


def test_a_model_tells_which_columns_are_angles(limbwork, tmp_path):
    joints = [("pelvis_tx", "revolute", "a", "b"), ("knee", "prismatic", "b", "c")]
    (tmp_path / "odd.urdf").write_text(
        '<robot name="odd"><link name="a"/><link name="b"/><link name="c"/>'
        + "".join(
            f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
            '<limit lower="-9" upper="9" effort="1" velocity="1"/></joint>'
            for name, kind, parent, child in joints
        )
        + "</robot>"
    )
    assert "warning" not in limbwork("convert walk.mot q.csv --model odd.urdf")
    np.testing.assert_allclose(read_motion("q.csv").values, ANGLES * [180 / np.pi, np.pi / 180])


def test_columns_in_degrees_and_in_radians_keep_their_meaning(limbwork, tmp_path):
    (tmp_path / "mixed.csv").write_text("time,hip (deg),knee\n0,180,1\n")
    limbwork("convert mixed.csv mixed.mot")
    np.testing.assert_allclose(read_motion("mixed.mot").values, [[np.pi, 1]])


def test_filled_gaps_are_reported(limbwork):
    output = limbwork("convert walk.trc full.trc --fill-gaps 0.04")
    assert "knee: 2 frames in 1 gap, the longest from 0.06 to 0.08 s" in output
    np.testing.assert_allclose(read_markers("full.trc").values.ravel(), np.arange(1, 61) / 1000)


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ("convert walk.trc out.mot", "this holds markers, unlike a .mot file"),
        ("convert walk.mot out.trc", "this holds a motion, unlike a .trc file"),
        ("convert walk.trc walk.trc", "never overwritten"),
        ("convert walk.trc out.tcr", "Did you mean '.trc'"),
        ("convert walk.trc out.csv --to degrees", "unknown length unit"),
        ("convert walk.mot out.csv --to mm", "degrees or radians"),
        ("convert walk.trc out.csv --rate nan", "rate must be a positive number"),
        ("convert absent.trc out.csv", "absent.trc: can't be read"),
        ("info .", "not a regular file"),
    ],
)
def test_bad_input_is_one_message_and_status_2(limbwork, tmp_path, line, complaint):
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    assert complaint in limbwork(line, status=2)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_info_gives_rate_units_names_and_gaps(limbwork, run_limbwork):
    assert run_limbwork("info", "walk.trc").stdout.splitlines() == [
        "walk.trc: TRC, markers",
        "  frames    10, from 0 to 0.18 s",
        "  rate      50 Hz, from the time column",
        "  units     mm, from the header",
        "  axes      x, y, z as stored",
        "  markers   2: hip, knee",
        "  extent    x 1 to 58, y 2 to 59, z 3 to 60",
        "  gaps      knee: 2 frames in 1 gap, the longest from 0.06 to 0.08 s",
    ]
    output = limbwork("info walk.mot")
    assert "deg (1), not stated (1)" in output and "gaps      none" in output


def test_info_says_how_markers_and_forces_lie_and_what_was_given(limbwork, tmp_path):
    (tmp_path / "leg.csv").write_text(
        "A:a_x,A:a_y,A:a_z,A:b_x,A:b_y,A:b_z\n1,2,3,2,9,4\n1,2,3,2,9,4\n"
    )
    output = limbwork("info leg.csv --rate 50 --units cm")
    for fact in ("50 Hz, as given", "cm, as given", "furthest along y", "subjects  A"):
        assert fact in output
    (tmp_path / "f.csv").write_text("time,force_vx,force_vy,force_vz\n0,5,9,-700\n")
    assert "mostly along -z" in limbwork("info f.csv --kind motion")


def test_info_needs_neither_a_rate_nor_a_unit(limbwork, tmp_path):
    (tmp_path / "paw.csv").write_text("frame,paw_x,paw_y,paw_z\n5,1,2,3\n6,1,2,4\n")
    output = limbwork("info paw.csv")
    assert "CSV, markers" in output and output.count("not stated") == 2
