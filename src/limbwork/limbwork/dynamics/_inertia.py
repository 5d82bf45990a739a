"""The mass matrix by Walker and Orin's composite-rigid-body algorithm, and solving with it."""

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import kernel, la
from limbwork.kinematics import PLACE, dof_axis, place_joints
from limbwork.model import Records

# All that a joint carries, about the joint's origin but in the world's axes.
_COMPOSITE = np.dtype([("mass", "f8"), ("moment", "f8", 3), ("inertia", "f8", (3, 3))], align=True)

_SINGULAR = 1e-13  # a pivot this small a share of its diagonal entry is rounding error


@kernel
def fill_mass_matrices(joints: Records, curves: Floats, q: Floats, out: Floats) -> None:
    """``out``: (frames, dofs, dofs), zero on entry."""
    places, composites = np.empty(len(joints), PLACE), np.empty(len(joints), _COMPOSITE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for j in range(len(joints)):
            axes, whole = la.matrix(places[j]["rotation"]), composites[j]
            whole["mass"] = joints[j]["mass"]
            la.put_vector(whole["moment"], la.apply(axes, la.vector(joints[j]["moment"])))
            turned = la.compose(axes, la.matrix(joints[j]["inertia"]))
            la.put_matrix(whole["inertia"], la.compose(turned, la.transpose(axes)))

        for j in range(len(joints) - 1, 0, -1):
            joint, whole, origin = joints[j], composites[j], la.vector(places[j]["position"])
            mass, moment, inertia = whole["mass"], la.vector(whole["moment"]), whole["inertia"]
            for k in range(joint["dofs"]):
                # The wrench that a unit acceleration of this dof needs, as each dof above feels it.
                slides, axis = dof_axis(joint, places[j], k)
                force = la.scale(mass, axis) if slides else la.cross(axis, moment)
                torque = la.cross(moment, axis) if slides else la.apply(la.matrix(inertia), axis)
                column, i = joint["dof"] + k, j
                while i > 0:
                    lever = la.subtract(origin, la.vector(places[i]["position"]))
                    felt = la.add(torque, la.cross(lever, force))
                    for m in range(k + 1 if i == j else joints[i]["dofs"]):
                        slides, axis = dof_axis(joints[i], places[i], m)
                        entry, row = la.dot(axis, force if slides else felt), joints[i]["dof"] + m
                        out[n, row, column] += entry
                        if i != j or m != k:
                            out[n, column, row] += entry
                    i = joints[i]["parent"]

            parent = composites[joint["parent"]]
            lever = la.subtract(origin, la.vector(places[joint["parent"]]["position"]))
            halfway = la.add(moment, la.scale(0.5 * mass, lever))
            for a in range(3):  # the parallel-axis theorem
                for b in range(3):
                    shift = lever[a] * halfway[b] + halfway[a] * lever[b]
                    parent["inertia"][a, b] += inertia[a, b] - shift
                parent["inertia"][a, a] += 2.0 * la.dot(lever, halfway)
                parent["moment"][a] += moment[a] + mass * lever[a]
            parent["mass"] += mass


@kernel
def solve_in_place(matrices: Floats, vectors: Floats) -> tuple[int, int]:
    """Solve symmetric systems. Return the frame and dof at which one is singular, or (-1, -1).

    Eliminating from the last dof makes no new entries in a tree's matrix, so zeros are skipped.
    """
    size = vectors.shape[1]
    floors = np.empty(size)
    for n in range(len(vectors)):
        for k in range(size):
            floors[k] = _SINGULAR * abs(matrices[n, k, k])
        for k in range(size - 1, -1, -1):
            if abs(matrices[n, k, k]) <= floors[k]:
                return n, k
            for i in range(k):
                if matrices[n, k, i] != 0.0:
                    ratio = matrices[n, k, i] / matrices[n, k, k]
                    for j in range(i + 1):
                        matrices[n, i, j] -= ratio * matrices[n, k, j]
                    vectors[n, i] -= ratio * vectors[n, k]
        for k in range(size):
            rest = vectors[n, k]
            for i in range(k):
                rest -= matrices[n, k, i] * vectors[n, i]
            vectors[n, k] = rest / matrices[n, k, k]
    return -1, -1
