"""What a pen wrote, beside what it was to write."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats, PathLike
from limbwork.handwriting._checks import count_samples, frozen_samples
from limbwork.series import Series

_COLUMNS = "x", "y", "pressure", "goal_x", "goal_y", "goal_pressure", "error"


@dataclass(frozen=True, eq=False)
class Ink:
    """A pen's path and pressure, with their goals. The arrays are finite, read-only copies.

    Attributes:
        times: (n,) s.
        points: (n, 2) m from the shoulder, as written.
        pressure: (n,) as written, from 0 to 1.
        goal_points: (n, 2) m, where the pen was to be.
        goal_pressure: (n,) how hard it was to press.
    """

    times: Floats
    points: Floats
    pressure: Floats
    goal_points: Floats
    goal_pressure: Floats

    def __post_init__(self) -> None:
        count = count_samples(self.times)
        for name, value in list(vars(self).items()):
            shape = (count, 2) if name.endswith("points") else (count,)
            vars(self)[name] = frozen_samples(name, value, *shape)

    @property
    def errors(self) -> Floats:
        """(n,) m from the pen to its goal at the same time."""
        return np.linalg.norm(self.points - self.goal_points, axis=1)

    @property
    def mean_error(self) -> float:
        """The mean of `errors` (m) where the goal has pressure; everywhere, if it has none."""
        return float(self._errors_on_paper().mean())

    @property
    def worst_error(self) -> float:
        """The largest of the same errors (m)."""
        return float(self._errors_on_paper().max())

    def _errors_on_paper(self) -> Floats:
        down = self.goal_pressure > 0
        return self.errors[down] if down.any() else self.errors


def write_ink(path: PathLike, ink: Ink, *, inputs: Iterable[PathLike] = ()) -> None:
    """Write ``time,x,y,pressure,goal_x,goal_y,goal_pressure,error`` atomically, in s and m.

    The suffix chooses the format, as for a motion. ``path`` may not be one of ``inputs``.
    """
    from limbwork.formats import write_motion

    columns = ink.points, ink.pressure, ink.goal_points, ink.goal_pressure, ink.errors
    write_motion(path, Series(ink.times, _COLUMNS, np.column_stack(columns)), inputs=inputs)
