"""Leaving local minima: fresh starts for one limb, and for the whole body.

A limb often has a second minimum, such as a straight arm turned inside out, that takes the lead as
the markers move. So each limb remembers its runner-up, and follows that too.
"""

import math
from typing import Any

from limbwork._core import Floats
from limbwork._kernels import routine
from limbwork.tracking._layout import BODY_TRY, DEFAULT, GOOD, LIMB_TRY, Problem, Work
from limbwork.tracking._newton import ROUGH, VERY_ROUGH, copy, descend
from limbwork.tracking._objective import differentiate, evaluate
from limbwork.tracking._rotations import approach, wrap

FROM_RIVAL, FROM_FAR_END, FROM_GOOD, FROM_DEFAULT, FROM_RANDOM = range(5)

NEGLIGIBLE, POOR = 1e-4, 0.08  # marker errors, as shares of the model's size
WORTH_A_CHANGE = 1e-3  # of the objective
SAME, NEAR = 1e-4, 1.4  # a limb's objective, against that of its present pose
STRAY_ALLOWED, STRAY_PENALTY = 0.15, 3.0  # radians outside an unclamped range, and per radian more
INSIDE_LIMITS = 0.1  # of the range: a limb that starts on a limit tends to stay there
LEAST_STIFFNESS = 0.02
LIMB_STARTS = 4
AGREEING_STARTS = 2


@routine
def retry_limb(
    problem: Problem, work: Work, n: int, q: Floats, first: int, starts: int, pull: float
) -> bool:
    """Fit limb ``n`` of ``q``, which is evaluated, from other starts. Say whether one was better.

    The kinds of start count up from ``first``. ``pull`` charges a change as `descend` does.
    """
    limb, body, rival = problem.limbs[n], problem.limbs[0], work.rivals[n]
    trial, stop, improved = work.poses[LIMB_TRY], limb["variables"][1], False
    cost, slack = evaluate(problem, work, limb, q), level(problem, NEGLIGIBLE)
    for kind in range(first, first + starts):
        if kind == FROM_RIVAL:
            rival["cost"] = math.inf
        if limb_weight(work, limb) == 0.0 or (cost <= slack and _stray(problem, limb, q) == 0.0):
            break
        copy(q, trial)
        if kind != FROM_FAR_END:
            _seed(problem, work, n, kind, trial)
        elif not _swing_across(problem, work, limb, trial):
            continue
        if limb["trunk"] < stop and kind >= FROM_DEFAULT:
            carry(problem, work, limb, trial)
            descend(problem, work, limb, limb["trunk"], trial, VERY_ROUGH, 0.0)
        new_cost = descend(problem, work, limb, stop, trial, ROUGH, 0.0)[0]
        tamer = _stray(problem, limb, trial) < 0.5 * _stray(problem, limb, q)
        if abs(new_cost - cost) <= SAME * cost + slack and not tamer:
            continue
        if new_cost < NEAR * cost + slack:
            # The rest of the body has given way to the present pose, and must get the same chance.
            new_total = descend(problem, work, body, body["variables"][1], trial, ROUGH, 0.0)[0]
            total = evaluate(problem, work, body, q)
            if _is_better(problem, limb, trial, new_total, q, total, pull):
                for i in range(len(q)):
                    q[i], trial[i] = trial[i], q[i]
                evaluate(problem, work, body, q)
                new_cost, cost, improved = cost, evaluate(problem, work, limb, q), True
        if new_cost < rival["cost"]:
            copy(trial, work.rival_poses[n])
            rival["cost"] = new_cost
            if new_cost < NEAR * cost:
                rival["close"] = work.memory[0]["frames"]
    evaluate(problem, work, limb, q)
    return improved


@routine
def find_pose(problem: Problem, work: Work, q: Floats, starts: int, replace: bool) -> bool:
    """Fit the whole body from scratch, and say whether that took the place of ``q``.

    Every third start carries the default pose to the markers as a rigid body; the others turn it
    at random. With ``replace``, ``q`` itself is no candidate.
    """
    body, trial, improved, agreeing = problem.limbs[0], work.poses[BODY_TRY], False, 0
    stop, cost = body["variables"][1], evaluate(problem, work, body, q)
    differentiate(problem, work, body, stop, q)  # the scales tell `_seed` what is in sight
    for attempt in range(starts):
        copy(q, trial)
        _seed(problem, work, 0, FROM_DEFAULT + attempt, trial)
        carry(problem, work, body, trial)
        if attempt % 3 == 0 and body["trunk"] < stop:
            descend(problem, work, body, body["trunk"], trial, ROUGH, 0.0)
        descend(problem, work, body, stop, trial, ROUGH, 0.0)
        for _ in range(3):
            changed = False
            for n in range(1, len(problem.limbs)):
                changed |= retry_limb(problem, work, n, trial, FROM_DEFAULT, LIMB_STARTS, 0.0)
                changed |= retry_limb(problem, work, n, trial, FROM_FAR_END, 1, 0.0)
            if not changed:
                break
        new_cost = evaluate(problem, work, body, trial)
        if (replace and attempt == 0) or _is_better(problem, body, trial, new_cost, q, cost, 0.0):
            copy(trial, q)
            cost, improved, agreeing = new_cost, True, 0
        elif new_cost < NEAR * cost and len(problem.limbs) > 1:
            agreeing += 1
        exact = cost <= level(problem, NEGLIGIBLE) and _stray(problem, body, q) == 0.0
        if exact or (agreeing >= AGREEING_STARTS and cost < level(problem, POOR)):
            break
    evaluate(problem, work, body, q)
    return improved


