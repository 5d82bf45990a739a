"""From frame to frame: the one kernel behind both a file and a stream."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork._kernels import add, dot, kernel, routine, scale, subtract, vector
from limbwork.kinematics._kernels import put_vector
from limbwork.model import drive
from limbwork.tracking._layout import (
    ANCHOR,
    BODY_TRY,
    CONVERGED,
    CURRENT,
    EMPTY,
    GOOD,
    PREVIOUS,
    SPIKE,
    Problem,
    Work,
)
from limbwork.tracking._newton import EXACT, copy, descend
from limbwork.tracking._objective import evaluate
from limbwork.tracking._rotations import approach
from limbwork.tracking._search import (
    FROM_FAR_END,
    FROM_RANDOM,
    FROM_RIVAL,
    LIMB_STARTS,
    NEGLIGIBLE,
    carry,
    find_pose,
    level,
    limb_weight,
    retry_limb,
)

FARTHEST = 1e8  # metres; a marker beyond it is garbage, and counts as hidden
# Marker errors as shares of the model's size.
NOTABLE, FAR = 0.03, 0.3
SPIKE_FACTOR, RELIEF_FACTOR = 4.0, 10.0
RISE, FALL = 0.1, 0.03  # how fast the usual errors follow the present ones, per frame
LARGE_TURN = 0.5
FIRST_STARTS, LATER_STARTS = 12, 2
LONGEST_PERIOD = 8  # frames between the fresh starts of a limb
RANDOM_EVERY = 3


@kernel
def follow(
    problem: Problem,
    work: Work,
    positions: Floats,
    targets: Floats,
    q: Floats,
    fitted: Floats,
    errors: Floats,
    objective: Floats,
    flags: NDArray[np.int64],
    unseen: NDArray[np.bool_],
) -> None:
    """Solve ``positions`` (frames, markers, 3) and ``targets`` (frames, terms) into the rest."""
    pose, memory = work.poses[CURRENT], work.memory[0]
    for n in range(len(positions)):
        copy(targets[n], work.targets)
        visible = _look(problem, work, positions[n])
        flags[n] = _solve_frame(problem, work, visible) if visible else EMPTY
        objective[n] = evaluate(problem, work, problem.limbs[0], pose)
        for m in range(len(problem.markers)):
            sight, column = work.sights[m], problem.markers[m]["column"]
            put_vector(fitted[n, column], add(vector(sight["fitted"]), vector(memory["center"])))
            shown = _is_visible(positions[n, column])
            errors[n, column] = math.sqrt(sight["square"]) if shown else math.nan
        for i in range(len(problem.outputs)):
            output, k = problem.outputs[i], problem.outputs[i]["variable"]
            q[n, i] = drive(output, problem.functions, pose[output["coordinate"]])[0]
            unseen[n, i] = k >= 0 and (visible == 0 or work.locals[k]["scale"] <= 0.0)


@routine
def _is_visible(position: Floats) -> bool:
    return dot(vector(position), vector(position)) < FARTHEST * FARTHEST


@routine
def _look(problem: Problem, work: Work, positions: Floats) -> int:
    """Take in one frame's markers, and count those that are visible and have weight."""
    total, center, visible = 0.0, (0.0, 0.0, 0.0), 0
    for m in range(len(problem.markers)):
        position, weight = positions[problem.markers[m]["column"]], problem.markers[m]["weight"]
        if weight > 0.0 and _is_visible(position):
            total, visible = total + weight, visible + 1
            center = add(center, scale(weight, vector(position)))
    share = 1.0 / total if visible else 0.0
    center = scale(share, center)
    put_vector(work.memory[0]["center"], center)
    for m in range(len(problem.markers)):
        position, sight = positions[problem.markers[m]["column"]], work.sights[m]
        shown = _is_visible(position)
        sight["weight"] = share * problem.markers[m]["weight"] if shown else 0.0
        put_vector(sight["seen"], subtract(vector(position), center) if shown else (0.0, 0.0, 0.0))
    return visible


@routine
def _solve_frame(problem: Problem, work: Work, visible: int) -> int:
    """Bring the current pose to this frame's minimum, and return the frame's flags."""
    memory, body, poses = work.memory[0], problem.limbs[0], work.poses
    q, anchor, stop = poses[CURRENT], poses[ANCHOR], body["variables"][1]
    copy(q, poses[PREVIOUS])
    afresh, converged, lost = visible > 2 * memory["most_seen"], True, False
    if not afresh:
        converged = _resume(problem, work, q)
        lost = _is_spike(problem, work, body)
        # When a long bad stretch ends, the angles that it left behind are no guide.
        present = _misfit(work, body) + level(problem, NOTABLE)
        relieved = RELIEF_FACTOR * present < _usual(problem, work, body)
        afresh = relieved and visible >= memory["most_seen"]

    changed = False
    if afresh or (lost and not (memory["lost"] and _turned(problem, work, body) < LARGE_TURN)):
        starts = FIRST_STARTS if afresh else LATER_STARTS
        changed = find_pose(problem, work, q, starts, memory["frames"] == 0)
    if not afresh:
        changed |= _challenge_limbs(problem, work, q, converged)

    if afresh:
        for k in range(len(problem.variables)):
            if problem.variables[k]["periodic"]:
                anchor[problem.variables[k]["coordinate"]] = problem.variables[k]["middle"]
    if changed or afresh:
        converged = descend(problem, work, body, stop, q, EXACT, 0.0)[1]
        _restore_undetermined(problem, work, q)
        approach(problem, anchor, q)
        _restore_undetermined(problem, work, q)
    else:
        approach(problem, anchor, q)
    spike = _remember(problem, work, visible, afresh)
    return CONVERGED * converged + SPIKE * spike


