"""A robot's model with what its mechanism file adds, from which mechanisms are taken."""

import functools
import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from transforms3d.euler import euler2quat
from transforms3d.quaternions import qmult

from limbwork._core import AXES, Floats
from limbwork.errors import FileError, LimbworkError, listed, unknown_name
from limbwork.formats.models import build_model, read_description
from limbwork.kinematics import body_poses
from limbwork.mechanism import _solve
from limbwork.mechanism._assemble import assemble
from limbwork.mechanism._file import Correction, DriveKeys, MechanismFile, Meeting, Place, Rod
from limbwork.mechanism._from_model import find_loops
from limbwork.mechanism._linkage import Linkage, Loop, as_point
from limbwork.mechanism._mechanism import Drive, Mechanism
from limbwork.mechanism._rods import as_rods, place
from limbwork.mechanism._table import TO_MOTORS
from limbwork.model import Closure, Coordinate, Model, Motion, free_joint, rigid_pose


def read_robot(
    path: Path, moving: Sequence[str], joint_types: Mapping[str, str]
) -> tuple[Model, Floats]:
    """A model, and the pose in which its file draws it.

    A URDF can't close a loop, so its makers often fix the cranks. Those ``moving`` are set free.
    """
    root, source = read_description(path)
    is_urdf = not isinstance(root, str) and root.tag == "robot"
    for joint in root.iterfind("joint") if is_urdf and not isinstance(root, str) else ():
        if joint.get("name") in moving and joint.get("type") == "fixed":
            if joint.find("axis") is None:
                raise joint.error(f"'{joint.get('name')}' is fixed, and has no <axis>; give it one")
            joint.set("type", "revolute")
    model = build_model(root, source, folder=path.parent)
    for name, kind in joint_types.items():
        model = _retyped(model, name, kind, path)
    turning = [each.kind == "quaternion" for each in model.coordinates]
    return model, model.default_q * (turning if is_urdf else 1)


def _retyped(model: Model, joint: str, kind: str, path: Path) -> Model:
    """With a hinge as a ball, as two hinges about these axes, or as none."""
    hinges = {
        x.joint: x for x in model.bodies if [y.coordinates for y in x.motions] == [(x.joint,)]
    }
    if joint not in hinges:
        raise FileError(path, unknown_name("joint of `joint_types`", joint, hinges))
    coordinates: tuple[Coordinate, ...] = ()
    motions: tuple[Motion, ...] = ()
    if kind == "ball":
        coordinates = free_joint(joint)[1][3:]
        motions = (Motion("ball", tuple(each.name for each in coordinates)),)
    elif kind != "fixed":
        coordinates = tuple(Coordinate(f"{joint}_{axis}") for axis in kind)
        motions = tuple(Motion("turn", (f"{joint}_{axis}",), AXES[axis]) for axis in kind)
    at = model.coordinate_names.index(joint)
    return replace(
        model,
        bodies=tuple(
            replace(x, motions=motions) if x is hinges[joint] else x for x in model.bodies
        ),
        coordinates=model.coordinates[:at] + coordinates + model.coordinates[at + 1 :],
    )


