"""Joint reaction loads: all that passes through a joint, once the muscles' pull is counted.

Each body beyond the joint needs a wrench for its motion. What gravity, the loads and the muscles
leave of their sum comes through the joint (Steele, DeMers, Schwartz and Delp, 2012).
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_floats
from limbwork.dynamics import Load
from limbwork.errors import LimbworkError, unknown_name
from limbwork.kinematics import body_poses, frame_index
from limbwork.kinetics._bodies import BodyMotion, body_motion, turned
from limbwork.model import Body, Model, depth_first, warn_of_constraints
from limbwork.musculature import path_loads
from limbwork.series import Series

_SIDES = ("child", "parent")
_COLUMNS = {"f": "N", "m": "N*m", "p": "m"}


@dataclass(frozen=True, eq=False)
class JointReactions:
    """What each joint exerts on one of its two bodies.

    Attributes:
        joints: Their names.
        names: As in OpenSim: ``knee_r_on_tibia_r_in_ground``.
        force, moment: (..., joints, 3) N and N·m about ``point``, in the chosen frames' axes.
        point: (..., joints, 3) m in those frames: the joint's origin on that body.
    """

    joints: tuple[str, ...]
    names: tuple[str, ...]
    force: Floats
    moment: Floats
    point: Floats

    def series(self, times: ArrayLike) -> Series:
        """The columns of OpenSim's ReactionLoads file, from ``NAME_fx`` to ``NAME_pz``."""
        values = np.concatenate([self.force, self.moment, self.point], axis=-1)
        columns = [(f"{x}_{k}{a}", _COLUMNS[k]) for x in self.names for k in "fmp" for a in "xyz"]
        names, units = zip(*columns, strict=True)
        return Series(times, names, values.reshape(-1, len(names)), units)


def joint_reactions(
    model: Model,
    q: ArrayLike,
    qd: ArrayLike,
    qdd: ArrayLike,
    loads: Load | Sequence[Load] | None = None,
    *,
    forces: ArrayLike | None = None,
    joints: Sequence[str] | None = None,
    on: str | Sequence[str] = "child",
    frame: str | Sequence[str] = "ground",
) -> JointReactions:
    """The loads that joints bear in a motion.

    They include what acts on a joint's own coordinates: reserves, couplers, locks, and whatever
    the given forces leave unbalanced. A load that is NaN spoils just the joints that bear it.

    Args:
        q, qd, qdd, loads: As for `limbwork.dynamics.inverse_dynamics`.
        forces: (..., muscles) N of tension, or (..., muscles + actuators) as from static
            optimisation. With none, the result is the net load of inverse dynamics, which is far
            less than what the bones bear.
        joints: Their names, or those of the bodies that they carry; by default all.
        on: "child", the body further from the ground, or "parent"; one word, or one for each joint.
        frame: Likewise "ground", "child", "parent", or any body or frame.
    """
    warn_of_constraints(model, "The joints bear what those would carry")
    carried = [_carried_by(model, name) for name in _listed(joints)] if joints else model.bodies
    sides, frames = _each("on", on, len(carried)), _each("frame", frame, len(carried))
    motion = body_motion(model, q, qd, qdd)
    poses = body_poses(model, q, [*model.frame_names, None])  # type: ignore[list-item]
    wrenches = _needed(model, motion)
    if forces is not None:
        wrenches = _less_muscles(model, q, poses, wrenches, as_floats("forces", forces))
    for load in [loads] if isinstance(loads, Load) else loads or ():
        wrenches = _without(model, poses, wrenches, load)
    for body in reversed(depth_first(model.bodies)):
        if body.parent is not None:
            own, parent = frame_index(model, body.name), frame_index(model, body.parent)
            wrenches[..., parent, :] += wrenches[..., own, :]
    names, parts = zip(
        *(_at_joint(model, poses, wrenches, *x) for x in zip(carried, sides, frames, strict=True)),
        strict=True,
    )
    stacked = (np.stack(each, axis=-2) for each in zip(*parts, strict=True))
    return JointReactions(tuple(body.joint or body.name for body in carried), names, *stacked)


