"""The recursive Newton-Euler algorithm, on four frames at once.

After Luh, Walker and Paul (1980), in Featherstone's spatial form: each joint's velocity (omega, v),
acceleration (alpha, a) and wrench (torque, force) are held in its own frame.
"""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import (
    Block,
    Vector,
    add,
    apply,
    as_block,
    borrowing,
    clear,
    cross,
    gather,
    kernel,
    matrix,
    numbers,
    put_vector,
    quaternion_matrix,
    scale,
    sine_cosine,
    skip,
    subtract,
    transpose,
    turn,
    unturn,
    vector,
    write,
)
from limbwork.model import FREE, SLIDE, TURN, Records, follow_curve

_LANES = 4
# The slots of a joint's working memory; vectors take three.
_OMEGA, _V, _ALPHA, _A, _TORQUE, _FORCE = range(0, 18, 3)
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
    slots = len(joints) * _SLOTS + tau.shape[1] + 2  # two are for aligning
    _sweep(joints, curves, gravity, (q, qd, qdd, tau), np.empty(slots * _LANES))


@borrowing
def _sweep(joints: Records, curves: Floats, gravity: Floats, rows: Any, scratch: Floats) -> None:
    q, qd, qdd, tau = rows
    work = as_block(scratch, _LANES)
    sums = skip(work, len(joints) * _SLOTS)
    clear(work, _SLOTS)
    for axis in range(3):  # weight is what an upward acceleration of the world would cause
        work[_A + axis] -= gravity[axis]
    for first in range(0, len(q), _LANES):
        clear(sums, tau.shape[1])
        # In a pass of their own the sines overlap, as they don't wait for the parent's motion.
        for j in range(1, len(joints)):
            if joints[j]["dofs"] == 1:
                _drive(joints[j], curves, q, first, skip(work, j * _SLOTS))
        for j in range(1, len(joints)):
            own, parent = skip(work, j * _SLOTS), skip(work, joints[j]["parent"] * _SLOTS)
            _move_outward(joints[j], q, qd, qdd, first, own, parent)
        for j in range(len(joints) - 1, 0, -1):
            own, parent = skip(work, j * _SLOTS), skip(work, joints[j]["parent"] * _SLOTS)
            _pass_inward(joints[j], q, first, own, parent, sums)
        write(tau, 0, first, sums)


@borrowing
def _at(rows: Floats, first: int, i: int) -> Any:
    """Fetched where it is needed, a value costs no time: the recursion is waiting anyway."""
    return gather(rows, first, i, _LANES)


@borrowing
def _three_at(rows: Floats, first: int, i: int) -> Vector:
    return _at(rows, first, i), _at(rows, first, i + 1), _at(rows, first, i + 2)


@borrowing
def _drive(joint: Any, curves: Floats, q: Floats, first: int, own: Block) -> None:
    """Evaluate the function of a turn or slide."""
    x = _at(q, first, joint["coordinate"])
    if joint["curve"] < 0:
        own[_AMOUNT] = joint["slope"] * x + joint["intercept"]
    else:
        own[_AMOUNT], each = x, numbers(skip(own, _AMOUNT))
        for lane in range(_LANES):
            values = follow_curve(curves, joint["curve"], each[lane])
            each[lane], each[_LANES + lane], each[2 * _LANES + lane] = values
    if joint["kind"] == TURN:
        own[_SINE], own[_COSINE] = sine_cosine(own[_AMOUNT])


