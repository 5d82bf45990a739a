"""Following each path in a pose: its length, and what a unit tension along it does.

Each straight stretch pulls the bodies at its two ends together. A moment arm is the power of those
pulls for a unit speed of a joint between the two.
"""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import Vector, borrowing, kernel, la, routine
from limbwork.kinematics import PLACE, dof_axis, follow_curve, locate, orient, place_joints
from limbwork.model import Records
from limbwork.musculature._path_wrapping import NODE, TOUCH, correct_pulls, lay


@kernel
def fill_paths(
    joints: Records,
    joint_curves: Floats,
    paths: Records,
    points: Records,
    rules: Records,
    wraps: Records | None,
    followers: Records,
    curves: Floats,
    as_opensim: bool,
    q: Floats,
    tensions: Floats,
    lengths: Floats,
    forces: Floats,
    wrenches: Floats,
) -> None:
    """Fill ``lengths``, (states, paths), and as much of the rest as has room; that is 0 on entry.

    With no ``wrenches``, ``forces`` is (states, paths or 0, dofs), for the moment arms. With
    (states, bodies + 1, 6) of them and (states, paths) ``tensions``, it is (states, 1, dofs), for
    what moving points add.
    """
    most_points = most_wraps = 0
    for path in paths:
        most_points = max(most_points, path["point_end"] - path["point"])
        most_wraps = max(most_wraps, path["wrap_end"] - path["wrap"])
    places, screws = np.empty(len(joints), PLACE), np.empty((len(joints), 6, 6))
    nodes, touches = np.zeros(most_points + 2 * most_wraps, NODE), np.zeros(most_wraps, TOUCH)
    pulls, loads = forces.shape[1] > 0, wrenches.shape[1] > 0
    for n in range(len(q)):
        pose, out, on_bodies = q[n], forces[n], wrenches[n]
        _place(joints, joint_curves, pose, places, screws)
        for m in range(len(paths)):
            path = paths[m]
            head = 2 * (path["wrap_end"] - path["wrap"])
            _chain_points(path, points, rules, curves, pose, places, nodes, head)
            if wraps is not None:  # on its own, so that numba compiles no wrapping for None
                own = wraps[path["wrap"] : path["wrap_end"]]
                if head:
                    lay(own, places, nodes, touches, as_opensim)
            lengths[n, m] = length = _measure(nodes, head)
            if not pulls:
                continue
            if wraps is not None:
                correct_pulls(own, nodes, touches)
            if loads:
                _add_loads(nodes, head, tensions[n, m], out, on_bodies)
            else:
                _add_arms(nodes, head, joints, screws, out, m, length)
        _couple(followers, curves, pose, out)


@routine
def _place(joints: Records, curves: Floats, q: Floats, places: Records, screws: Floats) -> None:
    """A joint's screws are, for each dof, the speed of the point at the origin and the spin."""
    place_joints(joints, curves, q, places)
    for j in range(1, len(joints)):
        for k in range(joints[j]["dofs"]):
            slides, axis = dof_axis(joints[j], places[j], k)
            linear = axis if slides else la.cross(la.vector(places[j]["position"]), axis)
            la.put_vector(screws[j, k], linear)
            la.put_vector(screws[j, k], (0.0, 0.0, 0.0) if slides else axis, 3)


@borrowing
def _chain_points(
    path: Any,
    points: Records,
    rules: Records,
    curves: Floats,
    q: Floats,
    places: Records,
    nodes: Records,
    head: int,
) -> None:
    """Fill the nodes from ``head`` on with the points that are on the path."""
    i = head
    for p in range(path["point"], path["point_end"]):
        point, node = points[p], nodes[i]
        place = places[point["joint"]]
        node["joint"], node["body"], node["point"] = point["joint"], point["body"], p
        node["next"], node["surface"], node["dof"], node["arc"] = i + 1, -1, -1, -1.0
        la.put_vector(node["position"], locate(place, la.vector(point["position"])))
        if point["rule"] < 0 or _follow_rule(rules[point["rule"]], curves, q, place, node):
            i += 1
    nodes[max(i - 1, head)]["next"] = -1


