"""Changes of an angle that the keypoints don't account for.

A walking fly's joints turn by 60° between two frames, so speed alone tells nothing. A jump is a
change of over 0.5 rad that is also three times what the segments turned, or one of over 90°.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats
from limbwork.seqik._chain import Chain

_NEVER, _ALWAYS = 0.5, math.pi / 2  # radians
_TIMES_THE_TURN = 3.0  # a hinge turns by as much as both its segments; a roll can turn by more


def segment_turns(keypoints: Floats) -> Floats:
    """(frames - 1, stages) radians: the most that a stage's segment, or an earlier one, turns."""
    with np.errstate(all="ignore"):
        segments = np.diff(keypoints, axis=1)
        segments /= np.sqrt(_dot(segments, segments))[..., None]
        turns = np.arccos(_dot(segments[:-1], segments[1:]).clip(-1, 1))
    return np.maximum.accumulate(np.where(np.isnan(turns), 0.0, turns), axis=1)


def _dot(a: Floats, b: Floats) -> Any:
    return np.einsum("fki,fki->fk", a, b)


def longest_steps(turns: Floats) -> Floats:
    """The largest changes of an angle that are no jump, where the segments turn so far."""
    return (_TIMES_THE_TURN * turns).clip(_NEVER, _ALWAYS)


def find_jumps(chain: Chain, points: Floats, angles: Floats) -> NDArray[np.bool_]:
    """(frames, joints) whether an angle jumps from the frame before.

    Args:
        points: (frames, markers, 3) as they were measured.
        angles: (frames, joints) radians.
    """
    jumps, changes = np.zeros(angles.shape, bool), np.abs(angles[1:] - angles[:-1])
    if (changes > _NEVER).any():
        longest = longest_steps(segment_turns(points[:, : len(chain.keypoints)]))
        jumps[1:] = changes > longest[:, [joint.stage - 1 for joint in chain.joints]]
    return jumps
