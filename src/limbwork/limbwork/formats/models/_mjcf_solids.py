"""The volumes and inertias of MuJoCo's shapes, solid or as shells."""

import math
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError
from limbwork.model import rigid_pose

_THOMSEN = 1.6075  # the power in his estimate of an ellipsoid's area
_LEAST_VOLUME = 1e-15  # of a mesh that MuJoCo accepts
_SKIN = 1e-6  # m; MuJoCo's ellipsoidal shell is this thick


class Solid(NamedTuple):
    """A volume, or a shell's area; the principal moments of 1 kg; the (4, 4) of their axes."""

    size: float
    moments: Floats
    pose: Floats


def primitive(shape: str, half: Floats, shell: bool) -> Solid:
    """A shape with these half sizes. A capsule's third leaves out its caps."""
    if shape == "box":
        parts = _box(half, shell)
    elif shape in ("sphere", "ellipsoid"):
        parts = [_ellipsoid(half, shell, exact=shape == "sphere")]
    else:
        parts = _barrel(half[0], half[2], shell, capped=shape == "capsule")
    size = sum(amount for amount, _ in parts)
    squares = np.sum([amount * np.array(each) for amount, each in parts], axis=0) / size
    return Solid(size, _moments(squares), np.eye(4))


def of_triangles(corners: Floats, method: str) -> Solid:
    """A mesh's (triangles, 3, 3), by MuJoCo's "exact", "legacy" or "shell" method.

    "legacy" counts the tetrahedra of a hollow as if they were full, first from the middle of the
    surface and then from the centre that this gives.
    """
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    areas, middles = np.linalg.norm(normals, axis=1) / 2, corners.mean(axis=1)

    def sizes(apex: Floats) -> Floats:
        volumes = np.einsum("ij,ij->i", middles - apex, normals) / 6
        return {"shell": areas, "legacy": np.abs(volumes)}.get(method, volumes)

    apex = areas @ middles / areas.sum()
    if not (weights := sizes(apex)).sum() > _LEAST_VOLUME:
        raise LimbworkError('it is flat or inside out; repair it, or set inertia="shell"')
    center = weights @ (0.75 * middles + 0.25 * apex) / weights.sum()
    weights, corners = sizes(center), corners - center
    points = np.concatenate([corners, corners.sum(axis=1, keepdims=True)], axis=1)
    products = np.einsum("t,tpi,tpj->ij", weights, points, points) / weights.sum()
    if not np.isfinite(products).all():
        raise LimbworkError("its size overflows; check its scale")
    squares, axes = np.linalg.eigh(products / (12 if method == "shell" else 20))
    if _moments(squares).min() <= 0:
        raise LimbworkError("its inertia is negative, as some faces point inwards; repair it")
    return Solid(weights.sum(), _moments(squares), rigid_pose(axes, center))


# Each part is its volume or area, and the means of x², y² and z² over it.
_Part = tuple[float, Floats | list[float]]


def _moments(squares: Floats) -> Floats:
    return np.roll(squares, 1) + np.roll(squares, 2)


def _box(half: Floats, shell: bool) -> list[_Part]:
    if not shell:
        return [(8 * half.prod(), half**2 / 3)]
    return [(8 * half.prod() / half[i], half**2 / np.where(np.eye(3)[i], 1, 3)) for i in range(3)]


def _ellipsoid(half: Floats, shell: bool, exact: bool) -> _Part:
    if not shell:
        return 4 / 3 * math.pi * half.prod(), half**2 / 5
    area = 4 * math.pi * np.mean((half * np.roll(half, 1)) ** _THOMSEN) ** (1 / _THOMSEN)
    if exact:
        return area, half**2 / 3
    growth = np.expm1(np.log1p(_SKIN / half).sum())  # of the volume, without the cancellation
    return area, ((half + _SKIN) ** 2 + _SKIN * (2 * half + _SKIN) / growth) / 5


def _barrel(radius: float, half: float, shell: bool, capped: bool) -> list[_Part]:
    square, disc = radius * radius, math.pi * radius * radius
    across = square / (2 if shell else 4)
    side = 4 * math.pi * radius * half if shell else 2 * disc * half
    parts: list[_Part] = [(side, [across, across, half * half / 3])]
    if capped:
        size, own = _ellipsoid(np.full(3, radius), shell, exact=True)
        rise = radius * (1 / 2 if shell else 3 / 8)  # of a cap's centre over its base
        parts.append((size, [own[0], own[1], own[2] + half * (half + 2 * rise)]))
    elif shell:
        parts.append((2 * disc, [square / 4, square / 4, half * half]))
    return parts
