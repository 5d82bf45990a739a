"""Files as people really save them give what clean ones give, or a message with the line."""

import re

import numpy as np
import pytest

from limbwork import LimbworkError, LimbworkWarning
from limbwork.formats import read_markers, read_motion

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

NAN = np.nan
ROWS = """\
0.00\t1200.5\t-20.25\t30\t40\t50\t60.125
0.01\t\t\t\t41\t51\t61.5
0.02\t1202.5\t-22.25\t32\t\t\t
0.03\t1203.5\t-23.25\t33\t43\t53\t63.5
"""
TIMES = [0, 0.01, 0.02, 0.03]
NUMBERS = np.array(
    [
        [1200.5, -20.25, 30, 40, 50, 60.125],
        [NAN, NAN, NAN, 41, 51, 61.5],
        [1202.5, -22.25, 32, NAN, NAN, NAN],
        [1203.5, -23.25, 33, 43, 53, 63.5],
    ]
)
TRC = """\
PathFileType\t4\t(X/Y/Z)\twalk
DataRate\tCameraRate\tNumFrames\tNumMarkers\tUnits\tOrigDataRate\tOrigDataStartFrame\tOrigNumFrames
100.0\t100.0\t4\t2\tmm\t100.0\t1\t4
Frame#\tTime\thip\t\t\tépaule\t\t
\t\tX1\tY1\tZ1\tX2\tY2\tZ2

""" + "".join(f"{i}\t{row}" for i, row in enumerate(ROWS.splitlines(keepends=True), 1))
TSV = "time\thip_x\thip_y\thip_z\tépaule_x\tépaule_y\tépaule_z\n" + ROWS
MOT = "walk\nversion=1\nnRows=4\nnColumns=7\ninDegrees=no\nendheader\n" + TSV


def blanks_as(text, word):
    """Spell out the blank cells of the rows of data."""
    lines = [line.split("\t") for line in text.split("\n")]
    return "\n".join(
        "\t".join((c or word) if row[0][:1].isdigit() else c for c in row) for row in lines
    )


def as_spreadsheet(text, delimiter, quote=""):
    """Every row padded to the widest, and numbers without their trailing zeros."""
    rows = [re.sub(r"\.0+\b", "", line).split("\t") for line in text.splitlines()]
    width = max(map(len, rows))
    padded = (row + [""] * (width - len(row)) for row in rows)
    return "".join(delimiter.join(quote + c + quote for c in row) + "\r\n" for row in padded)


CHANGES = {
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "CR CR LF": lambda text: text.replace("\n", "\r\r\n"),
    "BOM": lambda text: text.encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "UTF-16 with no BOM": lambda text: text.encode("utf-16-be"),
    "Latin-1": lambda text: text.encode("latin-1"),
    "accents as macOS stores them": lambda text: text.replace("é", "e\u0301"),
    "no last line end": lambda text: text[:-1],
    "Ctrl-Z": lambda text: text + "\x1a",
    "commas": lambda text: text.replace("\t", ","),
    "commas and spaces": lambda text: text.replace("\t", ", "),
    "semicolons": lambda text: text.replace("\t", ";"),
    "spaces": lambda text: blanks_as(text, "NaN").replace("\t", "   "),
    "spaces in the header only": lambda text: re.sub(
        r"(?m)^\D.*", lambda m: m[0].expandtabs(), text
    ),
    "spaces in one row": lambda text: text.replace("\t43\t53", " 43 53"),
    "decimal commas": lambda text: text.replace(".", ","),
    "decimal commas, spaces": lambda text: (
        blanks_as(text, "nan").replace(".", ",").replace("\t", " ")
    ),
    "thousands": lambda text: re.sub(r"\b1(20\d)", r"1,\1", text),
    "thousands, decimal commas": lambda text: re.sub(r"\b1(20\d)", r"1.\1", text.replace(".", ",")),
    "other digits": lambda text: (
        text.replace("\t30", "\t+3.E1").replace("-", "−").replace("0.01", ".01")
    ),
    "trailing tabs": lambda text: text.replace("\n", "\t\n"),
    "stray spaces": lambda text: text.replace("\t", " \t "),
    "blank rows": lambda text: text.replace("\n", "\n\n") + "\t\t\n \n",
    "a title": lambda text: (
        "Walk of subject 7, left and right legs, on a slope\n\nRate\t100\n" + text
    ),
    "a comment": lambda text: text.replace("61.5\n", "61.5\n# tripped here\n"),
    "upper case": str.upper,
    "lower case": str.lower,
    "Excel": lambda text: as_spreadsheet(text, "\t"),
    "Excel in German": lambda text: "sep=;\r\n" + as_spreadsheet(text, ";").replace(".", ","),
    "quoted decimal commas": lambda text: as_spreadsheet(text, ",", '"').replace(".", ","),
    **{
        f"missing as {word}": lambda text, word=word: blanks_as(text, word)
        for word in ("NaN", "nan", "-nan(ind)", "-1.#IND00", "1.#QNAN", "NA", "#N/A", "null", "-")
    },
}


