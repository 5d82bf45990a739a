"""The last touch to a path: a steeper cut near the highest frequency that any joint keeps.

A penalty on acceleration cuts too gently for second derivatives, and so for moments. This is one on
the jerk (Whittaker 1923), with the same strength for all, so that joints stay in step.
"""

import numpy as np

from limbwork._core import Floats
from limbwork.tracking._space import Space
from limbwork.tracking._statistics import divided_differences

_ORDER = 3
_MARGIN = 0.7  # times the highest frequency at which a joint is smoothed
_STIFFEST = 1e11  # beyond it, rounding would show


def polished(space: Space, times: Floats, q: Floats, frequencies: Floats) -> Floats:
    """The poses ``q``, smoothed above (frames,) ``frequencies`` in rad/s."""
    from scipy.linalg import solveh_banded

    if (count := len(times) - _ORDER) < 1:
        return q
    factors = 6 * divided_differences(times, _ORDER) / (_MARGIN * frequencies[1:-2]) ** _ORDER
    shares = np.gradient(times)  # each term counts for the time that it spans
    factors *= np.sqrt((times[_ORDER:] - times[:count]) / _ORDER / np.median(shares))
    factors /= np.maximum(np.abs(factors).max(axis=0) / np.sqrt(_STIFFEST), 1)
    way = np.vstack([np.zeros(len(space.columns)), space.differences(q).cumsum(axis=0)])
    jerks = sum(each[:, None] * way[n : n + count] for n, each in enumerate(factors))
    band, pushes = np.zeros((_ORDER + 1, len(times))), np.zeros_like(way)
    band[0] = shares / np.median(shares)
    for first in range(_ORDER + 1):
        pushes[first : first + count] -= factors[first, :, None] * jerks
        for second in range(first, _ORDER + 1):
            band[second - first, first : first + count] += factors[first] * factors[second]
    return space.moved(q, solveh_banded(band, pushes, lower=True))
