"""Scale factors, from marker distances in a static trial and from manual ones."""

import itertools
from collections.abc import Iterator

import numpy as np

from limbwork._core import Floats, enclosing_frames, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.formats import Measurement, ScaleSetup
from limbwork.formats.opensim import SCALING_STEPS
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Model, depth_first
from limbwork.series import Series

GROUND = "ground"
_Pair = tuple[str, str]  # of markers

_USUAL_FACTORS = 0.4, 2.0
# A pair measures a body if its distance hardly depends on the pose, and lies mostly in that body.
_TRIAL_POSES, _TRIAL_ANGLE, _STEADY, _OWN_SHARE = 12, 0.4, 0.02, 0.8
_SHORTEST = 0.07  # of the model's extent; in a shorter pair, a marker's error counts too much
_PAIRS_PER_BODY, _LONG_ENOUGH = 4, 0.6  # of the body's longest pair


def rest_pose(model: Model) -> Floats:
    """The default pose, with dependent coordinates where their couplers put them."""
    return model.expand(model.reduced().default_q)


def find_factors(
    model: Model, static: Series | None, setup: ScaleSetup
) -> tuple[dict[str, Floats], dict[str, float]]:
    """Each body's factors along x, y and z, and the value of each measurement that was taken."""
    factors = {name: np.ones(3) for name in (GROUND, *model.body_names)}
    taken: dict[str, float] = {}
    strangers: list[str] = []
    for step in setup.order:
        if step not in SCALING_STEPS:
            raise LimbworkError(unknown_name("scaling step", step, SCALING_STEPS))
        changes = [(body, "xyz", values) for body, values in setup.factors]
        if step == "measurements":
            changes = []
            for measurement, value in _measured(model, static, setup):
                taken[measurement.name] = value
                changes += [(body, axes, (value,) * 3) for body, axes in measurement.bodies]
        for body, axes, values in changes:
            if np.shape(values) != (3,) or not all(0 < each < np.inf for each in values):
                raise LimbworkError(f"'{body}' needs three scale factors above 0, not {values}")
            if body in factors:
                factors[body] = np.where([x in axes.lower() for x in "xyz"], values, factors[body])
            elif body not in strangers:
                strangers.append(body)
    if strangers:
        complaint = unknown_name("body", strangers[0], model.body_names)
        message = f"the factors of {listed(strangers)} are not used: {complaint}"
        warn("factors-unused", message, bodies=strangers)
    if not setup.order and (setup.measurements or setup.factors):
        remedy = f"give {option('order', 'measurements')}"
        warn("factors-unused", f"scaling_order is empty, so no body changes its size; {remedy}")
    low, high = _USUAL_FACTORS
    if odd := {name: value for name, value in taken.items() if not low < value < high}:
        shown = ", ".join(f"{name} {value:.3g}" for name, value in odd.items())
        message = f"these measurements are far from 1: {shown}; check their markers' labels"
        warn("odd-factors", message, measurements=list(odd), factors=list(odd.values()))
    return factors, taken


def _measured(
    model: Model, static: Series | None, setup: ScaleSetup
) -> Iterator[tuple[Measurement, float]]:
    if static is None:
        if setup.measurements:
            raise LimbworkError(f"measurements need a static trial; give {option('markers')}")
        return
    if (wanted := setup.measurements) is None:
        wanted = derive_measurements(model, static)
    if not wanted:
        return
    rows = enclosing_frames(static.times, setup.time_range)
    own = dict(zip(model.marker_names, marker_positions(model, rest_pose(model)), strict=True))
    any_taken = False
    for measurement in wanted:
        ratios, faults = [], []
        for pair in measurement.pairs:
            try:
                ratios.append(_ratio(pair, own, static, rows))
            except LimbworkError as fault:
                faults.append(str(fault))
        if faults or not ratios:
            outcome = "is taken from its other pairs" if ratios else "is left out"
            cause = "; ".join(dict.fromkeys(faults)) or "it has no marker pair"
            message = f"the measurement '{measurement.name}' {outcome}: {cause}"
            warn("measurement-skipped", message, measurement=measurement.name, pairs=len(ratios))
        if ratios:
            any_taken = True
            yield measurement, float(np.mean(ratios))
    if not any_taken:
        remedy = f"match its markers to the trial's names, or add them with {option('marker_set')}"
        raise LimbworkError(f"no measurement could be taken; {remedy}")


