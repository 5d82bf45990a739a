"""The ground that a motion shows, or that is given, and what to say when it does not bear it."""

import math

import numpy as np

from limbwork._core import Floats, describe_runs, warn
from limbwork.errors import option
from limbwork.feet import IN_THE_AIR, Floor, find_floor
from limbwork.kinetics._ground import Flags, lasting
from limbwork.kinetics._prediction import Ground, Pose, Predictor, Shared

BRIEFEST_DOUBT = 0.15  # s; a filter spreads a landing over less

_STILL = 0.1  # of the speed of a pendulum as long as a foot
_NOISY = 0.12  # of `Shared.lack`, in RMS
_LOW = 0.1  # the share of a touch's still frames that may lie under its surface


def find_ground(predictor: Predictor, pose: Pose, belts: Floats, support: Floats) -> Ground:
    """The floor and the touches' heights, where they are not given.

    Args:
        belts, support: As a `limbwork.feet.Footwork` has them, for the frames of ``pose``.
    """
    up, patches, given = predictor.up, predictor.patches, predictor.surroundings.floor_height
    heights, seen = pose.points @ up, np.isfinite(pose.velocities).all(axis=(1, 2))
    slow = _STILL * math.sqrt(predictor.gravity * predictor.length)
    floor = Floor((given or 0.0) * up, np.zeros(3))
    if given is None and seen.any():
        carried = seen & (support > IN_THE_AIR)
        frames = np.flatnonzero(carried if carried.any() else seen)
        lowest = heights[frames][:, predictor.on_feet].argmin(axis=1)
        slip = pose.velocities[frames, lowest] - belts[frames, patches.owners[lowest]]
        speeds = np.linalg.norm(slip, axis=1)
        # A filter leaves no runner's foot still, so the stiller half will do.
        prints = pose.points[frames, lowest][speeds <= max(np.median(speeds), slow)]
        floor = find_floor(prints, up, predictor.length)
    rests = []
    for i, touch in enumerate(patches.others, start=len(predictor.feet.each)):
        if touch.height is not None or touch.grips:
            rests.append(np.inf if touch.height is None else touch.height)
            continue
        own = patches.owners == i
        still = np.linalg.norm(pose.velocities[:, own], axis=2).min(axis=1) < slow
        low = heights[still][:, own].min(axis=1)
        rests.append(np.quantile(low, _LOW) if len(low) else -np.inf)
    return Ground(floor, belts, np.array(rests, float))


def unexplained_text(when: str, force: float) -> str:
    """For so large a ``force``, in weights."""
    return (
        f"no contact can give what the motion needs {when}; up to {force:.0%} of the load is left "
        "as a residual at the root, and the legs' moments there are wrong. Name a seat or a hand "
        f"with {option('contact')} or {option('grip')}, give a box's or a stair's top as "
        f"{option('floor_height')}, or check the fit, the up axis and {option('belt_speed')}"
    )


def sliding_text(when: str) -> str:
    """For a foot that bears load as it moves."""
    return (
        f"the feet slide over the ground {when}, so it is unsure which of them bears the load; "
        f"check the fit of the feet, and {option('belt_speed')}"
    )


def report_doubts(times: Floats, shared: Shared, unexplained: Flags, firm: float) -> None:
    """Warn of (frames,) flags, of noise while ``firm`` newtons are borne, and of sliding feet."""
    if unexplained.any():
        force, moment = shared.lack[unexplained].max(axis=0).tolist()
        message = unexplained_text(describe_runs(unexplained, times), max(force, moment))
        warn("loads-unexplained", message, force=force, frames=int(unexplained.sum()))
    elif (bearing := np.linalg.norm(shared.wrenches[..., :3].sum(axis=1), axis=1) > firm).any():
        force, moment = np.sqrt(np.mean(shared.lack[bearing] ** 2, axis=0)).tolist()
        if max(force, moment) > _NOISY:
            message = (
                f"the contacts leave {max(force, moment):.0%} of the load as a residual at the "
                "root, in RMS, so the predicted loads are rough; check the fit, or smooth the "
                f"motion more, as with {option('cutoff', '4')}"
            )
            warn("large-residual", message, share=force)
    if (sliding := lasting(shared.sliding, times, BRIEFEST_DOUBT)).any():
        warn("feet-slide", sliding_text(describe_runs(sliding, times)), frames=int(sliding.sum()))
