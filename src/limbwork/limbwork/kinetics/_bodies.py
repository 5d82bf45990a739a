"""How bodies and points move in the world: poses, velocities and accelerations."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite
from limbwork._kernels import Vector, borrowing, kernel, la
from limbwork.kinematics import (
    PLACE,
    as_rows,
    body_poses,
    drive,
    frame_index,
    locate,
    orient,
    place_joints,
    run,
    to_gimbal_rates,
)
from limbwork.model import FREE, SLIDE, Model, Records

_V, _A, _OMEGA, _ALPHA, _SPIN, _SLOTS = range(6)
_ZERO = (0.0, 0.0, 0.0)


class BodyMotion(NamedTuple):
    """The motion of a point on each of several bodies, in the world's axes.

    Attributes:
        position, velocity, acceleration: (..., bodies, 3) m, m/s and m/s².
        rotation: (..., bodies, 3, 3) from each body's axes to the world's.
        angular_velocity, angular_acceleration: (..., bodies, 3) rad/s and rad/s².
    """

    position: Floats
    velocity: Floats
    acceleration: Floats
    rotation: Floats
    angular_velocity: Floats
    angular_acceleration: Floats


def body_motion(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    qdd: ArrayLike,
    names: Sequence[str] | None = None,
    *,
    points: ArrayLike | None = None,
) -> BodyMotion:
    """How each body turns, and how its centre of mass or another point of it moves.

    Args:
        q, qd, qdd: As for `limbwork.dynamics.inverse_dynamics`.
        names: Bodies or other frames; by default ``model.body_names``.
        points: (names, 3) m, each in its frame. By default a body's centre of mass, and the origin
            of any other frame.
    """
    names = [names] if isinstance(names, str) else model.body_names if names is None else names
    frames = model.tree.frames[[frame_index(model, name) for name in names]]
    if points is None:
        centers = {body.name: body.center_of_mass for body in model.bodies}
        points = np.array([centers.get(name, _ZERO) for name in names]).reshape(-1, 3)
    frames["position"] += turned(frames["rotation"], as_finite("points", points, len(names), 3))
    size, dofs = len(model.coordinates), len(model.dof_names)
    shape, (q, qd, qdd) = as_rows(("q", q, size), ("qd", qd, dofs), ("qdd", qdd, dofs))
    rates = to_gimbal_rates(model, q, qd, qdd) if model.tree.gimbals else (qd, qdd)
    out = np.empty((len(q), len(names), 8, 3))
    run(_fill_motions, model, (frames,), q, *rates, out)
    out = out.reshape(*shape, *out.shape[1:])
    position, velocity, acceleration, omega, alpha = (out[..., row, :] for row in range(3, 8))
    return BodyMotion(position, velocity, acceleration, out[..., :3, :], omega, alpha)


def point_motion(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    qdd: ArrayLike,
    body: str,
    point: ArrayLike = _ZERO,
    *,
    frame: str = "ground",
) -> tuple[Floats, Floats, Floats]:
    """The position, velocity and acceleration, each (..., 3), of a point in metres in ``body``.

    The position is that in ``frame``. As in OpenSim, the other two are relative to the world, and
    only stated in the axes of ``frame``.
    """
    motion = body_motion(model, q, qd, qdd, [body], points=as_finite("point", point, 3)[None])
    position, velocity, acceleration = (each[..., 0, :] for each in motion[:3])
    pose = body_poses(model, q, frame)
    back, position = pose[..., :3, :3].swapaxes(-1, -2), position - pose[..., :3, 3]
    return turned(back, position), turned(back, velocity), turned(back, acceleration)


def turned(rotations: Floats, vectors: ArrayLike) -> Floats:
    """(..., 3, 3) times (..., 3)."""
    product: Floats = np.einsum("...ij,...j->...i", rotations, np.asarray(vectors, float))
    return product


@kernel
def _fill_motions(
    joints: Records,
    curves: Floats,
    frames: Records,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    out: Floats,
) -> None:
    """``out``: (states, frames, 8, 3), the rotation's rows and then the vectors of `BodyMotion`."""
    places, moves = np.empty(len(joints), PLACE), np.zeros((len(joints), _SLOTS, 3))
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for j in range(1, len(joints)):
            parent = joints[j]["parent"]
            lever = la.subtract(
                la.vector(places[j]["position"]), la.vector(places[parent]["position"])
            )
            own = _own_motion(joints[j], curves, places[j], q[n], qd[n], qdd[n])
            _move_joint(joints[j], moves[parent], lever, own, moves[j])
        for f in range(len(frames)):
            place, move = places[frames[f]["joint"]], moves[frames[f]["joint"]]
            position = locate(place, la.vector(frames[f]["position"]))
            v, a = _carried(move, la.subtract(position, la.vector(place["position"])))
            la.put_matrix(out[n, f], orient(place, frames[f]))
            la.put_vector(out[n, f, 3], position)
            la.put_vector(out[n, f, 4], v)
            la.put_vector(out[n, f, 5], a)
            la.put_vector(out[n, f, 6], la.vector(move[_OMEGA]))
            la.put_vector(out[n, f, 7], la.vector(move[_ALPHA]))


