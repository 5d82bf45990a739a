"""Joint commands to motor commands, with a watchdog on every velocity and torque."""

import math
import time
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, Header

from limbwork import ankle
from limbwork.ankle import MODES, TICK, Supervisor
from limbwork_interfaces.msg import PdCommand
from limbwork_ros._ankles import FIELDS, AnkleNode, Reader
from limbwork_ros._inbox import Inbox
from limbwork_ros._node import ERROR, OK, WARN, Status, run

_NO_MEASUREMENT = "{0}: the command needs a measurement, and that on motor_states "
# For each of the supervisor's faults: its kind on /diagnostics, its words and its level.
_FAULTS = {
    "refused": ("{0} command", "{0}: refused a command whose {needed}", WARN),
    "infinite": ("{0} command", "{0}: refused a command that comes out infinite", WARN),
    "stale": (
        "{0} stale command",
        "{0}: the command is stale, so its velocity and torque are dropped",
        WARN,
    ),
    "unmeasured": ("{0} measurement", _NO_MEASUREMENT + "is stale or missing", ERROR),
    "misfit": ("{0} measurement", _NO_MEASUREMENT + "fits no pose or lacks a velocity", ERROR),
    "other unusable": ("other joint", "{0} has no finite {driving}; dropped it", WARN),
    "other stale": ("other joint", "the command for {0} is stale; it gets zeros", WARN),
    "other positions": (
        "other joint",
        "left out the other joints' positions, since not every joint has one",
        WARN,
    ),
}


