"""Loads against the bodies that they are given to: off the foot, idle, or not measured at all."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, describe_runs, runs, warn
from limbwork.errors import listed, option
from limbwork.feet import Footwork, without_baseline
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.kinetics._loads import BEARING, IDLE, WORLD, Measured, on_the_ground
from limbwork.model import Model

Flags = NDArray[np.bool_]

_FARTHEST_POINT = 1.0  # metres from the origin of a body that is no foot, while it bears weight
_FRAMES_LOOKED_AT = 16
# Shares of the weight.
_FELT, _CARRIED = 0.003, 0.7
_STEPPED_ON, _UNLOADED, _CLEARLY_MISSING = 0.1, 0.02, 0.45
# Seconds.
_BRIEFEST, _SHORTEST_IDLE = 0.05, 0.2
_MARGIN = 0.03  # by which strikes and offs from the motion may be off


def feet_of(footwork: Footwork | None, loads: Measured) -> list[int | None]:
    """For each load, the foot whose ground reaction it is."""
    return [
        footwork.feet.index_of(force.body) if footwork and force.frame in WORLD else None
        for force in loads.forces
    ]


def ownership(footwork: Footwork, loads: Measured) -> Flags:
    """(loads, feet): whether a load is a foot's ground reaction."""
    feet = range(len(footwork.feet.each))
    return np.array([[owner == foot for foot in feet] for owner in feet_of(footwork, loads)])


def bearing_dofs(footwork: Footwork) -> Flags:
    """(feet, dofs): those that move a foot, and so bear its load."""
    model, feet = footwork.model, footwork.feet.each
    poses = footwork.q[np.isfinite(footwork.q).all(axis=1)][:1]
    moved = [body_jacobians(model, poses, sorted(foot.bodies)) for foot in feet]
    return np.array([each.any(axis=(0, 1, 2)) for each in moved])


def lasting(flags: Flags, times: Floats, seconds: float) -> Flags:
    """The runs of ``flags`` that last so long, or throughout."""
    kept = np.zeros(len(flags), bool)
    for start, stop in runs(flags):
        kept[start:stop] = times[stop - 1] - times[start] >= min(seconds, times[-1] - times[0])
    return kept


