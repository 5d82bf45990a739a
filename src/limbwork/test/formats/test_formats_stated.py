"""Axes, units, rates and times, as plain tables and OpenSim's results state them."""

import numpy as np
import pytest
from test_formats_exports import FOLDER, WALK, assert_the_walk, text_of

from limbwork import LimbworkError, LimbworkWarning, Series
from limbwork.formats import read_markers, read_motion, write_motion
from limbwork.formats.recordings import peek

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

ROWS = text_of("axes_joined.csv").split("\n", 1)[1]
UNTIMED = "".join(row.split(",", 1)[1] for row in ROWS.splitlines(keepends=True))
PLAIN = "hip_x,hip_y,hip_z,knee_x,knee_y,knee_z\n"


@pytest.mark.parametrize(
    "name",
    ["axes_joined.csv", "title_matlab.csv", "opensim_flattened.sto", "stated_units.sto"],
)
def test_tables_of_markers_need_no_options(name):
    assert_the_walk(read_markers(FOLDER / name), WALK)
    assert peek(FOLDER / name)[1] == ("markers",)


@pytest.mark.parametrize("form", ["{}{}", "{}[{}]", "{} ({})", "{}/{}", "{}_p{}", "{}{}_mm"])
def test_every_spelling_of_an_axis_alone_and_beside_another(save, form):
    for first in (form, "{}_{}"):
        headings = [first.format("hip", x) for x in "xyz"] + [form.format("knee", x) for x in "XYZ"]
        assert_the_walk(read_markers(save(f"time,{','.join(headings)}\n{ROWS}"), units="mm"), WALK)


def test_numbered_axes_are_named_as_a_bare_arrays_markers():
    path = FOLDER / "axes_numbered.csv"
    assert_the_walk(read_markers(path), WALK, names=("marker_1", "marker_2"))
    assert_the_walk(read_markers(path, names=["hip", "knee"]), WALK)


@pytest.mark.parametrize("stem", ["Pelvis_Rot", "hip_v", "F", "hip_O", "ground_force_p", "hipAcc"])
def test_other_triples_are_no_markers(save, stem):
    path = save(f"time,hip_x,hip_y,hip_z,{stem}x,{stem}y,{stem}z\n{ROWS}")
    assert read_markers(path, units="mm").names == ("hip",)


def test_a_triple_with_no_unit_beside_markers_is_left_out_and_said(save):
    with pytest.warns(LimbworkWarning, match="of knee have no unit"):
        markers = read_markers(save(f"time,hip_x_mm,hip_y_mm,hip_z_mm,kneeX,kneeY,kneeZ\n{ROWS}"))
    assert markers.names == ("hip",)


@pytest.mark.parametrize(
    "title",
    [
        "# units: mm, rate: 100 Hz",
        "Units,mm\nFrequency,100",
        "% fps=100\n% unit = millimetres",
        "Marker positions (mm), sampled at 100 Hz",
        "All values are in mm.\nSampling rate (Hz): 100\nCutoff frequency: 6\nHeart rate: 80",
        "Leg length (cm): 90\nLength units: mm\nMarker size: 1 cm\nFrame Rate = 0.1 kHz",
    ],
)
def test_a_title_states_the_unit_and_the_rate(save, title):
    assert_the_walk(read_markers(save(f"{title}\n{PLAIN}{UNTIMED}")), WALK)


@pytest.mark.parametrize(
    "title", ["Height in cm: 180", "Units: mm\nUnits: m", "Data of subject m", "Marker size 14 mm"]
)
def test_a_title_that_settles_no_unit_leaves_it_to_the_user(save, title):
    path = save(f"{title}\ntime,{PLAIN}{ROWS}")
    with pytest.raises(LimbworkError, match="no length unit is stated"):
        read_markers(path)
    assert_the_walk(read_markers(path, units="mm"), WALK)


@pytest.mark.parametrize(
    "head",
    [
        "# units: degrees\ntime,knee,pelvis_tx",
        "time,knee,pelvis_tx\n# Angles in deg",
        "Joint angles (°)\ntime,knee,pelvis_tx",
        "inDegrees=yes\ntime,knee,pelvis_tx",
        "time,knee_deg,pelvis_tx",
        "time,knee Degrees,pelvis_tx",
        "time,knee°,pelvis_tx",
    ],
)
def test_degrees_are_stated_in_many_ways(save, head):
    path = save(f"{head}\n0,90,2\n")
    for motion in (read_motion(path), read_motion(path, angular=["knee"])):
        assert motion.names == ("knee", "pelvis_tx")
        np.testing.assert_allclose(motion.values, [[np.pi / 2, 2]])


def test_angles_and_lengths_are_stated_together(save):
    motion = read_motion(save("# angles in degrees, lengths in mm\ntime,knee,pelvis_tx\n0,90,2\n"))
    np.testing.assert_allclose(motion.values, [[np.pi / 2, 0.002]])


