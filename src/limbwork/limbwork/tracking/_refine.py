"""From the `Tracking` of a fit frame by frame to that of the whole trial."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError, option
from limbwork.series import Series
from limbwork.tracking._heading import without_whole_turns
from limbwork.tracking._markers import FARTHEST
from limbwork.tracking._misfit import Observed, expand
from limbwork.tracking._result import Tracking
from limbwork.tracking._space import Space
from limbwork.tracking._statistics import median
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


def without_unsure(markers: Series, sureness: Floats) -> Series:
    """For the fit frame by frame, whose weights are fixed."""
    unsure = sureness < _UNSURE * median(sureness)
    values = np.where(unsure[..., None], np.nan, markers.values)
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
    near = np.abs(markers.values).max(axis=2, keepdims=True) < FARTHEST / 2
    positions = np.ascontiguousarray(np.where(near, markers.values, np.nan))
    weights = np.ascontiguousarray(sureness * tracker._weights / tracker._weights.sum())
    space, seen = Space.of(tracker), Observed(times, positions, weights, targets)
    windows = fit_windows(space, seen, space.poses(rough.motion.values))
    if progress:
        from tqdm import tqdm

        windows = iter(tqdm(windows, "whole trial", unit=" windows", delay=1.0))
    parts = zip(*windows, strict=True)
    q, deviations, converged, cost, fitted = map(np.concatenate, parts)
    motion, slopes = expand(space.fit, q)
    motion = without_whole_turns(model, motion, positions)
    return replace(
        rough,
        motion=Series(times, model.coordinate_names, motion, rough.motion.units),
        fitted=Series(times, markers.names, fitted, "m"),
        errors=Series(times, markers.names, np.linalg.norm(fitted - positions, axis=2), "m"),
        objective=cost,
        converged=converged,
        spikes=np.zeros(len(times), bool),
        measured=Series(times, markers.names, positions, "m"),
        uncertainty=Series(
            times, model.coordinate_names, space.of_outputs(deviations, slopes), rough.motion.units
        ),
    )
