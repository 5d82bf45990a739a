"""Each tool at its usual size and at ten times that: processor time, and the memory that it adds.

Recordings are repeated to their length; the walk is one stride of gait2354 on its treadmill. Words
as arguments choose the rows that hold them. Files and studies grow in benchmarks of their own.
"""

import harness  # isort: skip

import ctypes
import gc
import os
import re
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np

import limbwork
from limbwork import Series, formats, handwriting, kinetics, mechanism, muscle, tools, view

WALK, FLY = harness.REFERENCE / "opensim/gait2354", harness.REFERENCE / "seqik/fly_leg/grooming"
LEG = Path(__file__).resolve().parents[1] / "config" / "mechanisms" / "leg.yaml"
MODEL, LOADS, STRIDE = WALK / "expected/scaled.osim", "subject01_walk1_grf", (0.6, 0.6 + 74 / 60)
Jobs = Iterator[tuple[str, Callable[[], object]]]


def strides(series: Series, count: int, *, closed: bool) -> Series:
    """One stride again and again. A ``closed`` one is first bent to end where it began."""
    first, last = (np.abs(series.times - each).argmin() for each in STRIDE)
    values = series.values[first:last]
    if closed:
        values = values - np.linspace(0, series.values[last] - values[0], len(values), False)
    times = np.arange(count * len(values)) * np.diff(STRIDE) / len(values)
    return Series(times, series.names, np.concatenate([values] * count), series.units)


def walking(size: int) -> Jobs:
    markers = formats.read_markers(WALK / "inputs/subject01_walk1.trc")
    plates = kinetics.read_loads(WALK / f"inputs/{LOADS}.mot")
    formats.write_markers("walk.trc", strides(markers, 4 * size, closed=True))
    formats.write_motion(f"{LOADS}.mot", strides(plates, 4 * size, closed=False))
    shutil.copyfile(WALK / f"inputs/{LOADS}.xml", "loads.xml")
    ik = partial(tools.run_ik, model=MODEL, markers="walk.trc")
    yield "ik, 5 s of a walk", partial(ik, output="ik.mot")
    yield "ik --whole-trial", partial(ik, output="whole.mot", whole_trial=True)
    generic = {"model": MODEL, "mass": 72.6, "output": "calibrated.osim"}
    yield "scale --from-motion", partial(tools.run_scale, **generic, from_motion="walk.trc")
    yield "smooth", partial(tools.run_smooth, source="ik.mot", output="smooth.mot")
    yield "convert to C3D", partial(tools.run_convert, source="walk.trc", output="walk.c3d")
    moving = {"model": MODEL, "motion": "ik.mot", "cutoff": 6}
    loaded = {**moving, "loads": "loads.xml"}
    yield "id", partial(tools.run_id, **loaded, output="id.sto")
    yield "id --loads predict", partial(tools.run_id, **moving, loads="predict", output="own.sto")
    yield "adjust", partial(tools.run_adjust, **loaded, output="adjusted.mot")
    yield "gait", partial(tools.run_gait, **loaded, output="gait")
    for kind in ("MuscleAnalysis", "StaticOptimization", "JointReaction"):
        yield f"analyze, {kind}", partial(tools.run_analyze, **loaded, analysis=kind, output="out")
    shown = {"motion": "ik.mot", "markers": "walk.trc", "loads": "loads.xml"}
    yield "view, opening the walk", partial(view.open_page, MODEL, **shown)


def grooming(size: int) -> Jobs:
    points = formats.read_markers(FLY / "keypoints.csv", keep_units=True, require_times=False)
    values = np.concatenate([points.values, points.values[::-1]] * 6 * size)
    formats.write_markers("fly.npz", Series(np.arange(len(values)) / 100, points.names, values))
    run = partial(tools.run_seqik, chains=FLY / "chain.json", keypoints="fly.npz", output="q.csv")
    yield "seqik, 6,000 frames of a fly", run
    for flag in ("continuous", "clean", "align"):
        yield f"seqik --{flag}", partial(run, **{flag: True})
    yield "view, opening the fly", partial(view.open_page, FLY / "chain.json", markers="fly.npz")


def linkages(size: int) -> Jobs:
    ankle = next(each for each in mechanism.load_mechanisms(LEG) if len(each.joints) == 2)
    times = np.arange(4000 * size) / 200
    q = ankle.home + np.sin(np.outer(times, [1.0, 1.7])) * np.ptp(ankle.joint_ranges, axis=1) / 4
    theta, noise = ankle.joint_to_motor(q), np.random.default_rng(0).normal(0, 1e-3, q.shape)
    yield "a mechanism, 4,000 poses and back", lambda: ankle.motor_to_joint(ankle.joint_to_motor(q))
    yield "mechanism serial", partial(mechanism.serial_view, ankle, q, armature=0.01)
    log = Series(times, ankle.motors, theta + 0.03), Series(times, ankle.joints, q + noise)
    yield "mechanism calibrate, 20 s", partial(mechanism.calibrate, ankle, *log, fit="lengths")


def arms(size: int) -> Jobs:
    yield (
        "arm train, 3 iterations of 128",
        partial(muscle.train_controller, iterations=3, batch=128 * size),
    )
    writer = muscle.Controller(muscle.load_arm(), hidden=64, period=0.02, delay=0.04, task="write")
    text = "Limbwork " * size
    strokes = partial(handwriting.text_strokes, text, origin=(0.05, 0.35), height=0.004)
    yield "arm write, a word", lambda: muscle.write(writer, strokes())


def mebibytes(key: str) -> float:
    return int(re.findall(rf"{key}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def measure(job: Callable[[], object]) -> tuple[float, float]:
    """Seconds, and the most MiB that the process held beyond what it held before."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)  # or it would use again what the last job freed
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
    before, start = mebibytes("VmRSS"), time.process_time()
    job()
    return time.process_time() - start, mebibytes("VmHWM") - before


def report(family: Callable[[int], Jobs], words: list[str]) -> None:
    usual = {}
    for size in (1, 10):
        for name, job in family(size):
            if words and not any(word in name for word in [*words, "of a walk"]):  # others read it
                continue
            if size == 1:
                usual[name] = min(measure(job) for _ in range(2))  # the first may compile
                continue
            (before, small), (after, large) = usual[name], measure(job)
            times = (
                f"{harness.duration(before)} | {harness.duration(after)} | {after / before:.1f}×"
            )
            print(f"| {name} | {times} | {small:.0f} MiB | {large:.0f} MiB |", flush=True)


if __name__ == "__main__":
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    print("| Tool | Usual | Tenfold | Growth | Memory, usual | Tenfold |\n" + "|---" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for each in (walking, grooming, linkages, arms):
            report(each, sys.argv[1:])
        os.chdir(Path(folder).parent)
