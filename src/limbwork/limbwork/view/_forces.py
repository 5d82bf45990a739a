"""Loads, such as ground reactions, as arrows from where they act."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwork._core import AXES, Floats, PathLike, accepting, turn_up, up_direction, warn
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.filters import wrench_columns
from limbwork.formats import read_external_loads
from limbwork.formats.recordings import is_c3d, peek
from limbwork.kinematics import body_poses
from limbwork.kinetics import WORLD, gather_loads, read_loads
from limbwork.model import Model
from limbwork.series import Series
from limbwork.view._clips import clip_page, frames_at, sample
from limbwork.view._colors import FORCE, GREY
from limbwork.view._page import Page
from limbwork.view._scene import Lines, Mesh, Scene, rods, strip
from limbwork.view._story import Chart, Story

_IDLE = 0.02  # of the usual peak: below it a plate's point means nothing
_TALLEST = 0.55  # of the figure's size: the arrow of the usual peak
_RIM = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CONE = Mesh(
    np.array([*zip(np.cos(_RIM) / 2, np.sin(_RIM) / 2, 0 * _RIM - 0.5, strict=True), (0, 0, 0.5)]),
    np.array([(i, (i + 1) % len(_RIM), len(_RIM)) for i in range(len(_RIM))]),
)


@dataclass(frozen=True, eq=False)
class Loads:
    """Forces in newtons and their points in metres, each (samples, loads, 3).

    Attributes:
        frames: For each load, the bodies that its force and its point are given in.
    """

    path: PathLike
    times: Floats
    names: list[str]
    forces: Floats
    points: Floats
    frames: list[tuple[str, str]]

    def at(self, times: Floats) -> "Loads":
        """The nearest samples; NaN outside the recording."""
        rows, inside = frames_at(self.times, times, f"the loads of {self.path}")
        forces = np.where(inside[:, None, None], self.forces[rows], np.nan)
        return replace(self, times=times, forces=forces, points=self.points[rows])

    def turned(self, rotation: Floats) -> "Loads":
        return replace(self, forces=self.forces @ rotation.T, points=self.points @ rotation.T)

    @property
    def up_axis(self) -> str:
        """The axis that they mostly push along."""
        total = np.nansum(self.forces, axis=(0, 1))
        return max(AXES, key=lambda axis: AXES[axis] @ total)


def open_loads(path: PathLike) -> Loads:
    """Of an ExternalLoads file, or of a file of forces."""
    if Path(path).suffix.lower() != ".xml":
        table = read_loads(path)
        if not (found := wrench_columns(table.names)):
            raise FileError(
                path,
                f"it has no force with a point among {listed(table.names, 9)}; head the columns "
                "as ground_force_vx and ground_force_px, or give an ExternalLoads file instead",
            )
        names = [each.label or table.names[each.force[0]][:-1].rstrip("_v") for each in found]
        names = [f"plate {name}" if name.isdecimal() else name for name in names]
        forces = table.values[:, [each.force for each in found]]
        points = table.values[:, [each.point for each in found]]
        return Loads(path, table.times, names, forces, points, [("ground",) * 2] * len(found))
    setup = read_external_loads(path)
    pushes, data = [each for each in setup.forces if each.force], setup.data
    if not pushes or data is None:
        raise FileError(path, "it needs an ExternalForce with a force, and a <datafile>; add them")
    table = read_loads(data)
    try:
        with accepting("loads-missing", "torque-unit"):  # of moments, which are not made here
            loads = gather_loads(pushes, table, table.times, 0.0, whole=True)
    except LimbworkError as error:
        raise FileError(path, str(error)) from None
    names = [each.name or each.body for each in pushes]
    names = [x if names.count(x) == 1 else f"{x} {i + 1}" for i, x in enumerate(names)]
    frames = [(x.frame, x.point_frame if x.point else x.body) for x in pushes]
    return Loads(path, loads.times, names, loads.values[..., :3], loads.values[..., 3:6], frames)


def plates_of(path: PathLike) -> Loads | None:
    """The force plates of a C3D file of markers, if it has any."""
    if not (is_c3d(path) and "motion" in peek(path)[1]):
        return None
    try:
        return open_loads(path)
    except FileError as error:
        warn("plate-left-out", f"the force plates are not drawn: {error}")
        return None


def on_model(loads: Loads, model: Model, q: Floats) -> Loads:
    """Loads at the frames of a motion (frames, coordinates), in the axes of the model's world."""
    if all(set(each) <= set(WORLD) for each in loads.frames):
        return _under_the_feet(loads, model, q)
    forces, points = loads.forces.copy(), loads.points.copy()
    for i, (of_force, of_point) in enumerate(loads.frames):
        if of_force not in WORLD:
            turns = body_poses(model, q, of_force)[:, :3, :3]
            forces[:, i] = np.einsum("fij,fj->fi", turns, forces[:, i])
        if of_point not in WORLD:
            poses = body_poses(model, q, of_point)
            points[:, i] = np.einsum("fij,fj->fi", poses[:, :3, :3], points[:, i]) + poses[:, :3, 3]
    return replace(loads, forces=forces, points=points)


