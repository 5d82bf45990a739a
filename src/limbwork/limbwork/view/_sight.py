"""What a camera sees: where to put it, and which labels have room on its screen."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from limbwork._core import Floats
from limbwork.view._scene import bounds, span

FIELD_OF_VIEW = math.radians(30)
_MARGIN = 1.15
# viser tells the device's pixels. A taller picture is taken for a dense screen with larger letters.
_TALLEST = 850
_SHEET_BELOW, _PHONE_ASPECT, _SHEET = 576, 0.6, 0.45  # where the panel lies over the scene
_LINE, _CAPITAL, _LETTER, _PADDING = 17.0, 8.5, 6.6, 7.0  # pixels of a label


class Camera(NamedTuple):
    """A page's camera, which looks along its z with y down, and its picture's pixels."""

    wxyz: tuple[float, ...]
    position: tuple[float, ...]
    fov: float
    width: int
    height: int

    @classmethod
    def of(cls, camera: Any) -> "Camera":
        """As one of viser's is now."""
        size = camera.image_width, camera.image_height
        return cls((*camera.wxyz,), (*camera.position,), camera.fov, *size)

    @property
    def covered(self) -> float:
        """The share of the picture, from its bottom, that a narrow page's panel hides."""
        aspect = self.width / self.height
        return _SHEET * (aspect < _PHONE_ASPECT or (self.width <= _SHEET_BELOW and aspect < 0.8))

    def boxes(self, points: Floats, texts: Sequence[str]) -> Floats:
        """(n, 4) left, top, right and bottom of labels at points (n, 3); NaN behind the camera."""
        seen = (points - self.position) @ Rotation.from_quat(np.roll(self.wxyz, -1)).as_matrix()
        depth = np.where(seen[:, 2] > 0, seen[:, 2], np.nan)
        x, y = seen[:, :2].T / depth * min(self.height, _TALLEST) / (2 * math.tan(self.fov / 2))
        widths = [sum(_LETTER if c.islower() else _CAPITAL for c in text) for text in texts]
        return np.column_stack([x, y - _LINE, x + widths + _PADDING, y])


def is_at(camera: Any, place: Floats) -> bool:
    """Whether one of viser's cameras stands at a place (3,)."""
    return bool(np.linalg.norm(camera.position - place) <= 1e-3 * np.linalg.norm(place))


def with_room(cameras: Sequence[Camera], points: Floats, texts: Sequence[str]) -> list[bool]:
    """Which labels to print, so that none covers an earlier one on any camera's screen."""
    clash = np.zeros((len(texts),) * 2, bool)
    for camera in cameras if len(texts) else ():
        boxes = camera.boxes(points, texts)
        before = (boxes[:, None, :2] < boxes[None, :, 2:]).all(axis=2)
        clash |= before & before.T
    kept = np.zeros(len(texts), bool)
    for i in range(len(texts)):
        kept[i] = not (clash[i] & kept).any()
    return list(map(bool, kept))


def viewpoint(
    points: Floats, toward: Sequence[float], aspect: float, covered: float = 0.0
) -> tuple[Floats, Floats]:
    """A position on the side ``toward`` of points (n, 3), and the point to look at from there.

    ``covered`` is the share of the picture, from its bottom, that a panel hides.
    """
    back = np.divide(toward, np.linalg.norm(toward))
    right = np.cross((0, 0, 1), back) / math.hypot(*back[:2])
    axes = np.array([right, np.cross(back, right), back])
    seen = bounds(points @ axes.T)
    centre, (width, height, depth) = seen.mean(axis=0) @ axes, seen[1] - seen[0]
    across = _MARGIN * max(height / (1 - covered), width / aspect, 0.3 * span(points))
    centre -= axes[1] * across * covered / 2
    return centre + (0.5 * across / math.tan(FIELD_OF_VIEW / 2) + 0.3 * depth) * back, centre
