"""Gravity compensation for a model that nothing holds but its contacts."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, warn
from limbwork.dynamics._contacts import Contact, Support, support_of
from limbwork.dynamics._sharing import share_wrench, wrench_effects
from limbwork.errors import LimbworkError
from limbwork.kinematics import (
    as_rows,
    body_jacobians,
    body_poses,
    center_of_mass,
    center_of_mass_jacobian,
)
from limbwork.model import BALL, FREE, Body, Model, Motion, free_joint

_BALANCED = 1e-6  # of the weight, and of its moment at the longest lever
_SHORT_LEVERS = 0.03  # with levers scaled by this, nearly all that lacks is a moment
_PROBLEMS = {
    "tips": "it tips over, as a contact would have to pull. Move the centre of mass by {:.3g} m "
    "towards the contacts, or add one",
    "slips": "the contacts slip, as the ground is too steep for their friction. Check the base's "
    "orientation, and each contact's friction and normal",
    "pulls": "every contact would have to pull, as none faces the ground. Check the base's "
    "orientation (x, y, z, w), and each contact's points and normal",
}


@dataclass(frozen=True, eq=False)
class Stance:
    """What holds a model still on its contacts. Where nothing can, the forces are NaN.

    Attributes:
        tau: (..., dofs) N·m and N. At a floating base it is 0.
        forces, torques: (..., contacts, 3) N and N·m that the surroundings exert on each contact's
            body, in the world's axes and about the body's origin.
        centers_of_pressure: (..., contacts, 3) m in the body's frame; NaN at a contact that is
            fixed or bears no load.
        balance: (...) "holds", or why not: "tips", "slips", "pulls", or "unknown" for a NaN pose.
        overhang: (...) m. Where it tips, how far the centre of mass would have to move; else 0.
    """

    tau: Floats
    forces: Floats
    torques: Floats
    centers_of_pressure: Floats
    balance: NDArray[np.str_]
    overhang: Floats

    @property
    def holds(self) -> NDArray[np.bool_]:
        """(...) whether the contacts can hold the model."""
        return self.balance == "holds"

    @property
    def problem(self) -> str:
        """Why they can't, in the first state in which that is so; or else ""."""
        balance = np.ravel(self.balance).tolist()
        failing = [i for i, each in enumerate(balance) if each in _PROBLEMS]
        if not failing:
            return ""
        first = failing[0]
        where = f" in {len(failing)} of {len(balance)} states. In state {first}"
        cause = _PROBLEMS[balance[first]].format(np.ravel(self.overhang)[first])
        return f"the contacts can't hold the model{where * (len(balance) > 1)}: {cause}"


def gravity_compensation(
    model: Model,
    q: ArrayLike,
    contacts: Contact | Sequence[Contact],
    *,
    base_orientation: ArrayLike = (0.0, 0.0, 0.0, 1.0),
) -> Stance:
    """The joint forces and contact wrenches that hold a model still on its contacts alone.

    They carry its whole weight, whether or not its base floats. Of all the ways to share that, the
    one with the least sum of squared forces at their points is taken, as equal springs would. If
    there is none, the result says why, and so does a "cannot-stand" warning.

    Args:
        q: (..., coordinates).
        base_orientation: (..., 4) quaternion x, y, z, w that takes a fixed-base model's axes to
            the world's, as an IMU on its root link gives it.
    """
    support = support_of(model, contacts)
    arguments = ("q", q, len(model.coordinates)), ("base_orientation", base_orientation, 4)
    shape, (q, quaternion) = as_rows(*arguments)
    _check_orientation(model, q, quaternion)
    # All is in the model's axes until the end: a row times `turn` goes from the world's to those.
    turn, pull = body_poses(_ball(), quaternion, "ball")[:, :3, :3], np.linalg.norm(model.gravity)
    up, weight = (-model.gravity / pull) @ turn, pull * model.total_mass
    poses = body_poses(model, q, support.bodies)[:, support.owners]
    arms = np.einsum("fpij,pj->fpi", poses[..., :3, :3], support.points)
    levers = poses[..., :3, 3] + arms - center_of_mass(model, q)[:, None]
    normals = np.einsum("fpij,pj->fpi", poses[..., :3, :3], support.body_normals)
    normals += support.world_normals @ turn

    reach = np.abs(levers).max(axis=(1, 2), initial=1e-12)
    levers /= reach[:, None, None]  # so that a fly is solved as well as a humanoid
    shares, lack = _share(support, levers, normals, up)
    balance, overhang = np.full(len(q), "holds", "U7"), np.zeros(len(q))
    if (failed := ~(lack.max(axis=1, initial=0) <= _BALANCED)).any():
        state = levers[failed], normals[failed], up[failed]
        balance[failed], overhang[failed] = _diagnose(support, *state)
        overhang[balance == "tips"] *= reach[balance == "tips"]
        shares[failed] = np.nan

    wrenches = weight * support.members @ np.concatenate([shares, np.cross(arms, shares)], axis=2)
    tau = weight * np.einsum("fi,fid->fd", up, center_of_mass_jacobian(model, q))
    tau -= np.einsum("fci,fcid->fd", wrenches, body_jacobians(model, q, support.bodies))
    forces, torques = (wrenches[..., i : i + 3] @ turn.swapaxes(1, 2) for i in (0, 3))
    parts = tau, forces, torques, _centers_of_pressure(support, shares, normals), balance, overhang
    stance = Stance(*(part.reshape(shape + part.shape[1:])[()] for part in parts))
    if failed.any() and stance.problem:
        warn("cannot-stand", stance.problem, causes=sorted(_PROBLEMS.keys() & balance.tolist()))
    return stance


