"""Resuming, and the faults that a long run meets: each ends in the results of a clean run."""

import contextlib
import json
import os
import re
import resource
import shutil
import signal
import subprocess
import sys
import time

import psutil
import pytest

from limbwork import LimbworkError
from limbwork.formats.recordings import _load, _table
from limbwork.study import _workers, run_study

pytestmark = pytest.mark.slow

ENDLESS = """
import pathlib, time
from limbwork.study import _workers

def task(number):
    pathlib.Path(f"began{number}").touch()
    time.sleep(3600)

with _workers.open_workers(2, None) as workers:
    list(workers.map(task, range(8)))
"""


def changed(folder, action):
    """The results that a run writes again after `action`, summary and report aside."""
    before = folder.files(lambda path: path.stat().st_mtime_ns)
    action()
    run_study(folder.file)
    after = folder.files(lambda path: path.stat().st_mtime_ns)
    return {name for name in after if after[name] != before.get(name) and "/" in name}


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.fixture(scope="module")
def long_study(pristine, tmp_path_factory):
    """Enough trials to be interrupted in: the inputs, and the files of an unbroken run."""
    folder = pristine.copy(tmp_path_factory.mktemp("long") / "study")
    for path in list(folder.path.glob("data/*/squat*")):
        for number in range(12):
            shutil.copy(path, path.with_name(path.name.replace("squat", f"squat{number}")))
    clean = folder.copy(tmp_path_factory.mktemp("clean") / "study")
    run_study(clean.file)
    return folder, clean.files()


@pytest.fixture
def study(long_study, tmp_path):
    return long_study[0].copy(tmp_path / "study")


@pytest.fixture
def spawn():
    """Start `python -m ...`; whatever is left of it is killed after the test."""
    processes = []

    def start(*arguments, **options):
        command = [sys.executable, "-m", *map(str, arguments)]
        # A shell's background job ignores Ctrl-C, and its children would too.
        options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
        processes.append(psutil.Popen(command, stderr=subprocess.DEVNULL, **options))
        return processes[-1]

    yield start
    for process in processes:
        with contextlib.suppress(psutil.NoSuchProcess):
            process.kill()
        process.wait(30)


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def under_way(study):
    return lambda: any(study.results.glob("*/*/*_ik.json"))


def test_only_what_changed_is_redone(example):
    inputs = {path: path.read_bytes() for path in example.path.rglob("*") if path.is_file()}
    run_study(example.file)
    assert all(path.read_bytes() == content for path, content in inputs.items())
    data = example.path / "data"
    assert changed(example, (data / "P1/squat.trc").touch) == set()

    names = changed(example, lambda: append(data / "P1/squat.trc", "\n"))
    assert {name.rpartition("/")[0] for name in names} == {"P1/squat"}
    forces = {"P2/reach/reach_id.sto", "P2/reach/reach_id.json"}
    assert changed(example, lambda: append(data / "P2/reach_grf.mot", "\n")) == forces
    assert (
        changed(example, lambda: append(example.results / "P2/reach/reach_id.sto", "0")) == forces
    )
    assert changed(example, (example.results / "P2/reach/reach_id.sto").unlink) == forces
    names = changed(example, lambda: example.set(smoothing={"cutoff": 5}))
    assert len(names) == 16 and not any(name.endswith(("_ik.mot", ".osim")) for name in names)
    table = example.path / "participants.csv"
    names = changed(example, lambda: table.write_text(table.read_text().replace("58.0", "59")))
    assert {name[:2] for name in names} == {"P1"} and "P1/P1_scaled.osim" in names


def test_each_recording_is_parsed_once_and_no_result_is(example, monkeypatch, tmp_path):
    def logged(module, name, describe):
        def call(*arguments):
            with (tmp_path / name).open("a") as log:  # the workers are forked
                print(describe(*arguments), file=log)
            return function(*arguments)

        function = getattr(module, name)
        monkeypatch.setattr(module, name, call)

    logged(_load, "read_table", lambda table, _: table.path)
    logged(_table, "parse_plain_block", lambda text, *_: text.count("\n") + 1)
    run_study(example.file, jobs=2)
    data = example.path / "data"
    recordings = [*data.glob("*/*.trc"), *data.glob("*/*.mot")]
    read = (tmp_path / "read_table").read_text().splitlines()
    assert sorted(x for x in read if x.startswith(str(data))) == sorted(map(str, recordings))
    rows = sum(map(int, (tmp_path / "parse_plain_block").read_text().split()))
    assert rows == sum(len(_load.load_recording(path).values) for path in recordings)


