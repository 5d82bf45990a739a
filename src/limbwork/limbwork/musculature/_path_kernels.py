"""Following each path in a pose: its length, and the pulls of a unit tension along it."""

from typing import Any

import numpy as np

from limbwork._core import Floats
from limbwork._kernels import borrowing, kernel, la
from limbwork.kinematics import PLACE, dof_axis, follow_curve, locate, orient, place_joints
from limbwork.model import Records

NODE = np.dtype(
    [
        ("joint", "i8"),
        ("body", "i8"),
        ("point", "i8"),
        ("dof", "i8"),  # that a moving point moves with, or -1
        ("position", "f8", 3),
        ("rate", "f8", 3),
    ],
    align=True,
)


@borrowing
def _place_points(
    path: Any,
    points: Records,
    rules: Records,
    curves: Floats,
    q: Floats,
    places: Records,
    nodes: Records,
) -> int:
    count = 0
    for p in range(path["point"], path["point_end"]):
        point, node = points[p], nodes[count]
        place = places[point["joint"]]
        position, node["dof"] = locate(place, la.vector(point["position"])), -1
        if point["rule"] >= 0:
            rule = rules[point["rule"]]
            value = q[rule["coordinate"]] if rule["coordinate"] >= 0 else 0.0
            x, slope, _ = follow_curve(curves, rule["argument"], value)
            if x < rule["present"][0] or x > rule["present"][1]:
                continue
            if rule["moves"][0] >= 0:
                if x < rule["limits"][0] or x > rule["limits"][1]:
                    x, slope = min(max(x, rule["limits"][0]), rule["limits"][1]), 0.0
                a = follow_curve(curves, rule["moves"][0], x)
                b = follow_curve(curves, rule["moves"][1], x)
                c = follow_curve(curves, rule["moves"][2], x)
                axes = orient(place, rule)
                position = la.add(position, la.apply(axes, (a[0], b[0], c[0])))
                la.put_vector(node["rate"], la.scale(slope, la.apply(axes, (a[1], b[1], c[1]))))
                node["dof"] = rule["dof"] if rule["coordinate"] >= 0 else -1
        node["joint"], node["body"], node["point"] = point["joint"], point["body"], p
        la.put_vector(node["position"], position)
        count += 1
    return count


@kernel
def fill_paths(
    joints,
    joint_curves,
    paths,
    points,
    rules,
    wraps,
    followers,
    curves,
    q,
    tensions,
    lengths,
    arms,
    wrenches,
):  # type: ignore
    places, nodes = np.empty(len(joints), PLACE), np.empty(len(points), NODE)
    for n in range(len(q)):
        place_joints(joints, joint_curves, q[n], places)
        for m in range(len(paths)):
            count = _place_points(paths[m], points, rules, curves, q[n], places, nodes)
            length = 0.0
            for i in range(count - 1):
                a, b = nodes[i], nodes[i + 1]
                at = la.vector(a["position"])
                span = la.subtract(la.vector(b["position"]), at)
                length += la.norm(span)
                force = la.unit(span)
                if arms.shape[1] == 0:
                    continue
                row, weight = m, 1.0
                if wrenches.shape[1]:
                    row, weight = 0, tensions[n, m]
                    torque = la.cross(at, force)
                    for k in range(3):
                        wrenches[n, a["body"], k] += weight * force[k]
                        wrenches[n, b["body"], k] -= weight * force[k]
                        wrenches[n, a["body"], 3 + k] += weight * torque[k]
                        wrenches[n, b["body"], 3 + k] -= weight * torque[k]
                if a["dof"] >= 0:
                    arms[n, row, a["dof"]] += weight * la.dot(force, la.vector(a["rate"]))
                if b["dof"] >= 0:
                    arms[n, row, b["dof"]] -= weight * la.dot(force, la.vector(b["rate"]))
                near, far = a["joint"], b["joint"]
                while near != far and wrenches.shape[1] == 0:
                    j, sign = max(near, far), 1.0 if near > far else -1.0
                    lever = la.subtract(at, la.vector(places[j]["position"]))
                    for k in range(joints[j]["dofs"]):
                        slides, axis = dof_axis(joints[j], places[j], k)
                        effort = la.dot(axis, force if slides else la.cross(lever, force))
                        arms[n, m, joints[j]["dof"] + k] += sign * effort
                    near, far = (
                        (joints[j]["parent"], far) if near > far else (near, joints[j]["parent"])
                    )
            lengths[n, m] = length
        for each in followers:
            slope = follow_curve(curves, each["curve"], q[n, each["coordinate"]])[1]
            for m in range(arms.shape[1]):
                arms[n, m, each["leader"]] += slope * arms[n, m, each["dof"]]
        for each in followers:
            slope = follow_curve(curves, each["curve"], q[n, each["coordinate"]])[1]
            for m in range(arms.shape[1]):
                arms[n, m, each["dof"]] = arms[n, m, each["leader"]] / slope if slope else 0.0
