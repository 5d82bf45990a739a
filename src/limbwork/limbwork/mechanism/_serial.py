"""What a mechanism presents at its joints, for a simulation that leaves its loops out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.dynamics import mass_matrix
from limbwork.errors import LimbworkError, listed
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.mechanism._from_model import find_loops
from limbwork.mechanism._mechanism import Mechanism
from limbwork.model import Closure, Model

_UNLOADED = 1e-9  # of a joint's largest load on a motor
_FREE = 1e-9  # of the largest singular value
_BATCH = 256  # poses; a whole robot's mass matrices are large


@dataclass(frozen=True, eq=False)
class SerialView:
    """A mechanism as its joints feel it: kg·m², N·m and rad/s; at a slide kg, N and m/s.

    A limit is infinite if no motor that bears on it has one. All is NaN out of reach.

    Attributes:
        rotor_inertia: (..., n, n) Jᵀ diag(armature) J.
        link_inertia: (..., n, n) of the cranks and rods that a serial model leaves out, and of any
            armature that the model gives to another joint than a motor.
        effort, speed: (..., n) the most that one joint can have while the others have none.
        effort_together, speed_together: (..., n) shares of those that all the joints can have at
            once, in any directions.
    """

    rotor_inertia: Floats
    link_inertia: Floats
    effort: Floats
    effort_together: Floats
    speed: Floats
    speed_together: Floats

    @property
    def inertia(self) -> Floats:
        """(..., n, n) what a serial model's mass matrix lacks. An armature is its diagonal."""
        return self.rotor_inertia + self.link_inertia


def serial_view(
    mechanism: Mechanism,
    q: ArrayLike,
    *,
    armature: ArrayLike | None = None,
    max_torque: ArrayLike | None = None,
    max_speed: ArrayLike | None = None,
) -> SerialView:
    """The inertia and the limits of the motors, as they come out at (..., n) joints.

    Args:
        armature, max_torque, max_speed: Of the motors, after their gears, in place of the file's:
            one number for all, or (n,).
    """
    model, motors = mechanism.model, mechanism.motors
    stated = {each.name: each.armature for each in model.coordinates} if model else {}
    rotors = _of_motors("armature", armature, [stated.get(x, 0.0) for x in motors], motors)
    torques = _of_motors("max_torque", max_torque, mechanism.max_torques, motors)
    speeds = _of_motors("max_speed", max_speed, mechanism.max_speeds, motors)
    q = as_floats("q", q, len(motors))
    ratios, links = mechanism.jacobian(q), np.full((*q.shape, len(motors)), np.nan)
    closes = np.isfinite(ratios).all(axis=(-2, -1))
    links[closes] = _link_inertia(mechanism, q[closes]) if mechanism._source else 0.0
    # Row i is what the motors need for a unit effort at joint i.
    needs = np.full(links.shape, np.nan)
    needs[closes] = mechanism.effort_to_motor(q[closes][:, None], np.eye(len(motors)))
    return SerialView(
        ratios.swapaxes(-1, -2) @ (rotors[:, None] * ratios),
        links,
        *_limits(needs.swapaxes(-1, -2), torques),
        *_limits(ratios, speeds),
    )


def _of_motors(
    name: str, given: ArrayLike | None, stated: ArrayLike, motors: Sequence[str]
) -> Floats:
    values = as_floats(name, stated if given is None else given)
    sound = (values >= 0) & np.isfinite(values) if name == "armature" else values > 0
    if values.shape not in ((), (1,), (len(motors),)) or not sound.all():
        raise LimbworkError(
            f"{name} must be one positive number, or one for each of {listed(motors)}, "
            f"not {values.tolist()}"
        )
    return np.broadcast_to(values, len(motors))


def _limits(loads: Floats, most: Floats) -> tuple[Floats, Floats]:
    """(..., joints) alone and together, from (..., motors, joints) loads for a unit of each."""
    loads = np.abs(loads)
    idle = loads <= _UNLOADED * loads.max(axis=-2, keepdims=True)
    shares = np.where(idle, 0.0, loads / most[:, None])
    with np.errstate(divide="ignore", invalid="ignore"):
        alone = 1 / shares.max(axis=-2)
        # Each joint gives way to the most overloaded of the motors that it bears on.
        overloads = np.where(shares == 0, 0.0, shares * alone[..., None, :]).sum(-1, keepdims=True)
        return alone, alone / np.where(shares == 0, 1.0, overloads).max(axis=-2)


