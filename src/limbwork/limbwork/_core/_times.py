"""Stretches of frames, and ranges of time."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core._checks import Floats
from limbwork.errors import LimbworkError


def runs(flags: ArrayLike) -> NDArray[np.intp]:
    """(runs, 2): the first frame of each run of true ``flags``, and one past its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)


def check_overlap(time_range: tuple[float, float], times: Floats, what: str, leeway: float) -> None:
    """Refuse a range that is empty, or lies over ``leeway`` seconds outside ``times``."""
    start, end = time_range
    if not start <= end or start > times[-1] + leeway or end < times[0] - leeway:
        raise LimbworkError(
            f"the time range of {start:g} to {end:g} s holds none of the {what}, whose times run "
            f"from {times[0]:g} to {times[-1]:g} s; change the range"
        )
