"""Motor states to joint states."""

import math
from typing import Any

from sensor_msgs.msg import JointState

from limbwork.ankle import LegInputs
from limbwork_ros._ankles import AnkleNode, Reader
from limbwork_ros._inbox import Inbox
from limbwork_ros._node import ERROR, WARN, Status
from limbwork_ros._run import run
from limbwork_ros._wire import Sample


class AnkleState(AnkleNode):
    """Publishes each leg whose motors a message holds, and passes the other joints on."""

    def __init__(self) -> None:
        super().__init__("ankle_state")
        self._reader = Reader(self, "motor_states", self.motor_names, self.fault)
        self._motors = LegInputs(3, len(self.sides))  # a leg is fresh until it is published
        self._angles, self._speeds, self._torques = self._motors.values
        self._published = 0
        self._header: Any = None
        self._others: dict[str, list[float]] = {}
        self._message = JointState()  # reused: making one takes longer than the mapping
        self.ankles.observe(self._angles)
        self._states = self.advertise(JointState, "joint_states", 100)
        self._inbox = Inbox(self, self._publish, self._watch)
        self._subscription = self._inbox.subscribe(JointState, "motor_states", self._take)

    def _take(self, message: Sample, now: float) -> None:
        if not (content := self._reader.read(message)):
            return
        layout, columns = content
        self._header, motors, stamp = message.header, self._motors, message.stamp
        for leg, places in layout.legs:
            if not places:
                continue
            if not motors.is_repeat(leg, stamp, columns, places):
                motors.take(now, leg, columns, places)
            elif not self._is_stale(leg, now):
                motors.fresh.add(leg)
        for name, place in layout.others:
            self._others[name] = [each[place] if each else math.nan for each in columns]

    def _is_stale(self, leg: int, now: float) -> bool:
        return now - self._motors.heard_at[leg] > self.state_timeout

    def _watch(self, now: float) -> None:
        self._publish(now)
        if self.looks_well and any(self._is_stale(leg, now) for leg in range(len(self.sides))):
            self.report()

    def _publish(self, _now: float) -> None:
        if self._header is None:
            return
        seen = self.ankles.observe(self._angles, velocities=self._speeds, efforts=self._torques)
        flags, names = seen.status.tolist(), []
        mapped = seen.poses.tolist(), seen.velocities.tolist(), seen.efforts.tolist()
        columns: tuple[list[float], ...] = ([], [], [])
        for leg in sorted(self._motors.fresh):
            if flags[leg]:
                a, b = self._angles[leg]
                problem = (
                    f"{self.sides[leg]}: motor angles {a:.4g} and {b:.4g} rad fit no pose; "
                    "check the encoders, zero offsets and signs"
                )
                self.fault(f"{self.sides[leg]} has no pose", problem, ERROR)
                continue
            names += self.joint_names[2 * leg : 2 * leg + 2]
            for column, values in zip(columns, mapped, strict=True):
                column += values[leg]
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

    def status(self) -> Status:
        values = {"states": self._published, "merged after stalls": self._inbox.merged}
        lacks = [
            self.lack(self._motors, leg, self._subscription, self.motor_names)
            for leg in range(len(self.sides))
            if self._is_stale(leg, self.now())
        ]
        self.looks_well = not lacks
        return Status(WARN, "; ".join(lacks), values) if lacks else Status(values=values)


def main() -> None:
    run(AnkleState)
