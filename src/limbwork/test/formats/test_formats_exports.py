"""What capture systems export as text reads right, or is refused with a remedy that works."""

from pathlib import Path

import numpy as np
import pytest
from test_formats_as_saved import CHANGES

from limbwork import LimbworkError, LimbworkWarning
from limbwork.formats import read_markers, read_motion
from limbwork.kinetics import read_loads

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

FOLDER = Path(__file__).parent / "exports"
STEPS = np.arange(5)[:, None, None]
WALK = [[0.1, 0.2, 0.9], [0.15, 0.21, 0.5]] + STEPS * [[0.01, 0.001, -0.002], [0.02, 0.001, 0.003]]
GAPPED = WALK.copy()
GAPPED[2, 1] = np.nan
UNSTATED = {"rate": 100, "units": "mm"}
MARKER_FILES = {
    "nexus_cropped.csv": {},
    "nexus_sections.csv": {},
    "motive_markers.csv": {},
    "motive_rigid_body.csv": {},
    "qualisys_bare.tsv": {},
    "qualisys_headed.tsv": {},
    "visual3d.txt": {},
    "visual3d_no_time.txt": {"rate": 100},
    "optotrak_sentinel.csv": {},
    "optotrak_stated.csv": {},
    "cortex_unnamed.trc": {},
    "freemocap_long.csv": UNSTATED,
}


def text_of(name):
    return (FOLDER / name).read_text()


def assert_the_walk(markers, expected=GAPPED, start=0.0, names=("hip", "knee")):
    assert markers.names == names
    np.testing.assert_allclose(markers.times, start + np.arange(5) / 100, atol=1e-12)
    np.testing.assert_allclose(markers.values, expected, atol=1e-12)


def start_of(name):
    return 2.5 * (name == "nexus_cropped.csv")


@pytest.mark.parametrize("name", MARKER_FILES)
def test_markers_as_exported_and_with_their_own_rate_and_unit_given(name):
    assert_the_walk(read_markers(FOLDER / name, **MARKER_FILES[name]), start=start_of(name))
    unit = read_markers(FOLDER / name, **MARKER_FILES[name], keep_units=True).units[0]
    assert_the_walk(read_markers(FOLDER / name, rate=100, units=unit), start=start_of(name))


@pytest.mark.parametrize(
    "change",
    [
        "CRLF",
        "CR CR LF",
        "BOM",
        "UTF-16",
        "no last line end",
        "blank rows",
        "a title",
        "upper case",
        "trailing tabs",
        "Excel",
        "Excel in German",
        "semicolons",
    ],
)
def test_exports_as_people_save_them_again(save, change):
    for name, options in MARKER_FILES.items():
        text = text_of(name)
        text = text.replace(",", "\t") if name.endswith(".csv") else text
        markers = read_markers(save(CHANGES[change](text)), names=["hip", "knee"], **options)
        assert_the_walk(markers, start=start_of(name))


@pytest.mark.parametrize("name", ["visual3d_no_time.txt", "freemocap_long.csv"])
def test_what_an_export_does_not_state_is_asked_for(name):
    with pytest.raises(LimbworkError, match=r"give --(rate|units)"):
        read_markers(FOLDER / name)


def test_flags_that_contradict_an_export_are_reported():
    with pytest.warns(LimbworkWarning) as caught:
        read_markers(FOLDER / "optotrak_stated.csv", units="m", rate=50)
    assert {each.message.code for each in caught} == {"units-given", "rate-given"}


@pytest.mark.parametrize("name", ["nexus_devices.csv", "nexus_sections.csv"])
def test_nexus_devices_keep_every_sub_frame(name):
    for devices in (read_motion(FOLDER / name), read_motion(FOLDER / name, rate=200)):
        np.testing.assert_allclose(devices.times, np.arange(10) / 200)
        push = -600.0 - 10 * np.arange(10)[:, None]
        expected = push * [0, 0, 1, 0.02, -0.01, 0, 0, 0, 0] + [0, 0, 0, 0, 0, 0, 0.01, 0.02, 0]
        np.testing.assert_allclose(devices.values, expected)
        assert devices.units[::3] == ("N", "N*m", "m")


