"""MJCF's equalities, as closures, couplers and locks."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from transforms3d.quaternions import quat2mat

from limbwork._core import Floats
from limbwork.formats.models._mjcf_poses import direction
from limbwork.formats.models._mjcf_tags import Tag, by_name, referred
from limbwork.formats.models._mjcf_tree import Link, free_name
from limbwork.model import Closure, Coordinate, Coupler, Function, PassedOver, rigid_pose

Place = tuple[Link, Floats]  # with a (4, 4) pose in it


class Equalities:
    """Collects them. What is no coupler or lock is among ``passed_over`` too."""

    def __init__(
        self,
        links: Sequence[Link],
        sites: Mapping[str, Place],
        joints: Mapping[str, Coordinate],
        tendons: Sequence[Tag],
    ) -> None:
        self._links = {link.name or "world": link for link in links}
        self._sites, self._joints, self._tendons = sites, joints, by_name(tendons)
        self._names: set[str] = set()
        self.closures: list[Closure] = []
        self.couplers: dict[str, Coupler] = {}
        self.locked: set[str] = set()
        self.passed_over: list[PassedOver] = []

    def read(self, tags: Sequence[Tag], enabled: bool) -> None:
        """Add all of a model's."""
        self._names.update(by_name(tags))
        for tag in tags:
            if not (tag.flag("active", True) and enabled):
                self.passed_over.append(PassedOver(tag.kind, tag.name))
            elif tag.kind in ("connect", "weld"):
                self._join(tag)
            elif tag.kind == "joint":
                self._couple(tag)
            elif tag.kind == "tendon":
                self._hold(tag)
            else:
                self._note(tag, tag.text("flex"))

    def _note(self, tag: Tag, *ends: str) -> str:
        """List it as a constraint, and return its name."""
        name = tag.name or free_name("-".join(filter(None, ends)), self._names)
        self._names.add(name)
        kind = tag.kind if tag.kind in ("connect", "weld") else f"{tag.kind} equality"
        self.passed_over.append(PassedOver(kind, name, "constraint"))
        return name

    def _close(self, tag: Tag, first: Place, second: Place, length: float | None = None) -> None:
        name = self._note(tag, first[0].name or "world", second[0].name or "world")
        ends = first[0].name, first[1], second[0].name, second[1]
        if length is not None:
            self.closures.append(Closure(name, *ends, "rod", length))
        else:
            rigid = tag.kind == "weld" and tag.number("torquescale", 1) != 0
            self.closures.append(Closure(name, *ends, "weld" if rigid else "point"))

    def _join(self, tag: Tag) -> None:
        if tag.text("site1") or tag.text("site2"):
            if any(map(tag.text, ("body1", "body2", "anchor", "relpose"))):
                raise tag.element.refusal("has both sites and bodies or an anchor; keep one kind")
            one, two = (self._sites[referred(tag, x, self._sites)] for x in ("site1", "site2"))
            self._close(tag, one, two)
            return
        first = self._links[referred(tag, "body1", self._links)]
        second = self._links[referred(tag, "body2", self._links) if tag.text("body2") else "world"]
        anchor = rigid_pose(position=tag.numbers("anchor", 0, 0, 0))
        if tag.kind == "connect":
            tag.require("anchor")
            there = np.linalg.inv(second.in_world) @ first.in_world @ anchor
            self._close(tag, (first, anchor), (second, there))
            return
        # A weld's anchor is in its second body, and relpose is where that lies in the first.
        there = np.linalg.inv(first.in_world) @ second.in_world @ anchor
        if (stated := tag.numbers("relpose", *[0] * 7))[3:].any():
            there = rigid_pose(quat2mat(direction(tag, "relpose", stated[3:])), stated[:3])
        self._close(tag, (first, there), (second, anchor))

    def _hold(self, tag: Tag) -> None:
        tendon = self._tendons[referred(tag, "tendon1", self._tendons)]
        if tag.text("tendon2") or [each.kind for each in tendon.children] != ["site", "site"]:
            self._note(tag, tendon.name, tag.text("tendon2"))
            return
        one, two = (self._sites[referred(x, "site", self._sites)] for x in tendon.children)
        drawn = math.dist(*((link.in_world @ pose)[:3, 3] for link, pose in (one, two)))
        if (length := drawn + _polynomial(tag)[0]) < 0:
            raise tag.element.refusal("holds its tendon at a negative length; check polycoef")
        self._close(tag, one, two, float(length))

    def _couple(self, tag: Tag) -> None:
        follower, rising = self._joints[referred(tag, "joint1", self._joints)], _polynomial(tag)
        leader = self._joints[referred(tag, "joint2", self._joints)] if tag.text("joint2") else None
        first = leader and leader.name
        while first in self.couplers:
            first = self.couplers[first].independent
        bound = follower.name in self.couplers or follower.name in self.locked
        # A coordinate follows one other at most, and a lock holds it at its default.
        if bound or first == follower.name or (leader is None and rising[0]):
            self._note(tag, follower.name, tag.text("joint2"))
        elif leader is None:
            self.locked.add(follower.name)
        else:
            rising[0] += follower.default
            curve = Function.polynomial((rising if rising[2:].any() else rising[:2])[::-1])
            function = Function.linear(1, -leader.default).then(curve)
            self.couplers[follower.name] = Coupler(follower.name, leader.name, function)


def _polynomial(tag: Tag) -> Floats:
    return tag.leading("polycoef", 0, 1, 0, 0, 0)
