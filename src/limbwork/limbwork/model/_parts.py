"""What a model is made of. Lengths are metres and angles radians; a pose is a 4×4 matrix."""

import math
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from limbwork.model._frozen import Frozen
from limbwork.model._functions import Function

CoordinateKind = Literal["rotational", "translational", "coupled", "quaternion"]
Role = Literal["muscle", "actuator", "force", "constraint", "other"]

UNIT_OF_KIND = {"rotational": "rad", "translational": "m"}


@dataclass(frozen=True)
class Coordinate(Frozen):
    """One entry of q, with its range, default, damping and armature.

    Attributes:
        kind: "rotational" is an angle and "translational" a length. A "coupled" one drives its
            joint through some other function, and has no unit. "quaternion" is one of four.
        lower, upper: The range, which binds inverse kinematics only if ``clamped``.
        locked: Held at ``default`` in `Model.reduced`.
        damping: Viscous friction in N·m·s/rad or N·s/m.
        dof: The name of its entry of qd, qdd and tau. "" stands for ``name``; a quaternion's w
            has None.
        armature: The inertia of a geared rotor as the joint feels it, which is the rotor's own
            times the square of the gear ratio, in kg·m² (N·m·s²/rad) or kg.
        curved_armatures: In `Model.reduced`, the armature of each coordinate that follows this one
            along a curve, paired with that `Function`.
        max_speed, max_effort: What the file allows, in rad/s and N·m, or m/s and N.
    """

    name: str
    kind: CoordinateKind = "rotational"
    default: float = 0.0
    lower: float = -math.inf
    upper: float = math.inf
    clamped: bool = False
    locked: bool = False
    damping: float = 0.0
    dof: str | None = ""
    armature: float = 0.0
    curved_armatures: tuple[tuple[float, Function], ...] = ()
    max_speed: float = math.inf
    max_effort: float = math.inf


@dataclass(frozen=True, eq=False)
class Motion(Frozen):
    """One elementary joint, which acts in the frame that the motions before it leave.

    Attributes:
        kind: A "turn" about ``axis`` or a "slide" along it, by ``function`` of one coordinate.
            A "ball" takes a quaternion's x, y, z, w, and its speeds are the angular velocity in
            the moved frame. A "free" joint takes a position and then a quaternion, and its speeds
            are the linear and the angular velocity in the moved frame.
        coordinates: Their names. With none, a turn or slide stays at ``function(0)``.
        drops_coriolis: Leave out the angular acceleration that this turn and the turn just before
            it cause together, as OpenSim does in some custom joints.
    """

    kind: Literal["turn", "slide", "ball", "free"]
    coordinates: tuple[str, ...]
    axis: ArrayLike = (0.0, 0.0, 1.0)
    function: Function = field(default_factory=Function.linear)
    drops_coriolis: bool = False


@dataclass(frozen=True, eq=False)
class Body(Frozen):
    """A rigid body. Its pose is the parent's, times ``mount``, the motions and ``offset``.

    Attributes:
        parent: Another body, or None for the world.
        joint: The name of its joint, where the file gives one.
        mass: kg.
        center_of_mass: (3,) in the body's frame.
        inertia: (3, 3) kg·m² about the centre of mass, in the body's axes. Only its symmetric
            part counts.
        spatial_speeds: The last three motions turn about x, y and z, but their speeds are the
            angular velocity in the mount's axes, as in OpenSim's ball and free joints.
        spatial_angles: With ``spatial_speeds``, the three coordinates that are those angles, if
            they are not those of the last three motions, as on an ellipsoid.
    """

    name: str
    parent: str | None = None
    mount: ArrayLike = field(default_factory=lambda: np.eye(4))
    motions: tuple[Motion, ...] = ()
    offset: ArrayLike = field(default_factory=lambda: np.eye(4))
    joint: str = ""
    mass: float = 0.0
    center_of_mass: ArrayLike = (0.0, 0.0, 0.0)
    inertia: ArrayLike = field(default_factory=lambda: np.zeros((3, 3)))
    spatial_speeds: bool = False
    spatial_angles: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False)
class Frame(Frozen):
    """A named pose fixed in a body, or in the world if ``body`` is None."""

    name: str
    body: str | None
    pose: ArrayLike


@dataclass(frozen=True, eq=False)
class Marker(Frozen):
    """A named point fixed in a body or frame, or in the world if ``frame`` is None."""

    name: str
    frame: str | None
    position: ArrayLike = (0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Coupler(Frozen):
    """``dependent = function(independent)``: a mimic joint or a coordinate coupler."""

    dependent: str
    independent: str
    function: Function


@dataclass(frozen=True, eq=False)
class Closure(Frozen):
    """What closes a loop. Only `limbwork.mechanism` enforces it.

    Attributes:
        first, second: The two bodies; None is the world.
        first_pose, second_pose: The place where it acts, in each of them.
        kind: At a "point" their origins meet, and at a "weld" their axes too. A "rod" keeps the
            origins ``length`` metres apart; None takes their distance as they are drawn.
    """

    name: str
    first: str | None
    first_pose: ArrayLike
    second: str | None
    second_pose: ArrayLike
    kind: Literal["point", "weld", "rod"] = "point"
    length: float | None = None


@dataclass(frozen=True)
class PassedOver(Frozen):
    """Something in the file that is no part of the rigid-body model.

    Attributes:
        kind: Its tag or class, such as "Thelen2003Muscle" or "visual".
        role: "muscle", "actuator" or "force" for what applies forces in the tool that the file
            was made for, and "constraint" for what ties coordinates together there. All else,
            whatever is switched off included, is "other".
        groups: The named groups of forces that it is a member of.
    """

    kind: str
    name: str = ""
    role: Role = "other"
    groups: tuple[str, ...] = ()


def gimbal_of(body: Body) -> tuple[str, ...]:
    """The coordinates of a body's ``spatial_speeds``."""
    return body.spatial_angles or tuple(x for each in body.motions[-3:] for x in each.coordinates)


def free_joint(prefix: str) -> tuple[Motion, tuple[Coordinate, ...]]:
    """A free joint with its coordinates ``prefix_x`` to ``_qw`` and speeds ``_vx`` to ``_wz``."""
    coordinates = (
        *(Coordinate(f"{prefix}_{a}", "translational", dof=f"{prefix}_v{a}") for a in "xyz"),
        *(Coordinate(f"{prefix}_q{a}", "quaternion", dof=f"{prefix}_w{a}") for a in "xyz"),
        Coordinate(f"{prefix}_qw", "quaternion", default=1.0, dof=None),
    )
    return Motion("free", tuple(each.name for each in coordinates)), coordinates
