"""The arm's equations in plain torch: the reference that the fused path is held to.

Tensors are batch-first. Nothing here branches on a tensor's value or changes one in place, so it
runs on any device, compiles to one graph and is differentiable in every argument.
"""

from typing import NamedTuple

import torch
from torch import Tensor

from limbwork.muscle import _muscles, _skeleton
from limbwork.muscle._coefficients import Coefficients, Scheme, clip

# u, p_cmd, tip_force, field, draws
Inputs = tuple[Tensor, Tensor | None, Tensor | None, Tensor | None, Tensor | None]


class State(NamedTuple):
    """All that one step hands to the next."""

    q: Tensor  # (batch, joints)
    qd: Tensor  # (batch, joints)
    pressure: Tensor  # (batch,)
    activation: Tensor  # (batch, muscles)
    fatigue: Tensor  # (batch, muscles)
    noise: Tensor  # (batch, muscles + 1); the last is the pressure's


class Rollout(NamedTuple):
    """Row t holds the state after input t, and the muscle forces of its last substep.

    Attributes:
        q: (steps, batch, joints) rad.
        qd: (steps, batch, joints) rad/s.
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


def step(arm: Coefficients, scheme: Scheme, state: State, inputs: Inputs) -> tuple[State, Tensor]:
    """Hold the inputs for one period. Returns the new state and the last muscle forces."""
    u, p_cmd, tip_force, field, draws = inputs
    p_cmd = torch.zeros_like(state.pressure) if p_cmd is None else p_cmd
    body = _skeleton.masses(arm)
    for substep in range(scheme.substeps):
        draw = None if draws is None else draws[:, substep]
        state = _activate(arm, scheme, state, u, p_cmd, draw)
        q, qd = state.q, state.qd
        fibres = _muscles.fibres(arm, scheme, q, qd)
        force = _muscles.forces(arm, scheme, fibres, state.activation, state.fatigue)
        torque = fibres.torque(force) + _skeleton.passive_torque(arm, body, q, qd)
        if tip_force is not None or field is not None:
            torque = torque + _outside_torque(arm, state, tip_force, field)
        mass, coriolis = _skeleton.rigid_body_terms(body, q, qd)
        qd = qd + scheme.h * _skeleton.solve_symmetric(mass, torque - coriolis)
        state = State(q + scheme.h * qd, qd, *state[2:])  # semi-implicit Euler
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
    fields.append(_skeleton.tip_position(arm, fields[0]))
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
    activation = _muscles.next_activation(arm, scheme, u, activation)
    pressure = pressure + h * (clip(p_cmd, 0.0, 1.0) - pressure) / arm.pressure_time
    if scheme.fatigue:
        tiring = arm.fatigue_rate * activation * (1 - fatigue)
        fatigue = fatigue + h * (tiring - arm.recovery_rate * fatigue)
    return State(q, qd, pressure, activation, fatigue, noise)


def _outside_torque(
    arm: Coefficients, state: State, tip_force: Tensor | None, field: Tensor | None
) -> Tensor:
    jacobian = _skeleton.tip_jacobian(arm, state.q)
    push: Tensor | float = 0.0 if tip_force is None else tip_force[..., None]
    if field is not None:
        velocity = (jacobian * state.qd[..., None, :]).sum(-1)
        push = push + (field * velocity[..., None, :]).sum(-1, keepdim=True)
    return (jacobian * push).sum(-2)
