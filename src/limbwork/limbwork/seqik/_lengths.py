"""Segment lengths from the data."""

import math

import numpy as np

from limbwork._core import Floats
from limbwork.seqik._chain import Chain, metres_in

_SAME_SIZE = 1.5  # the most by which a limb may differ from its chain for a unit to be inferred


def measure_segments(chain: Chain, points: Floats) -> Floats:
    """(frames, stages) distances between neighbouring keypoints; NaN where there is none."""
    with np.errstate(invalid="ignore", over="ignore"):
        lengths = np.linalg.norm(np.diff(points[:, : len(chain.keypoints)], axis=1), axis=2)
    return np.where((lengths > 0) & (lengths < math.inf), lengths, math.nan)


class LengthEstimate:
    """Each segment's median length over the first frames that show it."""

    def __init__(self, chain: Chain, frames: int) -> None:
        self._chain, self._frames = chain, frames
        self._samples = [np.empty(0) for _ in chain.directions]

    @property
    def is_final(self) -> bool:
        return all(len(samples) == self._frames for samples in self._samples)

    def update(self, points: Floats) -> Floats:
        """Take in more frames, and return the medians; NaN for a segment not yet seen."""
        for k, lengths in enumerate(measure_segments(self._chain, points).T):
            seen = lengths[~np.isnan(lengths)]
            self._samples[k] = np.concatenate([self._samples[k], seen])[: self._frames]
        return np.array([np.median(each) if len(each) else math.nan for each in self._samples])


def infer_unit(stated: Floats, measured: Floats, unit: str) -> str:
    """The unit in which the stated lengths agree with those measured in ``unit``; "" if none."""
    seen = ~np.isnan(measured)
    if not seen.any():
        return ""
    metres = metres_in(unit) * measured[seen].sum() / stated[seen].sum()
    for name in (unit, "m", "cm", "mm"):
        if 1 / _SAME_SIZE < metres / metres_in(name) < _SAME_SIZE:
            return name
    return ""
