"""Turning a spherical joint by a rotation vector, and choosing among angles of the same pose."""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import Vector, add, cross, dot, routine, scale, vector
from limbwork.tracking._layout import Fit

TURN = 2 * math.pi
GIMBAL_LOCK = 1e-8  # the sine of the middle angle under which the outer two turn about one axis


@routine
def rotate(spherical: Any, step: Vector, q: Floats) -> None:
    """Turn the joint in ``q`` by the rotation vector ``step``, given in its turned frame."""
    i, j, k, w = spherical.coordinates
    if spherical.quaternion:
        (q[i], q[j], q[k]), q[w] = _turned((q[i], q[j], q[k]), q[w], step)
        return
    # In the half sum and half difference of the outer angles, the way through a quaternion and
    # back is exact at gimbal lock too (Bernardes and Viollet 2022).
    slopes, offsets = vector(spherical.slopes), vector(spherical.offsets)
    alpha, beta, gamma = add((slopes[0] * q[i], slopes[1] * q[j], slopes[2] * q[k]), offsets)
    together, apart = 0.5 * (alpha + gamma), 0.5 * (alpha - gamma)
    sine, cosine = math.sin(0.5 * beta), math.cos(0.5 * beta)
    sin_t, cos_t = math.sin(together), math.cos(together)
    sin_a, cos_a = math.sin(apart), math.cos(apart)
    (x, y, z), scalar = _turned((sine * cos_a, sine * sin_a, cosine * sin_t), cosine * cos_t, step)
    # From here on the angles are changes.
    new_cosine, together = _polar(scalar * cos_t + z * sin_t, z * cos_t - scalar * sin_t)
    new_sine, apart = _polar(x * cos_a + y * sin_a, y * cos_a - x * sin_a)
    half = math.atan2(new_sine * cosine - new_cosine * sine, new_cosine * cosine + new_sine * sine)
    q[i] += slopes[0] * (together + apart)
    q[j] += slopes[1] * 2.0 * half
    q[k] += slopes[2] * (together - apart)


@routine
def unwrap(fit: Fit, near: Floats, q: Floats) -> None:
    """Restate the pose ``q`` in the equivalent angles that are closest to those of ``near``."""
    for spherical in fit.sphericals:
        i, j, k, w = spherical.coordinates
        if spherical.quaternion:
            if q[i] * near[i] + q[j] * near[j] + q[k] * near[k] + q[w] * near[w] < 0.0:
                q[i], q[j], q[k], q[w] = -q[i], -q[j], -q[k], -q[w]
            continue
        slopes, beta = spherical.slopes, spherical.slopes[1] * q[j] + spherical.offsets[1]
        away = wrap(q[i] - near[i]), wrap(q[j] - near[j]), wrap(q[k] - near[k])
        if abs(math.sin(beta)) < GIMBAL_LOCK:  # the outer angles share their one turn equally
            sign = slopes[0] * slopes[2] * math.copysign(1.0, math.cos(beta))
            shared = 0.5 * wrap(away[0] + sign * away[2])
            q[i], q[k] = near[i] + shared, near[k] + sign * shared
            continue
        mirror = 2.0 * slopes[1] * beta  # (α + π, -β, γ + π) is the same rotation
        other = wrap(away[0] + math.pi), wrap(away[1] - mirror), wrap(away[2] + math.pi)
        if dot(other, other) < dot(away, away):
            q[i], q[j], q[k] = q[i] + math.pi, q[j] - mirror, q[k] + math.pi
    for variable in fit.variables:
        i = variable.coordinate
        if variable.periodic:
            q[i] -= TURN * math.floor((q[i] - near[i]) / TURN + 0.5)
        if variable.wraps and q[i] > variable.range_upper:
            q[i] -= TURN * math.ceil((q[i] - variable.range_upper) / TURN)
        elif variable.wraps and q[i] < variable.range_lower:
            q[i] += TURN * math.ceil((variable.range_lower - q[i]) / TURN)


@routine
def wrap(angle: float) -> float:
    """The same direction, from -π to π."""
    return angle - TURN * math.floor(angle / TURN + 0.5)


@routine
def _turned(xyz: Vector, w: float, step: Vector) -> tuple[Vector, float]:
    """The unit quaternion times that of ``step``, to second order, as Newton's method needs."""
    half = scale(0.5, step)
    xyz, w = add(add(xyz, scale(w, half)), cross(xyz, half)), w - dot(xyz, half)
    shrink = 1.0 / math.sqrt(dot(xyz, xyz) + w * w)
    return scale(shrink, xyz), shrink * w


@routine
def _polar(along: float, across: float) -> tuple[float, float]:
    """A signed length and an angle of at most a quarter turn."""
    length = math.sqrt(along * along + across * across)
    return math.copysign(length, along), math.atan(across / along) if length > 1e-14 else 0.0
