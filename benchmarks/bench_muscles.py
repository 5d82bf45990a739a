"""Muscle analysis and static optimisation beside OpenSim: a frame of each, and the whole process.

OpenSim's time for a frame is the difference between a long run and a short one, so that loading
the model does not count. An argument sets the frames of the long run.
"""

import shutil
import subprocess
import sys
import tempfile
import time
import warnings
from functools import partial
from pathlib import Path

import numpy as np

import harness
import limbwork
from limbwork import filters, formats, kinetics, musculature, tools

TARGET, FRAMES, RATE = 500, 24, 64  # at this rate times are exact, so OpenSim does not resample
CASES = {
    "gait2354": ("gait2354", "scaled.osim", "subject01_walk1_grf.xml"),
    "Rajagopal": ("rajagopal_walk", "subject_walk_scaled.osim", "grf_walk.xml"),
}
SETUP = """<OpenSimDocument Version="40000"><AnalyzeTool name="walk">
<model_file>{model}</model_file><results_directory>results</results_directory>
<replace_force_set>false</replace_force_set><force_set_files>reserves.xml</force_set_files>
<initial_time>{start}</initial_time><final_time>{end}</final_time>
<solve_for_equilibrium_for_auxiliary_states>{balance}</solve_for_equilibrium_for_auxiliary_states>
<AnalysisSet name="Analyses"><objects><{kind} name="{kind}"/></objects></AnalysisSet>
<external_loads_file>{loads}</external_loads_file><coordinates_file>walk.mot</coordinates_file>
<lowpass_cutoff_frequency_for_coordinates>6</lowpass_cutoff_frequency_for_coordinates>
</AnalyzeTool></OpenSimDocument>"""
RESERVE = (
    '<CoordinateActuator name="{0}_reserve"><coordinate>{0}</coordinate>'
    "<optimal_force>{1}</optimal_force></CoordinateActuator>"
)
OPENSIM = """\
import opensim, time
opensim.Logger.setLevelString("off")
tool = opensim.AnalyzeTool("setup.xml")
start = time.perf_counter()
assert tool.run()
print(time.perf_counter() - start)
"""


def prepare(folder: Path, case: str, name: str, loads: str) -> kinetics.LoadedMotion:
    """Write the case's files, with a reserve on every coordinate, and solve its dynamics."""
    for path in (harness.REFERENCE / "opensim" / case).glob("*/*.[mox]*"):
        shutil.copyfile(path, folder / path.name)
    model = limbwork.load_model(folder / name)
    raw = kinetics.read_coordinates(folder / "walk_ik.mot", model)
    times = np.arange(np.ceil(RATE * raw.times[0]), RATE * raw.times[-1]) / RATE
    values = filters.interpolate(raw.times, raw.values, times)
    motion = limbwork.Series(times, raw.names, values, raw.units)
    formats.write_motion(folder / "walk.mot", motion, degrees=True)
    driven = {each.coordinate for each in model.actuators}
    free = (name for name in model.reduced().coordinate_names if name not in driven)
    reserves = "".join(RESERVE.format(x, 100 if x.startswith("pelvis") else 1) for x in free)
    (folder / "reserves.xml").write_text(
        f'<OpenSimDocument Version="40000"><ForceSet><objects>{reserves}</objects></ForceSet>'
        "</OpenSimDocument>"
    )
    external = formats.read_external_loads(folder / loads)
    forces = kinetics.joint_forces(
        formats.models.add_force_set(model, folder / "reserves.xml"),
        motion,
        filter=filters.Filter("butterworth", cutoff=6),
        loads=external.forces,
        load_data=kinetics.read_loads(external.data),
        trust_loads=True,
    )
    return kinetics.loaded_motion(forces)


def analyse_muscles(whole: limbwork.Model, trial: kinetics.LoadedMotion) -> object:
    """All that MuscleAnalysis reports, with moments about every coordinate."""
    state = musculature.muscle_state(trial.model, trial.q, trial.qd)
    return musculature.moment_arms(whole, whole.expand(trial.q)) * state.tendon_force[..., None]


def process(folder: Path, *arguments: str) -> tuple[float, str]:
    start = time.perf_counter()
    done = subprocess.run(
        [sys.executable, *arguments], cwd=folder, check=True, capture_output=True, text=True
    )
    return time.perf_counter() - start, done.stdout


def compare(title: str, folder: Path, frames: int) -> None:
    case, name, loads = CASES[title]
    trial, whole = prepare(folder, case, name, loads), limbwork.load_model(folder / name)
    times = trial.times[len(trial.times) // 3 :][:frames]  # where the plates have both feet
    for kind, ours in (
        ("MuscleAnalysis", partial(analyse_muscles, whole, trial)),
        ("StaticOptimization", partial(kinetics.muscle_effort, trial)),
    ):
        fields = {"model": name, "loads": loads, "kind": kind, "start": times[0]}
        fields["balance"], runs = str(kind == "MuscleAnalysis").lower(), []
        for end in times[[1, -1]]:
            (folder / "setup.xml").write_text(SETUP.format(**fields, end=end))
            theirs, printed = process(folder, "-c", OPENSIM)
            runs.append(float(printed.split()[-1]))
        frame = harness.seconds_per_call(ours) / len(trial.times)
        each = (runs[1] - runs[0]) / (len(times) - 2)
        harness.compare(f"{kind}, {title}, a frame", frame, "OpenSim", each, TARGET)
        command = min(process(folder, "-m", "limbwork", "analyze", "setup.xml")[0] for _ in "123")
        label = f"{kind}, {title}, a process of {len(times)} frames"
        harness.compare(label, command, "OpenSim", theirs, None)
    for kind in ("JointReaction", "BodyKinematics"):  # too quick to time by a difference
        fields |= {"kind": kind, "start": trial.times[0], "end": trial.times[-1]}
        (folder / "setup.xml").write_text(SETUP.format(**fields))
        theirs = float(process(folder, "-c", OPENSIM)[1].split()[-1])
        seconds = harness.seconds_per_call(partial(tools.run_analyze, folder / "setup.xml"))
        label = f"{kind}, {title}, {len(trial.times)} frames from file to file"
        harness.compare(label, seconds, "OpenSim, its model loaded", theirs, 1)


def main() -> None:
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    for title in CASES:
        with tempfile.TemporaryDirectory() as folder:
            compare(title, Path(folder), max(int(sys.argv[1]), 3) if sys.argv[1:] else FRAMES)


if __name__ == "__main__":
    main()
