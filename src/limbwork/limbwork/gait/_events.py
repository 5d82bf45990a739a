"""Each strike and off from its best source: a plate, then the lab's file, then the motion."""

import bisect
from collections.abc import Sequence

import numpy as np

from limbwork._core import Floats, warn
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.feet import Footwork, Reactions
from limbwork.formats import Event

SOURCES = ("auto", "plates", "file", "motion")

_KINDS = ("strike", "off")
_SAME_EVENT = 0.15  # s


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
    if source == "plates" and not reactions:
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
        stated = [each for each in stated if times[0] <= each.time <= times[-1]]
        fitting = _fitting(stated, events, times, source)
        events = _overlaid(events, fitting) if source == "auto" else [*stated]
    if source in ("auto", "plates") and reactions:
        events = _overlaid(events * (source == "auto"), _of_plates(footwork, reactions, times))
    return sorted(each for each in events if times[0] <= each.time <= times[-1])


def _matched(events: Sequence[Event], others: Sequence[Event]) -> list[bool]:
    """For each event, whether one of the others is the same one."""
    stamps: dict[tuple[str, str], list[float]] = {}
    for each in sorted(others):
        stamps.setdefault((each.side, each.event), []).append(each.time)

    def matches(event: Event) -> bool:
        alike = stamps.get((event.side, event.event), [])
        first = bisect.bisect_left(alike, event.time - _SAME_EVENT)
        return first < len(alike) and alike[first] <= event.time + _SAME_EVENT

    return [*map(matches, events)]


def _overlaid(events: Sequence[Event], better: Sequence[Event]) -> list[Event]:
    return [
        *better,
        *(x for x, same in zip(events, _matched(events, better), strict=True) if not same),
    ]


def _fitting(stated: list[Event], seen: list[Event], times: Floats, source: str) -> list[Event]:
    """The file's events that the motion bears out. It can't judge those at its very ends."""
    inner = times[0] + _SAME_EVENT, times[-1] - _SAME_EVENT
    matched = _matched(stated, seen)
    odd = [
        x for x, ok in zip(stated, matched, strict=True) if not ok and inner[0] < x.time < inner[1]
    ]
    if odd:
        which = listed((f"{x.side} {x.event} at {x.time:g} s" for x in odd), 4)
        outcome = f"they are not used, unless you give {option('events', 'file')}"
        message = (
            f"the motion shows no {which}, as the file has it; check its sides and its clock"
            + f". So {outcome}" * (source == "auto")
        )
        warn("events-differ", message, times=[each.time for each in odd])
    return [] if 2 * len(odd) > len(stated) else [each for each in stated if each not in odd]


def _of_plates(footwork: Footwork, reactions: Reactions, times: Floats) -> list[Event]:
    """The ends of each contact, but for those of the recording or of a stretch not measured."""
    events, stamps = [], reactions.times
    for i, (foot, contacts) in enumerate(zip(footwork.feet.each, reactions.contacts, strict=True)):
        for ends in contacts:
            for kind, sample in zip(_KINDS, ends, strict=True):
                frame = int(np.searchsorted(times, stamps[sample]))
                known = not reactions.unmeasured[max(frame - 2, 0) : frame + 2, i].any()
                if known and 0 < sample < len(stamps) - 1:
                    events.append(Event(float(stamps[sample]), foot.side, kind, "plates"))
    return events
