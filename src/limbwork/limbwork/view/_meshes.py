"""Meshes from files: VTK's PolyData, which OpenSim's bones come in, and what trimesh reads."""

import base64
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from limbwork._core import MAX_DESCRIPTION_BYTES, import_extra, note_inputs, read_bytes
from limbwork.errors import LimbworkError
from limbwork.formats.models import Component
from limbwork.view._scene import Mesh


def read_mesh(file: Path) -> Mesh:
    """Raises LimbworkError, which says why a file can't be drawn."""
    note_inputs(file)
    trimesh = import_extra("trimesh", "Drawing a mesh")
    try:
        is_vtp = file.suffix.lower() == ".vtp"
        mesh = _read_vtp(file) if is_vtp else trimesh.load(file, force="mesh")
    except Exception as error:  # noqa: BLE001 (each of its readers fails in its own way)
        raise LimbworkError(f"the mesh {file} can't be read: {error}") from None
    if not len(mesh.faces):
        raise LimbworkError(f"the mesh {file} has no triangles")
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def _read_vtp(file: Path) -> Mesh:
    """Only VTK itself reads this format, and that is a hundred megabytes to install."""
    content, appended = read_bytes(file), b""
    if found := re.search(rb"<AppendedData([^>]*)>\s*_", content):  # which may be no XML
        content, appended = content[: found.start()] + b"</VTKFile>", content[found.end() :]
    root = Component.parse(content.decode("latin-1"), file)
    is_raw = bool(found and b"raw" in found[1])
    vertices, faces = np.empty((0, 3)), []
    for piece in root.iter("Piece"):
        points = _array(piece.find("Points/DataArray"), root, appended, is_raw).reshape(-1, 3)
        for kind in ("Polys", "Strips"):
            if not int(piece.get(f"NumberOf{kind}", 0)):
                continue
            corners, ends = (
                _array(piece.find(f"{kind}/DataArray[@Name='{x}']"), root, appended, is_raw)
                for x in ("connectivity", "offsets")
            )
            if not 0 <= corners.min() <= corners.max() < len(points):
                raise ValueError("a face has a corner that is no point")
            for cell in np.split(corners.astype(int) + len(vertices), ends.astype(int)[:-1]):
                for i in range(len(cell) - 2):
                    strip = i + i % 2, i + 1 - i % 2, i + 2
                    faces.append(cell[[0, i + 1, i + 2] if kind == "Polys" else list(strip)])
        vertices = np.concatenate([vertices, points])
    return Mesh(vertices, np.array(faces, np.int64))


def _array(element: Any, root: Any, appended: bytes, is_raw: bool) -> Any:
    if element is None:
        raise ValueError("it lacks its points or its faces")
    if element.get("format") == "ascii":
        return np.array((element.text or "").split(), float)
    order = ">" if root.get("byte_order") == "BigEndian" else "<"
    count, number = (
        np.dtype(name.lower()).newbyteorder(order)
        for name in (root.get("header_type", "UInt32"), element.get("type"))
    )
    if element.get("format") == "appended":
        data = appended[int(element.get("offset")) :]
    else:
        data, is_raw = "".join(element.text.split()).encode(), False
    if not is_raw:  # a header and its data may each be padded
        runs = re.findall(rb"[A-Za-z0-9+/]+=*", data.partition(b"<")[0])
        data = b"".join(map(base64.b64decode, runs[:2]))
    first = int(np.frombuffer(data, count, 1)[0])
    if not root.get("compressor"):
        return np.frombuffer(data, number, first // number.itemsize, count.itemsize)
    sizes = np.frombuffer(data, count, 3 + first)[3:].astype(int)
    start, plain = (3 + first) * count.itemsize, bytearray()
    for size in sizes:
        plain += zlib.decompressobj().decompress(data[start : start + size], MAX_DESCRIPTION_BYTES)
        start += size
        if len(plain) >= MAX_DESCRIPTION_BYTES:
            raise ValueError(f"it unpacks to over {MAX_DESCRIPTION_BYTES >> 20} MiB")
    return np.frombuffer(plain, number)
