"""OpenSim models, from the layout before version 4 to that of 4.6."""

import collections
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork._core import PathLike
from limbwork.errors import listed, unknown_name
from limbwork.formats._complaints import warn_in
from limbwork.formats.models._osim_component import IDENTITY, Component, as_upgraded
from limbwork.formats.models._osim_forces import (
    ACTUATORS,
    ForceReader,
    muscle_parameters,
    read_wrap_objects,
)
from limbwork.formats.models._osim_frames import Frames, Place, is_ground
from limbwork.formats.models._osim_joints import Joint, read_joint
from limbwork.formats.models._osim_settle import INERTIAS, SETS, name_apart, settle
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
    with_same_tree,
)

_NEWEST_VERSION = 40600
_MASSLESS = 1.8e-14  # Simbody's SignificantReal
_COUPLER_KEYS = (
    *("coupled_coordinates_function", "scale_factor", "isEnforced", "isDisabled"),
    *("independent_coordinate_names", "dependent_coordinate_name"),
)
_FORCE_CLASS = re.compile("Muscle(?!Metabolic)|Actuator|Force|Spring|Damper|Ligament")


def read_osim(root: Component) -> Model:
    """The model in a parsed file. The tree is settled, and gains the sets of other files."""
    model = root if root.tag == "Model" else root.find("Model")
    if model is None:
        held = ", ".join(f"<{each.tag}>" for each in root.findall("*")[:3]) or "nothing"
        raise root.error(f"this holds {held} and no <Model>; name a model file")
    if root.version > _NEWEST_VERSION:
        problem = "this is from an OpenSim newer than 4.6, and is read by 4.6's rules"
        warn_in(root.source, "newer-opensim", problem, version=root.version)
    if model.text_of("length_units").lower().startswith(("mm", "cm", "milli", "centi", "in")):
        raise model.error("lengths must be in metres; convert them", "length_units")
    model.check_spelling("gravity", *SETS, others=("FrameSet", "ProbeSet", "ContactSet"))
    settle(model)
    _include_sets(model)
    name_apart(model)

    check_coordinate_count(sum(1 for _ in model.components("Coordinate")))
    objects, frames = list(_objects(model)), Frames(model)
    joints = [read_joint(element, frames) for kind, element in objects if kind == "joint"]
    constraints = [x for kind, x in objects if kind == "constraint" and x.is_on("isEnforced")]
    # Only a file from before OpenSim 2 still has an engine, which then holds the gravity.
    engines = model.components("SimbodyEngine") if model.find("gravity") is None else ()
    coordinates = tuple(each for joint in joints for each in joint.coordinates)
    forces = _acting(objects)
    reader = ForceReader(frames.place_of, coordinates)
    return Model(
        bodies=_grow_tree([x for x in model.components("Body") if not is_ground(x)], joints),
        coordinates=coordinates,
        markers=_read_markers(model, frames),
        frames=frames.offset_frames(),
        couplers=tuple(map(_read_coupler, filter(_is_plain_coupler, constraints))),
        gravity=(*engines, model)[0].numbers("gravity", 0, -9.80665, 0),
        name=model.name,
        passed_over=tuple(_passed_over(model, objects)),
        muscles=tuple(reader.muscle(each) for each in forces if _role(each) == "muscle"),
        wrap_objects=tuple(read_wrap_objects(model, frames)),
        actuators=tuple(reader.actuator(each) for each in forces if each.tag in ACTUATORS),
    )


def reread_markers(root: Component, model: Model) -> Model:
    """As `read_osim`, of a tree that differs from that of ``model`` in its markers alone."""
    element = next(root.components("Model"))
    count = element.xpath("count(.//*)")
    settle(element)
    # Defaults may now have reached the sets that came from other files; markers may define a frame.
    if element.xpath("count(.//*)") != count or [*element.components("StationDefinedFrame")]:
        return read_osim(root)
    name_apart(element)
    return replace(model, markers=_read_markers(element, Frames(element)))


def reread_muscle_parameters(element: Component, model: Model) -> Model:
    """The model with the muscles' parameters as its Model element now states them."""
    if not model.muscles:
        return model
    stated = (muscle_parameters(x) for x in _acting(_objects(element)) if _role(x) == "muscle")
    muscles = (replace(x, parameters=y) for x, y in zip(model.muscles, stated, strict=True))
    return with_same_tree(model, muscles=tuple(muscles))


