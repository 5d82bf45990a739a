"""The recursive Newton-Euler algorithm, on `WIDTH` frames at once.

After Luh, Walker and Paul (1980), in Featherstone's spatial form: each joint's velocity (omega, v),
acceleration (alpha, a) and wrench (torque, force) are held in its own frame.
"""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import (
    Vector,
    add,
    apply,
    borrowing,
    cross,
    kernel,
    matrix,
    quaternion_matrix,
    scale,
    sine_cosine,
    subtract,
    transpose,
    turn,
    unturn,
    vector,
)
from limbwork.dynamics._packs import WIDTH, gather, load, scatter, store
from limbwork.model import FREE, SLIDE, TURN, Records, follow_curve

# The slots of a joint's row of working memory; vectors take three.
_OMEGA, _V, _ALPHA, _A, _TORQUE, _FORCE = np.arange(0, 18, 3)
_AMOUNT, _SLOPE, _CURVATURE, _SINE, _COSINE, _RATE, _SLOTS = range(18, 25)


@kernel
def fill_torques(
    joints: Records,
    curves: Floats,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    tau: Floats,
) -> None:
    """Inverse dynamics of (frames, coordinates) and (frames, dofs) rows, into ``tau``."""
    work = np.empty((len(joints), _SLOTS, WIDTH))
    sums = np.zeros((tau.shape[1], 1, WIDTH))
    for lane in range(WIDTH):
        for slot in range(_SLOTS):
            work[0, slot, lane] = 0.0
        for axis in range(3):  # weight is what an upward acceleration of the world would cause
            work[0, _A + axis, lane] = -gravity[axis]
    for first in range(0, len(q), WIDTH):
        # In a pass of their own the sines overlap, as they don't wait for the parent's motion.
        for j in range(1, len(joints)):
            if joints[j]["dofs"] == 1:
                _drive(joints[j], j, curves, q, first, work)
        for j in range(1, len(joints)):
            _move_outward(joints[j], j, q, qd, qdd, first, work)
        for j in range(len(joints) - 1, 0, -1):
            _pass_inward(joints[j], j, q, first, work, sums)
        for dof in range(tau.shape[1]):
            scatter(tau, first, dof, load(sums, dof, 0))
            store(sums, dof, 0, load(work, 0, _OMEGA))  # zeros


@borrowing
def _load3(work: Floats, j: int, slot: Any) -> Vector:
    return load(work, j, slot), load(work, j, slot + 1), load(work, j, slot + 2)


@borrowing
def _store3(work: Floats, j: int, slot: Any, a: Vector) -> None:
    store(work, j, slot, a[0])
    store(work, j, slot + 1, a[1])
    store(work, j, slot + 2, a[2])


@borrowing
def _gather3(rows: Floats, first: int, i: int) -> Vector:
    return gather(rows, first, i), gather(rows, first, i + 1), gather(rows, first, i + 2)


@borrowing
def _drive(joint: Any, j: int, curves: Floats, q: Floats, first: int, work: Floats) -> None:
    """Evaluate the function of a turn or slide."""
    amount = gather(q, first, joint["coordinate"])
    if joint["curve"] < 0:
        amount = joint["slope"] * amount + joint["intercept"]
    else:
        store(work, j, _AMOUNT, amount)
        for lane in range(WIDTH):
            values = follow_curve(curves, joint["curve"], work[j, _AMOUNT, lane])
            work[j, _AMOUNT, lane], work[j, _SLOPE, lane], work[j, _CURVATURE, lane] = values
        amount = load(work, j, _AMOUNT)
    if joint["kind"] == TURN:
        sine, cosine = sine_cosine(amount)
        store(work, j, _SINE, sine)
        store(work, j, _COSINE, cosine)
    else:
        store(work, j, _AMOUNT, amount)


