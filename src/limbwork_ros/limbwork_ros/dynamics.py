"""The dynamics of a model, as services and for a live stream of joint states."""

import array
import time
import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from limbwork import dynamics
from limbwork.errors import LimbworkError, LimbworkWarning
from limbwork.filters import Filter
from limbwork.formats import load_model, parse_model
from limbwork.model import Model
from limbwork_interfaces.srv import (
    InverseDynamics,
    InverseDynamicsTrajectory,
    MassMatrix,
    NonlinearEffects,
)
from limbwork_ros._joint_order import JointOrder
from limbwork_ros._live_efforts import LiveEfforts
from limbwork_ros._node import ERROR, WARN, LimbNode, Status, run

_MAX_FRAMES = 100_000
_SILENCE = 3.0  # s with no efforts until the diagnostics say why
_DESCRIPTION = "robot_description"
_PENDULUM = "version 4 segment rod rotations x endsegment"


class Dynamics(LimbNode):
    """Serves the dynamics of one model, with joints matched by name."""

    def __init__(self) -> None:
        super().__init__("dynamics")
        path = self.parameter(
            "model",
            _DESCRIPTION,
            f"A URDF, xacro, bioMod or osim file, or '{_DESCRIPTION}' for that parameter or topic.",
        )
        text = self.parameter(
            _DESCRIPTION, "", "The text of a model; if empty, the topic's is used."
        )
        self._floating_base = self.parameter(
            "floating_base", False, "Set the model free of the world, by root_x ... root_qw."
        )
        self._reduced = self.parameter(
            "reduced", False, "Fold mimic joints, couplers and locks into the independent joints."
        )
        self._gravity: list[float] = self.parameter(
            "gravity", [], "m/s² in the world's axes; empty for the model's.", item=float
        )
        self._damping = self.parameter(
            "damping", False, "Add the joints' viscous friction to inverse dynamics."
        )
        self._streaming = self.parameter(
            "publish_efforts", False, "Publish joint_efforts for the poses on joint_states."
        )
        self._delay = self.parameter(
            "effort_delay",
            0.05,
            "Seconds by which joint_efforts lag; at least a step of joint_states, more to smooth.",
            low=1e-4,
            high=10,
        )
        self._model: Model | None = None
        self._live: LiveEfforts | None = None
        self._no_model = Status(WARN, f"waiting for a model on {_DESCRIPTION}")
        self._requests, self._last_effort_at = 0, time.monotonic()

        _warm_up(self._adapt(parse_model(_PENDULUM)))
        if path not in ("", _DESCRIPTION):
            self._use(load_model(path, floating_base=self._floating_base))
        elif text:
            self._describe(text)
        else:
            self.subscribe(String, _DESCRIPTION, lambda m: self._describe(m.data), 1, latched=True)
        self.serve(InverseDynamics, "inverse_dynamics", self._inverse_dynamics)
        self.serve(MassMatrix, "mass_matrix", self._mass_matrix)
        self.serve(NonlinearEffects, "nonlinear_effects", self._nonlinear_effects)
        self.serve(InverseDynamicsTrajectory, "inverse_dynamics_trajectory", self._trajectory)
        if self._streaming:
            self._efforts = self.advertise(JointState, "joint_efforts")
            self._states = self.subscribe(JointState, "joint_states", self._take_state, 100)

    def _adapt(self, model: Model) -> Model:
        model = replace(model, gravity=np.array(self._gravity)) if self._gravity else model
        return model.reduced() if self._reduced else model

    def _use(self, model: Model) -> None:
        self._model = self._adapt(model)
        if self._streaming:
            self._live = LiveEfforts(self._model, delay=self._delay, damping=self._damping)

    def _describe(self, text: str) -> None:
        # The old model is no longer the robot's, so it must not answer in a bad one's place.
        self._model = self._live = None
        try:
            self._use(parse_model(text, source=_DESCRIPTION, floating_base=self._floating_base))
        except LimbworkError as error:
            self._no_model = Status(ERROR, str(error))
            raise

    def _begin(self, request: Any, response: Any) -> tuple[Model, JointOrder]:
        self._requests += 1
        if self._model is None:
            raise LimbworkError(f"there is no model: {self._no_model.message}")
        order = JointOrder(self._model, request.name)
        response.name = order.dof_names
        return self._model, order

    def _inverse_dynamics(self, request: Any, response: Any) -> None:
        model, order = self._begin(request, response)
        tau = dynamics.inverse_dynamics(
            model,
            order.positions(request.position)[0],
            order.speeds("velocity", request.velocity),
            order.speeds("acceleration", request.acceleration),
            [_load([each]) for each in request.loads] or None,
            damping=self._damping,
        )
        response.effort = _flat(tau[..., order.dofs])

    def _mass_matrix(self, request: Any, response: Any) -> None:
        model, order = self._begin(request, response)
        matrix = dynamics.mass_matrix(model, order.positions(request.position)[0])
        response.matrix = _flat(matrix[order.dofs][:, order.dofs])

    def _nonlinear_effects(self, request: Any, response: Any) -> None:
        model, order = self._begin(request, response)
        q, qd = order.positions(request.position)[0], order.speeds("velocity", request.velocity)
        response.effort = _flat(dynamics.nonlinear_effects(model, q, qd)[order.dofs])

    def _trajectory(self, request: Any, response: Any) -> None:
        model, order = self._begin(request, response)
        frames, varying = len(request.times), request.varying_loads
        if not 0 < frames <= _MAX_FRAMES:
            raise LimbworkError(
                f"got {frames:,} times; send from 1 to the limit of {_MAX_FRAMES:,}"
            )
        count, surplus = divmod(len(varying), frames)
        if surplus:
            raise LimbworkError(
                f"{len(varying)} varying_loads can't be shared among {frames} frames"
            )
        loads = [_load([each]) for each in request.loads]
        loads += [_load(varying[i::count]) for i in range(count)]
        settings = {key: getattr(request, key) for key in ("window", "order", "cutoff")}
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", LimbworkWarning)
            result = dynamics.inverse_dynamics_trajectory(
                model,
                request.times,
                order.positions(request.position, frames),
                filter=Filter(request.method or "spline", **settings),
                loads=loads,
                damping=self._damping,
            )
        response.message = "; ".join(str(each.message) for each in caught)
        response.velocity = _flat(result.qd[:, order.dofs])
        response.acceleration = _flat(result.qdd[:, order.dofs])
        response.effort = _flat(result.tau[:, order.dofs])
        if request.split:
            response.inertial = _flat(result.inertial[:, order.dofs])
            response.nonlinear = _flat(result.nonlinear[:, order.dofs])

    def _take_state(self, state: JointState) -> None:
        if self._live and (efforts := self._live.take(state, self.get_clock().now())):
            self._efforts.publish(efforts)
            self._last_effort_at = time.monotonic()

    def status(self) -> Status:
        if self._model is None:
            return self._no_model
        model = self._model
        values = {"model": model.name, "dofs": len(model.dof_names), "requests": self._requests}
        if self._live:
            values["effort delay (s)"] = self._delay
            if time.monotonic() - self._last_effort_at > _SILENCE:
                source = (
                    f"{self._states.topic_name} ({self._states.get_publisher_count()} publishers)"
                )
                return Status(WARN, f"no efforts: {source} {self._live.lack()}", values)
        return Status(values=values)