def _link_inertia(mechanism: Mechanism, q: Floats) -> Floats:
    """(poses, n, n) for (poses, n) that close."""
    source, count = mechanism._source, len(mechanism.joints)
    linkage, joined = find_loops(source.model, source.drawn, source.joints, source.motors)
    moving = {*linkage.names(i for each in joined for i in each.variables), *mechanism.joints}
    model = _links_alone(source.model, moving, mechanism)
    passive = (x for x in model.coordinates if x.name in moving and x.name not in mechanism.joints)
    names = [*mechanism.joints, *(x.dof or x.name for x in passive)]
    dofs = [model.dof_names.index(name) for name in names]
    columns = [source.model.coordinate_names.index(name) for name in model.coordinate_names]
    found = np.empty((len(q), count, count))
    for start in range(0, len(q), _BATCH):
        poses = mechanism.configuration(q[start : start + _BATCH])[:, columns]
        masses = mass_matrix(model, poses)[:, dofs][:, :, dofs]
        rows = [_openings(model, poses, each.closure)[..., dofs] for each in joined]
        holds = np.concatenate([np.zeros((len(poses), 1, len(dofs))), *rows], axis=1)
        found[start : start + _BATCH] = _condensed(masses, np.nan_to_num(holds), count)
    return found


def _links_alone(model: Model, moving: set[str], mechanism: Mechanism) -> Model:
    """With no mass but that of the bodies which a motor or a passive joint is the last to move."""
    bodies = {body.name: body for body in model.bodies}

    def is_link(name: str | None) -> bool:
        if name is None:
            return False
        own = {model.source_of(x)[0] for motion in bodies[name].motions for x in motion.coordinates}
        return bool(own & moving - {*mechanism.joints}) or (
            not own & moving and is_link(bodies[name].parent)
        )

    lightened = (
        x if is_link(x.name) else replace(x, mass=0.0, inertia=np.zeros((3, 3)))
        for x in model.bodies
    )
    alone = replace(model, bodies=tuple(lightened))
    return alone.with_armature(dict.fromkeys(mechanism.motors, 0.0)).reduced()


def _openings(model: Model, poses: Floats, closure: Closure) -> Floats:
    """(poses, 1, 3 or 6, dofs): how fast each dof would open a closure."""
    places, rates = [], []
    for body, pose in ((closure.first, closure.first_pose), (closure.second, closure.second_pose)):
        frame = body_poses(model, poses, [body])[:, 0]  # type: ignore[list-item]
        rate = body_jacobians(model, poses, [body])[:, 0]  # type: ignore[list-item]
        arm = frame[:, :3, :3] @ np.asarray(pose)[:3, 3]
        rate[:, :3] += np.cross(rate[:, 3:], arm[..., None], axis=1)
        places.append(frame[:, :3, 3] + arm)
        rates.append(rate)
    opening = rates[0] - rates[1]
    if closure.kind == "rod":
        return np.asarray((places[0] - places[1])[:, None] @ opening[:, :3])
    return np.asarray(opening if closure.kind == "weld" else opening[:, :3])


def _condensed(masses: Floats, holds: Floats, count: int) -> Floats:
    """The inertia at the first ``count`` dofs, when the others follow so that ``holds`` v = 0.

    What is still free, such as a rod's spin, moves so as to take the least energy (Gauss).
    """
    size = masses.shape[-1]
    inverse = np.linalg.pinv(holds[..., count:], _FREE)
    follow, free = np.zeros((len(masses), size, count)), np.zeros((len(masses), size, size - count))
    follow[:, :count], follow[:, count:] = np.eye(count), -inverse @ holds[..., :count]
    free[:, count:] = np.eye(size - count) - inverse @ holds[..., count:]
    # The ridge stands in for the inertia of what can't move, and of a rod that has none.
    ridge = (_FREE * 1e-3 * np.abs(masses).max(axis=(1, 2)) + 1e-300)[:, None, None]
    spins = free.swapaxes(1, 2) @ masses
    follow -= free @ np.linalg.solve(spins @ free + ridge * np.eye(size - count), spins @ follow)
    return np.asarray(follow.swapaxes(1, 2) @ masses @ follow)
