"""The derivatives of the recursive Newton-Euler algorithm, on one state or on four frames at once.

After Carpentier and Mansard (2018), in the form of Singh, Russell and Wensing (2022). All is held
in the world's axes. There a change of one dof changes the velocity of every body that it carries by
the same V, and its acceleration by A + V × velocity. Their summed wrench then changes by I·A + B·V,
where I and B are sums over those bodies, and B feels only the angular part of V.
"""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Block, Vector, blocks, borrowing, kernel, la, routine, subroutine
from limbwork.dynamics import _spatial as spatial
from limbwork.dynamics._newton_euler import _LANES, _at, _three_at
from limbwork.dynamics._spatial import Spatial
from limbwork.kinematics import drive_further
from limbwork.model import FREE, SLIDE, TURN, Records

# The slots of a joint's working memory. First its function, with three derivatives, and its speed.
_AMOUNT, _SLOPE, _CURVATURE, _TWIST, _RATE, _RATE_BY_Q = range(6)
_AXES, _ORIGIN, _VELOCITY, _ACCELERATION = 6, 15, 18, 24
# These are summed over all that the joint carries.
_MASS, _MOMENT, _INERTIA, _INERTIA_RATE, _MOMENTUM, _WRENCH, _DOFS = 30, 31, 34, 43, 52, 58, 64
# Each dof has its motion S, which is also V for qd and A for qdd; then the other V and A.
_S, _V_BY_Q, _A_BY_Q, _A_BY_QD, _DOF_SLOTS = range(0, 30, 6)
_SLOTS = _DOFS + 6 * _DOF_SLOTS


@kernel
def fill_derivatives(
    joints: Records,
    curves: Floats,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    by_q: Floats,
    by_qd: Floats,
    by_qdd: Floats,
) -> None:
    """Takes the rows of `fill_torques`. Each of the three results is (frames, dofs · dofs)."""
    scratch = np.empty((len(joints) * _SLOTS + 3 * by_q.shape[1] + 2) * _LANES)  # two to align
    _sweep(joints, curves, gravity, (q, qd, qdd), (by_q, by_qd, by_qdd), scratch)


@subroutine
def fill_state_derivatives(
    joints: Records, curves: Floats, g: Floats, q: Floats, qd: Floats, qdd: Floats, out: Floats
) -> None:
    """The same for one state. ``out``: (3, dofs, dofs), zero on entry."""
    _sweep_state(joints, curves, g, (q, qd, qdd), out, np.empty(len(joints) * _SLOTS))


@routine
def _sweep_state(
    joints: Records, curves: Floats, gravity: Floats, state: Any, out: Floats, scratch: Floats
) -> None:
    _recurse(joints, curves, gravity, state, 0, blocks.flat(scratch), blocks.flat(out))


@routine
def _sweep(
    joints: Records, curves: Floats, gravity: Floats, state: Any, results: Any, scratch: Floats
) -> None:
    work, (frames, entries) = blocks.as_block(scratch, _LANES), results[0].shape
    sums = _slots(work, len(joints))
    for first in range(0, frames, _LANES):
        blocks.clear(sums, 3 * entries)
        _recurse(joints, curves, gravity, state, first, work, sums)
        for i in range(3):
            blocks.write(results[i], 0, first, blocks.skip(sums, i * entries))


@borrowing
def _recurse(
    joints: Records, curves: Floats, g: Floats, state: Any, first: int, work: Block, sums: Block
) -> None:
    q, qd, qdd = state
    blocks.clear(work, _SLOTS)
    for axis in range(3):  # weight is what an upward acceleration of the world would cause
        work[_AXES + 4 * axis] += 1.0
        work[_ACCELERATION + 3 + axis] -= g[axis]
    for j in range(1, len(joints)):
        own, parent = _slots(work, j), _slots(work, joints[j]["parent"])
        _drive(joints[j], curves, q, first, own)
        _place(joints[j], q, first, _only_slides_above(joints, j), own, parent)
        _move(joints[j], qd, qdd, first, own, parent)
        _weigh(joints[j], own)
    for j in range(len(joints) - 1, 0, -1):
        for k in range(joints[j]["dofs"]):
            _add_entries(joints, j, k, work, qd.shape[-1], sums)
        if joints[j]["parent"] > 0:
            own, parent = _slots(work, j), _slots(work, joints[j]["parent"])
            for slot in range(_MASS, _DOFS):
                parent[slot] += own[slot]


