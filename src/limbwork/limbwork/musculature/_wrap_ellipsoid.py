"""The way from a to b over an ellipsoid, in its own frame and in complex numbers.

As in OpenSim and in Delp and Loan's SIMM before it, that is no geodesic but a plane section,
through a, b and one point of the surface. Models are tuned to how that point is chosen, so the
three methods' thresholds are OpenSim's. Lengths here are in units of the mean radius.
"""

from typing import Any

import numpy as np

from limbwork._kernels import Vector, inline, la, routine
from limbwork.musculature import _dual as dual
from limbwork.musculature._dual import Dual
from limbwork.musculature._path_records import AXIAL, MIDPOINT
from limbwork.musculature._wrap_round import (
    BLOCKED,
    Contact,
    miss,
    on_side,
    pierces,
    plane_axes,
    quadrant,
    round_circle,
    swept,
)

# "hybrid" goes over from the fan to the axial point between these cosines of the way to an axis.
_ALL_FAN, _ALL_AXIAL = 0.7073, 0.9
_FADE = 0.3  # the share of the chord, at each end, in which the axial point loses its weight
_FAN = 300  # parts of the chord
_CHORD = 1e-3  # metres: OpenSim measures the arc in chords of about this length
_IN_LINE = 1.0 - 1e-4  # the cosine between a and b past which they count as on one ray
_ZERO = 2e-13
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(16)


@routine
def over_ellipsoid(wrap: Any, a: Vector, b: Vector) -> Contact:
    """The arc of that section, if the ellipsoid is in the way."""
    size, side = la.vector(wrap["size"]), quadrant(wrap)
    shrink = 1.0 / size[0], 1.0 / size[1], 1.0 / size[2]
    round_a, round_b = dual.times(shrink, a), dual.times(shrink, b)
    blocked, enters, leaves = pierces(round_a, round_b)
    if not blocked or la.dot(la.unit(dual.values(a)), la.unit(dual.values(b))) > _IN_LINE:
        return miss(a)
    mean, span = (size[0] + size[1] + size[2]) / 3, la.subtract(b, a)
    radii, inside = la.scale(1 / mean, size), la.scale(1 / mean, la.add(a, la.scale(enters, span)))
    guide, fan, lead = _guide(
        wrap["method"], radii, inside, la.scale((leaves - enters) / mean, span)
    )
    if not on_side(side, guide):
        lead = la.subtract(guide, la.scale(2.0 * la.dot(side, guide), side))
        # Mirrored to the side; but the fan's share of it only as far as the border.
        guide = la.subtract(guide, la.scale((2.0 - fan) * la.dot(side, guide), side))
        guide = _nearest(radii, guide) if fan.real > 0.0 else guide

    # Shrunk to the unit sphere, the section is a circle.
    axes = plane_axes(round_a, round_b, la.scale(mean, dual.times(shrink, guide)))
    flat_a, flat_b = la.apply(axes, round_a), la.apply(axes, round_b)
    radius = dual.root(1.0 - flat_a[2] * flat_a[2])
    sense = _sense(flat_a, flat_b, la.apply(axes, la.scale(mean, dual.times(shrink, lead))))
    start, end = round_circle(flat_a, flat_b, radius, sense)
    turn = swept(start, end, radius, sense)
    back = la.transpose(
        (dual.times(size, axes[0]), dual.times(size, axes[1]), dual.times(size, axes[2]))
    )
    first, last = la.apply(back, start), la.apply(back, end)
    return (
        BLOCKED,
        first,
        last,
        _arc(back, start, sense * turn, dual.norm(la.subtract(last, first))),
    )


@inline
def _sense(a: Vector, b: Vector, lead: Vector) -> float:
    """1 for anticlockwise about z: the way that has ``lead`` on its side of the centre.

    Where a and b see it on opposite sides, it is the side of the line between them that counts.
    """
    a, b, lead = dual.values(a), dual.values(b), dual.values(lead)
    from_a, to_b = la.cross(a, lead)[2] > 0.0, la.cross(lead, b)[2] > 0.0
    return 1.0 if (from_a if from_a == to_b else lead[1] < a[1]) else -1.0


@inline
def _arc(back: la.Matrix, start: Vector, turn: Dual, across: Dual) -> Dual:
    """The length of an arc about z, once ``back`` has stretched it."""
    length = 0j
    for i in range(len(_NODES)):
        sine, cosine = dual.sine_cosine(turn * (0.5 + 0.5 * _NODES[i]))
        x, y, _ = la.turn(sine, cosine, start)
        length += 0.5 * _WEIGHTS[i] * dual.norm(la.apply(back, (y, -x, 0j)))
    # Chords fall short of the arc. Their number is not rounded here, so that the length is smooth.
    chords = dual.root(1.0 + (across / _CHORD - 0.5) * (across / _CHORD - 0.5))
    turn = turn * np.sign(turn.real)
    step = turn * dual.inverse(chords)
    step = step if step.real < 0.5 else 0.5 + 0j
    return turn * length * (1.0 - step * step / 24)


