"""Leaving local minima, by restarts of one limb or of the whole body from other poses.

A limb often has a second minimum, such as a straight arm turned inside out, that takes the lead as
the markers move. So each limb remembers its runner-up, and follows that too.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import routine
from limbwork.tracking._layout import BODY_TRY, DEFAULT, GOOD, LIMB_TRY, PREVIOUS, Fit, copy, span
from limbwork.tracking._markers import cost_of, is_spike, marker_levels
from limbwork.tracking._newton import descend
from limbwork.tracking._objective import differentiate, evaluate
from limbwork.tracking._rotations import unwrap, wrap

# The kinds of start, in the order in which they are tried. All later ones are random too.
FROM_RUNNER_UP, FROM_FAR_LIMIT, FROM_GOOD, FROM_DEFAULT, FROM_RANDOM = range(5)


@routine
def restart(fit: Fit, q: Floats, converged: bool, from_scratch: bool) -> bool:
    """Make the restarts that are due in this frame, and say whether ``q`` may have changed."""
    search, frame, body, steadiness = fit.search, fit.memory.frame, fit.limbs[0], fit.steadiness
    if from_scratch:
        _restart_body(fit, q, search.scratch_starts)
        return True
    # A spike that goes on has had its search, unless the body has turned since.
    searched = fit.memory.body_spiked and _stem_turn(fit, body, q) < search.large_turn
    changed = is_spike(fit, body) and not searched and _restart_body(fit, q, search.spike_starts)
    # Each limb follows its runner-up. In doubt it gets several starts, else one now and then.
    for n, limb in enumerate(fit.limbs):
        if limb.runner_up_cost < math.inf:
            changed |= _restart_limb(fit, n, q, FROM_RUNNER_UP, 1, steadiness)
        in_doubt = not converged or is_spike(fit, limb)
        in_doubt |= not limb.forks and _stem_turn(fit, limb, q) > search.large_turn
        period = min(1 + (frame - limb.contested) // search.max_period, search.max_period)
        if in_doubt and not (limb.forks and n == 0):  # that is for `_restart_body`
            limb.restarted = limb.contested = frame
            changed |= _restart_limb(fit, n, q, FROM_FAR_LIMIT, search.limb_starts + 1, steadiness)
        elif frame >= limb.restarted + max(period, limb.period):
            limb.restarted, limb.restarts = frame, limb.restarts + 1
            kind = FROM_FAR_LIMIT if limb.restarts % search.random_every else FROM_RANDOM
            changed |= _restart_limb(fit, n, q, kind, 1, steadiness)
    return changed


@routine
def _restart_limb(fit: Fit, n: int, q: Floats, first: int, starts: int, steadiness: float) -> bool:
    """Fit limb ``n`` of ``q``, which is evaluated, from other starts. Say whether one was better.

    The kinds of start count up from ``first``. ``steadiness`` weighs against a change of angles.
    """
    search, limb, body = fit.search, fit.limbs[n], fit.limbs[0]
    trial, improved = fit.poses[LIMB_TRY], False
    cost, slack = evaluate(fit, limb, q), cost_of(fit, search.negligible_error)
    for kind in range(first, first + starts):
        if kind == FROM_RUNNER_UP:
            limb.runner_up_cost = math.inf
        excess = _range_excess(fit, limb, q)
        if marker_levels(fit, limb)[0] == 0.0 or (cost <= slack and excess == 0.0):
            break  # the limb is hidden, or can't be bettered
        copy(q, trial)
        if kind != FROM_FAR_LIMIT:
            _put_at_start(fit, n, kind, trial)
        else:
            flipped = _flip_to_far_limit(fit, limb, trial)
            if flipped < 0:
                continue
            fit.variables[flipped].frozen = True  # until the rest of the limb has adapted
            descend(fit, limb, trial, search.start_tolerance)
            fit.variables[flipped].frozen = False
        if limb.forks and kind >= FROM_DEFAULT:
            slide_to_markers(fit, limb, trial)
            descend(fit, fit.stems[n], trial, search.start_tolerance)
        new_cost = descend(fit, limb, trial, search.trial_tolerance)[0]
        more_in_range = _range_excess(fit, limb, trial) < 0.5 * excess
        if abs(new_cost - cost) <= search.same_cost * cost + slack and not more_in_range:
            continue  # the same minimum
        if new_cost < search.close_cost * cost + slack:
            # The rest of the body has given way to the present pose, and must get the same chance.
            new_total = descend(fit, body, trial, search.trial_tolerance)[0]
            total = evaluate(fit, body, q)
            if _is_better(fit, limb, trial, new_total, q, total, steadiness):
                for i in range(len(q)):  # the old pose goes on to be the runner-up
                    q[i], trial[i] = trial[i], q[i]
                evaluate(fit, body, q)
                new_cost, cost, improved = cost, evaluate(fit, limb, q), True
        if new_cost < limb.runner_up_cost:
            copy(trial, fit.runners_up[n])
            limb.runner_up_cost = new_cost
            if new_cost < search.close_cost * cost:
                limb.contested = fit.memory.frame
    evaluate(fit, limb, q)
    return improved


@routine
def _restart_body(fit: Fit, q: Floats, starts: int) -> bool:
    """Fit the whole body from other starts, and say whether one took the place of ``q``.

    The first is the default pose, and the others turn it at random. Every third is fitted as a
    rigid body first. In the first frame ``q`` itself is no candidate.
    """
    search, body, trial = fit.search, fit.limbs[0], fit.poses[BODY_TRY]
    cost, improved, agreeing = evaluate(fit, body, q), False, 0
    differentiate(fit, body, q)  # the sensitivities say which variables are observed
    for attempt in range(starts):
        copy(q, trial)
        _put_at_start(fit, 0, FROM_DEFAULT + attempt, trial)
        slide_to_markers(fit, body, trial)
        if attempt % 3 == 0 and body.forks:
            descend(fit, fit.stems[0], trial, search.trial_tolerance)
        descend(fit, body, trial, search.trial_tolerance)
        for _ in range(search.limb_rounds):
            changed = False
            for n in range(1, len(fit.limbs)):
                for first, count in ((FROM_DEFAULT, search.limb_starts), (FROM_FAR_LIMIT, 1)):
                    changed |= _restart_limb(fit, n, trial, first, count, 0.0)
            if not changed:
                break
        new_cost, is_first = evaluate(fit, body, trial), fit.memory.frame == attempt == 0
        if is_first or _is_better(fit, body, trial, new_cost, q, cost, 0.0):
            copy(trial, q)
            cost, improved, agreeing = new_cost, True, 0
        elif new_cost < search.close_cost * cost and len(fit.limbs) > 1:
            agreeing += 1
        exact = cost <= cost_of(fit, search.negligible_error)
        agreed = agreeing >= search.agreeing_starts and cost < cost_of(fit, search.poor_error)
        if agreed or (exact and _range_excess(fit, body, q) == 0.0):
            break
    evaluate(fit, body, q)
    return improved


@routine
def slide_to_markers(fit: Fit, limb: Any, q: Floats) -> None:
    """Slide a body that is free to do so to its markers, however far away they are."""
    evaluate(fit, limb, q)
    differentiate(fit, limb, q)
    for k in span(limb.variables):
        variable = fit.variables[k]
        if variable.slides_body and variable.sensitivity > 0.0:
            wanted = q[variable.coordinate] - variable.gradient / variable.sensitivity
            q[variable.coordinate] = min(max(wanted, variable.lower), variable.upper)


@routine
def _stem_turn(fit: Fit, limb: Any, q: Floats) -> float:
    """The largest change since the last frame of an angle in the limb's stem."""
    largest = 0.0
    for k in span(limb.stem):
        if fit.variables[k].angular:
            i = fit.variables[k].coordinate
            largest = max(largest, abs(q[i] - fit.poses[PREVIOUS, i]))
    return largest


