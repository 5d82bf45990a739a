"""OpenSim's IK tasks, as weights and targets."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, PathLike, warn
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats import (
    TaskSet,
    read_motion,
)
from limbwork.model import Model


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
                f"named; give {option('coordinates')}"
            )
        values = _recorded_targets(coordinates, names, model, np.asarray(times, np.float64))
        targets.update(zip(names, values.T, strict=True))
    return {
        "marker_weights": weights,
        "coordinate_weights": {task.name: task.weight for task in applied},
        "coordinate_targets": targets,
    }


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
            path=str(path),
        )
    return interpolate(motion.times, motion.values, inside, degree=5)
