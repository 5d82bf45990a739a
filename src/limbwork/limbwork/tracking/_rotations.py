"""Turning a rotor by a rotation vector, and choosing among angles that give the same pose."""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import Vector, add, cross, dot, routine, scale
from limbwork.tracking._layout import Problem

TURN = 2 * math.pi
LOCKED = 1e-8  # the sine of the middle angle under which the outer two turn about one axis


@routine
def rotate(rotor: Any, step: Vector, q: Floats) -> None:
    """Turn the rotor in ``q`` by ``step``, given in its turned frame."""
    i, j, k, w = _coordinates(rotor)
    if rotor["ball"]:
        (q[i], q[j], q[k]), q[w] = _turned((q[i], q[j], q[k]), q[w], step)
        return
    # In the half sum and half difference of the outer angles, the way through a quaternion and
    # back is exact at gimbal lock too (Bernardes and Viollet 2022).
    alpha, beta, gamma = _euler(rotor, q)
    together, apart = 0.5 * (alpha + gamma), 0.5 * (alpha - gamma)
    sine, cosine = math.sin(0.5 * beta), math.cos(0.5 * beta)
    sin_t, cos_t = math.sin(together), math.cos(together)
    sin_a, cos_a = math.sin(apart), math.cos(apart)
    (x, y, z), scalar = _turned((sine * cos_a, sine * sin_a, cosine * sin_t), cosine * cos_t, step)
    new_cosine, together = _polar(scalar * cos_t + z * sin_t, z * cos_t - scalar * sin_t)
    new_sine, apart = _polar(x * cos_a + y * sin_a, y * cos_a - x * sin_a)
    half = math.atan2(new_sine * cosine - new_cosine * sine, new_cosine * cosine + new_sine * sine)
    q[i] += rotor["slopes"][0] * (together + apart)
    q[j] += rotor["slopes"][1] * 2.0 * half
    q[k] += rotor["slopes"][2] * (together - apart)


@routine
def approach(problem: Problem, anchor: Floats, q: Floats) -> None:
    """Restate the pose ``q`` in the equivalent angles that are nearest to ``anchor``."""
    for r in range(len(problem.rotors)):
        rotor = problem.rotors[r]
        i, j, k, w = _coordinates(rotor)
        if rotor["ball"]:
            if q[i] * anchor[i] + q[j] * anchor[j] + q[k] * anchor[k] + q[w] * anchor[w] < 0.0:
                q[i], q[j], q[k], q[w] = -q[i], -q[j], -q[k], -q[w]
            continue
        slopes, beta = rotor["slopes"], _euler(rotor, q)[1]
        away = wrap(q[i] - anchor[i]), wrap(q[j] - anchor[j]), wrap(q[k] - anchor[k])
        if abs(math.sin(beta)) < LOCKED:
            sign = slopes[0] * slopes[2] * math.copysign(1.0, math.cos(beta))
            shared = 0.5 * wrap(away[0] + sign * away[2])
            q[i], q[k] = anchor[i] + shared, anchor[k] + sign * shared
            continue
        mirror = 2.0 * slopes[1] * beta
        other = wrap(away[0] + math.pi), wrap(away[1] - mirror), wrap(away[2] + math.pi)
        if dot(other, other) < dot(away, away):
            q[i], q[j], q[k] = q[i] + math.pi, q[j] - mirror, q[k] + math.pi
    for v in range(len(problem.variables)):
        variable, i = problem.variables[v], problem.variables[v]["coordinate"]
        if variable["periodic"]:
            q[i] -= TURN * math.floor((q[i] - anchor[i]) / TURN + 0.5)
        if variable["wraps"] and q[i] > variable["high"]:
            q[i] -= TURN * math.ceil((q[i] - variable["high"]) / TURN)
        elif variable["wraps"] and q[i] < variable["low"]:
            q[i] += TURN * math.ceil((variable["low"] - q[i]) / TURN)


@routine
def wrap(angle: float) -> float:
    """The same direction, from -π to π."""
    return angle - TURN * math.floor(angle / TURN + 0.5)


@routine
def _coordinates(rotor: Any) -> tuple[int, int, int, int]:
    indices = rotor["coordinates"]
    return indices[0], indices[1], indices[2], indices[3]


@routine
def _euler(rotor: Any, q: Floats) -> Vector:
    indices, slopes, offsets = rotor["coordinates"], rotor["slopes"], rotor["offsets"]
    return (
        slopes[0] * q[indices[0]] + offsets[0],
        slopes[1] * q[indices[1]] + offsets[1],
        slopes[2] * q[indices[2]] + offsets[2],
    )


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
