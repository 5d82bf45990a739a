"""Finding each limb's joints or motors in a message."""

import functools
from collections import Counter
from collections.abc import Callable
from typing import Any, NamedTuple

from limbwork_ros._control_node import FIELDS, ControlNode, joined
from limbwork_ros._wire import Sample


class Layout(NamedTuple):
    """Where things are in a message.

    Attributes:
        limbs: (limb, its places) for each limb that is named; no places if that is faulty.
        others: (name, place) for each joint to pass on.
        faults: (kind, message) for what is wrong with the names.
    """

    limbs: list[tuple[int, tuple[int, ...] | None]]
    others: list[tuple[str, int]]
    faults: list[tuple[str, str]]


class Reader:
    """Reads JointState and its like by name, never by order."""

    def __init__(
        self, node: ControlNode, topic: str, ours: list[str], fault: Callable[[str, str], None]
    ) -> None:
        self._topic, self._titles, self._fault = topic, node.titles, fault
        self._groups = [ours[span] for span in node.spans]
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
        for limb, group in enumerate(self._groups):
            found = [counts[name] for name in group]
            if {*found} == {1}:
                layout.limbs.append((limb, tuple(map(names.index, group))))
            elif any(found):
                layout.limbs.append((limb, None))
                problem = (
                    f"{self._titles[limb]}: {self._topic} must name {joined(group)} "
                    f"once{' each' * (len(group) > 1)}, not {joined(found)} times"
                )
                layout.faults.append((f"{self._titles[limb]} names", problem))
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
