"""The kernel of joint-space PD control: as motor torques, or shared with the drives' own loops.

A target is a way to ask for torque. So nothing here lets one joint's target bear on the other's
torque, short of what both share: a motor's `max_torque`, and the foot's arrival at the edge of the
workspace.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine
from limbwork.ankle._equations import Matrix, Pair, inverse, times
from limbwork.ankle._limits import INSIDE, limit_pose
from limbwork.ankle._memory import (
    ANGLES,
    DAMPING,
    NONE,
    STIFFNESS,
    ZERO,
    get,
    jacobian_of,
    motor_speeds,
    motor_torques,
    moved,
    put,
    report,
    report_measured,
    row,
    torques_or_damping,
)
from limbwork.ankle._solve import is_finite
from limbwork.ankle._status import BAD_COMMAND, MOTOR_SPEED, MOTOR_TORQUE, UNMEASURED

GUARDED_FROM = 0.85  # of the way from neutral to the edge of the workspace


@inline
def _towards(start: float, goal: float, speed: float, dt: float) -> float:
    if speed == math.inf:
        return goal
    return min(max(goal, start - speed * dt), start + speed * dt)


@inline
def _joint_speed_limit(leg: Any, jacobian: Matrix) -> float:
    """How fast either joint may turn, whatever the other does, with no motor too fast."""
    (a_pitch, a_roll), (b_pitch, b_roll) = jacobian
    by_a = leg.a.max_speed / (abs(a_pitch) + abs(a_roll))
    return float(INSIDE * min(by_a, leg.b.max_speed / (abs(b_pitch) + abs(b_roll))))


@inline
def _limit_joint(
    span: Any, last: float, wanted: float, velocity: float, speed: float, dt: float
) -> tuple[float, float, int]:
    """One joint's target and its velocity, which is zero at a limit, and against a ramp."""
    goal, status = wanted, 0
    if wanted < span.lowest:
        goal, status = span.lowest, int(span.lowest_limit)
    elif wanted > span.highest:
        goal, status = span.highest, int(span.highest_limit)
    target = _towards(last, goal, speed, dt)
    # Each new command starts a short ramp; dropping its velocity there would jolt the torque.
    if status or velocity * (goal - target) < 0.0:
        velocity = 0.0
    if target != goal or abs(velocity) > speed:
        status |= MOTOR_SPEED
    return target, min(max(velocity, -speed), speed), status


@inline
def _nearness(leg: Any, pose: Pair) -> float:
    """0 until a pose is `GUARDED_FROM` of the way to the edge, and 1 from the edge on."""
    edge, _, beyond = limit_pose(leg, (pose[0] / GUARDED_FROM, pose[1] / GUARDED_FROM))
    if not beyond:
        return 0.0
    way = math.hypot(pose[0], pose[1]) / math.hypot(edge[0], edge[1])
    return min((way - GUARDED_FROM) / (1.0 - GUARDED_FROM), 1.0)


@subroutine
def _aim(
    leg: Any, state: Any, jacobian: Matrix, pose: Pair, velocity: Pair, dt: float, limited: bool
) -> tuple[Pair, Pair, int]:
    """Move the target and its angles on. Returns what to aim for, its velocity and the status."""
    if math.isnan(state.target[0]):
        put(state.target, get(state.pose))
        put(state.target_angles, get(state.angles))
    status = 0
    if limited:
        last, speed = get(state.target), _joint_speed_limit(leg, jacobian)
        pitch = _limit_joint(leg.pitch_range, last[0], pose[0], velocity[0], speed, dt)
        roll = _limit_joint(leg.roll_range, last[1], pose[1], velocity[1], speed, dt)
        pose, velocity, status = (pitch[0], roll[0]), (pitch[1], roll[1]), pitch[2] | roll[2]
    put(state.target, pose)
    legal, angles, limit = limit_pose(leg, pose)
    # The ends of both ranges at once may lie past dead centre. Such a target may pull as hard as
    # it likes, but it gives way to a legal one as the foot really comes near the edge.
    share = _nearness(leg, get(state.pose)) if limited and limit else 0.0
    if share > 0.0:
        pose, status = moved(legal, 1.0 - share, moved(pose, -1.0, legal)), status | limit
        velocity = moved(velocity, -share, velocity)
    state.target_angles[0] = _towards(state.target_angles[0], angles[0], leg.a.max_speed, dt)
    state.target_angles[1] = _towards(state.target_angles[1], angles[1], leg.b.max_speed, dt)
    return pose, velocity, status


@inline
def _motor_gains(to_joint: Matrix, gains: Pair) -> Pair:
    """The diagonal of J⁻ᵀ diag(gains) J⁻¹."""
    (a, b), (c, d) = to_joint
    return gains[0] * a * a + gains[1] * c * c, gains[0] * b * b + gains[1] * d * d


