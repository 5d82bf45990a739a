"""A trial's root residual as a function of its path and masses, and what a change costs."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from limbwork._core import Floats
from limbwork.dynamics import inverse_dynamics, mass_matrix
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.filters import differentiate
from limbwork.kinematics import body_jacobians, body_poses, speeds_from_rates
from limbwork.kinetics._forces import JointForces
from limbwork.kinetics._ground import Flags
from limbwork.kinetics._loads import BEARING
from limbwork.kinetics._root import Root
from limbwork.model import Model

_NUDGE, _GRAVITY = 1e-6, 9.81
# What a change costs, where moving the whole body costs 1. Lengths are in the body's height.
_HELD = 30.0  # a body that bears a load
_FOOT_TURN, _JOINT_TURN = 0.1, 0.07  # the lever of its turning, and of any joint's
_AT_A_LIMIT, _NEAR_A_LIMIT = 100.0, np.radians(3)  # a joint, times its usual cost


def measured_frames(forces: JointForces) -> Flags:
    """(frames,) those in which a floating root's residual is known."""
    return np.asarray(
        np.isfinite(np.array([forces.residual_force, forces.residual_moment])).all(axis=0)
    )


class Balance:
    """The equations of the root, in the frames where every load is known.

    Attributes:
        known: (frames,) those frames.
        free: The columns of q that may change: the root's and the legs', unless they follow
            another or the motion holds them still.
        trunk: The body whose centre of mass may shift.
        across: (3, 2) in its frame, the directions that are level on average.
    """

    def __init__(self, forces: JointForces, root: Root, up: Floats, trunk: str | None) -> None:
        assert forces._applied and forces._sampled is not None
        self.forces, self.rows = forces, root.slides + root.turns
        self.model, self.times, self.q = (
            getattr(forces.trajectory, x) for x in ("model", "times", "q")
        )
        self.known = measured_frames(forces)
        self._loads = forces._applied.as_loads(np.nan_to_num(forces._sampled))
        whole = np.isfinite(self.q).all(axis=1, keepdims=True)
        self._q = np.where(whole, self.q, self.q[self.known][0])  # with no gaps, for the costs
        self._quaternions = np.reshape(
            [i for i, x in enumerate(self.model.coordinates) if x.kind == "quaternion"], (-1, 4)
        ).astype(int)

        feet = [foot.body for foot in forces.footwork.feet.each] if forces.footwork else []
        self._held = list(dict.fromkeys([*feet, *(each.body for each in self._loads)]))
        self._leaders = np.isin(self.model.coordinate_names, self.model.reduced().coordinate_names)
        chains = {x.name: [*_chain(self.model, x.name)] for x in self.model.bodies}
        of_root = _coordinates(self.model, chains[root.body])
        carrying = [x for name in self._held for x in chains.get(name, ())]
        moves = np.ptp(self._q, axis=0) > _NUDGE
        self.free = np.flatnonzero(
            self._leaders & (of_root | _coordinates(self.model, carrying) & moves)
        )
        self.at_root = of_root
        self.trunk = _trunk(self.model, [x for x in chains if root.body in chains[x]], trunk)
        upright = up @ body_poses(self.model, self.q[self.known], self.trunk)[:, :3, :3].mean(
            axis=0
        )
        self.across = np.linalg.svd(upright[None])[2][1:].T

    def moved(self, change: Floats) -> Floats:
        """(frames, coordinates) after a (frames, free) change. Coupled coordinates go along."""
        before = self._q[:, self._leaders]
        after = before.copy()
        after[:, self._leaders.cumsum()[self.free] - 1] += change
        return self._unit(self.q + self.model.expand(after) - self.model.expand(before))

    def scale(self, factor: float) -> None:
        """Take the model with all its masses and inertias times a factor."""
        bodies = (
            replace(x, mass=factor * x.mass, inertia=factor * np.asarray(x.inertia))
            for x in self.model.bodies
        )
        self.model = replace(self.model, bodies=tuple(bodies))

    def shifted(self, shift: Floats) -> Model:
        """The model with the trunk's centre of mass moved by (2,) m `across`."""
        bodies = (
            replace(x, center_of_mass=x.center_of_mass + self.across @ shift)
            if x.name == self.trunk
            else x
            for x in self.model.bodies
        )
        return replace(self.model, bodies=tuple(bodies))

    def residual(self, model: Model, q: Floats) -> Floats:
        """(frames, rows) N and N·m, as plain inverse dynamics gives them; 0 where not `known`."""
        return self._at(model, *differentiate(self.times, q))

    def slopes(self) -> Floats:
        """(frames, rows, 3, free): of `residual`, by each coordinate and its two derivatives."""
        state = differentiate(self.times, self.q)
        base, found = self._at(self.model, *state), []
        for order in range(3):
            for direction in self._directions():
                nudged = [x + _NUDGE * direction if i == order else x for i, x in enumerate(state)]
                found.append((self._at(self.model, *nudged) - base) / _NUDGE)
        return np.reshape(found, (3, len(self.free), *base.shape)).transpose(2, 3, 0, 1)

    def metric(self, height: float) -> Floats:
        """(frames, free, free) m²: the mean square of how far a change moves the body's mass.

        Under that metric alone, the least change moves the body as a whole. Loaded bodies and
        joints count besides, so that the legs follow, and a straight knee needn't bend far.
        """
        model, q, still = self.model, self._q, np.zeros(self.q.shape[1])
        speeds = np.stack([speeds_from_rates(model, q, x, still)[0] for x in self._directions()], 2)
        metric = speeds.swapaxes(1, 2) @ mass_matrix(model, q) @ speeds / model.total_mass
        levers = np.repeat([1, _FOOT_TURN * height], 3)[:, None]
        held = levers * body_jacobians(model, q, self._held) @ speeds[:, None]
        held = (held * np.sqrt(_HELD * self.bearing())[..., None, None]).reshape(
            len(q), -1, len(self.free)
        )
        metric += held.swapaxes(1, 2) @ held
        for column, i in enumerate(self.free):
            each, cost = model.coordinates[i], (_JOINT_TURN * height) ** 2
            if each.clamped and not self.at_root[i]:
                room = np.minimum(q[:, i] - each.lower, each.upper - q[:, i]).clip(0)
                cost *= 1 + _AT_A_LIMIT * np.exp(-((room / _NEAR_A_LIMIT) ** 2))
            slides = each.kind == "translational"
            metric[:, column, column] += float(not self.at_root[i]) if slides else cost
        return np.asarray(metric)

    def bearing(self) -> Floats:
        """(frames, held bodies) from 0 in the air to 1 under a load, or in an unmeasured step."""
        shares, weight = np.zeros((len(self.q), len(self._held))), self.model.total_mass * _GRAVITY
        for load in self._loads:
            size = np.linalg.norm(load.force, axis=1)
            shares[:, self._held.index(load.body)] += size / (BEARING * weight)
        if reactions := self.forces.reactions:
            shares[:, : reactions.unmeasured.shape[1]] += reactions.unmeasured
        return shares.clip(max=1)

    def _directions(self) -> Iterator[Floats]:
        """(frames, coordinates) how q changes with each free one."""
        leaders = self._q[:, self._leaders]
        base = self.model.expand(leaders)
        for column in self._leaders.cumsum()[self.free] - 1:
            nudge = _NUDGE * (np.arange(leaders.shape[1]) == column)
            yield (self.model.expand(leaders + nudge) - base) / _NUDGE

    def _unit(self, q: Floats) -> Floats:
        if self._quaternions.size:
            q = q.copy()
            q[:, self._quaternions] /= np.linalg.norm(q[:, self._quaternions], axis=2)[..., None]
        return q

    def _at(self, model: Model, q: Floats, dq: Floats, ddq: Floats) -> Floats:
        tau = inverse_dynamics(
            model, self._unit(q), *speeds_from_rates(model, q, dq, ddq), self._loads
        )
        return np.where(self.known[:, None], tau[:, self.rows], 0.0)


def _chain(model: Model, body: str | None) -> Iterator[str]:
    """From a body up to the world."""
    while body is not None:
        yield body
        body = model.bodies[model.body_names.index(body)].parent


def _coordinates(model: Model, bodies: list[str]) -> Flags:
    """(coordinates,) whether each moves one of these bodies against its parent."""
    motions = (each for body in model.bodies if body.name in bodies for each in body.motions)
    return np.isin(model.coordinate_names, [name for x in motions for name in x.coordinates])


def _trunk(model: Model, carried: list[str], named: str | None) -> str:
    masses = {x.name: x.mass for x in model.bodies if x.name in carried and x.mass}
    if named and named not in masses:
        problem = unknown_name("body with a mass", named, masses)
        raise LimbworkError(f"{option('trunk')}: {problem}")
    return named or max(masses, key=masses.__getitem__)
