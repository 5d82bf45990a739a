"""Predicted loads through the commands and a study, and what their results say of them."""

import csv
from pathlib import Path

import numpy as np
import pytest
import yaml

from limbwork import LimbworkError
from limbwork.formats import read_external_loads, write_motion
from limbwork.kinetics import read_loads
from limbwork.study import run_study
from limbwork.study._example_model import file_text
from limbwork.tools import run_adjust, run_id

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")


@pytest.fixture
def files(lab, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "figure.osim").write_text(file_text("figure.osim"))
    write_motion("walk.csv", lab.motion())
    write_motion("plates.mot", lab.series(lab.step(0), lab.step(1)))
    return {"model": "figure.osim", "motion": "walk.csv", "degrees": False}


def rows(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as stream:
        return list(csv.DictReader(stream))


WALK = "--model figure.osim --motion walk.csv --in-radians"


def test_id_writes_loads_that_give_its_moments_and_says_they_are_predicted(
    files, call_limbwork, tmp_path
):
    said = call_limbwork(f"id {WALK} --loads predict --loads-output grf.mot -o id.sto")
    assert "at 6 Hz" in said and "with no belt" in said and "warning" not in said
    for text in (said, *((tmp_path / x).read_text() for x in ("grf.mot", "id.sto"))):
        assert "loads on foot_l, foot_r predicted from the motion; none measured" in text
    parts = [f"{x}{axis}" for x in ("force_v", "force_p", "torque_") for axis in "xyz"]
    assert read_loads("grf.mot").names == tuple(f"foot_{s}_{x}" for s in "lr" for x in parts)
    assert [x.body for x in read_external_loads("grf.xml").forces] == ["foot_l", "foot_r"]
    again = run_id(**files, loads="grf.xml", cutoff=6, trust_loads=True)
    np.testing.assert_allclose(again.forces.values, read_loads("id.sto").values, atol=1e-3)
    call_limbwork(f"id {WALK} --loads PREDICT -o id.csv")
    assert {float(row["foot_r_predicted"]) for row in rows("id.csv")} == {1}


def test_filled_steps_are_marked_in_every_table(lab, files, call_limbwork):
    plates = "--loads auto --load-data plates.mot --fill-steps"
    said = call_limbwork(f"id {WALK} {plates} --loads-output grf.mot -o id.sto")
    assert "all others measured" in said and "foot_r on a plate: 0.0" in said
    for table in map(read_loads, ("grf.mot", "id.sto")):
        assert np.interp((0.3, 1.4), table.times, table["foot_r_predicted"]).tolist() == [0, 1]
    call_limbwork(f"gait {WALK} {plates} --no-figure -o gait")
    right = [row["loads"] for row in rows("gait/cycles.csv") if row["side"] == "right"]
    assert right == ["predicted", "measured", "predicted"]


def test_predicted_loads_are_not_read_again_as_measured_in_silence(files, call_limbwork):
    plates = "--loads auto --load-data plates.mot"
    for loads, warns in (("--loads predict", 1), (f"{plates} --fill-steps", 1), (plates, 0)):
        call_limbwork(f"id {WALK} {loads} --loads-output grf.mot -o id.sto")
        said = call_limbwork(f"id {WALK} --loads grf.xml -o id.sto")
        assert said.count("[predicted-as-measured]") == warns


def test_contacts_come_from_flags(files, call_limbwork):
    said = call_limbwork(
        f"id {WALK} --loads predict --contact pelvis@0.2 --grip forearm_r -o id.sto"
    )
    assert "foot_l, foot_r, pelvis, forearm_r predicted" in said and "rests at 0.200 m" in said


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"loads": "predict", "load_data": "plates.mot"}, "plates.mot.*--fill-steps"),
        ({"no_loads": True, "fill_steps": True}, "only one of"),
        ({"contact": "pelvis"}, "serve predicted loads"),
        ({"loads": "predict", "contact": "pelvis:1"}, "not NAME"),
    ],
)
def test_settings_that_clash_are_named(files, settings, cause):
    with pytest.raises(LimbworkError, match=cause):
        run_id(**files, **settings)


