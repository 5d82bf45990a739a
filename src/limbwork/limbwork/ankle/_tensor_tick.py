"""The kernels of `_tick` and `_memory` on tensors, under the same names. Those say why.

Every row takes every branch, and masks choose. A row that a branch is not for enters it with
harmless numbers, since a NaN that is masked later would still spoil the row's gradient.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from limbwork.ankle._tensor_legs import (
    Legs,
    angles_at,
    both,
    either,
    inverse,
    is_finite,
    jacobian_at,
    largest,
    length,
    limit_pose,
    pose_at,
    tangent,
    terms_at,
    times,
)
from limbwork.ankle._torch import known_none
from limbwork.mechanism import control

Fields = tuple[Tensor, ...]  # in a result's order, with the cranks' angles
_STEP_HALVINGS = 36  # the kernel seldom goes on, and then moves by 1e-11 of the way
_NUDGE = 1e-7  # of a path, for the slope at the end of a search


@dataclass
class State:
    """The fields of `_memory.STATE`."""

    gap: Tensor
    news: Tensor
    pose: Tensor
    angles: Tensor
    speeds: Tensor
    sent_pose: Tensor
    sent_angles: Tensor
    target: Tensor
    target_angles: Tensor


def measured(legs: Legs, state: State) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Whether there is a measurement; and its pose, angles and Jacobian, or else neutral's."""
    seen = is_finite(state.pose)
    pose, angles = state.pose.where(seen, 0.0), state.angles.where(seen, legs.neutral)
    return seen, pose, angles, jacobian_at(terms_at(legs, pose), angles)


def bounded(matrix: Tensor, pair: Tensor, bounds: Tensor, flag: int) -> tuple[Tensor, Tensor]:
    good = is_finite(pair)
    pair = pair.where(good, 0.0)
    size = largest(pair).clamp(min=1.0)
    unit = times(matrix, pair / size)
    over = either(size > bounds / unit.abs())
    load = (unit.abs() / bounds).amax(-1, keepdim=True).where(over, 1.0)
    result = unit * (control.INSIDE / load).where(over, size)
    good = good & is_finite(result)
    return result.where(good, 0.0), (over * flag).where(good, control.BAD_COMMAND)


def motor_torques(
    legs: Legs, seen: Tensor, to_joint: Tensor, effort: Tensor
) -> tuple[Tensor, Tensor]:
    torques, status = bounded(to_joint.mT, effort, legs.max_torque, control.MOTOR_TORQUE)
    unmeasured = ~is_finite(effort) * control.BAD_COMMAND | control.UNMEASURED
    return torques.where(seen, 0.0), status.where(seen, unmeasured)


def damping_torques(legs: Legs, state: State, damping: float) -> tuple[Tensor, Tensor]:
    torques, status = bounded(
        -damping * legs.identity, state.speeds, legs.max_torque, control.MOTOR_TORQUE
    )
    return torques, status & control.MOTOR_TORQUE


def report_measured(state: State, seen: Tensor) -> tuple[Tensor, Tensor]:
    state.sent_pose = state.sent_angles = state.target = torch.full_like(state.pose, math.nan)
    return state.pose, state.angles.where(seen, math.nan)


def observe(
    legs: Legs, state: State, angles: Tensor, velocities: Tensor | None, efforts: Tensor | None
) -> Fields:
    angles = angles - legs.zero_offset
    near = largest(angles) < math.pi
    pose, found = pose_at(legs, angles.where(near, legs.neutral), state.pose)
    found = found & near
    jacobian = jacobian_at(terms_at(legs, pose), angles.where(found, legs.neutral))

    def mapped(matrix: Tensor, pair: Tensor) -> Tensor:
        good = found & is_finite(pair)
        result = times(matrix, pair.where(good, 0.0))
        return result.where(good & is_finite(result), math.nan)

    velocity = effort = state.speeds = torch.full_like(pose, math.nan)
    if velocities is not None:
        velocity = mapped(inverse(legs, jacobian), velocities)
        state.speeds = velocities.where(largest(velocities) < control.FASTEST_MOTOR, math.nan)
    if efforts is not None:
        effort = mapped(jacobian.mT, efforts)
    state.news, state.gap = found.double(), state.gap.where(found, 1.0)
    state.target = state.target.where(found, math.nan)
    state.pose, state.angles = pose.where(found, math.nan), angles
    return state.pose, angles, velocity, effort, ~found * control.NO_POSE