def test_results_of_another_version_are_redone_and_those_of_a_newer_format_kept(example):
    run_study(example.file)
    path = example.results / "P1/squat/squat_id.json"
    record = json.loads(path.read_text())
    record["made_from"]["limbwork"] = "0.0.1"
    assert "P1/squat/squat_id.sto" in changed(example, lambda: path.write_text(json.dumps(record)))
    path.write_text(json.dumps(record | {"version": record["version"] + 1}))
    before = example.files()
    with pytest.raises(LimbworkError, match="newer Limbwork"):
        run_study(example.file)
    assert example.files() == before


def test_a_bad_trial_or_static_stops_no_other(example, finished, run_limbwork):
    run_study(example.file)
    (example.path / "data/P1/reach.trc").write_text("PathFileType\t4\n")
    (example.path / "data/P2/static.trc").write_bytes(b"\0\1\2" * 99)
    run_limbwork("run", example.file, status=1)
    rows = example.summary()
    assert [row["status"] for row in rows.values()] == ["failed", "ok", "failed", "failed"]
    assert rows["P1/reach"]["reason"].startswith("data/P1/reach.trc")
    assert rows["P2/squat"]["reason"].startswith("scaling failed: data/P2/static.trc")
    assert rows["P1/squat"] == finished.summary()["P1/squat"]
    assert not list(example.results.glob("P1/reach/*")), "old results would pass for new ones"
    kept = example.results / ".outdated/P1/reach/reach_id.sto"
    assert kept.read_bytes() == finished.files()["P1/reach/reach_id.sto"]
    assert (
        "reach_id.sto" in rows["P1/reach"]["reason"] and ".outdated" in rows["P1/reach"]["reason"]
    )
    shutil.copytree(finished.path / "data", example.path / "data", dirs_exist_ok=True)
    run_study(example.file)
    assert example.files() == finished.files()


@pytest.mark.parametrize("damage", [{"findings": {}}, {"warnings": None}, {"outputs": {}}])
def test_a_damaged_record_is_made_again(finished, tmp_path, damage):
    study = finished.copy(tmp_path / "study")
    path = study.results / "P1/squat/squat_ik.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | damage))
    run_study(study.file)
    assert path.read_bytes() == finished.files()["P1/squat/squat_ik.json"]


def test_a_bad_force_file_costs_only_the_forces(finished, tmp_path):
    study = finished.copy(tmp_path / "study")
    (study.path / "data/P1/reach_grf.mot").write_text("nothing")
    assert [trial.trial for trial in run_study(study.file, report=False).failed] == ["reach"]
    gone = finished.files().keys() - study.files().keys()
    assert gone == {"P1/reach/reach_id.sto", "P1/reach/reach_id.json", "report.html"}


def test_a_moved_study_is_still_up_to_date(finished, tmp_path):
    study = finished.copy(tmp_path / "else where" / "study")
    study.results.rename(study.path / "out")
    study.set(output="out")
    assert [trial.reused for trial in run_study(study.file).trials] == [True] * 4


@pytest.mark.parametrize("where", ["model", "setup"])
def test_an_edit_to_an_included_file_is_noticed(example, where):
    if where == "model":
        holder, tag, old, new = "figure.osim", "MarkerSet", 'name="head"', 'name="hat"'
        example.set(participants=None, static=None, setups={"loads": "loads.xml"})
    else:
        holder, tag, old, new = "scale.xml", "MeasurementSet", 'name="torso"', 'name="pelvis"'
    text = (example.path / holder).read_text()
    included = re.search(f"<{tag}.*</{tag}>", text, re.DOTALL)[0]
    (example.path / holder).write_text(text.replace(included, f'<{tag} file="set.xml"/>'))
    (example.path / "set.xml").write_text(included)
    run_study(example.file)
    assert all(trial.reused for trial in run_study(example.file).trials)
    assert old in included
    (example.path / "set.xml").write_text(included.replace(old, new))
    assert not any(trial.reused for trial in run_study(example.file).trials)


