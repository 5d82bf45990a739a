"""A model: its URDF's shapes where it has them, and a skeleton."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import AXES, Floats, rotation_between, up_direction
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Body, Model
from limbwork.view._fit import skeleton_scene
from limbwork.view._scene import Scene, span
from limbwork.view._urdf import Shapes

_JOINT, _FORK, _END = range(3)


class ModelFigure:
    """Draws a model in its world's frame. The skeleton stands in for shapes that it lacks.

    Attributes:
        size: Across the model in its default pose, m.
        upright: (3, 3) turns the model's world so that gravity points down z.
    """

    def __init__(self, model: Model, shapes: Shapes | None = None) -> None:
        self.model, self.shapes = model, shapes or Shapes()
        self.upright = rotation_between(up_direction(model.gravity), AXES["z"])
        rows = {name: row for row, name in enumerate(model.body_names)}
        self._owners = {
            name: [rows[link] for link in links] for name, links in self.shapes.links.items()
        }
        self._points, self._bones = _skeleton(model)
        self.size = span(self.points(model.default_q))

    def pose(self, values: Mapping[str, float]) -> Floats:
        """The q with these coordinates; the others follow their couplers, or stay at default."""
        model = self.model
        free = [values.get(each.name, each.default) for each in model.reduced().coordinates]
        rest = zip(model.coordinate_names, model.expand(free), strict=True)
        return np.array([values.get(name, value) for name, value in rest])

    def points(self, q: Floats) -> Floats:
        """(..., n, 3) enough of the model's points to aim a camera by."""
        ends = self._ends(body_poses(self.model, q))[..., np.unique(self._bones), :]
        return np.concatenate([ends, marker_positions(self.model, q)], axis=-2)

    def scene(self, q: Floats) -> Scene:
        """The model at a pose."""
        poses = body_poses(self.model, q)
        shapes = Scene(
            {
                name: replace(solids, poses=poses[self._owners[name]] @ solids.poses)
                for name, solids in self.shapes.solids.items()
            }
        )
        if shapes.layers and not self.shapes.unreadable:
            return shapes
        ends, bones = self._ends(poses), self._bones
        joints = ends[np.unique(bones[bones % 3 == _JOINT])]
        return shapes | skeleton_scene(ends[bones], joints, self.size)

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
        joint, fork, end = points[row]
        goes_on = len(own) == 2 and (end - fork) @ (fork - joint) > 0  # as a trunk does to the head
        if bodies[row].mass and (goes_on or not own):
            bones.append((stem, 3 * row + _END))
    return points, np.array(bones, np.int64).reshape(-1, 2)


def _floats(body: Body, parent: Body) -> bool:
    """Whether a body moves freely from a massless parent, so that no bone joins the two."""
    return not parent.mass and any(each.kind in ("free", "slide") for each in body.motions)
