"""The gait of one trial."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from limbwork._core import Floats, warn
from limbwork.dynamics import Trajectory
from limbwork.errors import LimbworkError, option, unknown_name
from limbwork.feet import Footwork, Reactions
from limbwork.formats import Event
from limbwork.gait._curves import PERCENT, Curve, Curves, mean_and_spread
from limbwork.gait._cycles import MEASURES, Cycle, find_cycles, frames_around
from limbwork.gait._events import find_events

_SMOOTHED_ENDS = 0.08  # s that a filter at 6 Hz bends, which the motion may have been through
_CLOSING = 0.25  # of the swing, in which the next stance may already be marked


class _JointForces(Protocol):
    @property
    def trajectory(self) -> Trajectory: ...
    @property
    def footwork(self) -> Footwork | None: ...
    @property
    def reactions(self) -> Reactions | None: ...


@dataclass(frozen=True, eq=False)
class Gait:
    """A trial's events and cycles.

    Attributes:
        events: In order of time.
        cycles: The left ones, then the right.
        curves: What each curve shows.
        values: (cycles, 101, curves) from 0 to 100 % of each cycle, in each curve's unit.
    """

    events: tuple[Event, ...]
    cycles: tuple[Cycle, ...]
    curves: tuple[Curve, ...]
    values: Floats

    def curve(self, name: str, side: str) -> Floats:
        """(cycles, 101) of one side, such as ``curve("hip_flexion_moment_Nm_kg", "left")``."""
        names = [each.name for each in self.curves]
        if name not in names:
            raise LimbworkError(unknown_name("curve", name, names))
        return self.values[self._of(side), :, names.index(name)]

    def measures(self, side: str | None = None) -> dict[str, tuple[float, float]]:
        """The mean and the standard deviation of each, over one side's cycles or over all."""
        table = np.reshape([[*x.measures.values()] for x in self.cycles], (-1, len(MEASURES)))
        mean, spread = mean_and_spread(table[self._of(side)] if side else table)
        return dict(zip(MEASURES, zip(mean.tolist(), spread.tolist(), strict=True), strict=True))

    def _of(self, side: str) -> list[int]:
        if side not in ("left", "right"):
            raise LimbworkError(unknown_name("side", side, ("left", "right")))
        return [i for i, each in enumerate(self.cycles) if each.side == side]


def analyse_gait(
    forces: _JointForces,
    *,
    events: str = "auto",
    event_data: Sequence[Event] = (),
    unseen: Mapping[str, Sequence[Sequence[float]]] | None = None,
) -> Gait:
    """Cut a walk or a run into cycles. What is doubtful comes as a warning.

    Args:
        forces: From `limbwork.kinetics.joint_forces`, with or without loads.
        events: Where strikes and offs come from: "plates", "file", "motion", or with "auto" the
            first of those that has each.
        event_data: The file's, as from `limbwork.formats.read_events`.
        unseen: For a coordinate, the starts and ends in seconds of stretches in which no marker
            showed it. Cycles that would rest on those are left out.
    """
    footwork, reactions, times = forces.footwork, forces.reactions, forces.trajectory.times
    if not footwork or [foot.side for foot in footwork.feet.each] != ["left", "right"]:
        found = ", ".join(foot.body for foot in footwork.feet.each) if footwork else "none"
        problem = f"gait needs a left and a right foot, and the model's are {found}"
        raise LimbworkError(f"{problem}; name their bodies with {option('feet')}")
    moments = find_events(footwork, reactions, times, event_data, events)
    curves, cycles, values = Curves(footwork, forces.trajectory, reactions), [], []
    for cycle in find_cycles(footwork, moments):
        if _rests_on(footwork, cycle, unseen or {}):
            continue
        frames = frames_around(times, cycle.start, cycle.end)
        whole = _is_whole(forces, cycle, frames)
        cycles.append(replace(cycle, whole=whole, loads=_source(forces, cycle) if whole else ""))
        values.append(curves.of(cycles[-1], frames))
    if not cycles:
        message = (
            f"no foot strikes twice from {times[0]:g} to {times[-1]:g} s, so there is no cycle; "
            f"{len(moments)} events were found"
        )
        warn("no-cycles", message, events=len(moments))
    shape = len(cycles), len(PERCENT), len(curves.each)
    return Gait(tuple(moments), tuple(cycles), curves.each, np.reshape(values, shape))


def _rests_on(
    footwork: Footwork, cycle: Cycle, unseen: Mapping[str, Sequence[Sequence[float]]]
) -> bool:
    """Whether a joint between the ground and this cycle's foot is unseen in it, or near it."""
    bodies = {body.name: body for body in footwork.model.bodies}
    name: str | None = footwork.feet.each[cycle.side == "right"].body
    spans: list[Sequence[float]] = []
    while name:
        moved = (x for motion in bodies[name].motions for x in motion.coordinates)
        spans += [span for coordinate in moved for span in unseen.get(coordinate, ())]
        name = bodies[name].parent
    return any(
        a - _SMOOTHED_ENDS < cycle.end and cycle.start < b + _SMOOTHED_ENDS for a, b in spans
    )


def _source(forces: _JointForces, cycle: Cycle) -> str:
    """Of the load in the cycle's own stance."""
    predicted = forces.reactions.predicted if forces.reactions else None
    if predicted is None:
        return "measured"
    stance = frames_around(forces.trajectory.times, cycle.start, cycle.off)
    return "predicted" if predicted[stance, int(cycle.side == "right")].any() else "measured"


def _is_whole(forces: _JointForces, cycle: Cycle, frames: slice) -> bool:
    """The stance that closes it need not be measured: until then the foot is in the air."""
    reactions, ends = forces.reactions, forces.trajectory.ends
    if not reactions or (ends is not None and ends[frames].any()):
        return False
    first, last = forces.footwork.times[[0, -1]] if forces.footwork else (0, 0)
    if min(cycle.start - first, last - cycle.end) < _SMOOTHED_ENDS:
        return False
    foot, times = int(cycle.side == "right"), forces.trajectory.times[frames]
    closing = cycle.end - _CLOSING * (cycle.end - cycle.off)
    unmeasured = reactions.unmeasured[frames, foot] & (times < closing)
    loaded = reactions.forces[frames, foot][
        np.searchsorted(times, (cycle.start + cycle.off) / 2)
    ].any()
    return bool(loaded and not unmeasured.any() and np.isfinite(reactions.tau[frames]).all())