@routine
def _is_better(
    fit: Fit, limb: Any, new: Floats, new_cost: float, q: Floats, cost: float, steadiness: float
) -> bool:
    """Of two poses that fit about as well, the one inside the model's ranges is better."""
    unwrap(fit, q, new)
    for k in span(limb.variables):
        if fit.variables[k].angular:
            i = fit.variables[k].coordinate
            new_cost += 0.5 * steadiness * (new[i] - q[i]) ** 2
    search, slack = fit.search, cost_of(fit, fit.search.negligible_error)
    score = (cost + slack) * (1 + search.range_penalty * _range_excess(fit, limb, q))
    new_score = (new_cost + slack) * (1 + search.range_penalty * _range_excess(fit, limb, new))
    return new_cost <= cost + slack and new_score < (1.0 - search.min_gain) * score


@routine
def _range_excess(fit: Fit, limb: Any, q: Floats) -> float:
    """The radians by which the limb's hinges are well outside their ranges."""
    total = 0.0
    for k in span(limb.variables):
        variable = fit.variables[k]
        if variable.angular and variable.spherical < 0:
            value = q[variable.coordinate]
            if variable.periodic:
                value = variable.middle + wrap(value - variable.middle)
            beyond = max(variable.range_lower - value, value - variable.range_upper)
            total += max(0.0, beyond - fit.search.range_slack)
    return total


