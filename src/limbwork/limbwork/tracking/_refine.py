"""From the `Tracking` of a fit frame by frame to that of the whole trial."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError, option
from limbwork.kinematics import marker_positions
from limbwork.series import Series
from limbwork.tracking._heading import without_whole_turns
from limbwork.tracking._misfit import Observed, expand
from limbwork.tracking._polish import polished
from limbwork.tracking._result import Tracking
from limbwork.tracking._space import Space
from limbwork.tracking._statistics import median, tame, without_garbage
from limbwork.tracking._tracker import Tracker
from limbwork.tracking._whole_trial import FEWEST_FRAMES, fit_windows

_UNSURE = 0.3  # times a marker's usual confidence


def as_sureness(confidence: ArrayLike | None, shape: tuple, whole_trial: bool) -> Floats | None:
    """The checked confidence, with 1 for NaN."""
    if confidence is None:
        return None
    if not whole_trial:
        raise LimbworkError(
            f"a confidence counts in a whole-trial fit alone; give {option('whole_trial')}"
        )
    values = as_floats("confidence", confidence)
    if values.shape != shape or (values < 0).any() or (values > 1).any():
        problem = f"the confidence must have shape {shape} and lie from 0 to 1"
        raise LimbworkError(f"{problem}; it has shape {values.shape}")
    return np.where(np.isnan(values), 1.0, values)


def without_unsure(markers: Series, sureness: Floats | None, size: float) -> Series:
    """For the fit frame by frame, whose weights are fixed and which forgives nothing."""
    values = without_garbage(markers.values)
    values = np.where((tame(values, size) == values).all(axis=2, keepdims=True), values, np.nan)
    if sureness is not None:
        values = np.where((sureness < _UNSURE * median(sureness))[..., None], np.nan, values)
    return Series(markers.times, markers.names, values, markers.units)


def refine(
    tracker: Tracker,
    rough: Tracking,
    markers: Series,
    sureness: Floats,
    targets: Floats,
    progress: bool,
) -> Tracking:
    """Fit the whole trial, from what ``tracker`` has made of each frame of these markers."""
    times, model = markers.times, rough.model
    if len(times) < FEWEST_FRAMES or rough.empty.all():
        problem = f"a whole-trial fit needs {FEWEST_FRAMES} frames or more, and a visible marker"
        raise LimbworkError(f"{problem}; leave out {option('whole_trial')}")
    positions = np.ascontiguousarray(without_garbage(markers.values))
    weights = np.ascontiguousarray(sureness * tracker._weights / tracker._weights.sum())
    space, seen = Space.of(tracker), Observed(times, positions, weights, targets)
    windows = fit_windows(space, seen, space.poses(rough.motion.values))
    if progress:
        from tqdm import tqdm

        windows = iter(tqdm(windows, "whole trial", unit=" windows", delay=1.0))
    parts = zip(*windows, strict=True)
    q, deviations, converged, cost, frequencies = map(np.concatenate, parts)
    motion, slopes = expand(space.fit, space.in_ranges(polished(space, times, q, frequencies)))
    fitted = marker_positions(model, motion)[:, [*map(model.marker_names.index, markers.names)]]
    motion = without_whole_turns(model, motion, positions)
    return replace(
        rough,
        motion=Series(times, model.coordinate_names, motion, rough.motion.units),
        fitted=Series(times, markers.names, fitted, "m"),
        errors=Series(times, markers.names, np.linalg.norm(fitted - positions, axis=2), "m"),
        objective=cost,
        converged=converged,
        empty=np.count_nonzero(np.isfinite(positions[..., 0]) * weights, axis=1) == 0,
        spikes=np.zeros(len(times), bool),
        measured=Series(times, markers.names, positions, "m"),
        uncertainty=Series(
            times, model.coordinate_names, space.of_outputs(deviations, slopes), rough.motion.units
        ),
    )
