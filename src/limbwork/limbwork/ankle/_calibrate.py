"""A calibration's changes, as an ankle geometry."""

from dataclasses import replace

import numpy as np

from limbwork.ankle._leg import Leg, Motor, as_leg
from limbwork.ankle._linkage import linkage
from limbwork.errors import LimbworkError
from limbwork.mechanism import Calibration, Parameter

_FIELDS = {
    "offsets": "zero_offset",
    "lengths": "rod_length",
    "anchors": "foot_anchor",
    "cranks": "crank_tip",
}


def with_calibration(leg: Leg, calibration: Calibration) -> Leg:
    """The leg with what `limbwork.mechanism.calibrate` found for its `as_mechanism`.

    Where a rod or its ends were fitted, its crank is drawn anew where it now stands at neutral. The
    mapping is the same, but the rod spans its two ends, as `check_ankle` demands, and
    ``zero_offset`` is what the drive reads at neutral. The limits stay where they were on the shin.
    """
    fitted = calibration.mechanism
    if fitted.model or len(fitted.motors) != 2:
        raise LimbworkError("this is no calibration of an ankle geometry; use save_mechanism")
    loops = dict.fromkeys(x.of for x in calibration.parameters if x.kind != "offsets")
    owners = {name: i for names in (fitted.motors, loops) for i, name in enumerate(names)}
    own = [[x for x in calibration.parameters if owners[x.of] == i and x.change] for i in (0, 1)]
    leg = replace(leg, a=_changed(as_leg(leg).a, own[0]), b=_changed(leg.b, own[1]))
    neutral, motors = linkage(leg, 0.0, 0.0), [leg.a, leg.b]
    for i, motor in enumerate(motors):
        if any(each.kind != "offsets" for each in own[i]):
            turn = motor.sign * (neutral.angles[i] - motor.zero_offset)
            limits = motor.limits and (motor.limits[0] - turn, motor.limits[1] - turn)
            tip, reading = neutral.crank_tips[i], neutral.angles[i]
            motors[i] = replace(motor, crank_tip=tip, zero_offset=reading, limits=limits)
    return replace(leg, a=motors[0], b=motors[1])


def _changed(motor: Motor, parameters: list[Parameter]) -> Motor:
    values = {name: np.array(getattr(motor, name)) for name in _FIELDS.values()}
    for each in parameters:
        values[_FIELDS[each.kind]].flat[each.axis] += each.change
    return replace(motor, **values)  # type: ignore[arg-type]
