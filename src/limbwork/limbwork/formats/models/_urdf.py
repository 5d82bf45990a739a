"""URDF. Joints come in Pinocchio's order, and the origin of each link is a marker."""

import itertools
import math
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
from transforms3d.euler import euler2mat
from transforms3d.quaternions import quat2mat

from limbwork._core import Floats
from limbwork.errors import FileError, unknown_name
from limbwork.formats._complaints import warn_in
from limbwork.formats._xml import Element
from limbwork.model import (
    Body,
    Coordinate,
    Coupler,
    Function,
    Marker,
    Model,
    Motion,
    PassedOver,
    Role,
    axis_frame,
    check_coordinate_count,
    depth_first,
    free_joint,
    rigid_pose,
)

# With the number of coordinates of each.
_JOINT_TYPES = dict.fromkeys(("revolute", "continuous", "prismatic"), 1)
_JOINT_TYPES |= {"fixed": 0, "planar": 3, "floating": 7}
# Closed loops, as Drake and the URDF+ extension write them.
_LOOP_TAGS = ("loop_joint", "loop", "coupling", "constraint")
_MOST_WARNINGS = 10  # of one code
# The tags and attributes that are read in each element, and so are checked for misspellings.
_TAGS = {
    "robot": ("link", "joint"),
    "link": ("inertial",),
    "inertial": ("origin", "mass", "inertia"),
    "joint": ("parent", "child", "origin", "axis", "limit", "mimic"),
}
_ATTRIBUTES = {
    "origin": ("xyz", "rpy", "quat_xyzw"),
    "inertia": ("ixx", "ixy", "ixz", "iyy", "iyz", "izz"),
    "axis": ("xyz",),
    "limit": ("lower", "upper"),
    "mimic": ("joint", "multiplier", "offset"),
}


def read_urdf(robot: Element) -> Model:
    """The model of a ``<robot>`` element."""
    check_coordinate_count(sum(_JOINT_TYPES.get(x.get("type"), 0) for x in robot.iterfind("joint")))
    for slip in itertools.islice(_misspellings(robot), _MOST_WARNINGS):
        warn_in(slip.path, "misspelt-key", f"skipped, as in Pinocchio: {slip.problem}", slip.place)
    if not _has_quaternions(robot) and (turned := robot.find(".//origin[@quat_xyzw]")) is not None:
        problem = 'quat_xyzw is ignored, as in Pinocchio; it needs <robot version="1.1">'
        warn_in(robot.source, "stale-tags", problem, turned.sourceline, tags=["quat_xyzw"])
    links, joints = _by_name(robot, "link"), _by_name(robot, "joint")
    if not links:
        raise robot.error("<robot> has no <link>; a model needs at least one")

    jointed: dict[str, Body] = {}
    coordinates: dict[str, tuple[Coordinate, ...]] = {}
    for name, joint in sorted(joints.items()):
        parent, child = (_link_name(joint, tag, links) for tag in ("parent", "child"))
        if child in jointed:
            problem = f"link '{child}' is the child of both '{jointed[child].joint}' and '{name}'"
            raise joint.error(f"{problem}, which closes a loop; a model must be a tree")
        motions, coordinates[child] = _read_motions(name, joint)
        mount, mass = urdf_origin(joint), _read_mass(links[child])
        jointed[child] = Body(child, parent, joint=name, mount=mount, motions=motions, **mass)
    if len(roots := [name for name in links if name not in jointed]) > 1:
        problem = f"neither '{roots[0]}' nor '{roots[1]}' has a parent; add a joint for one"
        raise links[roots[1]].error(problem)

    ordered = depth_first([*(Body(x, **_read_mass(links[x])) for x in roots), *jointed.values()])
    return Model(
        bodies=tuple(ordered),
        coordinates=tuple(each for body in ordered for each in coordinates.get(body.name, ())),
        markers=tuple(Marker(body.name, body.name) for body in ordered),
        couplers=tuple(_read_mimics(joints)),
        name=robot.get("name", ""),
        passed_over=_passed_over(robot),
    )