@pytest.mark.parametrize("presses", [1, 2])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to the study", "as a terminal"])
def test_ctrl_c_waits_for_no_trial(tmp_path, spawn, presses, send):
    """The tasks would outlast the test."""
    (tmp_path / "endless.py").write_text(ENDLESS)
    run = spawn("endless", cwd=tmp_path, start_new_session=True)
    wait_for(lambda: len(list(tmp_path.glob("began*"))) == 2)
    workers = run.children()
    for _ in range(presses):
        send(run.pid, signal.SIGINT)
    assert run.wait(60) != 0
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))


def test_after_ctrl_c_nothing_is_lost(study, long_study, spawn):
    run = spawn("limbwork", "run", study.file, "--jobs", 2, start_new_session=True)
    wait_for(under_way(study))
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(60) == 1
    assert "summary.csv" not in study.files() and study.files().items() < long_study[1].items()
    run_study(study.file)
    assert study.files() == long_study[1]


def test_after_kill_9_nothing_is_half_done(study, long_study, spawn):
    run = spawn("limbwork", "run", study.file, "--jobs", 2)
    wait_for(under_way(study))
    workers = run.children()
    run.kill()
    wait_for(lambda: not any(w.is_running() and w.status() != "zombie" for w in workers))
    left = {name: data for name, data in study.files().items() if ".partial-" not in name}
    assert "summary.csv" not in left and left.items() < long_study[1].items()
    run_study(study.file)
    assert study.files() == long_study[1]


def test_a_dead_worker_costs_nothing(study, long_study, spawn):
    run = spawn("limbwork", "run", study.file, "--jobs", 2)
    wait_for(under_way(study))
    run.children()[0].kill()
    assert run.wait(120) == 0
    assert study.files() == long_study[1]


def deadly(number):
    return psutil.Process().kill() if number == 3 else number


def test_a_task_that_always_kills_its_worker_fails_alone():
    with _workers.open_workers(2, None) as workers:
        results = dict(workers.map(deadly, range(9)))
    assert "worker died" in results.pop(3).reason
    assert results == {number: number for number in range(9) if number != 3}


def no_room():  # as on a full disk, a write fails part of the way through
    resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))


def test_a_result_stays_until_its_replacement_is_whole(finished, tmp_path, spawn):
    study = finished.copy(tmp_path / "study")
    study.set(smoothing={"cutoff": 5})
    assert spawn("limbwork", "run", study.file, "--no-report", preexec_fn=no_room).wait(120) == 1
    results = {name: data for name, data in finished.files().items() if "/" in name}
    assert results.items() <= study.files().items()
    for row in study.summary().values():
        assert row["status"] == "failed" and f"outdated {row['trial']}_id.sto" in row["reason"]
    assert len(changed(study, lambda: None)) == 16


def test_when_writes_fail_nothing_is_half_done(study, long_study, spawn):
    assert spawn("limbwork", "run", study.file, "--no-report", preexec_fn=no_room).wait(120) == 1
    assert all("can't be written" in row["reason"] for row in study.summary().values())
    left = {name: data for name, data in study.files().items() if name != "summary.csv"}
    assert left.items() < long_study[1].items()
    run_study(study.file)
    assert study.files() == long_study[1]


def test_two_runs_on_one_folder_take_turns(study, long_study, spawn):
    runs = [spawn("limbwork", "run", study.file) for _ in range(2)]
    assert [run.wait(240) for run in runs] == [0, 0]
    assert study.files() == long_study[1]


def test_a_dask_cluster_finishes_though_a_worker_is_killed(study, long_study, spawn):
    distributed = pytest.importorskip("distributed")
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(n_workers=0, **loopback) as cluster:
        address = cluster.scheduler_address
        options = "--no-nanny", "--no-dashboard", "--nthreads", 1, "--host", "127.0.0.1"
        options += "--dashboard-address", "127.0.0.1:0"
        workers = [spawn("distributed.cli.dask_worker", address, *options) for _ in range(2)]
        wait_for(lambda: len(cluster.scheduler.workers) == 2)
        run = spawn("limbwork", "run", study.file, "--scheduler", address)
        wait_for(under_way(study))
        workers[0].kill()
        assert not (study.results / "summary.csv").exists()
        assert run.wait(240) == 0
    assert study.files() == long_study[1]
