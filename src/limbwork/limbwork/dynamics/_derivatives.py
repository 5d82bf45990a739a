"""How the joint forces of inverse dynamics change with q, qd and qdd."""

import functools
from collections import Counter
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.dynamics import _one_state as one_state
from limbwork.dynamics._equations import OPEN_TREE
from limbwork.dynamics._loads import (
    Loads,
    as_list,
    load_arguments,
    subtract_load_derivatives,
    subtract_loads,
)
from limbwork.dynamics._newton_euler import fill_torques
from limbwork.dynamics._newton_euler_derivatives import fill_derivatives
from limbwork.dynamics._rotors import add_rotor_derivatives
from limbwork.errors import LimbworkError
from limbwork.kinematics import as_rows, convert_gimbal_columns, run, to_gimbal_rates
from limbwork.model import Model, warn_of_constraints


class TorqueDerivatives(NamedTuple):
    """The derivatives of the joint forces. Entry [..., i, j] is that of force i by dof j.

    Attributes:
        dtau_dq: (..., dofs, dofs), per rad or m of a step along each dof.
        dtau_dqd: (..., dofs, dofs), per rad/s or m/s.
        dtau_dqdd: (..., dofs, dofs), per rad/s² or m/s². This is the mass matrix.
    """

    dtau_dq: Floats
    dtau_dqd: Floats
    dtau_dqdd: Floats


def inverse_dynamics_derivatives(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    qdd: ArrayLike,
    loads: Loads = None,
    *,
    damping: bool = False,
) -> TorqueDerivatives:
    """The analytic derivatives of `inverse_dynamics` by q, qd and qdd.

    It takes the same arguments. Column j of ``dtau_dq`` is the rate at which the forces change as
    the pose moves with unit speed of dof j, so a quaternion has three columns, as in Pinocchio.
    Each load's force, torque and point stay as they are in the frames that they are given in.

    Raises:
        LimbworkError: A coordinate of a ball or free joint also drives something else.
    """
    if model.unenforced:
        warn_of_constraints(model, OPEN_TREE)
    _refuse_shared_coordinates(model)
    dofs = len(model.dof_names)
    if loads is None and not damping:
        found = one_state.solve(one_state.DERIVATIVES, model, q, qd, qdd, (3, dofs, dofs))
        if found is not None:
            return TorqueDerivatives(found[0], found[1], found[2])

    tree, loads = model.tree, as_list(loads)
    state = ("q", q, len(model.coordinates)), ("qd", qd, dofs), ("qdd", qdd, dofs)
    shape, (q, qd, qdd, *parts) = as_rows(*state, *load_arguments(loads))
    rates = to_gimbal_rates(model, q, qd, qdd) if tree.gimbals else (qd, qdd)
    flat = np.empty((3, len(q), dofs * dofs))
    run(fill_derivatives, model, (model.gravity,), q, *rates, flat[0], flat[1], flat[2])
    matrices = flat.reshape(3, len(q), dofs, dofs)
    if loads:
        subtract_load_derivatives(model, loads, q, parts, matrices[0])
    if tree.gimbals:
        tau = np.empty(qd.shape)
        run(fill_torques, model, (model.gravity,), q, *rates, tau)
        if loads:
            subtract_loads(model, loads, q, parts, tau)
        _add_gimbal_terms(model, q, *rates, tau, matrices)
        for matrix in (*matrices.swapaxes(2, 3), *matrices[1:]):
            convert_gimbal_columns(model, q, matrix)
    # Rotors take a gimbal's speeds as they are, but its angles for their own.
    if tree.rotors is not None:
        add_rotor_derivatives(tree.rotors, tree.curves, q, qd, qdd, matrices)
    if tree.gimbals:
        convert_gimbal_columns(model, q, matrices[0])
    if damping:
        flat[1, :, :: dofs + 1] += [x.damping for x in model.coordinates if x.dof is not None]
    results = flat.reshape(3, *shape, dofs, dofs)
    return TorqueDerivatives(results[0], results[1], results[2])


@functools.lru_cache(maxsize=8)
def _refuse_shared_coordinates(model: Model) -> None:
    """A step along a ball's or free joint's dof is no step in any one of its coordinates."""
    motions = [motion for body in model.bodies for motion in body.motions]
    uses = Counter(name for motion in motions for name in motion.coordinates)
    uses.update(each.name for each in model.coordinates if each.curved_armatures)
    for motion in motions:
        for name in motion.coordinates:
            if motion.kind in ("ball", "free") and uses[name] > 1:
                raise LimbworkError(
                    f"'{name}' belongs to a {motion.kind} joint and drives another joint or an "
                    "armature too, for which there are no derivatives; give that its own coordinate"
                )


def _add_gimbal_terms(
    model: Model, q: Floats, rates: Floats, changes: Floats, tau: Floats, matrices: Floats
) -> None:
    """Hold each gimbal's angular velocity and acceleration fixed, and not its angles' rates.

    Its axes turn with its angles. ``tau`` is converted; the ``matrices`` stay per unit of angle.
    """
    by_q, by_qd, by_qdd = matrices
    convert_gimbal_columns(model, q, tau)
    for columns, dofs in model.tree.gimbals:
        inverse = np.tile(np.eye(len(model.dof_names))[dofs], (len(q), 1, 1))
        convert_gimbal_columns(model, q, inverse)
        inverse, rate = inverse[..., dofs], rates[:, dofs]
        (sx, sy), (cx, cy) = np.sin(q[:, columns[:2]].T), np.cos(q[:, columns[:2]].T)
        one, zero = np.ones(len(q)), np.zeros(len(q))
        rows = [[one, zero, zero], [zero, cx, sx], [sy, -sx * cy, cx * cy]]
        axes = np.array(rows).transpose(2, 0, 1)
        # [frame, k, i]: how axis i changes with angle k, which carries the later axes along.
        turning = np.cross(axes[:, :, None], axes[:, None]) * np.tri(3, k=-1).T[..., None]
        x, y, z = (axes * rate[..., None]).swapaxes(0, 1)

        acceleration = np.einsum("fkix,fi->fxk", turning, changes[:, dofs])
        acceleration[..., 0] += np.cross(axes[:, 0], np.cross(x, y) + np.cross(x + y, z))
        acceleration[..., 1] += np.cross(x + y, np.cross(axes[:, 1], z))
        rate_by_q = -inverse @ np.einsum("fkix,fi->fxk", turning, rate)
        drift_by_rate = np.einsum("fkix,fi->fxk", turning + turning.swapaxes(1, 2), rate)
        by_qd[..., dofs] -= by_qdd[..., dofs] @ inverse @ drift_by_rate
        by_q[..., dofs] += by_qd[..., dofs] @ rate_by_q - by_qdd[..., dofs] @ inverse @ acceleration
        by_q[:, dofs[:, None], dofs] -= np.einsum("fkix,fx->fik", turning, tau[:, dofs])
