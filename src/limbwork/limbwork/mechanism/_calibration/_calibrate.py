"""From a log to a fitted mechanism, with all that should be said about it."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, accepting, as_finite, describe_runs, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.mechanism._calibration._faults import LEAST_FRAMES, sound_lag
from limbwork.mechanism._calibration._fit import Fit, alike, determined, uncertainties
from limbwork.mechanism._calibration._frames import Frames, is_motion, paired, thinned
from limbwork.mechanism._calibration._geometry import KINDS, Geometry, Parameter, own_motors
from limbwork.mechanism._check import Check, in_words
from limbwork.mechanism._mechanism import Mechanism
from limbwork.series import Series

_MOST_OUTLIERS = 0.2
_LEAST_MOTION = math.radians(1)  # a standard deviation
_CLEAR_LAG, _NOTABLE_LAG = 4.0, 1e-3  # standard deviations; s
_NOTABLE_MISFIT, _LARGE_MISFIT, _EXACT = 2e-3, 0.02, 1e-7  # rad, or levers
_LARGE_CHANGE = 2e-3  # m


@dataclass(frozen=True, eq=False)
class Calibration:
    """What `calibrate` found. Print it for a table.

    Attributes:
        mechanism: The fitted one.
        parameters: All that were asked for, also those that the log can't determine.
        before, after: (n,) RMS of the measured joints less the predicted ones, without the
            outliers; rad or m. NaN for a joint that only its own motor measures.
        lag: The seconds by which the joints are stamped after the motors. It was taken out.
        frames: How many moments have every motor and joint.
        outliers: The times of those that were left out.
    """

    mechanism: Mechanism
    parameters: tuple[Parameter, ...]
    before: Floats
    after: Floats
    lag: float
    frames: int
    outliers: Floats

    def __str__(self) -> str:
        rows = {"frames": f"{self.frames}, of which {len(self.outliers)} are outliers"}
        rows["lag"] = f"{1e3 * self.lag:.1f} ms"
        joints = zip(self.mechanism.joints, self.mechanism.joint_slides.tolist(), strict=True)
        for (name, slides), before, after in zip(joints, self.before, self.after, strict=True):
            unit = "mm" if slides else "mrad"
            sizes = f"{1e3 * before:.3f} {unit} RMS before, {1e3 * after:.3f} after"
            rows[f"residual of {name}"] = "only its motor measures it" if np.isnan(after) else sizes
        for each in self.parameters:
            unit = "mrad" if each.is_angle else "mm"
            found = f"{1e3 * each.change:+.3f} ± {1e3 * each.uncertainty:.3f} {unit}"
            cause = f"it acts like {' + '.join(each.like)}" if each.like else "it hardly shows"
            rows[each.name] = found if each.determined else f"not determined, so as drawn: {cause}"
        return str(Check(rows, ()))


def calibrate(
    mechanism: Mechanism,
    motors: Series,
    joints: Series,
    *,
    fit: str | Collection[str] = (),
    lag: float = 0.0,
) -> Calibration:
    """Fit the motors' zero offsets, so that the motors give the joints that were measured.

    Args:
        motors, joints: As `read_log` gives them: (frames, n) in the mechanism's order, rad or m,
            each with its own times, and with NaN for what is missing. A joint that is its own
            motor needs no sensor: its column is then all NaN, or that of the motor.
        fit: What else to fit, as a list or with commas: the rods' "lengths", their ends on the
            "cranks", and their other ends, the "anchors".
        lag: About how many seconds the joints are stamped after the motors. The fit refines it.

    Raises:
        LimbworkError: The log is too short, or has a wrong sign, order, unit or clock.
    """
    geometry = Geometry(mechanism, _kinds(fit), _direct(mechanism, motors, joints))
    given = float(as_finite("lag", lag))
    measured = np.array([i not in geometry.direct for i in range(len(mechanism.joints))])
    joints = Series(joints.times, joints.names, np.where(measured, joints.values, mechanism.home))
    with accepting("out-of-reach", "no-pose"):
        lag = sound_lag(geometry, motors, joints, given)
        state, lag, parameters = _fitted(geometry, motors, joints, measured, lag)
    frames = paired(motors, joints, lag)
    after = state.residuals(state.x, frames)
    kept, before = state.inliers(after), state.residuals(np.zeros(len(state.x)), frames)
    if 1 - kept.mean() > _MOST_OUTLIERS or kept.sum() < LEAST_FRAMES:
        raise LimbworkError(
            f"{1 - kept.mean():.0%} of the log does not fit the rest "
            f"({describe_runs(~kept, frames.times)}), as if a zero slipped or a sensor failed; "
            "cut that out, or record it again"
        )
    sizes = np.full((2, len(measured)), np.nan)
    # Motors that fitted no pose before are as far off as can be.
    sizes[:, measured] = _rms(np.nan_to_num(before[kept], nan=math.pi)), _rms(after[kept])
    changes = np.array([each.change for each in parameters])
    found = Calibration(
        geometry.built(changes),
        parameters,
        sizes[0] * geometry.joint_units,
        sizes[1] * geometry.joint_units,
        lag,
        len(kept),
        frames.times[~kept],
    )
    _doubt_the_log(geometry, frames.only(kept), lag - given, found)
    _doubt_the_fit(geometry, frames.only(kept), after[kept], found)
    return found


def _kinds(fit: str | Collection[str]) -> set[str]:
    names = {x.strip() for x in (fit.split(",") if isinstance(fit, str) else fit)} - {""}
    for name in sorted(names - {*KINDS}):
        raise LimbworkError(unknown_name(f"value of {option('fit')},", name, KINDS))
    return {"offsets", *names}


def _direct(mechanism: Mechanism, motors: Series, joints: Series) -> dict[int, int]:
    """Check the log's columns, and find `Geometry.direct`."""
    for role, series in (("motors", motors), ("joints", joints)):
        if not isinstance(series, Series) or series.values.shape[1:] != (len(mechanism.joints),):
            names = listed(getattr(mechanism, role))
            raise LimbworkError(f"{role} must be a Series with one column for each of {names}")
    direct = {
        i: k
        for i, k in own_motors(mechanism).items()
        if np.isnan(joints.values[:, i]).all()
        or np.array_equal(motors.values[:, k], joints.values[:, i], equal_nan=True)
    }
    for series, spared in ((motors, {}), (joints, direct)):
        for i, count in enumerate(np.isfinite(series.values).sum(axis=0)):
            if count < LEAST_FRAMES and i not in spared:
                problem = f"'{series.names[i]}' has {count} values, and at least {LEAST_FRAMES}"
                raise LimbworkError(f"{problem} are needed; record more poses")
    if len(direct) == len(mechanism.joints):
        raise LimbworkError("the joints' columns are the motors' own; name those of another sensor")
    return direct


