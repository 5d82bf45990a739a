"""Measured loads, from the columns of a force file to the frames of a motion."""

import functools
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, describe_runs, warn
from limbwork.dynamics import Load
from limbwork.errors import LimbworkError, listed, unknown_name
from limbwork.filters import interpolate, knots_near
from limbwork.formats import ExternalForce
from limbwork.kinematics import body_poses
from limbwork.kinetics._root import clear_axis
from limbwork.model import Model
from limbwork.series import Series

_WORLD = ("ground", "world")
_NAN = "the joints that bear them are NaN"
_UNLOADED = 0.02  # of the model's weight; a plate's noise stays below it
_BEARING = 0.2  # of the model's weight
_FARTHEST_POINT = 1.0  # metres from the body's origin, while it bears weight
_FRAMES_LOOKED_AT = 16
_LONGEST_LEVER = {True: 0.5, False: 5.0}  # metres, torque over force: with a point, and with none
_LEAST_PUSH = 50.0  # N; a lesser force may well come with any torque


def sample_loads(
    forces: Sequence[ExternalForce], data: Series, times: Floats, weight: float
) -> list[Load]:
    """Each force at ``times``, by cubic splines. A gap in the data is reported, and gives NaN."""
    if data.values.ndim != 2:
        raise LimbworkError("the loads' data must be columns of forces, not markers")
    # Rounding may put the motion's first or last frame just outside the recording.
    slack = 1 / data.rate if len(data) > 1 else np.inf
    inside = (times >= data.times[0] - slack) & (times <= data.times[-1] + slack)
    spans = (
        f"the loads cover {data.times[0]:g} to {data.times[-1]:g} s, but the motion runs from "
        f"{times[0]:g} to {times[-1]:g} s"
    )
    if not inside.any():
        raise LimbworkError(f"{spans}; give the loads of this trial, on the same clock")
    if not inside.all():
        warn("loads-missing", f"{spans}; outside, {_NAN}", covered=data.times[[0, -1]].tolist())
    at = np.where(inside, np.clip(times, data.times[0], data.times[-1]), times)

    near = knots_near(data.times, at)
    stamps, values = data.times[near], np.zeros((len(data.times[near]), len(forces), 9))
    for force, wrench in zip(forces, values.swapaxes(0, 1), strict=True):
        columns = _force_columns(force, data.names)
        wrench[:, list(columns)] = recorded = data.values[near].take(list(columns.values()), axis=1)
        if not np.isfinite(recorded).all():
            wrench[np.isinf(wrench)] = np.nan
            _clear_unloaded(wrench, _UNLOADED * weight)
            needed = (stamps >= times[0] - slack) & (stamps <= times[-1] + slack)
            names = {i: data.names[column] for i, column in columns.items()}
            _report_gaps(np.isnan(wrench) & needed[:, None], names, stamps)
        if force.force and force.torque and data.units[columns[6]] != "N*m":
            torques = [data.names[columns[i]] for i in (6, 7, 8)]
            _check_lever(wrench, torques, _LONGEST_LEVER[bool(force.point)], weight)
    sampled = interpolate(stamps, values, at).reshape(len(at), -1, 3, 3).transpose(1, 2, 0, 3)
    return [
        Load(
            force.body,
            push,
            point=point if force.point else None,
            torque=torque,
            # A force file's ground stands still, even if a body of the model has that name.
            frame="world" if force.frame in _WORLD else force.frame,
            point_frame="world" if force.point_frame in _WORLD else force.point_frame,
        )
        for force, (push, point, torque) in zip(forces, np.ascontiguousarray(sampled), strict=True)
    ]


@functools.lru_cache(maxsize=64)
def _force_columns(force: ExternalForce, names: tuple[str, ...]) -> dict[int, int]:
    """The column of each of the nine components (force, point, torque) that is given."""
    if not (force.force or (force.torque and not force.point)):
        raise LimbworkError(f"the load on '{force.body}' needs the columns of a force; name them")
    columns: dict[int, int] = {}
    for first, prefix in ((0, force.force), (3, force.point), (6, force.torque)):
        if prefix:
            columns.update(enumerate(_triplet(prefix, names), start=first))
    return columns


