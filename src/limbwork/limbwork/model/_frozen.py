"""Freezing all the way down: kernels read a model's tree, and would never see a later change."""

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

import numpy as np


class Frozen:
    """The base of a frozen dataclass whose arrays and lists are replaced by read-only copies."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, _IMMUTABLE):
                vars(self)[name] = freeze(value)

    def __reduce__(self: Any) -> tuple[type, tuple[Any, ...]]:
        # Built anew, because a pickled or copied array comes back writable.
        return type(self), tuple(getattr(self, each.name) for each in fields(self) if each.init)


_IMMUTABLE = str, float, int, type(None), Frozen, np.generic


def freeze(value: Any) -> Any:
    """A read-only copy of an array, a tuple for any other collection, or else the value itself."""
    if type(value) is tuple:
        return tuple([x if isinstance(x, _IMMUTABLE) else freeze(x) for x in value])
    if isinstance(value, _IMMUTABLE):
        return value
    if hasattr(value, "__array__"):
        array = np.asarray(value).copy()
        array.setflags(write=False)
        return array
    return tuple(map(freeze, value)) if isinstance(value, Iterable) else value
