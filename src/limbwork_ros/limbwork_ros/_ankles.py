"""The parameters that give the ankle's two nodes their legs."""

import math

from limbwork.ankle import AnkleMap, Leg, check_ankle, is_roll_first, load_ankle, mirror_leg
from limbwork.errors import FileError, LimbworkError
from limbwork_ros._control_node import Limbs, Motor
from limbwork_ros._node import LimbNode

_SIDES = ("left", "right")


def declare_ankles(node: LimbNode) -> Limbs:
    """One or two ankles. A geometry that fails the check is refused."""
    left = node.parameter("geometry", "", "The left leg's geometry file.", required=True)
    right = node.parameter("right_geometry", "", "The right leg's; empty for the mirror image.")
    joint_names = node.parameter(
        "joint_names",
        [f"{side}_ankle_{joint}" for side in _SIDES for joint in ("pitch", "roll")],
        "Pitch and roll of the left leg, then of the right. Two names mean one leg.",
    )
    motor_names = node.parameter(
        "motor_names",
        [f"{side}_ankle_motor_{motor}" for side in _SIDES for motor in "ab"],
        "Motors a and b of each leg, likewise. Swapped names move the foot the wrong way.",
    )
    names = joint_names + motor_names
    if (len(joint_names), len(motor_names)) not in ((2, 2), (4, 4)):
        raise LimbworkError("joint_names and motor_names must both have 4 names, or both 2")
    if len(set(names)) < len(names) or not all(names):
        raise LimbworkError(f"joint_names and motor_names must all be different, not {names}")
    if right and len(names) == 4:
        raise LimbworkError("right_geometry is set, but the names are those of one leg only")
    legs = [_load_checked(left)]
    if len(names) == 8:
        legs.append(_load_checked(right) if right else mirror_leg(legs[0]))
    _check_joint_order(node, legs, joint_names, left, is_mirrored=len(legs) == 2 and not right)
    titles = [f"{side} ankle" for side in _SIDES] if len(legs) == 2 else ["ankle"]
    motors = [
        Motor(name, False, each.max_speed or math.inf, each.max_torque or math.inf)
        for name, each in zip(motor_names, (x for leg in legs for x in (leg.a, leg.b)), strict=True)
    ]
    return Limbs(AnkleMap(legs), titles, joint_names, motors)


def _check_joint_order(
    node: LimbNode, legs: list[Leg], joint_names: list[str], path: str, is_mirrored: bool
) -> None:
    for leg, first in zip(legs, joint_names[::2], strict=True):
        if is_roll_first(leg) and "pitch" in first.lower():
            problem = (
                f"this ankle is roll-first, since its pitch_axis is not along y, but {first} "
                "comes first in joint_names; name each leg's roll joint first"
            )
            # In a frame with other axes the names may be right, but then the mirror is not.
            if is_mirrored:
                raise FileError(path, f"{problem}, or if y is not left, give a right_geometry")
            node.get_logger().warning(problem)


def _load_checked(path: str) -> Leg:
    leg = load_ankle(path)
    if problems := check_ankle(leg).problems:
        raise FileError(path, ". Also, ".join(problems))
    return leg
