"""A model: its shapes where it has them, and a skeleton."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import AXES, Floats, rotation_between, up_direction
from limbwork.errors import LimbworkError
from limbwork.formats.models import read_visuals
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Body, Model
from limbwork.series import Series
from limbwork.view._bones import read_bones
from limbwork.view._colors import BONE, DARK, SAND, STEEL
from limbwork.view._meshes import read_mesh
from limbwork.view._scene import Dots, Layer, Scene, Solids, rods, span

_JOINT, _FORK, _END = range(3)


class ModelFigure:
    """Draws a model in its world's frame. The skeleton stands in for shapes that it lacks.

    A URDF's shapes are read from the file ``source``, or from its ``text`` less meshes. An osim's
    meshes are looked for in the folders ``geometry``, and then near it.

    Attributes:
        size: Across the model in its default pose, m.
        upright: (3, 3) turns the model's world so that gravity points down z.
        unreadable: Why each shape that is left out could not be read.
    """

    def __init__(
        self,
        model: Model,
        source: str = "",
        text: str | None = None,
        *,
        xacro_arguments: str = "",
        geometry: Sequence[Path] = (),
    ) -> None:
        self.model = model
        self.upright = rotation_between(up_direction(model.gravity), AXES["z"])
        visuals, self.unreadable = (
            read_visuals(source, text, xacro_arguments) if source else ([], [])
        )
        rows = {name: row for row, name in enumerate(model.body_names)}
        read = functools.cache(read_mesh)
        copies: dict[Any, list[tuple[Any, ...]]] = {}
        for link, shape, size, pose, color in visuals:
            try:
                solid = read(shape) if isinstance(shape, Path) else shape
                rgb = STEEL if color is None else color
                copies.setdefault(solid, []).append((rows[link], pose, size, rgb))
            except LimbworkError as error:
                self.unreadable.append(f"link '{link}': {error}")
        bones: dict[str, Any] = {}
        if text is None and source.lower().endswith(".osim"):
            bones, self.unreadable = read_bones(source, geometry)
        for body in (name for name in bones if name in rows):
            copies[bones[body]] = [(rows[body], np.eye(4), np.ones(3), BONE)]
        self._group = "bones" if bones else "links"
        # For each shape: its copies' bodies, poses in those, sizes and colours.
        self._shapes = {k: [*map(np.array, zip(*v, strict=True))] for k, v in copies.items()}
        self._points, self._bones = _skeleton(model)
        self.size = span(self.points(model.default_q))
        # Where an osim has a mesh, no stick is needed.
        self._sticks = self._bones[
            ~np.isin(self._bones[:, 0] // 3, [rows.get(x, -1) for x in bones])
        ]

    def pose(self, values: Mapping[str, float]) -> Floats:
        """The q with these coordinates; the others follow their couplers, or stay at default."""
        model = self.model
        free = [values.get(each.name, each.default) for each in model.reduced().coordinates]
        rest = zip(model.coordinate_names, model.expand(free), strict=True)
        return np.array([values.get(name, value) for name, value in rest])

    def poses(self, motion: Series) -> Floats:
        """(frames, coordinates) `pose` for each frame of a motion."""
        model, frames = self.model, len(motion)
        free = np.tile(model.reduced().default_q, (frames, 1))
        for column, name in enumerate(model.reduced().coordinate_names):
            free[:, column] = motion[name] if name in motion.names else free[:, column]
        q = np.array(model.expand(free))
        q[:, [model.coordinate_names.index(name) for name in motion.names]] = motion.values
        return q

    def points(self, q: Floats) -> Floats:
        """(..., n, 3) enough of the model's points to aim a camera by."""
        ends = self._ends(body_poses(self.model, q))[..., np.unique(self._bones), :]
        return np.concatenate([ends, marker_positions(self.model, q)], axis=-2)

    def scene(self, q: Floats) -> Scene:
        """The model at a pose."""
        poses = body_poses(self.model, q)
        layers: dict[str, Layer] = {
            f"{self._group}/{number}": Solids(shape, poses[bodies] @ offsets, sizes, colors)
            for number, (shape, (bodies, offsets, sizes, colors)) in enumerate(self._shapes.items())
        }
        if self.unreadable or not layers:
            ends, bones = self._ends(poses), self._sticks
            joints = ends[np.unique(bones[bones % 3 == _JOINT])]
            layers["skeleton/bones"] = rods(ends[bones], 0.011 * self.size, SAND)
            layers["skeleton/joints"] = Dots(joints, 0.013 * self.size, DARK)  # hides no marker
        return Scene(layers)

    def _ends(self, poses: Floats) -> Floats:
        ends = np.einsum("...bij,bpj->...bpi", poses[..., :3, :], self._points)
        return ends.reshape(*poses.shape[:-3], 3 * len(self._points), 3)


