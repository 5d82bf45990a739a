"""Inverse dynamics and scaling beside OpenSim's tools, on real trials and one thread each."""

import contextlib
import os
import shutil
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import opensim

import harness
import limbwork
from limbwork.filters import Filter
from limbwork.formats import ExternalLoads, read_external_loads, read_id_setup
from limbwork.kinetics import joint_forces, read_coordinates, read_loads, run_id
from limbwork.scaling import run_scale

TRIALS = {
    "Body135": ("flesh_p0_yup", "id_0_1_26_p0.xml"),
    "gait2354": ("gait2354", "id_walk.xml"),
    "Rajagopal": ("rajagopal_walk", "id_walk.xml"),
}


@contextlib.contextmanager
def silenced() -> Iterator[None]:
    """OpenSim prints a model's summary whatever its log level."""
    kept = os.dup(1)
    with Path(os.devnull).open("w") as nowhere:
        os.dup2(nowhere.fileno(), 1)
    try:
        yield
    finally:
        os.dup2(kept, 1)
        os.close(kept)


@silenced()
def best_of(rounds: int, prepare: Callable[[], Callable[[], object]]) -> float:
    """The least seconds of a call that has to be prepared anew each time."""
    seconds = []
    for _ in range(rounds):
        call, start = prepare(), time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return min(seconds)


def opensim_in_memory(path: Path) -> tuple[float, float]:
    """The tool's run on a model and a motion that are loaded, less its reading and writing.

    The second figure also leaves out what a run of one frame takes: building the system, the
    filter and the splines.
    """
    setup, alive = read_id_setup(path), []

    def prepare(end: float = setup.time_range[1]) -> Any:
        tool, model = opensim.InverseDynamicsTool(str(path), False), opensim.Model(str(setup.model))
        tool.setModel(model)
        tool.setCoordinateValues(opensim.Storage(str(setup.motion)))
        tool.setEndTime(end)
        alive.append(model)
        return tool.run

    one_frame = best_of(3, lambda: prepare(setup.time_range[0]))
    seconds = best_of(3, prepare)
    frames_alone = seconds - one_frame
    result = opensim.Storage(str(setup.output))
    seconds -= best_of(3, lambda: lambda: result.printToFile(str(setup.output), "w", ""))
    if setup.loads:
        data = str(read_external_loads(setup.loads).data)
        seconds -= best_of(3, lambda: lambda: opensim.Storage(data))
    return seconds, frames_alone


def compare_dynamics(title: str, path: Path) -> None:
    setup = read_id_setup(path)
    model = limbwork.load_model(setup.model)
    motion = read_coordinates(setup.motion, model)
    loads = read_external_loads(setup.loads) if setup.loads else ExternalLoads()
    options = {
        "filter": Filter("butterworth", cutoff=setup.cutoff),
        "loads": loads.forces,
        "load_data": read_loads(loads.data) if loads.data else None,
    }
    ours = harness.seconds_per_call(lambda: joint_forces(model, motion, **options))
    case = f"ID of {title}, {len(motion)} frames"
    whole, frames_alone = opensim_in_memory(path)
    harness.compare(f"{case}, in memory", ours, "OpenSim", whole, 100)
    harness.compare(f"{case}, in memory", ours, "OpenSim's frames alone", frames_alone, None)
    theirs = best_of(2, lambda: lambda: opensim.InverseDynamicsTool(str(path), False).run())
    ours = harness.seconds_per_call(lambda: run_id(path))
    harness.compare(f"{case}, file to file", ours, "OpenSim", theirs, None)


def compare_scaling(title: str, path: Path) -> None:
    theirs = best_of(5, lambda: lambda: opensim.ScaleTool(str(path)).run())
    ours = harness.seconds_per_call(lambda: run_scale(path))
    harness.compare(f"scaling {title}, file to file", ours, "OpenSim", theirs, 2)


def main() -> None:
    opensim.Logger.removeFileSink()
    opensim.Logger.setLevelString("off")
    warnings.simplefilter("ignore", limbwork.LimbworkWarning)
    for title, (case, setup) in TRIALS.items():
        source = harness.REFERENCE / "opensim" / case
        with tempfile.TemporaryDirectory() as name:
            os.chdir(name)  # OpenSim looks for a setup's model here
            for path in (*source.glob("inputs/*"), *source.glob("expected/*.[mo]*")):
                shutil.copyfile(path, path.name)
            compare_dynamics(title, Path(name, setup))
            if Path("scale.xml").exists():
                compare_scaling(title, Path(name, "scale.xml"))
            os.chdir(Path(name).parent)


if __name__ == "__main__":
    main()
