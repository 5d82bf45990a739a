"""Scenes in a browser, through viser. Everything that the page needs comes from this process."""

import contextlib
import functools
import html
import io
import math
import socket
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from limbwork._core import Floats, import_extra
from limbwork.errors import LimbworkError
from limbwork.view._scene import (
    Dots,
    Labels,
    Layer,
    Lines,
    Mesh,
    Scene,
    Solids,
    bounds,
    drawable,
    quaternions,
    span,
)

_PORTS_TRIED = 20
_CROWD = 30  # a layer of more labels than this starts hidden
_LAST = 1e9  # in the panel, below any controls
_GAMMA = 2.2  # viser takes the colours of a batch as linear light
_MARGIN, _ASPECT = 1.15, 1.3
_FIELD_OF_VIEW = math.radians(30)


def import_viser() -> Any:
    """viser, or an error that says how to install it."""
    return import_extra("viser", "The browser view", "viser>=1.1")


class Browser:
    """A page of scenes with their readings. Call it from one thread.

    Args:
        title: At the top of the panel.
        host: The address to listen on.
        port: If it is busy, a later one is taken; 0 takes any.
        hidden: Groups of layers that start switched off.

    Attributes:
        address: Where to open it.
        gui: viser's panel, for controls.
    """

    def __init__(self, title: str, host: str, port: int, *, hidden: Iterable[str] = ()) -> None:
        viser = import_viser()
        port = _free_port(host, port)
        with contextlib.redirect_stdout(io.StringIO()):  # its banner
            self._server = viser.ViserServer(host, port, label=title, verbose=False)
        # Any page that reaches the socket could otherwise ask for a tunnel to the internet.
        self._server.request_share_url = lambda *_, **__: None
        name = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        self.address = f"http://{f'[{name}]' if ':' in name else name}:{self._server.get_port()}"
        self.gui, self._nodes = self._server.gui, self._server.scene
        self.gui.configure_theme(show_logo=False, show_share_button=False)
        self.gui.main_panel.dock_right()
        # Plain lamps: with no GPU, an environment map and shadows take many seconds to prepare.
        self._nodes.configure_environment_map(None)
        self._nodes.configure_default_lights(False)
        self._nodes.add_light_ambient("/daylight", intensity=1.3)
        self._nodes.add_light_directional("/lamp0", intensity=1.7, position=(-1.0, 1.0, 1.5))
        self._nodes.add_light_directional("/lamp1", intensity=1.4, position=(1.0, -0.6, 0.8))
        self._readings = self.gui.add_html("", order=_LAST)
        self._folder = self.gui.add_folder("Show", order=_LAST + 1, expand_by_default=False)
        self._hidden = set(hidden)
        self._switches: dict[str, Any] = {}
        self._frames: dict[str, Any] = {}
        self._drawn: dict[tuple[str, str], tuple[Layer, list[Any]]] = {}

    @property
    def is_watched(self) -> bool:
        """Whether a browser has the page open."""
        return bool(self._server.get_clients())

    def aim(self, points: Floats, toward: tuple[float, float, float]) -> None:
        """Put the cameras on the side ``toward`` of points (n, 3), and lay a floor under them."""
        box, size = bounds(points), span(points)
        back = np.divide(toward, np.linalg.norm(toward))
        right = np.cross((0, 0, 1), back) / math.hypot(*back[:2])
        axes = np.array([right, np.cross(back, right), back])
        seen = bounds(points @ axes.T)
        centre, (width, height, depth) = seen.mean(axis=0) @ axes, seen[1] - seen[0]
        across = _MARGIN * max(height, width / _ASPECT, 0.3 * size)
        distance = 0.5 * across / math.tan(_FIELD_OF_VIEW / 2) + 0.3 * depth
        clients = self._server.get_clients().values()
        for camera in (self._server.initial_camera, *(client.camera for client in clients)):
            camera.position = centre + distance * back
            camera.look_at, camera.fov = centre, _FIELD_OF_VIEW
            camera.near, camera.far = size / 100, size * 100
        floor = 0.0 if -0.03 * size < box[0, 2] < 0.15 * size else box[0, 2]
        cell = 10.0 ** math.floor(math.log10(size / 2.5))
        width = 2 * cell * math.ceil(0.6 * size / cell)
        self._nodes.add_grid(
            "/floor",
            width,
            width,
            cell_size=cell,
            section_size=10 * cell,
            cell_color=(215, 218, 224),
            section_color=(190, 194, 202),
            fade_distance=100 * size,
            position=(*(cell * np.round(box.mean(axis=0)[:2] / cell)), floor),
        )

    def show(self, scenes: Mapping[str, tuple[Scene, Floats]]) -> None:
        """Draw these scenes, each at a pose (4, 4) and under its heading, and no others."""
        wanted = {(title, name) for title, (scene, _) in scenes.items() for name in scene.layers}
        with self._server.atomic():
            for key in self._drawn.keys() - wanted:
                _remove(self._drawn.pop(key)[1])
            for title, (scene, pose) in scenes.items():
                if title not in self._frames:
                    self._frames[title] = self._nodes.add_frame(f"/{len(self._frames)}", False)
                frame = self._frames[title]
                frame.position, frame.wxyz = pose[:3, 3], np.roll(quaternions(pose[None])[0], 1)
                for name, layer in scene.layers.items():
                    last, handles = self._drawn.get((title, name), (None, []))
                    if not self._is_on(name.partition("/")[0], layer):
                        _remove(self._drawn.pop((title, name), (None, []))[1])
                    elif layer is not last:
                        path = f"{frame.name}/{name.replace('/', ' ')}"
                        self._drawn[title, name] = layer, self._draw(path, drawable(layer), handles)
            self._readings.content = _table({t: scene.readings for t, (scene, _) in scenes.items()})

    @property
    def switches(self) -> tuple[bool, ...]:
        """Which groups are on. When this changes, call `show` again."""
        return tuple(switch.value for switch in self._switches.values())

    def close(self) -> None:
        """Stop serving."""
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _is_on(self, group: str, layer: Layer) -> bool:
        if group not in self._switches:
            is_crowd = isinstance(layer, Labels) and len(layer.texts) > _CROWD
            with self._folder:
                is_on = not (is_crowd or group in self._hidden)
                self._switches[group] = self.gui.add_checkbox(group.capitalize(), is_on)
        return bool(self._switches[group].value)

    def _draw(self, path: str, layer: Layer, handles: list[Any]) -> list[Any]:
        if isinstance(layer, Labels):
            return self._draw_labels(path, layer, handles)
        colors = (255 * np.asarray(layer.colors) ** _GAMMA).round().astype(np.uint8)
        if not len(colors):
            _remove(handles)
            return []
        values: dict[str, Any]
        if isinstance(layer, Lines):
            add = self._nodes.add_line_segments
            values = {"points": layer.points, "colors": colors[:, None].repeat(2, axis=1)}
            values["thickness"] = layer.width
        else:
            solids = _as_solids(layer)
            mesh = solids.shape if isinstance(solids.shape, Mesh) else _unit_mesh(solids.shape)
            add = functools.partial(
                self._nodes.add_batched_meshes_simple,
                vertices=mesh.vertices,
                faces=mesh.faces,
                flat_shading=solids.shape not in ("cylinder", "sphere"),
                side="double" if isinstance(solids.shape, Mesh) else "front",
                lod="off",
            )
            values = {
                "batched_wxyzs": np.roll(quaternions(solids.poses), 1, axis=1),
                "batched_positions": solids.poses[:, :3, 3],
                "batched_scales": solids.sizes,
                "batched_colors": colors,
            }
        if not handles:
            return [add(path, **values)]
        for name, value in values.items():
            setattr(handles[0], name, value)
        return handles

    def _draw_labels(self, path: str, layer: Labels, handles: list[Any]) -> list[Any]:
        _remove(handles[len(layer.texts) :])
        handles = handles[: len(layer.texts)]
        for i in range(len(handles), len(layer.texts)):
            add = self._nodes.add_label
            handles.append(add(f"{path} {i}", "", font_screen_scale=0.85, anchor="bottom-left"))
        for handle, text, point in zip(handles, layer.texts, layer.points, strict=True):
            handle.text, handle.position = text, point
        return handles


