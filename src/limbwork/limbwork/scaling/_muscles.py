"""Muscles and ligaments, whose rest lengths grow with their paths in the default pose."""

import contextlib
import re
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import FileError, unknown_name
from limbwork.formats.models import Component, Frames
from limbwork.kinematics import body_poses
from limbwork.model import Coordinate, Model
from limbwork.scaling._document import multiply
from limbwork.scaling._geometry import location_tag
from limbwork.scaling._measure import rest_pose
from limbwork.scaling._wrapping import Contact, round_cylinder, round_ellipsoid

_PASSES = 8  # over several wrap objects, each of which moves the others' ends
_RANGE_SLACK = 1e-5
_SHAPES = {"WrapCylinder", "WrapSphere", "WrapEllipsoid"}
_REST_LENGTHS = ("optimal_fiber_length", "tendon_slack_length", "resting_length", "slack_length")
# What holds points or sizes of its own, which OpenSim doesn't scale either.
_SIZED = re.compile(
    r"Contact(Sphere|HalfSpace|Mesh|Cylinder|Ellipsoid|Torus)|Point(ToPoint|Actuator)"
    r"|(Point|PointOnLine|ConstantDistance)Constraint|FunctionBasedPath|Scholz|Wrap\w+Obst"
)


class _Piece(NamedTuple):
    """(points, 3) in the world: one path point with its number, or a stretch on a wrap object."""

    points: Floats
    origin: int | Component


class PathLength(NamedTuple):
    """Metres in the default pose; ``rough`` if OpenSim's may differ."""

    length: float
    rough: bool


def measure_paths(element: Component, model: Model) -> dict[Component, PathLength]:
    """The length of the path of each force in a Model element, where it can be measured."""
    lengths: dict[Component, PathLength] = {}
    if paths := list(element.components("GeometryPath")):
        ruler = _PathRuler(element, model)
        for path in paths:
            force = next(each for each in path.iterancestors() if each.tag[0].isupper())
            with contextlib.suppress(FileError):  # it is reported as not scaled
                lengths[force] = ruler.measure(path)
    return lengths


def scale_rest_lengths(
    element: Component, before: dict[Component, PathLength], after: dict[Component, PathLength]
) -> list[str]:
    """Multiply each force's rest lengths by its path's growth, and return what stays as it is."""
    left, rough = [], []
    holders = dict.fromkeys(each.getparent() for each in element.components(*_REST_LENGTHS))
    for force in {**holders, **before}:
        tags = [tag for tag in _REST_LENGTHS if force.text_of(tag)]
        measured = force in before and force in after and before[force].length > 0
        if not measured or ("Muscle" in force.tag and len(tags) < 2):
            left.append(f"the rest lengths of {force.label}")
            continue
        for tag in tags:
            multiply(force, tag, after[force].length / before[force].length, 0)
        if tags and (before[force].rough or after[force].rough):
            rough.append(force.name)
    if rough:
        message = (
            "these paths wrap over an ellipsoid, a torus or two objects, so their rest lengths may "
            f"differ from those that OpenSim gives by a percent or two: {', '.join(rough)}"
        )
        warn("wrapped-lengths", message, forces=rough)
    kinds = {each.tag for each in element.iter("*")}
    sized = [kind for kind in kinds if _SIZED.match(kind) and "Set" not in kind]
    return left + ([each.label for each in element.components(*sized)] if sized else [])


