"""What a scene is made of: plain arrays, which rviz and the browser both draw.

A layer has one colour, or one for each item. `drawable` leaves out an item with a NaN in it.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.spatial.transform import Rotation

from limbwork._core import Floats

_FARTHEST = 1e9  # both renderers work in single precision, and square their lengths


@dataclass(frozen=True, eq=False)
class Mesh:
    """Vertices (n, 3) and the triangles (m, 3) between them; ``smooth`` hides their edges."""

    vertices: Floats
    faces: NDArray[np.int64]
    smooth: bool = False


@dataclass(frozen=True, eq=False)
class Solids:
    """Copies of a shape at ``poses`` (n, 4, 4), with ``sizes`` (n, 3) along their own axes.

    The named shapes fill a unit cube about their origin; a cylinder's axis is z.
    """

    shape: Literal["box", "cylinder", "sphere"] | Mesh
    poses: Floats
    sizes: Floats
    colors: ArrayLike


@dataclass(frozen=True, eq=False)
class Dots:
    """Balls of one diameter at ``points`` (n, 3)."""

    points: Floats
    diameter: float
    colors: ArrayLike


@dataclass(frozen=True, eq=False)
class Lines:
    """Segments between pairs of ``points`` (n, 2, 3)."""

    points: Floats
    width: float
    colors: ArrayLike


@dataclass(frozen=True, eq=False)
class Labels:
    """Texts above ``points`` (n, 3). The browser keeps them one size on the screen."""

    points: Floats
    texts: Sequence[str]
    height: float


Layer: TypeAlias = Solids | Dots | Lines | Labels


@dataclass(frozen=True, eq=False)
class Scene:
    """Layers by name, and readings to print beside them. ``a | b`` holds both scenes.

    A layer named ``group/part`` is shown and hidden with the rest of its group. Renderers skip a
    layer that is the same object as last time, so never change one in place.
    """

    layers: Mapping[str, Layer] = field(default_factory=dict)
    readings: Mapping[str, str] = field(default_factory=dict)

    def __or__(self, other: "Scene") -> "Scene":
        return Scene({**self.layers, **other.layers}, {**self.readings, **other.readings})

    def points(self, pose: Floats) -> Floats:
        """(n, 3) enough of the scene, at a pose (4, 4), to aim a camera by."""
        layers = self.layers.values()
        each = (x.poses[:, :3, 3] if isinstance(x, Solids) else x.points for x in layers)
        points = np.concatenate([np.empty((0, 3)), *(points.reshape(-1, 3) for points in each)])
        return points @ pose[:3, :3].T + pose[:3, 3]


def drawable(layer: Layer) -> Layer:
    """The layer without its missing items, and with a colour (n, 3) for each of the others."""
    if isinstance(layer, Labels):
        keep = _within_sight(layer.points)
        texts = [text for text, kept in zip(layer.texts, keep, strict=True) if kept]
        return replace(layer, points=layer.points[keep], texts=texts)
    keep = _within_sight(layer.poses if isinstance(layer, Solids) else layer.points)
    colors = np.broadcast_to(np.asarray(layer.colors, float), (len(keep), 3))
    keep &= _within_sight(colors)
    if isinstance(layer, Solids):
        keep &= _within_sight(layer.sizes) & layer.sizes.all(axis=1)
        return Solids(layer.shape, layer.poses[keep], layer.sizes[keep], colors[keep])
    return replace(layer, points=layer.points[keep], colors=colors[keep])


def rods(ends: ArrayLike, diameter: float, colors: ArrayLike) -> Solids:
    """Cylinders between pairs of points (n, 2, 3). Each one's z runs from first to second."""
    first, second = np.asarray(ends, float).reshape(-1, 2, 3).swapaxes(0, 1)
    poses, sizes = np.zeros((len(first), 4, 4)), np.full((len(first), 3), diameter)
    with np.errstate(all="ignore"):
        sizes[:, 2] = np.linalg.norm(second - first, axis=1)
        z = (second - first) / sizes[:, 2:]
        x = np.cross(np.where(abs(z[:, 1:2]) < 0.9, (0.0, 1.0, 0.0), (0.0, 0.0, -1.0)), z)
        x /= np.linalg.norm(x, axis=1, keepdims=True)
        poses[:, :3, :3] = np.stack([x, np.cross(z, x), z], axis=-1)
        poses[:, :3, 3], poses[:, 3, 3] = (first + second) / 2, 1.0
    return Solids("cylinder", poses, sizes, colors)


def strip(points: Floats) -> Floats:
    """(n - 1, 2, 3) the segments from each point to the next."""
    return np.stack([points[:-1], points[1:]], axis=1)


def quaternions(poses: Floats) -> Floats:
    """(n, 4) x, y, z, w of poses (n, 4, 4)."""
    return Rotation.from_matrix(poses[:, :3, :3]).as_quat() if len(poses) else np.empty((0, 4))


def bounds(points: Floats) -> Floats:
    """(2, 3) the corners of a box round points (..., 3); a unit one if they are no use."""
    flat = points.reshape(-1, 3)
    flat = flat[_within_sight(flat)]
    box = np.array([flat.min(axis=0), flat.max(axis=0)]) if len(flat) else np.zeros((2, 3))
    return box if np.ptp(box, axis=0).any() else box + np.array([[-0.5], [0.5]])


def span(points: Floats) -> float:
    """The diagonal of `bounds`, by which a drawing sizes its dots and lines."""
    return float(np.linalg.norm(np.ptp(bounds(points), axis=0)))


def _within_sight(items: Floats) -> NDArray[np.bool_]:
    return np.asarray((abs(items) < _FARTHEST).all(axis=tuple(range(1, items.ndim))))
