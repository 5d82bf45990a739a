"""The angles of a fly's head and antennae, as Özdil et al. define them in SeqIKPy.

Each is an angle between two vectors seen along one of the body's axes. They are no chain of joints.
"""

import math
from collections.abc import Mapping

import numpy as np

from limbwork._core import Floats
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.seqik._align import middle
from limbwork.seqik._chain import BodyFrame, checked_up_axis
from limbwork.seqik._walk import trunk_poses, upright
from limbwork.series import Series

ANTENNAE = ("L_Antenna_base", "L_Antenna_edge"), ("R_Antenna_base", "R_Antenna_edge")
_WINGS, _NECK = ("L_wing", "R_wing"), "Neck"
HEAD_KEYPOINTS = (*ANTENNAE[0], *ANTENNAE[1], *_WINGS, _NECK)

# NeuroMechFly at rest (Lobato-Rios et al., Nature Methods 19, 620), in mm: its left antenna, its
# neck, and the point between the hinges of its wings.
_BASE, _EDGE = np.array([1.01, 0.1, 1.41]), np.array([1.06, 0.1, 1.14])
_REST_NECK, _THORAX = np.array([0.53, 0.0, 1.3]), np.array([0.08, 0.0, 1.43])
_X, _Y, _Z = np.eye(3)


def head_keypoints(align: bool) -> tuple[str, ...]:
    """Those that the angles need. On the template, the neck is the template's."""
    return (*ANTENNAE[0], *ANTENNAE[1], *(_WINGS if align else [_NECK]))


def head_angles(
    markers: Series,
    *,
    rename: Mapping[str, str] | None = None,
    align: bool = False,
    up_axis: str = "z",
    body_frame: BodyFrame | None = None,
) -> Series:
    """Radians: ``head_roll``, ``_pitch``, ``_yaw``, and ``antenna_yaw_L``, ``_pitch_L``, ``..._R``.

    Args:
        markers: In any unit: ``L_Antenna_base``, ``L_Antenna_edge``, the same with ``R_``, and
            ``Neck``. An angle is NaN where a marker that it needs is.
        rename: What the recording calls one of them, where that differs.
        align: First put each antenna on NeuroMechFly's. That takes ``L_wing`` and ``R_wing``, the
            wings' hinges, in place of the neck.
        up_axis, body_frame: As in `Chain`.
    """
    if markers.values.ndim != 3:
        raise LimbworkError("markers must have shape (frames, markers, 3)")
    names = [*head_keypoints(align), *(body_frame.markers if body_frame else ())]
    points = markers.select(head_sources(markers, names, rename or {})).values
    points = np.where(np.isfinite(points).all(axis=2, keepdims=True), points, np.nan).copy()
    if body_frame:
        poses = trunk_poses(body_frame, names, points)
        points = np.einsum("fij,fkj->fki", poses[:, :3], points - poses[:, 3:])
    else:
        points = points @ upright(checked_up_axis(up_axis)).T
    bases, edges, neck = points[:, 0:4:2], points[:, 1:4:2], points[:, 4]
    if align:
        bases, edges = _aligned(bases, edges, points[:, 4:6].mean(axis=1))
        neck = _REST_NECK
    angles = _angles(bases, edges, neck)
    return Series(markers.times, list(angles), np.column_stack([*angles.values()]), "rad")


def head_sources(markers: Series, names: list[str], rename: Mapping[str, str]) -> list[str]:
    """What the recording calls these; it must have them all."""
    for name in names:
        if (source := rename.get(name, name)) not in markers.names:
            remedy = f"Say which is meant with {option('map')}"
            if name == _NECK:
                remedy += f", or take the template's with {option('align')}"
            complaint = unknown_name("marker", source, markers.names)
            raise LimbworkError(f"the head needs an {complaint}. {remedy}")
    return [rename.get(name, name) for name in names]


def _aligned(bases: Floats, edges: Floats, thorax: Floats) -> tuple[Floats, Floats]:
    """About its usual place, a base is scaled by the body's size and an edge by the antenna's."""
    reach = np.linalg.norm(bases - thorax[:, None], axis=2)
    lengths = np.linalg.norm(edges - bases, axis=2)
    if not ((reach > 0).any(axis=0) & (lengths > 0).any(axis=0)).all():
        raise LimbworkError("no frame shows an antenna and both wings, so its size is unknown")
    usual, rest = middle(bases), np.array([_BASE, _BASE * [1, -1, 1]])
    body, antenna = math.dist(_BASE, _THORAX), math.dist(_BASE, _EDGE)
    return (
        rest + (bases - usual) * (body / middle(reach))[:, None],
        rest + (edges - usual) * (antenna / middle(lengths))[:, None],
    )


def _angles(bases: Floats, edges: Floats, neck: Floats) -> dict[str, Floats]:
    """``bases`` and ``edges`` are (frames, 2, 3), left first."""
    across = bases[:, 0] - bases[:, 1]
    roll = _about(_X, _Y, across)
    angles = {
        "head_roll": roll,
        "head_pitch": _about(_Y, _BASE - _REST_NECK, bases.mean(axis=1) - neck),
        "head_yaw": _about(_Z, _Y, across),
    }
    lateral = np.column_stack([0 * roll, np.cos(roll), np.sin(roll)])  # y, rolled with the head
    at_rest = _about(_Y, _REST_NECK - _BASE, _EDGE - _BASE)
    for k, side in enumerate("LR"):
        antenna = edges[:, k] - bases[:, k]
        yaw = _about(_X, antenna, across)
        angles[f"antenna_yaw_{side}"] = np.pi - yaw if k else yaw
        angles[f"antenna_pitch_{side}"] = _about(lateral, neck - bases[:, k], antenna) - at_rest
    return angles


def _about(axis: Floats, start: Floats, end: Floats) -> Floats:
    """The right-handed turn from one vector to another, as seen along a unit axis."""
    a, b = np.cross(axis, start), np.cross(axis, end)
    return np.asarray(np.arctan2((axis * np.cross(a, b)).sum(axis=-1), (a * b).sum(axis=-1)))
