"""The flat arrays that the solver's kernels walk: a constant `Problem` and a changing `Work`.

Joints come depth first, and axes, variables and markers follow their order, so a limb is one run
of rows in each. A pose ``q`` holds the coordinates of the model with its exact constraints folded
in. A variable is one degree of freedom of it that a marker or a term depends on.
"""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats
from limbwork.kinematics._kernels import PLACE
from limbwork.model import Records


def _record(*fields: tuple) -> np.dtype:
    return np.dtype(list(fields), align=True)


MARKER = _record(("joint", "i8"), ("column", "i8"), ("weight", "f8"), ("position", "f8", 3))
AXIS = _record(
    ("joint", "i8"),
    ("variable", "i8"),
    ("parent", "i8"),  # the next axis towards the world, or -1
    ("slides", "?"),
)
VARIABLE = _record(
    ("coordinate", "i8"),
    ("parent", "i8"),  # in the Hessian's elimination tree, or -1
    ("depth", "i8"),  # its number of ancestors there, which is its column of the packed Hessian
    ("rotor", "i8"),  # or -1
    ("lower", "f8"),  # the bounds of the search
    ("upper", "f8"),
    ("low", "f8"),  # the range that the model states, clamped or not
    ("high", "f8"),
    ("middle", "f8"),
    ("unit", "f8"),  # what counts as a large step: 1 for an angle, the model's size for a length
    ("angular", "?"),
    ("periodic", "?"),  # a full turn changes nothing
    ("wraps", "?"),  # periodic and clamped to a full turn or more
    ("carries", "?"),  # slides the whole body through the world
)
# Three variables that together make any rotation: a ball joint, or three turns about one point,
# whose z-x-z Euler angles are slopes * coordinates + offsets.
ROTOR = _record(
    ("joint", "i8"),  # the last, whose frame is the turned one
    ("variable", "i8"),  # the first
    ("coordinates", "i8", 4),
    ("slopes", "f8", 3),
    ("offsets", "f8", 3),
    ("markers", "i8", 2),
    ("ball", "?"),
)
# A function of one coordinate, in the form that `drive` takes.
_FUNCTION = (("curve", "i8"), ("slope", "f8"), ("intercept", "f8"), ("coordinate", "i8"))
OUTPUT = _record(*_FUNCTION, ("variable", "i8"))
# weight / 2 * (function(coordinate) - follower - target)², the follower being a variable or -1.
TERM = _record(*_FUNCTION, ("variable", "i8"), ("follower", "i8"), ("weight", "f8"))
# Runs of rows, as start and stop. The variables before ``trunk`` come before its first fork.
LIMB = _record(
    ("joints", "i8", 2),
    ("axes", "i8", 2),
    ("variables", "i8", 2),
    ("markers", "i8", 2),
    ("trunk", "i8"),
    ("period", "i8"),  # the fewest frames from one routine fresh start to the next
)

# Positions are measured from the centre of the visible markers, which keeps the sums exact.
SIGHT = _record(
    ("seen", "f8", 3),
    ("fitted", "f8", 3),
    ("weight", "f8"),  # 0 if hidden; they add up to 1
    ("square", "f8"),  # the squared error
    ("usual", "f8"),  # its recent level; NaN until the marker is first seen
)
LOCAL = _record(
    ("gradient", "f8"),
    ("scale", "f8"),  # the most curvature that its markers could give; 0 if it has none
    ("step", "f8"),
    ("right", "f8"),
    ("moved", "f8"),  # the sum of steps since the descent began
    ("pinned", "?"),  # for this step
    ("frozen", "?"),  # for this descent
    ("spherical", "?"),  # the step is a rotation vector, not a change of the coordinate
)
MEMORY = _record(
    ("center", "f8", 3),
    ("frames", "i8"),
    ("random", "i8"),
    ("most_seen", "i8"),
    ("doubtful", "?"),
    ("lost", "?"),
)
RIVAL = _record(
    ("cost", "f8"),  # of the limb's second-best minimum; inf if none is known
    ("last", "i8"),  # the frame of its last fresh start
    ("close", "i8"),  # the last frame in which it was upset or had a close rival
    ("starts", "i8"),
)
SUMS = 20
_LONG_AGO = 30  # frames

# The rows of `Work.poses`. GOOD is the last pose with no spike, and ANCHOR settles which of the
# equivalent angles are given.
CURRENT, PREVIOUS, GOOD, ANCHOR, DEFAULT, BODY_TRY, LIMB_TRY, STEP_TRY = range(8)

CONVERGED, SPIKE, EMPTY = 1, 2, 4


class Problem(NamedTuple):
    """What stays the same from frame to frame. The first limb is the whole model."""

    joints: Records
    curves: Floats
    markers: Records
    axes: Records
    variables: Records
    rotors: Records
    terms: Records
    outputs: Records
    functions: Floats  # the curves of terms and outputs
    limbs: Records
    size: float  # metres: how far the markers lie from their centre
    steadiness: float


class Work(NamedTuple):
    """Scratch space, and what is remembered between frames."""

    poses: Floats
    places: Records
    sights: Records
    targets: Floats
    sums: Floats
    twists: Floats
    locals: Records
    hessian: Floats
    factor: Floats
    memory: Records
    rivals: Records
    rival_poses: Floats


def fresh_work(problem: Problem, default: Floats) -> Work:
    """The state before the first frame, at the pose ``default``."""
    places, sights = np.zeros(len(problem.joints), PLACE), np.zeros(len(problem.markers), SIGHT)
    places["rotation"], sights["usual"] = np.eye(3), np.nan
    packed = len(problem.variables), problem.variables["depth"].max(initial=0) + 1
    return Work(
        poses=np.tile(default, (STEP_TRY + 1, 1)),
        places=places,
        sights=sights,
        targets=np.zeros(len(problem.terms)),
        sums=np.zeros((len(problem.joints), SUMS)),
        twists=np.zeros((len(problem.axes), 6)),
        locals=np.zeros(len(problem.variables), LOCAL),
        hessian=np.zeros(packed),
        factor=np.zeros(packed),
        memory=np.zeros(1, MEMORY),
        rivals=np.array([(np.inf, -n, -_LONG_AGO, n) for n in range(len(problem.limbs))], RIVAL),
        rival_poses=np.tile(default, (len(problem.limbs), 1)),
    )
