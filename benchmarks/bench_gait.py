"""A gait study from raw C3D files to its report, and how well the motion alone gives its events."""

import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np

import harness
import limbwork
from bench_study import time_report
from limbwork.tools import run_gait

TRIALS = 200
STUDY = """\
version: 1
model: model.osim
setups: {scale: scale.xml, ik: ik.xml}
mass: 41.5
static: static.c3d
trials: walk_{trial}.c3d
up_axis: z
loads: auto
"""


def time_study(folder: Path) -> None:
    (folder / "study.yaml").write_text(STUDY)
    for count in (1, TRIALS):  # the first may have to compile
        for number in range(count):
            shutil.copyfile(folder / "walk.c3d", folder / f"walk_{number}.c3d")
        shutil.rmtree(folder / "results", ignore_errors=True)
        start = time.perf_counter()
        command = sys.executable, "-m", "limbwork", "run", "study.yaml", "--jobs", "1"
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
    seconds = (time.perf_counter() - start) / TRIALS
    print(f"{TRIALS} raw walks, with the report: {1e3 * seconds:.0f} ms a trial (target 1 s)")
    time_report(folder / "study.yaml", TRIALS)


def compare_events(title: str, folder: Path, model: Path, motion: Path, loads: Path) -> None:
    files = {"model": model, "motion": motion, "load_data": loads, "output": folder / "gait"}
    ours, plates = (run_gait(**files, events=x, figure=False).events for x in ("motion", "plates"))
    errors = [min(abs(a.time - b.time) for a in ours if a[1:3] == b[1:3]) for b in plates]
    print(
        f"{len(errors)} events, {title}: {1e3 * np.mean(errors):.0f} ms from the plates (target 25)"
    )


def main() -> None:
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for path in (harness.REFERENCE / "gait" / "overground").iterdir():
            shutil.copyfile(path, folder / path.name)
        time_study(folder)
        own = folder / "results" / "all"
        compare_events(
            "overground", folder, own / "all_scaled.osim", own / "0/0_ik.mot", folder / "walk.c3d"
        )
        for title, case, model, loads in (
            ("treadmill", "gait2354", "expected/scaled.osim", "subject01_walk1_grf.mot"),
            ("Rajagopal", "rajagopal_walk", "inputs/subject_walk_scaled.osim", "grf_walk.mot"),
        ):
            at = harness.REFERENCE / "opensim" / case
            compare_events(
                title, folder, at / model, at / "expected/walk_ik.mot", at / "inputs" / loads
            )


if __name__ == "__main__":
    main()
