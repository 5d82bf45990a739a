"""What the lab, and not the body, decides: when the subject is in view, where, and facing how."""

import functools
from collections.abc import Collection

import numpy as np

from limbwork._core import Floats, up_direction
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.model import Model
from limbwork.series import Series

_TURN = 2 * np.pi
_IN_VIEW, _PARTLY_IN_VIEW = 0.75, 0.5  # of the markers that a frame usually shows
_UPRIGHT = 0.9  # the cosine between an axis and the vertical


def frames_in_view(model: Model, markers: Series, wanted: Collection[str]) -> slice:
    """The frames from when a model that moves through the lab comes into view until it leaves."""
    columns = [i for i, name in enumerate(markers.names) if name in wanted]
    counts = np.isfinite(markers.values[:, columns, 0]).sum(axis=1)
    if not counts.any():
        return slice(None)
    usual = np.quantile(counts[counts > 0], 0.9)
    enough = np.flatnonzero(counts >= (_IN_VIEW * usual if root_coordinates(model)[1] else 1))
    # A few hidden markers at one end are a gap, and no reason to lose those frames.
    start, stop = enough[0], enough[-1] + 1
    start *= counts[:start].min(initial=usual) < _PARTLY_IN_VIEW * usual
    return slice(
        start, stop if counts[stop:].min(initial=usual) < _PARTLY_IN_VIEW * usual else None
    )


@functools.lru_cache(maxsize=4)
def root_coordinates(model: Model) -> tuple[list[str], list[str]]:
    """Those that move the whole body; and of them, its heading and its place, if it has a place."""
    if not (heavy := [body.name for body in model.bodies if body.mass > 1e-6]):
        return [], []
    jacobians, up = body_jacobians(model, model.default_q, heavy), up_direction(model.gravity)
    moving = [each for each in model.coordinates if each.dof is not None]
    root = {
        x.name: jacobians[0, 3:, i]
        for i, x in enumerate(moving)
        if jacobians[..., i].any(axis=1).all()
    }
    slides = [name for name, axis in root.items() if not axis.any()]
    turns = [name for name, axis in root.items() if abs(axis @ up) > _UPRIGHT]
    return list(root), [*turns, *slides] if len(slides) > 1 else []


def without_whole_turns(model: Model, q: Floats, positions: Floats) -> Floats:
    """The same poses, with no angle a whole turn away from its range or, with none, its default.

    Args:
        positions: (frames, markers, 3) what they were fitted to.
    """
    q, counts = q.copy(), np.isfinite(positions[..., 0]).sum(axis=1)
    well_begun = counts[0] >= np.median(counts)
    for i in _periodic(model):
        each = model.coordinates[i]
        narrow = each.upper - each.lower < _TURN - 1e-3
        middle = (each.lower + each.upper) / 2 if narrow else each.default
        if np.abs(q[:, i] - middle).max() <= np.pi:
            continue
        turns = np.round((q[:, i] - middle) / _TURN)
        root = each.name in root_coordinates(model)[0]
        if narrow and not root:  # a joint can't go round
            q[:, i] -= _TURN * turns
        elif throughout := np.clip(0, turns.min(), turns.max()):
            q[:, i] -= _TURN * throughout
        elif not (root and well_begun):  # a dancer counts turns from the start, if that was seen
            q[:, i] -= _TURN * _usual(turns)
    return q


def _usual(turns: Floats) -> float:
    """The turn in which nearly all frames are, if there is one."""
    usual = float(np.sort(turns)[len(turns) // 2])
    return usual if np.mean(turns == usual) > _IN_VIEW else 0.0


@functools.lru_cache(maxsize=4)
def _periodic(model: Model) -> list[int]:
    """The angles that are free, and that a whole turn leaves the pose unchanged by."""
    tied = {name for each in model.couplers for name in (each.dependent, each.independent)}
    free = [
        i
        for i, x in enumerate(model.coordinates)
        if x.kind == "rotational" and not (x.locked or x.clamped or x.name in tied)
    ]
    turned = model.default_q + _TURN * np.eye(len(model.coordinates))[free]
    same = np.isclose(body_poses(model, turned), body_poses(model, model.default_q), atol=1e-9)
    return [i for i, unchanged in zip(free, same, strict=True) if unchanged.all()]
