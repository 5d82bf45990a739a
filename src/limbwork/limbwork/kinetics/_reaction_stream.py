"""Predicted ground reactions, and the joint forces under them, for poses that arrive one by one."""

import collections
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, doubt
from limbwork.dynamics import TorqueStream, Trajectory
from limbwork.errors import LimbworkError, LimbworkWarning
from limbwork.feet import at_speed, find_belts, find_feet
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.kinetics._prediction import Ground, Pose, Predictor, Shared, cross
from limbwork.kinetics._surroundings import Surroundings
from limbwork.kinetics._terrain import BRIEFEST_DOUBT, find_ground, sliding_text, unexplained_text
from limbwork.model import Model

# Seconds: of the motion that shows the ground, at least and at most; between its frames and looks.
_FIRST_LOOK, _MEMORY, _KEPT_EVERY, _LOOK_EVERY = 0.5, 2.5, 0.015, 0.25
_LEAST_PUSH = 0.01  # of the weight; a lesser force has no centre of pressure


@dataclass(frozen=True, eq=False)
class ReactionFrame:
    """One moment's predicted loads, in the model's world axes.

    Attributes:
        trajectory: Its one frame, with the joint forces under these loads.
        bodies: The feet, and then the bodies of the other touches.
        forces, points, torques: (bodies, 3) N, m and N·m: a force through a point, and a torque.
        local: (bodies, 6) the same in each body's axes and about its origin, as a sensor's.
        floor_height, belt_speed: m and m/s, as given or as the last seconds show them.
        doubts: Why the loads, and so the legs' moments, are not to be trusted now.
    """

    trajectory: Trajectory
    bodies: tuple[str, ...]
    forces: Floats
    points: Floats
    torques: Floats
    local: Floats
    floor_height: float
    belt_speed: float
    doubts: tuple[LimbworkWarning, ...]


class ReactionStream:
    """As `limbwork.dynamics.TorqueStream`, with ``loads="predict"`` of `joint_forces`.

    Args:
        feet: The bodies that are feet, if `limbwork.feet.find_feet` does not find them.
    """

    def __init__(
        self,
        model: Model,
        *,
        delay: float = 0.05,
        feet: Sequence[str] = (),
        surroundings: Surroundings | None = None,
    ) -> None:
        self._predictor = Predictor(model, find_feet(model, feet), surroundings or Surroundings())
        for touch in (
            x for x in self._predictor.patches.others if x.height is None and not x.grips
        ):
            problem = f"a stream can't tell in advance where '{touch.name}' will rest"
            raise LimbworkError(f"{problem}; give its height, as in {touch.name}@0.5")
        self._torques = TorqueStream(model, delay=delay)
        self._past: collections.deque[tuple[float, Pose]] = collections.deque()
        self.reset()

    @property
    def delay(self) -> float:
        """Seconds from the time that a result is for to that of the pose that gave it."""
        return self._torques.delay

    @property
    def bodies(self) -> tuple[str, ...]:
        """Those that may take a load."""
        return tuple(self._predictor.patches.bodies)

    def reset(self) -> None:
        """Forget the poses so far, and the ground that they showed."""
        self._torques.reset()
        self._forget()

    def _forget(self) -> None:
        self._past.clear()
        self._ground: Ground | None = None
        self._looked = -np.inf
        self._sound = {"loads-unexplained": np.inf, "feet-slide": np.inf}  # when each last was

    @np.errstate(all="ignore")
    def update(self, time: float, q: ArrayLike) -> ReactionFrame | None:
        """Take a (coordinates,) pose, and return the frame at ``time - delay``.

        The answer is None for the first ``2 * delay`` seconds and half a second more, in which the
        ground is found, and while a NaN is within the delay.
        """
        if (frame := self._torques.update(time, q)) is None:
            if self._past and not 0 <= time - self._past[-1][0] < _MEMORY:
                self._forget()
            return None
        if not np.isfinite(frame.tau).all():
            return None
        pose = self._predictor.pose(frame.q, frame.qd, frame.tau)
        self._remember(time, pose, frame.q[0])
        if self._ground is None:
            return None
        return self._loaded(frame, self._ground, self._predictor.share(pose, self._ground))

    def _remember(self, time: float, pose: Pose, q: Floats) -> None:
        past = self._past
        if not past or time - past[-1][0] >= _KEPT_EVERY:
            past.append((time, pose))
        while time - past[0][0] > _MEMORY:
            past.popleft()
        if time - past[0][0] >= _FIRST_LOOK and time - self._looked >= _LOOK_EVERY:
            times, poses = zip(*past, strict=True)
            joined = Pose(*map(np.concatenate, zip(*poses, strict=True)))
            self._ground, self._looked = self._look(np.array(times) - time, joined, q), time

    def _look(self, times: Floats, pose: Pose, q: Floats) -> Ground:
        """The ground as the last seconds show it."""
        predictor, feet = self._predictor, self._predictor.feet
        means = predictor.patches.owners == np.arange(len(feet.each))[:, None]
        means = means / means.sum(axis=1, keepdims=True)
        heights, speeds = means @ pose.points @ predictor.up, means @ pose.velocities
        support = predictor.needed(pose)[0][:, :3] @ predictor.up
        travel = np.linalg.norm(pose.travel @ predictor.level, axis=1)
        belts = find_belts(
            times, heights, speeds @ predictor.level, travel, support, predictor.length
        )
        if (speed := predictor.surroundings.belt_speed) is not None:
            facing = body_poses(predictor.model, q, feet.pelvis)[:3, :3] @ feet.axes[:, 0]
            belts = at_speed(belts, speed, facing @ predictor.level)
        return find_ground(predictor, pose, belts, support)._replace(belts=belts[-1:])

    def _loaded(self, frame: Trajectory, ground: Ground, shared: Shared) -> ReactionFrame:
        model, bodies, up = self._predictor.model, self.bodies, self._predictor.up
        poses, places = body_poses(model, frame.q[0], bodies), shared.places[0]
        forces, moments = shared.wrenches[0, :, :3], shared.wrenches[0, :, 3:]
        wrenches = np.hstack([forces, moments - cross(poses[:, :3, 3], forces)])
        tau = frame.tau - np.einsum(
            "bi,bid->d", wrenches, body_jacobians(model, frame.q[0], bodies)
        )
        push = forces @ up
        push[push < _LEAST_PUSH * self._predictor.weight] = np.inf
        points = places + cross(up, moments - cross(places, forces)) / push[:, None]
        return ReactionFrame(
            replace(frame, tau=tau),
            bodies,
            forces,
            points,
            moments - cross(points, forces),
            (wrenches.reshape(-1, 2, 3) @ poses[:, :3, :3]).reshape(-1, 6),
            float(ground.floor.point @ up),
            float(np.linalg.norm(ground.belts[0], axis=1).mean()),
            self._doubts(float(frame.times[0]), shared),
        )

    def _doubts(self, time: float, shared: Shared) -> tuple[LimbworkWarning, ...]:
        """As in a file, a doubt must have lasted; and one that a stream starts with has."""
        doubts = []
        for code, holds in zip(self._sound, (shared.unexplained, shared.sliding), strict=True):
            if not holds[0]:
                self._sound[code] = time
            elif not 0 <= time - self._sound[code] < BRIEFEST_DOUBT:
                lack = float(shared.lack.max())
                text = (
                    sliding_text("now") if code == "feet-slide" else unexplained_text("now", lack)
                )
                doubts.append(doubt(code, text))
        return tuple(doubts)
