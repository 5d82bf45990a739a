"""Scaling a pose towards home until it is legal."""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import inline, kernel, subroutine, tuples
from limbwork.mechanism._control._geometry import (
    Values,
    angles_at,
    cone_towards,
    home_of,
    reach_towards,
)
from limbwork.mechanism._control._status import BAD_COMMAND, BOX, CONE, MOTOR_ANGLE, REACH

HALVINGS = 44
INSIDE = 1.0 - 1e-13  # keeps a limited pose legal in spite of rounding
ROUNDING = 1.0 - 1e-15  # lets a pose that lies exactly on the cone pass


@inline
def within_motor_limits(limb: Any, angles: Values) -> bool:
    within = True
    for i in range(len(angles)):
        within &= limb.travels[i, 0] <= angles[i] <= limb.travels[i, 1]
    return within


@inline
def _along(limb: Any, direction: Values, size: float) -> Values:
    """A pose on a ray. Adding home could round it out of the box."""
    pose = tuples.moved(home_of(limb), size, direction)
    for i in range(len(pose)):
        pose = tuples.replaced(pose, i, min(max(pose[i], limb.box[i, 0]), limb.box[i, 1]))
    return pose


@subroutine
def limit_pose(limb: Any, pose: Values) -> tuple[Values, Values, int]:
    """The legal pose, its angles, and the limit that it was scaled to."""
    if not tuples.is_finite(pose):
        return tuples.filled(pose, math.nan), tuples.filled(pose, math.nan), BAD_COMMAND
    home, status = home_of(limb), 0
    away = tuples.moved(pose, -1.0, home)
    size = tuples.largest(away)  # the Euclidean norm could overflow
    if size == 0.0:
        return pose, angles_at(limb, pose), status
    direction = tuples.divided(away, size)
    reach = reach_towards(limb, direction, size)
    if size > reach:
        size, status = reach, REACH
    for i in range(len(pose)):
        bound = min(max(pose[i], limb.box[i, 0]), limb.box[i, 1])
        if bound != pose[i]:
            allowed = (bound - home[i]) / direction[i]
            if allowed < size or not status:
                size, status = min(size, allowed), BOX
    cone = cone_towards(limb, direction, size)
    if size * ROUNDING > cone:
        size, status = cone, CONE
    if status:
        size *= INSIDE
        pose = _along(limb, direction, size)
    angles = angles_at(limb, pose)
    if within_motor_limits(limb, angles):
        return pose, angles, status
    legal, beyond = 0.0, angles
    for _ in range(HALVINGS):
        size /= 2.0
        angles = angles_at(limb, _along(limb, direction, legal + size))
        if within_motor_limits(limb, angles):
            legal += size
        else:
            beyond = angles
    pose = _along(limb, direction, legal * INSIDE)
    return pose, angles_at(limb, pose), MOTOR_ANGLE if tuples.is_finite(beyond) else REACH


@kernel
def limit_rows(table: Any, poses: Floats, out: Floats) -> None:
    """Each row of ``out`` is a legal pose, and then its status."""
    limb = table[0]
    for i in range(len(poses)):
        pose, _, status = limit_pose(limb, tuples.row(poses, i, home_of(limb)))
        tuples.put(out[i], pose)
        out[i, -1] = status
