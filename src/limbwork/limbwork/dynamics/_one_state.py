"""The short way to the kernels for one state, as a control loop calls them.

Broadcasting the arguments, and numba's look at their types, would cost more than the mathematics.
So the types are checked here, and the lengths by the kernels. Each function gives None unless the
state is plain: all else, and every error, is left to its caller.
"""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numpy import empty, ndarray  # Python takes longer to find np.empty

from limbwork._core import Floats
from limbwork._kernels import borrowing_kernel, kernel, subroutine
from limbwork.dynamics._inertia import fill_mass_matrices, solve_in_place
from limbwork.dynamics._newton_euler import fill_state_torques
from limbwork.dynamics._newton_euler_derivatives import fill_state_derivatives
from limbwork.dynamics._rotors import (
    add_rotor_derivatives,
    add_rotor_inertias,
    add_state_rotor_torques,
)
from limbwork.model import JOINT, ROTOR, Model, Records, freeze

_FLOAT = np.dtype(np.float64)
_NO_ROTORS = freeze(empty(0, ROTOR))


def solve(fetch: Callable[[], Any], model: Model, q: Any, qd: Any, third: Any, shape: Any) -> Any:
    """What `TORQUES`, `ACCELERATIONS` or `DERIVATIVES` makes of q, qd, and qdd or tau.

    ``shape`` is (dofs,), or (3, dofs, dofs) for the last.
    """
    tree = model.tree
    if (
        type(q) is type(qd) is type(third) is ndarray
        and q.dtype is qd.dtype is third.dtype is _FLOAT
        and q.ndim == qd.ndim == third.ndim == 1
        and len(q) == len(model.coordinates)
        and not tree.gimbals
    ):
        out, rotors = empty(shape), _NO_ROTORS if tree.rotors is None else tree.rotors
        if fetch()(tree.joints, tree.curves, rotors, model.gravity, q, qd, third, out):
            return out
    return None


def mass_matrix(model: Model, q: Any) -> Floats | None:
    """M, (dofs, dofs)."""
    tree, dofs = model.tree, len(model.dof_names)
    if (
        type(q) is ndarray
        and q.dtype is _FLOAT
        and q.ndim == 1
        and len(q) == len(model.coordinates)
        and not tree.gimbals
    ):
        out, rotors = empty((dofs, dofs)), _NO_ROTORS if tree.rotors is None else tree.rotors
        _MASSES()(tree.joints, tree.curves, rotors, q, out)
        return out
    return None


@borrowing_kernel
def _fill_torques(
    joints: Records,
    curves: Floats,
    rotors: Records,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    tau: Floats,
) -> bool:
    if not len(qd) == len(qdd) == len(tau):
        return False
    fill_state_torques(joints, curves, gravity, q, qd, qdd, tau)
    add_state_rotor_torques(rotors, curves, q, qd, qdd, tau)
    return True


@kernel
def _fill_masses(joints: Records, curves: Floats, rotors: Records, q: Floats, out: Floats) -> None:
    rows, matrices = _as_batch(q), out.reshape((1, len(out), len(out)))
    matrices.fill(0.0)
    fill_mass_matrices(joints, curves, rows, matrices)
    add_rotor_inertias(rotors, curves, rows, matrices)


@kernel
def _fill_accelerations(
    joints: Records,
    curves: Floats,
    rotors: Records,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    tau: Floats,
    qdd: Floats,
) -> bool:
    dofs = len(qdd)
    if len(tau) != dofs:
        return False
    rest = np.zeros(dofs)[::1]  # of any stride, as q and qd, so that parts are compiled once
    if not _fill_torques(joints, curves, rotors, gravity, q, qd, rest, qdd):
        return False
    for i in range(dofs):
        qdd[i] = tau[i] - qdd[i]
    matrices = np.empty((1, dofs, dofs))
    _fill_masses(joints, curves, rotors, q, matrices[0])
    return solve_in_place(matrices, qdd.reshape((1, dofs)))[1] < 0


@kernel
def _fill_derivatives(
    joints: Records,
    curves: Floats,
    rotors: Records,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    out: Floats,
) -> bool:
    dofs = out.shape[1]
    if not len(qd) == len(qdd) == dofs:
        return False
    out.fill(0.0)
    fill_state_derivatives(joints, curves, gravity, q, qd, qdd, out)
    if len(rotors):
        state = _as_batch(q), _as_batch(qd), _as_batch(qdd)
        add_rotor_derivatives(rotors, curves, *state, out.reshape((3, 1, dofs, dofs)))
    return True


@subroutine
def _as_batch(row: Floats) -> Floats:
    rows = np.empty((1, len(row)))
    for i in range(len(row)):
        rows[0, i] = row[i]
    return rows


def _unchecked(dispatcher: Any, *arguments: Any) -> Callable[[], Any]:
    """What fetches a kernel's machine code for these numba types. That code trusts its caller."""

    @functools.cache
    def fetch() -> Any:
        return dispatcher if numba.config.DISABLE_JIT else dispatcher.compile(arguments)

    return fetch


def _frozen(kind: Any, axes: int = 1) -> Any:
    return numba.types.Array(numba.from_dtype(kind), axes, "C", readonly=True)


_TREE = _frozen(JOINT), _frozen(_FLOAT, 2), _frozen(ROTOR)
_ROW = numba.float64[:]  # of any stride
_STATE = *_TREE, _frozen(_FLOAT), _ROW, _ROW, _ROW

TORQUES = _unchecked(_fill_torques, *_STATE, numba.float64[::1])
ACCELERATIONS = _unchecked(_fill_accelerations, *_STATE, numba.float64[::1])
DERIVATIVES = _unchecked(_fill_derivatives, *_STATE, numba.float64[:, :, ::1])
_MASSES = _unchecked(_fill_masses, *_TREE, _ROW, numba.float64[:, ::1])
