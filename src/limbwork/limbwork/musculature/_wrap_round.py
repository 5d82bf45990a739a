"""The way from a to b over a cylinder or a sphere, in the object's own frame.

The side that a path takes is the one that OpenSim's rules give, as models are tuned to those.
"""

from typing import Any

import numpy as np

from limbwork._kernels import Vector, inline, la, routine
from limbwork.musculature import _dual as dual
from limbwork.musculature._dual import Dual
from limbwork.musculature._path_records import CYLINDER, SPHERE

# The object is missed; is wrapped unless another stretch has a better claim; is in the way.
CLEAR, OPTIONAL, BLOCKED = range(3)

# One of those, where the path meets and leaves the surface, and its length between the two.
Contact = tuple[int, Vector, Vector, Dual]

_STRAIGHTENED = 4e-3  # metres: OpenSim leaves a shorter helix where it first put it


@inline
def miss(a: Vector) -> Contact:
    """No contact, in the type of number that ``a`` has."""
    return CLEAR, a, a, a[0]


@inline
def quadrant(wrap: Any) -> Vector:
    """The direction of the side to pass on; zero for any."""
    return la.vector(wrap["side"])


@inline
def is_shortest(wrap: Any, arc: float) -> bool:
    """Whether a contact of this length, in metres, lies on the shortest way."""
    straightened = wrap["shape"] == CYLINDER and not wrap["alone"] and arc >= _STRAIGHTENED
    return bool(straightened or wrap["shape"] == SPHERE)


@inline
def on_side(side: Vector, point: Vector) -> bool:
    """A point on the border belongs to the positive side."""
    height = la.dot(side, dual.values(point))
    return bool((height > 0.0) | ((height == 0.0) & (side[0] + side[1] + side[2] >= 0.0)))


@inline
def tangent_point(point: Vector, radius: Dual, reach: Dual) -> Vector:
    """Where a line from a point touches a circle about z, ``reach`` away: anticlockwise if > 0."""
    x, y, z = point
    share = radius * dual.inverse(x * x + y * y)
    return share * (radius * x - reach * y), share * (radius * y + reach * x), z


@inline
def swept(start: Vector, end: Vector, radius: Dual, sense: float) -> Dual:
    """The angle from one point of a circle about z to another, anticlockwise if ``sense`` is 1."""
    scale = dual.inverse(radius * radius)
    sine = (start[0] * end[1] - start[1] * end[0]) * scale
    return dual.angle(sense * sine, (start[0] * end[0] + start[1] * end[1]) * scale)


@routine
def over_cylinder(wrap: Any, a: Vector, b: Vector) -> Contact:
    """A helix about z between the two tangents.

    OpenSim puts the helix's ends in one plane with a and b, a little off the shortest way, and so
    does this. On a path that lists several objects, both then straighten it to the shortest.
    """
    radius, side = wrap["size"][0], quadrant(wrap)
    square_a, square_b = a[0] * a[0] + a[1] * a[1], b[0] * b[0] + b[1] * b[1]
    if min(square_a.real, square_b.real) < radius * radius:
        return miss(a)
    outcome = _cylinder_claim(dual.values(a), dual.values(b), radius, side)
    if outcome == CLEAR:
        return miss(a)
    before, after = dual.root(square_a - radius * radius), dual.root(square_b - radius * radius)
    sense = _cylinder_sense(dual.values(a), dual.values(b), radius, before.real, after.real, side)
    start, end = tangent_point(a, radius, sense * before), tangent_point(b, radius, -sense * after)
    around, rise = radius * swept(start, end, radius, sense), b[2] - a[2]

    # The plane is level along the line that halves the angle between a and b, seen from the axis.
    from_a, from_b = dual.root(square_a), dual.root(square_b)
    x, y = b[0] * from_a - a[0] * from_b, b[1] * from_a - a[1] * from_b
    whole = dual.inverse((b[0] - a[0]) * x + (b[1] - a[1]) * y)
    first = ((start[0] - a[0]) * x + (start[1] - a[1]) * y) * whole
    last = ((end[0] - a[0]) * x + (end[1] - a[1]) * y) * whole
    first = first if abs(first.real - 1.0) < 1.0 else 0.0
    last = last if abs(last.real) < 1.0 else 1.0
    if 2 * min(abs((a[2] + first * rise).real), abs((a[2] + last * rise).real)) > wrap["size"][1]:
        return miss(a)
    climb = ((last - first) * rise).real
    if is_shortest(wrap, np.sqrt(around.real * around.real + climb * climb)):
        whole = dual.inverse(before + around + after)
        first, last = before * whole, (before + around) * whole
    low, high = a[2] + first * rise, a[2] + last * rise
    length = dual.root(around * around + (high - low) * (high - low))
    return outcome, (start[0], start[1], low), (end[0], end[1], high), length


