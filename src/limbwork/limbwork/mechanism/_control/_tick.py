"""The kernels of a map. Row i of every array belongs to limb i modulo the number of limbs."""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine, tuples
from limbwork.mechanism._control._geometry import Values, angles_at, jacobian_of, measure
from limbwork.mechanism._control._limits import HALVINGS, limit_pose
from limbwork.mechanism._control._memory import (
    all_of,
    damping_torques,
    for_motors,
    get,
    motor_speeds,
    motor_torques,
    report,
    report_measured,
    row,
)
from limbwork.mechanism._control._status import (
    BAD_COMMAND,
    MOTOR_SPEED,
    NO_POSE,
    NOT_READY,
    UNMEASURED,
)

FASTEST_MOTOR = 1e3  # rad/s; a reading above this is garbage, and no torque may rest on it
CLOSE_ENOUGH = 1e-6  # of a step that a speed limit shortens


@inline
def _is_within_step(limb: Any, start: Values, end: Values, dt: float) -> bool:
    within = True
    for i in range(len(start)):
        within &= abs(end[i] - start[i]) / limb.max_speeds[i] <= dt
    return within


@subroutine
def _advance(limb: Any, state: Any, wanted: Values, dt: float) -> int:
    """Move the last command to the wanted pose, as far as the limits allow."""
    tuples.put(state.target, all_of(limb, math.nan))
    resumes = state.gap == 1.0 and state.news == 1.0 and tuples.is_finite(wanted)
    if resumes or (math.isnan(state.sent_pose[0]) and not math.isnan(state.pose[0])):
        tuples.put(state.sent_pose, get(limb, state.pose))
        tuples.put(state.sent_angles, get(limb, state.angles))
        state.gap = 0.0
    start, start_angles = get(limb, state.sent_pose), get(limb, state.sent_angles)
    pose, angles, status = limit_pose(limb, wanted)
    if status == BAD_COMMAND:
        state.gap = 1.0
        return status
    if min(get(limb, limb.max_speeds)) < math.inf:
        if math.isnan(start[0]):
            return status | UNMEASURED
        if not _is_within_step(limb, start_angles, angles, dt):
            # The path is the straight one, kept legal. A measured start may itself be illegal:
            # its excess fades along the way, for dropping it at once would be a jump.
            status |= MOTOR_SPEED
            step = tuples.moved(pose, -1.0, start)
            excess = tuples.moved(start, -1.0, limit_pose(limb, start)[0])
            pose, angles, done, more = start, start_angles, 0.0, 1.0
            for _ in range(HALVINGS):
                more /= 2.0
                trial, trial_angles, _ = limit_pose(limb, tuples.moved(start, done + more, step))
                if not tuples.is_zero(excess):
                    trial = tuples.moved(trial, 1.0 - done - more, excess)
                    trial_angles = angles_at(limb, trial)
                if _is_within_step(limb, start_angles, trial_angles, dt):
                    pose, angles, done = trial, trial_angles, done + more
                    if more < CLOSE_ENOUGH * done:
                        break
    tuples.put(state.sent_pose, pose)
    tuples.put(state.sent_angles, angles)
    state.news = 0.0
    return status


@kernel
def observe(
    table: Any, states: Any, angles: Floats, velocities: Floats, efforts: Floats, out: Floats
) -> None:
    for i in range(len(states)):
        limb, state = table[i % len(table)], states[i]
        read = tuples.moved(row(limb, angles, i), -1.0, get(limb, limb.offsets))
        speeds, torques = row(limb, velocities, i), row(limb, efforts, i)
        velocity = effort = none = all_of(limb, math.nan)
        has_rates = tuples.is_finite(speeds) or tuples.is_finite(torques)
        pose, jacobian = measure(limb, read, get(limb, state.pose), has_rates)
        found = tuples.is_finite(pose)
        if found and has_rates:
            velocity = tuples.times(tuples.inverse(jacobian), speeds)
            effort = tuples.times(tuples.transposed(jacobian), torques)
        state.news = 1.0 if found else 0.0
        if not found:
            state.gap = 1.0
            tuples.put(state.target, none)
        tuples.put(state.pose, pose)
        tuples.put(state.angles, read)
        plausible = tuples.is_finite(speeds) and tuples.largest(speeds) < FASTEST_MOTOR
        tuples.put(state.speeds, speeds if plausible else none)
        velocity = velocity if tuples.is_finite(velocity) else none
        effort = effort if tuples.is_finite(effort) else none
        report(limb, out, i, pose, read, (velocity, effort), 0 if found else NO_POSE)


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
        limb, state = table[i % len(table)], states[i]
        status = _advance(limb, state, row(limb, poses, i), dt)
        pose, angles = get(limb, state.sent_pose), get(limb, state.sent_angles)
        velocity, effort = row(limb, velocities, i), row(limb, efforts, i)
        speeds = torques = all_of(limb, 0.0)
        if math.isnan(pose[0]):
            status |= NOT_READY
        elif status != BAD_COMMAND:
            # The velocity belongs to the wanted pose. At a limit it would only push past it.
            if status == 0 and tuples.is_finite(velocity):
                speeds, status = motor_speeds(limb, jacobian_of(limb, pose, angles), velocity)
            if tuples.is_finite(effort) and not tuples.is_zero(effort):
                torques, flags = motor_torques(limb, state, effort)
                status |= flags
        report(limb, out, i, pose, angles, (speeds, torques), status)


@kernel
def command_effort(table: Any, states: Any, efforts: Floats, fallback: Any, out: Floats) -> None:
    for i in range(len(states)):
        limb, state = table[i % len(table)], states[i]
        torques, status = motor_torques(limb, state, row(limb, efforts, i))
        if status & (BAD_COMMAND | UNMEASURED):
            torques, flags = damping_torques(limb, state, for_motors(limb, fallback, i))
            status |= flags
        report_measured(limb, state, out, i, all_of(limb, 0.0), torques, status)


@subroutine
def _overshoot(limb: Any, pose: Values) -> tuple[float, int]:
    """How far a pose lies beyond its limit, and which that is."""
    legal, _, status = limit_pose(limb, pose)
    return tuples.length(tuples.moved(pose, -1.0, legal)), status


@kernel
def command_velocity(
    table: Any, states: Any, velocities: Floats, horizon: float, out: Floats
) -> None:
    for i in range(len(states)):
        limb, state = table[i % len(table)], states[i]
        pose, velocity = get(limb, state.pose), row(limb, velocities, i)
        speeds = zero = all_of(limb, 0.0)
        status = UNMEASURED | (0 if tuples.is_finite(velocity) else BAD_COMMAND)
        if tuples.is_finite(pose):
            jacobian = jacobian_of(limb, pose, get(limb, state.angles))
            speeds, status = motor_speeds(limb, jacobian, velocity)
            velocity = tuples.times(tuples.inverse(jacobian), speeds)
            allowed = _overshoot(limb, pose)[0]
            ahead, limit = _overshoot(limb, tuples.moved(pose, horizon, velocity))
            if not ahead <= allowed:
                done, more = 0.0, min(1.0, math.pi / (horizon * tuples.length(velocity)))
                for _ in range(HALVINGS):
                    more /= 2.0
                    trial = tuples.moved(pose, (done + more) * horizon, velocity)
                    ahead, reached = _overshoot(limb, trial)
                    if ahead <= allowed:
                        done += more
                    else:
                        limit = reached
                speeds, status = tuples.scaled(speeds, done), status | limit
        report_measured(limb, state, out, i, speeds, zero, status)
