"""OpenSim's joints, taken apart into slides and turns."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from limbwork._core import Floats
from limbwork.errors import unknown_name
from limbwork.formats._model_text import ElementError, check_spelling
from limbwork.formats._xml import Element
from limbwork.formats.models._osim_frames import Frames, offset_pose
from limbwork.formats.models._osim_values import (
    flag_of,
    function_element,
    label,
    name_of,
    numbers_of,
    read_function,
    text_of,
)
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
}
_AXES = tuple(f"{kind}{i}" for kind in ("rotation", "translation") for i in (1, 2, 3))
_JOINT_KEYS = (
    *("coordinates", "SpatialTransform", "CoordinateSet", "reverse"),
    *("location", "location_in_parent", "location_in_child"),
    *("orientation", "orientation_in_parent", "orientation_in_child"),
)
_COORDINATE_KEYS = ("default_value", "range", "clamped", "locked", "prescribed")


@dataclass(frozen=True, eq=False)
class Joint:
    """A joint between two bodies (None is the ground), with its frame's pose in each."""

    element: Element
    parent: str | None
    in_parent: Floats
    child: str | None
    in_child: Floats
    motions: tuple[Motion, ...]
    coordinates: tuple[Coordinate, ...]

    @property
    def spatial_speeds(self) -> bool:
        """Whether OpenSim's speeds for it are an angular velocity, and not its angles' rates."""
        return self.element.tag in ("BallJoint", "FreeJoint")

    def from_child(self) -> "Joint":
        """The same joint, for a tree that reaches its child first."""
        if self.spatial_speeds:
            problem = "leads towards the ground, which is not supported; swap its two frames"
            raise ElementError(self.element, f"{label(self.element)} {problem}")
        back = Function.linear(-1.0)
        motions = (
            replace(each, function=each.function.then(back), drops_coriolis=False)
            for each in self.motions[::-1]
        )
        return replace(self.swapped(), motions=tuple(motions))

    def swapped(self) -> "Joint":
        """The joint with its parent and child exchanged."""
        return replace(
            self,
            parent=self.child,
            in_parent=self.in_child,
            child=self.parent,
            in_child=self.in_parent,
        )


def read_joint(element: Element, frames: Frames) -> Joint:
    """A joint in a ``JointSet`` or, as before OpenSim 4, inside its child body."""
    if element.tag not in _STANDARD_JOINTS and element.tag != "CustomJoint":
        kinds = ", ".join(["CustomJoint", *_STANDARD_JOINTS])
        raise ElementError(element, f"{label(element)} is not supported. Supported: {kinds}")
    check_spelling(element, _JOINT_KEYS)
    nested = element.getparent().tag == "Joint"
    holder = element.getparent().getparent()
    parent, in_parent = frames.place(frames.target(element, "parent_frame"))
    child, in_child = frames.place(holder if nested else frames.target(element, "child_frame"))
    in_parent = in_parent @ offset_pose(
        element, "location_in_parent", "orientation_in_parent", old=True
    )
    suffix = "" if nested else "_in_child"
    in_child = in_child @ offset_pose(
        element, f"location{suffix}", f"orientation{suffix}", old=True
    )

    listed = element.xpath("coordinates/Coordinate | CoordinateSet/objects/Coordinate")
    read = _custom_motions if element.tag == "CustomJoint" else _standard_motions
    motions, kinds_by_name = read(element, [name_of(each) for each in listed])
    settings = {name_of(each): each for each in listed}
    for name in settings.keys() - kinds_by_name.keys():
        problem = f"coordinate '{name}' moves nothing in {label(element)}; remove it"
        raise ElementError(settings[name], problem)
    blank = element.makeelement("Coordinate")
    coordinates = (
        _coordinate(x, kind, settings.get(x, blank)) for x, kind in kinds_by_name.items()
    )
    # Slides run along the parent frame's axes, so they come before the turns.
    motions.sort(key=lambda motion: motion.kind == "turn")
    joint = Joint(element, parent, in_parent, child, in_child, tuple(motions), tuple(coordinates))
    return joint.swapped() if flag_of(element, "reverse") else joint


