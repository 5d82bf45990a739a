"""Which of a model's bodies are feet, from its default pose alone."""

import functools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from limbwork._core import AXES, Floats, mirrored_names, nearest_axis, up_direction
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.model import Model

# In lengths of the leg from hip to ankle, after Drillis and Contini (1966).
_FOOT_LENGTH, _HEEL_BEHIND, _ANKLE_HEIGHT = 0.31, 0.075, 0.08
# Where a sole bears weight, in its length from the back and across: heel, toes, the ball's sides.
_SOLE = np.array([[0.1, 0.0], [0.88, 0.0], [0.7, 0.1], [0.7, -0.1]])
_IN_THE_FOOT = 0.15  # of the leg's height above its lowest joint
_POINT_FOOT = 0.05  # of the leg: with no ankle and its mass so near, a foot is one point
_NAMED_FOOT = re.compile("foot|calc", re.IGNORECASE)
_NEAR_AN_AXIS = np.cos(np.radians(30))
_MASSLESS = 1e-6  # kg


@dataclass(frozen=True, eq=False)
class Foot:
    """One foot.

    Attributes:
        body: The body that its ground reaction acts on, such as ``calcn_r``.
        side: "left" or "right".
        bodies: All that lie below the ankle.
        leg: The bodies from the hip down to ``body``.
        sole: (4, 3) m in the body's frame: the heel, the toes, and each side of the ball.
            At a point foot, all four are its origin.
        length: Metres, in proportion to the leg.
    """

    body: str
    side: str
    bodies: frozenset[str]
    leg: tuple[str, ...]
    sole: Floats
    length: float


@dataclass(frozen=True, eq=False)
class Feet:
    """A model's feet, left before right, and what carries them.

    Attributes:
        each: The feet.
        pelvis: The body that the legs hang from.
        axes: (3, 3) its forward, up and right as columns, in its own frame.
        travel: (3, 3) projects onto the directions in which it can move; a planar model has two.
    """

    each: tuple[Foot, ...]
    pelvis: str
    axes: Floats
    travel: Floats

    def index_of(self, body: str) -> int | None:
        """Which foot a body is part of, if any."""
        return next((i for i, foot in enumerate(self.each) if body in foot.bodies), None)


def find_feet(model: Model, names: Sequence[str] = ()) -> Feet | None:
    """The feet of a model that stands in its default pose; None if it has none.

    A foot ends a limb that reaches lowest and has a knee. Of the bodies below the ankle, the
    heaviest takes the load.

    Args:
        names: The bodies that are its feet, where that would not find them.
    """
    return _feet(model, (names,) if isinstance(names, str) else tuple(names))


@functools.lru_cache(maxsize=8)
def _feet(model: Model, names: tuple[str, ...]) -> Feet | None:
    for name in (name for name in names if name not in model.body_names):
        raise LimbworkError(unknown_name("body for a foot", name, model.body_names))
    figure = _Figure(model)
    bodies = list(dict.fromkeys(names)) or figure.lowest_feet()
    if not bodies or not figure.up.any():
        return None
    chains = [figure.chain(body) for body in bodies]
    shared = sum(len(set(level)) == 1 for level in zip(*chains, strict=False))
    trunk = shared if len(chains) > 1 else figure.first_with_mass(chains[0]) + 1
    legs = [chain[trunk:] for chain in chains]
    if not trunk or not all(figure.leg_length(leg) > 0 for leg in legs):
        if names:
            problem = f"{', '.join(names)} must each end a leg of its own, below one trunk"
            raise LimbworkError(f"{problem}; correct {option('feet')}")
        return None
    pelvis, forward = chains[0][trunk - 1], figure.forward(legs)
    axes = np.column_stack([forward, figure.up, np.cross(forward, figure.up)])
    middle = np.mean([figure.joints[x[0]] for x in (legs if legs[1:] else [[pelvis]])], axis=0)
    each = sorted((figure.foot(leg, axes, middle) for leg in legs), key=lambda foot: foot.side)
    return Feet(tuple(each), pelvis, figure.poses[pelvis][:3, :3].T @ axes, _travel(model, pelvis))


def _travel(model: Model, pelvis: str) -> Floats:
    free = model.reduced()
    linear, angular = np.vsplit(body_jacobians(free, free.default_q, pelvis), 2)
    slides = linear[:, np.abs(angular).max(axis=0) < 1e-9]
    return np.asarray(slides @ np.linalg.pinv(slides, 1e-6))


