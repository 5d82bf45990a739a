"""The mapping for a control loop: several legs in one call, with limits and memory."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, as_floats, is_tensor
from limbwork.ankle._leg import Leg, as_leg
from limbwork.errors import LimbworkError
from limbwork.mechanism import control

_ARRAY, _FLOAT, _INTEGER = np.ndarray, np.dtype(np.float64), np.dtype(np.int64)
_PLAIN = (np.ndarray, list, tuple)
_STATUS = control.memory.STATUS


class AnkleResult(control.Result):
    """What an `AnkleMap` returns: (..., legs, 2), for pitch and roll or for motors a and b.

    Velocities and efforts are those of the side mapped to.
    """

    __slots__ = ()

    @property
    def status(self) -> NDArray[np.int64]:
        """(..., legs) `Status` flags."""
        flags: Any = self._values[_STATUS, ..., 0]
        return flags.astype(_INTEGER) if type(flags) is _ARRAY else flags.long()


class ImpedanceResult(AnkleResult, control.Gains):
    """What `AnkleMap.command_impedance` returns. Its efforts are the drives' feed-forward."""

    __slots__ = ()


class AnkleMap(control.LimbMap[AnkleResult, ImpedanceResult]):
    """Maps commands and measurements of several legs, and remembers the last of each.

    Arrays are (legs, 2), or (..., legs, 2) for a batch of robots; a new batch shape starts afresh.
    Bad numbers never raise: they cost their own leg only, and show in the result's status. The map
    has no clock. When a command or a measurement has gone stale, pass NaN in its place.

    If an argument is a torch tensor, the result holds tensors on its device. Gradients reach the
    arguments and the last measurement, but no earlier command.
    """

    def __init__(self, legs: Iterable[Leg] | Leg) -> None:
        self.legs = tuple(map(as_leg, legs if isinstance(legs, Iterable) else [legs]))
        if not self.legs:
            raise LimbworkError("an AnkleMap needs at least one leg")
        table = np.concatenate([leg._table for leg in self.legs])
        super().__init__(table, [2] * len(table), (len(table), 2))

    def _erase(self, fields: list[str] | None, limbs: tuple[int, ...], where: Any) -> None:
        if self._lent is not None:
            self._lent.forget(fields, limbs, where)
        elif not is_tensor(where):
            super()._erase(fields, limbs, where)
        # A simulator resets its robots before the first call has shown how many.
        elif not np.isnan(self._states.view(_FLOAT)).all():
            super()._erase(fields, limbs, where.cpu().numpy())

    def _start(self, batch: tuple[int, ...]) -> None:
        super()._start(batch)
        self._lent: Any = None  # the memory, while it is a tensor
        # None while the memory is lent, so that no array goes straight to a kernel.
        self._ready_shape: tuple[int, ...] | None = self._shape

    def _detour(self, method: str, given: dict[str, Any], *numbers: Any) -> AnkleResult:
        """An argument, or the memory, is a tensor."""
        from limbwork.ankle import _tensor_map

        pairs, dtype = _tensor_map.arguments(method, given, len(self.legs))
        shape = tuple(pairs[0].shape)
        if shape != self._shape:
            self._start(shape[:-2])
        if self._lent is None:
            self._lent, self._ready_shape = _tensor_map.Memory(self.legs, self._states), None
        values = self._lent.run(method, pairs, numbers, dtype)
        if not any(map(is_tensor, given.values())):
            self._states, self._lent, self._ready_shape = self._lent.states(), None, shape
            values = values.detach().numpy()
        return ImpedanceResult(values) if method == "impedance" else AnkleResult(values)

    def _rows(self, name: str, value: Any, leading: bool = False) -> Floats:
        if (
            type(value) is _ARRAY
            and value.shape == self._ready_shape
            and value.dtype is _FLOAT
            and value.flags.carray
        ):
            return value if value.ndim == 2 else value.reshape(-1, 2)
        if type(value) is float and not leading:
            rows = np.empty(self._absent.shape)
            rows.fill(value)
            return rows
        if self._lent is not None or (type(value) not in _PLAIN and is_tensor(value)):
            raise control.DetourError
        given = as_floats(name, value, *(self.shape if leading else ()))
        value = self._broadcast(name, given, leading)
        return value if value.ndim == 2 else value.reshape(-1, 2)

    def _result(self, out: Floats) -> AnkleResult:
        return AnkleResult(out.reshape(len(out), *self._shape) if self._batch else out)

    def _with_gains(self, out: Floats) -> ImpedanceResult:
        return ImpedanceResult(out.reshape(len(out), *self._shape) if self._batch else out)
