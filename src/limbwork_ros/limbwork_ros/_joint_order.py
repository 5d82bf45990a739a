"""Between the order in which a message names its joints and the model's."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from limbwork.errors import LimbworkError, unknown_name
from limbwork.model import Model


class JointOrder:
    """Some of a model's coordinates in some order; no names at all stand for the model's own.

    Attributes:
        names: The coordinates.
        columns: Where the model has each of them.
        dof_names: The dofs in that order. A quaternion's w has none.
        dofs: Where the model has each of them.
        others: The coordinates that are not named.
    """

    def __init__(self, model: Model, names: Sequence[str]) -> None:
        self.names = list(names or model.coordinate_names)
        columns = {name: i for i, name in enumerate(model.coordinate_names)}
        counts = Counter(self.names)
        for name, count in counts.items():
            if name not in columns:
                raise LimbworkError(unknown_name("joint", name, columns))
            if count > 1:
                raise LimbworkError(f"joint '{name}' is named {count} times; name each once")
        self.others = [name for name in columns if name not in counts]
        for motion in (motion for body in model.bodies for motion in body.motions):
            quaternion = motion.coordinates[-4:]
            if 0 < len(counts.keys() & quaternion) < len(quaternion):
                raise LimbworkError(f"name all of the quaternion {', '.join(quaternion)}, or none")
        self.columns = np.array([columns[name] for name in self.names], dtype=int)
        moving = (model.coordinates[i] for i in self.columns)
        self.dof_names = [each.dof or each.name for each in moving if each.dof is not None]
        self.dofs = np.array([model.dof_names.index(name) for name in self.dof_names], dtype=int)
        self._all_dofs = len(model.dof_names)

    def positions(self, values: Sequence[float], rest: np.ndarray, frames: int = 1) -> np.ndarray:
        """(frames, coordinates) in the model's order, with the others as in the pose ``rest``."""
        named = _rows("position", values, frames, self.names)
        q = rest[None].repeat(frames, axis=0)
        q[:, self.columns] = named
        return q

    def speeds(self, field: str, values: Sequence[float]) -> np.ndarray:
        """(dofs,) in the model's order; zeros for the others, and if there are no values."""
        speeds = np.zeros(self._all_dofs)
        if len(values):
            speeds[self.dofs] = _rows(field, values, 1, self.dof_names)[0]
        return speeds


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
