"""Inverse kinematics from files to files, as OpenSim's setup files describe it."""

import logging
import math
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, PathLike, nearest_frames, warn
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats import (
    IkSetup,
    TaskSet,
    load_model,
    read_ik_setup,
    read_motion,
    read_task_set,
    write_motion,
)
from limbwork.formats.opensim import missing_input
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._alignment import read_trial
from limbwork.tracking._result import Tracking
from limbwork.tracking._track import track


def run_ik(
    setup: IkSetup | PathLike | None = None,
    *,
    model: PathLike | None = None,
    markers: PathLike | None = None,
    output: PathLike | None = None,
    time_range: tuple[float, float] | None = None,
    tasks: TaskSet | PathLike | None = None,
    coordinates: PathLike | None = None,
    marker_weights: Mapping[str, float | None] | None = None,
    coordinate_weights: Mapping[str, float] | None = None,
    coordinate_targets: Mapping[str, ArrayLike] | None = None,
    constraint_weight: float = math.inf,
    name: str | None = None,
    results_directory: PathLike | None = None,
    report_errors: bool | None = None,
    report_marker_locations: bool | None = None,
    steadiness: float = 0.0,
    unclamp: Collection[str] = (),
    floating_base: bool = False,
    progress: bool = False,
    **reading: Any,
) -> Tracking:
    """Read the files, `track` the markers, warn of each doubt, and write what is named.

    Args:
        setup: An OpenSim setup or its file. The other arguments override it, or stand in for it.
        output: The motion. Given here, it also names and places the reports.
        time_range: Seconds; each end goes to its nearest frame.
        tasks: A task set or its file, in place of the setup's.
        coordinates: The motion that gives the targets of "from_file" tasks.
        marker_weights, coordinate_weights, coordinate_targets: Changes to the tasks. A marker
            whose weight is None is left out.
        constraint_weight: As for `track`. The setup's is passed over, as OpenSim 4.6 does.
        reading: Options of `read_trial`, such as ``up_axis``, ``units`` and ``rate``.
    """
    settings = overridden(
        setup,
        model=model,
        markers=markers,
        output=output,
        time_range=time_range,
        tasks=tasks,
        coordinates=coordinates,
        name=name,
        results_directory=results_directory,
        report_errors=report_errors,
        report_marker_locations=report_marker_locations,
    )
    if settings.model is None or settings.markers is None:
        what, flag = ("model", "model") if settings.model is None else ("marker file", "markers")
        raise missing_input(settings, what, flag)

    mechanism = load_model(settings.model, floating_base=floating_base)
    is_constrained = mechanism.reduced() is not mechanism
    if is_constrained and settings.constraint_weight < constraint_weight == math.inf:
        logging.getLogger("limbwork").info(
            "couplers and locks are exact, as in OpenSim 4.6; to soften them as the setup says, "
            f"give --constraint-weight {settings.constraint_weight:g}"
        )
    trial = _within(read_trial(settings.markers, mechanism, **reading).markers, settings.time_range)
    options = task_options(settings.tasks, settings.coordinates, mechanism, trial.times)
    for marker, weight in (marker_weights or {}).items():
        if marker not in mechanism.marker_names:
            raise LimbworkError(unknown_name("marker", marker, mechanism.marker_names))
        options["marker_weights"][marker] = weight
        if weight is None:
            del options["marker_weights"][marker]
    options["coordinate_weights"].update(coordinate_weights or {})
    options["coordinate_targets"].update(coordinate_targets or {})
    result = track(
        mechanism,
        trial,
        **options,
        constraint_weight=constraint_weight,
        steadiness=steadiness,
        unclamp=unclamp,
        progress=progress,
    )
    for doubt in result.doubts():
        warn("poor-fit", f"{settings.markers}: {doubt}")
    read = settings.model, settings.markers, settings.coordinates, reading.get("times")
    inputs = [*settings.sources, *(each for each in read if isinstance(each, str | Path))]
    for kind, path in outputs_of(settings).items():
        write_motion(path, _TABLES[kind](result), degrees=kind == "motion", inputs=inputs)
    return result


