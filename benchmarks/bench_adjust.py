"""Residual reduction beside OpenSim's RRATool, on gait2354's walk and one thread each."""

import os
import shutil
import tempfile
import warnings
from pathlib import Path

import numpy as np
import opensim

import harness
import limbwork
from bench_kinetics import best_of
from limbwork.formats import read_motion
from limbwork.kinematics import marker_positions
from limbwork.kinetics import read_coordinates, rms_and_peak
from limbwork.tools import run_adjust

MODEL, MOTION, LOADS = "scaled.osim", "walk_ik.mot", "subject01_walk1_grf.xml"
SECONDS = 0.45, 1.55
# The tasks' weights and the actuators' strengths are like those of OpenSim's own example.
WEIGHTS = {"pelvis_tilt": 1000, "pelvis_list": 500, "pelvis_rotation": 100, "pelvis_t": 5, "": 20}
RESIDUALS = {"tx": 4, "ty": 8, "tz": 4, "tilt": 2, "list": 2, "rotation": 2}


def write_rra_setup() -> None:
    model, tasks, actuators = opensim.Model(MODEL), opensim.CMC_TaskSet(), opensim.ForceSet()
    for name in [x.getName() for x in model.getCoordinateSet() if not x.get_locked()]:
        task, actuator = opensim.CMC_Joint(name), opensim.CoordinateActuator(name)
        task.setName(name)
        task.setWeight(next(w for start, w in WEIGHTS.items() if name.startswith(start)))
        task.setActive(True)
        task.setKP(100)
        task.setKV(20)
        tasks.cloneAndAppend(task)
        actuator.setName(name)
        actuator.setOptimalForce(RESIDUALS.get(name.removeprefix("pelvis_"), 300))
        actuators.cloneAndAppend(actuator)
    tasks.printToXML("tasks.xml")
    actuators.printToXML("actuators.xml")
    tags = {
        "model_file": MODEL,
        "replace_force_set": "true",
        "force_set_files": "actuators.xml",
        "results_directory": "rra",
        "initial_time": SECONDS[0],
        "final_time": SECONDS[1],
        "maximum_integrator_step_size": 0.001,
        "integrator_error_tolerance": 1e-4,
        "external_loads_file": LOADS,
        "desired_kinematics_file": MOTION,
        "task_set_file": "tasks.xml",
        "lowpass_cutoff_frequency": 6,
        "adjust_com_to_reduce_residuals": "true",
        "adjusted_com_body": "torso",
        "output_model_file": "rra.osim",
    }
    body = "".join(f"<{tag}>{value}</{tag}>" for tag, value in tags.items())
    text = (
        f'<OpenSimDocument Version="40000"><RRATool name="walk">{body}</RRATool></OpenSimDocument>'
    )
    Path("rra.xml").write_text(text)


def describe(name: str, force: np.ndarray, moment: np.ndarray, motion: str) -> None:
    """The residuals, and how far the model's markers are from those of the unfiltered fit."""
    model = limbwork.load_model(MODEL)
    fit, moved = (
        read_coordinates(x, model).select(model.coordinate_names) for x in (MOTION, motion)
    )
    rows = (fit.times >= moved.times[0]) & (fit.times <= moved.times[-1])
    q = np.transpose([np.interp(fit.times[rows], moved.times, x) for x in moved.values.T])
    apart = marker_positions(model, q) - marker_positions(model, fit.values[rows])
    sizes = force, moment, 1e3 * np.linalg.norm(apart, axis=2)
    cells = ("RMS {:.1f}, peak {:.1f}".format(*rms_and_peak(each)) for each in sizes)
    print("{}: force {} N; moment {} N·m; markers moved {} mm".format(name, *cells))


def compare() -> None:
    def ours() -> limbwork.kinetics.Adjustment:
        files = {"model": MODEL, "motion": MOTION, "loads": LOADS, "output": "adjusted.mot"}
        return run_adjust(**files, time_range=SECONDS)  # type: ignore[no-any-return]

    best_of(1, lambda: write_rra_setup)
    theirs = best_of(1, lambda: lambda: opensim.RRATool("rra.xml").run())
    case = f"Adjusting {SECONDS[1] - SECONDS[0]:.1f} s of gait2354's walk, file to file"
    harness.compare(case, harness.seconds_per_call(ours), "one pass of RRA", theirs, None)
    result, used = ours(), read_motion("rra/walk_Actuation_force.sto", angular=())
    describe("Limbwork", result.force.after, result.moment.after, "adjusted.mot")
    even = np.linspace(*used.times[[0, -1]], 1000)  # its steps are uneven
    parts = np.array([np.interp(even, used.times, used[f"pelvis_{name}"]) for name in RESIDUALS])
    force, moment = np.linalg.norm(parts.reshape(2, 3, -1), axis=1)
    describe("RRA", force, moment, "rra/walk_Kinematics_q.sto")


def main() -> None:
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    source = harness.REFERENCE / "opensim" / "gait2354"
    with tempfile.TemporaryDirectory() as name:
        os.chdir(name)
        for path in (*source.glob("inputs/*_grf.*"), *source.glob("expected/*.[mo]*")):
            shutil.copyfile(path, path.name)
        compare()
        os.chdir(Path(name).parent)


if __name__ == "__main__":
    main()
