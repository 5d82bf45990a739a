"""A motion and its result, held against the model's own ranges, mass and size."""

import functools
import math

import numpy as np

from limbwork._core import CODES, Floats, accepting, warn
from limbwork.dynamics import Trajectory
from limbwork.errors import listed, option
from limbwork.filters import Filter, differentiate
from limbwork.kinematics import body_poses
from limbwork.kinetics._ground import Flags
from limbwork.kinetics._root import floating_root
from limbwork.model import Model

LARGE_RESIDUAL = 0.1  # RMS, of the weight, and of the weight times the model's size

_WITHOUT_FEET = 5  # times that: such loads seldom claim to be all that acts
_FAR_OUT = {"rotational": (1.0, 0.0), "translational": (0.0, 10.0)}  # rad, and times the range
_SMALL_ANGLES = math.radians(3.3)  # what half a turn becomes
_TRAVELS = 0.05  # of the model's size


@functools.lru_cache(maxsize=4)
def model_size(model: Model) -> float:
    """Metres across its bodies' origins and centres of mass, in the default pose."""
    poses = body_poses(model, model.default_q)[:, :3]
    centres = [
        pose @ np.append(x.center_of_mass, 1) for pose, x in zip(poses, model.bodies, strict=True)
    ]
    return float(np.linalg.norm(np.ptp([*centres, *poses[..., 3]], axis=0)))


@functools.lru_cache(maxsize=4)
def _bounds(model: Model) -> tuple[Floats, list[int], list[int]]:
    """(coordinates, 2) what no motion passes; then the joints' angles, and the root's slides."""
    root = floating_root(model)
    moving = [i for i, each in enumerate(model.coordinates) if each.dof is not None]
    turns, slides = ([moving[dof] for dof in getattr(root, x, ())] for x in ("turns", "slides"))
    bounds = np.tile([-np.inf, np.inf], (len(model.coordinates), 1))
    for i, each in enumerate(model.coordinates):
        if each.kind in _FAR_OUT and i not in turns and 0 < each.upper - each.lower < np.inf:
            margin = np.dot(_FAR_OUT[each.kind], (1, each.upper - each.lower))
            bounds[i] = each.lower - margin, each.upper + margin
    angles = [
        i for i, x in enumerate(model.coordinates) if x.kind == "rotational" and i not in turns
    ]
    return bounds, angles, slides


def check_ranges(model: Model, times: Floats, q: Floats) -> None:
    """Report coordinates far outside their ranges, and angles too small for the motion."""
    bounds, angles, slides = _bounds(model)
    low, high = np.fmin.reduce(q), np.fmax.reduce(q)
    far = {}
    for i in np.flatnonzero((low < bounds[:, 0]) | (high > bounds[:, 1])):
        each, frame = model.coordinates[i], int(np.nanargmax(np.abs(q[:, i] - bounds[i].mean())))
        unit = "rad" if i in angles else "m"
        far[each.name] = (
            f"{each.name} reaches {q[frame, i]:.3g} {unit} at {times[frame]:g} s, where its range "
            f"is {each.lower:.3g} to {each.upper:.3g}"
        )
    if far:
        remedy = "check the fit, and the lengths' unit"
        if max(high[angles].max(initial=0), -low[angles].min(initial=0)) > 2 * math.pi:
            remedy = f"if the angles are degrees, give {option('in_degrees')}"
        message = f"{listed(far.values(), 3)}; {remedy}"
        warn("out-of-range", message, coordinates=list(far))
    elif slides and (high - low)[angles].any():
        largest = float(np.maximum(high, -low)[angles].max())
        way = float(np.linalg.norm((high - low)[slides]))
        if largest < _SMALL_ANGLES and way > max(_TRAVELS, 2 * largest) * model_size(model) > 0:
            message = (
                f"no angle passes {math.degrees(largest):.2g}° while the body moves {way:.2g} m; "
                f"if they are radians, give {option('in_radians')}"
            )
            warn("angle-unit", message, largest=largest)


def check_residuals(trajectory: Trajectory, unmeasured: Flags, on_feet: bool) -> None:
    """Report a residual that is too large for loads that carry the model.

    An impact that the loads show and a smoothed motion can't is no fault, so it is filtered out.
    """
    model, root = trajectory.model, floating_root(trajectory.model)
    tau = np.where(
        unmeasured[:, None], np.nan, trajectory.tau[:, root.slides + root.turns if root else []]
    )
    if not root or np.isnan(tau).any(axis=1).all():
        return
    weight = model.total_mass * math.hypot(*model.gravity)
    limit, causes = LARGE_RESIDUAL * (1 if on_feet else _WITHOUT_FEET) * weight, []

    def sizes(values: Floats) -> list[float]:
        parts = np.hsplit(values * values, [len(root.slides)])
        return [math.sqrt(np.nanmean(part.sum(axis=1))) for part in parts]

    force, moment = sizes(tau)
    if max(force, moment / (model_size(model) or 1)) > limit and len(tau) > 2:
        with accepting(*CODES):
            force, moment = sizes(
                differentiate(trajectory.times, tau, filter=Filter("butterworth"))[0]
            )
    if force > limit > 0:
        causes.append(f"{100 * force / weight:.0f} % of body weight")
    if moment > limit * model_size(model) > 0:
        causes.append(f"{moment:.0f} N·m, which is the weight at {moment / weight:.2g} m")
    if causes:
        message = (
            f"the root residual is {' and '.join(causes)}; check the mass of "
            f"{model.total_mass:.4g} kg, the loads' units and axes, and that none is lacking"
        )
        warn("large-residual", message, share=force / weight, moment=moment)