def assert_the_markers(markers, names=("hip", "épaule")):
    assert markers.names == names and markers.units == ("m", "m")
    np.testing.assert_allclose(markers.times, TIMES, atol=1e-15)
    np.testing.assert_array_equal(markers.values, NUMBERS.reshape(4, 2, 3) / 1000)


@pytest.mark.parametrize("change", CHANGES)
def test_an_ordinary_file_gives_what_a_clean_one_gives(save, change):
    names = ("hip", "épaule")
    assert_the_markers(read_markers(save(CHANGES[change](TRC)), names=names))
    assert_the_markers(read_markers(save(CHANGES[change](TSV)), names=names, units="mm"))
    columns = tuple(f"{name}_{axis}" for name in names for axis in "xyz")
    for text in (MOT, TSV):
        motion = read_motion(save(CHANGES[change](text)), names=columns)
        assert motion.names == columns
        np.testing.assert_array_equal(motion.times, TIMES)
        np.testing.assert_array_equal(motion.values, NUMBERS)


def test_a_long_file_is_the_same_in_every_block(save):
    values = np.random.default_rng(0).normal(size=(30_000, 4))
    lines = ["\t".join(map(repr, [i / 100, *row])) for i, row in enumerate(values.tolist())]
    lines[25_000] += "\t"
    lines[15_000] = lines[15_000].replace("\t", " ")
    text = "time\ta\tb\tc\td\n" + "\n".join(lines)
    np.testing.assert_array_equal(read_motion(save(text)).values, values)
    with pytest.raises(LimbworkError, match=r"line 29002, column 1 \(time\): '290.O'"):
        read_motion(save(text.replace("\n290.0\t", "\n290.O\t")))


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("X1\tY1\tZ1\tX2\tY2\tZ2", "X5\tY5\tZ5\tX6\tY6\tZ6"),
        ("\t\tX1\tY1\tZ1\tX2\tY2\tZ2\n", ""),
        ("\tOrigNumFrames", ""),
        ("100.0\t100.0\t4\t2\tmm", "  100.0\t\t  100.0\t\t  4\t\t 2\t\t mm"),
        ("hip\t\t\tépaule\t\t", "hip\tépaule"),
        ("\tmm", "\tMillimeters"),
        ("hip\t\t\té", "Anna:hip\t\t\tAnna:é"),
    ],
)
def test_cosmetics_of_a_trc_header_do_not_matter(save, old, new):
    assert_the_markers(read_markers(save(TRC.replace(old, new))))


