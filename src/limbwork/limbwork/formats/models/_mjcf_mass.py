"""The masses of MJCF's bodies, as MuJoCo's compiler finds them."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.formats.models._mjcf_meshes import Assets
from limbwork.formats.models._mjcf_poses import SHAPES, Compiler, half_sizes
from limbwork.formats.models._mjcf_solids import Solid, primitive
from limbwork.formats.models._mjcf_tags import Tag
from limbwork.formats.models._mjcf_tree import Held, Link
from limbwork.formats.models._mjcf_words import ORIENTATIONS

_NOTHING = 1e-14  # MuJoCo counts no mass or volume below this


class Mass(NamedTuple):
    """In a body's frame, with the principal ``moments`` about the columns of ``axes``."""

    mass: float
    center: Floats
    moments: Floats
    axes: Floats

    @property
    def inertia(self) -> Floats:
        """(3, 3) about the centre."""
        return self.axes * self.moments @ self.axes.T


def read_masses(links: Sequence[Link], compiler: Compiler, assets: Assets) -> list[Mass]:
    """One for each of the bodies."""
    settings = compiler.settings
    masses = [_bounded(link, _mass(link, compiler, assets), settings) for link in links]
    wanted, total = settings.number("settotalmass", -1), sum(each.mass for each in masses)
    for link, found in zip(links, masses, strict=True):
        fuses = settings.flag("fusestatic") or link.tag.text("fuse") == "true"
        if fuses and not link.holding("joint", "freejoint"):
            _check_fusing(link, found, wanted > 0)
    if wanted <= 0 or not total:
        return masses
    scale = wanted / total
    return [x._replace(mass=scale * x.mass, moments=scale * x.moments) for x in masses]


def _check_fusing(link: Link, found: Mass, scaled: bool) -> None:
    """Fusing changes no dynamics but in these two cases. Much in the file decides if it happens."""
    if scaled and link.parent and link.parent.name is None:
        loss = "with the world, and lost to settotalmass"
    elif not found.mass and found.moments.any():
        loss = "with its parent, and lose its inertia for lack of a mass"
    else:
        return
    raise link.tag.element.refusal(f"may be fused {loss}; turn fusestatic off")


def _mass(link: Link, compiler: Compiler, assets: Assets) -> Mass:
    source = compiler.settings.choice("inertiafromgeom", "auto", "true", "false")
    if len(stated := link.holding("inertial")) > 1:
        raise stated[1].tag.element.error("a body takes one <inertial>; remove this one")
    if source == "true" or (source == "auto" and not stated):
        first, last = compiler.settings.numbers("inertiagrouprange", 0, 5)
        geoms = (x for x in link.holding("geom") if first <= x.tag.number("group", 0) <= last)
        if parts := [part for x in geoms if (part := _of_geom(x, compiler, assets))]:
            return parts[0] if len(parts) == 1 else _together(link, parts)
    if stated:
        return _of_inertial(stated[0], compiler)
    # MuJoCo puts what boundmass adds at the body's pos, though that is meant for the parent.
    center = link.pose[:3, 3] if compiler.settings.number("boundmass", 0) > 0 else np.zeros(3)
    return Mass(0.0, center, np.zeros(3), np.eye(3))


def _of_inertial(held: Held, compiler: Compiler) -> Mass:
    tag = held.tag
    tag.require("pos", "mass")
    pose = held.frame @ compiler.pose(tag)
    moments, axes = tag.numbers("diaginertia", 0, 0, 0), np.eye(3)
    if tag.text("fullinertia"):
        if moments.any() or any(map(tag.text, ORIENTATIONS)):
            problem = "fullinertia goes with neither diaginertia nor an orientation; keep one"
            raise tag.element.error(problem)
        tensor = tag.numbers("fullinertia", *[0] * 6)[[[0, 3, 4], [3, 1, 5], [4, 5, 2]]]
        moments, axes = np.linalg.eigh(tensor)
    if (mass := tag.number("mass", 0)) < 0 or moments.min() < 0:
        raise tag.element.error("the mass or a principal inertia is negative; check the numbers")
    return Mass(mass, pose[:3, 3], moments, pose[:3, :3] @ axes)


def _of_geom(held: Held, compiler: Compiler, assets: Assets) -> Mass | None:
    geom = held.tag
    amount = geom.number("mass", 0) if geom.text("mass") else geom.number("density", 1000)
    if amount < 0:
        raise geom.element.refusal("has a negative mass or density; check it")
    if not amount or (shape := geom.choice("type", *SHAPES)) == "plane":
        return None
    solid = _solid(geom, shape, assets)
    mass = amount * (solid.size > _NOTHING) if geom.text("mass") else amount * solid.size
    if mass <= _NOTHING:
        return None
    pose = held.frame @ compiler.pose(geom) @ solid.pose
    return Mass(mass, pose[:3, 3], mass * solid.moments, pose[:3, :3])


def _solid(geom: Tag, shape: str, assets: Assets) -> Solid:
    shell = geom.flag("shellinertia")
    if shape == "hfield":
        return primitive("box", assets.height_field(geom), shell)
    if shape in ("mesh", "sdf") or geom.text("mesh"):
        return assets.solid(geom, shape)
    return primitive(shape, half_sizes(geom, shape), shell)


def _together(link: Link, parts: Sequence[Mass]) -> Mass:
    mass = sum(each.mass for each in parts)
    center = np.sum([each.mass * each.center for each in parts], axis=0) / mass
    inertia = np.zeros((3, 3))
    for each in parts:
        arm = each.center - center
        inertia += each.inertia + each.mass * (arm @ arm * np.eye(3) - np.outer(arm, arm))
    if not np.isfinite(inertia).all():
        raise link.tag.element.refusal("has geoms whose masses overflow; check their size")
    return Mass(mass, center, *np.linalg.eigh(inertia))


def _bounded(link: Link, found: Mass, settings: Tag) -> Mass:
    moments = np.maximum(found.moments, settings.number("boundinertia", 0))
    least, middle, most = sorted(moments)
    if least + middle < most:
        if settings.flag("balanceinertia"):
            moments = np.full(3, moments.mean())
        elif not math.isclose(least + middle, most):  # a thin plate's may be rounded either way
            raise link.tag.element.refusal(
                "has one principal inertia above the sum of the others, as no body can; "
                'correct it, or set <compiler balanceinertia="true"/>'
            )
    return found._replace(mass=max(found.mass, settings.number("boundmass", 0)), moments=moments)
