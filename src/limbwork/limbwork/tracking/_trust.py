"""Which coordinates of a fit to distrust, in which seconds, and why."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from limbwork._core import Floats, runs
from limbwork.errors import listed
from limbwork.kinematics import marker_jacobians
from limbwork.series import Series
from limbwork.tracking._breaks import frozen_samples, leaps_of_body
from limbwork.tracking._statistics import around, median, radius
from limbwork.tracking._swaps import swapped_frames
from limbwork.tracking._tracker import Flags

if TYPE_CHECKING:
    from limbwork.tracking._result import Jump, Tracking

# Shares of the sum of the squared levers of a coordinate's markers.
_FAINT = 0.02  # with less in view, it is unseen
_SPOILT, _SPOILT_DESPITE_LOSS = 0.15, 0.4  # with more astray, it is distrusted
# Errors, as shares of the markers' distance from their centre.
_ASTRAY, _FAR_ASTRAY = 0.12, 0.35  # beyond a marker's usual one, and whatever that is
_MOST_MARKERS = 0.9  # a joint that moves this share of the markers moves the whole body
_BRIDGED = 0.15  # s of hidden or stray markers that a whole-trial fit bridges
_BRIEF = 0.08  # s: anything shorter is a flicker
_JOINED = 0.2  # s between stretches that count as one
_RETURN = 3.0  # s
_OPEN = math.radians(20)  # a standard deviation
_WEAKENED = 2.0  # times a coordinate's uncertainty with all its markers
_NAMES_LISTED = 6


class Stretch(NamedTuple):
    """Seconds in which some of the free coordinates are not to be relied on.

    Attributes:
        cause: "swapped", "frozen", "lost" or "stray" markers; a "leap" of the body; a "jump" of an
            angle; or "unobserved", where a whole-trial fit leaves an angle over 20° unsure.
        markers: Those at fault.
    """

    start: float
    end: float
    cause: str
    coordinates: tuple[str, ...]
    markers: tuple[str, ...] = ()

    def __str__(self) -> str:
        culprits = f" ({listed(self.markers, _NAMES_LISTED)})" * bool(self.markers)
        when = f"from {self.start:.2f} to {self.end:.2f} s"
        return f"{listed(self.coordinates, _NAMES_LISTED)} {when}{culprits}"


def find_stretches(fit: Tracking) -> tuple[Stretch, ...]:
    """In order of time. Each coordinate of a frame is put down to one cause."""
    times, names = fit.motion.times, fit.motion.names
    free, found = np.isin(names, fit.model.reduced().coordinate_names), []
    explained = np.zeros(fit.held.shape, bool) | ~free
    for cause, flags, culprits, shortest in _evidence(fit):
        flags = _lasting(flags & ~explained, times, shortest)
        explained |= flags
        # One stretch for each run of a limb's trouble, but an open twist is its own affair.
        for group in (
            np.eye(len(names), dtype=bool)[flags.any(axis=0)] if cause == "unobserved" else [free]
        ):
            for first, stop in _joined(runs(flags[:, group].any(axis=1)), times):
                which = np.flatnonzero(flags[first:stop].any(axis=0) & group)
                blamed = np.flatnonzero(culprits[first:stop].mean(axis=0) > 0.2)
                span = float(times[first]), float(times[stop - 1])
                named = tuple(names[i] for i in which), tuple(fit.used[i] for i in blamed)
                found.append(Stretch(*span, cause, *named))
    return tuple(sorted(found))


def distrusted_share(fit: Tracking, stretches: Collection[Stretch]) -> float:
    """The share of all the free coordinates' frames that the stretches cover."""
    times, names = fit.motion.times, fit.model.reduced().coordinate_names
    flags = np.zeros((len(times), len(names)), bool)
    for each in stretches:
        rows = slice(times.searchsorted(each.start), times.searchsorted(each.end, "right"))
        flags[rows, [names.index(name) for name in each.coordinates]] = True
    return float(flags.mean())


def unseen(fit: Tracking) -> Flags:
    """(frames, coordinates): held, or all but so, as the visible markers have next to no lever.

    What a whole-trial fit has bridged does not count.
    """
    hidden, flags = np.isnan(fit.errors.values), fit.held | fit.empty[:, None]
    if hidden.any() and not hidden.all():
        levers = _levers(fit)
        flags |= ~hidden @ levers < _FAINT * levers.sum(axis=0)
    return flags if fit.uncertainty is None else _lasting(flags, fit.motion.times, _BRIDGED)


