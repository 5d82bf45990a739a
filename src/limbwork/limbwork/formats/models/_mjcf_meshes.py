"""MJCF's assets. A mesh is opened only if a body takes its mass from it."""

import re
from pathlib import Path, PurePosixPath

import numpy as np
from transforms3d.quaternions import quat2mat

from limbwork._core import Floats, read_bytes
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.models._mjcf_poses import direction
from limbwork.formats.models._mjcf_solids import Solid, of_triangles, primitive
from limbwork.formats.models._mjcf_tags import Document, Tag, referred
from limbwork.model import rigid_pose

_STL_HEADER = 84
_STL_TRIANGLE = np.dtype([("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])


class Assets:
    """Meshes, height fields and materials, by name."""

    def __init__(self, document: Document, settings: Tag) -> None:
        self._document, self._settings = document, settings
        self._assets: dict[str, dict[str, Tag]] = {"mesh": {}, "hfield": {}, "material": {}}
        self._solids: dict[Tag, Solid] = {}
        for tag in document.section("asset"):
            if tag.kind in self._assets:
                name = tag.name or _file_name(tag).stem
                self._assets[tag.kind][name] = document.filled(tag)

    def of(self, geom: Tag, kind: str) -> Tag:
        """The asset that a geom names."""
        return self._assets[kind][referred(geom, kind, self._assets[kind])]

    def file(self, mesh: Tag) -> Path:
        """Where a mesh's file should be."""
        settings, name = self._settings, _file_name(mesh)
        below = settings.text("meshdir", settings.text("assetdir")).replace("\\", "/")
        stripped = name.name if settings.flag("strippath") else str(name)
        return self._document.locate(mesh.element, stripped, below)

    def height_field(self, geom: Tag) -> Floats:
        """The half sizes of the box that MuJoCo weighs in its place."""
        x, y, height, base = self.of(geom, "hfield").numbers("size", 0, 0, 0, 0)
        return np.array([x, y, height / 4 + base / 2])

    def solid(self, geom: Tag, shape: str) -> Solid:
        """A geom's mesh, or the primitive that MuJoCo fits to it."""
        mesh = self.of(geom, "mesh")
        try:
            if mesh not in self._solids:
                self._solids[mesh] = self._weigh(mesh)
            if shape in ("mesh", "sdf"):
                return self._solids[mesh]
            if self._settings.flag("fitaabb"):
                raise LimbworkError("fitaabb is not supported; give the geom a size")
            return _fitted(geom, shape, self._solids[mesh])
        except LimbworkError as error:
            needs = f"its body has no <inertial>, and needs the mesh '{geom.text('mesh')}' for mass"
            raise geom.element.error(
                f"{geom.element.label}: {needs}: {_cause(error, mesh)}"
            ) from None

    def _weigh(self, mesh: Tag) -> Solid:
        method = mesh.choice("inertia", "legacy", "exact", "convex", "shell")
        if mesh.text("file"):
            corners = _read_triangles(self.file(mesh))
        elif mesh.text("vertex"):
            corners = _listed_triangles(mesh)
        else:
            raise LimbworkError("builtin and plugin meshes are not supported; use a file")
        scale = mesh.numbers("scale", 1, 1, 1)
        corners = (corners - mesh.numbers("refpos", 0, 0, 0)) @ reference_axes(mesh) * scale
        if not corners.size or not np.isfinite(corners).all():
            raise LimbworkError("it has no triangles, or a vertex that is not finite; repair it")
        if method == "convex" or corners.ndim == 2:
            if mesh.number("maxhullvert", -1) > 0:
                raise LimbworkError("maxhullvert is not supported; remove it")
            corners = _hull(corners.reshape(-1, 3))
        elif scale.prod() < 0:  # a mirror turns the faces inside out
            corners = corners[:, ::-1]
        return of_triangles(corners, method)


def reference_axes(mesh: Tag) -> Floats:
    """(3, 3) of a mesh's ``refquat``."""
    return quat2mat(direction(mesh, "refquat", mesh.numbers("refquat", 1, 0, 0, 0)))


def _cause(error: LimbworkError, mesh: Tag) -> str:
    if isinstance(error, FileError) and error.path == str(mesh.element.source):
        return error.problem
    return str(error)


def _file_name(tag: Tag) -> PurePosixPath:
    return PurePosixPath(tag.text("file").replace("\\", "/"))


def _fitted(geom: Tag, shape: str, mesh: Solid) -> Solid:
    """The shape in the box that has the mesh's inertia, whose longest side is z."""
    order = np.argsort(-mesh.moments)
    half = np.sqrt(3 * (mesh.moments.sum() / 2 - mesh.moments[order]))
    if shape == "sphere":
        half[:] = half.mean()
    elif shape in ("capsule", "cylinder"):
        half[:2] = half[:2].mean()
        half[2] = max(0.0, half[2] - half[0] / 2 * (shape == "capsule"))
    solid = primitive(shape, half * geom.number("fitscale", 1), geom.flag("shellinertia"))
    return solid._replace(pose=rigid_pose(mesh.pose[:3, order], mesh.pose[:3, 3]))


def _listed_triangles(mesh: Tag) -> Floats:
    """(triangles, 3, 3), or (vertices, 3) if it lists no faces."""
    vertices, faces = mesh.numbers("vertex"), mesh.numbers("face")
    if len(vertices) % 3 or len(faces) % 3 or not np.isin(faces, range(len(vertices) // 3)).all():
        raise LimbworkError("its vertex and face don't make triangles; check them")
    points = vertices.astype(np.float32).astype(np.float64).reshape(-1, 3)  # as MuJoCo holds them
    return points[faces.astype(int).reshape(-1, 3)] if len(faces) else points


def _read_triangles(path: Path) -> Floats:
    # Not by trimesh, which is an extra, and splits faces otherwise than MuJoCo does.
    if (suffix := path.suffix.lower()) not in (".stl", ".obj"):
        raise FileError(path, "only STL and OBJ meshes are read; convert it")
    data = read_bytes(path)
    if suffix == ".obj":
        try:
            return _obj_triangles(data)
        except (ValueError, IndexError):
            raise FileError(path, "a vertex or a face is damaged; export it again") from None
    count = int.from_bytes(data[_STL_HEADER - 4 : _STL_HEADER], "little")
    if len(data) != _STL_HEADER + count * _STL_TRIANGLE.itemsize:
        raise FileError(path, "this is no binary STL file; export it as one")
    return np.frombuffer(data, _STL_TRIANGLE, offset=_STL_HEADER)["corners"].astype(np.float64)


def _obj_triangles(data: bytes) -> Floats:
    vertices: list[list[float]] = []
    faces: dict[int, list[list[int]]] = {3: [], 4: []}
    for key, rest in re.findall(rb"(?m)^[ \t]*([vf])[ \t]+([^#\r\n]*)", data):
        if key == b"v":
            vertices.append([float(rest.split()[i]) for i in range(3)])
            continue
        face = [int(word.partition(b"/")[0]) for word in rest.split()]
        if len(face) not in faces:
            raise LimbworkError(f"a face has {len(face)} corners; export it as triangles")
        faces[len(face)].append([i - 1 if i > 0 else len(vertices) + i for i in face])
    points = np.array(vertices, np.float32).astype(np.float64).reshape(-1, 3)
    triangles, quads = (points[np.array(x, int).reshape(-1, n)] for n, x in faces.items())
    if not len(triangles) + len(quads):
        return points
    diagonals = ((quads[:, :2] - quads[:, 2:]).astype(np.float32) ** 2).sum(axis=2)
    quads = np.where(
        (diagonals[:, 0] < diagonals[:, 1])[:, None, None], quads, np.roll(quads, 1, 1)
    )
    return np.concatenate([triangles, quads[:, :3], quads[:, [0, 2, 3]]])


def _hull(points: Floats) -> Floats:
    from scipy.spatial import ConvexHull, QhullError

    try:
        hull = ConvexHull(points)
    except QhullError:
        raise LimbworkError("it has no volume; check its vertices") from None
    corners = points[hull.simplices]
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    inward = np.einsum("ij,ij->i", normals, hull.equations[:, :3]) < 0
    return np.where(inward[:, None, None], corners[:, ::-1], corners)
