"""Residual reduction: the least change of masses and path that lets measured loads carry a model.

The aim is that of OpenSim's RRA (Delp et al. 2007), with the bounds of Hicks et al. (2015).
As in AddBiomechanics (Werling et al. 2023), the whole trial is solved at once, with no simulation.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from limbwork._core import CODES, Floats, accepting, up_direction
from limbwork.dynamics import Trajectory, differentiate_motion, gravity_forces, inverse_dynamics
from limbwork.errors import LimbworkError, option
from limbwork.kinematics import center_of_mass
from limbwork.kinetics._adjustment import Adjustment, Residual, judge, measure_changes
from limbwork.kinetics._balance import Balance, measured_frames
from limbwork.kinetics._corrections import Correction, Spline
from limbwork.kinetics._forces import JointForces
from limbwork.kinetics._plausible import model_size
from limbwork.kinetics._root import Root, floating_root
from limbwork.model import Model
from limbwork.series import Series

_FORCE_BOUND, _MOMENT_BOUND = 0.05, 0.01  # of the peak net force, and of that times the height
_AIM, _ENOUGH, _SETTLED, _STALLED = 0.9, 0.98, 0.05, 0.005  # of a bound
# Each costs as much as a residual at its bound; in heights of the centre of mass.
_PATH, _TRUNK = 0.004, 0.2
_OTHER_BODY = 3.0  # times the model's weight, or that part of it
_SMOOTH = 6.0  # Hz, above which a change of path costs more and more
_FEWEST_FRAMES, _MOST_STEPS, _NUDGE = 10, 30, 1e-3


def why_not_adjustable(forces: JointForces) -> str | None:
    """What a trial lacks for `reduce_residuals`, with the remedy."""
    if forces.residual_force is None:
        return (
            f"the model is fixed to the world, so it has no residual; see {option('floating_base')}"
        )
    if forces._sampled is None:
        return f"no measured loads act; give {option('load_data')} or {option('loads', 'FILE')}"
    known = measured_frames(forces)
    if known.sum() < _FEWEST_FRAMES or not forces._sampled[known, :, :3].any():
        return (
            f"fewer than {_FEWEST_FRAMES} frames have a load that is measured on every foot that "
            "stands; use a trial whose steps are on the plates"
        )
    return None


@np.errstate(all="ignore")
def reduce_residuals(
    forces: JointForces,
    *,
    trunk: str | None = None,
    keep_model: bool = False,
    markers: Series | None = None,
    repeat: Callable[[Model, Series], JointForces] | None = None,
) -> Adjustment:
    """Adjust the masses, the trunk's centre of mass and the path to the measured loads.

    It warns if a bound is not reached, and if that takes more than errors of measurement explain.

    Args:
        forces: From `joint_forces` of a filtered motion, with its loads filtered alike.
        trunk: The body whose centre of mass may shift; by default the heaviest.
        keep_model: Change the path alone.
        markers: Measured ones, in metres and in the motion's axes, to report their fit.
        repeat: Inverse dynamics of a model and a motion as you will run it, with no filter for
            the motion. The residuals that are reported and judged are then its own.
    """
    if problem := why_not_adjustable(forces):
        raise LimbworkError(problem)
    model, times = forces.trajectory.model, forces.trajectory.times
    root, up = floating_root(model), up_direction(model.gravity)
    assert root
    with accepting(*CODES):  # `joint_forces` has said all that
        balance = Balance(forces, root, up, trunk)
        heights, (push, share) = _heights(balance, up), _support(balance, root.slides)
        height = float(heights.mean())
        if not keep_model:
            balance.scale(share)
        bounds = _FORCE_BOUND * push, _MOMENT_BOUND * height * push
        scales = np.repeat(bounds, [len(root.slides), len(root.turns)])
        for _ in range(2):
            adjusted, q = _solve(balance, root, scales, height, keep_model)
            state = differentiate_motion(adjusted, times, q, None)
            motion = Trajectory(adjusted, times, *state, state[1]).series("q")
            if repeat:
                again = repeat(adjusted, motion)
                after = np.array([again.residual_force, again.residual_moment])
            else:
                left = np.where(balance.known[:, None], balance.residual(adjusted, q), np.nan)
                after = np.array(
                    [np.linalg.norm(x, axis=1) for x in np.hsplit(left, [len(root.slides)])]
                )
            # With the right mass, a step that seemed to lack its load may count as measured.
            if not (found := np.isfinite(after).all(axis=0) & ~balance.known).any():
                break
            balance.known |= found
    before = forces.residual_force, forces.residual_moment
    force, moment = map(Residual, np.array(before), after, bounds)
    changes = measure_changes(balance, root, adjusted, q, markers)
    result = Adjustment(adjusted, motion, force, moment, **changes)
    judge(result, float(heights.max()), share if keep_model else None)
    return result


def _heights(balance: Balance, up: Floats) -> Floats:
    """Of the centre of mass over the lowest sole. With no feet, half the model's size."""
    if not (footwork := balance.forces.footwork):
        return np.array([model_size(balance.model) / 2 or 1.0])
    known = replace(footwork, times=balance.times[balance.known], q=balance.q[balance.known])
    lowest = (known.soles @ up).min(axis=(1, 2))
    return np.asarray(np.abs(center_of_mass(known.model, known.q) @ up - lowest))


