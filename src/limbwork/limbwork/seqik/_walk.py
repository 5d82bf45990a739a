"""The kernel that walks a limb from base to tip in every frame, and what it is given."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from limbwork._core import AXES, Floats, rotation_between
from limbwork._kernels import Vector, borrowing, kernel, la
from limbwork.seqik._chain import BodyFrame, Chain
from limbwork.seqik._closed_form import ROUNDING, Span, solve_one, solve_two

# Columns of the joint table and of the stage table. Points are in lengths of their segment.
AXIS, PIVOT, LOWER, UPPER, LAST = 0, 3, 6, 7, 8
DIRECTION, CENTRE, LENGTH, BEGIN, END, HOLD, IS_CLOSED = 0, 3, 6, 7, 8, 9, 10
# Bits of a joint's flags.
AT_LIMIT, UNDETERMINED, RESTRAINED = 1, 2, 4
Flags = NDArray[np.uint8]

# No limb's segments are all this many times longer, or all shorter, than its chain says.
WRONG_SCALE = 4.0
_IN_LINE = 1e-6  # the sine below which three markers span no plane
_NO_POSES = np.empty((0, 4, 3))


class Tables(NamedTuple):
    """A chain as `walk` takes it. Unknown lengths are NaN. Copy the arrays before use."""

    joints: Floats
    stages: Floats
    open_stages: tuple[int, ...]  # those with no closed form


def tables_of(chain: Chain) -> Tables:
    """Made once and kept on the chain: comparing two chains takes longer than solving a frame."""
    kept = vars(chain)
    if "_tables" not in kept:
        kept["_tables"] = _build_tables(chain)
    return kept["_tables"]


def _build_tables(chain: Chain) -> Tables:
    joints = np.array([[*j.axis, *j.pivot, j.lower, j.upper, j.initial] for j in chain.joints])
    stages = np.zeros((len(chain.directions), IS_CLOSED + 1))
    stages[:, DIRECTION : DIRECTION + 3] = chain.directions
    stages[:, LENGTH] = chain.segment_lengths or math.nan
    stages[:, HOLD] = max(math.sin(chain.hold_within), ROUNDING)
    numbers = np.array([joint.stage for joint in chain.joints])
    for number, stage in enumerate(stages, start=1):
        stage[BEGIN], stage[END] = np.searchsorted(numbers, [number, number + 1])
        centre = _meeting_point(joints[numbers == number])
        if centre is not None:
            stage[CENTRE : CENTRE + 3], stage[IS_CLOSED] = centre, 1.0
    return Tables(joints, stages, tuple(np.flatnonzero(stages[:, IS_CLOSED] == 0).tolist()))


def rows_of(stage: Floats) -> slice:
    """A stage's joints."""
    return slice(int(stage[BEGIN]), int(stage[END]))


def _meeting_point(joints: Floats) -> Floats | None:
    """A point on the axes of up to two joints, if there is one."""
    if len(joints) > 2:
        return None
    if len(joints) < 2:
        return joints[0, PIVOT : PIVOT + 3] if len(joints) else np.zeros(3)
    (u, v), (p, q) = joints[:, AXIS : AXIS + 3], joints[:, PIVOT : PIVOT + 3]
    s, t = np.linalg.lstsq(np.column_stack([u, -v]), q - p, rcond=1e-6)[0]
    return p + s * u if np.linalg.norm(p + s * u - q - t * v) < ROUNDING else None


def body_poses(chain: Chain, points: Floats) -> Floats:
    """(frames, 4, 3): the x, y and z axes and the origin; NaN where the markers don't give them.

    ``points`` is contiguous, (frames, markers, 3). For the data's own axes there are no frames.
    """
    if chain.body_frame:
        return trunk_poses(chain.body_frame, chain.marker_names, points)
    if chain.up_axis == "z":
        return _NO_POSES
    return _upright_pose(chain.up_axis).repeat(len(points), axis=0)


def upright(up_axis: str) -> Floats:
    """(3, 3) turns the data's axes to the base's; its rows are the base's axes."""
    return _upright_pose(up_axis)[0, :3].copy()


@functools.cache
def _upright_pose(up_axis: str) -> Floats:
    return np.vstack([rotation_between(AXES[up_axis], AXES["z"]), np.zeros(3)])[None]


def trunk_poses(body: BodyFrame, names: Sequence[str], points: Floats) -> Floats:
    """As `body_poses`, of points that have these names."""
    left, right, third = map(names.index, body.markers)
    sign, poses = 1.0 if body.side in ("front", "above") else -1.0, np.empty((len(points), 4, 3))
    _fill_poses(points, left, right, third, sign, body.side in ("above", "below"), poses)
    return poses


@kernel
def _fill_poses(
    points: Floats, left: int, right: int, third: int, sign: float, is_upright: bool, poses: Floats
) -> None:
    for frame in range(len(points)):
        a, b = la.vector(points[frame, left]), la.vector(points[frame, right])
        origin, y = la.scale(0.5, la.add(a, b)), la.unit(la.subtract(a, b))
        toward = la.scale(sign, la.subtract(la.vector(points[frame, third]), origin))
        normal = la.cross(toward, y)
        size = la.norm(normal)
        normal = la.scale(1.0 / size if size > _IN_LINE * la.norm(toward) else math.nan, normal)
        x = la.scale(-1.0, normal) if is_upright else la.cross(y, normal)
        la.put_vector(poses[frame, 0], x)
        la.put_vector(poses[frame, 1], y)
        la.put_vector(poses[frame, 2], la.cross(x, y))
        la.put_vector(poses[frame, 3], origin)