@borrowing
def _carried(move: Floats, lever: Vector) -> tuple[Vector, Vector]:
    """The velocity and acceleration of a point that is fixed at ``lever`` from a joint's origin."""
    omega, alpha = la.vector(move[_OMEGA]), la.vector(move[_ALPHA])
    swing = la.cross(omega, lever)
    a = la.add(la.vector(move[_A]), la.add(la.cross(alpha, lever), la.cross(omega, swing)))
    return la.add(la.vector(move[_V]), swing), a


@borrowing
def _own_motion(joint: Any, curves: Floats, place: Any, q: Floats, qd: Floats, qdd: Floats) -> Any:
    """A joint's glide and spin and their rates, as its parent sees them, in the world's axes."""
    axes, dof = la.matrix(place["rotation"]), joint["dof"]
    if joint["dofs"] == 1:
        _, slope, curvature = drive(joint, curves, q[joint["coordinate"]])
        axis = axes[0][2], axes[1][2], axes[2][2]
        rate = la.scale(slope * qd[dof], axis)
        change = la.scale(slope * qdd[dof] + curvature * qd[dof] * qd[dof], axis)
        if joint["kind"] == SLIDE:
            return rate, change, _ZERO, _ZERO
        return _ZERO, _ZERO, rate, change
    at = dof + joint["dofs"] - 3
    spin, spin_rate = la.apply(axes, la.vector(qd, at)), la.apply(axes, la.vector(qdd, at))
    if joint["kind"] != FREE:
        return _ZERO, _ZERO, spin, spin_rate
    glide = la.apply(axes, la.vector(qd, dof))
    glide_rate = la.add(la.apply(axes, la.vector(qdd, dof)), la.cross(spin, glide))
    return glide, glide_rate, spin, spin_rate


@borrowing
def _move_joint(joint: Any, parent: Floats, lever: Vector, own: Any, move: Floats) -> None:
    glide, glide_rate, spin, spin_rate = own
    omega = carrying = la.vector(parent[_OMEGA])
    if joint["drops_coriolis"]:
        carrying = la.subtract(omega, la.vector(parent[_SPIN]))
    v, a = _carried(parent, lever)
    alpha = la.add(la.vector(parent[_ALPHA]), la.add(spin_rate, la.cross(carrying, spin)))
    la.put_vector(move[_V], la.add(v, glide))
    la.put_vector(move[_A], la.add(la.add(a, glide_rate), la.scale(2.0, la.cross(omega, glide))))
    la.put_vector(move[_OMEGA], la.add(omega, spin))
    la.put_vector(move[_ALPHA], alpha)
    la.put_vector(move[_SPIN], spin)
