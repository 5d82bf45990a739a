"""What drives a model: muscles with their paths, and ideal actuators.

Any of these that a file states in a way that can't be followed is kept with its ``problem``, and
refused only by what would use it.
"""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import ArrayLike

from limbwork.model._frozen import Frozen
from limbwork.model._functions import Function

# A coordinate as a function of an independent one, or of none if it is held still.
Source = tuple[str | None, Function]


@dataclass(frozen=True, eq=False)
class PathPoint(Frozen):
    """A point that a path runs through.

    Attributes:
        body: A body or frame, or None for the world.
        position: (3,) metres in the body's frame.
        coordinate, argument: A conditional or moving point goes by ``x = argument(coordinate)``,
            or by ``argument(0)`` if it has no coordinate.
        present: The range of x in which a conditional point is on the path.
        moves: A moving point is at ``position + axes @ moves(x)``, with three functions of x.
        limits: A moving point stops where x leaves this range.
    """

    body: str | None
    position: ArrayLike = (0.0, 0.0, 0.0)
    coordinate: str | None = None
    argument: Function = field(default_factory=Function.linear)
    present: tuple[float, float] | None = None
    moves: tuple[Function, ...] = ()
    axes: ArrayLike | None = None
    limits: tuple[float, float] | None = None


@dataclass(frozen=True, eq=False)
class WrapObject(Frozen):
    """A surface that paths slide over.

    Attributes:
        kind: "WrapCylinder", whose axis is z, "WrapSphere" or "WrapEllipsoid".
        body, pose: A body or frame (None is the world), and the (4, 4) pose in it.
        size: Metres: a cylinder's radius and length, a sphere's radius, an ellipsoid's three radii.
        quadrant: The side that paths pass on: "all", or an axis such as "x" or "-y".
        active: Paths pass through one that is not.
    """

    name: str
    kind: str
    body: str | None = None
    pose: ArrayLike = field(default_factory=lambda: np.eye(4))
    size: tuple[float, ...] = ()
    quadrant: str = "all"
    active: bool = True
    problem: str = ""


@dataclass(frozen=True)
class PathWrap(Frozen):
    """A wrap object, by name, on the path between two of its points.

    Attributes:
        first, last: Counted from 1; less than 1 is that end of the path.
        method: How OpenSim chooses the way over an ellipsoid: "hybrid", "midpoint" or "axial".
    """

    wrap_object: str
    first: int = -1
    last: int = -1
    method: str = "hybrid"


@dataclass(frozen=True, eq=False)
class MusclePath(Frozen):
    """A line of action, from origin to insertion."""

    points: tuple[PathPoint, ...] = ()
    wraps: tuple[PathWrap, ...] = ()
    problem: str = ""


class _Parameters(Mapping[str, float]):
    """Read-only, and unlike a mapping proxy it can be pickled."""

    def __init__(self, values: Mapping[str, float]) -> None:
        self._values = dict(values)

    def __getitem__(self, key: str) -> float:
        return self._values[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def __repr__(self) -> str:
        return repr(self._values)


@dataclass(frozen=True, eq=False)
class Muscle(Frozen):
    """A muscle with its tendon.

    Attributes:
        kind: Its class in OpenSim, such as "Thelen2003Muscle".
        parameters: The numbers and flags that the file states, and no defaults, by OpenSim's names:
            "max_isometric_force", or for a curve's "ActiveForceLengthCurve.minimum_value". What
            is neither a number nor a flag is NaN.
    """

    name: str
    kind: str
    path: MusclePath
    parameters: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        vars(self)["parameters"] = _Parameters(self.parameters)


@dataclass(frozen=True, eq=False)
class Actuator(Frozen):
    """An ideal force or torque, of ``optimal_force`` (N or N·m) times its control.

    Attributes:
        kind: "CoordinateActuator", "ActivationCoordinateActuator", "PointActuator" or
            "TorqueActuator".
        coordinate, function: The first two act along ``function(coordinate)``, which is the
            coordinate itself except in `Model.reduced`. There, a locked one is None.
        body: The body or frame that the other two act on; None is the world.
        other_body: Takes a torque's reaction.
        point: (3,) metres, where a force acts: in ``body``, unless ``point_is_global``.
        direction: (3,) of the force or torque, of unit length: in the axes of ``body``, unless
            ``direction_is_global``.
    """

    name: str
    kind: str = "CoordinateActuator"
    optimal_force: float = 1.0
    min_control: float = -math.inf
    max_control: float = math.inf
    coordinate: str | None = None
    function: Function = field(default_factory=Function.linear)
    body: str | None = None
    other_body: str | None = None
    point: ArrayLike = (0.0, 0.0, 0.0)
    point_is_global: bool = False
    direction: ArrayLike = (1.0, 0.0, 0.0)
    direction_is_global: bool = False
    problem: str = ""


def with_points(muscle: Muscle, change: Callable[[PathPoint], PathPoint]) -> Muscle:
    """The muscle with each of its points changed; itself, if none is."""
    points = tuple(map(change, muscle.path.points))
    if points == muscle.path.points:
        return muscle
    return replace(muscle, path=replace(muscle.path, points=points))


def fold_muscle(muscle: Muscle, sources: Mapping[str, Source]) -> Muscle:
    """The muscle in terms of independent coordinates."""

    def fold(point: PathPoint) -> PathPoint:
        if point.coordinate is None or point.coordinate not in sources:
            return point
        leader, function = sources[point.coordinate]
        return replace(point, coordinate=leader, argument=function.then(point.argument))

    return with_points(muscle, fold)


def fold_actuator(actuator: Actuator, sources: Mapping[str, Source]) -> Actuator:
    """The actuator in terms of independent coordinates."""
    if actuator.coordinate is None or actuator.coordinate not in sources:
        return actuator
    leader, function = sources[actuator.coordinate]
    return replace(actuator, coordinate=leader, function=function.then(actuator.function))
