"""Scenes as MarkerArrays."""

import unicodedata
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from geometry_msgs.msg import Point
from std_msgs.msg import ColorRGBA
from visualization_msgs.msg import Marker, MarkerArray

from limbwork.view import INK, Dots, Labels, Layer, Scene, Solids, drawable, quaternions

LIFETIME = 3  # s; then rviz forgets the markers of a drawing node that has ended

_SHAPES = {"box": Marker.CUBE, "cylinder": Marker.CYLINDER, "sphere": Marker.SPHERE}


class Placed(NamedTuple):
    """A scene at a pose (4, 4) in a TF frame."""

    scene: Scene
    frame: str
    pose: np.ndarray


class MarkerWriter:
    """Makes one topic's messages. It keeps its markers, which cost more to make than to fill."""

    def __init__(self) -> None:
        self._layers: dict[str, tuple[Layer, tuple[str, bytes], list[Any]]] = {}

    def write(self, scenes: Mapping[str, Placed]) -> Any:
        """Every marker of these scenes, and a deletion for each that has gone since last time."""
        before, self._layers = self._layers, {}
        counts = {namespace: len(markers) for namespace, (*_, markers) in before.items()}
        for title, (scene, frame, pose) in scenes.items():
            place = frame, pose.tobytes()
            for name, layer in scene.layers.items():
                namespace = f"{title}/{name}"
                last, last_place, markers = before.get(namespace, (None, None, []))
                if layer is not last or place != last_place:
                    markers = _fill(_supply(markers, namespace, frame), drawable(layer), pose)
                self._layers[namespace] = layer, place, markers
        array = [marker for *_, markers in self._layers.values() for marker in markers]
        for namespace, count in counts.items():
            kept = len(self._layers[namespace][2]) if namespace in self._layers else 0
            array += [Marker(ns=namespace, id=i, action=Marker.DELETE) for i in range(kept, count)]
        return MarkerArray(markers=array)


def _supply(old: list[Any], namespace: str, frame: str) -> Iterator[Any]:
    """The old markers of a layer, and then as many new ones as are taken."""
    for number in range(2**31):
        if number < len(old):
            marker = old[number]
        else:
            # With no stamp and locked to their frame, they move with the URDF's latest pose.
            marker = Marker(ns=namespace, id=number, frame_locked=True)
            marker.lifetime.sec, marker.color.a = LIFETIME, 1.0
        marker.header.frame_id = frame
        yield marker


def _fill(supply: Iterator[Any], layer: Layer, pose: np.ndarray) -> list[Any]:
    if isinstance(layer, Solids):
        poses = pose @ layer.poses
        columns = poses[:, :3, 3], quaternions(poses), layer.sizes, np.asarray(layer.colors)
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [_solid(next(supply), _SHAPES[str(layer.shape)], *row) for row in rows]
    points = (layer.points.reshape(-1, 3) @ pose[:3, :3].T + pose[:3, 3]).tolist()
    if isinstance(layer, Labels):
        texts = zip(points, layer.texts, strict=True)
        return [_text(next(supply), point, text, layer.height) for point, text in texts]
    if not points:
        return []
    marker, colors = next(supply), np.asarray(layer.colors)
    scale = marker.scale
    if isinstance(layer, Dots):
        marker.type = Marker.SPHERE_LIST
        scale.x = scale.y = scale.z = float(layer.diameter)
    else:
        marker.type, scale.x, colors = Marker.LINE_LIST, float(layer.width), colors.repeat(2, 0)
    marker.color.r, marker.color.g, marker.color.b = colors[0].tolist()
    for point, xyz in zip(_resized(marker.points, len(points), Point), points, strict=True):
        point.x, point.y, point.z = xyz
    own = [] if (colors == colors[0]).all() else colors.tolist()
    for color, rgb in zip(_resized(marker.colors, len(own), ColorRGBA), own, strict=True):
        (color.r, color.g, color.b), color.a = rgb, 1.0
    return [marker]


def _solid(marker: Any, kind: int, *values: list[float]) -> Any:
    position, turn, scale, color = (
        marker.pose.position,
        marker.pose.orientation,
        marker.scale,
        marker.color,
    )
    marker.type = kind
    position.x, position.y, position.z = values[0]
    turn.x, turn.y, turn.z, turn.w = values[1]
    scale.x, scale.y, scale.z = values[2]
    color.r, color.g, color.b = values[3]
    return marker


def _text(marker: Any, point: list[float], text: str, height: float) -> Any:
    # rviz draws a text byte by byte, and takes the width of a space from scale.x.
    plain = "".join(c for c in unicodedata.normalize("NFKD", text) if not unicodedata.combining(c))
    marker.text = "".join(c if " " <= c <= "~" else "?" for c in plain)
    height = float(height)
    above = [point[0], point[1], point[2] + height]
    scale = [0.4 * height, height, height]
    return _solid(marker, Marker.TEXT_VIEW_FACING, above, [0.0, 0.0, 0.0, 1.0], scale, list(INK))


def _resized(items: list[Any], count: int, kind: type) -> list[Any]:
    items[count:] = [kind() for _ in range(count - len(items))]
    return items