def task_options(
    tasks: TaskSet, coordinates: PathLike | None, model: Model, times: ArrayLike
) -> dict[str, Any]:
    """The arguments of `track` that an OpenSim task set stands for.

    If no marker task applies, each marker that has none counts equally.

    Args:
        coordinates: The motion that gives the targets of "from_file" tasks.
        times: (frames,) seconds at which those targets are wanted.
    """
    weights = {task.name: task.weight for task in tasks.markers if task.apply}
    if not weights:
        off = {task.name for task in tasks.markers}
        weights = {name: 1.0 for name in model.marker_names if name not in off}
    applied = [task for task in tasks.coordinates if task.apply]
    targets: dict[str, ArrayLike] = {
        task.name: task.value for task in applied if task.value_type == "manual_value"
    }
    if names := [task.name for task in applied if task.value_type == "from_file"]:
        if coordinates is None:
            raise LimbworkError(
                f"the task of '{names[0]}' takes its target from a file, but no coordinate file is "
                "named; give --coordinates"
            )
        values = _recorded_targets(coordinates, names, model, np.asarray(times, np.float64))
        targets.update(zip(names, values.T, strict=True))
    return {
        "marker_weights": weights,
        "coordinate_weights": {task.name: task.weight for task in applied},
        "coordinate_targets": targets,
    }


def overridden(setup: IkSetup | PathLike | None, **changes: Any) -> IkSetup:
    """The setup, with the settings that are not None changed."""
    settings = setup if isinstance(setup, IkSetup) else read_ik_setup(setup) if setup else IkSetup()
    changes = {key: value for key, value in changes.items() if value is not None}
    if "output" in changes:
        # Or each trial of a batch that shares a setup would overwrite the reports of the last.
        changes = {"name": "", "results_directory": Path(changes["output"]).parent, **changes}
    if not isinstance(changes.get("tasks", TaskSet()), TaskSet):
        changes["sources"] = (*settings.sources, Path(changes["tasks"]))
        changes["tasks"] = read_task_set(changes["tasks"])
    for key in changes.keys() & {"model", "markers", "coordinates", "output", "results_directory"}:
        changes[key] = Path(changes[key])
    return replace(settings, **changes)


def outputs_of(settings: IkSetup) -> dict[str, Path]:
    """The files that a setup writes, by what they hold."""
    files = {"motion": settings.output} if settings.output else {}
    folder = settings.results_directory or (settings.output and settings.output.parent)
    if folder:
        unnamed = settings.output or settings.markers or Path()
        stem = Path(settings.name).name or unnamed.stem.removesuffix("_ik")
        if settings.report_errors:
            files["marker errors"] = folder / f"{stem}_ik_marker_errors.sto"
            files["errors by marker"] = folder / f"{stem}_ik_errors_by_marker.sto"
        if settings.report_marker_locations:
            files["marker locations"] = folder / f"{stem}_ik_model_marker_locations.sto"
    return files


def marker_errors(result: Tracking) -> Series:
    """The columns of OpenSim's report, over the visible markers.

    With none they are 0, as in OpenSim, whose older reader stops at a NaN.
    """
    errors = result.errors.values
    columns = np.nansum(errors * errors, axis=1), result.rms, np.fmax.reduce(errors, axis=1)
    names = "total_squared_error", "marker_error_RMS", "marker_error_max"
    return Series(result.errors.times, names, np.nan_to_num(columns).T)


def errors_by_marker(result: Tracking) -> Series:
    names = [f"{name}_error" for name in result.used]
    return Series(result.errors.times, names, result.errors.values, "m")


def _marker_locations(result: Tracking) -> Series:
    names = [f"{name}_t{axis}" for name in result.used for axis in "xyz"]
    return Series(result.fitted.times, names, result.fitted.values.reshape(-1, len(names)), "m")


_TABLES = {
    "motion": lambda result: result.motion,
    "marker errors": marker_errors,
    "errors by marker": errors_by_marker,
    "marker locations": _marker_locations,
}


def _within(markers: Series, time_range: tuple[float, float]) -> Series:
    rows = nearest_frames(markers.times, time_range)
    return Series(markers.times[rows], markers.names, markers.values[rows], markers.units)


def _recorded_targets(path: PathLike, names: list[str], model: Model, times: Floats) -> Floats:
    """(frames, names) from a quintic spline; outside the file's times, its first or last row."""
    from limbwork.filters import interpolate

    angles = [each.name for each in model.coordinates if each.kind == "rotational"]
    motion = read_motion(path, angular=angles, names=model.coordinate_names)
    try:
        motion = motion.select(names)
    except LimbworkError as error:
        raise FileError(path, f"a task takes its target from here: {error}") from None
    inside = np.clip(times, motion.times[0], motion.times[-1])
    if len(motion) > 1 and np.abs(inside - times).max() > 1 / motion.rate:
        warn(
            "targets-short",
            f"{path} runs from {motion.times[0]:g} to {motion.times[-1]:g} s only; before and "
            "after, its first and last rows are the targets",
        )
    return interpolate(motion.times, motion.values, inside, degree=5)
