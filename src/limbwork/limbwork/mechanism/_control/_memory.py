"""What a map remembers of each limb, and the steps that its kernels share."""

import math
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import overload

from limbwork._core import Floats
from limbwork._kernels import borrowing, inline, subroutine, tuples
from limbwork.mechanism._control._geometry import Values, home_of, jacobian_of, record
from limbwork.mechanism._control._limits import INSIDE
from limbwork.mechanism._control._status import BAD_COMMAND, MOTOR_SPEED, MOTOR_TORQUE, UNMEASURED

COMMANDS = ["sent_pose", "sent_angles", "target"]
# Results are (5, rows, width), in this order, or 7 with gains. Every column holds the status.
POSES, ANGLES, VELOCITIES, EFFORTS, STATUS, STIFFNESS, DAMPING = range(7)


def state_type(width: int) -> np.dtype[Any]:
    """Angles are less their offsets, and NaN is "none" or "no"."""
    each = (np.float64, (width,))
    return record(
        # 1 from a missing command or measurement until the set-point restarts from the limb; and
        # 1 while the measurement is newer than the set-point.
        "gap news",
        pose=each,  # the last measurement
        angles=each,
        speeds=each,
        sent_pose=each,  # the last position command
        sent_angles=each,
        target=each,  # the last PD target, and the legal angles that stand for it
        target_angles=each,
    )


@inline
def all_of(limb: Any, value: float) -> Values:
    return tuples.filled(home_of(limb), value)


@borrowing
def get(limb: Any, values: Floats) -> Values:
    return tuples.read(values, home_of(limb))


@borrowing
def row(limb: Any, rows: Floats, i: int) -> Values:
    return tuples.row(rows, i, home_of(limb))


def _same(limb: Any, given: Any, i: int) -> Values:
    return all_of(limb, given)


def _own(limb: Any, given: Any, i: int) -> Values:
    return row(limb, given, i % len(given))


def for_motors(limb: Any, given: Any, i: int) -> Values:
    """The values for row ``i``, of one number for all motors or of an array (limbs, width)."""
    return (_own if isinstance(given, np.ndarray) else _same)(limb, given, i)


@overload(for_motors, strict=False)
def _for_motors(limb: Any, given: Any, i: Any) -> Any:
    return _own if isinstance(given, types.Array) else _same


@borrowing
def write(out: Floats, field: int, i: int, values: Values) -> None:
    for j in range(len(values)):
        out[field, i, j] = values[j]


@borrowing
def report(
    limb: Any, out: Floats, i: int, pose: Values, angles: Values, rates: Any, status: int
) -> None:
    for j in range(len(pose)):
        out[POSES, i, j], out[ANGLES, i, j] = pose[j], angles[j] + limb.offsets[j]
        out[VELOCITIES, i, j], out[EFFORTS, i, j] = rates[0][j], rates[1][j]
        out[STATUS, i, j] = status


@inline
def _bounded(values: Values, size: float, bounds: Values, flag: int) -> tuple[Values, int]:
    """size · values, scaled along itself to within ±bounds; zero if that is not finite."""
    allowed, status = math.inf, 0
    for i in range(len(values)):
        allowed = min(allowed, bounds[i] / abs(values[i]))
    if size > allowed:
        size, status = allowed * INSIDE, flag
    values = tuples.scaled(values, size)
    if not tuples.is_finite(values):
        return tuples.filled(values, 0.0), BAD_COMMAND
    return values, status


@subroutine
def _mapped(matrix: Any, vector: Values, bounds: Values, flag: int) -> tuple[Values, int]:
    size = max(tuples.largest(vector), 1.0)  # divided out, so nothing overflows
    return _bounded(tuples.times(matrix, tuples.divided(vector, size)), size, bounds, flag)


@inline
def motor_speeds(limb: Any, jacobian: Any, velocity: Values) -> tuple[Values, int]:
    return _mapped(jacobian, velocity, get(limb, limb.max_speeds), MOTOR_SPEED)


@subroutine
def motor_torques(limb: Any, state: Any, effort: Values) -> tuple[Values, int]:
    """Motor torques for joint torques, at the measured pose."""
    if math.isnan(state.pose[0]):
        return all_of(limb, 0.0), UNMEASURED | (0 if tuples.is_finite(effort) else BAD_COMMAND)
    jacobian = jacobian_of(limb, get(limb, state.pose), get(limb, state.angles))
    matrix = tuples.transposed(tuples.inverse(jacobian))
    return _mapped(matrix, effort, get(limb, limb.max_torques), MOTOR_TORQUE)


@subroutine
def damping_torques(limb: Any, state: Any, damping: Values) -> tuple[Values, int]:
    """Damping is per motor, so that it needs no pose and can only take energy out."""
    torques = get(limb, state.speeds)
    size = max(tuples.largest(torques), 1.0)
    for i in range(len(torques)):
        torques = tuples.replaced(torques, i, -damping[i] * (torques[i] / size))
    torques, status = _bounded(torques, size, get(limb, limb.max_torques), MOTOR_TORQUE)
    return torques, status & MOTOR_TORQUE


@inline
def forget_set_point(limb: Any, state: Any) -> None:
    tuples.put(state.sent_pose, all_of(limb, math.nan))
    tuples.put(state.sent_angles, all_of(limb, math.nan))


@borrowing
def report_measured(
    limb: Any, state: Any, out: Floats, i: int, speeds: Values, torques: Values, status: int
) -> None:
    """Report an output that has no pose of its own. The next pose starts from the measured one."""
    forget_set_point(limb, state)
    tuples.put(state.target, all_of(limb, math.nan))
    pose = get(limb, state.pose)
    angles = get(limb, state.angles) if tuples.is_finite(pose) else all_of(limb, math.nan)
    report(limb, out, i, pose, angles, (speeds, torques), status)