def _support(balance: Balance, slides: list[int]) -> tuple[float, float]:
    """The peak of the loads' sum in N, and how many times the model's mass they carry.

    That is taken from the mean upward force alone, as in RRA. Fitted with the rest, the mass would
    stray to mend the moments.
    """
    trial, known = balance.forces.trajectory, balance.known
    needed = inverse_dynamics(trial.model, trial.q, trial.qd, trial.qdd)[known][:, slides]
    measured = needed - trial.tau[known][:, slides]
    upwards = gravity_forces(trial.model, trial.q[known])[:, slides]
    share = float(np.vdot(measured, upwards) / np.vdot(needed, upwards)) if upwards.any() else 1.0
    if not 1 / _OTHER_BODY < share < _OTHER_BODY:
        mass = trial.model.total_mass
        raise LimbworkError(
            f"the loads carry {share * mass:.3g} kg, but the model has {mass:.4g}; check its mass, "
            "the loads' units, axes and sign, and that none is lacking"
        )
    return float(np.linalg.norm(measured, axis=1).max()), share


def _solve(
    balance: Balance, root: Root, scales: Floats, height: float, keep_model: bool
) -> tuple[Model, Floats]:
    """The model and q. The slopes stay those of the start, but every residual is exact."""

    def shifted(constants: Floats) -> Model:
        return balance.model if keep_model else balance.shifted(_TRUNK * height * constants)

    residual = balance.residual(balance.model, balance.q) / scales
    by_constant = np.zeros((*residual.shape, 0 if keep_model else 2))
    for i, nudge in enumerate(_NUDGE * np.eye(by_constant.shape[2])):
        nudged = balance.residual(shifted(nudge), balance.q) / scales
        by_constant[..., i] = (nudged - residual) / _NUDGE
    spline = Spline(balance.times)
    metric = balance.metric(height) / (_PATH * height) ** 2
    blocks = spline.blocks(metric, _SMOOTH)
    slopes = balance.slopes() / scales[:, None, None]
    parts = [0] * len(root.slides) + [1] * len(root.turns)
    correction = Correction(spline, slopes, by_constant, blocks, parts, _AIM)

    def excess(residual: Floats) -> float:
        return float(np.sum(np.maximum(correction.sizes(residual) - _ENOUGH, 0) ** 2))

    least, best = excess(residual), (balance.model, balance.q)
    for _ in range(_MOST_STEPS):
        change = correction.improve(residual)
        state = shifted(correction.constants), balance.moved(spline.at_frames(correction.knots))
        residual = balance.residual(*state) / scales
        if (over := excess(residual)) <= least:
            least, best = over, state
        astray = not over < 2 * least + len(scales)  # far from the start, the slopes mislead
        if astray or change < (_STALLED if over else _SETTLED):
            break
    return best