def test_nexus_angles_are_a_section_and_no_markers():
    path = FOLDER / "nexus_sections.csv"
    for options in ({"section": "model outputs"}, {"angular": ["KneeAngles_X"]}):
        angles = read_motion(path, **options)
        np.testing.assert_allclose(np.degrees(angles.values), [[10 + i, 2, 3] for i in range(5)])
    assert angles.names[0] == "KneeAngles_X"
    with pytest.raises(LimbworkError, match="holds no markers"):
        read_markers(path, section="Model Outputs")
    with pytest.raises(LimbworkError, match=r"unknown section 'Device'\. Did you mean 'Devices'"):
        read_motion(path, section="Device")
    with pytest.raises(LimbworkError, match="no section Trajectories"):
        read_markers(FOLDER / "nexus_devices.csv")


def test_nexus_sections_are_found_far_down_and_errors_keep_their_line(save):
    head = text_of("nexus_devices.csv").split("1,0,")[0]
    rows = "".join(f"{251 + i // 2},{i % 2}{',123.4567' * 9}\n" for i in range(30_000))
    events = "Events\n100\nSubject,Context,Name,Time (s),Description\nPat,Left,Strike,2.6,\n\n"
    text = f"{events}{head}{rows}\n{text_of('nexus_cropped.csv')}"
    assert_the_walk(read_markers(save(text)), start=2.5)
    np.testing.assert_allclose(read_motion(save(text)).times, 2.5 + np.arange(30_000) / 200)
    with pytest.raises(LimbworkError, match=r"line 30018, column 3 \(Pat:hip_X\): '11O'"):
        read_markers(save(text.replace("252,0,110", "252,0,11O")))


def test_nexus_velocities_are_passed_over(save):
    text = "Trajectories\n100\n,,Pat:hip,,,,,\nFrame,Sub Frame,X,Y,Z,X',Y',Z'\n"
    markers = read_markers(save(f"{text},,mm,mm,mm,mm/s,mm/s,mm/s\n1,0,1,2,3,4,5,6\n"))
    np.testing.assert_allclose(markers.values, [[[0.001, 0.002, 0.003]]])


def test_nexus_sections_with_no_columns_are_passed_over(save):
    empty = "Devices\n1000\n\nFrame,Sub Frame\n\n"
    moments = "Model Outputs\n100\n,,Pat:Knee\nFrame,Sub Frame,X\n,,N.mm/kg\n1,0,500\n\n"
    path = save(empty + moments + text_of("nexus_cropped.csv"))
    assert_the_walk(read_markers(path), start=2.5)
    motion = read_motion(path)
    assert motion.units == ("N*m/kg",) and motion.values.tolist() == [[0.5]]
    with pytest.raises(LimbworkError, match="no data in any of the sections"):
        read_motion(save(empty))


def test_vicon_trackers_objects_keep_their_names_and_clock(save):
    head = "Objects\n100\n,,box:box,,,,,,\nFrame,Sub Frame,RX,RY,RZ,TX,TY,TZ\n"
    text = f"{head},,rad,rad,rad,mm,mm,mm\n251,0,0.1,0.2,0.3,4,5,6\n"
    for path in (save(text), save(f"{text_of('nexus_cropped.csv')}\n{text}", "both.csv")):
        pose = read_motion(path)
        assert pose.times.tolist() == [2.5] and pose["box:box_TZ"] == pytest.approx(0.006)
    assert_the_walk(read_markers(path), start=2.5)


def test_vicons_graphs_have_their_names_above_the_axes(save):
    assert_the_walk(read_markers(FOLDER / "vicon_graph.csv", rate=100))
    assert read_motion(save("Subject,Pat\ntime,tx,ty,tz\n0,1,2,3\n")).names == ("tx", "ty", "tz")


