"""MJCF's joints, with what its actuators add to them."""

import collections
import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from transforms3d.quaternions import mat2quat

from limbwork._core import Floats
from limbwork.formats.models._mjcf_poses import UNLIMITED, Compiler, direction
from limbwork.formats.models._mjcf_tags import Tag, by_name, referred
from limbwork.formats.models._mjcf_tree import Held, Link, free_name
from limbwork.model import (
    Body,
    Coordinate,
    Function,
    Motion,
    check_coordinate_count,
    free_joint,
    rigid_pose,
)

JOINT_TAGS = ("joint", "freejoint")


class Jointed(NamedTuple):
    """A body without its mass, and its coordinates."""

    body: Body
    coordinates: list[Coordinate]


def joint_type(tag: Tag) -> str:
    """One of "hinge", "slide", "ball" and "free"."""
    if tag.kind == "freejoint":
        return "free"
    return tag.choice("type", "hinge", "slide", "ball", "free")


class Joints:
    """All of a model's.

    Attributes:
        names: Each one's name. One that the file leaves unnamed has its body's.
    """

    def __init__(
        self, links: Sequence[Link], compiler: Compiler, actuators: Sequence[Tag], flags: Tag
    ) -> None:
        self._compiler = compiler
        self._damped, self._limited = is_on(flags, "damper", "passive"), is_on(flags, "limit")
        owners = {x.tag: link for link in links for x in link.holding(*JOINT_TAGS)}
        check_coordinate_count(len(owners))
        self.by_name = by_name(list(owners))
        self.names: dict[Tag, str] = {}
        taken = set(self.by_name)
        for tag, link in owners.items():
            self.names[tag] = tag.name or free_name(link.name or "", taken)
            taken.add(self.names[tag])
        self._actuators = collections.defaultdict(list)
        for each in actuators:
            if key := next(filter(each.text, ("joint", "jointinparent")), None):
                self._actuators[self.by_name[referred(each, key, self.by_name)]].append(each)
            elif each.number("armature", 0):
                raise each.element.refusal("has an armature but no joint; move it to the joints")

    def of(self, link: Link) -> Jointed:
        """A link as a body."""
        held = link.holding(*JOINT_TAGS)
        body = Body(link.name or "", link.parent.name if link.parent else None, mount=link.pose)
        if not held:
            return Jointed(body, [])
        body = replace(body, joint=self.names[held[0].tag])
        for each in held:
            if joint_type(each.tag) == "free":
                return self._free(link, each.tag, body)
        motions, coordinates, anchors = [], [], []
        for each in held:
            anchors.append((each.frame @ [*each.tag.numbers("pos", 0, 0, 0), 1])[:3])
            if len(anchors) > 1 and (step := anchors[-1] - anchors[-2]).any():
                motions.append(Motion("slide", (), step, Function.linear(0, math.hypot(*step))))
            motion, own = (
                self._ball(each.tag) if joint_type(each.tag) == "ball" else self._one(each)
            )
            motions.append(motion)
            coordinates += own
        mount, offset = link.pose @ rigid_pose(None, anchors[0]), rigid_pose(None, -anchors[-1])
        return Jointed(replace(body, mount=mount, motions=(*motions,), offset=offset), coordinates)

    def _one(self, held: Held) -> tuple[Motion, list[Coordinate]]:
        tag, compiler = held.tag, self._compiler
        turns = joint_type(tag) == "hinge"
        unit = compiler.to_radians if turns else 1.0
        lower, upper = compiler.limits(tag, "range", "limited")
        coordinate = Coordinate(
            self.names[tag],
            "rotational" if turns else "translational",
            default=unit * tag.number("ref", 0),
            lower=unit * lower,
            upper=unit * upper,
            clamped=self._limited and (lower, upper) != UNLIMITED,
            max_effort=self._max_effort(tag),
        )
        axis = held.frame[:3, :3] @ direction(tag, "axis", tag.numbers("axis", 0, 0, 1))
        function = Function.linear(1, -coordinate.default)
        motion = Motion("turn" if turns else "slide", (coordinate.name,), axis, function)
        return motion, self._geared(tag, [coordinate])

    def _ball(self, tag: Tag) -> tuple[Motion, list[Coordinate]]:
        motion, coordinates = free_joint(self.names[tag])
        return Motion("ball", motion.coordinates[3:]), self._geared(tag, coordinates[3:])

    def _free(self, link: Link, tag: Tag, body: Body) -> Jointed:
        if body.parent is not None or len(link.holding(*JOINT_TAGS)) > 1:
            raise tag.element.error("a free joint must be the only joint of a child of the world")
        align = tag.choice("align", "auto", "true", "false")
        aligned = self._compiler.settings.flag("alignfree") if align == "auto" else align == "true"
        if aligned and not link.has_children:
            problem = "align and alignfree, which move a body's frame, are not supported"
            raise tag.element.error(f'{problem}; write <freejoint align="false"/>')
        motion, coordinates = free_joint(self.names[tag])
        start = [*link.pose[:3, 3], *np.roll(mat2quat(link.pose[:3, :3]), -1)]
        placed = [replace(x, default=float(y)) for x, y in zip(coordinates, start, strict=True)]
        return Jointed(replace(body, mount=np.eye(4), motions=(motion,)), self._geared(tag, placed))

    def _geared(self, tag: Tag, coordinates: Sequence[Coordinate]) -> list[Coordinate]:
        """With the damping and armature of the joint and of its actuators."""
        sources = [(tag, 1.0), *((x, _gear(x) ** 2) for x in self._actuators[tag])]
        armature = sum(square * each.number("armature", 0) for each, square in sources)
        damping = sum(square * each.leading("damping", 0, 0, 0)[0] for each, square in sources)
        if armature < 0:
            raise tag.element.refusal("has a negative armature; check it")
        if armature and joint_type(tag) == "free":  # MuJoCo's acts along the world's axes
            problem = "is free and has an armature, which is not supported"
            raise tag.element.refusal(f"{problem}; write it as a <freejoint>, which takes none")
        if not self._damped or tag.numbers("springdamper", 0, 0).min() > 0:
            damping = 0.0
        return [
            x if x.dof is None else replace(x, armature=float(armature), damping=float(damping))
            for x in coordinates
        ]

    def _max_effort(self, tag: Tag) -> float:
        spans = [self._span(each) for each in self._actuators[tag]] or [np.array(UNLIMITED)]
        own = self._compiler.limits(tag, "actuatorfrcrange", "actuatorfrclimited")
        lower, upper = np.clip(np.sum(spans, axis=0), *own).tolist()
        return min(-lower, upper) if lower < 0 < upper else max(-lower, upper)

    def _span(self, actuator: Tag) -> Floats:
        """The least and the most force that it can put on its joint."""
        span = np.array(UNLIMITED)
        if gain := _gain(actuator):
            span = gain * np.array(self._compiler.limits(actuator, "ctrlrange", "ctrllimited"))
        span = span.clip(*self._compiler.limits(actuator, "forcerange", "forcelimited"))
        return np.sort(span * gear) if (gear := _gear(actuator)) else np.zeros(2)


def is_on(flags: Tag, *keys: str) -> bool:
    """Whether ``<flag>`` leaves all of these enabled."""
    return all(flags.choice(key, "enable", "disable") == "enable" for key in keys)


def _gear(actuator: Tag) -> float:
    return actuator.leading("gear", 1, 0, 0, 0, 0, 0)[0]


def _gain(actuator: Tag) -> float | None:
    """The force for each unit of control, if the control is a force and not a target."""
    if actuator.kind == "motor":
        return 1.0
    layers = *actuator.defaults, actuator.element
    plain = {"biastype": "none", "gaintype": "fixed", "dyntype": "none"}
    if any(x.tag not in ("general", "motor") for x in layers):
        return None
    if any(actuator.text(key, word) != word for key, word in plain.items()):
        return None
    return next(iter(actuator.numbers("gainprm")), 1.0)