def _share(support: Support, levers: Floats, normals: Floats, up: Floats) -> tuple[Floats, Floats]:
    """Each point's share of the weight, and the sizes of the six parts of what they lack."""
    effects, need = wrench_effects(levers, np.eye(3)), np.hstack([up, np.zeros(up.shape)])
    shares, lack = share_wrench(support.friction, normals, effects, need, exactly=True)
    return shares, np.abs(lack)


def _diagnose(
    support: Support, levers: Floats, normals: Floats, up: Floats
) -> tuple[NDArray[np.str_], Floats]:
    """The balance and the overhang, in the levers' unit, of states that the contacts can't hold."""
    unknown = ~np.isfinite(levers + normals).all(axis=(1, 2))
    tips = _share(support, np.zeros(levers.shape), normals, up)[1].max(axis=1) <= _BALANCED
    pulls = (np.einsum("fpi,fi->fp", normals, up) < -_BALANCED).all(axis=1)
    moment = _share(support, _SHORT_LEVERS * levers, normals, up)[1][:, 3:] / _SHORT_LEVERS
    balance = np.select([unknown, tips, pulls], ["unknown", "tips", "pulls"], "slips")
    return balance, np.where(balance == "tips", np.linalg.norm(moment, axis=1), 0.0)


def _centers_of_pressure(support: Support, shares: Floats, normals: Floats) -> Floats:
    presses = np.einsum("fpi,fpi->fp", shares, normals) * np.isfinite(support.friction)
    loads = support.members @ presses[..., None]
    moments = support.members @ (presses[..., None] * support.points)
    return moments / np.where(loads > _BALANCED, loads, np.nan)


def _check_orientation(model: Model, q: Floats, quaternion: Floats) -> None:
    if not quaternion.any(axis=1).all():
        raise LimbworkError("base_orientation is all zeros; give w = 1 for an upright base")
    if len(model.coordinates) == len(model.dof_names) or not quaternion[:, :3].any():
        return
    for root in model.tree.joints[model.tree.joints["parent"] == 0]:
        end = root["coordinate"] + root["dofs"]
        if root["kind"] in (BALL, FREE) and np.nan_to_num(q[:, end - 3 : end]).any():
            raise LimbworkError(
                "the base is turned twice, by base_orientation and by the quaternion of "
                f"'{model.coordinate_names[end - 3]}'; give one of them"
            )


@functools.cache
def _ball() -> Model:
    """A lone ball joint, whose pose is its quaternion's matrix."""
    coordinates = free_joint("base")[1][3:]
    motion = Motion("ball", tuple(each.name for each in coordinates))
    return Model((Body("ball", motions=(motion,)),), coordinates)
