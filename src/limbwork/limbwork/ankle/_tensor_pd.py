"""The kernel of `_pd` on tensors, in the manner of `_tensor_tick`."""

import math

import torch
from torch import Tensor

from limbwork.ankle._tensor_legs import (
    Legs,
    angles_at,
    both,
    either,
    inverse,
    is_finite,
    length,
    limit_pose,
    terms_at,
    times,
)
from limbwork.ankle._tensor_tick import (
    Fields,
    State,
    bounded,
    damping_torques,
    measured,
    report_measured,
)
from limbwork.mechanism import control


def _limit_joints(
    legs: Legs, jacobian: Tensor, last: Tensor, wanted: Tensor, velocity: Tensor, dt: float
) -> tuple[Tensor, Tensor, Tensor]:
    target = wanted.clamp(*legs.range)
    status = (wanted < target) * legs.range_limits[0] | (wanted > target) * legs.range_limits[1]
    held = status != 0
    if legs.any_speed_limit:
        slowness = (jacobian.abs().sum(-1) / legs.max_speed).amax(-1, keepdim=True)
        speed = control.INSIDE / slowness.where(legs.has_speed_limit, 1.0)
        step, speed = (each.where(legs.has_speed_limit, math.inf) for each in (speed * dt, speed))
        goal, target = target, target.clamp(last - step, last + step)
        held = held | (velocity * (goal - target) < 0.0)
        status = (
            status | ((target != goal) | (~held & (velocity.abs() > speed))) * control.MOTOR_SPEED
        )
        velocity = velocity.clamp(-speed, speed)
    return target, velocity.masked_fill(held, 0.0), status[..., :1] | status[..., 1:]


def _split(
    legs: Legs, to_joint: Tensor, gains: Tensor, errors: Tensor, torques: Tensor
) -> tuple[Tensor, Tensor, Tensor]:
    """``gains`` stacks stiffness and damping, and ``errors`` the motors' in angle and speed."""
    gains = (gains[..., None] * to_joint * to_joint).sum(-2)
    own = (gains * errors).sum(0)
    room = legs.max_torque + torques.where(own > 0.0, -torques)
    over = own.abs() > room
    share = (control.INSIDE * room.where(over, 0.0) / own.abs().where(over, 1.0)).where(over, 1.0)
    rest = torques - share * own
    status = (either(over) * control.MOTOR_TORQUE).where(
        is_finite(own) & is_finite(rest), control.BAD_COMMAND
    )
    return share * gains, rest, status


def command_pd(
    legs: Legs,
    state: State,
    poses: Tensor,
    velocities: Tensor,
    efforts: Tensor,
    stiffness: Tensor,
    damping: Tensor,
    dt: float,
    fallback: float,
    limited: bool,
    *,
    shared: bool = False,
) -> Fields:
    """With ``shared``, the drives get their share of the law."""
    seen, pose, angles, jacobian = measured(legs, state)
    law, has_speeds = torch.stack([poses, velocities, stiffness, damping]), is_finite(state.speeds)
    good = is_finite(law).all(0) & both(law[2:] >= 0.0).all(0)
    faults = (
        ~good * control.BAD_COMMAND
        | ~(seen & (has_speeds | both(damping == 0.0))) * control.UNMEASURED
    )
    aims = faults == 0
    law, motor_speeds = law.where(aims, 0.0), state.speeds.where(has_speeds, 0.0)
    target, velocity, gains, status = law[0], law[1], law[2:], faults

    aimed = is_finite(state.target)
    if limited:
        last = state.target.where(aimed, pose)
        target, velocity, status = _limit_joints(legs, jacobian, last, target, velocity, dt)
    (legal, edge), (limit, beyond) = limit_pose(
        legs, torch.stack([target, pose / control.GUARDED_FROM])
    )
    target_angles, remembered = angles_at(legs, terms_at(legs, legal)), target
    if limited:
        near = (limit != 0) & (beyond != 0)
        way = length(pose.where(near, 1.0)) / length(edge.where(near, 1.0))
        share = (
            ((way - control.GUARDED_FROM) / (1.0 - control.GUARDED_FROM))
            .clamp(0.0, 1.0)
            .where(near, 0.0)
        )
        target, velocity = target.lerp(legal, share), velocity * (1.0 - share)
        status = status | limit * (share > 0.0)
    if legs.any_speed_limit:
        last = state.target_angles.where(aimed, angles)
        step = (legs.max_speed * dt).nan_to_num(math.inf, math.inf)
        target_angles = target_angles.clamp(last - step, last + step)

    to_joint = inverse(legs, jacobian)
    lag = (velocity - times(to_joint, motor_speeds)).where(has_speeds, 0.0)
    effort = gains[0] * (target - pose) + gains[1] * lag + efforts
    torques, flags = bounded(to_joint.mT, effort, legs.max_torque, control.MOTOR_TORQUE)
    speeds = torch.zeros_like(pose)
    if shared:
        speeds = bounded(jacobian, velocity, legs.max_speed, control.MOTOR_SPEED)[0]
        lag = (speeds - motor_speeds).where(has_speeds, 0.0)
        errors = torch.stack([target_angles - angles, lag])
        gains, torques, more = _split(legs, to_joint, gains, errors, torques)
        flags = flags | more
    follows = aims & (flags & control.BAD_COMMAND == 0)
    status = (status | flags).where(follows, faults.masked_fill(aims, control.BAD_COMMAND))

    idle_pose, idle_angles = report_measured(state, seen)
    state.target = remembered.where(follows, math.nan)
    pose, speeds = target.where(follows, idle_pose), speeds.where(follows, 0.0)
    if not shared:
        state.target_angles = target_angles.where(aims, state.target_angles)
        damped, flags = damping_torques(legs, state, fallback)
        angles, torques = target_angles.where(follows, idle_angles), torques.where(follows, damped)
        return pose, angles, speeds, torques, status | flags * ~follows
    idle_angles = angles.where(seen, state.target_angles.nan_to_num())
    state.target_angles = target_angles.where(follows, idle_angles)
    drives = gains[0].where(follows, 0.0), gains[1].where(follows, fallback)
    return pose, state.target_angles, speeds, torques.where(follows, 0.0), status, *drives
