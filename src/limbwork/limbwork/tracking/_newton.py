"""Descent to the nearest minimum inside the bounds, by Newton's method.

The damping is proportional to the gradient (Li, Fukushima, Qi and Yamashita 2004), so convergence
stays quadratic where the markers leave some motion undetermined, and that motion is not taken.
Each step is solved by an LᵀDL factorisation, which a tree never fills in (Featherstone 2005).
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import blocks, borrowing, routine
from limbwork.tracking._layout import INDEX, LANES, STEP_TRY, Fit, copy, ends, span
from limbwork.tracking._objective import differentiate, evaluate
from limbwork.tracking._rotations import rotate

RIGID = 1e40  # the curvature that pins a variable
ROUNDING = 1e-14


@routine
def descend(fit: Fit, limb: Any, q: Floats, tolerance: float) -> tuple[float, bool]:
    """Improve ``q`` in the limb's variables, and leave the limb evaluated there.

    Returns the limb's cost, and whether a minimum was reached.
    """
    return descend_from(fit, limb, q, stand_at(fit, limb, q), tolerance)


@routine
def stand_at(fit: Fit, limb: Any, q: Floats) -> float:
    """Make ``q`` the start of a descent, and return its cost."""
    for k in span(limb.variables):
        fit.variables[k].moved = fit.variables[k].step = 0.0
    return evaluate(fit, limb, q)


@routine
def descend_from(
    fit: Fit, limb: Any, q: Floats, cost: float, tolerance: float
) -> tuple[float, bool]:
    """As `descend`, after `stand_at`."""
    search, variables, trial = fit.search, fit.variables, fit.poses[STEP_TRY]
    boost, nudges = 1.0, 0
    for _ in range(search.max_iterations):
        differentiate(fit, limb, q)
        slope = min(_hold_variables(fit, limb, q), 1.0)
        least_damping = max(search.min_damping, search.damping_per_slope * slope)
        damping, concave = boost * least_damping, -1  # the boost recalls the last step's trouble
        noise = ROUNDING * (cost + fit.size * math.sqrt(cost))
        while True:  # damp more, until the Hessian is positive and its step goes down
            failed = _find_step(fit, limb, q, damping)
            if failed >= 0:
                concave = failed
            else:
                length = _take_step(fit, limb, q, trial)
                new_cost = evaluate(fit, limb, trial)
                if new_cost <= cost + noise or length < ROUNDING:
                    break
            damping *= search.damping_growth
            if damping > search.max_damping:
                return evaluate(fit, limb, q), False
        copy(trial, q)
        for k in span(limb.variables):
            variables[k].moved, variables[k].step = variables[k].moved + variables[k].step, 0.0
        cost, boost = new_cost, max(1.0, damping / least_damping / search.damping_growth)
        if length > tolerance:
            continue
        if damping < search.settled_damping or (tolerance > search.tolerance and concave < 0):
            return cost, True
        if concave >= 0 and length <= search.tolerance:
            if nudges == search.max_nudges:
                break
            # A saddle, such as a straight limb that must bend, has no slope to follow.
            variable, i = variables[concave], variables[concave].coordinate
            nudge = math.copysign(search.saddle_nudge * variable.unit, variable.middle - q[i])
            q[i] = min(max(q[i] + nudge, variable.lower), variable.upper)
            cost, boost, nudges = evaluate(fit, limb, q), 1.0, nudges + 1
    return cost, False


@routine
def _hold_variables(fit: Fit, limb: Any, q: Floats) -> float:
    """Mark those that may not move, and return the others' steepest slope, as a step."""
    steepest = 0.0
    for k in span(limb.variables):
        variable, gradient = fit.variables[k], fit.variables[k].gradient
        at_lower = q[variable.coordinate] <= variable.lower and gradient > 0.0
        at_upper = q[variable.coordinate] >= variable.upper and gradient < 0.0
        variable.held = at_lower or at_upper or variable.frozen or variable.sensitivity <= 0.0
        if not variable.held:
            steepest = max(steepest, abs(gradient) / (variable.sensitivity * variable.unit))
    return steepest


