"""Where the soles are through a motion, and when they stand, from the motion alone.

A foot strikes and leaves when its speed over the ground passes a share of the walking speed
(Ghoussayni et al. 2004; Zeni et al. 2008). On a treadmill, the ground is the belt.
"""

import functools
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from limbwork._core import CODES, Floats, accepting, runs, up_direction
from limbwork.feet._contacts import find_contacts
from limbwork.feet._find import Feet
from limbwork.feet._ground import at_speed, find_belts
from limbwork.filters import Filter, differentiate
from limbwork.kinematics import body_poses, center_of_mass
from limbwork.model import Model

Flags = NDArray[np.bool_]

_CUTOFF = 10.0  # Hz
_STRIKE, _OFF, _SWING = 0.4, 1.0, 1.25  # of the walking speed
# In lengths of the foot a second. In a run, a foot is in the air long before it nears that speed.
_SLOWEST, _FASTEST = 1.2, 5.0
_SHORTEST_SWING = 0.08  # s
_SUPPORT_CUTOFF = 6.0  # Hz
_OFF_THE_FOOT = 0.4  # of its length, from the line between its heel and its toes


@dataclass(frozen=True, eq=False)
class Footwork:
    """A model's feet through a motion. Everything is worked out when it is first asked for.

    Attributes:
        model: With the gravity that holds in this motion.
        times: (frames,) seconds.
        q: (frames, coordinates).
        belt_speed: m/s of a treadmill, if it is known; 0 overground.
    """

    model: Model
    feet: Feet
    times: Floats
    q: Floats
    belt_speed: float | None = None

    @functools.cached_property
    def up(self) -> Floats:
        """(3,) the unit vector against gravity."""
        return up_direction(self.model.gravity)

    @functools.cached_property
    def weight(self) -> float:
        """Newtons."""
        return self.model.total_mass * float(np.linalg.norm(self.model.gravity))

    @functools.cached_property
    def soles(self) -> Floats:
        """(frames, feet, 4, 3) m: each foot's `Foot.sole` in the world."""
        poses, soles = self._poses[:, :-1], np.array([foot.sole for foot in self.feet.each])
        return np.asarray(soles @ poses[..., :3, :3].swapaxes(2, 3) + poses[:, :, None, :3, 3])

    @functools.cached_property
    def belts(self) -> Floats:
        """(frames, feet, 3) m/s: the velocity of the ground under each foot; zero overground."""
        heights = (self.soles[:, :, 0] + self.soles[:, :, 1]) @ self.up
        speeds = self.level((self._velocities[0][:, :, 0] + self._velocities[0][:, :, 1]) / 2)
        travel, length = np.linalg.norm(self._velocities[1], axis=1), self.feet.each[0].length
        belts = find_belts(self.times, heights, speeds, travel, self.support, length)
        if self.belt_speed is None:
            return belts
        facing = np.nansum(self._poses[:, -1, :3, :3], axis=0) @ self.feet.axes[:, 0]
        return at_speed(belts, self.belt_speed, self.level(facing))

    @functools.cached_property
    def support(self) -> Floats:
        """(frames,) the upward force that the centre of mass needs, in weights; 1 in a gap."""
        heights = center_of_mass(self.model, self.q) @ self.up
        rising = np.nan_to_num(self.rates(heights, _SUPPORT_CUTOFF)[1])
        return np.asarray(1 + rising * self.model.total_mass / self.weight)

    @functools.cached_property
    def stances(self) -> list[Floats]:
        """For each foot, (stances, 2) seconds of strike and off; infinite past the motion."""
        return [self._stances(i) for i in range(len(self.feet.each))]

    def standing(self, times: Floats, margin: float = 0.0) -> Flags:
        """(len(times), feet): whether each foot stands, or is within ``margin`` seconds of it."""
        begun = [np.searchsorted(x[:, 0] - margin, times, "right") for x in self.stances]
        ended = [np.searchsorted(x[:, 1] + margin, times, "left") for x in self.stances]
        return np.greater(begun, ended).T

    def level(self, vectors: Floats) -> Floats:
        """(..., 3) vectors without their vertical part."""
        return vectors - _dot(vectors, self.up)[..., None] * self.up

    def distances(self, points: Floats, frames: NDArray[np.intp] | slice) -> Floats:
        """(len(frames), feet) m from a point in each of those frames to each foot's long axis."""
        heel, toe = self.soles[frames, :, 0], self.soles[frames, :, 1]
        along, apart = self.level(toe - heel), (points[:, None] - heel) @ self.feet.travel
        share = _dot(apart, along) / np.maximum(_dot(along, along), 1e-12)
        beside = self.level(apart) - share.clip(0, 1)[..., None] * along
        # Shoes, and a model's errors, leave a sole's height less certain than its place.
        lowest = np.minimum(heel @ self.up, toe @ self.up)
        above = np.maximum(np.abs(lowest - (points @ self.up)[:, None]) - self.reach, 0)
        return np.sqrt(_dot(beside, beside) + above * above)

    @functools.cached_property
    def reach(self) -> Floats:
        """(feet,) the greatest of `distances` at which a point is still under the foot."""
        return _OFF_THE_FOOT * np.array([foot.length for foot in self.feet.each])

    def rates(self, values: Floats, cutoff: float = _CUTOFF) -> tuple[Floats, Floats]:
        """The first and second derivatives of (frames, ...) values, whether or not they are raw."""
        if len(self.times) < 2:
            return np.zeros(values.shape), np.zeros(values.shape)
        low_pass = Filter("butterworth", cutoff=cutoff)
        with accepting(*CODES):  # about a filter that the user did not choose
            return differentiate(self.times, values, filter=low_pass)[1:]

    @functools.cached_property
    def _poses(self) -> Floats:
        """(frames, feet + 1, 4, 4) of the feet and then the pelvis."""
        bodies = [*(foot.body for foot in self.feet.each), self.feet.pelvis]
        return body_poses(self.model, self.q, bodies)

    @functools.cached_property
    def _velocities(self) -> tuple[Floats, Floats]:
        """Of each heel and toe, (frames, feet, 2, 3), and of the pelvis over a step or so."""
        pelvis = self._poses[:, -1, :3, 3]
        return self.rates(self.soles[:, :, :2])[0], self.rates(self.level(pelvis), 1.0)[0]

    def _stances(self, i: int) -> Floats:
        times, length, belt = self.times, self.feet.each[i].length, self.belts[:, i]
        speeds = np.linalg.norm(self._velocities[0][:, i] - belt[:, None], axis=2)
        walking = np.linalg.norm(self._velocities[1] - belt, axis=1)
        pace = np.clip(walking, _SLOWEST * length, _FASTEST * length)
        # The slower end of the foot is the one that touches.
        shares = speeds.min(axis=1) / pace
        edges = [-np.inf]
        for start, stop in runs(shares > _STRIKE):
            fast = start + np.flatnonzero(shares[start:stop] > _SWING)
            cut_short = start == 0 or stop == len(times)
            if len(fast) and (cut_short or times[fast[-1]] - times[fast[0]] >= _SHORTEST_SWING):
                first = start + int(np.argmax(shares[start:stop] > _OFF))
                edges += [_crossing(times, shares, *at) for at in ((first, _OFF), (stop, _STRIKE))]
        stances = np.append(edges, np.inf).reshape(-1, 2)
        return stances[stances[:, 0] < stances[:, 1]]


