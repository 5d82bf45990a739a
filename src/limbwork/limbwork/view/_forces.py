"""Loads, such as ground reactions, as arrows from where they act."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwork._core import AXES, Floats, PathLike, accepting, open_bytes, turn_up, warn
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.feet import contact_threshold, without_baseline
from limbwork.filters import wrench_columns
from limbwork.formats import read_external_loads
from limbwork.formats.recordings import is_c3d, peek
from limbwork.kinetics import WORLD, gather_loads, read_loads
from limbwork.series import Series
from limbwork.view._clips import clip_page, frames_at
from limbwork.view._colors import FORCE, GREY
from limbwork.view._page import Page
from limbwork.view._scene import Lines, Mesh, Scene, rods, strip
from limbwork.view._story import Chart, Story

_IDLE = 0.02  # of the usual peak: below it a plate's point means nothing
_TALLEST = 0.55  # of the figure's size: the arrow of the usual peak
_HEADER = 1000  # bytes of a MOT or STO, in which predicted loads are marked
_RIM = np.linspace(0, 2 * np.pi, 16, endpoint=False)
_CONE = Mesh(
    np.array([*zip(np.cos(_RIM) / 2, np.sin(_RIM) / 2, 0 * _RIM - 0.5, strict=True), (0, 0, 0.5)]),
    np.array([(i, (i + 1) % len(_RIM), len(_RIM)) for i in range(len(_RIM))]),
)


@dataclass(frozen=True)
class LoadFiles:
    """An ExternalLoads file or a file of forces, and how to read it.

    Attributes:
        data: Stands for an ExternalLoads file's own <datafile>.
        exclude: The names of its forces to leave out.
        up_axis: The loads'; "auto" finds it, and None is the motion's.
        motion_up_axis: If it is not the model's.
    """

    path: PathLike
    data: Path | None = None
    exclude: Sequence[str] = ()
    up_axis: str | None = "auto"
    motion_up_axis: str | None = None


@dataclass(frozen=True, eq=False)
class Loads:
    """Forces in newtons and their points in metres, each (samples, loads, 3).

    An idle plate has NaN for its point.

    Attributes:
        frames: For each load, the bodies that its force and its point are given in.
        path: The file of their columns.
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
        """What is given in a body's frame stays as it is."""
        of_force, of_point = np.isin(self.frames, list(WORLD)).T[..., None]
        forces = np.where(of_force, self.forces @ rotation.T, self.forces)
        points = np.where(of_point, self.points @ rotation.T, self.points)
        return replace(self, forces=forces, points=points)

    @property
    def bodies(self) -> list[str]:
        """Those that any force or point is given in."""
        return sorted({name for each in self.frames for name in each} - {*WORLD})

    @property
    def newtons(self) -> Floats:
        """(samples, loads)"""
        return np.linalg.norm(self.forces, axis=2)

    @property
    def peak(self) -> float:
        """The usual one, in newtons, which no spike sets."""
        most = np.nan_to_num(self.newtons).max(axis=1)
        return float(np.percentile(most, 98) or most.max() or 1.0)

    @property
    def up_axis(self) -> str:
        """The axis that they mostly push along."""
        total = self.forces[self.newtons > self.peak / 2].sum(axis=0)
        return max(AXES, key=lambda axis: AXES[axis] @ total)


def open_loads(files: LoadFiles) -> Loads:
    """As they were recorded, in their own axes."""
    path = files.path
    if Path(path).suffix.lower() != ".xml":
        table = read_loads(path)
        if not (found := wrench_columns(table.names)):
            raise FileError(
                path,
                f"it has no force with a point among {listed(table.names, 9)}; head the columns "
                "as ground_force_vx and ground_force_px, or give an ExternalLoads file instead",
            )
        names = [_name(path, table.names[each.force[0]], each.label) for each in found]
        forces = table.values[:, [each.force for each in found]]
        points = table.values[:, [each.point for each in found]]
        frames = [("ground", "ground")] * len(found)
        return _without_idle(Loads(path, table.times, names, forces, points, frames))
    setup = read_external_loads(path)
    pushes = [each for each in setup.forces if each.force and each.name not in files.exclude]
    if not pushes or (data := files.data or setup.data) is None:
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
    forces, points = loads.values[..., :3], loads.values[..., 3:6]
    return _without_idle(Loads(data, loads.times, names, forces, points, frames))


def _name(path: PathLike, column: str, label: str) -> str:
    """The prefix of a force's columns. A C3D file's plates have only numbers."""
    prefix = re.sub(r"[_.]v?x$", "", column, flags=re.IGNORECASE)
    if label and (prefix == column or is_c3d(path)):
        return f"plate {label}" if label.isdecimal() else label
    return prefix


def _without_idle(loads: Loads) -> Loads:
    """A C3D file's plates are raw, so their contacts are found as for gait."""
    if not is_c3d(loads.path) or loads.bodies:
        return loads
    up, weight, points = AXES[loads.up_axis], loads.peak, np.full_like(loads.points, np.nan)
    plates = np.concatenate([loads.forces, loads.points, np.zeros_like(points)], axis=2)
    for i, plate in enumerate(plates.swapaxes(0, 1)):
        _, contacts = without_baseline(loads.times, plate, up, weight, contact_threshold(weight))
        for start, stop in contacts:
            points[start:stop, i] = loads.points[start:stop, i]
    return replace(loads, points=points)


def _title(path: PathLike) -> str:
    """A foot beside the plates has no measured force, though it has a force."""
    if Path(path).suffix.lower() in (".mot", ".sto"):
        with open_bytes(path) as stream:
            if b"predicted" in stream.read(_HEADER):
                return "Force"
    return "Measured force"


def plates_of(path: PathLike) -> Loads | None:
    """The force plates of a C3D file of markers, if it has any."""
    if not (is_c3d(path) and "motion" in peek(path)[1]):
        return None
    try:
        return open_loads(LoadFiles(path))
    except FileError as error:
        warn("plate-left-out", f"the force plates are not drawn: {error}")
        return None


class ForceFigure:
    """Draws loads that are all in the world's axes, beside a figure ``size`` across."""

    def __init__(self, loads: Loads, size: float) -> None:
        self._loads, self._size = loads, size
        newtons, peak = loads.newtons, loads.peak
        acts = (newtons > _IDLE * peak)[..., None]
        self._tails = np.where(acts, loads.points, np.nan)
        self._tips = self._tails + loads.forces * (_TALLEST * size / peak)
        self.chart = Chart(_title(loads.path), Series(loads.times, loads.names, newtons, "N"))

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
    loads = open_loads(LoadFiles(path))
    if bodies := loads.bodies:
        remedy = f"name the model, and give this file as {option('loads')}"
        raise FileError(path, f"its loads move with {listed(bodies)}; {remedy}")
    figure = ForceFigure(loads, 2.0)
    trail = Scene({"centres of pressure": figure.trail()})
    up = turn_up(loads.up_axis if up_axis in (None, "auto") else str(up_axis), -AXES["z"])
    story = Story([figure.chart])
    return clip_page(
        figure.chart.values, lambda i: trail | figure.scene(i), figure.points(), up, story
    )
