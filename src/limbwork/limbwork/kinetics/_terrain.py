"""The ground that a motion shows, or that is given, and what to say when it does not bear it."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwork._core import Floats, describe_runs, warn
from limbwork.errors import listed, option
from limbwork.feet import IN_THE_AIR, Floor, Footwork, find_floor
from limbwork.kinetics._ground import Flags, lasting
from limbwork.kinetics._prediction import Ground, Pose, Predictor, Shared

BRIEFEST_DOUBT = 0.15  # s; a filter spreads a landing over less

_STILL = 0.1  # of the speed of a pendulum as long as a foot
_NOISY = 0.12  # of `Shared.lack`, in RMS
_LOW = 0.1  # the share of a touch's still frames that may lie under its surface
_HOVERING = 0.2  # of a foot's length, above a given floor
_OTHER_BELT = 0.25  # of a belt's speed, or of that pendulum's if it is more
_BORNE = 0.1  # of the weight


def find_ground(predictor: Predictor, pose: Pose, belts: Floats, support: Floats) -> Ground:
    """The floor and the touches' heights, where they are not given.

    Args:
        belts, support: As a `limbwork.feet.Footwork` has them, for the frames of ``pose``.
    """
    up, patches, given = predictor.up, predictor.patches, predictor.surroundings.floor_height
    heights, slow = pose.points @ up, _STILL * _pace(predictor)
    floor = _shown_floor(predictor, pose, belts, support) if given is None else None
    rests = []
    for i, touch in enumerate(patches.others, start=len(predictor.feet.each)):
        if touch.height is not None or touch.grips:
            rests.append(np.inf if touch.height is None else touch.height)
            continue
        own = patches.owners == i
        still = np.linalg.norm(pose.velocities[:, own], axis=2).min(axis=1) < slow
        low = heights[still][:, own].min(axis=1)
        rests.append(np.quantile(low, _LOW) if len(low) else -np.inf)
    return Ground(floor or Floor((given or 0.0) * up, np.zeros(3)), belts, np.array(rests, float))


def _pace(predictor: Predictor) -> float:
    return math.sqrt(predictor.gravity * predictor.length)


def _shown_floor(predictor: Predictor, pose: Pose, belts: Floats, support: Floats) -> Floor | None:
    if not (seen := np.isfinite(pose.velocities).all(axis=(1, 2))).any():
        return None
    carried = seen & (support > IN_THE_AIR)
    frames = np.flatnonzero(carried if carried.any() else seen)
    lowest = (pose.points[frames][:, predictor.on_feet] @ predictor.up).argmin(axis=1)
    slip = pose.velocities[frames, lowest] - belts[frames, predictor.patches.owners[lowest]]
    speeds = np.linalg.norm(slip, axis=1)
    # A filter leaves no runner's foot still, so the stiller half will do.
    still = speeds <= max(np.median(speeds), _STILL * _pace(predictor))
    return find_floor(pose.points[frames, lowest][still], predictor.up, predictor.length)


def check_given(predictor: Predictor, pose: Pose, footwork: Footwork) -> None:
    """Warn of a given floor or belt that the feet belie, which shifts load with no residual."""
    given = predictor.surroundings
    if given.floor_height is not None and not any(x.grips for x in predictor.patches.others):
        floor = _shown_floor(predictor, pose, footwork.belts, footwork.support)
        height = float(floor.point @ predictor.up) if floor else -math.inf
        if height - given.floor_height > _HOVERING * predictor.length:
            message = (
                f"the feet stand at {height:.3f} m, above the given floor, so it is unsure which "
                f"of them bears the load; check {option('floor_height')}, or leave it out"
            )
            warn("ground-unsure", message, floor_height=height)
    if given.belt_speed is not None:
        speed = float(np.linalg.norm(replace(footwork, belt_speed=None).belts, axis=2).mean())
        if abs(speed - given.belt_speed) > _OTHER_BELT * max(speed, _pace(predictor)):
            message = (
                f"the standing feet move at {speed:.2f} m/s, not {given.belt_speed:g}, so it is "
                f"unsure which bears the load; check {option('belt_speed')}, or leave it out"
            )
            warn("ground-unsure", message, belt_speed=speed)


def check_rests(
    predictor: Predictor, ground: Ground, shared: Shared, fails: Callable[[Ground], bool]
) -> None:
    """Warn if touches bear load at heights that were found, though the motion needs none of them.

    Args:
        fails: Whether another ground leaves the motion unexplained.
    """
    others, legs = predictor.patches.others, len(predictor.feet.each)
    found = np.array([x.height is None and not x.grips for x in others], bool)
    loaded = (shared.wrenches[:, legs:, :3] @ predictor.up > _BORNE * predictor.weight).any(axis=0)
    heights = ground.heights
    named = [f"{others[i].name}@{heights[i]:.2f}" for i in np.flatnonzero(found & loaded)]
    if named and not fails(ground._replace(heights=np.where(found, -np.inf, heights))):
        message = (
            "a contact was taken to rest where it is still, and takes load off the feet, though "
            "the motion needs no such support. Give the true height of what it rests on in "
            f"{option('contact')}; if that is {listed(named)}, the result holds"
        )
        warn("ground-unsure", message, contacts=named)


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


def report_doubts(times: Floats, shared: Shared, unexplained: Flags, firm: float) -> bool:
    """Warn of (frames,) flags, of noise while ``firm`` newtons are borne, and of sliding feet.

    Returns whether the ground was called into question.
    """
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
    return bool(unexplained.any() or sliding.any())
