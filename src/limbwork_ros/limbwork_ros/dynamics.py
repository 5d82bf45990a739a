"""The dynamics of a model, as services and for a live stream of joint states."""

import functools
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from limbwork import dynamics, kinematics
from limbwork.errors import LimbworkError
from limbwork.filters import Filter
from limbwork.formats import load_model, parse_model
from limbwork.model import Model
from limbwork_ros import _muscles
from limbwork_ros._dynamics_services import SERVICES, Question
from limbwork_ros._held_joints import RULES, HeldJoints
from limbwork_ros._joint_order import JointOrder
from limbwork_ros._live_efforts import LiveEfforts
from limbwork_ros._node import ERROR, WARN, LimbNode, Status
from limbwork_ros._run import run

_SILENCE = 3.0  # s with no efforts until the diagnostics say why
_CHECK_PERIOD = 1.0
_UNHEARD = "to hold them where joint_states has them, set the parameter `other_joints` to measured"
_DESCRIPTION = "robot_description"
_ARMATURE = "armature."
_PENDULUM = "version 4 segment rod rotations x mass 1 endsegment"


class _Robot(NamedTuple):
    """A model, and all that is replaced with it."""

    model: Model
    order_of: Callable[[tuple[str, ...]], JointOrder]
    held: HeldJoints
    live: LiveEfforts | None


