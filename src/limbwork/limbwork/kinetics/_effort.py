"""Static optimisation of a recorded trial, in which some loads may not be known."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import accepting
from limbwork.kinematics import body_jacobians
from limbwork.kinetics._loaded import LoadedMotion
from limbwork.model import Actuator
from limbwork.musculature import MuscleEffort, StaticOptimizer, moment_arms

Flags = NDArray[np.bool_]

_NO_EFFECT = 1e-9
_POSES_LOOKED_AT = 64


def muscle_effort(trial: LoadedMotion, **options: Any) -> MuscleEffort:
    """`limbwork.musculature.static_optimization` of a trial, with that function's options.

    A load that is not known makes NaN of the muscles and actuators whose share depends on it. The
    others, such as those of the other leg, are still found.
    """
    optimizer, unknown = StaticOptimizer(trial.model, **options), np.isnan(trial.tau)
    if unknown.all() or not unknown.any():
        return optimizer.solve(trial.q, trial.qd, trial.tau, trial.times)
    acts = _incidence(trial, optimizer.actuators)
    while (wider := unknown | unknown @ acts.T @ acts).sum() > unknown.sum():
        unknown = wider
    with accepting("muscles-too-weak", "reserves-used"):
        made = optimizer.solve(trial.q, trial.qd, np.where(unknown, 0.0, trial.tau)).muscle_tau
    # Ask there for what the muscles make anyway, so that no doubt is raised about it.
    optimizer.reset()
    effort = optimizer.solve(trial.q, trial.qd, np.where(unknown, made, trial.tau), trial.times)
    muscles, actuators = np.split(unknown @ acts.T, [len(trial.model.muscles)], axis=1)
    gaps = dict.fromkeys(("muscle_tau", "actuator_tau", "shortfall"), unknown)
    gaps |= dict.fromkeys(("activations", "forces"), muscles)
    gaps |= dict.fromkeys(("controls", "actuator_forces"), actuators)
    blanked: Any = {key: np.where(x, np.nan, getattr(effort, key)) for key, x in gaps.items()}
    return replace(effort, tau=trial.tau, **blanked)


def _incidence(trial: LoadedMotion, actuators: tuple[Actuator, ...]) -> Flags:
    """(muscles + actuators, dofs): which acts on which."""
    model, q = trial.model, trial.q[np.isfinite(trial.q).all(axis=1)]
    rows = list(np.abs(moment_arms(model, q)).max(axis=0) > _NO_EFFECT)
    moving = np.array([each.name for each in model.coordinates if each.dof is not None])
    for each in actuators:
        if each.body or each.other_body:
            ends = [each.body or "ground", each.other_body or "ground"]
            moved = body_jacobians(model, q[:: 1 + len(q) // _POSES_LOOKED_AT], ends)
            rows.append(moved[:, 0].any(axis=(0, 1)) ^ moved[:, 1].any(axis=(0, 1)))
        else:
            rows.append(moving == each.coordinate)
    return np.array(rows)
