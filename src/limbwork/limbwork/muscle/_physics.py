"""The arm's equations in plain torch: the reference that the fused path is held to.

Tensors are batch-first. Nothing here branches on a tensor's value or changes one in place, so it
runs on any device, compiles to one graph and is differentiable in every argument.
"""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.types import Device

from limbwork.muscle._parameters import ArmParameters

# Hill's curves. The force-length factor is a line between two bounds. The force-velocity factor
# falls from 1 to 0 with shortening, and rises towards 1 + ECCENTRIC_GAIN with lengthening;
# SHORTENING and LENGTHENING say how sharply each branch bends.
LENGTH_BOUNDS = 0.3, 1.7
SHORTENING, LENGTHENING, ECCENTRIC_GAIN = 4.0, 7.5, 0.5

Inputs = tuple[Tensor, Tensor | None, Tensor | None, Tensor | None]  # u, p_cmd, tip_force, draws


class Scheme(NamedTuple):
    """How an input period is integrated."""

    h: float  # s, one substep
    substeps: int
    noise: bool
    fatigue: bool
    speed_sign: float  # +1 is Hill's law


class Coefficients(NamedTuple):
    """`ArmParameters` as tensors. Each may have a leading batch axis."""

    length: Tensor  # (3,), as are those down to `upper`
    mass: Tensor
    damping: Tensor
    stiffness: Tensor
    rest: Tensor
    lower: Tensor
    upper: Tensor
    moment_arms: Tensor  # (muscles, 3)
    max_force: Tensor  # (muscles,), as are those down to `excitation_noise`
    max_speed: Tensor
    optimal_length: Tensor
    length_slope: Tensor
    rise_time: Tensor
    fall_time: Tensor
    fatigue_rate: Tensor
    recovery_rate: Tensor
    excitation_noise: Tensor
    limit_stiffness: Tensor  # (), as are the rest
    pressure_time: Tensor
    pressure_noise: Tensor
    noise_time: Tensor


class State(NamedTuple):
    """All that one step hands to the next."""

    q: Tensor  # (batch, 3)
    qd: Tensor  # (batch, 3)
    pressure: Tensor  # (batch,)
    activation: Tensor  # (batch, muscles)
    fatigue: Tensor  # (batch, muscles)
    noise: Tensor  # (batch, muscles + 1); the last is the pressure's


class Rollout(NamedTuple):
    """Row t holds the state after input t, and the muscle forces of its last substep.

    Attributes:
        q: (steps, batch, 3) rad.
        qd: (steps, batch, 3) rad/s.
        pressure: (steps, batch), 0 to 1.
        activation: (steps, batch, muscles), 0 to 1.
        fatigue: (steps, batch, muscles), the share of strength that is lost.
        force: (steps, batch, muscles) N.
        tip: (steps, batch, 2) m.
    """

    q: Tensor
    qd: Tensor
    pressure: Tensor
    activation: Tensor
    fatigue: Tensor
    force: Tensor
    tip: Tensor


def coefficients(
    parameters: ArmParameters, dtype: torch.dtype = torch.float64, device: Device = "cpu"
) -> Coefficients:
    """Gather each parameter of the links and muscles into one tensor."""

    def gather(name: str) -> object:
        for parts in (parameters.links, parameters.muscles):
            if hasattr(parts[0], name):
                return [getattr(part, name) for part in parts]
        return getattr(parameters, name)

    values = map(gather, Coefficients._fields)
    return Coefficients(*(torch.tensor(each, dtype=dtype, device=device) for each in values))


def link_vectors(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., 3, 2) m: each link, from its joint to the next."""
    heading = q.cumsum(-1)
    return arm.length[..., None] * torch.stack([heading.cos(), heading.sin()], -1)


def tip_position(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., 2) m."""
    return link_vectors(arm, q).sum(-2)


def tip_jacobian(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., 2, 3) m/rad: d tip / d q."""
    x, y = link_vectors(arm, q).flip(-2).cumsum(-2).flip(-2).unbind(-1)
    return torch.stack([-y, x], -2)


def inertia_constants(arm: Coefficients) -> tuple[Tensor, ...]:
    """kg m²: what each link's own turning moves, then the couplings of links 1-2, 2-3 and 1-3."""
    (l1, l2, l3), (m1, m2, m3) = arm.length.unbind(-1), arm.mass.unbind(-1)
    own = (m1 / 3 + m2 + m3) * l1**2, (m2 / 3 + m3) * l2**2, m3 / 3 * l3**2
    return *own, (m2 / 2 + m3) * l1 * l2, m3 / 2 * l2 * l3, m3 / 2 * l1 * l3


def rigid_body_terms(arm: Coefficients, q: Tensor, qd: Tensor) -> tuple[Tensor, Tensor]:
    """The mass matrix (..., 3, 3), and the Coriolis and centrifugal torque (..., 3)."""
    i1, i2, i3, i12, i23, i13 = inertia_constants(arm)
    _, q2, q3 = q.unbind(-1)
    c12, c23, c13 = i12 * q2.cos(), i23 * q3.cos(), i13 * (q2 + q3).cos()
    s12, s23, s13 = i12 * q2.sin(), i23 * q3.sin(), i13 * (q2 + q3).sin()

    m33 = i3.expand_as(q3)
    m23 = i3 + c23
    m13 = m23 + c13
    m22 = i2 + i3 + 2 * c23
    m12 = m22 + c12 + c13
    m11 = i1 + m22 + 2 * (c12 + c13)
    mass = torch.stack([m11, m12, m13, m12, m22, m23, m13, m23, m33], -1).unflatten(-1, (3, 3))

    w1, w2, w3 = qd.cumsum(-1).square().unbind(-1)
    shoulder = s12 * (w1 - w2) + s23 * (w2 - w3) + s13 * (w1 - w3)
    elbow = s12 * w1 + s23 * (w2 - w3) + s13 * w1
    wrist = s23 * w2 + s13 * w1
    return mass, torch.stack([shoulder, elbow, wrist], -1)