def add_force_set(model: Model, path: PathLike) -> Model:
    """The model with the muscles and actuators of a ForceSet file after its own.

    Every force of the file is added to ``passed_over`` too, as those of a model file are. As in
    OpenSim, one is left out if the model already has a force of its name.
    """
    root = Component.read(path)
    if (holder := next(root.iter("ForceSet", "ActuatorSet"), None)) is None:
        raise root.error("this holds no <ForceSet>; name a file of actuators or other forces")
    holder.check_spelling("objects")
    settle(holder)

    def place_of(point: Component) -> Place:
        if (name := point.socket("parent_frame").rpartition("/")[2]) == "ground":
            return None, np.eye(4)
        if name not in model.frame_names:
            raise point.error(f"{point.label}: {unknown_name('frame', name, model.frame_names)}")
        return name, np.eye(4)

    forces = [each for each in holder.iterfind("objects/*") if each.is_on("appliesForce")]
    taken = {x.name for x in model.passed_over if x.role in ("muscle", "actuator", "force")}
    if twice := [each.name for each in forces if each.name in taken]:
        problem = f"the model already has {listed(twice)}, and keeps its own, as in OpenSim"
        warn_in(path, "setting-ignored", f"{problem}; rename these to add them", forces=twice)
        forces = [each for each in forces if each.name not in taken]
    reader, groups = ForceReader(place_of, model.coordinates), _groups(holder)
    muscles = tuple(reader.muscle(each) for each in forces if _role(each) == "muscle")
    actuators = tuple(reader.actuator(each) for each in forces if each.tag in ACTUATORS)
    added = (PassedOver(x.tag, x.name, _role(x), tuple(groups[x.name])) for x in forces)
    return replace(
        model,
        passed_over=(*model.passed_over, *added),
        muscles=model.muscles + muscles,
        actuators=model.actuators + actuators,
    )


def _include_sets(model: Component) -> None:
    for holder in list(model.components(*SETS)):
        path, seen = Path(model.source), set()
        while (file := holder.get("file", "").strip()) not in ("", "Unassigned"):
            path = path.parent / file.replace("\\", "/")
            included = next(Component.read(path).iter(holder.tag), None)
            if included is None or path.resolve() in seen:
                problem = f"has no {holder.tag}" if included is None else "includes itself"
                raise holder.error(f"{path} {problem}; name the file that holds the set")
            seen.add(path.resolve())
            settle(included)
            if holder.version > included.version:
                _state_switches(included)
            holder.getparent().replace(holder, included)
            holder = included


def _state_switches(older: Component) -> None:
    """Restate an older set's ``isDisabled``, which would not count in the model's own version."""
    for switch in older.findall("objects/*/isDisabled"):
        switch.text = str(not switch.getparent().flag("isDisabled")).lower()
        switch.tag = "isEnforced" if older.tag == "ConstraintSet" else "appliesForce"


def _objects(model: Component) -> Iterator[tuple[str, Component]]:
    """The model's joints, constraints and forces, and the other things that it lists."""
    kinds = {"Joint": "joint", "JointSet": "joint", "ConstraintSet": "constraint"}
    kinds |= {"ForceSet": "force", "ActuatorSet": "force"}
    for holder in model.components("Joint", "components", "objects"):
        owner = holder.getparent() if holder.tag == "objects" else holder
        listed = owner.getparent() is model or holder.tag == "components"
        if owner.tag in SETS:
            owner.check_spelling("objects")
            holder.check_spelling("Body", "Marker")
        for element in holder.iterchildren("*"):
            if owner.tag in kinds:
                yield kinds[owner.tag], element
            elif element.tag.endswith(("Joint", "Constraint")):
                yield "joint" if element.tag.endswith("Joint") else "constraint", element
            elif _FORCE_CLASS.search(element.tag) and owner.tag in ("components", "ComponentSet"):
                yield "force", element
            elif listed and element.tag not in ("Body", "Marker", "PhysicalOffsetFrame"):
                yield "other", element


def _acting(objects: Iterable[tuple[str, Component]]) -> list[Component]:
    return [x for kind, x in objects if kind == "force" and x.is_on("appliesForce")]


