"""The kernel of joint-space PD control: as motor torques, or shared with the drives' own loops.

A target is a way to ask for torque. So nothing here lets one joint's target bear on another's
torque, short of what they share: a motor's `max_torque`, and the limb's arrival at the edge of the
workspace.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine, tuples
from limbwork.mechanism._control._geometry import Square, Values, home_of, jacobian_of
from limbwork.mechanism._control._limits import INSIDE, limit_pose
from limbwork.mechanism._control._memory import (
    ANGLES,
    DAMPING,
    STIFFNESS,
    all_of,
    damping_torques,
    for_motors,
    forget_set_point,
    get,
    motor_speeds,
    motor_torques,
    report,
    report_measured,
    row,
    write,
)
from limbwork.mechanism._control._status import BAD_COMMAND, MOTOR_SPEED, MOTOR_TORQUE, UNMEASURED

GUARDED_FROM = 0.85  # of the way from home to the edge of the workspace


@inline
def _towards(start: float, goal: float, speed: float, dt: float) -> float:
    if speed == math.inf:
        return goal
    return min(max(goal, start - speed * dt), start + speed * dt)


@inline
def _joint_speed_limit(limb: Any, jacobian: Square) -> float:
    """How many of its `paces` any joint may go, whatever the others do, with no motor too fast."""
    limit = math.inf
    for i in range(len(jacobian)):
        total = 0.0
        for j in range(len(jacobian)):
            total += abs(jacobian[i][j]) * limb.paces[j]
        limit = min(limit, limb.max_speeds[i] / total)
    return INSIDE * limit


@inline
def _limit_joint(
    limb: Any, j: int, last: float, wanted: float, velocity: float, speed: float, dt: float
) -> tuple[float, float, int]:
    """One joint's target and its velocity, which is zero at a limit, and against a ramp."""
    goal, status = wanted, 0
    if wanted < limb.ranges[j, 0]:
        goal, status = limb.ranges[j, 0], int(limb.range_limits[j, 0])
    elif wanted > limb.ranges[j, 1]:
        goal, status = limb.ranges[j, 1], int(limb.range_limits[j, 1])
    target = _towards(last, goal, speed, dt)
    # Each new command starts a short ramp; dropping its velocity there would jolt the torque.
    if status or velocity * (goal - target) < 0.0:
        velocity = 0.0
    if target != goal or abs(velocity) > speed:
        status |= MOTOR_SPEED
    return target, min(max(velocity, -speed), speed), status


@inline
def _nearness(limb: Any, pose: Values) -> float:
    """0 until a pose is `GUARDED_FROM` of the way to the edge, and 1 from the edge on."""
    home = home_of(limb)
    away = tuples.moved(pose, -1.0, home)
    edge, _, beyond = limit_pose(limb, tuples.moved(home, 1.0, tuples.divided(away, GUARDED_FROM)))
    if not beyond:
        return 0.0
    way = tuples.length(away) / tuples.length(tuples.moved(edge, -1.0, home))
    return min((way - GUARDED_FROM) / (1.0 - GUARDED_FROM), 1.0)


@subroutine
def _aim(
    limb: Any, state: Any, jacobian: Any, pose: Values, velocity: Values, dt: float, limited: bool
) -> tuple[Values, Values, int]:
    """Move the target and its angles on. Returns what to aim for, its velocity and the status."""
    if math.isnan(state.target[0]):
        tuples.put(state.target, get(limb, state.pose))
        tuples.put(state.target_angles, get(limb, state.angles))
    status = 0
    if limited:
        speed = _joint_speed_limit(limb, jacobian)
        for j in range(len(pose)):
            target, rate, flags = _limit_joint(
                limb, j, state.target[j], pose[j], velocity[j], speed * limb.paces[j], dt
            )
            pose, velocity = tuples.replaced(pose, j, target), tuples.replaced(velocity, j, rate)
            status |= flags
    tuples.put(state.target, pose)
    legal, angles, limit = limit_pose(limb, pose)
    # The ends of all ranges at once may lie past dead centre. Such a target may pull as hard as
    # it likes, but it gives way to a legal one as the limb really comes near the edge.
    share = _nearness(limb, get(limb, state.pose)) if limited and limit else 0.0
    if share > 0.0:
        pose = tuples.moved(legal, 1.0 - share, tuples.moved(pose, -1.0, legal))
        velocity, status = tuples.moved(velocity, -share, velocity), status | limit
    for j in range(len(pose)):
        state.target_angles[j] = _towards(state.target_angles[j], angles[j], limb.max_speeds[j], dt)
    return pose, velocity, status


