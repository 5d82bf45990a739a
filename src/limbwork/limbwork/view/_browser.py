"""Scenes in a browser, through viser. Everything that the page needs comes from this process."""

import contextlib
import functools
import io
import math
import time
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from limbwork._core import Floats, import_extra
from limbwork.view._ports import free_port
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
from limbwork.view._sight import FIELD_OF_VIEW, Camera, is_at, viewpoint, with_room
from limbwork.view._style import STYLE, notice, sheet, table

_CROWD = 30  # a layer of more labels than this starts hidden
LAST = 1e9  # in the panel, below any controls
_GAMMA = 2.2  # viser takes the colours of a batch as linear light
_ASPECT = 1.3
_SHEET_PERIOD = 0.2  # s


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
        port = free_port(host, port)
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
        self.gui.add_html(STYLE, order=-1)
        self._sheet, self._inked_at = self.gui.add_html("", order=LAST - 1), 0.0
        self._readings = self.gui.add_html("", order=LAST)
        self._folder = self.gui.add_folder("Show", order=LAST + 1, expand_by_default=False)
        self._hidden = set(hidden)
        self._switches: dict[str, Any] = {}
        self._frames: dict[str, Any] = {}
        self._drawn: dict[tuple[str, str], tuple[Layer, list[Any]]] = {}
        self._labels: list[Any] = []
        self._subject: tuple[Floats, tuple[float, float, float]] | None = None
        self._aimed: dict[int, tuple[float, Floats]] = {}  # the aspect, and where it was put
        self._floor: Any = None
        self._floor_at = np.zeros(3)

    @property
    def is_watched(self) -> bool:
        """Whether a browser has the page open."""
        return bool(self._server.get_clients())

    @property
    def clients(self) -> list[Any]:
        """viser's handles of the open pages."""
        return list(self._server.get_clients().values())

    def aim(self, points: Floats, toward: tuple[float, float, float], reach: float = 0.0) -> None:
        """Put the cameras on the side ``toward`` of points (n, 3), and lay a floor under them.

        The floor goes on for ``reach`` more on each side.
        """
        box, size = bounds(points), span(points)
        self._subject, self._aimed = (points, toward), {}
        self._place(self._server.initial_camera, _ASPECT)
        self._aim_newcomers()
        floor = 0.0 if -0.03 * size < box[0, 2] < 0.15 * size else box[0, 2]
        cell = 10.0 ** math.floor(math.log10(size / 2.5))
        width = 2 * cell * math.ceil((0.6 * size + min(reach, 100 * size)) / cell)
        self._floor_at = np.array([*(cell * np.round(box.mean(axis=0)[:2] / cell)), floor])
        self._floor = self._nodes.add_grid(
            "/floor",
            width,
            width,
            cell_size=cell,
            section_size=10 * cell,
            cell_color=(215, 218, 224),
            section_color=(190, 194, 202),
            fade_distance=100 * size,
            position=self._floor_at,
        )

    def hide(self, groups: Iterable[str]) -> None:
        """Have these groups of layers start switched off."""
        self._hidden.update(groups)

    def show(self, scenes: Mapping[str, tuple[Scene, Floats]], shift: Any = 0.0) -> None:
        """Draw these scenes, each at a pose (4, 4) and under its heading, and no others.

        ``shift`` (3,) moves the floor.
        """
        self._aim_newcomers()
        labels: list[Labels] = []
        wanted = {(title, name) for title, (scene, _) in scenes.items() for name in scene.layers}
        with self._server.atomic():
            if self._floor:
                self._floor.position = self._floor_at + shift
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
                    elif isinstance(layer, Labels):
                        placed = layer.points @ pose[:3, :3].T + pose[:3, 3]
                        labels.append(Labels(placed, layer.texts, layer.height))
                    elif layer is not last:
                        path = f"{frame.name}/{name.replace('/', ' ')}"
                        self._drawn[title, name] = layer, self._draw(path, drawable(layer), handles)
            self._draw_labels(labels)
            self._draw_sheet()
            self._readings.content = table({t: scene.readings for t, (scene, _) in scenes.items()})

    @property
    def switches(self) -> tuple[bool, ...]:
        """Which groups are on."""
        return tuple(switch.value for switch in self._switches.values())

    @property
    def outlook(self) -> object:
        """The switches and the cameras. When this changes, call `show` again."""
        return self.switches, self._cameras()

    def close(self) -> None:
        """Say on the open pages that the view has ended, and stop serving."""
        if self.is_watched:
            self.gui.add_html(notice(f"Ended at {time.strftime('%H:%M:%S')}."), order=-1)
            self._server.flush()
            time.sleep(0.2)  # for that to leave
        with contextlib.redirect_stdout(io.StringIO()):
            self._server.stop()

    def _cameras(self) -> list[Camera]:
        return [Camera.of(client.camera) for client in self.clients]

    def _aim_newcomers(self) -> None:
        """And those whose picture has changed its shape, unless their user has moved the camera."""
        for client in self.clients if self._subject else ():
            camera = client.camera
            aspect, place = self._aimed.get(client.client_id, (0.0, camera.position))
            is_due = abs(camera.aspect - aspect) > 0.02
            if not is_at(camera, place):  # a slow page goes to its initial camera once it is aimed
                is_due = is_at(camera, self._server.initial_camera.position)
            if camera.image_height and is_due:
                self._place(camera, camera.aspect, Camera.of(camera).covered)
                self._aimed[client.client_id] = camera.aspect, camera.position.copy()

    def _place(self, camera: Any, aspect: float, covered: float = 0.0) -> None:
        assert self._subject
        size = span(self._subject[0])
        camera.position, camera.look_at = viewpoint(*self._subject, aspect, covered)
        camera.fov, camera.near, camera.far = FIELD_OF_VIEW, size / 100, size * 100

    def _is_on(self, group: str, layer: Layer) -> bool:
        if group not in self._switches:
            is_crowd = isinstance(layer, Labels) and len(layer.texts) > _CROWD
            with self._folder:
                is_on = not (is_crowd or group in self._hidden)
                self._switches[group] = self.gui.add_checkbox(group.capitalize(), is_on)
        return bool(self._switches[group].value)

    def _draw(self, path: str, layer: Layer, handles: list[Any]) -> list[Any]:
        assert not isinstance(layer, Labels)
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
                flat_shading=solids.shape not in ("cylinder", "sphere") and not mesh.smooth,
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

    def _draw_sheet(self) -> None:
        if (now := time.monotonic()) - self._inked_at > _SHEET_PERIOD:
            ink = (x for (_, name), (x, _) in self._drawn.items() if name.startswith("ink/"))
            lines = [drawable(each) for each in ink]
            self._sheet.content = sheet([x.points for x in lines if isinstance(x, Lines)])
            self._inked_at = now

    def _draw_labels(self, layers: list[Labels]) -> None:
        """Those that have room. Earlier layers come first, and then what is printed already."""
        printed = {handle.text for handle in self._labels if handle.visible}
        rows = [
            (rank, text not in printed, text, point)
            for rank, layer in enumerate(map(drawable, layers))
            if isinstance(layer, Labels)
            for text, point in zip(layer.texts, layer.points, strict=True)
        ]
        order = sorted(range(len(rows)), key=lambda i: rows[i][:2])
        points, texts = np.array([rows[i][3] for i in order]), [rows[i][2] for i in order]
        has_room = dict(zip(order, with_room(self._cameras(), points, texts), strict=True))
        _remove(self._labels[len(rows) :])
        del self._labels[len(rows) :]
        for i, (*_, text, point) in enumerate(rows):
            if i == len(self._labels):
                add = self._nodes.add_label
                self._labels.append(
                    add(f"/name{i}", "", font_screen_scale=0.85, anchor="bottom-left")
                )
            handle = self._labels[i]
            handle.visible = has_room[i]
            if has_room[i]:
                handle.text, handle.position = text, point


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
