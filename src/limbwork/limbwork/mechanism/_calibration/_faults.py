"""Faults of a log that no geometry should absorb: signs, columns, units, clocks.

Each is tried on the geometry as drawn, whose errors are small beside any of them.
"""

import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, listed, option
from limbwork.mechanism._calibration._frames import Frames, at, is_motion, paired, thinned
from limbwork.mechanism._calibration._geometry import Geometry
from limbwork.series import Series

LEAST_FRAMES = 6
_FITS, _FITS_WELL = 0.25, 0.04  # the misfit of a motor, as a share of its motion
_STILL = 0.05  # rad, or levers
_USUAL_LAG = 0.2  # s
_TRIED_FRAMES, _MOST_LAGS = 400, 30_000


class _Reading(NamedTuple):
    """Another way to read the log, as remedies in words."""

    misfit: float
    remedies: list[str]


def sound_lag(geometry: Geometry, motors: Series, joints: Series, lag: float) -> float:
    """Roughly the lag at which the log fits the geometry.

    Raises:
        LimbworkError: It does not fit; with the fault that would explain that.
    """
    frames = _tried(geometry, motors, joints, lag)
    _refuse_wraps(motors)
    drawn = _misfits(geometry, frames).max() if frames else math.inf
    if drawn < _FITS_WELL:
        return lag
    readings = [*_readings(geometry, frames, motors.names, joints.names)] if frames else []
    # The sign of a joint that moves little shows only in how much better the other one fits.
    if (
        frames
        and _misfits(geometry, frames, _STILL).max() < _FITS
        and not any(each.misfit < min(drawn / 3, _FITS) for each in readings)
    ):
        return lag
    late = _best_lag(geometry, motors, joints, lag)
    moved = _tried(geometry, motors, joints, late)
    if moved and is_motion(paired(motors, joints, late), geometry.motor_units):
        remedy = f"the joints are stamped {late:.3f} s after the motors: give "
        remedy += option("lag", f"{late:.3f}")
        readings.append(shifted := _Reading(_misfits(geometry, moved).max(), [remedy]))
        others = min((x.misfit for x in readings[:-1] if x.remedies), default=math.inf)
        if abs(late - lag) < _USUAL_LAG and shifted.misfit < min(_FITS, others / 2):
            return late
    best = min((each.misfit for each in readings), default=math.inf)
    if best < min(drawn / 2, 2 * _FITS):
        likely = [x for x in readings if x.remedies and x.misfit < min(2 * best + 0.05, drawn / 2)]
        fewest = min(len(each.remedies) for each in likely)
        ways = [", and ".join(x.remedies) for x in sorted(likely) if len(x.remedies) == fewest]
        raise LimbworkError(
            f"the log does not fit the geometry, but would if {'; or else if '.join(ways[:3])}"
        )
    if not frames:
        raise LimbworkError(
            f"fewer than {LEAST_FRAMES} moments have every motor and joint: the motors run from "
            f"{_span(motors)} and the joints from {_span(joints)}. Record more, or give "
            f"{option('lag')} if their clocks differ"
        )
    raise LimbworkError(f"the log does not fit the geometry: {_symptom(geometry, frames, motors)}")


def _span(series: Series) -> str:
    return f"{series.times[0]:.3f} to {series.times[-1]:.3f} s"


def _tried(geometry: Geometry, motors: Series, joints: Series, lag: float) -> Frames | None:
    frames = paired(motors, joints, lag)
    enough = len(frames.times) >= LEAST_FRAMES
    return thinned(frames, geometry.motor_units, _TRIED_FRAMES) if enough else None


def _size(values: Floats) -> Floats:
    """How far values stray from their median along axis 0, but for the wildest. NaN is far."""
    middle = np.ma.median(np.ma.masked_invalid(values), axis=0).filled(0.0)
    return np.asarray(np.quantile(np.nan_to_num(np.abs(values - middle), nan=1e6), 0.7, axis=0))


def _misfits(geometry: Geometry, frames: Frames, still: float = 1e-9) -> Floats:
    """(n,) of each motor, as a share of the motion of the one that moves most."""
    errors = frames.motors - geometry.needed(frames.motors, frames.joints)
    motion = max((_size(frames.motors) / geometry.motor_units).max(), still)
    return np.asarray(_size(errors) / geometry.motor_units / motion)


def _readings(
    geometry: Geometry, frames: Frames, motors: tuple[str, ...], joints: tuple[str, ...]
) -> Iterator[_Reading]:
    """In other units, and with either the motors or the joints negated or in another order."""
    mechanism, count = geometry.mechanism, len(motors)
    orders = [*itertools.permutations(range(count))]
    ways = [*itertools.product(map(list, orders), itertools.product((1, -1), repeat=count))]
    for (motor_scale, motor_words), (joint_scale, joint_words) in itertools.product(
        _scales("motor", mechanism.motor_slides), _scales("joint", mechanism.joint_slides)
    ):
        theta, q = frames.motors * motor_scale, frames.joints * joint_scale
        units = motor_words + joint_words
        if len(units) == 2 and not any(mechanism.motor_slides | mechanism.joint_slides):
            units = [f"its angles are in degrees: give {option('in_degrees')}"]
        for order, signs in ways:
            both = frames._replace(motors=theta[:, order] * signs, joints=q)
            words = _reordered("motor", motors, order, signs, "change its `sign` in the geometry")
            yield _Reading(_misfits(geometry, both).max(), units + words)
            if words := _reordered("joint", joints, order, signs, "negate its column"):
                both = frames._replace(motors=theta, joints=q[:, order] * signs)
                yield _Reading(_misfits(geometry, both).max(), units + words)


