"""The newest values of the legs in a stream of messages, and how old they are."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

POSITION, VELOCITY, EFFORT, STIFFNESS, DAMPING = range(5)

# A message is a column for each field, or None for one that it lacks. A leg is its two places
# in them, or None if it is named amiss.
Columns = Sequence[Sequence[float] | None]
Places = tuple[int, int] | None


class LegInputs:
    """One stream's ``values``, (legs, 2) for each field, and the legs for which they are ``fresh``.

    A leg that is forgotten becomes NaN, in all but the first ``kept`` fields.
    """

    def __init__(self, fields: int, legs: int, timeout: float = math.inf, kept: int = 0) -> None:
        self.values = list(np.full((fields, legs, 2), math.nan))
        self.timeout, self._kept = timeout, kept
        self.fresh: set[int] = set()
        self.heard_at = [-math.inf] * legs
        self.repeating: set[int] = set()  # legs whose last message was the one before, again
        self._readings: list[tuple[Any, Columns, Places]] = [(None, (), None)] * legs
        self._tables: list[Any] = [each.data for each in self.values]  # quicker to fill than arrays

    def take(self, now: float, leg: int, columns: Columns, places: Places) -> None:
        for table, column in zip(self._tables, columns, strict=False):
            if column and places:
                table[leg, 0], table[leg, 1] = column[places[0]], column[places[1]]
            else:
                table[leg, 0] = table[leg, 1] = math.nan
        self.heard_at[leg] = now
        self.fresh.add(leg)

    def is_repeat(self, leg: int, stamp: Any, columns: Columns, places: Places) -> bool:
        """Whether a reading has both the stamp and the values of the last. No stamp is no proof."""
        last_stamp, *last = self._readings[leg]
        self._readings[leg] = stamp, columns, places
        # As text, since NaN repeats too.
        if stamp and stamp == last_stamp and repr(_pairs(*last)) == repr(_pairs(columns, places)):
            self.repeating.add(leg)
            return True
        self.repeating.discard(leg)
        return False

    def expire(self, now: float) -> list[int]:
        """Forget the legs that have just gone stale, and return them."""
        stale = [leg for leg in self.fresh if now - self.heard_at[leg] > self.timeout]
        for leg in stale:
            self.forget(leg)
        return stale

    def forget(self, leg: int) -> None:
        self.fresh.discard(leg)
        for values in self.values[self._kept :]:
            values[leg] = math.nan


def pair(column: Sequence[float] | None, places: Places) -> tuple[float, float]:
    """One leg's two values; NaN where the message has none."""
    return (column[places[0]], column[places[1]]) if column and places else (math.nan, math.nan)


def _pairs(columns: Any, places: Any) -> list[tuple[float, float]]:
    return [pair(column, places) for column in columns]
