"""One solver for recordings and streams."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike, NDArray

from limbwork._core import Floats, as_floats, warn
from limbwork.errors import LimbworkError
from limbwork.formats.recordings import length_unit
from limbwork.seqik import _walk
from limbwork.seqik._chain import Chain, metres_in
from limbwork.seqik._continuous import solve_continuous, stage_steps
from limbwork.seqik._ikpy_stage import IkpyStage
from limbwork.seqik._offset_pair import solve_offset_pair

_SAME_SIZE = 1.5  # the most by which a limb may differ from its chain for a unit to be inferred


@dataclass(frozen=True, eq=False, init=False)
class Solution:
    """The fit of one limb. What a missing keypoint leaves unknown is NaN.

    Attributes:
        angles: (..., joints) radians.
        positions: (..., keypoints, 3) the keypoints as the angles place them, in the data's frame.
        residuals: (..., stages) from each segment's reconstructed end to its measured keypoint.
        wrong_scale: Whether in most frames every segment is over four times longer, or shorter,
            than the chain says, as when the two are in different units.
    """

    angles: Floats
    positions: Floats
    residuals: Floats
    wrong_scale: bool
    _flags: _walk.Flags = field(repr=False)

    def __init__(
        self,
        angles: Floats,
        positions: Floats,
        residuals: Floats,
        wrong_scale: bool,
        _flags: _walk.Flags,
    ) -> None:
        fields = vars(self)  # a frozen class's own way takes as long as solving a frame
        fields["angles"], fields["positions"], fields["residuals"] = angles, positions, residuals
        fields["wrong_scale"], fields["_flags"] = wrong_scale, _flags

    @property
    def missing(self) -> NDArray[np.bool_]:
        """(..., joints) angles that are NaN for want of a keypoint."""
        return np.isnan(self.angles)

    @property
    def at_limit(self) -> NDArray[np.bool_]:
        """(..., joints) angles that are on a limit."""
        return self._flags & _walk.AT_LIMIT != 0

    @property
    def undetermined(self) -> NDArray[np.bool_]:
        """(..., joints) angles that the keypoints don't determine, as at a straight elbow."""
        return self._flags & _walk.UNDETERMINED != 0

    @property
    def restrained(self) -> NDArray[np.bool_]:
        """(..., joints) angles of a continuous solution that are kept from the optimum."""
        return self._flags & _walk.RESTRAINED != 0


class Solver:
    """Solves the frames of a stream as they come, each starting from the one before.

    Args:
        chain: The limb.
        unit: That of the keypoints, such as "m". The chain's lengths are converted to it,
            and if the chain states no unit, its unit is inferred from the limb's size. By default
            the two are taken to be in one unit.
        calibration_frames: Lengths or a unit that the chain lacks are estimated from the frames
            so far, and held after this many.

    Attributes:
        inferred_unit: The unit that the chain's lengths were found to be in, or "".
    """

    def __init__(self, chain: Chain, *, unit: str = "", calibration_frames: int = 100) -> None:
        if not isinstance(chain, Chain):
            raise LimbworkError("chain must be one Chain; load_chains gives them by name")
        unit = unit and length_unit(unit)
        if calibration_frames < 1:
            raise LimbworkError(f"calibration_frames must be positive, not {calibration_frames}")
        self._chain = chain.in_unit(unit) if unit and chain.length_unit else chain
        self._unit, self._calibration_frames = unit, calibration_frames
        self._shape = len(chain.marker_names), 3
        self._first_tables = _walk.tables_of(self._chain)
        self.reset()
        self._open_stages: list[tuple[int, slice, Callable[..., None]]] = []
        for k in self._first_tables.open_stages:
            rows = _walk.rows_of(stage := self._stages[k])
            joints = self._joints[rows]
            method = solve_offset_pair if len(joints) == 2 else IkpyStage(joints, stage)
            self._open_stages.append((k, rows, method))

    @property
    def segment_lengths(self) -> Floats:
        """The lengths in use, in the keypoints' unit; NaN for one that is yet to be measured."""
        return self._stages[:, _walk.LENGTH].copy()

    def reset(self) -> None:
        """Start again from the initial angles, and forget what was estimated."""
        chain, (joints, stages, _) = self._chain, self._first_tables
        self._joints, self._stages = joints.copy(), stages.copy()
        self.inferred_unit = ""
        is_lacking = chain.segment_lengths is None or (self._unit and not chain.length_unit)
        # Each segment's measured lengths, for as long as they are still needed.
        self._samples = [np.empty(0)] * len(stages) if is_lacking else []

    def solve(self, keypoints: ArrayLike) -> Solution:
        """Solve the next frame (markers, 3), or the next few (frames, markers, 3).

        The markers are those of ``chain.marker_names``, with NaN for a missing one.
        """
        points = as_floats("keypoints", keypoints, *self._shape)
        if points.ndim > 3:
            raise LimbworkError(f"a stream has one axis of frames, not the shape {points.shape}")
        is_single = points.ndim == 2
        points = points[None] if is_single else points
        points = points if points.flags.carray else points.copy()
        if self._samples:
            self._calibrate(points)
        frames, joints, stages = len(points), self._joints, self._stages
        bases = _walk.body_poses(self._chain, points)
        angles, flags = np.empty((frames, len(joints))), np.empty((frames, len(joints)), np.uint8)
        residuals = np.empty((frames, len(stages)))
        positions = np.empty((frames, len(stages) + 1, 3))
        arrays = points, bases, angles, positions, residuals, flags
        wrong_scale = _walk.walk(joints, stages, 0, *arrays)
        for k, rows, method in self._open_stages:
            seen = ~np.isnan(positions[:, k + 1, 0])
            found, held = angles[seen, rows].copy(), flags[seen, rows].copy()
            more = stage_steps(points[:, : k + 2], seen) if method is solve_continuous else ()
            method(joints[rows], stages[k], positions[seen, k + 1], found, held, *more)
            angles[seen, rows], flags[seen, rows] = found, held
            _walk.walk(joints, stages, k + 1, *arrays)
        if is_single:
            return Solution(angles[0], positions[0], residuals[0], wrong_scale, flags[0])
        return Solution(angles, positions, residuals, wrong_scale, flags)

    def _calibrate(self, points: Floats) -> None:
        """Take each segment's median length over the first frames that show it."""
        samples, frames = self._samples, self._calibration_frames
        for k, new in enumerate(_walk.measure_segments(self._chain, points).T):
            samples[k] = np.concatenate([samples[k], new[~np.isnan(new)]])[:frames]
        lengths = np.array([np.median(each) if len(each) else math.nan for each in samples])
        if self._chain.segment_lengths is not None:
            stated = np.array(self._chain.segment_lengths)
            self.inferred_unit = _infer_unit(stated, lengths, self._unit)
            lengths = stated * metres_in(self.inferred_unit or self._unit) / metres_in(self._unit)
        self._stages[:, _walk.LENGTH] = lengths
        if all(len(each) == frames for each in samples):
            samples.clear()


