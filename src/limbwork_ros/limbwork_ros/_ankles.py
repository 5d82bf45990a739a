"""What the two ankle nodes share: the legs, their names, and finding those in a message."""

import functools
import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from limbwork.ankle import (
    TICK,
    AnkleMap,
    Leg,
    LegInputs,
    check_ankle,
    is_roll_first,
    load_ankle,
    mirror_leg,
)
from limbwork.errors import FileError, LimbworkError
from limbwork_ros._node import LimbNode
from limbwork_ros._wire import Sample

FIELDS = ("position", "velocity", "effort", "stiffness", "damping")

_SIDES = ("left", "right")


class AnkleNode(LimbNode):
    """A node for one or two ankles. It does not start on a geometry that fails the check."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        left = self.parameter("geometry", "", "The left leg's geometry file.", required=True)
        right = self.parameter("right_geometry", "", "The right leg's; empty for the mirror image.")
        self.joint_names = self.parameter(
            "joint_names",
            [f"{side}_ankle_{joint}" for side in _SIDES for joint in ("pitch", "roll")],
            "Pitch and roll of the left leg, then of the right. Two names mean one leg.",
        )
        self.motor_names = self.parameter(
            "motor_names",
            [f"{side}_ankle_motor_{motor}" for side in _SIDES for motor in "ab"],
            "Motors a and b of each leg, likewise. Swapped names move the foot the wrong way.",
        )
        names = self.joint_names + self.motor_names
        if (len(self.joint_names), len(self.motor_names)) not in ((2, 2), (4, 4)):
            raise LimbworkError("joint_names and motor_names must both have 4 names, or both 2")
        if len(set(names)) < len(names) or not all(names):
            raise LimbworkError(f"joint_names and motor_names must all be different, not {names}")
        if right and len(names) == 4:
            raise LimbworkError("right_geometry is set, but the names are those of one leg only")
        legs = [_load_checked(left)]
        if len(names) == 8:
            legs.append(_load_checked(right) if right else mirror_leg(legs[0]))
        self._check_joint_order(legs, left, is_mirrored=len(legs) == 2 and not right)
        self.sides = [f"{side} ankle" for side in _SIDES] if len(legs) == 2 else ["ankle"]
        self.ankles = AnkleMap(legs)
        self.state_timeout = self.timeout("state", 0.05)
        self.looks_well = (
            False  # on /diagnostics; then a stale input can't wait for the next report
        )

    def timeout(self, kind: str, default: float) -> float:
        description = f"Seconds after which the last {kind} is stale, and nothing rests on it."
        return self.parameter(f"{kind}_timeout", default, description, low=2 * TICK, high=2.0)

    def lack(self, inputs: LegInputs, leg: int, subscription: Any, names: Sequence[str]) -> str:
        """Why a leg's input is not fresh, and what to look at."""
        topic, age = subscription.topic_name, self.now() - inputs.heard_at[leg]
        if leg in inputs.repeating:
            return (
                f"{self.sides[leg]}: the driver is frozen, and the measurement stale: "
                f"{topic} has repeated its stamp and values for {age:.1f} s"
            )
        waiting = (
            f"waiting for {', '.join(names[2 * leg : 2 * leg + 2])} on {topic}, "
            f"which has {self.count_publishers(topic)} publishers"
        )
        if math.isinf(age):
            return waiting
        kind = "measurement" if names is self.motor_names else "command"
        return f"{self.sides[leg]}: the {kind} is stale ({age:.1f} s); {waiting}"

    def _check_joint_order(self, legs: list[Leg], path: str, is_mirrored: bool) -> None:
        for leg, first in zip(legs, self.joint_names[::2], strict=True):
            if is_roll_first(leg) and "pitch" in first.lower():
                problem = (
                    f"this ankle is roll-first, since its pitch_axis is not along y, but {first} "
                    "comes first in joint_names; name each leg's roll joint first"
                )
                # In a frame with other axes the names may be right, but then the mirror is not.
                if is_mirrored:
                    raise FileError(path, f"{problem}, or if y is not left, give a right_geometry")
                self.get_logger().warning(problem)


def _load_checked(path: str) -> Leg:
    leg = load_ankle(path)
    if problems := check_ankle(leg).problems:
        raise FileError(path, ". Also, ".join(problems))
    return leg


class Layout(NamedTuple):
    """Where things are in a message.

    Attributes:
        legs: (leg, its two places) for each leg that is named; no places if that is faulty.
        others: (name, place) for each joint to pass on.
        faults: (kind, message) for what is wrong with the names.
    """

    legs: list[tuple[int, tuple[int, int] | None]]
    others: list[tuple[str, int]]
    faults: list[tuple[str, str]]


class Reader:
    """Reads JointState and its like by name, never by order."""

    def __init__(
        self, node: AnkleNode, topic: str, ours: list[str], fault: Callable[[str, str], None]
    ) -> None:
        self._topic, self._sides, self._fault = topic, node.sides, fault
        self._pairs = list(zip(ours[::2], ours[1::2], strict=True))
        self._known = {*node.joint_names, *node.motor_names}
        self._reserved = self._known - set(ours)
        self._layout = functools.lru_cache(maxsize=16)(self._find)

    def read(self, message: Sample) -> tuple[Layout, list[Any]] | None:
        """The layout, and positions, velocities and efforts: each full-length, or else None.

        A message with ragged positions gives nothing, for no value in it has a sure name.
        """
        names = message.names
        count = len(names)
        columns: list[Any] = message.columns[:3]
        for place, column in enumerate(columns):
            if len(column) != count or not count:
                columns[place] = None
                if column:
                    outcome = "ignored them" if place else "dropped the message"
                    problem = f"{len(column)} {FIELDS[place]} values for {count} names; {outcome}"
                    self._fault(f"ragged {FIELDS[place]}", f"{self._topic} has {problem}")
                    if not place:
                        return None
        layout = self._layout(names)
        for kind, problem in layout.faults:
            self._fault(kind, problem)
        return layout, columns

    def _find(self, names: tuple[str, ...]) -> Layout:
        counts, layout = Counter(names), Layout([], [], [])
        for leg, (first, second) in enumerate(self._pairs):
            found = counts[first], counts[second]
            if found == (1, 1):
                layout.legs.append((leg, (names.index(first), names.index(second))))
            elif any(found):
                layout.legs.append((leg, None))
                problem = (
                    f"{self._sides[leg]}: {self._topic} must name {first} and {second} once each, "
                    f"not {found[0]} and {found[1]} times"
                )
                layout.faults.append((f"{self._sides[leg]} names", problem))
        for place, name in enumerate(names):
            if name in self._reserved:
                problem = f"{self._topic} names {name}, which is this node's to publish; dropped it"
                layout.faults.append(("second owner", problem))
            elif name not in self._known and counts[name] == 1:
                layout.others.append((name, place))
            elif name not in self._known:
                problem = f"{self._topic} names {name} more than once; dropped it"
                layout.faults.append(("repeated name", problem))
        layout.faults[:] = dict(layout.faults).items()
        return layout
