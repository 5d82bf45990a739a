"""A trial's predicted loads: all of them, or those of the steps that no plate measured."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from limbwork._core import CODES, Floats, accepting, describe_runs, runs, warn
from limbwork.dynamics import Trajectory, inverse_dynamics
from limbwork.feet import IN_THE_AIR, Footwork, Reactions
from limbwork.filters import Filter, about_origin, at_pressure_centre
from limbwork.kinetics._applied import Applied
from limbwork.kinetics._ground import Flags, lasting, ownership
from limbwork.kinetics._loads import Measured, load_on
from limbwork.kinetics._prediction import Ground, Pose, Predictor, Shared
from limbwork.kinetics._terrain import (
    BRIEFEST_DOUBT,
    check_given,
    check_rests,
    find_ground,
    report_doubts,
)
from limbwork.series import Series

_FLANK = 0.1  # s by which a filter spreads a step's load past its strike and its off
_AT_THE_ENDS = 3.0  # times as unsure are the accelerations, where a filter sees one side alone


@dataclass(frozen=True, eq=False)
class Prediction:
    """Which loads of a result are predicted, and on what ground. ``str`` of it says so in words.

    Attributes:
        times: (frames,) seconds.
        predicted: For each foot and each other touch, by its body, (frames,) where its load is.
        partly: Whether other loads were measured.
        floor_height: Metres upwards, under the middle of the walk.
        belt_speed: The mean m/s of a treadmill; 0 overground.
        heights: Metres at which each other touch rests, by its name.
        unexplained: (frames,) no contact can give what the motion needs, so the moments are wrong.
    """

    times: Floats
    predicted: Mapping[str, Flags]
    partly: bool
    floor_height: float
    belt_speed: float
    heights: Mapping[str, float]
    unexplained: Flags

    def marks(self, times: Floats) -> Series:
        """Columns ``BODY_predicted`` at these times: 1 where that body's load is, and else 0."""
        flags = _nearest(self.times, np.column_stack([*self.predicted.values()]), times)
        return Series(times, [f"{body}_predicted" for body in self.predicted], flags)

    def __str__(self) -> str:
        if not self.partly:
            return f"loads on {', '.join(self.predicted)} predicted from the motion; none measured"
        each = [f"{k} {describe_runs(x, self.times)}" for k, x in self.predicted.items() if x.any()]
        return f"loads predicted on {'; '.join(each) or 'no step'}; all others measured"


class Completed(NamedTuple):
    """Measured and predicted loads together: at their own rate, and at the frames."""

    loads: Measured
    sampled: Floats
    reactions: Reactions
    prediction: Prediction


def complete_loads(
    predictor: Predictor,
    footwork: Footwork,
    whole: tuple[Floats, ...],
    ends: Flags,
    rows: slice,
    motion: Trajectory,
    applied: Applied | None,
    reactions: Reactions | None,
    like: Filter | None,
) -> Completed:
    """Predict each foot's load where none was measured, and every other touch's.

    Args:
        whole, ends, rows: The whole motion's filtered q and qd, the filter's ends in it, and the
            frames of it that ``motion`` has.
        motion: Its ``tau`` is that under the ``applied`` loads.
        like: Makes the applied loads as smooth as the motion, if they are not yet.
    """
    times, feet, bodies = footwork.times[rows], footwork.feet.each, predictor.patches.bodies
    free = np.ones((len(times), len(feet)), bool)
    tau = np.zeros(whole[1].shape)
    tau[rows] = motion.tau
    if applied:
        owned = ownership(footwork, applied.used)
        if reactions:
            free = _unmeasured_steps(times, reactions) | ~owned.any(axis=0)
        replaced = free @ owned.T
        with accepting(*CODES):  # about a filter that the user did not choose
            smooth = applied.raw.smoothed(like).at(times) if like else applied.sampled
        # Beside a gap the filter has nothing to go by.
        smooth = np.where(np.isnan(smooth), applied.sampled, smooth)
        known = applied.used.as_loads(np.where(replaced[..., None], 0.0, smooth))
        tau[rows] = inverse_dynamics(motion.model, motion.q, motion.qd, motion.qdd, known)
    pose = predictor.pose(whole[0], whole[1], tau)
    ground = find_ground(predictor, pose, footwork.belts, footwork.support)
    part, ground = Pose(*(x[rows] for x in pose)), ground._replace(belts=ground.belts[rows])
    flags = np.hstack([free, np.ones((len(times), len(bodies) - len(feet)), bool)])

    def share(on: Ground) -> tuple[Shared, Flags]:
        doubt = _doubt(footwork.times, ends)[rows]
        shared = predictor.share(part, on, free=free.astype(float), doubt=doubt)
        return shared, lasting(shared.unexplained & flags.any(axis=1), times, BRIEFEST_DOUBT)

    shared, unexplained = share(ground)
    sampled = _at_centres(np.where(flags[..., None], shared.wrenches, 0.0), shared.places)
    loads = Measured([load_on(body) for body in bodies], times, sampled)
    if applied:
        loads = _joined(applied.used, replaced, loads, flags)
        sampled = np.hstack([np.where(replaced[..., None], 0.0, applied.sampled), sampled])
    prediction = _described(predictor, motion.times, ground, unexplained, flags, bool(applied))
    questioned = report_doubts(motion.times, shared, unexplained, IN_THE_AIR * predictor.weight)
    if flags.any() and not questioned:
        check_given(predictor, pose, footwork)
        check_rests(predictor, ground, shared, lambda other: bool(share(other)[1].any()))
    on_feet = ownership(footwork, loads).T.astype(float) @ sampled[..., :3]
    if reactions is None:  # the plates' own signal gives events, and there is none
        limits = footwork.weight, footwork.weight
        reactions = Reactions(on_feet, free, motion.tau, times, np.zeros(free.shape), *limits)
    unknown = np.isnan(on_feet).any(axis=2)
    reactions = replace(
        reactions, forces=np.nan_to_num(on_feet), unmeasured=unknown, predicted=free
    )
    return Completed(loads, sampled, reactions, prediction)