class _Figure:
    """The model in its default pose."""

    def __init__(self, model: Model) -> None:
        self.up, self.bodies = up_direction(model.gravity), {x.name: x for x in model.bodies}
        self.poses = dict(zip(model.body_names, body_poses(model, model.default_q), strict=True))
        self.joints = {
            name: (pose @ np.linalg.pinv(np.asarray(self.bodies[name].offset)))[:3, 3]
            for name, pose in self.poses.items()
        }

    def chain(self, body: str) -> list[str]:
        """From the root down to a body."""
        chain = [body]
        while (parent := self.bodies[chain[-1]].parent) is not None:
            chain.append(parent)
        return chain[::-1]

    def first_with_mass(self, chain: list[str]) -> int:
        return next((i for i, x in enumerate(chain) if self.bodies[x].mass > _MASSLESS), 0)

    def heights(self, chain: list[str]) -> Floats:
        """Of each joint: 0 for the lowest, and 1 for the highest."""
        heights = np.array([self.joints[name] @ self.up for name in chain])
        return np.asarray((heights - heights.min()) / max(np.ptp(heights), 1e-9))

    def ankle(self, leg: list[str]) -> str:
        return leg[int(np.argmax(self.heights(leg) <= _IN_THE_FOOT))]

    def leg_length(self, leg: list[str]) -> float:
        way = [self.joints[name] for name in leg[: leg.index(self.ankle(leg)) + 1]] if leg else []
        return float(np.linalg.norm(np.diff(way, axis=0), axis=1).sum()) if way[1:] else 0.0

    def below(self, ankle: str) -> list[str]:
        return [name for name in self.bodies if ankle in self.chain(name)]

    def reach(self, ankle: str) -> Floats:
        """From the ankle to the centre of the foot's mass."""
        parts = [self.bodies[name] for name in self.below(ankle)]
        centres = [self.poses[x.name][:3] @ np.append(x.center_of_mass, 1) for x in parts]
        centre = np.average(centres, axis=0, weights=[x.mass + _MASSLESS for x in parts])
        return np.asarray(centre - self.joints[ankle])

    def lowest_feet(self) -> list[str]:
        parents, feet = {body.parent for body in self.bodies.values()}, []
        lowest = min((joint @ self.up for joint in self.joints.values()), default=0.0)
        for leaf in (name for name in self.bodies if name not in parents):
            chain = self.chain(leaf)
            limb = chain[self.first_with_mass(chain) :]
            heights, ankle = self.heights(limb), self.ankle(limb)
            drop = self.joints[limb[0]] @ self.up - lowest
            low = self.joints[ankle] @ self.up - lowest < 2 * _IN_THE_FOOT * drop
            if not low or not (np.abs(heights - 0.5) < 0.25).any():
                continue
            foot, reach = (
                max(self.below(ankle), key=lambda x: self.bodies[x].mass),
                self.reach(ankle),
            )
            # A hand hangs from its wrist, where a foot points ahead.
            if _NAMED_FOOT.search(foot) or abs(reach @ self.up) < 0.9 * np.linalg.norm(reach):
                feet.append(foot)
        return list(dict.fromkeys(feet))

    def forward(self, legs: list[list[str]]) -> Floats:
        """Across the line between feet whose names tell their sides, or else along the feet."""
        ahead = np.sum([self.reach(self.ankle(leg)) for leg in legs], axis=0)
        for left, right in mirrored_names([leg[-1] for leg in legs]).values():
            ahead = np.cross(self.up, self.joints[right] - self.joints[left])
        ahead -= (ahead @ self.up) * self.up
        if not ahead.any():
            ahead = np.cross(self.up, np.roll(self.up, 1))
        ahead /= np.linalg.norm(ahead)
        return AXES.get(nearest_axis(ahead, _NEAR_AN_AXIS) or "", ahead)

    def foot(self, leg: list[str], axes: Floats, middle: Floats) -> Foot:
        ankle, size, pose = self.ankle(leg), self.leg_length(leg), self.poses[leg[-1]]
        along, across = _FOOT_LENGTH * _SOLE.T
        local = np.column_stack([along - _HEEL_BEHIND, np.full(4, -_ANKLE_HEIGHT), across])
        sole = (self.joints[ankle] + size * local @ axes.T - pose[:3, 3]) @ pose[:3, :3]
        side = "right" if (self.joints[ankle] - middle) @ axes[:, 2] > 0 else "left"
        below = frozenset(self.below(ankle))
        rigid = not any(self.bodies[name].motions for name in below)
        if rigid and np.linalg.norm(self.reach(ankle)) < _POINT_FOOT * size:
            sole = np.zeros((4, 3))
        return Foot(leg[-1], side, below, tuple(leg), sole, _FOOT_LENGTH * size)
