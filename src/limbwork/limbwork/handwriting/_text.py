"""Text as strokes, with a hand's timing and pressure."""

import math

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite
from limbwork.errors import LimbworkError, unknown_name
from limbwork.handwriting._checks import MAX_SECONDS, number_within
from limbwork.handwriting._font import CAPITAL, FONTS
from limbwork.handwriting._layout import lay_out
from limbwork.handwriting._moves import RAMP_STEPS, STEP, air_time, minimum_jerk
from limbwork.handwriting._strokes import Strokes
from limbwork.handwriting._timing import trace

_USUAL_HEIGHT = 0.012  # m
_SHORTEST_HOP = 0.1  # s in the air
_PRESSURE, _DOWNWARD_EXTRA = 0.58, 0.1
_DOWNWARD_SPEED = 150.0  # units/s at which most of the extra pressure is there
_STILL_STEPS = RAMP_STEPS // 2  # the rest of a ramp passes before the pen has gathered speed


def text_strokes(
    text: str,
    *,
    origin: ArrayLike,
    height: float = _USUAL_HEIGHT,
    speed: float = 1.0,
    width: float = 0.2,
    font: str = "print",
) -> Strokes:
    """The strokes that write ``text``, at 100 Hz from 0 s. They start and end with the pen lifted.

    Args:
        text: Up to 2,000 characters: ASCII, accented Latin letters, curly quotes and dashes.
        origin: (2,) m, the left end of the first baseline. Later lines are at lower y.
        height: Of a capital, m.
        speed: A factor on a human pace.
        width: Of a line, m. Words wrap there, and at a newline.
        font: "print", or the joined "script".
    """
    corner = as_finite("origin", origin, 2)
    height = number_within("height", height, 0.001, 0.5, " m")
    speed = number_within("speed", speed, 0.05, 5)
    width = number_within("width", width, height, 10, " m")
    if font not in FONTS:
        raise LimbworkError(unknown_name("font", font, FONTS))
    # Small writing takes as long as the usual size; large writing keeps its accelerations.
    unit, slowness = height / CAPITAL, math.sqrt(max(height / _USUAL_HEIGHT, 1)) / speed

    lines = lay_out(text, font, width / unit)
    parts: list[Floats] = []
    count = 0
    for line in lines:
        path = np.pad(trace(line.points, slowness), ((_STILL_STEPS,) * 2, (0, 0)), "edge")
        stroke = np.column_stack([corner + unit * path, _pressure(path, slowness)])
        parts += [_hop(parts[-1][-1], stroke[0], speed), stroke] if parts else [stroke]
        if (count := count + sum(map(len, parts[-2:]))) * STEP > MAX_SECONDS:
            problem = "writing this text takes more than the limit of an hour"
            raise LimbworkError(f"{problem}; split it, or raise the speed")
    samples, labels = np.vstack(parts), [line.label for line in lines]
    return Strokes(np.arange(count) / round(1 / STEP), samples[:, :2], samples[:, 2], labels=labels)


def _pressure(path: Floats, slowness: float) -> Floats:
    """(samples,): 0 at both ends, and heavier where the pen is pulled towards the writer."""
    steps = np.arange(len(path))
    downward = -np.gradient(path[:, 1]) * slowness / STEP
    level = _PRESSURE + _DOWNWARD_EXTRA * np.tanh(downward / _DOWNWARD_SPEED)
    return (
        level * np.sin(np.pi / 2 * np.minimum(np.minimum(steps, steps[::-1]) / RAMP_STEPS, 1)) ** 2
    )


def _hop(start: Floats, end: Floats, speed: float) -> Floats:
    """The samples in the air between two that have no pressure."""
    steps = math.ceil(max(air_time(math.dist(start, end)), _SHORTEST_HOP) / speed / STEP)
    return start + minimum_jerk(np.arange(1, steps) / steps)[:, None] * (end - start)