def _fitted(
    geometry: Geometry, motors: Series, joints: Series, measured: NDArray[np.bool_], lag: float
) -> tuple[Fit, float, tuple[Parameter, ...]]:
    mechanism, every = geometry.mechanism, geometry.parameters
    frames, count = paired(motors, joints, lag), len(mechanism.motors)
    state = Fit(geometry, thinned(frames, geometry.motor_units), measured)
    unmeasured = [x for x, seen in zip(mechanism.joints, measured, strict=True) if not seen]
    among = [i for i, x in enumerate(every) if x.kind != "offsets" or x.of not in unmeasured]
    errors = state.frames.motors - geometry.needed(state.frames.motors, state.frames.joints)
    offsets = np.nanmedian(errors, axis=0) / geometry.motor_units
    state.x[:count] = offsets * np.isin(np.arange(count), among)
    timing = [len(every)] * is_motion(state.frames, geometry.motor_units)
    # With all of them free, what is left is the noise by which to judge each.
    state.solve(among + timing, loosely=True)
    effects = state.effects(len(among))
    chosen = determined(geometry, effects, among, timing)
    if timing and abs(state.x[-1]) < _CLEAR_LAG * uncertainties(effects, chosen + timing)[-1]:
        timing, state.x[-1] = [], 0.0
    left = np.setdiff1d(np.arange(len(every)), chosen)
    # What is left out hands its effect to the others, to start the last fit near its end.
    if chosen:
        passed = np.linalg.lstsq(effects[:, chosen], effects[:, left] @ state.x[left], rcond=None)
        state.x[chosen] += passed[0]
    state.x[left] = 0.0
    for _ in range(2 if timing else 1):
        lag, state.x[-1] = lag + float(state.x[-1]), 0.0
        state.frames = thinned(paired(motors, joints, lag), geometry.motor_units)
        state.solve(chosen + timing)
    effects = state.effects(len(chosen))
    lag, state.x[-1] = lag + float(state.x[-1]), 0.0
    spreads = dict(zip(chosen, uncertainties(effects, chosen + timing).tolist(), strict=False))
    found = (
        replace(x, change=round(state.x[i].item() * unit, 10), uncertainty=spreads[i] * unit)
        if i in chosen
        else replace(x, like=tuple(every[k].name for k in alike(effects, chosen, i)))
        for i, (x, unit) in enumerate(zip(every, geometry.units.tolist(), strict=True))
    )
    return state, lag, tuple(found)


