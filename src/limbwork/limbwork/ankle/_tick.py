"""The kernels of `AnkleMap`. Row i of every array belongs to leg i modulo the number of legs."""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine
from limbwork.ankle._equations import Pair, closure, inverse, jacobian_at, times, transposed
from limbwork.ankle._limits import HALVINGS, limit_pose
from limbwork.ankle._memory import (
    NONE,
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
from limbwork.ankle._solve import angles_of, cranks_at, is_finite, pose_at, turn_of
from limbwork.ankle._status import BAD_COMMAND, MOTOR_SPEED, NO_POSE, NOT_READY, UNMEASURED

FASTEST_MOTOR = 1e3  # rad/s; a reading above this is garbage, and no torque may rest on it
CLOSE_ENOUGH = 1e-6  # of a step that a speed limit shortens


@inline
def _is_within_step(leg: Any, start: Pair, end: Pair, dt: float) -> bool:
    return bool(
        abs(end[0] - start[0]) / leg.a.max_speed <= dt
        and abs(end[1] - start[1]) / leg.b.max_speed <= dt
    )


@subroutine
def _advance(leg: Any, state: Any, wanted: Pair, dt: float) -> int:
    """Move the last command to the wanted pose, as far as the limits allow."""
    put(state.target, NONE)
    resumes = state.gap == 1.0 and state.news == 1.0 and is_finite(wanted)
    if resumes or (math.isnan(state.sent_pose[0]) and not math.isnan(state.pose[0])):
        put(state.sent_pose, get(state.pose))
        put(state.sent_angles, get(state.angles))
        state.gap = 0.0
    start, start_angles = get(state.sent_pose), get(state.sent_angles)
    pose, angles, status = limit_pose(leg, wanted)
    if status == BAD_COMMAND:
        state.gap = 1.0
        return status
    if min(leg.a.max_speed, leg.b.max_speed) < math.inf:
        if math.isnan(start[0]):
            return status | UNMEASURED
        if not _is_within_step(leg, start_angles, angles, dt):
            # The path is the straight one, kept legal. A measured start may itself be illegal:
            # its excess fades along the way, for dropping it at once would be a jump.
            status |= MOTOR_SPEED
            step, excess = moved(pose, -1.0, start), moved(start, -1.0, limit_pose(leg, start)[0])
            pose, angles, done, more = start, start_angles, 0.0, 1.0
            for _ in range(HALVINGS):
                more /= 2.0
                trial = limit_pose(leg, moved(start, done + more, step))[0]
                trial = moved(trial, 1.0 - done - more, excess)
                trial_angles = angles_of(cranks_at(leg, trial)[1])
                if _is_within_step(leg, start_angles, trial_angles, dt):
                    pose, angles, done = trial, trial_angles, done + more
                    if more < CLOSE_ENOUGH * done:
                        break
    put(state.sent_pose, pose)
    put(state.sent_angles, angles)
    state.news = 0.0
    return status


@inline
def _is_as_assembled(leg: Any, turn: Any, cranks: Any) -> bool:
    """Whether each crank is on the side of dead centre where it is at neutral."""
    is_a = closure(leg.a, turn, cranks[0], cranks[1])[3] * leg.a.branch < 0.0
    return bool(is_a and closure(leg.b, turn, cranks[2], cranks[3])[3] * leg.b.branch < 0.0)


@kernel
def observe(
    table: Any, states: Any, angles: Floats, velocities: Floats, efforts: Floats, out: Floats
) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        a, b = angles[i, 0] - leg.a.zero_offset, angles[i, 1] - leg.b.zero_offset
        speeds, torques = row(velocities, i), row(efforts, i)
        pose = velocity = effort = NONE
        # A reading that is a whole turn off does fit a pose, but commands would unwind that turn.
        if abs(a) < math.pi and abs(b) < math.pi:
            cranks = turn_of(a, b)
            pose, turn, _ = pose_at(leg, cranks, get(state.pose))
            if not _is_as_assembled(leg, turn, cranks):
                pose = NONE
            elif is_finite(speeds) or is_finite(torques):
                jacobian = jacobian_at(leg, turn, cranks)
                velocity = times(inverse(jacobian), speeds)
                effort = times(transposed(jacobian), torques)
        state.news = 1.0 if is_finite(pose) else 0.0
        if not is_finite(pose):
            state.gap = 1.0
            put(state.target, NONE)
        put(state.pose, pose)
        put(state.angles, (a, b))
        plausible = abs(speeds[0]) < FASTEST_MOTOR and abs(speeds[1]) < FASTEST_MOTOR
        put(state.speeds, speeds if plausible else NONE)
        velocity = velocity if is_finite(velocity) else NONE
        effort = effort if is_finite(effort) else NONE
        report(leg, out, i, pose, (a, b), (velocity, effort), 0 if is_finite(pose) else NO_POSE)


@kernel
def command(
    table: Any,
    states: Any,
    poses: Floats,
    velocities: Floats,
    efforts: Floats,
    dt: float,
    out: Floats,
) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        status = _advance(leg, state, row(poses, i), dt)
        pose, angles = get(state.sent_pose), get(state.sent_angles)
        velocity, effort = row(velocities, i), row(efforts, i)
        speeds = torques = ZERO
        if math.isnan(pose[0]):
            status |= NOT_READY
        elif status != BAD_COMMAND:
            # The velocity belongs to the wanted pose. At a limit it would only push past it.
            if status == 0 and is_finite(velocity):
                speeds, status = motor_speeds(leg, jacobian_of(leg, pose, angles), velocity)
            if is_finite(effort) and effort != ZERO:
                torques, flags = motor_torques(leg, state, effort)
                status |= flags
        report(leg, out, i, pose, angles, (speeds, torques), status)


@kernel
def command_effort(table: Any, states: Any, efforts: Floats, damping: float, out: Floats) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        torques, status = torques_or_damping(leg, state, row(efforts, i), damping)
        report_measured(leg, state, out, i, ZERO, torques, status)


@subroutine
def _overshoot(leg: Any, pose: Pair) -> tuple[float, int]:
    """How far a pose lies beyond its limit, and which that is."""
    legal, _, status = limit_pose(leg, pose)
    return math.hypot(pose[0] - legal[0], pose[1] - legal[1]), status


@kernel
def command_velocity(
    table: Any, states: Any, velocities: Floats, horizon: float, out: Floats
) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        pose, velocity = get(state.pose), row(velocities, i)
        speeds, status = ZERO, UNMEASURED | (0 if is_finite(velocity) else BAD_COMMAND)
        if is_finite(pose):
            jacobian = jacobian_of(leg, pose, get(state.angles))
            speeds, status = motor_speeds(leg, jacobian, velocity)
            velocity = times(inverse(jacobian), speeds)
            allowed = _overshoot(leg, pose)[0]
            ahead, limit = _overshoot(leg, moved(pose, horizon, velocity))
            if not ahead <= allowed:
                done, more = 0.0, min(1.0, math.pi / (horizon * math.hypot(*velocity)))
                for _ in range(HALVINGS):
                    more /= 2.0
                    trial = moved(pose, (done + more) * horizon, velocity)
                    ahead, reached = _overshoot(leg, trial)
                    if ahead <= allowed:
                        done += more
                    else:
                        limit = reached
                speeds, status = (done * speeds[0], done * speeds[1]), status | limit
        report_measured(leg, state, out, i, speeds, ZERO, status)