def _doubt(times: Floats, ends: Flags) -> Floats:
    """(frames,) a factor that fades from the filter's ends, so that no load leaps."""
    if not ends.any():
        return np.ones(len(times))
    stamps = times[ends]
    after = np.searchsorted(stamps, times).clip(max=len(stamps) - 1)
    apart = np.minimum(np.abs(stamps[after] - times), np.abs(stamps[after - 1] - times))
    return np.interp(apart, (0, _FLANK), (_AT_THE_ENDS, 1))


def _unmeasured_steps(times: Floats, reactions: Reactions) -> Flags:
    """(frames, feet): each with its flanks, as far as nothing is measured in those."""
    steps = reactions.unmeasured.copy()
    for foot, flags in enumerate(steps.T):
        idle = ~reactions.forces[:, foot].any(axis=1)
        for start, stop in runs(flags):
            flags |= idle & (times > times[start] - _FLANK) & (times < times[stop - 1] + _FLANK)
    return steps


def _at_centres(wrenches: Floats, places: Floats) -> Floats:
    """(frames, loads, 9) of (frames, loads, 6) wrenches that act near their ``places``."""
    like = np.concatenate([wrenches[..., :3], places], axis=2)
    each = (at_pressure_centre(wrenches[:, i], like[:, i]) for i in range(places.shape[1]))
    return np.stack([*each], axis=1)


def _nearest(frames: Floats, flags: Flags, times: Floats) -> Flags:
    """The rows of (frames, ...) flags for other times; none holds outside the frames."""
    inside = (times >= frames[0]) & (times <= frames[-1])
    return flags[np.searchsorted((frames[1:] + frames[:-1]) / 2, times)] & inside[:, None]


def _joined(measured: Measured, replaced: Flags, predicted: Measured, flags: Flags) -> Measured:
    """Both at the measured times, and at the motion's where those end."""
    frames, (first, last) = predicted.times, measured.times[[0, -1]]
    times = np.concatenate([frames[frames < first], measured.times, frames[frames > last]])
    kept = np.full((len(times), *measured.values.shape[1:]), np.nan)
    kept[(times >= first) & (times <= last)] = measured.values
    kept[_nearest(frames, replaced, times)] = 0.0
    parts = [np.hstack([about_origin(x), x[:, 3:6]]) for x in predicted.values.swapaxes(0, 1)]
    parts = [np.transpose([np.interp(times, frames, x) for x in each.T]) for each in parts]
    between = np.stack(parts, axis=1)
    wrenches = np.where(_nearest(frames, flags, times)[..., None], between[..., :6], 0.0)
    values = np.hstack([kept, _at_centres(wrenches, between[..., 6:])])
    return Measured([*measured.forces, *predicted.forces], times, values)


def _described(
    predictor: Predictor,
    times: Floats,
    ground: Ground,
    unexplained: Flags,
    flags: Flags,
    partly: bool,
) -> Prediction:
    """What was predicted. If some loads were measured, that comes as a note too."""
    patches = predictor.patches
    predicted: dict[str, Flags] = {}
    for body, own in zip(patches.bodies, flags.T, strict=True):
        predicted[body] = predicted.get(body, False) | own
    heights = {x.name: float(y) for x, y in zip(patches.others, ground.heights, strict=True)}
    prediction = Prediction(
        times,
        predicted,
        partly,
        float(ground.floor.point @ predictor.up),
        float(np.linalg.norm(ground.belts, axis=2).mean()),
        {name: height for name, height in heights.items() if np.isfinite(height)},
        unexplained,
    )
    if partly and flags.any():
        warn("steps-predicted", str(prediction), feet=[k for k, x in predicted.items() if x.any()])
    return prediction
