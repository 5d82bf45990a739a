"""Couplers, locks, clamps and coordinate tasks, restated as the solver takes them."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.model import (
    Body,
    Coordinate,
    Function,
    Model,
    Motion,
    Records,
    build_tree,
    with_same_tree,
)
from limbwork.tracking._layout import OUTPUT, SPRING

_SAMPLES, _REFINEMENTS = 2001, 6  # of the grid that shows where a coupler's curve leaves a range
_WIDEST_SEARCH = 10.0  # radians or metres from the leader's default

Source = tuple[str | None, Function]  # the coordinate that one follows (None if locked), and how


class Spring(NamedTuple):
    """``weight / 2 * (function(leader) - follower - target)²``; ``task`` names its coordinate."""

    leader: str
    function: Function
    weight: float
    target: float = 0.0
    follower: str | None = None
    task: str | None = None


def constrain(
    model: Model, weights: Mapping[str, float], constraint_weight: float
) -> tuple[Model, list[Spring], list[Source]]:
    """Fold in what is exact, and make springs of the rest and of the tasks that have ``weights``.

    Returns a model whose every coordinate is free inside its clamp, with slides and a ball for a
    free joint; the springs; and the source of each of the caller's coordinates.
    """
    springs = []
    if math.isfinite(constraint_weight):
        # As in OpenSim's assembler, a lock stays exact only if the coordinate has a task.
        soft = [c for c in model.coordinates if c.locked and c.name not in weights]
        springs = [Spring(c.name, Function.linear(), constraint_weight, c.default) for c in soft]
        couplers = model.couplers
        coordinates = [replace(c, locked=False) if c in soft else c for c in model.coordinates]
        model = replace(model, coordinates=tuple(coordinates), couplers=())
        for coupler in couplers:
            leader, function = model.source_of(coupler.independent)
            follower, held = model.source_of(coupler.dependent)
            function = function.then(coupler.function)
            if leader is not None:
                target = 0.0 if follower else float(held(0.0))
                springs.append(Spring(leader, function, constraint_weight, target, follower))
            elif follower is not None:
                springs.append(Spring(follower, held, constraint_weight, float(function(0.0))))
    sources = [model.source_of(name) for name in model.coordinate_names]
    reduced = model.reduced()
    free = {each.name: each for each in reduced.coordinates}
    for each, (leader, function) in zip(model.coordinates, sources, strict=True):
        if leader is not None and (weight := weights.get(each.name)):
            springs.append(Spring(leader, function, weight, each.default, task=each.name))
        if leader is not None and leader != each.name and each.clamped:
            free[leader] = _narrowed(free[leader], function, each)
    if any(motion.kind == "free" for body in reduced.bodies for motion in body.motions):
        bodies = (replace(body, motions=tuple(_without_free(body))) for body in reduced.bodies)
        reduced = replace(reduced, bodies=tuple(bodies))
    return with_same_tree(reduced, coordinates=tuple(free.values())), springs, sources


def pack_constraints(
    model: Model, springs: list[Spring], sources: list[Source], variables: Mapping[str, int]
) -> tuple[Records, Records, Floats]:
    """The rows of the springs and of the outputs, and the curves of their functions."""
    functions = [*((each.leader, each.function) for each in springs), *sources]
    # `drive` takes curves as a tree packs them, so give each a joint of a tree of its own.
    slides = tuple(Motion("slide", ("x",), function=f) for _, f in functions if f.line is None)
    tree = build_tree([Body("curves", motions=slides)], [Coordinate("x")], (), ())
    curves = iter(tree.joints["curve"][1:])
    spring_rows, outputs = np.zeros(len(springs), SPRING), np.zeros(len(sources), OUTPUT)
    for row, (leader, function) in zip([*spring_rows, *outputs], functions, strict=True):
        row.curve = -1 if function.line else next(curves)
        row.slope, row.intercept = function.line or (0.0, 0.0)
        row.coordinate = model.coordinate_names.index(leader) if leader else 0
        row.variable = variables.get(leader or "", -1)
    spring_rows["follower"] = [variables.get(each.follower or "", -1) for each in springs]
    spring_rows["weight"] = [each.weight for each in springs]
    outputs["locked"] = [leader is None for leader, _ in sources]
    return spring_rows, outputs, tree.curves.copy()


def _without_free(body: Body) -> Iterator[Motion]:
    for motion in body.motions:
        if motion.kind == "free":
            yield from (Motion("slide", (motion.coordinates[i],), np.eye(3)[i]) for i in range(3))
        yield Motion("ball", motion.coordinates[3:]) if motion.kind == "free" else motion


def _narrowed(leader: Coordinate, function: Function, follower: Coordinate) -> Coordinate:
    """The leader, clamped to the stretch around its default that keeps its follower in range."""
    lower, upper = (leader.lower, leader.upper) if leader.clamped else (-math.inf, math.inf)

    def legal(x: Floats) -> np.ndarray:
        return (follower.lower <= (value := function(x))) & (value <= follower.upper)

    def edge(path: Floats, otherwise: float) -> float:
        """The last legal value before the first that is not."""
        for _ in range(_REFINEMENTS):
            if n := legal(path).argmin():
                path = np.linspace(path[n - 1], path[n], _SAMPLES)
        return otherwise if legal(path).all() else float(path[0])

    low, high = math.inf, -math.inf
    if function.line and function.line[0]:
        slope, intercept = function.line
        low, high = sorted((end - intercept) / slope for end in (follower.lower, follower.upper))
    else:
        near = np.clip(leader.default + np.array([-_WIDEST_SEARCH, _WIDEST_SEARCH]), lower, upper)
        grid = np.union1d(np.linspace(near[0], near[1], _SAMPLES), np.clip(leader.default, *near))
        if len(inside := grid[legal(grid)]):
            home = inside[np.abs(inside - leader.default).argmin()]
            low, high = edge(grid[grid <= home][::-1], -np.inf), edge(grid[grid >= home], np.inf)
    if max(low, lower) > min(high, upper):
        raise LimbworkError(
            f"'{follower.name}' follows '{leader.name}', and no value keeps both inside their "
            "ranges; widen a range or unclamp one of them"
        )
    if low <= lower and high >= upper:
        return leader
    return replace(leader, lower=max(low, lower), upper=min(high, upper), clamped=True)
