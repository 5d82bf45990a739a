"""The choice of a filter."""

import math
import numbers
from dataclasses import KW_ONLY, dataclass

from limbwork.errors import LimbworkError, unknown_name

_DEFAULTS: dict[str, dict[str, float]] = {
    "spline": {},
    "central": {"window": 2},
    "savgol": {"window": 35, "order": 3},
    "butterworth": {"cutoff": 6.0, "order": 3},
}
_HIGHEST_ORDER = 10
_LONGEST_WINDOW = 2001


@dataclass(frozen=True)
class Filter:
    """How samples are smoothed and differentiated. What is left at 0 takes the method's default.

    Attributes:
        method: One of

            - "spline": the natural quintic spline through the samples. It smooths nothing.
            - "central": central differences over an even ``window`` of steps (2), applied twice.
            - "savgol": Savitzky and Golay's polynomial of ``order`` (3), fitted to an odd
              ``window`` of frames (35).
            - "butterworth": a low-pass of ``order`` (3) at ``cutoff`` Hz (6), run forwards and
              backwards, so that it has no lag and halves the amplitude at the cutoff.
    """

    method: str = "spline"
    _: KW_ONLY
    window: int = 0
    order: int = 0
    cutoff: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in _DEFAULTS:
            raise LimbworkError(unknown_name("filter", self.method, _DEFAULTS))
        defaults = _DEFAULTS[self.method]
        for name, kind in (("window", int), ("order", int), ("cutoff", float)):
            value = getattr(self, name) or defaults.get(name, 0)
            usable = isinstance(value, numbers.Real) and 0 <= float(value) < math.inf
            if not usable or kind(value) != value:
                wanted = "a whole number" if kind is int else "a number of Hz"
                raise LimbworkError(f"the filter's {name} must be {wanted} above 0, not {value!r}")
            if value and name not in defaults:
                users = " or ".join(each for each in _DEFAULTS if name in _DEFAULTS[each])
                raise LimbworkError(f"the {self.method} method takes no {name}; {users} does")
            object.__setattr__(self, name, kind(value))
        if self.order > _HIGHEST_ORDER or self.window > _LONGEST_WINDOW:
            raise LimbworkError(
                f"a filter's order is limited to {_HIGHEST_ORDER}, and its window to "
                f"{_LONGEST_WINDOW:,}; choose a lower one"
            )
        if self.method == "central" and self.window % 2:
            raise LimbworkError(f"central differences need an even window, not {self.window}")
        if self.method == "savgol" and (self.window % 2 == 0 or self.window <= self.order):
            raise LimbworkError(
                f"savgol needs an odd window above its order of {self.order}, not {self.window}"
            )

    def __str__(self) -> str:
        return {
            "spline": "a quintic spline",
            "central": f"central differences over {self.window} steps",
            "savgol": f"Savitzky-Golay of order {self.order} over {self.window} frames",
            "butterworth": f"zero-lag Butterworth of order {self.order} at {self.cutoff:g} Hz",
        }[self.method]
