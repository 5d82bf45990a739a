"""Sharing a weight among points of contact: the least squared forces within their friction cones.

The dual problem has six unknowns, a small displacement and turn of the model as a whole. Each point
answers like a spring, with the nearest force that its cone allows. Newton's method finds the
displacement at which they balance, inside Rockafellar's proximal point iteration, which keeps it
finite where no balance exists.
"""

import math

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, inline, kernel, la, subroutine
from limbwork.dynamics._inertia import solve_in_place

_PROXIMAL_WEIGHTS = (1e-4, 1e-6, 1e-8, 1e-10, 1e-10)
_SOLVED = 1e-13
_NEWTON_STEPS = 50
_HALVINGS = 60


@kernel
def fill_shares(
    friction: Floats, levers: Floats, normals: Floats, up: Floats, forces: Floats, lack: Floats
) -> None:
    """The forces that carry a unit weight, or come nearest to it.

    Args:
        friction: (points,), and infinite at a point that can pull.
        levers, normals: (states, points, 3): from the centre of mass; of unit length.
        up: (states, 3) of unit length.
        forces: (states, points, 3), out.
        lack: (states, 6), out: the force and the moment that remain unbalanced.
    """
    shift, anchor, trial = np.empty(6), np.empty(6), np.empty(6)
    step, stiffness = np.empty((1, 6)), np.empty((1, 6, 6))
    for n in range(len(up)):
        state = friction, levers[n], normals[n], up[n], forces[n], lack[n]
        shift[:] = 0.0
        shift[:3] = up[n] / len(friction)
        for weight in _PROXIMAL_WEIGHTS:
            anchor[:] = shift
            _respond(state, shift)
            if not _length(lack[n]) > _SOLVED:
                break
            for _ in range(_NEWTON_STEPS):
                for i in range(6):
                    step[0, i] = lack[n, i] - weight * (shift[i] - anchor[i])
                if _length(step[0]) < _SOLVED + 1e-15 * _length(shift):
                    break
                _fill_stiffness(friction, levers[n], normals[n], shift, weight, stiffness[0])
                solve_in_place(stiffness, step)
                _advance(state, shift, step[0], anchor, weight, trial)


@subroutine
def _advance(
    state: tuple[Floats, ...],
    shift: Floats,
    step: Floats,
    anchor: Floats,
    weight: float,
    at: Floats,
) -> None:
    """Move ``shift`` along ``step`` to near the least energy, and leave the forces as there."""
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
    shift[:] = at


@borrowing
def _descent(lack: Floats, shift: Floats, step: Floats, anchor: Floats, weight: float) -> float:
    total = 0.0
    for i in range(6):
        total += step[i] * (lack[i] - weight * (shift[i] - anchor[i]))
    return total


@subroutine
def _respond(state: tuple[Floats, ...], shift: Floats) -> None:
    """Fill the forces and their lack, for one displacement."""
    friction, levers, normals, up, forces, lack = state
    force, moment = la.vector(up), (0.0, 0.0, 0.0)
    for p in range(len(friction)):
        lever = la.vector(levers[p])
        push = _in_cone(_moved(shift, lever), la.vector(normals[p]), friction[p])[0]
        la.put_vector(forces[p], push)
        force, moment = la.subtract(force, push), la.subtract(moment, la.cross(lever, push))
    la.put_vector(lack, force)
    la.put_vector(lack, moment, 3)


@subroutine
def _fill_stiffness(
    friction: Floats, levers: Floats, normals: Floats, shift: Floats, weight: float, out: Floats
) -> None:
    """The derivative of the points' whole wrench by the displacement, plus the proximal weight."""
    out[:] = 0.0
    for i in range(6):
        out[i, i] = weight
    for p in range(len(friction)):
        lever = la.vector(levers[p])
        _, springs = _in_cone(_moved(shift, lever), la.vector(normals[p]), friction[p])
        for spring in springs:
            wrench = spring + la.cross(lever, spring)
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
def _moved(shift: Floats, lever: Vector) -> Vector:
    return la.add(la.vector(shift), la.cross(la.vector(shift, 3), lever))


@borrowing
def _length(six: Floats) -> float:
    return math.hypot(la.norm(la.vector(six)), la.norm(la.vector(six, 3)))
