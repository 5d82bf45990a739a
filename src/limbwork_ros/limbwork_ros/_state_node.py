"""Motor states to joint states."""

import math
from collections.abc import Callable
from typing import Any

from sensor_msgs.msg import JointState

from limbwork.mechanism import Inputs
from limbwork_ros._control_node import ControlNode, Limbs, joined
from limbwork_ros._inbox import Inbox
from limbwork_ros._node import ERROR, WARN, LimbNode, Status
from limbwork_ros._reader import Reader
from limbwork_ros._wire import Sample


class StateNode(ControlNode):
    """Publishes each limb whose motors a message holds, and passes the other joints on.

    Topics:
        motor_states: What the motors measure. Other joints pass through.
        joint_states: The joints' positions, velocities and efforts.
    """

    def __init__(self, name: str, declare: Callable[[LimbNode], Limbs]) -> None:
        super().__init__(name, declare)
        self.keep_apart("motor_states", "joint_states")
        self._reader = Reader(self, "motor_states", self.motor_names, self.fault)
        self._motors = Inputs(3, self.mapping.sizes)  # a limb is fresh until it is published
        self._angles, self._speeds, self._torques = (
            each.reshape(self.mapping.shape) for each in self._motors.values
        )
        self._published = 0
        self._header: Any = None
        self._others: dict[str, list[float]] = {}
        self._message = JointState()  # reused: making one takes longer than the mapping
        self.mapping.observe(self._angles)
        self._states = self.advertise(JointState, "joint_states", 100)
        self._inbox = Inbox(self, self._publish, self._watch)
        self._subscription = self._inbox.subscribe(JointState, "motor_states", self._take)

    def _take(self, message: Sample, now: float) -> None:
        if not (content := self._reader.read(message)):
            return
        layout, columns = content
        self._header, motors, stamp = message.header, self._motors, message.stamp
        for limb, places in layout.limbs:
            if not places:
                continue
            if not motors.is_repeat(limb, stamp, columns, places):
                motors.take(now, limb, columns, places)
            elif not self._is_stale(limb, now):
                motors.fresh.add(limb)
        for name, place in layout.others:
            self._others[name] = [each[place] if each else math.nan for each in columns]

    def _is_stale(self, limb: int, now: float) -> bool:
        return now - self._motors.heard_at[limb] > self.state_timeout

    def _watch(self, now: float) -> None:
        self._publish(now)
        if self.looks_well and any(self._is_stale(limb, now) for limb in range(len(self.titles))):
            self.report()

    def _publish(self, _now: float) -> None:
        if self._header is None:
            return
        seen = self.mapping.observe(self._angles, velocities=self._speeds, efforts=self._torques)
        flags, names = seen.status.tolist(), []
        mapped = [each.ravel().tolist() for each in (seen.poses, seen.velocities, seen.efforts)]
        columns: tuple[list[float], ...] = ([], [], [])
        for limb in sorted(self._motors.fresh):
            if flags[limb]:
                self.fault(f"{self.titles[limb]} has no pose", self._misfit(limb), ERROR)
                continue
            names += self.joint_names[self.spans[limb]]
            for column, values in zip(columns, mapped, strict=True):
                column += values[self.spans[limb]]
        for name, joint_values in self._others.items():
            names.append(name)
            for column, value in zip(columns, joint_values, strict=True):
                column.append(value)
        if names:
            state = self._message
            state.header, state.name = self.stamped(self._header), names
            state.position, state.velocity, state.effort = (
                [] if all(map(math.isnan, column)) else column for column in columns
            )
            self._states.publish(state)
            self._published += 1
        self._header = None
        self._motors.fresh.clear()
        self._others.clear()

    def _misfit(self, limb: int) -> str:
        motors, values = self.motors[self.spans[limb]], self._motors.values[0][self.spans[limb]]
        if len(motors) == 1:
            reading = f"motor position {values[0]:.4g} {motors[0].unit} fits"
        elif any(each.slides for each in motors):
            words = (f"{x:.4g} {each.unit}" for x, each in zip(values, motors, strict=True))
            reading = f"motor positions {joined(words)} fit"
        else:
            reading = f"motor angles {joined(f'{x:.4g}' for x in values)} rad fit"
        return f"{self.titles[limb]}: {reading} no pose; check the encoders, zero offsets and signs"

    def status(self) -> Status:
        values = {"states": self._published, "merged after stalls": self._inbox.merged}
        lacks = [
            self.lack(self._motors, limb, self._subscription, self.motor_names)
            for limb in range(len(self.titles))
            if self._is_stale(limb, self.now())
        ]
        self.looks_well = not lacks
        return Status(WARN, "; ".join(lacks), values) if lacks else Status(values=values)