def test_nexus_plates_as_loads_are_what_the_ground_does(save):
    force, point, torque = np.array([20, -30, 600]), np.array([0.21, 0.32, 0]), [0, 0, 1.5]
    moment = np.cross(point - [0.2, 0.3, 0], force) + torque  # about the plate's centre
    head = text_of("nexus_devices.csv").split("1,0,")[0]

    def exported(force):
        return save(f"{head}1,0,{','.join(map(str, [*force, *-1e3 * moment, *1e3 * point]))}\n")

    loads = read_loads(exported(-force))
    assert loads.names[::3] == ("ground_force_1_vx", "ground_force_1_px", "ground_torque_1_x")
    np.testing.assert_allclose(loads.values, [[*force, *point, *torque]], atol=1e-12)
    with pytest.raises(LimbworkError, match="not the lab's axes"):
        read_loads(exported(force))


def test_motive_gives_fitted_positions_only_when_asked(save):
    text = text_of("motive_rigid_body.csv")
    path = save("\n".join(",".join(line.split(",")[:18]) for line in text.split("\n")[2:]))
    path = save(text.split("\n")[0] + "\n\n" + path.read_text())
    with pytest.raises(LimbworkError, match=r"line 3: .* no measured markers.* --section"):
        read_markers(path)
    assert_the_walk(read_markers(path, section="Rigid Body Marker"), WALK + 0.001)
    pose = read_motion(path)
    assert pose.names[3:5] == ("Leg_Rw", "Leg_X") and pose["Leg_X"][0] == 0.125


def test_motive_with_unlabelled_markers_or_less_header(save):
    text = text_of("motive_markers.csv")
    assert read_markers(save(text.replace("Leg:knee", "Unlabeled 1024"))).names == ("hip",)
    assert_the_walk(read_markers(save(text.replace(",Type", ",").replace(",Name,", ",,"))))
    assert_the_walk(read_markers(save(text.split("\n", 2)[2]), units="cm"))
    with pytest.raises(LimbworkError, match="line 4: the row above calls every marker 'position'"):
        read_markers(save(text.split("\n", 3)[3]), units="cm")


def test_motive_that_is_cut_short_or_has_local_bones_is_refused(save):
    text = text_of("motive_markers.csv")
    longer = text.replace("Total Exported Frames,5", "Total Exported Frames,9")
    with pytest.raises(LimbworkError, match="stops inside row 5 of 9"):
        read_markers(save(longer.rstrip()[:-3]))
    bones = text.replace(",Marker", ",Bone")
    assert_the_walk(read_markers(save(bones), section="Bone"))
    with pytest.raises(LimbworkError, match=r"line 1: .* relative to their parents"):
        read_markers(save(bones.replace("Global", "Local")), section="Bone")


def test_qualisys_first_row_may_start_with_the_word_for_hidden(save):
    head, rows = text_of("qualisys_bare.tsv").split("knee\n")
    expected = GAPPED.copy()
    expected[0, 0] = np.nan
    rows = "NO_DATA\t" * 3 + rows.split("\t", 3)[3]
    assert_the_walk(read_markers(save(f"{head}knee\n{rows}")), expected)


def test_qualisys_plates_have_keys_that_end_like_headings():
    loads = read_motion(FOLDER / "qualisys_force.tsv")
    np.testing.assert_allclose(loads.values, [[1, 2, 600, 4, 5, 6, 0.07, 0.08, 0]] * 2)
    np.testing.assert_allclose(loads.times, [0, 0.005])


def test_qualisys_rigid_bodies_are_a_motion(save):
    poses, seen = read_motion(FOLDER / "qualisys_bodies.tsv"), [0.1, 0.2, 0.9, 0, 0, np.pi / 2]
    assert poses.names[5:7] == ("thigh_Yaw", "shank_X")
    np.testing.assert_allclose(poses.values, [seen + seen, seen + [np.nan] * 6])
    with pytest.raises(LimbworkError, match=r"line 7: .* from 'shank X' to"):
        read_motion(save(text_of("qualisys_bodies.tsv").replace("shank X", "X")))


