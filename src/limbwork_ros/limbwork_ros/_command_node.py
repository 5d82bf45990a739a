"""Joint commands to motor commands, with a watchdog on every velocity and torque."""

import math
import time
from collections.abc import Callable, Iterator
from typing import Any

from sensor_msgs.msg import JointState
from std_msgs.msg import Header
from std_srvs.srv import Trigger

from limbwork import mechanism
from limbwork.mechanism import MODES, TICK, Inputs, Interlock, Supervisor
from limbwork_interfaces.msg import PdCommand
from limbwork_ros._control_node import FIELDS, ControlNode, Limbs
from limbwork_ros._inbox import Inbox
from limbwork_ros._motor_output import MotorOutput
from limbwork_ros._node import ERROR, OK, WARN, LimbNode, Status
from limbwork_ros._reader import Reader
from limbwork_ros._wire import Sample

_WITH_GAINS = ("pd", "impedance")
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
    "restarting": (
        "{0} restarting",
        "{0}: the speed limit keeps restarting from the measured pose; set command_timeout and "
        "state_timeout above the periods of the controller and the driver",
        WARN,
    ),
    "other unusable": ("other joint", "{0} has no {usable}; dropped that command", WARN),
    "other gains": ("other gains", "{0} has a position but no stiffness; use pd_commands", WARN),
    "other stale": ("other joint", "the command for {0} is stale; it gets zeros", WARN),
    "other positions": (
        "other joint",
        "left out the other joints' positions, since not every joint has one",
        WARN,
    ),
}