def test_empty_cells_keep_their_columns_and_names_their_spaces(save):
    assert_the_markers(read_markers(save(TRC.replace("hip", "left hip"))), ("left hip", "épaule"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (TRC.replace("\t4\t2\t", "\t900\t2\t"), "NumFrames 900, but there are 4"),
        (TRC.replace("\t4\t2\t", "\t4\t1\t"), "NumMarkers 1, but there are 2"),
        (MOT.replace("nRows=4", "nRows=2"), "nRows 2, but there are 4"),
        (MOT.replace("nColumns=7", "nColumns=9"), "nColumns 9, but there are 7"),
        (TRC.replace("100.0", "30"), "30 Hz, but the times, which are used, give 100 Hz"),
        (re.sub(r"\t0\.0\d", "\t0", TRC), "time column is empty"),
        (TRC.replace("\t\t\t\t41", "\t0\t0\t0\t41"), "hidden marker, 1 times in hip"),
        (TRC.replace("\t\t\t\t41", "\t5\t\t\t41"), "line 8: 'hip' has only some of x, y and z"),
        (TSV + ROWS.splitlines()[-1], "line 6: repeated rows are left out"),
    ],
    ids=lambda value: value[:25],
)
def test_the_rows_are_trusted_and_the_doubt_is_said(save, text, complaint):
    with pytest.warns(LimbworkWarning, match=complaint):
        assert_the_markers(read_markers(save(text), units="mm"))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (TRC.replace("\t51", ""), "line 8: 8 cells are expected, but this row has 7"),
        (TRC.replace("\n", "\t\n").replace("\t51", ""), "line 8: .* this row has 7"),
        (TRC.replace("\t51", "\t51\t5"), "line 8: .* this row has 9"),
        (blanks_as(TRC, "NaN").replace("\t32", "\t32\t5"), "line 9: .* this row has 9"),
        (TRC.replace("\t4\t2\t", "\t9\t2\t")[:-2], "line 10: .* cut short"),
        (TRC.replace("\t51", "\t5l"), r"line 8, column 7 \(épaule Y\): '5l' is not a finite"),
        (TRC.replace("\t51", "\t1e999"), "line 8, .* not a finite number"),
        (TRC.replace("\t51", "\t5_1"), "line 8, .* not a finite number"),
        (TRC.replace("\t51", "\t1,051"), "line 8, .*'1,051' may mean 1.051 or 1051"),
        (TRC.replace("60.125", "60.125.000"), "line 7, .*'60.125.000'"),
        (TRC.replace("\tmm", "\tpx"), "'px' is not a known length unit; give --units"),
        (blanks_as(TRC.replace("hip", "left hip"), "NaN").replace("\t", " "), "line 4: .* spaces"),
        (TRC.replace("0.02", "0.5"), "line 10: the time 0.03 is not after 0.5"),
        (TSV.replace("0.02", "#REF!"), "line 4, column 1 .*'#REF!'"),
        (TRC.replace("0.02", ""), "line 9: the time is missing"),
        (TRC.replace("\t0.01", "\t1e-320"), "line 8: the time .* is not a usable step"),
        (TSV + TSV, "line 6, column 1"),
        (TSV.replace(".", ",").replace("\t", ","), "line 2: .* decimals with a point"),
        (TSV.replace("hip_z", "hip_likelihood"), "'hip' has no z column"),
        (TSV, "no length unit is stated"),
        (ROWS, "there is no header"),
        ("", "empty"),
    ],
    ids=lambda value: value[:25],
)
def test_what_is_ambiguous_is_refused_with_its_line(save, text, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        read_markers(save(text))


@pytest.mark.parametrize(("unit", "per_metre"), [("m", 1), ("cm", 100), ("MM", 1000)])
def test_lengths_come_in_metres(save, unit, per_metre):
    markers = read_markers(save(TRC.replace("mm", unit)))
    np.testing.assert_array_equal(markers.values.reshape(4, 6), NUMBERS / per_metre)


def test_a_wrong_unit_in_the_header_can_be_overruled(save):
    with pytest.warns(LimbworkWarning, match="mm replaces the file's m"):
        assert_the_markers(read_markers(save(TRC.replace("mm", "m")), units="mm"))


@pytest.mark.parametrize(
    "header",
    [
        "Time (s),hip.X (mm),hip.Y (mm),hip.Z (mm),épaule X [mm],épaule Y [mm],épaule Z [mm]",
        "time_s,hip_x_mm,hip_y_mm,hip_z_mm,épaule_x_mm,épaule_y_mm,épaule_z_mm",
        "# t,x_hip,y_hip,z_hip,x_épaule,y_épaule,z_épaule\ns,mm,mm,mm,mm,mm,mm",
        ",hip,,,épaule,,\nTime,X,Y,Z,X,Y,Z\n,mm,mm,mm,mm,mm,mm",
    ],
)
def test_headers_state_axes_and_units_in_many_ways(save, header):
    assert_the_markers(read_markers(save(f"{header}\n{ROWS.replace(chr(9), ',')}")))


def numbered(template, first=0):
    """The data as CSV, laid out by ``template``: {0} is the frame, {1} and {2} the markers."""
    cells = [row.split("\t") for row in ROWS.splitlines()]
    rows = [(i, ",".join(row[1:4]), ",".join(row[4:])) for i, row in enumerate(cells, first)]
    return "".join(template.format(*row) + "\n" for row in rows)


def test_anipose(save):
    per_marker = ("x", "y", "z", "error", "ncams", "score")
    columns = [f"{name}_{each}" for name in ("hip", "épaule") for each in per_marker]
    columns += [f"M_{i}{j}" for i in range(3) for j in range(3)]
    header = ",".join([*columns, "center_0", "center_1", "center_2", "fnum"])
    rows = numbered("{1},0.5,3.0,0.9,{2},,,,1,0,0,0,1,0,0,0,1,0,0,0,{0}")
    assert_the_markers(read_markers(save(f"{header}\n{rows}"), rate=100, units="mm"))


def test_deeplabcut_with_one_animal_and_with_two(save):
    scorer, coords = "scorer" + ",DLC_3D" * 6, "coords,x,y,z,x,y,z"
    one = f"{scorer}\nbodyparts{',hip' * 3}{',épaule' * 3}\n{coords}\n{numbered('{0},{1},{2}')}"
    assert_the_markers(read_markers(save(one), rate=100, units="mm"))
    two = one.replace("épaule", "hip").replace("bodyparts", "individuals,a,a,a,b,b,b\nbodyparts")
    second = read_markers(save(two), rate=100, units="mm", subject="b")
    np.testing.assert_array_equal(second["hip"], NUMBERS[:, 3:] / 1000)


def test_vicon_nexus(save):
    header = "Trajectories\n100\n,,Anna:hip,,,Anna:épaule,,,\nFrame,Sub Frame,X,Y,Z,X,Y,Z\n"
    text = f"{header},,mm,mm,mm,mm,mm,mm\n{numbered('{0},0,{1},{2}', 1)}\n"
    assert_the_markers(read_markers(save(text)))


def test_columns_in_any_order_among_others(save):
    text = ",trial,hip_z,hip_x,hip_y,time (ms)\n0,left,3,1,2,0\n1,left,6,4,5,10\n"
    with pytest.warns(LimbworkWarning, match="text are left out: trial"):
        markers = read_markers(save(text), units="m")
    np.testing.assert_array_equal(markers["hip"], [[1, 2, 3], [4, 5, 6]])
    np.testing.assert_array_equal(markers.times, [0, 0.01])


def test_subjects_duplicates_and_strays(save):
    labels = ["A:hip", "B:hip", "B:toe", "B:toe", "*60", "Box:corner"]
    header = ",".join(f"{label}_{axis}" for label in labels for axis in "xyz")
    path = save(f"time,{header}\n0,{','.join(map(str, range(1, 19)))}\n")
    with pytest.warns(LimbworkWarning, match=r"several subjects \(A, B, Box\)"):
        assert "*60" not in read_markers(path, units="m").names
    with pytest.raises(LimbworkError, match="choose one with --subject"):
        read_markers(path, units="m", names=["hip"])
    with pytest.raises(LimbworkError, match=r"unknown subject 'Bx'\. Did you mean"):
        read_markers(path, units="m", subject="Bx")
    for markers in (
        read_markers(path, units="m", subject="b"),
        read_markers(path, units="m", names=["toe"]),
    ):
        np.testing.assert_array_equal(markers["hip"], [[4, 5, 6]])
        with pytest.raises(LimbworkError, match="several channels are named 'toe'"):
            markers["toe"]


def test_names_are_respelt_only_where_one_is_meant(save):
    path = save("time,Left Knee,EPAULE,/jointset/hip/flexion/value,toe,TOE\n0,1,2,3,4,5\n")
    names = read_motion(path, names=["left_knee", "épaule", "flexion", "Toe"]).names
    assert names == ("left_knee", "épaule", "flexion", "toe", "TOE")


def test_a_keypoint_that_is_the_origin_is_kept(save):
    path = save("time,neck_x,neck_y,neck_z,paw_x,paw_y,paw_z\n0,0,0,0,1,2,3\n0.1,0,0,0,1,2,4\n")
    assert not read_markers(path, units="m")["neck"].any()


def test_rounded_stamps_are_kept_until_they_repeat_and_a_rate_makes_them_exact(save):
    exact = 2 + np.delete(np.arange(60), 30) / 240
    head = TRC[: TRC.index("\n\n")].replace("100.0", "240").replace("\t4\t2", "\t59\t2")

    def rounded(decimals):
        rows = (f"\n{round(t * 240)}\t{t:.{decimals}f}\t1\t2\t3\t4\t5\t6" for t in exact)
        return save(head + "".join(rows))

    np.testing.assert_allclose(read_markers(rounded(3)).times, exact, atol=5.01e-4)
    np.testing.assert_allclose(read_markers(rounded(3), rate=240).times, exact, rtol=1e-15)
    np.testing.assert_allclose(read_markers(rounded(2)).times, exact, rtol=1e-15)
    with pytest.warns(LimbworkWarning, match="120 Hz replaces the file's 2"):
        assert np.diff(read_markers(rounded(3), rate=120).times)[0] == pytest.approx(1 / 120)


def test_times_that_may_be_milliseconds_are_doubted(save):
    with pytest.warns(LimbworkWarning, match="10 s apart"):
        read_motion(save("timestamp,knee\n0,1\n10,2\n"))


def test_blank_cells_with_no_clock_are_a_missing_frame(save):
    with pytest.warns(LimbworkWarning, match="line 3: .* missing frames"):
        motion = read_motion(save("hip,knee\n1,2\n,\n3,4\n,\n"), rate=1)
    np.testing.assert_array_equal(motion["hip"], [1, NAN, 3])


ANGLES = "endheader\ntime\tknee\tpelvis_tx\tknee_beta\tgrf_vy\n0\t90\t90\t90\t90\n"


@pytest.mark.parametrize(
    ("header", "file", "knee", "doubt"),
    [
        ("version=1\ninDegrees=yes", "a.mot", np.pi / 2, None),
        ("version=1\nindegrees = No", "a.mot", 90, None),
        ("name old", "a.mot", np.pi / 2, None),
        ("name old", "a.sto", 90, None),
        ("Angles are in degrees.", "a.sto", np.pi / 2, None),
        ("inDegrees=no", "a.mot", 90, "OpenSim would assume degrees"),
        ("version=1\ninDegrees=no\nAngles are in degrees.", "a.sto", 90, "also says"),
    ],
)
def test_degrees_are_converted_in_rotational_columns_only(save, header, file, knee, doubt):
    path = save(f"{header}\n{ANGLES}", file)
    if doubt:
        with pytest.warns(LimbworkWarning, match=doubt):
            motion = read_motion(path)
    else:
        motion = read_motion(path)
    np.testing.assert_allclose(motion.values, [[knee, 90, 90, 90]], rtol=1e-15)


def test_the_caller_says_which_columns_are_angles(save):
    path = save(f"version=1\ninDegrees=yes\n{ANGLES}", "a.mot")
    assert (read_motion(path, angular=()).values == 90).all()
    motion = read_motion(path, angular=["knee_beta"])
    assert motion.units == ("", "", "rad", "") and motion["knee"] == 90


def test_degrees_that_a_csv_does_not_state_are_doubted(save):
    path = save("time,hip,knee\n0,30,90\n")
    with pytest.warns(LimbworkWarning, match="give --in-degrees"):
        read_motion(path, angular=["hip", "knee"])
    assert read_motion(path, angular=["hip", "knee"], degrees=True)["knee"] == np.pi / 2
