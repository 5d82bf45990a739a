"""Each term of the objective against plain formulas and finite differences.

Python can't call compiled routines, so these checks run in a process that compiles nothing.
"""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

import numpy as np
import pytest
from tracking_samples import CURVE, arm, objective, random_tree, record

from limbwork.kinematics import marker_positions
from limbwork.model import Coupler
from limbwork.tracking import Tracker, track
from limbwork.tracking._layout import CURRENT
from limbwork.tracking._markers import observe
from limbwork.tracking._newton import _take_step
from limbwork.tracking._objective import TERMS, Term, differentiate, evaluate

NAMED = {term.cost.__name__: term for term in TERMS} | {"sum": Term(evaluate, differentiate)}


@pytest.fixture(scope="module")
def uncompiled():
    """Calls a function of this module under NUMBA_DISABLE_JIT."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("NUMBA_DISABLE_JIT", "1")
            pool.submit(int).result()
        yield lambda function, *arguments: pool.submit(function, *arguments).result()


def in_mid_descent(tracker, positions, moved):
    """The tracker's fit with every term in force, and ``moved`` as the steps so far."""
    fit = tracker._fit
    observe(fit, positions)
    fit.springs["target"], fit.variables["moved"] = tracker._targets[0], moved
    fit.memory.steadiness = fit.steadiness
    return fit


def costs(model, options, positions, q, moved):
    fit = in_mid_descent(Tracker(model, **options), positions, moved)
    return {name: term.cost(fit, fit.limbs[0], q) for name, term in NAMED.items()}


def test_each_cost_is_its_formula(uncompiled):
    model = arm(a={"locked": True, "default": 0.2}, couplers=(Coupler("c", "b", CURVE),))
    weights, q, moved = {"a": 2.0, "b": 7.0, "c": 3.0}, np.array([0.5, 0.8, -0.5]), [0.1, 0.2, -0.3]
    options = {
        "marker_weights": weights,
        "coordinate_weights": {"b": 0.02, "c": 5.0},
        "coordinate_targets": {"b": 0.3, "c": 0.1},
        "constraint_weight": 3.0,
        "steadiness": 0.04,
    }
    positions = marker_positions(model, [0.1, 0.4, 0.2]) + 0.01
    positions[1] = np.nan
    strain = (q[0] - 0.2) ** 2 + (CURVE(q[1]) - q[2]) ** 2
    expected = {
        "marker_cost": objective(model, q, positions, weights),
        "spring_cost": (3 * strain + 0.02 * (q[1] - 0.3) ** 2 + 5 * (q[2] - 0.1) ** 2) / 2,
        "steadiness_cost": 0.04 * np.sum(np.square(moved)) / 2,
    }
    expected["sum"] = sum(expected.values())
    assert uncompiled(costs, model, options, positions, q, moved) == pytest.approx(expected, 1e-12)


def along_random_steps(name, seed):
    """(steps, 2) the slope and curvature that a term gives, and the same by differences."""
    model, rng, term = random_tree(seed), np.random.default_rng(seed), NAMED[name]
    tasks = {coupler.dependent: 0.3 for coupler in model.couplers}
    soft = {"constraint_weight": 0.7} if seed % 2 else {}
    tracker = Tracker(model, coordinate_weights=tasks, steadiness=0.2, **soft)
    positions = rng.normal(0, 0.3, (len(model.markers), 3))
    positions[::7] = np.nan
    fit = in_mid_descent(tracker, positions, rng.normal(0, 0.3, len(tracker._fit.variables)))
    variables, q = fit.variables, rng.uniform(-1, 1, fit.poses[CURRENT].shape)

    def cost(limb, step):
        variables["step"], trial = step, q.copy()
        _take_step(fit, limb, q, trial)
        evaluate(fit, limb, trial)
        return term.cost(fit, limb, trial)

    given, differences, h = [], [], 1e-4
    for limb in [fit.limbs[0], fit.limbs[0], *fit.limbs, *fit.stems]:
        own, step = range(*limb.variables), np.zeros(len(variables))
        variables["step"], step[own] = 0.0, rng.uniform(-1, 1, len(own))
        evaluate(fit, fit.limbs[0], q)
        differentiate(fit, limb, q)
        variables["gradient"], fit.hessian[:] = 0.0, 0.0
        term.derivatives(fit, limb, q)
        hessian = np.zeros((len(variables), len(variables)))
        for k in own:
            i = k
            while i in own:
                hessian[k, i] = hessian[i, k] = fit.hessian[k, variables[i].depth]
                i = variables[i].parent
        given.append([variables["gradient"] @ step, step @ hessian @ step])
        before, here, after = (cost(limb, x * step) for x in (-h, 0.0, h))
        differences.append([(after - before) / (2 * h), (after - 2 * here + before) / h**2])
    return np.array(given), np.array(differences)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", NAMED)
def test_gradient_and_curvature_are_those_of_finite_differences(uncompiled, name, seed):
    given, differences = uncompiled(along_random_steps, name, seed)
    assert np.abs(given).max(axis=0).min() > 0.01
    np.testing.assert_allclose(given, differences, rtol=0, atol=1e-6)


def fit_of_a_noisy_arm():
    elbow = {"lower": 0.0, "upper": 2.5, "clamped": True}
    model = arm(b=elbow, couplers=(Coupler("c", "b", CURVE),))
    markers = record(model, np.linspace([0.3, 0.5, 0.3], [1.0, -0.2, 0.0], 12), noise=0.01)
    markers.values[3], markers.values[5, 2], markers.values[8] = np.nan, np.nan, -markers.values[8]
    options = {"coordinate_weights": {"a": 1e-3}, "constraint_weight": 0.1, "steadiness": 1e-4}
    result = track(model, markers, **options)
    flags = result.converged, result.spikes, result.empty, result.held
    return np.column_stack([result.motion.values, result.objective, *flags])


@pytest.mark.slow
def test_without_compiling_the_numbers_are_the_same(uncompiled):
    np.testing.assert_allclose(uncompiled(fit_of_a_noisy_arm), fit_of_a_noisy_arm(), atol=1e-12)
