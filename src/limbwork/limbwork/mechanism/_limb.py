"""A mechanism's record for the shared limits and control kernels, and its geometry for them.

Poses are triples. An unused entry is 0, has no limit, and is its own motor.
"""

import math
from typing import Any

import numba
import numpy as np

from limbwork._kernels import Vector, apart, implement, inline, la, tuples
from limbwork.mechanism import _control as control
from limbwork.mechanism import _solve
from limbwork.mechanism._table import LINKAGE

CELLS = {1: 180, 2: 180, 3: 24}  # along each edge of the cube of directions, by degrees of freedom
LEAST_MEASURED_MARGIN = 0.02
LEAST_SENT_MARGIN = 0.01  # under that, so that a set-point can leave any pose that is measured
_ROUND_TRIP = 1e-6  # rad or m

_TRIPLE, _ENDS = (np.float64, (3,)), (np.float64, (3, 2))
LIMB = control.record(
    "",
    **control.limit_fields(3),
    home=_TRIPLE,
    scales=_TRIPLE,
    turn=_ENDS,  # a joint that is measured outside this is a whole turn off
    unwrapped=_ENDS,  # a motor's angle does not jump by a turn inside this
    cells=np.int64,
    radii=(np.float64, (6 * (CELLS[3] + 1) ** 2,)),
    linkage=LINKAGE,
)

_NONE = (math.nan, math.nan, math.nan)

_RECORD, _VECTOR = numba.from_dtype(LINKAGE), numba.types.UniTuple(numba.float64, 3)
_SLOPES = numba.types.Tuple([_VECTOR, numba.types.UniTuple(_VECTOR, 3), numba.float64])
motors_at, _load_motors_at = apart(_solve.motors_at, _SLOPES, _RECORD, _VECTOR)
joints_at, _load_joints_at = apart(_solve.joints_at, _VECTOR, _RECORD, _VECTOR, _VECTOR)


@inline
def _is_within(values: Vector, ends: Any) -> bool:
    within = True
    for i in range(3):
        within &= ends[i, 0] <= values[i] <= ends[i, 1]
    return within


def _home_of(limb: Any) -> Vector:
    return limb.home[0], limb.home[1], limb.home[2]


def _angles_at(limb: Any, pose: Vector) -> Vector:
    angles, _, margin = motors_at(limb.linkage, pose)
    return angles if margin > LEAST_SENT_MARGIN else _NONE


def _jacobian_of(limb: Any, pose: Vector, angles: Vector) -> la.Matrix:
    return motors_at(limb.linkage, pose)[1]


def _measure(limb: Any, angles: Vector, guess: Vector, rates: bool) -> tuple[Vector, la.Matrix]:
    """A reading past dead centre, or a whole turn off, may fit a pose but does not come back."""
    pose = joints_at(limb.linkage, angles, guess) if tuples.is_finite(angles) else _NONE
    if _is_within(pose, limb.turn):
        back, jacobian, margin = motors_at(limb.linkage, pose)
        if margin > LEAST_MEASURED_MARGIN and la.norm(la.subtract(back, angles)) < _ROUND_TRIP:
            return pose, jacobian
    return _NONE, (_NONE, _NONE, _NONE)


def _inspect(limb: Any, pose: Vector) -> tuple[bool, Vector, la.Matrix]:
    angles, jacobian, margin = motors_at(limb.linkage, pose)
    return margin >= _solve.LEAST_MARGIN and _is_within(angles, limb.unwrapped), angles, jacobian


@inline
def _cell(across: float, cells: int) -> tuple[int, float]:
    place = (across + 1.0) * 0.5 * cells
    index = min(int(place), cells - 1)
    return index, place - index


@inline
def _between(radii: Any, at: int, share: float) -> float:
    return float(radii[at] + share * (radii[at + 1] - radii[at]))


def _reach_towards(limb: Any, direction: Vector, size: float) -> float:
    dofs, cells, radii, scales = limb.linkage.dofs, limb.cells, limb.radii, limb.scales
    u = direction[0] / scales[0], direction[1] / scales[1], direction[2] / scales[2]
    axis = 0
    for i in range(1, dofs):
        if abs(u[i]) > abs(u[axis]):
            axis = i
    largest, face = abs(u[axis]), 2 * axis + int(u[axis] > 0.0)
    if dofs == 1:
        return float(radii[face] / largest)
    i, along_i = _cell(u[0 if axis else 1] / largest, cells)
    at = face * (cells + 1) + i
    if dofs == 2:
        return _between(radii, at, along_i) / largest
    j, along_j = _cell(u[1 if axis == 2 else 2] / largest, cells)
    near = _between(radii, at * (cells + 1) + j, along_j)
    far = _between(radii, (at + 1) * (cells + 1) + j, along_j)
    return (near + along_i * (far - near)) / largest


def _cone_towards(limb: Any, direction: Vector, size: float) -> float:
    return size


implement(
    LIMB,
    _load_motors_at,
    _load_joints_at,
    home_of=_home_of,
    angles_at=_angles_at,
    jacobian_of=_jacobian_of,
    measure=_measure,
    inspect=_inspect,
    reach_towards=_reach_towards,
    cone_towards=_cone_towards,
)
