"""The frames of an OpenSim model, and the sockets that point at them."""

from collections.abc import Iterator

import numpy as np
from transforms3d.euler import euler2mat

from limbwork._core import MAX_NESTING, Floats
from limbwork.errors import unknown_name
from limbwork.formats._model_text import ElementError, check_spelling
from limbwork.formats._xml import Element
from limbwork.formats.models._osim_values import as_upgraded, label, name_of, numbers_of, text_of
from limbwork.model import Frame, rigid_pose

Place = tuple[str | None, Floats]  # a body, or None for the ground, and a pose in it

_FRAME_TAGS = ("Ground", "Body", "PhysicalOffsetFrame", "StationDefinedFrame")
# Where files from before OpenSim 4 name a socket's body.
_OLD_SOCKETS = ("body", "parent_body")


def components(model: Element, *tags: str) -> Iterator[Element]:
    """The model's objects of these classes, wherever they sit, but for its ``<defaults>``."""
    return (x for x in model.iter(*tags) if next(x.iterancestors("defaults"), None) is None)


def offset_pose(element: Element, position: str, orientation: str, *, old: bool = False) -> Floats:
    """The pose given by two properties; the angles turn about x, the new y and the new z.

    ``old`` offsets are those that joints held themselves, before there were frames.
    """
    given = [*numbers_of(element, position, 0, 0, 0), *numbers_of(element, orientation, 0, 0, 0)]
    *origin, x, y, z = as_upgraded(given) if old else given
    return rigid_pose(euler2mat(x, y, z, "rxyz"), origin)


def is_ground(frame: Element) -> bool:
    """Whether this is the ground, which older files list among the bodies."""
    return frame.tag == "Ground" or (frame.tag == "Body" and name_of(frame) == "ground")


class _UnsupportedFrameError(ElementError):
    """A frame that OpenSim can place and we can't."""


class Frames:
    """Follows sockets to frames, and frames to the bodies that they are fixed in."""

    def __init__(self, model: Element) -> None:
        frames = list(components(model, *_FRAME_TAGS))
        if not any(map(is_ground, frames)):
            frames.append(model.makeelement("Ground", name="ground"))
        self._by_path: dict[tuple[str, ...], Element] = {}
        self._by_name: dict[str, list[Element]] = {}
        for frame in frames:
            self._by_path.setdefault(_path(frame), frame)
            self._by_name.setdefault(name_of(frame), []).append(frame)
        self._places: dict[Element, Place] = {}

    def target(self, element: Element, socket: str) -> Element:
        """The frame that a socket of ``element``, such as "parent_frame", is connected to."""
        if not (path := socket_path(element, socket)):
            raise ElementError(element, f"{label(element)} needs a socket_{socket}")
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
        raise ElementError(element, f"{label(element)}: {problem}")

    def place(self, frame: Element) -> Place:
        """The body that a frame is fixed in, and its pose there."""
        chain: list[Element] = []
        while frame.tag == "PhysicalOffsetFrame" and frame not in self._places:
            if len(chain) == MAX_NESTING:
                problem = f"its parents form a loop, or nest deeper than {MAX_NESTING}"
                raise ElementError(frame, f"{label(frame)}: {problem}; lead them to a body")
            check_spelling(frame, ("translation", "orientation"))
            chain.append(frame)
            frame = self.target(frame, "parent")
        if frame.tag == "StationDefinedFrame":
            problem = "is not supported; replace it with a PhysicalOffsetFrame"
            raise _UnsupportedFrameError(frame, f"{label(frame)} {problem}")
        body = None if is_ground(frame) else name_of(frame)
        body, pose = self._places.get(frame) or (body, np.eye(4))
        for offset in reversed(chain):
            pose = pose @ offset_pose(offset, "translation", "orientation")
            self._places[offset] = body, pose
        return body, pose

    def offset_frames(self) -> tuple[Frame, ...]:
        """The offset frames, each under its name or, if that is not its own alone, its path."""
        found = []
        for path, frame in self._by_path.items():
            if frame.tag == "PhysicalOffsetFrame":
                try:
                    place = self.place(frame)
                except _UnsupportedFrameError:
                    continue  # had a joint or a marker needed it, that would have been refused
                unique = len(self._by_name[name_of(frame)]) == 1
                found.append(Frame(name_of(frame) if unique else "/" + "/".join(path), *place))
        return tuple(found)


def _path(element: Element) -> tuple[str, ...]:
    steps = []
    for each in (element, *element.iterancestors()):
        if each.tag == "Model":
            break
        if each.tag.endswith("Set"):
            steps.append(each.tag.lower())
        elif each.tag[0].isupper():
            steps.append(name_of(each))
    return tuple(reversed(steps))


def socket_path(element: Element, socket: str) -> str:
    """What a socket names, in any of the four ways that OpenSim has written one."""
    for tag in (f"socket_{socket}", f"socket_{socket}_connectee_name", *_OLD_SOCKETS):
        if path := text_of(element, tag):
            return path
    for connector in element.iterfind("connectors/*"):
        if name_of(connector) in (socket, socket.replace("_frame", "_body")):
            return text_of(connector, "connectee_name")
    return ""