def _listed(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _each(argument: str, words: str | Sequence[str], count: int) -> list[str]:
    if len(words := _listed(words)) not in (1, count):
        problem = f"'{argument}' has {len(words)} entries for {count} joints"
        raise LimbworkError(f"{problem}; give one, or one for each")
    return words * (count // len(words))


def _carried_by(model: Model, joint: str) -> Body:
    named = {body.joint or body.name: body for body in model.bodies}
    if found := named.get(joint) or next((x for x in model.bodies if x.name == joint), None):
        return found
    raise LimbworkError(unknown_name("joint", joint, named))


def frame_named(model: Model, name: str) -> str:
    """A frame as the model names it, where a setup may give its path: /bodyset/femur_r."""
    alike = [each for each in model.frame_names if f"/{each}".endswith(f"/{name}")]
    if name in model.frame_names or len(alike) != 1:
        return name if name in model.frame_names else name.rstrip("/").rpartition("/")[2]
    return alike[0]


def _needed(model: Model, motion: BodyMotion) -> Floats:
    """(..., bodies, 6): the force, and the moment about the world's origin, beyond gravity's."""
    masses = np.array([body.mass for body in model.bodies])[:, None]
    inertias, back = np.array([x.inertia for x in model.bodies]), motion.rotation.swapaxes(-1, -2)
    omega, alpha = turned(back, motion.angular_velocity), turned(back, motion.angular_acceleration)
    spinning = turned(inertias, alpha) + np.cross(omega, turned(inertias, omega))
    force = masses * (motion.acceleration - model.gravity)
    moment = turned(motion.rotation, spinning) + np.cross(motion.position, force)
    return np.concatenate([force, moment], axis=-1)


def _less_muscles(
    model: Model, q: ArrayLike, poses: Floats, wrenches: Floats, forces: Floats
) -> Floats:
    """Take off the muscles' pull, and what actuators apply to bodies and not to coordinates."""
    count = len(model.muscles)
    if forces.shape[-1:] not in ((count,), (count + len(model.actuators),)):
        raise LimbworkError(
            f"forces must end in an axis for the {count} muscles, or for those and the "
            f"{len(model.actuators)} actuators, but have the shape {forces.shape}"
        )
    wrenches = wrenches - path_loads(model, q, forces[..., :count])[0]
    for each, force in zip(model.actuators, np.moveaxis(forces, -1, 0)[count:], strict=False):
        body, vector = each.body or "ground", force[..., None] * np.asarray(each.direction)
        frame = "world" if each.direction_is_global else body
        if each.kind == "PointActuator":
            at = "world" if each.point_is_global else ""
            loads = [Load(body, vector, point=each.point, frame=frame, point_frame=at)]
        elif each.kind == "TorqueActuator":
            ends = (body, vector), (each.other_body or "ground", -vector)
            loads = [Load(end, torque=torque, frame=frame) for end, torque in ends]
        else:
            continue
        for load in loads:
            wrenches = _without(model, poses, wrenches, load)
    return wrenches


def in_the_world(model: Model, poses: Floats, load: Load) -> tuple[Floats, Floats, Floats]:
    """A load's force, point and torque, given the ``poses`` of all frames and then the world's."""

    def pose(name: str) -> Floats:
        return poses[..., frame_index(model, None if name == "world" else name), :, :]

    on_body = load.point is None or not load.point_frame
    at = poses[..., frame_index(model, load.body), :, :] if on_body else pose(load.point_frame)
    given = {"force": load.force, "torque": load.torque, "point": load.point}
    force, torque, point = (
        as_floats(f"the {part} on '{load.body}'", np.zeros(3) if value is None else value, 3)
        for part, value in given.items()
    )
    force, torque = (turned(pose(load.frame)[..., :3, :3], each) for each in (force, torque))
    return force, turned(at[..., :3, :3], point) + at[..., :3, 3], torque


def _without(model: Model, poses: Floats, wrenches: Floats, load: Load) -> Floats:
    body = next((x.body for x in model.frames if x.name == load.body), load.body)
    if (row := frame_index(model, body)) >= len(model.bodies):
        return wrenches
    force, point, torque = in_the_world(model, poses, load)
    moment = torque + np.cross(np.where(force.any(axis=-1, keepdims=True), point, 0.0), force)
    shape = np.broadcast_shapes(wrenches.shape[:-2], moment.shape[:-1])
    wrenches = np.broadcast_to(wrenches, (*shape, *wrenches.shape[-2:])).copy()
    wrenches[..., row, :3] -= force
    wrenches[..., row, 3:] -= moment
    return wrenches


def _at_joint(
    model: Model, poses: Floats, wrenches: Floats, body: Body, side: str, frame: str
) -> tuple[str, tuple[Floats, Floats, Floats]]:
    """A joint's name, and its force, moment and point."""
    if side not in _SIDES:
        raise LimbworkError(unknown_name("side of a joint", side, _SIDES))
    sides = {"child": body.name, "parent": body.parent}
    origins = {
        "child": poses[..., frame_index(model, body.name), :, :]
        @ np.linalg.inv(np.asarray(body.offset)),
        "parent": poses[..., frame_index(model, body.parent), :, :] @ np.asarray(body.mount),
    }
    frame = frame_named(model, frame)
    seen_from = frame if frame in model.frame_names else sides.get(frame.lower(), frame)
    # OpenSim names a joint's own two frames so, where an older file leaves them nameless.
    own = {f"{sides[key] or 'ground'}_offset": pose for key, pose in origins.items()}
    if (axes := None if frame in model.frame_names else own.get(frame)) is None:
        axes = poses[..., frame_index(model, seen_from), :, :]
    point = origins[side][..., :3, 3]
    wrench = wrenches[..., frame_index(model, body.name), :] * (1 if side == "child" else -1)
    force, moment = wrench[..., :3], wrench[..., 3:] - np.cross(point, wrench[..., :3])
    back, point = axes[..., :3, :3].swapaxes(-1, -2), point - axes[..., :3, 3]
    labels = body.joint or body.name, sides[side] or "ground", seen_from or "ground"
    name = "{}_on_{}_in_{}".format(*(each.rpartition("/")[2] for each in labels))
    point = np.broadcast_to(turned(back, point), force.shape)
    return name, (turned(back, force), turned(back, moment), point)