def test_qualisys_with_each_choice_of_columns(save):
    head, rows = text_of("qualisys_bare.tsv").split("knee\n")
    cells = [row.split("\t") for row in rows.splitlines()]
    timed = [[str(i + 1), str(i / 100), *row] for i, row in enumerate(cells)]
    typed = [[*row[:5], "Measured", *row[5:], "Gap-filled"] for row in timed]
    worded = [["EMPTY" if cell == "0.000" else cell for cell in row] for row in cells]
    for table in (timed, typed, worded, [[*row[:2], "13:00:00:01", *row[2:]] for row in timed]):
        text = "".join("\t".join(row) + "\n" for row in table)
        assert_the_walk(read_markers(save(f"{head}knee\n{text}")))
    assert not read_markers(FOLDER / "qualisys_bare.tsv", keep_zeros=True)["knee"][2].any()
    with pytest.raises(LimbworkError, match="line 11: 6 columns don't fit the 3 of MARKER_NAMES"):
        read_markers(save(f"{head}knee\ttoe\n{rows}"))


def test_qualisys_angles_and_forces_have_their_units(save):
    head = "NO_OF_{}\t1\nFREQUENCY\t100\nDATA_INCLUDED\t{}\n"
    angles = read_motion(
        save(head.format("FRAMES", "Angle") + "\nFrame\tTime\tknee\t\n1\t0\t180\n")
    )
    assert angles["knee"] == pytest.approx(np.pi)
    path = save(head.format("SAMPLES", "Force") + "1\t2\t600\t4\t5\t6\t70\t80\t0\n")
    np.testing.assert_allclose(read_motion(path).values, [[1, 2, 600, 4, 5, 6, 0.07, 0.08, 0]])
    with pytest.raises(LimbworkError, match="C3D"):
        read_loads(path)


def visual3d(*columns):
    """Each column is its file, signal, type, folder and component, and then its values."""
    count = max(map(len, columns)) - 5
    columns = [["", "", "", "", "ITEM", *range(1, count + 1)], *columns]
    rows = zip(*([*each, *[""] * (count + 5 - len(each))] for each in columns), strict=True)
    return "".join("\t".join(map(str, row)) + "\n" for row in rows)


def signal(file, name, kind, folder, values, axes="XYZ"):
    return [[file, name, kind, folder, axis, *values] for axis in axes]


@pytest.mark.parametrize(
    ("other", "section"),
    [((r"C:\data\b.c3d", "ORIGINAL"), "b"), (("a.c3d", "PROCESSED"), "processed")],
)
def test_visual3d_trials_and_folders_side_by_side_need_choosing(save, other, section):
    first = signal("a.c3d", "hip", "TARGET", "ORIGINAL", [1, 2, 3])
    path = save(visual3d(*first, *signal(other[0], "hip", "TARGET", other[1], [4, 5], "012")))
    with pytest.raises(LimbworkError, match=r"line 1: .* several trials.* --section"):
        read_markers(path, rate=100)
    np.testing.assert_array_equal(
        read_markers(path, rate=100, section=section)["hip"][:, 2], [4, 5]
    )


def test_visual3d_signals_have_their_own_clocks_and_units(save):
    path = save(
        visual3d(
            *signal("a", "TIME", "FRAME_NUMBERS", "ORIGINAL", [0, 0.01], "X"),
            *signal("a", "ANALOGTIME", "FRAME_NUMBERS", "ORIGINAL", [0, 0.005, 0.01, 0.015], "X"),
            *signal("a", "hip", "TARGET", "ORIGINAL", [1, 2]),
            *signal("a", "RKneeAngle", "LINK_MODEL_BASED", "ORIGINAL", [90, 180]),
            *signal("a", "FP1", "FORCE", "ORIGINAL", [1, 2, 3, 4]),
        )
    )
    assert read_markers(path).values.shape == (2, 1, 3)
    angles, loads = read_motion(path, section="TIME"), read_loads(path)
    np.testing.assert_allclose(angles["RKneeAngle_Y"], [np.pi / 2, np.pi])
    assert loads.rate == pytest.approx(200) and loads["FP1_FORCE_Z"].tolist() == [1, 2, 3, 4]


