"""Between the order in which a message names its joints and the model's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from limbwork.errors import LimbworkError, unknown_name
from limbwork.model import Model


class JointOrder:
    """All of a model's coordinates in some order; no names at all stand for the model's own.

    Attributes:
        dof_names: The dofs in that order. A quaternion's w has none.
        dofs: Where the model has each of them.
    """

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self._names = list(names or model.coordinate_names)
        coordinates = dict(zip(model.coordinate_names, model.coordinates, strict=True))
        counts = Counter(self._names)
        for name, count in counts.items():
            if name not in coordinates:
                raise LimbworkError(unknown_name("joint", name, coordinates))
            if count > 1:
                raise LimbworkError(f"joint '{name}' is named {count} times; name each once")
        if missing := [name for name in coordinates if name not in counts]:
            raise LimbworkError(
                f"no position for {', '.join(missing)}. Name all of: {', '.join(coordinates)}"
            )
        moving = (coordinates[name] for name in self._names if coordinates[name].dof is not None)
        self.dof_names = [each.dof or each.name for each in moving]
        self.dofs = np.array([model.dof_names.index(name) for name in self.dof_names], dtype=int)
        self._from_positions = np.argsort([model.coordinate_names.index(x) for x in self._names])
        self._from_speeds = np.argsort(self.dofs)

    def positions(self, values: Sequence[float], frames: int = 1) -> np.ndarray:
        """(frames, coordinates) in the model's order."""
        return _rows("position", values, frames, self._names)[:, self._from_positions]

    def speeds(self, field: str, values: Sequence[float]) -> np.ndarray:
        """(dofs,) in the model's order; zeros if there are no values."""
        if not len(values):
            return np.zeros(len(self.dofs))
        return _rows(field, values, 1, self.dof_names)[0, self._from_speeds]


def _rows(field: str, values: Sequence[float], frames: int, names: list[str]) -> np.ndarray:
    if len(values) != frames * len(names):
        raise LimbworkError(
            f"{field} has {len(values)} values and needs {frames * len(names)}: "
            f"one{' a frame' * (frames != 1)} for each of {', '.join(names)}"
        )
    rows = np.asarray(values, dtype=np.float64).reshape(frames, len(names))
    if not np.isfinite(rows).all():
        frame, column = np.argwhere(~np.isfinite(rows))[0]
        where = f"'{names[column]}'" + f" in frame {frame}" * (frames != 1)
        raise LimbworkError(f"the {field} of {where} is {rows[frame, column]}; it must be finite")
    return rows