def _misspellings(element: Element) -> Iterator[FileError]:
    keys = _ATTRIBUTES.get(element.tag, ())
    yield from element.misspellings(*keys, others=("iyx", "izx", "izy"), tags=False)
    if element.tag in _TAGS:
        yield from element.misspellings(*_TAGS[element.tag])
        for child in element.iterchildren(*_TAGS[element.tag]):
            yield from _misspellings(child)


def _by_name(robot: Element, tag: str) -> dict[str, Element]:
    found: dict[str, Element] = {}
    for element in robot.iterchildren(tag):
        name = _attribute(element, "name")
        if found.setdefault(name, element) is not element:
            raise element.error(f"two {tag}s are named '{name}'; rename one")
    return found


def _attribute(element: Element, name: str) -> str:
    if not (value := element.get(name, "").strip()):
        raise element.error(f'<{element.tag}> needs {name}="..."')
    return value


def _child(element: Element, tag: str) -> Element:
    if (child := element.find(tag)) is None:
        raise element.error(f"<{element.tag}> needs a <{tag}>")
    return child


def urdf_numbers(
    element: Element | None, name: str, *default: float, finite: bool = True
) -> Floats:
    """An attribute's numbers. With no default it is one number, and required."""
    if element is None or (default and element.get(name) is None):
        return np.array(default, dtype=np.float64)
    return element.numbers_in(_attribute(element, name), name, len(default) or 1, finite=finite)


def urdf_origin(element: Element) -> Floats:
    """The (4, 4) pose in an element's ``<origin>``."""
    origin = element.find("origin")
    rpy, xyz = (urdf_numbers(origin, key, 0, 0, 0) for key in ("rpy", "xyz"))
    if origin is None or "quat_xyzw" not in origin.attrib or not _has_quaternions(origin):
        return rigid_pose(euler2mat(*rpy.tolist()), xyz)
    if "rpy" in origin.attrib:
        raise origin.error("<origin> has both rpy and quat_xyzw; keep one")
    turn = np.roll(urdf_numbers(origin, "quat_xyzw", 0, 0, 0, 1), 1)
    return rigid_pose(quat2mat(turn / np.abs(turn).max()) if turn.any() else None, xyz)


def _has_quaternions(element: Element) -> bool:
    """Whether its file is URDF 1.1 or later."""
    version = element.getroottree().getroot().get("version", "")
    return bool(re.fullmatch(r"\s*1\.0*[1-9]\d*\s*", version))


def _link_name(joint: Element, tag: str, links: dict[str, Element]) -> str:
    element = _child(joint, tag)
    if (name := _attribute(element, "link")) not in links:
        raise element.error(unknown_name(f"{tag} link", name, links))
    return name


def _read_mass(link: Element) -> dict[str, Any]:
    """Those of a `Body`'s mass, centre of mass and inertia that a link states."""
    if (inertial := link.find("inertial")) is None:
        return {}
    pose, mass = urdf_origin(inertial), urdf_numbers(_child(inertial, "mass"), "value").item()
    if (tensor := inertial.find("inertia")) is None:
        if mass:
            problem = f"{link.label} has a mass but no <inertia>, and is taken for a point mass"
            warn_in(link.source, "point-mass", problem, link.sourceline, link=link.name)
        return {"mass": mass, "center_of_mass": pose[:3, 3]}
    xx, yy, zz = (urdf_numbers(tensor, key)[0] for key in ("ixx", "iyy", "izz"))
    xy, xz, yz = (urdf_numbers(tensor, key, 0)[0] for key in ("ixy", "ixz", "iyz"))
    inertia = pose[:3, :3] @ [[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]] @ pose[:3, :3].T
    return {"mass": mass, "center_of_mass": pose[:3, 3], "inertia": inertia}