@routine
def _guide(method: int, radii: Vector, start: Vector, chord: Vector) -> tuple[Vector, Dual, Vector]:
    """The surface point that the plane passes through, and the fan's share in it.

    Then the point that the path passes by. That differs where the chord misses the axial plane.
    """
    middle = la.add(start, la.scale(0.5, chord))
    if method == MIDPOINT:
        guide = _nearest(radii, middle)
        return guide, 0j, guide
    # The axial point lies in the principal plane that the chord crosses most squarely.
    x, y, z = abs(chord[0].real), abs(chord[1].real), abs(chord[2].real)
    best = 0 if x >= max(y, z) else 1 if y >= z else 2
    share = -start[best] * dual.inverse(chord[best])
    cosine = dual.unit(chord)[best] * np.sign(chord[best].real)
    fade = (share if share.real < 0.5 else 1.0 - share) / _FADE
    weight = (cosine - _ALL_FAN) / (_ALL_AXIAL - _ALL_FAN) * (fade if fade.real < 1.0 else 1.0 + 0j)
    if method == AXIAL:
        weight = 1.0 + 0j
    elif cosine.real <= _ALL_FAN or fade.real <= 0.0:
        weight = 0j
    crossing = la.add(start, la.scale(share, chord))
    axial = _nearest(
        radii, dual.times(crossing, (1.0 * (best != 0), 1.0 * (best != 1), 1.0 * (best != 2)))
    )
    if weight.real >= 1.0:
        return axial, 0j, axial if 0.0 < share.real < 1.0 else middle
    fan = _nearest(radii, la.add(middle, _fan(radii, start, chord)))
    if weight.real <= 0.0:
        return fan, 1.0 + 0j, fan
    blend = la.add(la.scale(weight, axial), la.scale(1.0 - weight, fan))
    guide = _nearest(radii, blend)
    return guide, 1.0 - weight, guide


@inline
def _fan(radii: Vector, start: Vector, chord: Vector) -> Vector:
    """The mean direction in which the points of a chord lie nearest to the surface."""
    total, t, rise = (0j, 0j, 0j), 0.0, 0.0
    for i in range(1, _FAN - 1):
        point = la.add(start, la.scale(i / _FAN, chord))
        normal, found = _normal(radii, point, t + rise)
        total, t, rise = la.add(total, dual.unit(normal)), found, found - t
    return dual.unit(total)


@inline
def _nearest(radii: Vector, point: Vector) -> Vector:
    """The nearest point of the surface; for one in a principal plane, the nearest in that plane."""
    return dual.times(dual.times(radii, radii), _normal(radii, point, 0.0)[0])


@routine
def _normal(radii: Vector, point: Vector, guess: float) -> tuple[Vector, float]:
    """The normal at the nearest point, ``point / (radii² + t)``, and the t of Eberly's equation."""
    squares, p = dual.times(radii, radii), dual.values(point)
    # An axis along which the point is at 0 drops out, by a denominator that is never small.
    x = squares[0] if abs(p[0]) > _ZERO else 1e30
    y = squares[1] if abs(p[1]) > _ZERO else 1e30
    z = squares[2] if abs(p[2]) > _ZERO else 1e30
    if min(x, y, z) == 1e30:  # the centre
        least = min(radii)
        on_x, on_y = radii[0] == least, radii[0] != least and radii[1] == least
        return dual.lifted(la.scale(1 / least, (1.0 * on_x, 1.0 * on_y, 1.0 - on_x - on_y))), 0.0
    # Counted from the least square, t keeps its digits where it nearly cancels that.
    least = min(x, y, z)
    x, y, z, pull = x - least, y - least, z - least, dual.times(radii, p)
    lowest = max(abs(pull[0]) - x, abs(pull[1]) - y, abs(pull[2]) - z)
    t, over, slope = max(guess, lowest), (0.0, 0.0, 0.0), 1.0
    for _ in range(60):  # Newton's method on a nearly straight form, which overshoots once at most
        over = 1.0 / (x + t), 1.0 / (y + t), 1.0 / (z + t)
        parts = dual.times(pull, over)
        square, slope = la.dot(parts, parts), la.dot(dual.times(parts, parts), over)
        if abs(square - 1.0) < 1e-8:
            break
        t = max(t + square * (np.sqrt(square) - 1.0) / slope, lowest)
    # One more step, in complex numbers, gives t its last digits and its derivative.
    normal = dual.times(point, over)
    change = (la.dot(dual.times(normal, normal), squares) - 1.0) * (0.5 / slope)
    return la.subtract(normal, la.scale(change, dual.times(normal, over))), t
