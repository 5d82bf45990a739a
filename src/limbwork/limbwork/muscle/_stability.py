"""The longest substep that the explicit scheme can take."""

import functools
import math

import torch

from limbwork.errors import LimbworkError
from limbwork.muscle import _physics
from limbwork.muscle._parameters import ArmParameters

_POSTURES_PER_JOINT = 7
_LEAST_INERTIA = 1e-18  # kg m²


def instability(
    parameters: ArmParameters, scheme: _physics.Scheme
) -> tuple[str, str, dict[str, float]] | None:
    """Why the simulation may blow up, if it may: a warning's code, message and values."""
    if scheme.speed_sign < 0:
        message = (
            "force_velocity='published' makes a muscle stronger as it shortens, so co-contraction "
            "is unstable at any step and can end in NaN; use it only for controllers trained on it"
        )
        return "unstable-muscles", message, {}
    if scheme.h <= (longest := longest_stable_step(parameters)):
        return None
    needed = math.ceil(scheme.h * scheme.substeps / longest)
    message = (
        f"a substep of {scheme.h * 1e3:.3g} ms is too long: this arm is stable under "
        f"co-contraction only below {longest * 1e3:.3g} ms; use substeps={needed} or a shorter dt"
    )
    return "unstable-step", message, {"substep": scheme.h, "longest": longest, "substeps": needed}


@functools.lru_cache(maxsize=16)
def longest_stable_step(parameters: ArmParameters) -> float:
    """Seconds, for full co-contraction anywhere inside the joint limits.

    Semi-implicit Euler on ``x'' + d x' + k x = 0`` is stable while ``k h² + 2 d h < 4``; d and k
    are the fastest rates of the arm linearised at rest, where Hill's curve is steepest. A step
    beyond the shortest time constant would also push a first-order lag out of 0 to 1.
    """
    arm = _physics.coefficients(parameters)
    shares = torch.linspace(0, 1, _POSTURES_PER_JOINT, dtype=torch.float64, device="cpu")
    q = arm.lower + (arm.upper - arm.lower) * torch.cartesian_prod(shares, shares, shares)
    mass, _ = _physics.rigid_body_terms(arm, q, torch.zeros_like(q))
    factor, failed = torch.linalg.cholesky_ex(mass)
    if failed.any() or mass[:, 2, 2].min() < _LEAST_INERTIA:
        raise LimbworkError("the arm's links have next to no inertia; give them in m and kg")
    half = torch.linalg.inv(factor)

    def fastest(of_muscles: torch.Tensor, of_joints: torch.Tensor) -> torch.Tensor:
        matrix = (arm.moment_arms.T * of_muscles[..., None, :]) @ arm.moment_arms + of_joints.diag()
        return torch.linalg.eigvalsh(half @ matrix @ half.mT)[:, -1]

    steepest = (1 + _physics.SHORTENING) / arm.max_speed
    d = fastest(arm.max_force * _physics.force_length(arm, q) * steepest, arm.damping)
    springs = arm.stiffness + arm.limit_stiffness
    k = fastest(arm.max_force * arm.length_slope / arm.optimal_length, springs)
    lags = arm.rise_time, arm.fall_time, arm.pressure_time
    limits = 4 / (d + torch.sqrt(d**2 + 4 * k)), *lags, 1 / (arm.fatigue_rate + arm.recovery_rate)
    return min(float(limit.min()) for limit in limits)
