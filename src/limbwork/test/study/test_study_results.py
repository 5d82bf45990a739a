"""What a study computes: the example's known truth, and the single commands' results."""

import re
import shutil

import numpy as np
import pytest
import yaml

from limbwork import load_model
from limbwork.formats import read_markers, read_motion, write_markers, write_motion
from limbwork.series import Series
from limbwork.study import run_study

TRIALS = [(person, trial) for person in ("P1", "P2") for trial in ("reach", "squat")]


def result(folder, person, trial, ending):
    return read_motion(folder.results / person / trial / f"{trial}_{ending}")


@pytest.mark.parametrize(("person", "trial"), TRIALS)
def test_the_true_angles_and_moments_are_recovered(finished, person, trial):
    angles = read_motion(finished.path / "truth" / person / f"{trial}.mot")
    fitted = result(finished, person, trial, "ik_smooth.mot").select(angles.names)
    # A millimetre of noise on markers a decimetre apart is about half a degree before smoothing.
    assert np.degrees(np.sqrt(np.mean((fitted.values - angles.values) ** 2, axis=0))).max() < 0.5

    moments = read_motion(finished.path / "truth" / person / f"{trial}.sto")
    joints = [name for name in moments.names if not name.startswith("pelvis")]
    truth = moments.select(joints).values
    error = result(finished, person, trial, "id.sto").select(joints).values - truth
    assert np.abs(truth).max() > 25
    assert np.sqrt(np.mean(error**2, axis=0)).max() < 0.04 * np.abs(truth).max()
    assert finished.summary()[f"{person}/{trial}"]["status"] == "ok"


def test_opensim_finds_the_example_s_true_moments_too(pristine, finished, tmp_path):
    opensim = pytest.importorskip("opensim")
    data = f"<datafile>{pristine.path}/data/P2/squat_grf.mot</datafile></ExternalLoads>"
    loads = (pristine.path / "loads.xml").read_text().replace("</ExternalLoads>", data)
    (tmp_path / "loads.xml").write_text(loads)
    tool = opensim.InverseDynamicsTool()
    tool.setModelFileName(str(finished.results / "P2" / "P2_scaled.osim"))
    tool.setCoordinatesFileName(str(pristine.path / "truth" / "P2" / "squat.mot"))
    tool.setExternalLoadsFileName(str(tmp_path / "loads.xml"))
    tool.setStartTime(0)
    tool.setEndTime(3)
    tool.setResultsDir(str(tmp_path))
    tool.run()
    truth = read_motion(pristine.path / "truth" / "P2" / "squat.sto")
    theirs = read_motion(tmp_path / "inverse_dynamics.sto").select(truth.names)
    assert np.abs(theirs.values - truth.values).max() < 0.01 * np.abs(truth.values).max()
    assert np.abs(truth["pelvis_ty_force"]).max() < 1e-6


def test_each_participant_gets_their_mass_and_size(finished):
    generic = load_model(finished.path / "figure.osim")
    for person, size, mass in (("P1", 0.94, 58.0), ("P2", 1.07, 81.5)):
        scaled = load_model(finished.results / person / f"{person}_scaled.osim")
        assert scaled.total_mass == pytest.approx(mass)
        for ours, plain in zip(scaled.markers, generic.markers, strict=True):
            assert ours.position == pytest.approx(size * np.array(plain.position), rel=0.01)


@pytest.mark.slow
def test_a_z_up_lab_gives_the_same_moments(example, finished):
    to_z_up = np.array([[1.0, 0, 0], [0, 0, -1], [0, 1, 0]])
    for path in example.path.glob("data/*/*.trc"):
        old = read_markers(path)
        write_markers(path, Series(old.times, old.names, old.values @ to_z_up.T, "m"))
    for path in example.path.glob("data/*/*.mot"):
        old = read_motion(path, angular=())
        turned = old.values.reshape(len(old), -1, 3) @ to_z_up.T
        write_motion(path, Series(old.times, old.names, turned.reshape(len(old), -1)))
    example.set(up_axis=None)
    assert all("`up_axis` z" in " ".join(t.reasons) for t in run_study(example.file).trials)
    example.set(up_axis="auto")
    assert [trial.status for trial in run_study(example.file).trials] == ["ok"] * 4
    ours, theirs = (result(each, "P1", "squat", "id.sto") for each in (example, finished))
    assert ours.values == pytest.approx(theirs.values, abs=1e-3)


