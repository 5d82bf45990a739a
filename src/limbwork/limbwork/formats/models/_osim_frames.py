"""The frames that an osim file's sockets point at, and the bodies that those are fixed in."""

import functools
from collections.abc import Iterable

import numpy as np

from limbwork._core import MAX_NESTING, Floats
from limbwork.errors import FileError, unknown_name
from limbwork.formats.models._osim_component import IDENTITY, Component
from limbwork.model import Frame, rigid_pose

Place = tuple[str | None, Floats]  # a body, or None for the ground, and a pose in it

_FRAME_TAGS = ("Ground", "Body", "PhysicalOffsetFrame", "StationDefinedFrame")
_CORNERS = ("point_a", "point_b", "point_c", "origin_point")
_MOST_STATION_FRAMES_NESTED = 20


def is_ground(frame: Component) -> bool:
    """Whether this is the ground, which older files list among the bodies."""
    return frame.tag == "Ground" or (frame.tag == "Body" and frame.name == "ground")


def compose(outer: Floats, inner: Floats) -> Floats:
    """The product of two poses. In most, one is `IDENTITY`."""
    if outer is IDENTITY or inner is IDENTITY:
        return inner if outer is IDENTITY else outer
    return outer @ inner


class _Index:
    """Components of one kind, as sockets find them."""

    def __init__(self, kind: str, components: Iterable[Component]) -> None:
        self._kind = kind
        self.by_path: dict[tuple[str, ...], Component] = {}
        self.by_name: dict[str, list[Component]] = {}
        self._paths: dict[Component, tuple[str, ...]] = {}
        self._targets: dict[str, Component] = {}  # by the paths that start at the model
        for each in components:
            self.by_path.setdefault(self._path(each), each)
            self.by_name.setdefault(each.name, []).append(each)

    def target(self, element: Component, socket: str) -> Component:
        if not (path := element.socket(socket)):
            raise element.refusal(f"needs a socket_{socket}")
        if "/" not in path and len(named := self.by_name.get(path, [])) == 1:
            return named[0]
        if not path.startswith("/"):
            return self._follow(element, path, list(self._path(element)))
        if path not in self._targets:
            self._targets[path] = self._follow(element, path, [])
        return self._targets[path]

    def _path(self, element: Component | None) -> tuple[str, ...]:
        if element is None or (tag := element.tag) == "Model":
            return ()
        if (path := self._paths.get(element)) is None:
            path = self._path(element.getparent())
            if tag.endswith("Set"):
                path += (tag.lower(),)
            elif tag[0].isupper():
                path += (element.name,)
            self._paths[element] = path
        return path

    def _follow(self, element: Component, path: str, steps: list[str]) -> Component:
        for step in path.split("/"):
            if step == "..":
                del steps[-1:]
            elif step not in ("", "."):
                steps.append(step)
        if tuple(steps) in self.by_path:
            return self.by_path[tuple(steps)]
        # As OpenSim does with the shorter paths of older files, go by the last name alone.
        name = path.rpartition("/")[2]
        named = self.by_name.get(name, [])
        named = [x for x in named if x.tag in ("Body", "Ground")] or named
        if len(named) == 1:
            return named[0]
        problem = unknown_name(self._kind, name, self.by_name)
        if named:
            problem = f"several {self._kind}s are named '{name}'; rename them or give the path"
        raise element.error(f"{element.label}: {problem}")


