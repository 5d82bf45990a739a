"""One pose to crank angles in closed form, and back by Newton's method.

Crank angles here are motor angles less their zero offsets.
"""

import math
from typing import Any

from limbwork._kernels import inline, subroutine
from limbwork.ankle._equations import Pair, Turn, coefficients, newton_step

MAX_ITERATIONS = 30
LONGEST_STEP = 0.4  # rad; a longer one could land in another assembly of the linkage
WARM_STEP = 0.15  # rad; a guess that is further off than this is dropped
LAST_STEP = 1e-8  # rad; convergence is quadratic, so about 1e-16 is left after it
SMALL_STEP = 0.04  # rad; below it, four terms of the sine's series are exact
LEAST_MEASURED_GRIP = 0.02
NEUTRAL = (1.0, 0.0, 1.0, 0.0)  # the neutral pose's turn


@inline
def turn_of(first: float, second: float) -> Turn:
    return math.cos(first), math.sin(first), math.cos(second), math.sin(second)


@inline
def crank_at(motor: Any, turn: Turn, branch: float) -> tuple[float, float, float]:
    """cos θ, sin θ and the squared reach ratio. Beyond reach, the crank stays at dead centre."""
    a, b, k = coefficients(motor, turn)
    scale = 1.0 / (a * a + b * b)
    ratio = k * k * scale
    if ratio > 1.0:
        scale = math.copysign(math.sqrt(scale), k)
        return a * scale, b * scale, ratio
    side = branch * math.sqrt(abs(a * a + b * b - k * k))
    return (a * k - b * side) * scale, (b * k + a * side) * scale, ratio


@subroutine
def cranks_at(leg: Any, pose: Pair) -> tuple[Turn, Turn, float]:
    """The pose's turn, the cranks' turn as assembled, and the worse squared reach ratio."""
    turn = turn_of(pose[0], pose[1])
    cos_a, sin_a, ratio_a = crank_at(leg.a, turn, leg.a.branch)
    cos_b, sin_b, ratio_b = crank_at(leg.b, turn, leg.b.branch)
    return turn, (cos_a, sin_a, cos_b, sin_b), max(ratio_a, ratio_b)


@inline
def angles_of(cranks: Turn) -> Pair:
    return math.atan2(cranks[1], cranks[0]), math.atan2(cranks[3], cranks[2])


@inline
def _turned(angle: float, cos: float, sin: float, step: float) -> Pair:
    """The cosine and sine of ``angle``, from their values one ``step`` before."""
    if abs(step) > SMALL_STEP:
        return math.cos(angle), math.sin(angle)
    square = step * step
    versine = square * (1 / 2 - square * (1 / 24 - square * (1 / 720 - square * (1 / 40320))))
    sine = step * (1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040))))
    return cos - (cos * versine + sin * sine), sin - (sin * versine - cos * sine)


@inline
def turned(pose: Pair, turn: Turn, step: Pair) -> Turn:
    """`turn_of` a pose that has just moved by ``step``; quicker where that is small."""
    return _turned(pose[0], turn[0], turn[1], step[0]) + _turned(pose[1], turn[2], turn[3], step[1])


@subroutine
def pose_at(leg: Any, cranks: Turn, guess: Pair) -> tuple[Pair, Turn, int]:
    """The pose that closes both rods, or NaN; its turn; and the number of steps taken.

    A guess only saves steps: one that is far off or leads nowhere gives way to the neutral pose.
    """
    warm = abs(guess[0]) < math.pi / 2 and abs(guess[1]) < math.pi / 2
    pitch, roll = guess if warm else (0.0, 0.0)
    turn, steps = turn_of(pitch, roll), 0
    while steps < MAX_ITERATIONS:
        step_pitch, step_roll, grip = newton_step(leg, turn, cranks)
        size = max(abs(step_pitch), abs(step_roll))
        steps += 1
        if warm and not (size < WARM_STEP and grip > LEAST_MEASURED_GRIP):
            warm, pitch, roll, turn = False, 0.0, 0.0, NEUTRAL
            continue
        if size > LONGEST_STEP:
            step_pitch = step_pitch * LONGEST_STEP / size
            step_roll = step_roll * LONGEST_STEP / size
        pitch, roll = pitch + step_pitch, roll + step_roll
        turn = turned((pitch, roll), turn, (step_pitch, step_roll))
        if not size > LAST_STEP:
            if grip > LEAST_MEASURED_GRIP and abs(pitch) < math.pi / 2 and abs(roll) < math.pi / 2:
                return (pitch, roll), turn, steps
            break
    return (math.nan, math.nan), turn, steps
