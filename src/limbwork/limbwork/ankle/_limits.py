"""The ankle's geometry as the shared limits and control kernels ask for it: see `METHODS`."""

import math
from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import inline
from limbwork.ankle._equations import Matrix, Pair, closure, cone_step, jacobian_at, newton_step
from limbwork.ankle._solve import angles_of, cranks_at, pose_at, turn_of, turned
from limbwork.mechanism import control

DIRECTIONS = 720
FARTHEST = 1.5  # rad from neutral
MARCH = 0.01  # rad between samples along a ray
LEAST_GRIP = 0.1
WIDEST_CRANK = 3.0  # rad; clear of the wrap at π
STEEPEST_EDGE = 8.0  # d ln(radius) / d(direction)
CONE_ITERATIONS = 8

_NONE = (math.nan, math.nan)


def survey_reach(table: Any) -> Floats:
    """How far the linkage can go in each direction, from +pitch to +roll."""
    growth, index = math.exp(STEEPEST_EDGE * math.tau / DIRECTIONS), np.arange(DIRECTIONS)
    around = math.tau * index / DIRECTIONS
    rays, ends = np.stack([np.cos(around), np.sin(around)], -1), np.full(DIRECTIONS, FARTHEST)
    radii, shared = control.march(table, rays, ends, MARCH, 1e-9, growth)
    return control.smoothed(radii, shared, (index[:, None] + [-1, 0, 1]) % DIRECTIONS, growth)


def _home_of(leg: Any) -> Pair:
    return 0.0, 0.0


def _angles_at(leg: Any, pose: Any) -> Pair:
    return angles_of(cranks_at(leg, pose)[1])


def _jacobian_of(leg: Any, pose: Pair, angles: Pair) -> Matrix:
    return jacobian_at(leg, turn_of(pose[0], pose[1]), turn_of(angles[0], angles[1]))


@inline
def _is_as_assembled(leg: Any, turn: Any, cranks: Any) -> bool:
    """Whether each crank is on the side of dead centre where it is at neutral."""
    is_a = closure(leg.a, turn, cranks[0], cranks[1])[3] * leg.a.branch < 0.0
    return bool(is_a and closure(leg.b, turn, cranks[2], cranks[3])[3] * leg.b.branch < 0.0)


def _measure(leg: Any, angles: Pair, guess: Pair, rates: bool) -> tuple[Pair, Matrix]:
    # A reading that is a whole turn off does fit a pose, but commands would unwind that turn.
    if abs(angles[0]) < math.pi and abs(angles[1]) < math.pi:
        cranks = turn_of(angles[0], angles[1])
        pose, turn, _ = pose_at(leg, cranks, guess)
        if _is_as_assembled(leg, turn, cranks):
            return pose, jacobian_at(leg, turn, cranks) if rates else (_NONE, _NONE)
    return _NONE, (_NONE, _NONE)


def _inspect(leg: Any, pose: Pair) -> tuple[bool, Pair, Matrix]:
    turn, cranks, ratio = cranks_at(leg, pose)
    a, b = angles_of(cranks)
    grip = newton_step(leg, turn, cranks)[2]
    clear = ratio <= leg.max_reach**2 and grip >= LEAST_GRIP and max(abs(a), abs(b)) <= WIDEST_CRANK
    return clear, (a, b), jacobian_at(leg, turn, cranks)


def _reach_towards(leg: Any, direction: Pair, size: float) -> float:
    norm = math.sqrt(direction[0] ** 2 + direction[1] ** 2)
    if size * norm <= leg.least_radius:
        return size
    place = math.atan2(direction[1], direction[0]) * (DIRECTIONS / math.tau) + DIRECTIONS
    index = int(place)
    first, second = leg.radii[index % DIRECTIONS], leg.radii[(index + 1) % DIRECTIONS]
    return float(first + (place - index) * (second - first)) / norm


def _cone_towards(leg: Any, direction: Pair, size: float) -> float:
    norm = math.sqrt(direction[0] ** 2 + direction[1] ** 2)
    if size * norm <= leg.max_tilt:  # the tilt is never more than the norm
        return size
    size = leg.max_tilt / norm
    turn = turn_of(size * direction[0], size * direction[1])
    for _ in range(CONE_ITERATIONS):
        step = cone_step(leg, turn, direction)
        size += step
        if abs(step) < 1e-8 * size:
            break
        pose = size * direction[0], size * direction[1]
        turn = turned(pose, turn, (step * direction[0], step * direction[1]))
    return float(size)


METHODS: dict[str, Any] = {
    "home_of": _home_of,
    "angles_at": _angles_at,
    "jacobian_of": _jacobian_of,
    "measure": _measure,
    "inspect": _inspect,
    "reach_towards": _reach_towards,
    "cone_towards": _cone_towards,
}
