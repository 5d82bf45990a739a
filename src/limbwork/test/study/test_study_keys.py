"""Every flag is a key, and gives what the flag gives."""

import re
import shutil

import pytest

from limbwork import accepting, load_model
from limbwork.formats import read_markers, read_motion, write_markers
from limbwork.series import Series
from limbwork.study import load_study, run_study
from limbwork.study._file import schema
from limbwork.study._keys import PLACES, SECTIONS


@pytest.fixture
def one(example):
    """The example, less all but one trial."""
    example.set(exclude=["data/P2/*", "data/P1/reach.trc"])
    return example


@pytest.mark.parametrize("step", PLACES, ids=lambda step: step.name)
def test_every_flag_is_a_key(step, call_limbwork):
    usage = call_limbwork(f"{step.name} --help").partition("Options:")[2]
    flags = set(re.findall(r"(?:^  |, |/ )--([a-z-]+)", usage, re.MULTILINE)) - {"help", "output"}
    keys = {flag.replace("-", "_") for flag in flags}
    section, _ = schema().model_fields[SECTIONS[step]].annotation.__args__
    assert len(keys) > 5 and keys == section.model_fields.keys()
    assert keys <= schema().model_fields.keys()


@pytest.mark.slow
def test_keys_give_what_the_flags_give(one, call_limbwork):
    one.set(weight={"head": 5}, ignore="C7", time_range=[0.5, 2], cutoff=5, place=True)
    one.set(factor={"torso": [1, 1.02, 1]}, mass_by_volume=True, plot="forces.svg")
    one.set(id={"include": ["qd"], "fold_couplers": True}, report_marker_locations=True)
    (trial,) = run_study(one.file).trials
    assert trial.files["plot"] == one.results / "P1/squat/squat_forces.svg"
    assert all(path.exists() for path in trial.files.values()) and len(trial.files) == 7

    shutil.copytree(one.path, ".", dirs_exist_ok=True)
    for line in (
        "scale scale.xml --model figure.osim --markers data/P1/static.trc --mass 58 --name P1 "
        "--place --factor torso=1,1.02,1 --mass-by-volume --up-axis y -o m.osim",
        "ik --model m.osim --markers data/P1/squat.trc --weight head=5 --ignore C7 "
        "--time-range 0.5 2 --up-axis y -o motion.mot",
        "smooth motion.mot smoothed.mot --cutoff 4",
        "id --model m.osim --motion smoothed.mot --loads loads.xml --cutoff 5 --include qd "
        "--load-data data/P1/squat_grf.mot --fold-couplers -o forces.mot",
    ):
        call_limbwork(line)
    for kind in ("motion", "smoothed", "forces"):
        ours, theirs = read_motion(trial.files[kind]), read_motion(f"{kind}.mot")
        assert ours.names == theirs.names and (ours.values == theirs.values).all()

    one.set(plot=None)
    run_study(one.file)
    assert not trial.files["plot"].exists(), "it would be taken for a picture of later results"


@pytest.mark.parametrize("scaled", [True, False])
@pytest.mark.slow
def test_a_model_takes_its_markers_from_a_marker_set(one, finished, scaled):
    model = one.path / "figure.osim"
    markers = re.search("<MarkerSet.*</MarkerSet>", model.read_text(), re.DOTALL)[0]
    model.write_text(model.read_text().replace(markers, ""))
    (one.path / "markers.xml").write_text(markers)
    one.set(marker_set="markers.xml", up_axis="auto", units="auto")
    if not scaled:
        one.set(participants=None, static=None, setups={"loads": "loads.xml"})
        (one.path / "data/P1/static.trc").unlink()
    assert not run_study(one.file, dry_run=True).failed
    (trial,) = run_study(one.file).trials
    if scaled:
        same = finished.results / "P1/squat/squat_id.sto"
        assert read_motion(trial.files["forces"]).values == pytest.approx(read_motion(same).values)
    else:
        assert trial.figures["mass_kg"] == pytest.approx(70)


def test_one_mass_and_a_file_for_each_trial(one):
    (one.path / "P1_squat.txt").write_text("\n".join(str(n / 50) for n in range(300)))
    one.set(participants=None, mass=58, ik={"times": "{participant}_{trial}.txt"}, no_loads=True)
    (trial,) = run_study(one.file).trials
    assert trial.status == "ok"
    assert (trial.figures["mass_kg"], trial.figures["duration_s"]) == pytest.approx((58, 5.98))


def test_a_study_that_leaves_out_loads_misses_none(one):
    (one.path / "data/P1/squat_grf.mot").unlink()
    assert run_study(one.file).trials[0].codes == ("loads-not-found",)
    one.set(no_loads=True)
    assert run_study(one.file).trials[0].status == "ok"
    assert "NO ground reactions" not in str(load_study(one.file))


def test_advice_names_keys_that_mend_the_doubt(one):
    path = one.path / "data/P1/squat.trc"
    markers = read_markers(path)
    times = (markers.times * 100 / 120).round(3)
    write_markers(path.with_suffix(".csv"), Series(times, markers.names, markers.values, "m"))
    one.set(trials="data/{participant}/{trial}.csv", no_loads=True, method="spline")
    (trial,) = run_study(one.file).trials
    assert trial.codes == ("rounded-times", "noise")
    assert "`rate` 120, or leave `method` out" in trial.reasons[0]
    for remedy in ({"method": None}, {"method": "spline", "ik": {"rate": 120}}):
        one.set(**remedy)
        assert "rounded-times" not in run_study(one.file).trials[0].codes


def test_a_doubt_is_accepted_by_its_code_with_nothing_redone(one):
    (one.path / "participants.csv").write_text("participant,mass\nP1,90\n")
    with accepting("large-residual"):  # a caller's choice must not be written into the results
        run_study(one.file)
    (trial,) = run_study(one.file).trials
    assert (trial.status, trial.codes) == ("doubtful", ("large-residual",))
    assert one.summary()["P1/squat"]["codes"] == "large-residual"
    one.set(accept="large-residual")
    (accepted,) = run_study(one.file).trials
    assert (accepted.status, accepted.reused, accepted.notes) == ("ok", True, trial.reasons)


def test_names_as_people_have_them(example):
    (example.path / "data/P1").rename(example.path / "data/Anna B")
    shutil.copy(example.path / "data/P2/reach.trc", example.path / "data/P2/left\\right.trc")
    (example.path / "participants.csv").write_text("participant,mass\nAnna B,58\nP2,81.5\n")
    result = run_study(example.file)
    assert not result.failed and len(result.trials) == 5 and "P2/left\\right" in example.summary()
    model = example.results / "Anna B/Anna B_scaled.osim"
    opened = pytest.importorskip("opensim").Model(str(model))
    assert opened.getTotalMass(opened.initSystem()) == pytest.approx(load_model(model).total_mass)
