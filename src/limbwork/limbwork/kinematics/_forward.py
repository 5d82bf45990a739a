"""Where things are, and how fast they move with each dof."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.errors import LimbworkError, unknown_name
from limbwork.kinematics._batches import as_rows, run
from limbwork.kinematics._kernels import (
    fill_jacobians,
    fill_moment_jacobians,
    fill_points,
    fill_poses,
)
from limbwork.kinematics._speeds import convert_gimbal_columns
from limbwork.model import FRAME, Model, Records

Names = str | Sequence[str] | None


def marker_positions(model: Model, q: ArrayLike) -> Floats:
    """(..., markers, 3) metres in the world, in the order of ``model.marker_names``."""
    return evaluate(fill_points, model, model.tree.markers, q, 3)


def marker_jacobians(model: Model, q: ArrayLike) -> Floats:
    """(..., markers, 3, dofs): times qd, the markers' velocities in the world's axes."""
    return evaluate(fill_jacobians, model, model.tree.markers, q, 3, len(model.dof_names))


def body_poses(model: Model, q: ArrayLike, names: Names = None) -> Floats:
    """(..., bodies, 4, 4) transforms from each body's frame to the world.

    Args:
        names: Bodies (a URDF's links) or other frames; by default ``model.body_names``. One name
            alone gives (..., 4, 4).
    """
    poses = evaluate(fill_poses, model, _frames(model, names), q, 4, 4)
    return poses[..., 0, :, :] if isinstance(names, str) else poses


def body_jacobians(model: Model, q: ArrayLike, names: Names = None) -> Floats:
    """(..., bodies, 6, dofs): times qd, each origin's velocity and then the angular velocity.

    Both are in the world's axes. ``names`` is as for `body_poses`.
    """
    jacobians = evaluate(fill_jacobians, model, _frames(model, names), q, 6, len(model.dof_names))
    return jacobians[..., 0, :, :] if isinstance(names, str) else jacobians


def center_of_mass(model: Model, q: ArrayLike) -> Floats:
    """(..., 3) metres in the world, of all bodies, those welded to the world included."""
    mass = _total_mass(model)
    carriers = np.flatnonzero(model.tree.joints["mass"])
    joints, centers = model.tree.joints[carriers], np.zeros(len(carriers), FRAME)
    centers["joint"], centers["position"] = carriers, joints["moment"] / joints["mass"][:, None]
    centers.flags.writeable = False
    return joints["mass"] / mass @ evaluate(fill_points, model, centers, q, 3)


def center_of_mass_jacobian(model: Model, q: ArrayLike) -> Floats:
    """(..., 3, dofs): times qd, the velocity of `center_of_mass` in the world's axes."""
    shape, (rows,) = as_rows(("q", q, len(model.coordinates)))
    out = np.zeros((len(rows), 3, len(model.dof_names)))
    run(fill_moment_jacobians, model, (), rows, out)
    convert_gimbal_columns(model, rows, out)
    out /= _total_mass(model)
    return out.reshape(shape + out.shape[1:])


def _total_mass(model: Model) -> float:
    if model.total_mass == 0:
        raise LimbworkError("the model has no mass, and so no centre of mass; give its bodies some")
    return model.total_mass


def frame_index(model: Model, name: str | None) -> int:
    """The row of ``model.tree.frames``. None is the world, as are "world" and "ground" if free."""
    if name in model.frame_names:
        return model.frame_names.index(name)
    if name in (None, "world", "ground"):
        return len(model.frame_names)
    raise LimbworkError(unknown_name("body or frame", name, model.frame_names))


def _frames(model: Model, names: Names) -> Records:
    if names is None:
        return model.tree.frames[: len(model.bodies)]
    rows = [frame_index(model, name) for name in ([names] if isinstance(names, str) else names)]
    frames = model.tree.frames[rows]
    frames.flags.writeable = False
    return frames


def evaluate(
    fill: Callable[..., None], model: Model, items: Records, q: ArrayLike, *each: int
) -> Floats:
    """(..., items, *each): what the kernel ``fill`` makes of read-only `FRAME` records."""
    shape, (rows,) = as_rows(("q", q, len(model.coordinates)))
    out = np.zeros((len(rows), len(items), *each))
    run(fill, model, (items,), rows, out)
    if fill is fill_jacobians:
        convert_gimbal_columns(model, rows, out)
    return out.reshape(*shape, len(items), *each)