def test_a_stated_length_is_never_put_on_forces_nor_dropped_in_silence(save):
    for title, force in (("Units: mm", "F"), ("Units: N, mm", "f1")):
        headings = ",".join(f"{name}_{axis}" for name in (force, "cop") for axis in "xyz")
        loads = read_motion(save(f"{title}\ntime,{headings}\n0,1,2,3,4,5,6\n"))
        np.testing.assert_allclose(loads.values, [[1, 2, 3, 0.004, 0.005, 0.006]])
    with pytest.warns(LimbworkWarning, match=r"line 1: this states mm.* 'name \(mm\)'"):
        read_motion(save("Units: mm\ntime,slide\n0,1\n"))
    assert read_motion(save("Units: mm\ntime,slide (mm)\n0,1\n"))["slide"] == 0.001


def test_other_talk_of_degrees_changes_nothing(save):
    table = "\ntime,knee\n0,1\n"
    for title in ("# 3 degrees of freedom", "Data from a slope of 10 degrees", "# units: rad"):
        assert read_motion(save(title + table))["knee"] == 1
    with pytest.warns(LimbworkWarning, match="line 1: this speaks of degrees"):
        assert read_motion(save("# converted from degrees" + table))["knee"] == 1


def test_a_name_that_only_ends_like_a_unit_is_kept(save, tmp_path):
    path = save("time,knee_deg,vas_in,hip_rad,wrist_deg_s\n0,1,1,1,180\n")
    motion = read_motion(path, names=["knee_deg", "hip"])
    assert motion.names == ("knee_deg", "vas_in", "hip", "wrist")
    np.testing.assert_allclose(motion.values, [[1, 1, 1, np.pi]])
    write_motion(path := tmp_path / "a.csv", Series([0], ["knee_deg"], [[1]], "rad"))
    assert read_motion(path)["knee_deg"] == 1


@pytest.mark.parametrize(("title", "per"), [("Positions", ""), ("Velocities", "/s")])
def test_body_kinematics_are_lengths_and_angles(save, title, per):
    motion = read_motion(save(text_of("body_kinematics.sto").replace("Positions", title)))
    np.testing.assert_allclose(motion.values[:, :3], WALK[:, 0])
    np.testing.assert_allclose(motion.values[0, 3:], np.radians([10, 20, 30]))
    assert motion.units[2:4] == (f"m{per}", f"rad{per}")


def test_old_states_in_degrees_keep_their_muscles(save):
    path = save("inDegrees=yes\nendheader\ntime\tknee\tsoleus.activation\n0\t180\t0.5\n", "a.mot")
    np.testing.assert_allclose(read_motion(path).values, [[np.pi, 0.5]])


def test_a_table_that_opensim_flattens_as_we_advise(tmp_path):
    opensim = pytest.importorskip("opensim")
    from limbwork.formats import write_markers

    trc, sto = str(tmp_path / "a.trc"), str(tmp_path / "a.sto")
    write_markers(trc, Series(np.arange(5) / 100, ["hip", "knee"], 1000 * WALK, "mm"))
    opensim.STOFileAdapterVec3.write(opensim.TimeSeriesTableVec3(trc), sto)
    with pytest.raises(LimbworkError, match="flatten the table"):
        read_markers(sto)
    opensim.STOFileAdapter.write(opensim.TimeSeriesTableVec3(trc).flatten(), sto)
    assert_the_walk(read_markers(sto), WALK)


def test_a_time_that_an_integrator_repeats_keeps_its_last_row():
    with pytest.warns(LimbworkWarning, match="line 13: times repeat"):
        motion = read_motion(FOLDER / "short_last_step.sto")
    assert motion.times.tolist() == [0.5, 0.5004, 0.5014, 0.5024, 0.503]
    assert motion.values[-1].tolist() == [13, -5.00000002]


def test_a_last_step_of_next_to_nothing_counts_as_a_repeat(save):
    rows = "0\t1\n1.5\t2\n2.9999999999999991\t3\n3\t4\n"
    with pytest.warns(LimbworkWarning, match="times repeat"):
        motion = read_motion(save(f"version=1\nendheader\ntime\ta\n{rows}"))
    assert motion["a"].tolist() == [1, 2, 4]


@pytest.mark.parametrize("header", ["", "version=1\nendheader\n"])
def test_a_rate_is_advised_only_for_times_that_are_rounded(save, header):
    exact = np.arange(50) / 120
    path = save(header + "time\ta\n" + "".join(f"{t:.2f}\t{t}\n" for t in exact))
    with pytest.raises(LimbworkError, match="only rounded, so give --rate"):
        read_motion(path)
    np.testing.assert_allclose(read_motion(path, rate=120).times, exact)
    path = save(header + "time\ta\n0\t1\n0.01\t2\n0.05\t3\n0.03\t4\n")
    with pytest.raises(LimbworkError, match=r"sort the rows and delete repeats$"):
        read_motion(path)
    with pytest.warns(LimbworkWarning, match="moves the file's times by 0.03 s"):
        read_motion(path, rate=100)
