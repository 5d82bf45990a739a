"""Forward kinematics, and the pieces of it that other kernels build on."""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, kernel, la, routine
from limbwork.model import FREE, GOES_ON, PIECE_START, SLIDE, STAGE_END, TURN, Records

# Where a joint's frame is in the world, and how fast the joint moves with its coordinate.
PLACE = np.dtype([("rotation", "f8", (3, 3)), ("position", "f8", 3), ("slope", "f8")], align=True)


@borrowing
def drive(joint: Any, curves: Floats, x: float) -> tuple[float, float, float]:
    """A turn's angle or a slide's length at the coordinate value ``x``, and two derivatives."""
    if joint["curve"] < 0:
        return joint["slope"] * x + joint["intercept"], joint["slope"], 0.0
    return follow_curve(curves, joint["curve"], x)


@routine
def drive_further(joint: Any, curves: Floats, x: float) -> tuple[float, float, float, float]:
    """As `drive`, and the third derivative."""
    if joint["curve"] < 0:
        return (*drive(joint, curves, x), 0.0)
    return _follow_curve_further(curves, joint["curve"], x)


@borrowing
def follow_curve(curves: Floats, row: int, x: float) -> tuple[float, float, float]:
    """The value and first two derivatives of the function that starts at ``row``."""
    return _follow_curve_further(curves, row, x)[:3]  # the compiler drops the third


@borrowing
def _follow_curve_further(curves: Floats, row: int, x: float) -> tuple[float, float, float, float]:
    """The same with the third derivative. At a knot they are those to its right."""
    slope, curvature, twist = 1.0, 0.0, 0.0
    while True:
        end = above = int(curves[row, STAGE_END])
        while above - row > 1:
            middle = (row + above) >> 1
            if curves[middle, PIECE_START] <= x:
                row = middle
            else:
                above = middle
        distance = x - curves[row, PIECE_START]
        x = first = second = third = 0.0
        for column in range(curves.shape[1] - 1, PIECE_START, -1):
            third = third * distance + 3.0 * second
            second = second * distance + 2.0 * first
            first = first * distance + x
            x = x * distance + curves[row, column]
        twist = (third * slope * slope + 3.0 * second * curvature) * slope + first * twist
        slope, curvature = first * slope, second * slope * slope + first * curvature
        if curves[row, GOES_ON] == 0.0:
            return x, slope, curvature, twist
        row = end


@borrowing
def locate(place: Any, point: Vector) -> Vector:
    """A point of the frame at ``place``, in the coordinates that ``place`` is given in."""
    return la.add(la.vector(place["position"]), la.apply(la.matrix(place["rotation"]), point))


@borrowing
def orient(place: Any, frame: Any) -> la.Matrix:
    """The axes of a frame or joint that is fixed at ``place``, as `locate` gives a point."""
    return la.compose(la.matrix(place["rotation"]), la.matrix(frame["rotation"]))


@borrowing
def place_joints(joints: Records, curves: Floats, q: Floats, places: Records) -> None:
    """Fill ``places``, one `PLACE` for each joint, for one pose ``q``."""
    la.put_matrix(places[0]["rotation"], la.matrix(joints[0]["rotation"]))
    la.put_vector(places[0]["position"], (0.0, 0.0, 0.0))
    # In a pass of their own the sines overlap. They wait in the place's position.
    for j in range(1, len(joints)):
        la.put_vector(places[j]["position"], _evaluate(joints[j], curves, q, places[j]))
    for j in range(1, len(joints)):
        _place(joints, q, places, j, la.vector(places[j]["position"]))


@borrowing
def _evaluate(joint: Any, curves: Floats, q: Floats, place: Any) -> Vector:
    """Note a joint's slope, and give its angle or length with the sine and cosine of that."""
    amount, slope, _ = drive(joint, curves, q[joint["coordinate"]])
    place["slope"] = slope if joint["dofs"] == 1 else 1.0
    sine, cosine = la.sine_cosine(amount)
    return amount, sine, cosine


