"""OpenSim models, from the layout before version 4 to that of 4.6."""

import collections
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork._core import PathLike, warn
from limbwork.formats._model_text import ElementError, blaming, check_spelling
from limbwork.formats._xml import Element, read_xml
from limbwork.formats.models._osim_frames import Frames, components, is_ground
from limbwork.formats.models._osim_joints import Joint, read_joint
from limbwork.formats.models._osim_values import (
    as_upgraded,
    is_on,
    label,
    name_of,
    numbers_of,
    read_function,
    text_of,
)
from limbwork.model import (
    Body,
    Coupler,
    Function,
    Marker,
    Model,
    PassedOver,
    Role,
    check_coordinate_count,
    rigid_pose,
)

_NEWEST_VERSION = 40600
_MASSLESS = 1.8e-14  # Simbody's SignificantReal
_INERTIAS = tuple(f"inertia_{axes}" for axes in ("xx", "yy", "zz", "xy", "xz", "yz"))
_SETS = ("BodySet", "JointSet", "ConstraintSet", "MarkerSet", "ForceSet", "ActuatorSet")
_COUPLER_KEYS = (
    *("coupled_coordinates_function", "scale_factor", "isEnforced", "isDisabled"),
    *("independent_coordinate_names", "dependent_coordinate_name"),
)
_FORCE_CLASS = re.compile("Muscle|Actuator|Force|Spring|Damper|Ligament")


def osim_model(root: Element, source: PathLike) -> Model:
    """The model in a parsed file. Sets that it keeps in other files are brought into the tree."""
    with blaming(source):
        model = root if root.tag == "Model" else root.find("Model")
        if model is None:
            held = ", ".join(f"<{each.tag}>" for each in root.findall("*")[:3]) or "nothing"
            raise ElementError(root, f"this holds {held} and no <Model>; name a model file")
        version = root.get("Version", "").strip()[:20]
        if version.isdecimal() and int(version) > _NEWEST_VERSION:
            warn(
                "newer-opensim",
                f"{source} is from an OpenSim newer than 4.6, and is read by 4.6's rules",
            )
        if text_of(model, "length_units").lower().startswith(("mm", "cm", "milli", "centi", "in")):
            raise ElementError(
                model.find("length_units"), "lengths must be in metres; convert them"
            )
        check_spelling(model, ("gravity", *_SETS), ("FrameSet", "ProbeSet", "ContactSet"))
        _include_sets(model, Path(source))

        for count, _ in enumerate(components(model, "Coordinate"), start=1):
            check_coordinate_count(count)
        objects, frames = list(_objects(model)), Frames(model)
        joints = [read_joint(element, frames) for kind, element in objects if kind == "joint"]
        constraints = [x for kind, x in objects if kind == "constraint" and is_on(x, "isEnforced")]
        gravity = next(components(model, "gravity"), None)
        return Model(
            bodies=_grow_tree([x for x in components(model, "Body") if not is_ground(x)], joints),
            coordinates=tuple(each for joint in joints for each in joint.coordinates),
            markers=tuple(_read_marker(each, frames) for each in components(model, "Marker")),
            frames=frames.offset_frames(),
            couplers=tuple(map(_read_coupler, constraints)),
            gravity=numbers_of(
                model if gravity is None else gravity.getparent(), "gravity", 0, -9.80665, 0
            ),
            name=name_of(model),
            passed_over=tuple(_passed_over(model, objects)),
        )


def _include_sets(model: Element, source: Path) -> None:
    for holder in list(components(model, *_SETS)):
        path, seen = source, set()
        while (file := holder.get("file", "").strip()) not in ("", "Unassigned"):
            path = path.parent / file.replace("\\", "/")
            included = next(read_xml(path).iter(holder.tag), None)
            if included is None or path.resolve() in seen:
                problem = f"has no {holder.tag}" if included is None else "includes itself"
                raise ElementError(holder, f"{path} {problem}; name the file that holds the set")
            seen.add(path.resolve())
            holder.getparent().replace(holder, included)
            holder = included


def _objects(model: Element) -> Iterator[tuple[str, Element]]:
    """The model's joints, constraints and forces, and the other things that it lists."""
    kinds = {"Joint": "joint", "JointSet": "joint", "ConstraintSet": "constraint"}
    kinds |= {"ForceSet": "force", "ActuatorSet": "force"}
    for holder in components(model, "Joint", "components", "objects"):
        owner = holder.getparent() if holder.tag == "objects" else holder
        listed = owner.getparent() is model or holder.tag == "components"
        if owner.tag in _SETS:
            check_spelling(owner, ("objects",))
            check_spelling(holder, ("Body", "Marker"))
        for element in holder.iterchildren("*"):
            if owner.tag in kinds:
                yield kinds[owner.tag], element
            elif element.tag.endswith(("Joint", "Constraint")):
                yield "joint" if element.tag.endswith("Joint") else "constraint", element
            elif _FORCE_CLASS.search(element.tag) and owner.tag in ("components", "ComponentSet"):
                yield "force", element
            elif listed and element.tag not in ("Body", "Marker", "PhysicalOffsetFrame"):
                yield "other", element


