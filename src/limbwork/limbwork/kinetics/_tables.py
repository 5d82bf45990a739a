"""A trial's kinematics and loads as tables, with the columns that OpenSim gives them."""

from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats
from limbwork.dynamics import Trajectory
from limbwork.errors import LimbworkError, unknown_name
from limbwork.formats.opensim import ALL, BodyKinematics, Kinematics, PointKinematics
from limbwork.kinematics import body_poses
from limbwork.kinetics._bodies import body_motion, point_motion, turned
from limbwork.kinetics._forces import JointForces
from limbwork.kinetics._loaded import LoadedMotion
from limbwork.kinetics._reactions import frame_named, in_the_world
from limbwork.model import UNIT_OF_KIND, Model
from limbwork.series import Series

_CENTER = "center_of_mass"
_PER = ("", "/s", "/s^2")


def chosen(kind: str, names: Sequence[str], valid: Sequence[str]) -> list[str]:
    """The ``names``, each of which must be ``valid``, or for "all" every one that is."""
    if tuple(names) == ALL:
        return list(valid)
    for name in (each for each in names if each not in valid):
        raise LimbworkError(unknown_name(kind, name, valid))
    return list(dict.fromkeys(names))


def joints_in_order(model: Model) -> list[str]:
    """As an osim file lists them, which its coordinates tell. A weld follows the body before."""
    places, place = {}, -1
    for body in model.bodies:
        own = (model.coordinate_names.index(x) for each in body.motions for x in each.coordinates)
        places[body.joint or body.name] = place = min(own, default=place)
    return sorted(places, key=places.__getitem__)


def body_tables(trial: LoadedMotion, analysis: BodyKinematics) -> list[Series]:
    """Positions with angles about x, y and z in turn; then velocities; then accelerations."""
    model, frames = trial.model, len(trial.times)
    names = chosen("body", analysis.bodies, (*model.body_names, _CENTER))
    with_center = _CENTER in names and model.total_mass > 0
    rows = [model.body_names.index(name) for name in names if name != _CENTER]
    motion = body_motion(model, trial.q, trial.qd, trial.qdd)
    angular = _xyz_angles(motion.rotation), motion.angular_velocity, motion.angular_acceleration
    axes, tables = ("X", "Y", "Z", "Ox", "Oy", "Oz"), []
    columns = [f"{model.body_names[row]}_{axis}" for row in rows for axis in axes]
    columns += [f"{_CENTER}_{axis}" for axis in axes[:3] if with_center]
    for per, linear, turning in zip(_PER, motion[:3], angular, strict=True):
        own = [linear, turning]
        if per and analysis.local:
            own = [turned(motion.rotation.swapaxes(-1, -2), each) for each in own]
        values = [np.concatenate(own, axis=2)[:, rows].reshape(frames, -1)]
        if with_center:
            values.append(np.average(linear, axis=1, weights=[x.mass for x in model.bodies]))
        units = [("rad" if name[-2] == "O" else "m") + per for name in columns]
        tables.append(Series(trial.times, columns, np.hstack(values), units))
    return tables


def _xyz_angles(turns: Floats) -> Floats:
    """(..., 3) of R = Rx Ry Rz. In gimbal lock, x takes the whole turn."""
    across = np.hypot(turns[..., 0, 0], turns[..., 0, 1])
    locked = across < 1e-12
    x = np.arctan2(-turns[..., 1, 2], turns[..., 2, 2])
    x = np.where(locked, np.arctan2(turns[..., 2, 1], turns[..., 1, 1]), x)
    z = np.where(locked, 0.0, np.arctan2(-turns[..., 0, 1], turns[..., 0, 0]))
    return np.stack([x, np.arctan2(turns[..., 0, 2], across), z], axis=-1)


def point_tables(trial: LoadedMotion, analysis: PointKinematics) -> list[Series]:
    """A point's position, velocity and acceleration."""
    body, frame = (frame_named(trial.model, x) for x in (analysis.body, analysis.frame))
    state = trial.model, trial.q, trial.qd, trial.qdd
    parts = point_motion(*state, body, analysis.point, frame=frame)
    names = analysis.columns
    return [Series(trial.times, names, x, f"m{per}") for x, per in zip(parts, _PER, strict=True)]


def coordinate_tables(whole: Trajectory, trial: LoadedMotion, analysis: Kinematics) -> list[Series]:
    """Values, speeds and accelerations. Those of coupled and locked coordinates are ``whole``'s."""
    moving = {each.name: each for each in whole.model.coordinates if each.dof is not None}
    names = chosen("coordinate", analysis.coordinates, list(moving))
    dofs, free = (
        [*map(list(moving).index, names)],
        np.isin(whole.model.dof_names, trial.model.dof_names),
    )
    qd, qdd = whole.qd.copy(), whole.qdd.copy()
    qd[:, free], qdd[:, free] = trial.qd, trial.qdd
    q = whole.q[:, [*map(whole.model.coordinate_names.index, names)]]
    units = [UNIT_OF_KIND.get(moving[name].kind, "") for name in names]
    return [
        Series(trial.times, names, values, [unit and unit + per for unit in units])
        for values, per in zip((q, qd[:, dofs], qdd[:, dofs]), _PER, strict=True)
    ]


def load_table(forces: JointForces, trial: LoadedMotion) -> Series:
    """The measured loads: force and torque in the ground's axes, the point in the body's frame."""
    named = forces._applied.forces if forces._applied else ()
    poses = body_poses(trial.model, trial.q, [*trial.model.frame_names, None])  # type: ignore[list-item]
    names, values = [], [np.empty((len(trial.times), 0))]
    for each, load in zip(named, trial.loads, strict=False):
        force, point, torque = in_the_world(trial.model, poses, load)
        pose = body_poses(trial.model, trial.q, load.body)
        values += [force, turned(pose[:, :3, :3].swapaxes(1, 2), point - pose[:, :3, 3]), torque]
        names += [f"{each.body}_{each.name or 'load'}_{k}{axis}" for k in "FpT" for axis in "xyz"]
    units = np.repeat(["N", "m", "N*m"], 3).tolist() * len(named)
    return Series(trial.times, names, np.hstack(values), units)
