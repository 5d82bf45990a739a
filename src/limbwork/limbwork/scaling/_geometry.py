"""Stretching what is fixed to the bodies of an OpenSim model, in its XML."""

from collections.abc import Mapping

import numpy as np

from limbwork._core import Floats
from limbwork.formats import Element, ElementError
from limbwork.formats.models import (
    Frames,
    components,
    flag_of,
    function_element,
    is_on,
    label,
    name_of,
    numbers_of,
    offset_pose,
    read_function,
    text_of,
)
from limbwork.model import Model
from limbwork.scaling._edit import multiply, multiply_function
from limbwork.scaling._measure import GROUND

_POINTS = ("Marker", "Station", "PathPoint", "ConditionalPathPoint")
_FRAMES = ("Ground", "Body", "PhysicalOffsetFrame")
_ORIGIN = 0, 0, 0


class Stretcher:
    """Multiplies lengths by the factors of the body that each is fixed to."""

    def __init__(self, element: Element, factors: Mapping[str, Floats]) -> None:
        self._element, self._factors, self._frames = element, factors, Frames(element)

    def stretch(self, model: Model) -> list[str]:
        """Change the Model element of ``model``, and return what in it is unknown and stays."""
        self._stretch_couplers(model)
        for holder in components(self._element, "Joint", "JointSet", "components"):
            for joint in holder.xpath("* | objects/*"):
                if joint.tag.endswith("Joint"):
                    self._stretch_joint(joint)
        left = []
        for each in list(components(self._element, *_POINTS, "MovingPathPoint", *_FRAMES)):
            try:
                if each.tag in _FRAMES:
                    left += self._stretch_frame(each)
                else:
                    self._stretch_point(each)
            except ElementError as error:
                left.append(str(error).partition(";")[0])
        return left

    def _of_frame(self, frame: Element) -> Floats:
        return self._factors[self._frames.place(frame)[0] or GROUND]

    def _of_socket(self, element: Element, socket: str) -> Floats:
        return self._of_frame(self._frames.target(element, socket))

    def _stretch_couplers(self, model: Model) -> None:
        slides = {each.name for each in model.coordinates if each.kind == "translational"}
        parents = {
            name: body.parent or GROUND
            for body in model.bodies
            for motion in body.motions
            for name in motion.coordinates
        }
        for coupler in components(self._element, "CoordinateCouplerConstraint"):
            if (dependent := text_of(coupler, "dependent_coordinate_name")) in slides:
                factors = self._factors[parents[dependent]]
                if np.ptp(factors) and is_on(coupler, "isEnforced"):
                    raise ElementError(
                        coupler,
                        f"{label(coupler)} drives a slide in '{parents[dependent]}', which is "
                        "scaled unevenly; give that body one factor for all three axes",
                    )
                multiply(coupler, "scale_factor", factors.mean(), 1)

    def _stretch_joint(self, joint: Element) -> None:
        """Its translation functions and, before OpenSim 4, the offsets that it holds itself."""
        holder, parent = joint.getparent(), self._of_socket(joint, "parent_frame")
        multiply(joint, "location_in_parent", parent, *_ORIGIN)
        nested = holder.tag == "Joint"
        child = (
            self._of_frame(holder.getparent()) if nested else self._of_socket(joint, "child_frame")
        )
        multiply(joint, "location" if nested else "location_in_child", child, *_ORIGIN)
        factors = child if flag_of(joint, "reverse") else parent
        for axis in joint.iterfind("SpatialTransform/TransformAxis"):
            slides = name_of(axis).startswith("translation")
            if not slides or (function := read_function(axis, "function")) is None:
                continue
            source = function_element(axis, "function")
            is_free = source is not None and source.tag == "LinearFunction"
            if function.line != (0, 0) and not (is_free and function.line == (1, 0)):
                factor = np.abs(numbers_of(axis, "axis", 1, 0, 0)) @ factors
                multiply_function(axis, "function", float(factor))

    def _stretch_point(self, point: Element) -> None:
        factors = self._of_socket(point, "parent_frame")
        multiply(point, "location", factors, *_ORIGIN)
        if point.tag == "MovingPathPoint":
            for axis, factor in zip("xyz", factors.tolist(), strict=True):
                multiply_function(point, location_tag(point, axis), factor)

    def _stretch_frame(self, frame: Element) -> list[str]:
        factors = self._of_frame(frame)
        if frame.tag == "PhysicalOffsetFrame":
            multiply(frame, "translation", factors, *_ORIGIN)
        for shape in frame.xpath("attached_geometry/* | VisibleObject"):
            multiply(shape, "scale_factors", factors, 1, 1, 1)
        wraps = frame.iterfind("WrapObjectSet/objects/*")
        return [label(wrap) for wrap in wraps if not _stretch_wrap(wrap, factors)]


def location_tag(point: Element, axis: str) -> str:
    """The property of a moving path point that holds its function along an axis."""
    old = f"{axis.upper()}Attachment"
    return old if function_element(point, old) is not None else f"{axis}_location"


def _stretch_wrap(wrap: Element, factors: Floats) -> bool:
    """Move a wrap object and, if its shape is known, resize it."""
    axes = offset_pose(wrap, "translation", "xyz_body_rotation")[:3, :3]
    along = np.linalg.norm(factors[:, None] * axes, axis=0) if np.ptp(factors) else factors
    across = along[:2].mean()
    sizes = {
        "WrapSphere": {"radius": factors.mean()},
        "WrapCylinder": {"radius": across, "length": along[2]},
        "WrapEllipsoid": {"dimensions": along},
        "WrapTorus": {"inner_radius": across, "outer_radius": across},
    }
    multiply(wrap, "translation", factors, *_ORIGIN)
    for tag, factor in sizes.get(wrap.tag, {}).items():
        multiply(wrap, tag, factor, *np.zeros(np.size(factor)))
    return wrap.tag in sizes
