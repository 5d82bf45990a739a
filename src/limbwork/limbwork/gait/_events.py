"""Each strike and off from its best source: a plate, then the lab's file, then the motion."""

import bisect
import math
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.feet import Footwork, Reactions
from limbwork.formats import Event

SOURCES = ("auto", "plates", "file", "motion")

_KINDS = ("strike", "off")
_SAME_EVENT, _OFF_THE_CLOCK = 0.15, 0.06  # s


def find_events(
    footwork: Footwork,
    reactions: Reactions | None,
    times: Floats,
    stated: Sequence[Event],
    source: str,
) -> list[Event]:
    """Those within ``times``, in order."""
    if source not in SOURCES:
        raise LimbworkError(unknown_name("source of events", source, SOURCES))
    measured = reactions and (reactions.predicted is None or reactions.pushes.any())
    if source == "plates" and not measured:
        raise LimbworkError(f"events from plates need their forces; give {option('load_data')}")
    if source == "file" and not stated:
        remedy = f"name one that has them with {option('event_data')}"
        raise LimbworkError(f"no file gives strikes and offs; {remedy}")
    events = [
        Event(float(time), foot.side, kind, "motion")
        for foot, stances in zip(footwork.feet.each, footwork.stances, strict=True)
        for stance in stances
        for kind, time in zip(_KINDS, stance, strict=True)
    ]
    if source in ("auto", "file"):
        stated = _within(stated, times)
        fitting = _fitting(stated, events, times, source)
        events = _overlaid(events, fitting) if source == "auto" else [*stated]
    if source in ("auto", "plates") and reactions:
        events = _overlaid(events * (source == "auto"), _of_plates(footwork, reactions, times))
    return sorted(each for each in events if times[0] <= each.time <= times[-1])


def _within(stated: Sequence[Event], times: Floats) -> list[Event]:
    """The file's events in the trial, each once: two programs may have marked it."""
    kept: list[Event] = []
    last: dict[tuple[str, str], float] = {}
    for each in sorted(x for x in stated if times[0] <= x.time <= times[-1]):
        if each.time - last.get(kind := (each.side, each.event), -math.inf) > _SAME_EVENT:
            kept.append(each)
            last[kind] = each.time
    if stated and not kept:
        message = (
            f"the file's events run from {min(stated).time:g} to {max(stated).time:g} s, and the "
            f"motion from {times[0]:g} to {times[-1]:g} s, so none is used; check their unit"
        )
        warn("events-differ", message, times=[min(stated).time, max(stated).time])
    return kept


def _lags(events: Sequence[Event], others: Sequence[Event]) -> list[float | None]:
    """For each event, the seconds since the same one among the others, if it is there."""
    stamps: dict[tuple[str, str], list[float]] = {}
    for each in sorted(others):
        stamps.setdefault((each.side, each.event), []).append(each.time)

    def lag(event: Event) -> float | None:
        alike = stamps.get((event.side, event.event), [])
        first = bisect.bisect_left(alike, event.time - _SAME_EVENT)
        return next(
            (event.time - x for x in alike[first : first + 1] if x <= event.time + _SAME_EVENT),
            None,
        )

    return [*map(lag, events)]


def _overlaid(events: Sequence[Event], better: Sequence[Event]) -> list[Event]:
    return [
        *better,
        *(x for x, lag in zip(events, _lags(events, better), strict=True) if lag is None),
    ]


def _fitting(stated: list[Event], seen: list[Event], times: Floats, source: str) -> list[Event]:
    """The file's events that the motion bears out. It can't judge those at its very ends."""
    first, last, lags = times[0] + _SAME_EVENT, times[-1] - _SAME_EVENT, _lags(stated, seen)
    odd = [x for x, lag in zip(stated, lags, strict=True) if lag is None and first < x.time < last]
    usual = float(np.median([lag for lag in lags if lag is not None] or [0.0]))
    if abs(usual) > _OFF_THE_CLOCK:
        odd, problem = stated, f"the file's events are about {usual:+.2f} s from the motion's"
    else:
        which = listed((f"{x.side} {x.event} at {x.time:g} s" for x in odd), 4)
        problem = f"the motion shows no {which}, as the file has it"
    if odd:
        outcome = f". They are not used, unless you give {option('events', 'file')}"
        message = f"{problem}; check its sides and its clock" + outcome * (source == "auto")
        warn("events-differ", message, times=[each.time for each in odd])
    return [] if 2 * len(odd) > len(stated) else [each for each in stated if each not in odd]


def _of_plates(footwork: Footwork, reactions: Reactions, times: Floats) -> list[Event]:
    """The ends of each contact, but for those of the recording or of a stretch not measured."""
    events, stamps = [], reactions.times
    lacking = reactions.unmeasured | (False if reactions.predicted is None else reactions.predicted)
    for i, (foot, contacts) in enumerate(zip(footwork.feet.each, reactions.contacts, strict=True)):
        standing = footwork.standing(stamps[contacts].mean(axis=1))[
            :, i
        ]  # or it is not this foot's
        for ends in contacts[standing]:
            for kind, sample, outward in zip(_KINDS, ends, (-1, 1), strict=True):
                frame = int(np.searchsorted(times, stamps[sample]))
                known = not lacking[max(frame - 2, 0) : frame + 2, i].any()
                if known and 0 < sample < len(stamps) - 1:
                    time = float(stamps[sample] + stamps[sample + outward]) / 2
                    events.append(Event(time, foot.side, kind, "plates"))
    return events
