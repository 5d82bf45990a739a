"""Where the linkage's parts are at a pose, and how well it works there."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.ankle import _equations as equations
from limbwork.ankle._functions import broadcast, jacobian
from limbwork.ankle._leg import Leg, as_leg, table_from_shin


@dataclass(frozen=True, eq=False)
class Linkage:
    """The shafts, crank tips and anchors at a pose.

    Points are (..., 2, 3), for motors a and b, in metres in the shin's frame.

    A crank runs from its shaft to its tip, and a rod from there to its anchor.

    Attributes:
        shafts: The centres of the cranks' circles.
        crank_tips: Where a rod can't reach, the crank is at dead centre.
        anchors: The rods' ends on the foot.
        angles: (..., 2) motor angles, rad.
        reach_ratios: (..., 2) |K| / hypot(A, B) in A cos θ + B sin θ = K. At 1 the crank is at
            dead centre; above it the rod does not reach.
        condition: (...) the Jacobian's condition number; NaN out of reach.
    """

    shafts: Floats
    crank_tips: Floats
    anchors: Floats
    angles: Floats
    reach_ratios: Floats
    condition: Floats


def linkage(leg: Leg, pitch: ArrayLike, roll: ArrayLike) -> Linkage:
    """The linkage at a pose, or at an array of them, in radians. No limit is applied."""
    constants, rotation = as_leg(leg)._constants, table_from_shin(leg)
    pitch, roll = broadcast(pitch=pitch, roll=roll)
    points, angles, ratios = [], [], []
    with np.errstate(all="ignore"):
        turn = np.cos(pitch), np.sin(pitch), np.cos(roll), np.sin(roll)
        for motor in (constants.a, constants.b):
            a, b, k = equations.coefficients(motor, turn)
            ratio = k / np.hypot(a, b)
            angle = np.arctan2(b, a) + motor.branch * np.arccos(ratio.clip(-1, 1))
            cos, sin = np.cos(angle), np.sin(angle)
            parts = [
                equations.around(motor.crank, np.zeros_like(cos), 0.0),
                equations.around(motor.crank, cos, sin),
                equations.anchor_at(motor, turn),
            ]
            points.append([np.stack(part, -1) @ rotation for part in parts])
            angles.append(np.arctan2(sin, cos) + motor.zero_offset)
            ratios.append(abs(ratio))
        shafts, tips, anchors = np.stack(points, -2)
        condition = _condition(jacobian(leg, pitch, roll))
    return Linkage(shafts, tips, anchors, np.stack(angles, -1), np.stack(ratios, -1), condition)


def _condition(matrix: Floats) -> Floats:
    """The ratio of a 2×2 matrix's singular values. Unlike NumPy's, it lets NaN through."""
    a, b, c, d = (matrix[..., i, j] for i in (0, 1) for j in (0, 1))
    turning, reflecting = np.hypot(a + d, c - b), np.hypot(a - d, c + b)
    return (turning + reflecting) / abs(turning - reflecting)
