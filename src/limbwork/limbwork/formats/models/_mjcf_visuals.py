"""The shapes of MJCF's bodies: the geoms that MuJoCo shows at first."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from limbwork._core import Floats
from limbwork.errors import FileError
from limbwork.formats._xml import Element
from limbwork.formats.models._mjcf_meshes import Assets, reference_axes
from limbwork.formats.models._mjcf_poses import SHAPES, Compiler, half_sizes
from limbwork.formats.models._mjcf_tags import Document, Tag
from limbwork.formats.models._mjcf_tree import read_links
from limbwork.model import rigid_pose

_LAST_SHOWN_GROUP = 2
_GREY = 0.5, 0.5, 0.5, 1.0  # any other colour of a geom's own overrides its material's

_Piece = tuple[str | Path, Floats, Floats]  # a shape, its extent or scale, and its pose
Drawn = tuple[str, str | Path, Floats, Floats, Floats | None]


def read_geoms(root: Element, folder: Path | None) -> tuple[list[Drawn], list[str]]:
    """The fields of each `Visual`, and why any are left out. The world's are scenery."""
    document = Document(root, folder)
    compiler = Compiler(document.merged("compiler"))
    assets = Assets(document, compiler.settings)
    drawn: list[Drawn] = []
    faults = []
    for link in read_links(document, compiler)[1:]:
        for geom, frame in link.holding("geom"):
            try:
                color = _color(geom, assets)
                if geom.number("group", 0) > _LAST_SHOWN_GROUP or (
                    color is not None and not color[3]
                ):
                    continue
                rgb, pose = None if color is None else color[:3], frame @ compiler.pose(geom)
                pieces = _pieces(geom, assets)
                drawn += [(link.name or "", x, size, pose @ at, rgb) for x, size, at in pieces]
            except FileError as error:
                faults.append(f"body '{link.name}': {error.problem}")
    return drawn, faults


def _color(geom: Tag, assets: Assets) -> Floats | None:
    if (geom.numbers("rgba", *_GREY) == _GREY).all() and geom.text("material"):
        geom = assets.of(geom, "material")
    return geom.numbers("rgba", *_GREY).clip(0, 1) if geom.text("rgba") else None


def _pieces(geom: Tag, assets: Assets) -> Iterator[_Piece]:
    if (shape := geom.choice("type", *SHAPES)) in ("plane", "hfield"):
        return
    if shape in ("mesh", "sdf"):
        yield _mesh(assets.of(geom, "mesh"), assets)
        return
    if geom.text("mesh"):
        raise geom.element.error(f"a {shape} that is fitted to a mesh is not drawn")
    half = half_sizes(geom, shape)
    yield {"capsule": "cylinder", "ellipsoid": "sphere"}.get(shape, shape), 2 * half, np.eye(4)
    if shape == "capsule":
        for end in (-half[2], half[2]):
            yield "sphere", np.full(3, 2 * half[0]), rigid_pose(position=(0, 0, end))


def _mesh(mesh: Tag, assets: Assets) -> _Piece:
    if not mesh.text("file"):
        raise mesh.element.refusal("is no file, and is not drawn")
    if not (file := assets.file(mesh)).is_file():
        raise mesh.element.error(f"the mesh {mesh.text('file')} was not found")
    # MuJoCo turns a mesh and then scales it; a visual is scaled first.
    scale, turn = mesh.numbers("scale", 1, 1, 1), reference_axes(mesh).T
    before = turn.T * scale @ turn
    if not np.allclose(before, np.diag(before.diagonal()), atol=1e-3 * np.abs(scale).max()):
        raise mesh.element.refusal("is sheared by its refquat and scale, and is not drawn")
    shift = -scale * (turn @ mesh.numbers("refpos", 0, 0, 0))
    return file, before.diagonal().copy(), rigid_pose(turn, shift)
