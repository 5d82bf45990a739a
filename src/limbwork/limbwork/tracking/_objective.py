"""The objective, as a list of terms.

To add one, write the two functions of a `Term`, put its data in `Fit`, and list it in `TERMS`; the
tests then hold it against finite differences.
"""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

from limbwork._core import Floats
from limbwork._kernels import blocks, formula, routine
from limbwork.kinematics import drive
from limbwork.tracking._layout import Fit, add_curvature, ends, span
from limbwork.tracking._markers import marker_cost, marker_derivatives


class Term(NamedTuple):
    """A part of the objective, as two inlined functions of (fit, limb, q)."""

    # In m². It may leave out what none of the limb's variables changes.
    cost: Callable[[Fit, Any, Floats], float]
    # Called after the cost. Adds to the gradient and Hessian of the limb's variables, and to the
    # sensitivity of those that it observes. For one that `rotates`, they are in a rotation vector.
    derivatives: Callable[[Fit, Any, Floats], None]


@formula
def spring_cost(fit: Fit, limb: Any, q: Floats) -> float:
    """Σ weight * stretch² / 2, over coordinate tasks and soft couplers and locks."""
    total, own = 0.0, span(limb.variables)
    for spring in fit.springs:
        if (spring.variable in own or spring.follower in own) and not math.isnan(spring.target):
            total += spring.weight * _stretch(fit, spring, q)[0] ** 2
    return 0.5 * total


@formula
def spring_derivatives(fit: Fit, limb: Any, q: Floats) -> None:
    own = span(limb.variables)
    for spring in fit.springs:
        if math.isnan(spring.target):
            continue
        weight, (stretch, slope, curvature) = spring.weight, _stretch(fit, spring, q)
        for k, first, second in ((spring.variable, slope, curvature), (spring.follower, -1.0, 0.0)):
            if k in own:
                fit.variables[k].gradient += weight * stretch * first
                fit.variables[k].sensitivity += min(weight, fit.search.max_spring_sensitivity)
                add_curvature(fit, k, k, weight * (first * first + stretch * second))
        if spring.variable in own and spring.follower in own:
            add_curvature(fit, spring.variable, spring.follower, -weight * slope)


@routine
def _stretch(fit: Fit, spring: Any, q: Floats) -> tuple[float, float, float]:
    """A spring's error, and its two derivatives in the leading coordinate."""
    value, slope, curvature = drive(spring, fit.functions, q[spring.coordinate])
    if spring.follower >= 0:
        value -= q[fit.variables[spring.follower].coordinate]
    return value - spring.target, slope, curvature


@formula
def steadiness_cost(fit: Fit, limb: Any, q: Floats) -> float:
    """steadiness * Σ turn² / 2. A turn is the sum of the descent's steps: it has no gimbal lock."""
    total = 0.0
    if fit.memory.steadiness > 0.0:
        for k in span(limb.variables):
            if fit.variables[k].angular:
                total += (fit.variables[k].moved + fit.variables[k].step) ** 2
    return 0.5 * fit.memory.steadiness * total


@formula
def steadiness_derivatives(fit: Fit, limb: Any, q: Floats) -> None:
    if fit.memory.steadiness > 0.0:
        for k in span(limb.variables):
            if fit.variables[k].angular:
                fit.variables[k].gradient += fit.memory.steadiness * fit.variables[k].moved
                add_curvature(fit, k, k, fit.memory.steadiness)


TERMS = [
    Term(marker_cost, marker_derivatives),
    Term(spring_cost, spring_derivatives),
    Term(steadiness_cost, steadiness_derivatives),
]


def _sum(later: Term, earlier: Term) -> Term:
    """Two terms as one. Compiled code can't loop over functions, so `TERMS` is folded with this."""
    (cost_a, derivatives_a), (cost_b, derivatives_b) = earlier, later

    @formula
    def cost(fit: Fit, limb: Any, q: Floats) -> float:
        return cost_a(fit, limb, q) + cost_b(fit, limb, q)

    @formula
    def derivatives(fit: Fit, limb: Any, q: Floats) -> None:
        derivatives_a(fit, limb, q)
        derivatives_b(fit, limb, q)

    return Term(cost, derivatives)


_cost, _add_derivatives = functools.reduce(_sum, reversed(TERMS))
evaluate = routine(_cost)


@routine
def differentiate(fit: Fit, limb: Any, q: Floats) -> None:
    """Fill in the limb's gradient, sensitivities and Hessian, after `evaluate`."""
    for k in span(limb.variables):
        fit.variables[k].gradient = fit.variables[k].sensitivity = 0.0
    blocks.clear_rows(fit.hessian, *ends(limb.variables))
    _add_derivatives(fit, limb, q)