def _bisect(excess: Callable[[Tensor], Tensor], like: Tensor, halvings: int) -> Tensor:
    """The share of a path, from 0 to 1, that halving accepts where ``excess`` is not above zero.

    A round tries at once all that several halvings might, and then takes their way through those.
    """
    room = 2**12 if like.device.type == "cpu" else 2**19  # trials that cost no more than one
    depth = next((each for each in (6, 4, 3, 2) if like.numel() * 2**each <= room), 1)
    ends = torch.arange(2**depth, device=like.device)[:, None]
    trials = ends[1:, 0]
    span = trials & -trials
    ways = ((ends >= trials - span) & (ends < trials + span)) * (2.0 * (ends >= trials) - 1.0)
    ways, trials = ways.double(), trials.double()[:, None, None, None]
    done, width = torch.zeros_like(like, dtype=torch.float64), 1.0
    with torch.no_grad():
        for _ in range(math.ceil(halvings / depth)):
            width /= 2**depth
            verdicts = (excess(done + width * trials) <= 0.0).double() - 0.5
            done = done.add(torch.tensordot(ways, verdicts, 1).argmax(0), alpha=width)
    return (done * 2.0**halvings).floor() / 2.0**halvings


def _root_tangent(excess: Callable[[Tensor], Tensor], done: Tensor, searched: Tensor) -> Tensor:
    """The `tangent` of a search's result, by the implicit function theorem."""
    here, ahead = excess(torch.stack([done + _NUDGE, done + 2 * _NUDGE]))
    slope = (ahead - here).detach() / _NUDGE
    searched = searched & (slope > 0.0)
    return -tangent(here.where(searched, 0.0)) / slope.where(searched, 1.0)


def _shorten(
    legs: Legs, start: Tensor, start_angles: Tensor, goal: Tensor, dt: float, fast: Tensor
) -> tuple[Tensor, Tensor]:
    """The pose and angles at which a motor's step runs out, on the way to the goal."""
    step, illegal = goal - start, start - limit_pose(legs, start)[0]

    def along(share: Tensor) -> tuple[Tensor, Tensor]:
        pose = limit_pose(legs, start.addcmul(share, step))[0].addcmul(1.0 - share, illegal)
        return pose, angles_at(legs, terms_at(legs, pose))

    def excess(share: Tensor) -> Tensor:
        return ((along(share)[1] - start_angles).abs() / legs.max_speed).amax(-1, keepdim=True) - dt

    # The kernel stops at the first halving that it accepts of those that are fine enough.
    done = _bisect(excess, fast, _STEP_HALVINGS)
    scales = 2 ** torch.arange(1, _STEP_HALVINGS + 1, device=done.device)
    counts = (done * scales).floor()
    stops = (counts % 2 == 1) & (counts * control.CLOSE_ENOUGH > 1.0)
    done = (counts / scales).where(stops, done).amin(-1, keepdim=True)
    moves = done > 0.0
    if step.requires_grad:
        done = done + _root_tangent(excess, done, fast)
    pose, angles = along(done)
    return pose.where(moves, start), angles.where(moves, start_angles)


def _advance(legs: Legs, state: State, wanted: Tensor, dt: float) -> Tensor:
    good = is_finite(wanted)
    resumes = (state.gap == 1.0) & (state.news == 1.0) & good
    resumes = resumes | (~is_finite(state.sent_pose) & is_finite(state.pose))
    start = state.pose.where(resumes, state.sent_pose)
    start_angles = state.angles.where(resumes, state.sent_angles)
    pose, status = limit_pose(legs, wanted)
    angles, moves = angles_at(legs, terms_at(legs, pose)), good
    if legs.any_speed_limit:
        started = is_finite(start)
        lost = legs.has_speed_limit & ~started
        fast = good & either((angles - start_angles).abs() / legs.max_speed > dt)
        status, moves = (
            status | lost * control.UNMEASURED | fast * control.MOTOR_SPEED,
            good & ~lost,
        )
        if not known_none(fast):
            origin = start.where(started, 0.0), start_angles.where(started, legs.neutral)
            short = _shorten(legs, *origin, pose, dt, fast)
            pose, angles = short[0].where(fast, pose), short[1].where(fast, angles)
    state.sent_pose, state.sent_angles = pose.where(moves, start), angles.where(moves, start_angles)
    state.gap = state.gap.masked_fill(resumes, 0.0).where(good, 1.0)
    state.news, state.target = state.news.masked_fill(moves, 0.0), torch.full_like(pose, math.nan)
    return status.where(good, control.BAD_COMMAND)


