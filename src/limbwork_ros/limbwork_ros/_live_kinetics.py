"""What follows from a stream of fitted poses: ground reactions, joint forces and activations."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from rclpy.time import Time
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from limbwork.dynamics import TorqueStream, Trajectory
from limbwork.kinetics import ReactionFrame
from limbwork.model import Model
from limbwork_ros._live_activations import LiveActivations
from limbwork_ros._live_reactions import LiveReactions
from limbwork_ros._marker_frames import nanoseconds
from limbwork_ros._node import LimbNode

_WARM_UP, _STEPS_IN_A_DELAY = 1.0, 4  # seconds past the filter's window


class LiveKinetics:
    """Publishes `joint_efforts`, and has the reactions and the activations published."""

    def __init__(self, node: LimbNode, model: Model, names: Sequence[str]) -> None:
        self._node, self._model = node, model
        self._renamed = dict(zip(model.coordinate_names, names, strict=True))
        torques = node.parameter("torques", False, "Publish joint torques on `joint_efforts`.")
        delay = node.parameter(
            "torque_delay",
            0.05,
            "Seconds by which torques, loads and activations lag; more smooths more.",
            low=0.001,
            high=2,
        )
        self._reactions = reactions = LiveReactions.if_wanted(node, model, delay)
        self._muscles = LiveActivations.if_wanted(node, model, self._renamed, bool(reactions))
        wanted = torques or reactions
        self._efforts = node.advertise(JointState, "joint_efforts", 100) if wanted else None
        self._stream = reactions.stream if reactions else TorqueStream(model, delay=delay)

    @classmethod
    def if_wanted(cls, node: LimbNode, model: Model, names: Sequence[str]) -> "LiveKinetics | None":
        """Declare the parameters. ``names`` are those to publish for the model's coordinates."""
        made = cls(node, model, names)
        if not (made._efforts or made._muscles):
            return None
        step = made._stream.delay / _STEPS_IN_A_DELAY
        for frame in range(3 * _STEPS_IN_A_DELAY + math.ceil(_WARM_UP / step)):
            if made._stream.update(frame * step, model.default_q):
                break
        return made

    @property
    def values(self) -> dict[str, Any]:
        """For the node's diagnostics."""
        values: dict[str, Any] = {"torque delay (s)": self._stream.delay}
        values |= {"activations": self._muscles.validity} if self._muscles else {}
        return values | (self._reactions.values if self._reactions else {})

    def reset(self) -> None:
        """Forget the poses so far."""
        self._stream.reset()
        if self._muscles:
            self._muscles.reset()

    def follow(self, header: Any, q: np.ndarray, rotation: np.ndarray) -> None:
        """Take one pose. ``rotation`` takes the axes of the header's frame to the model's."""
        if not (stamp := nanoseconds(header)):
            problem = "no torques: the markers' stamps are 0; give them the time"
            self._node.fault("no stamps", problem)
            return
        if not (frame := self._stream.update(stamp / 1e9, q)):
            return
        when = Time(nanoseconds=max(stamp - round(self._stream.delay * 1e9), 0))
        header = Header(stamp=when.to_msg(), frame_id=header.frame_id)
        if isinstance(frame, ReactionFrame):
            assert self._reactions
            self._reactions.publish(header, frame, rotation)
            frame = frame.trajectory
        if self._efforts:
            self._efforts.publish(self._as_efforts(header, frame))
        if self._muscles:
            self._muscles.publish(header, frame)

    def _as_efforts(self, header: Any, frame: Trajectory) -> JointState:
        state = JointState(
            header=header,
            name=[self._renamed.get(name, name) for name in self._model.dof_names],
            velocity=frame.qd[0].tolist(),
            effort=frame.tau[0].tolist(),
        )
        if len(state.name) == len(self._renamed):  # a quaternion has no position for each speed
            state.position = frame.q[0].tolist()
        return state