def _scales(role: str, slides: np.ndarray) -> Iterator[tuple[Floats, list[str]]]:
    yield np.ones(len(slides)), []
    if not slides.all():
        remedy = f"the {role}s are in degrees: give {option(f'{role}s_in_degrees')}"
        yield np.where(slides, 1.0, math.pi / 180), [remedy]
    if slides.any():
        remedy = f"the sliding {role}s are in mm: put '(mm)' after their headings"
        yield np.where(slides, 1e-3, 1.0), [remedy]


def _reordered(
    role: str, columns: tuple[str, ...], order: list[int], signs: tuple[int, ...], remedy: str
) -> list[str]:
    names = [columns[i] for i in order]
    swapped = f"the {role}s' columns are swapped: give {option(f'{role}_columns', ','.join(names))}"
    negated = (x for x, sign in zip(names, signs, strict=True) if sign < 0)
    return [swapped] * (order != sorted(order)) + [
        f"the {role} '{name}' counts the other way: {remedy}" for name in negated
    ]


def _best_lag(geometry: Geometry, motors: Series, joints: Series, lag: float) -> float:
    """The shift at which the motors look most like those that the joints need."""
    from scipy.signal import correlate, correlation_lags

    longest = max(np.ptp(motors.times), np.ptp(joints.times))
    step = max(min(np.median(np.diff(x.times)) for x in (motors, joints)), longest / _MOST_LAGS)
    joint_times, motor_times = (np.arange(x.times[0], x.times[-1], step) for x in (joints, motors))
    if min(len(joint_times), len(motor_times)) < LEAST_FRAMES:
        return lag
    sides = []
    for values in (
        geometry.mechanism.joint_to_motor(at(joints, joint_times)),
        at(motors, motor_times),
    ):
        seen = np.isfinite(values.sum(axis=1))
        if not seen.any():
            return lag
        low, middle, high = np.quantile(values[seen], [0.02, 0.5, 0.98], axis=0)
        centred = np.where(seen[:, None], values.clip(low, high) - middle, 0) / geometry.motor_units
        centred[:, [*geometry.direct.values()]] = 0.0
        sides.append((centred, (centred**2).sum(axis=1), seen.astype(float)))
    (a, a_squared, a_seen), (b, b_squared, b_seen) = sides
    shared = sum(correlate(x, y) for x, y in zip(a.T, b.T, strict=True))
    energy = correlate(a_squared, b_seen) + correlate(a_seen, b_squared)
    lags = step * correlation_lags(len(a), len(b)) + joint_times[0] - motor_times[0]
    # A motion that repeats fits at many lags: take the one that leaves most of it in common.
    overlap = energy / max(energy.max(), 1e-12)
    scores = np.where(overlap > 0.3, 2 * shared / np.maximum(energy, 1e-12) + 0.05 * overlap, -1)
    return float(lags[scores.argmax()]) if scores.max() > 0 else lag


def _refuse_wraps(motors: Series) -> None:
    for name, column in zip(motors.names, motors.values.T, strict=True):
        values = column[np.isfinite(column)]
        away = np.abs(values - np.median(values))
        # Degrees, or a motor that truly turns far, would also pass through the half turn between.
        beyond, between = (
            np.mean(np.abs(away - math.tau) < 2.5),
            np.mean(np.abs(away - math.pi) < 0.3),
        )
        jumps = np.abs(np.abs(np.diff(values)) - math.tau) < 0.3
        if beyond > 0.02 and between < beyond / 50 and jumps.any():
            raise LimbworkError(
                f"the motor '{name}' jumps by a whole turn, so its count wraps round within "
                "its travel; move the drive's zero, or unwrap its reading on the robot too"
            )


def _symptom(geometry: Geometry, frames: Frames, motors: Series) -> str:
    needed = geometry.needed(frames.motors, frames.joints)
    if (beyond := np.isnan(needed).any(axis=1).mean()) > 0.25:
        return (
            f"{beyond:.0%} of its poses are out of the linkage's reach; check the joints' units, "
            "and that they read 0 where the geometry has them at 0"
        )
    off = _misfits(geometry, frames, _STILL) >= _FITS
    spans = zip(motors.names, _size(frames.motors), _size(needed), off, strict=True)
    ratios = (
        f"'{name}' moves {x / y:.3g} times as far as the joints need" if y else
        f"'{name}' moves while the joints stand still"
        for name, x, y, bad in spans if bad
    )  # fmt: skip
    return (
        f"{_misfits(geometry, frames, _STILL).max():.0%} of the motion is unexplained, whatever "
        f"the signs, columns, units or clock; {listed(ratios)}. Check that the motors are read "
        "after their gears, that the joints' sensor is this limb's and its noise far below the "
        "motion, and that no zero changed during the log"
    )