def _ratio(pair: _Pair, own: dict[str, Floats], static: Series, rows: slice) -> float:
    """The mean distance of a pair, over the frames that show both, divided by the model's."""
    for names, holder in ((own, "model"), (static.names, "static trial")):
        for name in pair:
            if name not in names:
                complaint = unknown_name("marker", name, names).partition(" Valid:")[0]
                raise LimbworkError(f"the {holder} has no {complaint.removeprefix('unknown ')}")
    a, b = pair
    length = np.linalg.norm(own[a] - own[b])
    distances = np.linalg.norm(static[a] - static[b], axis=1)
    if not length or not (distances > 0).any():
        raise LimbworkError(f"'{a}' and '{b}' coincide, or are never visible together")
    if np.isnan(distances[rows]).all():
        problem = f"'{a}' or '{b}' is hidden throughout the time range"
        warn("static-time-range", f"{problem}, so the rest of the trial is used", markers=[a, b])
        rows = slice(None)
    return float(np.nanmean(distances[rows]) / length)


def derive_measurements(model: Model, static: Series) -> tuple[Measurement, ...]:
    """A uniform factor for each body, from the longest pairs of markers that span it alone.

    A body with no such pair shares the measurement of the nearest one towards the root.
    """
    seen = np.asarray(np.isfinite(static.values).all(axis=2).any(axis=0))
    shown = {name for name, visible in zip(static.names, seen, strict=True) if visible}
    spans = _spanning_pairs(model, [i for i, x in enumerate(model.marker_names) if x in shown])
    if not spans:
        problem = "no pair of the trial's markers spans one of the model's bodies"
        remedy = f"check the markers' names, or give measurements with {option('measure')}"
        raise LimbworkError(f"{problem}; {remedy} or a setup")
    leaders: dict[str | None, str] = {None: next(x for x in model.body_names if x in spans)}
    for body in depth_first(model.bodies):
        leaders[body.name] = body.name if body.name in spans else leaders[body.parent]
    measurements = []
    for name in (name for name in model.body_names if name in spans):
        longest = sorted(spans[name], reverse=True)[:_PAIRS_PER_BODY]
        pairs = tuple(pair for length, pair in longest if length > _LONG_ENOUGH * longest[0][0])
        bodies = tuple((body, "xyz") for body in model.body_names if leaders[body] == name)
        measurements.append(Measurement(name, pairs, bodies))
    return tuple(measurements)


def _spanning_pairs(model: Model, shown: list[int]) -> dict[str, list[tuple[float, _Pair]]]:
    """For each body, the pairs that measure it, with their lengths in the model."""
    reduced, rest = model.reduced(), rest_pose(model)
    angles = np.array([each.kind == "rotational" for each in reduced.coordinates])
    turns = np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POSES, len(angles))) * _TRIAL_ANGLE
    moved = marker_positions(reduced, reduced.default_q + turns * angles)
    points, parents = marker_positions(model, rest), {x.name: x.parent for x in model.bodies}
    origins = dict(zip(model.body_names, body_poses(model, rest)[:, :3, 3], strict=True))
    shortest = _SHORTEST * np.linalg.norm(np.ptp(points, axis=0)) if len(points) else 0.0

    def pieces(marker: int) -> dict[str, Floats]:
        """The part of the way from the world to a marker that lies in each body."""
        found, end, body = {}, points[marker], model.markers[marker].frame
        while body in parents:
            found[body], end, body = end - origins[body], origins[body], parents[body]
        return found

    ways = {marker: pieces(marker) for marker in shown}
    spans: dict[str, list[tuple[float, _Pair]]] = {}
    for a, b in itertools.combinations(shown, 2):
        between = points[b] - points[a]
        length = float(np.linalg.norm(between))
        unsteady = np.linalg.norm(moved[:, b] - moved[:, a], axis=1).std() > _STEADY * length
        for body in () if unsteady or length <= shortest else {**ways[a], **ways[b]}:
            piece = ways[b].get(body, np.zeros(3)) - ways[a].get(body, np.zeros(3))
            if abs(piece @ between / length**2 - 1) < 1 - _OWN_SHARE:
                pair = model.marker_names[a], model.marker_names[b]
                spans.setdefault(body, []).append((length, pair))
    return spans
