"""What every node shares: parameters, QoS, guarded callbacks and diagnostics."""

import contextlib
import difflib
import math
import time
import traceback
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions
from std_msgs.msg import Header

from limbwork.errors import LimbworkError, as_flag, spelling_options, unknown_name
from limbwork_ros._parameters import Rule, ranked
from limbwork_ros._time import NodeTime

T = TypeVar("T")

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR

_REPORT_PERIOD = 1.0
_FAULT_SHOWN_FOR = 3.0
_FAULT_LOGGED_EVERY = 5.0
_LONGEST_FAULT = 2000  # characters: faults quote what messages hold
MADE = contextlib.ExitStack()  # destroys every node, even one whose __init__ refused
_SIM_TIME = Rule("use_sim_time", bool, False)
_NO_CLOCK = "use_sim_time is set, but nothing has come on /clock, so time stands still"


class Status(NamedTuple):
    """A node's own account of itself on /diagnostics."""

    level: bytes = OK
    message: str = "running"
    values: Mapping[str, object] = {}


class LimbNode(Node):
    """Base of the nodes. Warm the kernels in ``__init__``, before subscribing."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._spelling = contextlib.ExitStack()
        MADE.callback(self.destroy_node)
        self.finished = False  # set it to end the process with status 0
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._parameter_overrides: dict[str, Any] = ranked(self._parameter_overrides)
        self.time = NodeTime(self)
        self._settable: dict[str, tuple[Rule, Callable[[Any], None]]] = {
            _SIM_TIME.name: (_SIM_TIME, self.time.follow)
        }
        if given := self._parameter_overrides.get(_SIM_TIME.name):
            self.time.follow(_SIM_TIME.check(given.value))
            self.set_parameters([Parameter(_SIM_TIME.name, value=given.value)])
        self._fault_counts: Counter[str] = Counter()
        self._recent_faults: dict[str, tuple[float, bytes, str]] = {}
        self._fault_logged_at: dict[str, float] = {}
        self._by_setting: dict[str, str] = {}  # the parameter for each of the library's settings
        self._spelling.enter_context(spelling_options(self.spell))
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self.executor_kind = self.parameter(
            "executor",
            "events",
            "`events` is rclpy's quicker, experimental one, used where the distribution has "
            "it; `single_threaded` is the classic one.",
            choices=("events", "single_threaded"),
        )

    def parameter(
        self,
        name: str,
        default: T,
        description: str,
        *,
        low: float | None = None,
        high: float | None = None,
        choices: Sequence[str] = (),
        length: int | None = None,
        item: type | None = None,
        required: bool = False,
        on_change: Callable[[T], None] | None = None,
        setting: str = "",
    ) -> T:
        """Declare a parameter and return its checked value, of the type of ``default``.

        ``item`` is the type in a list whose default is empty. A required parameter may not be
        empty. A default of NaN stands for a number that need not be given. Without ``on_change``
        it is read-only. ``setting`` is the library's name for it, where that differs.
        """
        if isinstance(default, list):
            rule = Rule(name, item or type(default[0]), True, low, high, choices, length)
        else:
            rule = Rule(name, type(default), False, low, high, choices)
        descriptor = ParameterDescriptor(
            description=description,
            additional_constraints=rule.constraints(),
            read_only=on_change is None,
            dynamic_typing=True,  # or `rate:=100` would be refused for not being `100.0`
        )
        value = self.declare_parameter(name, default, descriptor).value
        unset = all(isinstance(x, float) and math.isnan(x) for x in (default, value))
        value = value if unset else rule.check(value)
        if required and not value:
            raise LimbworkError(f"parameter '{name}' has no default; set it. {description}")
        if on_change:
            self._settable[name] = (rule, on_change)
        self._by_setting[setting or name] = name
        return value

    def spell(self, setting: str, value: str) -> str:
        """Word a setting that a message of the library names."""
        if name := self._by_setting.get(setting):
            return f"the parameter `{name}`" + f" as {value}" * bool(value)
        return f"{as_flag(setting, value)} (on the command line; this node has no such parameter)"

    def destroy_node(self) -> None:
        self._spelling.close()
        super().destroy_node()

    def subscribe(
        self,
        kind: type,
        topic: str,
        callback: Callable[[Any], object],
        depth: int = 10,
        *,
        latched: bool = False,
        raw: bool = False,
    ) -> Any:
        """Subscribe best-effort, which hears any publisher, or else to a latched topic."""
        reliability = ReliabilityPolicy.RELIABLE if latched else ReliabilityPolicy.BEST_EFFORT
        return self.create_subscription(
            kind,
            topic,
            self._guarded(callback, topic),
            _qos(depth, reliability, latched),
            raw=raw,
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )

    def advertise(self, kind: type, topic: str, depth: int = 10, *, latched: bool = False) -> Any:
        """Create a reliable publisher, which any subscriber hears."""
        return self.create_publisher(
            kind,
            topic,
            _qos(depth, ReliabilityPolicy.RELIABLE, latched),
            qos_overriding_options=QoSOverridingOptions.with_default_policies(),
        )

    def serve(self, kind: Any, name: str, handler: Callable[[Any, Any], object]) -> Any:
        """Offer a service whose response has ``success`` and ``message``.

        ``handler(request, response)`` fills in the rest, or raises `LimbworkError`.
        """

        def respond(request: Any, response: Any) -> Any:
            try:
                response.success = True
                handler(request, response)
            except Exception as error:  # noqa: BLE001 (a node survives any request)
                return kind.Response(success=False, message=self._record(error, name))
            return response

        return self.create_service(kind, name, respond)

    def now(self) -> float:
        """Seconds for timeouts and ages: steady time, or the simulator's under `use_sim_time`.

        It never runs backwards: a simulator's reset is a leap ahead, which makes held data stale.
        """
        return self.time.seconds()

    def stamp(self) -> Any:
        """The time for a message's header."""
        return (self.time.simulated and self.time.clock) or self.get_clock().now().to_msg()

    def stamped(self, header: Any) -> Any:
        """``header``, or if its stamp is zero, a copy with the time of the node's clock."""
        if header.stamp.sec or header.stamp.nanosec:
            return header
        return Header(stamp=self.stamp(), frame_id=header.frame_id)

    def every(self, period: float, callback: Callable[[], object]) -> Any:
        """Call back every ``period`` seconds of steady time, which no paused /clock stops."""
        guarded = self._guarded(lambda _: callback(), "timer")
        return self.create_timer(period, lambda: guarded(None), clock=self._steady_clock)

    def pace(self, period: float, callback: Callable[[float], object]) -> None:
        """Step a motion: as `every`, but by the simulator's clock under `use_sim_time`.

        The callback takes the step's seconds, which a coarse /clock makes more than ``period``.
        """
        self.every(period, lambda: self.time.simulated or callback(period))
        self.time.pace(period, self._guarded(callback, "timer"))

    def fault(self, kind: str, message: str, level: bytes = WARN) -> None:
        """Count a fault, show it on /diagnostics and log it, throttled. ``kind`` is from a few."""
        now, message = time.monotonic(), message[:_LONGEST_FAULT]
        self._fault_counts[kind] += 1
        self._recent_faults[kind] = (now, level, message)
        if now - self._fault_logged_at.get(kind, -_FAULT_LOGGED_EVERY) >= _FAULT_LOGGED_EVERY:
            self._fault_logged_at[kind] = now
            self.get_logger().warning(message)

    def status(self) -> Status:
        """Override to describe the node. Recent faults are added to it."""
        return Status()

    def on_stop(self) -> None:
        """Override to publish last messages; runs on a signal and after a crash."""

    def report(self) -> None:
        """Publish on /diagnostics. Happens at the start and once a second."""
        level, message, values = self.status()
        since = time.monotonic() - _FAULT_SHOWN_FOR
        faults = [fault for fault in self._recent_faults.values() if fault[0] > since]
        messages = [text for _, _, text in faults] + ([] if faults and level == OK else [message])
        if self.time.simulated and self.time.clock is None:
            level, messages = max(level, WARN), [*messages, _NO_CLOCK]
        counts = {f"faults: {kind}": count for kind, count in self._fault_counts.items()}
        status = DiagnosticStatus(
            level=max([level, *(fault_level for _, fault_level, _ in faults)]),
            name=self.get_fully_qualified_name(),
            message="; ".join(messages),
            hardware_id="none",
            values=[KeyValue(key=k, value=str(v)) for k, v in {**values, **counts}.items()],
        )
        array = DiagnosticArray(status=[status])
        array.header.stamp = self.get_clock().now().to_msg()
        self._diagnostics.publish(array)

    def begin(self) -> None:
        """Finish the start, once every parameter is declared."""
        declared = [name for name in self._parameters if not name.startswith("qos_overrides")]
        for name in self._parameter_overrides.keys() - self._parameters.keys():
            # A misspelt limit must not go unnoticed; a stranger may be meant for other nodes.
            if difflib.get_close_matches(name, declared, cutoff=0.85):
                raise LimbworkError(unknown_name("parameter", name, declared))
            self.get_logger().warning(f"ignored: {unknown_name('parameter', name, declared)}")
        self.add_on_set_parameters_callback(self._apply_parameters)
        self.every(_REPORT_PERIOD, self.report)
        self.report()
        if self.time.simulated:
            self.get_logger().info("use_sim_time is set: timeouts and motions wait for /clock")
        self.get_logger().info("ready")

    def _apply_parameters(self, parameters: Sequence[Any]) -> Any:
        ours = [(*self._settable[p.name], p.value) for p in parameters if p.name in self._settable]
        try:
            for apply, value in [(apply, rule.check(value)) for rule, apply, value in ours]:
                apply(value)
        except LimbworkError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _guarded(self, callback: Callable[[Any], object], source: str) -> Callable[[Any], None]:
        def guarded(message: Any) -> None:
            try:
                callback(message)
            except Exception as error:  # noqa: BLE001 (a node survives any message)
                self._record(error, source)

        return guarded

    def _record(self, error: Exception, source: str) -> str:
        if isinstance(error, LimbworkError):
            self.fault(f"bad input on {source}", f"{source}: {error}")
            return str(error)
        message = f"internal error in {source}; please report it: {traceback.format_exc(-3)}"
        self.fault("internal error", message, ERROR)
        return message


def _qos(depth: int, reliability: Any, latched: bool) -> Any:
    durability = DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE
    return QoSProfile(depth=depth, reliability=reliability, durability=durability)
