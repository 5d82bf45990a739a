"""Whole-body marker IK beside OpenSim at its default accuracy: by the frame, and as a process."""

import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from harness import REFERENCE, compare, duration, seconds_per_call

# isort: split
from limbwork import Series, load_model
from limbwork.formats import read_ik_setup, read_markers, read_motion
from limbwork.tracking import Tracker, task_options, track

# Prints the seconds of the tool's run, which with an argument stops after the first frame.
OPENSIM = """
import sys, time, opensim
opensim.Logger.setLevelString("off")
tool = opensim.InverseKinematicsTool(sys.argv[1])
if sys.argv[2:]:
    tool.setEndTime(tool.getStartTime())
start = time.perf_counter()
tool.run()
print(time.perf_counter() - start)
"""


def run(folder: Path, *arguments: str) -> tuple[float, str]:
    """The seconds that a Python process takes, and the last word that it prints."""
    start = time.perf_counter()
    command = [sys.executable, *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, check=True, timeout=900)
    return time.perf_counter() - start, done.stdout.decode().split()[-1]


def measure(label: str, case: str, name: str, per_frame: float, whole: float | None) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, source = Path(scratch), REFERENCE / "opensim" / case
        for path in (*(source / "inputs").iterdir(), *source.glob("expected/scaled.osim")):
            shutil.copyfile(path, folder / path.name)
        setup = read_ik_setup(folder / name)
        first_frame = float(run(folder, "-c", OPENSIM, name, "first")[1])
        their_process, all_frames = run(folder, "-c", OPENSIM, name)
        our_process = min(run(folder, "-m", "limbwork", "ik", name)[0] for _ in range(4))
        times = read_motion(setup.output).times
        model, markers = load_model(setup.model), read_markers(setup.markers)

    values = markers.values[markers.times.searchsorted(times)]
    options = task_options(setup.tasks, None, model, times)

    def seconds(frames: int) -> float:
        part = Series(times[:frames], markers.names, values[:frames], "m")
        return seconds_per_call(lambda: track(model, part, **options), 2.0)

    ours, ours_first, later = seconds(len(times)), seconds(1), len(times) - 1
    theirs = (float(all_frames) - first_frame) / later
    compare(
        f"{label} IK, each later frame", (ours - ours_first) / later, "OpenSim", theirs, per_frame
    )
    case = f"{label} IK, {len(times)} frames with set-up and the first pose"
    compare(case, ours, "OpenSim", float(all_frames), None)
    compare(f"{label} IK, the whole process", our_process, "OpenSim", their_process, whole)

    weights = {k: v for k, v in options["marker_weights"].items() if k in markers.names}
    tracker = Tracker(model, **options | {"marker_weights": weights})
    steps = []
    for frame in values[:, [markers.names.index(each) for each in tracker.marker_names]]:
        start = time.perf_counter()
        tracker.step(frame)
        steps.append(time.perf_counter() - start)
    print(
        f"{label} Tracker.step from Python: the first {duration(steps[0])}, then a median of "
        f"{duration(sorted(steps)[len(steps) // 2])} and at most {duration(max(steps[1:]))}"
    )


if __name__ == "__main__":
    measure("gait2354", "gait2354", "ik_walk.xml", 500, 2)
    measure("Rajagopal", "rajagopal_walk", "ik_walk.xml", 500, None)
    measure("Body135", "flesh_p0_yup", "ik_0_1_26_p0.xml", 1000, 20)
