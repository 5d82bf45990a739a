"""What a model may rest on, and the points at which it does."""

import functools
import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_finite, as_floats, up_direction
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.feet import Feet, find_feet
from limbwork.kinematics import body_poses
from limbwork.model import Model

_MOST_POINTS = 256
_PATCH = 0.2  # of a foot's length, to each side of a body's centre of mass
_SOFTEST, _STIFFEST = 0.05, 10.0  # of a foot
_FASTEST_BELT = 15.0  # m/s


@dataclass(frozen=True)
class Touch:
    """A place besides the soles that may bear load, such as a hand or a seat.

    Attributes:
        name: A body, a frame or a marker.
        points: (points, 3) m in its frame. By default a frame or a marker is one point, and a body
            a level patch about its centre of mass. Those on a foot replace its sole.
        height: Metres upwards at which its lowest point rests; by default the lowest at which it
            is still. A grip holds at any height, unless it has one.
        grips: It can pull too, and never slips.
    """

    name: str
    points: ArrayLike = ()
    _: KW_ONLY
    height: float | None = None
    grips: bool = False

    def __post_init__(self) -> None:
        of = f"the points of the contact at '{self.name}'"
        points = as_floats(of, self.points)
        points = as_floats(of, points, 3).reshape(-1, 3) if points.size else points.reshape(0, 3)
        if not (np.isfinite(points).all() and math.isfinite(self.height or 0)):
            raise LimbworkError(f"{of}, and its height, must be finite")
        vars(self).update(points=tuple(map(tuple, points.tolist())))

    @classmethod
    def parse(cls, text: str, *, grips: bool = False) -> "Touch":
        """From ``hand_r``, ``pelvis@0.52`` or ``hand_r:0,-0.08,0``."""
        place, at, height = text.partition("@")
        name, *points = (each.strip() for each in place.split(":"))
        try:
            rows = [(float(x), float(y), float(z)) for x, y, z in (p.split(",") for p in points)]
            return cls(name, rows, height=float(height) if at else None, grips=grips)
        except ValueError:
            raise LimbworkError(f"the contact '{text}' is not NAME[:X,Y,Z...][@HEIGHT]") from None


@dataclass(frozen=True, kw_only=True)
class Surroundings:
    """What is known of the ground, for predicting its reactions. What is None, the motion tells.

    Attributes:
        floor_height: Metres upwards. A still foot bears load there, or anywhere below.
        belt_speed: m/s of a treadmill; 0 overground.
        friction: The largest ratio of sideways to pressing force.
        touches: What else may bear load.
    """

    floor_height: float | None = None
    belt_speed: float | None = None
    friction: float = 1.0
    touches: Sequence[Touch] = ()

    def __post_init__(self) -> None:
        vars(self).update(touches=tuple(self.touches))
        if not all(isinstance(each, Touch) for each in self.touches):
            raise LimbworkError("touches must be a list of limbwork.kinetics.Touch")
        as_finite(option("floor_height"), self.floor_height or 0.0)
        if not 0 < self.friction <= 100:
            raise LimbworkError(f"{option('friction')} must be above 0, up to 100")
        if not 0 <= (self.belt_speed or 0) <= _FASTEST_BELT:
            problem = f"{option('belt_speed')} is {self.belt_speed:g}"
            raise LimbworkError(f"{problem}; give it in m/s, from 0 to {_FASTEST_BELT:g}")


class Patches(NamedTuple):
    """The points that may bear load, patch by patch: each foot's, then each other touch's.

    Attributes:
        bodies: That take the patches' loads.
        others: The touches of those that are no feet.
        starts: (patches,) the first point of each.
        owners: (points,) the patch of each.
        points: (points, 3) m in their bodies' frames.
        stiffness: (points,) how readily each takes load; it is 1 for each of a sole's four.
        grips: (points,).
    """

    bodies: list[str]
    others: list[Touch]
    starts: NDArray[np.intp]
    owners: NDArray[np.intp]
    points: Floats
    stiffness: Floats
    grips: NDArray[np.bool_]