class CommandNode(ControlNode):
    """Answers each command, and each measurement that a velocity or a torque rests on.

    Topics:
        joint_commands: What the joints are to do. Other joints pass through.
        pd_commands: The same with gains, in the modes `pd` and `impedance`.
        motor_states: What the motors measure.
        motor_commands: What the motors are to do, in every mode but `impedance`.
        motor_pd_commands: The same with gains, in the mode `impedance`.
        motor_FIELD_controller/commands: With `forward_commands`, each of `position`, `velocity` and
            `effort` that the mode sends, in the order of the motors.

    Services:
        ~/enable: Follow commands from now on. It is refused, with the cause, while a fault is
            latched or a measurement that is needed is missing.
        ~/disable: Drop every command, as if the last had gone stale.
        ~/reset: Clear a latched fault. The node is then disabled.
    """

    def __init__(self, name: str, declare: Callable[[LimbNode], Limbs]) -> None:
        super().__init__(name, declare)
        self.keep_apart("joint_commands", "motor_commands")
        self.keep_apart("pd_commands", "motor_pd_commands")
        self._mode = self.parameter(
            "mode",
            "position",
            "What the motors get: `pd` gives torques, and `impedance` set-points with gains.",
            choices=[*MODES],
        )
        self._positioning, self._has_gains = self._mode == "position", self._mode in _WITH_GAINS
        self._supervisor = self._make_supervisor()
        self._interlock = self._supervisor.interlock
        self._warn_of_missing_limits()

        self._header: Any = None  # of the message that awaits an answer
        self._shown_fault: Any = None
        self._output = MotorOutput(self, self._mode)
        topics = "joint_commands", "pd_commands"  # without and with gains
        self._readers = [Reader(self, topic, self.joint_names, self.fault) for topic in topics]
        # What is wrong with these messages is for the state node to report.
        self._state_reader = Reader(self, "motor_states", self.motor_names, lambda *_: None)
        commands, states = self._supervisor.commands, self._supervisor.states
        timeouts = [commands.timeout, math.inf if self._positioning else states.timeout]
        # A simulator may outrun the ticks, so there each message is also a tick.
        answer = self._watch if self.get_parameter("use_sim_time").value else self._answer
        self._inbox = Inbox(self, answer, self._watch, timeouts)
        self._state_topic = self._inbox.subscribe(JointState, "motor_states", self._take_state)
        self._command_topic = self._inbox.subscribe(JointState, "joint_commands", self._take)
        if self._has_gains:
            self._inbox.subscribe(PdCommand, "pd_commands", self._take)
        for service, handler in (
            ("enable", self._enable),
            ("disable", self._disable),
            ("reset", self._reset),
        ):
            self.serve(Trigger, f"~/{service}", handler)

    def declare_gains(self, name: str, per_radian: str, per_metre: str) -> list[float]:
        """The joints' stiffness or damping, for commands that carry none."""
        raise NotImplementedError

    def declare_fallback(self) -> Any:
        return self.parameter(
            "fallback_damping",
            0.2,
            "N·m·s/rad at each motor that turns, when a torque can't be trusted. Too much "
            "makes it chatter.",
            low=0.0,
            high=100.0,
        )

    def _make_supervisor(self) -> Supervisor:
        fallback = self.declare_fallback()
        latching = self.parameter(
            "latch_faults",
            False,
            "Stay stopped after a bad or stale input, until reset and enabled.",
        )
        enabled = self.parameter(
            "start_enabled", True, "Follow commands from the start. Then a respawn ends a fault."
        )
        limit_targets = self.parameter(
            "limit_targets", True, "Limit the range and speed of each joint's PD target."
        )
        return Supervisor(
            self.mapping,
            self._mode,
            fallback_damping=fallback,
            command_timeout=self.timeout("command", 0.1),
            gains=[
                self.declare_gains("stiffness", "N·m/rad", "N/m"),
                self.declare_gains("damping", "N·m·s/rad", "N·s/m"),
            ],
            state_timeout=self.state_timeout,
            report=self._report,
            limit_targets=limit_targets,
            interlock=Interlock(latching=latching, enabled=enabled),
        )

    def _warn_of_missing_limits(self) -> None:
        any_torque = any(math.isinf(each.max_torque) for each in self.motors)
        any_speed = any(math.isinf(each.max_speed) for each in self.motors)
        if self._mode in ("effort", *_WITH_GAINS) and any_torque:
            self.get_logger().warning("torques are not limited; give each motor a max_torque")
        if self._positioning and self._interlock.latching and any_speed:
            self.get_logger().warning("a restart will jump; give each motor a max_speed")

    def _take(self, message: Sample, now: float) -> None:
        has_gains = len(message.columns) > 3
        if not (content := self._readers[has_gains].read(message)):
            return
        layout, columns = content
        self._header = message.header
        if has_gains:
            count, gains = len(message.names), message.columns[3:]
            columns += [each if len(each) in (0, count) else [math.nan] * count for each in gains]
        self._supervisor.command(now, columns, layout.limbs, layout.others)
        if has_gains and layout.others and self._mode == "pd":
            self.fault("other gains", "pd_commands names other joints, whose gains are not applied")

    def _take_state(self, message: Sample, now: float) -> None:
        if content := self._state_reader.read(message):
            layout, columns = content
            due = self._supervisor.measure(now, columns, layout.limbs, message.stamp)
            if due and self._header is None:
                self._header = message.header

    def _answer(self, now: float) -> None:
        if self._header is not None:
            self._send(now)

    def _watch(self, now: float) -> None:
        if self._supervisor.watch(now) or self._header is not None:
            self._send(now)
        if self._interlock.fault is not self._shown_fault:
            self._shown_fault = self._interlock.fault
            self.get_logger().error(self._interlock_note()[1])
            self.report()
        elif self.looks_well and any(self._stale_inputs()):
            self.report()

    def _send(self, now: float) -> None:
        header, self._header = self._header, None
        if command := self._supervisor.step(now):
            self._output.publish(header or Header(stamp=self.get_clock().now().to_msg()), *command)

    def _enable(self, _: Any, response: Any) -> None:
        self._watch(self.now())
        if self._interlock.enabled:
            response.message = "already enabled"
        elif obstacles := self._supervisor.enable():
            causes = "; ".join(self._words(*each) for each in obstacles)
            response.success = False
            response.message = self._interlock_note()[1] if self._interlock.fault else causes
        else:
            self._send(self.now())
            self._announce(response, "enabled")

    def _disable(self, _: Any, response: Any) -> None:
        self._supervisor.disable(self.now())
        self._send(self.now())
        self._announce(response, self._interlock_note()[1])

    def _reset(self, _: Any, response: Any) -> None:
        self._watch(self.now())
        self._interlock.reset()
        self._shown_fault = None
        self._announce(response, self._interlock_note()[1] or "enabled, with no fault to reset")

    def _announce(self, response: Any, state: str) -> None:
        response.message = state
        self.get_logger().info(state)
        self.report()

    def _words(self, fault: str, subject: int | str) -> str:
        needed = f"{FIELDS[MODES[self._mode][0]]} is missing or not finite"
        usable = f"finite {FIELDS[MODES[self._mode][1][0]]}"
        if self._has_gains:
            needed += ", or whose gains are missing, ragged or negative"
        if self._mode == "impedance":
            usable += ", or bad gains"
        name = self.titles[subject] if isinstance(subject, int) else subject
        return _FAULTS[fault][1].format(name, needed=needed, usable=usable)

    def _report(self, fault: str, subject: int | str) -> None:
        kind, _, level = _FAULTS[fault]
        name = self.titles[subject] if isinstance(subject, int) else subject
        self.fault(kind.format(name), self._words(fault, subject), level)

    def on_stop(self) -> None:
        now = self.now()
        for _ in range(self._supervisor.stop(now)):
            self._send(now)
            time.sleep(TICK)

    def status(self) -> Status:
        sent = self._supervisor.sent
        interlock = self._interlock
        state = "fault" if interlock.fault else "enabled" if interlock.enabled else "disabled"
        values = {"mode": self._mode, "state": state, "commands": sent.total()}
        values["merged after stalls"] = self._inbox.merged
        for limb, title in enumerate(self.titles):
            for flag in mechanism.Status:
                if count := sum(n for flags, n in sent.items() if flags[limb] & flag):
                    values[f"{title}: {str(flag.name).lower()}"] = count
        notes = [self._interlock_note(), *((WARN, self.lack(*x)) for x in self._stale_inputs())]
        notes = [(level, text) for level, text in notes if text] or [(OK, "running")]
        self.looks_well = max(notes)[0] == OK
        return Status(max(notes)[0], "; ".join(text for _, text in notes), values)

    def _interlock_note(self) -> tuple[bytes, str]:
        if fault := self._interlock.fault:
            return ERROR, f"latched: {self._words(*fault)}. Mend it, then call reset and enable"
        if not self._interlock.enabled:
            return WARN, f"disabled; call {self.get_fully_qualified_name()}/enable"
        return OK, ""

    def _stale_inputs(self) -> Iterator[tuple[Inputs, int, Any, list[str]]]:
        commands, states = self._supervisor.commands, self._supervisor.states
        for limb in range(len(self.titles)):
            if self._interlock.enabled and limb not in commands.fresh:
                yield commands, limb, self._command_topic, self.joint_names
            # Positions can do without measurements, but not lose them.
            unused = self._positioning and math.isinf(states.heard_at[limb])
            if limb not in states.fresh and not unused:
                yield states, limb, self._state_topic, self.motor_names
