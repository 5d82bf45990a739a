"""Real walks, overground and on a treadmill, from their raw files."""

import numpy as np
import pytest
import yaml

from limbwork import LimbworkWarning
from limbwork.formats import read_events
from limbwork.kinetics import read_loads
from limbwork.study import run_study
from limbwork.tools import run_gait, run_id

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")]


def study(folder, **keys):
    folder.mkdir(exist_ok=True)
    (folder / "study.yaml").write_text(yaml.safe_dump({"version": 1, **keys}))
    (trial,) = run_study(folder / "study.yaml", jobs=1).trials
    return trial


@pytest.fixture
def overground(reference, tmp_path):
    at = f"{reference}/gait/overground/"
    setups = {"scale": at + "scale.xml", "ik": at + "ik.xml"}
    files = {"model": at + "model.osim", "static": at + "static.c3d", "trials": at + "walk.c3d"}
    trial = study(tmp_path, **files, setups=setups, mass=41.5, up_axis="z", loads="auto")
    model = tmp_path / "results/all/all_scaled.osim"
    return trial, {"model": model, "motion": trial.files["motion"], "load_data": at + "walk.c3d"}


def treadmill(reference):
    at = f"{reference}/opensim/gait2354/"
    files = {
        "trials": at + "inputs/subject01_walk1.trc",
        "ground_reactions": at + "inputs/subject01_walk1_grf.mot",
    }
    return {
        "model": at + "expected/scaled.osim",
        "setups": {"ik": at + "inputs/ik_walk.xml"},
        **files,
    }


def mean_error(ours, theirs):
    return np.mean([min(abs(a.time - b.time) for a in ours if a[1:3] == b[1:3]) for b in theirs])


def test_the_overground_walk_gives_its_truth(overground):
    trial, given = overground
    assert (trial.status, trial.figures["cycles"], trial.figures["whole_cycles"]) == ("ok", 6, 2)
    result = run_id(**given, loads="auto", cutoff=6)
    peaks = [np.nanmin(result.forces[f"ankle_angle_{side}_moment"]) for side in "rl"]
    np.testing.assert_allclose(peaks, [-49, -63], atol=1.5)
    contacts = [result.reactions.times[each] for each in result.reactions.contacts]
    np.testing.assert_allclose(contacts, [[[2.610, 3.218]], [[3.112, 3.705]]], atol=0.01)
    filtered = run_id(**given, loads="auto", cutoff=6, force_cutoff=6)
    hips = [np.nanmin(x.forces["hip_flexion_l_moment"]) for x in (result, filtered)]
    assert hips[0] < -55 and hips[1] == pytest.approx(-28, abs=2)


def test_a_forgotten_up_axis_is_named_in_the_failure(overground, tmp_path):
    keys = yaml.safe_load((tmp_path / "study.yaml").read_text())
    del keys["up_axis"]
    trial = study(tmp_path, **keys)
    assert trial.status == "failed" and "give `up_axis` z" in trial.reasons[0]


def test_plates_on_the_wrong_feet_are_named(overground):
    load = [
        f"calcn_{s}=ground_force_{i}_v,ground_force_{i}_p,ground_torque_{i}_"
        for i, s in ((1, "r"), (2, "l"))
    ]
    with pytest.warns(LimbworkWarning) as caught:
        run_id(**overground[1], load=load, loads_up_axis="z", cutoff=6)
    off = [x.message.values["body"] for x in caught if x.message.code == "load-off-body"]
    assert off == ["calcn_r", "calcn_l"]


def test_events_from_motion_are_within_25_ms_of_the_plates(reference, overground, tmp_path):
    mill = study(tmp_path / "mill", **treadmill(reference), loads="auto")
    keys = treadmill(reference)
    on_mill = {
        "model": keys["model"],
        "motion": mill.files["motion"],
        "load_data": keys["ground_reactions"],
    }
    for given in (overground[1], on_mill):
        ours, plates = (
            run_gait(**given, output=tmp_path / x, events=x, figure=False).events
            for x in ("motion", "plates")
        )
        assert (
            mean_error(ours, [x for x in plates if x.time < 2.45 or given is not on_mill]) < 0.025
        )
        if given is not on_mill:
            assert mean_error(ours, read_events(given["load_data"])) < 0.025
    assert (mill.figures["cycles"], mill.figures["whole_cycles"]) == (2, 1)  # one ends too late
    assert mill.figures["speed_m_s"] == pytest.approx(1.15, abs=0.05)


def test_a_default_study_of_rounded_stamps_is_that_of_the_true_rate(reference, tmp_path):
    keys = treadmill(reference)
    keys["setups"]["loads"] = keys["ground_reactions"].replace(".mot", ".xml")
    default, exact = (
        read_loads(study(tmp_path / x, **keys, **more).files["forces"])
        for x, more in (("a", {}), ("b", {"rate": 60}))
    )
    assert (
        np.sqrt(np.mean((default["hip_flexion_r_moment"] - exact["hip_flexion_r_moment"]) ** 2))
        < 0.05
    )