@borrowing
def _slots(work: Block, joint: int) -> Block:
    return blocks.skip(work, joint * _SLOTS)


@borrowing
def _dof_slots(own: Block, k: int) -> Block:
    return blocks.skip(own, _DOFS + k * _DOF_SLOTS)


@borrowing
def _only_slides_above(joints: Records, j: int) -> bool:
    j = joints[j]["parent"]
    while joints[j]["kind"] == SLIDE:
        j = joints[j]["parent"]
    return j == 0


@routine
def _drive(joint: Any, curves: Floats, q: Floats, first: int, own: Block) -> None:
    """Evaluate the function of a turn or slide. Other joints have a slope of 1."""
    x = _at(q, first, joint["coordinate"])
    blocks.clear(own, _RATE)
    if joint["curve"] < 0:
        own[_AMOUNT] = joint["slope"] * x + joint["intercept"]
        own[_SLOPE] += joint["slope"] if joint["dofs"] == 1 else 1.0
    elif q.ndim == 1:
        own[_AMOUNT], own[_SLOPE], own[_CURVATURE], own[_TWIST] = drive_further(joint, curves, x)
    else:
        own[_AMOUNT], each = x, blocks.numbers(own)
        for lane in range(_LANES):
            for i, value in enumerate(drive_further(joint, curves, each[lane])):
                each[i * _LANES + lane] = value


@routine
def _place(joint: Any, q: Floats, first: int, recenter: bool, own: Block, parent: Block) -> None:
    """Find a joint's pose, and the motion of each dof per unit of its angle or length."""
    above, i = spatial.get_matrix(parent, _AXES), joint["coordinate"]
    axes = la.compose(above, la.matrix(joint["rotation"]))
    origin = la.add(la.vector(parent, _ORIGIN), la.apply(above, la.vector(joint["position"])))
    if joint["kind"] == TURN:
        s, c = la.sine_cosine(own[_AMOUNT])
        axes = la.unturn(s, c, axes[0]), la.unturn(s, c, axes[1]), la.unturn(s, c, axes[2])
    elif joint["kind"] == SLIDE:
        origin = la.add(origin, la.scale(own[_AMOUNT], la.transpose(axes)[2]))
    else:
        if joint["kind"] == FREE:
            origin = la.add(origin, la.apply(axes, _three_at(q, first, i)))
        xyz, w = _three_at(q, first, i + joint["dofs"] - 3), _at(q, first, joint["w"])
        axes = la.compose(axes, la.quaternion_matrix(xyz, w))
    if recenter:  # no force depends on where this joint is, and far out digits would be lost
        origin = la.scale(0.0, origin)
    spatial.put_matrix(own, _AXES, axes)
    la.put_vector(own, origin, _ORIGIN)
    for k in range(joint["dofs"]):
        at = _AXES + (2 if joint["dofs"] == 1 else k % 3)
        axis = own[at], own[at + 3], own[at + 6]
        if joint["kind"] == SLIDE or (joint["kind"] == FREE and k < 3):
            spatial.put(_dof_slots(own, k), _S, (la.scale(0.0, axis), axis))
        else:
            spatial.put(_dof_slots(own, k), _S, (axis, la.cross(origin, axis)))


