"""Which left and right markers can be taken for each other, and the distances that show it."""

import functools

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, mirrored_names
from limbwork.kinematics import marker_positions
from limbwork.model import Model
from limbwork.tracking._statistics import radius

Order = NDArray[np.intp]

MOST_MARKERS = 200

_TRIAL_POSES, _TRIAL_ANGLE = 16, 0.5
_PLACING = 0.04  # of the markers' spread: how far a marker may lie from the model's


def swapping(count: int, pairs: list[tuple[int, int]]) -> Order:
    order, (left, right) = np.arange(count), np.array(pairs, int).reshape(-1, 2).T
    order[left], order[right] = right, left
    return order


@functools.lru_cache(maxsize=4)
def swap_groups(model: Model, names: tuple[str, ...]) -> list[list[tuple[int, int]]]:
    """What may be swapped together: all pairs, then those of each limb and body, and each alone."""
    parents = {body.name: body.parent for body in model.bodies}
    parents |= {frame.name: frame.body for frame in model.frames}
    pairs = [(names.index(a), names.index(b)) for a, b in mirrored_names(names).values()]
    groups: dict[object, list[tuple[int, int]]] = {pair: [pair] for pair in pairs}
    for pair in pairs:
        body = model.markers[model.marker_names.index(names[pair[0]])].frame
        groups.setdefault(("on", body), []).append(pair)
        while body in parents:
            groups.setdefault(("below", body), []).append(pair)
            body = parents[body]
    distinct = dict.fromkeys(map(tuple, (pairs, *groups.values())))
    return [list(each) for each in distinct] if pairs else []


@functools.lru_cache(maxsize=4)
def expected_distances(model: Model, names: tuple[str, ...]) -> tuple[Floats, Floats, Floats]:
    """The markers in the default pose; and each distance, with the inverse of its variance."""
    free, rows = model.reduced(), [model.marker_names.index(name) for name in names]
    angles = np.array([each.kind == "rotational" for each in free.coordinates])
    turns = np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POSES, len(angles))) * _TRIAL_ANGLE
    points = marker_positions(free, free.default_q + np.vstack([0 * angles, turns * angles]))[
        :, rows
    ]
    distances = all_distances(points)
    placing = _PLACING * radius(points[0])
    return points[0], distances[0], 1 / (4 * distances.var(axis=0) + placing**2)


def all_distances(points: Floats) -> Floats:
    apart = points[:, :, None] - points[:, None]
    return np.asarray(np.sqrt(np.einsum("fabi,fabi->fab", apart, apart)))
