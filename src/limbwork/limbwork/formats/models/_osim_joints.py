"""OpenSim's joints, taken apart into slides and turns."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from lxml import etree

from limbwork._core import Floats
from limbwork.errors import unknown_name
from limbwork.formats._complaints import warn_in
from limbwork.formats.models._osim_component import Component
from limbwork.formats.models._osim_frames import Frames, compose
from limbwork.formats.models._osim_gliding import RADII, gliding_motions
from limbwork.model import Coordinate, CoordinateKind, Function, Motion

# What each coordinate does: x, y and z turn, and X, Y and Z slide.
_STANDARD_JOINTS = {
    "WeldJoint": "",
    "PinJoint": "z",
    "SliderJoint": "X",
    "UniversalJoint": "xy",
    "PlanarJoint": "zXY",
    "GimbalJoint": "xyz",
    "BallJoint": "xyz",
    "FreeJoint": "xyzXYZ",
    "EllipsoidJoint": "xyz",
    "ScapulothoracicJoint": "xyzy",
}
_AXES = tuple(f"{kind}{i}" for kind in ("rotation", "translation") for i in (1, 2, 3))
_JOINT_KEYS = (
    *("coordinates", "SpatialTransform", "CoordinateSet", "reverse"),
    *("location", "location_in_parent", "location_in_child"),
    *("orientation", "orientation_in_parent", "orientation_in_child"),
)
_COORDINATE_KEYS = ("default_value", "range", "clamped", "locked", "prescribed")
_LISTED_COORDINATES = etree.XPath("coordinates/Coordinate | CoordinateSet/objects/Coordinate")

_Moves = tuple[list[Motion], dict[str, CoordinateKind]]  # and the kind of each coordinate


class Joint(NamedTuple):
    """A joint between two bodies (None is the ground), with its frame's pose in each."""

    element: Component
    parent: str | None
    in_parent: Floats
    child: str | None
    in_child: Floats
    motions: tuple[Motion, ...]
    coordinates: tuple[Coordinate, ...]

    @property
    def spatial_speeds(self) -> bool:
        """Whether OpenSim's speeds for it are an angular velocity, and not its angles' rates."""
        return self.element.tag in ("BallJoint", "FreeJoint", *RADII)

    @property
    def spatial_angles(self) -> tuple[str, ...]:
        """As for a `Body`."""
        return tuple(x.name for x in self.coordinates[:3]) if self.element.tag in RADII else ()

    def from_child(self) -> "Joint":
        """The same joint, for a tree that reaches its child first."""
        if self.spatial_speeds:
            problem = "leads towards the ground, which is not supported; swap its two frames"
            raise self.element.refusal(problem)
        back, turned = Function.linear(-1.0), self.motions[::-1]
        motions = (replace(x, function=x.function.then(back), drops_coriolis=False) for x in turned)
        ends = self.child, self.in_child, self.parent, self.in_parent
        return Joint(self.element, *ends, tuple(motions), self.coordinates)


def read_joint(element: Component, frames: Frames) -> Joint:
    """A joint in a ``JointSet`` or, as before OpenSim 4, inside its child body."""
    if element.tag not in _STANDARD_JOINTS and element.tag != "CustomJoint":
        known = ", ".join(["CustomJoint", *_STANDARD_JOINTS])
        raise element.refusal(f"is not supported. Supported: {known}")
    element.check_spelling(*_JOINT_KEYS)
    nested = element.getparent().tag == "Joint"
    holder = element.getparent().getparent()
    parent, in_parent = frames.place_of(element)
    child, in_child = frames.place(holder if nested else frames.target(element, "child_frame"))
    in_parent = compose(
        in_parent, element.offset("location_in_parent", "orientation_in_parent", old=True)
    )
    tags = (child_offset_tag(element, x) for x in ("location", "orientation"))
    in_child = compose(in_child, element.offset(*tags, old=True))

    listed = _LISTED_COORDINATES(element)
    read = _custom_motions if element.tag == "CustomJoint" else _standard_motions
    motions, kinds = read(element, [each.name for each in listed])
    settings = {each.name: each for each in listed}
    for name in settings.keys() - kinds.keys():
        problem = f"coordinate '{name}' moves nothing in {element.label}; remove it"
        raise settings[name].error(problem)
    for name in kinds.keys() - settings.keys():
        settings[name] = element.makeelement("Coordinate")
    coordinates = [settings[x].read_once(_coordinate, x, kind) for x, kind in kinds.items()]
    # Slides run along the parent frame's axes, so they come before the turns.
    motions.sort(key=lambda motion: motion.kind == "turn")
    if element.tag in RADII:
        motions = gliding_motions(element, list(kinds))
    if element.flag("reverse"):
        parent, in_parent, child, in_child = child, in_child, parent, in_parent
    return Joint(element, parent, in_parent, child, in_child, tuple(motions), tuple(coordinates))


