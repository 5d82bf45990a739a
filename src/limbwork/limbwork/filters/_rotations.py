"""Taking the jumps out of angles and quaternions, which a filter would take for motion."""

import numpy as np

from limbwork._core import Floats


def whole_turns(angles: Floats, turn: float = 2 * np.pi) -> Floats:
    """What to add to (frames, channels) ``angles`` so that each step takes the short way round."""
    if not (np.fmax.reduce(angles) - np.fmin.reduce(angles) > turn / 2).any():
        return np.zeros(angles.shape)
    steps = np.diff(_held(angles), axis=0, prepend=np.nan)
    return -turn * np.cumsum(np.nan_to_num(np.round(steps / turn), posinf=0, neginf=0), axis=0)


def quaternion_signs(quaternions: Floats) -> Floats:
    """(frames, 1): the sign that keeps each of (frames, 4) quaternions near the one before."""
    held = _held(quaternions)
    flipped = np.append(False, (held[1:] * held[:-1]).sum(axis=1) < 0)
    return 1.0 - 2.0 * (np.cumsum(flipped)[:, None] % 2)


def _held(values: Floats) -> Floats:
    """The values with each gap filled by the last one before it."""
    missing = np.isnan(values)
    if not missing.any():
        return values
    source = np.maximum.accumulate(np.where(missing, 0, np.arange(len(values))[:, None]), axis=0)
    return np.take_along_axis(values, source, axis=0)