def test_visual3d_angles_are_degrees_under_any_name_that_a_model_knows(save):
    kind = "LINK_MODEL_BASED", "ORIGINAL"
    columns = (*signal("a", "knee", *kind, [1.8], "X"), *signal("a", "lift", *kind, [0.9], "X"))
    motion = read_motion(save(visual3d(*columns)), rate=100, angular=["knee"])
    np.testing.assert_allclose(motion.values, [[np.pi / 100, 0.9]])


def test_cortex_forces_are_ground_reactions_whichever_axis_is_up(save):
    j = np.arange(5)[:, None]
    first = [20, -30, 600, 0.25, 0.4, 0, 0, 0, 1.5] + j * [0, 0, 10, 0.001, 0, 0, 0, 0, 0]
    for loads in (read_motion(FOLDER / "cortex.forces", rate=r) for r in (None, 200)):
        np.testing.assert_allclose(loads.times, np.arange(5) / 200)
        np.testing.assert_allclose(loads.values[:, :9], first)
        np.testing.assert_allclose(loads.values[0, 9:], [0, 0, 0, 0.85, 0.3, 0, 0, 0, 0])
    y_up = read_loads(save(text_of("cortex.forces").replace("-30.00", "3000")))
    np.testing.assert_allclose(y_up.values[0, 6:9], [0, 1.5, 0])
    with pytest.raises(LimbworkError, match="holds no markers"):
        read_markers(FOLDER / "cortex.forces", units="mm")
    with pytest.raises(LimbworkError, match="raw counts"):
        read_motion(save("File_Type:\tAnalog R/C ASCII\nName\tf1x\nRate\t1000\n0.0\t30\n"))


def test_cortex_rows_that_end_early_or_hold_its_mark_for_hidden(save):
    text = text_of("cortex_unnamed.trc")
    hidden = "\t\t\t\t" + "700.00000\t20.00000\t30.00000\t" * 2
    assert_the_walk(read_markers(save(text.replace(hidden, "\t9999999.0" * 3))))
    with pytest.warns(LimbworkWarning, match="line 9: rows end early"):
        assert_the_walk(read_markers(save(text.replace(hidden, ""))))


def test_a_long_table_in_any_order_with_other_models_and_types(save):
    head, *rows = text_of("freemocap_long.csv").splitlines()
    rigid = [row.replace("3d_xyz", "rigid_3d_xyz").replace(",1", ",7") for row in rows]
    hands = [f"0,wrist,1,2,3,mediapipe.{side}_hand,3d_xyz," for side in ("left", "right")]
    shuffled = [*rows[:2], *rows[:5:-1], *rows[2:5]]  # the hidden knee has no row
    path = save("\n".join([head.replace("type", "trajectory"), *shuffled, *rigid, *hands]))
    markers = read_markers(path, **UNSTATED)
    assert markers.names[2:] == ("left_hand_wrist", "right_hand_wrist")
    assert_the_walk(markers.select(["hip", "knee"]))
    assert read_markers(path, **UNSTATED, section="rigid_3d_xyz")["hip"][0, 0] == 0.7
    with pytest.raises(LimbworkError, match="line 12: this keypoint has a row in this frame"):
        read_markers(save("\n".join([head, *rows, rows[3]])), **UNSTATED)


