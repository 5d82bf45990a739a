"""The joints that a command names beside the limbs', and that are passed on."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from limbwork.mechanism._control._inputs import EFFORT, POSITION, STIFFNESS, VELOCITY, Columns

_Fault = Callable[[str, str], object]
_PUSHING = (VELOCITY, EFFORT, STIFFNESS)  # the fields that must not outlive their sender


class _Joint(NamedTuple):
    """It is ``watched`` if it came with something that pushes."""

    values: Sequence[float]
    watched: bool
    time: float

    @property
    def pushes(self) -> bool:
        return any(self.values[field] for field in _PUSHING)

    def let_go(self, now: float) -> "_Joint":
        values = [0.0 if field in _PUSHING else each for field, each in enumerate(self.values)]
        return _Joint(values, self.watched, now)


class OtherJoints:
    """Keeps each joint until it has been sent, and one that pushes until it has been zeroed."""

    def __init__(self, mode: str, timeout: float, report: _Fault, trip: _Fault) -> None:
        self._mode, self._timeout, self._report, self._trip = mode, timeout, report, trip
        self.joints: dict[str, _Joint] = {}
        self._sent = False

    def take(self, now: float, columns: Columns, places: Sequence[tuple[str, int]]) -> set[int]:
        """Take a command's other joints. Returns the fields that they need in the output."""
        if self._sent:
            self.joints = {name: each for name, each in self.joints.items() if each.watched}
        self._sent, fields = False, set()
        for name, place in places:
            given = [each[place] if each else math.nan for each in columns]
            given += [math.nan] * (5 - len(given))
            known = {field for field, value in enumerate(given[:3]) if math.isfinite(value)}
            speed, effort = (
                given[field] if field in known else 0.0 for field in (VELOCITY, EFFORT)
            )
            position, gains = given[POSITION], [0.0, 0.0]
            usable = POSITION in known if self._mode == "position" else bool(known)
            if self._mode == "impedance":
                gains = [0.0 if math.isnan(gain) else gain for gain in given[STIFFNESS:]]
                usable &= all(0 <= gain < math.inf for gain in gains)
                usable &= POSITION in known or not gains[0]
                position = position if POSITION in known else 0.0
                if POSITION in known and math.isnan(given[STIFFNESS]):
                    self._report("other gains", name)
            if usable:
                joint = _Joint([position, speed, effort, *gains], False, now)
                self.joints[name] = joint._replace(watched=joint.pushes)
                fields |= known
            elif name in self.joints and self.joints[name].pushes:
                self._stop(now, name, "other unusable")
            else:
                self._report("other unusable", name)
        return fields

    def expire(self, now: float) -> bool:
        """Zero the joints that have gone stale, and drop them a timeout later. Returns if any."""
        stopped = False
        for name, joint in list(self.joints.items()):
            if now - joint.time <= self._timeout:
                continue
            if joint.pushes:
                self._stop(now, name, "other stale")
                stopped = True
            elif self._sent:
                del self.joints[name]
        return stopped

    def let_go(self, now: float) -> bool:
        """Zero the joints that push, and drop the rest. Returns whether any is left to send."""
        self.joints = {name: each.let_go(now) for name, each in self.joints.items() if each.watched}
        return bool(self.joints)

    def send(self, columns: list[list[float]]) -> list[str]:
        """Append their values to each column that isn't empty, and return their names."""
        self._sent = True
        for joint in self.joints.values():
            for column, value in zip(columns, joint.values, strict=False):
                if column:
                    column.append(value)
        return [*self.joints]

    def _stop(self, now: float, name: str, fault: str) -> None:
        self.joints[name] = self.joints[name].let_go(now)
        self._report(fault, name)
        self._trip(fault, name)
