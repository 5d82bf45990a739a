"""The mapping for a control loop: several legs in one call, with limits and memory."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats
from limbwork.ankle import _memory, _pd, _tick
from limbwork.ankle._functions import is_tensor
from limbwork.ankle._leg import Leg, as_leg
from limbwork.errors import LimbworkError

_ARRAY, _FLOAT, _INTEGER = np.ndarray, np.dtype(np.float64), np.dtype(np.int64)
_PLAIN = (np.ndarray, list, tuple)
_LAW = ("velocities", "efforts", "stiffness", "damping")


class _TensorError(Exception):
    """An argument, or the memory, is a tensor. Finding out so costs calls with arrays nothing."""


class AnkleResult:
    """What an `AnkleMap` returns. Velocities and efforts are those of the side mapped to."""

    __slots__ = ("_values",)

    def __init__(self, values: Floats) -> None:
        self._values = values

    @property
    def poses(self) -> Floats:
        """(..., legs, 2) pitch and roll, rad: as measured, or as commanded after the limits."""
        return self._values[_memory.POSES]

    @property
    def angles(self) -> Floats:
        """(..., legs, 2) angles of motors a and b at those poses, rad."""
        return self._values[_memory.ANGLES]

    @property
    def velocities(self) -> Floats:
        """(..., legs, 2) rad/s: the motors' in a command, the joints' in an observation."""
        return self._values[_memory.VELOCITIES]

    @property
    def efforts(self) -> Floats:
        """(..., legs, 2) N·m: the motors' in a command, the joints' in an observation."""
        return self._values[_memory.EFFORTS]

    @property
    def status(self) -> NDArray[np.int64]:
        """(..., legs) `Status` flags."""
        flags: Any = self._values[_memory.STATUS, ..., 0]
        return flags.astype(_INTEGER) if type(flags) is _ARRAY else flags.long()

    def __repr__(self) -> str:
        names: tuple[str, ...] = ("poses", "angles", "velocities", "efforts", "status")
        names += ("stiffness", "damping")[: len(self._values) - len(names)]
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in names)
        return f"{type(self).__name__}({fields})"


class ImpedanceResult(AnkleResult):
    """What `AnkleMap.command_impedance` returns. Its efforts are the drives' feed-forward."""

    __slots__ = ()

    @property
    def stiffness(self) -> Floats:
        """(..., legs, 2) of each drive, N·m/rad."""
        return self._values[_memory.STIFFNESS]

    @property
    def damping(self) -> Floats:
        """(..., legs, 2) of each drive, N·m·s/rad."""
        return self._values[_memory.DAMPING]


