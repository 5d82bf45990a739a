"""The mapping for a control loop: several mechanisms in one call, with limits and memory."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, as_floats, is_tensor
from limbwork.errors import LimbworkError
from limbwork.mechanism import _control as control
from limbwork.mechanism._clamp import limits_of
from limbwork.mechanism._mechanism import Mechanism

_WIDTH = 3


class MechanismResult(control.Result):
    """What a `MechanismMap` returns: (..., n), in the order of its ``joints`` or ``motors``.

    Velocities and efforts are those of the side mapped to. A slide has m and N for rad and N·m.
    """

    __slots__ = ("_firsts",)

    def __init__(self, values: Floats, firsts: Any) -> None:
        self._values, self._firsts = values, firsts

    @property
    def status(self) -> NDArray[np.int64]:
        """(..., mechanisms) `Status` flags."""
        return self._values[control.memory.STATUS].take(self._firsts, -1).astype(np.int64)


class DriveResult(MechanismResult, control.Gains):
    """What `MechanismMap.command_impedance` returns. Its efforts are the drives' feed-forward."""

    __slots__ = ()


class MechanismMap(control.LimbMap[MechanismResult, DriveResult]):
    """Maps commands and measurements of several mechanisms, and remembers the last of each.

    Arrays are (n,), or (..., n) for a batch of robots; a new batch shape starts afresh. A slide
    has m and N for rad and N·m, and ``fallback_damping`` may have one value for each motor. Bad
    numbers never raise: they cost their own mechanism only, and show in the result's status. The
    map has no clock. When a command or a measurement has gone stale, pass NaN in its place.

    Attributes:
        joints, motors: The n names of each, mechanism by mechanism.
    """

    def __init__(self, mechanisms: Iterable[Mechanism] | Mechanism) -> None:
        self.mechanisms = tuple(mechanisms if isinstance(mechanisms, Iterable) else [mechanisms])
        if not self.mechanisms:
            raise LimbworkError("a MechanismMap needs at least one mechanism")
        table = np.concatenate([limits_of(each) for each in self.mechanisms])
        _check_owners(self.mechanisms)
        self.joints = tuple(name for each in self.mechanisms for name in each.joints)
        self.motors = tuple(name for each in self.mechanisms for name in each.motors)
        sizes = [len(each.joints) for each in self.mechanisms]
        self._slots = np.flatnonzero(np.arange(_WIDTH) < np.array(sizes)[:, None])
        self._firsts = np.array([span.start for span in control.spans_of(sizes)])
        super().__init__(table, sizes, (sum(sizes),))

    def _rows(self, name: str, value: Any, leading: bool = False) -> Floats:
        is_ready = type(value) is np.ndarray and value.shape == self._shape and value.dtype == float
        if not is_ready:
            if is_tensor(value):
                raise LimbworkError(
                    f"{name} is a tensor, and a MechanismMap takes arrays; "
                    "a Mechanism's own methods take tensors"
                )
            given = as_floats(name, value, *(self.shape if leading else ()))
            value = self._broadcast(name, given, leading)
        return self._padded(value)

    def _padded(self, values: Floats) -> Floats:
        padded = np.zeros((*values.shape[:-1], _WIDTH * len(self.sizes)))
        padded.T[self._slots] = values.T
        return padded.reshape(-1, _WIDTH)

    def _fallback(self, damping: Any) -> Floats:
        given = as_floats("fallback_damping", damping)
        values = given.ravel().tolist()
        if given.shape not in ((), self.shape) or not all(0 <= x < math.inf for x in values):
            raise LimbworkError(
                "fallback_damping must be finite and zero or more: one number, or one for each of "
                f"the {len(self.motors)} motors; not {damping!r}"
            )
        return self._padded(given if given.ndim else np.full(self.shape, given))

    def _flat(self, out: Floats) -> Floats:
        return out.reshape(len(out), *self._batch, _WIDTH * len(self.sizes)).take(self._slots, -1)

    def _result(self, out: Floats) -> MechanismResult:
        return MechanismResult(self._flat(out), self._firsts)

    def _with_gains(self, out: Floats) -> DriveResult:
        return DriveResult(self._flat(out), self._firsts)


def _check_owners(mechanisms: tuple[Mechanism, ...]) -> None:
    owners: dict[str, Mechanism] = {}
    for each in mechanisms:
        for name in dict.fromkeys(each.joints + each.motors):
            if name in owners:
                raise LimbworkError(
                    f"{name} belongs to both '{owners[name].name}' and '{each.name}', so it would "
                    "get two commands; make them one mechanism, or leave one out"
                )
            owners[name] = each
