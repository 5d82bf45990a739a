"""The recursive Newton-Euler algorithm, on one state or on four frames at once.

After Luh, Walker and Paul (1980): each joint's angular velocity and acceleration (omega, alpha),
its origin's acceleration (a) and its wrench (torque, force) are held in its own frame.
"""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Block, Vector, allocating, blocks, borrowing, inline, kernel, la
from limbwork.kinematics import drive, follow_curve
from limbwork.model import FREE, SLIDE, TURN, Records

_LANES = 4
# The slots of a joint's working memory; vectors take three.
_OMEGA, _ALPHA, _A, _TORQUE, _FORCE = range(0, 15, 3)
_AMOUNT, _SLOPE, _CURVATURE, _SINE, _COSINE, _RATE, _SLOTS = range(15, 22)


@kernel
def fill_torques(
    joints: Records, curves: Floats, g: Floats, q: Floats, qd: Floats, qdd: Floats, tau: Floats
) -> None:
    """Inverse dynamics of (frames, coordinates) and (frames, dofs) rows under gravity ``g``."""
    slots = len(joints) * _SLOTS + tau.shape[1] + 2  # two are for aligning
    _sweep(joints, curves, g, (q, qd, qdd, tau), np.empty(slots * _LANES))


@borrowing
def _sweep(joints: Records, curves: Floats, gravity: Floats, rows: Any, scratch: Floats) -> None:
    q, qd, qdd, tau = rows
    work = blocks.as_block(scratch, _LANES)
    sums = _slots(work, len(joints))
    for first in range(0, len(q), _LANES):
        # In a pass of their own the sines overlap, as they don't wait for the parent's motion.
        for j in range(1, len(joints)):
            if joints[j]["dofs"] == 1:
                _drive(joints[j], curves, q, first, _slots(work, j))
        blocks.clear(sums, tau.shape[1])
        _recurse(joints, gravity, q, qd, qdd, first, work, sums)
        blocks.write(tau, 0, first, sums)


@allocating
def fill_state_torques(
    joints: Records, curves: Floats, g: Floats, q: Floats, qd: Floats, qdd: Floats, tau: Floats
) -> None:
    """As `fill_torques`, for one state."""
    slots = _packs(joints) * (_SLOTS + 2) + 2  # a sine and a cosine more; two are for aligning
    _sweep_state(joints, curves, g, (q, qd, qdd, tau), np.empty(slots * _LANES))


@borrowing
def _packs(joints: Records) -> int:
    return (len(joints) + _LANES - 1) // _LANES


@borrowing
def _sweep_state(joints: Records, curves: Floats, g: Floats, rows: Any, scratch: Floats) -> None:
    """Here the lanes serve for the sines of four joints at once."""
    q, qd, qdd, tau = rows
    sines, packs = blocks.as_block(scratch, _LANES), _packs(joints)
    cosines = blocks.skip(sines, packs)
    work = blocks.numbers(blocks.skip(cosines, packs))
    blocks.clear(sines, packs)
    for j in range(1, len(joints)):
        own = _slots(work, j)
        la.put_vector(own, drive(joints[j], curves, q[joints[j]["coordinate"]]), _AMOUNT)
        blocks.numbers(sines)[j] = own[_AMOUNT]
    for i in range(packs):
        sines[i], cosines[i] = la.sine_cosine(sines[i])
    for j in range(1, len(joints)):
        own = _slots(work, j)
        own[_SINE], own[_COSINE] = blocks.numbers(sines)[j], blocks.numbers(cosines)[j]
    for i in range(len(tau)):
        tau[i] = 0.0
    _recurse(joints, g, q, qd, qdd, 0, work, tau)


@borrowing
def _recurse(
    joints: Records, g: Floats, q: Floats, qd: Floats, qdd: Floats, first: int, work: Any, sums: Any
) -> None:
    blocks.clear(work, _SLOTS)
    for axis in range(3):  # weight is what an upward acceleration of the world would cause
        work[_A + axis] -= g[axis]
    for j in range(1, len(joints)):
        own, parent = _slots(work, j), _slots(work, joints[j]["parent"])
        _move_outward(joints[j], q, qd, qdd, first, own, parent)
    for j in range(len(joints) - 1, 0, -1):
        own, parent = _slots(work, j), _slots(work, joints[j]["parent"])
        _pass_inward(joints[j], q, first, own, parent, sums)


@borrowing
def _slots(work: Block, joint: int) -> Block:
    return blocks.skip(work, joint * _SLOTS)


@borrowing
def _at(rows: Floats, first: int, i: int) -> Any:
    """Fetched where it is needed, a value costs no time: the recursion is waiting anyway."""
    if rows.ndim == 1:  # one state; numba compiles only the branch that applies
        return rows[i]
    return blocks.gather(rows, first, i, _LANES)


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
        own[_AMOUNT], each = x, blocks.numbers(blocks.skip(own, _AMOUNT))
        for lane in range(_LANES):
            values = follow_curve(curves, joint["curve"], each[lane])
            each[lane], each[_LANES + lane], each[2 * _LANES + lane] = values
    if joint["kind"] == TURN:
        own[_SINE], own[_COSINE] = la.sine_cosine(own[_AMOUNT])


