"""Muscles and ligaments, whose rest lengths grow with their paths."""

import contextlib
import re
from typing import NamedTuple

from limbwork._core import warn
from limbwork.formats import Element, ElementError
from limbwork.formats.models import components, label, name_of, text_of
from limbwork.model import Model
from limbwork.scaling._edit import multiply
from limbwork.scaling._paths import PathRuler

_REST_LENGTHS = ("optimal_fiber_length", "tendon_slack_length", "resting_length", "slack_length")
# What holds points or sizes of its own, which OpenSim doesn't scale either.
_SIZED = re.compile(
    r"Contact(Sphere|HalfSpace|Mesh|Cylinder|Ellipsoid|Torus)|Point(ToPoint|Actuator|Constraint)"
    r"|FunctionBasedPath|Scholz|Wrap\w+Obst"
)


class PathLength(NamedTuple):
    """Metres in the default pose; ``rough`` if OpenSim's may differ."""

    length: float
    rough: bool


def measure_paths(element: Element, model: Model) -> dict[Element, PathLength]:
    """The length of the path of each force in a Model element, where it can be measured."""
    lengths: dict[Element, PathLength] = {}
    if paths := list(components(element, "GeometryPath")):
        ruler = PathRuler(element, model)
        for path in paths:
            force = next(each for each in path.iterancestors() if each.tag[0].isupper())
            with contextlib.suppress(ElementError):  # it is reported as not scaled
                lengths[force] = PathLength(*ruler.measure(path))
    return lengths


def scale_rest_lengths(
    element: Element, before: dict[Element, PathLength], after: dict[Element, PathLength]
) -> list[str]:
    """Multiply each force's rest lengths by its path's growth, and return what stays as it is."""
    left, rough = [], []
    holders = dict.fromkeys(each.getparent() for each in components(element, *_REST_LENGTHS))
    for force in {**holders, **before}:
        tags = [tag for tag in _REST_LENGTHS if text_of(force, tag)]
        measured = force in before and force in after and before[force].length > 0
        if not measured or ("Muscle" in force.tag and len(tags) < 2):
            left.append(f"the rest lengths of {label(force)}")
            continue
        for tag in tags:
            multiply(force, tag, after[force].length / before[force].length, 0)
        if tags and (before[force].rough or after[force].rough):
            rough.append(name_of(force))
    if rough:
        warn(
            "wrapped-lengths",
            "these paths wrap over an ellipsoid, a torus or two objects, so their rest lengths may "
            f"differ from those that OpenSim gives by a percent or two: {', '.join(rough)}",
        )
    kinds = {each.tag for each in element.iter("*")}
    sized = [kind for kind in kinds if _SIZED.match(kind) and "Set" not in kind]
    return left + ([label(each) for each in components(element, *sized)] if sized else [])
