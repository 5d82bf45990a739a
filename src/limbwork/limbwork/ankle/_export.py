"""An ankle as a mechanism like any other, and so as a C header."""

import numpy as np

from limbwork.ankle._check import check_ankle
from limbwork.ankle._leg import Leg, as_leg, unit
from limbwork.ankle._limits import CONE_ITERATIONS
from limbwork.mechanism import (
    Drive,
    End,
    Limits,
    Linkage,
    Loop,
    Mechanism,
    Step,
    Variable,
    as_point,
    write_c,
)

_ORIGIN = (0.0, 0.0, 0.0)
_PAST_THE_LIMITS = 0.1  # rad; a foot can be measured where it may not be sent


def c_header(leg: Leg, name: str) -> str:
    """The text of a C99 header with a leg's maps, and the clamp of `clamp_pose`.

    The joints are pitch and roll, and the motors a and b. It warns of whatever `check_ankle` finds
    wrong.

    Args:
        name: What each name in the header starts with: a C identifier.
    """
    own = as_leg(leg)._table[0]
    matter = leg._constants.motor_limits_matter
    travels = own["travels"] + own["offsets"][:, None] if matter else None
    cone = own["max_tilt"], CONE_ITERATIONS
    limits = Limits(own["ranges"], own["box"], travels, own["radii"], None, *cone)
    return write_c(as_mechanism(leg), name, limits, check_ankle(leg).problems)


def as_mechanism(leg: Leg) -> Mechanism:
    """The same linkage and drives, with the joints pitch and roll, and the motors a and b.

    It has none of the leg's limits on a pose: its ranges only say where to look for one.
    """
    own = as_leg(leg)._table[0]
    ranges = own["ranges"] + [-_PAST_THE_LIMITS, _PAST_THE_LIMITS]
    variables = [Variable(x, False, 0.0, *ranges[i]) for i, x in enumerate(("pitch", "roll"))]
    foot = (
        Step(0, False, as_point(unit("pitch_axis", leg.pitch_axis)), _ORIGIN),
        Step(1, False, as_point(unit("roll_axis", leg.roll_axis)), leg.roll_offset),
    )
    loops, drives = [], []
    for name, motor in (("a", leg.a), ("b", leg.b)):
        shaft = as_point(unit("shaft_axis", motor.shaft_axis))
        tip = End(motor.crank_tip, (Step(len(variables), False, shaft, motor.shaft_point),))
        anchor = End(as_point(np.add(leg.roll_offset, motor.foot_anchor)), foot)
        loops.append(Loop(f"rod {name}", None, tip, anchor, End((motor.rod_length, 0.0, 0.0))))
        variables.append(Variable(name, False, motor.sign * own[name]["neutral"]))
        most = motor.max_speed or np.inf, motor.max_torque or np.inf
        drives.append(Drive(motor.sign, motor.zero_offset, *most))
    linkage = Linkage(tuple(variables), tuple(loops), (0, 1), (2, 3))
    return Mechanism("ankle", linkage, tuple(drives))
