"""The newest values of the limbs in a stream of messages, and how old they are."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

POSITION, VELOCITY, EFFORT, STIFFNESS, DAMPING = range(5)

# A message is a column for each field, or None for one that it lacks. A limb is its places
# in them, or None if it is named amiss.
Columns = Sequence[Sequence[float] | None]
Places = tuple[int, ...] | None


class Inputs:
    """One stream's ``values``, flat for each field, and the limbs for which they are ``fresh``.

    Each limb has one of the ``spans``. One that is forgotten becomes NaN, in all but the first
    ``kept`` fields.
    """

    def __init__(
        self, fields: int, sizes: Sequence[int], timeout: float = math.inf, kept: int = 0
    ) -> None:
        limbs, self.spans = len(sizes), spans_of(sizes)
        self.values = list(np.full((fields, sum(sizes)), math.nan))
        self.timeout, self._kept = timeout, kept
        self.fresh: set[int] = set()
        self.heard_at = [-math.inf] * limbs
        self.repeating: set[int] = set()  # limbs whose last message was the one before, again
        self._readings: list[tuple[Any, Columns, Places]] = [(None, (), None)] * limbs
        self._tables: list[Any] = [each.data for each in self.values]  # quicker to fill than arrays

    def take(self, now: float, limb: int, columns: Columns, places: Places) -> None:
        span = self.spans[limb]
        for table, column in zip(self._tables, columns, strict=False):
            if column and places:
                for at, place in enumerate(places, span.start):
                    table[at] = column[place]
            else:
                for at in range(span.start, span.stop):
                    table[at] = math.nan
        self.heard_at[limb] = now
        self.fresh.add(limb)

    def is_repeat(self, limb: int, stamp: Any, columns: Columns, places: Places) -> bool:
        """Whether a reading has both the stamp and the values of the last. No stamp is no proof."""
        last_stamp, *last = self._readings[limb]
        self._readings[limb] = stamp, columns, places
        is_same_time = stamp and stamp == last_stamp
        if is_same_time and self._text(limb, *last) == self._text(limb, columns, places):
            self.repeating.add(limb)
            return True
        self.repeating.discard(limb)
        return False

    def expire(self, now: float) -> list[int]:
        """Forget the limbs that have just gone stale, and return them."""
        stale = [limb for limb in self.fresh if now - self.heard_at[limb] > self.timeout]
        for limb in stale:
            self.forget(limb)
        return stale

    def forget(self, limb: int) -> None:
        self.fresh.discard(limb)
        for values in self.values[self._kept :]:
            values[self.spans[limb]] = math.nan

    def picked(self, limb: int, column: Sequence[float] | None, places: Places) -> list[float]:
        """One limb's values in a message; NaN where it has none."""
        if column and places:
            return [column[place] for place in places]
        return [math.nan] * (self.spans[limb].stop - self.spans[limb].start)

    def _text(self, limb: int, columns: Any, places: Any) -> str:
        """To compare, since NaN repeats too."""
        return repr([self.picked(limb, column, places) for column in columns])


def spans_of(sizes: Sequence[int]) -> list[slice]:
    """Where each limb's values lie among those of all."""
    return [slice(*ends) for ends in itertools.pairwise([0, *itertools.accumulate(sizes)])]
