"""From a model and its tasks to the solver's arrays."""

import collections
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.kinematics import marker_positions
from limbwork.model import BALL, SLIDE, TURN, Model, Records
from limbwork.tracking._constraints import Constraints, pack_functions
from limbwork.tracking._layout import AXIS, LIMB, MARKER, OUTPUT, ROTOR, TERM, VARIABLE, Problem

_SQUARE = 1e-10  # the cosine under which two axes are at right angles
_FULL_TURN = 2 * math.pi - 1e-6
_LIMB_PERIOD, _TIP_PERIOD, _FORKED_PERIOD = 1, 16, 32  # frames between fresh starts
_LARGEST_TIP = 8  # variables in the outer part of a limb that gets fresh starts of its own


def build_problem(
    constraints: Constraints, weights: Mapping[str, float], steadiness: float
) -> Problem:
    """The problem of fitting the markers that ``weights`` names, in that order of columns."""
    model, terms, sources = constraints
    joints, markers = _carriers(model, weights)
    index = {name: i for i, name in enumerate(model.coordinate_names)}
    size = _size(model, weights, joints, markers)
    axes = _axes(joints)
    moved_by = axes["variable"].tolist()  # coordinates, until the variables are numbered
    pairs = [(index[t.leader], index[t.follower or t.leader]) for t in terms]
    places = _places(moved_by, pairs)
    number = {i: k for k, i in enumerate(places)}
    axes["variable"] = [number[i] for i in moved_by]

    variables = _variables(model, list(places), joints, axes, {*itertools.chain(*pairs)}, size)
    _eliminate(variables, axes, [(number[a], number[b]) for a, b in pairs])
    stops = _subtree_stops(joints)
    rotors = _rotors(joints, stops, markers, axes, variables)

    term_rows, outputs = np.zeros(len(terms), TERM), np.zeros(len(sources), OUTPUT)
    for row, term, (a, b) in zip(term_rows, terms, pairs, strict=True):
        row["coordinate"], row["variable"], row["weight"] = a, number[a], term.weight
        row["follower"] = number[b] if term.follower else -1
    outputs["coordinate"] = [index.get(leader or "", 0) for leader, _ in sources]
    outputs["variable"] = [number.get(index.get(leader or "", -1), -1) for leader, _ in sources]
    functions = [*(term.function for term in terms), *(function for _, function in sources)]
    return Problem(
        joints=joints,
        curves=model.tree.curves.copy(),
        markers=markers,
        axes=axes,
        variables=variables,
        rotors=rotors,
        terms=term_rows,
        outputs=outputs,
        functions=pack_functions(functions, term_rows, outputs),
        limbs=_limbs(joints, stops, markers, axes, np.array(list(places.values()))),
        size=size,
        steadiness=float(steadiness),
    )


def starting_pose(model: Model) -> Floats:
    """The default pose, brought inside the clamps."""
    lower = [each.lower if each.clamped else -math.inf for each in model.coordinates]
    upper = [each.upper if each.clamped else math.inf for each in model.coordinates]
    return np.clip(model.default_q, lower, upper)


def _size(model: Model, names: Iterable[str], joints: Records, markers: Records) -> float:
    """How far the markers lie from their centre, or else how long a link is."""
    rows = [model.marker_names.index(name) for name in names]
    spread = math.sqrt(marker_positions(model, model.default_q)[rows].var(axis=0).sum())
    links = np.linalg.norm(
        [*joints["position"][joints["parent"] > 0], *markers["position"]], axis=1
    )
    return max(spread, 0.5 * float(links.max())) or 1.0


def _carriers(model: Model, weights: Mapping[str, float]) -> tuple[Records, Records]:
    """The joints that move one of the markers, and the markers in their order."""
    points = model.tree.markers[[model.marker_names.index(name) for name in weights]]
    parents, needed = model.tree.joints["parent"], np.zeros(len(model.tree.joints), bool)
    needed[[0, *points["joint"]]] = True
    for j in range(len(parents) - 1, 0, -1):
        needed[parents[j]] |= needed[j]
    rows, joints = np.cumsum(needed) - 1, model.tree.joints[needed]
    joints["parent"] = rows[joints["parent"]]
    markers = np.zeros(len(points), MARKER)
    markers["joint"], markers["position"] = rows[points["joint"]], points["position"]
    markers["column"], markers["weight"] = np.arange(len(points)), list(weights.values())
    markers["weight"] /= markers["weight"].max()
    return joints, markers[np.argsort(markers["joint"], kind="stable")]


def _axes(joints: Records) -> Records:
    rows: list[tuple[int, int, int, bool]] = []
    last = [-1]
    for j, joint in enumerate(joints[1:], start=1):
        for k in range(joint["dofs"]):
            parent = len(rows) - 1 if k else last[joint["parent"]]
            rows.append((j, joint["coordinate"] + k, parent, joint["kind"] == SLIDE))
        last.append(len(rows) - 1)
    return np.array(rows, AXIS)


def _places(moved_by: Sequence[int], pairs: Sequence[tuple[int, int]]) -> dict[int, int]:
    """The coordinates that are variables, in order, each with the axis that it belongs beside."""
    places: dict[int, int] = {}
    for axis, i in enumerate(moved_by):
        places.setdefault(i, axis)
    for a, b in [*pairs, *(pair[::-1] for pair in pairs)]:
        if a in places:
            places.setdefault(b, places[a])
    for i in itertools.chain(*pairs):
        places.setdefault(i, len(moved_by))
    return dict(sorted(places.items(), key=lambda item: item[1]))


