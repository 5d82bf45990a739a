"""The equation of motion, tau = M(q)·qdd + N(q, qd) - Jᵀf, term by term."""

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.dynamics import _one_state as one_state
from limbwork.dynamics._inertia import fill_mass_matrices, solve_in_place
from limbwork.dynamics._loads import Loads, as_list, load_arguments, subtract_loads
from limbwork.dynamics._newton_euler import fill_torques
from limbwork.dynamics._rotors import add_rotor_inertias, add_rotor_torques
from limbwork.errors import LimbworkError
from limbwork.kinematics import as_rows, convert_gimbal_columns, run, to_gimbal_rates
from limbwork.model import Model, warn_of_constraints

_MATRIX_ENTRIES_AT_ONCE = 2**22
OPEN_TREE = "The forces and accelerations are those of the open tree, where they carry no load"


def inverse_dynamics(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    qdd: ArrayLike,
    loads: Loads = None,
    *,
    damping: bool = False,
) -> Floats:
    """The joint forces, (..., dofs) in N·m and N, that a motion needs.

    This is the open tree: for couplers and locks to count, pass ``model.reduced()``. The model's
    armatures count. Its other constraints never do, and get a warning.

    Args:
        q: (..., coordinates) in the order of ``model.coordinate_names``.
        qd, qdd: (..., dofs) in the order of ``model.dof_names``.
        loads: What the surroundings exert on the bodies: one `Load` or several.
        damping: Also overcome the joints' viscous friction, which adds damping·qd.
    """
    if model.unenforced:
        warn_of_constraints(model, OPEN_TREE)
    dofs = len(model.dof_names)
    if loads is None and not damping:
        tau = one_state.solve(one_state.TORQUES, model, q, qd, qdd, dofs)
        if tau is not None:
            return tau

    loads = as_list(loads)
    state = ("q", q, len(model.coordinates)), ("qd", qd, dofs), ("qdd", qdd, dofs)
    shape, (q, qd, qdd, *parts) = as_rows(*state, *load_arguments(loads))
    rates = to_gimbal_rates(model, q, qd, qdd) if model.tree.gimbals else (qd, qdd)
    tau = np.empty(qd.shape)
    run(fill_torques, model, (model.gravity,), q, *rates, tau)
    if loads:
        subtract_loads(model, loads, q, parts, tau)
    convert_gimbal_columns(model, q, tau)
    if model.tree.rotors is not None:
        add_rotor_torques(model.tree.rotors, model.tree.curves, q, qd, qdd, tau)
    if damping:
        tau += qd * [each.damping for each in model.coordinates if each.dof is not None]
    return tau.reshape(*shape, dofs)


def nonlinear_effects(model: Model, q: ArrayLike, qd: ArrayLike) -> Floats:
    """N, (..., dofs): the joint forces against gravity, Coriolis and centrifugal forces."""
    return inverse_dynamics(model, q, qd, np.zeros(len(model.dof_names)))


def gravity_forces(model: Model, q: ArrayLike) -> Floats:
    """The joint forces, (..., dofs), that hold the model still."""
    return nonlinear_effects(model, q, np.zeros(len(model.dof_names)))


def mass_matrix(model: Model, q: ArrayLike) -> Floats:
    """M, (..., dofs, dofs), with both triangles filled, and any armatures on its diagonal."""
    if (matrix := one_state.mass_matrix(model, q)) is not None:
        return matrix
    shape, (q,) = as_rows(("q", q, len(model.coordinates)))
    matrices = _mass_matrices(model, q)
    return matrices.reshape(shape + matrices.shape[1:])


def _mass_matrices(model: Model, q: Floats) -> Floats:
    dofs = len(model.dof_names)
    matrices = np.zeros((len(q), dofs, dofs))
    run(fill_mass_matrices, model, (), q, matrices)
    if model.tree.gimbals:
        convert_gimbal_columns(model, q, matrices)
        convert_gimbal_columns(model, q, matrices.swapaxes(1, 2))
    if model.tree.rotors is not None:
        add_rotor_inertias(model.tree.rotors, model.tree.curves, q, matrices)
    return matrices


def forward_dynamics(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    tau: ArrayLike,
    loads: Loads = None,
    *,
    damping: bool = False,
) -> Floats:
    """The accelerations, (..., dofs), that the joint forces ``tau`` cause.

    It undoes `inverse_dynamics`, and takes its arguments.

    Raises:
        LimbworkError: A dof moves no mass of its own, so that its acceleration is undetermined.
    """
    dofs = len(model.dof_names)
    if loads is None and not damping and not model.unenforced:
        qdd = one_state.solve(one_state.ACCELERATIONS, model, q, qd, tau, dofs)
        if qdd is not None:
            return qdd

    bias = inverse_dynamics(model, q, qd, np.zeros(dofs), loads, damping=damping)
    arguments = ("q", q, len(model.coordinates)), ("tau", tau, dofs), ("qd", bias, dofs)
    shape, (q, tau, bias) = as_rows(*arguments)
    qdd, step = tau - bias, _MATRIX_ENTRIES_AT_ONCE // max(1, dofs * dofs)
    for start in range(0, len(q), step):
        rows = slice(start, start + step)
        frame, dof = solve_in_place(_mass_matrices(model, q[rows]), qdd[rows])
        if dof >= 0:
            raise LimbworkError(
                f"the mass matrix is singular in state {start + frame}: '{model.dof_names[dof]}' "
                "moves no mass of its own. Give its body a mass and an inertia, leave the gimbal "
                "lock, or use model.reduced() if it is a dependent coordinate"
            )
    return qdd.reshape(*shape, dofs)
