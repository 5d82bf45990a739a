"""A study whose table is a workbook, or whose trials are bags or HDF5; and its summary's cells."""

import contextlib
import csv
import datetime
import io
import shutil
import sqlite3
import sys
import zipfile

import numpy as np
import pytest

from limbwork import LimbworkError
from limbwork.cli import main
from limbwork.formats import read_markers, read_motion
from limbwork.study import TrialResult, load_study, run_study
from limbwork.study._participants import read_table
from limbwork.study._summary import write_summary

PEOPLE = [["participant", "Mass (kg)"], ["P1", 62], ["P2", 81.5]]


def workbook(path, change=lambda book: None, **sheets):
    book = pytest.importorskip("openpyxl").Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(path)
    return path


@pytest.fixture
def path(tmp_path):
    return tmp_path / "people.xlsx"


def test_a_workbook_as_people_keep_it(path):
    rows = [["Gait study"], [], [None, "ID ", "Visit", "Body mass\n(kg)"]]
    rows += [[None, 1, datetime.date(2024, 3, 1), 62, "limps"], [None, "02", None, "81,5 kg"]]
    legend = [["Column", "Meaning"], ["mass", "in the morning"], ["age", "years"]]

    def hide(book):
        book["Old"].sheet_state = "hidden"

    table = read_table(workbook(path, hide, Legend=legend, Old=PEOPLE, People=rows), None)
    assert table.mass({"id": "01", "visit": "2024-03-01"}) == 62
    assert table.mass({"id": "2"}) == 81.5


def test_of_several_sheets_with_masses_one_is_named(example):
    later = [PEOPLE[0], ["P1", 64], ["P2", 80]]
    workbook(example.path / "people.xlsx", Before=PEOPLE, After=later)
    example.set(participants="people.xlsx")
    with pytest.raises(LimbworkError, match=r"\('Before', 'After'\); set participants.sheet"):
        load_study(example.file)
    example.set(participants={"table": "people.xlsx", "sheet": "After"})
    assert "P1: 64 kg" in str(load_study(example.file))


@pytest.mark.parametrize(
    ("value", "shown", "cause"),
    [
        ("=60+2", "General", "sheet 'A', row 2: .* a formula with no saved result"),
        (140, '0" lb"', "'140 lb' is not a mass"),
        (45000, "d-mmm", "'2023-03-15' is not a mass"),
    ],
)
def test_a_cell_that_is_not_kilograms_is_refused_with_its_row(path, value, shown, cause):
    def change(book):
        book["A"]["B2"].value, book["A"]["B2"].number_format = value, shown

    with pytest.raises(LimbworkError, match=cause):
        read_table(workbook(path, change, A=PEOPLE), None).mass({"participant": "P1"})


@pytest.mark.parametrize("suffix", [".xlsx", ".csv"])
@pytest.mark.parametrize(
    ("title", "under", "unit"),
    [
        ("Weight (lbs)", "", "lbs"),
        ("WeightLb", "", "lb"),
        ("mass in g", "", "g"),
        ("BW [N]", "", "n"),
        ("Weight", "(lb)", "lb"),
        ("Weight", "kg", None),
        ("Weight at screening", "", None),
    ],
)
def test_a_column_in_another_unit_is_not_taken_for_kilograms(path, suffix, title, under, unit):
    rows, path = [["participant", title], ["", under], ["P1", "140"]], path.with_suffix(suffix)
    workbook(path, A=rows) if suffix == ".xlsx" else path.write_text("\n".join(map(",".join, rows)))
    if unit:
        with pytest.raises(LimbworkError, match=f" 1: .* is in '{unit}'; convert it to kilograms"):
            read_table(path, title)
    else:
        assert read_table(path, title).mass({"participant": "P1"}) == 140


def test_a_workbook_past_the_limit_or_without_openpyxl(path, monkeypatch):
    with zipfile.ZipFile(workbook(path, A=PEOPLE), "a", zipfile.ZIP_DEFLATED, compresslevel=1) as z:
        z.writestr("xl/media/image1.bmp", bytes(2**26))
    with pytest.raises(LimbworkError, match="limit of 64 MiB"):
        read_table(path, None)
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(LimbworkError, match=r"extra 'xlsx'.*pip install 'openpyxl'"):
        read_table(path, None)


def test_a_damaged_workbook_gives_a_mass_or_a_message(path):
    whole = zipfile.ZipFile(io.BytesIO(workbook(path, A=PEOPLE).read_bytes()))
    rng, read = np.random.default_rng(0), 0
    for _ in range(60):
        victim = rng.choice(["xl/worksheets/sheet2.xml", rng.choice(whole.namelist())])
        with zipfile.ZipFile(path, "w") as archive:
            for name in whole.namelist():
                data = bytearray(whole.read(name))
                if name == victim:
                    data[rng.integers(len(data))] = rng.choice(list(b'09Az<"\0'))
                archive.writestr(name, bytes(data))
        with contextlib.suppress(LimbworkError):
            assert read_table(path, None).mass({"participant": "P1"}) > 0
            read += 1
    assert 5 < read < 60


