"""Left and right labels that are swapped throughout a recording.

Distances that hardly depend on the pose suggest a swap, as do pairs that lie crossed, and the
body's handedness. A suggestion counts only if the model then fits better.
"""

import functools
from collections.abc import Collection

import numpy as np
from numpy.typing import NDArray

from limbwork._core import CODES, Floats, accepting, mirrored_names
from limbwork.kinematics import marker_positions
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._track import track

_Order = NDArray[np.intp]

_FRAMES_MEASURED, _FRAMES_FITTED, _TRIAL_POSES, _TRIAL_ANGLE = 20, 3, 16, 0.5
_PLACING = 0.04  # of the markers' spread: how far a marker may lie from the model's
_SUGGESTED = 9.0  # the fall in squared standard deviations for each pair that is swapped
_BETTER, _FAR_BETTER = 0.8, 0.7  # times the RMS error, of all markers or of those swapped
_STEADY = 0.05  # of a distance
_MOST_MARKERS = 200


def swapped_labels(
    model: Model, markers: Series, made: Collection[str]
) -> tuple[list[tuple[str, str]], bool]:
    """The pairs of a left and a right marker that have each other's labels, and if that is sure.

    Those that were ``made`` from others are no evidence.
    """
    seen = np.isfinite(markers.values[..., 0])
    shown = [name for name, some in zip(markers.names, seen.T, strict=True) if some.any()]
    names = tuple(
        name for name in model.marker_names if shown.count(name) == 1 and name not in made
    )
    if not 3 < len(names) <= _MOST_MARKERS or not (groups := _groups(model, names)):
        return [], False
    columns = [markers.names.index(name) for name in names]
    counts = seen[:, columns].sum(axis=1)
    frames = spread(
        np.flatnonzero(counts >= np.median(counts[counts > 0.7 * counts.max()])), _FRAMES_MEASURED
    )
    points, same = markers.values[frames][:, columns], np.arange(len(names))
    order = _suggested(model, names, points, groups)
    rest = _expected(model, names)[0]
    guesses = [order, _uncrossed(rest, points, groups[0])]
    everyone = _swapping(len(names), groups[0])
    # Either may be a mirror image, and then it is all the others that are swapped.
    guesses = [x[everyone] if _is_mirrored(rest, points[:, x]) else x for x in guesses]
    if not (candidates := [np.array(x) for x in {*map(tuple, [order, *guesses])} - {tuple(same)}]):
        return [], False
    points = points[spread(np.arange(len(points)), _FRAMES_FITTED)]
    before, best, gain = _errors(model, names, points), same, _BETTER
    for each in candidates:
        after, moved = _errors(model, names, points[:, each]), each != same
        overall = np.sqrt(after.sum() / before.sum())
        ratio = min(overall, np.sqrt(after[moved].sum() / before[moved].sum()))
        if ratio < gain and overall < 1:
            gain, best = ratio, each
    return [(names[a], names[b]) for a, b in groups[0] if best[a] == b], bool(gain < _FAR_BETTER)


def spread(indices: _Order, most: int) -> _Order:
    """Up to so many of them, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(int)]


def _swapping(count: int, pairs: list[tuple[int, int]]) -> _Order:
    order, (left, right) = np.arange(count), np.array(pairs, int).reshape(-1, 2).T
    order[left], order[right] = right, left
    return order


@functools.lru_cache(maxsize=4)
def _groups(model: Model, names: tuple[str, ...]) -> list[list[tuple[int, int]]]:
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
def _expected(model: Model, names: tuple[str, ...]) -> tuple[Floats, Floats, Floats]:
    """The markers in the default pose; and each distance, with the inverse of its variance."""
    free, rows = model.reduced(), [model.marker_names.index(name) for name in names]
    angles = np.array([each.kind == "rotational" for each in free.coordinates])
    turns = np.random.default_rng(0).uniform(-1, 1, (_TRIAL_POSES, len(angles))) * _TRIAL_ANGLE
    points = marker_positions(free, free.default_q + np.vstack([0 * angles, turns * angles]))[
        :, rows
    ]
    distances = _distances(points)
    placing = _PLACING * np.sqrt(points[0].var(axis=0).sum())
    return points[0], distances[0], 1 / (4 * distances.var(axis=0) + placing**2)


def _distances(points: Floats) -> Floats:
    apart = points[:, :, None] - points[:, None]
    return np.asarray(np.sqrt(np.einsum("fabi,fabi->fab", apart, apart)))


def _suggested(
    model: Model, names: tuple[str, ...], points: Floats, groups: list[list[tuple[int, int]]]
) -> _Order:
    """The order of columns whose distances are most like the model's."""
    _, expected, weights = _expected(model, names)
    distances = _distances(points)
    with np.errstate(all="ignore"):
        measured = np.nansum(distances, axis=0) / np.isfinite(distances).sum(axis=0)
        measured /= np.nanmedian(measured / expected)
    swaps = np.array([_swapping(len(names), group) for group in groups])
    order, sizes = np.arange(len(names)), np.array([len(group) for group in groups])
    for _ in groups:
        orders = np.vstack([order, order[swaps]])
        misfits = weights * (measured[orders[:, :, None], orders[:, None]] - expected) ** 2
        costs = np.nansum(misfits, axis=(1, 2)) / 2
        falls = costs[0] - costs[1:] - _SUGGESTED * np.sqrt(sizes)
        if falls.max() <= 0:
            break
        order = orders[1 + falls.argmax()]
    return order


def _uncrossed(rest: Floats, points: Floats, pairs: list[tuple[int, int]]) -> _Order:
    """The order of columns in which each pair lies the same way round as the widest rigid one."""
    left, right = np.transpose(pairs)
    across = np.nan_to_num(points[:, right] - points[:, left])
    # Of a pair on one body the distance is steady, so its direction is the body's own.
    widths = np.linalg.norm(rest[right] - rest[left], axis=1)
    lengths = np.linalg.norm(across, axis=2)
    steady = lengths.std(axis=0) < _STEADY * lengths.mean(axis=0)
    reference = across[:, np.argmax(widths * steady)]
    crossed = np.einsum("fpi,fi->p", across, reference) < 0
    return _swapping(len(rest), [pair for pair, x in zip(pairs, crossed, strict=True) if x])


def _is_mirrored(rest: Floats, points: Floats) -> bool:
    """Whether a mirror image of the default pose may lie better over the markers."""
    centred = np.nan_to_num(points - np.nanmean(points, axis=1, keepdims=True))
    return bool(np.linalg.det(centred.swapaxes(1, 2) @ rest).sum() < 0)


def _errors(model: Model, names: tuple[str, ...], points: Floats) -> Floats:
    """(markers,) the sum of squared errors in the best poses for (frames, markers, 3)."""
    with accepting(*CODES):
        frames = Series(np.arange(len(points)), names, points, "m")
        fit = track(model, frames, marker_weights=dict.fromkeys(names, 1.0), free_heading=True)
    return np.asarray(np.nansum(fit.errors.select(names).values ** 2, axis=0))
