"""A study of keypoints: models from motion, whole-trial fits, and trials ranked by their faults."""

import csv
import shutil

import numpy as np
import pytest

from limbwork import LimbworkError, load_model
from limbwork.formats import read_motion
from limbwork.study import load_study, run_study, write_example
from limbwork.view._files import open_page
from limbwork.view._serving import _opened


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    file = write_example(tmp_path_factory.mktemp("markerless") / "study", markerless=True)
    return file, {f"{x.participant}/{x.trial}": x for x in run_study(file, jobs=1).trials}


@pytest.fixture
def file(done, tmp_path):
    return shutil.copytree(done[0].parent, tmp_path / "study") / "study.yaml"


def test_clean_trials_pass_and_have_the_true_angles(done):
    file, trials = done
    for name in ("P1/slow", "P1/fast", "P2/slow", "P2/fast"):
        assert trials[name].status == "ok" and not trials[name].distrusted
        truth = read_motion(file.parent / "truth" / f"{name}.mot")
        found = read_motion(trials[name].files["motion"]).select(truth.names)
        assert np.degrees(np.sqrt(np.mean((found.values - truth.values) ** 2))) < 1.5
    assert load_model(file.parent / "results/P2/P2_scaled.osim").total_mass == pytest.approx(80)


def test_faulty_trials_rank_first_with_their_joints_and_seconds(done):
    file, trials = done
    assert [(trials[x].rank, trials[x].status) for x in ("P1/faulty", "P2/faulty")] == [
        (1, "doubtful"),
        (2, "doubtful"),
    ]
    with (file.parent / "results" / "distrust.csv").open() as stream:
        knees = [row for row in csv.DictReader(stream) if row["coordinate"].startswith("knee")]
    assert [(row["participant"], row["coordinate"][-1], row["cause"]) for row in knees] == [
        ("P1", "r", "swapped"),
        ("P1", "l", "swapped"),
        ("P2", "l", "lost"),
    ]
    assert all(1.35 < float(x["start"]) <= 1.5 and 2.1 <= float(x["end"]) < 2.25 for x in knees)


def test_the_report_shades_the_joints_to_distrust(done, open_report):
    page = open_report(done[0].parent / "results" / "report.html")
    page.locator("#attention .worst a", has_text="P2 / faulty").click()
    trial = page.locator("details:target")
    for name, is_shaded in (("knee_flexion_l", True), ("knee_flexion_r", False)):
        said = page.point_at(trial.locator("figure", has_text=name).first, 1.8)
        assert said.startswith("1.800 s") and "±" in said
        assert ("distrusted from 1.500 s to 2.100 s: lost" in said) == is_shaded


def test_a_changed_trial_redoes_its_participant_and_a_broken_one_fails_alone(done, file):
    again = run_study(file, jobs=1).trials
    assert all(each.reused for each in again)
    assert [x.distrusted for x in again] == [x.distrusted for x in done[1].values()]
    (file.parent / "data" / "P1" / "slow.csv").write_text("nothing\n")
    trials = {f"{x.participant}/{x.trial}": x for x in run_study(file, jobs=1).trials}
    assert trials["P1/slow"].status == "failed" and trials["P2/slow"].reused
    assert trials["P1/fast"].status == "ok" and not trials["P1/fast"].reused
    assert any("not fitted to data/P1/slow.csv" in note for note in trials["P1/fast"].notes)


def test_a_pattern_chooses_the_trials_to_scale_from(file):
    text = file.read_text()
    file.write_text(
        text.replace("from_motion: true", "scale: {from_motion: 'data/{participant}/fast*'}")
    )
    assert "P1: 61 kg, motion data/P1/fast.csv\n" in str(load_study(file))
    file.write_text(text.replace("from_motion: true", "from_motion: data/{participant}/run*"))
    with pytest.raises(LimbworkError, match=r"from_motion.*for P1"):
        load_study(file)


def test_the_first_example_as_it_is_written_finds_the_true_angles_and_moments(tmp_path):
    file = write_example(tmp_path / "study")
    assert "from_motion" in file.read_text()
    for trial in run_study(file, jobs=1).trials:
        assert trial.status == "ok" and "uncertainty" in trial.files
        for kind, suffix, bound in (("smoothed", "mot", np.radians(0.5)), ("forces", "sto", 1.5)):
            truth = read_motion(file.parent / f"truth/{trial.participant}/{trial.trial}.{suffix}")
            found = read_motion(trial.files[kind]).select(truth.names)
            assert np.sqrt(np.mean((found.values - truth.values) ** 2, axis=0))[6:].max() < bound


def test_the_viewer_opens_the_example(done):
    pages = open_page(done[0])
    page = _opened(pages, pages.first)
    assert page.notes.keys() <= {"Doubtful"} and "measured" in page.scene(0).layers
