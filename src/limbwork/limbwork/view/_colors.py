"""Colours, as red, green and blue from 0 to 1."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats

INK = (0.13, 0.15, 0.19)
DARK = (0.25, 0.27, 0.3)
GREY = (0.55, 0.58, 0.63)
STEEL = (0.68, 0.71, 0.75)
SAND = (0.85, 0.73, 0.55)
BLUE = (0.16, 0.44, 0.85)
PINK = (0.93, 0.35, 0.62)
GREEN = (0.13, 0.62, 0.45)
AMBER = (0.96, 0.68, 0.13)
RED = (0.86, 0.13, 0.13)
FORCE = (0.1, 0.68, 0.25)
BONE = (0.9, 0.85, 0.74)
NEARNESS = {0.6: GREEN, 0.8: AMBER, 1.0: RED}  # by the share of the way to a limit


def blend(values: ArrayLike, stops: Mapping[float, tuple[float, float, float]]) -> Floats:
    """(..., 3) colours for values, from the colours at some of them."""
    channels = zip(*stops.values(), strict=True)
    return np.stack([np.interp(np.asarray(values), list(stops), each) for each in channels], -1)
