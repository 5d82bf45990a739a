"""Joints that glide on an ellipsoid (Seth et al.), as chains of turns and fixed slides."""

import math
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.formats.models._osim_component import Component
from limbwork.model import Function, Motion

RADII = {"EllipsoidJoint": "radii_x_y_z", "ScapulothoracicJoint": "thoracic_ellipsoid_radii_x_y_z"}
WINGING_ORIGIN, WINGING_DIRECTION = "scapula_winging_axis_origin", "scapula_winging_axis_direction"
_X, _Y, _Z = np.eye(3)


def gliding_motions(joint: Component, names: Sequence[str]) -> list[Motion]:
    """The motions of one of the joints in `RADII`, whose coordinates have these names."""
    joint.check_spelling(RADII[joint.tag], WINGING_ORIGIN, WINGING_DIRECTION)
    if not joint.text_of(RADII[joint.tag]):
        raise joint.refusal(f"needs {RADII[joint.tag]}")
    radii = joint.numbers(RADII[joint.tag], 0, 0, 0)
    if joint.tag == "EllipsoidJoint":
        return _on_ellipsoid(names, radii)
    (x, y), angle = joint.numbers(WINGING_ORIGIN, 0, 0), joint.number(WINGING_DIRECTION, 0)
    return [
        Motion("turn", (), _Z, Function.linear(0, math.pi / 2)),
        *_on_ellipsoid(names, radii[[1, 0, 2]]),
        Motion("turn", (), _Z, Function.linear(0, -math.pi / 2)),
        *(_shift(_X, x), _shift(_Y, y)),
        _turn(names[3], np.array([-math.sin(angle), math.cos(angle), 0]), 1),
        *(_shift(_X, -x), _shift(_Y, -y)),
    ]


def _on_ellipsoid(names: Sequence[str], radii: Floats) -> list[Motion]:
    """Turn by α, β and γ about x, y and z, with the origin at the radii times the new z axis.

    That axis is n(α, β) = (sin β, -sin α cos β, cos α cos β). The origin is a weighted sum of
    n(-α, β), n(α, -β) and n(α, β), so three fixed slides along a turned z reach it exactly.
    """
    (alpha, beta, gamma), (a, b, c) = names[:3], radii
    return [
        *(_turn(alpha, _X, -1), _turn(beta, _Y, 1), _shift(_Z, (c - b) / 2), _turn(beta, _Y, -1)),
        *(_turn(alpha, _X, 2), _turn(beta, _Y, -1), _shift(_Z, (c - a) / 2)),
        *(_turn(beta, _Y, 2), _shift(_Z, (a + b) / 2), _turn(gamma, _Z, 1)),
    ]


def _turn(name: str, axis: Floats, slope: float) -> Motion:
    return Motion("turn", (name,), axis, Function.linear(slope))


def _shift(axis: Floats, length: float) -> Motion:
    return Motion("slide", (), axis, Function.linear(0, length))