def measure_segments(chain: Chain, points: Floats) -> Floats:
    """(frames, stages) distances between neighbouring keypoints; NaN where there is none."""
    lengths = np.empty((len(points), len(chain.directions)))
    _fill_lengths(points if points.flags.carray else points.copy(), lengths)
    return lengths


@kernel
def _fill_lengths(points: Floats, lengths: Floats) -> None:
    for frame in range(len(points)):
        for k in range(lengths.shape[1]):
            start, end = la.vector(points[frame, k]), la.vector(points[frame, k + 1])
            length = la.norm(la.subtract(end, start))
            lengths[frame, k] = length if 0 < length < math.inf else math.nan


@borrowing
def span_of(joint: Floats) -> Span:
    return joint[LOWER], joint[UPPER], joint[LAST]


@borrowing
def _scale_vote(stages: Floats, points: Floats) -> int:
    """1 if every visible segment is of the wrong scale, -1 if one is not, 0 if none is visible."""
    seen = long = short = 0
    for k in range(len(stages)):
        segment = la.subtract(la.vector(points[k + 1]), la.vector(points[k]))
        squared_ratio = la.dot(segment, segment) / stages[k, LENGTH] ** 2
        seen += math.isfinite(squared_ratio)
        long += WRONG_SCALE**2 < squared_ratio < math.inf
        short += squared_ratio < WRONG_SCALE**-2
    return 0 if seen == 0 else 1 if max(long, short) == seen else -1


@kernel
def walk(
    joints: Floats,
    stages: Floats,
    given: int,
    points: Floats,
    bases: Floats,
    angles: Floats,
    positions: Floats,
    residuals: Floats,
    flags: Flags,
) -> bool:
    """Solve every frame, carrying the last angles in ``joints``; say if the scale is wrong.

    The first ``given`` stages take their angles from ``angles``. At a later stage with no closed
    form the walk stops, and leaves in ``positions`` that stage's target, in the stage's own axes
    and length, for the caller to solve. ``bases`` holds each frame's axes in rows, or is empty.
    """
    votes = 0
    for frame in range(len(points)):
        votes += _scale_vote(stages, points[frame])
        axes = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0)
        if len(bases):
            axes = la.matrix(bases[frame])
        start = la.vector(points[frame, 0])
        if not math.isfinite(la.dot(start, start)):
            start = math.nan, math.nan, math.nan
        la.put_vector(positions[frame, 0], start)
        for k in range(len(stages)):
            stage, begin, end = stages[k], int(stages[k, BEGIN]), int(stages[k, END])
            measured = la.vector(points[frame, k + 1])
            target = la.apply(axes, la.scale(1.0 / stage[LENGTH], la.subtract(measured, start)))
            if math.isfinite(la.dot(target, target)):
                if k >= given and not stage[IS_CLOSED]:
                    la.put_vector(positions[frame, k + 1], target)
                    break
                if k >= given and begin < end:
                    _solve_stage(joints, stage, target, angles[frame], flags[frame])
                axes, segment = _advance(joints, stage, axes, angles[frame], flags[frame])
                start = la.add(start, segment)
            else:
                start = math.nan, math.nan, math.nan
                for j in range(begin, end):
                    angles[frame, j], flags[frame, j] = math.nan, 0
            la.put_vector(positions[frame, k + 1], start)
            residuals[frame, k] = la.norm(la.subtract(measured, start))
    return votes > 0


@borrowing
def _advance(
    joints: Floats, stage: Floats, axes: la.Matrix, angles: Floats, flags: Flags
) -> tuple[la.Matrix, Vector]:
    """Turn a stage's joints. Gives the axes that they leave, and the segment in the data's axes."""
    pivot = segment = 0.0, 0.0, 0.0
    for j in range(int(stage[BEGIN]), int(stage[END])):
        joint = joints[j]
        angle = joint[LAST] = angles[j]
        if min(angle - joint[LOWER], joint[UPPER] - angle) <= ROUNDING:
            flags[j] |= AT_LIMIT
        last, pivot = pivot, la.vector(joint, PIVOT)
        if pivot != last:
            segment = la.add(segment, la.apply(la.transpose(axes), la.subtract(pivot, last)))
        axes = la.compose(la.axis_matrix(la.vector(joint, AXIS), -angle), axes)
    rest = la.apply(la.transpose(axes), la.subtract(la.vector(stage, DIRECTION), pivot))
    return axes, la.scale(stage[LENGTH], la.add(segment, rest))


@borrowing
def _solve_stage(joints: Floats, stage: Floats, target: Vector, out: Floats, flags: Flags) -> None:
    begin, centre = int(stage[BEGIN]), la.vector(stage, CENTRE)
    tip, target = la.subtract(la.vector(stage, DIRECTION), centre), la.subtract(target, centre)
    if la.dot(target, target) <= ROUNDING**2:
        target = 0.0, 0.0, 0.0
    u, first = la.vector(joints[begin], AXIS), span_of(joints[begin])
    if stage[END] - begin == 1:
        a, held_a = solve_one(u, first, tip, target, stage[HOLD])
    else:
        v, second = la.vector(joints[begin + 1], AXIS), span_of(joints[begin + 1])
        a, b, held_a, held_b = solve_two(u, v, first, second, tip, target, stage[HOLD])
        out[begin + 1], flags[begin + 1] = b, UNDETERMINED * held_b
    out[begin], flags[begin] = a, UNDETERMINED * held_a
