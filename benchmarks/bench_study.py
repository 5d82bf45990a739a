"""A study of 200 Body135 trials, as a whole process, beside OpenSim's three tools; its report."""

import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness

INPUTS = harness.REFERENCE / "opensim" / "flesh_p0" / "inputs"
RECORDINGS = ("0_1_20_p0", "0_1_26_p0")
TRIALS_EACH = 10
STUDY = f"""
version: 1
model: {INPUTS}/Model_Pose2Sim_Body135.osim
setups:
  scale: {INPUTS}/scale.xml
  ik: {INPUTS}/ik_0_1_26_p0.xml
  id: {INPUTS}/id_0_1_26_p0.xml
participants: people.csv
static: data/{{who}}/static.trc
trials: data/{{who}}/{{trial}}.trc
smoothing: savgol
"""
OPENSIM = """
import sys, time, opensim
opensim.Logger.setLevelString("off")
start = time.perf_counter()
tool = getattr(opensim, sys.argv[1])(sys.argv[2])
tool.run()
print(time.perf_counter() - start)
"""


def write_study(folder: Path, trials: int) -> Path:
    people = range(trials // TRIALS_EACH)
    for who in people:
        (home := folder / "data" / f"P{who}").mkdir(parents=True)
        shutil.copy(INPUTS / "static.trc", home)
        for trial in range(TRIALS_EACH):
            shutil.copy(INPUTS / f"{RECORDINGS[trial % 2]}.trc", home / f"{trial}.trc")
    (folder / "people.csv").write_text("who,mass\n" + "".join(f"P{n},{60 + n}\n" for n in people))
    (folder / "study.yaml").write_text(STUDY)
    return folder / "study.yaml"


def resume(study: Path, jobs: int, *flags: str) -> tuple[float, resource.struct_rusage]:
    """The seconds that `limbwork run` takes, and what it uses."""
    command = [sys.executable, "-m", "limbwork", "run", study, f"--jobs={jobs}", *flags]
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage


def run(study: Path, jobs: int, *flags: str) -> tuple[float, float]:
    """Seconds, and the peak MiB of the largest process, for a run from nothing."""
    shutil.rmtree(study.parent / "results", ignore_errors=True)
    seconds, usage = resume(study, jobs, *flags)
    return seconds, usage.ru_maxrss / 1024


def time_report(study: Path, trials: int) -> None:
    """The CPU time that the report adds to the run of a finished study, and its size."""
    flags = ["--no-report", "--report"]
    usages = [[resume(study, 1, flag)[1] for flag in flags] for _ in range(3)]
    without, whole = (
        min(x.ru_utime + x.ru_stime for x in each) for each in zip(*usages, strict=True)
    )
    size = (study.parent / "results" / "report.html").stat().st_size
    print(
        f"The report of {trials:,} trials: {harness.duration(whole - without)} of one core "
        f"(target {trials / 100:g} s), {size / 1e6:.1f} MB, "
        f"and {usages[-1][1].ru_maxrss / 1024:.0f} MiB of memory"
    )


def opensim_seconds(folder: Path) -> float:
    """For one trial, with its share of one scaling. Neither start-up nor smoothing is counted."""

    def tool(name: str, setup: str) -> float:
        command = [sys.executable, "-c", OPENSIM, name, setup]
        return float(subprocess.check_output(command, cwd=folder).split()[-1])

    shutil.copytree(INPUTS, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    seconds = tool("ScaleTool", "scale.xml") / TRIALS_EACH
    for name in RECORDINGS:
        shutil.copy(INPUTS.parent / "expected" / f"{name}_ik_savgol.mot", folder)
        both = tool("InverseKinematicsTool", f"ik_{name}.xml")
        seconds += (both + tool("InverseDynamicsTool", f"id_{name}.xml")) / len(RECORDINGS)
        assert (folder / f"{name}_id.sto").exists()
    return seconds


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        small, large = (write_study(Path(scratch, str(count)), count) for count in (20, 200))
        run(small, 1)  # compiles
        (_, small_peak), (whole, large_peak) = run(small, 2), run(large, 2)
        one, two = (min(run(large, jobs, "--no-report")[0] for _ in range(2)) for jobs in (1, 2))
        harness.compare("study of 200 trials on two cores", two, "one core", one, 1.6)
        peer = opensim_seconds(Path(scratch, "opensim"))
        time_report(large, 200)
        run(largest := write_study(Path(scratch, "1000"), 1000), 2, "--no-report")
        time_report(largest, 1000)
    harness.compare("the same on one core, per trial", one / 200, "OpenSim", peer, 500)
    print(f"With the report: {harness.duration(whole)} on two cores")
    print(f"Peak memory of a process: {small_peak:.0f} MiB for 20 trials, {large_peak:.0f} for 200")


if __name__ == "__main__":
    main()
