"""Laying a path over its wrap objects, and what those contacts do to its pull.

A path in a pose is a chain of nodes: its points, and two for each object that it touches.
"""

from typing import Any

import numpy as np

from limbwork._kernels import Vector, borrowing, la, routine
from limbwork.kinematics import locate, orient
from limbwork.model import Records
from limbwork.musculature import _dual as dual
from limbwork.musculature._path_records import CYLINDER, ELLIPSOID, SPHERE
from limbwork.musculature._wrap_ellipsoid import over_ellipsoid
from limbwork.musculature._wrap_round import (
    BLOCKED,
    CLEAR,
    Contact,
    is_shortest,
    over_cylinder,
    over_sphere,
)

NODE = np.dtype(
    [
        ("next", "i8"),  # -1 at the end
        ("joint", "i8"),
        ("body", "i8"),
        ("point", "i8"),  # a row of `points`, or -1 on an object
        ("surface", "i8"),  # that object, or -1
        ("dof", "i8"),  # that a moving point moves with, or -1
        ("arc", "f8"),  # the length of the surface up to the next node, or -1 for a straight way
        ("position", "f8", 3),  # this and all that follow are in the world
        ("first", "f8", 3),  # where the first pass that touched the object put it
        ("rate", "f8", 3),  # of a moving point with its dof
        ("ahead", "f8", 3),  # the force of a unit tension on it, from the stretch that follows
        ("behind", "f8", 3),  # and from the stretch before
    ],
    align=True,
)
# One for each wrap of the path. Wrap k has nodes 2k and 2k + 1, and the points come after those.
TOUCH = np.dtype(
    [
        ("before", "i8"),  # the node from which the path comes to it, or -1 if it is clear
        ("met", "i8"),  # whether any pass has touched it
        ("rotation", "f8", (3, 3)),
        ("position", "f8", 3),
        ("rates", "f8", (6, 7)),  # of its two nodes and its arc, with the nodes on either side
        ("extra", "f8", 6),  # what those rates add to the forces on the nodes on either side
    ],
    align=True,
)

_PASSES, _OPENSIM_PASSES = 40, 8
_OPENSIM_SETTLED = 5e-4  # metres of length between passes
# How far contacts may still move. On shortest ways the length errs by the square of that only.
_SETTLED, _SETTLED_ON_ELLIPSOID = 1e-8, 1e-12


@routine
def lay(
    wraps: Records, places: Records, nodes: Records, touches: Records, as_opensim: bool
) -> None:
    """Put the contacts into a chain of points. Objects take turns until none moves any more.

    ``as_opensim`` stops where OpenSim 4.6 does, and leaves each contact where it was first met,
    but with its last arc: that is how OpenSim adds up the length.
    """
    count, head = len(wraps), 2 * len(wraps)
    for k in range(count):
        wrap, touch = wraps[k], touches[k]
        touch["before"], touch["met"] = -1, False
        la.put_matrix(touch["rotation"], orient(places[wrap["joint"]], wrap))
        origin = locate(places[wrap["joint"]], la.vector(wrap["position"]))
        la.put_vector(touch["position"], origin)
        if np.isnan(origin[0] + touch["rotation"][0, 0]):  # then the length is missing too
            nodes[head]["position"][0] = np.nan
            return
    quiet, length = 0, np.inf
    for turn in range(count * (_OPENSIM_PASSES if as_opensim else _PASSES)):
        k = turn % count
        moved = 0.0
        # Objects that overlap can push each other off for ever, so in time one stays off.
        if turn < count * _OPENSIM_PASSES or touches[k]["before"] >= 0:
            moved = _lay_one(wraps[k], k, head, nodes, touches)
        still = moved <= (_SETTLED_ON_ELLIPSOID if wraps[k]["shape"] == ELLIPSOID else _SETTLED)
        quiet = quiet + 1 if still or turn == 0 else 1
        if quiet >= count:
            break
        if as_opensim and k == count - 1:
            last, length = length, _first_length(head, nodes)
            if abs(length - last) < _OPENSIM_SETTLED:
                break
    for i in range(head if as_opensim else 0):
        la.put_vector(nodes[i]["position"], la.vector(nodes[i]["first"]))


@borrowing
def _first_length(head: int, nodes: Records) -> float:
    length, i, here = 0.0, head, la.vector(nodes[head]["position"])
    while nodes[i]["next"] >= 0:
        j = nodes[i]["next"]
        there = la.vector(nodes[j]["first"]) if j < head else la.vector(nodes[j]["position"])
        length += nodes[i]["arc"] if nodes[i]["arc"] >= 0 else la.norm(la.subtract(there, here))
        i, here = j, there
    return length


@borrowing
def _local(touch: Any, node: Any) -> Vector:
    offset = la.subtract(la.vector(node["position"]), la.vector(touch["position"]))
    return la.apply(la.transpose(la.matrix(touch["rotation"])), offset)


@routine
def _contact(wrap: Any, a: Vector, b: Vector) -> Contact:
    """In complex numbers."""
    if wrap["shape"] == CYLINDER:
        return over_cylinder(wrap, a, b)
    if wrap["shape"] == SPHERE:
        return over_sphere(wrap, a, b)
    return over_ellipsoid(wrap, a, b)


@borrowing
def _plain_contact(wrap: Any, a: Vector, b: Vector) -> Contact:
    if wrap["shape"] == CYLINDER:  # by far the commonest, and worth compiling twice
        return over_cylinder(wrap, a, b)
    outcome, start, end, arc = _contact(wrap, dual.lifted(a), dual.lifted(b))
    return outcome, dual.values(start), dual.values(end), arc.real


