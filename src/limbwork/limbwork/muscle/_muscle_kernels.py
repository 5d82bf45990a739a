"""The equations of `_muscles`, compiled. ``by_x`` is a result's partial derivative in ``x``.

The forward pass takes only the values, and the compiler drops the rest there.
"""

import math
from typing import Any

from limbwork._kernels import Lanes, Vector, inline, la, lanes
from limbwork.muscle._muscles import (
    ASYMPTOTE,
    ECCENTRIC_GAIN,
    FULL_SPEED_ACTIVATION,
    HILL_A,
    HILL_B,
    LEAST_ACTIVATION,
    LEAST_ISOMETRIC,
    LENGTH_BOUNDS,
    LENGTHENING,
    SHORTENING,
    SLOWING,
    WIDTH,
)

Record = Any


@inline
def slopes(muscle: Record) -> tuple[float, float, float]:
    """How each moment arm changes with its joint's angle."""
    return muscle.shoulder_slope, muscle.elbow_slope, muscle.wrist_slope


@inline
def fibre(muscle: Record, turn: Vector, qd: Vector) -> tuple[Vector, Lanes, Lanes]:
    """The moment arms, the length and the shortening speed, for joints turned so far from rest."""
    at_rest, slope = (muscle.shoulder, muscle.elbow, muscle.wrist), slopes(muscle)
    arms = la.add(at_rest, (slope[0] * turn[0], slope[1] * turn[1], slope[2] * turn[2]))
    length = muscle.rest_length - 0.5 * muscle.per_length * la.dot(la.add(at_rest, arms), turn)
    return arms, length, muscle.per_speed * la.dot(arms, qd)


@inline
def activate(arm: Record, muscle: Record, u: Lanes, old: Lanes) -> tuple[Lanes, Lanes, Lanes]:
    """The next activation, by the excitation and by the old activation."""
    if not arm.kistemaker:
        gap = lanes.clip(u, 0.0, 1.0) - old
        rate = lanes.where(gap > 0.0, muscle.rise + 0.0 * gap, muscle.fall)
        return old + rate * gap, lanes.inside(rate, u, 0.0, 1.0), 1.0 - rate
    activation = lanes.clip(old, LEAST_ACTIVATION, math.inf)
    gap, load = lanes.clip(u, LEAST_ACTIVATION, 1.0) - activation, 0.5 + 1.5 * activation
    per_load = 1.0 / load
    rate = lanes.where(gap > 0.0, muscle.rise * per_load, muscle.fall * load)
    rate_by_old = lanes.where(gap > 0.0, -1.5 * rate * per_load, 1.5 * muscle.fall)
    by_old = lanes.inside(1.0 - rate + rate_by_old * gap, old, LEAST_ACTIVATION, math.inf)
    return activation + rate * gap, lanes.inside(rate, u, LEAST_ACTIVATION, 1.0), by_old


@inline
def pull(
    arm: Record, muscle: Record, activation: Lanes, fatigue: Lanes, length: Lanes, speed: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes, Lanes]:
    """The force in N, by the activation, the fatigue, the length and the speed."""
    strength, speed = muscle.max_force * (1.0 - fatigue), arm.speed_sign * speed
    if arm.kistemaker:
        active, by_activation, by_length, by_speed = _kistemaker(activation, length, speed)
        taut = lanes.clip(length - muscle.slack_length, 0.0, math.inf)
        force = strength * active + muscle.passive * taut * taut
        by_length = strength * by_length + 2.0 * muscle.passive * taut
    else:
        active, by_activation, by_length, by_speed = _linear(muscle, activation, length, speed)
        force, by_length = strength * active, strength * by_length
    by_fatigue = 0.0 - muscle.max_force * active
    by_speed = arm.speed_sign * strength * by_speed
    return force, strength * by_activation, by_fatigue, by_length, by_speed


@inline
def _linear(
    muscle: Record, activation: Lanes, length: Lanes, speed: Lanes
) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """Both branches of the force-velocity factor are ``(1 + top v) / (1 + bottom v)``."""
    lengthening, v = speed < 0.0, lanes.where(speed > 1.0, 1.0, speed)
    top = lanes.where(lengthening, -(1.0 + ECCENTRIC_GAIN) * LENGTHENING * v, 0.0 - v)
    scale = 1.0 / (1.0 + lanes.where(lengthening, -LENGTHENING * v, SHORTENING * v))
    velocity, square = (1.0 + top) * scale, scale * scale
    concentric = lanes.where(speed > 1.0, 0.0, -(1.0 + SHORTENING) * square)
    slope = lanes.where(lengthening, -ECCENTRIC_GAIN * LENGTHENING * square, concentric)

    line = 1.0 + muscle.length_slope * (length - 1.0)
    isometric = lanes.clip(line, *LENGTH_BOUNDS)
    by_length = lanes.inside(muscle.length_slope * activation * velocity, line, *LENGTH_BOUNDS)
    curves = isometric * velocity
    return activation * curves, curves, by_length, activation * isometric * slope


@inline
def _kistemaker(given: Lanes, length: Lanes, speed: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    activation = lanes.clip(given, LEAST_ACTIVATION, math.inf)
    off = (length - 1.0) * (1 / WIDTH)
    parabola = 1.0 - off * off
    isometric = lanes.clip(parabola, LEAST_ISOMETRIC, math.inf)
    isometric_by_length = lanes.inside((-2 / WIDTH) * off, parabola, LEAST_ISOMETRIC, math.inf)
    a = lanes.where(length > 1.0, HILL_A * isometric, HILL_A)
    a_by_length = lanes.where(length > 1.0, HILL_A * isometric_by_length, 0.0)
    lack = FULL_SPEED_ACTIVATION - activation
    root = 1.0 - SLOWING * lanes.clip(lack, 0.0, math.inf)
    b, b_by_activation = HILL_B * root * root, lanes.where(lack < 0.0, 0.0, root)
    b_by_activation *= 2 * HILL_B * SLOWING

    lengthening, v = speed < 0.0, lanes.magnitude(speed)
    per = 1.0 / lanes.where(lengthening, b, b + v)
    steep = activation * (isometric + a) * per
    steep_by_activation = (isometric + a - steep * b_by_activation) * per
    steep_by_length = activation * (isometric_by_length + a_by_length) * per

    # Either branch is the isometric force and a change, which grows with ``steep`` and v.
    held, held_by_length = activation * isometric, activation * isometric_by_length
    room, slope = ECCENTRIC_GAIN * held, lanes.clip(2.0 * steep - ASYMPTOTE, 0.0, math.inf)
    used = slope * v / (room + slope * v)
    left = (1.0 - used) * (1.0 - used)
    force = held + lanes.where(lengthening, ASYMPTOTE * v + room * used, 0.0 - steep * v)
    by_held = lanes.where(lengthening, 1.0 + ECCENTRIC_GAIN * used * used, 1.0)
    by_steep = lanes.where(lengthening, lanes.where(slope > 0.0, 2.0 * left * v, 0.0), 0.0 - v)
    by_speed = 0.0 - lanes.where(lengthening, ASYMPTOTE + left * slope, steep * b * per)

    by_activation = by_held * isometric + by_steep * steep_by_activation
    by_activation = lanes.inside(by_activation, given, LEAST_ACTIVATION, math.inf)
    by_length = by_held * held_by_length + by_steep * steep_by_length
    slack = force < 0.0
    return (
        lanes.where(slack, 0.0, force),
        lanes.where(slack, 0.0, by_activation),
        lanes.where(slack, 0.0, by_length),
        lanes.where(slack, 0.0, by_speed),
    )