def _grow_tree(elements: list[Component], joints: list[Joint]) -> tuple[Body, ...]:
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
                raise joint.element.refusal(problem)
            inboard[outward.child] = outward
            reached.append(outward.child)

    for element in elements:
        if element.name not in inboard:
            problem = "has no chain of joints to the ground, or hangs in a loop; connect it"
            raise element.refusal(problem)
    return tuple(_read_body(element, inboard[element.name]) for element in elements)


def _read_body(element: Component, joint: Joint) -> Body:
    element.check_spelling("mass", "mass_center", "inertia", "Joint", *INERTIAS)
    if not element.text_of("mass"):
        raise element.refusal("needs a mass")
    mass = element.number("mass", 0)
    unit = 0 < element.version < 30500  # as OpenSim's upgrade fills in what is absent
    separate = [float(unit)] * 3 + [0.0] * 3
    if [*element.iterchildren(*INERTIAS)]:
        separate = as_upgraded(map(element.number, INERTIAS, separate))
    xx, yy, zz, xy, xz, yz = (x * (mass > _MASSLESS) for x in element.floats("inertia", *separate))
    if (offset := joint.in_child) is not IDENTITY:
        offset = rigid_pose(back := offset[:3, :3].T, -back @ offset[:3, 3])
    return Body(
        element.name,
        parent=joint.parent,
        mount=joint.in_parent,
        motions=joint.motions,
        offset=offset,
        joint=joint.element.name,
        spatial_speeds=joint.spatial_speeds,
        spatial_angles=joint.spatial_angles,
        mass=mass,
        center_of_mass=element.numbers("mass_center", 0, 0, 0),
        inertia=np.array([[xx, xy, xz], [xy, yy, yz], [xz, yz, zz]]),
    )


def _read_markers(model: Component, frames: Frames) -> tuple[Marker, ...]:
    markers = []
    for element in model.components("Marker"):
        element.check_spelling("location")
        markers.append(Marker(element.name, *frames.locate(element)))
    return tuple(markers)


def _is_plain_coupler(constraint: Component) -> bool:
    """Whether it makes one coordinate a function of just one other, as a `Coupler` does."""
    leaders = constraint.text_of("independent_coordinate_names").split()
    return constraint.tag == "CoordinateCouplerConstraint" and len(leaders) <= 1


def _read_coupler(element: Component) -> Coupler:
    element.check_spelling(*_COUPLER_KEYS)
    leader = element.text_of("independent_coordinate_names")
    if not leader or not (function := element.function("coupled_coordinates_function")):
        remedy = "to go without it, set isEnforced to false (isDisabled to true before OpenSim 4)"
        raise element.refusal(f"needs a function and an independent coordinate; {remedy}")
    scaled = function.then(Function.linear(element.number("scale_factor", 1)))
    return Coupler(element.text_of("dependent_coordinate_name"), leader, scaled)


def _role(force: Component) -> Role:
    if "Actuator" in force.tag or force.tag == "ClutchedPathSpring":
        return "actuator"
    return "muscle" if "Muscle" in force.tag else "force"


def _groups(*force_sets: Component) -> dict[str, list[str]]:
    """The names of the groups that each force is a member of."""
    groups = collections.defaultdict(list)
    for group in (x for each in force_sets for x in each.iterfind("groups/ObjectGroup")):
        for member in group.text_of("members").split():
            groups[member].append(group.name)
    return groups


def _passed_over(model: Component, objects: list[tuple[str, Component]]) -> Iterator[PassedOver]:
    groups = _groups(*model.iterfind("ForceSet"))
    for kind, element in objects:
        name, tag = element.name, element.tag
        if kind == "force" and element.is_on("appliesForce"):
            yield PassedOver(tag, name, _role(element), tuple(groups[name]))
        elif kind == "constraint" and element.is_on("isEnforced"):
            if not _is_plain_coupler(element):
                yield PassedOver(tag, name, "constraint")
        elif kind != "joint":
            yield PassedOver(tag, name)
    for each in model.components("Coordinate"):
        if each.flag("prescribed") and each.function_element("prescribed_function") is not None:
            yield PassedOver("prescribed", each.name, "constraint")
    for element in model.components("Mesh", "DisplayGeometry", "WrapObjectSet"):
        if element.tag == "WrapObjectSet":
            yield from (PassedOver(x.tag, x.name) for x in element.iterfind("objects/*"))
        else:
            file = element.text_of("mesh_file") or element.text_of("geometry_file")
            yield PassedOver("Mesh", file)
