"""What an `AnkleMap` remembers of each leg, and the steps that its kernels share."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import inline, subroutine
from limbwork.ankle._equations import Matrix, Pair, inverse, jacobian_at, times, transposed
from limbwork.ankle._limits import INSIDE
from limbwork.ankle._solve import is_finite, turn_of
from limbwork.ankle._status import BAD_COMMAND, MOTOR_SPEED, MOTOR_TORQUE, UNMEASURED
from limbwork.ankle._table import record

_PAIR = (np.float64, (2,))
# Angles are the cranks', and NaN is "none" or "no".
STATE = record(
    # 1 from a missing command or measurement until the set-point restarts from the foot; and
    # 1 while the measurement is newer than the set-point.
    "gap news",
    pose=_PAIR,  # the last measurement
    angles=_PAIR,
    speeds=_PAIR,
    sent_pose=_PAIR,  # the last position command
    sent_angles=_PAIR,
    target=_PAIR,  # the last PD target, and the legal angles that stand for it
    target_angles=_PAIR,
)
COMMANDS = ["sent_pose", "sent_angles", "target"]
# Results are (5, rows, 2), in this order, or (7, rows, 2) with gains. Both columns hold the status.
POSES, ANGLES, VELOCITIES, EFFORTS, STATUS, STIFFNESS, DAMPING = range(7)

NONE = (math.nan, math.nan)
ZERO = (0.0, 0.0)


@inline
def get(pair: Floats) -> Pair:
    return pair[0], pair[1]


@inline
def row(rows: Floats, i: int) -> Pair:
    return rows[i, 0], rows[i, 1]


@inline
def put(pair: Floats, values: Pair) -> None:
    pair[0], pair[1] = values


@inline
def moved(start: Pair, scale: float, step: Pair) -> Pair:
    return start[0] + scale * step[0], start[1] + scale * step[1]


@inline
def report(
    leg: Any, out: Floats, i: int, pose: Pair, angles: Pair, rates: tuple[Pair, Pair], status: int
) -> None:
    out[POSES, i, 0], out[POSES, i, 1] = pose
    out[ANGLES, i, 0] = angles[0] + leg.a.zero_offset
    out[ANGLES, i, 1] = angles[1] + leg.b.zero_offset
    out[VELOCITIES, i, 0], out[VELOCITIES, i, 1] = rates[0]
    out[EFFORTS, i, 0], out[EFFORTS, i, 1] = rates[1]
    out[STATUS, i, 0] = out[STATUS, i, 1] = status


@subroutine
def jacobian_of(leg: Any, pose: Pair, angles: Pair) -> Matrix:
    return jacobian_at(leg, turn_of(pose[0], pose[1]), turn_of(angles[0], angles[1]))


@subroutine
def bounded(matrix: Matrix, vector: Pair, bounds: Pair, flag: int) -> tuple[Pair, int]:
    """matrix · vector, scaled along itself to within ±bounds; zero if that is not finite."""
    size = max(abs(vector[0]), abs(vector[1]), 1.0)  # divided out, so nothing overflows
    a, b = times(matrix, (vector[0] / size, vector[1] / size))
    allowed = min(bounds[0] / abs(a), bounds[1] / abs(b))
    status = 0
    if size > allowed:
        size, status = allowed * INSIDE, flag
    if not is_finite((a * size, b * size)):
        return ZERO, BAD_COMMAND
    return (a * size, b * size), status


@inline
def motor_speeds(leg: Any, jacobian: Matrix, velocity: Pair) -> tuple[Pair, int]:
    return bounded(jacobian, velocity, (leg.a.max_speed, leg.b.max_speed), MOTOR_SPEED)


@subroutine
def motor_torques(leg: Any, state: Any, effort: Pair) -> tuple[Pair, int]:
    """Motor torques for joint torques, at the measured pose."""
    if math.isnan(state.pose[0]):
        return ZERO, UNMEASURED | (0 if is_finite(effort) else BAD_COMMAND)
    matrix = transposed(inverse(jacobian_of(leg, get(state.pose), get(state.angles))))
    return bounded(matrix, effort, (leg.a.max_torque, leg.b.max_torque), MOTOR_TORQUE)


@subroutine
def torques_or_damping(leg: Any, state: Any, effort: Pair, damping: float) -> tuple[Pair, int]:
    """Damping is per motor, so that it needs no pose and can only take energy out."""
    torques, status = motor_torques(leg, state, effort)
    if status & (BAD_COMMAND | UNMEASURED):
        matrix, bounds = ((-damping, 0.0), (0.0, -damping)), (leg.a.max_torque, leg.b.max_torque)
        torques, limited = bounded(matrix, get(state.speeds), bounds, MOTOR_TORQUE)
        status |= limited & MOTOR_TORQUE
    return torques, status


@inline
def report_measured(
    leg: Any, state: Any, out: Floats, i: int, speeds: Pair, torques: Pair, status: int
) -> None:
    """Report an output that has no pose of its own. The next pose starts from the measured one."""
    put(state.sent_pose, NONE)
    put(state.sent_angles, NONE)
    put(state.target, NONE)
    pose = get(state.pose)
    angles = get(state.angles) if is_finite(pose) else NONE
    report(leg, out, i, pose, angles, (speeds, torques), status)
