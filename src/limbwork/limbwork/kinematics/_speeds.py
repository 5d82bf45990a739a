"""Speeds that are not simply the rates of their coordinates: those of ball and free joints."""

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.kinematics._batches import as_rows
from limbwork.model import BALL, FREE, Model


def speeds_from_rates(
    model: Model, q: ArrayLike, dq: ArrayLike, ddq: ArrayLike
) -> tuple[Floats, Floats]:
    """qd and qdd, (..., dofs), from q and its two time derivatives, (..., coordinates).

    They differ only at ball and free joints. Quaternions need not have unit length.
    """
    size = len(model.coordinates)
    shape, (q, dq, ddq) = as_rows(("q", q, size), ("dq", dq, size), ("ddq", ddq, size))
    kept = [i for i, each in enumerate(model.coordinates) if each.dof is not None]
    qd, qdd = dq.take(kept, axis=1), ddq.take(kept, axis=1)
    joints = model.tree.joints
    for joint in joints[np.isin(joints["kind"], (BALL, FREE))]:
        i, dof, skip = joint["coordinate"], joint["dof"], joint["dofs"] - 3
        columns = [*range(i + skip, i + skip + 3), joint["w"]]
        turn, rate, change = q[:, columns], dq[:, columns], ddq[:, columns]
        square = (turn * turn).sum(axis=1, keepdims=True)
        growth = 2 * (turn * rate).sum(axis=1, keepdims=True) / square
        omega = 2 * _conjugate_times(turn, rate) / square
        qd[:, dof + skip : dof + skip + 3] = omega
        alpha = 2 * _conjugate_times(turn, change) / square - growth * omega
        qdd[:, dof + skip : dof + skip + 3] = alpha
        if skip:
            unit = turn / np.sqrt(square)
            qd[:, dof : dof + 3] = velocity = _unrotate(unit, dq[:, i : i + 3])
            qdd[:, dof : dof + 3] = _unrotate(unit, ddq[:, i : i + 3]) - np.cross(omega, velocity)
    for columns, dofs in model.tree.gimbals:
        axes, drift = _gimbal_axes(q[:, columns], dq[:, columns])
        qd[:, dofs] = _times(axes, dq[:, columns])
        qdd[:, dofs] = _times(axes, ddq[:, columns]) + drift
    return qd.reshape(*shape, len(kept)), qdd.reshape(*shape, len(kept))


# Kernels take a joint with `spatial_speeds` for three turns. These two translate, on rows.


def to_gimbal_rates(model: Model, q: Floats, qd: Floats, qdd: Floats) -> tuple[Floats, Floats]:
    """qd and qdd with angular velocities replaced by the rates of the three turns."""
    qd, qdd = qd.copy(), qdd.copy()
    for columns, dofs in model.tree.gimbals:
        inverse = _inverse_axes(q[:, columns])
        qd[:, dofs] = _times(inverse, qd[:, dofs])
        qdd[:, dofs] = _times(inverse, qdd[:, dofs] - _gimbal_axes(q[:, columns], qd[:, dofs])[1])
    return qd, qdd


def convert_gimbal_columns(model: Model, q: Floats, array: Floats) -> None:
    """Restate (frames, ..., dofs) forces or Jacobians per unit of angular velocity, in place."""
    for columns, dofs in model.tree.gimbals:
        inverse = _inverse_axes(q[:, columns])
        array[..., dofs] = np.einsum("f...i,fij->f...j", array[..., dofs], inverse)


def _gimbal_axes(angles: Floats, rates: Floats) -> tuple[Floats, Floats]:
    """The axes of turns about x, y and z as columns, and the acceleration due to their motion."""
    (sx, sy, _), (cx, cy, _) = np.sin(angles.T), np.cos(angles.T)
    one, zero = np.ones(len(angles)), np.zeros(len(angles))
    axes = np.array([[one, zero, sy], [zero, cx, -sx * cy], [zero, sx, cx * cy]]).transpose(2, 0, 1)
    x, y, z = (axes * rates[:, None, :]).transpose(2, 0, 1)
    return axes, np.cross(x, y) + np.cross(x + y, z)


def _inverse_axes(angles: Floats) -> Floats:
    (sx, sy, _), (cx, cy, _) = np.sin(angles.T), np.cos(angles.T)
    one, zero = np.ones(len(angles)), np.zeros(len(angles))
    rows = [[one, sx * sy / cy, -cx * sy / cy], [zero, cx, sx], [zero, -sx / cy, cx / cy]]
    return np.array(rows).transpose(2, 0, 1)


def _times(matrices: Floats, vectors: Floats) -> Floats:
    return np.einsum("fij,fj->fi", matrices, vectors)


def _conjugate_times(a: Floats, b: Floats) -> Floats:
    """The vector part of conj(a)·b, for rows of x, y, z, w."""
    return a[:, 3:] * b[:, :3] - b[:, 3:] * a[:, :3] - np.cross(a[:, :3], b[:, :3])


def _unrotate(unit: Floats, vectors: Floats) -> Floats:
    twice = 2 * np.cross(vectors, unit[:, :3])
    return vectors + unit[:, 3:] * twice + np.cross(twice, unit[:, :3])
