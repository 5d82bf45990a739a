"""Tables of strokes, and ink as a table and as a picture."""

import numpy as np
import pytest

from limbwork.errors import FileError, LimbworkError
from limbwork.handwriting import Ink, read_strokes, write_ink
from limbwork.plots import plot_ink

CLEAN = "time,x,y,pressure\n0,0.1,0.3,0\n0.01,0.11,0.31,0.5\n0.02,-0.12,0.32,0.75\n"
SAMPLES = np.array([[0, 0.1, 0.3, 0], [0.01, 0.11, 0.31, 0.5], [0.02, -0.12, 0.32, 0.75]])


def read(tmp_path, text, encoding="utf-8"):
    (tmp_path / "strokes.csv").write_bytes(text.encode(encoding))
    return read_strokes(tmp_path / "strokes.csv")


def bar(pressure):
    """50 mm from left to right, 1 mm above its goal."""
    goal = np.column_stack([np.linspace(0, 0.05, len(pressure)), np.full(len(pressure), 0.3)])
    return Ink(np.arange(len(goal)) / 100, np.add(goal, (0, 1e-3)), pressure, goal, pressure)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace(".", ","),
        "My strokes\r\n\r\n" + CLEAN.upper().replace(",", "\t").replace("\n", "\r\n\r\n"),
        "Pressure,pen,Y (cm),x_mm,time (ms)\n0,red,30,100,0\n.5,red,31,110,10\n.75,red,32,-120,20",
    ],
)
def test_a_table_reads_however_it_was_saved(tmp_path, text, encoding):
    strokes = read(tmp_path, text, encoding)
    assert np.column_stack([strokes.times, strokes.points, strokes.pressure]) == pytest.approx(
        SAMPLES
    )


def test_a_stroke_is_named_by_its_lines(tmp_path):
    strokes = read(tmp_path, f"Subject 3, trial 2\n\n{CLEAN}1,0,0.3,0.5\n")
    assert strokes.name_of(1) == "stroke 1 (lines 5 to 6 of strokes.csv)"
    assert strokes.name_of(3) == "stroke 2 (line 7 of strokes.csv)"


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("pressure", "force", "headed 'pressure' .*time, x, y, force"),
        ("time", "when", "headed 'time'"),
        ("time,x,y,pressure\n", "", "head the columns time,x,y,pressure"),
        (",y,", ",X,", "headed 'x'; rename"),
        (",x,", ",x (deg),", "in metres"),
        ("0.11", "0.1l", "line 3, column 2"),
        ("0.31", "", "line 3: the cell for 'y'"),
        ("0.02", "0.01", "line 4: the time 0.01 is not after 0.01"),
        ("0.02", "4000", "limit of an hour"),
        ("0.75", "768", "line 4: the pressure 768 .*full scale"),
        ("0.31", "310", r"line 3: y is 310 m.*pixels.*y \(mm\)"),
    ],
)
def test_a_bad_table_is_refused_with_its_place(tmp_path, old, new, words):
    with pytest.raises(FileError, match=rf"strokes\.csv.*{words}"):
        read(tmp_path, CLEAN.replace(old, new))


def test_milliseconds_are_not_taken_for_seconds(tmp_path):
    with pytest.raises(FileError, match=r"time \(ms\)"):
        read(tmp_path, "time,x,y,pressure\n" + "".join(f"{8 * i},0,0.3,1\n" for i in range(50)))


def test_errors_count_where_the_goal_has_pressure():
    points, goal = [[3, 4], [0, 1], [0, 2]], np.zeros((3, 2))
    ink = Ink([0, 1, 2], points, [1, 1, 1], goal, [0, 1, 1])
    assert (ink.errors.tolist(), ink.mean_error, ink.worst_error) == ([5, 1, 2], 1.5, 2)
    assert Ink([0, 1, 2], points, [1, 1, 1], goal, [0, 0, 0]).worst_error == 5
    with pytest.raises(LimbworkError, match="goal_points must have shape"):
        Ink([0, 1, 2], points, [1, 1, 1], goal[:2], [0, 1, 1])


def test_ink_reads_back_as_strokes_and_spares_its_inputs(tmp_path):
    ink, path = bar(np.random.default_rng(0).random(40)), tmp_path / "ink.csv"
    write_ink(path, ink)
    assert path.read_text().startswith("time,x,y,pressure,goal_x,goal_y,goal_pressure,error\n")
    assert np.loadtxt(path, delimiter=",", skiprows=1)[:, -1] == pytest.approx(1e-3)
    strokes = read_strokes(path)
    for name in ("times", "points", "pressure"):
        assert np.array_equal(getattr(strokes, name), getattr(ink, name))
    with pytest.raises(FileError, match="is an input"):
        write_ink(path, ink, inputs=[path])


@pytest.mark.slow
def test_the_line_is_as_wide_as_the_pressure_and_absent_in_the_air(tmp_path):
    from matplotlib.image import imread

    plot_ink(tmp_path / "ink.png", bar(np.repeat([0.2, 0.01, 1.0], 30)))
    picture = imread(tmp_path / "ink.png")
    paper = picture[: len(picture) // 2]
    thickness = ((paper[..., 2] - paper[..., 0] > 0.2) & (paper[..., 0] < 0.4)).sum(axis=0)
    first, last = np.flatnonzero(thickness)[[0, -1]]
    light, lifted, heavy = thickness[np.linspace(first, last, 7).astype(int)[1::2]]
    assert lifted == 0 < light < heavy / 2
    assert heavy / (last - first) == pytest.approx(0.95 / 50, rel=0.15)


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("pressure", "suffix"), [([0.5], "svg"), ([0, 0, 0], "pdf")])
def test_a_dot_and_a_blank_page_can_be_drawn(tmp_path, pressure, suffix):
    plot_ink(tmp_path / f"ink.{suffix}", bar(pressure))
    assert (tmp_path / f"ink.{suffix}").stat().st_size
