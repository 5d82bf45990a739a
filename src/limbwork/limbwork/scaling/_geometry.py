"""Stretching what is fixed to the bodies of an OpenSim model, in its XML."""

from collections.abc import Mapping

import numpy as np

from limbwork._core import Floats
from limbwork.errors import FileError
from limbwork.formats.models import Component, Frames
from limbwork.model import Model
from limbwork.scaling._edit import multiply, multiply_function
from limbwork.scaling._measure import GROUND

_POINTS = ("Marker", "Station", "PathPoint", "ConditionalPathPoint")
_FRAMES = ("Ground", "Body", "PhysicalOffsetFrame")
_ORIGIN = 0, 0, 0


class Stretcher:
    """Multiplies lengths by the factors of the body that each is fixed to."""

    def __init__(self, element: Component, factors: Mapping[str, Floats]) -> None:
        self._element, self._factors, self._frames = element, factors, Frames(element)

    def stretch(self, model: Model) -> list[str]:
        """Change the Model element of ``model``, and return what in it is unknown and stays."""
        self._stretch_couplers(model)
        for holder in self._element.components("Joint", "JointSet", "components"):
            for joint in holder.xpath("* | objects/*"):
                if joint.tag.endswith("Joint"):
                    self._stretch_joint(joint)
        left = []
        for each in list(self._element.components(*_POINTS, "MovingPathPoint", *_FRAMES)):
            try:
                if each.tag in _FRAMES:
                    left += self._stretch_frame(each)
                else:
                    self._stretch_point(each)
            except FileError as error:
                left.append(error.problem.partition(";")[0])
        return left

    def _of_frame(self, frame: Component) -> Floats:
        return self._factors[self._frames.place(frame)[0] or GROUND]

    def _of_parent(self, element: Component) -> Floats:
        return self._factors[self._frames.place_of(element)[0] or GROUND]

    def _stretch_couplers(self, model: Model) -> None:
        slides = {each.name for each in model.coordinates if each.kind == "translational"}
        parents = {
            name: body.parent or GROUND
            for body in model.bodies
            for motion in body.motions
            for name in motion.coordinates
        }
        for coupler in self._element.components("CoordinateCouplerConstraint"):
            if (dependent := coupler.text_of("dependent_coordinate_name")) in slides:
                factors = self._factors[parents[dependent]]
                if np.ptp(factors) and coupler.is_on("isEnforced"):
                    raise coupler.refusal(
                        f"drives a slide in '{parents[dependent]}', which is "
                        "scaled unevenly; give that body one factor for all three axes"
                    )
                multiply(coupler, "scale_factor", factors.mean(), 1)

    def _stretch_joint(self, joint: Component) -> None:
        """Its translation functions and, before OpenSim 4, the offsets that it holds itself."""
        holder, parent = joint.getparent(), self._of_parent(joint)
        multiply(joint, "location_in_parent", parent, *_ORIGIN)
        nested = holder.tag == "Joint"
        frame = holder.getparent() if nested else self._frames.target(joint, "child_frame")
        child = self._of_frame(frame)
        multiply(joint, "location" if nested else "location_in_child", child, *_ORIGIN)
        factors = child if joint.flag("reverse") else parent
        for axis in joint.iterfind("SpatialTransform/TransformAxis"):
            slides = axis.name.startswith("translation")
            if not slides or (function := axis.function("function")) is None:
                continue
            source = axis.function_element("function")
            is_free = source is not None and source.tag == "LinearFunction"
            if function.line != (0, 0) and not (is_free and function.line == (1, 0)):
                factor = np.abs(axis.numbers("axis", 1, 0, 0)) @ factors
                multiply_function(axis, "function", float(factor))

    def _stretch_point(self, point: Component) -> None:
        factors = self._of_parent(point)
        multiply(point, "location", factors, *_ORIGIN)
        if point.tag == "MovingPathPoint":
            for axis, factor in zip("xyz", factors.tolist(), strict=True):
                multiply_function(point, location_tag(point, axis), factor)

    def _stretch_frame(self, frame: Component) -> list[str]:
        factors = self._of_frame(frame)
        if frame.tag == "PhysicalOffsetFrame":
            multiply(frame, "translation", factors, *_ORIGIN)
        for shape in frame.xpath("attached_geometry/* | VisibleObject"):
            multiply(shape, "scale_factors", factors, 1, 1, 1)
        wraps = frame.iterfind("WrapObjectSet/objects/*")
        return [wrap.label for wrap in wraps if not _stretch_wrap(wrap, factors)]


def location_tag(point: Component, axis: str) -> str:
    """The property of a moving path point that holds its function along an axis."""
    old = f"{axis.upper()}Attachment"
    return old if point.function_element(old) is not None else f"{axis}_location"


def _stretch_wrap(wrap: Component, factors: Floats) -> bool:
    """Move a wrap object and, if its shape is known, resize it."""
    axes = wrap.offset("translation", "xyz_body_rotation")[:3, :3]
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
