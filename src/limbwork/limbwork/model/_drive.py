"""The compiled form of a joint's function."""

from typing import Any

from limbwork._core import Floats
from limbwork._kernels import borrowing
from limbwork.model._tree import GOES_ON, PIECE_START, STAGE_END


@borrowing
def drive(joint: Any, curves: Floats, x: float) -> tuple[float, float, float]:
    """A turn's angle or a slide's length at the coordinate value ``x``, and two derivatives."""
    if joint["curve"] < 0:
        return joint["slope"] * x + joint["intercept"], joint["slope"], 0.0
    return follow_curve(curves, joint["curve"], x)


@borrowing
def follow_curve(curves: Floats, row: int, x: float) -> tuple[float, float, float]:
    """The value and first two derivatives of the function that starts at ``row``."""
    slope, curvature = 1.0, 0.0
    while True:
        end = above = int(curves[row, STAGE_END])
        while above - row > 1:
            middle = (row + above) >> 1
            if curves[middle, PIECE_START] <= x:
                row = middle
            else:
                above = middle
        distance = x - curves[row, PIECE_START]
        x = first = second = 0.0
        for column in range(curves.shape[1] - 1, PIECE_START, -1):
            second = second * distance + 2.0 * first
            first = first * distance + x
            x = x * distance + curves[row, column]
        slope, curvature = first * slope, second * slope * slope + first * curvature
        if curves[row, GOES_ON] == 0.0:
            return x, slope, curvature
        row = end
