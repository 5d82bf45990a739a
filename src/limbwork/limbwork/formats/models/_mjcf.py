"""MJCF, as MuJoCo compiles it. Bodies and joints come in MuJoCo's order, and sites are markers."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork.formats._xml import Element
from limbwork.formats.models._mjcf_equalities import Equalities, Place
from limbwork.formats.models._mjcf_joints import JOINT_TAGS, Jointed, Joints, is_on, joint_type
from limbwork.formats.models._mjcf_mass import read_masses
from limbwork.formats.models._mjcf_meshes import Assets
from limbwork.formats.models._mjcf_poses import UNLIMITED, Compiler
from limbwork.formats.models._mjcf_tags import Document, Tag, by_name
from limbwork.formats.models._mjcf_tree import Link, read_links
from limbwork.model import Body, Frame, Marker, Model, PassedOver

# The attributes of a joint that make forces, each with what it is listed as.
_JOINT_FORCES = {"stiffness": "spring", "springdamper": "springdamper", "frictionloss": "friction"}


def read_mjcf(root: Element, folder: Path | None, floating_base: bool) -> Model:
    """The model of a ``<mujoco>`` element, whose files are in ``folder``.

    For a ``floating_base``, which the caller adds, its own free joint is left out.
    """
    document = Document(root, folder)
    compiler = Compiler(document.merged("compiler"))
    everything = read_links(document, compiler)
    if not (links := everything[1:]):
        raise root.error("<mujoco> has no <body>; name the file that includes this one")
    option, flags = (
        document.merged("option"),
        document.merged("flag", [*document.section("option")]),
    )
    actuators = [document.filled(each, "actuator") for each in document.section("actuator")]
    tendons = [document.filled(each, "tendon") for each in document.section("tendon")]
    for tendon in tendons:
        if tendon.number("armature", 0):
            raise tendon.element.error("a tendon's armature is not supported; move it to joints")

    joints = Joints(links, compiler, actuators, flags)
    base = _free_base(links) if floating_base else None
    jointed = [Jointed(Body(x.name or ""), []) if x is base else joints.of(x) for x in links]
    masses = read_masses(links, compiler, Assets(document, compiler.settings))
    bodies = (
        replace(each.body, mass=found.mass, center_of_mass=found.center, inertia=found.inertia)
        for each, found in zip(jointed, masses, strict=True)
    )
    coordinates = [coordinate for each in jointed for coordinate in each.coordinates]

    sites = _sites(everything, compiler)
    single = {x.name: x for x in coordinates if x.name in joints.by_name}
    equalities = Equalities(everything, sites, single, tendons)
    tags = [document.filled(each, "equality") for each in document.section("equality")]
    equalities.read(tags, is_on(flags, "equality", "constraint"))
    body_names = {link.name for link in links}
    return Model(
        bodies=tuple(bodies),
        coordinates=tuple(replace(x, locked=x.name in equalities.locked) for x in coordinates),
        markers=tuple(Marker(name, link.name, at[:3, 3]) for name, (link, at) in sites.items()),
        frames=tuple(
            Frame(x, link.name, at) for x, (link, at) in sites.items() if x not in body_names
        ),
        couplers=tuple(equalities.couplers.values()),
        gravity=option.numbers("gravity", 0, 0, -9.81) if is_on(flags, "gravity") else np.zeros(3),
        name=root.get("model", ""),
        passed_over=(
            *_in_bodies(everything, joints, compiler),
            *_in_sections(document, option, actuators, tendons),
            *equalities.passed_over,
        ),
        closures=tuple(equalities.closures),
    )


def _free_base(links: Sequence[Link]) -> Link | None:
    """The body that is free already, if there is one."""
    roots = [link for link in links if link.parent and link.parent.name is None]
    for link in roots:
        if any(joint_type(each.tag) == "free" for each in link.holding(*JOINT_TAGS)):
            if len(roots) > 1:
                problem = "is free already, beside other bodies; load it without a floating base"
                raise link.tag.element.refusal(problem)
            return link
    return None


def _sites(links: Sequence[Link], compiler: Compiler) -> dict[str, Place]:
    held = [(link, each) for link in links for each in link.holding("site")]
    by_name([each.tag for _, each in held])
    return {x.tag.name: (link, x.frame @ compiler.pose(x.tag)) for link, x in held if x.tag.name}


def _in_bodies(links: Sequence[Link], joints: Joints, compiler: Compiler) -> Iterator[PassedOver]:
    for link in links:
        owner = link.name or "world"
        if link.tag.number("gravcomp", 0):
            yield PassedOver("gravcomp", owner, "force")
        if link.tag.flag("mocap"):
            yield PassedOver("mocap", owner)
        for tag, _ in link.holding("geom", "camera", "light", "plugin"):
            yield PassedOver(
                tag.kind, tag.name or owner, "force" if tag.kind == "plugin" else "other"
            )
        for tag, _ in link.holding("joint"):
            name = joints.names[tag]
            forces = [kind for key, kind in _JOINT_FORCES.items() if tag.numbers(key).any()]
            forces += ["nonlinear damping"] * bool(tag.leading("damping", 0, 0, 0)[1:].any())
            yield from (PassedOver(kind, name, "force") for kind in forces)
            if joint_type(tag) == "ball" and compiler.limits(tag, "range", "limited") != UNLIMITED:
                yield PassedOver("ball range", name)


def _in_sections(
    document: Document, option: Tag, actuators: Sequence[Tag], tendons: Sequence[Tag]
) -> Iterator[PassedOver]:
    if option.number("density", 0) or option.number("viscosity", 0):
        yield PassedOver("fluid", "", "force")
    for each in actuators:
        target = next(filter(None, map(each.text, ("joint", "tendon", "site", "body"))), "")
        yield PassedOver(each.kind, each.name or target, "actuator")
    for each in tendons:
        pulls = any(each.numbers(key).any() for key in ("stiffness", "damping", "frictionloss"))
        yield PassedOver("tendon", each.name, "force" if pulls else "other")
    for each in document.section("deformable"):
        yield PassedOver(each.kind, each.name, "force" if each.kind == "flex" else "other")
    for section in ("contact", "sensor", "keyframe"):
        yield from (PassedOver(section, each.name) for each in document.section(section))