@routine
def _move(joint: Any, qd: Floats, qdd: Floats, first: int, own: Block, parent: Block) -> None:
    """Find a joint's motion from its parent's, and each dof's V and A."""
    carried, pushed = spatial.get(parent, _VELOCITY), spatial.get(parent, _ACCELERATION)
    slope, curvature = own[_SLOPE], own[_CURVATURE]
    speed, change = _at(qd, first, joint["dof"]), _at(qdd, first, joint["dof"])
    own[_RATE], own[_RATE_BY_Q] = slope * speed, curvature * speed
    if joint["drops_coriolis"]:
        pushed = spatial.add(pushed, spatial.scale(own[_RATE] * parent[_RATE], _drop(own, parent)))
    velocity, acceleration = carried, pushed
    for k in range(joint["dofs"]):
        unit = spatial.get(_dof_slots(own, k), _S)
        speed, change = _at(qd, first, joint["dof"] + k), _at(qdd, first, joint["dof"] + k)
        velocity = spatial.add(velocity, spatial.scale(slope * speed, unit))
        gain = spatial.scale(slope * change + curvature * speed * speed, unit)
        acceleration = spatial.add(acceleration, gain)
    spatial.put(own, _VELOCITY, velocity)
    spatial.put(own, _ACCELERATION, spatial.add(acceleration, spatial.cross(carried, velocity)))

    for k in range(joint["dofs"]):
        dof = _dof_slots(own, k)
        unit = spatial.get(dof, _S)
        motion = spatial.scale(slope, unit)
        swept = spatial.cross(carried, motion)
        spatial.put(dof, _V_BY_Q, swept)
        by_q = spatial.add(spatial.cross(pushed, motion), spatial.cross(carried, swept))
        spatial.put(dof, _A_BY_Q, by_q)
        spatial.put(dof, _A_BY_QD, spatial.add(swept, spatial.cross(velocity, motion)))
        if joint["curve"] >= 0:  # the slope changes too
            _add_to(dof, _V_BY_Q, own[_RATE_BY_Q], unit)
            _add_to(dof, _A_BY_Q, 2.0 * own[_RATE_BY_Q], spatial.cross(carried, unit))
            _add_to(dof, _A_BY_Q, curvature * change + own[_TWIST] * speed * speed, unit)
            _add_to(dof, _A_BY_QD, 2.0 * own[_RATE_BY_Q], unit)
    if joint["drops_coriolis"]:  # the turn before has no mass, and carries only this one
        for one, other in (own, parent), (parent, own):
            dropped = spatial.scale(other[_RATE], _drop(own, parent))
            _add_to(_dof_slots(one, 0), _A_BY_Q, one[_RATE_BY_Q], dropped)
            _add_to(_dof_slots(one, 0), _A_BY_QD, one[_SLOPE], dropped)


@borrowing
def _add_to(block: Block, at: int, factor: Any, motion: Spatial) -> None:
    spatial.put(block, at, spatial.add(spatial.get(block, at), spatial.scale(factor, motion)))


@borrowing
def _drop(own: Block, parent: Block) -> Spatial:
    """What `drops_coriolis` adds to the acceleration, where both turns have unit speed."""
    axis = la.cross(la.vector(own, _DOFS + _S), la.vector(parent, _DOFS + _S))
    return axis, la.cross(la.vector(own, _ORIGIN), axis)


@routine
def _weigh(joint: Any, own: Block) -> None:
    """Start the sums with the joint's own mass."""
    blocks.clear(blocks.skip(own, _MASS), _DOFS - _MASS)
    axes, origin = spatial.get_matrix(own, _AXES), la.vector(own, _ORIGIN)
    halfway = la.scale(0.5 * joint["mass"], origin)
    offset = la.add(la.apply(axes, la.vector(joint["moment"])), halfway)
    moment = la.add(offset, halfway)
    own[_MASS] += joint["mass"]
    la.put_vector(own, moment, _MOMENT)
    turned = la.compose(la.compose(axes, la.matrix(joint["inertia"])), la.transpose(axes))
    spatial.put_matrix(own, _INERTIA, turned)
    _shift(own, _INERTIA, origin, offset)

    velocity = spatial.get(own, _VELOCITY)
    omega, (x, y, z) = velocity[0], spatial.get_matrix(own, _INERTIA)
    half = la.cross(omega, x), la.cross(omega, y), la.cross(omega, z)
    other = la.transpose(half)
    rate = la.add(half[0], other[0]), la.add(half[1], other[1]), la.add(half[2], other[2])
    spatial.put_matrix(own, _INERTIA_RATE, rate)
    _shift(own, _INERTIA_RATE, velocity[1], moment)

    momentum = _times_inertia(own, velocity)
    spatial.put(own, _MOMENTUM, momentum)
    wrench = _times_inertia(own, spatial.get(own, _ACCELERATION))
    spatial.put(own, _WRENCH, spatial.add(wrench, spatial.cross_wrench(velocity, momentum)))