@routine
def _lay_one(wrap: Any, k: int, head: int, nodes: Records, touches: Records) -> float:
    """Wrap the first stretch in range that is blocked, or else the one that grows least.

    Returns how far the contact has moved.
    """
    touch, meets, leaves = touches[k], nodes[2 * k], nodes[2 * k + 1]
    was = touch["before"]
    if was >= 0:
        _link(was, leaves["next"], head, nodes, touches)
    first = last = -1
    i = head
    while i >= 0:
        if wrap["first"] <= nodes[i]["point"] <= wrap["last"]:
            first, last = i if first < 0 else first, i
        i = nodes[i]["next"]

    chosen, least, i = -1, np.inf, first
    best = (0.0, 0.0, 0.0), (0.0, 0.0, 0.0), 0.0
    while i != last and least > -np.inf:
        node, after = nodes[i], nodes[nodes[i]["next"]]
        if node["surface"] < 0 or node["surface"] != after["surface"]:
            a, b = _local(touch, node), _local(touch, after)
            outcome, start, end, arc = _plain_contact(wrap, a, b)
            growth = np.inf if outcome == CLEAR else -np.inf
            if CLEAR < outcome < BLOCKED:
                growth = la.norm(la.subtract(start, a)) + arc + la.norm(la.subtract(b, end))
                growth -= la.norm(la.subtract(b, a))
            if growth < least:
                chosen, least, best = i, growth, (start, end, arc)
        i = node["next"]
    if chosen < 0:
        touch["before"] = -1
        return np.inf if was >= 0 else 0.0

    start, end = locate(touch, best[0]), locate(touch, best[1])
    moved = np.inf
    if was == chosen:
        one = la.subtract(start, la.vector(meets["position"]))
        other = la.subtract(end, la.vector(leaves["position"]))
        moved = np.sqrt(la.dot(one, one) + la.dot(other, other))
    if not touch["met"]:
        touch["met"] = True
        la.put_vector(meets["first"], start)
        la.put_vector(leaves["first"], end)
    _set_node(meets, wrap, start, best[2])
    _set_node(leaves, wrap, end, -1.0)
    meets["next"] = 2 * k + 1
    _link(2 * k + 1, nodes[chosen]["next"], head, nodes, touches)
    _link(chosen, 2 * k, head, nodes, touches)
    return moved


@borrowing
def _link(i: int, j: int, head: int, nodes: Records, touches: Records) -> None:
    nodes[i]["next"] = j
    if j < head:
        touches[j // 2]["before"] = i


@borrowing
def _set_node(node: Any, wrap: Any, position: Vector, arc: float) -> None:
    node["joint"], node["body"], node["surface"] = wrap["joint"], wrap["body"], wrap["surface"]
    node["point"], node["dof"], node["arc"] = -1, -1, arc
    la.put_vector(node["position"], position)


@routine
def correct_pulls(wraps: Records, nodes: Records, touches: Records) -> None:
    """Make the forces on the nodes the exact gradient of the length.

    Along a shortest way they are that already, as a contact that slides changes no length. Where
    a contact lies elsewhere, what its sliding adds is passed to the nodes that it depends on.
    """
    touching, shortest = 0, True
    for k in range(len(wraps)):
        if touches[k]["before"] >= 0:
            touching += 1
            shortest &= is_shortest(wraps[k], nodes[2 * k]["arc"])
    if shortest:
        return
    for k in range(len(wraps)):
        if touches[k]["before"] >= 0:
            _fill_rates(
                wraps[k], touches[k], nodes[touches[k]["before"]], nodes[nodes[2 * k + 1]["next"]]
            )
    # One contact may depend on another, and that on the first.
    for _ in range(1 if touching == 1 else _PASSES):
        change = 0.0
        for k in range(len(wraps)):
            if touches[k]["before"] >= 0:
                change += _pass_on(touches[k], k, nodes)
        if change < _SETTLED:
            break


@borrowing
def _fill_rates(wrap: Any, touch: Any, before: Any, after: Any) -> None:
    a, b = dual.lifted(_local(touch, before)), dual.lifted(_local(touch, after))
    axes = la.matrix(touch["rotation"])
    for row in range(6):
        node, rates = before if row < 3 else after, touch["rates"][row]
        touch["extra"][row] = 0.0
        # Between an object and a point that is fixed in the same body, a force does nothing.
        if node["body"] == wrap["body"] and node["dof"] < 0 and node["surface"] < 0:
            for column in range(7):
                rates[column] = 0.0
            continue
        step = la.scale(1j * dual.STEP, axes[row % 3])
        moved = (la.add(a, step), b) if row < 3 else (a, la.add(b, step))
        outcome, start, end, arc = _contact(wrap, moved[0], moved[1])
        scale = 0.0 if outcome == CLEAR else 1 / dual.STEP
        la.put_vector(rates, la.scale(scale, la.apply(axes, dual.changes(start))), 0)
        la.put_vector(rates, la.scale(scale, la.apply(axes, dual.changes(end))), 3)
        rates[6] = scale * arc.imag


@borrowing
def _pass_on(touch: Any, k: int, nodes: Records) -> float:
    """Bring the forces on a contact's neighbours up to date, and return how much they change."""
    meets, leaves = la.vector(nodes[2 * k]["behind"]), la.vector(nodes[2 * k + 1]["ahead"])
    before, after = nodes[touch["before"]], nodes[nodes[2 * k + 1]["next"]]
    change = 0.0
    for row in range(6):
        rates = touch["rates"][row]
        extra = la.dot(meets, la.vector(rates)) + la.dot(leaves, la.vector(rates, 3)) - rates[6]
        if row < 3:
            before["ahead"][row] += extra - touch["extra"][row]
        else:
            after["behind"][row - 3] += extra - touch["extra"][row]
        change += abs(extra - touch["extra"][row])
        touch["extra"][row] = extra
    return change
