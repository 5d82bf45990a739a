"""The objective of one limb, with its gradient and its exact Hessian.

An axis moves a point p by u = v + ω × p. For an axis j and one before it, i, the second derivative
of Σ w |p - y|² / 2 is v_i · Σ w u_j + ω_i · Σ w y × u_j, over the markers beyond j. Both sums
follow from a few moments of those markers, which add up along the tree as inertias do in the
composite rigid-body algorithm (Walker and Orin 1982). So no Jacobian is formed.
"""

from typing import Any

from limbwork._core import Floats
from limbwork._kernels import Vector, add, cross, dot, routine, scale, subtract, vector
from limbwork.kinematics._kernels import locate, place_joint, put_vector
from limbwork.model import drive
from limbwork.tracking._layout import SUMS, Problem, Work

# Columns of `Work.sums`: Σ w, Σ w p, Σ w (p - y), Σ w p × (p - y), Σ w p·p and Σ w p yᵀ.
WEIGHT, FIRST, FORCE, TORQUE, SECOND, MIXED = 0, 1, 4, 7, 10, 11

LEAST_LEVER = 0.01  # of the model's size
ON_AXIS = 1e-8  # the squared sine under which a marker lies on an axis
STIFFEST_SCALE = 1e-3  # heavy terms need no more damping than markers do


@routine
def evaluate(problem: Problem, work: Work, limb: Any, q: Floats) -> float:
    """The limb's share of the objective. What carries the limb must be in its place already."""
    joints, curves, places, sights = problem.joints, problem.curves, work.places, work.sights
    for j in range(limb["joints"][0], limb["joints"][1]):
        place_joint(joints, curves, q, places, j)
    center, total = vector(work.memory[0]["center"]), 0.0
    for m in range(limb["markers"][0], limb["markers"][1]):
        marker, sight = problem.markers[m], sights[m]
        fitted = subtract(locate(places[marker["joint"]], vector(marker["position"])), center)
        error = subtract(fitted, vector(sight["seen"]))
        put_vector(sight["fitted"], fitted)
        sight["square"] = dot(error, error)
        total += sight["weight"] * sight["square"]
    start, stop = limb["variables"][0], limb["variables"][1]
    for t in range(len(problem.terms)):
        term = problem.terms[t]
        if start <= term["variable"] < stop or start <= term["follower"] < stop:
            miss = _miss(problem, term, work.targets[t], q)[0]
            total += term["weight"] * miss * miss
    return 0.5 * total


@routine
def _miss(problem: Problem, term: Any, target: float, q: Floats) -> tuple[float, float, float]:
    """A term's error and two derivatives of it. One whose target is missing has none."""
    if target != target:
        return 0.0, 0.0, 0.0
    value, slope, curvature = drive(term, problem.functions, q[term["coordinate"]])
    if term["follower"] >= 0:
        value -= q[problem.variables[term["follower"]]["coordinate"]]
    return value - target, slope, curvature


@routine
def differentiate(problem: Problem, work: Work, limb: Any, stop: int, q: Floats) -> None:
    """Gradient, scales and Hessian in the limb's variables before ``stop``, after `evaluate`."""
    variables, local, hessian, twists = problem.variables, work.locals, work.hessian, work.twists
    axes, sums, start = problem.axes, work.sums, limb["variables"][0]
    for k in range(start, stop):
        local[k]["gradient"] = local[k]["scale"] = 0.0
        for column in range(variables[k]["depth"] + 1):
            hessian[k, column] = 0.0
    _add_up_markers(problem, work, limb)
    _choose_charts(problem, work, start, stop)
    center, least = vector(work.memory[0]["center"]), (LEAST_LEVER * problem.size) ** 2
    for a in range(limb["axes"][0], limb["axes"][1]):
        j, k = axes[a]["joint"], axes[a]["variable"]
        if not start <= k < stop:
            continue
        column, slope, curvature = 2, work.places[j]["slope"], 0.0
        if local[k]["spherical"]:
            rotor = problem.rotors[variables[k]["rotor"]]
            j, column, slope = rotor["joint"], k - rotor["variable"], 1.0
        elif problem.joints[j]["curve"] >= 0:
            curvature = drive(problem.joints[j], problem.curves, q[variables[k]["coordinate"]])[2]
        frame, weight, first = work.places[j]["rotation"], sums[j, WEIGHT], _get(sums, j, FIRST)
        omega, velocity = (0.0, 0.0, 0.0), (frame[0, column], frame[1, column], frame[2, column])
        inertia = weight
        if not axes[a]["slides"]:
            origin = subtract(vector(work.places[j]["position"]), center)
            omega, velocity = velocity, cross(origin, velocity)
            inertia = weight * (dot(origin, origin) + least)
            inertia += sums[j, SECOND] - 2.0 * dot(origin, first)
        pull = dot(velocity, _get(sums, j, FORCE)) + dot(omega, _get(sums, j, TORQUE))
        local[k]["gradient"] += slope * pull
        local[k]["scale"] += slope * slope * inertia
        omega, velocity = scale(slope, omega), scale(slope, velocity)
        twists[a, 0], twists[a, 1], twists[a, 2] = velocity
        twists[a, 3], twists[a, 4], twists[a, 5] = omega

        linear = add(scale(weight, velocity), cross(omega, first))
        x, y, z = _get(sums, j, MIXED), _get(sums, j, MIXED + 3), _get(sums, j, MIXED + 6)
        angular = subtract(
            scale(x[0] + y[1] + z[2], omega), (dot(x, omega), dot(y, omega), dot(z, omega))
        )
        angular = add(angular, cross(subtract(first, _get(sums, j, FORCE)), velocity))
        depth = variables[k]["depth"]
        hessian[k, depth] += dot(velocity, linear) + dot(omega, angular) + curvature * pull
        b = axes[a]["parent"]
        while b >= limb["axes"][0]:
            i = axes[b]["variable"]
            if start <= i < stop:
                entry = dot(_get(twists, b, 0), linear) + dot(_get(twists, b, 3), angular)
                if i < k:
                    hessian[k, variables[i]["depth"]] += entry
                else:
                    hessian[i, depth] += entry if i > k else 2.0 * entry
            b = axes[b]["parent"]
    _mend_rotors(problem, work, start, stop)
    _add_terms(problem, work, start, stop, q)


