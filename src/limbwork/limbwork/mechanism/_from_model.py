"""The loops of a model that concern some of its joints, as a `Linkage`."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from transforms3d.axangles import axangle2mat
from transforms3d.quaternions import quat2mat

from limbwork._core import Floats
from limbwork.errors import LimbworkError, listed, unknown_name
from limbwork.mechanism._linkage import End, Linkage, Loop, Step, Variable, as_point
from limbwork.model import Closure, Model, Motion, rigid_pose

MOST_DOFS = 3
_WELD_ARM = 0.1  # m; a weld is three points that meet, this far apart


class Joined(NamedTuple):
    """A closure's two frames in their loop's base with all steps at 0, and the steps to each."""

    closure: Closure
    base: str | None
    poses: tuple[Floats, Floats]
    steps: tuple[tuple[Step, ...], tuple[Step, ...]]

    @property
    def variables(self) -> set[int]:
        return {step.variable for side in self.steps for step in side}

    def loops(self) -> list[Loop]:
        """As they are, with every passive joint."""
        closure, places = self.closure, np.eye(4)[[3, 3, 3]]
        places[1:, :2] = _WELD_ARM * np.eye(2)
        rod = None if closure.length is None else End((closure.length, 0.0, 0.0))
        return [
            Loop(
                closure.name,
                self.base,
                End(as_point(self.poses[0][:3] @ place), self.steps[0]),
                End(as_point(self.poses[1][:3] @ place), self.steps[1]),
                rod,
            )
            for place in places[: 3 if closure.kind == "weld" else 1]
        ]


def find_loops(
    model: Model, drawn: Floats, joints: Sequence[str], motors: Sequence[str]
) -> tuple[Linkage, list[Joined]]:
    """The variables with no loops yet, and the closures that the named coordinates take part in.

    Args:
        drawn: (coordinates,) the pose in which the file shows the model.
    """
    _check_counts(joints, motors)
    walk = _Walk(model, drawn)
    named = [tuple(walk.named(x, role) for x in names) for role, names in _roles(joints, motors)]
    every = [walk.joined(each) for each in model.closures]
    reached, chosen = {*named[0], *named[1]}, dict[int, Joined]()
    while more := {i: x for i, x in enumerate(every) if i not in chosen and x.variables & reached}:
        chosen |= more
        reached = reached.union(*(each.variables for each in more.values()))
    for name in (x for x in walk.curved if walk.indices[x] in reached):
        raise LimbworkError(f"'{name}' drives a joint of the loop along a curve; make that linear")
    looped = set[int]().union(*(each.variables for each in chosen.values()))
    if loose := sorted({*named[0]}.symmetric_difference(named[1]) - looped):
        which = listed(f"'{walk.variables[i].name}'" for i in loose)
        known = f"its loops are {listed(x.name for x in model.closures)}" * bool(model.closures)
        raise LimbworkError(
            f"the loop is open: no closure of the model holds {which} ({known or 'it has none'}). "
            "Check the names, or close it with a <connect> in an MJCF, or with `rods` or "
            "`closures` in a mechanism file"
        )
    linkage = Linkage(tuple(walk.variables), (), named[0], named[1])
    return linkage, [chosen[i] for i in sorted(chosen)]


def _roles(joints: Sequence[str], motors: Sequence[str]) -> list[tuple[str, Sequence[str]]]:
    return [("joint", joints), ("motor", motors)]


def _check_counts(joints: Sequence[str], motors: Sequence[str]) -> None:
    for role, names in _roles(joints, motors):
        for name in (name for name in names if names.count(name) > 1):
            raise LimbworkError(f"the {role} '{name}' is named twice; name each once")
    if len(joints) != len(motors):
        raise LimbworkError(
            f"{len(joints)} joints ({listed(joints) or 'none'}) need {len(joints)} motors, not "
            f"{len(motors)} ({listed(motors) or 'none'}); a joint that has a motor of its own is "
            "named in both"
        )
    if not 1 <= len(joints) <= MOST_DOFS:
        problem = f"a mechanism has 1 to {MOST_DOFS} joints, not {len(joints)}"
        raise LimbworkError(f"{problem}; name those of one linkage, such as an ankle")


class _Walk:
    """Down a model's tree, making a variable of each coordinate that is met."""

    def __init__(self, model: Model, drawn: Floats) -> None:
        self.model, self.bodies = model, {body.name: body for body in model.bodies}
        self.coordinates = {each.name: each for each in model.coordinates}
        self.drawn = dict(zip(model.coordinate_names, drawn.tolist(), strict=True))
        self.variables: list[Variable] = []
        self.indices: dict[str, int] = {}
        self.curved: list[str] = []
        motions = (motion for body in model.bodies for motion in body.motions)
        self.simple = [x.coordinates[0] for x in motions if len(x.coordinates) == 1]

    def named(self, name: str, role: str) -> int:
        if name not in self.simple:
            if any(name == body.joint for body in self.bodies.values()):
                raise LimbworkError(f"the {role} '{name}' is no hinge or slide; name one that is")
            raise LimbworkError(unknown_name(role, name, dict.fromkeys(self.simple)))
        if (leader := self.model.source_of(name)[0]) != name:
            cause = f"follows '{leader}'; name that, or let it follow '{name}' instead"
            cause = cause if leader else "is locked; free it"
            raise LimbworkError(f"the {role} '{name}' {cause}")
        return self._variable(name)

    def _variable(self, name: str, ball: bool = False) -> int:
        if name not in self.indices:
            self.indices[name], each = len(self.variables), self.coordinates[name]
            own = each.kind == "translational", self.drawn[name], each.lower, each.upper
            self.variables.append(Variable(name, False) if ball else Variable(name, *own))
        return self.indices[name]

    def _chain(self, body: str | None) -> list[str]:
        return [] if body is None else [*self._chain(self.bodies[body].parent), body]

    def joined(self, closure: Closure) -> Joined:
        chains = self._chain(closure.first), self._chain(closure.second)
        shared = sum(a == b for a, b in zip(*chains, strict=False))
        first, second = (self._side(chain[shared:]) for chain in chains)
        poses = (
            first[0] @ np.asarray(closure.first_pose),
            second[0] @ np.asarray(closure.second_pose),
        )
        return Joined(
            closure, chains[0][shared - 1] if shared else None, poses, (first[1], second[1])
        )

    def _side(self, chain: list[str]) -> tuple[Floats, tuple[Step, ...]]:
        pose, steps = np.eye(4), list[Step]()
        for body in map(self.bodies.__getitem__, chain):
            pose = pose @ np.asarray(body.mount)
            for motion in body.motions:
                pose = self._moved(pose, motion, steps)
            pose = pose @ np.asarray(body.offset)
        return pose, tuple(steps)

    def _moved(self, pose: Floats, motion: Motion, steps: list[Step]) -> Floats:
        """Add a motion's steps, and return the pose after what is constant in it."""

        def add(variable: int, slides: bool, axis: Floats, *line: float) -> None:
            place = as_point(pose[:3, :3] @ axis), as_point(pose[:3, 3])
            steps.append(Step(variable, slides, *place, *line))

        if motion.kind in ("ball", "free"):
            *position, x, y, z, w = motion.coordinates
            for name, axis in zip(position, np.eye(3), strict=False):
                add(self._variable(name), True, axis)
            pose = pose @ rigid_pose(quat2mat([self.drawn[name] for name in (w, x, y, z)]))
            for name, axis in zip((x, y, z), np.eye(3), strict=True):
                add(self._variable(name, ball=True), False, axis)
            return pose
        axis = np.divide(motion.axis, math.hypot(*np.asarray(motion.axis)))
        slides = motion.kind == "slide"
        leader, function = None, motion.function
        if motion.coordinates:
            leader, following = self.model.source_of(motion.coordinates[0])
            function = following.then(function)
        if leader is None:
            value = float(function(0.0))
            fixed = (np.eye(3), value * axis) if slides else (axangle2mat(axis, value), np.zeros(3))
            return np.asarray(pose @ rigid_pose(*fixed))
        self.curved += [leader] * (function.line is None)
        add(self._variable(leader), slides, axis, *(function.line or (1.0, 0.0)))
        return pose