@inline
def _motor_gain(to_joint: Square, gains: Values, motor: int) -> float:
    """An entry on the diagonal of J⁻ᵀ diag(gains) J⁻¹."""
    total = 0.0
    for j in range(len(gains)):
        total += gains[j] * to_joint[j][motor] * to_joint[j][motor]
    return total


@inline
def _share(total: float, by_drive: float, bound: float) -> float:
    """How much of its own torque a drive may keep, for the rest of the total to be in bounds."""
    room = bound + (total if by_drive > 0.0 else -total)
    return 1.0 if abs(by_drive) <= room else INSIDE * room / abs(by_drive)


@subroutine
def _split(
    limb: Any, state: Any, jacobian: Square, gains: Any, speeds: Values, torques: Values
) -> tuple[Values, Values, Values, int]:
    """The drives' stiffness and damping, and the feed-forward that makes up ``torques``."""
    (stiffness, damping), to_joint = gains, tuples.inverse(jacobian)
    is_damped, finite, status = not tuples.is_zero(damping), True, 0
    for i in range(len(torques)):
        kp, kd = _motor_gain(to_joint, gains[0], i), _motor_gain(to_joint, gains[1], i)
        lag = speeds[i] - state.speeds[i] if is_damped else 0.0
        own = kp * (state.target_angles[i] - state.angles[i]) + kd * lag
        share = _share(torques[i], own, limb.max_torques[i])
        stiffness = tuples.replaced(stiffness, i, share * kp)
        damping = tuples.replaced(damping, i, share * kd)
        torques = tuples.replaced(torques, i, torques[i] - share * own)
        finite &= math.isfinite(own) and math.isfinite(torques[i])
        if share < 1.0:
            status = MOTOR_TORQUE
    return stiffness, damping, torques, status if finite else BAD_COMMAND


@subroutine
def _fall_back(limb: Any, state: Any, out: Floats, i: int, damping: Values, status: int) -> None:
    zero = all_of(limb, 0.0)
    if len(out) <= STIFFNESS:
        torques, flags = damping_torques(limb, state, damping)
        report_measured(limb, state, out, i, zero, torques, status | flags)
        return
    # The drives damp by themselves. Their angles have no stiffness, but must still be numbers.
    report_measured(limb, state, out, i, zero, zero, status)
    if not math.isnan(state.pose[0]):
        tuples.put(state.target_angles, get(limb, state.angles))
    elif math.isnan(state.target_angles[0]):
        tuples.put(state.target_angles, get(limb, limb.idle_angles))
    angles = tuples.moved(get(limb, state.target_angles), 1.0, get(limb, limb.offsets))
    write(out, ANGLES, i, angles)
    write(out, STIFFNESS, i, zero)
    write(out, DAMPING, i, damping)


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
    fallback: Any,
    limited: bool,
    out: Floats,
) -> None:
    """Where ``out`` has rows for gains, the drives get their share of the law."""
    for i in range(len(states)):
        limb, state = table[i % len(table)], states[i]
        pose, kp, kd = get(limb, state.pose), row(limb, stiffness, i), row(limb, damping, i)
        wanted, velocity, status = row(limb, poses, i), row(limb, velocities, i), 0
        measured, is_damped = get(limb, state.speeds), not tuples.is_zero(kd)
        if not (tuples.is_finite(wanted + velocity + kp + kd) and min(kp + kd) >= 0.0):
            status |= BAD_COMMAND
        if not tuples.is_finite(pose) or (is_damped and not tuples.is_finite(measured)):
            status |= UNMEASURED
        if status:
            _fall_back(limb, state, out, i, for_motors(limb, fallback, i), status)
            continue

        jacobian = jacobian_of(limb, pose, get(limb, state.angles))
        target, velocity, status = _aim(limb, state, jacobian, wanted, velocity, dt, limited)
        effort = speeds = lag = all_of(limb, 0.0)
        if is_damped:
            lag = tuples.moved(velocity, -1.0, tuples.times(tuples.inverse(jacobian), measured))
        for j in range(len(pose)):
            law = kp[j] * (target[j] - pose[j]) + kd[j] * lag[j] + efforts[i, j]
            effort = tuples.replaced(effort, j, law)
        torques, flags = motor_torques(limb, state, effort)
        if len(out) > STIFFNESS and not flags & BAD_COMMAND:
            speeds = motor_speeds(limb, jacobian, velocity)[0]
            kp, kd, torques, more = _split(limb, state, jacobian, (kp, kd), speeds, torques)
            write(out, STIFFNESS, i, kp)
            write(out, DAMPING, i, kd)
            flags |= more
        if flags & BAD_COMMAND:
            _fall_back(limb, state, out, i, for_motors(limb, fallback, i), BAD_COMMAND)
            continue
        forget_set_point(limb, state)
        angles = get(limb, state.target_angles)
        report(limb, out, i, target, angles, (speeds, torques), status | flags)