@routine
def level(problem: Problem, share: float) -> float:
    """The objective if every marker were off by that share of the model's size."""
    return 0.5 * (share * problem.size) ** 2


@routine
def carry(problem: Problem, work: Work, limb: Any, q: Floats) -> None:
    """Slide a body that is free to do so to its markers, however far away they are."""
    evaluate(problem, work, limb, q)
    differentiate(problem, work, limb, limb["variables"][1], q)
    for k in range(limb["variables"][0], limb["variables"][1]):
        variable, local, i = (
            problem.variables[k],
            work.locals[k],
            problem.variables[k]["coordinate"],
        )
        if variable["carries"] and local["scale"] > 0.0:
            wanted = q[i] - local["gradient"] / local["scale"]
            q[i] = min(max(wanted, variable["lower"]), variable["upper"])


@routine
def limb_weight(work: Work, limb: Any) -> float:
    total = 0.0
    for m in range(limb["markers"][0], limb["markers"][1]):
        total += work.sights[m]["weight"]
    return total


@routine
def _is_better(
    problem: Problem, limb: Any, new: Floats, new_cost: float, q: Floats, cost: float, pull: float
) -> bool:
    """Of two poses that fit about as well, the one inside the model's ranges is better."""
    approach(problem, q, new)
    for k in range(limb["variables"][0], limb["variables"][1]):
        if problem.variables[k]["angular"]:
            i = problem.variables[k]["coordinate"]
            new_cost += 0.5 * pull * (new[i] - q[i]) ** 2
    slack = level(problem, NEGLIGIBLE)
    new_score = (new_cost + slack) * (1.0 + STRAY_PENALTY * _stray(problem, limb, new))
    score = (cost + slack) * (1.0 + STRAY_PENALTY * _stray(problem, limb, q))
    return new_cost <= cost + slack and new_score < (1.0 - WORTH_A_CHANGE) * score


@routine
def _stray(problem: Problem, limb: Any, q: Floats) -> float:
    """Radians by which hinges are well outside their ranges."""
    total = 0.0
    for k in range(limb["variables"][0], limb["variables"][1]):
        variable = problem.variables[k]
        if variable["angular"] and variable["rotor"] < 0:
            value = q[variable["coordinate"]]
            if variable["periodic"]:
                value = variable["middle"] + wrap(value - variable["middle"])
            beyond = max(variable["low"] - value, value - variable["high"])
            total += max(0.0, beyond - STRAY_ALLOWED)
    return total


@routine
def _swing_across(problem: Problem, work: Work, limb: Any, q: Floats) -> bool:
    """Fit the limb with an angle that is near one limit held on the other, if there is one.

    Where two joints turn about nearly one axis, as along a straight arm, each end of the one's
    range can hold a minimum. So the less an angle moves the markers, the likelier it is chosen.
    """
    chosen, total, far = -1, 0.0, 0.0
    for k in range(limb["variables"][0], limb["trunk"]):
        variable = problem.variables[k]
        lower, upper, value = variable["lower"], variable["upper"], q[variable["coordinate"]]
        near = min(value - lower, upper - value) < INSIDE_LIMITS * (upper - lower) < math.inf
        if near and variable["angular"] and work.locals[k]["scale"] > 0.0:
            stiffness = abs(work.hessian[k, variable["depth"]]) / work.locals[k]["scale"]
            odds = 1.0 / (stiffness + LEAST_STIFFNESS)
            total += odds
            if total * _random(work) < odds:
                chosen, far = k, upper if value - lower < upper - value else lower
    if chosen >= 0:
        q[problem.variables[chosen]["coordinate"]], work.locals[chosen]["frozen"] = far, True
        descend(problem, work, limb, limb["variables"][1], q, VERY_ROUGH, 0.0)
        work.locals[chosen]["frozen"] = False
    return chosen >= 0


@routine
def _seed(problem: Problem, work: Work, n: int, kind: int, q: Floats) -> None:
    """Put limb ``n`` in a starting pose. What has no marker in sight stays as it is."""
    limb, source = problem.limbs[n], work.poses[GOOD if kind == FROM_GOOD else DEFAULT]
    if kind == FROM_RIVAL:
        source = work.rival_poses[n]
    for k in range(limb["variables"][0], limb["variables"][1]):
        variable, i = problem.variables[k], problem.variables[k]["coordinate"]
        if work.locals[k]["scale"] <= 0.0:
            continue
        at_random = kind >= FROM_RANDOM and k < limb["trunk"] and variable["angular"]
        q[i], spread = source[i], 2.0 * _random(work) - 1.0
        if variable["rotor"] >= 0:
            rotor = problem.rotors[variable["rotor"]]
            if rotor["ball"]:
                w = rotor["coordinates"][3]
                q[w] = 0.5 if at_random else source[w]
            if at_random:
                q[i] = spread if rotor["ball"] else math.pi * spread
        elif at_random:
            low = max(variable["low"], variable["middle"] - math.pi)
            high = min(variable["high"], variable["middle"] + math.pi)
            q[i] = 0.5 * (low + high + spread * (high - low))
        elif kind >= FROM_DEFAULT and variable["angular"]:
            margin = INSIDE_LIMITS * min(variable["high"] - variable["low"], math.pi)
            q[i] = min(max(q[i], variable["low"] + margin), variable["high"] - margin)


@routine
def _random(work: Work) -> float:
    """The minimal standard generator (Park, Miller and Stockmeyer 1993): runs are repeatable."""
    memory = work.memory[0]
    memory["random"] = max(memory["random"], 1) * 48271 % 2147483647
    return memory["random"] / 2147483647