@inline
def _cylinder_claim(a: Vector, b: Vector, radius: float, side: Vector) -> int:
    span = la.subtract(b, a)
    square = span[0] * span[0] + span[1] * span[1]
    if square == 0.0:
        return CLEAR
    near_a, near_b = on_side(side, a), on_side(side, b)
    if not (near_a or near_b):
        return OPTIONAL
    share = -(a[0] * span[0] + a[1] * span[1]) / square
    nearest = la.add(a, la.scale(share, span))
    if 0.0 < share < 1.0 and nearest[0] ** 2 + nearest[1] ** 2 < radius * radius:
        return BLOCKED
    return OPTIONAL if near_a != near_b and not on_side(side, nearest) else CLEAR


@inline
def _cylinder_sense(
    a: Vector, b: Vector, radius: float, before: float, after: float, side: Vector
) -> float:
    """1 for anticlockwise: the way that starts on the side, or else the one that ends there."""
    if la.dot(side, side) == 0.0:
        return 1.0 if a[0] * b[1] > a[1] * b[0] else -1.0
    start, other_start = tangent_point(a, radius, before), tangent_point(a, radius, -before)
    starts = on_side(side, start)
    if starts != on_side(side, other_start):
        return 1.0 if starts else -1.0
    end, other_end = tangent_point(b, radius, -after), tangent_point(b, radius, after)
    if on_side(side, other_end):
        return -1.0
    if starts or on_side(side, end):
        return 1.0
    return 1.0 if la.dot(start, end) < la.dot(other_start, other_end) else -1.0


@inline
def pierces(a: Vector, b: Vector) -> tuple[bool, Dual, Dual]:
    """Whether the way from a to b runs through the unit sphere, and between which shares of it."""
    span = la.subtract(b, a)
    scale = dual.inverse(la.dot(span, span))
    middle = -la.dot(a, span) * scale
    square = middle * middle - (la.dot(a, a) - 1.0) * scale
    enters, leaves = middle - dual.root(square), middle + dual.root(square)
    return square.real > 0.0 and enters.real > 0.0 and leaves.real < 1.0, enters, leaves


@inline
def plane_axes(a: Vector, b: Vector, toward: Vector) -> la.Matrix:
    """Rows x, along the way from a to b; y, to the side of ``toward``; and z."""
    x = dual.unit(la.subtract(b, a))
    z = la.cross(x, la.subtract(toward, a))
    if la.dot(z, z).real < 1e-24:  # all in one line, so that any plane will do
        z = la.cross(x, (1.0, 0.0, 0.0) if abs(x[0].real) < 0.7 else (0.0, 1.0, 0.0))
    z = dual.unit(z)
    return x, la.cross(z, x), z


@inline
def round_circle(a: Vector, b: Vector, radius: Dual, sense: float) -> tuple[Vector, Vector]:
    """Where the way from a to b meets and leaves a circle about z."""
    before = dual.root(a[0] * a[0] + a[1] * a[1] - radius * radius)
    after = dual.root(b[0] * b[0] + b[1] * b[1] - radius * radius)
    return tangent_point(a, radius, sense * before), tangent_point(b, radius, -sense * after)


@routine
def over_sphere(wrap: Any, a: Vector, b: Vector) -> Contact:
    """An arc of a great circle, if the sphere is in the way. The side may choose the long one."""
    radius, side = wrap["size"][0], quadrant(wrap)
    if not pierces(la.scale(1 / radius, a), la.scale(1 / radius, b))[0]:
        return miss(a)
    axes = plane_axes(a, b, (0j, 0j, 0j))
    back, flat_a, flat_b = la.transpose(axes), la.apply(axes, a), la.apply(axes, b)
    near_a, near_b, sense = on_side(side, a), on_side(side, b), 1.0
    if not (near_a and near_b):
        start, end = round_circle(flat_a, flat_b, radius, -1.0)
        detour = la.subtract(la.add(start, end), la.add(flat_a, flat_b))
        sense = 1.0 if la.dot(la.apply(back, detour), side).real < 0.0 else -1.0
    start, end = round_circle(flat_a, flat_b, radius, sense)
    outcome = BLOCKED if (near_a or near_b) and la.dot(side, side) > 0.0 else OPTIONAL
    length = radius * swept(start, end, radius, sense)
    return outcome, la.apply(back, start), la.apply(back, end), length
