"""The longest substep that the explicit scheme can take."""

import functools
import math

import torch

from limbwork.errors import LimbworkError
from limbwork.muscle import _muscles, _skeleton
from limbwork.muscle._coefficients import Coefficients, Scheme, coefficients
from limbwork.muscle._parameters import LONGEST_FIBRE, ArmParameters

_POSTURES_PER_JOINT = 7
_USUAL_SUBSTEP = 0.002  # s
_LEAST_INERTIA = 1e-18  # kg m²


def instability(
    parameters: ArmParameters, scheme: Scheme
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


def stable_substeps(parameters: ArmParameters, dt: float) -> int:
    """As few as are stable, and no longer than the arm's usual 2 ms."""
    return math.ceil(dt / min(_USUAL_SUBSTEP, longest_stable_step(parameters)) - 1e-9)


@functools.lru_cache(maxsize=16)
def longest_stable_step(parameters: ArmParameters) -> float:
    """Seconds, for full co-contraction anywhere inside the joint limits.

    Semi-implicit Euler on ``x'' + d x' + k x = 0`` is stable while ``k h² + 2 d h < 4``; d and k
    are the fastest rates of the arm linearised at rest, where Hill's curve is steepest. A step
    beyond the shortest time constant would also push a first-order lag out of 0 to 1.
    """
    arm, kistemaker = coefficients(parameters), parameters.muscle_model == "kistemaker"
    shares = torch.linspace(0, 1, _POSTURES_PER_JOINT, dtype=torch.float64, device="cpu")
    q = torch.lerp(arm.lower, arm.upper, torch.cartesian_prod(*[shares] * len(parameters.links)))
    mass, _ = _skeleton.rigid_body_terms(_skeleton.masses(arm), q, torch.zeros_like(q))
    factor, failed = torch.linalg.cholesky_ex(mass)
    if failed.any() or mass[:, -1, -1].min() < _LEAST_INERTIA:
        raise LimbworkError("the arm's links have next to no inertia; give them in m and kg")
    half = torch.linalg.inv(factor)
    fibres = _muscles.fibres(arm, Scheme(0, 1, False, False, 1, kistemaker), q, torch.zeros_like(q))

    def fastest(of_muscles: torch.Tensor, of_joints: torch.Tensor) -> torch.Tensor:
        weighted = fibres.moment_arms.mT * (arm.max_force * of_muscles)[..., None, :]
        matrix = weighted @ fibres.moment_arms + of_joints.diag()
        return torch.linalg.eigvalsh(half @ matrix @ half.mT)[:, -1]

    by_speed, by_length = _steepest_slopes(arm, fibres.length, kistemaker)
    d = fastest(by_speed / arm.max_speed, arm.damping)
    k = fastest(by_length / arm.optimal_length, arm.stiffness + arm.limit_stiffness)
    quickest = 0.5 if kistemaker else 1.0  # Thelen's lags change with the activation
    lags = quickest * arm.rise_time, quickest * arm.fall_time, arm.pressure_time
    limits = 4 / (d + torch.sqrt(d**2 + 4 * k)), *lags, 1 / (arm.fatigue_rate + arm.recovery_rate)
    return min(float(limit.min()) for limit in limits)


def _steepest_slopes(
    arm: Coefficients, length: torch.Tensor, kistemaker: bool
) -> tuple[torch.Tensor | float, torch.Tensor]:
    """Of a muscle's relative force, in its speed and in its length."""
    if not kistemaker:
        return (1 + _muscles.SHORTENING) * _muscles.force_length(arm, length), arm.length_slope
    taut = (length - arm.slack_length).clamp(min=0) / (LONGEST_FIBRE - arm.slack_length) ** 2
    return 2 * (1 + _muscles.HILL_A) / _muscles.HILL_B, 2 / _muscles.WIDTH + 2 * taut
