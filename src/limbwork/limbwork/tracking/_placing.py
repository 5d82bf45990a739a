"""Forward kinematics of one limb, with each axis of a frame in one SIMD value.

It is quicker than `place_joints`, and the solver spends a quarter of its time here.
"""

from typing import Any

from limbwork._core import Floats
from limbwork._kernels import Lanes, Vector, add, blocks, borrowing, la, vector
from limbwork.kinematics import drive
from limbwork.model import SLIDE, TURN
from limbwork.tracking._layout import LANES, Fit, ends, span

AMOUNT, SINE, COSINE, SLOPE = range(4)  # the rows of `Fit.drives`
X, Y, Z, ORIGIN = range(0, 16, 4)  # the columns of `Fit.places`


@borrowing
def place_limb(fit: Fit, limb: Any, q: Floats) -> None:
    """Fill in the places of the limb's joints. Its parent must be in place already."""
    drives, places = fit.drives, fit.places
    for j in span(limb.joints):
        joint = fit.joints[j]
        drives[AMOUNT, j], drives[SLOPE, j], _ = drive(joint, fit.curves, q[joint["coordinate"]])
    for j in range(*ends(limb.joints), LANES):
        sines, cosines = la.sine_cosine(blocks.load(drives, AMOUNT, j, LANES))
        blocks.store(drives, SINE, j, sines)
        blocks.store(drives, COSINE, j, cosines)
    for j in span(limb.joints):
        joint = fit.joints[j]
        parent, mount = joint["parent"], la.matrix(joint["rotation"])
        axes = _column(places, parent, X), _column(places, parent, Y), _column(places, parent, Z)
        origin = _column(places, parent, ORIGIN) + la.dot(axes, vector(joint["position"]))
        x, y, z = la.apply(la.transpose(mount), axes)
        if joint["kind"] == TURN:
            x, y, z = la.unturn(drives[SINE, j], drives[COSINE, j], (x, y, z))
        elif joint["kind"] == SLIDE:
            origin = origin + drives[AMOUNT, j] * z
        else:
            turn = la.quaternion_matrix(vector(q, joint["coordinate"]), q[joint["w"]])
            x, y, z = la.apply(la.transpose(turn), (x, y, z))
        blocks.store(places, j, X, x)
        blocks.store(places, j, Y, y)
        blocks.store(places, j, Z, z)
        blocks.store(places, j, ORIGIN, origin)


@borrowing
def _column(places: Floats, j: int, column: int) -> Lanes:
    return blocks.load(places, j, column, 4)


@borrowing
def axes_of(place: Floats) -> la.Matrix:
    """The x, y and z axes of a row of `Fit.places`."""
    return vector(place, X), vector(place, Y), vector(place, Z)


@borrowing
def in_world(place: Floats, point: Vector) -> Vector:
    return add(vector(place, ORIGIN), la.apply(la.transpose(axes_of(place)), point))
