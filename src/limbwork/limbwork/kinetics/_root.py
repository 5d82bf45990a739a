"""A model's root: whether it floats, which way up it is, and the order of joints from it."""

import collections
import functools
from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, nearest_axis, up_direction
from limbwork.kinematics import body_poses
from limbwork.model import Model

_MASSLESS = 1e-6  # kg; biorbd gives a segment 1e-8 if its file says nothing
_FRAMES_LOOKED_AT = 16
_NEAR_AN_AXIS = np.cos(np.radians(35))


class Root(NamedTuple):
    """The first body with a mass, and the dofs between it and the world."""

    body: str
    slides: list[int]
    turns: list[int]


@functools.lru_cache(maxsize=4)
def floating_root(model: Model) -> Root | None:
    """The root, if it moves freely in a plane or in space."""
    children = collections.defaultdict(list)
    for body in model.bodies:
        children[body.parent].append(body)
    moving = [each for each in model.coordinates if each.dof is not None]
    for body in children[None]:
        chain = [body]
        while chain[-1].mass < _MASSLESS and len(children[chain[-1].name]) == 1:
            chain += children[chain[-1].name]
        names = {name for each in chain for motion in each.motions for name in motion.coordinates}
        dofs = [(i, each.kind) for i, each in enumerate(moving) if each.name in names]
        slides = [i for i, kind in dofs if kind == "translational"]
        turns = [i for i, kind in dofs if kind != "translational"]
        if len(slides) >= 2 and turns:
            return Root(chain[-1].name, slides, turns)
    return None


def standing_direction(model: Model, q: Floats) -> Floats:
    """The unit vector that is up in the default pose, as the root carries it, averaged over q."""
    root = floating_root(model)
    poses = q[:: max(1, len(q) // _FRAMES_LOOKED_AT)]
    poses = poses[np.isfinite(poses).all(axis=1)]
    if root is None or not len(poses) or not model.gravity.any():
        return np.zeros(3)
    turns = body_poses(model, np.vstack([model.default_q, poses]), root.body)[:, :3, :3]
    return turns[1:].mean(axis=0) @ turns[0].T @ up_direction(model.gravity)


def clear_axis(direction: Floats) -> str | None:
    """The axis, such as "z" or "-y", along which a vector of up to unit length clearly points."""
    return nearest_axis(direction, _NEAR_AN_AXIS)


def up_axis_of(model: Model) -> str | None:
    """The axis that is against the model's gravity."""
    return clear_axis(up_direction(model.gravity))


@functools.lru_cache(maxsize=4)
def tree_order(model: Model) -> list[int]:
    """The dofs as OpenSim lists them: level by level from the ground."""
    bodies = {body.name: body for body in model.bodies}
    levels: dict[str, int] = {}
    for body in model.bodies:
        level, parent = 0, body.parent
        while parent is not None:
            level, parent = level + 1, bodies[parent].parent
        for name in (name for motion in body.motions for name in motion.coordinates):
            levels[name] = min(level, levels.get(name, level))
    moving = [each.name for each in model.coordinates if each.dof is not None]
    return sorted(range(len(moving)), key=lambda dof: levels.get(moving[dof], 0))