@routine
def _follow_rule(rule: Any, curves: Floats, q: Floats, place: Any, node: Any) -> bool:
    """Move a point's node, and tell whether it is on the path."""
    value = q[rule["coordinate"]] if rule["coordinate"] >= 0 else 0.0
    x, slope, _ = follow_curve(curves, rule["argument"], value)
    if np.isnan(x):
        node["position"][0] = np.nan
    elif rule["moves"][0] >= 0:
        if not rule["limits"][0] <= x <= rule["limits"][1]:
            x, slope = min(max(x, rule["limits"][0]), rule["limits"][1]), 0.0
        a = follow_curve(curves, rule["moves"][0], x)
        b = follow_curve(curves, rule["moves"][1], x)
        c = follow_curve(curves, rule["moves"][2], x)
        axes = orient(place, rule)
        shift = la.apply(axes, (a[0], b[0], c[0]))
        la.put_vector(node["position"], la.add(la.vector(node["position"]), shift))
        la.put_vector(node["rate"], la.scale(slope, la.apply(axes, (a[1], b[1], c[1]))))
        node["dof"] = rule["dof"] if rule["coordinate"] >= 0 else -1
    return not (x < rule["present"][0] or x > rule["present"][1])


@borrowing
def _measure(nodes: Records, head: int) -> float:
    """The length of the chain. Its nodes get the forces along its straight stretches."""
    length, node = 0.0, nodes[head]
    while node["next"] >= 0:
        after = nodes[node["next"]]
        if node["arc"] >= 0.0:
            length += node["arc"]
        else:
            span = la.subtract(la.vector(after["position"]), la.vector(node["position"]))
            distance = la.norm(span)
            along = la.scale(0.0 if distance == 0.0 else 1.0 / distance, span)
            la.put_vector(node["ahead"], along)
            la.put_vector(after["behind"], la.scale(-1.0, along))
            length += distance
        node = after
    return length


@borrowing
def _wrench(node: Any, after: Any) -> tuple[Vector, Vector]:
    """The force and the torque about the origin that a stretch puts on the body at its start.

    What `correct_pulls` has added at either end acts there, and has its reaction on the other body.
    """
    here, there = la.vector(node["position"]), la.vector(after["position"])
    force = la.vector(node["ahead"])
    if node["surface"] < 0:
        return force, la.cross(here, force)
    extra = la.add(la.vector(after["behind"]), la.unit(la.subtract(there, here)))
    if np.isnan(extra[0]):  # the point lies on the surface
        extra = 0.0, 0.0, 0.0
    return la.subtract(force, extra), la.subtract(la.cross(here, force), la.cross(there, extra))


@borrowing
def _add_moving(node: Any, after: Any, tension: float, out: Floats, row: int) -> None:
    if node["dof"] >= 0:
        power = la.dot(la.vector(node["ahead"]), la.vector(node["rate"]))
        out[row, node["dof"]] += tension * power
    if after["dof"] >= 0:
        power = la.dot(la.vector(after["behind"]), la.vector(after["rate"]))
        out[row, after["dof"]] += tension * power


@borrowing
def _add_arms(
    nodes: Records, head: int, joints: Records, screws: Floats, out: Floats, m: int, length: float
) -> None:
    node = nodes[head]
    while node["next"] >= 0:
        after = nodes[node["next"]]
        _add_moving(node, after, 1.0, out, m)
        near, far = node["joint"], after["joint"]
        if near != far:
            force, torque = _wrench(node, after)
            while near != far:  # up the tree from both ends: parents have the lower rows
                j, sign = max(near, far), 1.0 if near > far else -1.0
                joint = joints[j]
                for k in range(joint["dofs"]):
                    power = la.dot(force, la.vector(screws[j, k]))
                    power += la.dot(torque, la.vector(screws[j, k], 3))
                    out[m, joint["dof"] + k] += sign * power
                near, far = (joint["parent"], far) if near > far else (near, joint["parent"])
        node = after
    for dof in range(out.shape[1] if np.isnan(length) else 0):
        out[m, dof] = np.nan


@routine
def _add_loads(nodes: Records, head: int, tension: float, out: Floats, wrenches: Floats) -> None:
    node = nodes[head]
    while node["next"] >= 0:
        after = nodes[node["next"]]
        _add_moving(node, after, tension, out, 0)
        if node["body"] != after["body"]:
            force, torque = _wrench(node, after)
            wrench = force + torque
            for k in range(6):
                wrenches[node["body"], k] += tension * wrench[k]
                wrenches[after["body"], k] -= tension * wrench[k]
        node = after


@routine
def _couple(followers: Records, curves: Floats, q: Floats, arms: Floats) -> None:
    """Leaders gather their followers' arms, and then share the whole out again."""
    for gather in (True, False):
        for i in range(len(followers)):
            dof, leader = followers[i]["dof"], followers[i]["leader"]
            slope = follow_curve(curves, followers[i]["curve"], q[followers[i]["coordinate"]])[1]
            share = 0.0 if slope == 0.0 else 1.0 / slope
            for m in range(len(arms)):
                if gather:
                    arms[m, leader] += slope * arms[m, dof]
                else:
                    arms[m, dof] = share * arms[m, leader]