class Frames:
    """Follows sockets to frames, and frames to the bodies that they are fixed in."""

    def __init__(self, model: Component) -> None:
        frames = list(model.components(*_FRAME_TAGS))
        if not any(map(is_ground, frames)):
            frames.append(model.makeelement("Ground", name="ground"))
        self._model, self._frames = model, _Index("frame", frames)
        self._places: dict[Component, Place] = {}

    def target(self, element: Component, socket: str) -> Component:
        """The frame that a socket of ``element``, such as "parent_frame", is connected to."""
        return self._frames.target(element, socket)

    def place(self, frame: Component, depth: int = 0) -> Place:
        """The body that a frame is fixed in, and its pose there."""
        chain: list[Component] = []
        while frame.tag == "PhysicalOffsetFrame" and frame not in self._places:
            if len(chain) == MAX_NESTING:
                raise _loop(frame, MAX_NESTING)
            frame.check_spelling("translation", "orientation")
            chain.append(frame)
            frame = self.target(frame, "parent")
        if frame.tag == "StationDefinedFrame" and frame not in self._places:
            self._places[frame] = self._between_stations(frame, depth + 1)
        body = None if is_ground(frame) else frame.name
        body, pose = self._places.get(frame) or (body, IDENTITY)
        for offset in reversed(chain):
            pose = compose(pose, offset.offset("translation", "orientation"))
            self._places[offset] = body, pose
        return body, pose

    def body_of(self, frame: Component) -> str | None:
        """The body of `place`, without working out an offset."""
        for _ in range(MAX_NESTING + 1):
            if frame.tag != "PhysicalOffsetFrame":
                return self.place(frame)[0]
            frame = self.target(frame, "parent")
        raise _loop(frame, MAX_NESTING)

    def place_of(self, element: Component, depth: int = 0) -> Place:
        """The `place` of the parent frame of a joint, a marker or a point."""
        return self.place(self.target(element, "parent_frame"), depth)

    def locate(self, point: Component, depth: int = 0) -> tuple[str | None, Floats]:
        """The body that a marker or a station is fixed in, and its (3,) position there."""
        body, pose = self.place_of(point, depth)
        position = point.numbers("location", 0, 0, 0)
        return body, position if pose is IDENTITY else pose[:3, :3] @ position + pose[:3, 3]

    def offset_frames(self) -> tuple[Frame, ...]:
        """Those that are no body, each under its name or, if others share that, its path."""
        found = []
        for path, frame in self._frames.by_path.items():
            if frame.tag.endswith("Frame"):
                unique = len(self._frames.by_name[frame.name]) == 1
                name = frame.name if unique else "/" + "/".join(path)
                found.append(Frame(name, *self.place(frame)))
        return tuple(found)

    @functools.cached_property
    def _stations(self) -> _Index:
        return _Index("station", self._model.components("Station", "Marker"))

    def _between_stations(self, frame: Component, depth: int) -> Place:
        """One axis runs from a to b, and another is normal to the triangle of a, b and c."""
        if depth > _MOST_STATION_FRAMES_NESTED:
            raise _loop(frame, _MOST_STATION_FRAMES_NESTED)
        frame.check_spelling("ab_axis", "ab_x_ac_axis")
        located = [self.locate(self._stations.target(frame, x), depth) for x in _CORNERS]
        bodies, (a, b, c, origin) = zip(*located, strict=True)
        normal = np.cross(b - a, c - a)
        if len(set(bodies)) > 1 or not normal.any():
            raise frame.refusal("needs stations that are on one body, and form a triangle")
        own = _direction(frame, "ab_axis", "x"), _direction(frame, "ab_x_ac_axis", "y")
        if own[0] @ own[1]:
            raise frame.refusal("has one axis for ab_axis and ab_x_ac_axis; change either")
        seen = (b - a) / np.linalg.norm(b - a), normal / np.linalg.norm(normal)
        rotation = np.transpose([*seen, np.cross(*seen)]) @ np.array([*own, np.cross(*own)])
        return bodies[0], rigid_pose(rotation, origin)


def _direction(frame: Component, tag: str, default: str) -> Floats:
    text = frame.text_of(tag).lower() or default
    if text.removeprefix("+") not in (valid := ("x", "y", "z", "-x", "-y", "-z")):
        raise frame.error(unknown_name(tag, text, valid), tag)
    return np.eye(3)["xyz".index(text[-1])] * (-1 if text[0] == "-" else 1)


def _loop(frame: Component, limit: int) -> FileError:
    problem = f"its parents form a loop, or nest deeper than {limit}"
    return frame.error(f"{frame.label}: {problem}; lead them to a body")
