"""Where the joints are that a request or a stream does not name."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from sensor_msgs.msg import JointState

from limbwork.errors import LimbworkError, listed
from limbwork.model import Model

RULES = ("default", "measured", "refuse")


def known_positions(state: JointState, columns: dict[str, int]) -> dict[str, float]:
    """The finite positions in a message, of the joints in ``columns``."""
    if not state.position:
        return {}
    if len(state.position) != len(state.name):
        raise LimbworkError(f"got {len(state.position)} positions for {len(state.name)} names")
    pairs = zip(state.name, state.position, strict=True)
    return {name: value for name, value in pairs if name in columns and math.isfinite(value)}


class HeldJoints:
    """Holds them still by one of `RULES`: at the model's defaults, as last measured, or not at all.

    A free base that was never measured stays at its default: joint states rarely carry one.
    """

    def __init__(self, model: Model, rule: str, timeout: float, now: Callable[[], float]) -> None:
        self._rule, self._timeout, self._now = rule, timeout, now
        self._columns = {name: i for i, name in enumerate(model.coordinate_names)}
        self._q = model.default_q
        self._heard_at: dict[str, float] = {}
        roots = (motion for body in model.bodies if body.parent is None for motion in body.motions)
        self._base = {name for each in roots if each.kind == "free" for name in each.coordinates}

    def hear(self, state: JointState) -> None:
        """Note the positions in a message."""
        now = self._now()
        for name, position in known_positions(state, self._columns).items():
            self._q[self._columns[name]], self._heard_at[name] = position, now

    def pose(self, others: Sequence[str]) -> np.ndarray:
        """(coordinates,) a pose that is right for these joints; copy it to change it."""
        if others and self._rule == "refuse":
            raise LimbworkError(
                f"no position for {listed(others, 60)}. Name them too, or set the parameter "
                "`other_joints` to default or measured"
            )
        if others and self._rule == "measured":
            oldest, heard = self._now() - self._timeout, self._heard_at
            never = (name for name in others if name not in heard and name not in self._base)
            if lacking := [*never, *(x for x in others if heard.get(x, oldest) < oldest)]:
                raise LimbworkError(
                    f"no position for {listed(lacking)} came on joint_states in the last "
                    f"{self._timeout:g} s. Publish them, name them, or raise `state_timeout`"
                )
        return self._q

    def remark(self, others: Sequence[str]) -> str:
        """Where these joints are held, in words."""
        places = {
            "as measured": [name for name in others if name in self._heard_at],
            "at the default": [name for name in others if name not in self._heard_at],
        }
        return "; ".join(f"held still {how}: {listed(x)}" for how, x in places.items() if x)
