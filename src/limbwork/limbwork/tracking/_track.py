"""Inverse kinematics of a whole recording."""

import functools
import math
from collections.abc import Collection, Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import warn
from limbwork.errors import LimbworkError, listed
from limbwork.model import UNIT_OF_KIND, Model
from limbwork.series import Series
from limbwork.tracking._heading import root_coordinates, without_whole_turns
from limbwork.tracking._refine import as_sureness, refine, without_unsure
from limbwork.tracking._result import Tracking
from limbwork.tracking._statistics import in_all_axes, without_garbage
from limbwork.tracking._tracker import Tracker

_FRAMES_PER_CALL = 250  # between which progress shows and Ctrl-C is heard
_CLEARLY_BETTER = 0.9  # times the marker error


def track(
    model: Model,
    markers: Series,
    *,
    marker_weights: Mapping[str, float] | None = None,
    coordinate_weights: Mapping[str, float] | None = None,
    coordinate_targets: Mapping[str, ArrayLike] | None = None,
    constraint_weight: float = math.inf,
    steadiness: float = 0.0,
    unclamp: Collection[str] = (),
    free_heading: bool = False,
    progress: bool = False,
    whole_trial: bool = False,
    confidence: ArrayLike | None = None,
) -> Tracking:
    """Fit a model to every frame of a recording, as a `Tracker` does to a stream.

    Args:
        markers: Metres in the model's axes, matched by name; `read_trial` sees to both.
        marker_weights: As for `Tracker`, but a marker that the model or the recording lacks is
            listed in the result instead of being refused.
        coordinate_targets: For each, one value or one per frame. NaN switches the task off.
        free_heading: Where the root's clamps keep the model from facing or reaching the subject,
            lift those of its heading and its place. They say nothing of the body.
        progress: Show a bar on stderr once the run has lasted a second.
        whole_trial: Go on to one fit over all frames, which is smooth, forgives outliers, bridges
            gaps and has an `uncertainty`.
        confidence: For ``whole_trial``: (frames, markers) from 0 to 1, in the order of
            ``markers``. It multiplies the weights; NaN counts as 1.

    The other arguments are those of `Tracker`.
    """
    check_markers(markers)
    if not set(markers.units) <= {"m", ""}:
        raise LimbworkError(f"markers must be in metres, not {markers.units[0]}; convert them")
    sureness = as_sureness(confidence, markers.values.shape[:2], whole_trial)
    if sureness is not None:
        values = np.where(sureness[..., None] > 0, markers.values, np.nan)
        markers = Series(markers.times, markers.names, values, markers.units)
    wanted = dict.fromkeys(model.marker_names, 1.0) if marker_weights is None else marker_weights
    shown = in_all_axes(np.isfinite(markers.values)).any(axis=0)
    present = {markers.names[i] for i in np.flatnonzero(shown)}
    used = {k: v for k, v in wanted.items() if k in present and k in model.marker_names}
    if model.markers and not used:
        raise LimbworkError(
            f"no marker to fit is in both the model and the recording. Wanted: {listed(wanted)}. "
            f"In the model: {listed(model.marker_names)}. Recorded: "
            f"{listed(name for name in markers.names if name in present) or 'none'}. Rename them"
        )
    tracker = functools.partial(
        Tracker,
        model,
        marker_weights=used,
        coordinate_weights=coordinate_weights,
        constraint_weight=constraint_weight,
        steadiness=steadiness,
    )
    chosen = tracker(unclamp=unclamp)
    sure = without_unsure(markers, sureness, chosen._fresh.size) if whole_trial else markers
    given = sure, coordinate_targets, wanted, progress
    fit, (root, heading) = _fit(chosen, *given), root_coordinates(model)
    if free_heading and heading and fit.limit_shares.keys() & root and not fit.empty.all():
        freed = _fit(freer := tracker(unclamp=[*unclamp, *heading]), *given)
        if np.nanmean(freed.rms) < _CLEARLY_BETTER * np.nanmean(fit.rms):
            message = f"the subject is beyond the ranges of {listed(heading)}, which are lifted"
            warn("heading-freed", message, coordinates=heading)
            fit, chosen = freed, freer
    if not whole_trial:
        return fit
    columns = [markers.names.index(name) for name in fit.used]
    sureness = np.ones(fit.errors.values.shape) if sureness is None else sureness[:, columns]
    targets = chosen._target_rows(coordinate_targets or {}, len(markers))
    return refine(chosen, fit, markers.select(fit.used), sureness, targets, progress)


def check_markers(markers: Series) -> None:
    """Refuse what is not a series of markers."""
    if not isinstance(markers, Series) or markers.values.ndim != 3 or not len(markers):
        raise LimbworkError("markers must be a Series whose values are (frames, markers, 3)")


def _fit(
    tracker: Tracker,
    markers: Series,
    coordinate_targets: Mapping[str, ArrayLike] | None,
    wanted: Collection[str],
    progress: bool,
) -> Tracking:
    model = tracker.model
    names, times = tracker.marker_names, markers.times
    positions = np.ascontiguousarray(markers.select(names).values)
    targets = tracker._target_rows(coordinate_targets or {}, len(times))
    starts = range(0, len(times), _FRAMES_PER_CALL)
    chunks: Iterable[slice] = [slice(n, n + _FRAMES_PER_CALL) for n in starts]
    if progress and len(starts) > 1:
        from tqdm import tqdm

        chunks = tqdm(chunks, "IK", unit=" frames", unit_scale=_FRAMES_PER_CALL, delay=1.0)
    parts = [tracker._solve(positions[n], targets[n]) for n in chunks]
    q, fitted, errors, held, outcomes = map(np.concatenate, zip(*parts, strict=True))
    first = outcomes["empty"].argmin()
    q[:first], fitted[:first] = q[first], fitted[first]
    q = without_whole_turns(model, q, positions)
    units = [UNIT_OF_KIND.get(each.kind, "") for each in model.coordinates]
    return Tracking(
        model=tracker.model,
        motion=Series(times, model.coordinate_names, q, units),
        fitted=Series(times, names, fitted, "m"),
        errors=Series(times, names, errors, "m"),
        objective=outcomes["objective"].copy(),
        converged=outcomes["converged"].copy(),
        spikes=outcomes["spike"].copy(),
        empty=outcomes["empty"].copy(),
        held=held,
        missing=tuple(name for name in wanted if name not in names),
        ignored=tuple(name for name in markers.names if name not in wanted),
        measured=Series(times, names, without_garbage(positions), "m"),
        weights=tracker._weights,
    )