def _remove(handles: Iterable[Any]) -> None:
    for handle in handles:
        handle.remove()


def _as_solids(layer: Solids | Dots) -> Solids:
    if isinstance(layer, Solids):
        return layer
    poses = np.tile(np.eye(4), (len(layer.points), 1, 1))
    poses[:, :3, 3] = layer.points
    return Solids("sphere", poses, np.full_like(layer.points, layer.diameter), layer.colors)


@functools.cache
def _unit_mesh(shape: str) -> Mesh:
    creation = import_extra("trimesh.creation", "The browser view", "trimesh")
    if shape == "box":
        mesh = creation.box()
    elif shape == "sphere":
        mesh = creation.icosphere(subdivisions=2, radius=0.5)
    else:
        # The points near each rim keep the edge sharp where normals are averaged.
        outline = [(0, -0.5), (0.49, -0.5), (0.5, -0.5), (0.5, -0.499)]
        mesh = creation.revolve([*outline, *((r, -z) for r, z in outline[::-1])], sections=20)
    return Mesh(np.array(mesh.vertices), np.array(mesh.faces))


def _table(readings: Mapping[str, Mapping[str, str]]) -> str:
    rows = []
    for title, values in readings.items():
        if title and values:
            heading = html.escape(title.capitalize())
            rows.append(f'<tr><th colspan="2" style="padding-top:.7em">{heading}</th></tr>')
        rows += [
            f'<tr><td style="opacity:.65;white-space:nowrap">{html.escape(name)}</td>'
            f'<td style="text-align:right">{html.escape(value)}</td></tr>'
            for name, value in values.items()
        ]
    style = "width:100%;padding:0 .6em .7em;font-size:.8em;text-align:left"
    return f'<table style="{style};font-variant-numeric:tabular-nums">{"".join(rows)}</table>'


def _free_port(host: str, port: int) -> int:
    """The first port that can be bound. On an address that has none, viser would hang."""
    try:
        family, *_, address = socket.getaddrinfo(host, 0, type=socket.SOCK_STREAM)[0]
        socket.create_server(address, family=family).close()
    except (OSError, UnicodeError) as error:
        remedy = "give an address of this machine, such as 127.0.0.1"
        raise LimbworkError(f"can't listen on host '{host}' ({error}); {remedy}") from None
    for candidate in range(port, min(port + _PORTS_TRIED, 2**16)):
        with contextlib.suppress(OSError):
            socket.create_server((address[0], candidate, *address[2:]), family=family).close()
            return candidate
    return 0
