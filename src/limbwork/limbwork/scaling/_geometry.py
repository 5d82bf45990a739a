"""Stretching an OpenSim model's bodies in its XML: what is fixed to them, and their masses."""

from collections.abc import Mapping

import numpy as np
from lxml import etree

from limbwork._core import Floats
from limbwork.errors import FileError
from limbwork.formats.models import (
    INERTIAS,
    RADII,
    WINGING_ORIGIN,
    Component,
    Frames,
    child_offset_tag,
    location_tag,
)
from limbwork.model import Model
from limbwork.scaling._document import multiply, multiply_function, set_numbers
from limbwork.scaling._measure import GROUND

_POINTS = ("Marker", "Station", "PathPoint", "ConditionalPathPoint")
_FRAMES = ("Ground", "Body", "PhysicalOffsetFrame", "StationDefinedFrame")
_SHAPES = etree.XPath("attached_geometry/* | VisibleObject")
_ORIGIN = 0, 0, 0
_ENTRIES = dict(zip(INERTIAS, [(0, 0), (1, 1), (2, 2), (0, 1), (0, 2), (1, 2)], strict=True))
_UNIFORM = 1.8e-14  # relative; as in Simbody, so that factors which differ at all count as such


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
        # What OpenSim 4 holds in two offset frames, and scales with them.
        for link in self._element.components("WeldConstraint", "BushingForce"):
            for end in ("body_1", "body_2"):
                if link.text_of(end) in self._factors:
                    multiply(link, f"location_{end}", self._factors[link.text_of(end)], *_ORIGIN)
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
        return self._factors[self._frames.body_of(frame) or GROUND]

    def _of_parent(self, element: Component) -> Floats:
        return self._of_frame(self._frames.target(element, "parent_frame"))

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
                    problem = f"drives a slide in '{parents[dependent]}', which is scaled unevenly"
                    raise coupler.refusal(f"{problem}; give that body one factor for x, y and z")
                multiply(coupler, "scale_factor", factors.mean(), 1)

    def _stretch_joint(self, joint: Component) -> None:
        """Its translation functions, its ellipsoid, and the offsets that an old joint holds."""
        holder, parent = joint.getparent(), self._of_parent(joint)
        multiply(joint, "location_in_parent", parent, *_ORIGIN)
        nested = holder.tag == "Joint"
        frame = holder.getparent() if nested else self._frames.target(joint, "child_frame")
        child = self._of_frame(frame)
        multiply(joint, child_offset_tag(joint, "location"), child, *_ORIGIN)
        factors, outer = (child, parent) if joint.flag("reverse") else (parent, child)
        if joint.tag in RADII:
            multiply(joint, RADII[joint.tag], factors, *_ORIGIN)
            multiply(joint, WINGING_ORIGIN, outer[:2], 0, 0)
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
        for shape in _SHAPES(frame):
            multiply(shape, "scale_factors", factors, 1, 1, 1)
        wraps = frame.iterfind("WrapObjectSet/objects/*")
        return [wrap.label for wrap in wraps if not _stretch_wrap(wrap, factors)]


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


def scale_masses(
    element: Component, model: Model, factors: Mapping[str, Floats], total: float | None, keep: bool
) -> None:
    """Scale each body of a Model element. With ``keep``, their shares of the mass stay."""
    growth = {x.name: 1.0 if keep else float(np.prod(factors[x.name])) for x in model.bodies}
    grown = sum(body.mass * growth[body.name] for body in model.bodies)
    to_total = total / grown if total and grown else 1.0
    elements = {each.name: each for each in element.components("Body")}
    for body in model.bodies:
        target, gain = elements[body.name], growth[body.name] * to_total
        inertia = gain * _stretched_inertia(np.asarray(body.inertia), factors[body.name])
        multiply(target, "mass", gain, 0)
        multiply(target, "mass_center", factors[body.name], 0, 0, 0)
        for tag in {each.tag for each in target.iterchildren(*_ENTRIES)}:
            set_numbers(target, tag, inertia[_ENTRIES[tag]])
        # In an old file too: OpenSim 4 keeps six digits of the separate entries, but all of these.
        set_numbers(target, "inertia", [inertia[entry] for entry in _ENTRIES.values()])


def _stretched_inertia(inertia: Floats, factors: Floats) -> Floats:
    """The inertia of the same mass, stretched along the body's axes.

    Unless that is uniform, the body counts as a solid cylinder along its axis of least inertia.
    """
    if max(factors) - min(factors) <= _UNIFORM * max(factors):
        return inertia * factors[0] ** 2
    axis = int(np.diag(inertia).argmin())
    about_axis, across = max(inertia[axis, axis], 0.0), 1 if axis == 0 else 0
    from_length = max(inertia[across, across] - about_axis / 2, 0.0) * factors[axis] ** 2
    about_axis *= np.prod(factors) / factors[axis]
    stretched = inertia * np.outer(factors, factors)
    np.fill_diagonal(stretched, from_length + about_axis / 2)
    stretched[axis, axis] = about_axis
    return stretched
