"""Joint angles of a whole model from its markers, and on request its loads and muscles."""

import itertools
import math
import time
from typing import Any

import numpy as np
from geometry_msgs.msg import Quaternion
from sensor_msgs.msg import JointState
from transforms3d.quaternions import mat2quat

from limbwork import Series, load_model, tracking
from limbwork.errors import LimbworkError, unknown_name
from limbwork.formats import TaskSet, read_task_set
from limbwork.kinematics import marker_positions
from limbwork.tracking import Limits, size_doubt, up_axis_doubt
from limbwork_ros._live_kinetics import LiveKinetics
from limbwork_ros._marker_fit import FitPublisher
from limbwork_ros._marker_frames import nanoseconds
from limbwork_ros._marker_source import MarkerSource
from limbwork_ros._node import ERROR, LimbNode, Status
from limbwork_ros._run import run

_UP_AXES = ("model", "auto", "x", "y", "z", "-x", "-y", "-z")
_CHECK_PERIOD = 1.0  # seconds between looks at the stream's unit and up axis
_WARM_UP_FRAMES = 12
_LONGEST_WAIT = 2.0  # seconds past the lag, after which a frame will never get its pose


class MarkerIk(LimbNode):
    """Solves the newest frame of markers, and publishes `joint_states` and `marker_fit`.

    Topics:
        markers: One frame of markers, in the type that `marker_type` names.
        markers/NAME: With `marker_type: points`, one topic for each marker.
        joint_states: Every coordinate of the model.
        marker_fit: The measured and fitted markers, their errors, the latency, and the joints that
            are on a limit or held.
        joint_efforts: With `torques` or `loads`, the smoothed positions, velocities and torques.
            They are stamped `torque_delay` earlier, which is when they held. A model with
            quaternions gets no positions here.
        ground_reactions: With `loads: predict`, each force, centre of pressure and free torque, in
            the markers' frame and with the torques' stamp.
        wrenches/BODY: The same for one body, in its frame, as a force sensor there would give it.
        muscle_activations: With `activations`, the static optimisation of those torques.
    """

    def __init__(self) -> None:
        super().__init__("marker_ik")
        path = self.parameter(
            "model", "", "A URDF, xacro, MJCF, bioMod or osim file.", required=True
        )
        floating = self.parameter("floating_base", False, "Set the model free of the world.")
        xacro_args = self.parameter("xacro_args", "", "For a xacro model: name:=value ...")
        self._model = load_model(path, floating_base=floating, xacro_arguments=xacro_args)
        self._tracker = self._make_tracker()
        lag = self.parameter(
            "lag",
            0.0,
            "Seconds by which poses come late, smoothed as in a whole-trial fit; 0 is off.",
            low=0,
            high=1,
        )
        self._lagged = tracking.LaggedTracker(self._tracker, lag=lag) if lag else None
        self._waiting: dict[float, tuple[Any, Any, np.ndarray]] = {}  # frames, by their time
        self._names = self._joint_names()
        self._limits = Limits.of(self._tracker.model)
        self._up_axis = self.parameter(
            "up_axis",
            "model",
            "Which of the stream's axes points up: that of the model, another, or auto.",
            choices=_UP_AXES,
        )
        self._check_size = self.parameter(
            "check_size", True, "Give no angles for markers over five times off the model's size."
        )
        self._poor_fit = self.parameter(
            "poor_fit", 0.06, "Warn above this marker RMS, in metres.", low=0
        )
        self._kinetics = LiveKinetics.if_wanted(self, self._model, self._names)
        self._rotation: np.ndarray | None = None
        self._axes = Quaternion()
        if self._up_axis != "auto":
            self._turn(self._up_axis)
        self._values: dict[str, float] = {}
        self._doubt, self._refusal, self._next_check = "", "", 0.0
        self._warm_up()
        self._states = self.advertise(JointState, "joint_states", 100)
        names = self._tracker.marker_names
        self._fit = FitPublisher(self, names)
        self._source = MarkerSource(
            self, names, self._solve, on_reset=self._reset, newest_only=True
        )

    def _make_tracker(self) -> tracking.Tracker:
        path = self.parameter(
            "tasks",
            "",
            "An OpenSim IK task set or setup; empty weighs all markers alike. Couplers and "
            "locks are always exact, and `from_file` tasks are refused.",
        )
        tasks = read_task_set(path) if path else TaskSet()
        if any(task.apply and task.value_type == "from_file" for task in tasks.coordinates):
            raise LimbworkError(
                f"{path}: a stream has no coordinate file; change its from_file tasks"
            )
        options = tracking.task_options(tasks, None, self._model, [0.0])
        known, weights = self._model.marker_names, options["marker_weights"]
        if strangers := [name for name in weights if name not in known]:
            self.get_logger().warning(f"not in the model, and left out: {', '.join(strangers)}")
        chosen = self.parameter(
            "markers", list[str](), "The markers to fit; empty for all.", item=str
        )
        options["marker_weights"] = {
            name: weights.get(name, 1.0) for name in chosen or weights if chosen or name in known
        }
        return tracking.Tracker(
            self._model,
            **options,
            steadiness=self.parameter(
                "steadiness",
                0.0,
                "A pull of each angle towards the frame before, in m²/rad².",
                low=0,
            ),
            unclamp=self.parameter(
                "unclamp", list[str](), "Coordinates whose range is not to bind.", item=str
            ),
        )

    def _joint_names(self) -> list[str]:
        names = {name: name for name in self._model.coordinate_names}
        for entry in self.parameter(
            "joint_map",
            list[str](),
            "COORDINATE=NAME for joints to publish under another name.",
            item=str,
        ):
            coordinate, _, name = (part.strip() for part in entry.partition("="))
            if coordinate not in names:
                raise LimbworkError(unknown_name("coordinate in 'joint_map'", coordinate, names))
            names[coordinate] = name
        if not all(names.values()) or len(set(names.values())) < len(names):
            raise LimbworkError("parameter 'joint_map' must leave each joint a name of its own")
        return list(names.values())

    def _warm_up(self) -> None:
        model, names = self._model, self._tracker.marker_names
        rows = [model.marker_names.index(name) for name in names]
        self._tracker.step(points := marker_positions(model, model.default_q)[rows])
        for frame in range(_WARM_UP_FRAMES):
            if self._lagged:
                self._lagged.step(frame * self._lagged.lag / 4, points)
        self._reset()

    def _reset(self) -> None:
        (self._lagged or self._tracker).reset()
        self._waiting.clear()
        if self._kinetics:
            self._kinetics.reset()

    def _turn(self, up_axis: str) -> None:
        as_it_is = up_axis == "model"
        self._rotation = np.eye(3) if as_it_is else tracking.up_rotation(self._model, up_axis)
        w, x, y, z = mat2quat(self._rotation.T).tolist()
        self._axes, self._up_axis = Quaternion(x=x, y=y, z=z, w=w), up_axis

    def _check(self, points: np.ndarray) -> None:
        """Hold the frame's size and up axis against the model's."""
        frame = Series([0.0], self._tracker.marker_names, points[None])
        self._refusal = ""
        try:
            self._doubt = size_doubt(self._model, frame, refuse=self._check_size) or ""
        except LimbworkError:
            self._refusal = f"{size_doubt(self._model, frame)} (parameter 'marker_units')"
        if self._rotation is None and (found := tracking.detect_up_axis(self._model, frame)):
            self.get_logger().info(f"the up axis is {found}")
            self._turn(found)
        if self._rotation is None:
            self._refusal = self._refusal or "the up axis is not clear; stand up, or set 'up_axis'"
        elif self._up_axis == "model" and (
            doubt := up_axis_doubt(self._model, tracking.detect_up_axis(self._model, frame))
        ):
            self._doubt = f"{doubt}; set the parameter 'up_axis'"
        if self._refusal:
            self.fault("refused frames", f"no angles: {self._refusal}", ERROR)
        elif self._doubt:
            self.fault("doubtful frames", self._doubt)

    def _solve(self, header: Any, points: np.ndarray) -> None:
        began = time.monotonic()
        if np.isnan(points).all() and not self._waiting:  # else the gap is bridged
            return
        if (began >= self._next_check or self._refusal) and not np.isnan(points).all():
            self._next_check = began + _CHECK_PERIOD
            self._check(points)
        if self._refusal or self._rotation is None:
            return
        frame, turned = (header, self.stamped(header), points), points @ self._rotation.T
        if not self._lagged:
            self._publish(self._tracker.step(turned), *frame, began)
            return
        self._waiting[now := nanoseconds(frame[1]) / 1e9] = frame
        for moment, pose in self._lagged.step(now, turned):
            self._publish(pose, *self._waiting.pop(moment), began)
        oldest = now - self._lagged.lag - _LONGEST_WAIT
        self._waiting = {k: x for k, x in self._waiting.items() if oldest < k <= now}

    def _publish(
        self, pose: tracking.Pose, given: Any, header: Any, points: np.ndarray, began: float
    ) -> None:
        """``given`` is the frame's own header, and ``header`` has a stamp even if that has none."""
        if np.isnan(points).all():
            return
        q = pose.q.tolist()
        self._states.publish(JointState(header=header, name=self._names, position=q))
        solved = time.monotonic()
        if self._fit.is_wanted and self._rotation is not None:
            self._fit.publish(
                header,
                points,
                pose.fitted @ self._rotation,
                at_limit=self._named(self._limits.reached(pose.q) & ~pose.held),
                undetermined=self._named(pose.held),
                q=q,
                model_axes=self._axes,
            )
        if self._kinetics and self._rotation is not None:
            self._kinetics.follow(given, pose.q, self._rotation)  # arrival times are too rough
        self._judge(pose, header, solved - began)

    def _named(self, flags: Any) -> list[str]:
        return list(itertools.compress(self._names, flags.tolist()))

    def _judge(self, pose: tracking.Pose, header: Any, seconds: float) -> None:
        seen = pose.errors[~np.isnan(pose.errors)]
        rms = math.sqrt(seen @ seen / len(seen)) if len(seen) else math.nan
        latency = (self.get_clock().now().nanoseconds - nanoseconds(header)) / 1e9
        self._values = {"marker RMS (m)": rms, "solve time (s)": seconds, "latency (s)": latency}
        if not pose.converged:
            self.fault("not converged", "a frame did not converge")
        elif pose.spike or rms > self._poor_fit:
            worst = int(np.nanargmax(pose.errors))
            self.fault(
                "poor fit",
                f"{self._tracker.marker_names[worst]} is {pose.errors[worst]:.3g} m from where the "
                "angles put it; check the labels, and that the model is scaled to the subject",
            )

    def status(self) -> Status:
        level, message, values = self._source.status()
        values = {**values, **{name: f"{value:.3g}" for name, value in self._values.items()}}
        values["up axis"] = self._up_axis
        if self._lagged:
            values["lag (s)"] = self._lagged.lag
        if self._kinetics:
            values |= self._kinetics.values
        return Status(level, message, values)


def main() -> None:
    run(MarkerIk)