def _rms(values: Floats) -> Floats:
    return np.asarray(np.sqrt(np.mean(values**2, axis=0)))


def _doubt_the_log(geometry: Geometry, frames: Frames, lag: float, found: Calibration) -> None:
    mechanism = geometry.mechanism
    poses = geometry.completed(frames.motors, frames.joints) / geometry.joint_units
    variances, ways = np.linalg.eigh(np.atleast_2d(np.cov(poses.T)))
    still = np.abs(ways[:, variances < _LEAST_MOTION**2]).max(axis=1, initial=0) > 0.3
    if still.any():
        names = [x for x, y in zip(mechanism.joints, still, strict=True) if y]
        message = (
            f"the log has too little motion of {listed(names)}{', each alone,' * (len(names) > 1)} "
            "to show a wrong sign or swapped columns, so the fit holds only where it went; move "
            "each joint through its range"
        )
        warn("little-motion", message, joints=names)
    if abs(lag) > _NOTABLE_LAG:
        message = (
            f"the joints are stamped {1e3 * found.lag:.1f} ms after the motors, or the linkage has "
            f"play; that was taken out, as {option('lag', f'{found.lag:.4f}')} would"
        )
        warn("log-lag", message, seconds=found.lag)
    if np.nanmax(found.before / geometry.joint_units) < _EXACT:
        message = (
            "the joints fit exactly, as if they were computed from the motors with this very "
            "geometry; log a sensor of their own"
        )
        warn("joints-computed", message)


def _doubt_the_fit(geometry: Geometry, frames: Frames, after: Floats, found: Calibration) -> None:
    if left := [each.name for each in found.parameters if not each.determined]:
        message = f"the log can't determine {listed(left)}: left as drawn"
        warn("undetermined", message, parameters=left)
    for each in found.parameters:
        usual = max(min(_LARGE_CHANGE, geometry.lever / 10), 3 * each.uncertainty)
        if each.kind != "offsets" and abs(each.change) > usual:
            message = (
                f"the {each.name} changes by {in_words(each.change, True)}, more than machining "
                "explains; check the drawing, the gear ratio, and how the joints' sensor is mounted"
            )
            warn("large-correction", message, parameter=each.name, metres=each.change)
    size, bound = _rms(after), np.full(after.shape[1], _LARGE_MISFIT)
    if is_motion(frames, geometry.motor_units):  # from frame to frame, only the noise changes
        noise = _rms(np.diff(after, axis=0)) / math.sqrt(2)
        bound = np.hypot(1.1 * noise, _NOTABLE_MISFIT)
    if (size > bound).any():
        asked = {each.kind for each in found.parameters}
        more = f"give {option('fit', ','.join(KINDS[1:]))}, or " * (not asked >= {*KINDS[2:]})
        message = (
            f"the residual is more than noise; {more}look for play, a bent part, or a sensor "
            "that is tilted or drifts"
        )
        warn("misfit-remains", message, residuals=found.after.tolist())