@routine
def _resume(problem: Problem, work: Work, q: Floats) -> bool:
    """Descend from the last pose, or from the last good one if that fits as well."""
    body, other, converged = problem.limbs[0], work.poses[BODY_TRY], False
    stop, least = body["variables"][1], math.inf
    for row in range(PREVIOUS, (GOOD if work.memory[0]["doubtful"] else PREVIOUS) + 1):
        copy(work.poses[row], other)
        if evaluate(problem, work, body, other) > level(problem, FAR):
            carry(problem, work, body, other)
        cost, settled = descend(problem, work, body, stop, other, EXACT, problem.steadiness)
        if cost <= 1.001 * least + level(problem, NEGLIGIBLE):
            copy(other, q)
            least, converged = cost, settled
        else:
            evaluate(problem, work, body, q)
    return converged


@routine
def _challenge_limbs(problem: Problem, work: Work, q: Floats, converged: bool) -> bool:
    """Try each limb's rival, and fresh starts: several if it is upset, else one now and then."""
    frame, pull, changed = work.memory[0]["frames"], problem.steadiness, False
    for n in range(len(problem.limbs)):
        limb, rival = problem.limbs[n], work.rivals[n]
        if rival["cost"] < math.inf:
            changed |= retry_limb(problem, work, n, q, FROM_RIVAL, 1, pull)
        forks = limb["trunk"] < limb["variables"][1]
        upset = not converged or _is_spike(problem, work, limb)
        upset |= not forks and _turned(problem, work, limb) > LARGE_TURN
        # While nothing close turns up, the starts grow rarer.
        period = min(1 + (frame - rival["close"]) // LONGEST_PERIOD, LONGEST_PERIOD)
        if upset and not (forks and n == 0):  # that is for `find_pose`
            changed |= retry_limb(problem, work, n, q, FROM_FAR_END, LIMB_STARTS + 1, pull)
            rival["close"] = rival["last"] = frame
        elif frame >= rival["last"] + max(period, limb["period"]):
            rival["last"], rival["starts"] = frame, rival["starts"] + 1
            kind = FROM_FAR_END if rival["starts"] % RANDOM_EVERY else FROM_RANDOM
            changed |= retry_limb(problem, work, n, q, kind, 1, pull)
    return changed


@routine
def _restore_undetermined(problem: Problem, work: Work, q: Floats) -> None:
    """After a fresh start, give each coordinate that makes no difference its last value back."""
    body, previous = problem.limbs[0], work.poses[PREVIOUS]
    limit = evaluate(problem, work, body, q) * (1.0 + 1e-12) + level(problem, 1e-12)
    for k in range(len(problem.variables)):
        i = problem.variables[k]["coordinate"]
        if problem.variables[k]["rotor"] < 0 or problem.variables[k]["periodic"]:
            found, q[i] = q[i], previous[i]
            if evaluate(problem, work, body, q) > limit:
                q[i] = found
    evaluate(problem, work, body, q)


@routine
def _remember(problem: Problem, work: Work, visible: int, afresh: bool) -> bool:
    """Update what later frames are judged by, and say whether this one is a spike."""
    memory, q, anchor = work.memory[0], work.poses[CURRENT], work.poses[ANCHOR]
    spike = False
    for n in range(len(problem.limbs)):
        spike |= not afresh and _is_spike(problem, work, problem.limbs[n])
    memory["lost"] = not afresh and _is_spike(problem, work, problem.limbs[0])
    memory["doubtful"], memory["frames"] = spike, memory["frames"] + 1
    memory["most_seen"] = max(memory["most_seen"], visible)
    if not spike:
        copy(q, work.poses[GOOD])
    for i in range(len(q)):
        if not spike or abs(q[i] - anchor[i]) < LARGE_TURN:
            anchor[i] = q[i]
    for m in range(len(problem.markers)):
        sight = work.sights[m]
        square, usual = sight["square"], sight["usual"]
        if sight["weight"] > 0.0 and (afresh or usual != usual):
            sight["usual"] = square
        elif sight["weight"] > 0.0:
            square = min(square, SPIKE_FACTOR * usual + 2.0 * level(problem, NOTABLE))
            sight["usual"] += (RISE if square > usual else FALL) * (square - usual)
    return spike


@routine
def _misfit(work: Work, limb: Any) -> float:
    total = 0.0
    for m in range(limb["markers"][0], limb["markers"][1]):
        total += 0.5 * work.sights[m]["weight"] * work.sights[m]["square"]
    return total


@routine
def _usual(problem: Problem, work: Work, limb: Any) -> float:
    """What `_misfit` has lately been for the markers that are now visible."""
    total = 0.0
    for m in range(limb["markers"][0], limb["markers"][1]):
        weight, usual = work.sights[m]["weight"], work.sights[m]["usual"]
        total += weight * (0.5 * usual if usual == usual else level(problem, NOTABLE))
    return total


@routine
def _is_spike(problem: Problem, work: Work, limb: Any) -> bool:
    notable = limb_weight(work, limb) * level(problem, NOTABLE)
    return _misfit(work, limb) > SPIKE_FACTOR * _usual(problem, work, limb) + notable


@routine
def _turned(problem: Problem, work: Work, limb: Any) -> float:
    """The largest change since the last frame of an angle before the limb's first fork."""
    q, previous, largest = work.poses[CURRENT], work.poses[PREVIOUS], 0.0
    for k in range(limb["variables"][0], limb["trunk"]):
        if problem.variables[k]["angular"]:
            i = problem.variables[k]["coordinate"]
            largest = max(largest, abs(q[i] - previous[i]))
    return largest
