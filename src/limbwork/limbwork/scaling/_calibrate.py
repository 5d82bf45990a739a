"""Scale factors and marker offsets, fitted together with the poses of some frames.

Each round fits the poses to the present model, and then takes a Gauss-Newton step in the shape and
the offsets, from which the poses' own answer has been eliminated (Golub and Pereyra 1973). The
idea of fitting all three is that of AddBiomechanics (Werling et al. 2023).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from limbwork._core import CODES, Floats, accepting
from limbwork.kinematics import body_poses, marker_jacobians
from limbwork.model import Model
from limbwork.scaling._beliefs import Beliefs
from limbwork.scaling._shape import shape_jacobians
from limbwork.series import Series
from limbwork.tracking import Limits, Tracking, median, radius, track

_MOST_ROUNDS, _SETTLED = 16, 2e-3
_SORTING_ROUNDS, _EASING = 7, 0.8  # after those, each step is shorter by this factor again
_LONGEST_STEP = 0.15  # in a factor's logarithm, or in model sizes
_OUTLYING = 3.5  # times a marker's median error
_PATTERNS = 5  # independent values of an error that depends on the pose alone
_MEANS = 30  # frames that a marker's mean error is worth at least, as it is there to be taken out
_LEAST_NOISE = 1e-4  # model sizes


@dataclass(frozen=True)
class Evidence:
    """Frames of a person, with their markers in the order of ``weights``."""

    frames: Series
    weights: dict[str, float]
    tasks: dict[str, Any]  # `track`'s options for the coordinates
    landmarks: np.ndarray  # (markers,) it is on one, and not just somewhere on its body
    rooted: np.ndarray  # (markers,) it is on the body that the others hang from


class Calibration(NamedTuple):
    """Factors (bodies, 3), offsets (markers, 3) in their bodies, and the frames' last fit."""

    factors: Floats
    offsets: Floats
    fit: Tracking
    settled: bool


def calibrate(
    generic: Model, stretched: Callable[[Floats], Model], stature: float, seen: Evidence
) -> Calibration:
    """``stretched`` gives the model for (bodies, 3) factors, which all start at ``stature``."""
    trusted, settled = np.isfinite(seen.frames.values[..., 0]), False
    size = radius(seen.frames.values[trusted.sum(axis=1).argmax()])
    shape, offsets = np.zeros(3 * len(generic.bodies)), np.zeros((len(seen.weights), 3))
    beliefs = Beliefs(generic, seen.weights, seen.landmarks, seen.rooted, size, stature)
    for round_ in range(_MOST_ROUNDS + 1):
        factors = stature * np.exp(shape.reshape(-1, 3))
        model = _with_offsets(stretched(factors), list(seen.weights), offsets)
        fit = _poses(model, seen, trusted)
        if settled or round_ == _MOST_ROUNDS:
            break
        system = _normal_equations(fit, seen, trusted, offsets, size)
        step = beliefs.step(*system, np.append(shape, offsets))
        step *= _EASING ** max(round_ - _SORTING_ROUNDS, 0)
        reach = max(np.abs(step[: len(shape)]).max(), np.abs(step[len(shape) :]).max() / size)
        step *= min(1.0, _LONGEST_STEP / max(reach, 1e-300))
        shape, offsets = shape + step[: len(shape)], offsets + step[len(shape) :].reshape(-1, 3)
        settled = reach < _SETTLED and round_ > 1
        if round_ < _SORTING_ROUNDS:  # or one that is in and out by turns would never let it settle
            errors = np.linalg.norm(seen.frames.values - fit.fitted.values, axis=2)
            usual = np.fmax(median(errors), max(float(median(errors.ravel())), _LEAST_NOISE * size))
            trusted = errors < _OUTLYING * usual
    return Calibration(factors, offsets, fit, settled)


def _with_offsets(model: Model, names: list[str], offsets: Floats) -> Model:
    shifts = dict(zip(names, offsets, strict=True))
    markers = [
        replace(x, position=np.add(x.position, shifts.get(x.name, 0))) for x in model.markers
    ]
    return replace(model, markers=tuple(markers))


def _poses(model: Model, seen: Evidence, trusted: np.ndarray) -> Tracking:
    frames = seen.frames
    values = np.where(trusted[..., None], frames.values, np.nan)
    with accepting(*CODES):
        shown = Series(frames.times, frames.names, values, "m")
        return track(model, shown, marker_weights=seen.weights, **seen.tasks, free_heading=True)


