"""The lengths of muscles' and ligaments' paths in a model's default pose."""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import unknown_name
from limbwork.formats import Element, ElementError
from limbwork.formats.models import (
    Frames,
    components,
    flag_of,
    label,
    name_of,
    numbers_of,
    offset_pose,
    read_function,
    socket_path,
    text_of,
)
from limbwork.kinematics import body_poses
from limbwork.model import Coordinate, Model
from limbwork.scaling._geometry import location_tag
from limbwork.scaling._measure import rest_pose
from limbwork.scaling._wrapping import Contact, round_cylinder, round_ellipsoid

_PASSES = 8  # over several wrap objects, each of which moves the others' ends
_RANGE_SLACK = 1e-5


class _Piece(NamedTuple):
    """(points, 3) in the world: one path point with its number, or a stretch on a wrap object."""

    points: Floats
    origin: int | Element


class PathRuler:
    """Measures the GeometryPath elements of a Model element, as it stands when this is made."""

    def __init__(self, element: Element, model: Model) -> None:
        q = rest_pose(model)
        self._frames = Frames(element)
        self._poses: dict[str | None, Floats] = {None: np.eye(4)}
        self._poses.update(zip(model.body_names, body_poses(model, q), strict=True))
        self._coordinates = {
            x.name: (x, value) for x, value in zip(model.coordinates, q, strict=True)
        }
        sets = components(element, "WrapObjectSet")
        self._wraps = {name_of(x): x for each in sets for x in each.iterfind("objects/*")}

    def measure(self, path: Element) -> tuple[float, bool]:
        """Metres, and whether OpenSim's may differ.

        It may where the path meets an ellipsoid or a torus, which both approximate, or two objects:
        OpenSim 4.6 then adds up straight stretches of its first pass and arcs of its last.
        """
        listed = enumerate(path.iterfind("PathPointSet/objects/*"), start=1)
        pieces = [
            _Piece(self._locate(x)[None], number) for number, x in listed if self._is_active(x)
        ]
        wraps = path.findall("PathWrapSet/objects/*")
        for _ in range(_PASSES if len(wraps) > 1 else 1):
            for wrap in wraps:
                pieces = [piece for piece in pieces if piece.origin is not wrap]
                self._insert_contact(wrap, pieces)
        touched = [piece.origin for piece in pieces if not isinstance(piece.origin, int)]
        shapes = {wrap: self._shape(wrap).tag for wrap in wraps}
        unknown = set(shapes.values()) - {"WrapCylinder", "WrapSphere", "WrapEllipsoid"}
        rough = bool(unknown) or any(shapes[wrap] == "WrapEllipsoid" for wrap in touched)
        return _length(*(piece.points for piece in pieces)), rough or len(touched) > 1

    def _pose(self, frame: Element) -> Floats:
        body, pose = self._frames.place(frame)
        return self._poses[body] @ pose

    def _coordinate(self, point: Element, socket: str) -> tuple[Coordinate, float] | None:
        read = text_of if text_of(point, "body") else socket_path  # before and since OpenSim 4
        name = read(point, socket).rpartition("/")[2]
        if name and name not in self._coordinates:
            raise ElementError(point, unknown_name("coordinate", name, self._coordinates))
        return self._coordinates.get(name)

    def _is_active(self, point: Element) -> bool:
        if point.tag != "ConditionalPathPoint":
            return True
        found, (low, high) = self._coordinate(point, "coordinate"), numbers_of(point, "range", 0, 0)
        return found is not None and low - _RANGE_SLACK <= found[1] <= high + _RANGE_SLACK

    def _locate(self, point: Element) -> Floats:
        location = numbers_of(point, "location", 0, 0, 0)
        for i, axis in enumerate("xyz") if point.tag == "MovingPathPoint" else ():
            function = read_function(point, location_tag(point, axis))
            found = self._coordinate(point, f"{axis}_coordinate")
            value = np.clip(found[1], found[0].lower, found[0].upper) if found else 0.0
            location[i] = function(value) if function else 0.0
        pose = self._pose(self._frames.target(point, "parent_frame"))
        return pose[:3, :3] @ location + pose[:3, 3]

    def _shape(self, wrap: Element) -> Element:
        if (name := text_of(wrap, "wrap_object")) not in self._wraps:
            raise ElementError(wrap, unknown_name("wrap object", name, self._wraps))
        return self._wraps[name]

    def _insert_contact(self, wrap: Element, pieces: list[_Piece]) -> None:
        """Wrap the first stretch that the object blocks, or else the one that grows least."""
        shape = self._shape(wrap)
        first, last = numbers_of(wrap, "range", -1, -1)
        last = np.inf if last < 1 else last
        inside = [
            i
            for i, x in enumerate(pieces)
            if isinstance(x.origin, int) and first <= x.origin <= last
        ]
        if not inside or not flag_of(shape, "active", True):
            return
        holder = next(shape.iterancestors("WrapObjectSet")).getparent()
        pose = self._pose(holder) @ offset_pose(shape, "translation", "xyz_body_rotation")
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


def _contact(shape: Element, start: Floats, end: Floats) -> Contact | None:
    quadrant = text_of(shape, "quadrant").lower()
    side = np.array([quadrant.lstrip("+-") == x for x in "xyz"]) * (
        -1.0 if "-" in quadrant else 1.0
    )
    radius = float(numbers_of(shape, "radius", 0)[0])
    radii = numbers_of(shape, "dimensions", radius, radius, radius)
    if shape.tag not in ("WrapCylinder", "WrapSphere", "WrapEllipsoid"):
        return None
    if radii.min() <= 0:
        raise ElementError(shape, f"{label(shape)} has no size; give it one")
    if shape.tag == "WrapCylinder":
        return round_cylinder(start, end, radius, float(numbers_of(shape, "length", 1)[0]), side)
    return round_ellipsoid(start, end, radii, side)


def _length(*points: Floats) -> float:
    chain = np.vstack([np.zeros((0, 3)), *points])
    return float(np.linalg.norm(np.diff(chain, axis=0), axis=1).sum())
