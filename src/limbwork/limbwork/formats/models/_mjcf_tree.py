"""MJCF's ``<worldbody>``: each body with what it holds, once frames and classes are resolved."""

from collections.abc import Container
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.formats.models._mjcf_poses import Compiler
from limbwork.formats.models._mjcf_tags import Document, Tag, by_name


class Held(NamedTuple):
    """An element of a body, and the (4, 4) pose in the body of the frames that it stands in."""

    tag: Tag
    frame: Floats


@dataclass(eq=False)
class Link:
    """A body, or the world, which has no name.

    Attributes:
        pose, in_world: (4, 4) in its parent and in the world, as the file draws it.
    """

    tag: Tag
    name: str | None
    parent: "Link | None"
    pose: Floats
    in_world: Floats
    held: list[Held] = field(default_factory=list)
    has_children: bool = False

    def holding(self, *kinds: str) -> list[Held]:
        """Its elements of these kinds, in the file's order."""
        return [each for each in self.held if each.tag.kind in kinds]


def read_links(document: Document, compiler: Compiler) -> list[Link]:
    """The world and then the bodies, in MuJoCo's order. One with no name is ``body_ID``."""
    links = [Link(document.root, None, None, np.eye(4), np.eye(4))]

    def walk(parent: Tag, link: Link, frame: Floats, inherited: str) -> None:
        for tag in parent.children:
            if tag.kind in ("body", "frame"):
                pose = frame @ compiler.pose(tag)
                handed = document.class_of(tag, inherited, "childclass", "class")
                if tag.kind == "frame":
                    walk(tag, link, pose, handed)
                    continue
                link.has_children = True
                links.append(Link(tag, tag.name, link, pose, link.in_world @ pose))
                walk(tag, links[-1], np.eye(4), handed)
            elif link.parent is None and tag.kind in ("joint", "freejoint", "inertial"):
                raise tag.element.error(f"the world takes no <{tag.kind}>; put it in a <body>")
            else:
                link.held.append(Held(document.filled(tag, inherited=inherited), frame))

    for world in document.root.within("worldbody"):
        walk(world, links[0], np.eye(4), "main")
    taken = by_name([link.tag for link in links[1:]])
    if "world" in taken:
        raise taken["world"].element.refusal("has the name of the world; rename it")
    for number, link in enumerate(links[1:], start=1):
        link.name = link.name or free_name(f"body_{number}", taken)
    return links


def free_name(name: str, taken: Container[str]) -> str:
    """``name``, or that with the first number from 2 that makes it new."""
    found, number = name, 1
    while found in taken:
        number += 1
        found = f"{name}_{number}"
    return found
