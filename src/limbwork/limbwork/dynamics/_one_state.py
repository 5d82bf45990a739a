"""Inverse dynamics of one state, where checking arguments in Python costs more than the rest."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np

from limbwork._core import Floats
from limbwork._kernels import COMPILED, kernel
from limbwork.dynamics._newton_euler import fill_torques
from limbwork.model import Model, Records


def torques_of_one_state(model: Model, q: Any, qd: Any, qdd: Any) -> Floats | None:
    """tau, if the arguments are plain float64 rows of the right lengths; otherwise None."""
    if not (COMPILED and type(q) is type(qd) is type(qdd) is np.ndarray and q.ndim == 1):
        return None
    tree, tau = model.tree, np.empty(len(model.dof_names))
    if len(q) != len(model.coordinates):
        return None
    try:
        return tau if _sealed()(tree.joints, tree.curves, model.gravity, q, qd, qdd, tau) else None
    except TypeError:
        return None


@functools.cache
def _sealed() -> Callable[..., bool]:
    """The kernel, made to refuse any other type or layout of array, which numba does quickly."""
    model, row = Model((), ()), np.empty(0)
    arguments = model.tree.joints, model.tree.curves, model.gravity, row, row, row, row
    dispatcher: Any = _fill_state
    dispatcher.compile(tuple(map(numba.typeof, arguments)))
    dispatcher.disable_compile()
    return dispatcher


@kernel
def _fill_state(
    joints: Records,
    curves: Floats,
    gravity: Floats,
    q: Floats,
    qd: Floats,
    qdd: Floats,
    tau: Floats,
) -> bool:
    if len(qd) != len(tau) or len(qdd) != len(tau):
        return False
    row = 1, len(tau)
    fill_torques(
        joints,
        curves,
        gravity,
        q.reshape((1, len(q))),
        qd.reshape(row),
        qdd.reshape(row),
        tau.reshape(row),
    )
    return True