@inline
def _share(total: float, by_drive: float, bound: float) -> float:
    """How much of its own torque a drive may keep, for the rest of the total to be in bounds."""
    room = bound + (total if by_drive > 0.0 else -total)
    return 1.0 if abs(by_drive) <= room else INSIDE * room / abs(by_drive)


@subroutine
def _split(
    leg: Any, state: Any, jacobian: Matrix, gains: Matrix, speeds: Pair, torques: Pair
) -> tuple[Pair, Pair, Pair, int]:
    """The drives' stiffness and damping, and the feed-forward that makes up ``torques``."""
    kp, kd = _motor_gains(inverse(jacobian), gains[0]), _motor_gains(inverse(jacobian), gains[1])
    error = moved(get(state.target_angles), -1.0, get(state.angles))
    lag = ZERO if gains[1] == ZERO else moved(speeds, -1.0, get(state.speeds))
    own = kp[0] * error[0] + kd[0] * lag[0], kp[1] * error[1] + kd[1] * lag[1]
    a = _share(torques[0], own[0], leg.a.max_torque)
    b = _share(torques[1], own[1], leg.b.max_torque)
    rest = torques[0] - a * own[0], torques[1] - b * own[1]
    status = MOTOR_TORQUE if min(a, b) < 1.0 else 0
    if not (is_finite(own) and is_finite(rest)):
        status = BAD_COMMAND
    return (a * kp[0], b * kp[1]), (a * kd[0], b * kd[1]), rest, status


@subroutine
def _fall_back(leg: Any, state: Any, out: Floats, i: int, damping: float, status: int) -> None:
    if len(out) <= STIFFNESS:
        torques, flags = torques_or_damping(leg, state, NONE, damping)
        report_measured(leg, state, out, i, ZERO, torques, status | (flags & MOTOR_TORQUE))
        return
    # The drives damp by themselves. Their angles have no stiffness, but must still be numbers.
    report_measured(leg, state, out, i, ZERO, ZERO, status)
    if not math.isnan(state.pose[0]):
        put(state.target_angles, get(state.angles))
    elif math.isnan(state.target_angles[0]):
        put(state.target_angles, ZERO)
    out[ANGLES, i, 0] = state.target_angles[0] + leg.a.zero_offset
    out[ANGLES, i, 1] = state.target_angles[1] + leg.b.zero_offset
    out[STIFFNESS, i, 0] = out[STIFFNESS, i, 1] = 0.0
    out[DAMPING, i, 0] = out[DAMPING, i, 1] = damping


@kernel
def command_pd(
    table: Any,
    states: Any,
    poses: Floats,
    velocities: Floats,
    efforts: Floats,
    stiffness: Floats,
    damping: Floats,
    dt: float,
    fallback: float,
    limited: bool,
    out: Floats,
) -> None:
    """Where ``out`` has rows for gains, the drives get their share of the law."""
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        pose, kp, kd = get(state.pose), row(stiffness, i), row(damping, i)
        wanted, velocity, status = row(poses, i), row(velocities, i), 0
        finite = is_finite(wanted) and is_finite(velocity) and is_finite(kp) and is_finite(kd)
        if not (finite and min(kp[0], kp[1], kd[0], kd[1]) >= 0.0):
            status |= BAD_COMMAND
        if not is_finite(pose) or not (kd == ZERO or is_finite(get(state.speeds))):
            status |= UNMEASURED
        if status:
            _fall_back(leg, state, out, i, fallback, status)
            continue

        jacobian = jacobian_of(leg, pose, get(state.angles))
        target, velocity, status = _aim(leg, state, jacobian, wanted, velocity, dt, limited)
        error, lag = moved(target, -1.0, pose), ZERO
        if kd != ZERO:
            lag = moved(velocity, -1.0, times(inverse(jacobian), get(state.speeds)))
        effort = (
            kp[0] * error[0] + kd[0] * lag[0] + efforts[i, 0],
            kp[1] * error[1] + kd[1] * lag[1] + efforts[i, 1],
        )
        torques, flags = motor_torques(leg, state, effort)
        speeds = ZERO
        if len(out) > STIFFNESS and not flags & BAD_COMMAND:
            speeds = motor_speeds(leg, jacobian, velocity)[0]
            kp, kd, torques, more = _split(leg, state, jacobian, (kp, kd), speeds, torques)
            out[STIFFNESS, i, 0], out[STIFFNESS, i, 1] = kp
            out[DAMPING, i, 0], out[DAMPING, i, 1] = kd
            flags |= more
        if flags & BAD_COMMAND:
            _fall_back(leg, state, out, i, fallback, BAD_COMMAND)
            continue
        put(state.sent_pose, NONE)
        put(state.sent_angles, NONE)
        report(leg, out, i, target, get(state.target_angles), (speeds, torques), status | flags)
