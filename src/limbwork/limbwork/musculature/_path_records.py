"""A model's paths as flat, read-only arrays for kernels to walk."""

import weakref
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, as_finite
from limbwork.errors import LimbworkError
from limbwork.kinematics import frame_index
from limbwork.model import (
    Curves,
    Model,
    Muscle,
    PathPoint,
    PathWrap,
    Records,
    WrapObject,
    freeze,
    look_up,
    rigid_pose,
)

CYLINDER, SPHERE, ELLIPSOID = range(3)
HYBRID, MIDPOINT, AXIAL = range(3)

_SHAPES = {
    "WrapCylinder": (CYLINDER, 2),
    "WrapSphere": (SPHERE, 1),
    "WrapEllipsoid": (ELLIPSOID, 3),
}
_METHODS = {"hybrid": HYBRID, "midpoint": MIDPOINT, "axial": AXIAL}
_SIDES = {"all": np.zeros(3)} | {
    sign + axis: (-1 if sign else 1) * np.eye(3)[i]
    for i, axis in enumerate("xyz")
    for sign in ("", "-")
}
_RANGE_SLACK = 1e-5  # OpenSim keeps a conditional point this far beyond its range

# Where the runs of a path's points and wraps start and end.
PATH = np.dtype([(x, "i8") for x in ("point", "point_end", "wrap", "wrap_end")], align=True)
POINT = np.dtype(
    [
        ("joint", "i8"),
        ("body", "i8"),  # past the last body for the world
        ("rule", "i8"),  # a row of `rules`, or -1 for a fixed point
        ("position", "f8", 3),  # in the joint's frame
    ],
    align=True,
)
# What a conditional or moving point goes by: see `PathPoint`. Functions are rows of `curves`.
RULE = np.dtype(
    [
        ("coordinate", "i8"),  # -1 for none
        ("dof", "i8"),
        ("argument", "i8"),
        ("moves", "i8", 3),  # -1 if it does not move
        ("present", "f8", 2),
        ("limits", "f8", 2),
        ("rotation", "f8", (3, 3)),
    ],
    align=True,
)
WRAP = np.dtype(
    [
        ("shape", "i8"),
        ("method", "i8"),
        ("surface", "i8"),  # the same for two wraps over one object
        ("joint", "i8"),
        ("body", "i8"),
        ("first", "i8"),  # rows of `points`
        ("last", "i8"),
        ("alone", "i8"),  # whether its path lists no other, active or not
        ("side", "f8", 3),  # the direction of its quadrant, or zero for all
        ("size", "f8", 3),
        ("rotation", "f8", (3, 3)),
        ("position", "f8", 3),
    ],
    align=True,
)
# A dependent coordinate, as a function of the one at the head of its chain of couplers.
FOLLOWER = np.dtype([(x, "i8") for x in ("dof", "leader", "coordinate", "curve")], align=True)


class Paths(NamedTuple):
    """One array of each kind of record, and the table of their functions."""

    paths: Records
    points: Records
    rules: Records
    wraps: Records | None  # None spares a model with none the compiling of all the shapes
    followers: Records
    curves: Floats


_KNOWN: "weakref.WeakKeyDictionary[Model, Paths]" = weakref.WeakKeyDictionary()


def paths_of(model: Model) -> Paths:
    """The records of a model's muscles, made once. A path that can't be followed is refused."""
    if (paths := _KNOWN.get(model)) is None:
        paths = _KNOWN[model] = flatten(model, model.muscles)
    return paths


def flatten(model: Model, muscles: Iterable[Muscle]) -> Paths:
    """The records of any muscles on a model."""
    builder = _Builder(model)
    for muscle in muscles:
        try:
            builder.add(muscle)
        except LimbworkError as error:
            problem = f"the path of '{muscle.name}' can't be followed: {error}"
            raise LimbworkError(f"{problem}. Or switch that force off") from None
    return builder.paths()