def _normal_equations(
    fit: Tracking, seen: Evidence, trusted: np.ndarray, offsets: Floats, size: float
) -> tuple[Floats, Floats]:
    """The matrix and the right-hand side, of the shape and then the offsets, in units of noise."""
    model, free = fit.model, fit.model.reduced()
    rows = [model.marker_names.index(name) for name in fit.used]
    q = fit.motion.select(free.coordinate_names).values
    poses, shown = body_poses(free, q), trusted & np.isfinite(fit.errors.values)
    carriers = [model.body_names.index(str(model.markers[i].frame)) for i in rows]
    points = np.array([model.markers[i].position for i in rows]) - offsets
    given = np.array([*seen.weights.values()])
    roots = np.sqrt(shown * given / given.sum())[..., None]
    turns = poses[:, carriers, :3, :3]
    residuals = roots * np.nan_to_num(seen.frames.values - fit.fitted.values)
    by_shape = roots[..., None] * shape_jacobians(model, poses, carriers, points)
    by_pose = roots[..., None] * marker_jacobians(free, q)[:, rows]
    by_offset = roots[..., None] * turns

    frames, shapes = len(q), by_shape.shape[-1]
    flat_shape, flat_pose = by_shape.reshape(-1, shapes), by_pose.reshape(frames, 3 * len(rows), -1)
    mixed = (by_offset.swapaxes(2, 3) @ by_shape).sum(axis=0).reshape(-1, shapes)
    own = np.diag(np.repeat((roots[..., 0] ** 2).sum(axis=0), 3))
    matrix = np.block([[flat_shape.T @ flat_shape, mixed.T], [mixed, own]])
    local = np.einsum("fmij,fmi->fmj", turns, residuals)
    right = np.append(flat_shape.T @ residuals.ravel(), (roots * local).sum(axis=0))

    # What the poses can take up says nothing of the model.
    across = np.concatenate(
        [
            flat_pose.swapaxes(1, 2) @ by_shape.reshape(frames, -1, shapes),
            (by_offset.swapaxes(2, 3) @ by_pose).reshape(flat_pose.shape).swapaxes(1, 2),
        ],
        axis=2,
    )
    curvature = flat_pose.swapaxes(1, 2) @ flat_pose
    diagonal = np.einsum("fii->fi", curvature)
    diagonal += _stiffness(free, q, seen.tasks, size)
    whitening = np.linalg.inv(np.linalg.cholesky(curvature))
    taken = (whitening @ across).reshape(-1, len(right))
    matrix -= taken.T @ taken
    equations = 3 * np.count_nonzero(roots)
    noise = (residuals**2).sum() / max(equations - q.size, equations / 5)
    noise = max(noise, (_LEAST_NOISE * size) ** 2 / len(rows))
    worth = _independent_share(free, q, local)
    # The offsets' rows are the sums of each marker's errors, and how those change.
    extra = (
        max(min(_MEANS / frames, 1.0) - worth, 0.0) * matrix[:, shapes:] / (np.diag(own) + 1e-300)
    )
    return (
        (worth * matrix + extra @ matrix[shapes:]) / noise,
        (worth * right + extra @ right[shapes:]) / noise,
    )


def _stiffness(free: Model, q: Floats, tasks: dict[str, Any], size: float) -> Floats:
    """(frames, dofs): that of the coordinates' tasks and of the clamps that they rest on."""
    pulls = [tasks["coordinate_weights"].get(name, 0.0) for name in free.coordinate_names]
    moving = [each.dof is not None for each in free.coordinates]
    return np.asarray(pulls + size**2 * (1e3 * Limits.of(free).reached(q) + 1e-7))[:, moving]


def _independent_share(free: Model, q: Floats, residuals: Floats) -> float:
    """How much a frame counts. An error that comes back with the pose does not average out."""
    angles = q[:, [each.kind == "rotational" for each in free.coordinates]]
    points = np.hstack([np.cos(angles), np.sin(angles)])
    likeness = points @ points.T - np.diag(np.full(len(q), np.inf))
    repeated = np.vdot(residuals, residuals[likeness.argmax(axis=1)])
    share = np.clip(repeated / max(np.vdot(residuals, residuals), 1e-300), 0, 1)
    return float(1 / (1 - share + share * len(q) / _PATTERNS))
