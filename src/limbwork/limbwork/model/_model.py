"""The model: its parts, what follows from them, and its reduction to independent coordinates."""

import collections
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from types import MappingProxyType

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, as_finite, as_floats, warn
from limbwork.errors import LimbworkError, listed, unknown_name
from limbwork.model._forces import Actuator, Muscle, Source, WrapObject, fold_actuator, fold_muscle
from limbwork.model._frozen import Frozen, freeze
from limbwork.model._functions import Function
from limbwork.model._parts import (
    Body,
    Closure,
    Coordinate,
    Coupler,
    Frame,
    Marker,
    Motion,
    PassedOver,
    gimbal_of,
)
from limbwork.model._tree import Tree, build_tree, look_up

MAX_COORDINATES = 1000
_MAX_COUPLER_CHAIN = 200


@dataclass(frozen=True, eq=False, repr=False)
class Model(Frozen):
    """A tree of rigid bodies. It is frozen all through; `dataclasses.replace` makes a changed copy.

    Couplers and locks are recorded but not applied: every coordinate moves freely, as in
    Pinocchio, biorbd and OpenSim's inverse dynamics. `reduced` applies them. Other constraints
    are never applied, and what they would bind comes with a warning.

    Attributes:
        gravity: (3,) m/s² in the world's axes.
        passed_over: What the file holds besides rigid bodies, such as forces and meshes.
        muscles, actuators: Those that are switched on, in the file's order. Only
            `limbwork.musculature` applies them, so they are among ``passed_over`` too.
        closures: Those of its loops. They too are among ``passed_over``.
        coordinate_names: The order of q.
        dof_names: The order of qd, qdd and tau. A quaternion has four coordinates and three dofs.
        body_names, marker_names, muscle_names: In the order of those parts.
        frame_names: The bodies, then the ``frames``.
        unenforced: The constraints among ``passed_over``, each by its name and kind.
        total_mass: kg, with the bodies that are welded to the world.
        tree: The flat arrays that the library's kernels walk. Their layout may change.
    """

    bodies: tuple[Body, ...]
    coordinates: tuple[Coordinate, ...]
    markers: tuple[Marker, ...] = ()
    frames: tuple[Frame, ...] = ()
    couplers: tuple[Coupler, ...] = ()
    gravity: Floats = field(default_factory=lambda: np.array([0.0, 0.0, -9.81]))
    name: str = ""
    passed_over: tuple[PassedOver, ...] = ()
    muscles: tuple[Muscle, ...] = ()
    wrap_objects: tuple[WrapObject, ...] = ()
    actuators: tuple[Actuator, ...] = ()
    closures: tuple[Closure, ...] = ()

    coordinate_names: tuple[str, ...] = field(init=False)
    dof_names: tuple[str, ...] = field(init=False)
    body_names: tuple[str, ...] = field(init=False)
    frame_names: tuple[str, ...] = field(init=False)
    marker_names: tuple[str, ...] = field(init=False)
    muscle_names: tuple[str, ...] = field(init=False)
    unenforced: tuple[str, ...] = field(init=False)
    total_mass: float = field(init=False)
    tree: Tree = field(init=False)
    _sources: Mapping[str, Source] = field(init=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_coordinate_count(len(self.coordinates))
        gravity = freeze(as_finite("gravity", self.gravity, 3))
        for each in self.coordinates:
            finite = math.isfinite(each.default) and math.isfinite(each.damping)
            if not (finite and each.lower <= each.upper):
                raise LimbworkError(
                    f"coordinate '{each.name}' needs a finite default and damping, and a range "
                    f"from low to high, not {each.lower:g} to {each.upper:g}"
                )
        speeds = (each.dof or each.name for each in self.coordinates if each.dof is not None)
        body_names = _unique("bodies", (body.name for body in self.bodies))
        constraints = (each for each in self.passed_over if each.role == "constraint")
        vars(self).update(
            unenforced=tuple(f"{x.name} ({x.kind})" if x.name else x.kind for x in constraints),
            gravity=gravity,
            coordinate_names=_unique("coordinates", (each.name for each in self.coordinates)),
            dof_names=_unique("speeds", speeds),
            body_names=body_names,
            frame_names=_unique("frames", (*body_names, *(each.name for each in self.frames))),
            marker_names=tuple(marker.name for marker in self.markers),
            muscle_names=tuple(muscle.name for muscle in self.muscles),
            tree=build_tree(self.bodies, self.coordinates, self.frames, self.markers),
            total_mass=float(sum(body.mass for body in self.bodies)),
            _sources=MappingProxyType(_trace_sources(self)),
        )

    def __repr__(self) -> str:
        return (
            f"<Model '{self.name}': {len(self.bodies)} bodies, {len(self.coordinates)} "
            f"coordinates, {len(self.markers)} markers, {self.total_mass:.4g} kg>"
        )

    @property
    def default_q(self) -> Floats:
        """(coordinates,) the default pose, as a new array."""
        return np.array([each.default for each in self.coordinates], dtype=np.float64)

    def with_armature(self, armature: float | Mapping[str, float]) -> "Model":
        """A copy with rotor inertias, in kg·m² at the joint (kg at one that slides).

        Args:
            armature: Values by the names in ``dof_names``; the other dofs keep theirs. One number
                is for every coordinate but those of ball and free joints and those that follow
                another.
        """
        if not isinstance(armature, Mapping):
            armature = dict.fromkeys(_driven_dofs(self), armature)
        given = {}
        for name, value in armature.items():
            if name not in self.dof_names:
                raise LimbworkError(unknown_name("joint for an armature,", name, self.dof_names))
            given[name] = float(as_finite(f"the armature of '{name}'", value))
        coordinates = (
            replace(each, armature=given.get(each.dof or each.name, each.armature))
            for each in self.coordinates
        )
        return replace(self, coordinates=tuple(coordinates))

    def reduced(self) -> "Model":
        """The same mechanism in its independent coordinates, with couplers and locks folded in.

        The forces and armatures at dependent coordinates pass to those that they follow. Ranges
        stay as they are: that of a dependent coordinate does not narrow its leader's.
        """
        return self._reduced if self._sources else self

    def expand(self, q: ArrayLike) -> Floats:
        """(..., coordinates) of this model, from the q of `reduced`."""
        column = {name: i for i, name in enumerate(self.coordinate_names)}
        free = [i for name, i in column.items() if name not in self._sources]
        q = as_floats("q of the reduced model", q, len(free))
        full = np.empty((*q.shape[:-1], len(column)))
        full[..., free] = q
        for name, (leader, function) in self._sources.items():
            full[..., column[name]] = function(0.0 if leader is None else full[..., column[leader]])
        return full

    def source_of(self, name: str) -> Source:
        """The coordinate of `reduced` that one follows (None if it is locked), and how."""
        return self._sources.get(name) or (name, Function.linear())

    @cached_property
    def _reduced(self) -> "Model":
        sources = self._sources
        free = {each.name: each for each in self.coordinates if each.name not in sources}
        for each in self.coordinates:
            leader, function = sources.get(each.name, (None, None))
            if leader is None or function is None:
                continue
            if each.locked:
                text = f"'{each.name}' is locked but also follows '{leader}'; its lock is ignored"
                warn("lock-ignored", text, coordinate=each.name, leader=leader)
            free[leader] = _with_follower(free[leader], each, function)

        def fold(motion: Motion) -> Motion:
            if not sources.keys() & motion.coordinates:
                return motion
            leader, function = sources[motion.coordinates[0]]
            coordinates = () if leader is None else (leader,)
            return replace(motion, coordinates=coordinates, function=function.then(motion.function))

        bodies = []
        for body in self.bodies:
            if (motions := tuple(map(fold, body.motions))) == body.motions:
                bodies.append(body)
                continue
            spatial = body.spatial_speeds and sources.keys().isdisjoint(gimbal_of(body))
            bodies.append(replace(body, motions=motions, spatial_speeds=spatial))
        return replace(
            self,
            bodies=tuple(bodies),
            coordinates=tuple(free.values()),
            couplers=(),
            muscles=tuple(fold_muscle(each, sources) for each in self.muscles),
            actuators=tuple(fold_actuator(each, sources) for each in self.actuators),
        )


def _with_follower(leader: Coordinate, follower: Coordinate, function: Function) -> Coordinate:
    """``leader``, with the damping and armature of a coordinate that is a function of it."""
    curved = [(inertia, function.then(curve)) for inertia, curve in follower.curved_armatures]
    square = 0.0 if function.line is None else function.line[0] * function.line[0]
    if function.line is None and follower.armature:
        curved.append((follower.armature, function))
    return replace(
        leader,
        damping=leader.damping + follower.damping * square,
        armature=leader.armature + follower.armature * square,
        curved_armatures=(*leader.curved_armatures, *curved),
    )


def _driven_dofs(model: Model) -> list[str]:
    """The dofs at which a robot would have motors."""
    passive = {each.dependent for each in model.couplers}
    for body in model.bodies:
        for motion in body.motions:
            if body.spatial_speeds or len(motion.coordinates) > 1:
                passive.update(motion.coordinates)
    return [x.dof or x.name for x in model.coordinates if x.name not in passive]


def with_same_tree(
    model: Model,
    coordinates: tuple[Coordinate, ...] | None = None,
    muscles: tuple[Muscle, ...] | None = None,
) -> Model:
    """A quick copy, for changes from which nothing follows: to ranges or muscles' parameters."""
    copy = object.__new__(Model)
    vars(copy).update({x.name: getattr(model, x.name) for x in fields(model)})
    vars(copy).update(
        coordinates=coordinates or model.coordinates, muscles=muscles or model.muscles
    )
    return copy


def warn_of_constraints(model: Model, consequence: str) -> None:
    """Say what it means for a result that the model has ``unenforced`` constraints, if it has."""
    if model.unenforced:
        message = f"the model's constraints are not enforced: {listed(model.unenforced)}"
        warn("constraints-ignored", f"{message}. {consequence}", constraints=[*model.unenforced])


def check_coordinate_count(count: int) -> None:
    """Refuse a model past the limit. Readers call it as they go, so that the refusal is quick."""
    if count > MAX_COORDINATES:
        raise LimbworkError(f"more than the limit of {MAX_COORDINATES:,} coordinates; split it")


def _unique(kind: str, names: Iterable[str]) -> tuple[str, ...]:
    counts = collections.Counter(names)
    for name, count in counts.items():
        if count > 1:
            raise LimbworkError(f"{count} {kind} are named '{name}'; rename all but one")
    return tuple(counts)


def _trace_sources(model: Model) -> dict[str, Source]:
    """What each dependent or locked coordinate comes down to."""
    motions = (motion for body in model.bodies for motion in body.motions)
    bundled = {name for each in motions if len(each.coordinates) > 1 for name in each.coordinates}
    single = {each.name: each for each in model.coordinates if each.name not in bundled}
    _unique("couplers' dependent coordinates", (each.dependent for each in model.couplers))
    couplers = {each.dependent: each for each in model.couplers}
    sources: dict[str, Source] = {}
    starts = [*couplers, *(each.name for each in model.coordinates if each.locked)]
    for start in [look_up("coordinate to couple or lock", name, single).name for name in starts]:
        chain: list[Coupler] = []
        name = start
        while name in couplers and name not in sources:
            if couplers[name] in chain:
                loop = " → ".join([*(each.dependent for each in chain), name])
                raise LimbworkError(f"coordinates follow each other in a loop ({loop}); break it")
            chain.append(couplers[name])
            name = chain[-1].independent
        root = look_up(f"leader of '{start}',", name, single)
        if root.locked and name not in sources:
            sources[name] = None, Function.linear(0.0, root.default)
        leader, function = sources.get(name, (name, Function.linear()))
        for coupler in reversed(chain):
            function = function.then(coupler.function)
            if len(function.stages) > _MAX_COUPLER_CHAIN:
                raise LimbworkError(f"couplers nest deeper than the limit of {_MAX_COUPLER_CHAIN}")
            sources[coupler.dependent] = leader, function
    return sources
