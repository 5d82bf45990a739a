"""Keypoints that a tracker got wrong, told by their scores, speeds and segments' lengths."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.formats import Keypoints, fill_gaps
from limbwork.series import Series

Mask = NDArray[np.bool_]

_LONGEST_SPIKE = 10  # frames
# With no speed given, a step is too long if it passes both of these.
_OF_THE_LIMB, _TIMES_A_FAST_STEP = 0.25, 3.0
_FAST = 90  # percentile
_REASONS = {
    "confidence": "a low confidence",
    "reprojection": "a large reprojection error",
    "speed": "a leap there and back",
    "length": "a segment of the wrong length",
}


@dataclass(frozen=True, kw_only=True)
class Cleaning:
    """Which samples to take for missing. A confidence of 0, or ``math.inf``, turns a test off.

    Attributes:
        min_confidence: From 0 to 1. A sample that has none passes.
        max_reprojection: Pixels.
        max_speed: In the markers' unit each second. A keypoint that leaps away faster, and back
            within ten frames, is removed in between. None allows a quarter of the limb's length in
            a frame, or three times the 90th percentile of that keypoint's steps if that is more.
        length_tolerance: How far a segment may be from its median length, as a share of it.
        fill_gaps: Afterwards, bridge gaps of up to so many seconds.
    """

    min_confidence: float = 0.6
    max_reprojection: float = 15.0
    max_speed: float | None = None
    length_tolerance: float = 0.4
    fill_gaps: float = 0.0

    def __post_init__(self) -> None:
        if not 0 <= self.min_confidence <= 1:
            raise LimbworkError(f"min_confidence must be from 0 to 1, not {self.min_confidence}")
        for each in fields(self)[1:-1]:
            if (value := getattr(self, each.name)) is not None and not value > 0:
                raise LimbworkError(f"{each.name} must be above 0, not {value}")


def find_faults(
    keypoints: Keypoints, limbs: Sequence[Sequence[str]], cleaning: Cleaning
) -> dict[str, Mask]:
    """By reason, the (frames, markers) that fail; each counts under the first reason only.

    Args:
        limbs: Rows of markers that are joined by rigid segments. Other markers are not tested.
    """
    markers, shape = keypoints.markers, keypoints.filled.shape
    rows = [[markers.names.index(name) for name in limb] for limb in limbs]
    left = np.isin(np.arange(shape[1]), np.concatenate(rows)) & ~keypoints.filled
    left &= np.isfinite(markers.values).all(axis=2)
    faults = {reason: np.zeros(shape, bool) for reason in _REASONS}
    if keypoints.confidence is not None:
        faults["confidence"] = left & (keypoints.confidence < cleaning.min_confidence)
        left &= ~faults["confidence"]
    if keypoints.reprojection is not None:
        faults["reprojection"] = left & (keypoints.reprojection > cleaning.max_reprojection)
        left &= ~faults["reprojection"]
    with np.errstate(all="ignore"):
        for row in (each for each in rows if len(each) > 1):
            points = np.where(left[:, row, None], markers.values[:, row], np.nan)
            usual = np.array([_median(each) for each in _lengths(np.diff(points, axis=1)).T])
            for k, column in enumerate(row):
                leaps = _leaps(markers.times, points[:, k], cleaning.max_speed, np.nansum(usual))
                faults["speed"][leaps, column], points[leaps, k] = True, np.nan
            faults["length"][:, row] |= _misplaced(points, usual, cleaning.length_tolerance)
            left &= ~(faults["speed"] | faults["length"])
    return faults


def _lengths(vectors: Floats) -> Any:
    return np.sqrt(np.einsum("...i,...i", vectors, vectors))


def _median(values: Floats) -> float:
    known = values[~np.isnan(values)]
    return float(np.median(known)) if len(known) else math.nan


def _leaps(times: Floats, track: Floats, speed: float | None, size: float) -> list[int]:
    """The frames of one keypoint between a step that is too long and the one that undoes it."""
    seen = np.flatnonzero(~np.isnan(track[:, 0]))
    if len(seen) < 3 or (speed is None and not size):
        return []
    points, steps = track[seen], _lengths(np.diff(track[seen], axis=0))
    if speed is None:
        longest = max(_OF_THE_LIMB * size, _TIMES_A_FAST_STEP * np.percentile(steps, _FAST))
        fast = np.flatnonzero(steps > longest * np.diff(seen)).tolist()
    else:
        fast = np.flatnonzero(steps > speed * np.diff(times[seen])).tolist()
    frames, done = [], -1
    for n, away in enumerate(fast):
        if away <= done:
            continue
        for back in fast[n + 1 : n + 1 + _LONGEST_SPIKE]:
            apart = math.dist(points[away], points[back + 1])
            if seen[back] - seen[away] <= _LONGEST_SPIKE and apart < min(steps[[away, back]]) / 2:
                frames += seen[away + 1 : back + 1].tolist()
                done = back
                break
    return frames


def _misplaced(points: Floats, usual: Floats, tolerance: float) -> Mask:
    """(frames, keypoints) an end of each segment whose length is off.

    It is the end between two such segments, or else one that left its own path, or the far one.
    """
    errors = np.abs(_lengths(np.diff(points, axis=1)) - usual)
    is_off = errors > tolerance * usual
    blamed, strays = np.zeros(points.shape[:2], bool), np.zeros(points.shape[:2])
    blamed[:, 1:-1] = is_off[:, :-1] & is_off[:, 1:]
    is_off &= ~(blamed[:, :-1] | blamed[:, 1:])
    strays[1:-1] = _lengths(points[1:-1] - (points[:-2] + points[2:]) / 2)
    is_near = strays[:, :-1] > np.maximum(strays[:, 1:], errors / 2)
    blamed[:, :-1] |= is_off & is_near
    blamed[:, 1:] |= is_off & ~is_near
    return blamed


def clean(
    keypoints: Keypoints, limbs: Sequence[Sequence[str]], cleaning: Cleaning | None
) -> tuple[Keypoints, Mask]:
    """The keypoints less their faults, and the (frames, markers) removed; with a warning.

    With no ``cleaning``, only warn of what the default one would remove.
    """
    markers, faults = keypoints.markers, find_faults(keypoints, limbs, cleaning or Cleaning())
    removed = np.logical_or.reduce(list(faults.values()))
    if removed.any():
        _report(faults, markers, len(markers) * len(set().union(*limbs)), cleaning is not None)
    if cleaning is None:
        return keypoints, np.zeros_like(removed)
    values = np.where(removed[..., None], np.nan, markers.values)
    markers, filled = Series(markers.times, markers.names, values, markers.units), keypoints.filled
    if cleaning.fill_gaps:
        markers, gaps = fill_gaps(markers, cleaning.fill_gaps)
        filled = filled | (np.isnan(values[..., 0]) & ~np.isnan(markers.values[..., 0]))
        if names := list(dict.fromkeys(markers.names[gap.channel] for gap in gaps)):
            seconds = float(cleaning.fill_gaps)
            message = f"filled {len(gaps)} gaps of up to {seconds:g} s, in {listed(names, 12)}"
            warn("gaps-filled", message, seconds=seconds, channels=names, gaps=len(gaps))
    return keypoints._replace(markers=markers, filled=filled), removed


def _report(faults: Mapping[str, Mask], markers: Series, samples: int, is_done: bool) -> None:
    reasons = {reason: int(mask.sum()) for reason, mask in faults.items() if mask.any()}
    totals = np.sum([mask.sum(axis=0) for mask in faults.values()], axis=0)
    counts = {markers.names[i]: int(totals[i]) for i in np.argsort(-totals) if totals[i]}
    why = ", ".join(f"{count} for {_REASONS[reason]}" for reason, count in reasons.items())
    what = f"{totals.sum()} of {samples} samples"
    where = listed([f"{name} ({count})" for name, count in counts.items()], 6)
    if is_done:
        message = f"removed {what}: {why}. They are of {where}"
    else:
        message = f"{what} look wrong: {why}. They are of {where}; {option('clean')} removes them"
    warn("keypoints-removed" if is_done else "keypoints-odd", message, **reasons, counts=counts)