@borrowing
def _shift(own: Block, at: int, a: Vector, b: Vector) -> None:
    """Add 2 a·b - abᵀ - baᵀ to a matrix, as the parallel-axis theorem does."""
    trace = 2.0 * la.dot(a, b)
    for i in range(3):
        row = la.add(la.scale(a[i], b), la.scale(b[i], a))
        la.put_vector(own, la.subtract(la.vector(own, at + 3 * i), row), at + 3 * i)
        own[at + 4 * i] += trace


@borrowing
def _times_inertia(own: Block, motion: Spatial) -> Spatial:
    (angular, linear), moment = motion, la.vector(own, _MOMENT)
    torque = la.add(la.apply(spatial.get_matrix(own, _INERTIA), angular), la.cross(moment, linear))
    return torque, la.add(la.scale(own[_MASS], linear), la.cross(angular, moment))


@borrowing
def _wrench_change(own: Block, spin: Vector, acceleration: Spatial) -> Spatial:
    """I·A + B·V, where ``spin`` is the angular part of V."""
    angular, linear = spatial.get(own, _MOMENTUM)
    torque = la.add(la.apply(spatial.get_matrix(own, _INERTIA_RATE), spin), la.cross(spin, angular))
    swing = torque, la.scale(2.0, la.cross(spin, linear))
    return spatial.add(_times_inertia(own, acceleration), swing)


@routine
def _add_entries(joints: Records, j: int, k: int, work: Block, dofs: int, by_q: Block) -> None:
    """Add the row and the column of joint ``j``'s dof ``k``, from there to the root."""
    by_qd, by_qdd = blocks.skip(by_q, dofs * dofs), blocks.skip(by_q, 2 * dofs * dofs)
    own, index = _slots(work, j), joints[j]["dof"] + k
    dof, wrench = _dof_slots(own, k), spatial.get(own, _WRENCH)
    unit = spatial.get(dof, _S)
    by_q[index * dofs + index] += own[_CURVATURE] * spatial.dot(unit, wrench)
    motion = spatial.scale(own[_SLOPE], unit)

    # Its row has SᵀI and SᵀB, and its column the changes of the wrench through the joint.
    inertial, (angular, linear) = _times_inertia(own, motion), spatial.get(own, _MOMENTUM)
    swing = la.apply(spatial.get_matrix(own, _INERTIA_RATE), motion[0])
    swing = la.add(swing, la.cross(angular, motion[0]))
    swing = la.add(swing, la.scale(2.0, la.cross(linear, motion[1])))
    moved = _wrench_change(own, la.vector(dof, _V_BY_Q), spatial.get(dof, _A_BY_Q))
    moved = spatial.add(moved, spatial.cross_wrench(motion, wrench))
    sped = _wrench_change(own, motion[0], spatial.get(dof, _A_BY_QD))
    i = j
    while i > 0:
        for m in range(joints[i]["dofs"]):
            other, at = _dof_slots(_slots(work, i), m), joints[i]["dof"] + m
            axis = spatial.scale(_slots(work, i)[_SLOPE], spatial.get(other, _S))
            row, column, mass = index * dofs + at, at * dofs + index, spatial.dot(axis, inertial)
            by_q[row] += spatial.dot(spatial.get(other, _A_BY_Q), inertial)
            by_q[row] += la.dot(la.vector(other, _V_BY_Q), swing)
            by_qd[row] += spatial.dot(spatial.get(other, _A_BY_QD), inertial)
            by_qd[row] += la.dot(axis[0], swing)
            by_qdd[row] += mass
            if i != j:
                by_q[column] += spatial.dot(axis, moved)
                by_qd[column] += spatial.dot(axis, sped)
                by_qdd[column] += mass
        i = joints[i]["parent"]
