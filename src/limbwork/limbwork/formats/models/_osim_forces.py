"""An osim file's muscles, paths, wrap objects and actuators.

No fault in these keeps a model from loading, as most of its uses don't need them. The complaint
is kept as the part's ``problem``.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

from limbwork.errors import FileError, unknown_name
from limbwork.formats.models._osim_component import IDENTITY, Component
from limbwork.formats.models._osim_frames import Frames, Place
from limbwork.model import (
    Actuator,
    Coordinate,
    Function,
    Muscle,
    MusclePath,
    PathPoint,
    PathWrap,
    WrapObject,
)

ACTUATORS = tuple(f"{x}Actuator" for x in ("Coordinate", "ActivationCoordinate", "Point", "Torque"))
# Each class of point, under its name and the one that it had before OpenSim 2.
_FIXED = ("PathPoint", "MusclePoint")
_CONDITIONAL = ("ConditionalPathPoint", "MuscleViaPoint")
_MOVING = ("MovingPathPoint", "MovingMusclePoint")
_QUADRANTS = ("all", "x", "y", "z", "-x", "-y", "-z")
_METHODS = ("hybrid", "midpoint", "axial")
_FLAGS = {"true": True, "false": False}


class ForceReader:
    """Reads forces, given what finds the frame that a point is on, and the model's coordinates."""

    def __init__(
        self, place_of: Callable[[Component], Place], coordinates: Iterable[Coordinate]
    ) -> None:
        self._place_of = place_of
        self._coordinates = {each.name: each for each in coordinates}
        self._places: dict[str, Place] = {}

    def muscle(self, element: Component) -> Muscle:
        """A muscle of any class."""
        return Muscle(element.name, element.tag, self.path(element), muscle_parameters(element))

    def path(self, force: Component) -> MusclePath:
        """The path of a muscle, a ligament or a spring."""
        holder = next(force.iterchildren("path"), force)
        paths = (x for x in holder.iterchildren("*") if x.tag.endswith("Path"))
        path = next(paths, force)  # the oldest files keep the points in the force itself
        try:
            if path is not force and path.tag != "GeometryPath":
                raise path.error(f"a {path.tag} is not supported; give it a GeometryPath")
            points = tuple(map(self._point, _members(path, "PathPointSet", "MusclePointSet")))
            if len(points) < 2:
                raise path.error("a path needs two points or more; add them")
            wraps = tuple(map(_path_wrap, _members(path, "PathWrapSet", "MuscleWrapSet")))
        except FileError as error:
            return MusclePath(problem=str(error))
        return MusclePath(points, wraps)

    def actuator(self, element: Component) -> Actuator:
        """One of `ACTUATORS`."""
        try:
            return self._actuator(element)
        except FileError as error:
            return Actuator(element.name, element.tag, problem=str(error))

    def _actuator(self, element: Component) -> Actuator:
        element.check_spelling("optimal_force", "min_control", "max_control")
        low = element.number("min_control", -math.inf, finite=False)
        high = element.number("max_control", math.inf, finite=False)
        common = element.name, element.tag, element.number("optimal_force", 1), low, high
        if element.tag.endswith("CoordinateActuator"):
            if (coordinate := self._coordinate(element, "coordinate")) is None:
                raise element.refusal("needs a coordinate")
            return Actuator(*common, coordinate.name)
        turns = element.tag == "TorqueActuator"
        tag, default = ("axis", (0, 0, 1)) if turns else ("direction", (1, 0, 0))
        direction = element.numbers(tag, *default)
        if not direction.any():
            raise element.refusal("acts along 0 0 0; give it a direction")
        return Actuator(
            *common,
            body=_frame_name(element, "bodyA" if turns else "body"),
            other_body=_frame_name(element, "bodyB") if turns else None,
            point=element.numbers("point", 0, 0, 0),
            point_is_global=element.flag("point_is_global"),
            direction=direction / np.linalg.norm(direction),
            direction_is_global=element.flag(f"{'torque' if turns else 'force'}_is_global", turns),
        )

    def _place(self, point: Component) -> Place:
        socket = point.text_of("socket_parent_frame") or point.text_of("body")
        if not socket or socket.startswith("."):  # it depends on where the point is
            return self._place_of(point)
        if socket not in self._places:
            body, pose = self._place_of(point)
            self._places[socket] = body, IDENTITY if (pose == IDENTITY).all() else pose
        return self._places[socket]

    def _point(self, point: Component) -> PathPoint:
        body, pose = self._place(point)
        if (tag := point.tag) in _MOVING:
            return self._moving_point(point, (body, pose))
        position = point.numbers("location", 0, 0, 0)
        if not any(position.tolist()):  # as when it is misspelt
            point.check_spelling("location")
        if pose is not IDENTITY:
            position = pose[:3, :3] @ position + pose[:3, 3]
        if tag in _FIXED:
            return PathPoint(body, position)
        if tag not in _CONDITIONAL:
            known = _FIXED[0], _CONDITIONAL[0], _MOVING[0]
            raise point.error(unknown_name("kind of point", point.tag, known))
        found = self._coordinate(point, "coordinate") or self._coordinate(point, "coordinates")
        if found is None:  # then OpenSim never takes it
            return PathPoint(body, position, present=(math.inf, math.inf))
        low, high = point.floats("range", 0, 0, finite=False)
        return PathPoint(body, position, found.name, present=(low, high))

    def _moving_point(self, point: Component, place: Place) -> PathPoint:
        found = {self._coordinate(point, f"{axis}_coordinate") for axis in "xyz"}
        if len(found) > 1:
            raise point.refusal("must follow one coordinate along x, y and z; name the same one")
        functions = (point.function(location_tag(point, axis)) for axis in "xyz")
        (body, pose), coordinate = place, found.pop()
        return PathPoint(
            body,
            pose[:3, 3],
            coordinate.name if coordinate else None,
            moves=tuple(each or Function.linear(0.0) for each in functions),
            axes=pose[:3, :3],
            limits=(coordinate.lower, coordinate.upper) if coordinate else None,
        )

    def _coordinate(self, element: Component, socket: str) -> Coordinate | None:
        path = element.text_of(socket)  # before OpenSim 4, and in actuators
        if not path and not element.text_of("body"):
            path = element.socket(socket)
        if (name := path.rpartition("/")[2]) in ("", "Unassigned"):
            return None
        if name not in self._coordinates:
            problem = unknown_name("coordinate", name, self._coordinates)
            raise element.error(f"{element.label}: {problem}")
        return self._coordinates[name]


