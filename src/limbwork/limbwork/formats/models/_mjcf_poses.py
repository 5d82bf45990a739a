"""MJCF's ways to give a pose, a size and a range, under the file's ``<compiler>``."""

import math
import re

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import quat2mat

from limbwork._core import Floats
from limbwork.formats.models._mjcf_tags import Tag
from limbwork.formats.models._mjcf_words import ORIENTATIONS
from limbwork.model import rigid_pose

UNLIMITED = -math.inf, math.inf
# With how many of its sizes each needs.
SHAPES = {"sphere": 1, "capsule": 2, "cylinder": 2, "ellipsoid": 3, "box": 3}
SHAPES |= dict.fromkeys(("mesh", "sdf", "plane", "hfield"), 0)
_TINY = 1e-7  # MuJoCo takes a shorter vector for none


class Compiler:
    """The settings that say what numbers mean."""

    def __init__(self, settings: Tag) -> None:
        self.settings = settings
        self.to_radians = 1.0
        if settings.choice("angle", "degree", "radian") == "degree":
            self.to_radians = math.pi / 180
        self._sequence = settings.text("eulerseq", "xyz")
        self._autolimits = settings.flag("autolimits", True)
        if not re.fullmatch("[xyzXYZ]{3}", self._sequence):
            problem = f"eulerseq must be three of x, y, z, X, Y, Z, not '{self._sequence[:60]}'"
            raise settings.element.error(problem)
        if settings.choice("coordinate", "local", "global") == "global":
            problem = "global coordinates are not supported; save the model from MuJoCo 2.3.3"
            raise settings.element.error(problem)

    def pose(self, tag: Tag) -> Floats:
        """(4, 4) from ``pos`` and any orientation, or from ``fromto``."""
        position = tag.numbers("pos", 0, 0, 0)
        if not tag.text("fromto"):
            return rigid_pose(self._rotation(tag), position)
        if position.any():
            raise tag.element.refusal("has both pos and fromto; keep one")
        start, end = tag.numbers("fromto", *[0] * 6).reshape(2, 3)
        return rigid_pose(_from_z(direction(tag, "fromto", start - end)), (start + end) / 2)

    def limits(self, tag: Tag, key: str, switch: str) -> tuple[float, float]:
        """The range in ``key``, if the attribute ``switch`` lets it count."""
        lower, upper = tag.numbers(key, 0, 0, finite=False).tolist()
        state = tag.choice(switch, "auto", "true", "false")
        if state == "auto" and not self._autolimits and (lower or upper):
            raise tag.element.refusal(f"has a {key} but no {switch}, with autolimits off; add it")
        if state == "true" and lower >= upper:
            raise tag.element.refusal(f"needs a {key} from low to high, not {lower:g} to {upper:g}")
        return (lower, upper) if state != "false" and lower < upper else UNLIMITED

    def _rotation(self, tag: Tag) -> Floats:
        if (layer := tag.stating(*ORIENTATIONS)) is None:
            return np.eye(3)
        tag = Tag(layer)
        key, *others = filter(tag.text, ORIENTATIONS)
        if others:
            raise layer.refusal(f"has both {key} and {others[0]}; keep one")
        if key == "quat":
            return quat2mat(direction(tag, key, tag.numbers(key, 1, 0, 0, 0)))
        if key == "zaxis":
            return _from_z(direction(tag, key, tag.numbers(key, 0, 0, 1)))
        if key == "axisangle":
            values = tag.numbers(key, 0, 0, 1, 0)
            return axangle2mat(direction(tag, key, values[:3]), values[3] * self.to_radians)
        if key == "xyaxes":
            x, y = tag.numbers(key, *[0] * 6).reshape(2, 3)
            x = direction(tag, key, x)
            y = direction(tag, key, y - (x @ y) * x)
            return np.column_stack([x, y, np.cross(x, y)])
        rotation = np.eye(3)
        for letter, angle in zip(self._sequence, tag.numbers(key, 0, 0, 0), strict=True):
            turn = axangle2mat(np.eye(3)["xyz".index(letter.lower())], angle * self.to_radians)
            rotation = rotation @ turn if letter.islower() else turn @ rotation
        return rotation


def direction(tag: Tag, key: str, vector: Floats) -> Floats:
    """A vector from the attribute ``key``, at length 1."""
    if not _TINY <= (length := math.hypot(*vector)) < math.inf:
        raise tag.element.refusal(f"has no direction in its {key}; check those numbers")
    return vector / length


def half_sizes(geom: Tag, shape: str) -> Floats:
    """(3,) along a primitive's axes. A capsule's third leaves out its caps."""
    size = geom.leading("size", 0, 0, 0)
    if geom.text("fromto"):
        if SHAPES[shape] < 2:
            raise geom.element.refusal(f"is a {shape}, which takes no fromto; give it a type")
        start, end = geom.numbers("fromto", *[0] * 6).reshape(2, 3)
        length = direction(geom, "fromto", end - start) @ (end - start)
        size = np.array([size[0], size[0], length / 2])
    elif SHAPES[shape] < 3:
        size = size[[0, 0, SHAPES[shape] - 1]]
    if size.min() <= 0:
        count = 1 if geom.text("fromto") else SHAPES[shape]
        numbers = "one number" if count == 1 else f"{count} numbers"
        raise geom.element.refusal(f"is a {shape}; give it a size of {numbers} above 0")
    return size


def _from_z(z: Floats) -> Floats:
    """The least rotation that takes the z axis to ``z``."""
    sine = math.hypot(z[0], z[1])
    if sine < _TINY:
        return np.diag([1.0, z[2], z[2]]).round()
    return axangle2mat([-z[1], z[0], 0], math.atan2(sine, z[2]))