@routine
def _find_step(fit: Fit, limb: Any, q: Floats, damping: float) -> int:
    """Fill in the damped step. A variable that it takes to a bound is pinned for another solve.

    Returns -1, or a variable at which the damped Hessian is not positive.
    """
    for k in span(limb.variables):
        fit.variables[k].pinned, fit.variables[k].step = fit.variables[k].held, 0.0
    for _ in range(fit.search.max_bound_passes):
        _damp(fit, limb, damping)
        failed = _eliminate(fit, limb, damping)
        if failed >= 0 or _substitute(fit, limb, q):
            return failed
    return -1


@borrowing
def _damp(fit: Fit, limb: Any, damping: float) -> None:
    """Set out the system that is to be solved."""
    for k in span(limb.variables):
        variable, own = fit.variables[k], fit.variables[k].depth - limb.depth
        more = RIGID if variable.pinned else damping * variable.sensitivity
        variable.solution = RIGID * variable.step if variable.pinned else -variable.gradient
        for column in range(0, own + 1, LANES):
            entries = blocks.load(fit.hessian, k, limb.depth + column, LANES)
            entries += more * blocks.load(fit.identity, own, column, LANES)
            blocks.store(fit.factor, k, column, entries)


@borrowing
def _eliminate(fit: Fit, limb: Any, damping: float) -> int:
    """From the leaves to the root. Returns -1, or a variable whose pivot is not positive."""
    variables, factor, (start, stop) = fit.variables, fit.factor, ends(limb.variables)
    for k in range(stop - 1, start - 1, -1):
        variable, row, ancestors = variables[k], factor[k], fit.ancestors[k, limb.depth :]
        own, right = variable.depth - limb.depth, variable.solution
        if not row[own] > 0.25 * damping * variable.sensitivity:
            return k
        inverse = variable.inverse = 1.0 / row[own]
        for column in range(0, own, LANES):
            entries = inverse * blocks.load(factor, k, column, LANES)
            for n in range(own - 1, column - 1, -1):
                i, entry = ancestors[INDEX(n)], row[INDEX(n)]
                if i < start:
                    break
                blocks.store(
                    factor, i, column, blocks.load(factor, i, column, LANES) - entry * entries
                )
                if column == 0:
                    variables[i].solution -= entry * (inverse * right)
    return -1


@borrowing
def _substitute(fit: Fit, limb: Any, q: Floats) -> bool:
    """From the root to the leaves. Says whether every step stayed inside its bounds."""
    variables, start, settled = fit.variables, limb.variables[0], True
    for k in span(limb.variables):
        variable, row, ancestors = variables[k], fit.factor[k], fit.ancestors[k, limb.depth :]
        right = variable.solution
        for n in range(variable.depth - limb.depth):
            if ancestors[n] >= start:
                right -= row[n] * variables[ancestors[n]].solution
        step = variable.solution = right * variable.inverse
        if not variable.pinned:
            value = q[variable.coordinate]
            variable.step = min(max(step, variable.lower - value), variable.upper - value)
            if variable.step != step:
                variable.pinned, settled = True, False
    return settled


@routine
def _take_step(fit: Fit, limb: Any, q: Floats, trial: Floats) -> float:
    """``trial = q + step``, shortened if need be. Returns the length that the step had."""
    variables, max_step, length = fit.variables, fit.search.max_step, 0.0
    for k in span(limb.variables):
        length = max(length, abs(variables[k].step) / variables[k].unit)
    shortening = max_step / max(length, max_step)
    copy(q, trial)
    for k in span(limb.variables):
        variable, i = variables[k], variables[k].coordinate
        step = variable.step = shortening * variable.step
        if variable.rotates:
            spherical = fit.sphericals[variable.spherical]
            if k == spherical.variable + 2 and variable.sensitivity > 0.0:
                rotate(spherical, (variables[k - 2].step, variables[k - 1].step, step), trial)
        elif step <= variable.lower - q[i]:  # exactly on the bound, whatever the rounding
            trial[i] = variable.lower
        else:
            trial[i] = variable.upper if step >= variable.upper - q[i] else q[i] + step
    return length