@pytest.mark.slow
def test_no_setup_is_needed_and_no_table_either(example):
    example.set(setups=None, ground_reactions=None)
    trials = run_study(example.file).trials
    assert max(trial.figures["marker_rms_mm"] for trial in trials) < 5
    assert "no ground reactions" in trials[0].notes[0]
    example.set(static=None, exclude=["data/*/static.trc"], smoothing="none")
    masses = [trial.figures["mass_kg"] for trial in run_study(example.file).trials]
    assert masses == pytest.approx([58, 58, 81.5, 81.5])
    example.set(participants=None)
    masses = [trial.figures["mass_kg"] for trial in run_study(example.file).trials]
    assert masses == pytest.approx([70.0] * 4)


def test_the_report_is_whole_in_itself_and_starts_with_the_worst(example):
    name = "<img src=x onerror=alert(1)>"
    data = example.path / "data" / "P2"
    shutil.copy(data / "squat.trc", data / f"={name}.trc")
    (data / "zz.trc").write_text("not markers")
    page = run_study(example.file).report.read_text()
    assert re.findall(r"<td><mark class=(\w+)", page) == ["failed", "doubtful", *["ok"] * 4]
    assert name not in page and not re.search(r"\b(src|href)=\W?(http|//)", page)
    assert "Chart.js Contributors" in page and "Permission is hereby granted" in page
    assert "no file of ground reactions" in example.summary()[f"P2/'={name}"]["reason"]


@pytest.mark.slow
def test_a_pose2sim_tree_gives_what_the_single_commands_give(reference, tmp_path, run_limbwork):
    cases = {
        "P0": reference / "opensim/flesh_p0/inputs",
        "P1": reference / "opensim/flesh_p1/inputs",
    }
    trials = [("1", "P0", "0_1_20_p0"), ("2", "P0", "0_1_26_p0"), ("1", "P1", "0_1_34_p1")]
    for recording, person, trial in [*trials, ("1", "P0", "static"), ("1", "P1", "static")]:
        folder = tmp_path / f"projectdata/Session_0_{recording}/{person}/{trial}/pose-3d"
        folder.mkdir(parents=True)
        shutil.copy(cases[person] / f"{trial}.trc", folder / f"{trial}_filt_butterworth.trc")
        (folder / f"{trial}.trc").write_text("the unfiltered twin, which must not be matched")
    (tmp_path / "META.txt").write_text(
        "session\tpcn\theight\tweight\n1\tp0\t1.9\t95\n0\tp0\t1.67\t64\n0\tp1\t1.63\t62.9"
    )
    setups = {"scale": "scale.xml", "ik": "ik_0_1_26_p0.xml", "id": "id_0_1_26_p0.xml"}
    setups = {step: str(cases["P0"] / name) for step, name in setups.items()}
    pattern = "projectdata/Session_{session}_{recording}/{pcn}/{trial}/pose-3d/*butterworth.trc"
    study = {
        "version": 1,
        "model": str(cases["P0"] / "Model_Pose2Sim_Body135.osim"),
        "setups": setups,
        "participants": "META.txt",
        "static": pattern.replace("{recording}", "1").replace("{trial}", "static"),
        "trials": pattern,
        "up_axis": "z",
        "smoothing": {"method": "savgol", "window": 35, "order": 3},
    }
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    run_limbwork("run", tmp_path / "study.yaml")
    assert len(list(tmp_path.glob("results/*/*.osim"))) == 2

    for recording, person, trial in trials:
        model, raw, smooth, forces = (tmp_path / n for n in ("a.osim", "a.mot", "b.mot", "c.sto"))
        whole = "--time-range", 0, 100
        run_limbwork("scale", cases[person] / "scale.xml", "-o", model, "--up-axis", "z", *whole)
        markers = "--markers", cases[person] / f"{trial}.trc", "--up-axis", "z"
        run_limbwork("ik", setups["ik"], "--model", model, *markers, "-o", raw, *whole)
        run_limbwork("smooth", raw, smooth, "--window", 35, "--order", 3)
        run_limbwork("id", setups["id"], "--model", model, "--motion", smooth, "-o", forces, *whole)
        for single, ending in ((raw, "ik.mot"), (smooth, "ik_smooth.mot"), (forces, "id.sto")):
            ours = read_motion(
                tmp_path / f"results/0_{person}/{recording}/{trial}/{trial}_{ending}"
            )
            theirs = read_motion(single)
            assert ours.names == theirs.names
            assert ours.values == pytest.approx(theirs.values, abs=1e-8)
