"""The meshes of an OpenSim model, from the Geometry folders that are at hand."""

import functools
import os
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath

import numpy as np
from transforms3d.euler import euler2mat

from limbwork._core import Floats, PathLike, accepting
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats.models import Component, Frames, settle
from limbwork.model import rigid_pose
from limbwork.view._meshes import read_mesh
from limbwork.view._scene import Mesh

_SUFFIXES = (".vtp", ".stl", ".obj")


def folders_near(model: PathLike) -> list[Path]:
    """Where a model's meshes are looked for, unless they are in a folder that is given."""
    folder = Path(model).absolute().parent
    homes = [folder, folder.parent, *map(Path, filter(None, [os.environ.get("OPENSIM_HOME")]))]
    return [folder, *(home / name for home in homes for name in ("Geometry", "geometry"))]


def read_bones(path: PathLike, given: Sequence[Path] = ()) -> tuple[dict[str, Mesh], list[str]]:
    """Each body's meshes as one, in its frame, and why any are left out.

    Most models travel without their meshes, so it is no fault if none at all is at hand.
    """
    folders = [each for each in (*given, *folders_near(path)) if each.is_dir()]
    files = {x.name.lower(): x for folder in reversed(folders) for x in folder.iterdir()}
    read, faults = functools.cache(read_mesh), []
    parts: dict[str, list[Mesh]] = {}
    is_at_hand = False
    for body, name, pose in _attached(path):
        own = PureWindowsPath(name.lower())
        spellings = own.name, *(own.stem + suffix for suffix in _SUFFIXES)
        found = [folder / name.replace("\\", "/") for folder in folders]
        found += [files[each] for each in spellings if each in files]
        if (file := next(filter(os.path.isfile, found), None)) is None:
            remedy = f"give its folder with {option('geometry')}"
            faults.append(f"body '{body}': the mesh {name} was not found; {remedy}")
            continue
        is_at_hand = True
        try:
            mesh = read(file)
        except LimbworkError as error:
            faults.append(f"body '{body}': {error}")
            continue
        faces = mesh.faces[:, ::-1] if np.linalg.det(pose) < 0 else mesh.faces
        vertices = mesh.vertices @ pose[:3, :3].T + pose[:3, 3]
        parts.setdefault(body, []).append(Mesh(vertices, faces))
    return {body: _joined(each) for body, each in parts.items()}, faults * is_at_hand


def names_meshes(path: PathLike, folder: Path) -> bool:
    """Whether any of a model's meshes is in this folder."""
    stems = {each.stem.lower() for each in folder.iterdir()}
    return any(PureWindowsPath(name).stem.lower() in stems for _, name, _ in _attached(path))


def _attached(path: PathLike) -> Iterator[tuple[str, str, Floats]]:
    """Each mesh's body and file, and the (4, 4) that scales and places it there."""
    root = Component.read(path)
    model = root if root.tag == "Model" else root.find("Model")
    with accepting("stale-tags"):  # heard when the model was loaded
        settle(model)
    frames = Frames(model)
    for mesh in model.components("Mesh", "DisplayGeometry"):
        name = mesh.text_of("mesh_file") or mesh.text_of("geometry_file")
        if not name or mesh.text_of("display_preference") == "0":
            continue
        if mesh.text_of("Appearance/visible").lower() == "false":
            continue
        holders = mesh.iterancestors("Body", "Ground", "PhysicalOffsetFrame")
        holder = next(holders, None)
        try:
            if mesh.tag == "Mesh" and mesh.socket("frame") not in ("", ".."):
                holder = frames.target(mesh, "frame")
        except FileError:
            continue
        if holder is None:
            continue
        body, pose = frames.place(holder)
        scale = mesh.numbers("scale_factors", 1, 1, 1)
        for outer in mesh.iterancestors("VisibleObject"):  # before OpenSim 4
            scale = scale * outer.numbers("scale_factors", 1, 1, 1)
            pose = pose @ _transform(outer) @ _transform(mesh)
        if body:  # the ground's are scenery
            yield body, name, pose @ np.diag([*scale, 1.0])


def _transform(element: Component) -> Floats:
    x, y, z, *origin = element.numbers("transform", 0, 0, 0, 0, 0, 0)
    return rigid_pose(euler2mat(x, y, z, "rxyz"), origin)


def _joined(meshes: Sequence[Mesh]) -> Mesh:
    starts = np.cumsum([0, *(len(each.vertices) for each in meshes)])
    faces = [each.faces + start for each, start in zip(meshes, starts, strict=False)]
    return Mesh(np.concatenate([x.vertices for x in meshes]), np.concatenate(faces), smooth=True)
