"""Descent to the nearest minimum inside the bounds, by Newton's method.

The damping is proportional to the gradient (Li, Fukushima, Qi and Yamashita 2004), so convergence
stays quadratic where the markers leave some motion undetermined, and that motion is not taken.
Each step is solved by an LᵀDL factorisation, which a tree never fills in (Featherstone 2005).
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import routine
from limbwork.tracking._layout import STEP_TRY, Problem, Work
from limbwork.tracking._objective import differentiate, evaluate
from limbwork.tracking._rotations import rotate

# A last step this short leaves an error of about its square.
EXACT, ROUGH, VERY_ROUGH = 1e-6, 1e-2, 0.1

MOST_ITERATIONS = 200
DAMPING_PER_SLOPE = 0.05
LEAST_DAMPING, SETTLED_DAMPING, MOST_DAMPING = 1e-8, 1e-3, 1e12
LONGEST_STEP = 1.0
SADDLE_KICK, MOST_KICKS = 0.05, 4
MOST_PASSES = 6
RIGID = 1e40  # the curvature that pins a variable
ROUNDING = 1e-14


@routine
def descend(
    problem: Problem, work: Work, limb: Any, stop: int, q: Floats, tolerance: float, pull: float
) -> tuple[float, bool]:
    """Improve ``q`` in the limb's variables before ``stop``.

    ``pull`` weighs the squared angles turned on the way. Returns the limb's objective, without
    that, and whether a minimum was reached. The limb is left evaluated at ``q``.
    """
    variables, local, trial = problem.variables, work.locals, work.poses[STEP_TRY]
    start, caution, kicks = limb["variables"][0], 1.0, 0
    for k in range(start, stop):
        local[k]["moved"] = 0.0
    cost = evaluate(problem, work, limb, q)
    for _ in range(MOST_ITERATIONS):
        differentiate(problem, work, limb, stop, q)
        slope = _steepness(problem, work, start, stop, q, pull)
        damping = base = max(LEAST_DAMPING, DAMPING_PER_SLOPE * min(slope, 1.0))
        damping *= caution
        noise, concave = ROUNDING * (cost + problem.size * math.sqrt(cost)), -1
        while True:
            failed = _solve(problem, work, start, stop, q, damping)
            if failed >= 0:
                concave = failed
            else:
                length, toll = _advance(problem, work, start, stop, q, trial, pull)
                new_cost = evaluate(problem, work, limb, trial)
                if new_cost + toll <= cost + noise or length < ROUNDING:
                    break
            damping *= 4.0
            if damping > MOST_DAMPING:
                return evaluate(problem, work, limb, q), False
        copy(trial, q)
        for k in range(start, stop):
            local[k]["moved"] += local[k]["step"]
        cost, caution = new_cost, max(1.0, 0.25 * damping / base)
        if length > tolerance:
            continue
        if damping < SETTLED_DAMPING or (tolerance > EXACT and concave < 0):
            return cost, True
        if concave >= 0 and length <= EXACT:
            if kicks == MOST_KICKS:
                break
            # A saddle, such as a straight limb that must bend, has no slope to follow.
            variable, i = variables[concave], variables[concave]["coordinate"]
            kick = math.copysign(SADDLE_KICK * variable["unit"], variable["middle"] - q[i])
            q[i] = min(max(q[i] + kick, variable["lower"]), variable["upper"])
            cost, caution, kicks = evaluate(problem, work, limb, q), 1.0, kicks + 1
    return cost, False


@routine
def copy(source: Floats, target: Floats) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@routine
def _steepness(
    problem: Problem, work: Work, start: int, stop: int, q: Floats, pull: float
) -> float:
    """Add the pull, and return the largest scaled gradient that no bound holds back."""
    steepest = 0.0
    for k in range(start, stop):
        variable, local = problem.variables[k], work.locals[k]
        if variable["angular"]:
            local["gradient"] += pull * local["moved"]
            work.hessian[k, variable["depth"]] += pull
        if not _is_held(variable, local, q):
            steepest = max(steepest, abs(local["gradient"]) / (local["scale"] * variable["unit"]))
    return steepest


@routine
def _is_held(variable: Any, local: Any, q: Floats) -> bool:
    value, gradient = q[variable["coordinate"]], local["gradient"]
    at_lower, at_upper = value <= variable["lower"], value >= variable["upper"]
    pressed = (at_lower and gradient > 0.0) or (at_upper and gradient < 0.0)
    return pressed or local["frozen"] or local["scale"] <= 0.0


@routine
def _solve(problem: Problem, work: Work, start: int, stop: int, q: Floats, damping: float) -> int:
    """Fill in the damped step, solving again with each variable that it takes to a bound there.

    Returns -1, or a variable at which the damped Hessian is not positive.
    """
    variables, local, hessian, factor = problem.variables, work.locals, work.hessian, work.factor
    for k in range(start, stop):
        local[k]["pinned"], local[k]["step"] = _is_held(variables[k], local[k], q), 0.0
    for _ in range(MOST_PASSES):
        for k in range(start, stop):
            depth, pinned = variables[k]["depth"], local[k]["pinned"]
            for column in range(depth + 1):
                factor[k, column] = hessian[k, column]
            factor[k, depth] += RIGID if pinned else damping * local[k]["scale"]
            local[k]["right"] = RIGID * local[k]["step"] if pinned else -local[k]["gradient"]
        for k in range(stop - 1, start - 1, -1):
            depth, i = variables[k]["depth"], variables[k]["parent"]
            if not factor[k, depth] > 0.25 * damping * local[k]["scale"]:
                return k
            inverse, right = 1.0 / factor[k, depth], local[k]["right"]
            local[k]["right"] = right * inverse
            while i >= start:
                depth -= 1
                ratio = factor[k, depth] * inverse
                for column in range(depth + 1):
                    factor[i, column] -= ratio * factor[k, column]
                factor[k, depth] = ratio
                local[i]["right"] -= ratio * right
                i = variables[i]["parent"]
        settled = True
        for k in range(start, stop):
            variable = variables[k]
            step, depth, i = local[k]["right"], variable["depth"], variable["parent"]
            while i >= start:
                depth -= 1
                step -= factor[k, depth] * local[i]["right"]
                i = variables[i]["parent"]
            local[k]["right"] = step
            if not local[k]["pinned"]:
                value = q[variable["coordinate"]]
                allowed = min(max(step, variable["lower"] - value), variable["upper"] - value)
                local[k]["step"] = allowed
                if allowed != step:
                    local[k]["pinned"], settled = True, False
        if settled:
            break
    return -1


@routine
def _advance(
    problem: Problem, work: Work, start: int, stop: int, q: Floats, trial: Floats, pull: float
) -> tuple[float, float]:
    """``trial = q + step``, shortened if need be. Returns its length and what the pull charges."""
    variables, local, length, toll = problem.variables, work.locals, 0.0, 0.0
    for k in range(start, stop):
        length = max(length, abs(local[k]["step"]) / variables[k]["unit"])
    copy(q, trial)
    for k in range(start, stop):
        variable, i = variables[k], variables[k]["coordinate"]
        if length > LONGEST_STEP:
            local[k]["step"] *= LONGEST_STEP / length
        step = local[k]["step"]
        if variable["angular"]:
            toll += pull * step * (local[k]["moved"] + 0.5 * step)
        if local[k]["spherical"]:
            rotor = problem.rotors[variable["rotor"]]
            if k == rotor["variable"] + 2 and local[k]["scale"] > 0.0:
                rotate(rotor, (local[k - 2]["step"], local[k - 1]["step"], step), trial)
        elif step <= variable["lower"] - q[i]:
            trial[i] = variable["lower"]
        else:
            trial[i] = variable["upper"] if step >= variable["upper"] - q[i] else q[i] + step
    return length, toll