def _variables(
    model: Model, order: list[int], joints: Records, axes: Records, in_terms: set[int], size: float
) -> Records:
    variables = np.zeros(len(order), VARIABLE)
    variables["coordinate"], variables["rotor"] = order, -1
    driven = joints[axes["joint"]]
    whole_turns = (driven["kind"] == TURN) & (driven["curve"] < 0) & (driven["slope"] % 1 == 0)
    carrying = axes["slides"] & (driven["curve"] < 0)
    for a, parent in enumerate(axes["parent"]):
        carrying[a] &= parent < 0 or carrying[parent]
    for k, (variable, i) in enumerate(zip(variables, order, strict=True)):
        each, own = model.coordinates[i], axes["variable"] == k
        span, plain = each.upper - each.lower, own.any() and i not in in_terms
        periodic = plain and whole_turns[own].all() and (span >= _FULL_TURN or not each.clamped)
        bounded = each.clamped and not periodic and each.kind != "quaternion"
        variable["lower"] = each.lower if bounded else -math.inf
        variable["upper"] = each.upper if bounded else math.inf
        variable["low"], variable["high"] = each.lower, each.upper
        default = min(max(each.default, each.lower), each.upper)
        variable["middle"] = each.lower + span / 2 if span < _FULL_TURN else default
        variable["angular"] = each.kind != "translational"
        variable["unit"] = 1.0 if variable["angular"] else size
        variable["periodic"], variable["wraps"] = periodic, periodic and each.clamped
        variable["carries"] = plain and carrying[own].all()
    return variables


def _eliminate(variables: Records, axes: Records, pairs: Sequence[tuple[int, int]]) -> None:
    """Find the elimination tree: the kinematic one, but where couplers tie branches together."""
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


def _subtree_stops(joints: Records) -> list[int]:
    stops = list(range(1, len(joints) + 1))
    for j in range(len(joints) - 1, 0, -1):
        stops[joints["parent"][j]] = max(stops[joints["parent"][j]], stops[j])
    return stops


def _rotors(
    joints: Records, stops: list[int], markers: Records, axes: Records, variables: Records
) -> Records:
    """Ball joints and their like. Their variables are told so."""
    rotors: list[Records] = []
    uses = collections.Counter(axes["variable"].tolist())
    for a in range(len(axes) - 2):
        own, rows = axes["variable"][a : a + 3], axes["joint"][a : a + 3]
        three, rotor = joints[rows], np.zeros((), ROTOR)
        if three["kind"][0] == BALL and rows[0] == rows[2]:
            rotor["ball"] = True
        elif (
            all(uses[k] == 1 for k in own.tolist())
            and variables["periodic"][own].all()
            and (variables["rotor"][own] < 0).all()
            and (np.abs(three["slope"]) == 1).all()
            and stops[rows[0]] == stops[rows[2]]
            and (three["parent"][1:] == rows[:2]).all()
            and not any(row in markers["joint"] for row in rows[:2])
            and np.abs(three["position"][1:]).max() < 1e-12
            and np.abs(three["rotation"][1:, 2, 2]).max() < _SQUARE
        ):
            rotor["slopes"] = three["slope"]
            rotor["offsets"] = three["intercept"] + _euler_offsets(*three["rotation"][1:])
        else:
            continue
        rotor["joint"], rotor["variable"] = rows[2], own[0]
        rotor["coordinates"] = [*variables["coordinate"][own], three["w"][2]]
        rotor["markers"] = np.searchsorted(markers["joint"], [rows[2], stops[rows[2]]])
        variables["rotor"][own] = len(rotors)
        rotors.append(rotor)
    return np.array(rotors, ROTOR)


def _euler_offsets(a: Floats, b: Floats) -> Floats:
    """What to add to three angles, so that Rz a Rz b Rz of them becomes Rz Rx Rz."""
    middle = math.atan2(a[2, 1], -a[2, 0]) + math.atan2(-b[1, 2], -b[0, 2])
    return np.array([math.atan2(a[1, 2], a[0, 2]), middle, math.atan2(-b[2, 1], b[2, 0])])


def _limbs(
    joints: Records, stops: list[int], markers: Records, axes: Records, places: np.ndarray
) -> Records:
    """The whole model, each branch of it, and the short ends that follow a marker."""
    children = np.bincount(joints["parent"][1:], minlength=len(joints))

    def variable_at(joint: int) -> int:
        return int(np.searchsorted(places, np.searchsorted(axes["joint"], joint)))

    def limb(first: int, stop: int, period: int) -> tuple:
        last = first
        while children[last] == 1:
            last += 1
        span = [max(first, 1), stop]
        return (
            span,
            np.searchsorted(axes["joint"], span),
            [variable_at(first), variable_at(stop) if first else len(places)],
            np.searchsorted(markers["joint"], [first, stop]),
            variable_at(last + 1),
            _FORKED_PERIOD if last + 1 < stop else period,
        )

    rows = [limb(0, len(joints), _LIMB_PERIOD)]
    for j, parent in enumerate(joints["parent"][1:], start=1):
        count = variable_at(stops[j]) - variable_at(j)
        is_tip = parent > 0 and parent in markers["joint"] and count <= _LARGEST_TIP
        if count and (children[parent] > 1 or is_tip):
            rows.append(limb(j, stops[j], _LIMB_PERIOD if children[parent] > 1 else _TIP_PERIOD))
    return np.array(rows, LIMB)
