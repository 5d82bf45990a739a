"""What users stored with a release opens whole. Each folder here was written by its commit."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from released_files import READERS, plain

from limbwork.formats import read_motion
from limbwork.study import run_study
from limbwork.view._results import study_pages

pytestmark = pytest.mark.parametrize(
    "release",
    sorted(path.parent for path in Path(__file__).parent.glob("*/values.json")),
    ids=lambda path: path.name,
)


@pytest.mark.parametrize("kind", READERS)
def test_a_file_gives_every_value_that_it_gave(release, kind):
    if kind in ("arm", "controller"):
        pytest.importorskip("torch")
    stored = json.loads((release / "values.json").read_text())[kind]
    read = plain(READERS[kind](release))
    precision = 1e-6 if kind == "controller" else 1e-12
    for key, value in stored.items():
        rounded = pytest.approx(value, precision, nan_ok=True) if type(value) is float else value
        assert read[key] == rounded, key


def summary(study):
    with (study / "results" / "summary.csv").open(encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def test_a_results_folder_opens_in_the_viewer(release):
    pages = study_pages(release / "study" / "study.yaml", "P1/squat", ())
    page = pages.openers[pages.first]()
    moments = read_motion(release / "study/results/P1/squat/squat_id.sto")
    assert len(page.controls[0].times) == len(moments.times)
    assert page.notes["Warning"].startswith("these results are of an older release")


def test_a_results_folder_resumes_with_nothing_redone(release, tmp_path):
    study = shutil.copytree(release / "study", tmp_path / "study")
    trials = run_study(study / "study.yaml").trials
    assert [(each.status, each.reused) for each in trials] == [("doubtful", True), ("ok", True)]
    for old in (release / "study").glob("results/*/**/*.*"):
        assert (study / old.relative_to(release / "study")).read_bytes() == old.read_bytes()
    for now, then in zip(summary(study), summary(release / "study"), strict=True):
        assert then.pop("notes").partition(":")[2] in now["notes"]  # after the file's old path
        assert now.items() >= then.items()


@pytest.mark.parametrize(
    ("file", "old", "new", "redone"),
    [
        ("study.yaml", "window: 11", "window: 9", {"smooth", "id"}),
        ("study.yaml", "loads_up_axis: auto", "loads_up_axis: y", {"id"}),
        ("study.yaml", "output:", "damping: true\noutput:", {"id"}),
        ("loads.xml", "foot_r", "shank_r", {"id"}),
        ("study.yaml", "1e-7", "1e-3", {"ik", "smooth", "id"}),
        ("participants.csv", "58", "59", {"ik", "smooth", "id"}),
    ],
)
@pytest.mark.slow
def test_a_change_redoes_just_what_it_bears_on(release, tmp_path, file, old, new, redone):
    study = shutil.copytree(release / "study", tmp_path / "study")
    (study / file).write_text((study / file).read_text().replace(old, new))
    records = {path: path.read_bytes() for path in study.glob("results/P1/squat/*.json")}
    assert not run_study(study / "study.yaml", report=False).failed
    found = study.glob("results/P1/squat/*.json")
    assert {
        x.stem.removeprefix("squat_") for x in found if records.get(x) != x.read_bytes()
    } == redone


def test_a_study_file_gives_the_results_that_it_gave(release, tmp_path):
    without_results = shutil.ignore_patterns("results")
    study = shutil.copytree(release / "study", tmp_path / "study", ignore=without_results)
    trials = run_study(study / "study.yaml").trials
    assert [each.status for each in trials] == ["doubtful", "ok"]
    tables = [path for trial in trials for path in trial.files.values()]
    assert len(tables) == 10
    for path in tables:
        now, then = read_motion(path), read_motion(release / path.relative_to(tmp_path))
        assert now.names == then.names
        assert now.values == pytest.approx(then.values, abs=1e-5, nan_ok=True)
