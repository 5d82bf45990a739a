"""From a model and its tasks to the solver's arrays."""

import functools
import itertools
import math
from collections.abc import Collection, Mapping, Sequence
from typing import cast

import numpy as np

from limbwork._core import Floats
from limbwork.kinematics import marker_positions
from limbwork.model import BALL, SLIDE, TURN, Model, Records
from limbwork.tracking import _layout as layout
from limbwork.tracking._constraints import Spring, constrain, pack_constraints
from limbwork.tracking._products import TILE
from limbwork.tracking._settings import Search
from limbwork.tracking._statistics import radius

Pairs = tuple[tuple[str, float], ...]  # names with their weights

_RIGHT_ANGLE = 1e-10  # the cosine under which two axes are at right angles
_FULL_TURN = 2 * math.pi - 1e-6
_LONG_AGO = -30  # the frame at which a limb last had a contender, to begin with


@functools.lru_cache(maxsize=4)  # building takes as long as solving a short trial
def build_fit(
    model: Model, weights: Pairs, tasks: Pairs, stiffness: float, steadiness: float, search: Search
) -> tuple[list[Spring], layout.Fit]:
    """The springs, and the fit before its first frame. ``stiffness`` is the constraint weight."""
    model, springs, sources = constrain(model, dict(tasks), stiffness)
    joints, markers, size = _marked_joints(model, dict(weights))
    axes = _axes(joints)
    moved_by = [model.coordinate_names[i] for i in axes["variable"]]
    pairs = [(each.leader, each.follower or each.leader) for each in springs]
    first_axes = _order_variables(moved_by, pairs)
    number = {name: k for k, name in enumerate(first_axes)}
    axes["variable"] = [number[name] for name in moved_by]
    variables = _variables(model, number, joints, axes, {*itertools.chain(*pairs)}, size)
    _find_elimination_tree(variables, axes, [(number[a], number[b]) for a, b in pairs])
    _assign_slots(axes)
    depths = variables["depth"].tolist()
    limbs = _limbs(joints, markers, axes, [*first_axes.values()], depths, search)
    stems = limbs.copy()
    stems["variables"] = limbs["stem"]
    clamps = [(c.lower, c.upper) if c.clamped else (-math.inf, math.inf) for c in model.coordinates]
    start = np.clip(model.default_q, *np.transpose(clamps))
    width = (max(depths, default=0) // layout.LANES + 1) * layout.LANES
    return springs, layout.Fit(
        joints,
        model.tree.curves.copy(),
        markers,
        axes,
        variables,
        _sphericals(joints, markers, axes, variables),
        *pack_constraints(model, springs, sources, number),
        limbs,
        stems,
        size,
        steadiness,
        search=cast(Search, np.array([search], layout.SEARCH)[0]),
        memory=np.zeros(1, layout.MEMORY)[0],
        poses=np.tile(start, (layout.STEP_TRY + 1, 1)),
        runners_up=np.tile(start, (len(limbs), 1)),
        ancestors=_ancestors(variables),
        drives=np.zeros((4, len(joints) + layout.LANES)),
        places=np.tile(np.diag([1.0, 1.0, 1.0, 0.0]).ravel(), (len(joints), 1)),
        moments=np.zeros((len(joints), layout.MOMENTS)),
        twists=np.zeros((axes["slot"].max(initial=0) + 1, width // layout.LANES * TILE)),
        identity=np.eye(width),
        hessian=np.zeros((len(variables), width + layout.LANES)),
        factor=np.zeros((len(variables), width)),
    )


def _marked_joints(model: Model, weights: Mapping[str, float]) -> tuple[Records, Records, float]:
    """The joints that move one of the markers, the markers in their order, and the model's size."""
    chosen = [model.marker_names.index(name) for name in weights]
    points = model.tree.markers[chosen]
    parents, needed = model.tree.joints["parent"], np.zeros(len(model.tree.joints), bool)
    needed[[0, *points["joint"]]] = True
    for j in range(len(parents) - 1, 0, -1):
        needed[parents[j]] |= needed[j]
    rows, joints = np.cumsum(needed) - 1, model.tree.joints[needed]
    joints["parent"] = rows[joints["parent"]]
    markers = np.zeros(len(points), layout.MARKER)
    markers["joint"], markers["position"] = rows[points["joint"]], points["position"]
    markers["column"], markers["usual"] = np.arange(len(points)), np.nan
    markers["given_weight"] = np.divide([*weights.values()], max(weights.values()))
    # How far the markers lie from their centre, or else how long a link is.
    spread = radius(marker_positions(model, model.default_q)[chosen])
    links = [*joints["position"][joints["parent"] > 0], *points["position"]]
    size = max(spread, 0.5 * float(np.linalg.norm(links, axis=1).max())) or 1.0
    return joints, markers[np.argsort(markers["joint"], kind="stable")], size


def _axes(joints: Records) -> Records:
    """Each has its coordinate in place of its variable, as those are not numbered yet."""
    rows: list[tuple] = []
    last = [-1]  # each joint's last axis
    for j, joint in enumerate(joints[1:], start=1):
        for k in range(joint["dofs"]):
            parent = len(rows) - 1 if k else last[joint["parent"]]
            rows.append((j, joint["coordinate"] + k, parent, joint["kind"] == SLIDE))
        last.append(len(rows) - 1)
    axes = np.zeros(len(rows), layout.AXIS)
    axes[["joint", "variable", "parent", "slides"]] = rows
    return axes


def _assign_slots(axes: Records) -> None:
    children = np.bincount(axes["parent"] + 1).tolist()
    deepest, slots = axes["variable"].tolist(), [1] * len(axes)
    for a, parent in enumerate(axes["parent"].tolist()):
        if parent >= 0:
            deepest[a] = max(deepest[a], deepest[parent])
            slots[a] = slots[parent] + (children[parent + 1] > 1)
    axes["deepest"], axes["slot"] = deepest, slots
    axes["parent_slot"] = axes["slot"][axes["parent"]]


def _order_variables(moved_by: Sequence[str], pairs: Sequence[tuple[str, str]]) -> dict[str, int]:
    """The coordinates that are variables, in order, each with the first axis that it moves.

    One that only a spring depends on goes beside the spring's other end, or else last.
    """
    first_axes = {name: moved_by.index(name) for name in moved_by}
    for a, b in [*pairs, *(pair[::-1] for pair in pairs)]:
        if a in first_axes:
            first_axes.setdefault(b, first_axes[a])
    first_axes |= {n: len(moved_by) for n in itertools.chain(*pairs) if n not in first_axes}
    return dict(sorted(first_axes.items(), key=lambda item: item[1]))


def _variables(
    model: Model, names: Collection[str], joints: Records, axes: Records, sprung: set, size: float
) -> Records:
    variables, driven = np.zeros(len(names), layout.VARIABLE), joints[axes["joint"]]
    whole_turns = (driven["kind"] == TURN) & (driven["curve"] < 0) & (driven["slope"] % 1 == 0)
    root_slides = axes["slides"] & (driven["curve"] < 0)
    for a, parent in enumerate(axes["parent"]):
        root_slides[a] &= parent < 0 or root_slides[parent]
    for k, (variable, name) in enumerate(zip(variables, names, strict=True)):
        variable.coordinate, variable.spherical = model.coordinate_names.index(name), -1
        each, own = model.coordinates[variable.coordinate], axes["variable"] == k
        variable.range_lower, variable.range_upper = ends = each.lower, each.upper
        span, plain = each.upper - each.lower, own.any() and name not in sprung
        periodic = plain and whole_turns[own].all() and (span >= _FULL_TURN or not each.clamped)
        bounded = each.clamped and not periodic and each.kind != "quaternion"
        variable.lower, variable.upper = ends if bounded else (-math.inf, math.inf)
        variable.middle = ends[0] + span / 2 if span < _FULL_TURN else np.clip(each.default, *ends)
        variable.angular = each.kind != "translational"
        variable.unit = 1.0 if variable.angular else size
        variable.periodic, variable.wraps = periodic, periodic and each.clamped
        variable.slides_body = plain and root_slides[own].all()
    return variables


def _find_elimination_tree(variables: Records, axes: Records, pairs: list[tuple[int, int]]) -> None:
    """Fill in parents and depths: the kinematic tree, but where couplers tie branches together."""
    linked: list[set[int]] = [set() for _ in variables]
    chains: list[set[int]] = []
    for k, parent in zip(axes["variable"].tolist(), axes["parent"].tolist(), strict=True):
        chains.append({k} | (chains[parent] if parent >= 0 else set()))
    for group in [*chains, *map(set, pairs)]:
        linked[max(group)] |= group
    for k in range(len(variables) - 1, -1, -1):
        variables["parent"][k] = parent = max(linked[k] - {k}, default=-1)
        if parent >= 0:
            linked[parent] |= linked[k] - {k}
    for k, parent in enumerate(variables["parent"]):
        variables["depth"][k] = variables["depth"][parent] + 1 if parent >= 0 else 0


def _ancestors(variables: Records) -> np.ndarray:
    table = np.zeros((len(variables), variables["depth"].max(initial=0) + 1), layout.INDEX)
    for k, (parent, depth) in enumerate(variables[["parent", "depth"]].tolist()):
        table[k, :depth], table[k, depth] = table[parent, :depth], k
    return table


def _subtree_stop(joints: Records, j: int) -> int:
    """The row just past a joint's subtree."""
    return j + 1 + int(np.append(joints["parent"][j + 1 :] < j, True).argmax())


def _sphericals(joints: Records, markers: Records, axes: Records, variables: Records) -> Records:
    """Ball joints, and three free turns at right angles about one point. Marks their variables."""
    found: list[tuple] = []
    uses = np.bincount(axes["variable"])
    for a in range(len(axes) - 2):
        own, rows = axes["variable"][a : a + 3], axes["joint"][a : a + 3]
        three, stop = joints[rows], _subtree_stop(joints, rows[2])
        is_ball = three["kind"][0] == BALL and rows[0] == rows[2]
        if is_ball or (
            (uses[own] == 1).all()
            and variables["periodic"][own].all()
            and (variables["spherical"][own] < 0).all()
            and (np.abs(three["slope"]) == 1).all()
            and _subtree_stop(joints, rows[0]) == stop
            and (three["parent"][1:] == rows[:2]).all()
            and not any(row in markers["joint"] for row in rows[:2])
            and np.abs(three["position"][1:]).max() < 1e-12
            and np.abs(three["rotation"][1:, 2, 2]).max() < _RIGHT_ANGLE
        ):
            variables["spherical"][own] = len(found)
            coordinates = [*variables["coordinate"][own], three["w"][2]]
            offsets = three["intercept"] + _euler_offsets(*three["rotation"][1:])
            turned = np.searchsorted(markers["joint"], [rows[2], stop])
            found.append((rows[2], own[0], is_ball, coordinates, three["slope"], offsets, turned))
    return np.array(found, layout.SPHERICAL)


def _euler_offsets(a: Floats, b: Floats) -> Floats:
    """What to add to three angles, so that Rz a Rz b Rz of them becomes Rz Rx Rz."""
    middle = math.atan2(a[2, 1], -a[2, 0]) + math.atan2(-b[1, 2], -b[0, 2])
    return np.array([math.atan2(a[1, 2], a[0, 2]), middle, math.atan2(-b[2, 1], b[2, 0])])


def _limbs(
    joints: Records, markers: Records, axes: Records, first_axes: list, depths: list, search: Search
) -> Records:
    """The whole body, each branch of it, and the short ends that follow a marker."""
    children = np.bincount(joints["parent"][1:], minlength=len(joints))
    # Where each joint's rows start in the other tables.
    axis, marker = (np.searchsorted(t["joint"], range(len(joints) + 1)) for t in (axes, markers))
    variable = np.searchsorted(first_axes, axis)
    limbs: list[tuple] = []
    for j, parent in enumerate(joints["parent"]):
        stop, is_branch = _subtree_stop(joints, j), j == 0 or children[parent] > 1
        start, end = variable[j], variable[stop] if j else len(first_axes)
        is_tip = parent and parent in markers["joint"] and end - start <= search.max_tip_variables
        if j == 0 or (end > start and (is_branch or is_tip)):
            fork, n = j + 1 + np.argmax(children[j:] != 1), len(limbs)  # the row past the stem
            period = 1 if is_branch else search.tip_period
            runs = (max(j, 1), stop), axis[[j, stop]], (start, end), marker[[j, stop]]
            stem = (start, variable[fork]), min(depths[start:end], default=0), variable[fork] < end
            so_far = math.inf, -n, _LONG_AGO, n  # staggered, so that restarts fall in turn
            limbs.append((*runs, *stem, search.forked_period if fork < stop else period, *so_far))
    return np.array(limbs, layout.LIMB)
