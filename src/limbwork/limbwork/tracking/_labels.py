"""Left and right labels that are swapped throughout a recording.

Distances that hardly depend on the pose suggest a swap, as do pairs that lie crossed, and the
body's handedness. A suggestion counts only if the model then fits better.
"""

from collections.abc import Collection

import numpy as np

from limbwork._core import CODES, Floats, accepting
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._sides import (
    MOST_MARKERS,
    Order,
    all_distances,
    expected_distances,
    swap_groups,
    swapping,
)
from limbwork.tracking._track import track

_FRAMES_MEASURED, _FRAMES_FITTED = 20, 3
_SUGGESTED = 9.0  # the fall in squared standard deviations for each pair that is swapped
_BETTER, _FAR_BETTER = 0.8, 0.7  # times the RMS error, of all markers or of those swapped
_STEADY = 0.05  # of a distance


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
    if not 3 < len(names) <= MOST_MARKERS or not (groups := swap_groups(model, names)):
        return [], False
    columns = [markers.names.index(name) for name in names]
    counts = seen[:, columns].sum(axis=1)
    frames = spread(
        np.flatnonzero(counts >= np.median(counts[counts > 0.7 * counts.max()])), _FRAMES_MEASURED
    )
    points, same = markers.values[frames][:, columns], np.arange(len(names))
    order = _suggested(model, names, points, groups)
    rest = expected_distances(model, names)[0]
    guesses = [order, _uncrossed(rest, points, groups[0])]
    everyone = swapping(len(names), groups[0])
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


def spread(indices: Order, most: int) -> Order:
    """Up to so many of them, evenly spaced."""
    return indices[np.linspace(0, len(indices) - 1, min(most, len(indices))).astype(int)]


def _suggested(
    model: Model, names: tuple[str, ...], points: Floats, groups: list[list[tuple[int, int]]]
) -> Order:
    """The order of columns whose distances are most like the model's."""
    _, expected, weights = expected_distances(model, names)
    distances = all_distances(points)
    with np.errstate(all="ignore"):
        measured = np.nansum(distances, axis=0) / np.isfinite(distances).sum(axis=0)
        measured /= np.nanmedian(measured / expected)
    swaps = np.array([swapping(len(names), group) for group in groups])
    order, sizes = np.arange(len(names)), np.array([len(group) for group in groups])
    for _ in groups:
        orders = np.vstack([order, order[swaps]])
        apart = measured.take(orders[:, :, None] * len(names) + orders[:, None]) - expected
        costs = np.fmax(weights * apart * apart, 0).sum(axis=(1, 2)) / 2  # NaN counts as 0
        falls = costs[0] - costs[1:] - _SUGGESTED * np.sqrt(sizes)
        if falls.max() <= 0:
            break
        order = orders[1 + falls.argmax()]
    return order


def _uncrossed(rest: Floats, points: Floats, pairs: list[tuple[int, int]]) -> Order:
    """The order of columns in which each pair lies the same way round as the widest rigid one."""
    left, right = np.transpose(pairs)
    across = np.nan_to_num(points[:, right] - points[:, left])
    # Of a pair on one body the distance is steady, so its direction is the body's own.
    widths = np.linalg.norm(rest[right] - rest[left], axis=1)
    lengths = np.linalg.norm(across, axis=2)
    steady = lengths.std(axis=0) < _STEADY * lengths.mean(axis=0)
    reference = across[:, np.argmax(widths * steady)]
    crossed = np.einsum("fpi,fi->p", across, reference) < 0
    return swapping(len(rest), [pair for pair, x in zip(pairs, crossed, strict=True) if x])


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