class AnkleCommand(AnkleNode):
    """Answers each command, and each measurement that a velocity or a torque rests on."""

    def __init__(self) -> None:
        super().__init__("ankle_command")
        self._mode = self.parameter(
            "mode", "position", "What the motors get; `pd` gives torques.", choices=[*MODES]
        )
        self._positioning = self._mode == "position"
        self._needed, self._driving = (FIELDS[field] for field in MODES[self._mode])
        self._supervisor = self._make_supervisor()
        motors = [motor for leg in self.ankles.legs for motor in (leg.a, leg.b)]
        if self._driving == "effort" and not all(each.max_torque for each in motors):
            self.get_logger().warning("torques are not limited; give each motor a max_torque")

        self._header: Any = None  # of the message that awaits an answer
        self._message = JointState(name=self.motor_names)  # reused, since making one is slow
        self._others: list[str] = []  # the joints that it names after the motors
        self._output = self.advertise(JointState, "motor_commands", 100)
        forward = self.parameter(
            "forward_commands",
            False,
            "Also publish the motors' values, in the order of motor_names, as Float64MultiArray.",
        )
        self._forwarders = {
            field: self.advertise(Float64MultiArray, f"motor_{name}_controller/commands")
            for field, name in enumerate(FIELDS)
            if forward and (self._positioning or name == self._driving)
        }
        self._readers = {
            kind: Reader(self, topic, self.joint_names, self.fault)
            for kind, topic in ((JointState, "joint_commands"), (PdCommand, "pd_commands"))
        }
        # What is wrong with these messages is for ankle_state to report.
        self._state_reader = Reader(self, "motor_states", self.motor_names, lambda *_: None)
        commands, states = self._supervisor.commands, self._supervisor.states
        timeouts = [commands.timeout, math.inf if self._positioning else states.timeout]
        self._inbox = Inbox(self, self._answer, self._watch, timeouts)
        self._state_topic = self._inbox.subscribe(JointState, "motor_states", self._take_state)
        self._command_topic = self._inbox.subscribe(JointState, "joint_commands", self._take)
        if self._mode == "pd":
            self._inbox.subscribe(PdCommand, "pd_commands", self._take)

    def _make_supervisor(self) -> Supervisor:
        def timeout(kind: str, default: float) -> float:
            description = f"Seconds after which no velocity or torque rests on the last {kind}."
            return self.parameter(f"{kind}_timeout", default, description, low=2 * TICK, high=2.0)

        def gains(name: str, unit: str) -> list[float]:
            description = f"Pitch and roll {name} in {unit}, for `pd` commands that carry none."
            return self.parameter(name, [0.0, 0.0], description, low=0.0, length=2)

        fallback = self.parameter(
            "fallback_damping",
            0.2,
            "N·m·s/rad at each motor when a torque can't be trusted. Too much makes it chatter.",
            low=0.0,
            high=100.0,
        )
        return Supervisor(
            self.ankles,
            self._mode,
            fallback_damping=fallback,
            command_timeout=timeout("command", 0.1),
            gains=[gains("stiffness", "N·m/rad"), gains("damping", "N·m·s/rad")],
            state_timeout=timeout("state", 0.05),
            report=self._report,
        )

    def _take(self, message: Any, now: float) -> None:
        if not (content := self._readers[type(message)].read(message)):
            return
        layout, columns = content
        self._header = message.header
        if has_gains := type(message) is PdCommand:
            count = len(message.name)
            gains = message.stiffness, message.damping
            columns += [each if len(each) in (0, count) else [math.nan] * count for each in gains]
        self._supervisor.command(now, columns, layout.legs, layout.others)
        if has_gains and layout.others:
            self.fault("other gains", "pd_commands names other joints, whose gains are not applied")

    def _take_state(self, message: JointState, now: float) -> None:
        if content := self._state_reader.read(message):
            layout, columns = content
            if self._supervisor.measure(now, columns, layout.legs) and self._header is None:
                self._header = message.header

    def _answer(self) -> None:
        if self._header is not None:
            self._send(time.monotonic())

    def _watch(self) -> None:
        now = time.monotonic()
        if self._supervisor.watch(now) or self._header is not None:
            self._send(now)

    def _send(self, now: float) -> None:
        header, self._header = self._header, None
        if not (command := self._supervisor.step(now)):
            return
        (columns, others), message = command, self._message
        message.header = header or Header(stamp=self.get_clock().now().to_msg())
        if others != self._others:
            self._others, message.name = others, self.motor_names + others
        message.position = columns[0]
        if columns[1]:  # one that was ever sent is never empty again
            message.velocity = columns[1]
        if columns[2]:
            message.effort = columns[2]
        self._output.publish(message)
        for field, publisher in self._forwarders.items():
            if columns[field]:
                publisher.publish(Float64MultiArray(data=columns[field][: len(self.motor_names)]))

    def _report(self, fault: str, subject: int | str) -> None:
        kind, words, level = _FAULTS[fault]
        name = self.sides[subject] if isinstance(subject, int) else subject
        needed = f"{self._needed} is missing or not finite"
        if self._mode == "pd":
            needed += ", or whose gains are missing, ragged or negative"
        self.fault(
            kind.format(name), words.format(name, needed=needed, driving=self._driving), level
        )

    def on_stop(self) -> None:
        for _ in range(self._supervisor.stop()):
            self._send(time.monotonic())
            time.sleep(TICK)

    def status(self) -> Status:
        sent = self._supervisor.sent
        values = {"mode": self._mode, "commands": sent.total()}
        values["merged after stalls"] = self._inbox.merged
        notes = []
        for leg, side in enumerate(self.sides):
            for flag in ankle.Status:
                if count := sum(n for flags, n in sent.items() if flags[leg] & flag):
                    values[f"{side}: {str(flag.name).lower()}"] = count
            notes += [self._command_note(leg), self._state_note(leg)]
        notes = [(level, text) for level, text in notes if text] or [(OK, "running")]
        return Status(max(notes)[0], "; ".join(text for _, text in notes), values)

    def _command_note(self, leg: int) -> tuple[bytes, str]:
        commands = self._supervisor.commands
        heard_at = commands.heard_at[leg]
        if math.isinf(heard_at):
            names = self.joint_names[2 * leg : 2 * leg + 2]
            return WARN, self.silence(self._command_topic, heard_at, names)
        if leg in commands.fresh:
            return OK, ""
        stale = f"{self.sides[leg]}: the command is stale ({time.monotonic() - heard_at:.1f} s)"
        # A sender may rightly fall silent once its position is reached.
        return (OK, f"{stale}; holding it") if self._positioning else (WARN, stale)

    def _state_note(self, leg: int) -> tuple[bytes, str]:
        states = self._supervisor.states
        heard_at = states.heard_at[leg]
        if leg in states.fresh or (self._positioning and math.isinf(heard_at)):
            return OK, ""
        silence = self.silence(self._state_topic, heard_at, self.motor_names[2 * leg : 2 * leg + 2])
        level = OK if self._positioning else WARN
        return level, silence or f"{self.sides[leg]}: the measurement is stale or missing"


def main() -> None:
    run(AnkleCommand)
