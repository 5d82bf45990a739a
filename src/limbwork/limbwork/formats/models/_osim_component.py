"""The objects in an osim file, their functions, and the frames that their sockets point at."""

from collections.abc import Iterable, Iterator

import numpy as np
from transforms3d.euler import euler2mat

from limbwork._core import MAX_NESTING, Floats
from limbwork.errors import FileError, LimbworkError, unknown_name
from limbwork.formats._xml import Element
from limbwork.model import Frame, Function, rigid_pose

# Where files from before OpenSim 4 name a socket's body.
_OLD_SOCKETS = ("body", "parent_body")
# OpenSim reads the two older names of its spline as a SimmSpline, though that is not natural.
_SPLINES = ("SimmSpline", "NaturalCubicSpline", "natCubicSpline")
_FUNCTION_KEYS = {
    "LinearFunction": ("coefficients",),
    "PolynomialFunction": ("coefficients",),
    "Constant": ("value",),
    "MultiplierFunction": ("function", "scale"),
    **dict.fromkeys(("PiecewiseLinearFunction", *_SPLINES), ("x", "y")),
}

Place = tuple[str | None, Floats]  # a body, or None for the ground, and a pose in it

_FRAME_TAGS = ("Ground", "Body", "PhysicalOffsetFrame", "StationDefinedFrame")


class Component(Element):
    """An element of an osim file, in any of OpenSim's layouts."""

    @property
    def version(self) -> int:
        """The layout of its file, such as 40000 for OpenSim 4.0; 0 if that is not stated."""
        stated = self.getroottree().getroot().get("Version", "").strip()[:20]
        return int(stated) if stated.isdecimal() else 0

    def components(self, *tags: str) -> Iterator["Component"]:
        """Its objects of these classes, wherever they sit, but for those in ``<defaults>``."""
        return (x for x in self.iter(*tags) if next(x.iterancestors("defaults"), None) is None)

    def is_on(self, tag: str) -> bool:
        """Whether a force or constraint acts, by ``tag`` or by the older ``isDisabled``."""
        return self.flag(tag, True) and not self.flag("isDisabled")

    def socket(self, name: str) -> str:
        """What a socket names, in any of the four ways that OpenSim has written one."""
        for tag in (f"socket_{name}", f"socket_{name}_connectee_name", *_OLD_SOCKETS):
            if path := self.text_of(tag):
                return path
        for connector in self.iterfind("connectors/*"):
            if connector.name in (name, name.replace("_frame", "_body")):
                return connector.text_of("connectee_name")
        return ""

    def offset(self, position: str, orientation: str, *, old: bool = False) -> Floats:
        """The pose given by two properties; the angles turn about x, the new y and the new z.

        ``old`` offsets are those that joints held themselves, before there were frames.
        """
        given = [*self.numbers(position, 0, 0, 0), *self.numbers(orientation, 0, 0, 0)]
        *origin, x, y, z = as_upgraded(given) if old else given
        return rigid_pose(euler2mat(x, y, z, "rxyz"), origin)

    def function_element(self, tag: str) -> "Component | None":
        """The function in a property: wrapped in ``<tag>``, or standing alone under that name."""
        for child in self.iterchildren("*"):
            if child.tag == tag:
                return next(child.iterchildren("*"), None)
            if child.name == tag:
                return child
        return None

    def function(self, tag: str) -> Function | None:
        """The function in a property, or None if it has none."""
        if (element := self.function_element(tag)) is None:
            return None
        if element.tag not in _FUNCTION_KEYS:
            raise element.error(unknown_name("function", element.tag, _FUNCTION_KEYS))
        element.check_spelling(*_FUNCTION_KEYS[element.tag])
        try:
            return _build_function(element)
        except FileError:
            raise
        except LimbworkError as error:
            raise element.error(f"{element.tag}: {error}") from None


def as_upgraded(values: Iterable[float]) -> list[float]:
    """Numbers of a file from before OpenSim 4, with the six digits that its upgrade keeps."""
    return [float(f"{value:g}") for value in values]


def _build_function(element: Component) -> Function:
    if element.tag == "LinearFunction":
        return Function.linear(*element.numbers("coefficients", 1, 0))
    if element.tag == "Constant":
        return Function.linear(0.0, element.number("value", 0))
    if element.tag == "PolynomialFunction":
        return Function.polynomial(element.numbers("coefficients"))
    if element.tag == "MultiplierFunction":
        if (inner := element.function("function")) is None:
            raise LimbworkError("it has no function to multiply; give it one")
        return inner.then(Function.linear(element.number("scale", 1)))
    cubic = element.tag in _SPLINES
    return Function.spline(element.numbers("x"), element.numbers("y"), cubic=cubic)


