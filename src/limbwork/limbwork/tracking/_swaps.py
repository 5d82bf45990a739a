"""Left and right labels that change places for a while, as a pose estimator's do."""

import functools

import numpy as np

from limbwork._core import CODES, Floats, accepting, runs
from limbwork.model import Model
from limbwork.series import Series
from limbwork.tracking._sides import MOST_MARKERS, Order, expected_distances, swap_groups, swapping
from limbwork.tracking._statistics import around, distances, median, radius, without_garbage
from limbwork.tracking._tracker import Flags, Tracker

_WITNESSES = 10  # distances from a group of markers to the rest of the body
_LEAST_SWAY = 0.012  # of the markers' spread: the standard deviation of any distance
_OUTLYING, _SWAPPED = 25.0, 18.0  # squared standard deviations: of one distance, and gained in all
_REACH = 0.05  # s either way
_JOINED = 0.2  # s
_MOST_FITTED = 40  # stretches; any more are taken on the distances' word
_ABOUT_FACE, _OPPOSITE = 0.1, -0.8  # s in which no body turns round; a cosine
_NARROWEST = 0.15  # of the markers' spread: a pair that shows where the body faces


def swapped_frames(model: Model, markers: Series) -> Flags:
    """(frames, markers): where one has the label of its partner on the other side."""
    names = markers.names
    if len(markers) < 2 or len(names) > MOST_MARKERS or not swap_groups(model, names):
        return np.zeros(markers.values.shape[:2], bool)
    markers = Series(markers.times, names, without_garbage(markers.values))
    turned = _turned_round(model, markers)  # distances can't tell which half of a body that was
    return turned | (_torn(model, markers) & ~_near(turned, markers.rate))


def _near(flags: Flags, rate: float) -> Flags:
    """(frames, 1): within a moment of any of them."""
    return around(flags.sum(axis=1, keepdims=True, dtype=float), len(flags), _JOINED * rate) > 0


def _torn(model: Model, markers: Series) -> Flags:
    """Where a limb's distances from the rest are unusual for the trial, and a swap mends that."""
    names, points = markers.names, markers.values
    groups, spread = swap_groups(model, names), _spread(model, names)
    a, b, witnesses = _witnesses(model, names)
    labelled, swapped = (distances(points, x, b) for x in (a, swapping(len(names), groups[0])[a]))
    usual, sway = _commonest(labelled)
    sway = np.fmax(sway, _LEAST_SWAY * spread)
    before, after = (np.minimum(((x - usual) / sway) ** 2, _OUTLYING) for x in (labelled, swapped))
    gains = around(
        np.nan_to_num(before - 2 * after) @ witnesses, len(points), _REACH * markers.rate
    )
    flags = np.zeros(points.shape[:2], bool)
    for n, (first, stop) in enumerate(runs(gains.max(axis=1) > _SWAPPED)):
        totals = gains[first:stop].sum(axis=0)
        suspects = np.flatnonzero(totals > totals.max() / 3)
        orders = [swapping(len(names), groups[each]) for each in suspects]
        best = swapping(len(names), groups[totals.argmax()])
        if n < _MOST_FITTED:
            clearest = points[first + gains[first:stop].max(axis=1).argmax()]
            best = _best_order(model, names, clearest, orders)
        flags[first:stop] = best != np.arange(len(names))
    return flags


def _commonest(values: Floats) -> tuple[Floats, Floats]:
    """Each column's centre and standard deviation, even if nearly half of it lies elsewhere."""
    ordered, half = np.sort(values, axis=0), np.isfinite(values).sum(axis=0) // 2
    above = np.minimum(np.arange(len(values))[:, None] + half, len(values) - 1)
    widths = np.take_along_axis(ordered, above, 0) - ordered
    widths[np.isnan(widths) | (np.arange(len(values))[:, None] + half >= len(values))] = np.inf
    low, width = (x[widths.argmin(axis=0), np.arange(values.shape[1])] for x in (ordered, widths))
    near = np.where(np.abs(values - low - width / 2) <= 1.5 * width, values, np.nan)
    centre = median(near)
    return centre, 1.48 * median(np.abs(near - centre))


def _turned_round(model: Model, markers: Series) -> Flags:
    """Where a pair on one body, such as the hips, points the other way all of a sudden."""
    names, points, times = markers.names, markers.values, markers.times
    flags, (left, right) = (
        np.zeros(points.shape[:2], bool),
        np.transpose(swap_groups(model, names)[0]),
    )
    across = points[:, right] - points[:, left]
    widths = np.linalg.norm(across, axis=2)
    bodies = {each.name: each.frame for each in model.markers}
    for pair, usual in enumerate(median(widths)):
        on_one_body = bodies[names[left[pair]]] == bodies[names[right[pair]]]
        if not (on_one_body and usual > _NARROWEST * _spread(model, names)):
            continue
        # A filter drags the two through each other, so the frames in which they meet are skipped.
        clear = np.flatnonzero(widths[:, pair] > 0.7 * usual)
        ways = across[clear, pair] / widths[clear, pair, None]
        turns = ((ways[1:] * ways[:-1]).sum(axis=1) < _OPPOSITE) & (
            np.diff(times[clear]) < _ABOUT_FACE + 1 / markers.rate
        )
        if not turns.any() or 1 / markers.rate > _ABOUT_FACE:
            continue
        wrong = np.cumsum(np.isin(np.arange(len(times)), clear[1:][turns])) % 2 == 1
        wrong = ~wrong if wrong.mean() > 0.5 else wrong
        before, after = (across[each[turns][0]] for each in (clear[:-1], clear[1:]))
        along = (before * after).sum(axis=1) < 0
        flags[np.ix_(wrong, [*left[along], *right[along]])] = True
    return flags


@functools.lru_cache(maxsize=4)
def _witnesses(model: Model, names: tuple[str, ...]) -> tuple[Order, Order, Floats]:
    """The two markers of each distance, and (distances, groups) whether it is one of a group's.

    They are those to the rest of the body in which the pose has the least say.
    """
    groups, (_, lengths, weights) = swap_groups(model, names), expected_distances(model, names)
    chosen = np.zeros((len(names) ** 2, len(groups)))
    for column, group in enumerate(groups):
        order = swapping(len(names), group)
        members = order != np.arange(len(names))
        telling = weights * (lengths[order] - lengths) ** 2 * np.outer(members, ~members)
        best = np.argsort(-telling, axis=None)[:_WITNESSES]
        chosen[best, column] = telling.flat[best] > 0
    used = np.flatnonzero(chosen.any(axis=1))
    return used // len(names), used % len(names), chosen[used]


def _spread(model: Model, names: tuple[str, ...]) -> float:
    return radius(expected_distances(model, names)[0])


def _best_order(model: Model, names: tuple[str, ...], frame: Floats, orders: list[Order]) -> Order:
    """Of these and the order as it is, the one in which the model fits a frame's markers best."""
    with accepting(*CODES):
        tracker = Tracker(model, marker_weights=dict.fromkeys(names, 1.0))

    def error(order: Order) -> float:
        tracker.reset()
        return float(np.nansum(tracker.step(frame[order]).errors ** 2))

    return min([np.arange(len(names)), *orders], key=error)