@routine
def _get(array: Floats, row: int, column: int) -> Vector:
    return array[row, column], array[row, column + 1], array[row, column + 2]


@routine
def _gather(array: Floats, row: int, column: int, a: Vector) -> None:
    array[row, column] += a[0]
    array[row, column + 1] += a[1]
    array[row, column + 2] += a[2]


@routine
def _add_up_markers(problem: Problem, work: Work, limb: Any) -> None:
    sums, first, stop = work.sums, limb["joints"][0], limb["joints"][1]
    for j in range(first, stop):
        for column in range(SUMS):
            sums[j, column] = 0.0
    for m in range(limb["markers"][0], limb["markers"][1]):
        sight, j = work.sights[m], problem.markers[m]["joint"]
        weight, fitted, seen = sight["weight"], vector(sight["fitted"]), vector(sight["seen"])
        force = scale(weight, subtract(fitted, seen))
        sums[j, WEIGHT] += weight
        sums[j, SECOND] += weight * dot(fitted, fitted)
        _gather(sums, j, FIRST, scale(weight, fitted))
        _gather(sums, j, FORCE, force)
        _gather(sums, j, TORQUE, cross(fitted, force))
        for row in range(3):
            _gather(sums, j, MIXED + 3 * row, scale(weight * fitted[row], seen))
    for j in range(stop - 1, first, -1):
        parent = problem.joints[j]["parent"]
        for column in range(SUMS):
            sums[parent, column] += sums[j, column]


@routine
def _choose_charts(problem: Problem, work: Work, start: int, stop: int) -> None:
    """Step three turns as one rotation, which has no gimbal lock.

    Not so while every marker lies on the last axis: in its own angles, that one then stays put.
    """
    center = vector(work.memory[0]["center"])
    for r in range(len(problem.rotors)):
        rotor = problem.rotors[r]
        if not start <= rotor["variable"] < stop:
            continue
        place, spherical = work.places[rotor["joint"]], rotor["ball"]
        origin, frame = subtract(vector(place["position"]), center), place["rotation"]
        m = rotor["markers"][0]
        while not spherical and m < rotor["markers"][1]:
            lever = subtract(vector(work.sights[m]["fitted"]), origin)
            across = cross(lever, (frame[0, 2], frame[1, 2], frame[2, 2]))
            off_axis = dot(across, across) > ON_AXIS * problem.size**2
            spherical = off_axis and work.sights[m]["weight"] > 0.0
            m += 1
        for k in range(rotor["variable"], rotor["variable"] + 3):
            work.locals[k]["spherical"] = spherical


@routine
def _mend_rotors(problem: Problem, work: Work, start: int, stop: int) -> None:
    """The entries so far are those of three turns in a row; a rotation vector has no order."""
    local, hessian = work.locals, work.hessian
    for r in range(len(problem.rotors)):
        k = problem.rotors[r]["variable"]
        if start <= k < stop and local[k]["spherical"]:
            depth = problem.variables[k]["depth"]
            hessian[k + 1, depth] -= 0.5 * local[k + 2]["gradient"]
            hessian[k + 2, depth] += 0.5 * local[k + 1]["gradient"]
            hessian[k + 2, depth + 1] -= 0.5 * local[k]["gradient"]


@routine
def _add_terms(problem: Problem, work: Work, start: int, stop: int, q: Floats) -> None:
    variables, local, hessian = problem.variables, work.locals, work.hessian
    for t in range(len(problem.terms)):
        term, target = problem.terms[t], work.targets[t]
        k, i, weight = term["variable"], term["follower"], term["weight"]
        if target != target:
            continue
        miss, slope, curvature = _miss(problem, term, target, q)
        if start <= k < stop:
            local[k]["gradient"] += weight * miss * slope
            local[k]["scale"] += min(weight, STIFFEST_SCALE)
            hessian[k, variables[k]["depth"]] += weight * (slope * slope + miss * curvature)
        if start <= i < stop:
            local[i]["gradient"] -= weight * miss
            local[i]["scale"] += min(weight, STIFFEST_SCALE)
            hessian[i, variables[i]["depth"]] += weight
            if start <= k < stop:
                hessian[max(i, k), variables[min(i, k)]["depth"]] -= weight * slope