class _Builder:
    """Collects the rows of each array."""

    def __init__(self, model: Model) -> None:
        self._model, self._curves = model, Curves()
        self._paths: list[tuple[int, ...]] = []
        self._points: list[tuple[object, ...]] = []
        self._rules: list[tuple[object, ...]] = []
        self._wraps: list[tuple[object, ...]] = []
        self._places: dict[str | None, tuple[int, int, Floats]] = {}
        # Of two objects with one name, OpenSim takes the first.
        self._objects = {x.name: (i, x) for i, x in reversed([*enumerate(model.wrap_objects)])}
        moving = [(i, x.name) for i, x in enumerate(model.coordinates) if x.dof is not None]
        self._columns = {name: (i, dof) for dof, (i, name) in enumerate(moving)}
        self._bodies: dict[str | None, int] = {x: i for i, x in enumerate(model.body_names)}
        self._bodies[None] = len(model.bodies)
        for frame in model.frames:
            self._bodies[frame.name] = self._bodies[frame.body]

    def add(self, muscle: Muscle) -> None:
        path, point, wrap = muscle.path, len(self._points), len(self._wraps)
        if path.problem or len(path.points) < 2:
            raise LimbworkError(path.problem or "it needs two points or more; add them")
        self._points += map(self._point, path.points)
        for each in path.wraps:
            surface, shape = look_up("wrap object", each.wrap_object, self._objects)
            if max(each.first, each.last) > len(path.points):
                problem = f"its range over '{shape.name}' goes past its {len(path.points)} points"
                raise LimbworkError(f"{problem}; narrow it")
            if shape.active:
                self._add_wrap(each, surface, shape, point, len(path.wraps) == 1)
        self._paths.append((point, len(self._points), wrap, len(self._wraps)))

    def paths(self) -> Paths:
        couplers, followers = {each.dependent: each for each in self._model.couplers}, []
        for name, coupler in couplers.items():
            leader, function = coupler.independent, coupler.function
            while leader in couplers:
                function = couplers[leader].function.then(function)
                leader = couplers[leader].independent
            column, dof = self._columns[leader]
            followers.append((self._columns[name][1], dof, column, self._curves.add(function)))
        paths = Paths(
            np.array(self._paths, PATH),
            np.array(self._points, POINT),
            np.array(self._rules, RULE),
            np.array(self._wraps, WRAP) if self._wraps else None,
            np.array(followers, FOLLOWER),
            self._curves.table(),
        )
        return Paths(*freeze(paths))

    def _place(self, name: str | None) -> tuple[int, int, Floats]:
        """The joint and the body that carry a frame, and its pose in that joint's."""
        if name not in self._places:
            frame = self._model.tree.frames[frame_index(self._model, name)]
            pose = rigid_pose(frame["rotation"], frame["position"])
            self._places[name] = frame["joint"], self._bodies.get(name, self._bodies[None]), pose
        return self._places[name]

    def _point(self, point: PathPoint) -> tuple[object, ...]:
        joint, body, pose = self._place(point.body)
        position = pose[:3, :3] @ as_finite("a point's position", point.position, 3) + pose[:3, 3]
        if point.present is None and not point.moves:
            return joint, body, -1, position
        if len(point.moves) not in (0, 3):
            raise LimbworkError("a moving point takes three functions")
        columns = (-1, 0)
        if point.coordinate is not None:
            columns = look_up("coordinate", point.coordinate, self._columns)
        low, high = point.present or (-np.inf, np.inf)
        axes = np.eye(3) if point.axes is None else as_finite("a point's axes", point.axes, 3, 3)
        functions = self._curves.add(point.argument), [*map(self._curves.add, point.moves)] or -1
        ranges = (low - _RANGE_SLACK, high + _RANGE_SLACK), point.limits or (-np.inf, np.inf)
        self._rules.append((*columns, *functions, *ranges, pose[:3, :3] @ axes))
        return joint, body, len(self._rules) - 1, position

    def _add_wrap(
        self, wrap: PathWrap, surface: int, shape: WrapObject, start: int, alone: bool
    ) -> None:
        if shape.problem:
            raise LimbworkError(shape.problem)
        kind, count = look_up("kind of wrap object", shape.kind, _SHAPES)
        size = as_finite(f"the size of '{shape.name}'", shape.size, count)
        if size.min() <= 0:
            raise LimbworkError(f"'{shape.name}' has no size; give it one")
        joint, body, pose = self._place(shape.body)
        pose = pose @ as_finite(f"the pose of '{shape.name}'", shape.pose, 4, 4)
        last = len(self._points) - 1 if wrap.last < 1 else start + wrap.last - 1
        span = start + max(wrap.first, 1) - 1, last, alone
        what = kind, look_up("method", wrap.method, _METHODS), surface, joint, body
        side = look_up("quadrant", shape.quadrant, _SIDES)
        self._wraps.append((*what, *span, side, np.resize(size, 3), pose[:3, :3], pose[:3, 3]))
