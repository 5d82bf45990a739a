"""The ground under a motion, from the motion alone: where its floor lies, and how its belts run."""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats

IN_THE_AIR = 0.5  # of the weight; a body that needs less may touch nothing

_BELT_SPAN = 2.5  # s over which a belt's speed counts as steady
_STILL_BELT = 0.4  # lengths of the foot a second
_SLIP = 0.2  # of the body's speed: what a filter leaves of a swing in a short stance
_ON_IT = 0.15  # of the foot's length, to either side of a floor
_LOWEST, _MOSTLY = 0.05, 0.9  # shares of the footprints
_STEEPEST = 0.27  # 15°, which is steeper than a treadmill and flatter than stairs


class Floor(NamedTuple):
    """A plane through a (3,) ``point``, which rises by the level (3,) ``slope`` for each metre."""

    point: Floats
    slope: Floats

    def heights(self, points: Floats, up: Floats) -> Floats:
        """(...) metres of (..., 3) points above it."""
        return np.asarray((points - self.point) @ (up - self.slope))


def find_floor(prints: Floats, up: Floats, length: float) -> Floor:
    """The plane of (prints, 3) points that stand. Without one, the level of the lowest ones.

    Args:
        length: Of a foot. Prints that lie closer together than that show no slope.
    """
    heights = prints @ up
    level = prints - heights[:, None] * up
    middle = level.mean(axis=0)
    apart = level - middle
    spread = apart.T @ apart / len(prints)
    # Along a foot that rolls, the heights are those of the sole's errors.
    sizes, axes = np.linalg.eigh(spread)
    wide = axes[:, sizes > (length / 2) ** 2]
    slope = wide @ np.linalg.solve(wide.T @ spread @ wide, heights @ apart @ wide / len(prints))
    above = heights - apart @ slope
    usual = np.median(above)
    if slope @ slope > _STEEPEST**2 or np.mean(np.abs(above - usual) < _ON_IT * length) < _MOSTLY:
        low = heights < np.quantile(heights, _LOWEST) + 2 * _ON_IT * length
        slope, usual = np.zeros(3), np.median(heights[low])
    return Floor(middle + usual * up, slope)


def find_belts(
    times: Floats,
    heights: Floats,
    speeds: Floats,
    travel: Floats,
    support: Floats,
    length: float,
) -> Floats:
    """(frames, feet, 3) m/s of the ground under each foot: that of the foot where it is lowest.

    Args:
        heights, speeds: (frames, feet) and (frames, feet, 3) of each foot's middle.
        travel: (frames,) the body's level m/s, by which a belt must not be dwarfed.
        support: (frames,) the upward force that the body needs, in its weight.
    """
    lowest = (heights == heights.min(axis=1, keepdims=True)) & np.isfinite(speeds[..., 0])
    lowest &= (support > IN_THE_AIR)[:, None]
    spans = np.array_split(np.arange(len(times)), max(1, int(np.ptp(times) / _BELT_SPAN)))
    belts, seen = np.zeros(speeds.shape), lowest.any(axis=0)
    for i in np.flatnonzero(seen):
        found = {}
        for frames in spans:
            if len(flat := frames[lowest[frames, i]]):
                flat = flat[np.argsort(heights[flat, i])[: (len(flat) + 1) // 2]]
                belt = np.sort(speeds[flat, i], axis=0)[len(flat) // 2]
                least = np.fmax(_STILL_BELT * length, _SLIP * travel[flat].mean())
                found[times[flat].mean()] = belt * (np.linalg.norm(belt) >= least)
        known = np.array(list(found.values()))
        belts[:, i] = np.transpose([np.interp(times, [*found], x) for x in known.T])
    belts[:, ~seen] = belts[:, [seen.argmax()]]
    return belts


def at_speed(belts: Floats, speed: float, facing: Floats) -> Floats:
    """The belts at a known speed. If they were found still, they run against a level ``facing``."""
    way = belts.sum(axis=(0, 1)) if belts.any() else -facing
    return np.broadcast_to(speed * way / (np.linalg.norm(way) or 1), belts.shape)
