"""Muscles and ligaments, whose rest lengths grow with their paths in the default pose."""

import contextlib
import re
from dataclasses import replace
from typing import NamedTuple

from limbwork._core import warn
from limbwork.errors import LimbworkError
from limbwork.formats.models import Component, ForceReader, Frames
from limbwork.model import Model, Muscle
from limbwork.musculature import opensim_lengths
from limbwork.scaling._document import multiply
from limbwork.scaling._measure import rest_pose

_SHAPES = {"WrapCylinder", "WrapSphere", "WrapEllipsoid"}
_REST_LENGTHS = ("optimal_fiber_length", "tendon_slack_length", "resting_length", "slack_length")
# What holds points or sizes of its own, which OpenSim doesn't scale either.
_SIZED = re.compile(
    r"Contact(Sphere|HalfSpace|Mesh|Cylinder|Ellipsoid|Torus)|Point(ToPoint|Actuator)"
    r"|(Point|PointOnLine|ConstantDistance)Constraint|FunctionBasedPath|Scholz|Wrap\w+Obst"
)


class PathLength(NamedTuple):
    """Metres in the default pose; ``rough`` if an object of an unknown shape was left out."""

    length: float
    rough: bool


def measure_paths(element: Component, model: Model, alike: bool) -> dict[Component, PathLength]:
    """The length of the path of each force in a Model element, where it can be measured.

    ``alike`` says that the model was read from the element as it stands.
    """
    if not (paths := list(element.components("GeometryPath"))):
        return {}
    reader, q = ForceReader(Frames(element).place_of, model.coordinates), rest_pose(model)
    unknown = {x.name for x in model.wrap_objects if x.active and x.kind not in _SHAPES}
    forces, rough = {}, set()
    owners = [next(x for x in each.iterancestors() if x.tag[0].isupper()) for each in paths]
    # The model holds its muscles' paths, in the same order, unless some force is not among them.
    in_model = [(x.name, x.tag) for x in owners] == [(x.name, x.kind) for x in model.muscles]
    for index, force in enumerate(owners):
        path = model.muscles[index].path if alike and in_model else reader.path(force)
        wraps = tuple(wrap for wrap in path.wraps if wrap.wrap_object not in unknown)
        forces[force] = Muscle(force.name, force.tag, replace(path, wraps=wraps))
        if wraps != path.wraps:
            rough.add(force)
    try:
        lengths = dict(zip(forces, opensim_lengths(model, [*forces.values()], q), strict=True))
    except LimbworkError:
        lengths = {}
        for force, muscle in forces.items():
            with contextlib.suppress(LimbworkError):  # it is reported as not scaled
                lengths[force] = opensim_lengths(model, [muscle], q)[0]
    return {force: PathLength(float(x), force in rough) for force, x in lengths.items()}


def scale_rest_lengths(
    element: Component, before: dict[Component, PathLength], after: dict[Component, PathLength]
) -> list[str]:
    """Multiply each force's rest lengths by its path's growth, and return what stays as it is."""
    left, rough = [], []
    holders = dict.fromkeys(each.getparent() for each in element.components(*_REST_LENGTHS))
    for force in {**holders, **before}:
        tags = [tag for tag in _REST_LENGTHS if force.text_of(tag)]
        measured = force in before and force in after and before[force].length > 0
        if not measured or ("Muscle" in force.tag and len(tags) < 2):
            left.append(f"the rest lengths of {force.label}")
            continue
        for tag in tags:
            multiply(force, tag, after[force].length / before[force].length, 0)
        if tags and (before[force].rough or after[force].rough):
            rough.append(force.name)
    if rough:
        message = (
            "these paths are measured without their torus or obstacle, so their rest lengths may "
            f"differ from those that OpenSim gives by a percent or two: {', '.join(rough)}"
        )
        warn("wrapped-lengths", message, forces=rough)
    kinds = {each.tag for each in element.iter("*")}
    sized = [kind for kind in kinds if _SIZED.match(kind) and "Set" not in kind]
    return left + ([each.label for each in element.components(*sized)] if sized else [])