def _dot(a: Floats, b: Floats) -> Floats:
    return np.asarray(np.einsum("...i,...i", a, b))


def _crossing(times: Floats, values: Floats, frame: int, level: float) -> float:
    """When the values pass a level, on their way to this frame."""
    if not 0 < frame < len(times):
        return np.inf if frame else -np.inf
    before, after = values[frame - 1 : frame + 1]
    share = 0.5 if math.isnan(before + after) else (level - before) / (after - before)
    return float(times[frame - 1] + share * (times[frame] - times[frame - 1]))


@dataclass(frozen=True, eq=False)
class Reactions:
    """What the ground does to each foot, in the frames of a result.

    Attributes:
        forces: (frames, feet, 3) N in the world's axes, as they were applied.
        unmeasured: (frames, feet) the foot stands, or is about to, but its load is not known.
        tau: (frames, dofs) the joint forces if no more than ``forces`` acted.
        times, pushes: (samples,) s and (samples, feet) N upwards, at the plates' rate, unfiltered.
        weight, threshold: The body's, and the newtons over which a foot is in contact.
        predicted: (frames, feet) the load is from the motion, and not measured; None if none is.
    """

    forces: Floats
    unmeasured: Flags
    tau: Floats
    times: Floats
    pushes: Floats
    weight: float
    threshold: float
    predicted: Flags | None = None

    @property
    def contacts(self) -> list[NDArray[np.intp]]:
        """For each foot, (contacts, 2): the first and the last sample of each."""
        limits = self.weight, self.threshold
        return [find_contacts(self.times, push, *limits) - (0, 1) for push in self.pushes.T]