def _under_the_feet(loads: Loads, model: Model, q: Floats) -> Loads:
    """Turned upright, if they were recorded with another axis up and then act on the model."""
    axis, sizes = loads.up_axis, np.nan_to_num(np.linalg.norm(loads.forces, axis=2))
    weight = model.total_mass * np.linalg.norm(model.gravity)
    frames, which = sample(np.argwhere(sizes > 0.2 * weight)).T
    if not weight or not len(frames) or AXES[axis] @ up_direction(model.gravity) > 0.9:
        return loads
    bodies = body_poses(model, q[frames])[..., :3, 3]

    def distance(each: Loads) -> float:
        apart = np.linalg.norm(bodies - each.points[frames, which, None], axis=2)
        return float(np.median(np.nan_to_num(apart, nan=np.inf).min(axis=1)))

    turned = loads.turned(turn_up(axis, model.gravity))
    if distance(turned) >= distance(loads):
        return loads
    message = f"{loads.path}: the loads push along {axis}, so that is taken for their up axis"
    warn("loads-up-axis-detected", message, found=axis)
    return turned


class ForceFigure:
    """Draws loads that are all in the world's axes, beside a figure ``size`` across."""

    def __init__(self, loads: Loads, size: float) -> None:
        self._loads, self._size = loads, size
        self._newtons = np.linalg.norm(loads.forces, axis=2)
        peak = float(np.percentile(np.nan_to_num(self._newtons).max(axis=1), 98))
        peak = peak or float(np.nan_to_num(self._newtons).max()) or 1.0
        acts = (self._newtons > _IDLE * peak)[..., None]
        self._tails = np.where(acts, loads.points, np.nan)
        self._tips = self._tails + loads.forces * (_TALLEST * size / peak)
        self.chart = Chart("Force", Series(loads.times, loads.names, self._newtons, "N"))

    def points(self) -> Floats:
        """(n, 3) that the arrows reach."""
        return np.concatenate([self._tails, self._tips]).reshape(-1, 3)

    def trail(self) -> Lines:
        """The way that each point of action takes."""
        tails = self._tails[:: 1 + len(self._tails) // 2000]
        ways = np.concatenate([strip(each) for each in tails.swapaxes(0, 1)])
        return Lines(ways, 0.002 * self._size, GREY)

    def scene(self, frame: int) -> Scene:
        tails, tips, size = self._tails[frame], self._tips[frame], self._size
        length = np.linalg.norm(tips - tails, axis=1, keepdims=True)
        necks = tips + (tails - tips) * np.minimum(0.06 * size / length, 0.6)
        heads = replace(rods(np.stack([necks, tips], axis=1), 0.04 * size, FORCE), shape=_CONE)
        shafts = rods(np.stack([tails, necks], axis=1), 0.015 * size, FORCE)
        return Scene({"forces/shafts": shafts, "forces/heads": heads})


def forces_page(path: PathLike, up_axis: str | None) -> Page:
    """Loads by themselves."""
    loads = open_loads(path)
    if bodies := sorted({name for each in loads.frames for name in each} - {*WORLD}):
        remedy = f"name the model, and give this file as {option('loads')}"
        raise FileError(path, f"its loads move with {listed(bodies)}; {remedy}")
    figure = ForceFigure(loads, 2.0)
    trail = Scene({"centres of pressure": figure.trail()})
    up = turn_up(loads.up_axis if up_axis in (None, "auto") else str(up_axis), -AXES["z"])
    story = Story([figure.chart])
    return clip_page(
        figure.chart.values, lambda i: trail | figure.scene(i), figure.points(), up, story
    )
