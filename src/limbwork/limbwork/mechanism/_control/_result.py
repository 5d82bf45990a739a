"""What a map's calls return."""

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.mechanism._control import _memory


class Result:
    """Arrays in the shape of the call's. Velocities and efforts are those of the side mapped to."""

    __slots__ = ("_values",)

    def __init__(self, values: Floats) -> None:
        self._values = values

    @property
    def poses(self) -> Floats:
        """Of the joints, rad: as measured, or as commanded after the limits."""
        return self._values[_memory.POSES]

    @property
    def angles(self) -> Floats:
        """Of the motors at those poses, rad."""
        return self._values[_memory.ANGLES]

    @property
    def velocities(self) -> Floats:
        """In rad/s: the motors' in a command, the joints' in an observation."""
        return self._values[_memory.VELOCITIES]

    @property
    def efforts(self) -> Floats:
        """In N·m: the motors' in a command, the joints' in an observation."""
        return self._values[_memory.EFFORTS]

    @property
    def status(self) -> NDArray[np.int64]:
        """`Status` flags, one for each limb."""
        raise NotImplementedError

    def __repr__(self) -> str:
        names: tuple[str, ...] = ("poses", "angles", "velocities", "efforts", "status")
        names += ("stiffness", "damping")[: len(self._values) - len(names)]
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({fields})"


class Gains(Result):
    """A result for drives with gains. Its efforts are their feed-forward."""

    __slots__ = ()

    @property
    def stiffness(self) -> Floats:
        """Of each drive, N·m/rad."""
        return self._values[_memory.STIFFNESS]

    @property
    def damping(self) -> Floats:
        """Of each drive, N·m·s/rad."""
        return self._values[_memory.DAMPING]
