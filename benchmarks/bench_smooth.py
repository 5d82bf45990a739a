"""Smoothing and differentiating a motion in memory, beside scipy.

`smooth` also unwraps angles and says how much it changed, which scipy's filters don't.
"""

import harness  # isort: skip

from functools import partial

import numpy as np
from scipy import interpolate, signal

from limbwork import Series
from limbwork.filters import Filter, differentiate, smooth

RATE, CHANNELS = 60, 62


def by_spline(times: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    spline = interpolate.make_interp_spline(times, values, 5)
    return [spline(times, order) for order in range(3)]


def compare(frames: int) -> None:
    times = np.arange(frames) / RATE
    values = np.random.default_rng(0).normal(0, 0.01, (frames, CHANNELS)).cumsum(axis=0)
    motion = Series(times, [f"q{i}" for i in range(CHANNELS)], values, "rad")
    sections, inner = signal.butter(3, 6, fs=RATE, output="sos"), slice(60, -60)  # the ends differ
    for name, peer in (
        ("butterworth", partial(signal.sosfiltfilt, sections, values, axis=0)),
        ("savgol", partial(signal.savgol_filter, values, 35, 3, axis=0)),
    ):
        ours = partial(smooth, motion, filter=Filter(name))
        np.testing.assert_allclose(ours().series.values[inner], peer()[inner], atol=1e-6)
        seconds = [harness.seconds_per_call(call) for call in (ours, peer)]
        harness.compare(f"smooth, {name}, {frames:,} frames", seconds[0], "scipy", seconds[1], 1)
    calls = partial(differentiate, times, values), partial(by_spline, times, values)
    np.testing.assert_allclose(*(call()[2][inner] for call in calls), atol=1e-6)
    seconds = [harness.seconds_per_call(call) for call in calls]
    harness.compare(
        f"a spline's derivatives, {frames:,} frames", seconds[0], "scipy", seconds[1], 1
    )


if __name__ == "__main__":
    compare(249)
    compare(2490)
