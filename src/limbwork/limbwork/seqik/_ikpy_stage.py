"""Stages of three or more joints, which have no closed form and go to ikpy."""

import math

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.seqik._walk import AXIS, DIRECTION, LAST, LOWER, PIVOT, UNDETERMINED, UPPER, Flags

_ACCURACY = 1e-6  # of ikpy's answers, in radians and in segment lengths
_RESTARTS = 6
_WORTH_A_JUMP = 1e-3  # segment lengths that a restart must gain


class IkpyStage:
    """One stage as an ikpy chain, in lengths of its segment. Called like `solve_offset_pair`."""

    def __init__(self, joints: Floats, stage: Floats) -> None:
        from ikpy import chain, link  # seldom needed, and slow to import

        self._axes, self._pivot = joints[:, AXIS : AXIS + 3], joints[0, PIVOT : PIVOT + 3]
        self._lower, self._upper = joints[:, LOWER], joints[:, UPPER]
        corners = np.vstack([joints[:, PIVOT : PIVOT + 3], stage[DIRECTION : DIRECTION + 3]])
        steps = np.diff(corners, axis=0, prepend=np.zeros((1, 3)))
        self._links = np.linalg.norm(steps[1:], axis=1)
        bounds = joints[:, [LOWER, UPPER]]
        turning = [
            link.URDFLink(str(i), steps[i], np.zeros(3), rotation=axis, bounds=tuple(bounds[i]))
            for i, axis in enumerate(self._axes)
        ]
        tip = link.URDFLink("tip", steps[-1], np.zeros(3), joint_type="fixed")
        # Left active, fixed links drift without bound, and SciPy's step test then stops early.
        self._is_free = self._lower < self._upper
        self._chain = chain.Chain([*turning, tip], active_links_mask=[*self._is_free, False])
        low = np.maximum(self._lower, np.minimum(self._upper, math.pi) - 2 * math.pi)
        high = np.minimum(self._upper, low + 2 * math.pi)
        self._restarts = np.random.default_rng(0).uniform(low, high, (_RESTARTS, len(joints)))

    def __call__(
        self, joints: Floats, _: Floats, targets: Floats, angles: Floats, flags: Flags
    ) -> None:
        last = joints[:, LAST]
        for frame, target in enumerate(targets):
            angles[frame], undetermined = self._settle(self._search(last, target), last)
            flags[frame], last = UNDETERMINED * undetermined, angles[frame]

    def _search(self, last: Floats, target: Floats) -> Floats:
        """Descend from the last angles, and from elsewhere too if that may be a local minimum."""
        if not self._is_free.any():
            return last
        distance, reach = np.linalg.norm(target - self._pivot), self._links.sum()
        least_possible = max(0.0, distance - reach, 2 * self._links.max() - reach - distance)
        best, least = last, math.inf
        for start in (last, *self._restarts):
            found = self._chain.inverse_kinematics(target, initial_position=[*start, 0.0])
            miss = np.linalg.norm(self._chain.forward_kinematics(found)[:3, 3] - target)
            if miss < least - _WORTH_A_JUMP:
                best, least = found[:-1], float(miss)
            if least <= least_possible + _WORTH_A_JUMP:
                break
        return best

    def _settle(self, angles: Floats, last: Floats) -> tuple[Floats, NDArray[np.bool_]]:
        """Undo whole turns and idle motion, close the gap to limits, and find the loose angles."""
        unwound = angles + 2 * math.pi * np.round((last - angles) / (2 * math.pi))
        angles = np.where((self._lower <= unwound) & (unwound <= self._upper), unwound, angles)
        for limit in (self._lower, self._upper):
            angles = np.where(np.abs(angles - limit) < _ACCURACY, limit, angles)
        *poses, tip = self._chain.forward_kinematics([*angles, 0.0], full_kinematics=True)
        axes = [pose[:3, :3] @ axis for pose, axis in zip(poses, self._axes, strict=True)]
        jacobian = np.cross(axes, [tip[:3, 3] - pose[:3, 3] for pose in poses])
        angles = np.where(np.linalg.norm(jacobian, axis=1) < _ACCURACY, last, angles)
        jacobian[~self._is_free] = 0.0
        seen = np.diag(jacobian @ np.linalg.pinv(jacobian, rcond=_ACCURACY))
        return angles, self._is_free & (seen < 1 - _ACCURACY)
