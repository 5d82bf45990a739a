"""Scaling a mechanism's pose towards home until it is legal, and the table that this takes.

`limits_of` gives one `_limb.LIMB`. Its first n entries of these fields are all that the clamp
(`_control.limit_pose`) reads:

    home      the pose that all are scaled towards
    box       (n, 2) the joints' ranges; for one that has none, as far as the linkage was surveyed
    travels   (n, 2) the motors', as the drives read; none for a motor that is one of the joints
    scales    each joint's usual travel
    radii     the reach, as a multiple of ``scales``, over the surface of a cube of directions

For a direction d, u = d / scales. Its first largest entry in size, u[axis], picks the face
2 axis + (u[axis] > 0). The others, in their order and over |u[axis]|, run from -1 to 1 in ``cells``
steps each. So ``radii`` is (2 n, cells + 1, ...) with n - 1 such axes, flat in C's order. It is
interpolated linearly along each, and the reach is that over |u[axis]|, times d.
"""

import itertools
import math
import weakref
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats
from limbwork.errors import LimbworkError
from limbwork.mechanism import _control as control
from limbwork.mechanism._limb import CELLS, LIMB
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._solve import LEAST_MARGIN
from limbwork.mechanism._table import TO_JOINTS, TO_MOTORS

_WIDEST_TURN = 3.0  # rad from the middle of a motor's travel; clear of the wrap at π
_PAST_THE_BOX, _MOST_SCALES = 1.25, 8.0  # how far to survey
_MARCH = {1: 0.01, 2: 0.02, 3: 0.04}  # scales between samples along a ray
_FINEST = 1e-5  # scales
_STEEPEST_EDGE = {1: 8.0, 2: 8.0, 3: 4.0}  # d ln(radius) / d(direction)
_TRIM, _MOST_TRIMS, _SAG = 0.995, 100, 0.95  # of radii where the margin sags between two rays

_TABLES: "weakref.WeakKeyDictionary[Mechanism, Any]" = weakref.WeakKeyDictionary()


def clamp(mechanism: Mechanism, q: ArrayLike) -> tuple[Floats, NDArray[np.int64]]:
    """Scale (..., n) poses towards ``home`` until the ranges and the linkage's reach allow them.

    Returns:
        The poses, and (...) the `Status` of the limit that each now touches. A legal pose comes
        back unchanged, and one that is not finite as NaN, with `Status.BAD_COMMAND`.
    """
    table = limits_of(mechanism)
    q = as_floats("q", q, len(mechanism.joints))
    poses, status = control.limited(table, _padded(q.reshape(-1, q.shape[-1])))
    return poses[:, : q.shape[-1]].reshape(q.shape), status.astype(np.int64).reshape(q.shape[:-1])


def limits_of(mechanism: Mechanism) -> Any:
    """Its record for the shared kernels, in an array of one. It is surveyed on first use."""
    if not isinstance(mechanism, Mechanism):
        kind = type(mechanism).__name__
        raise LimbworkError(f"expected a Mechanism, as load_mechanism returns, not {kind}")
    if mechanism not in _TABLES:
        table = _describe(mechanism)
        _survey(mechanism, table)
        _TABLES[mechanism] = table
    return _TABLES[mechanism]


def _padded(rows: Floats) -> Floats:
    padded = np.zeros((len(rows), 3))
    padded[:, : rows.shape[1]] = rows
    return padded


def _describe(mechanism: Mechanism) -> Any:
    table, count = np.zeros(1, LIMB), len(mechanism.joints)
    table["linkage"], own = mechanism._table, table[0]
    for name in ("box", "travels", "turn", "unwrapped"):
        own[name] = -math.inf, math.inf
    own["max_speeds"] = own["max_torques"] = math.inf
    own["scales"], own["paces"], own["cells"] = 1.0, 1.0, CELLS[count]
    own["max_speeds"][:count] = mechanism.max_speeds
    own["max_torques"][:count] = mechanism.max_torques
    own["home"][:count], own["box"][:count] = mechanism.home, own["linkage"]["extents"][:count]
    angles, linkage = mechanism.joint_to_motor(mechanism.home), own["linkage"]
    own["home_angles"][:count] = own["idle_angles"][:count] = angles
    plan, motors = linkage["plans"][TO_MOTORS], linkage["plans"][TO_JOINTS]["given"]
    for i, name in enumerate(mechanism.motors):
        if name in mechanism.joints:
            continue
        own["travels"][i] = lowest, highest = mechanism.motor_ranges[i]
        if not lowest < angles[i] < highest:
            raise LimbworkError(
                f"{mechanism.name}: at home, {name} is at {angles[i]:.4g}, which is not inside its "
                f"range of {lowest:.4g} to {highest:.4g}. Commands are scaled towards home, so "
                "check that range, or give the joints ranges that the motors can follow"
            )
        if plan["closed"] == plan["count"] and not mechanism.motor_slides[i]:
            middle = linkage["centres"][motors[i]] * linkage["signs"][i]
            middle += linkage["zero_offsets"][i]
            own["unwrapped"][i] = middle - _WIDEST_TURN, middle + _WIDEST_TURN
    return table


