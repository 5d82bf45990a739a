"""How a hand moves along a line of the font: from rest to rest, and slower where it bends.

Speed goes as the cube root of the radius of curvature, which is the two-thirds power law of
Lacquaniti, Terzuolo and Viviani (1983). Lengths are in the font's units.
"""

import functools
import itertools
import math

import numpy as np

from limbwork._core import Floats
from limbwork.handwriting._moves import STEP

_GAIN = 66.0  # units/s, where the radius is one unit
_STRAIGHT = 40.0  # a wider radius is no quicker
_RAMP = 0.09  # s from rest to full speed
_SHORTEST = 0.13  # s from rest to rest
_ROUNDING, _BLUR = 0.9, 0.014  # units, s: the Gaussians that take out a polygon's kinks
_POINTS_IN_WIDTH = 10
_REVERSAL, _CORNER, _LONG_SIDE = math.radians(100), math.radians(60), 5.0


def trace(line: Floats, slowness: float) -> Floats:
    """(samples, 2): a pen's places along ``line``, each `STEP`. ``slowness`` stretches the time."""
    line = line[np.append(True, np.diff(line, axis=0).any(axis=1))]
    samples = [line[:1]]
    for first, last in itertools.pairwise(_stops(line)):
        shape = tuple(map(tuple, (line[first : last + 1] - line[first]).round(6)))
        samples.append(line[first] + _between_stops(shape, slowness)[1:])
    return np.vstack(samples)


def _stops(line: Floats) -> list[int]:
    """The ends and the true corners. Small curves turn sharply too, but between short sides."""
    sides = np.diff(line, axis=0) @ np.array([1, 1j])
    turns = np.abs(np.angle(sides[1:] / sides[:-1]))
    long = np.maximum(np.abs(sides[1:]), np.abs(sides[:-1])) >= _LONG_SIDE
    corners = np.flatnonzero((turns > _REVERSAL) | (long & (turns > _CORNER))) + 1
    return [0, *corners.tolist(), len(line) - 1]


@functools.lru_cache(maxsize=4096)
def _between_stops(shape: tuple[tuple[float, float], ...], slowness: float) -> Floats:
    corners = np.array(shape) @ np.array([1, 1j])
    curve = _smoothed(corners, np.append(0, np.cumsum(np.abs(np.diff(corners)))), _ROUNDING)
    # What is left of the kinks would make the speed ripple, the more so where the pen is quick.
    curve = _smoothed(curve, _passing_times(curve), _BLUR)
    due = _passing_times(curve)

    seconds = max(due[-1] + _RAMP, _SHORTEST)
    ramp = min(_RAMP, seconds / 2)
    times = np.linspace(0, seconds, max(round(seconds * slowness / STEP), 2) + 1)
    progress = _eased(times, ramp) - _eased(times - (seconds - ramp), ramp)
    places = np.interp(progress * due[-1] / progress[-1], due, curve)
    return np.column_stack([places.real, places.imag])


def _smoothed(points: np.ndarray, along: Floats, width: float) -> np.ndarray:
    """Complex ``points`` under a Gaussian of this ``width`` in ``along``. The ends stay put."""
    even = np.linspace(0, along[-1], max(math.ceil(_POINTS_IN_WIDTH * along[-1] / width), 2) + 1)
    reach = math.ceil(4 * width / even[1])
    weights = np.exp(-0.5 * (np.arange(-reach, reach + 1) * even[1] / width) ** 2)
    padded = np.pad(np.interp(even, along, points), reach, "reflect", reflect_type="odd")
    return np.convolve(padded, weights / weights.sum(), "valid")


def _passing_times(curve: np.ndarray) -> Floats:
    """When the power law brings the pen to each complex point, in seconds."""
    sides = np.diff(curve)
    lengths = np.abs(sides)
    curvature = np.abs(np.gradient(np.unwrap(np.angle(sides)))) / lengths
    speeds = _GAIN * np.hypot(curvature, 1 / _STRAIGHT) ** (-1 / 3)
    return np.append(0, np.cumsum(lengths / speeds))


def _eased(times: Floats, ramp: float) -> Floats:
    """The integral of a rate that rises from 0 to 1 as half a cosine, in ``ramp`` seconds."""
    rising = np.clip(times, 0, ramp)
    return (rising - ramp / np.pi * np.sin(np.pi * rising / ramp)) / 2 + np.maximum(times - ramp, 0)
