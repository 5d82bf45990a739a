"""The shapes of a URDF's links, as solids to draw."""

import functools
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from limbwork._core import PathLike, import_extra, note_inputs
from limbwork.errors import LimbworkError
from limbwork.formats.models import read_visuals
from limbwork.view._colors import STEEL
from limbwork.view._scene import Mesh, Solids


@dataclass(frozen=True, eq=False)
class Shapes:
    """Layers of solids in their links' frames, the link of each solid, and what was left out."""

    solids: Mapping[str, Solids] = field(default_factory=dict)
    links: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()


def load_shapes(source: PathLike, text: str | None = None) -> Shapes:
    """The shapes of a model's file, or of its ``text`` less meshes. Only a URDF has any."""
    (visuals, unreadable), read_mesh = read_visuals(source, text), functools.cache(_read_mesh)
    found: dict[Any, list[tuple[Any, ...]]] = {}
    for link, shape, size, pose, color in visuals:
        try:
            solid = read_mesh(shape) if isinstance(shape, Path) else shape
            rgb = STEEL if color is None else color
            found.setdefault(solid, []).append((link, pose, size, rgb))
        except LimbworkError as error:
            unreadable.append(f"link '{link}': {error}")
    solids, links = {}, {}
    for number, (shape, rows) in enumerate(found.items()):
        name = f"links/{number}"
        links[name], *columns = zip(*rows, strict=True)
        solids[name] = Solids(shape, *map(np.array, columns))
    return Shapes(solids, links, tuple(unreadable))


def _read_mesh(file: Path) -> Mesh:
    note_inputs(file)
    trimesh = import_extra("trimesh", "Drawing a mesh")
    try:
        mesh = trimesh.load(file, force="mesh")
    except Exception as error:  # noqa: BLE001 (each of its readers fails in its own way)
        raise LimbworkError(f"the mesh {file} can't be read: {error}") from None
    if not len(mesh.faces):
        raise LimbworkError(f"the mesh {file} has no triangles")
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))
