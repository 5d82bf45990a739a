"""The motors' readings: which limbs they fit, and where their stream has had a gap."""

import math
from collections.abc import Sequence
from typing import Any

from limbwork.mechanism._control._inputs import Columns, Inputs, Places
from limbwork.mechanism._control._map import LimbMap

_NONE: frozenset[int] = frozenset()
LONGEST_BEAT = 0.5  # s; messages that are further apart are no stream


class Measurements(Inputs):
    """Angles and velocities, for a map to observe. If it ``holds`` them, stale ones stay.

    Attributes:
        observed: Whether the map has seen them as they are now.
        ever: The limbs that have been observed while fresh.
        misfits: Those of them whose last observation fits no pose.
    """

    def __init__(self, mapping: LimbMap[Any, Any], timeout: float, holds: bool) -> None:
        super().__init__(2, mapping.sizes, timeout, kept=2 * holds)
        self._mapping, self._holds = mapping, holds
        self._shaped = [each.reshape(mapping.shape) for each in self.values]  # the same memory
        self._waits = [0.0] * len(mapping.sizes)  # between each limb's last two
        self.observed = False
        self.ever: set[int] = set()
        self.misfits: set[int] = set()

    def receive(
        self,
        now: float,
        columns: Columns,
        limbs: Sequence[tuple[int, Places]],
        stamp: Any,
        resumed: set[int],
    ) -> bool:
        """Returns whether any limb's are new, and adds those after a gap to ``resumed``."""
        taken = False
        for limb, places in limbs:
            if not self.is_repeat(limb, stamp, columns, places):
                if self._is_gap(limb, now - self.heard_at[limb]):
                    resumed.add(limb)
                self.take(now, limb, columns, places)
                self.observed, taken = False, True
        return taken

    def forget(self, limb: int) -> None:
        super().forget(limb)
        self.observed &= self._holds

    def observe(self) -> set[int] | frozenset[int]:
        """Show the map what is new. If anything is, returns the limbs that have a pose."""
        if self.observed:
            return _NONE
        angles, speeds = self._shaped
        seen = self._mapping.observe(angles, velocities=speeds)
        good = {limb for limb, flags in enumerate(seen.status.tolist()) if not flags}
        self.ever |= self.fresh
        self.misfits, self.observed = self.ever - good, True
        return good

    def heard(self) -> set[int]:
        return {limb for limb, at in enumerate(self.heard_at) if math.isfinite(at)}

    def lacks(self, limbs: set[int]) -> list[tuple[str, int]]:
        """The fault of each of these limbs that has no fresh pose."""
        return [(self.lack(limb), limb) for limb in sorted(limbs - (self.fresh - self.misfits))]

    def lack(self, limb: int) -> str:
        return "misfit" if limb in self.fresh else "unmeasured"

    def _is_gap(self, limb: int, wait: float) -> bool:
        """Positions need no fresh measurement, so to them a slow driver's steady beat is no gap."""
        usual, self._waits[limb] = self._waits[limb], wait if wait < LONGEST_BEAT else 0.0
        return wait > self.timeout and not (self._holds and wait < 1.5 * usual)
