"""From a folder of raw C3D files to the tables and the report."""

import csv
import shutil

import numpy as np
import pytest
import yaml
from analyze_setups import analysis, write_setup

from limbwork import Series
from limbwork.errors import FileError
from limbwork.filters import smooth
from limbwork.formats import read_events, read_markers, read_motion, write_markers
from limbwork.kinetics import read_loads
from limbwork.study import run_study, write_example
from limbwork.study._example_model import file_text
from limbwork.view._files import open_page
from limbwork.view._serving import _opened

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    file = write_example(tmp_path_factory.mktemp("gait") / "a lab", gait=True)
    return file, run_study(file, jobs=1)


@pytest.fixture
def rerun(finished, tmp_path):
    folder = shutil.copytree(finished[0].parent, tmp_path / "study")

    def run(**keys):
        given = yaml.safe_load((folder / "study.yaml").read_text()) | keys
        (folder / "study.yaml").write_text(
            yaml.safe_dump({k: v for k, v in given.items() if v is not None})
        )
        return run_study(folder / "study.yaml", jobs=1).trials

    run.folder = folder
    return run


def rows(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def test_the_example_gives_its_true_values(finished):
    truth = finished[0].parent / "truth"
    measures = {(x.pop("participant"), x.pop("condition")): x for x in rows(truth / "measures.csv")}
    assert [trial.status for trial in finished[1].trials] == ["ok"] * 8
    for trial in finished[1].trials:
        condition = trial.trial.split("/")[0]
        stem = truth / trial.participant / f"{condition}_1"
        for name, value in measures[trial.participant, condition].items():
            assert trial.figures[name] == pytest.approx(
                float(value), rel=0.03 if "stance" in name else 0.002
            )
        assert (trial.figures["cycles"], trial.figures["whole_cycles"]) == (5, 3)
        ours, theirs = read_events(trial.files["events"]), read_events(f"{stem}_events.csv")
        assert [x[1:] for x in ours] == [x[1:] for x in theirs]
        assert max(abs(a.time - b.time) for a, b in zip(ours, theirs, strict=True)) < 0.025
        expected = smooth(read_motion(f"{stem}.sto", angular=())).series  # as the study filters
        forces = read_loads(trial.files["forces"]).select(expected.names)
        error = forces.values - expected.values[np.isin(expected.times, forces.times)]
        assert np.sqrt(np.nanmean(error**2, axis=0)).max() < 0.05 * trial.figures["mass_kg"]


def test_the_tables_are_tidy_and_the_report_has_the_groups(finished):
    pandas = pytest.importorskip("pandas")
    cycles, curves = (
        pandas.read_csv(finished[1].summary.with_name(f"gait_{x}.csv"))
        for x in ("cycles", "curves")
    )
    assert len(curves) == 101 * len(cycles) == 101 * 40 and cycles.whole.dtype == bool
    speeds = cycles.groupby(["group", "condition"]).speed_m_s.mean()
    assert speeds["young", "fast"] > speeds["older", "fast"] > speeds["older", "slow"]
    both = curves.merge(cycles[["participant", "trial", "side", "cycle", "whole"]])
    assert (both.ankle_flexion_moment_Nm_kg.notna() == both.whole).all()
    page = finished[1].report.read_text()
    assert all(
        f"<h2>Gait{x}</h2>" in page for x in (": left and right", " by condition", " by group")
    )
    fast = cycles[cycles.condition == "fast"].groupby("participant").speed_m_s.mean()
    assert f"{fast.mean():.2f} ± {fast.std():.2f}" in page


def test_groups_are_crossed_on_request_and_their_names_stay_text(rerun):
    table = rerun.folder / "participants.csv"
    table.write_text(table.read_text().replace("older", "=<b>old"))
    assert all(trial.reused for trial in rerun(group_by=["Group", "condition"]))
    page = (rerun.folder / "results/report.html").read_text()
    assert "Gait by group and condition" in page and "=&lt;b&gt;old, fast" in page
    assert {x["group"] for x in rows(rerun.folder / "results/gait_events.csv")} == {
        "young",
        "'=<b>old",
    }
    with pytest.raises(FileError, match=r"group_by.*Did you mean 'group'"):
        rerun(group_by="grup")


def test_gait_is_set_and_switched_by_its_keys(rerun):
    trials = rerun(trials="data/{participant}/fast_1.c3d", events="motion", gait={"figure": True})
    assert {x["strike_from"] for x in rows(trials[0].files["cycles"])} == {"motion"}
    assert trials[0].files["figure"].read_bytes().startswith(b"\x89PNG")
    assert "cycles" not in rerun(events=None, gait=False)[0].files
    assert not (rerun.folder / "results/gait_cycles.csv").exists()
    (trial, *_) = rerun(loads=None, gait=True)
    assert (trial.status, trial.figures["cycles"], trial.figures["whole_cycles"]) == ("ok", 5, 0)


def test_a_trial_without_plates_or_under_other_names_still_gives_its_cycles(rerun):
    path = rerun.folder / "data/P1/fast_1.c3d"
    markers = read_markers(path)
    names = [name.replace("heel_r", "R.Heel") for name in markers.names]
    write_markers(path, Series(markers.times, names, markers.values, "m"))
    trial, *others = rerun(rename={"R.Heel": "heel_r"})
    assert (trial.codes, trial.figures["cycles"]) == (("loads-not-found",), 5)
    assert all(each.status == "ok" for each in others)


def test_a_cycle_whose_foot_is_hidden_is_left_out(rerun):
    path = rerun.folder / "data/P1/fast_1.c3d"
    markers = read_markers(path)
    markers["heel_l"][220:240] = markers["toe_l"][220:240] = np.nan
    write_markers(path, markers)
    trial = rerun(trials="data/{participant}/fast_1.c3d")[0]
    assert "markers-lost" in trial.codes
    left = [float(x["end_s"]) for x in rows(trial.files["cycles"]) if x["side"] == "left"]
    assert left == [pytest.approx(2, abs=0.03)]


def test_loads_are_filtered_like_the_angles_by_savgol_too(rerun):
    keys = {
        "trials": "data/{participant}/fast_1.c3d",
        "smoothing": {"method": "savgol", "window": 21},
    }
    hips = [
        read_loads(rerun(**keys, force_cutoff=x)[0].files["forces"])["hip_flexion_r_moment"]
        for x in (None, 6.3, -1)
    ]
    assert np.nanmax(np.abs(hips[0] - hips[1])) < 0.3 < 3 < np.nanmax(np.abs(hips[0] - hips[2]))


def test_the_commands_give_the_studys_result_and_opensim_runs_the_loads(
    finished, tmp_path, run_limbwork
):
    trial, c3d = finished[1].trials[0], finished[0].parent / "data/P1/fast_1.c3d"
    model = finished[1].summary.parent / "P1/P1_scaled.osim"
    given = "--model", model, "--motion", trial.files["motion"], "--load-data", c3d
    done = run_limbwork("gait", *given, "-o", tmp_path / "gait")
    assert "right: 3 cycles; whole, with moments: 1.5" in done.stdout and not done.stderr
    assert (tmp_path / "gait/events.csv").read_text().startswith("time,side,event\n")
    ours, theirs = (
        np.genfromtxt(x, delimiter=",")
        for x in (tmp_path / "gait/curves.csv", trial.files["curves"])
    )
    np.testing.assert_allclose(ours, theirs, atol=0.02)
    assert (tmp_path / "gait/gait.png").stat().st_size > 50_000

    given = "--model", model, "--motion", trial.files["smoothed"], "--load-data", c3d
    run_limbwork(
        "id",
        *given,
        "--loads",
        "auto",
        "--loads-output",
        tmp_path / "grf.mot",
        "-o",
        tmp_path / "id.sto",
    )
    run_limbwork("id", *given[:4], "--loads", tmp_path / "grf.xml", "-o", tmp_path / "again.sto")
    ours = read_loads(tmp_path / "id.sto")
    np.testing.assert_allclose(read_loads(tmp_path / "again.sto").values, ours.values, atol=1e-4)
    opensim = pytest.importorskip("opensim")
    opensim.Logger.removeFileSink()
    tool = opensim.InverseDynamicsTool()
    tool.setModelFileName(str(model))
    tool.setCoordinatesFileName(str(trial.files["smoothed"]))
    tool.setExternalLoadsFileName(str(tmp_path / "grf.xml"))
    tool.setResultsDir(str(tmp_path))
    assert tool.run()
    theirs = read_loads(tmp_path / "inverse_dynamics.sto").select(ours.names)
    assert np.nanmax(np.abs(theirs.values - ours.values[: len(theirs)])) < 0.01


def test_the_examples_plates_are_what_ezc3d_reads(finished):
    path = finished[0].parent / "data/P1/fast_1.c3d"
    plates = pytest.importorskip("ezc3d").c3d(str(path), extract_forceplat_data=True)["data"][
        "platform"
    ]
    ours = read_loads(path).values.reshape(-1, 3, 3, 3)
    for number, plate in enumerate(plates):
        on = plate["force"][2] > 100
        np.testing.assert_allclose(ours[:, number, 0], plate["force"].T, atol=1e-3)
        np.testing.assert_allclose(
            ours[on, number, 1], plate["center_of_pressure"].T[on] / 1e3, atol=1e-6
        )


def test_analyze_adds_muscles_to_the_summary_the_tables_and_the_report(rerun, finished):
    before = {(x.participant, x.trial): x for x in finished[1].trials}
    assert not any("activations" in trial.files for trial in before.values())
    with pytest.raises(FileError, match="analyze: the model has no muscles"):
        rerun(analyze=True)
    trials, results = rerun(model="figure_muscles.osim", analyze=True), rerun.folder / "results"
    for trial in trials:
        assert before[trial.participant, trial.trial].figures.items() <= trial.figures.items()
        assert 0.1 < trial.figures["peak_activation"] <= 1
        assert 1.5 < trial.figures["peak_to_thigh_r_load_BW"] < 8
    curves = rows(results / "gait_curves.csv")
    whole = [row for row in curves if row["knee_flexion_moment_Nm_kg"]]
    assert whole == [row for row in curves if row["soleus_activation"]]
    for side in ("left", "right"):
        soleus, push, load, up = (
            np.reshape([float(x[name]) for x in whole if x["side"] == side], (-1, 101)).mean(axis=0)
            for name in ("soleus_activation", "ground_up_N_kg", "to_foot_load_BW", "to_foot_up_BW")
        )
        assert 30 < soleus.argmax() < 60 and soleus[70:95].max() < 0.03
        assert (load[10:50] > push[10:50] / 9.81).all() and (up[10:50] < 0).all()
    assert "Muscle activations" in (results / "report.html").read_text(encoding="utf-8")
    assert all(trial.reused for trial in rerun(analyze=True))
    assert "activations" not in rerun(analyze=False)[0].files


def test_a_setup_lends_a_study_its_analyses_and_gait_follows_them(rerun):
    asked = (
        analysis("StaticOptimization", activation_exponent=3),
        analysis("JointReaction", "JR", forces_file="other.sto"),
    )
    write_setup(rerun.folder / "so.xml", *asked, initial_time=0, final_time=0.1)
    setups = {"scale": "scale.xml", "analyze": "so.xml"}
    trial = rerun(
        model="figure_muscles.osim",
        setups=setups,
        reserves=2,
        trials="data/{participant}/fast_{trial}.c3d",
    )[0]
    cycle = next(x for x in rows(trial.files["cycles"]) if x["whole"] == "TRUE")
    own = [
        x
        for x in rows(trial.files["curves"])
        if (x["side"], x["cycle"]) == (cycle["side"], cycle["cycle"])
    ]
    activations, start, end = (
        read_loads(trial.files["activations"]),
        float(cycle["start_s"]),
        float(cycle["end_s"]),
    )
    expected = np.interp(
        start + 0.45 * (end - start), activations.times, activations[f"soleus_{cycle['side'][0]}"]
    )
    assert float(own[45]["soleus_activation"]) == pytest.approx(expected, abs=1e-3)
    assert trial.files["joint_loads"].name == "fast_1_JR_ReactionLoads.sto"


def test_the_command_draws_the_muscles(finished, call_limbwork, tmp_path):
    trial = finished[1].trials[0]
    shutil.copyfile(trial.files["motion"], "walk.mot")
    (tmp_path / "model.osim").write_text(file_text("figure.osim", 0.96, 58.0, muscles=True))
    shutil.copyfile(finished[0].parent / "data/P1/fast_1.c3d", "walk.c3d")
    call_limbwork("gait --model model.osim --motion walk.mot --load-data walk.c3d --muscles -o out")
    assert (tmp_path / "out/muscles.png").read_bytes().startswith(b"\x89PNG")
    assert any(row["vasti_activation"] for row in rows(tmp_path / "out/curves.csv"))


def viewed(file):
    page = _opened(open_page(file), "P1/fast/1")
    assert not page.notes
    story = page.controls[0].story
    return {chart.title: chart.values for chart in story.charts}, story.events


def test_the_viewer_shows_the_example_with_its_forces_and_events(finished):
    charts, events = viewed(finished[0])
    assert charts["Measured force"].values.max() > 58 * 9.81 and len(events) > 10
    page = open_page(finished[0].parent / "data/P1/fast_1.c3d")
    forces = page.controls[0].story.charts[0].values
    assert forces.names[0] == "plate 1" and forces.values[:, 1].min() > 20  # it was not zeroed
    for frame, count in ((30, 0), (forces.values[:, 1].argmax(), 1), (-30, 0)):
        lengths = page.scene(frame).layers["forces/shafts"].sizes[:, 2]
        assert np.isfinite(lengths[1]) == count


def test_the_viewer_leaves_out_the_files_of_steps_that_were_switched_off(rerun):
    file, others = (
        rerun.folder / "study.yaml",
        ["data/P2/*", "data/P3/*", "data/P4/*", "data/P1/slow*"],
    )
    (trial,) = rerun(model="figure_muscles.osim", exclude=others, analyze=True, adjust=True)
    charts, events = viewed(file)
    adjusted = np.degrees(read_motion(trial.files["adjusted"])["pelvis_tilt"])
    assert charts["Angle"]["pelvis_tilt"] == pytest.approx(adjusted)
    assert "Activation" in charts and events
    rerun(analyze=False, gait=False)
    charts, events = viewed(file)
    assert "Activation" not in charts and "Measured force" in charts and not events
    (trial,) = rerun(adjust=None, loads=None, no_loads=True)
    charts, _ = viewed(file)
    smoothed = np.degrees(read_motion(trial.files["smoothed"])["pelvis_tilt"])
    assert charts["Angle"]["pelvis_tilt"] == pytest.approx(smoothed) != adjusted
    assert list(charts) == ["Angle", "Moment", "Marker error"]
