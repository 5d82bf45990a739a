"""Where a model touches its surroundings, and which way they can push it there."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_finite, as_floats
from limbwork.errors import LimbworkError
from limbwork.kinematics import body_poses, center_of_mass
from limbwork.model import Model

MAX_POINTS = 256
_OFF_PLANE = 0.005  # m: nearer than this to a sole, a point is on neither side of it
_GRIP = 0.05 * np.vstack([np.eye(3), -np.eye(3)])  # a fixed contact is these points, which can pull


@dataclass(frozen=True)
class Contact:
    """A foot on the ground, or any other body that rests on something or grips it.

    Attributes:
        body: The body or frame that touches.
        points: (points, 3) m in its frame: the corners of a sole, or one point for a point foot.
        friction: The largest ratio of sideways to pressing force at each point.
        normal: (3,) the way that the ground pushes, in the world's axes. By default it is square
            to the sole, towards the limb; and upwards if the points span no plane.
        fixed: It can pull and twist without limit, as a grip or a bolt can, and needs no points.
    """

    body: str
    points: ArrayLike = ()
    _: KW_ONLY
    friction: float = 0.7
    normal: ArrayLike | None = None
    fixed: bool = False

    def __post_init__(self) -> None:
        of = f"of the contact at '{self.body}'"
        points = as_floats(f"the points {of}", self.points)
        if points.size:
            points = as_floats(f"the points {of}", points, 3).reshape(-1, 3)
        elif not self.fixed:
            raise LimbworkError(
                f"the contact at '{self.body}' has no points. Give the corners of its sole, in its "
                "own frame, or one point for a point foot; or make it fixed, if it can't let go"
            )
        if not np.isfinite(points).all():
            raise LimbworkError(f"the points {of} must be finite")
        friction = float(as_finite(f"the friction {of}", self.friction))
        if not 0 < friction <= 100:
            raise LimbworkError(f"the friction {of} is {friction:g}; make it above 0, up to 100")
        vars(self).update(points=tuple(map(tuple, points.tolist())), friction=friction)
        if self.normal is not None:
            normal = as_finite(f"the normal {of}", self.normal, 3)
            if not normal.any():
                raise LimbworkError(f"the normal {of} is 0 0 0; give it a direction")
            vars(self).update(normal=tuple((normal / math.hypot(*normal)).tolist()))


class Support(NamedTuple):
    """The points of several contacts, in one list.

    Attributes:
        bodies: One for each contact.
        owners: (points,) the contact that each belongs to.
        members: (contacts, points), 1 where it does.
        points: (points, 3) in their bodies' frames.
        friction: (points,), infinite in a fixed contact.
        body_normals, world_normals: (points, 3). Each normal is in one of them, and 0 in the other.
    """

    bodies: list[str]
    owners: NDArray[np.intp]
    members: Floats
    points: Floats
    friction: Floats
    body_normals: Floats
    world_normals: Floats


def support_of(model: Model, contacts: Contact | Sequence[Contact]) -> Support:
    """One contact or several, checked against a model."""
    listed = tuple(contacts) if isinstance(contacts, Sequence) else (contacts,)
    if not all(isinstance(each, Contact) for each in listed):
        raise LimbworkError("contacts must be a limbwork.dynamics.Contact, or a list of them")
    if not listed:
        raise LimbworkError(
            "there is no contact. Give one for each foot on the ground, or a fixed one at the body "
            "by which the model hangs"
        )
    if not model.gravity.any():
        raise LimbworkError("the model's gravity is 0 0 0, so there is none to compensate")
    return _support(model, listed)


@functools.lru_cache(maxsize=16)  # a control loop asks for the same few again and again
def _support(model: Model, contacts: tuple[Contact, ...]) -> Support:
    spots = [np.reshape(each.points, (-1, 3)) for each in contacts]
    if sum(len(_GRIP if c.fixed else x) for c, x in zip(contacts, spots, strict=True)) > MAX_POINTS:
        raise LimbworkError(f"more than the limit of {MAX_POINTS} contact points; give the corners")
    up, zero = -model.gravity / np.linalg.norm(model.gravity), np.zeros(3)
    rows = []
    for i, (each, points) in enumerate(zip(contacts, spots, strict=True)):
        sole = None if each.fixed or each.normal else _sole_normal(model, each.body, points)
        normals = (zero, each.normal or up) if sole is None else (sole, zero)
        if each.fixed:
            points = _GRIP + (points.mean(axis=0) if len(points) else zero)
        rows += [(i, x, math.inf if each.fixed else each.friction, *normals) for x in points]
    owners, *columns = map(np.array, zip(*rows, strict=True))
    members = np.eye(len(contacts))[:, owners]
    return Support([each.body for each in contacts], owners, members, *columns)


def _sole_normal(model: Model, name: str, points: Floats) -> Floats | None:
    """The normal of the points' plane, if they span one, on the side that the limb is on."""
    middle = points.mean(axis=0)
    _, spreads, axes = np.linalg.svd(points - middle)
    if len(points) < 3 or spreads[1] <= 1e-3 * spreads[0]:
        return None
    parents = {x.name: x.parent for x in model.bodies} | {x.name: x.body for x in model.frames}
    limb = [name]
    while above := parents.get(limb[-1]):
        limb.append(above)
    poses = body_poses(model, model.default_q, limb)
    for place in (*poses[:, :3, 3], center_of_mass(model, model.default_q)):
        height = ((place - poses[0, :3, 3]) @ poses[0, :3, :3] - middle) @ axes[2]
        if abs(height) > _OFF_PLANE:
            return axes[2] * np.sign(height)
    raise LimbworkError(f"the sole of '{name}' faces neither way; give its contact a normal")
