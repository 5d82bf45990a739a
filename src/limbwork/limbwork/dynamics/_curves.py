"""A joint's function with three derivatives, of which only those of the dynamics need the last."""

from typing import Any

from limbwork._core import Floats
from limbwork._kernels import routine
from limbwork.model import GOES_ON, PIECE_START, STAGE_END


@routine
def drive_further(joint: Any, curves: Floats, x: float) -> tuple[float, float, float, float]:
    """As `limbwork.kinematics.drive`, and the third derivative. At a knot, those to its right."""
    row = joint["curve"]
    if row < 0:
        return joint["slope"] * x + joint["intercept"], joint["slope"], 0.0, 0.0
    slope, curvature, twist = 1.0, 0.0, 0.0
    while True:
        end = above = int(curves[row, STAGE_END])
        while above - row > 1:
            middle = (row + above) >> 1
            row, above = (middle, above) if curves[middle, PIECE_START] <= x else (row, middle)
        distance = x - curves[row, PIECE_START]
        x = first = second = third = 0.0
        for column in range(curves.shape[1] - 1, PIECE_START, -1):
            third = third * distance + 3.0 * second
            second = second * distance + 2.0 * first
            first = first * distance + x
            x = x * distance + curves[row, column]
        twist = (third * slope * slope + 3.0 * second * curvature) * slope + first * twist
        slope, curvature = first * slope, second * slope * slope + first * curvature
        if curves[row, GOES_ON] == 0.0:
            return x, slope, curvature, twist
        row = end
