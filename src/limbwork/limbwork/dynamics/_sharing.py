"""Sharing a wrench among points of contact: the least squared shares within their friction cones.

The dual problem has six unknowns, a small displacement and turn of the model as a whole. Each point
answers like a spring, with the nearest share that its cone allows. Newton's method finds the
displacement at which they balance, inside Rockafellar's proximal point iteration, which keeps it
finite where no balance exists.
"""

import math

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, inline, kernel, la, routine
from limbwork.dynamics._inertia import solve_in_place

_EXACTLY, _LOOSELY = np.array([1e-4, 1e-6, 1e-8, 1e-10, 1e-10]), np.ones(1)  # proximal weights
_SOLVED = 1e-13
_NEWTON_STEPS = 50
_HALVINGS = 60


def share_wrench(
    friction: Floats, normals: Floats, effects: Floats, need: Floats, *, exactly: bool
) -> tuple[Floats, Floats]:
    """The (states, points, 3) shares, and what they lack of the (states, 6) ``need``.

    Args:
        friction: (points,) or (states, points), and infinite at a point that can pull.
        normals: (states, points, 3) each cone's axis, of unit length.
        effects: (states, points, 6, 3) the wrench of each share.
        exactly: Come as near as can be. Otherwise the lack counts as one more squared share.
    """
    shares, lack = np.empty(effects[:, :, 0].shape), np.empty(need.shape)
    cones = np.broadcast_to(friction, shares.shape[:2]), np.broadcast_to(normals, shares.shape)
    friction, normals, effects, need = (np.array(x, order="C") for x in (*cones, effects, need))
    _fill_shares(friction, normals, effects, need, _EXACTLY if exactly else _LOOSELY, shares, lack)
    return shares, lack


def wrench_effects(levers: Floats, forces: Floats) -> Floats:
    """(..., 6, 3): the force and moment of each column of (..., 3, 3) ``forces`` at a lever."""
    effects = np.empty((*levers.shape[:-1], 6, 3))
    effects[..., :3, :] = forces
    for i, j, k in ((3, 1, 2), (4, 2, 0), (5, 0, 1)):
        effects[..., i, :] = levers[..., j, None] * forces[..., k, :]
        effects[..., i, :] -= levers[..., k, None] * forces[..., j, :]
    return effects


@kernel
def _fill_shares(
    friction: Floats,
    normals: Floats,
    effects: Floats,
    need: Floats,
    weights: Floats,
    shares: Floats,
    lack: Floats,
) -> None:
    shift, anchor, trial = np.empty(6), np.empty(6), np.empty(6)
    step, stiffness = np.empty((1, 6)), np.empty((1, 6, 6))
    for n in range(len(need)):
        state = friction[n], normals[n], effects[n], need[n], shares[n], lack[n]
        shift[:] = 0.0
        solved = _SOLVED * _length(need[n])
        for weight in weights:
            anchor[:] = shift
            _respond(state, shift)
            if not _length(lack[n]) > solved:
                break
            for _ in range(_NEWTON_STEPS):
                for i in range(6):
                    step[0, i] = lack[n, i] - weight * (shift[i] - anchor[i])
                if _length(step[0]) < solved + 1e-15 * _length(shift):
                    break
                _fill_stiffness(state, shift, weight, stiffness[0])
                solve_in_place(stiffness, step)
                _advance(state, shift, step[0], anchor, weight, trial)


@routine
def _advance(
    state: tuple[Floats, ...],
    shift: Floats,
    step: Floats,
    anchor: Floats,
    weight: float,
    at: Floats,
) -> None:
    """Move ``shift`` along ``step`` to near the least energy, and leave the shares as there."""
    start = _descent(state[5], shift, step, anchor, weight)
    short, long, size = 0.0, 1.0, 1.0
    for _ in range(_HALVINGS):
        for i in range(6):
            at[i] = shift[i] + size * step[i]
        _respond(state, at)
        descent = _descent(state[5], at, step, anchor, weight)
        if abs(descent) <= 0.01 * start or (descent > 0.0 and size == 1.0):
            break
        short, long = (size, long) if descent > 0.0 else (short, size)
        size = 0.5 * (short + long)
    for i in range(6):
        shift[i] = at[i]


@borrowing
def _descent(lack: Floats, shift: Floats, step: Floats, anchor: Floats, weight: float) -> float:
    total = 0.0
    for i in range(6):
        total += step[i] * (lack[i] - weight * (shift[i] - anchor[i]))
    return total


@routine
def _respond(state: tuple[Floats, ...], shift: Floats) -> None:
    """Fill the shares and their lack, for one displacement."""
    friction, normals, effects, need, shares, lack = state
    for i in range(6):
        lack[i] = need[i]
    for p in range(len(friction)):
        share = _in_cone(_moved(shift, effects[p]), la.vector(normals[p]), friction[p])[0]
        la.put_vector(shares[p], share)
        for i in range(6):
            lack[i] -= la.dot(la.vector(effects[p, i]), share)


@routine
def _fill_stiffness(state: tuple[Floats, ...], shift: Floats, weight: float, out: Floats) -> None:
    """The derivative of the points' whole wrench by the displacement, plus the proximal weight."""
    friction, normals, effects = state[:3]
    for i in range(6):
        for j in range(6):
            out[i, j] = weight if i == j else 0.0
    for p in range(len(friction)):
        effect = effects[p]
        for spring in _in_cone(_moved(shift, effect), la.vector(normals[p]), friction[p])[1]:
            if la.dot(spring, spring) > 0.0:
                force, moment = la.matrix(effect), la.matrix(effect[3:])
                wrench = la.apply(force, spring) + la.apply(moment, spring)
                for i in range(6):
                    for j in range(6):
                        out[i, j] += wrench[i] * wrench[j]


@inline
def _in_cone(wish: Vector, normal: Vector, friction: float) -> tuple[Vector, la.Matrix]:
    """The nearest force in a friction cone, and three vectors s whose Σ s·sᵀ is its derivative."""
    zero, press = (0.0, 0.0, 0.0), la.dot(wish, normal)
    sideways = la.subtract(wish, la.scale(press, normal))
    shear = la.norm(sideways)
    if friction == math.inf or shear <= friction * press:
        return wish, ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    if friction * shear <= -press:
        return zero, (zero, zero, zero)
    cosine, outward = 1.0 / math.sqrt(1.0 + friction * friction), la.scale(1.0 / shear, sideways)
    edge = la.scale(cosine, la.add(normal, la.scale(friction, outward)))
    size = max(la.dot(wish, edge), 0.0)
    around = la.scale(math.sqrt(size * cosine * friction / shear), la.cross(normal, outward))
    return la.scale(size, edge), (edge, around, zero)


@borrowing
def _moved(shift: Floats, effect: Floats) -> Vector:
    moved = 0.0, 0.0, 0.0
    for i in range(6):
        moved = la.add(moved, la.scale(shift[i], la.vector(effect[i])))
    return moved


@borrowing
def _length(six: Floats) -> float:
    return math.hypot(la.norm(la.vector(six)), la.norm(la.vector(six, 3)))