def command(
    legs: Legs,
    state: State,
    poses: Tensor,
    velocities: Tensor | None,
    efforts: Tensor | None,
    dt: float,
) -> Fields:
    status = _advance(legs, state, poses, dt)
    pose, angles, ready = state.sent_pose, state.sent_angles, is_finite(state.sent_pose)
    followed = ready & (status != control.BAD_COMMAND)
    speeds = torques = torch.zeros_like(pose)
    if velocities is not None:
        free = (status == 0) & is_finite(velocities)
        terms = terms_at(legs, pose.where(free, 0.0))
        jacobian = jacobian_at(terms, angles.where(free, legs.neutral))
        speeds, flags = bounded(
            jacobian, velocities.where(free, 0.0), legs.max_speed, control.MOTOR_SPEED
        )
        status = status | flags
    if efforts is not None:
        seen, _, _, jacobian = measured(legs, state)
        efforts = efforts.where(followed & is_finite(efforts), 0.0)
        torques, flags = motor_torques(legs, seen, inverse(legs, jacobian), efforts)
        status = status | flags.masked_fill(both(efforts == 0.0), 0)
    return pose, angles, speeds, torques, status | ~ready * control.NOT_READY


def command_effort(legs: Legs, state: State, efforts: Tensor, damping: float) -> Fields:
    seen, _, _, jacobian = measured(legs, state)
    torques, status = motor_torques(legs, seen, inverse(legs, jacobian), efforts)
    failed = status & (control.BAD_COMMAND | control.UNMEASURED) != 0
    damped, flags = damping_torques(legs, state, damping)
    torques, status = damped.where(failed, torques), status | flags * failed
    return *report_measured(state, seen), torch.zeros_like(torques), torques, status


def _overshoot(legs: Legs, pose: Tensor) -> tuple[Tensor, Tensor]:
    legal, status = limit_pose(legs, pose)
    inside = status == 0
    beyond = length((pose - legal).masked_fill(inside, 1.0)).masked_fill(inside, 0.0)
    good = is_finite(pose)
    return beyond.where(good, math.nan), status.where(good, control.BAD_COMMAND)


def command_velocity(legs: Legs, state: State, velocities: Tensor, horizon: float) -> Fields:
    seen, pose, _, jacobian = measured(legs, state)
    speeds, status = bounded(jacobian, velocities, legs.max_speed, control.MOTOR_SPEED)
    velocity = times(inverse(legs, jacobian), speeds)
    overshoots, limits = _overshoot(legs, torch.stack([pose, pose + horizon * velocity]))
    allowed, limit = overshoots[0], limits[1]
    stopped = seen & ~(overshoots[1] <= allowed)
    if not known_none(stopped):
        most = (math.pi / (horizon * length(velocity.detach()))).clamp(max=1.0).nan_to_num(1.0)
        path = most * horizon * velocity

        def excess(share: Tensor) -> Tensor:
            return _overshoot(legs, pose.addcmul(share, path))[0] - allowed

        done = _bisect(excess, stopped, control.HALVINGS)
        ahead, reached = _overshoot(legs, pose.addcmul(done + 0.5**control.HALVINGS, path))
        status = status | limit.where(ahead <= allowed, reached) * stopped
        if path.requires_grad:
            done = done + _root_tangent(excess, done, stopped)
        speeds = (done * most * speeds).where(stopped, speeds)
    status = status.where(seen, ~is_finite(velocities) * control.BAD_COMMAND | control.UNMEASURED)
    return *report_measured(state, seen), speeds.where(seen, 0.0), torch.zeros_like(pose), status
