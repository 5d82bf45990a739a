"""The stateless mappings: for one pose, and for flat arrays of them.

``table`` holds one leg. Results of the array forms go into the rows of ``out``.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel
from limbwork.ankle._equations import Matrix, Turn, coefficients, jacobian_at
from limbwork.ankle._solve import crank_at, cranks_at, pose_at, turn_of
from limbwork.mechanism import control

# How far past dead centre a previous angle must be to mean the other branch. Dead centre moves
# with the pose, so "the nearest root" alone would flip after a step away from full reach.
PAST_DEAD_CENTRE = math.sin(math.radians(25.0))


@inline
def _motor_angle(motor: Any, turn: Turn, previous: float) -> tuple[float, float]:
    branch = motor.branch
    previous -= motor.zero_offset
    if math.isfinite(previous):
        a, b, _ = coefficients(motor, turn)
        side = branch * (a * math.sin(previous) - b * math.cos(previous))
        if side < -PAST_DEAD_CENTRE * math.sqrt(a * a + b * b):
            branch = -branch
    cos, sin, ratio = crank_at(motor, turn, branch)
    return math.atan2(sin, cos) + motor.zero_offset, ratio


@kernel
def clamp_one(table: Any, pitch: float, roll: float) -> tuple[float, float, bool]:
    pose, _, status = control.limit_pose(table[0], (pitch, roll))
    return pose[0], pose[1], status != 0


@kernel
def clamp_many(table: Any, pitch: Floats, roll: Floats, out: Floats) -> None:
    for i in range(len(pitch)):
        pose, _, status = control.limit_pose(table[0], (pitch[i], roll[i]))
        out[0, i], out[1, i], out[2, i] = pose[0], pose[1], status


@kernel
def to_motor_one(
    table: Any, pitch: float, roll: float, previous_a: float, previous_b: float
) -> tuple[float, float, bool]:
    """Both motor angles, and whether the pose is out of reach."""
    turn = turn_of(pitch, roll)
    a, ratio_a = _motor_angle(table[0].a, turn, previous_a)
    b, ratio_b = _motor_angle(table[0].b, turn, previous_b)
    return a, b, ratio_a > 1.0 or ratio_b > 1.0


@kernel
def to_motor_many(
    table: Any, pitch: Floats, roll: Floats, previous_a: Floats, previous_b: Floats, out: Floats
) -> None:
    for i in range(len(pitch)):
        out[0, i], out[1, i], out[2, i] = to_motor_one(
            table, pitch[i], roll[i], previous_a[i], previous_b[i]
        )


@kernel
def to_joint_one(
    table: Any, a: float, b: float, pitch: float, roll: float
) -> tuple[float, float, bool, int]:
    """The pose, whether there is one, and the number of Newton steps."""
    leg = table[0]
    cranks = turn_of(a - leg.a.zero_offset, b - leg.b.zero_offset)
    pose, _, steps = pose_at(leg, cranks, (pitch, roll))
    return pose[0], pose[1], not math.isnan(pose[0]), steps


@kernel
def to_joint_many(
    table: Any, a: Floats, b: Floats, pitch: Floats, roll: Floats, out: Floats
) -> None:
    for i in range(len(a)):
        out[0, i], out[1, i], out[2, i], out[3, i] = to_joint_one(
            table, a[i], b[i], pitch[i], roll[i]
        )


@kernel
def jacobian_one(table: Any, pitch: float, roll: float) -> Matrix:
    turn, cranks, ratio = cranks_at(table[0], (pitch, roll))
    if not ratio < 1.0:
        return (math.nan, math.nan), (math.nan, math.nan)
    return jacobian_at(table[0], turn, cranks)


@kernel
def jacobian_many(table: Any, pitch: Floats, roll: Floats, out: Floats) -> None:
    for i in range(len(pitch)):
        (out[0, i], out[1, i]), (out[2, i], out[3, i]) = jacobian_one(table, pitch[i], roll[i])