@dataclass(frozen=True, eq=False)
class Source:
    """What a mechanism was taken from. ``keys.model`` is the path of the robot's file."""

    keys: MechanismFile
    robot: Model
    drawn: Floats
    joints: tuple[str, ...]
    motors: tuple[str, ...]

    @functools.cached_property
    def model(self) -> Model:
        """With the file's ranges and closures, and each rod's length."""
        robot, keys = self.robot, self.keys
        known = robot.coordinate_names
        for name in (name for name in (*keys.ranges, *keys.drives) if name not in known):
            raise LimbworkError(unknown_name("joint in `ranges` or `drives`", name, known))
        coordinates = (
            replace(x, lower=keys.ranges[x.name][0], upper=keys.ranges[x.name][1])
            if x.name in keys.ranges
            else x
            for x in robot.coordinates
        )
        closures = [*robot.closures]
        stated: list[Rod | Meeting] = [*keys.rods, *keys.closures]
        for loop in stated:
            closures.append(self._closure(loop, {each.name for each in closures}))
        for name in keys.corrections.keys() - (names := [each.name for each in closures]):
            raise LimbworkError(unknown_name("loop in `corrections`", name, names))
        return replace(
            robot, coordinates=tuple(coordinates), closures=tuple(map(self._measured, closures))
        )

    def mechanism(self, name: str) -> Mechanism:
        """Assembled and surveyed."""
        bare, closures = find_loops(self.model, self.drawn, self.joints, self.motors)
        drawn, loops = np.array([each.drawn for each in bare.variables]), as_rods(bare, closures)
        for i, loop in enumerate(loops):
            if correction := self.keys.corrections.get(loop.name):
                loops[i] = corrected(loop, correction, drawn)
        self._check_drives(bare.names(set(bare.joints).union(*(x.variables for x in closures))))
        linkage, drives = replace(bare, loops=tuple(loops)).compacted(), []
        for motor in self.motors:
            own = self.model.coordinates[self.model.coordinate_names.index(motor)]
            keys = self.keys.drives.get(motor, DriveKeys())
            limits = keys.max_speed or own.max_speed, keys.max_torque or own.max_effort
            drives.append(Drive(keys.sign, keys.zero_offset, *limits))
        return Mechanism(name, linkage, tuple(drives), self.model, self)

    def _check_drives(self, moving: Sequence[str]) -> None:
        """A sign or an offset that is put on the wrong joint must not be dropped in silence."""
        motors = {*self.motors, *self.keys.motors}
        motors.update(*(each.motors for each in self.keys.mechanisms.values()))
        for name in (name for name in self.keys.drives if name in moving and name not in motors):
            problem = f"'{name}' is under `drives`, but is no motor"
            raise LimbworkError(f"{problem}; the motors are {listed(self.motors)}")

    def configuration(self, mechanism: Mechanism, x: Floats) -> Floats:
        """(..., coordinates) of the model, for (..., variables) of a mechanism's linkage."""
        model, linkage = self.model, mechanism._linkage
        whole, table = _with_every_joint(mechanism)
        q, count = np.tile(self.drawn, (*x.shape[:-1], 1)), len(self.joints)
        joints = np.array(x[..., linkage.joints], order="C").reshape(-1, count)
        every = np.empty((len(joints), len(whole.variables)))
        _solve.fill_poses(table, TO_MOTORS, joints, joints, every)
        columns = [model.coordinate_names.index(each.name) for each in whole.variables]
        q[..., columns] = every.reshape(*x.shape[:-1], len(columns))
        columns = [model.coordinate_names.index(name) for name in self.motors]
        q[..., columns] = x[..., linkage.motors]
        moved = {each.name for each in whole.variables}
        for motion in (motion for body in model.bodies for motion in body.motions):
            if motion.kind in ("ball", "free") and motion.coordinates[-2] in moved:
                columns = [model.coordinate_names.index(name) for name in motion.coordinates[-4:]]
                start = np.roll(self.drawn[columns], 1)
                for row in q.reshape(-1, q.shape[-1]):
                    row[columns] = np.roll(qmult(start, euler2quat(*row[columns[:3]], "rxyz")), -1)
        free = np.isin(model.coordinate_names, model.reduced().coordinate_names)
        failed = np.isnan(x).any(axis=-1, keepdims=True)
        return np.where(failed, math.nan, model.expand(q[..., free]))

    def _closure(self, keys: Rod | Meeting, taken: set[str]) -> Closure:
        if keys.name in taken:
            raise LimbworkError(f"two loops are named '{keys.name}'; rename one")
        name = keys.name or f"{keys.first.body} to {keys.second.body}"
        numbered = (f"{name} {number}" for number in itertools.count(2))
        name = next(x for x in itertools.chain([name], numbered) if x not in taken)
        ends = *self._located(keys.first), *self._located(keys.second)
        if isinstance(keys, Rod):
            return Closure(name, *ends, "rod", keys.length)
        return Closure(name, *ends, "weld" if keys.weld else "point")

    def _located(self, end: Place) -> tuple[str | None, Floats]:
        """The body of a link, a frame, a marker or a joint, and the place's pose in it."""
        robot, name, pose = self.robot, end.body, rigid_pose(None, end.point)
        joints = {body.joint: body.name for body in robot.bodies}
        if name not in robot.frame_names and name in robot.marker_names:
            marker = robot.markers[robot.marker_names.index(name)]
            name, pose = marker.frame or "world", rigid_pose(None, marker.position) @ pose
        for frame in (each for each in robot.frames if each.name == name):
            return frame.body, np.asarray(frame.pose) @ pose
        if name in robot.body_names or name in joints:
            return (name if name in robot.body_names else joints[name]), pose
        if name != "world":
            known = dict.fromkeys([*robot.frame_names, *robot.marker_names])
            raise LimbworkError(unknown_name("link, site or joint at a loop's end", name, known))
        return None, pose

    def _measured(self, closure: Closure) -> Closure:
        if closure.kind != "rod" or closure.length is not None:
            return closure
        bodies = body_poses(self.robot, self.drawn, [closure.first, closure.second])  # type: ignore[list-item]
        ends = bodies @ np.array([closure.first_pose, closure.second_pose])
        return replace(closure, length=math.dist(*ends[:, :3, 3]))


@functools.lru_cache(maxsize=32)
def _with_every_joint(mechanism: Mechanism) -> tuple[Linkage, np.ndarray]:
    """On the mechanism's branch, but with no correction: the model's own rods keep their length."""
    source, own = mechanism._source, mechanism._linkage.variables
    home = dict(zip((each.name for each in own), mechanism._table["samples"][0, 0], strict=False))
    bare, closures = find_loops(source.model, source.drawn, source.joints, source.motors)
    variables = tuple(x._replace(drawn=home.get(x.name, x.drawn)) for x in bare.variables)
    loops = tuple(loop for each in closures for loop in each.loops())
    whole = replace(bare, variables=variables, loops=loops).compacted()
    return whole, assemble(whole)


def corrected(loop: Loop, correction: Correction, drawn: Floats) -> Loop:
    """A loop with its ends moved and its rod lengthened, for (variables,) values as drawn."""
    first, second = (
        end._replace(point=as_point(np.add(end.point, shift)))
        for end, shift in ((loop.first, correction.first), (loop.second, correction.second))
    )
    if not (rod := loop.rod):
        if correction.length:
            raise LimbworkError(f"the loop '{loop.name}' has no rod, so correct only its ends")
        return loop._replace(first=first, second=second)
    along = place(rod, drawn)
    longer = as_point(rod.point + correction.length * along / np.linalg.norm(along))
    return loop._replace(first=first, second=second, rod=rod._replace(point=longer))