def _survey(mechanism: Mechanism, table: Any) -> None:
    """Fill in the scales, the reach and what follows from it."""
    own, count, slides = table[0], len(mechanism.joints), mechanism.joint_slides
    sides = np.abs(own["box"][:count] - mechanism.home[:, None])
    axes = (np.eye(count)[:, None] * (sides * [-1, 1])[..., None]).reshape(-1, count)
    shares = control.march(table, _padded(axes), np.ones(len(axes)), _MARCH[1], _FINEST, 1.0)
    scales = (sides * shares.min(0).clip(max=1.0).reshape(count, 2)).mean(1)
    if not (scales > 0).all():
        raise LimbworkError(
            f"{mechanism.name}: {mechanism.joints[scales.argmin()]} can't move from home, which "
            "is at or very near a singularity; draw the linkage, or set its ranges, away from that"
        )
    own["scales"][:count] = scales
    if slides.any() and not slides.all():
        own["paces"][:count] = np.where(slides, scales / scales[~slides].mean(), 1.0)

    cube = _Cube(count, CELLS[count])
    rays, neighbours = cube.directions * scales, cube.neighbours()
    # The box is not surveyed: a side of it near home would be a steep edge, and cut off too much.
    ends = np.full(len(rays), min(_PAST_THE_BOX * (sides / scales[:, None]).max(), _MOST_SCALES))
    growth = math.exp(_STEEPEST_EDGE[count] * 2 / CELLS[count])
    radii, shared = control.march(table, _padded(rays), ends, _MARCH[count], _FINEST, growth)
    radii = np.minimum(radii, ends)
    # A singularity that one ray meets and the next passes by lies somewhere between the two.
    at_a_cliff = radii[neighbours].max(1) > radii * growth
    shared = np.where(at_a_cliff, np.minimum(shared, radii), shared)
    finer = _Cube(count, 2 * CELLS[count])
    doubtful = np.arange(len(finer.points))
    for _ in range(_MOST_TRIMS):
        radii = control.smoothed(radii, shared, neighbours, growth)
        own["radii"][: len(cube.places)] = radii[cube.places]
        edge = _edge(table, finer.directions[doubtful] * scales)[0][:, :count]
        doubtful = doubtful[~(mechanism.margin(edge) >= _SAG * LEAST_MARGIN)]
        if not len(doubtful):
            break
        radii[cube.around(finer.points[doubtful])] *= _TRIM

    control.fill_ranges(table, *_edge(table, rays))
    for i in np.flatnonzero(~slides):
        lowest, highest = own["ranges"][i]
        half = max(math.pi, _PAST_THE_BOX * (highest - lowest) / 2)
        own["turn"][i] = (lowest + highest) / 2 + np.array([-half, half])


def _edge(table: Any, rays: Floats) -> tuple[Floats, Floats]:
    """The outermost legal poses, and their statuses."""
    return control.limited(table, table["home"] + 2 * _MOST_SCALES * _padded(rays))


class _Cube:
    """The whole ``points`` on a cube's surface; and their ``places`` there, face by face."""

    def __init__(self, count: int, cells: int) -> None:
        grid = np.array([*itertools.product(range(cells + 1), repeat=count - 1)], dtype=int)
        faces = [np.insert(grid, axis, end, 1) for axis in range(count) for end in (0, cells)]
        self.points, places = np.unique(np.concatenate(faces), axis=0, return_inverse=True)
        self.places, self.directions = places.ravel(), self.points * 2 / cells - 1
        self._numbers = np.full((cells + 3,) * count, -1)
        self._numbers[tuple(self.points.T + 1)] = np.arange(len(self.points))

    def neighbours(self) -> Any:
        """A row for each point: itself and those next to it."""
        steps = itertools.product(range(3), repeat=self._numbers.ndim)
        near = np.stack([self._numbers[tuple((self.points + step).T)] for step in steps], 1)
        return np.where(near < 0, np.arange(len(near))[:, None], near)

    def around(self, halves: Any) -> Any:
        """The points that these of a cube with twice the cells lie between."""
        steps = itertools.product(range(2), repeat=self._numbers.ndim)
        return np.unique([self._numbers[tuple((halves + step).T // 2 + 1)] for step in steps])
