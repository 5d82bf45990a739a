"""Making an osim file's tree say what OpenSim takes it to say, so that readers need no rules.

Settling a tree twice changes nothing more. The versions are those of OpenSim's own upgrades.
"""

import collections
import itertools
from collections.abc import Iterator

from limbwork.errors import listed
from limbwork.formats._complaints import warn_in
from limbwork.formats._defaults import fill_defaults
from limbwork.formats.models._osim_component import Component

INERTIAS = tuple(f"inertia_{axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz"))
SETS = ("BodySet", "JointSet", "ConstraintSet", "MarkerSet", "ForceSet", "ActuatorSet")
_OFFSETS = tuple(f"{x}_in_{y}" for x in ("location", "orientation") for y in ("parent", "child"))
# Each tag, with the ending of its owner's class and the first version in which it is not read.
_RETIRED = {
    **dict.fromkeys(("DynamicsEngine", "SimbodyEngine"), ("Model", 10901)),
    **dict.fromkeys(INERTIAS, ("Body", 30500)),
    **dict.fromkeys(("location", "orientation"), ("Joint", 30500)),
    "Joint": ("Body", 30501),
    **dict.fromkeys(_OFFSETS, ("Joint", 30505)),
    "CoordinateSet": ("Joint", 30507),
    "isDisabled": ("", 30509),
    "reverse": ("Joint", 30514),
}
_NAMED_APART = ("Marker", "Station", "Body", "PhysicalOffsetFrame")


def settle(owner: Component) -> None:
    """Settle a model, or a set that has a file of its own."""
    version = owner.version
    for defaults in owner.iterfind("defaults/*"):
        _drop_upgraded(defaults, version)
    fill_defaults(owner)
    if stale := [x for x in _unread(owner, version) if _remove(x)]:
        first = min(x.sourceline or 1 for x in stale)
        tags = list(dict.fromkeys(each.tag for each in stale))
        problem = f"skipped {listed(f'<{x}>' for x in tags)}, which OpenSim does not read there in"
        problem += f" Version {version}; remove that, or state it as this version does"
        warn_in(owner.source, "stale-tags", problem, first, tags=tags)


def _drop_upgraded(default: Component, version: int) -> None:
    """An upgrade gives each object these properties of its own, so no default supplies them."""
    for child in list(default.iterchildren("inertia", *_RETIRED)):
        ending, since = _RETIRED.get(child.tag, ("Body", 30500))
        if ending and default.tag.endswith(ending) and 0 < version < since:
            default.remove(child)


def _unread(owner: Component, version: int) -> Iterator[Component]:
    retired = [tag for tag, (_, since) in _RETIRED.items() if version >= since]
    for element in list(owner.iter(*retired)) if retired else ():
        holder = element.getparent()
        if element is not owner and holder.tag.endswith(_RETIRED[element.tag][0]):
            yield element
    for tag in SETS:
        yield from owner.findall(tag)[1:]


def _remove(element: Component) -> bool:
    """Take an element out, and tell whether it said anything."""
    element.getparent().remove(element)
    words = " ".join(element.itertext("*")).lower().split()
    if element.xpath(".//*[@name] | .//gravity"):
        return True
    return any(word != "false" and word.strip("-0.") for word in words)


def name_apart(owner: Component) -> None:
    """Give a name that its siblings have already the first free suffix of _0, _1, ..."""
    renamed = []
    for holder in dict.fromkeys(each.getparent() for each in owner.components(*_NAMED_APART)):
        taken: set[str] = set()
        suffixes: dict[str, Iterator[int]] = collections.defaultdict(itertools.count)
        for each in holder.iterchildren(*_NAMED_APART):
            name = stem = each.name or each.tag.lower()
            # Before OpenSim 4 a body's joint goes by its name, so that a repeated one is an error.
            while name in taken and each.find("Joint") is None:
                name = f"{stem}_{next(suffixes[stem])}"
            taken.add(name)
            if name != each.name:
                each.set("name", name)
            if name != stem:
                renamed.append(each)
    if renamed:
        names = [each.name for each in renamed]
        problem = f"repeated names get a suffix, as in OpenSim: {listed(names)}; rename those"
        warn_in(owner.source, "repeated-names", problem, renamed[0].sourceline, names=names)
