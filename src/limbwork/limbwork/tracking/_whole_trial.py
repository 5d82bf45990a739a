"""One fit over all frames, from the poses of a fit frame by frame.

A long trial is solved in windows. Each looks further ahead than it keeps, and starts from the last
two poses that the one before it kept, so that memory is bounded and no seam shows.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.tracking import _band, _levels
from limbwork.tracking._misfit import Observed
from limbwork.tracking._path import Path, Point, Weights
from limbwork.tracking._space import UNKNOWN, Space
from limbwork.tracking._start import start_of_path
from limbwork.tracking._statistics import around
from limbwork.tracking._tracker import Flags

FEWEST_FRAMES = 3  # that have an acceleration

_WINDOW, _LOOKAHEAD = 600, 1.25  # frames that are kept, and seconds
_BAND_BYTES = 2e8  # for which a large model's windows are cut short
_REWEIGHINGS = 3  # first steps, after each of which the joints' liveliness is measured anew
_MOST_STEPS, _PATIENCE = 60, 3
# The gain of a step that ends the descent, for each frame: in variances of the fast or slow noise.
_SETTLED = 0.3, 0.005
_NEARBY = 0.3  # s
_LONGEST_STEP = 1.0  # rad or model sizes


class Smoothed(NamedTuple):
    """Some frames of the result."""

    q: Floats  # (frames, the fit's coordinates)
    deviations: Floats  # (frames, variables)
    converged: Flags
    cost: Floats
    frequencies: Floats  # (frames,) rad/s: the highest at which a joint is smoothed


def fit_windows(space: Space, seen: Observed, start: Floats) -> Iterator[Smoothed]:
    """The frames of the result in order, from the poses ``start`` that were fitted one by one."""
    count, variables, step = len(start), len(space.columns), seen.step
    most = max(int(_BAND_BYTES / (16 * variables**2)), 32)
    ahead = min(max(round(_LOOKAHEAD / step), FEWEST_FRAMES), most // 4)
    length = min(max(_WINDOW, 3 * ahead), most - ahead)
    begin, carried, unsure = 0, start[:0], np.zeros((0, variables))
    while begin < count:
        pinned = 2 * (begin > 0)
        end = begin + length if count - begin > length + 2 * ahead else count
        rows = slice(begin - pinned, end + ahead)
        path = Path(space, seen.during(rows), step, pinned)
        window = _fit_window(path, start[rows], carried)
        # Near its end a window knows less than its neighbour.
        overlap = window.deviations[: len(unsure)]
        np.minimum(overlap, unsure, out=overlap)
        kept = slice(pinned, pinned + end - begin)
        carried, unsure = window.q[kept.stop - 2 :], window.deviations[kept.stop - 2 :]
        yield Smoothed._make(each[kept] for each in window)
        begin = end


def _fit_window(path: Path, start: Floats, carried: Floats) -> Smoothed:
    """``carried`` are the first poses, as the last window left them."""
    space, seen = path.space, path.seen
    levels = _levels.measure(space, seen, start)

    def weights_for(accelerations: Floats) -> Weights:
        return _levels.weigh(space, levels, _levels.liveliness(space, seen, accelerations, levels))

    start = np.vstack([carried[: path.pinned], start[path.pinned :]])
    leeway = np.where(levels.observed, levels.leeway, space.units)
    start = start_of_path(space, seen.times, start, leeway, path.pinned)
    weights = weights_for(_levels.without_jitter(seen, path.accelerations(start)))
    point = path.at(start, weights)
    for _ in range(_REWEIGHINGS):
        q = space.moved(point.q, _step(path, point, 0.0))
        weights = weights_for(path.accelerations(q))
        point = path.at(q, weights)
    enough = np.multiply(_SETTLED, [np.median(levels.fast), levels.slow]).max() / path.spacing
    point, step = _descend(path, point, weights, enough * len(start))
    deviations = _deviations(path, point, weights, levels)
    converged = (np.abs(step) <= np.maximum(deviations, 1e-6 * space.units)).all(axis=1)
    highest = (levels.information / weights.stiffness).max(axis=1) ** 0.25
    # In and beside a gap that is next to 0, and the polish would smear the gap into its edges.
    shown = np.isfinite(seen.positions[..., 0]).any(axis=1)
    frequencies = np.maximum(highest, 0.7 * np.median(highest[shown]) if shown.any() else np.inf)
    return Smoothed(point.q, deviations, converged, point.cost, frequencies)


def _step(path: Path, point: Point, damping: Floats | float) -> Floats:
    """A step that is damped so much, or more if that has no solution, and cut to length."""
    scale = (path.space.fit.size / path.space.units) ** 2
    for more in (0.0, *10.0 ** np.arange(-6, 7, 2)):
        if (step := path.step(point, damping + more * scale)) is not None and np.isfinite(
            step
        ).all():
            longest = _LONGEST_STEP * path.space.units * np.where(path.space.carries_body, 1e3, 1)
            return np.clip(step, -longest, longest)
    return np.zeros_like(point.gradient)


def _descend(path: Path, point: Point, weights: Weights, enough: float) -> tuple[Point, Floats]:
    """The best path found, and the step that is left to take from it: 0 if it would gain little.

    A step that runs into a clamp costs more, and the next one mends that. So a few may go uphill.
    """
    best, failures, damping = point, 0, 0.0
    for _ in range(_MOST_STEPS):
        step = _step(path, point, damping * weights.wall)
        gain = -float(np.vdot(step, point.gradient)) / 2
        point = path.at(path.space.moved(point.q, step), weights)
        if point.cost.sum() < best.cost.sum():
            best, failures = point, 0
        elif (failures := failures + 1) == _PATIENCE:
            point, failures, damping = best, 0, max(10 * damping, 1e-3)
        if gain < enough and point.cost.sum() < best.cost.sum() + enough:
            return best, 0 * step
    return best, _step(path, best, 0.0)


def _deviations(path: Path, point: Point, weights: Weights, levels: _levels.Levels) -> Floats:
    """Those of the posterior, had the error that smoothing leaves been the noise.

    A joint that rests on its clamp is none the surer for that. Nor is one whose levers are no
    longer than the noise that may have made them.
    """
    density = np.maximum(levels.fast, levels.slow)
    gain, space = density / levels.fast, path.space
    weights = weights._replace(
        stiffness=gain * weights.stiffness, drag=gain * weights.drag, wall=0 * weights.wall
    )
    free = Path(space, path.seen, path.spacing)
    band, unknown = free.band(free.at(point.q, weights, point.misfit), 0.0), UNKNOWN * space.units
    if not _band.factorize(band):
        return np.tile(unknown, (len(density), 1))
    deviations = np.sqrt(_band.inverse_diagonal(band) * density / path.seen.step)
    sureness = around(space.units / levels.leeway**2, len(density), _NEARBY / path.spacing)
    deviations = np.maximum(deviations, 1 / sureness)
    return np.where(point.misfit.sensitivity.any(axis=0), np.fmin(deviations, unknown), unknown)
