"""Cycles, from one strike to the same foot's next, and their measures of time and distance.

Lengths are taken between heels, along and across each stride.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats
from limbwork.feet import Footwork
from limbwork.formats import Event
from limbwork.kinematics import body_poses

MEASURES = {
    "speed_m_s": "speed, m/s",
    "cadence_steps_min": "cadence, steps/min",
    "stride_time_s": "stride time, s",
    "stride_length_m": "stride length, m",
    "step_length_m": "step length, m",
    "step_width_m": "step width, m",
    "stance_percent": "stance, %",
    "double_support_percent": "double support, %",
}

_LONGEST, _LONGER_THAN_USUAL = 5.0, 1.7  # seconds, and times the median: beyond them is a pause
_ON_THE_SPOT = 0.5  # of the foot's length in a stride


@dataclass(frozen=True, eq=False)
class Cycle:
    """From one strike to the next of the same foot.

    Attributes:
        side: "left" or "right".
        start, off, end: Seconds.
        source: Where its first strike is from: "plates", "file" or "motion".
        whole: The load on this foot is known throughout, and so are its moments and powers.
        heading: (3,) the level unit vector along which the subject faces and travels.
        measures: By the names of the columns of ``cycles.csv``; NaN for one that needs an event of
            the other foot that is not known.
        loads: Of a whole cycle, "measured", or "predicted" if any of this foot's is; else "".
    """

    side: str
    start: float
    off: float
    end: float
    source: str
    whole: bool
    heading: Floats
    measures: dict[str, float]
    loads: str = ""


def find_cycles(footwork: Footwork, events: Sequence[Event]) -> list[Cycle]:
    """Each side's, left first. None is ``whole`` yet."""
    times, step = footwork.times, np.diff(footwork.times, prepend=footwork.times[0])
    # Where each heel is on its own ground, which a treadmill carries away.
    carried = np.cumsum(footwork.belts * step[:, None, None], axis=0)
    heels = footwork.level(footwork.soles[:, :, 0])
    facing = body_poses(footwork.model, footwork.q, footwork.feet.pelvis)[:, :3, :3]
    facing = footwork.level(facing @ footwork.feet.axes[:, 0])

    def heel(foot: int, struck: float, now: float) -> Floats:
        """Where the print that a heel made when it struck is now."""
        moved = _at(times, carried[:, foot], now) - _at(times, carried[:, foot], struck)
        return _at(times, heels[:, foot], struck) + moved

    cycles = []
    for i, foot in enumerate(footwork.feet.each):
        for (first, off, last), others in _strides(events, foot.side):
            frames = frames_around(times, first.time, last.time)
            seconds, here = last.time - first.time, heel(i, last.time, last.time)
            if not np.isfinite(footwork.q[frames]).all() or _skips(footwork, i, first, last):
                continue
            stride, ahead = here - heel(i, first.time, last.time), facing[frames].mean(axis=0)
            length = float(np.linalg.norm(stride))
            ahead = (
                stride * np.sign(stride @ ahead) if length > _ON_THE_SPOT * foot.length else ahead
            )
            ahead = ahead / np.linalg.norm(ahead)
            pace = here - heel(1 - i, others["strike"], last.time)
            shared = others["off"] - first.time, off.time - others["strike"]
            values = (
                length / seconds,
                120 / seconds,
                seconds,
                length,
                pace @ ahead * np.sign(stride @ ahead),
                pace @ np.cross(ahead, footwork.up) * (1 if foot.side == "right" else -1),
                100 * (off.time - first.time) / seconds,
                100 * np.maximum(shared, 0).sum() / seconds,
            )
            measures = dict(zip(MEASURES, map(float, values), strict=True))
            stamps = first.time, off.time, last.time
            cycles.append(Cycle(foot.side, *stamps, first.source, False, ahead, measures))
    usual = np.median([each.end - each.start for each in cycles]) if cycles else 0.0
    return [x for x in cycles if x.end - x.start < min(_LONGEST, _LONGER_THAN_USUAL * usual)]


def frames_around(times: Floats, start: float, end: float) -> slice:
    """From the last frame before ``start`` to the first at or after ``end``."""
    first, last = np.searchsorted(times, (start, end)).tolist()
    return slice(max(first - 1, 0), last + 1)


def _at(times: Floats, values: Floats, time: float) -> Floats:
    if math.isnan(time):
        return np.full(3, np.nan)
    near = frames_around(times, time, time)
    return np.array([np.interp(time, times[near], each) for each in values[near].T])


def _skips(footwork: Footwork, foot: int, first: Event, last: Event) -> bool:
    """Whether the motion shows a strike between two that a plate or a file gives."""
    strikes, third = footwork.stances[foot][:, 0], (last.time - first.time) / 3
    return bool(((strikes > first.time + third) & (strikes < last.time - third)).any())


def _strides(
    events: Sequence[Event], side: str
) -> Iterator[tuple[tuple[Event, Event, Event], dict[str, float]]]:
    """Each strike, off and strike in a row, with the other foot's strike and off in that time."""
    strikes = [i for i, x in enumerate(events) if (x.side, x.event) == (side, "strike")]
    for start, stop in itertools.pairwise(strikes):
        between = events[start + 1 : stop]
        if len(offs := [each for each in between if each.side == side]) != 1:
            continue
        others = {}
        for kind in ("strike", "off"):
            found = [x.time for x in between if x.side != side and x.event == kind]
            others[kind] = found[0] if len(found) == 1 else math.nan
        if others["off"] > others["strike"]:  # in a run it left before this foot struck
            others["off"] = events[start].time
        yield (events[start], offs[0], events[stop]), others