@routine
def _flip_to_far_limit(fit: Fit, limb: Any, q: Floats) -> int:
    """Put an angle that is near one limit on the other. Returns its variable, or -1 for none.

    Where two joints turn about nearly one axis, as along a straight arm, each end of the one's
    range can hold a minimum. So the less an angle moves the markers, the likelier it is chosen.
    """
    search, chosen, total, far = fit.search, -1, 0.0, 0.0
    for k in span(limb.stem):
        variable, sensitivity = fit.variables[k], fit.variables[k].sensitivity
        lower, upper, value = variable.lower, variable.upper, q[variable.coordinate]
        near = min(value - lower, upper - value) < search.limit_margin * (upper - lower) < math.inf
        if near and variable.angular and sensitivity > 0.0:
            odds = 1.0 / (abs(fit.hessian[k, variable.depth]) / sensitivity + search.min_stiffness)
            total += odds
            if total * _random(fit.memory) < odds:
                chosen, far = k, upper if value - lower < upper - value else lower
    if chosen >= 0:
        q[fit.variables[chosen].coordinate] = far
    return chosen


@routine
def _put_at_start(fit: Fit, n: int, kind: int, q: Floats) -> None:
    """Give limb ``n`` a starting pose. What nothing observes stays as it is."""
    standard = fit.poses[GOOD if kind == FROM_GOOD else DEFAULT]
    source = fit.runners_up[n] if kind == FROM_RUNNER_UP else standard
    for k in span(fit.limbs[n].variables):
        variable, i = fit.variables[k], fit.variables[k].coordinate
        if variable.sensitivity <= 0.0:
            continue
        lower, upper = variable.range_lower, variable.range_upper
        at_random = kind >= FROM_RANDOM and k < fit.limbs[n].stem[1] and variable.angular
        q[i], draw = source[i], 2.0 * _random(fit.memory) - 1.0
        if variable.spherical >= 0:
            spherical = fit.sphericals[variable.spherical]
            if spherical.quaternion:
                w = spherical.coordinates[3]
                q[w] = 0.5 if at_random else source[w]
            if at_random:
                q[i] = draw if spherical.quaternion else math.pi * draw
        elif at_random:
            low, high = max(lower, variable.middle - math.pi), min(upper, variable.middle + math.pi)
            q[i] = 0.5 * (low + high + draw * (high - low))
        elif kind >= FROM_DEFAULT and variable.angular:  # what starts on a limit tends to stay
            margin = fit.search.limit_margin * min(upper - lower, math.pi)
            q[i] = min(max(q[i], lower + margin), upper - margin)


@routine
def _random(memory: Any) -> float:
    """From 0 to 1, and the same in every run (Park, Miller and Stockmeyer 1993)."""
    memory.random = max(memory.random, 1) * 48271 % 2147483647
    return memory.random / 2147483647