def _skeleton(model: Model) -> tuple[Floats, NDArray[np.int64]]:
    """Three homogeneous points in each body (bodies, 3, 4), and pairs of them to join (n, 2).

    They are its joint's centre; the fork, midway between its children's joints, as between the
    shoulders; and its end, as far beyond its centre of mass as that is from the joint.
    """
    bodies, rows = model.bodies, {name: row for row, name in enumerate(model.body_names)}
    children: list[list[int]] = [[] for _ in bodies]
    points = np.ones((len(bodies), 3, 4))
    for row, body in enumerate(bodies):
        points[row] = np.linalg.inv(np.asarray(body.offset))[:, 3]
        # A welded body's origin may lie anywhere, so it says nothing of the body's length.
        reach = np.asarray(body.center_of_mass) - points[row, _JOINT, :3]
        points[row, _END, :3] += 2 * reach if body.motions else reach
        if body.parent is not None and not _floats(body, bodies[rows[body.parent]]):
            children[rows[body.parent]].append(row)
    poses, bones = body_poses(model, model.default_q), []
    for row, own in enumerate(children):
        stem = 3 * row + _JOINT
        if len(own) == 2:
            middle = np.mean([poses[child] @ points[child, _JOINT] for child in own], axis=0)
            points[row, _FORK] = np.linalg.solve(poses[row], middle)
            bones.append((stem, 3 * row + _FORK))
            stem = 3 * row + _FORK
        bones += [(stem, 3 * child + _JOINT) for child in own]
        if not own and (parent := bodies[row].parent) is not None:
            behind = np.linalg.solve(poses[row], poses[rows[parent]] @ points[rows[parent], _JOINT])
            if _folds_back(points[row], behind):
                points[row, _END, :3] = _among_markers(model, bodies[row], points[row, _JOINT, :3])
        joint, fork, end = points[row]
        goes_on = len(own) == 2 and (end - fork) @ (fork - joint) > 0  # as a trunk does to the head
        if bodies[row].mass and (goes_on or not own):
            bones.append((stem, 3 * row + _END))
    return points, np.array(bones, np.int64).reshape(-1, 2)


def _folds_back(points: Floats, behind: Floats) -> bool:
    """Whether an end runs back past the parent's joint, from a joint far from the body's origin.

    Then the centre of mass was stated from the joint and not from the origin, as in Pose2Sim's
    head, and tells nothing of where the body lies.
    """
    joint = points[_JOINT, :3]
    reach, back = points[_END, :3] - joint, behind[:3] - joint
    return bool(reach @ back > back @ back > 0 and joint @ joint > 0.25 * (back @ back))


def _among_markers(model: Model, body: Body, otherwise: Floats) -> Floats:
    """(3,) the middle of a body's markers, in its frame."""
    own = [np.asarray(each.position) for each in model.markers if each.frame == body.name]
    return np.mean(own, axis=0) if own else otherwise


def _floats(body: Body, parent: Body) -> bool:
    """Whether a body moves freely from a massless parent, so that no bone joins the two."""
    return not parent.mass and any(each.kind in ("free", "slide") for each in body.motions)
