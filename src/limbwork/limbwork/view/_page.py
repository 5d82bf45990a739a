"""A page of `limbwork view`: controls, and the scene that their values stand for."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from limbwork._core import Floats
from limbwork.view._scene import Scene

Read = Callable[[], Any]

_NO_LIMIT = 100  # times the usual reach; files spell "none" as a huge number


class Control(Protocol):
    """Something on the panel that has a value."""

    def add_to(self, gui: Any) -> Read: ...


def slider_range(lower: float, upper: float, start: float, reach: float = math.pi) -> list[float]:
    """A coordinate's whole range. Where it has no limit, ``reach`` beyond zero and its start."""
    low = lower if abs(lower) < _NO_LIMIT * reach else min(start, 0, upper) - reach
    high = upper if abs(upper) < _NO_LIMIT * reach else max(start, 0, lower) + reach
    return [max(low, lower), min(high, upper)]


@dataclass(frozen=True)
class Slider:
    """A number to drag or type."""

    label: str
    low: float
    high: float
    step: float
    initial: float = 0.0

    def add_to(self, gui: Any) -> Read:
        low, high = min(self.low, self.initial), max(self.high, self.initial)
        slider = gui.add_slider(self.label, low, high, self.step, self.initial)
        return lambda: float(slider.value)


@dataclass(frozen=True)
class Switch:
    """A box to tick."""

    label: str
    initial: bool

    def add_to(self, gui: Any) -> Read:
        box = gui.add_checkbox(self.label, self.initial)
        return lambda: box.value


@dataclass(frozen=True, eq=False)
class Page:
    """What to show for a file.

    Attributes:
        scene: Takes the controls' values, in order.
        points: (..., 3) that the camera should take in.
        upright: (3, 3) turns the scene so that z is up.
        toward: The side that the camera starts on, once the scene is upright.
        travel: (frames, 3) how far a subject that walks away has come, once upright. The view
            follows it, and ``points`` are less that.
        hidden: Groups of layers that start switched off.
        notes: Readings that hold throughout.
    """

    controls: Sequence[Control]
    scene: Callable[..., Scene]
    points: Floats
    upright: Floats = field(default_factory=lambda: np.eye(3))
    toward: tuple[float, float, float] = (1.0, -0.9, 0.45)
    travel: Floats | None = None
    hidden: Sequence[str] = ()
    notes: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Pages:
    """A list to choose from: what opens each page under its title, and the title to start with."""

    openers: Mapping[str, Callable[[], Page]]
    first: str
