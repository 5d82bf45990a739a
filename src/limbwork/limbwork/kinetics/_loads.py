"""Measured loads, from the columns of a force file to the frames of a motion."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, describe_runs, warn
from limbwork.dynamics import Load
from limbwork.errors import LimbworkError, listed, unknown_name
from limbwork.filters import (
    Filter,
    about_origin,
    at_pressure_centre,
    differentiate,
    interpolate,
    knots_near,
    smooth_load,
)
from limbwork.formats import ExternalForce
from limbwork.series import Series

WORLD = ("ground", "world")
BEARING, IDLE = 0.2, 0.08  # of the model's weight: a load that bears it; the most a plate idles at

_NAN = "the joints that bear them are NaN"
_UNLOADED = 0.02  # of the model's weight; a plate's noise stays below it
_FRAMES_LOOKED_AT = 64
_SAME_TIME = 1e-12  # s
_LONGEST_LEVER = {True: 0.5, False: 5.0}  # metres, torque over force: with a point, and with none
_LEAST_PUSH = 50.0  # N; a lesser force may well come with any torque
_HOLE, _SHORTEST_HOLE = 2.5, 0.025  # times the steps on both sides, and seconds
_SPARSE_STEP, _SPARSE_SPAN = 0.1, 100  # seconds, and times the motion's span


@dataclass(frozen=True, eq=False)
class Measured:
    """Loads at their own rate: ``values`` is (samples, loads, 9), of force, point and torque."""

    forces: Sequence[ExternalForce]
    times: Floats
    values: Floats

    def at(self, times: Floats) -> Floats:
        """(len(times), loads, 9) by cubic splines; NaN in gaps, and outside."""
        rows = np.searchsorted(self.times, times - _SAME_TIME).clip(max=len(self.times) - 1)
        if np.abs(self.times[rows] - times).max() <= _SAME_TIME:  # as when one system took both
            return self.values[rows]
        slack, (first, last) = _slack(self.times), self.times[[0, -1]]
        inside = (times >= first - slack) & (times <= last + slack)
        return interpolate(
            self.times, self.values, np.where(inside, times.clip(first, last), times)
        )

    def as_loads(self, values: Floats) -> list[Load]:
        """What `at` gives, for the dynamics."""
        parts = np.ascontiguousarray(values.reshape(len(values), -1, 3, 3).transpose(1, 2, 0, 3))
        return [
            Load(
                force.body,
                push,
                point=point if force.point else None,
                torque=torque,
                # A force file's ground stands still, even if a body of the model has that name.
                frame="world" if force.frame in WORLD else force.frame,
                point_frame="world" if force.point_frame in WORLD else force.point_frame,
            )
            for force, (push, point, torque) in zip(self.forces, parts, strict=True)
        ]

    def turned(self, rotation: Floats) -> "Measured":
        """The same, with what is given in the world's axes turned."""
        frames = [(x.frame, x.point_frame, x.frame) for x in self.forces]
        vectors = self.values.reshape(len(self.times), -1, 3, 3)
        values = np.where(np.isin(frames, WORLD)[..., None], vectors @ rotation.T, vectors)
        return replace(self, values=values.reshape(self.values.shape))

    def smoothed(self, filter: Filter) -> "Measured":
        """The same, filtered. A point that is not in its force's frame stays as it is."""
        values = self.values.copy()
        for force, load in zip(self.forces, values.swapaxes(0, 1), strict=True):
            if force.point and force.frame == force.point_frame:
                load[:] = smooth_load(self.times, load, filter)
            else:
                columns = [0, 1, 2, 6, 7, 8]
                load[:, columns] = differentiate(self.times, load[:, columns], filter=filter)[0]
        return replace(self, values=values)

    def by_body(self) -> tuple[list[ExternalForce], Series]:
        """Each body's sum, as OpenSim takes it. What is not known is zero, as it has no NaN."""
        bodies, loads = list(dict.fromkeys(force.body for force in self.forces)), []
        if not all(map(on_the_ground, self.forces)):
            raise LimbworkError("only loads with a point, all in the ground's axes, can be written")
        for body in bodies:
            own = self.values[:, [force.body == body for force in self.forces]].swapaxes(0, 1)
            wrench = np.sum([about_origin(each) for each in own], axis=0)
            wrench[np.isnan(wrench).any(axis=1)] = 0.0
            largest = np.nan_to_num(np.linalg.norm(own[..., :3], axis=2)).argmax(axis=0)
            loads.append(at_pressure_centre(wrench, own[largest, np.arange(len(wrench))]))
        forces = [load_on(body) for body in bodies]
        names = [x + axis for f in forces for x in (f.force, f.point, f.torque) for axis in "xyz"]
        units = np.repeat(["N", "m", "N*m"], 3).tolist() * len(bodies)
        return forces, Series(self.times, names, np.hstack(loads) + 0.0, units)


