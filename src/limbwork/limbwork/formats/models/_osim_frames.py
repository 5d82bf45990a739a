"""The frames of an OpenSim model, and the sockets that point at them."""

import numpy as np

from limbwork._core import MAX_NESTING, Floats
from limbwork.errors import FileError, unknown_name
from limbwork.formats.models._osim_component import Component
from limbwork.model import Frame

Place = tuple[str | None, Floats]  # a body, or None for the ground, and a pose in it

_FRAME_TAGS = ("Ground", "Body", "PhysicalOffsetFrame", "StationDefinedFrame")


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
