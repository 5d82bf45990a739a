"""Measurements for a model that comes with none, from its markers."""

import itertools
from collections.abc import Collection

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, option
from limbwork.formats import Measurement
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Model, depth_first
from limbwork.series import Series

Pair = tuple[str, str]  # of markers

# A pair measures a body if its distance hardly depends on the pose, and lies mostly in that body.
_TRIAL_POSES, _TRIAL_ANGLE, _STEADY, _OWN_SHARE = 12, 0.4, 0.02, 0.8
_SHORTEST = 0.07  # of the model's extent; in a shorter pair, a marker's error counts too much
_PAIRS_PER_BODY, _LONG_ENOUGH = 4, 0.6  # of the body's longest pair
# Markers on a wand or a cluster span little of a limb. A pair across its joint then serves better.
_SPANS_ENOUGH, _FAIRLY_STEADY, _FAIR_SHARE = 0.6, 0.06, 0.7
_SELDOM = 0.2  # of the frames in which the usual marker shows


def rest_pose(model: Model) -> Floats:
    """The default pose, with dependent coordinates where their couplers put them."""
    return model.expand(model.reduced().default_q)


def seldom_seen(static: Series, rows: slice) -> dict[str, int]:
    """The markers that show in so few of these frames that they may be ghosts, with that count."""
    counts = np.isfinite(static.values[rows, :, 0]).sum(axis=0)
    few = _SELDOM * np.median(counts[counts > 0]) if counts.any() else 0
    return {x: int(n) for x, n in zip(static.names, counts, strict=True) if 0 < n < few}


def derive_measurements(
    model: Model, static: Series, unsure: Collection[str] = ()
) -> tuple[Measurement, ...]:
    """A uniform factor for each body, from the longest pairs of markers that span it alone.

    A body with no such pair shares the measurement of the nearest one towards the root.
    """
    seen = np.asarray(np.isfinite(static.values).all(axis=2).any(axis=0))
    shown = {name for name, visible in zip(static.names, seen, strict=True) if visible}
    rows = [i for i, name in enumerate(model.marker_names) if name in shown - {*unsure}]
    spans, origins = _spanning_pairs(model, rows, _STEADY, _OWN_SHARE), _origins(model)
    for name, looser in _spanning_pairs(model, rows, _FAIRLY_STEADY, _FAIR_SHARE).items():
        ends = [origins[body.name] - origins[name] for body in model.bodies if body.parent == name]
        length = max(map(float, map(np.linalg.norm, ends)), default=0.0)
        if name in spans and max(spans[name])[0] < _SPANS_ENOUGH * min(length, max(looser)[0]):
            spans[name] = looser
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


def _origins(model: Model) -> dict[str, Floats]:
    return dict(zip(model.body_names, body_poses(model, rest_pose(model))[:, :3, 3], strict=True))


def _spanning_pairs(
    model: Model, shown: list[int], steady: float, share: float
) -> dict[str, list[tuple[float, Pair]]]:
    """For each body, the pairs that measure it, with their lengths in the model."""
    reduced, rest = model.reduced(), rest_pose(model)
    angles = np.array([each.kind == "rotational" for each in reduced.coordinates])
    turns = np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POSES, len(angles))) * _TRIAL_ANGLE
    moved = marker_positions(reduced, reduced.default_q + turns * angles)
    points, parents = marker_positions(model, rest), {x.name: x.parent for x in model.bodies}
    origins = _origins(model)
    shortest = _SHORTEST * np.linalg.norm(np.ptp(points, axis=0)) if len(points) else 0.0

    def pieces(marker: int) -> dict[str, Floats]:
        """The part of the way from the world to a marker that lies in each body."""
        found, end, body = {}, points[marker], model.markers[marker].frame
        while body in parents:
            found[body], end, body = end - origins[body], origins[body], parents[body]
        return found

    ways = {marker: pieces(marker) for marker in shown}
    spans: dict[str, list[tuple[float, Pair]]] = {}
    for a, b in itertools.combinations(shown, 2):
        between = points[b] - points[a]
        length = float(np.linalg.norm(between))
        unsteady = np.linalg.norm(moved[:, b] - moved[:, a], axis=1).std() > steady * length
        for body in () if unsteady or length <= shortest else {**ways[a], **ways[b]}:
            piece = ways[b].get(body, np.zeros(3)) - ways[a].get(body, np.zeros(3))
            if abs(piece @ between / length**2 - 1) < 1 - share:
                pair = model.marker_names[a], model.marker_names[b]
                spans.setdefault(body, []).append((length, pair))
    return spans