class AnkleMap:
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
        self._table = np.concatenate([leg._table for leg in self.legs])
        self._needs_dt = any(leg.a.max_speed or leg.b.max_speed for leg in self.legs)
        self._lent: Any = None  # the memory, while it is a tensor
        self._start((len(self.legs), 2))

    def observe(
        self,
        angles: ArrayLike,
        *,
        velocities: ArrayLike | None = None,
        efforts: ArrayLike | None = None,
    ) -> AnkleResult:
        """Motor angles (rad), velocities (rad/s) and torques (N·m) to those of the joints.

        What was not given or can't be known is NaN. A leg has `Status.NO_POSE` if its angles fit
        no pose, put a crank past dead centre, or are half a turn or more from neutral.
        """
        try:
            rows = self._rows("angles", angles, leading=True)
            speeds = self._absent if velocities is None else self._rows("velocities", velocities)
            torques = self._absent if efforts is None else self._rows("efforts", efforts)
        except _TensorError:
            given = {"angles": angles, "velocities": velocities, "efforts": efforts}
            return AnkleResult(self._on_tensors("observe", given))
        out = np.empty(self._out_shape)
        _tick.observe(self._table, self._states, rows, speeds, torques, out)
        return self._result(out)

    def command(
        self,
        poses: ArrayLike,
        dt: float | None = None,
        *,
        velocities: ArrayLike | None = None,
        efforts: ArrayLike | None = None,
    ) -> AnkleResult:
        """Poses (rad) to motor angles, within every limit.

        A leg whose pose is not finite keeps its last command, or else its measured angles. With
        neither, it has `Status.NOT_READY`; so has a leg with a speed limit until it is measured.
        After a bad command or measurement, the speed limit starts from the next measured pose.

        Args:
            dt: Seconds since the last command. Needed if a motor has a speed limit.
            velocities: Feed-forward, rad/s, mapped at the commanded pose. The motors' are zero
                where this is NaN, and while a limit holds the pose back.
            efforts: Feed-forward, N·m, mapped at the measured pose. The motors' are zero where
                this is NaN, and without a good measurement.
        """
        try:
            rows = self._rows("poses", poses, leading=True)
            speeds = self._absent if velocities is None else self._rows("velocities", velocities)
            torques = self._absent if efforts is None else self._rows("efforts", efforts)
        except _TensorError:
            given = {"poses": poses, "velocities": velocities, "efforts": efforts}
            return AnkleResult(self._on_tensors("command", given, self._step(dt)))
        out = np.empty(self._out_shape)
        _tick.command(self._table, self._states, rows, speeds, torques, self._step(dt), out)
        return self._result(out)

    def command_velocity(self, velocities: ArrayLike, *, horizon: float = 0.1) -> AnkleResult:
        """Joint velocities (rad/s) to motor velocities, at the measured pose.

        They are scaled so that ``horizon`` seconds of them take the foot past no limit, and are
        zero after a bad command or measurement.
        """
        horizon = _amount("horizon", horizon)
        try:
            velocities = self._rows("velocities", velocities, leading=True)
        except _TensorError:
            return AnkleResult(self._on_tensors("velocity", {"velocities": velocities}, horizon))
        out = np.empty(self._out_shape)
        _tick.command_velocity(self._table, self._states, velocities, horizon, out)
        return self._result(out)

    def command_effort(self, efforts: ArrayLike, *, fallback_damping: float = 0.0) -> AnkleResult:
        """Joint torques (N·m) to motor torques, at the measured pose.

        After a bad command or measurement a leg's motors get ``fallback_damping`` (N·m·s/rad)
        against their measured velocities, or zero without those.
        """
        fallback = _amount("fallback_damping", fallback_damping)
        try:
            efforts = self._rows("efforts", efforts, leading=True)
        except _TensorError:
            return AnkleResult(self._on_tensors("effort", {"efforts": efforts}, fallback))
        out = np.empty(self._out_shape)
        _tick.command_effort(self._table, self._states, efforts, fallback, out)
        return self._result(out)

    def command_pd(
        self,
        poses: ArrayLike,
        dt: float | None = None,
        *,
        stiffness: ArrayLike,
        damping: ArrayLike,
        velocities: ArrayLike = 0.0,
        efforts: ArrayLike = 0.0,
        fallback_damping: float = 0.0,
        limit_targets: bool = True,
    ) -> AnkleResult:
        """Joint-space PD control, as motor torques.

        τ = stiffness (pose - measured) + damping (velocity - measured) + effort for each joint,
        and the rest as in `command_effort`. Stiffness is in N·m/rad and damping in N·m·s/rad.

        Args:
            limit_targets: Keep each joint's target in that joint's own range, and slow enough for
                the motors whatever the other does. Without it only ``max_torque`` acts.
        """
        law = velocities, efforts, stiffness, damping
        return AnkleResult(self._pd(poses, law, dt, fallback_damping, limit_targets, gains=0))

    def command_impedance(
        self,
        poses: ArrayLike,
        dt: float | None = None,
        *,
        stiffness: ArrayLike,
        damping: ArrayLike,
        velocities: ArrayLike = 0.0,
        efforts: ArrayLike = 0.0,
        fallback_damping: float = 0.0,
        limit_targets: bool = True,
    ) -> ImpedanceResult:
        """`command_pd` for drives that take an angle, a velocity, a torque and two gains each.

        They get the diagonal of the motor gains, and the rest of the law as feed-forward, so at
        the measured state their torque is exactly that of `command_pd`. After a bad command or
        measurement they get ``fallback_damping`` as their own, and no stiffness. Nothing is NaN.
        """
        law = velocities, efforts, stiffness, damping
        return ImpedanceResult(self._pd(poses, law, dt, fallback_damping, limit_targets, gains=2))

    def reset(self, *, where: Any = ...) -> None:
        """Forget commands and measurements: all, or those that ``where`` indexes in (..., legs)."""
        self._forget(None, where)

    def restart(self, *, where: Any = ...) -> None:
        """Forget the commands only: after a pause, the next then starts from the measured pose."""
        self._forget(_memory.COMMANDS, where)

    def _forget(self, fields: list[str] | None, where: Any) -> None:
        if self._lent is None and is_tensor(where):
            if np.isnan(self._states.view(_FLOAT)).all():
                return  # a simulator resets its robots before the first call has shown how many
            where = where.cpu().numpy()
        try:
            if self._lent is not None:
                self._lent.forget(fields, self._shape[:-1], where)
            else:
                states = self._states if fields is None else self._states[fields]
                states.reshape(self._shape[:-1])[where] = math.nan
        except IndexError as error:
            raise LimbworkError(f"where must index the shape {self._shape[:-1]}: {error}") from None

    def _pd(
        self, poses: Any, law: Any, dt: float | None, fallback: float, limited: bool, gains: int
    ) -> Floats:
        dt, fallback = self._step(dt), _amount("fallback_damping", fallback)
        try:
            rows = self._rows("poses", poses, leading=True)
            speeds, torques, kp, kd = map(self._rows, _LAW, law)
        except _TensorError:
            given = dict(zip(("poses", *_LAW), (poses, *law), strict=True))
            method = "impedance" if gains else "pd"
            return self._on_tensors(method, given, dt, fallback, bool(limited))
        out = np.empty((_memory.STATUS + 1 + gains, len(rows), 2))
        table, states, limited = self._table, self._states, bool(limited)
        _pd.command_pd(table, states, rows, speeds, torques, kp, kd, dt, fallback, limited, out)
        return out if len(self._shape) == 2 else out.reshape(len(out), *self._shape)

    def _start(self, shape: tuple[int, ...]) -> None:
        self._shape, self._lent = shape, None
        # None while the memory is lent, so that no array goes straight to a kernel.
        self._ready_shape: tuple[int, ...] | None = shape
        self._absent = np.full((math.prod(shape[:-1]), 2), math.nan)
        self._out_shape = (_memory.STATUS + 1, *self._absent.shape)
        self._states = np.full(len(self._absent), math.nan, _memory.STATE)

    def _on_tensors(self, method: str, given: dict[str, Any], *numbers: Any) -> Any:
        from limbwork.ankle import _tensor_map

        pairs, dtype = _tensor_map.arguments(method, given, len(self.legs))
        shape = tuple(pairs[0].shape)
        if shape != self._shape:
            self._start(shape)
        if self._lent is None:
            self._lent, self._ready_shape = _tensor_map.Memory(self.legs, self._states), None
        values = self._lent.run(method, pairs, numbers, dtype)
        if any(map(is_tensor, given.values())):
            return values
        self._states, self._lent, self._ready_shape = self._lent.states(), None, shape
        return values.detach().numpy()

    def _rows(self, name: str, value: Any, leading: bool = False) -> Floats:
        """An argument as (rows, 2), in the one memory layout that the kernels are compiled for.

        The ``leading`` argument of a call sets the batch shape; the others broadcast to it.
        """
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
            raise _TensorError
        given = as_floats(name, value, *(self._shape[-2:] if leading else ()))
        if leading and given.shape != self._shape:
            self._start(given.shape)
        value = np.empty(self._shape)
        try:
            value[...] = given
        except ValueError:
            problem = f"{name} must broadcast to shape {self._shape}, and {given.shape} doesn't"
            raise LimbworkError(problem) from None
        return value if value.ndim == 2 else value.reshape(-1, 2)

    def _result(self, out: Floats) -> AnkleResult:
        return AnkleResult(out if len(self._shape) == 2 else out.reshape(len(out), *self._shape))

    def _step(self, dt: float | None) -> float:
        if dt is not None:
            return _amount("dt", dt)
        if self._needs_dt:
            raise LimbworkError("a motor has a max_speed, so give dt: seconds since the last call")
        return math.inf


def _amount(name: str, value: float) -> float:
    try:
        if 0 <= value < math.inf:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise LimbworkError(f"{name} must be one finite number, zero or more, not {value!r}")
