"""The calls of a map for a control loop, whatever the layout of its arrays."""

import math
from collections.abc import Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.mechanism._control import _memory, _pd, _tick
from limbwork.mechanism._control._result import Result

Plain = TypeVar("Plain", bound=Result)
WithGains = TypeVar("WithGains", bound=Result)

_LAW = ("velocities", "efforts", "stiffness", "damping")


class DetourError(Exception):
    """A call can't go straight to a kernel. Finding out so costs those that can nothing."""


class LimbMap(Generic[Plain, WithGains]):
    """Maps commands and measurements of several limbs, and remembers the last of each.

    Attributes:
        sizes: How many joints, and so motors, each limb has.
        shape: Of one robot's pose.
        slowed: The limbs that have a speed limit.
    """

    def __init__(self, table: Any, sizes: Sequence[int], shape: tuple[int, ...]) -> None:
        self._table, self.sizes, self.shape = table, tuple(sizes), shape
        self.slowed = set(np.flatnonzero(np.isfinite(table["max_speeds"]).any(1)).tolist())
        self._start(())

    def observe(
        self,
        angles: ArrayLike,
        *,
        velocities: ArrayLike | None = None,
        efforts: ArrayLike | None = None,
    ) -> Plain:
        """Motor angles (rad), velocities (rad/s) and torques (N·m) to those of the joints.

        What was not given or can't be known is NaN. A limb has `Status.NO_POSE` if its angles fit
        no pose, put a crank past dead centre, or are half a turn or more from home.
        """
        try:
            rows = self._rows("angles", angles, leading=True)
            speeds = self._absent if velocities is None else self._rows("velocities", velocities)
            torques = self._absent if efforts is None else self._rows("efforts", efforts)
        except DetourError:
            given = {"angles": angles, "velocities": velocities, "efforts": efforts}
            return self._detour("observe", given)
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
    ) -> Plain:
        """Poses (rad) to motor angles, within every limit.

        A limb whose pose is not finite keeps its last command, or else its measured angles. With
        neither, it has `Status.NOT_READY`; so has a limb with a speed limit until it is measured.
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
        except DetourError:
            given = {"poses": poses, "velocities": velocities, "efforts": efforts}
            return self._detour("command", given, self._step(dt))
        out = np.empty(self._out_shape)
        _tick.command(self._table, self._states, rows, speeds, torques, self._step(dt), out)
        return self._result(out)

    def command_velocity(self, velocities: ArrayLike, *, horizon: float = 0.1) -> Plain:
        """Joint velocities (rad/s) to motor velocities, at the measured pose.

        They are scaled so that ``horizon`` seconds of them take the limb past no limit, and are
        zero after a bad command or measurement.
        """
        horizon = amount("horizon", horizon)
        try:
            velocities = self._rows("velocities", velocities, leading=True)
        except DetourError:
            return self._detour("velocity", {"velocities": velocities}, horizon)
        out = np.empty(self._out_shape)
        _tick.command_velocity(self._table, self._states, velocities, horizon, out)
        return self._result(out)

    def command_effort(self, efforts: ArrayLike, *, fallback_damping: ArrayLike = 0.0) -> Plain:
        """Joint torques (N·m) to motor torques, at the measured pose.

        After a bad command or measurement a limb's motors get ``fallback_damping`` (N·m·s/rad)
        against their measured velocities, or zero without those.
        """
        fallback = self._fallback(fallback_damping)
        try:
            efforts = self._rows("efforts", efforts, leading=True)
        except DetourError:
            return self._detour("effort", {"efforts": efforts}, fallback)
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
        fallback_damping: ArrayLike = 0.0,
        limit_targets: bool = True,
    ) -> Plain:
        """Joint-space PD control, as motor torques.

        τ = stiffness (pose - measured) + damping (velocity - measured) + effort for each joint,
        and the rest as in `command_effort`. Stiffness is in N·m/rad and damping in N·m·s/rad.

        Args:
            limit_targets: Keep each joint's target in that joint's own range, and slow enough for
                the motors whatever the others do. Without it only ``max_torque`` acts.
        """
        law = velocities, efforts, stiffness, damping
        return self._pd(poses, law, dt, fallback_damping, limit_targets, gains=0)

    def command_impedance(
        self,
        poses: ArrayLike,
        dt: float | None = None,
        *,
        stiffness: ArrayLike,
        damping: ArrayLike,
        velocities: ArrayLike = 0.0,
        efforts: ArrayLike = 0.0,
        fallback_damping: ArrayLike = 0.0,
        limit_targets: bool = True,
    ) -> WithGains:
        """`command_pd` for drives that take an angle, a velocity, a torque and two gains each.

        They get the diagonal of the motor gains, and the rest of the law as feed-forward, so at
        the measured state their torque is exactly that of `command_pd`. After a bad command or
        measurement they get ``fallback_damping`` as their own, and no stiffness. Nothing is NaN.
        """
        law = velocities, efforts, stiffness, damping
        return self._pd(poses, law, dt, fallback_damping, limit_targets, gains=2)

    def reset(self, *, where: Any = ...) -> None:
        """Forget commands and measurements: all, or those that ``where`` indexes in the status."""
        self._forget(None, where)

    def restart(self, *, where: Any = ...) -> None:
        """Forget the commands only: after a pause, the next then starts from the measured pose."""
        self._forget(_memory.COMMANDS, where)

    def _forget(self, fields: list[str] | None, where: Any) -> None:
        limbs = (*self._batch, len(self.sizes))
        try:
            self._erase(fields, limbs, where)
        except IndexError as error:
            raise LimbworkError(f"where must index the shape {limbs}: {error}") from None

    def _erase(self, fields: list[str] | None, limbs: tuple[int, ...], where: Any) -> None:
        states = self._states if fields is None else self._states[fields]
        states.reshape(limbs)[where] = math.nan

    def _pd(
        self, poses: Any, law: Any, dt: float | None, fallback: Any, limited: bool, gains: int
    ) -> Any:
        dt, fallback = self._step(dt), self._fallback(fallback)
        try:
            rows = self._rows("poses", poses, leading=True)
            speeds, torques, kp, kd = map(self._rows, _LAW, law)
        except DetourError:
            given = dict(zip(("poses", *_LAW), (poses, *law), strict=True))
            return self._detour("impedance" if gains else "pd", given, dt, fallback, bool(limited))
        out = np.empty((_memory.STATUS + 1 + gains, *rows.shape))
        table, states, limited = self._table, self._states, bool(limited)
        _pd.command_pd(table, states, rows, speeds, torques, kp, kd, dt, fallback, limited, out)
        return self._with_gains(out) if gains else self._result(out)

    def _start(self, batch: tuple[int, ...]) -> None:
        self._batch, self._shape = batch, (*batch, *self.shape)
        width = self._table["max_speeds"].shape[1]
        self._absent = np.full((math.prod(batch) * len(self.sizes), width), math.nan)
        self._out_shape = (_memory.STATUS + 1, *self._absent.shape)
        self._states = np.full(len(self._absent), math.nan, _memory.state_type(width))

    def _broadcast(self, name: str, given: Floats, leading: bool) -> Floats:
        """A copy in the batch's shape, which the ``leading`` argument of a call sets."""
        if leading and given.shape != self._shape:
            self._start(given.shape[: -len(self.shape)])
        value = np.empty(self._shape)
        try:
            value[...] = given
        except ValueError:
            problem = f"{name} must broadcast to shape {self._shape}, and {given.shape} doesn't"
            raise LimbworkError(problem) from None
        return value

    def _step(self, dt: float | None) -> float:
        if dt is not None:
            return amount("dt", dt)
        if self.slowed:
            raise LimbworkError("a motor has a max_speed, so give dt: seconds since the last call")
        return math.inf

    def _fallback(self, damping: Any) -> Any:
        return amount("fallback_damping", damping)

    def _rows(self, name: str, value: Any, leading: bool = False) -> Floats:
        """An argument as (rows, width), in the one memory layout that the kernels take."""
        raise NotImplementedError

    def _result(self, out: Floats) -> Plain:
        raise NotImplementedError

    def _with_gains(self, out: Floats) -> WithGains:
        raise NotImplementedError

    def _detour(self, method: str, given: dict[str, Any], *numbers: Any) -> Plain:
        """Make a call for which `_rows` raised `DetourError`."""
        raise NotImplementedError


def amount(name: str, value: float) -> float:
    try:
        if 0 <= value < math.inf:
            return float(value)
    except (TypeError, ValueError):
        pass
    raise LimbworkError(f"{name} must be one finite number, zero or more, not {value!r}")