def _grow_tree(elements: list[Element], joints: list[Joint]) -> tuple[Body, ...]:
    """The bodies, each hung from the joint by which the ground reaches it."""
    touching = collections.defaultdict(list)
    for joint in joints:
        touching[joint.parent].append(joint)
        touching[joint.child].append(joint)
    inboard: dict[str | None, Joint] = {}
    reached: list[str | None] = [None]
    for name in reached:
        for joint in touching[name]:
            if name in inboard and joint.element is inboard[name].element:
                continue
            outward = joint if joint.parent == name else joint.from_child()
            if outward.child is None or outward.child in inboard:
                problem = "closes a loop, which is not supported; a model must be a tree"
                raise ElementError(joint.element, f"{label(joint.element)} {problem}")
            inboard[outward.child] = outward
            reached.append(outward.child)

    bodies = []
    for element in elements:
        if name_of(element) not in inboard:
            problem = "has no chain of joints to the ground, or hangs in a loop; connect it"
            raise ElementError(element, f"{label(element)} {problem}")
        joint = inboard[name_of(element)]
        back = joint.in_child[:3, :3].T
        body = replace(
            _read_body(element),
            parent=joint.parent,
            mount=joint.in_parent,
            motions=joint.motions,
            offset=rigid_pose(back, -back @ joint.in_child[:3, 3]),
            joint=name_of(joint.element),
            spatial_speeds=joint.spatial_speeds,
        )
        bodies.append(body)
    return tuple(bodies)


def _read_body(element: Element) -> Body:
    check_spelling(element, ("mass", "mass_center", "inertia", "Joint", *_INERTIAS))
    if not text_of(element, "mass"):
        raise ElementError(element, f"{label(element)} needs a mass")
    mass = float(numbers_of(element, "mass", 0)[0])
    separate = as_upgraded(numbers_of(element, tag, 0)[0] for tag in _INERTIAS)
    xx, yy, zz, xy, xz, yz = numbers_of(element, "inertia", *separate) * (mass > _MASSLESS)
    return Body(
        name_of(element),
        mass=mass,
        center_of_mass=numbers_of(element, "mass_center", 0, 0, 0),
        inertia=np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
    )


def _read_marker(element: Element, frames: Frames) -> Marker:
    check_spelling(element, ("location",))
    body, pose = frames.place(frames.target(element, "parent_frame"))
    position = pose[:3, :3] @ numbers_of(element, "location", 0, 0, 0) + pose[:3, 3]
    return Marker(name_of(element), body, position)


def _read_coupler(element: Element) -> Coupler:
    remedy = "to go without it, set its isEnforced to false (isDisabled to true before OpenSim 4)"
    if element.tag != "CoordinateCouplerConstraint":
        problem = f"is not supported, only CoordinateCouplerConstraint; {remedy}"
        raise ElementError(element, f"{label(element)} {problem}")
    check_spelling(element, _COUPLER_KEYS)
    leaders = text_of(element, "independent_coordinate_names").split()
    function = len(leaders) == 1 and read_function(element, "coupled_coordinates_function")
    if not function:
        problem = f"needs a function of exactly one independent coordinate; {remedy}"
        raise ElementError(element, f"{label(element)} {problem}")
    scaled = function.then(Function.linear(*numbers_of(element, "scale_factor", 1)))
    return Coupler(text_of(element, "dependent_coordinate_name"), leaders[0], scaled)


def _passed_over(model: Element, objects: list[tuple[str, Element]]) -> Iterator[PassedOver]:
    groups = collections.defaultdict(list)
    for group in model.iterfind("ForceSet/groups/ObjectGroup"):
        for member in text_of(group, "members").split():
            groups[member].append(name_of(group))
    for kind, element in objects:
        name, tag = name_of(element), element.tag
        if kind == "force" and is_on(element, "appliesForce"):
            role: Role = "muscle" if "Muscle" in tag else "force"
            if "Actuator" in tag or tag == "ClutchedPathSpring":
                role = "actuator"
            yield PassedOver(tag, name, role, tuple(groups[name]))
        elif kind in ("force", "other") or (kind != "joint" and not is_on(element, "isEnforced")):
            yield PassedOver(tag, name)
    for element in components(model, "Mesh", "DisplayGeometry", "WrapObjectSet"):
        if element.tag == "WrapObjectSet":
            yield from (PassedOver(x.tag, name_of(x)) for x in element.iterfind("objects/*"))
        else:
            yield PassedOver(
                "Mesh", text_of(element, "mesh_file") or text_of(element, "geometry_file")
            )
