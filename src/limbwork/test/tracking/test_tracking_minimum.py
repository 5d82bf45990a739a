"""The answer is a minimum of OpenSim's objective, on any tree."""

import math
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import minimize
from tracking_samples import CURVE, arm, objective, person, random_tree, ranges, record, sway

from limbwork import LimbworkError
from limbwork.kinematics import marker_jacobians, marker_positions
from limbwork.model import Coupler, Function, Marker
from limbwork.model._tree import rigid_pose
from limbwork.tracking import Tracker, track


def least(cost, start, bounds=None):
    options = {"ftol": 1e-16, "gtol": 1e-12}
    return minimize(cost, start, method="L-BFGS-B", jac="3-point", bounds=bounds, options=options)


@pytest.mark.parametrize("seed", range(12))
def test_the_first_pose_of_a_random_tree_is_found_exactly(seed):
    model = random_tree(seed)
    q = model.expand(
        np.random.default_rng(seed).uniform(-1.2, 1.2, len(model.reduced().coordinates))
    )
    positions = marker_positions(model, q)
    pose = Tracker(model).step(positions)
    assert pose.converged
    np.testing.assert_allclose(marker_positions(model, pose.q), positions, atol=1e-8)
    np.testing.assert_allclose(pose.fitted, positions, atol=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_with_large_errors_the_gradient_still_vanishes(seed):
    model, rng = random_tree(seed), np.random.default_rng(seed)
    reduced = model.reduced()
    q = rng.uniform(-1, 1, len(reduced.coordinates)) + np.cumsum(
        rng.normal(0, 0.03, (10, len(reduced.coordinates))), axis=0
    )
    markers, weights = record(reduced, q, noise=0.03), rng.uniform(0.1, 5, len(model.markers))
    named = dict(zip(model.marker_names, weights, strict=True))
    result = track(model, markers, marker_weights=named)
    found = result.motion.select(reduced.coordinate_names).values
    misses = (marker_positions(reduced, found) - markers.values) * weights[:, None] / weights.sum()
    gradient = np.einsum("fmx,fmxd->fd", misses, marker_jacobians(reduced, found))
    assert result.converged.all()
    assert np.abs(gradient).max() < 1e-10
    np.testing.assert_allclose(result.motion.values, model.expand(found), atol=1e-12)
    np.testing.assert_allclose(result.objective, objective(reduced, found, markers.values, named))
    assert (result.objective < objective(reduced, q, markers.values, named)).all()


def test_no_step_inside_the_clamps_lowers_the_objective():
    model = person()
    markers = record(model, 1.6 * sway(model, 12), noise=0.02)
    result = track(model, markers)
    low, high = ranges(model, math.inf)
    assert result.limit_shares
    assert ((low <= result.motion.values) & (result.motion.values <= high)).all()
    for n in (0, 5, 11):
        q, seen = result.motion.values[n], markers.values[n]
        best = least(lambda x, y=seen: objective(model, x, y), q, list(zip(low, high, strict=True)))
        assert best.fun > result.objective[n] * (1 - 1e-9)


def test_marker_weights_are_normalised_over_the_visible_and_coordinate_weights_are_not():
    model, weights = arm(), {"a": 2.0, "b": 7.0, "c": 3.0}
    seen = marker_positions(model, [0.3, 0.8, -0.5]) + 0.01
    seen[0] = np.nan
    pulled = {"coordinate_weights": {"b": 0.02, "c": 0.01}, "coordinate_targets": {"b": 0.2}}
    pose = Tracker(model, marker_weights=weights, **pulled).step(seen)

    def cost(q):
        return objective(model, q, seen, weights) + 0.01 * (q[1] - 0.2) ** 2 + 0.005 * q[2] ** 2

    np.testing.assert_allclose(pose.q, least(cost, [0.3, 0.8, -0.5]).x, atol=1e-6)
    assert pose.objective == pytest.approx(cost(pose.q))


def test_targets_may_change_from_frame_to_frame_and_nan_switches_one_off():
    model = arm()
    markers = record(model, np.tile([0.3, 0.8, -0.5], (3, 1)))
    options = {"coordinate_weights": {"c": 1e6}}
    result = track(model, markers, **options, coordinate_targets={"c": [0.1, np.nan, 0.4]})
    np.testing.assert_allclose(result.motion["c"], [0.1, -0.5, 0.4], atol=1e-6)
    pose = Tracker(model, **options).step(markers.values[0], targets={"c": 0.1})
    np.testing.assert_array_equal(pose.q, result.motion.values[0])


def test_a_task_on_a_coupled_coordinate_pulls_its_leader():
    model = arm(couplers=(Coupler("c", "b", CURVE),))
    seen = marker_positions(model, [0.3, 0.8, 0.1])
    pose = Tracker(model, coordinate_weights={"c": 0.05}, coordinate_targets={"c": -0.3}).step(seen)

    def cost(x):
        return objective(model, model.expand(x), seen) + 0.025 * (CURVE(x[1]) + 0.3) ** 2

    np.testing.assert_allclose(pose.q, model.expand(least(cost, [0.3, 0.3]).x), atol=1e-6)


@pytest.mark.parametrize("function", [CURVE, Function.linear(-0.5, 0.1)])
def test_the_clamp_of_a_coupled_coordinate_binds_its_leader(function):
    clamp = {"lower": -0.2, "upper": 0.2, "clamped": True}
    model = arm(c=clamp, couplers=(Coupler("c", "b", function),))
    result = track(model, record(model, model.expand([[0.3, 1.5], [0.3, -1.5]])))
    np.testing.assert_allclose(np.abs(result.motion["c"]), 0.2, atol=1e-12)
    assert result.limit_shares == {"c": 1.0}


@pytest.mark.parametrize("weight", [0.01, 20.0, 1e6])
def test_a_finite_constraint_weight_makes_couplers_and_locks_springs(weight):
    model = arm(a={"locked": True, "default": 0.2}, couplers=(Coupler("c", "b", CURVE),))
    seen = marker_positions(model, [0.5, 0.8, -0.5])
    pose = Tracker(model, constraint_weight=weight).step(seen)

    def cost(q):
        strain = (q[0] - 0.2) ** 2 + (CURVE(q[1]) - q[2]) ** 2
        return objective(model, q, seen) + weight / 2 * strain

    assert pose.converged
    assert pose.q[0] > 0.2
    assert pose.objective == pytest.approx(cost(pose.q))
    assert pose.objective <= least(cost, [0.2, 0.8, 0.5]).fun * (1 + 1e-9)
    with_task = Tracker(model, constraint_weight=weight, coordinate_weights={"a": 1.0})
    assert with_task.step(seen).q[0] == Tracker(model).step(seen).q[0] == 0.2


@pytest.mark.parametrize("clamped", [False, True])
def test_a_straight_limb_bends_for_a_target_along_itself(clamped):
    elbow = {"lower": 0.0, "upper": 3.0, "clamped": clamped}
    tracker = Tracker(arm(b=elbow, c={"locked": True}), marker_weights={"c": 1.0})
    for reach in (0.7, 1.0, 0.6):
        pose = tracker.step([[reach, 0, 0]])
        assert pose.converged
        assert pose.errors[0] == pytest.approx(max(reach - 0.9, 0), abs=1e-8)
        assert pose.q[1] >= -1e-4


def test_a_default_outside_the_clamp_is_brought_inside():
    model = arm(b={"default": -1.0, "lower": 0.2, "upper": 2.0, "clamped": True})
    seen = marker_positions(model, [0.4, 1.0, 0.3])
    np.testing.assert_allclose(Tracker(model).step(seen).q, [0.4, 1.0, 0.3], atol=1e-9)
    assert Tracker(model, marker_weights={"a": 1}).step(seen[:1]).q[1] == 0.2


@pytest.mark.parametrize("metres", [1e-3, 1e3])
def test_the_size_of_the_model_does_not_matter(metres):
    model = arm()
    link = rigid_pose(position=(0.3 * metres, 0, 0))
    model = replace(
        model,
        bodies=tuple(replace(b, mount=link) if b.parent else b for b in model.bodies),
        markers=tuple(replace(m, position=(0.3 * metres, 0, 0)) for m in model.markers),
    )
    q = [2.5, -2.0, 1.0]
    np.testing.assert_allclose(Tracker(model).step(marker_positions(model, q)).q, q, atol=1e-9)


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"marker_weights": {"A": 1}}, "Did you mean 'a'"),
        ({"marker_weights": {"a": -1}}, "from 0 up"),
        ({"marker_weights": {"a": math.nan}}, "from 0 up"),
        ({"marker_weights": {"a": 0}}, "no marker has a weight"),
        ({"coordinate_weights": {"d": 1}}, "unknown coordinate 'd'"),
        ({"coordinate_targets": {"a": 1}}, "coordinate with a weight"),
        ({"coordinate_weights": {"a": 1}, "coordinate_targets": {"a": [1, 2]}}, "one finite"),
        ({"constraint_weight": -1}, "constraint_weight"),
        ({"steadiness": "much"}, "steadiness"),
        ({"unclamp": ["z"]}, "coordinate to unclamp"),
    ],
)
def test_bad_options_are_named(options, complaint):
    with pytest.raises(LimbworkError, match=complaint):
        Tracker(arm(), **options)


def test_what_cannot_be_fitted_is_refused():
    with pytest.raises(LimbworkError, match=r"shape \(3, 3\)"):
        Tracker(arm()).step(np.zeros((2, 3)))
    with pytest.raises(LimbworkError, match="has no markers"):
        Tracker(replace(arm(), markers=()))
    with pytest.raises(LimbworkError, match="free to move"):
        Tracker(arm(**{name: {"locked": True} for name in "abc"}))
    with pytest.raises(LimbworkError, match="several markers"):
        Tracker(replace(arm(), markers=arm().markers * 2))
    apart = {"lower": 5.0, "upper": 6.0, "clamped": True}
    with pytest.raises(LimbworkError, match="no value keeps both"):
        Tracker(
            arm(
                b={**apart, "lower": 0.0, "upper": 1.0},
                c=apart,
                couplers=(Coupler("c", "b", CURVE),),
            )
        )


def test_markers_on_the_ground_alone_leave_everything_held():
    model = replace(arm(), markers=(Marker("floor", None, (1, 0, 0)),))
    pose = Tracker(model).step([[1.5, 0, 0]])
    assert pose.held.all()
    assert pose.errors[0] == 0.5
