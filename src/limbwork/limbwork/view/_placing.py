"""Loads in the axes of the model or the markers that they act on."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from limbwork._core import AXES, Floats, axis_name, rotation_between, up_direction, warn
from limbwork.kinematics import body_poses, marker_positions
from limbwork.kinetics import WORLD
from limbwork.model import Model
from limbwork.view._clips import sample
from limbwork.view._forces import LoadFiles, Loads

_FIRM = 0.2  # of the usual peak: over it, a load's point can be trusted
_FAR = 0.5  # of the subject's size, from its nearest part

Parts = Callable[[Any], Floats]  # from frames (n,) to the subject's points (n, parts, 3) in metres


def on_model(loads: Loads, files: LoadFiles, model: Model, q: Floats, size: float) -> Loads:
    """Loads at the frames of a motion (frames, coordinates), in the axes of the model's world."""

    def parts(frames: Any) -> Floats:
        origins = body_poses(model, q[frames])[..., :3, 3]
        return np.concatenate([origins, marker_positions(model, q[frames])], axis=1)

    up = up_direction(model.gravity) if model.gravity.any() else np.zeros(3)
    if files.motion_up_axis not in (None, "auto"):
        up = AXES[axis_name(str(files.motion_up_axis))]
    if files.up_axis == "auto":
        loads = _upright(loads, parts, up)
    elif files.up_axis:
        loads = loads.turned(rotation_between(AXES[axis_name(files.up_axis)], up))
    forces, points = loads.forces.copy(), loads.points.copy()
    for i, (of_force, of_point) in enumerate(loads.frames):
        if of_force not in WORLD:
            turns = body_poses(model, q, of_force)[:, :3, :3]
            forces[:, i] = np.einsum("fij,fj->fi", turns, forces[:, i])
        if of_point not in WORLD:
            poses = body_poses(model, q, of_point)
            points[:, i] = np.einsum("fij,fj->fi", poses[:, :3, :3], points[:, i]) + poses[:, :3, 3]
    loads = replace(loads, forces=forces, points=points)
    _warn_if_far(loads, parts, size, "the model")
    return loads


def on_markers(loads: Loads, markers: Floats, up: Floats, size: float) -> Loads:
    """Loads at the frames of markers (frames, markers, 3) in metres, whose ``up`` is (3,)."""
    loads = _upright(loads, markers.__getitem__, up)
    _warn_if_far(loads, markers.__getitem__, size, "the markers")
    return loads


def _upright(loads: Loads, parts: Parts, up: Floats) -> Loads:
    """Turned, if they were recorded with another axis up and then act on the subject."""
    axis = loads.up_axis
    if not up.any() or AXES[axis] @ up > 0.9 or loads.bodies:
        return loads
    turned = loads.turned(rotation_between(AXES[axis], up))
    if sum(_distances(turned, parts).values()) >= sum(_distances(loads, parts).values()):
        return loads
    message = f"{loads.path}: the loads push along {axis}, so that is taken for their up axis"
    warn("loads-up-axis-detected", message, found=axis)
    return turned


def _warn_if_far(loads: Loads, parts: Parts, size: float, subject: str) -> None:
    distances = _distances(loads, parts)
    if distances and distances[name := max(distances, key=distances.__getitem__)] > _FAR * size:
        message = (
            f"{loads.path}: {name} acts {distances[name]:.3g} m from {subject}; check that its "
            "points are in metres, and that the files share their axes and their trial"
        )
        warn("plate-stray", message, path=str(loads.path))


def _distances(loads: Loads, parts: Parts) -> dict[str, float]:
    """For each load that pushes firmly, the usual way from its point to the nearest part."""
    sizes, found = np.nan_to_num(loads.newtons), {}
    firm = sizes > _FIRM * loads.peak
    for i, name in enumerate(loads.names):
        if len(frames := sample(np.flatnonzero(firm[:, i]))):
            apart = np.linalg.norm(parts(frames) - loads.points[frames, i, None], axis=2)
            nearest = np.fmin.reduce(apart, axis=1)
            if len(known := nearest[np.isfinite(nearest)]):
                found[name] = float(np.median(known))
    return found
