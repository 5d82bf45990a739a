"""An `Arm`'s attributes: an assignment takes effect, or it is refused."""

import numbers
from typing import Any

import numpy as np
from torch import Tensor

from limbwork.errors import LimbworkError
from limbwork.muscle import _arguments
from limbwork.muscle._coefficients import Coefficients
from limbwork.muscle._physics import State

_OPTIONS = ("dt", "substeps", "noise", "force_velocity", "dtype", "device", "generator", "gen")
_FIXED = frozenset((*_OPTIONS, "batch", "fused", "parameters", "tensors", *Coefficients._fields))
_NUMBERS = (numbers.Number, Tensor, np.ndarray, list, tuple)


class _FixedError(LimbworkError, AttributeError):
    """An assignment that could have no effect."""


def state_field(name: str, meaning: str) -> Any:
    """The property for one field of `State`."""

    def get(arm: Any) -> Tensor:
        state, column = arm._state, arm._tables.columns[name]
        return getattr(state, name) if isinstance(state, State) else state[:, column]

    def set_(arm: Any, value: Any) -> None:
        if isinstance(value, bool):
            raise _FixedError(f"this is the arm's state, no switch; make an Arm({name}={value})")
        state = arm._unpacked()
        value = arm._fitted(name, value, getattr(state, name).shape, name != "pressure").clone()
        if name == "q":
            _arguments.check_angles(value, arm._coefficients(), arm.parameters, start=False)
        if name == "fatigue" and _arguments.is_readable(value) and (value > 1.001).any():
            raise LimbworkError("fatigue is the share of strength that is lost; give 0 to 1")
        arm._hold(state._replace(**{name: value}))

    return property(get, set_, doc=meaning)


def read_only(name: str, meaning: str) -> Any:
    """The property for a private attribute."""
    return property(lambda arm: getattr(arm, name), doc=meaning)


def check_assignment(name: str, value: Any, *, is_known: bool) -> None:
    """Numbers under a name that the arm doesn't know were meant as a parameter, too."""
    if name in _FIXED or (not is_known and isinstance(value, _NUMBERS)):
        example = name if name in Coefficients._fields else "mass"
        raise _FixedError(
            f"{name} can't be assigned: only the state of an Arm changes (q, qd, activation, "
            "fatigue, pressure, noise_state). Make a new one, with other options, parameters=FILE "
            f"or tensors={{'{example}': ...}}. A subclass may hold numbers of your own"
        )
