"""The whole-trial objective and its solver, against plain dense mathematics."""

import numpy as np
import pytest
from scipy.optimize import minimize
from tracking_samples import arm, random_tree

from limbwork.kinematics import marker_positions
from limbwork.tracking import LaggedTracker, Tracker, _band, _lagged
from limbwork.tracking._misfit import Observed, expand
from limbwork.tracking._path import Path, Weights
from limbwork.tracking._polish import _MARGIN, polished
from limbwork.tracking._space import Space
from limbwork.tracking._whole_trial import _descend

FRAMES = 7


def problem(model, seed, noise=0.03, **options):
    """A path at uneven times with a gap, poses near its minimum, and weights for every term."""
    rng, tracker = np.random.default_rng(seed), Tracker(model, **options)
    space, count = Space.of(tracker), len(model.markers)
    shape = FRAMES, len(space.columns)
    start = space.poses(np.tile(model.default_q, (FRAMES, 1)))
    q = space.moved(start, 0.2 * rng.normal(size=shape).cumsum(axis=0))
    positions = marker_positions(model, expand(space.fit, q)[0])
    positions += rng.normal(0, noise, positions.shape)
    positions[2, 0] = np.nan
    times, shares = rng.uniform(0.5, 1.5, FRAMES).cumsum(), rng.uniform(0.5, 1, (FRAMES, count))
    seen = Observed(times, positions, shares / count, tracker._targets.repeat(FRAMES, axis=0))
    weights = Weights(rng.uniform(0.03, 0.2, count), *1e-3 * rng.uniform(1, 2, (4, *shape)))
    return Path(space, seen, 1.0), q, weights._replace(prior=weights.prior[:, :1])


@pytest.mark.parametrize("stiffness", [np.inf, 0.5])
@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_cost_for_every_kind_of_joint(seed, stiffness):
    path, q, weights = problem(random_tree(seed), seed, constraint_weight=stiffness)
    for way in np.random.default_rng(seed).normal(size=(4, FRAMES, len(path.space.columns))):
        ahead, back = (path.at(path.space.moved(q, x * way), weights) for x in (1e-6, -1e-6))
        slope = (ahead.cost.sum() - back.cost.sum()) / 2e-6
        assert np.vdot(path.at(q, weights).gradient, way) == pytest.approx(slope, rel=1e-5)


def test_the_band_is_the_hessian_where_the_markers_fit_exactly():
    path, q, weights = problem(arm(), 0, noise=0.0)
    weights = weights._replace(prior=0.0)
    steps = 1e-6 * np.eye(q.size).reshape(-1, *q.shape)
    rows = [path.at(q + x, weights).gradient - path.at(q - x, weights).gradient for x in steps]
    matrix = _band.as_matrix(path.band(path.at(q, weights), 0.0))
    np.testing.assert_allclose(matrix, np.reshape(rows, matrix.shape) / 2e-6, atol=1e-8)


def test_the_stiffening_is_what_the_exact_hessian_has_more_on_its_diagonal():
    path, q, weights = problem(arm(), 2, noise=0.1)
    weights = Weights(np.full(3, 1e3), 0.0, 0.0, 0.0, 0.0)
    steps = 1e-6 * np.eye(3)
    rows = [path.at(q + x, weights).gradient - path.at(q - x, weights).gradient for x in steps]
    own = path.at(q, weights).misfit
    more = np.einsum("kfk->fk", rows) / 2e-6 - np.einsum("fkk->fk", own.hessian)
    np.testing.assert_allclose(own.stiffening, more.clip(0), atol=1e-8)


@pytest.mark.parametrize("seed", range(3))
def test_the_banded_solve_and_variances_are_the_dense_ones(seed):
    path, q, weights = problem(random_tree(seed), seed)
    point = path.at(q, weights)
    band = path.band(point, 1e-4)
    inverse = np.linalg.inv(_band.as_matrix(band))
    assert _band.factorize(band)
    solved = _band.solve(band, point.gradient).ravel()
    np.testing.assert_allclose(solved, inverse @ point.gradient.ravel(), atol=1e-9)
    np.testing.assert_allclose(_band.inverse_diagonal(band).ravel(), np.diag(inverse), rtol=1e-8)


def test_the_descent_ends_where_scipy_ends_on_the_objective_written_out():
    model = arm(b={"lower": -0.1, "upper": 0.1, "clamped": True})
    path, q, weights = problem(model, 1)
    weights = weights._replace(wall=np.ones(3))
    times, positions, shares, _ = path.seen

    def objective(flat):
        q, steps = flat.reshape(-1, 3), np.diff(times)[:, None]
        squares = ((marker_positions(model, q) - positions) ** 2).sum(axis=2)
        speeds = np.diff(q, axis=0) / steps
        accelerations = 2 * np.diff(speeds, axis=0) / (steps[1:] + steps[:-1])
        distances = np.column_stack([1 - np.cos(q[:, 0]), q[:, 1] ** 2 / 2, 1 - np.cos(q[:, 2])])
        return (
            np.nansum(shares * weights.cutoffs**2 * np.arcsinh(squares / weights.cutoffs**2)) / 2
            + (weights.stiffness[:-2] * accelerations**2 * (steps[1:] + steps[:-1]) / 2).sum() / 2
            + (weights.drag[:-1] * speeds**2 * steps).sum() / 2
            + (weights.prior * distances).sum()
            + ((q[:, 1] - q[:, 1].clip(-0.1, 0.1)) ** 2).sum() / 2
        )

    ours = _descend(path, path.at(q, weights), weights, 1e-16)[0]
    assert ours.cost.sum() == pytest.approx(objective(ours.q.ravel()), rel=1e-12)
    theirs = minimize(lambda x: 1e3 * objective(x), q.ravel(), method="BFGS", tol=1e-9)
    np.testing.assert_allclose(ours.q.ravel(), theirs.x, atol=1e-4)


def test_a_stream_that_drops_its_past_ends_as_the_path_that_keeps_it(monkeypatch):
    model, rng, times = arm(), np.random.default_rng(0), np.arange(40) / 60
    q = 0.5 + 0.003 * np.sin(9 * times[:, None] + np.arange(3))  # so small as to be linear
    positions = marker_positions(model, q) + rng.normal(0, 3e-4, (40, 3, 3))
    weights = Weights(np.ones(3), *np.array([1e-7, 1e-6, 0.0, 1.0])[:, None] * np.ones(3))
    monkeypatch.setattr(_lagged._levels, "weigh", lambda *_: weights)
    stream = LaggedTracker(Tracker(model), lag=0.05)
    given = [each for frame in zip(times, positions, strict=True) for each in stream.step(*frame)]
    seen = Observed(times, positions, np.full((40, 3), 1 / 3), np.zeros((40, 0)))
    path = Path(Space.of(Tracker(model)), seen, 1 / 60)
    whole = _descend(path, path.at(q, weights), weights, 1e-20)[0].q
    assert given[-1][0] == times[-4] and len(stream._frames) < 6
    np.testing.assert_allclose(given[-1][1].q, whole[-4], atol=3e-6)


@pytest.mark.parametrize("ratio", [0.3, 1.0, 2.0])
def test_the_polish_has_the_gain_of_its_formula_at_uneven_times(ratio):
    times = np.random.default_rng(0).uniform(0.002, 0.004, 3000).cumsum()
    wave = np.sin(ratio * 20 * times)[:, None] * np.ones(3)
    q = polished(Space.of(Tracker(arm())), times, wave, np.full(3000, 20 / _MARGIN))
    np.testing.assert_allclose(q[500:-500], wave[500:-500] / (1 + ratio**6), atol=0.03)