def child_offset_tag(joint: Component, stem: str) -> str:
    """The tag of an old joint's "location" or "orientation" in its child, which has had two."""
    return stem if joint.find(stem) is not None else f"{stem}_in_child"


def _standard_motions(joint: Component, names: list[str]) -> _Moves:
    motions = []
    kinds: dict[str, CoordinateKind] = {}
    for i, letter in enumerate(_STANDARD_JOINTS[joint.tag]):
        name = names[i] if i < len(names) else f"{joint.name}_coord_{i}"
        if name in kinds:
            raise joint.error(f"two coordinates are named '{name}'; rename one")
        axis = np.eye(3)["xyz".index(letter.lower())]
        motions.append(Motion("turn" if letter.islower() else "slide", (name,), axis))
        kinds[name] = "rotational" if letter.islower() else "translational"
    return motions, kinds


def _custom_motions(joint: Component, names: list[str]) -> _Moves:
    if (transform := joint.find("SpatialTransform")) is None:
        problem = "needs a SpatialTransform; if the file is older than OpenSim 2, save it anew"
        raise joint.refusal(problem)
    transform.check_spelling("TransformAxis")
    axes: dict[str, Component] = {}
    for axis in transform.iterchildren("TransformAxis"):
        if axis.name not in _AXES:
            raise axis.error(unknown_name("TransformAxis", axis.name, _AXES))
        if axes.setdefault(axis.name, axis) is not axis:
            raise axis.error(f"{joint.label} has {axis.name} twice; remove one")

    motions = []
    kinds: dict[str, CoordinateKind] = {}
    for title, axis in sorted(axes.items()):
        driven = tuple(axis.text_of("coordinates").split())
        # Simbody takes the third axis to turn with all that the joint's first coordinate drives.
        # Where that includes the third axis itself, as in most knees, a Coriolis term cancels.
        quirk = title == "rotation3" and any((x,) == driven for x in list(kinds)[:1])
        quirk = quirk and "rotation2" in axes and bool(axes["rotation2"].text_of("coordinates"))
        if len(driven) > 1:
            problem = "takes several coordinates, which is not supported; give it one"
            raise axis.error(f"{title} of {joint.label} {problem}")
        if driven and names and driven[0] not in names:
            raise axis.error(unknown_name("coordinate", driven[0], names))
        motion, kind, doubt = axis.read_once(_read_axis, driven, quirk)
        if doubt:
            about = {"coordinate": driven[0]} if driven else {"axis": title}
            problem = f"{title} of {joint.label} {doubt}"
            warn_in(axis.source, "axis-still", problem, axis.sourceline, **about)
        motions += [motion] if motion else []
        for name in driven:
            kinds[name] = kind or kinds.get(name, "coupled")
    return motions, kinds


def _read_axis(
    axis: Component, driven: tuple[str, ...], quirk: bool
) -> tuple[Motion | None, CoordinateKind | None, str]:
    """What it does, if anything; the kind that it makes its coordinate; and any doubt."""
    axis.check_spelling("coordinates", "axis", "function")
    source, doubt = axis.function_element("function"), ""
    # With no function an axis stays still, but an empty one stands for the coordinate itself.
    slope = len(driven) if source is None and axis.find("function") is not None else 0
    function = axis.function("function") or Function.linear(slope)
    if driven and source is None and not slope:
        doubt = f"has no function, so '{driven[0]}' does not move it"
        doubt += ", as in OpenSim; give it a LinearFunction"
    if not driven and source is not None and list(source.iter("LinearFunction")):
        function, doubt = _without_argument(function)
    turns, direction = axis.name.startswith("rotation"), axis.numbers("axis", 1, 0, 0)
    if not driven and (function.line == (0, 0) or function(0.0) == 0):
        return None, None, doubt
    motion = Motion("turn" if turns else "slide", driven, direction, function, drops_coriolis=quirk)
    plain = source is None or source.tag == "LinearFunction"
    if plain and function.line is not None and abs(function.line[0]) == 1:
        return motion, "rotational" if turns else "translational", doubt
    return motion, None, doubt


def _without_argument(line: Function) -> tuple[Function, str]:
    """Given no coordinate, Simbody takes a line's first coefficient for its constant."""
    slope, intercept = line.line or (0.0, 0.0)
    doubt = f"has no coordinate, so it stays at its slope, {slope:g}, as in OpenSim"
    doubt += "; give it a coordinate or a Constant"
    return Function.linear(0.0, slope), doubt if slope or intercept else ""


def _coordinate(element: Component, name: str, kind: CoordinateKind) -> Coordinate:
    element.check_spelling(*_COORDINATE_KEYS)
    lower, upper = element.floats("range", -10, 10, finite=False)
    clamped, default = element.flag("clamped"), element.number("default_value", 0)
    if not clamped:
        lower, upper = sorted((lower, upper))
    return Coordinate(name, kind, default, lower, upper, clamped, element.flag("locked"))
