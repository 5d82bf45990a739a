"""From frame to frame: the one kernel behind both a file and a stream.

A frame descends from the last pose (`_newton`) on the objective (`_objective`). Restarts
(`_search`) then look for a better minimum: a few as a routine, and more if the fit is in doubt.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import add, by_reference, kernel, put_vector, routine, vector
from limbwork.kinematics import drive
from limbwork.tracking._layout import BODY_TRY, CURRENT, GOOD, PREVIOUS, REFERENCE, Fit, copy
from limbwork.tracking._markers import cost_of, is_spike, marker_levels, observe
from limbwork.tracking._newton import descend, descend_from, stand_at
from limbwork.tracking._objective import evaluate, steadiness_cost
from limbwork.tracking._rotations import unwrap
from limbwork.tracking._search import restart, slide_to_markers


@kernel
def fit_frames(fit: Fit, positions: Floats, targets: Floats, out: Any) -> None:
    """Fit ``positions`` (frames, markers, 3) and ``targets`` (frames, springs).

    ``out`` gets the q, fitted, errors and held of each frame's `Pose`, and its `OUTCOME`.
    """
    _fit_frames(by_reference(fit), positions, targets, out)


@routine
def _fit_frames(fit: Fit, positions: Floats, targets: Floats, out: Any) -> None:
    (motion, fitted, errors, held, outcomes), q, body = out, fit.poses[CURRENT], fit.limbs[0]
    for n, outcome in enumerate(outcomes):
        for s, spring in enumerate(fit.springs):
            spring.target = targets[n, s]
        visible = observe(fit, positions[n])
        if visible:
            outcome.converged, from_scratch = _descend_from_last(fit, q, visible)
            changed = restart(fit, q, outcome.converged, from_scratch)
            if changed:
                outcome.converged = descend(fit, body, q, fit.search.tolerance)[1]
            _choose_angles(fit, q, changed, from_scratch)
            outcome.spike = _remember(fit, q, visible, from_scratch)
        outcome.objective, outcome.empty = evaluate(fit, body, q), visible == 0
        center = vector(fit.memory.center)
        for marker in fit.markers:
            put_vector(fitted[n, marker.column], add(vector(marker.fitted), center))
            errors[n, marker.column] = math.sqrt(marker.square) if marker.visible else math.nan
        for i, output in enumerate(fit.outputs):
            motion[n, i] = drive(output, fit.functions, q[output.coordinate])[0]
            observed = output.variable >= 0 and fit.variables[output.variable].sensitivity > 0.0
            held[n, i] = not output.locked and not (visible and observed)


@routine
def _descend_from_last(fit: Fit, q: Floats, visible: int) -> tuple[bool, bool]:
    """Descend from the last pose; after a spike, from the last good one if that fits as well.

    Says whether that converged, and whether to start from scratch: the last pose is no guide if it
    had few of these markers, or if it ends a long bad stretch.
    """
    search, body, trial = fit.search, fit.limbs[0], fit.poses[BODY_TRY]
    copy(q, fit.poses[PREVIOUS])
    if visible > 2 * fit.memory.most_visible:
        return False, True
    least, converged = math.inf, False
    for row in range(PREVIOUS, (GOOD if fit.memory.limb_spiked else PREVIOUS) + 1):
        copy(fit.poses[row], trial)
        cost = stand_at(fit, body, trial)
        if cost > cost_of(fit, search.far_error):
            slide_to_markers(fit, body, trial)
            cost = stand_at(fit, body, trial)
        fit.memory.steadiness = fit.steadiness
        cost, settled = descend_from(fit, body, trial, cost, search.tolerance)
        cost -= steadiness_cost(fit, body, trial)
        fit.memory.steadiness = 0.0
        if cost <= (1.0 + search.min_gain) * least + cost_of(fit, search.negligible_error):
            copy(trial, q)
            least, converged = cost, settled
        else:
            evaluate(fit, body, q)
    _, present, usual = marker_levels(fit, body)
    relieved = search.relief_factor * (present + cost_of(fit, search.notable_error)) < usual
    return converged, relieved and visible >= fit.memory.most_visible


@routine
def _choose_angles(fit: Fit, q: Floats, changed: bool, from_scratch: bool) -> None:
    """Of the poses that fit alike, take the one that follows on from the frames before."""
    for variable in fit.variables:
        if from_scratch and variable.periodic:
            fit.poses[REFERENCE, variable.coordinate] = variable.middle
    if changed:
        _restore_undetermined(fit, q)
    unwrap(fit, fit.poses[REFERENCE], q)
    if changed:  # again, as unwrapping may have chosen the mirrored angles
        _restore_undetermined(fit, q)


@routine
def _restore_undetermined(fit: Fit, q: Floats) -> None:
    """After a restart, give each coordinate that makes no difference its last value back."""
    body = fit.limbs[0]
    limit = evaluate(fit, body, q) * (1.0 + 1e-12) + cost_of(fit, 1e-12)
    for variable in fit.variables:
        i = variable.coordinate
        if variable.spherical < 0 or variable.periodic:
            found, q[i] = q[i], fit.poses[PREVIOUS, i]
            if evaluate(fit, body, q) > limit:
                q[i] = found
    evaluate(fit, body, q)


@routine
def _remember(fit: Fit, q: Floats, visible: int, from_scratch: bool) -> bool:
    """Update what later frames are judged by, and say whether this one is a spike."""
    search, memory, reference, spike = fit.search, fit.memory, fit.poses[REFERENCE], False
    for limb in fit.limbs:
        spike |= not from_scratch and is_spike(fit, limb)
    memory.body_spiked = spike and is_spike(fit, fit.limbs[0])
    memory.limb_spiked, memory.frame = spike, memory.frame + 1
    memory.most_visible = max(memory.most_visible, visible)
    if not spike:
        copy(q, fit.poses[GOOD])
    for i in range(len(q)):
        if not spike or abs(q[i] - reference[i]) < search.large_turn:
            reference[i] = q[i]
    notable = 2.0 * cost_of(fit, search.notable_error)
    for marker in fit.markers:
        if marker.weight > 0.0 and (from_scratch or math.isnan(marker.usual)):
            marker.usual = marker.square
        elif marker.weight > 0.0:  # a spike counts only up to its threshold
            change = min(marker.square, search.spike_factor * marker.usual + notable) - marker.usual
            marker.usual += (search.usual_rise if change > 0.0 else search.usual_fall) * change
    return spike
