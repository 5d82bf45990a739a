"""The pose and the Jacobian of any one point of a model."""

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite
from limbwork.errors import LimbworkError, unknown_name
from limbwork.kinematics._forward import body_poses, evaluate, frame_index
from limbwork.kinematics._kernels import fill_jacobians, fill_poses
from limbwork.model import Model, Records


def point_pose(
    model: Model,
    q: ArrayLike,
    body: str | None = None,
    *,
    marker: str | None = None,
    point: ArrayLike = (0.0, 0.0, 0.0),
) -> Floats:
    """(..., 4, 4): a point's position in the world, with the axes of what it is fixed in.

    Args:
        body: A body (a URDF's link) or another frame.
        marker: A marker, in place of ``body``. It has the axes of the frame that it is fixed in.
        point: (3,) m from that origin or marker, in its axes.
    """
    return evaluate(fill_poses, model, _record(model, body, marker, point), q, 4, 4)[..., 0, :, :]


def point_jacobian(
    model: Model,
    q: ArrayLike,
    body: str | None = None,
    *,
    marker: str | None = None,
    point: ArrayLike = (0.0, 0.0, 0.0),
    frame: str = "world",
) -> Floats:
    """(..., 6, dofs): times qd, a point's velocity and then its body's angular velocity.

    Args:
        body, marker, point: As for `point_pose`.
        frame: "world", or the body or frame in whose axes the rows are. The velocities are
            relative to the world either way. "world" is Pinocchio's LOCAL_WORLD_ALIGNED, and the
            body's own name its LOCAL. "world" is the inertial frame, even if a body has that name.
    """
    record = _record(model, body, marker, point)
    jacobian = evaluate(fill_jacobians, model, record, q, 6, len(model.dof_names))[..., 0, :, :]
    if frame == "world":
        return jacobian
    back = body_poses(model, q, frame)[..., :3, :3].swapaxes(-1, -2)
    return np.concatenate([back @ jacobian[..., :3, :], back @ jacobian[..., 3:, :]], axis=-2)


def _record(model: Model, body: str | None, marker: str | None, point: ArrayLike) -> Records:
    if (body is None) == (marker is None):
        raise LimbworkError("name either a body or a marker, and not both")
    if marker is None:
        record = model.tree.frames[[frame_index(model, body)]]
    elif marker in model.marker_names:
        record = model.tree.markers[[model.marker_names.index(marker)]]
    else:
        raise LimbworkError(unknown_name("marker", marker, model.marker_names))
    record["position"] += record["rotation"] @ as_finite("point", point, 3)
    record.flags.writeable = False
    return record