def load_on(body: str) -> ExternalForce:
    """A ground reaction, with the columns that Limbwork gives it."""
    return ExternalForce(body, f"{body}_force_v", f"{body}_force_p", f"{body}_torque_", name=body)


def on_the_ground(force: ExternalForce) -> bool:
    """Whether a load has a force and a point, both in the world's axes, as a plate's has."""
    return bool(force.force and force.point) and {force.frame, force.point_frame} <= {*WORLD}


def gather_loads(
    forces: Sequence[ExternalForce],
    data: Series,
    times: Floats,
    weight: float,
    *,
    columns: Sequence[dict[int, int]] = (),
    whole: bool = False,
) -> Measured:
    """The loads' samples around ``times``, or the ``whole`` of them. A gap is reported, and NaN.

    With their ``columns``, they are plates whose baseline is yet to be taken, and is kept.
    """
    _check_cover(data, times)
    near = slice(None) if whole else knots_near(data.times, times.clip(*data.times[[0, -1]]))
    stamps, values = data.times[near], np.zeros((len(data.times[near]), len(forces), 9))
    slack = _slack(data.times)
    needed = (stamps >= times[0] - slack) & (stamps <= times[-1] + slack)
    cleared = 0.0 if columns else _UNLOADED * weight
    columns = columns or [_force_columns(force, data.names) for force in forces]
    for force, own, load in zip(forces, columns, values.swapaxes(0, 1), strict=True):
        load[:, list(own)] = recorded = data.values[near].take(list(own.values()), axis=1)
        if not np.isfinite(recorded).all():
            load[np.isinf(load)] = np.nan
            _clear_unloaded(load, cleared, IDLE * weight)
            names = {i: data.names[column] for i, column in own.items()}
            _report_gaps(np.isnan(load) & needed[:, None], names, stamps)
        if force.force and force.torque and data.units[own[6]] != "N*m":
            torques = [data.names[own[i]] for i in (6, 7, 8)]
            _check_lever(load, torques, _LONGEST_LEVER[bool(force.point)], weight)
    return _with_holes(Measured(forces, stamps, values), times)


def _slack(times: Floats) -> float:
    """Rounding may put the motion's first or last frame up to a step outside the recording."""
    return float(times[-1] - times[0]) / (len(times) - 1) if len(times) > 1 else np.inf


def _check_cover(data: Series, times: Floats) -> None:
    if data.values.ndim != 2:
        raise LimbworkError("the loads' data must be columns of forces, not markers")
    slack, (first, last) = _slack(data.times), data.times[[0, -1]].tolist()
    inside = (times >= first - slack) & (times <= last + slack)
    spans = (
        f"the loads cover {first:g} to {last:g} s, but the motion runs from "
        f"{times[0]:g} to {times[-1]:g} s"
    )
    if not inside.any():
        raise LimbworkError(f"{spans}; give the loads of this trial, on the same clock")
    if not inside.all():
        warn("loads-missing", f"{spans}; outside, {_NAN}", covered=[first, last])
    long = last - first > _SPARSE_SPAN * (times[-1] - times[0]) > 0
    if long and slack > _SPARSE_STEP and np.ptp(data.values, axis=0).any():
        message = (
            f"{spans}, and they have one row in {slack:.3g} s, so the moments mean little. If "
            "their times are milliseconds, head that column 'time (ms)'"
        )
        warn("loads-sparse", message, step=slack)


