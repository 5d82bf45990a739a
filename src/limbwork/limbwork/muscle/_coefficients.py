"""An arm's numbers as tensors, and how its steps are taken."""

import math
from typing import NamedTuple

import torch
from torch import Tensor
from torch.types import Device

from limbwork.muscle._parameters import ArmParameters


class Scheme(NamedTuple):
    """How an input period is integrated."""

    h: float  # s, one substep
    substeps: int
    noise: bool
    fatigue: bool
    speed_sign: float  # +1 is Hill's law
    kistemaker: bool  # or else the linear muscle model


class Coefficients(NamedTuple):
    """`ArmParameters` as tensors, NaN where it gives none. Each may have a leading batch axis."""

    length: Tensor  # (joints,), as are those down to `upper`
    mass: Tensor
    centre: Tensor
    inertia: Tensor
    damping: Tensor
    stiffness: Tensor
    rest: Tensor
    lower: Tensor
    upper: Tensor
    moment_arms: Tensor  # (muscles, joints), as is the next
    moment_arm_slopes: Tensor
    max_force: Tensor  # (muscles,), as are those down to `excitation_noise`
    max_speed: Tensor
    optimal_length: Tensor
    length_slope: Tensor
    rest_length: Tensor
    slack_length: Tensor
    rise_time: Tensor
    fall_time: Tensor
    fatigue_rate: Tensor
    recovery_rate: Tensor
    excitation_noise: Tensor
    gravity: Tensor  # (2,)
    limit_stiffness: Tensor  # (), as are the rest
    pressure_time: Tensor
    pressure_noise: Tensor
    noise_time: Tensor


def coefficients(
    parameters: ArmParameters, dtype: torch.dtype = torch.float64, device: Device = "cpu"
) -> Coefficients:
    """Gather each parameter of the links and muscles into one tensor."""

    def gather(name: str) -> object:
        absent = [0.0] * len(parameters.links) if name == "moment_arm_slopes" else math.nan
        for parts in (parameters.links, parameters.muscles):
            if hasattr(parts[0], name):
                values = (getattr(part, name) for part in parts)
                return [absent if value is None else value for value in values]
        return getattr(parameters, name)

    values = map(gather, Coefficients._fields)
    return Coefficients(*(torch.tensor(each, dtype=dtype, device=device) for each in values))


def clip(x: Tensor, low: Tensor | float, high: Tensor | float | None = None) -> Tensor:
    """Clamp with slope 1 on the bounds themselves, so that an excitation of 0 can still learn."""
    return torch.where(x < low, low, x if high is None else torch.where(x > high, high, x))
