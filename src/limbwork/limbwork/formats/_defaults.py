"""OpenSim's ``<defaults>``, which supply the properties that objects of a class leave out."""

import copy
import re
from collections.abc import Callable

from limbwork.formats._xml import MAX_NODES, Element

_FUNCTION = re.compile(r"(?=[A-Z])\w*(Function|Spline|Constant|Sine)")
_MOST_TAGS = MAX_NODES // 10


def is_function(element: Element) -> bool:
    """Whether this is one of OpenSim's functions, known here or not."""
    return element.tag == "natCubicSpline" or bool(_FUNCTION.fullmatch(element.tag))


def fill_defaults(owner: Element, wanted: Callable[[Element], bool] = lambda _: True) -> None:
    """Copy into the objects inside ``owner`` what its defaults supply, to those that are wanted."""
    if (defaults := owner.find("defaults")) is None:
        return
    supplies = {
        each.tag: [(_property(x), x, sum(1 for _ in x.iter())) for x in each.iterchildren("*")]
        for each in reversed(defaults.findall("*"))  # the first of a class counts
    }
    parts = (x for x in owner.iterchildren("*") if x.tag != "defaults")
    work = 0
    for element in [x for part in parts for x in part.iter(*supplies)] if supplies else ():
        if element.get("file") or not wanted(element):
            continue
        present = set(map(_property, element.iterchildren("*")))
        for name, supply, size in supplies[element.tag]:
            missing = name not in present and (len(supply) or (supply.text or "").strip())
            if (work := work + (size if missing else 1)) > _MOST_TAGS:
                raise defaults.refusal(f"pass the limit of {_MOST_TAGS:,} tags supplied; trim them")
            if missing:
                element.append(copy.deepcopy(supply))


def _property(element: Element) -> str:
    """The property that an element sets. An object may stand alone, under that name."""
    if is_function(element):
        return element.name or "function"
    return element.name if element.tag == "TransformAxis" else element.tag
