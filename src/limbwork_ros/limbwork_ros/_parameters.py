"""Parameter values checked against their one declaration."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from limbwork.errors import LimbworkError, unknown_name

_KINDS = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


def ranked(given: Mapping[str, Any]) -> dict[str, Any]:
    """Given parameters, with a launch file's `argument.NAME` over NAME and `example.NAME` under it.

    An empty argument was not given. ROS can't rank them itself: it merges parameter files in the
    order in which each spelling of a node's name first appears, not in the files' order.
    """

    def under(prefix: str) -> dict[str, Any]:
        found = {k.removeprefix(prefix): v for k, v in given.items() if k.startswith(prefix)}
        return {name: each for name, each in found.items() if each.value != ""}

    plain = {k: v for k, v in given.items() if not k.startswith(("argument.", "example."))}
    return under("example.") | plain | under("argument.")


@dataclass(frozen=True)
class Rule:
    """What one parameter accepts. ``kind`` and the bounds apply to each item of a list."""

    name: str
    kind: Any
    is_list: bool
    low: float | None = None
    high: float | None = None
    choices: Sequence[str] = ()
    length: int | None = None

    def constraints(self) -> str:
        """The rule in words."""
        words = [f"one of {', '.join(self.choices)}" if self.choices else _KINDS[self.kind]]
        words += [f"at least {self.low:g}"] if self.low is not None else []
        words += [f"at most {self.high:g}"] if self.high is not None else []
        count = f" of {self.length}" if self.length else ""
        return (f"a list{count}, each " if self.is_list else "") + ", ".join(words)

    def check(self, value: Any) -> Any:
        """Return the value as its declared type; whole numbers stand for floats."""
        if not self.is_list:
            return self._check_item(value)
        items = [] if value is None else value  # ROS reads `[]` as no value
        if isinstance(items, str | int | float) or self.length not in (None, len(items)):
            raise self._refusal(value)
        return [self._check_item(item) for item in items]

    def _check_item(self, value: Any) -> Any:
        if self.kind is float and type(value) is int:
            value = float(value)
        if type(value) is not self.kind or (self.kind is float and not math.isfinite(value)):
            raise self._refusal(value)
        if (self.low is not None and value < self.low) or (
            self.high is not None and value > self.high
        ):
            raise self._refusal(value)
        if self.choices and value not in self.choices:
            complaint = unknown_name("value", value, self.choices)
            raise LimbworkError(f"parameter '{self.name}': {complaint}")
        return value

    def _refusal(self, value: Any) -> LimbworkError:
        return LimbworkError(f"parameter '{self.name}' is {value!r}; make it {self.constraints()}")