@borrowing
def _move_outward(
    joint: Any, q: Floats, qd: Floats, qdd: Floats, first: int, own: Block, parent: Block
) -> None:
    """Find a joint's motion from its parent's, and the wrench that its own mass needs for it."""
    dof = joint["dof"]
    back, origin = la.transpose(la.matrix(joint["rotation"])), la.vector(joint["position"])
    omega, alpha = la.vector(parent, _OMEGA), la.vector(parent, _ALPHA)
    a = la.apply(back, _carried(la.vector(parent, _A), omega, alpha, origin))
    omega, alpha = la.apply(back, omega), la.apply(back, alpha)

    if joint["dofs"] == 1:
        rate, change = _at(qd, first, dof), _at(qdd, first, dof)
        if joint["curve"] < 0:
            rate, change = joint["slope"] * rate, joint["slope"] * change
        else:
            slope = own[_SLOPE]
            rate, change = slope * rate, slope * change + own[_CURVATURE] * rate * rate
        if joint["kind"] == TURN:
            s, c = own[_SINE], own[_COSINE]
            omega, alpha, a = la.unturn(s, c, omega), la.unturn(s, c, alpha), la.unturn(s, c, a)
            omega = omega[0], omega[1], omega[2] + rate
            alpha = alpha[0] + omega[1] * rate, alpha[1] - omega[0] * rate, alpha[2] + change
            own[_RATE] = rate
            if joint["drops_coriolis"]:
                parent_axis = la.transpose(back)[2]
                x, y, _ = la.unturn(s, c, la.scale(parent[_RATE] * rate, parent_axis))
                alpha = alpha[0] - y, alpha[1] + x, alpha[2]
        else:
            length, (x, y, z) = own[_AMOUNT], omega
            swung = 2.0 * rate * y + length * (alpha[1] + x * z)
            swept = 2.0 * rate * x + length * (alpha[0] - y * z)
            a = a[0] + swung, a[1] - swept, a[2] + change - length * (x * x + y * y)
    else:
        spins_at = dof + joint["dofs"] - 3
        if joint["kind"] == FREE:
            a = _carried(a, omega, alpha, _three_at(q, first, joint["coordinate"]))
        turned = la.transpose(_ball_rotation(joint, q, first))
        spin, spin_rate = _three_at(qd, first, spins_at), _three_at(qdd, first, spins_at)
        carrier, a = la.apply(turned, omega), la.apply(turned, a)
        omega = la.add(carrier, spin)
        alpha = la.add(la.add(la.apply(turned, alpha), la.cross(omega, spin)), spin_rate)
        if joint["kind"] == FREE:
            coriolis = la.cross(la.add(carrier, omega), _three_at(qd, first, dof))
            a = la.add(la.add(a, coriolis), _three_at(qdd, first, dof))

    la.put_vector(own, omega, _OMEGA)
    la.put_vector(own, alpha, _ALPHA)
    la.put_vector(own, a, _A)
    moment, inertia = la.vector(joint["moment"]), la.matrix(joint["inertia"])
    spinning = la.add(la.apply(inertia, alpha), la.cross(omega, la.apply(inertia, omega)))
    la.put_vector(own, _carried(la.scale(joint["mass"], a), omega, alpha, moment), _FORCE)
    la.put_vector(own, la.add(spinning, la.cross(moment, a)), _TORQUE)


@inline
def _carried(a: Vector, omega: Vector, alpha: Vector, point: Vector) -> Vector:
    """The acceleration of a point that is fixed in a frame, whose origin's is ``a``."""
    return la.add(la.add(a, la.cross(alpha, point)), la.cross(omega, la.cross(omega, point)))


@borrowing
def _pass_inward(joint: Any, q: Floats, first: int, own: Block, parent: Block, sums: Block) -> None:
    """Take a joint's share of the wrench through it, and hand the wrench to the parent."""
    dof = joint["dof"]
    torque, force = la.vector(own, _TORQUE), la.vector(own, _FORCE)
    if joint["dofs"] == 1:
        if joint["kind"] == SLIDE:
            effort, length = force[2], own[_AMOUNT]
            torque = torque[0] - length * force[1], torque[1] + length * force[0], torque[2]
        else:
            effort, s, c = torque[2], own[_SINE], own[_COSINE]
            torque, force = la.turn(s, c, torque), la.turn(s, c, force)
        effort = joint["slope"] * effort if joint["curve"] < 0 else own[_SLOPE] * effort
        sums[dof] += effort
    else:
        la.put_vector(sums, torque, dof + joint["dofs"] - 3)
        turned = _ball_rotation(joint, q, first)
        if joint["kind"] == FREE:
            la.put_vector(sums, force, dof)
        torque, force = la.apply(turned, torque), la.apply(turned, force)
        if joint["kind"] == FREE:
            torque = la.add(torque, la.cross(_three_at(q, first, joint["coordinate"]), force))
    if joint["parent"] > 0:
        rotation = la.matrix(joint["rotation"])
        force = la.apply(rotation, force)
        torque = la.add(la.apply(rotation, torque), la.cross(la.vector(joint["position"]), force))
        la.put_vector(parent, la.add(la.vector(parent, _FORCE), force), _FORCE)
        la.put_vector(parent, la.add(la.vector(parent, _TORQUE), torque), _TORQUE)


@borrowing
def _ball_rotation(joint: Any, q: Floats, first: int) -> Any:
    xyz = _three_at(q, first, joint["coordinate"] + joint["dofs"] - 3)
    return la.quaternion_matrix(xyz, _at(q, first, joint["w"]))