@borrowing
def _place(joints: Records, q: Floats, places: Records, j: int, evaluated: Vector) -> None:
    joint, place, (amount, s, c) = joints[j], places[j], evaluated
    parent, i = places[joint["parent"]], joint["coordinate"]
    axes, origin = orient(parent, joint), locate(parent, la.vector(joint["position"]))
    if joint["kind"] == TURN:
        axes = la.unturn(s, c, axes[0]), la.unturn(s, c, axes[1]), la.unturn(s, c, axes[2])
    elif joint["kind"] == SLIDE:
        origin = la.add(origin, la.scale(amount, (axes[0][2], axes[1][2], axes[2][2])))
    else:
        if joint["kind"] == FREE:
            origin = la.add(origin, la.apply(axes, (q[i], q[i + 1], q[i + 2])))
            i += 3
        axes = la.compose(axes, la.quaternion_matrix((q[i], q[i + 1], q[i + 2]), q[joint["w"]]))
    la.put_matrix(place["rotation"], axes)
    la.put_vector(place["position"], origin)


@borrowing
def dof_axis(joint: Any, place: Any, k: int) -> tuple[bool, Vector]:
    """Whether a joint's ``k``-th dof slides, and its axis in the world, per unit of speed."""
    slides = (joint["kind"] == SLIDE) | ((joint["kind"] == FREE) & (k < 3))
    column, axes = 2 if joint["dofs"] == 1 else k % 3, place["rotation"]
    return slides, la.scale(place["slope"], (axes[0, column], axes[1, column], axes[2, column]))


@kernel
def fill_poses(joints: Records, curves: Floats, frames: Records, q: Floats, out: Floats) -> None:
    """``out``: (states, frames, 4, 4), zero on entry."""
    places = np.empty(len(joints), PLACE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for f in range(len(frames)):
            frame, place = frames[f], places[frames[f]["joint"]]
            la.put_matrix(out[n, f], orient(place, frame))
            position = locate(place, la.vector(frame["position"]))
            out[n, f, 0, 3], out[n, f, 1, 3], out[n, f, 2, 3] = position
            out[n, f, 3, 3] = 1.0


@kernel
def fill_points(joints: Records, curves: Floats, points: Records, q: Floats, out: Floats) -> None:
    """``out``: (states, points, 3)."""
    places = np.empty(len(joints), PLACE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for p in range(len(points)):
            position = locate(places[points[p]["joint"]], la.vector(points[p]["position"]))
            out[n, p, 0], out[n, p, 1], out[n, p, 2] = position


@kernel
def fill_jacobians(
    joints: Records, curves: Floats, points: Records, q: Floats, out: Floats
) -> None:
    """``out``: (states, points, 3 or 6, dofs), zero on entry; linear rows, then angular ones."""
    places = np.empty(len(joints), PLACE)
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        for p in range(len(points)):
            j = points[p]["joint"]
            point = locate(places[j], la.vector(points[p]["position"]))
            while j > 0:
                joint, lever = joints[j], la.subtract(point, la.vector(places[j]["position"]))
                for k in range(joint["dofs"]):
                    slides, axis = dof_axis(joint, places[j], k)
                    linear = axis if slides else la.cross(axis, lever)
                    for row in range(3):
                        out[n, p, row, joint["dof"] + k] += linear[row]
                        if out.shape[2] == 6 and not slides:
                            out[n, p, 3 + row, joint["dof"] + k] += axis[row]
                j = joint["parent"]


@kernel
def fill_moment_jacobians(joints: Records, curves: Floats, q: Floats, out: Floats) -> None:
    """``out``: (states, 3, dofs), zero on entry; the mass times its centre's Jacobian."""
    places = np.empty(len(joints), PLACE)
    carried = np.empty((len(joints), 4))  # first moments about each joint's origin, then masses
    for n in range(len(q)):
        place_joints(joints, curves, q[n], places)
        carried[:] = 0.0
        for j in range(len(joints) - 1, 0, -1):
            joint, place, parent = joints[j], places[j], joints[j]["parent"]
            own = la.apply(la.matrix(place["rotation"]), la.vector(joint["moment"]))
            moment, mass = la.add(la.vector(carried[j]), own), carried[j, 3] + joint["mass"]
            for k in range(joint["dofs"]):
                slides, axis = dof_axis(joint, place, k)
                rate = la.scale(mass, axis) if slides else la.cross(axis, moment)
                for row in range(3):
                    out[n, row, joint["dof"] + k] += rate[row]
            lever = la.subtract(la.vector(place["position"]), la.vector(places[parent]["position"]))
            for row in range(3):
                carried[parent, row] += moment[row] + mass * lever[row]
            carried[parent, 3] += mass
