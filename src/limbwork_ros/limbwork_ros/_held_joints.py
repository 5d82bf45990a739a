"""Where the joints are that a request or a stream does not name."""

import math
from collections.abc import Callable, Sequence

import numpy as np
from sensor_msgs.msg import JointState

from limbwork.errors import LimbworkError, listed
from limbwork.model import Model

RULES = ("default", "measured", "refuse")

_AT_DEFAULT = 1e-3  # rad or m: nearer than this, the difference may be an encoder's noise
_MOST_LAYOUTS = 256


def known_positions(state: JointState, columns: dict[str, int]) -> dict[str, float]:
    """The finite positions in a message, of the joints in ``columns``."""
    if not state.position:
        return {}
    if len(state.position) != len(state.name):
        raise LimbworkError(f"got {len(state.position)} positions for {len(state.name)} names")
    pairs = zip(state.name, state.position, strict=True)
    return {name: value for name, value in pairs if name in columns and math.isfinite(value)}


class Repeats:
    """Tells a frozen driver's messages from new readings. Publishers differ by their names.

    Attributes:
        joints: Those whose last message was the one before, again.
    """

    def __init__(self, joints: Sequence[str]) -> None:
        self.joints: set[str] = set()
        self._known = frozenset(joints)
        self._last: dict[tuple[str, ...], tuple[object, ...]] = {}

    def is_repeat(self, state: JointState) -> bool:
        """Whether a reading has both the stamp and the values of the last. No stamp is no proof."""
        names, stamp = tuple(state.name), (state.header.stamp.sec, state.header.stamp.nanosec)
        # As bytes, since NaN repeats too.
        reading = stamp, bytes(state.position), bytes(state.velocity), bytes(state.effort)
        if any(stamp) and self._last.get(names) == reading:
            self.joints |= self._known.intersection(names)
            return True
        if len(self._last) > _MOST_LAYOUTS:
            self._last.clear()
        self._last[names] = reading
        if self.joints:
            self.joints.difference_update(names)
        return False

    def remark(self, joints: Sequence[str]) -> str:
        """A sentence to add, if the driver of any of these is frozen."""
        frozen = listed(name for name in joints if name in self.joints)
        return frozen and f". The driver of {frozen} repeats its stamp and values; restart it"


class HeldJoints:
    """Holds them still by one of `RULES`: at the model's defaults, as last measured, or not at all.

    A free base that was never measured stays at its default: joint states rarely carry one.
    """

    def __init__(self, model: Model, rule: str, timeout: float, now: Callable[[], float]) -> None:
        self._rule, self._timeout, self._now = rule, timeout, now
        self._columns = {name: i for i, name in enumerate(model.coordinate_names)}
        self._default, self._measured = model.default_q, model.default_q
        self.repeats = Repeats(model.coordinate_names)
        self._heard_at: dict[str, float] = {}
        roots = (motion for body in model.bodies if body.parent is None for motion in body.motions)
        self._base = {name for each in roots if each.kind == "free" for name in each.coordinates}

    def hear(self, state: JointState) -> bool:
        """Note the positions in a message, if it is a new reading. Returns whether it is."""
        now, positions = self._now(), known_positions(state, self._columns)
        if self.repeats.is_repeat(state):
            return False
        for name, position in positions.items():
            self._measured[self._columns[name]], self._heard_at[name] = position, now
        return True

    def pose(self, others: Sequence[str]) -> np.ndarray:
        """(coordinates,) a pose that is right for these joints; copy it to change it."""
        if others and self._rule == "refuse":
            raise LimbworkError(
                f"no position for {listed(others, 60)}. Name them too, or set the parameter "
                "`other_joints` to default or measured"
            )
        if not others or self._rule != "measured":
            return self._default
        never = [name for name in others if name not in self._heard_at and name not in self._base]
        if lacking := never + self._stale(others):
            raise LimbworkError(self._lack(lacking))
        return self._measured

    def remark(self, others: Sequence[str]) -> str:
        """Where these joints are held, in words."""
        measured = self._heard_at if self._rule == "measured" else {}
        places = {
            "as measured": [name for name in others if name in measured],
            "at the default": [name for name in others if name not in measured],
        }
        return "; ".join(f"held still {how}: {listed(x)}" for how, x in places.items() if x)

    def misplaced(self, others: Sequence[str]) -> str:
        """A warning, if any of these is held at its default but was last heard elsewhere."""
        if self._rule != "default" or not self._heard_at:
            return ""
        away = np.abs(self._measured - self._default) > _AT_DEFAULT
        names = listed(name for name in others if away[self._columns[name]])
        return names and (
            f"joint_states has {names} away from the default at which they are held, so the "
            "results are for another pose. Set the parameter `other_joints` to measured"
        )

    def staleness(self) -> str:
        """A warning, if any measured position has grown too old to use."""
        stale = self._stale(list(self._heard_at)) if self._rule == "measured" else []
        return self._lack(stale) if stale else ""

    def _stale(self, names: Sequence[str]) -> list[str]:
        oldest = self._now() - self._timeout
        return [name for name in names if self._heard_at.get(name, oldest) < oldest]

    def _lack(self, names: Sequence[str]) -> str:
        remedy = self.repeats.remark(names) or ". Publish them, name them, or raise `state_timeout`"
        when = f"in the last {self._timeout:g} s"
        return f"no position for {listed(names)} came on joint_states {when}{remedy}"