def _triplet(prefix: str, names: tuple[str, ...]) -> list[int]:
    found = [i for i, name in enumerate(names) if name.startswith(prefix)]
    found = found or [i for i, name in enumerate(names) if name.lower().startswith(prefix.lower())]
    endings = [names[i][len(prefix) :].lower().lstrip("_") for i in found]
    if all(endings.count(axis) == 1 for axis in "xyz"):
        return [found[endings.index(axis)] for axis in "xyz"]
    if not found:
        prefixes = dict.fromkeys(name[:-1] for name in names)
        raise LimbworkError(unknown_name("prefix of the loads' columns", prefix, prefixes))
    if len(found) != 3:
        raise LimbworkError(
            f"{len(found)} of the loads' columns start with '{prefix}' "
            f"({listed((names[i] for i in found), 9)}); give a prefix that just three share"
        )
    return found


def _check_lever(wrench: Floats, columns: list[str], longest: float, weight: float) -> None:
    """Report torques far too large for their force, as those in N·mm are."""
    looked_at = wrench[:: max(1, len(wrench) // (4 * _FRAMES_LOOKED_AT))].reshape(-1, 3, 3)
    push, _, torque = np.sqrt((looked_at**2).sum(axis=2)).T
    bearing = (push > max(_BEARING * weight, _LEAST_PUSH)) & np.isfinite(torque)
    levers = np.sort(torque[bearing] / push[bearing])
    if len(levers) and (lever := float(levers[len(levers) // 2])) > longest:
        warn(
            "torque-unit",
            f"the torques {', '.join(columns)} are taken for N·m, but would need a lever of "
            f"{lever:.2g} m; if they are in N·mm, head them as in '{columns[0]} (N*mm)'",
            columns=columns,
            lever=lever,
        )


def _clear_unloaded(values: Floats, threshold: float) -> None:
    """Where next to no force has no point or torque, the plate is unloaded: a zero wrench."""
    unloaded = np.isnan(values).any(axis=1) & (np.linalg.norm(values[:, :3], axis=1) <= threshold)
    values[unloaded] = 0.0
    # The point follows those of the loaded frames around it, so that its spline doesn't ring.
    known = np.flatnonzero(~unloaded & np.isfinite(values[:, 3:6]).all(axis=1))
    for column in range(3, 6) if len(known) else ():
        values[unloaded, column] = np.interp(np.flatnonzero(unloaded), known, values[known, column])


def _report_gaps(missing: NDArray[np.bool_], names: dict[int, str], times: Floats) -> None:
    if missing.any():
        columns = [name for i, name in names.items() if missing[:, i].any()]
        when = describe_runs(missing.any(axis=1), times)
        message = f"the loads have no value for {', '.join(columns)} {when}; there, {_NAN}"
        warn("loads-missing", message, columns=columns)


def supporting_axis(loads: Sequence[Load], weight: float) -> str | None:
    """The world's axis along which the loads carry the model, if they do."""
    pushes = [x.force for x in loads if x.frame in _WORLD]
    if not pushes:
        return None
    total = np.nansum(np.array(pushes), axis=0).mean(axis=0)
    size = np.linalg.norm(total)
    return clear_axis(total / size) if size > _BEARING * weight > 0 else None


def turned(load: Load, rotation: Floats) -> Load:
    """The load, with what is given in the world's axes turned by ``rotation``."""
    if load.frame in _WORLD:
        load = replace(
            load, force=np.inner(load.force, rotation), torque=np.inner(load.torque, rotation)
        )
    if load.point is not None and load.point_frame in _WORLD:
        load = replace(load, point=np.inner(load.point, rotation))
    return load


def check_points(model: Model, q: Floats, loads: Sequence[Load], weight: float) -> None:
    """Report a load that acts far from its body, as one in millimetres or on other axes does."""
    for load in loads:
        if load.point is None or load.point_frame not in _WORLD or not weight:
            continue
        frames = np.flatnonzero(np.linalg.norm(np.asarray(load.force), axis=1) > _BEARING * weight)
        if len(frames := frames[:: max(1, len(frames) // _FRAMES_LOOKED_AT)]):
            origins = body_poses(model, q[frames], load.body)[:, :3, 3]
            distances = np.sort(np.linalg.norm(np.asarray(load.point)[frames] - origins, axis=1))
            if (distance := distances[len(frames) // 2]) > _FARTHEST_POINT:
                warn(
                    "load-off-body",
                    f"the load on '{load.body}' acts {distance:.3g} m away from it; check that "
                    "its point is in metres, in the motion's axes, and that this is its body",
                    body=load.body,
                    distance=float(distance),
                )
