"""The whole-trial fit and calibration from motion: speed, and distance from a simulated truth."""

import resource
import shutil
import tempfile
import time
import warnings
from pathlib import Path

from harness import REFERENCE, compare, duration, seconds_per_call

# isort: split
import numpy as np
from scipy.signal import lfilter

from bench_tracking import OPENSIM, run
from limbwork import LimbworkWarning, Series, filters, kinetics, load_model
from limbwork.dynamics import inverse_dynamics
from limbwork.formats import read_ik_setup, read_markers, read_task_set, write_markers
from limbwork.kinematics import marker_positions
from limbwork.tools import run_scale
from limbwork.tracking import LaggedTracker, Tracker, read_trial, task_options, track

CASES = REFERENCE / "opensim"
SIX_HERTZ = filters.Filter("butterworth", cutoff=6.0)


def copied(scratch: str, case: str) -> Path:
    for path in (*(CASES / case / "inputs").iterdir(), CASES / case / "expected" / "scaled.osim"):
        shutil.copyfile(path, Path(scratch) / path.name)
    return Path(scratch)


def speed() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder, name = copied(scratch, "flesh_p0_yup"), "ik_0_1_26_p0.xml"
        setup, theirs = read_ik_setup(folder / name), float(run(folder, "-c", OPENSIM, name)[1])
        model, markers = load_model(setup.model), read_markers(setup.markers)
    options, count = task_options(setup.tasks, None, model, [0]), len(markers)
    ours = seconds_per_call(lambda: track(model, markers, **options, whole_trial=True), 4.0)
    compare("Body135, whole trial, a frame", ours / count, "OpenSim", theirs / count, 150)

    stream, steps = LaggedTracker(Tracker(model, **options)), []
    frames = markers.select(stream.tracker.marker_names).values
    for now, frame in zip(markers.times, frames, strict=True):
        start = time.perf_counter()
        stream.step(now, frame)
        steps.append(time.perf_counter() - start)
    print(f"LaggedTracker.step: median {duration(np.median(steps))}, most {duration(max(steps))}")

    there_and_back = np.concatenate([markers.values, markers.values[-2:0:-1]])
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    for count in (10_000, 100_000):
        values = there_and_back[np.arange(count) % len(there_and_back)]
        long = Series(np.arange(count) / markers.rate, markers.names, values, "m")
        start = time.perf_counter()
        track(model, long, **options, whole_trial=True)
        each = (time.perf_counter() - start) / count
        grown = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024
        print(f"{count:,} frames: {duration(each)} a frame; the peak grew by {grown:.0f} MiB")


def as_keypoints(points: np.ndarray, step: float, random: np.random.Generator) -> np.ndarray:
    """Jitter of 5 mm, errors of 7 and 8 mm that last 0.1 and 2 s, and 1 % of outliers of 15 cm."""
    points = points + random.normal(0, 0.005, points.shape)
    for size, lasting in ((0.007, 0.1), (0.008, 2.0)):
        keep = np.exp(-step / lasting)
        noise = random.normal(0, size, (1000 + len(points), *points.shape[1:]))
        points += lfilter([np.sqrt(1 - keep**2)], [1, -keep], noise, axis=0)[1000:]
    for _ in range(points[..., 0].size // 200):
        frame, marker = random.integers(points.shape[:2])
        points[frame : frame + random.integers(1, 4), marker] += random.normal(0, 0.15, 3)
    return points


def accuracy(label: str, case: str, name: str) -> None:
    """The truth is OpenSim's own fit of the real trial, smoothed. Both results get 6 Hz."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = copied(scratch, case)
        setup = read_ik_setup(folder / name)
        model, free = (loaded := load_model(setup.model)), loaded.reduced()

        def opensim() -> Series:
            run(folder, "-c", OPENSIM, name)
            return kinetics.read_coordinates(setup.output, model).select(free.coordinate_names)

        truth = filters.smooth(opensim(), filter=SIX_HERTZ).series
        points = marker_positions(free, truth.values)
        noisy = as_keypoints(points, 1 / truth.rate, np.random.default_rng(0))
        write_markers(setup.markers, markers := Series(truth.times, model.marker_names, noisy, "m"))
        theirs = opensim()
    options = task_options(setup.tasks, None, model, [0])
    ours = track(model, markers, **options, whole_trial=True).motion.select(free.coordinate_names)
    joints = [x.name for x in free.coordinates[6:]]

    def results(motion: Series, filtered: bool) -> list[np.ndarray]:
        motion = filters.smooth(motion, filter=SIX_HERTZ).series if filtered else motion
        qd = np.gradient(motion.values, motion.times, axis=0)
        moments = inverse_dynamics(free, motion.values, qd, np.gradient(qd, motion.times, axis=0))
        return [np.degrees(motion.select(joints).values), moments[5:-5, 6:]]

    for who, found in (
        ("OpenSim and 6 Hz", results(theirs, True)),
        ("whole trial and 6 Hz", results(ours, True)),
        ("whole trial alone", results(ours, False)),
    ):
        pairs = zip(found, results(truth, False), strict=True)
        angles, moments = (np.sqrt(np.mean((a - b) ** 2)) for a, b in pairs)
        print(f"{label}, {who}: {angles:.1f}° and {moments:.1f} N·m RMS from the truth")


def calibration() -> None:
    inputs = CASES / "flesh_p0" / "inputs"
    tasks, trials = inputs / "ik_0_1_20_p0.xml", [inputs / f"0_1_{x}_p0.trc" for x in (20, 26)]
    static = load_model(CASES / "flesh_p0" / "expected" / "scaled.osim")
    options = task_options(read_task_set(tasks), None, static, [0])
    generic = inputs / "Model_Pose2Sim_Body135.osim"
    for seen, unseen in (trials, trials[::-1]):
        start = time.perf_counter()
        model = run_scale(model=generic, tasks=tasks, mass=64, up_axis="z", from_motion=seen).model
        seconds, markers = time.perf_counter() - start, read_trial(unseen, static, up_axis="z")[0]
        ours, theirs = (1e3 * track(x, markers, **options).rms.mean() for x in (model, static))
        print(
            f"Calibrated on {seen.stem} in {duration(seconds)}: {ours:.1f} mm on {unseen.stem}, "
            f"{ours / theirs:.2f}× the {theirs:.1f} mm of OpenSim's static scaling"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", LimbworkWarning)
    speed()
    accuracy("Gestures on Body135", "flesh_p0_yup", "ik_0_1_26_p0.xml")
    accuracy("A walk on gait2354", "gait2354", "ik_walk.xml")
    calibration()
