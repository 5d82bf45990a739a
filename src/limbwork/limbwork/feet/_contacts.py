"""One force plate's signal: its baseline, and the contacts that stand out from it."""

import itertools

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, runs
from limbwork.filters import about_origin, at_pressure_centre

_THRESHOLD, _LIGHTEST = 20.0, 0.05  # N, or for what is small this share of its weight
_FIRM, _BRIEFEST = 0.1, 0.04  # a contact bears this share of the weight for so many seconds
_CHATTER = 0.02  # s; a shorter drop under the threshold ends no contact
_AVERAGED, _FLANK, _SHORTEST_REST, _LONGEST_REST = 0.025, 0.1, 0.08, 0.5  # s
_LARGEST_BASELINE = 0.5  # of the weight
_ON_THE_PLATE = 0.3  # m from where it is usually stepped on
_NOISE_BAND = 6.0  # median deviations, which is four standard ones


def contact_threshold(weight: float, given: float | None = None) -> float:
    """The newtons over which a plate counts as touched."""
    return given or min(_THRESHOLD, _LIGHTEST * weight)


def find_contacts(times: Floats, push: Floats, weight: float, threshold: float) -> NDArray[np.intp]:
    """(contacts, 2): the first sample of each, and one past its last. Blips are none."""
    spans = runs(push > threshold)
    if len(spans) == 0 or len(times) < 2:
        return spans
    apart = times[spans[1:, 0]] - times[spans[:-1, 1]] >= _CHATTER
    spans = np.column_stack([spans[np.append(True, apart), 0], spans[np.append(apart, True), 1]])
    firm = np.append(0, np.cumsum(push > _FIRM * weight))
    seconds = (firm[spans[:, 1]] - firm[spans[:, 0]]) * np.median(np.diff(times))
    cut_short = (spans[:, 0] == 0) | (spans[:, 1] == len(times))
    return spans[(seconds >= _BRIEFEST) | (cut_short & (seconds > 0))]


def without_baseline(
    times: Floats,
    load: Floats,
    up: Floats,
    weight: float,
    threshold: float,
    vacant: NDArray[np.bool_] | None = None,
) -> tuple[Floats, NDArray[np.intp]]:
    """A plate's (samples, 9) load less what it reads when idle, and its contacts; zero between.

    The baseline is taken anew in each rest, so that it follows a drift.

    Args:
        vacant: (samples,) False where a foot may be on the plate, however little it reads.
    """
    wrench = about_origin(load)
    push = np.where(np.isnan(wrench).any(axis=1), np.nan, load[:, :3] @ up)
    if rests := _rests(times, push, weight, threshold, vacant):
        middles = [times[rest].mean() for rest in rests]
        firm = load[push > _FIRM * weight, 3:6]
        centre = np.median(firm, axis=0) if len(firm) else np.zeros(3)
        levels = np.array([_level(load[rest], centre) for rest in rests])
        wrench -= np.transpose([np.interp(times, middles, level) for level in levels.T])
        noise = np.median(np.abs(np.concatenate([wrench[rest, :3] @ up for rest in rests])))
        threshold = max(threshold, _NOISE_BAND * float(noise))
    contacts = find_contacts(times, wrench[:, :3] @ up, weight, threshold)
    kept = np.isnan(wrench.sum(axis=1))
    for start, stop in contacts:
        kept[start:stop] = True
    wrench[~kept] = 0.0
    return at_pressure_centre(wrench, load), contacts


def _level(rest: Floats, centre: Floats) -> Floats:
    """(6,) the wrench in a rest. Exporters park an idle plate's point, and so lose its moment."""
    point = rest[:, 3:6]
    parked = np.mean((point == np.median(point, axis=0)).all(axis=1)) > 0.5
    if parked and (np.linalg.norm(np.median(point, axis=0) - centre) > _ON_THE_PLATE):
        rest = np.hstack([rest[:, :3], np.broadcast_to(centre, point.shape), rest[:, 6:]])
    return np.asarray(np.median(about_origin(rest), axis=0))


def _rests(
    times: Floats, push: Floats, weight: float, threshold: float, vacant: NDArray[np.bool_] | None
) -> list[slice]:
    """The stretches in which the plate is idle, without their flanks, and long ones in pieces."""
    if len(times) < 3:
        return []
    step = float(np.median(np.diff(times)))
    width = min(2 * round(_AVERAGED / step / 2), len(times) - 1) // 2 * 2 + 1
    mean = np.convolve(np.pad(push, width // 2, "edge"), np.full(width, 1 / width), "valid")
    if not np.isfinite(mean).any() or (lowest := np.nanquantile(mean, 0.02)) > (
        _LARGEST_BASELINE * weight
    ):
        return []
    # Taken wide, for drift and noise: each rest's flanks are cut off below.
    resting = mean < lowest + 2 * threshold
    if vacant is not None:  # then any level will do at which it stays, so it may drift further
        ahead, behind = (mean.take(np.arange(len(mean)) + x * width, mode="clip") for x in (2, -2))
        steady = np.maximum(np.abs(ahead - mean), np.abs(behind - mean)) < threshold / 2
        resting |= steady & (np.abs(mean) < _LARGEST_BASELINE * weight / 2)
        resting &= vacant | (np.abs(mean) < threshold / 4)
    spans = [(a, b) for a, b in runs(resting) if (b - a) * step >= _SHORTEST_REST]
    flanks = [min((b - a) // 4, round(_FLANK / step)) for a, b in spans]
    inner = [(a + x, b - x) for (a, b), x in zip(spans, flanks, strict=True)]
    cuts = [
        np.linspace(a, b, 2 + int((b - a) * step / _LONGEST_REST)).astype(int) for a, b in inner
    ]
    return [slice(a, b) for each in cuts for a, b in itertools.pairwise(each) if b > a]