def test_a_time_column_that_was_never_filled_in_is_none(save):
    head = "timestamp,hip_x,hip_y,hip_z\n"
    path = save(head + ",,,\n,1,2,3\n,,,\n,4,5,6\n")
    with pytest.raises(LimbworkError, match="give --rate"):
        read_markers(path, units="mm")
    markers = read_markers(path, **UNSTATED)
    np.testing.assert_allclose(markers.times, np.arange(4) / 100)
    np.testing.assert_allclose(markers["hip"][:, 0], [np.nan, 0.001, np.nan, 0.004])


@pytest.mark.parametrize(("unit", "step"), [("ms", 10), ("us", 10**4), ("ns", 10**7)])
def test_the_unit_that_is_advised_for_long_steps_gives_the_rate(save, unit, step):
    rows = f",keypoint,x,y,z\n0,hip,1,2,3\n{step},hip,1,2,3\n"
    with pytest.warns(LimbworkWarning, match=rf"'time \({unit}\)'"):
        read_markers(save(f"timestamp{rows}"), units="mm")
    assert read_markers(save(f"time ({unit}){rows}"), units="mm").rate == pytest.approx(100)


def test_opensims_prose_about_degrees_is_doubted_only_where_there_are_angles(save):
    head = "version=1\ninDegrees=no\nAngles are in degrees.\nendheader\n"
    assert read_motion(save(f"ActuatorForces\n{head}time\tknee\n0\t90\n"))["knee"] == 90
    path = save(f"Positions\n{head}time\tthigh_X\tthigh_Ox\n0\t1\t180\n")
    with pytest.warns(LimbworkWarning, match="if that is true, give --in-degrees"):
        np.testing.assert_allclose(read_motion(path).values, [[1, 180]])
        np.testing.assert_allclose(read_motion(path, degrees=True).values, [[1, np.pi]])


def test_a_long_table_with_times_and_units_needs_no_options(save):
    path = save("time (ms),marker,x (cm),y (cm),z (cm)\n0,hip,1,2,3\n10,Hip,4,5,6\n")
    markers = read_markers(path)
    assert markers.rate == pytest.approx(100) and markers["hip"][1].tolist() == [0.04, 0.05, 0.06]


def test_a_long_table_with_a_type_to_each_row_asks_for_one(save):
    rows = "".join(f"0,hip,1,2,3,t{i}\n" for i in range(20_000))
    with pytest.raises(LimbworkError, match=r"and 19992 more.* --section"):
        read_markers(save(f"frame,keypoint,x,y,z,type\n{rows}"), **UNSTATED)


def test_a_long_table_cannot_ask_for_far_more_memory_than_it_takes(save):
    rows = "".join(f"{i},m{i},1,2,3\n" for i in range(1500))
    with pytest.raises(LimbworkError, match="next to no frame"):
        read_markers(save(f"frame,keypoint,x,y,z\n{rows}"), **UNSTATED)


def test_dannce_arrays_have_their_axes_in_the_middle(tmp_path):
    three = np.concatenate([WALK, WALK[:, :1] + 1], axis=1)
    np.save(path := tmp_path / "pred.npy", 1000 * WALK.swapaxes(1, 2))
    assert_the_walk(read_markers(path, names=["hip", "knee"], **UNSTATED), WALK)
    np.save(path, 1000 * three.swapaxes(1, 2))
    for names in (None, ("hip", "knee", "ankle")):
        with pytest.raises(LimbworkError, match=r"--layout .*frames,xyz,markers"):
            read_markers(path, names=names, **UNSTATED)
    markers = read_markers(path, names=names, layout="frames,xyz,markers", **UNSTATED)
    assert_the_walk(markers, three, names=names)
    with pytest.raises(LimbworkError, match="put frames,markers,xyz in the order of its axes"):
        read_markers(path, layout="frames,xyz", **UNSTATED)
    np.savez(path := tmp_path / "pred.npz", pred=1000 * three.swapaxes(1, 2), data=0 * three)
    assert_the_walk(read_markers(path, names=names, **UNSTATED), three, names=names)
