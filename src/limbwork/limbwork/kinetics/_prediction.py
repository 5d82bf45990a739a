"""Sharing what a motion needs from outside among the points that touch something, frame by frame.

As in Fluit et al. (2014), a point can push only where it is low and still. Here its stiffness fades
with its height and its speed, so that load passes smoothly from foot to foot. A leg pushes most
readily towards a pivot above the centre of mass (Maus et al. 2010), which settles how two feet
push against each other. Lengths are in feet, and speeds in those of a pendulum of that length.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, up_direction
from limbwork.dynamics import share_wrench, wrench_effects
from limbwork.errors import LimbworkError, option
from limbwork.feet import Feet, Floor
from limbwork.kinematics import body_jacobians, body_poses, center_of_mass
from limbwork.kinetics._root import floating_root
from limbwork.kinetics._surroundings import Surroundings, patches_of
from limbwork.model import Model

_TALL = 3.6  # the height of the centre of mass
_PIVOT = 1.5  # above it
_OUT_OF_REACH = 0.3  # above the floor, where a sole bears nothing
_ROLL = 0.08  # by which a point is higher than its sole's lowest, and e times softer
_SHARPNESS = 6  # the power with which stiffness falls to 0, at a speed of 1
_HURRY = 0.4  # of the body's squared speed, by which that grows, as filters blur a quick landing
_SHEAR = 0.15  # the root of a point's stiffness across its push
_LEANING = 0.6  # of the friction; further than that, no push leans of itself
# How far the need may be off, against one point's force: upwards, level, in twist and in tilt.
# At rest only the model's centre of mass is in doubt; accelerations grow unsure with vigour.
_AT_REST, _WITH_VIGOUR = np.array([(0.001, 0.003, 0.003, 0.02), (0.02, 0.25, 0.06, 0.25)])
_FRAMES_AT_ONCE = 2048
_SLIDING = 0.4  # the mean speed of what bears the load
_UNEXPLAINED = 0.25, 0.12  # of `Shared.lack`


class Pose(NamedTuple):
    """What prediction takes from each frame of a motion, in the world's axes.

    Attributes:
        points, velocities: (frames, points, 3) m and m/s.
        centre, travel: (frames, 3) the centre of mass, and the root's velocity.
        pivots: (frames, feet, 3) m from the centre of mass to what each leg pushes towards.
        effects: (frames, root dofs, 6) the root's forces for a wrench about the centre of mass.
        need: (frames, root dofs) those that the motion needs.
    """

    points: Floats
    velocities: Floats
    centre: Floats
    travel: Floats
    pivots: Floats
    effects: Floats
    need: Floats


class Ground(NamedTuple):
    """The floor, the (frames, feet, 3) m/s of its belts, and each other touch's height or inf."""

    floor: Floor
    belts: Floats
    heights: Floats


class Shared(NamedTuple):
    """Each patch's load, and what is doubtful.

    Attributes:
        wrenches: (frames, patches, 6) force, and moment about the world's origin.
        places: (frames, patches, 3) m: each patch's middle, on its surface.
        lack: (frames, 2) the force and the moment that are not explained, in the weight (or the
            needed force if that is more), and in that times the centre of mass's usual height.
        sliding: (frames,) what bears the load moves over its ground.
    """

    wrenches: Floats
    places: Floats
    lack: Floats
    sliding: NDArray[np.bool_]

    @property
    def unexplained(self) -> NDArray[np.bool_]:
        """(frames,) more lacks than the noise of a recorded motion accounts for."""
        return np.asarray((self.lack > _UNEXPLAINED).any(axis=1))