class Dynamics(LimbNode):
    """Serves the dynamics of one model, with joints matched by name.

    Topics:
        robot_description: The model's text, latched, unless a parameter gives it. A bad one leaves
            the node without a model until a good one comes.
        joint_states: Only positions and stamps are used. It is heard with `publish_efforts`,
            `joints` or `other_joints: measured`, and from the first request that leaves joints out.
        joint_efforts: With `publish_efforts`, the smoothed position, velocity and effort, stamped
            with the time that they are for.
    """

    def __init__(self) -> None:
        super().__init__("dynamics")
        path = self.parameter(
            "model",
            _DESCRIPTION,
            "A URDF, xacro, MJCF, bioMod or osim file, "
            f"or '{_DESCRIPTION}' for that parameter or topic.",
        )
        text = self.parameter(
            _DESCRIPTION, "", "The text of a model; if empty, the topic's is used."
        )
        xacro_args = self.parameter(
            "xacro_args", "", "For a xacro `model`, as on xacro's command line: a:=1 b:=2."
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
        self._declare_joints()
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
        self._robot: _Robot | None = None
        self._no_model = Status(WARN, f"waiting for a model on {_DESCRIPTION}")
        self._requests, self._last_effort_at = 0, self.now()

        _warm_up()
        self._with_gravity(parse_model(_PENDULUM))  # refuses a bad one before any model comes
        if path not in ("", _DESCRIPTION):
            model = load_model(path, floating_base=self._floating_base, xacro_arguments=xacro_args)
            self._use(model)
        else:
            if xacro_args:
                self.get_logger().warning(f"ignored: `xacro_args`, as {_DESCRIPTION} is no xacro")
            self._find_description(text)
        for name, (kind, answer) in (SERVICES | _muscles.SERVICES).items():
            self.serve(kind, name, functools.partial(self._respond, answer))
        if self._streaming:
            self._efforts = self.advertise(JointState, "joint_efforts")
        # A fast joint_states takes time from the services, so it is heard only once it matters.
        self._states: Any = None
        if self._streaming or self._rule == "measured" or self._joints:
            self._listen()

    def _listen(self) -> int:
        """Start to hear joint_states, and return how many publish it."""
        self._states = self.subscribe(JointState, "joint_states", self._take_state, 100)
        self.every(_CHECK_PERIOD, self._check_own_joints)
        return int(self.count_publishers(self._states.topic_name))

    def _check_own_joints(self) -> None:
        if self._robot:
            self._warn_of_misplaced(self._robot.held, self._robot.order_of(()).others)

    def _warn_of_misplaced(self, held: HeldJoints, others: list[str]) -> str:
        if self._states is None:
            return _UNHEARD if self._listen() else ""
        if warning := held.misplaced(others):
            self.fault("held joints are elsewhere", warning)
        return warning

    def _declare_joints(self) -> None:
        self._joints: list[str] = self.parameter(
            "joints",
            [],
            "The joints of joint_efforts and of a request with no names; empty for all.",
            item=str,
        )
        self._rule = self.parameter(
            "other_joints",
            "default",
            "Where joints that are not named are held: at the model's `default`, as `measured` on "
            "joint_states, or `refuse` to answer.",
            choices=RULES,
        )
        self._timeout = self.parameter(
            "state_timeout", 0.5, "Seconds for which a measured position holds.", low=1e-3
        )
        unit = "rotor inertia at the joint, kg·m² or kg"
        self._armature = self.parameter(
            "armature", 0.0, f"Every driven joint's {unit}; 0 keeps the model's.", low=0
        )
        self._armatures = {
            name.removeprefix(_ARMATURE): self.parameter(name, 0.0, f"One joint's {unit}.", low=0)
            for name in list(self._parameter_overrides)
            if name.startswith(_ARMATURE)
        }

    def _with_gravity(self, model: Model) -> Model:
        return replace(model, gravity=np.array(self._gravity)) if self._gravity else model

    def _use(self, model: Model) -> None:
        model = self._with_gravity(model)
        model = model.with_armature(self._armature) if self._armature else model
        model = model.with_armature(self._armatures) if self._armatures else model
        model = model.reduced() if self._reduced else model
        order_of = functools.lru_cache(32)(lambda names: JointOrder(model, names or self._joints))
        try:
            order = order_of(())
        except LimbworkError as error:
            raise LimbworkError(f"parameter 'joints': {error}") from None
        held, live = HeldJoints(model, self._rule, self._timeout, self.now), None
        if self._rule == "refuse":
            held.pose(order.others)
        if self._streaming:
            live = LiveEfforts(model, order, held, delay=self._delay, damping=self._damping)
        if model.muscles:
            _muscles.warm_up(model)
        self._robot = _Robot(model, order_of, held, live)

    def _find_description(self, text: str) -> None:
        if text:
            self._describe(text)
        else:
            self.subscribe(String, _DESCRIPTION, lambda m: self._describe(m.data), 1, latched=True)

    def _describe(self, text: str) -> None:
        # The old model is no longer the robot's, so it must not answer in a bad one's place.
        self._robot = None
        try:
            self._use(parse_model(text, source=_DESCRIPTION, floating_base=self._floating_base))
        except LimbworkError as error:
            self._no_model = Status(ERROR, str(error))
            raise

    def _respond(
        self, answer: Callable[[Question, Any], None], request: Any, response: Any
    ) -> None:
        self._requests += 1
        if self._robot is None:
            raise LimbworkError(f"there is no model: {self._no_model.message}")
        model, order_of, held, _ = self._robot
        order = order_of(tuple(request.name))
        response.name = order.dof_names
        answer(Question(request, model, order, held.pose(order.others), self._damping), response)
        if order.others:
            warning = self._warn_of_misplaced(held, order.others)
            remarks = response.message, held.remark(order.others), warning
            response.message = "; ".join(filter(None, remarks))

    def _take_state(self, state: JointState) -> None:
        if (robot := self._robot) is None or not robot.held.hear(state):
            return
        if robot.live and (efforts := robot.live.take(state, self.stamped(state.header))):
            self._efforts.publish(efforts)
            self._last_effort_at = self.now()

    def status(self) -> Status:
        if self._robot is None:
            return self._no_model
        model, live = self._robot.model, self._robot.live
        values = {"model": model.name, "dofs": len(model.dof_names), "requests": self._requests}
        if live:
            values["effort delay (s)"] = self._delay
            if self.now() - self._last_effort_at > _SILENCE:
                topic = self._states.topic_name
                source = f"{topic} ({self.count_publishers(topic)} publishers)"
                return Status(WARN, f"no efforts: {source} {live.lack()}", values)
        if staleness := self._robot.held.staleness():
            return Status(WARN, staleness, values)
        return Status(values=values)


def _warm_up() -> None:
    model = parse_model(_PENDULUM).with_armature(1.0)
    times, q, push = np.arange(50) / 100, np.zeros((50, 1)), dynamics.Load("world")
    dynamics.gravity_forces(model, q[0])
    dynamics.mass_matrix(model, q[0])
    kinematics.point_jacobian(model, q[0], "rod")
    dynamics.gravity_compensation(model, q[0], dynamics.Contact("rod", fixed=True))
    for method in ("spline", "central", "savgol", "butterworth"):
        dynamics.inverse_dynamics_trajectory(model, times, q, filter=Filter(method), loads=push)


def main() -> None:
    run(Dynamics)
