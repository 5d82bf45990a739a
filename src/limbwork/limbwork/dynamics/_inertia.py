"""The mass matrix by Walker and Orin's composite-rigid-body algorithm, and solving with it."""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, kernel, la
from limbwork.kinematics import PLACE, dof_axis, place_joints
from limbwork.model import Records

# All that a joint carries, about the joint's origin but in the world's axes. An inertia is held as
# its diagonal and its products yz, zx and xy.
_COMPOSITE = np.dtype(
    [("mass", "f8"), ("moment", "f8", 3), ("diagonal", "f8", 3), ("products", "f8", 3)], align=True
)
# One dof of one joint. Row 0 stands for the world. numba indexes faster by unsigned numbers.
_AXIS = np.dtype(
    [
        ("direction", "f8", 3),
        ("origin", "f8", 3),
        ("slides", "?"),
        ("dof", "u4"),
        ("above", "u4"),  # the next row on the way to the world
    ],
    align=True,
)

_SINGULAR = 1e-13  # a pivot this small a share of its diagonal entry is rounding error


@kernel
def fill_mass_matrices(joints: Records, curves: Floats, q: Floats, out: Floats) -> None:
    """``out``: (frames, dofs, dofs), zero on entry."""
    ends = np.zeros(len(joints), np.uint32)  # the row of each joint's last axis
    for j in range(1, len(joints)):
        ends[j] = ends[j - 1] + joints[j]["dofs"]
    places, composites = np.empty(len(joints), PLACE), np.empty(len(joints), _COMPOSITE)
    axes = np.empty(ends[-1] + 1, _AXIS)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        _fill_matrix(joints, places, ends, composites, axes, out[n])


@borrowing
def _fill_matrix(
    joints: Records, places: Records, ends: Any, composites: Records, axes: Records, out: Floats
) -> None:
    for j in range(1, len(joints)):
        _weigh(joints[j], places[j], composites[j])
        above = np.uint32(ends[joints[j]["parent"]])
        for k in range(joints[j]["dofs"]):
            at = np.uint32(ends[j - 1] + 1 + k)
            axis, (slides, direction) = axes[at], dof_axis(joints[j], places[j], k)
            la.put_vector(axis["direction"], direction)
            la.put_vector(axis["origin"], la.vector(places[j]["position"]))
            axis["slides"], axis["dof"], axis["above"] = slides, joints[j]["dof"] + k, above
            above = at
    for j in range(len(joints) - 1, 0, -1):
        for row in range(ends[j - 1] + 1, ends[j] + 1):
            _add_entries(axes, axes[row], composites[j], out)
        parent = joints[j]["parent"]
        if parent > 0:
            origin = la.vector(places[j]["position"])
            lever = la.subtract(origin, la.vector(places[parent]["position"]))
            _add_carried(composites[parent], composites[j], lever)


@borrowing
def _weigh(joint: Any, place: Any, whole: Any) -> None:
    """Start a composite with the joint's own mass."""
    rotation = x, y, z = la.matrix(place["rotation"])
    a, b, c = la.compose(rotation, la.matrix(joint["inertia"]))
    whole["mass"] = joint["mass"]
    la.put_vector(whole["moment"], la.apply(rotation, la.vector(joint["moment"])))
    la.put_vector(whole["diagonal"], (la.dot(a, x), la.dot(b, y), la.dot(c, z)))
    la.put_vector(whole["products"], (la.dot(b, z), la.dot(c, x), la.dot(a, y)))


@borrowing
def _add_entries(axes: Records, axis: Any, whole: Any, out: Floats) -> None:
    """The wrench that a unit acceleration along ``axis`` needs, as each dof above feels it."""
    direction, moment = la.vector(axis["direction"]), la.vector(whole["moment"])
    origin, column = la.vector(axis["origin"]), axis["dof"]
    if axis["slides"]:
        force, torque = la.scale(whole["mass"], direction), la.cross(moment, direction)
    else:
        (xx, yy, zz), (yz, zx, xy) = la.vector(whole["diagonal"]), la.vector(whole["products"])
        torque = la.apply(((xx, xy, zx), (xy, yy, yz), (zx, yz, zz)), direction)
        force = la.cross(direction, moment)
    out[column, column] += la.dot(direction, force if axis["slides"] else torque)
    while axis["above"]:
        axis, felt = axes[axis["above"]], force
        if not axis["slides"]:
            felt = la.add(torque, la.cross(la.subtract(origin, la.vector(axis["origin"])), force))
        entry, row = la.dot(la.vector(axis["direction"]), felt), axis["dof"]
        out[row, column] += entry
        out[column, row] += entry


@borrowing
def _add_carried(whole: Any, part: Any, lever: Vector) -> None:
    """Add a composite whose origin is at ``lever``, by the parallel-axis theorem."""
    mass, moment = part["mass"], la.vector(part["moment"])
    (x, y, z), (a, b, c) = lever, la.add(moment, la.scale(0.5 * mass, lever))
    diagonal = la.scale(2.0, (y * b + z * c, z * c + x * a, x * a + y * b))
    products = y * c + z * b, z * a + x * c, x * b + y * a
    whole["mass"] += mass
    for i in range(3):
        whole["moment"][i] += moment[i] + mass * lever[i]
        whole["diagonal"][i] += part["diagonal"][i] + diagonal[i]
        whole["products"][i] += part["products"][i] - products[i]


@kernel
def solve_in_place(matrices: Floats, vectors: Floats) -> tuple[int, int]:
    """Solve symmetric systems. Return the frame and dof at which one is singular, or (-1, -1)."""
    floors, firsts = np.empty(vectors.shape[1]), np.empty(vectors.shape[1], np.uint32)
    for n in range(len(vectors)):
        dof = _solve(matrices[n], vectors[n], floors, firsts)
        if dof >= 0:
            return n, dof
    return -1, -1


@borrowing
def _solve(matrix: Floats, vector: Floats, floors: Floats, firsts: Any) -> int:
    """Eliminating from the last dof makes no new entries in a tree's matrix: zeros are skipped."""
    for k in range(len(vector)):
        floors[k] = _SINGULAR * abs(matrix[k, k])
    for k in range(len(vector) - 1, -1, -1):
        row, first = matrix[k], 0
        if abs(row[k]) <= floors[k]:
            return k
        while first < k and row[first] == 0.0:
            first += 1
        firsts[k] = first
        for i in range(firsts[k], np.uint32(k)):
            if row[i] != 0.0:
                ratio, above = row[i] / row[k], matrix[i]
                for j in range(firsts[k], np.uint32(i + 1)):
                    above[j] -= ratio * row[j]
                vector[i] -= ratio * vector[k]
    for k in range(len(vector)):
        rest = vector[k]
        for i in range(firsts[k], np.uint32(k)):
            rest -= matrix[k, i] * vector[i]
        vector[k] = rest / matrix[k, k]
    return -1
