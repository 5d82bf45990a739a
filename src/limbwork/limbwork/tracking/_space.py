"""The space of a path's poses: differences and steps in the variables, of a ball joint too.

A ball's three variables are a rotation vector in its turned frame. The difference of two of its
poses is twice the vector part of the quaternion between them.
"""

from collections.abc import Collection

import numpy as np

from limbwork._core import Floats
from limbwork.tracking._heading import root_coordinates
from limbwork.tracking._layout import DEFAULT, Fit, copy_of
from limbwork.tracking._rotations import TURN
from limbwork.tracking._tracker import Tracker

_NARROWEST = 0.1  # rad
UNKNOWN = np.pi / np.sqrt(3)  # the standard deviation of an angle that may be anywhere


class Space:
    """The variables of a fit. Poses are (frames, its coordinates), steps (frames, variables).

    Attributes:
        rough_fit: The tracker's own, which is only read.
        fit: A copy in which three turns are three angles, as their curves are to be smooth.
        carries_body: (variables,) it moves the whole body, and so has no usual value.
        units: (variables,) a large change: 1 rad, a narrower range, or the model's size.
        carried: (markers, variables) the marker moves with the variable.
    """

    def __init__(self, fit: Fit, roots: Collection[int]) -> None:
        """``roots`` are the caller's coordinates that move the whole body."""
        self.rough_fit, balls = fit, fit.sphericals["quaternion"]
        self.fit = copy_of(fit)._replace(sphericals=fit.sphericals[balls])
        variables = self.fit.variables
        renumbered = np.append(np.where(balls, np.cumsum(balls) - 1, -1), -1)
        variables["spherical"] = renumbered[variables["spherical"]]
        self.columns, self.units = variables["coordinate"].copy(), variables["unit"].copy()
        self.lower, self.upper = variables["lower"].copy(), variables["upper"].copy()
        self.periodic = variables["periodic"].copy()
        self.carries_body = np.isin(np.arange(len(variables)), fit.outputs["variable"][[*roots]])
        widths = variables["range_upper"] - variables["range_lower"]
        narrow = variables["angular"] & ~self.carries_body & (variables["spherical"] < 0)
        self.units[narrow] = widths[narrow].clip(_NARROWEST, 1)
        moves = np.zeros((len(fit.joints), len(variables)), bool)
        moves[fit.axes["joint"], fit.axes["variable"]] = True
        for j, parent in enumerate(fit.joints["parent"][1:], start=1):
            moves[j] |= moves[parent]
        self.carried = moves[fit.markers["joint"][np.argsort(fit.markers["column"])]]
        self._balls = [
            (slice(each["variable"], each["variable"] + 3), each["coordinates"])
            for each in self.fit.sphericals
        ]

    @classmethod
    def of(cls, tracker: Tracker) -> "Space":
        names = tracker.model.coordinate_names
        return cls(tracker._fresh, [*map(names.index, root_coordinates(tracker.model)[0])])

    def poses(self, motion: Floats) -> Floats:
        """From (frames, the caller's coordinates)."""
        outputs, q = self.fit.outputs, np.tile(self.fit.poses[DEFAULT], (len(motion), 1))
        same = (outputs["curve"] < 0) & (outputs["slope"] == 1) & (outputs["intercept"] == 0)
        q[:, outputs["coordinate"][same]] = motion[:, same]
        return q

    def of_outputs(self, deviations: Floats, slopes: Floats) -> Floats:
        """Standard deviations of the caller's coordinates, from those of the variables."""
        outputs, unknown = self.fit.outputs, np.full((len(slopes), 1), UNKNOWN)
        result = np.hstack([deviations, unknown])[:, outputs["variable"]] * np.abs(slopes)
        for own, xyzw in self._balls:
            largest = deviations[:, own].max(axis=1, keepdims=True)
            result[:, np.isin(outputs["coordinate"], xyzw) & ~outputs["locked"]] = largest / 2
        return np.asarray(result)

    def in_ranges(self, q: Floats) -> Floats:
        """The poses inside their clamps. An angle that is clamped to a whole turn wraps."""
        q, variables = q.copy(), self.fit.variables
        q[:, self.columns] = np.clip(q[:, self.columns], self.lower, self.upper)
        for each in variables[variables["wraps"]]:
            angle = q[:, each["coordinate"]]
            angle -= TURN * np.ceil(np.maximum(angle - each["range_upper"], 0) / TURN)
            angle += TURN * np.ceil(np.maximum(each["range_lower"] - angle, 0) / TURN)
        return q

    def moved(self, q: Floats, step: Floats) -> Floats:
        new = q.copy()
        new[:, self.columns] += step
        for own, xyzw in self._balls:
            turn = np.column_stack([step[:, own] / 2, np.ones(len(q))])
            turned = _product(q[:, xyzw], turn)
            new[:, xyzw] = turned / np.linalg.norm(turned, axis=1, keepdims=True)
        return new

    def differences(self, q: Floats) -> Floats:
        """(frames - 1, variables): from each pose to the next."""
        changes = np.diff(q[:, self.columns], axis=0)
        for own, xyzw in self._balls:
            changes[:, own] = 2 * _between(q[:-1, xyzw], q[1:, xyzw])[:, :3]
        return changes

    def through_differences(self, q: Floats, slopes: Floats) -> Floats:
        """(frames, variables): the gradient of what has these slopes in the `differences`."""
        at_end, at_start = slopes.copy(), -slopes
        for own, xyzw in self._balls:
            turn = _between(q[:-1, xyzw], q[1:, xyzw])
            along, across = turn[:, 3:] * slopes[:, own], np.cross(turn[:, :3], slopes[:, own])
            at_end[:, own], at_start[:, own] = along - across, -along - across
        gradient = np.zeros((len(q), len(self.columns)))
        gradient[1:] = at_end
        gradient[:-1] += at_start
        return gradient

    def from_default(self, q: Floats) -> tuple[Floats, Floats]:
        """Half the squared distance from the default, and its slope. A free turn has 1 - cos."""
        default = self.fit.poses[DEFAULT]
        slopes = (q - default)[:, self.columns]
        costs, angles = slopes * slopes / 2, slopes[:, self.periodic]
        costs[:, self.periodic], slopes[:, self.periodic] = 1 - np.cos(angles), np.sin(angles)
        for own, xyzw in self._balls:
            turn = _between(default[None, xyzw], q[:, xyzw])
            costs[:, own], slopes[:, own] = 2 * turn[:, :3] ** 2, 2 * turn[:, 3:] * turn[:, :3]
        return costs, slopes


def _product(a: Floats, b: Floats) -> Floats:
    """Of (frames, 4) quaternions, each x, y, z, w."""
    vector = a[:, 3:] * b[:, :3] + b[:, 3:] * a[:, :3] + np.cross(a[:, :3], b[:, :3])
    return np.column_stack([vector, a[:, 3] * b[:, 3] - (a[:, :3] * b[:, :3]).sum(axis=1)])


def _between(a: Floats, b: Floats) -> Floats:
    """The shorter way round, as a unit quaternion."""
    turn = _product(a * (-1, -1, -1, 1), b)
    return np.asarray(turn / np.copysign(np.linalg.norm(turn, axis=1), turn[:, 3])[:, None])