def _standard_motions(
    joint: Element, names: list[str]
) -> tuple[list[Motion], dict[str, CoordinateKind]]:
    motions = []
    kinds: dict[str, CoordinateKind] = {}
    for i, letter in enumerate(_STANDARD_JOINTS[joint.tag]):
        name = names[i] if i < len(names) else f"{name_of(joint)}_coord_{i}"
        if name in kinds:
            raise ElementError(joint, f"two coordinates are named '{name}'; rename one")
        axis = np.eye(3)["xyz".index(letter.lower())]
        motions.append(Motion("turn" if letter.islower() else "slide", (name,), axis))
        kinds[name] = "rotational" if letter.islower() else "translational"
    return motions, kinds


def _custom_motions(
    joint: Element, names: list[str]
) -> tuple[list[Motion], dict[str, CoordinateKind]]:
    if (transform := joint.find("SpatialTransform")) is None:
        problem = "needs a SpatialTransform; if the file is older than OpenSim 2, save it anew"
        raise ElementError(joint, f"{label(joint)} {problem}")
    check_spelling(transform, ("TransformAxis",))
    axes: dict[str, Element] = {}
    for axis in transform.iterchildren("TransformAxis"):
        if name_of(axis) not in _AXES:
            raise ElementError(axis, unknown_name("TransformAxis", name_of(axis), _AXES))
        if axes.setdefault(name_of(axis), axis) is not axis:
            raise ElementError(axis, f"{label(joint)} has {name_of(axis)} twice; remove one")

    motions = []
    kinds: dict[str, CoordinateKind] = {}
    for title, axis in sorted(axes.items()):
        check_spelling(axis, ("coordinates", "axis", "function"))
        driven = text_of(axis, "coordinates").split()
        if len(driven) > 1:
            problem = "takes several coordinates, which is not supported; give it one"
            raise ElementError(axis, f"{title} of {label(joint)} {problem}")
        if driven and names and driven[0] not in names:
            raise ElementError(axis, unknown_name("coordinate", driven[0], names))
        source = function_element(axis, "function")
        function = read_function(axis, "function") or Function.linear(float(len(driven)))
        turns, direction = title.startswith("rotation"), numbers_of(axis, "axis", 1, 0, 0)
        # Simbody takes the third axis to turn with all that the joint's first coordinate drives.
        # Where that includes the third axis itself, as in most knees, a Coriolis term cancels.
        quirk = title == "rotation3" and any([x] == driven for x in list(kinds)[:1])
        quirk = quirk and "rotation2" in axes and bool(text_of(axes["rotation2"], "coordinates"))
        if driven or function(0.0) != 0:
            kind: Literal["turn", "slide"] = "turn" if turns else "slide"
            motions.append(Motion(kind, tuple(driven), direction, function, drops_coriolis=quirk))
        for name in driven:
            kinds.setdefault(name, "coupled")
            plain = source is None or source.tag == "LinearFunction"
            if plain and function.line is not None and abs(function.line[0]) == 1:
                kinds[name] = "rotational" if turns else "translational"
    return motions, kinds


def _coordinate(name: str, kind: CoordinateKind, element: Element) -> Coordinate:
    check_spelling(element, _COORDINATE_KEYS)
    if flag_of(element, "prescribed"):
        problem = "is prescribed, which is not supported; lock it, or set prescribed to false"
        raise ElementError(element, f"{label(element)} {problem}")
    lower, upper = numbers_of(element, "range", -10, 10, finite=False).tolist()
    clamped = flag_of(element, "clamped")
    if not clamped:
        lower, upper = sorted((lower, upper))
    default = float(numbers_of(element, "default_value", 0)[0])
    return Coordinate(name, kind, default, lower, upper, clamped, flag_of(element, "locked"))