@borrowing
def _move_outward(
    joint: Any, j: int, q: Floats, qd: Floats, qdd: Floats, first: int, work: Floats
) -> None:
    """Find a joint's motion from its parent's, and the wrench that its own mass needs for it."""
    parent, dof = joint["parent"], joint["dof"]
    back, origin = transpose(matrix(joint["rotation"])), vector(joint["position"])
    omega, alpha = _load3(work, parent, _OMEGA), _load3(work, parent, _ALPHA)
    v = apply(back, subtract(_load3(work, parent, _V), cross(origin, omega)))
    a = apply(back, subtract(_load3(work, parent, _A), cross(origin, alpha)))
    omega, alpha = apply(back, omega), apply(back, alpha)

    if joint["dofs"] == 1:
        rate, change = gather(qd, first, dof), gather(qdd, first, dof)
        if joint["curve"] < 0:
            rate, change = joint["slope"] * rate, joint["slope"] * change
        else:
            slope = load(work, j, _SLOPE)
            rate, change = slope * rate, slope * change + load(work, j, _CURVATURE) * rate * rate
        if joint["kind"] == TURN:
            s, c = load(work, j, _SINE), load(work, j, _COSINE)
            omega, alpha = unturn(s, c, omega), unturn(s, c, alpha)
            v, a = unturn(s, c, v), unturn(s, c, a)
            omega = omega[0], omega[1], omega[2] + rate
            alpha = alpha[0] + omega[1] * rate, alpha[1] - omega[0] * rate, alpha[2] + change
            a = a[0] + v[1] * rate, a[1] - v[0] * rate, a[2]
            store(work, j, _RATE, rate)
            if joint["drops_coriolis"]:
                both = load(work, parent, _RATE) * rate
                x, y, _ = unturn(s, c, scale(both, transpose(back)[2]))  # the parent's axis
                alpha = alpha[0] - y, alpha[1] + x, alpha[2]
        else:
            length = load(work, j, _AMOUNT)
            v = v[0] + omega[1] * length, v[1] - omega[0] * length, v[2] + rate
            x, y = alpha[1] * length + omega[1] * rate, alpha[0] * length + omega[0] * rate
            a = a[0] + x, a[1] - y, a[2] + change
    else:
        skip = joint["dofs"] - 3
        if joint["kind"] == FREE:
            shift = _gather3(q, first, joint["coordinate"])
            v, a = add(v, cross(omega, shift)), add(a, cross(alpha, shift))
        turned = transpose(_ball_rotation(joint, q, first))
        spin = _gather3(qd, first, dof + skip)
        omega, v = add(apply(turned, omega), spin), apply(turned, v)
        alpha = add(add(apply(turned, alpha), cross(omega, spin)), _gather3(qdd, first, dof + skip))
        a = apply(turned, a)
        if joint["kind"] == FREE:
            glide = _gather3(qd, first, dof)
            v, a = add(v, glide), add(add(a, cross(omega, glide)), _gather3(qdd, first, dof))
        a = add(a, cross(v, spin))

    _store3(work, j, _OMEGA, omega)
    _store3(work, j, _V, v)
    _store3(work, j, _ALPHA, alpha)
    _store3(work, j, _A, a)
    moment, inertia = vector(joint["moment"]), matrix(joint["inertia"])
    a = add(a, cross(omega, v))  # the ordinary acceleration of the origin
    swing = subtract(cross(cross(moment, omega), omega), cross(moment, alpha))
    spinning = add(apply(inertia, alpha), cross(omega, apply(inertia, omega)))
    _store3(work, j, _FORCE, add(scale(joint["mass"], a), swing))
    _store3(work, j, _TORQUE, add(spinning, cross(moment, a)))


@borrowing
def _pass_inward(joint: Any, j: int, q: Floats, first: int, work: Floats, sums: Floats) -> None:
    """Take a joint's share of the wrench through it, and hand the wrench to the parent."""
    parent, dof = joint["parent"], joint["dof"]
    torque, force = _load3(work, j, _TORQUE), _load3(work, j, _FORCE)
    if joint["dofs"] == 1:
        if joint["kind"] == SLIDE:
            effort, length = force[2], load(work, j, _AMOUNT)
            torque = torque[0] - length * force[1], torque[1] + length * force[0], torque[2]
        else:
            effort, s, c = torque[2], load(work, j, _SINE), load(work, j, _COSINE)
            torque, force = turn(s, c, torque), turn(s, c, force)
        effort = joint["slope"] * effort if joint["curve"] < 0 else load(work, j, _SLOPE) * effort
        store(sums, dof, 0, load(sums, dof, 0) + effort)
    else:
        skip = joint["dofs"] - 3
        for axis in range(3):
            store(sums, dof + skip + axis, 0, load(work, j, _TORQUE + axis))
            if joint["kind"] == FREE:
                store(sums, dof + axis, 0, load(work, j, _FORCE + axis))
        turned = _ball_rotation(joint, q, first)
        torque, force = apply(turned, torque), apply(turned, force)
        if joint["kind"] == FREE:
            torque = add(torque, cross(_gather3(q, first, joint["coordinate"]), force))
    if parent > 0:
        rotation = matrix(joint["rotation"])
        force = apply(rotation, force)
        torque = add(apply(rotation, torque), cross(vector(joint["position"]), force))
        _store3(work, parent, _FORCE, add(_load3(work, parent, _FORCE), force))
        _store3(work, parent, _TORQUE, add(_load3(work, parent, _TORQUE), torque))


@borrowing
def _ball_rotation(joint: Any, q: Floats, first: int) -> Any:
    xyz = _gather3(q, first, joint["coordinate"] + joint["dofs"] - 3)
    return quaternion_matrix(xyz, gather(q, first, joint["w"]))
