"""Derivatives of a stream, from the samples that have arrived so far."""

import collections
import math

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError
from limbwork.filters._methods import polynomial_weights

_MOST_SAMPLES = 200  # a faster stream is thinned, so that each update's cost is bounded


class CausalDifferentiator:
    """Fits a cubic to the last ``2 * delay`` seconds, and reads it off in their middle.

    The result is thus the state ``delay`` seconds ago, at any rate and with uneven steps. A longer
    delay smooths more: accelerations are halved near ``0.5 / delay`` Hz. The delay must be at
    least one time step.
    """

    def __init__(self, *, delay: float = 0.05) -> None:
        if not 0 < delay < math.inf:
            raise LimbworkError(f"the delay must be a number of seconds above 0, not {delay}")
        self.delay = float(delay)
        self._times: collections.deque[float] = collections.deque()
        self._values: collections.deque[Floats] = collections.deque()

    def reset(self) -> None:
        """Forget the samples so far."""
        self._times.clear()
        self._values.clear()

    def update(self, time: float, values: ArrayLike) -> tuple[Floats, Floats, Floats] | None:
        """Take a (channels,) sample, and return the values and two derivatives at time - delay.

        The answer is None until the window is full. It starts anew when time goes back, or after
        a pause longer than the window. A channel is NaN for as long as a NaN is in its window.
        """
        values, times, span = as_floats("values", values).copy(), self._times, 2 * self.delay
        if values.ndim != 1 or (times and values.shape != self._values[-1].shape):
            raise LimbworkError(f"samples must be rows of one length, not of shape {values.shape}")
        if not math.isfinite(time):
            raise LimbworkError(f"a sample's time must be finite, not {time}")
        if times and not 0 <= time - times[-1] <= span:
            self.reset()
        crowded = len(times) > 1 and times[-1] - times[-2] < span / _MOST_SAMPLES
        if crowded or (times and time == times[-1]):
            times.pop()
            self._values.pop()
        times.append(time)
        self._values.append(values)
        start = time - span * (1 - 1e-3)  # leaves room for rounding in a whole number of steps
        while len(times) > 3 and times[1] <= start:
            times.popleft()
            self._values.popleft()
        if len(times) < 3 or times[0] > start:
            return None
        ages, order = np.array(times) - time, min(3, len(times) - 1)
        weights = polynomial_weights(ages, np.array(-self.delay), order)
        value, rate, change = weights @ (np.array(self._values) - values)
        return value + values, rate, change