def muscle_parameters(element: Component) -> dict[str, float]:
    """As `Muscle` has them."""
    parameters, version = _parameters(element), element.version
    if version <= 20301 and "pennation_angle" in parameters:
        parameters["pennation_angle_at_optimal"] = parameters.pop("pennation_angle")
    if version < 30513 and parameters.get("min_control") == 0:
        del parameters["min_control"]  # OpenSim's upgrade leaves this to the class
    return parameters


def location_tag(point: Component, axis: str) -> str:
    """The property with a moving point's function along an axis, which has had two names."""
    old = f"{axis.upper()}Attachment"
    return old if point.function_element(old) is not None else f"{axis}_location"


def read_wrap_objects(model: Component, frames: Frames) -> Iterator[WrapObject]:
    """Those on all of a model's frames."""
    for holder in model.components("WrapObjectSet"):
        for element in holder.iterfind("objects/*"):
            try:
                yield _wrap_object(element, frames.place(holder.getparent()))
            except FileError as error:
                yield WrapObject(element.name, element.tag, problem=str(error))


def _wrap_object(element: Component, place: Place) -> WrapObject:
    if not element.flag("active", True):
        return WrapObject(element.name, element.tag, place[0], active=False)
    element.check_spelling("translation", "xyz_body_rotation", "quadrant", "radius", "length")
    sizes: Mapping[str, Callable[[], Iterable[float]]] = {
        "WrapCylinder": lambda: (element.number("radius", 0), element.number("length", 1)),
        "WrapSphere": lambda: (element.number("radius", 0),),
        "WrapEllipsoid": lambda: element.floats("dimensions", 0, 0, 0),
    }
    if element.tag not in sizes:
        raise element.refusal(f"is not supported; put a {' or '.join(sizes)} in its place")
    if min(size := tuple(sizes[element.tag]())) <= 0:
        raise element.refusal("has no size; give it one")
    quadrant = element.text_of("quadrant").lower().removeprefix("+")
    if (quadrant := "all" if quadrant in ("", "unassigned") else quadrant) not in _QUADRANTS:
        raise element.error(unknown_name("quadrant", quadrant, _QUADRANTS), "quadrant")
    pose = place[1] @ element.offset("translation", "xyz_body_rotation")
    return WrapObject(element.name, element.tag, place[0], pose, size, quadrant)


def _path_wrap(element: Component) -> PathWrap:
    method = element.text_of("method").lower()
    if (method := "hybrid" if method in ("", "unassigned") else method) not in _METHODS:
        raise element.error(unknown_name("method", method, _METHODS), "method")
    first, last = map(int, element.floats("range", -1, -1))
    return PathWrap(element.text_of("wrap_object"), first, last, method)


def _members(owner: Component, *sets: str) -> Iterator[Component]:
    for holder in owner.iterchildren(*sets):
        for objects in holder.iterchildren("objects"):
            yield from objects.iterchildren("*")
        return


def _frame_name(element: Component, tag: str) -> str | None:
    if not (name := element.text_of(tag).rpartition("/")[2]):
        raise element.refusal(f"needs a {tag}")
    return None if name == "ground" else name


def _parameters(element: Component, prefix: str = "") -> dict[str, float]:
    found = {}
    for child in element.iterchildren("*"):
        tag = child.tag
        try:
            found[prefix + tag] = float(child.text)
        except (TypeError, ValueError):
            if tag.endswith("Curve") and not prefix:
                found |= _parameters(child, f"{tag}.")
            elif not tag.endswith("Path") and (text := element.text_of(tag)):
                found[prefix + tag] = _value(text)
    return found


def _value(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return _FLAGS.get(text.lower(), math.nan)
