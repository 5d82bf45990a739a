"""Couplers, locks, clamps and coordinate tasks, restated as the solver takes them."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.model import Body, Coordinate, Function, Model, Motion, Records, build_tree

_SAMPLES, _BISECTIONS, _WIDEST_SEARCH = 2001, 60, 10.0


class Term(NamedTuple):
    """``weight / 2 * (function(leader) - follower - target)²``; ``task`` names its coordinate."""

    leader: str
    function: Function
    weight: float
    target: float = 0.0
    follower: str | None = None
    task: str | None = None


class Constraints(NamedTuple):
    """A model whose every coordinate is free inside its clamp, and how it gives the user's.

    Attributes:
        model: Exact couplers and locks are folded in, and free joints are slides and a ball.
        sources: For each of the user's coordinates, the one it follows (None if locked), and how.
    """

    model: Model
    terms: tuple[Term, ...]
    sources: tuple[tuple[str | None, Function], ...]


def constrain(model: Model, weights: Mapping[str, float], constraint_weight: float) -> Constraints:
    """Fold in what is exact, and make terms of the rest. ``weights`` are the coordinate tasks'."""
    terms = []
    if math.isfinite(constraint_weight):
        # As in OpenSim's assembler, a lock stays exact only if the coordinate has a task.
        soft = {each.name for each in model.coordinates if each.locked} - weights.keys()
        terms = [
            Term(each.name, Function.linear(), constraint_weight, each.default)
            for each in model.coordinates
            if each.name in soft
        ]
        couplers = model.couplers
        coordinates = [replace(c, locked=False) if c.name in soft else c for c in model.coordinates]
        model = replace(model, coordinates=tuple(coordinates), couplers=())
        for coupler in couplers:
            leader, function = _source(model, coupler.independent)
            follower, held = _source(model, coupler.dependent)
            function = function.then(coupler.function)
            if leader is not None:
                target = 0.0 if follower else float(held(0.0))
                terms.append(Term(leader, function, constraint_weight, target, follower))
            elif follower is not None:
                terms.append(Term(follower, held, constraint_weight, float(function(0.0))))
    sources = tuple(_source(model, name) for name in model.coordinate_names)
    reduced = model.reduced()
    free = {each.name: each for each in reduced.coordinates}
    for each, (leader, function) in zip(model.coordinates, sources, strict=True):
        if leader is not None and weights.get(each.name):
            terms.append(Term(leader, function, weights[each.name], each.default, task=each.name))
        if leader is not None and leader != each.name and each.clamped:
            free[leader] = _narrowed(free[leader], function, each)
    bodies = tuple(replace(body, motions=_without_free(body.motions)) for body in reduced.bodies)
    reduced = replace(reduced, bodies=bodies, coordinates=tuple(free.values()))
    return Constraints(reduced, tuple(terms), sources)


def released(model: Model, names: Collection[str]) -> Model:
    """The model with the clamps of these coordinates taken off."""
    freed = (replace(c, clamped=False) if c.name in names else c for c in model.coordinates)
    return replace(model, coordinates=tuple(freed)) if names else model


def pack_functions(functions: Sequence[Function], *tables: Records) -> Floats:
    """Write the functions into the tables' rows, as `drive` takes them; return their curves."""
    curved = [each for each in functions if each.line is None]
    slides = tuple(Motion("slide", ("x",), function=each) for each in curved)
    tree = build_tree([Body("curves", motions=slides)], [Coordinate("x")], (), ())
    starts = iter(tree.joints["curve"][1:])
    for row, function in zip((row for table in tables for row in table), functions, strict=True):
        row["curve"] = -1 if function.line else next(starts)
        row["slope"], row["intercept"] = function.line or (0.0, 0.0)
    return tree.curves.copy()


def _source(model: Model, name: str) -> tuple[str | None, Function]:
    return model._sources.get(name) or (name, Function.linear())


def _without_free(motions: Sequence[Motion]) -> tuple[Motion, ...]:
    simple = []
    for motion in motions:
        if motion.kind == "free":
            simple += [Motion("slide", (motion.coordinates[i],), np.eye(3)[i]) for i in range(3)]
            motion = Motion("ball", motion.coordinates[3:])
        simple.append(motion)
    return tuple(simple)


def _narrowed(leader: Coordinate, function: Function, follower: Coordinate) -> Coordinate:
    """The leader, clamped to the stretch around its default that keeps its follower in range."""
    lower, upper = (leader.lower, leader.upper) if leader.clamped else (-math.inf, math.inf)

    def legal(x: Floats) -> np.ndarray:
        return (follower.lower <= (value := function(x))) & (value <= follower.upper)

    if function.line and function.line[0]:
        slope, intercept = function.line
        low, high = sorted((end - intercept) / slope for end in (follower.lower, follower.upper))
    else:
        near = np.clip(leader.default + np.array([-_WIDEST_SEARCH, _WIDEST_SEARCH]), lower, upper)
        grid = np.union1d(np.linspace(near[0], near[1], _SAMPLES), np.clip(leader.default, *near))
        inside, outside = grid[legal(grid)], grid[~legal(grid)]
        if not len(inside):
            raise _conflict(leader, follower)
        home = inside[np.abs(inside - leader.default).argmin()]
        ends = []
        for side in (-1.0, 1.0):
            beyond = outside[side * (outside - home) > 0]
            good, bad = home, beyond[np.abs(beyond - home).argmin()] if len(beyond) else home
            for _ in range(_BISECTIONS if len(beyond) else 0):
                middle = np.asarray(0.5 * (good + bad))
                good, bad = (middle, bad) if legal(middle) else (good, middle)
            ends.append(float(good) if len(beyond) else side * math.inf)
        low, high = ends
    if max(low, lower) > min(high, upper):
        raise _conflict(leader, follower)
    if low <= lower and high >= upper:
        return leader
    return replace(leader, lower=max(low, lower), upper=min(high, upper), clamped=True)


def _conflict(leader: Coordinate, follower: Coordinate) -> LimbworkError:
    return LimbworkError(
        f"'{follower.name}' follows '{leader.name}', and no value keeps both inside their ranges; "
        "widen a range or unclamp one of them"
    )