def _warm_up(model: Model) -> None:
    times, q, push = np.arange(50) / 100, np.zeros((50, 1)), dynamics.Load("world")
    dynamics.gravity_forces(model, q[0])
    dynamics.mass_matrix(model, q[0])
    for method in ("spline", "central", "savgol", "butterworth"):
        dynamics.inverse_dynamics_trajectory(model, times, q, filter=Filter(method), loads=push)


def _load(messages: Sequence[Any]) -> dynamics.Load:
    """One load, from a message for each frame."""
    places = {(each.body, each.frame, each.point_frame) for each in messages}
    if len(places) > 1:
        raise LimbworkError("varying_loads must name the same bodies and frames in every frame")
    body, frame, point_frame = places.pop()
    vectors = [
        [(v.x, v.y, v.z) for v in (each.force, each.torque, each.point)] for each in messages
    ]
    force, torque, point = np.swapaxes(vectors, 0, 1)
    return dynamics.Load(
        body,
        force,
        point=point,
        torque=torque,
        frame=frame or "world",
        point_frame=point_frame or body,
    )


def _flat(values: np.ndarray) -> "array.array[float]":
    if not np.isfinite(values).all():
        raise LimbworkError(
            "the result is not finite; look for a quaternion of zeros, NaN in a load, or a value "
            "of absurd size"
        )
    return array.array("d", values.tobytes())


def main() -> None:
    run(Dynamics)