def _with_holes(loads: Measured, times: Floats) -> Measured:
    """The same, with a row of NaN wherever rows are missing, so that no spline bridges them."""
    steps = np.diff(loads.times)
    if len(steps) < 3 or steps.max() <= max(_SHORTEST_HOLE, _HOLE * steps.min()):
        return loads
    around = np.maximum(np.append(steps[1:], 0), np.append(0, steps[:-1]))
    holes = np.flatnonzero(steps > np.maximum(_HOLE * around, _SHORTEST_HOLE))
    starts, ends = loads.times[holes], loads.times[holes + 1]
    felt = (starts < times[-1]) & (ends > times[0])
    if spans := np.column_stack([starts, ends])[felt].tolist():
        when = listed(f"between {start:g} and {end:g} s" for start, end in spans)
        warn("loads-missing", f"the loads have no rows {when}; there, {_NAN}", holes=spans)
    stamps = np.insert(loads.times, holes + 1, (starts + ends) / 2)
    return replace(loads, times=stamps, values=np.insert(loads.values, holes + 1, np.nan, axis=0))


@functools.lru_cache(maxsize=64)
def _force_columns(force: ExternalForce, names: tuple[str, ...]) -> dict[int, int]:
    """The column of each of the nine components (force, point, torque) that is given."""
    if not (force.force or (force.torque and not force.point)):
        raise LimbworkError(f"the load on '{force.body}' needs the columns of a force; name them")
    columns: dict[int, int] = {}
    for first, prefix in ((0, force.force), (3, force.point), (6, force.torque)):
        if prefix:
            columns.update(enumerate(_triplet(prefix, names), start=first))
    return columns


def _triplet(prefix: str, names: tuple[str, ...]) -> list[int]:
    found = [i for i, name in enumerate(names) if name.startswith(prefix)]
    found = found or [i for i, name in enumerate(names) if name.lower().startswith(prefix.lower())]
    endings = [names[i][len(prefix) :].lower().lstrip("_") for i in found]
    if all(endings.count(axis) == 1 for axis in "xyz"):
        return [found[endings.index(axis)] for axis in "xyz"]
    if not found:
        prefixes = dict.fromkeys(name[:-1] for name in names)
        raise LimbworkError(unknown_name("prefix of the loads' columns", prefix, prefixes))
    if len(found) != 3:
        raise LimbworkError(
            f"{len(found)} of the loads' columns start with '{prefix}' "
            f"({listed((names[i] for i in found), 9)}); give a prefix that just three share"
        )
    return found


def _check_lever(wrench: Floats, columns: list[str], longest: float, weight: float) -> None:
    """Report torques far too large for their force, as those in N·mm are."""
    looked_at = wrench[:: max(1, len(wrench) // _FRAMES_LOOKED_AT)].reshape(-1, 3, 3)
    push, _, torque = np.sqrt((looked_at**2).sum(axis=2)).T
    bearing = (push > max(BEARING * weight, _LEAST_PUSH)) & np.isfinite(torque)
    levers = np.sort(torque[bearing] / push[bearing])
    if len(levers) and (lever := float(levers[len(levers) // 2])) > longest:
        warn(
            "torque-unit",
            f"the torques {', '.join(columns)} are taken for N·m, but would need a lever of "
            f"{lever:.2g} m; if they are in N·mm, head them as in '{columns[0]} (N*mm)'",
            columns=columns,
            lever=lever,
        )


def _clear_unloaded(values: Floats, cleared: float, idle: float) -> None:
    """Where an ``idle`` plate's force has no point, it is given one; up to ``cleared``, it is 0."""
    force = np.linalg.norm(values[:, :3], axis=1)
    unloaded = np.isnan(values).any(axis=1) & (force <= idle)
    values[unloaded, 6:], values[unloaded & (force <= cleared)] = 0.0, 0.0
    # The point follows those of the loaded frames around it, so that its spline doesn't ring.
    known = np.flatnonzero(~unloaded & np.isfinite(values[:, 3:6]).all(axis=1))
    values[unloaded, 3:6] = 0.0
    for column in range(3, 6) if len(known) else ():
        values[unloaded, column] = np.interp(np.flatnonzero(unloaded), known, values[known, column])


def _report_gaps(missing: NDArray[np.bool_], names: dict[int, str], times: Floats) -> None:
    if missing.any():
        columns = [name for i, name in names.items() if missing[:, i].any()]
        when = describe_runs(missing.any(axis=1), times)
        message = f"the loads have no value for {', '.join(columns)} {when}; there, {_NAN}"
        warn("loads-missing", message, columns=columns)