class Predictor:
    """The one solver, for a file and for a stream."""

    def __init__(self, model: Model, feet: Feet | None, surroundings: Surroundings) -> None:
        self.gravity = float(np.linalg.norm(model.gravity))
        self.weight, root = model.total_mass * self.gravity, floating_root(model)
        if root is None:
            problem = "loads can't be predicted for a model that is fixed to the world"
            raise LimbworkError(f"{problem}; free its root, as {option('floating_base')} does")
        if not feet or not self.weight:
            problem = "no feet were found in the model's default pose, or it has no weight"
            raise LimbworkError(f"{problem}; name their bodies with {option('feet')}")
        self.model, self.feet, self.surroundings = model, feet, surroundings
        self.patches = patches_of(model, feet, tuple(surroundings.touches))
        self.up = up_direction(model.gravity)
        self.length = float(np.mean([each.length for each in feet.each]))
        self.on_feet = self.patches.owners < len(feet.each)
        self.root_dofs = root.slides + root.turns
        self._bodies = [*self.patches.bodies, root.body]
        self._upright = np.outer(self.up, self.up)
        self.level = np.eye(3) - self._upright

    def pose(self, q: Floats, qd: Floats, tau: Floats) -> Pose:
        """For (frames, dofs) ``tau``: the joint forces under all loads that are known."""
        chunks = [self._pose(q[x], qd[x], tau[x]) for x in _chunks(len(q))]
        return Pose(*map(np.concatenate, zip(*chunks, strict=True))) if chunks[1:] else chunks[0]

    def _pose(self, q: Floats, qd: Floats, tau: Floats) -> Pose:
        model, owners, legs = self.model, self.patches.owners, len(self.feet.each)
        poses = body_poses(model, q, self._bodies)
        jacobians, centre = body_jacobians(model, q, self._bodies), center_of_mass(model, q)
        twists = (jacobians @ qd[:, None, :, None])[..., 0]
        arms = np.einsum("fpij,pj->fpi", poses[:, owners, :3, :3], self.patches.points)
        velocities = twists[:, owners, :3] + cross(twists[:, owners, 3:], arms)
        effects = jacobians[:, -1].take(self.root_dofs, axis=2).swapaxes(1, 2)
        effects[..., :3] += cross(effects[..., 3:], (centre - poses[:, -1, :3, 3])[:, None])
        pivots = np.broadcast_to(_PIVOT * self.length * self.up, (len(q), legs, 3))
        if legs > 2:  # fore and hind legs each push towards their own hips
            hips = body_poses(model, q, [each.leg[0] for each in self.feet.each])[..., :3, 3]
            pivots = pivots + (hips - hips.mean(axis=1, keepdims=True)) @ self.level
        points, need = poses[..., :3, 3][:, owners] + arms, tau[:, self.root_dofs]
        return Pose(points, velocities, centre, twists[:, -1, :3], pivots, effects, need)

    def share(
        self, pose: Pose, ground: Ground, *, free: Floats | None = None, doubt: Floats | float = 1.0
    ) -> Shared:
        """The loads. They are NaN in a frame whose pose or need is.

        Args:
            free: (frames, feet) 0 for a foot whose load is known, and in the need already; else 1.
            doubt: (frames,) a factor on how far the need may be off.
        """
        frames, chunks = len(pose.need), []
        doubt = np.broadcast_to(doubt, frames)
        free = np.ones((frames, len(self.feet.each))) if free is None else free
        for x in _chunks(frames):
            part, below = Pose(*(each[x] for each in pose)), ground._replace(belts=ground.belts[x])
            chunks.append(self._share(part, below, free[x], doubt[x]))
        return Shared(*map(np.concatenate, zip(*chunks, strict=True))) if chunks[1:] else chunks[0]

    def _share(self, pose: Pose, ground: Ground, free: Floats, doubt: Floats) -> Shared:
        patches, legs = self.patches, len(self.feet.each)
        hurry = _square(pose.travel - ground.belts.mean(axis=1)) / (self.gravity * self.length)
        places, closeness, speeds = self._touching(pose, ground, hurry)
        closeness[:, self.on_feet] *= free[:, patches.owners[self.on_feet]]
        levers = places - pose.centre[:, None]
        leaning = np.zeros(levers.shape)
        towards = pose.pivots[:, patches.owners[self.on_feet]] - levers[:, self.on_feet]
        leaning[:, self.on_feet] = towards @ self.level
        leaning[:, self.on_feet] /= np.maximum(towards @ self.up, self.length)[..., None]
        # With a seat or the hands to lean on, the legs no longer carry the body by themselves.
        leaning *= 1 - closeness[:, ~self.on_feet].max(axis=1, initial=0)[:, None, None]
        friction, lean = self.surroundings.friction, np.sqrt(_square(leaning))
        leaning *= np.minimum(1, _LEANING * friction / np.maximum(lean, 1e-12))[..., None]
        # A narrower cone about the leaning push lies inside the true one.
        cones = (friction - np.minimum(lean, _LEANING * friction)) / _SHEAR
        shear = np.where(patches.grips, 1.0, _SHEAR)[:, None, None]
        pushes = shear * self.level + self._upright + leaning[..., None] * self.up
        pushes *= np.sqrt(closeness * patches.stiffness)[..., None, None]
        effects = wrench_effects(levers, pushes)

        need, unseen = self.needed(pose)
        vigour = _square(need[:, :3] - self.up) + hurry / _TALL
        scales = self._scales(np.sqrt(vigour) * doubt)
        if unseen is not None:
            scales = scales @ (np.eye(6) - unseen)
        known = np.isfinite(need.sum(axis=1) + effects.sum(axis=(1, 2, 3)))
        shares = np.full(levers.shape, np.nan)
        shares[known] = share_wrench(
            np.where(patches.grips, np.inf, cones[known]),
            self.up,
            scales[known, None] @ effects[known],
            (scales @ need[..., None])[known, :, 0],
            exactly=False,
        )[0]
        each = np.einsum("fpij,fpj->fpi", effects, shares)
        wrenches = np.add.reduceat(each, patches.starts, axis=1)
        lack = need - wrenches.sum(axis=1)
        if unseen is not None:
            lack -= (unseen @ lack[..., None])[..., 0]
        sizes = np.sqrt(_square(lack.reshape(-1, 2, 3))) / (1, _TALL * self.length)
        sizes /= np.maximum(np.sqrt(_square(need[:, :3])), 1)[:, None]
        wrenches[..., 3:] += cross(pose.centre[:, None], wrenches[..., :3])
        middles = np.add.reduceat(places, patches.starts, axis=1)
        middles /= np.bincount(patches.owners, minlength=legs)[:, None]
        borne = each[..., :3] @ self.up
        sliding = (borne * speeds).sum(axis=1) > _SLIDING * np.maximum(borne.sum(axis=1), 1)
        return Shared(self.weight * wrenches, middles, sizes, sliding)

    def _touching(self, pose: Pose, ground: Ground, hurry: Floats) -> tuple[Floats, Floats, Floats]:
        """Each point's place on its surface, how surely it touches, from 0 to 1, and its speed."""
        owners, feet, legs = self.patches.owners, self.on_feet, len(self.feet.each)
        heights = ground.floor.heights(pose.points, self.up)
        heights[:, ~feet] = pose.points[:, ~feet] @ self.up
        lowest = np.minimum.reduceat(heights, self.patches.starts, axis=1)
        above = lowest - np.append(np.zeros(legs), ground.heights)
        roll = heights - lowest[:, owners]
        # A foot far under the floor stands on a lower step.
        surface = np.where(above > -_OUT_OF_REACH * self.length, above, 0.0)
        places = pose.points - np.where(feet, roll + surface[:, owners], 0.0)[..., None] * self.up
        velocities = pose.velocities.copy()
        velocities[:, feet] -= ground.belts[:, owners[feet]]
        pace = self.gravity * self.length * (1 + _HURRY * hurry)
        speeds = np.sqrt(_square(velocities) / pace[:, None])
        near = np.clip(1 - above / (_OUT_OF_REACH * self.length), 0, 1)
        closeness = np.maximum(1 - speeds, 0) ** _SHARPNESS * near[:, owners] ** 2
        closeness[:, feet] *= np.exp(-roll[:, feet] / (_ROLL * self.length))
        return places, closeness, speeds

    def needed(self, pose: Pose) -> tuple[Floats, Floats | None]:
        """(frames, 6) in weights, and for a planar root what projects on the rest of a wrench."""
        effects, dofs = np.nan_to_num(pose.effects), len(self.root_dofs)
        gram = effects @ effects.swapaxes(1, 2) + 1e-12 * np.eye(dofs)  # at a gimbal lock too
        given = pose.need[..., None] / self.weight
        given = np.concatenate([given, effects], axis=2) if dofs < 6 else given
        solved = effects.swapaxes(1, 2) @ np.linalg.solve(gram, given)
        return solved[..., 0], np.eye(6) - solved[..., 1:] if dofs < 6 else None

    def _scales(self, vigour: Floats) -> Floats:
        """(frames, 6, 6): a wrench in units of how far the need may be off."""
        scales, doubts = np.zeros((len(vigour), 6, 6)), np.outer(vigour, _WITH_VIGOUR)
        upwards, level, twist, tilt = np.hypot(_AT_REST, doubts).T[..., None, None]
        scales[:, :3, :3] = self._upright / upwards + self.level / level
        scales[:, 3:, 3:] = (self._upright / twist + self.level / tilt) / (_TALL * self.length)
        return scales


def cross(a: Floats, b: Floats) -> Floats:
    """As `numpy.cross`, which takes four times as long on one frame."""
    ahead, behind = (1, 2, 0), (2, 0, 1)
    return a.take(ahead, -1) * b.take(behind, -1) - a.take(behind, -1) * b.take(ahead, -1)


def _square(vectors: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", vectors, vectors))


def _chunks(frames: int) -> list[slice]:
    return [slice(x, x + _FRAMES_AT_ONCE) for x in range(0, frames, _FRAMES_AT_ONCE)]