class _FrameSolver(Solver):
    """For one frame alone, whose own lengths are the medians."""

    def _calibrate(self, points: Floats) -> None:
        self._stages[:, _walk.LENGTH] = _walk.measure_segments(self._chain, points)[0]


class WholeSolver(Solver):
    """Chooses each closed-form stage's angles over a whole recording, so that they don't jump."""

    def __init__(self, chain: Chain, *, unit: str = "", calibration_frames: int = 100) -> None:
        super().__init__(chain, unit=unit, calibration_frames=calibration_frames)
        stages = self._first_tables.stages.copy()
        for k, stage in enumerate(stages):
            rows = _walk.rows_of(stage)
            if stage[_walk.IS_CLOSED] and rows.start < rows.stop:
                stage[_walk.IS_CLOSED] = 0.0
                self._open_stages.append((k, rows, solve_continuous))
        self._open_stages.sort(key=lambda each: each[0])
        self._first_tables = self._first_tables._replace(stages=stages)
        self.reset()


def _infer_unit(stated: Floats, measured: Floats, unit: str) -> str:
    """The unit in which the stated lengths agree with those measured in ``unit``; "" if none."""
    seen = ~np.isnan(measured)
    if not seen.any():
        return ""
    metres = metres_in(unit) * measured[seen].sum() / stated[seen].sum()
    for name in (unit, "m", "cm", "mm"):
        if 1 / _SAME_SIZE < metres / metres_in(name) < _SAME_SIZE:
            return name
    return ""


def solve(chain: Chain, keypoints: ArrayLike, *, continuous: bool = False) -> Solution:
    """Solve a recording. Segment lengths that the chain lacks are its medians over all frames.

    Args:
        chain: The limb.
        keypoints: (frames, markers, 3) in the order of ``chain.marker_names`` and in the chain's
            length unit, with NaN for a missing one. One frame may lack the first axis, and further
            leading axes hold separate recordings.
        continuous: Of the angles that never jump, take those that best fit the whole recording.
    """
    points = as_floats("keypoints", keypoints)
    kind = WholeSolver if continuous else _FrameSolver if points.ndim == 2 else Solver
    solver = kind(chain, calibration_frames=points.size or 1)
    solution = _solve_each(solver, points) if points.ndim > 3 else solver.solve(points)
    if solution.wrong_scale:
        warn("size", "the keypoints are far from the chain's size; check that both are in one unit")
    return solution


def place_keypoints(chain: Chain, angles: Mapping[str, ArrayLike], points: Floats) -> Floats:
    """(frames, keypoints, 3) where these angles put a limb; others stay at their initial values.

    ``points`` (frames, markers, 3) gives the base, and the body frame if the chain has one.
    """
    frames, stages = len(points), len(chain.directions)
    table = np.empty((frames, len(chain.joints)))
    for column, joint in enumerate(chain.joints):
        table[:, column] = angles.get(joint.name, joint.initial)
    bases = _walk.body_poses(chain, np.ascontiguousarray(points))
    targets = points[:, :1].repeat(stages + 1, axis=1)  # unused, but they may not be missing
    positions = np.empty_like(targets)
    unwanted = np.empty((frames, stages)), np.zeros(table.shape, np.uint8)  # residuals and flags
    joints, segments, _ = _walk.tables_of(chain)
    _walk.walk(joints.copy(), segments, stages, targets, bases, table, positions, *unwanted)
    return positions


def _solve_each(solver: Solver, points: Floats) -> Solution:
    lead, trials = points.shape[:-2], []
    count = max(math.prod(lead[:-1]), 1)  # with no recordings, an empty one gives the shapes
    for trial in points.reshape(count, math.prod(lead) // count, *points.shape[-2:]):
        solver.reset()
        trials.append(solver.solve(trial))
    fields = zip(*((t.angles, t.positions, t.residuals, t._flags) for t in trials), strict=True)
    angles, positions, residuals, flags = (np.reshape(x, lead + x[0].shape[1:]) for x in fields)
    return Solution(angles, positions, residuals, any(t.wrong_scale for t in trials), flags)
