"""The two muscle models in plain torch: a linear force-length curve, and Kistemaker's.

The second is the rigid-tendon muscle of Kistemaker, Wong and Gribble (2010), with the activation of
Thelen (2003). Lengths are in optimal lengths, and speeds are shortening speeds in ``max_speed``.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from limbwork.muscle._coefficients import Coefficients, Scheme, clip
from limbwork.muscle._parameters import LONGEST_FIBRE

# The linear model. The force-length factor is a line between two bounds. The force-velocity factor
# falls from 1 to 0 with shortening, and rises towards 1 + ECCENTRIC_GAIN with lengthening;
# SHORTENING and LENGTHENING say how sharply each branch bends.
LENGTH_BOUNDS = 0.3, 1.7
SHORTENING, LENGTHENING, ECCENTRIC_GAIN = 4.0, 7.5, 0.5

# Kistemaker's. The force-length factor is a parabola of half-width WIDTH. Hill's constants are
# HILL_A and HILL_B; below FULL_SPEED_ACTIVATION the root of the second falls at the rate SLOWING.
# Lengthening starts twice as steeply as shortening, and ends on a line of slope ASYMPTOTE.
LEAST_ACTIVATION, LEAST_ISOMETRIC, WIDTH = 0.001, 0.01, 0.66
HILL_A, HILL_B, FULL_SPEED_ACTIVATION, SLOWING, ASYMPTOTE = 0.41, 5.2, 0.3, 0.9 / 0.295, 0.001


class Fibres(NamedTuple):
    """The muscles' geometry at one posture and speed."""

    moment_arms: Tensor  # (..., muscles, joints) m
    length: Tensor  # (..., muscles)
    speed: Tensor  # (..., muscles)

    def torque(self, force: Tensor) -> Tensor:
        """(..., joints) N m."""
        return (self.moment_arms * force[..., None]).sum(-2)


def rest_lengths(arm: Coefficients, scheme: Scheme) -> Tensor:
    """(muscles,) the fibres' lengths at the rest posture."""
    if scheme.kistemaker:
        return arm.rest_length / arm.optimal_length
    return torch.ones_like(arm.optimal_length)


def fibres(arm: Coefficients, scheme: Scheme, q: Tensor, qd: Tensor) -> Fibres:
    """A muscle shortens by the integral of its moment arms, each a line in its joint's angle."""
    turn = (q - arm.rest)[..., None, :]
    moment_arms = arm.moment_arms + arm.moment_arm_slopes * turn
    shortening = ((arm.moment_arms + moment_arms) * turn).sum(-1) / 2
    length = rest_lengths(arm, scheme) - shortening / arm.optimal_length
    return Fibres(moment_arms, length, (moment_arms * qd[..., None, :]).sum(-1) / arm.max_speed)


def next_activation(arm: Coefficients, scheme: Scheme, u: Tensor, activation: Tensor) -> Tensor:
    """One substep of the lag behind the excitation."""
    rise, fall, least = arm.rise_time, arm.fall_time, 0.0
    if scheme.kistemaker:
        least = LEAST_ACTIVATION
        activation = clip(activation, least)
        rise, fall = rise * (0.5 + 1.5 * activation), fall / (0.5 + 1.5 * activation)
    u = clip(u, least, 1.0)
    return activation + scheme.h * (u - activation) / torch.where(u > activation, rise, fall)


def forces(
    arm: Coefficients, scheme: Scheme, now: Fibres, activation: Tensor, fatigue: Tensor
) -> Tensor:
    """(..., muscles) N."""
    speed = scheme.speed_sign * now.speed
    if not scheme.kistemaker:
        curves = force_length(arm, now.length) * _force_velocity(speed)
        return arm.max_force * activation * (1 - fatigue) * curves
    active = _kistemaker(clip(activation, LEAST_ACTIVATION), now.length, speed)
    passive = (clip(now.length - arm.slack_length, 0.0) / (LONGEST_FIBRE - arm.slack_length)) ** 2
    return arm.max_force * (active * (1 - fatigue) + passive)


def force_length(arm: Coefficients, length: Tensor) -> Tensor:
    """The factor by which stretch changes a muscle's strength, in the linear model."""
    return clip(1 + arm.length_slope * (length - 1), *LENGTH_BOUNDS)


def _branches(speed: Tensor) -> tuple[Tensor, Tensor]:
    """Each branch has a pole in the other's range, where even an unused value spoils a gradient."""
    return clip(speed, 0.0), torch.where(speed < 0, -speed, 0.0)


def _force_velocity(speed: Tensor) -> Tensor:
    shortening, lengthening = _branches(speed)
    concentric = clip(1 - shortening, 0.0) / (1 + SHORTENING * shortening)
    eccentric = 1 + ECCENTRIC_GAIN - ECCENTRIC_GAIN / (1 + LENGTHENING * lengthening)
    return torch.where(speed < 0, eccentric, concentric)


def _kistemaker(activation: Tensor, length: Tensor, speed: Tensor) -> Tensor:
    isometric = clip(1 - ((length - 1) / WIDTH) ** 2, LEAST_ISOMETRIC)
    a = HILL_A * torch.where(length > 1, isometric, 1.0)
    b = HILL_B * (1 - SLOWING * clip(FULL_SPEED_ACTIVATION - activation, 0.0)) ** 2
    shortening, lengthening = _branches(speed)
    concentric = clip(activation * (isometric * b - a * shortening) / (b + shortening), 0.0)
    room = ECCENTRIC_GAIN * activation * isometric
    rise = clip(2 * activation * (isometric + a) / b - ASYMPTOTE, 0.0) * lengthening
    eccentric = activation * isometric + ASYMPTOTE * lengthening + room * rise / (room + rise)
    return torch.where(speed < 0, eccentric, concentric)