def test_info_describes_a_studys_other_files(example, capsys):
    workbook(example.path / "people.xlsx", People=PEOPLE)
    (example.path / "other.json").write_text('{"a": [1, 2], "b": 3}')
    (example.path / "load.csv").write_text("time,mass\n0,5\n1,6\n")
    (example.path / "old.xml").write_text('<AnalyzeTool name="a"><model_file/></AnalyzeTool>')
    for name, fact in {
        "participants.csv": "2 rows of participant, mass; kilograms in mass",
        "load.csv": "CSV, motion",
        "old.xml": "OpenSim AnalyzeTool",
        "study.yaml": "trials of 2 participants",
        "scale.xml": "OpenSim ScaleTool",
        "loads.xml": " on ",
        "people.xlsx": "'People': 2 rows of participant, mass_kg; kilograms in mass_kg",
        "other.json": "keys      a, b",
    }.items():
        with pytest.raises(SystemExit, match="0"):
            main(["info", str(example.path / name)])
        assert fact in capsys.readouterr().out


def test_the_summary_guards_formulas_and_leaves_numbers(tmp_path):
    names = {x: x for x in ("-22", "+1.5e3", "007", "1-2", "NaN", "P1")}
    names |= {x: f"'{x}" for x in ("=1+1", "-2+3", "+cmd", "@A1", "\t=1", "-1e")}
    facts = {"trial": "01", "status": "ok", "figures": {"lowest": -0.5}}
    write_summary(tmp_path / "s.csv", tuple(TrialResult(participant=x, **facts) for x in names))
    rows = list(csv.DictReader((tmp_path / "s.csv").read_text().splitlines()))
    assert [row["participant"] for row in rows] == list(names.values())
    assert (rows[0]["trial"], rows[0]["lowest"]) == ("01", "-0.5")


def as_bag(trc):
    """A topic for each marker, beside a stray point that makes the choice of topic necessary."""
    rosbag2, typesys = (pytest.importorskip(f"rosbags.{x}") for x in ("rosbag2", "typesys"))
    store, kind = (
        typesys.get_typestore(typesys.Stores.ROS2_HUMBLE),
        "geometry_msgs/msg/PointStamped",
    )
    markers, new = read_markers(trc), store.types
    with rosbag2.Writer(trc.with_suffix(""), version=8) as writer:
        topics = [*(f"/mocap/{name}" for name in markers.names), "/clicked_point"]
        topics = [writer.add_connection(topic, kind, typestore=store) for topic in topics]
        for time, rows in zip(markers.times, markers.values, strict=True):
            stamp = 10**18 + round(time * 1e9)
            clock = new["builtin_interfaces/msg/Time"](*divmod(stamp, 10**9))
            for topic, row in zip(topics, [*rows, [1, 1, 1]], strict=True):
                parts = new["std_msgs/msg/Header"](clock, ""), new["geometry_msgs/msg/Point"](*row)
                writer.write(topic, stamp, store.serialize_cdr(new[kind](*parts), kind))


def as_hdf5(trc):
    markers = read_markers(trc)
    with pytest.importorskip("h5py").File(trc.with_suffix(".h5"), "w") as file:
        file["tracks"], file["node_names"] = markers.values[:, None] * 1000, markers.names
    return markers.rate


@pytest.mark.slow
@pytest.mark.parametrize("suffix", ["", ".h5"])
def test_bags_hdf5_and_a_workbook_give_the_results_of_trc_and_csv(example, finished, suffix):
    shutil.rmtree(example.path / "data/P2")
    for trc in (example.path / "data").glob("*/*.trc"):
        rate = as_hdf5(trc) if suffix else as_bag(trc)
        trc.unlink()
    with (example.path / "participants.csv").open() as stream:
        workbook(example.path / "people.xlsx", People=csv.reader(stream))
    example.set(**({"rate": round(rate), "units": "mm"} if suffix else {"topic": "/mocap"}))
    example.set(participants="people.xlsx", exclude=["data/*/*.mot"])
    for each in (example.path / "data").glob("*/*.mot"):
        shutil.copy(each, example.path)
    example.set(static=f"data/{{participant}}/static{suffix}", ground_reactions="{trial}_grf.mot")
    example.set(trials=f"data/{{participant}}/{{trial}}{suffix}")
    trials = run_study(example.file, report=False).trials
    assert len(trials) > 1 and {trial.status for trial in trials} == {"ok"}
    for trial in trials:
        theirs = finished.results / trial.files["forces"].relative_to(example.results)
        forces = [read_motion(x, angular=()).values for x in (trial.files["forces"], theirs)]
        np.testing.assert_allclose(*forces, atol=1e-4)
    if not suffix:
        file = next((example.path / "data/P1" / trials[0].trial).glob("*.db3"))
        with contextlib.closing(sqlite3.connect(file)) as database, database:
            database.execute("DELETE FROM messages WHERE id = 500")
        reused = [trial.reused for trial in run_study(example.file, report=False).trials]
        assert reused == [False] + [True] * (len(trials) - 1)