def is_ground(frame: Component) -> bool:
    """Whether this is the ground, which older files list among the bodies."""
    return frame.tag == "Ground" or (frame.tag == "Body" and frame.name == "ground")


class _UnsupportedFrameError(FileError):
    """A frame that OpenSim can place and we can't."""


class Frames:
    """Follows sockets to frames, and frames to the bodies that they are fixed in."""

    def __init__(self, model: Component) -> None:
        frames = list(model.components(*_FRAME_TAGS))
        if not any(map(is_ground, frames)):
            frames.append(model.makeelement("Ground", name="ground"))
        self._by_path: dict[tuple[str, ...], Component] = {}
        self._by_name: dict[str, list[Component]] = {}
        for frame in frames:
            self._by_path.setdefault(_path(frame), frame)
            self._by_name.setdefault(frame.name, []).append(frame)
        self._places: dict[Component, Place] = {}

    def target(self, element: Component, socket: str) -> Component:
        """The frame that a socket of ``element``, such as "parent_frame", is connected to."""
        if not (path := element.socket(socket)):
            raise element.refusal(f"needs a socket_{socket}")
        steps = [] if path.startswith("/") else list(_path(element))
        for step in path.split("/"):
            if step == "..":
                del steps[-1:]
            elif step not in ("", "."):
                steps.append(step)
        if tuple(steps) in self._by_path:
            return self._by_path[tuple(steps)]
        # As OpenSim does with the shorter paths of older files, go by the last name alone.
        name = path.rpartition("/")[2]
        named = self._by_name.get(name, [])
        named = [x for x in named if x.tag in ("Body", "Ground")] or named
        if len(named) == 1:
            return named[0]
        problem = unknown_name("frame", name, self._by_name)
        if named:
            problem = f"{len(named)} frames are named '{name}'; rename them or give the whole path"
        raise element.error(f"{element.label}: {problem}")

    def place(self, frame: Component) -> Place:
        """The body that a frame is fixed in, and its pose there."""
        chain: list[Component] = []
        while frame.tag == "PhysicalOffsetFrame" and frame not in self._places:
            if len(chain) == MAX_NESTING:
                problem = f"its parents form a loop, or nest deeper than {MAX_NESTING}"
                raise frame.error(f"{frame.label}: {problem}; lead them to a body")
            frame.check_spelling("translation", "orientation")
            chain.append(frame)
            frame = self.target(frame, "parent")
        if frame.tag == "StationDefinedFrame":
            problem = f"{frame.label} is not supported; replace it with a PhysicalOffsetFrame"
            raise _UnsupportedFrameError(frame.source, problem, frame.sourceline)
        body = None if is_ground(frame) else frame.name
        body, pose = self._places.get(frame) or (body, np.eye(4))
        for offset in reversed(chain):
            pose = pose @ offset.offset("translation", "orientation")
            self._places[offset] = body, pose
        return body, pose

    def place_of(self, element: Component) -> Place:
        """The `place` of the parent frame of a joint, a marker or a point."""
        return self.place(self.target(element, "parent_frame"))

    def locate(self, point: Component) -> tuple[str | None, Floats]:
        """The body that a marker or a station is fixed in, and its (3,) position there."""
        body, pose = self.place_of(point)
        return body, pose[:3, :3] @ point.numbers("location", 0, 0, 0) + pose[:3, 3]

    def offset_frames(self) -> tuple[Frame, ...]:
        """The offset frames, each under its name or, if that is not its own alone, its path."""
        found = []
        for path, frame in self._by_path.items():
            if frame.tag == "PhysicalOffsetFrame":
                try:
                    place = self.place(frame)
                except _UnsupportedFrameError:
                    continue  # had a joint or a marker needed it, that would have been refused
                unique = len(self._by_name[frame.name]) == 1
                found.append(Frame(frame.name if unique else "/" + "/".join(path), *place))
        return tuple(found)


def _path(element: Component) -> tuple[str, ...]:
    steps = []
    for each in (element, *element.iterancestors()):
        if each.tag == "Model":
            break
        if each.tag.endswith("Set"):
            steps.append(each.tag.lower())
        elif each.tag[0].isupper():
            steps.append(each.name)
    return tuple(reversed(steps))