@functools.lru_cache(maxsize=8)
def patches_of(model: Model, feet: Feet, touches: tuple[Touch, ...]) -> Patches:
    """The soles and the touches, checked against a model."""
    soles: dict[int, list[Floats]] = {}
    masses, others, rows = {body.name: body.mass for body in model.bodies}, [], []
    for touch in touches:
        body, points = _placed(model, touch, _PATCH * feet.each[0].length)
        if (foot := feet.index_of(body)) is None:
            # A hand gives way sooner than a foot does, and a seat later.
            ratio = masses[body] / (masses[feet.each[0].body] or 1)
            rows.append((body, points, np.clip(ratio, _SOFTEST, _STIFFEST), touch.grips))
            others.append(touch)
        elif touch.grips or touch.height is not None:
            problem = f"'{touch.name}' is on a foot, which can't grip and rests on the floor"
            raise LimbworkError(f"{problem}; see {option('floor_height')}")
        elif touch.points or touch.name != body:
            soles.setdefault(foot, []).append(_moved(model, points, body, feet.each[foot].body))
    own = [(x.body, np.vstack(soles.get(i, [x.sole])), 1.0, False) for i, x in enumerate(feet.each)]
    bodies, patches, stiffness, grips = zip(*own, *rows, strict=True)
    counts = np.array([len(each) for each in patches])
    if counts.sum() > _MOST_POINTS:
        raise LimbworkError(f"more than the limit of {_MOST_POINTS} contact points; give corners")
    owners = np.repeat(np.arange(len(counts)), counts)
    each = np.vstack(patches), (4 * np.array(stiffness) / counts)[owners], np.array(grips)[owners]
    return Patches([*bodies], others, np.cumsum(counts) - counts, owners, *each)


def check_surroundings(
    model: Model, feet: Sequence[str], surroundings: Surroundings, predicts: bool
) -> None:
    """Refuse touches that the model lacks, and what would do nothing unless it ``predicts``."""
    if not predicts and replace(surroundings, belt_speed=None) != Surroundings():
        remedy = f"give {option('loads', 'predict')} or {option('fill_steps')}"
        raise LimbworkError(f"the floor, friction and contacts serve predicted loads; {remedy}")
    if surroundings.touches and (found := find_feet(model, feet)):
        patches_of(model, found, tuple(surroundings.touches))


def _placed(model: Model, touch: Touch, spread: float) -> tuple[str, Floats]:
    """The body of a touch, and its points in that body's frame."""
    name: str | None = touch.name
    points, bodies = np.reshape(touch.points, (-1, 3)), {x.name: x for x in model.bodies}
    if name in bodies and not len(points):
        up = up_direction(model.gravity) @ body_poses(model, model.default_q, name)[:3, :3]
        level = spread * np.linalg.svd(up[None])[2][1:]
        return touch.name, np.vstack([level, -level]) + bodies[touch.name].center_of_mass
    points = points if len(points) else np.zeros((1, 3))
    if name not in model.frame_names:
        if name not in model.marker_names:
            known = [*model.frame_names, *model.marker_names]
            raise LimbworkError(unknown_name("body, frame or marker for a contact", name, known))
        marker = model.markers[model.marker_names.index(touch.name)]
        name, points = marker.frame, points + np.asarray(marker.position)
    body = name if name in bodies else next((x.body for x in model.frames if x.name == name), None)
    if name is None or body is None:
        raise LimbworkError(f"the contact '{touch.name}' is fixed in the world; name a moving one")
    return body, _moved(model, points, name, body)


def _moved(model: Model, points: Floats, source: str, target: str) -> Floats:
    """Points of one frame in another, in the default pose."""
    here, there = body_poses(model, model.default_q, [source, target])
    return np.asarray((points @ here[:3, :3].T + here[:3, 3] - there[:3, 3]) @ there[:3, :3])
