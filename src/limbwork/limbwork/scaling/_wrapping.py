"""The shortest way round a wrap object, from one point to the next, in the object's own frame."""

import math
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats

_ARC = np.linspace(0.0, 1.0, 129)  # as a chain of chords, a half circle is 2.5e-5 too short


class Contact(NamedTuple):
    """The (points, 3) along which a path touches, and whether the straight way is blocked."""

    points: Floats
    blocked: bool


def round_cylinder(
    start: Floats, end: Floats, radius: float, length: float, side: Floats
) -> Contact | None:
    """The helix on a cylinder along z. ``side`` is the direction to pass it on, or zero for any."""
    a, b = start[:2] / radius, end[:2] / radius
    if min(a @ a, b @ b) <= 1 or (a == b).all():
        return None
    share = -(a @ (b - a)) / ((b - a) @ (b - a))
    nearest = a + share * (b - a)
    blocked = bool(0 < share < 1 and nearest @ nearest < 1)
    # Even a clear way wraps if it lies on the wrong side. With no side, both ends count as near.
    near_start, near_end = start @ side >= 0, end @ side >= 0
    wrong = not (near_start and near_end) and (near_start == near_end or nearest @ side[:2] < 0)
    arcs = _arcs(a, b)
    arc = max(arcs, key=lambda each: _preference(each, side[:2])) if side.any() else arcs[0]
    if not (blocked or wrong) or arc.angle <= 0:
        return None
    before, after = math.sqrt(a @ a - 1), math.sqrt(b @ b - 1)
    heights = (before + arc.angle * _ARC) / (before + arc.angle + after)
    heights = start[2] + heights * (end[2] - start[2])
    if min(abs(heights[0]), abs(heights[-1])) > length / 2:
        return None
    return Contact(np.c_[radius * arc.points, heights], blocked)


def round_ellipsoid(start: Floats, end: Floats, radii: Floats, side: Floats) -> Contact | None:
    """The way in the plane through the centre: the shortest on a sphere, and else near it."""
    a, b = start / radii, end / radii
    if min(a @ a, b @ b) <= 1 or (a == b).all():
        return None
    share = -(a @ (b - a)) / ((b - a) @ (b - a))
    if not (0 < share < 1 and np.linalg.norm(a + share * (b - a)) < 1):
        return None
    plane = np.linalg.svd(np.array([a, b]))[2][:2]
    ways = [arc.points @ plane for arc in _arcs(plane @ a, plane @ b)]
    allowed = [way for way in ways if way[len(way) // 2] @ side >= 0]
    return Contact((allowed or ways)[0] * radii, True)


class _Arc(NamedTuple):
    """On the unit circle. The angle is 0 or less if a path that way round would not touch it."""

    angle: float
    points: Floats


def _arcs(a: Floats, b: Floats) -> list[_Arc]:
    """Both ways round, between the tangents from two points outside; the shorter touch first."""
    from_a, from_b = (math.acos(1 / math.hypot(*point)) for point in (a, b))
    bearing, arcs = math.atan2(a[1], a[0]), []
    for sense in (1, -1):
        angle = sense * (math.atan2(b[1], b[0]) - bearing) % math.tau - from_a - from_b
        angles = bearing + sense * from_a + sense * angle * _ARC
        arcs.append(_Arc(angle, np.c_[np.cos(angles), np.sin(angles)]))
    return sorted(arcs, key=lambda arc: arc.angle if arc.angle > 0 else math.inf)


def _preference(arc: _Arc, side: Floats) -> tuple[bool, bool, float]:
    """An arc that starts on the side, else one that ends there, else the one that spans it."""
    starts, ends = arc.points[[0, -1]] @ side >= 0
    return starts, ends, -arc.angle if starts else arc.angle