class _PathRuler:
    """Measures the GeometryPath elements of a Model element, as it stands when this is made."""

    def __init__(self, element: Component, model: Model) -> None:
        q = rest_pose(model)
        self._frames = Frames(element)
        self._poses: dict[str | None, Floats] = {None: np.eye(4)}
        self._poses.update(zip(model.body_names, body_poses(model, q), strict=True))
        self._coordinates = {x.name: (x, at) for x, at in zip(model.coordinates, q, strict=True)}
        sets = element.components("WrapObjectSet")
        self._wraps = {x.name: x for each in sets for x in each.iterfind("objects/*")}

    def measure(self, path: Component) -> PathLength:
        """Metres, and whether OpenSim's may differ.

        It may where the path meets an ellipsoid or a torus, which both approximate, or two objects:
        OpenSim 4.6 then adds up straight stretches of its first pass and arcs of its last.
        """
        listed = enumerate(path.iterfind("PathPointSet/objects/*"), start=1)
        pieces = [_Piece(self._locate(x)[None], i) for i, x in listed if self._is_active(x)]
        wraps = path.findall("PathWrapSet/objects/*")
        for _ in range(_PASSES if len(wraps) > 1 else 1):
            for wrap in wraps:
                pieces = [piece for piece in pieces if piece.origin is not wrap]
                self._insert_contact(wrap, pieces)
        touched = [piece.origin for piece in pieces if not isinstance(piece.origin, int)]
        shapes = {wrap: self._shape(wrap).tag for wrap in wraps}
        unknown = set(shapes.values()) - _SHAPES
        rough = bool(unknown) or any(shapes[wrap] == "WrapEllipsoid" for wrap in touched)
        return PathLength(_length(*(piece.points for piece in pieces)), rough or len(touched) > 1)

    def _pose(self, frame: Component) -> Floats:
        body, pose = self._frames.place(frame)
        return self._poses[body] @ pose

    def _coordinate(self, point: Component, socket: str) -> tuple[Coordinate, float] | None:
        read = point.text_of if point.text_of("body") else point.socket  # before 4.0, and since
        name = read(socket).rpartition("/")[2]
        if name and name not in self._coordinates:
            raise point.error(unknown_name("coordinate", name, self._coordinates))
        return self._coordinates.get(name)

    def _is_active(self, point: Component) -> bool:
        if point.tag != "ConditionalPathPoint":
            return True
        found, (low, high) = self._coordinate(point, "coordinate"), point.numbers("range", 0, 0)
        return found is not None and low - _RANGE_SLACK <= found[1] <= high + _RANGE_SLACK

    def _locate(self, point: Component) -> Floats:
        location = point.numbers("location", 0, 0, 0)
        for i, axis in enumerate("xyz") if point.tag == "MovingPathPoint" else ():
            function = point.function(location_tag(point, axis))
            found = self._coordinate(point, f"{axis}_coordinate")
            value = np.clip(found[1], found[0].lower, found[0].upper) if found else 0.0
            location[i] = function(value) if function else 0.0
        pose = self._pose(self._frames.target(point, "parent_frame"))
        return pose[:3, :3] @ location + pose[:3, 3]

    def _shape(self, wrap: Component) -> Component:
        if (name := wrap.text_of("wrap_object")) not in self._wraps:
            raise wrap.error(unknown_name("wrap object", name, self._wraps))
        return self._wraps[name]

    def _insert_contact(self, wrap: Component, pieces: list[_Piece]) -> None:
        """Wrap the first stretch that the object blocks, or else the one that grows least."""
        shape = self._shape(wrap)
        first, last = wrap.numbers("range", -1, -1)
        last = np.inf if last < 1 else last
        numbers = {i: x.origin for i, x in enumerate(pieces) if isinstance(x.origin, int)}
        inside = [i for i, number in numbers.items() if first <= number <= last]
        if not inside or not shape.flag("active", True):
            return
        holder = next(shape.iterancestors("WrapObjectSet")).getparent()
        pose = self._pose(holder) @ shape.offset("translation", "xyz_body_rotation")
        axes, origin, options = pose[:3, :3], pose[:3, 3], []
        for i in range(inside[0], inside[-1]):
            start, end = pieces[i].points[-1], pieces[i + 1].points[0]
            if contact := _contact(shape, (start - origin) @ axes, (end - origin) @ axes):
                points = contact.points @ axes.T + origin
                detour = _length(start, points, end) - _length(start, end)
                options.append((-np.inf if contact.blocked else detour, i, points))
        if options:
            _, i, points = min(options, key=lambda option: option[:2])
            pieces.insert(i + 1, _Piece(points, wrap))


def _contact(shape: Component, start: Floats, end: Floats) -> Contact | None:
    quadrant = shape.text_of("quadrant").lower()
    sign = -1.0 if "-" in quadrant else 1.0
    side = sign * np.array([quadrant.lstrip("+-") == x for x in "xyz"])
    radius = shape.number("radius", 0)
    radii = shape.numbers("dimensions", radius, radius, radius)
    if shape.tag not in _SHAPES:
        return None
    if radii.min() <= 0:
        raise shape.refusal("has no size; give it one")
    if shape.tag == "WrapCylinder":
        return round_cylinder(start, end, radius, shape.number("length", 1), side)
    return round_ellipsoid(start, end, radii, side)


def _length(*points: Floats) -> float:
    chain = np.vstack([np.zeros((0, 3)), *points])
    return float(np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())