def check_points(model: Model, q: Floats, loads: Measured, sampled: Floats, of: list[int]) -> None:
    """Report those ``of`` the loads that act far from their body, as one in millimetres does."""
    weight = model.total_mass * float(np.linalg.norm(model.gravity))
    for i in (i for i in of if loads.forces[i].point and weight):
        force, load = loads.forces[i], sampled[:, i]
        frames = np.flatnonzero(np.linalg.norm(load[:, :3], axis=1) > BEARING * weight)
        frames = frames[:: max(1, len(frames) // _FRAMES_LOOKED_AT)]
        if len(frames) and force.point_frame in WORLD:
            origins = body_poses(model, q[frames], force.body)[:, :3, 3]
            distances = np.sort(np.linalg.norm(load[frames, 3:6] - origins, axis=1))
            if (distance := float(distances[len(frames) // 2])) > _FARTHEST_POINT:
                message = (
                    f"the load on '{force.body}' acts {distance:.3g} m away from it; check that "
                    "its point is in metres, in the motion's axes, and that this is its body"
                )
                warn("load-off-body", message, body=force.body, distance=distance)


def check_feet(footwork: Footwork, rows: slice, loads: Measured, sampled: Floats) -> list[int]:
    """Report ground reactions that act off their foot. Returns those whose idle plate does."""
    times, feet, idle = footwork.times[rows], footwork.feet.each, []
    owners = feet_of(footwork, loads)
    mine = [i for i, x in enumerate(loads.forces) if owners[i] is not None and on_the_ground(x)]
    for i in mine:
        foot, body = int(owners[i] or 0), loads.forces[i].body
        distances = footwork.distances(sampled[:, i, 3:6], rows)
        if not (off := distances[:, foot] > footwork.reach[foot]).any():
            continue
        share = np.linalg.norm(sampled[:, i, :3], axis=1) / footwork.weight
        slight = off & (share > _FELT) & (share < IDLE)
        if slight.mean() * (times[-1] - times[0]) > _SHORTEST_IDLE:
            idle.append(i)
        if not (off := lasting(off & (share > _STEPPED_ON), times, _BRIEFEST)).any():
            continue
        usual = np.median(distances[off], axis=0)
        remedy = "check that its point is in metres and in the motion's axes, and whose it is"
        if usual.min() < footwork.reach[usual.argmin()]:
            remedy = f"it is under '{feet[usual.argmin()].body}'. Give each plate to its own foot"
        message = (
            f"the load on '{body}' acts {usual[foot]:.3g} m away from it "
            f"{describe_runs(off, times)}, so the {feet[foot].side} leg's moments are wrong; "
            f"{remedy}, as {option('loads', 'auto')} does"
        )
        warn("load-off-body", message, body=body, distance=float(usual[foot]))
    return idle


def zeroed(
    footwork: Footwork, loads: Measured, idle: list[int], threshold: float, trusted: bool
) -> Measured:
    """The loads without what their ``idle`` plates read; if ``trusted``, that is only reported."""
    values = loads.values.copy()
    for i in idle:
        raw, body = loads.values[:, i], loads.forces[i].body
        values[:, i], _ = without_baseline(
            loads.times, raw, footwork.up, footwork.weight, threshold
        )
        newtons = float(np.nanmedian(np.linalg.norm((raw - values[:, i])[:, :3], axis=1)))
        reads = f"the plate of '{body}' reads {newtons:.0f} N while the foot is off it"
        if trusted:
            remedy = f"give {option('no_trust_loads')} to take that off"
            message = f"{reads}, which gives false moments in swing; {remedy}"
            warn("plate-idle", message, body=body, force=newtons)
        else:
            warn("plate-baseline", f"{reads}; that is taken off", body=body, force=newtons)
    return loads if trusted else replace(loads, values=values)


def find_unmeasured(footwork: Footwork, rows: slice, pushes: Floats, total: Floats) -> Flags:
    """(frames, feet): where a foot stands, and the body's weight shows that a load is lacking.

    Args:
        pushes, total: (frames, feet) and (frames,) N upwards: on each foot, and on all bodies.
    """
    times, weight, needed = footwork.times[rows], footwork.weight, footwork.support[rows]
    own, missing = np.nan_to_num(pushes) / weight, needed - total / weight
    near, firmly = footwork.standing(times, _MARGIN), footwork.standing(times, -2 * _MARGIN)
    lacking = lasting(missing > _CLEARLY_MISSING * np.maximum(needed, 1), times, _BRIEFEST)
    unmeasured, most = np.zeros(near.shape, bool), total.max() / weight
    steps = sum(own[a:b, i].max() > _UNLOADED for i, x in enumerate(near.T) for a, b in runs(x))
    if _STEPPED_ON < most < _CARRIED and steps > 2:
        return unmeasured  # a saddle or a harness carries the rest, in step after step
    for foot in range(near.shape[1]):
        alone = firmly[:, foot] & (near.sum(axis=1) == 1)
        partly = lasting(lacking & alone, times, _BRIEFEST) & np.isfinite(pushes[:, foot])
        for stance in (slice(*run) for run in runs(near[:, foot])):
            beside = own[stance, foot].max() < _STEPPED_ON < missing[stance].mean()
            unmeasured[stance, foot] = beside or partly[stance].any()
    # What no whole stance explains, such as a shuffle off the plate, falls to the bare feet.
    rest = lacking & ~unmeasured.any(axis=1)
    return unmeasured | (rest[:, None] & firmly & (own < _UNLOADED))


def report_unmeasured(
    footwork: Footwork, times: Floats, unmeasured: Flags, told: Flags, trusted: bool, named: bool
) -> None:
    """Say when each foot stands beside the plates, but for stances with gaps ``told`` already."""
    unmeasured = unmeasured.copy()
    for flags, known in zip(unmeasured.T, told.T, strict=True):
        for start, stop in runs(flags):
            flags[start:stop] = not known[start:stop].any()
    steps = {
        foot.body: describe_runs(flags, times)
        for foot, flags in zip(footwork.feet.each, unmeasured.T, strict=True)
        if flags.any()
    }
    said = listed(f"{body} {when}" for body, when in steps.items())
    said = f"a foot stands with no load, or only part of it, measured: {said}"
    if steps and trusted:
        message = (
            f"{said}. As in OpenSim, that leg's moments there are those of one in the air, and "
            f"wrong; {option('no_trust_loads')} makes them NaN"
        )
        warn("loads-incomplete", message, feet=list(steps))
    elif steps:
        message = f"{said}. That leg's moments are NaN there"
        remedy = f"; if something else carries the body, give {option('trust_loads')}"
        warn("beside-plates", message + remedy * named, feet=list(steps))
