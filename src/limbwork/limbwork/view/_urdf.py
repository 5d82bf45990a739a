"""The shapes of a URDF's links, which the model itself passes over."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from limbwork._core import Floats, PathLike, import_extra, read_text
from limbwork.errors import LimbworkError
from limbwork.formats import Element, parse_xml
from limbwork.formats.models import (
    expand_xacro,
    find_package,
    parse_if_xml,
    urdf_numbers,
    urdf_origin,
    uses_xacro,
)
from limbwork.view._scene import STEEL, Mesh, Solids


@dataclass(frozen=True, eq=False)
class Shapes:
    """Layers of solids in their links' frames, the link of each solid, and what was left out."""

    solids: Mapping[str, Solids] = field(default_factory=dict)
    links: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    unreadable: tuple[str, ...] = ()


def load_shapes(path: PathLike) -> Shapes:
    """The shapes of a model file that `load_model` accepts; none unless it is URDF or xacro."""
    root = parse_if_xml(read_text(path), path)
    if root is not None and (Path(path).suffix.lower() == ".xacro" or uses_xacro(root)):
        root = parse_xml(expand_xacro(path, {}), path)
    return Shapes() if root is None else read_shapes(root, path)


def read_shapes(robot: Element, path: PathLike | None) -> Shapes:
    """The ``<visual>`` elements of a ``<robot>``. Meshes are looked for only given its file."""
    palette = {each.get("name"): each.find("color") for each in robot.iterchildren("material")}
    found: dict[Any, list[tuple[str, Floats, Floats, Floats]]] = {}
    meshes: dict[str, Mesh] = {}
    unreadable = []
    for visual in robot.iterfind("link/visual"):
        link = visual.getparent().get("name").strip()
        try:
            shape, size = _geometry(visual, path, meshes)
            color = visual.find("material/color")
            if color is None and (material := visual.find("material")) is not None:
                color = palette.get(material.get("name"))
            rgb = urdf_numbers(color, "rgba", *STEEL, 1.0)[:3].clip(0, 1)
            pose = urdf_origin(visual)
        except LimbworkError as error:
            unreadable.append(f"link '{link}': {error}")
        else:
            found.setdefault(shape, []).append((link, pose, size, rgb))
    solids, links = {}, {}
    for number, (shape, rows) in enumerate(found.items()):
        name = f"links/{number}"
        links[name], *columns = zip(*rows, strict=True)
        solids[name] = Solids(shape, *map(np.array, columns))
    return Shapes(solids, links, tuple(unreadable))


def _geometry(
    visual: Element, path: PathLike | None, meshes: dict[str, Mesh]
) -> tuple[Any, Floats]:
    element = visual.find("geometry/*")
    kind = None if element is None else element.tag
    if kind == "box":
        return kind, urdf_numbers(element, "size", 0, 0, 0)
    if kind in ("cylinder", "sphere"):
        across = 2 * urdf_numbers(element, "radius")[0]
        length = across if kind == "sphere" else urdf_numbers(element, "length")[0]
        return kind, np.array([across, across, length])
    if kind != "mesh":
        raise LimbworkError("its shape is no box, cylinder, sphere or mesh")
    name = element.get("filename", "")
    if name not in meshes:
        meshes[name] = _read_mesh(name, path)
    return meshes[name], urdf_numbers(element, "scale", 1, 1, 1)


def _read_mesh(name: str, path: PathLike | None) -> Mesh:
    file = None if path is None else Path(path).parent / name.removeprefix("file://")
    if path is not None and name.startswith("package://"):
        package, _, rest = name.removeprefix("package://").partition("/")
        with contextlib.suppress(LookupError):
            file = Path(find_package(package, Path(path)), rest)
    if file is None or not file.is_file():
        raise LimbworkError(f"the mesh {name} was not found")
    trimesh = import_extra("trimesh", "Drawing a mesh")
    try:
        mesh = trimesh.load(file, force="mesh")
    except Exception as error:  # noqa: BLE001 (each of its readers fails in its own way)
        raise LimbworkError(f"the mesh {name} can't be read: {error}") from None
    if not len(mesh.faces):
        raise LimbworkError(f"the mesh {name} has no triangles")
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))
