"""The ground that a motion shows, or that is given, and what to say when it does not bear it."""

import numpy as np

from limbwork._core import Floats, describe_runs, warn
from limbwork.errors import option
from limbwork.feet import Floor, Footwork, find_floor
from limbwork.kinetics._ground import Flags
from limbwork.kinetics._prediction import Ground, Predictor, Shared

BRIEFEST_DOUBT = 0.1  # s

_STILL = 0.1  # of the speed of a pendulum as long as a foot
_LOW = 0.1  # the share of a touch's still frames that may lie under its surface


def find_ground(
    predictor: Predictor, footwork: Footwork, points: Floats, velocities: Floats
) -> Ground:
    """From the (frames, points, 3) m and m/s of the predictor's points through ``footwork``."""
    up, patches, given = predictor.up, predictor.patches, predictor.surroundings.floor_height
    heights, seen = points @ up, np.isfinite(points).all(axis=(1, 2))
    speeds = velocities[:, predictor.on_feet] - footwork.belts[:, patches.owners[predictor.on_feet]]
    lowest = np.arange(len(points)), heights[:, predictor.on_feet].argmin(axis=1)
    standing = seen & footwork.carried if (seen & footwork.carried).any() else seen
    squares, slow = (speeds[lowest] ** 2).sum(axis=1), _STILL**2 * predictor.gravity * predictor.length
    if standing.any():  # a filter leaves no runner's foot still, so the stiller half will do
        standing = standing & (squares <= max(np.median(squares[standing]), slow))
    prints = points[lowest][standing]
    if given is None and len(prints):
        floor = find_floor(prints, up, predictor.length)
    else:
        floor = Floor((given or 0.0) * up, np.zeros(3))
    rests = []
    for i, touch in enumerate(patches.others, start=len(predictor.feet.each)):
        own = patches.owners == i
        still = seen & ((velocities[:, own] ** 2).sum(axis=2).min(axis=1) < slow)
        if touch.height is not None or touch.grips:
            rests.append(np.inf if touch.height is None else touch.height)
        else:
            low = heights[still][:, own].min(axis=1)
            rests.append(np.quantile(low, _LOW) if len(low) else -np.inf)
    return Ground(floor, footwork.belts, np.array(rests, float))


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


def report_doubts(times: Floats, shared: Shared, unexplained: Flags, sliding: Flags) -> None:
    """Warn of the (frames,) flags."""
    if unexplained.any():
        force, moment = shared.lack[unexplained].max(axis=0).tolist()
        message = unexplained_text(describe_runs(unexplained, times), max(force, moment))
        warn("loads-unexplained", message, force=force, frames=int(unexplained.sum()))
    if sliding.any():
        warn("feet-slide", sliding_text(describe_runs(sliding, times)), frames=int(sliding.sum()))
