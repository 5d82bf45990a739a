"""The bounded programme, held against its optimality conditions and against scipy."""

import numpy as np
import pytest
from scipy import optimize

from limbwork.musculature._qp import minimize


def solve(matrix, wanted, low, high, exponent=2.0, start=None):
    """One frame's x, what is missing, and the multipliers."""
    rows, count = matrix.shape
    start = np.zeros(rows) if start is None else start.copy()
    x, missing = np.empty((1, count)), np.empty((1, rows))
    effects = np.ascontiguousarray(matrix.T[None])
    minimize(effects, np.ones((1, count)), wanted[None], low, high, exponent, start, x, missing)
    return x[0], missing[0], start


def problem(seed, kind):
    """Sparse strong muscles, and a demand that some activations within the bounds meet."""
    rng = np.random.default_rng(seed)
    rows, count = rng.integers(2, 12), rng.integers(14, 50)
    matrix = rng.normal(size=(rows, count)) * (rng.random((rows, count)) < 0.4)
    matrix *= 10 ** rng.uniform(0, 2.5, count)
    low, high = rng.choice([0.0, 0.01, 0.05], count), np.ones(count)
    x = rng.uniform(low, high) ** 2 + low / 2
    if kind == "degenerate":
        matrix[-1], matrix[:, 1], matrix[:, 2] = 2 * matrix[0], matrix[:, 0], 0
        high[3] = low[3]
    if kind == "edge":  # the most that the muscles can give in one direction
        x = np.where(rng.normal(size=rows) @ matrix > 0, high, low)
    wanted = matrix @ np.clip(x, low, high)
    if kind in ("beyond", "reserves"):
        wanted += rng.normal(size=rows) * np.abs(matrix).sum(axis=1)
    if kind == "reserves":
        matrix = np.hstack([matrix, np.diag(10 ** rng.uniform(-2, 2, rows))])
        low, high = np.r_[low, np.full(rows, -np.inf)], np.r_[high, np.full(rows, np.inf)]
    return matrix, wanted, low, high


@pytest.mark.parametrize("exponent", [2.0, 1.5, 3.0])
@pytest.mark.parametrize("kind", ["plain", "degenerate", "edge", "reserves"])
def test_a_demand_within_reach_is_met_with_the_optimality_conditions(kind, exponent):
    for seed in range(60):
        matrix, wanted, low, high = problem(seed, kind)
        x, missing, multipliers = solve(matrix, wanted, low, high, exponent)
        assert not missing.any(), seed
        assert ((low <= x) & (x <= high)).all()
        np.testing.assert_allclose(matrix @ x, wanted, rtol=1e-8, atol=1e-6)
        pull = np.sign(x) * np.abs(x) ** (exponent - 1) - multipliers @ matrix
        rounding = 1e-9 * (1 + np.abs(multipliers) @ np.abs(matrix))
        assert (pull <= rounding)[x > low].all(), seed
        assert (pull >= -rounding)[x < high].all(), seed


@pytest.mark.parametrize("exponent", [2.0, 3.0])
def test_scipy_finds_the_same_optimum(exponent):
    for seed in range(8):
        matrix, wanted, low, high = problem(seed, "plain")
        peer = optimize.minimize(
            lambda x: (np.sum(x**exponent), exponent * x ** (exponent - 1)),
            (low + high) / 2,
            jac=True,
            method="SLSQP",
            bounds=optimize.Bounds(low, high),
            constraints=optimize.LinearConstraint(matrix / 100, wanted / 100, wanted / 100),
            options={"ftol": 1e-14, "maxiter": 1000},
        )
        np.testing.assert_allclose(solve(matrix, wanted, low, high, exponent)[0], peer.x, atol=1e-4)


@pytest.mark.parametrize("exponent", [2.0, 3.0])
def test_a_demand_beyond_reach_gets_the_nearest_and_the_rest_is_reported(exponent):
    short = 0
    for seed in range(100):
        matrix, wanted, low, high = problem(seed, "beyond")
        x, missing, _ = solve(matrix, wanted, low, high, exponent)
        np.testing.assert_allclose(matrix @ x + missing, wanted, atol=1e-5)
        peer = optimize.lsq_linear(matrix, wanted, (low, high), method="bvls", tol=1e-14)
        np.testing.assert_allclose(missing, -peer.fun, atol=1e-4, err_msg=str(seed))
        np.testing.assert_allclose(solve(matrix, matrix @ x, low, high, exponent)[0], x, atol=1e-4)
        short += missing.any()
    assert short > 50


def test_the_start_does_not_change_the_answer():
    for seed in range(60):
        matrix, *rest = problem(seed, "degenerate")
        start = np.random.default_rng(seed).normal(size=len(matrix)) * 10.0 ** (seed % 8 - 3)
        cold, warm = solve(matrix, *rest)[0], solve(matrix, *rest, start=start)[0]
        np.testing.assert_allclose(warm, cold, atol=1e-8)


def test_a_row_that_nothing_drives_is_missing_and_spoils_no_other():
    matrix = np.array([[3.0, 4.0], [1e-17, 0.0]])
    x, missing, _ = solve(matrix, np.array([2.5, 700.0]), np.zeros(2), np.ones(2))
    np.testing.assert_allclose(x, [0.3, 0.4], atol=1e-10)
    assert missing.tolist() == [0.0, 700.0]
