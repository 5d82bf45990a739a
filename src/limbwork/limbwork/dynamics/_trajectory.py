"""From positions over time to velocities, accelerations and joint forces."""

import functools
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork import filters
from limbwork._core import Floats, as_floats
from limbwork.dynamics._equations import inverse_dynamics, nonlinear_effects
from limbwork.dynamics._loads import Loads
from limbwork.dynamics._noise import check_noise
from limbwork.errors import LimbworkError, unknown_name
from limbwork.filters import CausalDifferentiator, Filter
from limbwork.kinematics import speeds_from_rates
from limbwork.model import BALL, FREE, Model
from limbwork.series import Series

# For each part of a trajectory: its columns' suffix and unit at a turning and at a sliding joint.
_COLUMNS = {
    "q": (("", "rad"), ("", "m")),
    "qd": (("_velocity", "rad/s"), ("_velocity", "m/s")),
    "qdd": (("_acceleration", "rad/s^2"), ("_acceleration", "m/s^2")),
    "tau": (("_moment", "N*m"), ("_force", "N")),
    "inertial": (("_inertial_moment", "N*m"), ("_inertial_force", "N")),
    "nonlinear": (("_nonlinear_moment", "N*m"), ("_nonlinear_force", "N")),
}


@dataclass(frozen=True, eq=False)
class Trajectory:
    """A motion and the joint forces that it needs: tau = inertial + nonlinear, less any loads.

    Attributes:
        times: (frames,) seconds.
        q: (frames, coordinates) as filtered. Angles don't wrap, and quaternions keep their sign.
        qd, qdd, tau: (frames, dofs).
        ends: (frames,) the filter had data on one side alone, so the forces are less sure.
    """

    model: Model
    times: Floats
    q: Floats
    qd: Floats
    qdd: Floats
    tau: Floats
    ends: NDArray[np.bool_] | None = None

    @functools.cached_property
    def nonlinear(self) -> Floats:
        """N, (frames, dofs): the part of tau against gravity, Coriolis and centrifugal forces."""
        return nonlinear_effects(self.model, self.q, self.qd)

    @functools.cached_property
    def inertial(self) -> Floats:
        """M·qdd, (frames, dofs)."""
        return inverse_dynamics(self.model, self.q, self.qd, self.qdd) - self.nonlinear

    def series(self, *parts: str) -> Series:
        """Named columns with their units, which `limbwork.formats.write_motion` saves.

        Args:
            parts: Of "q", "qd", "qdd", "tau", "inertial" and "nonlinear"; by default the first
                four. A knee's columns are then ``knee``, ``knee_velocity``, ``knee_acceleration``,
                ``knee_moment``, ``knee_inertial_moment`` and ``knee_nonlinear_moment``. Where the
                coordinate is no angle they say ``force``.
        """
        names, units = [], []
        parts = parts or ("q", "qd", "qdd", "tau")
        for part in parts:
            if part not in _COLUMNS:
                raise LimbworkError(unknown_name("part of a trajectory", part, _COLUMNS))
            for each in self.model.coordinates:
                if part == "q" or each.dof is not None:
                    suffix, unit = _COLUMNS[part][each.kind not in ("rotational", "quaternion")]
                    bare = each.kind == "coupled" or (part, each.kind) == ("q", "quaternion")
                    names.append(each.name if part == "q" else (each.dof or each.name) + suffix)
                    units.append("" if bare else unit)
        return Series(self.times, names, np.hstack([getattr(self, x) for x in parts]), units)


def inverse_dynamics_trajectory(
    model: Model,
    times: ArrayLike,
    q: ArrayLike,
    *,
    filter: Filter | None = None,
    loads: Loads = None,
    damping: bool = False,
) -> Trajectory:
    """Differentiate a motion, and compute its inverse dynamics at the same times.

    Args:
        times: (frames,) seconds, increasing; the steps may be uneven.
        q: (frames, coordinates). Angles may wrap, and quaternions may change their sign. A NaN
            spoils only its own frame.
        filter: By default the quintic spline, which smooths nothing.
        loads, damping: As for `inverse_dynamics`; a load has one row for each frame.
    """
    state = differentiate_motion(model, times, q, filter)
    tau = inverse_dynamics(model, *state, loads, damping=damping)
    stamps = as_floats("times", times).copy()
    clock = stamps if filter and filter.method == "spline" else filters.true_times(stamps)
    ends = check_noise(model, clock, as_floats("q", q), state[2], filter or Filter(), blank=False)
    return Trajectory(model, stamps, *state, tau, ends)