def test_adjusting_takes_measured_loads_and_its_motion_is_not_filtered_again_in_silence(
    files, call_limbwork
):
    with pytest.raises(LimbworkError, match="nothing to adjust it to"):
        run_adjust(**files, loads="predict", output="adjusted.mot")
    run_adjust(**files, load_data="plates.mot", output="adjusted.mot")
    gait = (
        "gait --model adjusted.osim --motion adjusted.mot --load-data plates.mot --no-figure -o g"
    )
    assert "[filtered-again]" in call_limbwork(gait)
    assert "[filtered-again]" not in call_limbwork(f"{gait} --cutoff -1 --force-cutoff 6")


def test_a_fixed_model_is_refused(tmp_path, request):
    model = request.config.rootpath / "urdf" / "limbwork.urdf"
    (tmp_path / "still.csv").write_text("time,arm_elbow\n0,0\n0.1,0\n0.2,0\n")
    with pytest.raises(LimbworkError, match="--floating-base"):
        run_id(model=model, motion=tmp_path / "still.csv", loads="predict", degrees=False)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"loads": "predicted"}, "Did you mean 'predict'"),
        ({"floor_height": 0}, "serve predicted loads"),
        ({"loads": "predict", "contact": "pelvs"}, "Did you mean 'pelvis'"),
    ],
)
def test_a_study_refuses_its_slips_before_any_work(files, tmp_path, keys, cause):
    study = {"version": 1, "model": "figure.osim", "trials": "*.trc"} | keys
    (tmp_path / "study.yaml").write_text(yaml.safe_dump(study))
    with pytest.raises(LimbworkError, match=cause):
        run_study(tmp_path / "study.yaml")


@pytest.mark.slow
def test_a_study_has_gait_and_muscles_with_measured_filled_or_predicted_loads(
    tmp_path, call_limbwork
):
    call_limbwork(f"example --gait {tmp_path}/walks")
    keys = yaml.safe_load((path := tmp_path / "walks" / "study.yaml").read_text())
    keys |= {"model": "figure_muscles.osim", "analyze": True}
    keys["trials"] = keys["trials"].replace("{condition}", "fast").replace("{trial}", "1")
    keys["exclude"], found = ["data/P[2-9]/*"], {}
    for name, more in (
        ("auto", {}),
        ("filled", {"fill_steps": True, "adjust": True}),
        ("all", {"loads": "predict"}),
    ):
        path.write_text(yaml.safe_dump(keys | more | {"output": name}))
        found[name] = run_study(path, jobs=1).trials[0]
        assert found[name].status == "ok", found[name].reasons
    auto, filled, whole = (each.figures for each in found.values())
    assert "loads_predicted_percent" not in auto
    assert 0 < filled["loads_predicted_percent"] < whole["loads_predicted_percent"] == 100
    assert auto["whole_cycles"] < filled["whole_cycles"] == whole["whole_cycles"]
    assert auto["activations_known_percent"] < whole["activations_known_percent"] == 100
    loads = [name for name in auto if name.endswith("_load_BW")]
    assert loads and all(whole[x] == pytest.approx(auto[x], rel=0.2) for x in loads)
    assert "moments are NaN" in (tmp_path / "walks/auto/summary.csv").read_text()
    assert "moments are NaN" not in (tmp_path / "walks/filled/summary.csv").read_text()
    assert "Loads predicted, %" in (tmp_path / "walks/all/report.html").read_text()
    assert {x["loads"] for x in rows(tmp_path / "walks/all/gait_cycles.csv")} <= {"predicted", ""}
    headers = [x.read_text()[:300] for x in (tmp_path / "walks/all").rglob("*activation.sto")]
    assert headers and all("none measured" in each for each in headers)
    assert run_study(path, jobs=1).trials[0].reused
