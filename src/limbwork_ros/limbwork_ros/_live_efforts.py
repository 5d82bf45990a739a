"""Joint forces for a stream of joint positions."""

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Header

from limbwork.dynamics import TorqueStream, inverse_dynamics
from limbwork.errors import LimbworkError
from limbwork.model import Model
from limbwork_ros._held_joints import HeldJoints, known_positions
from limbwork_ros._joint_order import JointOrder


class LiveEfforts:
    """Turns the states of the joints in ``order`` into their efforts, ``delay`` seconds behind.

    The joints may come in several messages. A pose is taken once each has been heard anew, so
    that a slow publisher's joints don't seem to move in steps.
    """

    def __init__(
        self, model: Model, order: JointOrder, held: HeldJoints, *, delay: float, damping: bool
    ) -> None:
        self._model, self._order, self._held = model, order, held
        self._delay, self._damping = delay, damping
        self._stream = TorqueStream(model, delay=delay, damping=damping)
        self._columns = dict(zip(order.names, order.columns.tolist(), strict=True))
        self._q = model.default_q
        self._moving = [i for i in self._columns.values() if model.coordinates[i].dof is not None]
        self._origin: int | None = None
        self._awaited = set(self._columns)

    def lack(self) -> str:
        """What keeps efforts from coming, to end a sentence about the topic."""
        if frozen := self._held.repeats.remark(self._order.names):
            return f"brings no new pose{frozen}"
        if 0 < len(self._awaited) < len(self._columns):
            names = ", ".join(name for name in self._columns if name in self._awaited)
            return f"lacks {names}; to do without, list the others in the parameter `joints`"
        whose = "the parameter `joints`" if self._order.others else "the model's joints"
        return f"needs all of {whose}, stamped at most {self._delay:g} s apart"

    def take(self, state: JointState, header: Header) -> JointState | None:
        """The efforts that this message completes, if any. ``header`` stands for its own."""
        for name, position in known_positions(state, self._columns).items():
            self._q[self._columns[name]] = position
            self._awaited.discard(name)
        if self._awaited:
            return None
        self._awaited = set(self._columns)

        stamp = header.stamp.sec * 10**9 + header.stamp.nanosec
        # Seconds since 1970 are too coarse in a float to differentiate twice.
        self._origin = stamp if self._origin is None else self._origin
        result = self._stream.update((stamp - self._origin) * 1e-9, self._q)
        when = stamp - round(self._delay * 1e9)
        if result is None or when <= 0:
            return None
        order, q, qd, tau = self._order, result.q[0], result.qd[0], result.tau[0]
        if order.others:
            # They are put in after the filter, to which a new measurement would be a jolt.
            q = self._held.pose(order.others).copy()
            q[order.columns] = result.q[0, order.columns]
            tau = inverse_dynamics(self._model, q, qd, result.qdd[0], damping=self._damping)
        if not np.isfinite(tau).all():
            raise LimbworkError("the efforts are not finite; look for a position of absurd size")
        efforts = JointState(
            name=order.dof_names,
            position=q[self._moving].tolist(),
            velocity=qd[order.dofs].tolist(),
            effort=tau[order.dofs].tolist(),
        )
        efforts.header.frame_id = header.frame_id
        efforts.header.stamp.sec, efforts.header.stamp.nanosec = divmod(when, 10**9)
        return efforts
