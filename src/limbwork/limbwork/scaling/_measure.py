"""Scale factors, from marker distances in a static trial and from manual ones."""

from collections.abc import Iterator

import numpy as np

from limbwork._core import Floats, enclosing_frames, mirrored_names, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.formats import Measurement, ScaleSetup
from limbwork.formats.opensim import SCALING_STEPS
from limbwork.kinematics import marker_positions
from limbwork.model import Model
from limbwork.scaling._derive import Pair, derive_measurements, rest_pose, seldom_seen
from limbwork.series import Series

GROUND = "ground"

_USUAL_FACTORS = 0.4, 2.0
_UNEVEN = 1.1  # a left factor over the right one, or the other way round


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
            measured = dict(_measured(model, static, setup))
            for measurement, value in _evened(model, measured, setup.measurements is None).items():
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
    report_odd_factors(taken, "measurements")
    return factors, taken


def report_odd_factors(factors: dict[str, float], what: str) -> None:
    """Warn of those that no person has."""
    low, high = _USUAL_FACTORS
    if odd := {name: value for name, value in factors.items() if not low < value < high}:
        shown = ", ".join(f"{name} {value:.3g}" for name, value in odd.items())
        message = f"these {what} are far from 1: {shown}; check their markers' labels"
        warn("odd-factors", message, measurements=list(odd), factors=list(odd.values()))


def _evened(
    model: Model, values: dict[Measurement, float], derived: bool
) -> dict[Measurement, float]:
    """Report left and right that differ. If ``derived``, both get the factor nearer the others'."""
    by_body = {(body, axis): x for x in values for body, axes in x.bodies for axis in axes.lower()}
    pairs = mirrored_names(model.body_names).values()
    sides = [(by_body.get((a, x)), by_body.get((b, x))) for a, b in pairs for x in "xyz"]
    evened, uneven = dict(values), []
    for left, right in dict.fromkeys(sides):
        if left and right and not 1 / _UNEVEN < values[left] / values[right] < _UNEVEN:
            uneven.append(f"{left.name} {values[left]:.2f} and {right.name} {values[right]:.2f}")
            others = [value for each, value in values.items() if each not in (left, right)]
            if derived and others:
                usual = np.median(others)
                nearer = min(values[left], values[right], key=lambda value: abs(value - usual))
                evened[left] = evened[right] = nearer
                uneven[-1] += f" (both get {nearer:.2f})"
    if uneven:
        message = (
            f"left and right differ: {listed(uneven)}; check those markers' labels and places, or "
            f"measure them by others with {option('measure')}"
        )
        warn("uneven-sides", message, measurements=uneven)
    return evened


def report_seldom(counts: dict[str, int], frames: int, outcome: str) -> None:
    """Say which markers show in few of the static trial's frames, and what became of them."""
    which = listed(f"{name} in {count}" for name, count in counts.items())
    message = (
        f"of {frames} frames, the static trial shows {which}; they {outcome}. If those frames are "
        f"sound, choose them with {option('time_range')}"
    )
    warn("seldom-seen", message, markers=list(counts), frames=list(counts.values()))


def _measured(
    model: Model, static: Series | None, setup: ScaleSetup
) -> Iterator[tuple[Measurement, float]]:
    if static is None:
        if setup.measurements:
            raise LimbworkError(f"measurements need a static trial; give {option('markers')}")
        return
    if (wanted := setup.measurements) == ():
        return
    rows = enclosing_frames(static.times, setup.time_range)
    unsure = seldom_seen(static, rows)
    wanted = wanted or derive_measurements(model, static, unsure)
    if used := {
        x: unsure[x] for each in wanted for pair in each.pairs for x in pair if x in unsure
    }:
        report_seldom(used, len(static.times[rows]), "are measured all the same")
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


def _ratio(pair: Pair, own: dict[str, Floats], static: Series, rows: slice) -> float:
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