@borrowing
def _move_outward(
    joint: Any, q: Floats, qd: Floats, qdd: Floats, first: int, own: Block, parent: Block
) -> None:
    """Find a joint's motion from its parent's, and the wrench that its own mass needs for it."""
    dof = joint["dof"]
    back, origin = transpose(matrix(joint["rotation"])), vector(joint["position"])
    omega, alpha = vector(parent, _OMEGA), vector(parent, _ALPHA)
    v = apply(back, subtract(vector(parent, _V), cross(origin, omega)))
    a = apply(back, subtract(vector(parent, _A), cross(origin, alpha)))
    omega, alpha = apply(back, omega), apply(back, alpha)

    if joint["dofs"] == 1:
        rate, change = _at(qd, first, dof), _at(qdd, first, dof)
        if joint["curve"] < 0:
            rate, change = joint["slope"] * rate, joint["slope"] * change
        else:
            slope = own[_SLOPE]
            rate, change = slope * rate, slope * change + own[_CURVATURE] * rate * rate
        if joint["kind"] == TURN:
            s, c = own[_SINE], own[_COSINE]
            omega, alpha = unturn(s, c, omega), unturn(s, c, alpha)
            v, a = unturn(s, c, v), unturn(s, c, a)
            omega = omega[0], omega[1], omega[2] + rate
            alpha = alpha[0] + omega[1] * rate, alpha[1] - omega[0] * rate, alpha[2] + change
            a = a[0] + v[1] * rate, a[1] - v[0] * rate, a[2]
            own[_RATE] = rate
            if joint["drops_coriolis"]:
                both = parent[_RATE] * rate
                x, y, _ = unturn(s, c, scale(both, transpose(back)[2]))  # the parent's axis
                alpha = alpha[0] - y, alpha[1] + x, alpha[2]
        else:
            length = own[_AMOUNT]
            v = v[0] + omega[1] * length, v[1] - omega[0] * length, v[2] + rate
            x, y = alpha[1] * length + omega[1] * rate, alpha[0] * length + omega[0] * rate
            a = a[0] + x, a[1] - y, a[2] + change
    else:
        spins_at = dof + joint["dofs"] - 3
        if joint["kind"] == FREE:
            shift = _three_at(q, first, joint["coordinate"])
            v, a = add(v, cross(omega, shift)), add(a, cross(alpha, shift))
        turned = transpose(_ball_rotation(joint, q, first))
        spin = _three_at(qd, first, spins_at)
        omega, v = add(apply(turned, omega), spin), apply(turned, v)
        alpha = add(add(apply(turned, alpha), cross(omega, spin)), _three_at(qdd, first, spins_at))
        a = apply(turned, a)
        if joint["kind"] == FREE:
            glide = _three_at(qd, first, dof)
            v, a = add(v, glide), add(add(a, cross(omega, glide)), _three_at(qdd, first, dof))
        a = add(a, cross(v, spin))

    put_vector(own, omega, _OMEGA)
    put_vector(own, v, _V)
    put_vector(own, alpha, _ALPHA)
    put_vector(own, a, _A)
    moment, inertia = vector(joint["moment"]), matrix(joint["inertia"])
    a = add(a, cross(omega, v))  # the ordinary acceleration of the origin
    swing = subtract(cross(cross(moment, omega), omega), cross(moment, alpha))
    spinning = add(apply(inertia, alpha), cross(omega, apply(inertia, omega)))
    put_vector(own, add(scale(joint["mass"], a), swing), _FORCE)
    put_vector(own, add(spinning, cross(moment, a)), _TORQUE)


@borrowing
def _pass_inward(joint: Any, q: Floats, first: int, own: Block, parent: Block, sums: Block) -> None:
    """Take a joint's share of the wrench through it, and hand the wrench to the parent."""
    dof = joint["dof"]
    torque, force = vector(own, _TORQUE), vector(own, _FORCE)
    if joint["dofs"] == 1:
        if joint["kind"] == SLIDE:
            effort, length = force[2], own[_AMOUNT]
            torque = torque[0] - length * force[1], torque[1] + length * force[0], torque[2]
        else:
            effort, s, c = torque[2], own[_SINE], own[_COSINE]
            torque, force = turn(s, c, torque), turn(s, c, force)
        effort = joint["slope"] * effort if joint["curve"] < 0 else own[_SLOPE] * effort
        sums[dof] += effort
    else:
        put_vector(sums, torque, dof + joint["dofs"] - 3)
        turned = _ball_rotation(joint, q, first)
        if joint["kind"] == FREE:
            put_vector(sums, force, dof)
        torque, force = apply(turned, torque), apply(turned, force)
        if joint["kind"] == FREE:
            torque = add(torque, cross(_three_at(q, first, joint["coordinate"]), force))
    if joint["parent"] > 0:
        rotation = matrix(joint["rotation"])
        force = apply(rotation, force)
        torque = add(apply(rotation, torque), cross(vector(joint["position"]), force))
        put_vector(parent, add(vector(parent, _FORCE), force), _FORCE)
        put_vector(parent, add(vector(parent, _TORQUE), torque), _TORQUE)


@borrowing
def _ball_rotation(joint: Any, q: Floats, first: int) -> Any:
    xyz = _three_at(q, first, joint["coordinate"] + joint["dofs"] - 3)
    return quaternion_matrix(xyz, _at(q, first, joint["w"]))
