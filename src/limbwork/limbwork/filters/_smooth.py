"""Smoothing a series, with the jumps taken out of its angles and quaternions meanwhile."""

import re
from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.filters._differentiate import filtered
from limbwork.filters._settings import Filter
from limbwork.filters._wrenches import smooth_load, wrench_columns
from limbwork.series import FULL_TURN, Series

_QUATERNION_PART = re.compile(r"(.*_q(?:uat)?)([xyzw])", re.IGNORECASE)
_TO_SI = {"mm": 1e-3, "cm": 1e-2, "N*mm": 1e-3, "N*cm": 1e-2, "kN": 1e3}


@dataclass(frozen=True, eq=False)
class Smoothed:
    """A smoothed ``series``, and how far it lies from the raw one.

    Attributes:
        rms_change, largest_change: (channels,) in each channel's unit; for markers, distances.
    """

    series: Series
    rms_change: Floats
    largest_change: Floats


@np.errstate(all="ignore")
def smooth(series: Series, *, filter: Filter | None = None) -> Smoothed:
    """Smooth a motion or markers. Times, names, units and gaps stay as they are.

    Channels in "rad" or "deg" may wrap, and still do afterwards. Four that are named like
    ``root_qx`` to ``root_qw``, or ``arm_QuatX`` to ``arm_QuatW``, are smoothed as one quaternion.
    A force with its point, such as ``ground_force_vx`` to ``_pz``, is smoothed as a wrench.

    Args:
        filter: "butterworth" or "savgol"; by default the first, at 6 Hz.
    """
    settings = filter or Filter("butterworth")
    if isinstance(settings, Filter) and settings.method not in ("butterworth", "savgol"):
        raise LimbworkError(f"'{settings.method}' smooths nothing; choose butterworth or savgol")
    raw = series.values
    quaternions = _quaternions(series)
    turns = _turns(series) if raw.ndim == 2 and raw.size else []
    signs = [quaternion_signs(raw[:, columns]) for columns in quaternions]
    steady = raw.copy() if turns or signs else raw
    for columns, sign in zip(quaternions, signs, strict=True):
        steady[:, columns] *= sign
    for columns, turn in turns:
        steady[:, columns] += turn
    values = filtered(series.times, steady, settings, 1)[0]
    for columns, turn in turns:
        values[:, columns] -= turn
    for columns, sign in zip(quaternions, signs, strict=True):
        values[:, columns] *= sign
        values[:, columns] /= np.linalg.norm(values[:, columns], axis=1, keepdims=True)
    for _, force, point, torque in wrench_columns(series.names) if raw.ndim == 2 else ():
        columns = [*force, *point, *torque]
        to_si = [_TO_SI.get(series.units[i], 1.0) for i in columns]
        load = np.pad(raw[:, columns] * to_si, ((0, 0), (0, 9 - len(columns))))
        values[:, columns] = smooth_load(series.times, load, settings)[:, : len(columns)] / to_si

    change = values - raw
    change = np.abs(change, out=change) if raw.ndim == 2 else np.linalg.norm(change, axis=2)
    frames: Floats | int = len(change)
    if not (known := np.isfinite(change)).all():
        frames, change = np.maximum(known.sum(axis=0), 1), np.nan_to_num(change)
    smoothed = Series(series.times, series.names, values, series.units)
    squares = np.einsum("ij,ij->j", change, change)
    return Smoothed(smoothed, np.sqrt(squares / frames), change.max(axis=0))


def _turns(series: Series) -> list[tuple[list[int], Floats]]:
    """For each unit of angle: the columns that span enough to wrap, and their `whole_turns`."""
    spans, found = np.fmax.reduce(series.values) - np.fmin.reduce(series.values), []
    for unit, turn in FULL_TURN.items():
        if wide := [i for i, x in enumerate(series.units) if x == unit and spans[i] > turn / 2]:
            found.append((wide, whole_turns(series.values[:, wide], turn)))
    return found


def _quaternions(series: Series) -> list[list[int]]:
    groups: dict[str, list[int]] = {}
    for column, name in enumerate(series.names):
        if series.values.ndim == 2 and (found := _QUATERNION_PART.fullmatch(name)):
            groups.setdefault(found[1], []).append(column)
    return [columns for columns in groups.values() if len(columns) == 4]


def whole_turns(angles: Floats, turn: float = 2 * np.pi) -> Floats:
    """What to add to (frames, channels) ``angles`` so that each step takes the short way round."""
    if not (np.fmax.reduce(angles) - np.fmin.reduce(angles) > turn / 2).any():
        return np.zeros(angles.shape)
    steps = np.diff(_held(angles), axis=0, prepend=np.nan)
    return -turn * np.cumsum(np.nan_to_num(np.round(steps / turn), posinf=0, neginf=0), axis=0)


def quaternion_signs(quaternions: Floats) -> Floats:
    """(frames, 1): the sign that keeps each of (frames, 4) quaternions near the one before."""
    held = _held(quaternions)
    flipped = np.append(False, (held[1:] * held[:-1]).sum(axis=1) < 0)
    return 1.0 - 2.0 * (np.cumsum(flipped)[:, None] % 2)


def _held(values: Floats) -> Floats:
    """The values with each gap filled by the last one before it."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    source = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]), axis=0)
    return np.take_along_axis(values, source, axis=0)
