"""Muscle activations for a stream of joint forces."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from limbwork.dynamics import Trajectory
from limbwork.errors import LimbworkError
from limbwork.model import Model
from limbwork.musculature import StaticOptimizer
from limbwork_interfaces.msg import MuscleActivations
from limbwork_ros._muscles import activations_message, share
from limbwork_ros._node import LimbNode

_UNLOADED = "with no ground reactions: valid for limbs that touch nothing, not a leg that stands"


class LiveActivations:
    """Publishes `muscle_activations`, and reports on its node where they miss the moments."""

    def __init__(
        self, node: LimbNode, optimizer: StaticOptimizer, renamed: Mapping[str, str], loaded: bool
    ) -> None:
        self.validity = "with predicted ground reactions" if loaded else _UNLOADED
        self._node, self._optimizer, self._renamed = node, optimizer, renamed
        rest = np.zeros(len(optimizer.model.dof_names))
        share(optimizer, optimizer.model.default_q, rest, rest)  # loads the kernels
        self._publisher = node.advertise(MuscleActivations, "muscle_activations", 100)
        node.get_logger().info(f"activations are {self.validity}")

    @classmethod
    def if_wanted(
        cls, node: LimbNode, model: Model, renamed: Mapping[str, str], loaded: bool
    ) -> "LiveActivations | None":
        """Declare the parameters. ``renamed`` has the name to publish for each coordinate."""
        wanted = node.parameter(
            "activations",
            False,
            "Publish `muscle_activations`, `torque_delay` seconds late. The model must have "
            "muscles.",
        )
        reserves = node.parameter(
            "reserves",
            0.0,
            "The optimal force, in N·m, of a reserve at each joint that muscles span; 0 adds none.",
            low=0,
        )
        if not wanted:
            return None
        if not model.muscles:
            raise LimbworkError("parameter 'activations' needs a model with muscles; use an osim")
        return cls(node, StaticOptimizer(model, reserves=reserves), renamed, loaded)

    def reset(self) -> None:
        """Forget the frames so far."""
        self._optimizer.reset()

    def publish(self, header: Any, frame: Trajectory) -> None:
        """Solve a trajectory's one frame."""
        effort = share(self._optimizer, frame.q[0], frame.qd[0], frame.tau[0])
        message = activations_message(effort, self._renamed)
        message.header = header
        self._publisher.publish(message)
        for doubt in effort.doubts:
            self._node.fault(doubt.code.replace("-", " "), str(doubt))
