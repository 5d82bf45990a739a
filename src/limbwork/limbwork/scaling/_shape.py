"""How markers move with a person's shape.

A shape is the logarithms of each body's factors along its x, y and z: (bodies, 3), flattened.
"""

import numpy as np

from limbwork._core import Floats
from limbwork.model import Model, depth_first


def lineage_of(model: Model) -> Floats:
    """(bodies, bodies): 1 where the second is the first, or lies between it and the world."""
    row, lineage = model.body_names.index, np.eye(len(model.bodies))
    for body in (each for each in depth_first(model.bodies) if each.parent):
        lineage[row(body.name)] += lineage[row(str(body.parent))]
    return lineage


def shape_jacobians(model: Model, poses: Floats, carriers: list[int], points: Floats) -> Floats:
    """(frames, markers, 3, shape): how markers move with the shape, while the angles stay.

    Args:
        poses: (frames, bodies, 4, 4).
        carriers: Each marker's body.
        points: (markers, 3) in those bodies: the part of each position that is stretched.
    """
    turns, row = poses[..., :3, :3], model.body_names.index
    entries = np.array([np.linalg.inv(np.asarray(body.offset))[:3, 3] for body in model.bodies])
    joints = poses[..., :3, 3] + np.einsum("fbij,bj->fbi", turns, entries)
    lineage, markers = lineage_of(model)[carriers] > 0, np.arange(len(carriers))
    jacobians = np.zeros((len(poses), len(carriers), len(model.bodies), 3, 3))
    jacobians[:, markers, carriers] = turns[:, carriers] * (points - entries[carriers])[:, None]
    for child, body in enumerate(model.bodies):
        if body.parent:  # the way from its own joint to the child's lies in the parent
            parent = row(body.parent)
            way = np.einsum("fij,fi->fj", turns[:, parent], joints[:, child] - joints[:, parent])
            jacobians[:, lineage[:, child], parent] = (turns[:, parent] * way[:, None])[:, None]
    return jacobians.transpose(0, 1, 3, 2, 4).reshape(len(poses), len(carriers), 3, -1)
