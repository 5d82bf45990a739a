"""The kernels of `AnkleMap`. Row i of every array belongs to leg i modulo the number of legs."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine
from limbwork.ankle._equations import Matrix, Pair, closure, inverse, jacobian_at, times, transposed
from limbwork.ankle._limits import HALVINGS, INSIDE, limit_pose
from limbwork.ankle._solve import angles_of, cranks_at, is_finite, pose_at, turn_of
from limbwork.ankle._status import (
    BAD_COMMAND,
    MOTOR_SPEED,
    MOTOR_TORQUE,
    NO_POSE,
    NOT_READY,
    UNMEASURED,
)
from limbwork.ankle._table import record

_PAIR = (np.float64, (2,))
# The last measurement and the last command, as crank angles. NaN where there is none.
STATE = record("", pose=_PAIR, angles=_PAIR, speeds=_PAIR, sent_pose=_PAIR, sent_angles=_PAIR)
# Results are (5, rows, 2), in this order. Both columns of the last hold the status.
POSES, ANGLES, VELOCITIES, EFFORTS, STATUS = range(5)

FASTEST_MOTOR = 1e3  # rad/s; a reading above this is garbage, and no torque may rest on it

_NONE = (math.nan, math.nan)
_ZERO = (0.0, 0.0)


@inline
def _get(pair: Floats) -> Pair:
    return pair[0], pair[1]


@inline
def _row(rows: Floats, i: int) -> Pair:
    return rows[i, 0], rows[i, 1]


@inline
def _put(pair: Floats, values: Pair) -> None:
    pair[0], pair[1] = values


@inline
def _moved(start: Pair, scale: float, step: Pair) -> Pair:
    return start[0] + scale * step[0], start[1] + scale * step[1]


@inline
def _report(
    leg: Any, out: Floats, i: int, pose: Pair, angles: Pair, rates: tuple[Pair, Pair], status: int
) -> None:
    out[POSES, i, 0], out[POSES, i, 1] = pose
    out[ANGLES, i, 0] = angles[0] + leg.a.zero_offset
    out[ANGLES, i, 1] = angles[1] + leg.b.zero_offset
    out[VELOCITIES, i, 0], out[VELOCITIES, i, 1] = rates[0]
    out[EFFORTS, i, 0], out[EFFORTS, i, 1] = rates[1]
    out[STATUS, i, 0] = out[STATUS, i, 1] = status


@subroutine
def _jacobian(leg: Any, pose: Pair, angles: Pair) -> Matrix:
    return jacobian_at(leg, turn_of(pose[0], pose[1]), turn_of(angles[0], angles[1]))


@subroutine
def _bounded(matrix: Matrix, vector: Pair, bounds: Pair, flag: int) -> tuple[Pair, int]:
    """matrix · vector, scaled along itself to within ±bounds; zero if that is not finite."""
    size = max(abs(vector[0]), abs(vector[1]), 1.0)  # divided out, so nothing overflows
    a, b = times(matrix, (vector[0] / size, vector[1] / size))
    allowed = min(bounds[0] / abs(a), bounds[1] / abs(b))
    status = 0
    if size > allowed:
        size, status = allowed * INSIDE, flag
    if not is_finite((a * size, b * size)):
        return _ZERO, BAD_COMMAND
    return (a * size, b * size), status


@inline
def _motor_speeds(leg: Any, jacobian: Matrix, velocity: Pair) -> tuple[Pair, int]:
    return _bounded(jacobian, velocity, (leg.a.max_speed, leg.b.max_speed), MOTOR_SPEED)


@subroutine
def _motor_torques(leg: Any, state: Any, effort: Pair) -> tuple[Pair, int]:
    """Motor torques for joint torques, at the measured pose."""
    if math.isnan(state.pose[0]):
        return _ZERO, UNMEASURED | (0 if is_finite(effort) else BAD_COMMAND)
    matrix = transposed(inverse(_jacobian(leg, _get(state.pose), _get(state.angles))))
    return _bounded(matrix, effort, (leg.a.max_torque, leg.b.max_torque), MOTOR_TORQUE)


@subroutine
def _torques_or_damping(leg: Any, state: Any, effort: Pair, damping: float) -> tuple[Pair, int]:
    """Damping is per motor, so that it needs no pose and can only take energy out."""
    torques, status = _motor_torques(leg, state, effort)
    if status & (BAD_COMMAND | UNMEASURED):
        matrix, bounds = ((-damping, 0.0), (0.0, -damping)), (leg.a.max_torque, leg.b.max_torque)
        torques, limited = _bounded(matrix, _get(state.speeds), bounds, MOTOR_TORQUE)
        status |= limited & MOTOR_TORQUE
    return torques, status


@inline
def _is_within_step(leg: Any, start: Pair, end: Pair, dt: float) -> bool:
    return bool(
        abs(end[0] - start[0]) / leg.a.max_speed <= dt
        and abs(end[1] - start[1]) / leg.b.max_speed <= dt
    )


@subroutine
def _advance(leg: Any, state: Any, wanted: Pair, dt: float) -> int:
    """Move the last command to the wanted pose, as far as the limits allow."""
    if math.isnan(state.sent_pose[0]) and not math.isnan(state.pose[0]):
        _put(state.sent_pose, _get(state.pose))
        _put(state.sent_angles, _get(state.angles))
    start, start_angles = _get(state.sent_pose), _get(state.sent_angles)
    pose, angles, status = limit_pose(leg, wanted)
    if status == BAD_COMMAND:
        return status
    if min(leg.a.max_speed, leg.b.max_speed) < math.inf:
        if math.isnan(start[0]):
            return status | UNMEASURED
        if not _is_within_step(leg, start_angles, angles, dt):
            # The path is the straight one, kept legal. A measured start may itself be illegal:
            # its excess fades along the way, for dropping it at once would be a jump.
            status |= MOTOR_SPEED
            step, excess = _moved(pose, -1.0, start), _moved(start, -1.0, limit_pose(leg, start)[0])
            pose, angles, done, more = start, start_angles, 0.0, 1.0
            for _ in range(HALVINGS):
                more /= 2.0
                trial = limit_pose(leg, _moved(start, done + more, step))[0]
                trial = _moved(trial, 1.0 - done - more, excess)
                trial_angles = angles_of(cranks_at(leg, trial)[1])
                if _is_within_step(leg, start_angles, trial_angles, dt):
                    pose, angles, done = trial, trial_angles, done + more
                    if more < 1e-6 * done:
                        break
    _put(state.sent_pose, pose)
    _put(state.sent_angles, angles)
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
        speeds, torques = _row(velocities, i), _row(efforts, i)
        pose = velocity = effort = _NONE
        # A reading that is a whole turn off does fit a pose, but commands would unwind that turn.
        if abs(a) < math.pi and abs(b) < math.pi:
            cranks = turn_of(a, b)
            pose, turn, _ = pose_at(leg, cranks, _get(state.pose))
            if not _is_as_assembled(leg, turn, cranks):
                pose = _NONE
            elif is_finite(speeds) or is_finite(torques):
                jacobian = jacobian_at(leg, turn, cranks)
                velocity = times(inverse(jacobian), speeds)
                effort = times(transposed(jacobian), torques)
        _put(state.pose, pose)
        _put(state.angles, (a, b))
        plausible = abs(speeds[0]) < FASTEST_MOTOR and abs(speeds[1]) < FASTEST_MOTOR
        _put(state.speeds, speeds if plausible else _NONE)
        velocity = velocity if is_finite(velocity) else _NONE
        effort = effort if is_finite(effort) else _NONE
        _report(leg, out, i, pose, (a, b), (velocity, effort), 0 if is_finite(pose) else NO_POSE)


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
        status = _advance(leg, state, _row(poses, i), dt)
        pose, angles = _get(state.sent_pose), _get(state.sent_angles)
        velocity, effort = _row(velocities, i), _row(efforts, i)
        speeds = torques = _ZERO
        if math.isnan(pose[0]):
            status |= NOT_READY
        elif status != BAD_COMMAND:
            # The velocity belongs to the wanted pose. At a limit it would only push past it.
            if status == 0 and is_finite(velocity):
                speeds, status = _motor_speeds(leg, _jacobian(leg, pose, angles), velocity)
            if is_finite(effort) and effort != _ZERO:
                torques, flags = _motor_torques(leg, state, effort)
                status |= flags
        _report(leg, out, i, pose, angles, (speeds, torques), status)


@inline
def _report_measured(
    leg: Any, state: Any, out: Floats, i: int, speeds: Pair, torques: Pair, status: int
) -> None:
    """Report an output that has no pose of its own. The next pose starts from the measured one."""
    _put(state.sent_pose, _NONE)
    _put(state.sent_angles, _NONE)
    pose = _get(state.pose)
    angles = _get(state.angles) if is_finite(pose) else _NONE
    _report(leg, out, i, pose, angles, (speeds, torques), status)


@kernel
def command_effort(table: Any, states: Any, efforts: Floats, damping: float, out: Floats) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        torques, status = _torques_or_damping(leg, state, _row(efforts, i), damping)
        _report_measured(leg, state, out, i, _ZERO, torques, status)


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
        pose, velocity = _get(state.pose), _row(velocities, i)
        speeds, status = _ZERO, UNMEASURED | (0 if is_finite(velocity) else BAD_COMMAND)
        if is_finite(pose):
            jacobian = _jacobian(leg, pose, _get(state.angles))
            speeds, status = _motor_speeds(leg, jacobian, velocity)
            velocity = times(inverse(jacobian), speeds)
            allowed = _overshoot(leg, pose)[0]
            ahead, limit = _overshoot(leg, _moved(pose, horizon, velocity))
            if not ahead <= allowed:
                done, more = 0.0, min(1.0, math.pi / (horizon * math.hypot(*velocity)))
                for _ in range(HALVINGS):
                    more /= 2.0
                    trial = _moved(pose, (done + more) * horizon, velocity)
                    ahead, reached = _overshoot(leg, trial)
                    if ahead <= allowed:
                        done += more
                    else:
                        limit = reached
                speeds, status = (done * speeds[0], done * speeds[1]), status | limit
        _report_measured(leg, state, out, i, speeds, _ZERO, status)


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
    out: Floats,
) -> None:
    for i in range(len(states)):
        leg, state = table[i % len(table)], states[i]
        pose, kp, kd = _get(state.pose), _row(stiffness, i), _row(damping, i)
        wanted, effort = _row(velocities, i), _NONE
        status = _advance(leg, state, _row(poses, i), dt)
        if not (is_finite(wanted) and is_finite(kp) and is_finite(kd) and min(*kp, *kd) >= 0.0):
            status |= BAD_COMMAND
        if not is_finite(pose) or not (kd == _ZERO or is_finite(_get(state.speeds))):
            status |= UNMEASURED
        if not status & (BAD_COMMAND | UNMEASURED):
            lag = _ZERO
            if kd != _ZERO:
                jacobian = _jacobian(leg, pose, _get(state.angles))
                speeds = _ZERO
                if status == 0:
                    speeds, status = _motor_speeds(leg, jacobian, wanted)
                lag = times(inverse(jacobian), _moved(speeds, -1.0, _get(state.speeds)))
            error = _moved(_get(state.sent_pose), -1.0, pose)
            effort = (
                kp[0] * error[0] + kd[0] * lag[0] + efforts[i, 0],
                kp[1] * error[1] + kd[1] * lag[1] + efforts[i, 1],
            )
            status |= 0 if is_finite(effort) else BAD_COMMAND
        failed = status & (BAD_COMMAND | UNMEASURED)
        torques, flags = _torques_or_damping(leg, state, _NONE if failed else effort, fallback)
        status |= flags & MOTOR_TORQUE if failed else flags
        if status & (BAD_COMMAND | UNMEASURED):
            _report_measured(leg, state, out, i, _ZERO, torques, status)
        else:
            sent_pose, sent_angles = _get(state.sent_pose), _get(state.sent_angles)
            _report(leg, out, i, sent_pose, sent_angles, (_ZERO, torques), status)