def _evidence(fit: Tracking) -> Iterator[tuple[str, Flags, Flags, float]]:
    """Each cause, with its coordinates and its markers by frame, and its least duration."""
    errors, whole, times = fit.errors.values, fit.uncertainty is not None, fit.motion.times
    nobody = np.zeros(errors.shape, bool)

    def spoilt(culprits: Flags, share: float) -> Flags:
        if not culprits.any():
            return np.zeros(fit.held.shape, bool)
        levers = _levers(fit) * (1.0 if fit.weights is None else fit.weights[:, None])
        flags = culprits @ levers > share * (~np.isnan(errors) @ levers)
        # A joint that is wrong misleads those beyond it, unless it is the whole body's.
        moves = levers > 0
        beyond = (
            (~moves.T @ moves == 0)
            & moves.any(axis=0)
            & (moves.mean(axis=0) < _MOST_MARKERS)[:, None]
        )
        return np.asarray(flags | flags @ beyond)

    size = radius(fit.fitted.values[0]) or math.inf
    if fit.measured is not None and fit.weights is not None and len(times) > 1:
        points = np.where(fit.weights[:, None] > 0, fit.measured.values, np.nan)
        swapped = swapped_frames(fit.model, Series(times, fit.used, points))
        if swapped.any():
            swapped = around(swapped.astype(float), len(times), _BRIEF * fit.motion.rate) > 0
        yield "swapped", spoilt(swapped, _SPOILT), swapped, _BRIEF
        frozen, leaps = frozen_samples(times, points, size), leaps_of_body(times, points, size)
        yield "frozen", spoilt(frozen, _SPOILT_DESPITE_LOSS), frozen, _BRIDGED
        yield "leap", leaps[:, None] & ~fit.held, nobody, 0.0
    lost = unseen(fit)
    if fit.uncertainty is not None and (gone := _lasting(np.isnan(errors), times, _BRIDGED)).any():
        # Without the hips, say, the legs still show where the pelvis is, but not how it is turned.
        unsure = fit.uncertainty.values
        bound = np.maximum(_WEAKENED * np.quantile(unsure, 0.2, axis=0), _limits(fit, size) / 5)
        lost = lost | _lasting((gone @ (_levers(fit) > 0)) & (unsure > bound), times, _BRIDGED)
    yield "lost", lost & ~lost.all(axis=0), np.isnan(errors), 0.0
    stray = errors > np.minimum(median(errors) + _ASTRAY * size, _FAR_ASTRAY * size)
    share, shortest = (_SPOILT_DESPITE_LOSS, _BRIDGED) if whole else (_SPOILT, _BRIEF)
    yield "stray", spoilt(stray, share), stray, shortest
    jumps = np.zeros(fit.held.shape, bool)
    away: dict[str, Jump] = {}
    for jump in fit.jumps:  # what lies between a jump and its return is wrong too
        last = away.pop(jump.coordinate, jump)
        if last.change * jump.change > 0 or jump.time - last.time > _RETURN:
            last = away[jump.coordinate] = jump
        first, frame = times.searchsorted([last.time, jump.time])
        jumps[first - 1 : frame + 1, fit.motion.names.index(jump.coordinate)] = True
    yield "jump", jumps, nobody, 0.0
    if fit.uncertainty is not None:
        yield "unobserved", fit.uncertainty.values > _limits(fit, size), nobody, _BRIDGED


def _limits(fit: Tracking, size: float) -> Floats:
    """(coordinates,) the uncertainty at which each is open."""
    bounds = {"translational": _OPEN * size, "quaternion": _OPEN / 2}
    return np.array([bounds.get(each.kind, _OPEN) for each in fit.model.coordinates])


def _levers(fit: Tracking) -> Floats:
    """(markers, coordinates): squared, in the pose that shows the most; 0 but for free ones."""
    model, pose = fit.model, fit.motion.values[np.isnan(fit.errors.values).sum(axis=1).argmin()]
    rows = [model.marker_names.index(name) for name in fit.used]
    moving = [i for i, each in enumerate(model.coordinates) if each.dof is not None]
    levers = np.zeros((len(rows), len(model.coordinates)))
    levers[:, moving] = (marker_jacobians(model, pose)[rows] ** 2).sum(axis=1)
    return np.asarray(levers * np.isin(model.coordinate_names, model.reduced().coordinate_names))


def _lasting(flags: Flags, times: Floats, seconds: float) -> Flags:
    """Without the runs in each column that are shorter."""
    flags = flags.copy()
    for column in np.flatnonzero(flags.any(axis=0)) if seconds else ():
        for first, stop in runs(flags[:, column]):
            flags[first:stop, column] = times[min(stop, len(times) - 1)] - times[first] >= seconds
    return flags


def _joined(spans: np.ndarray, times: Floats) -> np.ndarray:
    apart = times[spans[1:, 0]] - times[spans[:-1, 1] - 1] > _JOINED
    starts, stops = np.append(True, apart)[: len(spans)], np.append(apart, True)[: len(spans)]
    return np.column_stack([spans[starts, 0], spans[stops, 1]])
