"""Muscles and ligaments, whose rest lengths grow with their paths."""

import re

from limbwork._core import warn
from limbwork.formats.models import Component
from limbwork.scaling._edit import multiply
from limbwork.scaling._paths import PathLength

_REST_LENGTHS = ("optimal_fiber_length", "tendon_slack_length", "resting_length", "slack_length")
# What holds points or sizes of its own, which OpenSim doesn't scale either.
_SIZED = re.compile(
    r"Contact(Sphere|HalfSpace|Mesh|Cylinder|Ellipsoid|Torus)|Point(ToPoint|Actuator|Constraint)"
    r"|FunctionBasedPath|Scholz|Wrap\w+Obst"
)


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
            "these paths wrap over an ellipsoid, a torus or two objects, so their rest lengths may "
            f"differ from those that OpenSim gives by a percent or two: {', '.join(rough)}"
        )
        warn("wrapped-lengths", message, forces=rough)
    kinds = {each.tag for each in element.iter("*")}
    sized = [kind for kind in kinds if _SIZED.match(kind) and "Set" not in kind]
    return left + ([each.label for each in element.components(*sized)] if sized else [])
