"""Scaling a model and placing its markers from motion, with no static trial."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import CODES, Floats, accepting, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.formats import ScaleSetup, TaskSet
from limbwork.formats.models import Frames, build_model
from limbwork.kinematics import body_poses
from limbwork.model import Model, warn_of_constraints
from limbwork.scaling._calibrate import Calibration, Evidence, calibrate
from limbwork.scaling._document import Osim, open_tree, set_numbers, to_osim
from limbwork.scaling._geometry import Stretcher
from limbwork.scaling._measure import GROUND, report_odd_factors
from limbwork.scaling._scale import Scaling, check_mass, check_metres, stretch_osim
from limbwork.series import Series
from limbwork.tracking import median, poor_fit, size_ratio, spread, swapped_frames, task_options

_FRAMES, _FEWEST_MARKERS = 200, 4
_WELL_SEEN = 0.7  # of the markers that a trial's frames usually show
_UNSURE = 0.5  # times a marker's usual confidence
_HEAVY = 3.0  # times the usual weight: such a marker is on a landmark, as is a fixed one
_PULL = 0.02  # metres of marker error that an angle's whole range is worth
_FAR_OFF = 0.12, 0.3  # metres that suggest a wrong label: of a landmark, and of another marker


def scale_from_motion(
    generic: Osim,
    trials: Sequence[Series],
    *,
    tasks: TaskSet | None = None,
    mass: float | None = None,
    name: str = "",
    preserve_mass_distribution: bool = True,
    confidences: Sequence[ArrayLike | None] | None = None,
) -> Scaling:
    """Fit each body's three factors and each marker's place together with the trials' poses.

    Args:
        generic: From `read_osim`, with any marker set merged in.
        trials: Of one person with one placement of the markers, in metres and in the model's
            axes, as from `limbwork.tracking.read_trial`. The more the joints move, the better.
        tasks: Those of the IK that is to follow. By default all markers count equally.
        mass: The person's kg; by default the model's.
        confidences: For each trial, None or (frames, markers). Unsure samples are left out.
    """
    if isinstance(trials, Series) or not len(trials):
        raise LimbworkError("trials must be a list of one or more Series of markers")
    if mass is not None:
        check_mass(mass, generic.model.total_mass)
    warn_of_constraints(generic.model, "The fit follows the markers alone, and may break them")
    sure = [_sure(*each) for each in zip(trials, confidences or [None] * len(trials), strict=True)]
    seen = _evidence(generic, sure, tasks or TaskSet())
    stature = size_ratio(generic.model, seen.frames)
    if not 0 < stature < np.inf:
        raise LimbworkError(
            "no two of the model's markers show apart in one frame; check the trials"
        )

    def stretched(factors: Floats) -> Model:
        element = open_tree(generic)
        Stretcher(element, _by_body(generic.model, factors)).stretch(generic.model)
        with accepting(*CODES):
            return build_model(element.getroottree().getroot(), generic.source)

    found = calibrate(generic.model, stretched, stature, seen)
    factors = _by_body(generic.model, found.factors)
    setup = ScaleSetup(name=name, mass=mass, preserve_mass_distribution=preserve_mass_distribution)
    scaled = stretch_osim(generic, factors, setup)
    offsets = dict(zip(seen.weights, found.offsets + _left_over(found, seen), strict=True))
    moved = {marker: float(np.linalg.norm(offset)) for marker, offset in offsets.items()}
    bounds = np.where(seen.landmarks, *_FAR_OFF) * stature
    _report(
        found, factors, {k: moved[k] for k, x in zip(moved, bounds, strict=True) if moved[k] > x}
    )
    return Scaling(_shifted(scaled, offsets), scaled, factors, {}, None, moved, found.fit)


def _sure(trial: Series, confidence: ArrayLike | None) -> Series:
    check_metres(trial, "a trial")
    if confidence is None:
        return trial
    scores = np.asarray(confidence, float)
    if scores.shape != trial.values.shape[:2]:
        raise LimbworkError(
            f"a confidence must have shape {trial.values.shape[:2]}, not {scores.shape}"
        )
    unsure = (scores <= _UNSURE * median(scores))[..., None]
    return Series(trial.times, trial.names, np.where(unsure, np.nan, trial.values), "m")


def _evidence(generic: Osim, trials: list[Series], tasks: TaskSet) -> Evidence:
    """Frames that are spread over all the trials, show most markers, and have no swapped labels."""
    model, parts = generic.model, []
    carried = [each.name for each in model.markers if each.frame in model.body_names]
    names = [x for x in carried if any(x in each.names for each in trials)]
    for number, trial in enumerate(trials, start=1):
        own = [name for name in names if name in trial.names]
        values = np.full((len(trial), len(names), 3), np.nan)
        values[:, [*map(names.index, own)]] = trial.select(own).values
        counts = np.isfinite(values).all(axis=2).sum(axis=1)
        usable = counts >= max(
            _WELL_SEEN * np.quantile(counts, 0.9), min(_FEWEST_MARKERS, len(names)), 2
        )
        if not usable.any() and len(trials) > 1:
            message = f"trial {number} of {len(trials)} shows too few of the model's markers"
            warn("trial-unused", f"{message}, and is left out")
        parts.append(values[usable & ~swapped_frames(model, trial.select(own)).any(axis=1)])
    values = np.concatenate(parts)
    values = values[spread(np.arange(len(values)), _FRAMES)]
    shown = np.isfinite(values).all(axis=2).any(axis=0)
    options = task_options(tasks, None, model, [0.0])
    given = options.pop("marker_weights")
    options["coordinate_weights"] = _in_range_pulls(model) | options["coordinate_weights"]
    weights = {name: given.get(name, 0.0) for name, some in zip(names, shown, strict=True) if some}
    if not any(weights.values()):
        problem = f"no frame shows enough of the model's markers ({listed(carried) or 'none'})"
        raise LimbworkError(
            f"{problem} that have a weight; rename them, or give {option('marker_set')}"
        )
    if unplaced := [name for name in carried if given.get(name) and name not in weights]:
        message = f"markers that the trials don't show are only scaled: {listed(unplaced)}"
        warn("markers-not-placed", message, markers=unplaced)
    fixed = {x.name for x in open_tree(generic).components("Marker") if x.flag("fixed")}
    frames = Series(np.arange(len(values)), list(weights), values[:, shown], "m")
    given = np.array([*weights.values()])
    heavy = given >= _HEAVY * np.median(given[given > 0])
    # Those on the root give the axes that all angles start from.
    roots = {body.name for body in model.bodies if body.parent is None}
    rooted = np.isin(frames.names, [each.name for each in model.markers if each.frame in roots])
    return Evidence(
        frames, weights, options, np.isin(frames.names, [*fixed]) | heavy | rooted, rooted
    )


def _in_range_pulls(model: Model) -> dict[str, float]:
    """Weak tasks for joints with a narrow range that nothing holds them to, such as a spine's.

    Keypoints leave those open, and a pose in which they are bent double would mislead.
    """
    free = (x for x in model.reduced().coordinates if x.kind == "rotational" and not x.clamped)
    return {x.name: (_PULL / (x.upper - x.lower)) ** 2 for x in free if 0 < x.upper - x.lower < 1}


def _by_body(model: Model, factors: Floats) -> dict[str, Floats]:
    # Rounded, so that the factors of a body that must be stretched evenly are the very same.
    rows = np.where(np.ptp(factors, axis=1, keepdims=True) < 1e-7, factors[:, :1], factors).round(7)
    return {GROUND: np.ones(3), **dict(zip(model.body_names, rows, strict=True))}


def _left_over(found: Calibration, seen: Evidence) -> Floats:
    """(markers, 3): the usual error in its body of each marker that has no weight, and else 0."""
    fit, model = found.fit, found.fit.model
    bodies = [str(model.markers[model.marker_names.index(name)].frame) for name in fit.used]
    turns = body_poses(model, fit.motion.values, bodies)[..., :3, :3]
    errors = np.einsum("fmij,fmi->fmj", turns, seen.frames.values - fit.fitted.values)
    return np.where(np.array([*seen.weights.values()])[:, None], 0.0, np.nan_to_num(median(errors)))


def _shifted(osim: Osim, offsets: dict[str, Floats]) -> Osim:
    element = open_tree(osim)
    frames = Frames(element)
    for marker in (each for each in element.components("Marker") if each.name in offsets):
        shift = offsets[marker.name] @ frames.place_of(marker)[1][:3, :3]
        set_numbers(marker, "location", marker.numbers("location", 0, 0, 0) + shift)
    return to_osim(element, but_for_markers=osim.model)


def _report(found: Calibration, factors: dict[str, Floats], far: dict[str, float]) -> None:
    extremes = {k: float(x[np.abs(np.log(x)).argmax()]) for k, x in factors.items()}
    report_odd_factors(extremes, "bodies' factors")
    if far:
        which = listed(f"{name} by {1e3 * way:.0f} mm" for name, way in far.items())
        message = f"these markers moved far: {which}; check their labels and their bodies"
        warn("markers-moved-far", message, markers=list(far), metres=list(far.values()))
    if poor := poor_fit(found.fit):
        warn(poor.code, f"even so calibrated, {poor}", **poor.values)
    if not found.settled:
        remedy = "check the markers' labels, and that the trials are of one person"
        warn("not-converged", f"the factors and offsets did not settle; {remedy}")