def differentiate_motion(
    model: Model, times: ArrayLike, q: ArrayLike, filter: Filter | None
) -> tuple[Floats, Floats, Floats]:
    """The filtered q, with its qd and qdd."""
    q = as_floats("q", q, len(model.coordinates))
    if q.ndim != 2 or not len(q):
        raise LimbworkError(f"q must have one row for each frame, not the shape {q.shape}")
    return _with_speeds(model, *filters.differentiate(times, _continuous(model, q), filter=filter))


class TorqueStream:
    """Joint forces for poses that arrive one by one, ``delay`` seconds behind them.

    A longer delay smooths more; see `limbwork.filters.CausalDifferentiator`.
    """

    def __init__(self, model: Model, *, delay: float = 0.05, damping: bool = False) -> None:
        self._model, self._damping = model, damping
        self._filter = CausalDifferentiator(delay=delay)
        self._last = np.full(len(model.coordinates), np.nan)

    @property
    def delay(self) -> float:
        """Seconds from the time that a result is for to that of the pose that gave it."""
        return self._filter.delay

    def reset(self) -> None:
        """Forget the poses so far."""
        self._filter.reset()
        self._last[:] = np.nan

    def update(self, time: float, q: ArrayLike) -> Trajectory | None:
        """Take a (coordinates,) pose, and return the one frame at ``time - delay``.

        The answer is None for the first ``2 * delay`` seconds, and again after a longer pause or
        when time goes back.
        """
        q = as_floats("q", q, len(self._last))
        if q.ndim != 1:
            raise LimbworkError(f"q must be one pose, not of shape {q.shape}")
        q = _continuous(self._model, np.array([self._last, q]))[1]
        np.copyto(self._last, q, where=np.isfinite(q))
        if (derivatives := self._filter.update(time, q)) is None:
            return None
        state = _with_speeds(self._model, *(each[None] for each in derivatives))
        tau = inverse_dynamics(self._model, *state, damping=self._damping)
        return Trajectory(self._model, np.array([time - self.delay]), *state, tau)


def _quaternions(model: Model) -> list[list[int]]:
    """The columns of q that hold each quaternion's x, y, z and w."""
    if len(model.coordinates) == len(model.dof_names):
        return []
    joints = (joint for joint in model.tree.joints if joint["kind"] in (BALL, FREE))
    return [[*(x["coordinate"] + x["dofs"] - np.arange(3, 0, -1)), x["w"]] for x in joints]


def _continuous(model: Model, q: Floats) -> Floats:
    with np.errstate(all="ignore"):
        q = q + filters.whole_turns(q) * [each.kind == "rotational" for each in model.coordinates]
        for columns in _quaternions(model):
            length = np.linalg.norm(q[:, columns], axis=1, keepdims=True)
            if (length == 0).any():
                name = model.coordinate_names[columns[0]]
                raise LimbworkError(
                    f"the quaternion of '{name}' is all zeros; give w = 1 for no rotation, "
                    "or NaN for a missing one"
                )
            q[:, columns] *= filters.quaternion_signs(q[:, columns]) / length
    return q


def _with_speeds(model: Model, q: Floats, dq: Floats, ddq: Floats) -> tuple[Floats, Floats, Floats]:
    quaternions = _quaternions(model)
    if quaternions or model.tree.gimbals:
        dq, ddq = speeds_from_rates(model, q, dq, ddq)
    for columns in quaternions:
        q[:, columns] /= np.linalg.norm(q[:, columns], axis=1, keepdims=True)
    return q, dq, ddq