def _read_motions(name: str, joint: Element) -> tuple[tuple[Motion, ...], tuple[Coordinate, ...]]:
    kind = _attribute(joint, "type")
    if kind not in _JOINT_TYPES:
        raise joint.error(f"joint '{name}': {unknown_name('type', kind, _JOINT_TYPES)}")
    if kind == "fixed":
        return (), ()
    if kind == "floating":
        motion, coordinates = free_joint(name)
        return (motion,), coordinates
    axis = urdf_numbers(joint.find("axis"), "xyz", 1, 0, 0)
    if not axis.any():
        raise joint.error(f"the axis of joint '{name}' is 0 0 0; give it a direction")
    if kind == "planar":
        first, second, _ = axis_frame(axis)[:3, :3].T
        x, y = (Coordinate(f"{name}_{letter}", "translational") for letter in "xy")
        angle = Coordinate(f"{name}_angle")
        slides = Motion("slide", (x.name,), first), Motion("slide", (y.name,), second)
        return (*slides, Motion("turn", (angle.name,), axis)), (x, y, angle)

    limit = None if kind == "continuous" else joint.find("limit")
    lower, upper = (urdf_numbers(limit, x, 0, finite=False).item() for x in ("lower", "upper"))
    if lower >= upper:  # exporters write an empty range to mean none
        lower, upper = -math.inf, math.inf
    coordinate = Coordinate(
        name,
        "translational" if kind == "prismatic" else "rotational",
        default=min(max(0.0, lower), upper),
        lower=lower,
        upper=upper,
        clamped=math.isfinite(lower) or math.isfinite(upper),
        damping=urdf_numbers(joint.find("dynamics"), "damping", 0).item(),
        max_speed=_bound(joint, "velocity"),
        max_effort=_bound(joint, "effort"),
    )
    return (Motion("slide" if kind == "prismatic" else "turn", (name,), axis),), (coordinate,)


def _bound(joint: Element, name: str) -> float:
    """Exporters write 0 for none. Dynamics need neither bound, so an odd one is none too."""
    try:
        value = urdf_numbers(joint.find("limit"), name, 0, finite=False).item()
    except FileError:
        return math.inf
    return value if value > 0 else math.inf


def _read_mimics(joints: dict[str, Element]) -> Iterator[Coupler]:
    """Pinocchio applies none by default, so one that can't be applied is no error."""
    sizes = {name: _JOINT_TYPES[_attribute(joint, "type")] for name, joint in joints.items()}
    leaders: dict[str, str] = {}
    absent = itertools.count()
    for name, joint in joints.items():
        if (mimic := joint.find("mimic")) is None or not sizes[name]:
            continue
        leader = first = _attribute(mimic, "joint")
        while first in leaders:
            first = leaders[first]
        if leader not in joints:
            problem = f"there is no joint '{leader}'"
            if next(absent) < _MOST_WARNINGS:  # the nearest name is slow to find among many
                problem = unknown_name("joint to mimic", leader, joints)
        elif (sizes[name], sizes[leader]) != (1, 1):
            problem = f"it and '{leader}' must both be revolute, continuous or prismatic"
        elif first == name:
            problem = f"'{leader}' leads back to it; break that loop"
        else:
            leaders[name] = leader
            line = *urdf_numbers(mimic, "multiplier", 1), *urdf_numbers(mimic, "offset", 0)
            yield Coupler(name, leader, Function.linear(*line))
            continue
        problem = f"{joint.label} moves freely, for its mimic can't be applied: {problem}"
        warn_in(joint.source, "mimic-ignored", problem, mimic.sourceline, joint=name)


def _passed_over(robot: Element) -> tuple[PassedOver, ...]:
    found = []
    for element in robot.iterchildren("*"):
        name = element.get("name") or element.get("reference", "")
        if element.tag == "link":
            found += [PassedOver(x.tag, name) for x in element.iterchildren("visual", "collision")]
        elif element.tag != "joint":
            role: Role = "constraint" if element.tag in _LOOP_TAGS else "other"
            found.append(PassedOver(element.tag.rpartition("}")[2], name, role))
        elif urdf_numbers(element.find("dynamics"), "friction", 0).any():
            found.append(PassedOver("friction", name))
    return tuple(found)
