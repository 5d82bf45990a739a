"""Flattening a model's parts into the records that kernels walk."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_finite
from limbwork.errors import LimbworkError, unknown_name
from limbwork.model._frozen import Frozen
from limbwork.model._functions import Function
from limbwork.model._parts import Body, Coordinate, Frame, Marker, Motion, gimbal_of
from limbwork.model._records import (
    BALL,
    FRAME,
    FREE,
    JOINT,
    PIECE_START,
    ROTOR,
    SLIDE,
    TURN,
    Records,
)

T = TypeVar("T")
_IDENTITY = np.eye(4)

# For each kind of motion: its code, and its number of coordinates and of speeds.
_KINDS = {"turn": (TURN, 1, 1), "slide": (SLIDE, 1, 1), "ball": (BALL, 4, 3), "free": (FREE, 7, 6)}


@dataclass(frozen=True, eq=False)
class Tree(Frozen):
    """What kernels need of a model.

    Attributes:
        joints: (joints,) of `JOINT`.
        curves: The joints' functions, for `drive`.
        frames: (frames + 1,) of `FRAME`, in the order of ``frame_names``; the world comes last.
        markers: (markers,) of `FRAME`, in the order of ``marker_names``.
        gimbals: For each body with ``spatial_speeds``, (2, 3): its turns' places in q and in qd.
        rotors: (rotors,) of `ROTOR`, or None if there is no armature.
    """

    joints: Records
    curves: Floats
    frames: Records
    markers: Records
    gimbals: tuple[NDArray[np.intp], ...]
    rotors: Records | None


def build_tree(
    bodies: Sequence[Body],
    coordinates: Sequence[Coordinate],
    frames: Sequence[Frame],
    markers: Sequence[Marker],
) -> Tree:
    """Flatten the parts, and check that they fit together."""
    builder = _Builder(coordinates, 1 + sum(len(body.motions) for body in bodies))
    places: dict[str | None, tuple[int, Floats]] = {None: (0, np.eye(4))}
    with np.errstate(all="ignore"):
        for body in depth_first(bodies):
            try:
                places[body.name] = builder.add_body(body, *places[body.parent])
            except LimbworkError as error:
                raise LimbworkError(f"body '{body.name}': {error}") from None
        for frame in frames:
            joint, pose = look_up("body", frame.body, places)
            places[frame.name] = joint, pose @ as_finite(f"frame '{frame.name}'", frame.pose, 4, 4)
        points = []
        for marker in markers:
            joint, pose = look_up(f"parent of marker '{marker.name}',", marker.frame, places)
            position = as_finite(f"marker '{marker.name}'", marker.position, 3)
            points.append((joint, pose @ rigid_pose(position=position)))
    names = [*(body.name for body in bodies), *(frame.name for frame in frames), None]
    placed = _frame_records([places[name] for name in names])
    gimbals = tuple(builder.gimbal(body) for body in bodies if body.spatial_speeds)
    rotors = builder.add_rotors(coordinates)
    curves = builder.curves.table()
    with np.errstate(all="ignore"):
        joints = builder.joints()
    tree = Tree(joints, curves, placed, _frame_records(points), gimbals, rotors)
    for records in (tree.joints, tree.frames, tree.markers):
        if not all(np.isfinite(records[name]).all() for name in records.dtype.names or ()):
            raise LimbworkError("lengths or masses overflow; check their size")
    return tree


def depth_first(bodies: Sequence[Body]) -> list[Body]:
    """The bodies, each followed by its descendants; siblings keep their order."""
    children: dict[str | None, list[Body]] = {None: [], **{body.name: [] for body in bodies}}
    for body in reversed(bodies):
        look_up(f"parent of '{body.name}',", body.parent, children).append(body)
    ordered, waiting = [], children.pop(None)
    while waiting:
        ordered.append(waiting.pop())
        waiting += children.pop(ordered[-1].name)
    if children:
        names = ", ".join(map(str, list(children)[:10]))
        raise LimbworkError(f"the parents of {names} form a loop; a model must be a tree")
    return ordered


def look_up(kind: str, name: Any, known: Mapping[Any, T]) -> T:
    """``known[name]``, or a complaint that offers the nearest name."""
    if name not in known:
        raise LimbworkError(unknown_name(kind, name, filter(None, known)))
    return known[name]


def rigid_pose(rotation: ArrayLike | None = None, position: ArrayLike = (0, 0, 0)) -> Floats:
    """A 4×4 pose from a (3, 3) rotation and a (3,) position."""
    pose = _IDENTITY.copy()
    pose[:3, 3] = position
    if rotation is not None:
        pose[:3, :3] = rotation
    return pose


class _Builder:
    """Collects joints and curves while the bodies are walked."""

    def __init__(self, coordinates: Sequence[Coordinate], capacity: int) -> None:
        self._coordinates = {each.name: i for i, each in enumerate(coordinates)}
        moving = (each.name for each in coordinates if each.dof is not None)
        self._dofs = {name: i for i, name in enumerate(moving)}
        self._joints, self._count = np.zeros(capacity, JOINT), 1
        self._joints["rotation"], self._joints["curve"] = np.eye(3), -1
        self.curves = Curves()

    def joints(self) -> Records:
        joints = self._joints[: self._count]
        half = 0.5 * joints["inertia"]  # only the symmetric part has kinetic energy
        joints["inertia"] = half + half.swapaxes(1, 2)
        return joints

    def gimbal(self, body: Body) -> NDArray[np.intp]:
        tables = self._coordinates, self._dofs
        return np.array([[look_up("angle", x, each) for x in gimbal_of(body)] for each in tables])

    def add_body(self, body: Body, joint: int, pose: Floats) -> tuple[int, Floats]:
        """Add a body whose parent is at ``pose`` in ``joint``, and return the same of the body."""
        pose = pose @ as_finite("mount", body.mount, 4, 4)
        after_turn = False
        for motion in body.motions:
            parent = joint
            joint, pose = self._add_motion(motion, parent, pose)
            turns = joint != parent and motion.kind == "turn"
            if turns and after_turn and motion.drops_coriolis:
                self._joints["drops_coriolis"][joint] = True
            after_turn = turns
        pose = pose @ as_finite("offset", body.offset, 4, 4)
        mass, rotation = float(as_finite("mass", body.mass)), pose[:3, :3]
        if mass < 0:
            raise LimbworkError(f"its mass is {mass:g}; a mass can't be negative")
        center = rotation @ as_finite("centre of mass", body.center_of_mass, 3) + pose[:3, 3]
        about_center = rotation @ as_finite("inertia", body.inertia, 3, 3) @ rotation.T
        shift = mass * (center @ center * _IDENTITY[:3, :3] - center[:, None] * center)
        self._joints["mass"][joint] += mass
        self._joints["moment"][joint] += mass * center
        self._joints["inertia"][joint] += about_center + shift
        return joint, pose

    def add_rotors(self, coordinates: Sequence[Coordinate]) -> Records | None:
        """The records of all armatures, if there are any."""
        rows = []
        for i, each in enumerate(coordinates):
            geared = [(each.armature, None)] if each.armature else []
            for inertia, function in (*geared, *each.curved_armatures):
                if not 0 <= inertia < np.inf:
                    raise LimbworkError(
                        f"the armature of '{each.name}' is {inertia:g}; make it finite, from 0 up"
                    )
                if each.dof is None:
                    raise LimbworkError(
                        f"'{each.name}' has no speed; give the armature to its quaternion's x, y, z"
                    )
                curve = -1 if function is None else self.curves.add(function)
                rows.append((i, self._dofs[each.name], curve, 1.0, 0.0, inertia))
        return np.array(rows, ROTOR) if rows else None

    def _add_motion(self, motion: Motion, parent: int, pose: Floats) -> tuple[int, Floats]:
        kind, size, dofs = look_up("motion", motion.kind, _KINDS)
        indices = [look_up("coordinate", name, self._coordinates) for name in motion.coordinates]
        aligned = axis_frame(motion.axis) if dofs == 1 else np.eye(4)
        line = motion.function.line
        if dofs == 1 and (not indices or (line is not None and line[0] == 0)):
            return parent, pose @ aligned @ _along_z(kind, float(motion.function(0.0))) @ aligned.T
        if len(indices) != size or (dofs > 1 and (np.diff(indices[:dofs]) != 1).any()):
            raise LimbworkError(f"a {motion.kind} takes {size} of the coordinates, in their order")
        joint, pose = self._joints[self._count], pose @ aligned
        joint["kind"], joint["parent"], joint["dofs"] = kind, parent, dofs
        joint["coordinate"], joint["w"] = indices[0], indices[-1]
        speeds = [look_up("speed", name, self._dofs) for name in motion.coordinates[:dofs]]
        joint["dof"] = speeds[0]
        joint["rotation"], joint["position"] = pose[:3, :3], pose[:3, 3]
        if line is None:
            joint["curve"] = self.curves.add(motion.function)
        else:
            joint["slope"], joint["intercept"] = line
        self._count += 1
        return self._count - 1, aligned.T


class Curves:
    """Collects functions into the one table that kernels follow them in."""

    def __init__(self) -> None:
        self._stages: list[tuple[int, bool, Floats]] = []
        self._rows = 0

    def add(self, function: Function) -> int:
        """The row at which it starts."""
        first = self._rows
        for i, stage in enumerate(function.stages, start=1):
            self._rows += len(stage)
            self._stages.append((self._rows, i < len(function.stages), stage))
        return first

    def table(self) -> Floats:
        """All that were added."""
        width = max((stage.shape[1] for *_, stage in self._stages), default=3)
        table = np.zeros((max(self._rows, 1), PIECE_START + width))
        for end, goes_on, stage in self._stages:
            rows = table[end - len(stage) : end]
            rows[:, :PIECE_START] = end, goes_on
            rows[:, PIECE_START : PIECE_START + stage.shape[1]] = stage
        return table


def axis_frame(axis: ArrayLike) -> Floats:
    """A frame whose z is ``axis``. It is exact for axes along x, y or z."""
    return _axis_frame(as_finite("axis", axis, 3).tobytes()).copy()


@functools.lru_cache(maxsize=1024)  # a few axes recur in most joints
def _axis_frame(axis: bytes) -> Floats:
    z = np.frombuffer(axis)
    if not z.any():
        raise LimbworkError("its joint's axis is 0 0 0; give it a direction")
    z = z / np.abs(z).max()
    z /= np.linalg.norm(z)
    x = np.eye(3)[np.abs(z).argmin()]
    x -= (x @ z) * z
    x /= np.linalg.norm(x)
    y = [z[1] * x[2] - z[2] * x[1], z[2] * x[0] - z[0] * x[2], z[0] * x[1] - z[1] * x[0]]
    return rigid_pose(np.array([x, y, z]).T)


def _along_z(kind: int, amount: float) -> Floats:
    if kind == SLIDE:
        return rigid_pose(position=(0, 0, amount))
    sine, cosine = np.sin(amount), np.cos(amount)
    return rigid_pose([[cosine, -sine, 0], [sine, cosine, 0], [0, 0, 1]])


def _frame_records(places: Sequence[tuple[int, Floats]]) -> Records:
    return np.array([(joint, pose[:3, :3], pose[:3, 3]) for joint, pose in places], FRAME)
