"""The one kind of time series: markers, coordinates and loads alike."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError, unknown_name

FULL_TURN = {"rad": 2 * np.pi, "deg": 360.0}  # in each unit whose channels may wrap


@dataclass(frozen=True, eq=False, init=False)
class Series:
    """Named channels over time. NaN is the only way to say "missing".

    Attributes:
        times: (frames,) seconds, increasing.
        names: One for each channel.
        values: (frames, channels) for coordinates and loads, (frames, channels, 3) for markers.
        units: One for each channel, such as "m", "rad", "N" or "N*m"; "" where unknown.
    """

    times: Floats
    names: tuple[str, ...]
    values: Floats
    units: tuple[str, ...]

    def __init__(
        self,
        times: ArrayLike,
        names: Sequence[str],
        values: ArrayLike,
        units: str | Sequence[str] = "",
    ) -> None:
        times, values, names = as_floats("times", times), as_floats("values", values), tuple(names)
        units = (units,) * len(names) if isinstance(units, str) else tuple(units)
        if times.ndim != 1 or not np.isfinite(times).all() or (np.diff(times) <= 0).any():
            raise LimbworkError("times must be one row of finite, increasing numbers")
        shape = (len(times), len(names))
        if values.shape not in (shape, (*shape, 3)):
            raise LimbworkError(
                f"values for {shape[0]} times and {shape[1]} names must have shape "
                f"{shape} or {(*shape, 3)}, not {values.shape}"
            )
        if len(units) != len(names):
            raise LimbworkError(f"got {len(units)} units for {len(names)} names; give one each")
        vars(self).update(times=times, names=names, values=values, units=units)

    @property
    def rate(self) -> float:
        """Mean frames per second; NaN with fewer than two frames."""
        if len(self.times) < 2:
            return float("nan")
        return float((len(self.times) - 1) / (self.times[-1] - self.times[0]))

    def __len__(self) -> int:
        return len(self.times)

    def __getitem__(self, name: str) -> Floats:
        """One channel: (frames,) or (frames, 3)."""
        return self.values[:, self._index(name)]

    def select(self, names: Sequence[str]) -> "Series":
        """The named channels, in that order."""
        columns = [self._index(name) for name in names]
        return Series(self.times, names, self.values[:, columns], [self.units[i] for i in columns])

    def _index(self, name: str) -> int:
        if name not in self.names:
            raise LimbworkError(unknown_name("channel", name, self.names))
        if self.names.count(name) > 1:
            raise LimbworkError(f"several channels are named '{name}'; rename all but one")
        return self.names.index(name)
