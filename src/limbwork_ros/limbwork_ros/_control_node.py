"""What the nodes of ankles and of other mechanisms share: the limbs, and their inputs' ages."""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from limbwork.errors import LimbworkError
from limbwork.mechanism import TICK, Inputs, control
from limbwork_ros._node import LimbNode

FIELDS = ("position", "velocity", "effort", "stiffness", "damping")


class Motor(NamedTuple):
    """An absent limit is infinite."""

    name: str
    slides: bool
    max_speed: float
    max_torque: float

    @property
    def unit(self) -> str:
        return "m" if self.slides else "rad"


class Limbs(NamedTuple):
    """The ankles or mechanisms of a node, with a title for each. Names are in the map's order."""

    mapping: Any
    titles: list[str]
    joints: list[str]
    motors: list[Motor]


class ControlNode(LimbNode):
    """``declare`` takes the parameters that say what the limbs are, and loads and checks them."""

    def __init__(self, name: str, declare: Callable[[LimbNode], Limbs]) -> None:
        super().__init__(name)
        self.mapping, self.titles, self.joint_names, self.motors = declare(self)
        self.motor_names = [each.name for each in self.motors]
        self.spans = control.spans_of(self.mapping.sizes)
        self.state_timeout = self.timeout("state", 0.05)
        # On /diagnostics; then a stale input can't wait for the next report.
        self.looks_well = False

    def timeout(self, kind: str, default: float) -> float:
        description = f"Seconds after which the last {kind} is stale, and nothing rests on it."
        return self.parameter(f"{kind}_timeout", default, description, low=2 * TICK, high=2.0)

    def keep_apart(self, source: str, sink: str) -> None:
        """Refuse to hear our own output, if a joint's value could be taken for a motor's."""
        both, topic = {*self.joint_names} & {*self.motor_names}, self.resolve_topic_name(source)
        if both and topic == self.resolve_topic_name(sink):
            raise LimbworkError(
                f"{source} and {sink} are both {topic}, where the joint {min(both)} can't be told "
                "from the motor of that name; give them different topics"
            )

    def lack(self, inputs: Inputs, limb: int, subscription: Any, names: Sequence[str]) -> str:
        """Why a limb's input is not fresh, and what to look at."""
        topic, age = subscription.topic_name, self.now() - inputs.heard_at[limb]
        if limb in inputs.repeating:
            return (
                f"{self.titles[limb]}: the driver is frozen, and the measurement stale: "
                f"{topic} has repeated its stamp and values for {age:.1f} s"
            )
        waiting = (
            f"waiting for {', '.join(names[self.spans[limb]])} on {topic}, "
            f"which has {self.count_publishers(topic)} publishers"
        )
        if math.isinf(age):
            return waiting
        kind = "measurement" if names is self.motor_names else "command"
        return f"{self.titles[limb]}: the {kind} is stale ({age:.1f} s); {waiting}"


def joined(words: Iterable[object]) -> str:
    """As in "a, b and c"."""
    *rest, last = map(str, words)
    return f"{', '.join(rest)} and {last}" if rest else last