def force_length(arm: Coefficients, q: Tensor) -> Tensor:
    """(..., muscles): the factor by which stretch changes each muscle's strength."""
    stretch = -(arm.moment_arms * (q - arm.rest)[..., None, :]).sum(-1)
    line = 1 + arm.length_slope * stretch / arm.optimal_length
    return _clip(line, *LENGTH_BOUNDS)


def force_velocity(speed: Tensor) -> Tensor:
    """Hill's factor for a shortening speed given as a share of the greatest."""
    # Each branch has a pole in the other's range, where even an unused value spoils the gradient.
    shortening, lengthening = _clip(speed, 0.0, 1.0), torch.where(speed < 0, speed, 0.0)
    concentric = (1 - shortening) / (1 + SHORTENING * shortening)
    eccentric = 1 + ECCENTRIC_GAIN - ECCENTRIC_GAIN / (1 - LENGTHENING * lengthening)
    return torch.where(speed < 0, eccentric, concentric)


def muscle_forces(arm: Coefficients, state: State, speed_sign: float) -> Tensor:
    """(..., muscles) N."""
    speed = speed_sign * (arm.moment_arms * state.qd[..., None, :]).sum(-1) / arm.max_speed
    strength = arm.max_force * state.activation * (1 - state.fatigue)
    return strength * force_length(arm, state.q) * force_velocity(speed)


def step(arm: Coefficients, scheme: Scheme, state: State, inputs: Inputs) -> tuple[State, Tensor]:
    """Hold the inputs for one period. Returns the new state and the last muscle forces."""
    u, p_cmd, tip_force, draws = inputs
    p_cmd = torch.zeros_like(state.pressure) if p_cmd is None else p_cmd
    for substep in range(scheme.substeps):
        draw = None if draws is None else draws[:, substep]
        state = _activate(arm, scheme, state, u, p_cmd, draw)
        force = muscle_forces(arm, state, scheme.speed_sign)
        state = _move(arm, scheme.h, state, force, tip_force)
    return state, force


def rollout(
    arm: Coefficients, scheme: Scheme, state: State, inputs: Inputs
) -> tuple[State, Rollout]:
    """`step` through inputs that have a leading time axis."""
    columns = [[None] * len(inputs[0]) if each is None else each.unbind() for each in inputs]
    rows = []
    for now in zip(*columns, strict=True):
        state, force = step(arm, scheme, state, now)
        rows.append((*state[:-1], force))
    fields = [torch.stack(column) for column in zip(*rows, strict=True)]
    fields.append(tip_position(arm, fields[0]))
    return state, Rollout(*fields)


def _activate(
    arm: Coefficients, scheme: Scheme, state: State, u: Tensor, p_cmd: Tensor, draw: Tensor | None
) -> State:
    """One substep of noise, activation, pressure and fatigue."""
    h = scheme.h
    q, qd, pressure, activation, fatigue, noise = state
    if draw is not None:
        memory = torch.exp(-h / arm.noise_time)[..., None]
        noise = memory * noise + torch.sqrt(1 - memory**2) * draw
        u = u * (1 + arm.excitation_noise * noise[..., :-1])
        p_cmd = p_cmd * (1 + arm.pressure_noise * noise[..., -1])
    u, p_cmd = _clip(u, 0.0, 1.0), _clip(p_cmd, 0.0, 1.0)

    lag = torch.where(u > activation, arm.rise_time, arm.fall_time)
    activation = activation + h * (u - activation) / lag
    pressure = pressure + h * (p_cmd - pressure) / arm.pressure_time
    if scheme.fatigue:
        tiring = arm.fatigue_rate * activation * (1 - fatigue)
        fatigue = fatigue + h * (tiring - arm.recovery_rate * fatigue)
    return State(q, qd, pressure, activation, fatigue, noise)


def _move(
    arm: Coefficients, h: float, state: State, force: Tensor, tip_force: Tensor | None
) -> State:
    """One substep of the skeleton, by semi-implicit Euler."""
    q, qd = state.q, state.qd
    beyond_limits = q - _clip(q, arm.lower, arm.upper)
    torque = (
        (arm.moment_arms * force[..., None]).sum(-2)
        - arm.limit_stiffness[..., None] * beyond_limits
        - arm.damping * qd
        - arm.stiffness * (q - arm.rest)
    )
    if tip_force is not None:
        torque = torque + (tip_jacobian(arm, q) * tip_force[..., None]).sum(-2)
    mass, coriolis = rigid_body_terms(arm, q, qd)
    qd = qd + h * _solve_symmetric(mass, torque - coriolis)
    return State(q + h * qd, qd, *state[2:])


def _solve_symmetric(matrix: Tensor, right: Tensor) -> Tensor:
    """Cramer's rule for 3 × 3: unlike a library's solver, it never waits for the device."""
    cofactors = torch.linalg.cross(matrix.roll(-1, -2), matrix.roll(-2, -2))
    determinant = (matrix[..., 0, :] * cofactors[..., 0, :]).sum(-1, keepdim=True)
    return (cofactors * right[..., None, :]).sum(-1) / determinant


def _clip(x: Tensor, low: Tensor | float, high: Tensor | float) -> Tensor:
    """Clamp with slope 1 on the bounds themselves, so that an excitation of 0 can still learn."""
    return torch.where(x < low, low, torch.where(x > high, high, x))
