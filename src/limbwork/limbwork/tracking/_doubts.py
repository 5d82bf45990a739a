"""What is doubtful about a fit, in words."""

from __future__ import annotations

import collections
import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from limbwork._core import describe_runs, doubt
from limbwork.errors import LimbworkWarning, listed, option
from limbwork.kinematics import marker_jacobians
from limbwork.tracking._statistics import radius
from limbwork.tracking._tracker import Flags
from limbwork.tracking._trust import unseen

if TYPE_CHECKING:
    from limbwork.tracking._result import Tracking

_OFTEN_ON_LIMIT = 0.25
_POOR_FIT = 0.1  # of the markers' distance from their centre
_MILD = 0.025  # likewise: the RMS by which the markers would move, were the clamps lifted
_FRAMES_PROBED = 16
_SPARE = 0.5  # missing markers for each one that is used
_STRETCHES = {
    "swapped": ("limbs-swapped", "left and right markers change places for a while"),
    "frozen": ("markers-frozen", "markers repeat their last position, and then leap"),
    "leap": ("body-leaps", "the whole body leaps, as when another person is taken for it"),
    "lost": ("markers-lost", "markers are hidden for too long to be bridged"),
    "stray": ("markers-stray", "markers stray far from the model"),
    "unobserved": ("angles-unsure", "the markers leave some coordinates all but open"),
}
_STRETCHES_LISTED = 4


def find_doubts(fit: Tracking) -> Iterator[LimbworkWarning]:
    """What needs a look before the motion is trusted."""
    times, bridged = fit.motion.times, fit.uncertainty is not None
    if missing := list(fit.missing):
        message = (
            f"{len(missing)} markers are not in both the model and the recording, and were left "
            f"out: {listed(missing)}"
        )
        yield doubt("markers-missing", message, markers=missing, minor=_are_spare(fit))
    for code, frames, what in (
        (
            "empty-frames",
            fit.empty & (not bridged),
            "show no marker, and repeat a neighbouring pose",
        ),
        ("not-converged", ~fit.converged & ~fit.empty, "did not converge"),
        (
            "spikes",
            fit.spikes,
            "fit far worse than those before; look for swapped or stray markers",
        ),
    ):
        if count := int(frames.sum()):
            message = f"{count} of {len(frames)} frames ({describe_runs(frames, times)}) {what}"
            yield doubt(code, message, frames=count)
    if fit.empty.all():
        return
    if not bridged and (held := shares(fit, unseen(fit)[~fit.empty])):
        message = f"held for want of a visible marker, in these frames: {shares_in_words(held)}"
        yield doubt("coordinates-held", message, shares=held)
    for cause, (code, what) in _STRETCHES.items():
        found = [each for each in fit.distrusted if each.cause == cause]
        if found and (bridged or cause != "lost"):
            which = listed(map(str, found), _STRETCHES_LISTED)
            yield doubt(code, f"{what}; distrust {which}", seconds=[[*x[:2]] for x in found])
    if poor := poor_fit(fit):
        yield poor
    if jumps := fit.jumps:
        counts = collections.Counter(jump.coordinate for jump in jumps)
        first = {jump.coordinate: jump for jump in reversed(jumps)}
        each = (
            f"{name} by {math.degrees(first[name].change):.0f}° at {first[name].time:.6g} s"
            + f" and {count - 1} more" * (count > 1)
            for name, count in counts.items()
        )
        message = (
            f"angles jump between frames: {listed(each)}. Gimbal lock, a clamp (see "
            f"{option('unclamp')}) or noise on a straight limb can do that"
            + f"; see {option('whole_trial')} and {option('steadiness')}"
            * (not bridged)
        )
        yield doubt("jumps", message, counts=dict(counts))
    if often := {k: v for k, v in fit.limit_shares.items() if v >= _OFTEN_ON_LIMIT}:
        message = (
            f"on a limit, in these frames: {shares_in_words(often)}; if the subject did go "
            f"further, widen the range or give {option('unclamp')}"
        )
        yield doubt("on-limit", message, shares=often, minor=clamps_are_mild(fit))


def poor_fit(fit: Tracking) -> LimbworkWarning | None:
    """The doubt about a fit that shows some markers, if they are far off throughout."""
    typical = np.nanmedian(fit.rms)
    if not typical > _POOR_FIT * radius(fit.fitted.values[0]) > 0:
        return None
    worst = dict(sorted(fit.marker_rms.items(), key=lambda item: -item[1])[:3])
    message = (
        f"the fit is poor, with a marker RMS of {1e3 * typical:.3g} mm (worst: "
        f"{listed(f'{name} {1e3 * error:.3g} mm' for name, error in worst.items())}); check "
        "the labels, and that the model is scaled to this subject and free to reach them"
    )
    return doubt("poor-fit", message, rms=float(typical), worst=worst)


def _are_spare(fit: Tracking) -> bool:
    """Whether the missing markers are few, and no coordinate has lost all of its own with them."""
    rows = [i for i, name in enumerate(fit.model.marker_names) if name in fit.missing]
    moved = marker_jacobians(fit.model, fit.motion.values[0])[rows].any(axis=(0, 1))
    blind = np.asarray(fit.held.all(axis=0))[
        [each.dof is not None for each in fit.model.coordinates]
    ]
    return len(rows) <= _SPARE * len(fit.used) and not (moved & blind).any()


def clamps_are_mild(fit: Tracking) -> bool:
    """Whether the markers would fit much the same without the clamps that the poses rest on.

    A standing knee is on its limit, and none the worse for it.
    """
    if fit.measured is None or fit.weights is None:
        return False
    free, rows = fit.model.reduced(), [*map(fit.model.marker_names.index, fit.used)]
    frames = slice(None, None, -(-len(fit.motion) // _FRAMES_PROBED))
    errors = (fit.measured.values - fit.fitted.values)[frames]
    roots = np.sqrt(fit.weights / fit.weights.sum())[:, None] * np.isfinite(errors)
    q = fit.motion.select(free.coordinate_names).values[frames]
    slopes = (roots[..., None] * marker_jacobians(free, q)[:, rows]).reshape(
        len(q), 3 * len(rows), -1
    )
    pulls = slopes.swapaxes(1, 2) @ (roots * np.nan_to_num(errors)).reshape(len(q), -1, 1)
    size = radius(fit.fitted.values[0])
    curvature = slopes.swapaxes(1, 2) @ slopes + (_MILD * size + 1e-9) ** 2 * np.eye(pulls.shape[1])
    gains = (pulls * np.linalg.solve(curvature, pulls)).sum(axis=(1, 2))
    return bool(np.quantile(gains, 1 - _OFTEN_ON_LIMIT) < (_MILD * size) ** 2)


def shares(fit: Tracking, flags: Flags) -> dict[str, float]:
    """The share of the frames in which each coordinate is flagged, if it is in any."""
    means = flags.mean(axis=0)
    return {fit.motion.names[i]: float(means[i]) for i in np.flatnonzero(means)}


def shares_in_words(shares: dict[str, float]) -> str:
    """Names with their percentages, the largest first."""
    ordered = sorted(shares.items(), key=lambda item: -item[1])
    return listed(f"{name} {max(100 * share, 1):.0f} %" for name, share in ordered)
