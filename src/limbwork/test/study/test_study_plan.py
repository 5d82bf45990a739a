"""Matching files to participants, and what is refused before any work."""

import shutil

import pytest

from limbwork import LimbworkError
from limbwork.study import _patterns, load_study, write_example
from limbwork.study._participants import read_table


@pytest.mark.slow
def test_a_dry_run_shows_the_matches_and_writes_nothing(example, run_limbwork):
    (example.path / "data/P2/reach_grf.mot").unlink()
    shown = run_limbwork("run", example.file, "--dry-run").stdout
    assert "P1: 58 kg, static data/P1/static.trc" in shown
    assert "squat: data/P1/squat.trc + data/P1/squat_grf.mot" in shown
    assert "reach: data/P2/reach.trc + NO ground reactions found" in shown
    (example.path / "data/P2/reach.trc").write_text("")
    assert "P2/reach" in run_limbwork("run", example.file, "--dry-run", status=1).stderr
    assert not example.results.exists()


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"version": 2}, "format version 2"),
        ({"version": None}, "version"),
        ({"smothing": "none"}, "Did you mean 'smoothing'"),
        ({"smoothing": {"method": "savgol", "window": 4}}, "odd window"),
        ({"model": "absent.osim"}, "absent.osim"),
        ({"up_axis": "w"}, "'w'"),
        ({"units": "furlong"}, "furlong"),
        ({"unclamp": ["knee"]}, "knee_flexion_r"),
        ({"trials": "data/{participant}/walk/{trial}.trc"}, "'walk' fits none of .*data/P1/reach"),
        ({"trials": "data/{participant/*.trc"}, "brace"),
        (
            {"trials": "data/*/*.trc", "static": "data/P1/static.trc"},
            "nothing tells the participant",
        ),
        ({"static": "data/{participant}/*.trc"}, "both .* and .* match"),
        ({"static": "data/{participant}/tpose.trc"}, "(?s)for P1, nothing .* for P2, nothing"),
        ({"static": None}, "needs a static trial"),
        ({"participants": None}, "each person's mass"),
        ({"ground_reactions": "data/{participant}/squat_grf.mot"}, "the same ground reactions"),
        ({"ground_reactions": None}, "find each trial's"),
        ({"setups": {"scale": "scale.xml"}}, "which bodies"),
        ({"markers": "a.trc"}, "line .*markers: .*see `trials`"),
        ({"id": {"load_data": "a.mot"}}, "see `ground_reactions`"),
        ({"ik": {"cutoff": 3}}, "unknown key 'cutoff'"),
        ({"rate": True}, "rate: 'True' is not a valid float"),
        ({"rate": float("nan")}, "not NaN"),
        ({"time_range": 3}, r"\[START, END\]"),
        ({"weight": {"head": "heavy"}}, "MARKER=W"),
        ({"plot": "../forces.png"}, "no folder"),
        ({"in_radians": True}, "the study's own"),
        ({"plot": "forces.jpg"}, "must end in .png"),
        ({"factors_output": "scale.json"}, "no .json"),
        ({"ignore": ["Sacrum"]}, "Did you mean 'sacrum'"),
        ({"constraint_weight": -1}, "constraint_weight: .* range"),
        ({"time_range": [2, 1]}, "swap them"),
        ({"mass": 70, "participants": None}, "there are 2 participants"),
        ({"mass": 70}, "both give the mass"),
        ({"accept": ["upaxis"]}, "Did you mean 'up-axis'"),
        ({"output": "."}, "a folder of their own"),
        ({"output": "data/P1"}, "lies in this folder"),
    ],
)
def test_a_bad_study_is_refused_with_its_cause(example, settings, complaint):
    example.set(**settings)
    with pytest.raises(LimbworkError, match=complaint):
        load_study(example.file)


@pytest.mark.parametrize(
    ("table", "complaint"),
    [
        ("participant,mass\nP1,58\n", "no row has participant P2"),
        ("participant,mass\nP1,58\nP2,80\np2,81\n", "lines 3 and 4 both have participant P2"),
        ("participant,mass\nP1,58\nP2,\n", "line 3: '' is not a mass"),
        ("participant,mass\nP1,58\nP2,81,5\n", "line 3: there are more cells"),
        ("participant,mass\nP1,58\nP2,81500\n", "give kilograms"),
        ("participant,weight (lb)\nP1,130\nP2,180\n", "no header names a column"),
        ("participant,mass,weight\nP1,58,569\nP2,80,785\n", "set participants.mass"),
        ("subject,mass\nP1,58\nP2,80\n", "unknown column 'participant'"),
    ],
)
def test_a_mass_is_never_guessed(example, table, complaint):
    (example.path / "participants.csv").write_text(table)
    with pytest.raises(LimbworkError, match=complaint):
        load_study(example.file)


@pytest.mark.parametrize(
    "content",
    [
        b"day,who,mass\n01,P1,58.5\n2,P1,70\n",
        b"\xef\xbb\xbfMy study\r\n\r\nDay;Who;Mass (kg);\r\n1; p1 ;58,5;\r\n2;P1;70;\r\n;;;\r\n",
        "day\twho\tBody weight\tnote\n1.0\tP1\t58.5 kg\n2\tP1\t70\tlate, ill".encode("utf-16"),
        b'day,who,mass\n1,P1,"58,5"\n',
        b"day   who  mass\n1     P1   58.5\n",
    ],
)
def test_a_table_is_read_as_people_save_it(tmp_path, content):
    (tmp_path / "table.txt").write_bytes(content)
    assert read_table(tmp_path / "table.txt", None).mass({"day": "1", "who": "P1"}) == 58.5


def test_forms_that_mean_the_default_are_taken(example):
    setups = {"scale": "scale.xml", "loads": "loads.xml", "ik": "", "id": None}
    example.set(setups=setups, smoothing={"method": "savgol", "window": 11.0, "cutoff": 0})
    assert "4 trials" in str(load_study(example.file))


def test_two_files_for_one_trial_are_refused(example):
    shutil.copy(example.path / "data/P1/squat.trc", example.path / "data/P1/squat.trc.old")
    example.set(trials="data/{participant}/{trial}.trc*")
    with pytest.raises(LimbworkError, match="would have the same name"):
        load_study(example.file)


@pytest.mark.parametrize("name", ["s_.._walk.trc", "s_P1_...trc", "s_._walk.trc"])
def test_no_name_leaves_the_folder_of_results(example, name):
    shutil.copy(example.path / "data/P1/squat.trc", example.path / name)
    example.file.write_text("version: 1\nmodel: figure.osim\ntrials: s_{participant}_{trial}.trc")
    with pytest.raises(LimbworkError, match="can't name a folder of results"):
        load_study(example.file)


def test_patterns_remember_names_and_take_brackets_as_text(tmp_path):
    for name in ("a/[x]/a_1.trc", "a/[x]/b_2.trc", "b/deep/er/[x]/b_3.trc", "a/[x]/.a_4.trc"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()
    pattern = _patterns.checked(r".\{who}\**\[x]\{who}_{n}.trc")
    found = _patterns.find(tmp_path, pattern)
    assert list(found.values()) == [{"who": "a", "n": "1"}, {"who": "b", "n": "3"}]
    assert list(_patterns.find(tmp_path, pattern, {"who": "b"}).values()) == [{"n": "3"}]


def test_the_example_overwrites_nothing(example):
    with pytest.raises(LimbworkError, match="not an empty folder"):
        write_example(example.path)
