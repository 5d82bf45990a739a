"""Jumps, and the solution that has none."""

import itertools
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from seqik_kinematics import place

from limbwork import LimbworkWarning, Series
from limbwork.seqik import Chain, Joint, find_jumps, load_chains, solve, solve_markers

LEG = load_chains("fly")["LF"]
HINGE = Chain(("a", "b"), (Joint("bend", (0, 1, 0), 1, -np.pi, 0, -0.5),), (1.0,))


def wandering(seed, frames=200):
    """Keypoints that go everywhere, inside the limits or not."""
    steps = np.random.default_rng(seed).normal(0, 0.15, (frames, 7))
    return place(LEG, steps.cumsum(axis=0))


def test_a_fly_s_leg_never_bends_backwards():
    for leg in load_chains("fly").values():
        angles = solve(leg, wandering(0)).angles
        assert angles[:, 3].max() <= 0 <= angles[:, 5].min()


def test_a_fast_swing_is_no_jump_but_a_flip_between_limits_is():
    points = place(HINGE, np.c_[[-0.1, -1.3, -0.1, 0.0, 0.1, 1.5, 1.6, 1.5, 0.1]])
    with pytest.warns(LimbworkWarning, match=r"bend \(2\); --continuous") as caught:
        fit = solve_markers({"x": HINGE}, Series(np.arange(9), "ab", points))
    assert caught[0].message.values == {"counts": {"bend": 2}}
    assert np.flatnonzero(fit.quality["bend_jump"]).tolist() == [6, 7]


def test_it_is_the_cheapest_of_all_paths_between_the_limits():
    """Out of reach, only the limits are optima, and so every path can be tried."""
    for seed in range(10):
        points = place(HINGE, np.pi / 2 + np.random.default_rng(seed).uniform(-0.3, 0.3, (8, 1)))
        paths = (np.c_[list(each)] for each in itertools.product([-np.pi, 0], repeat=8))
        smooth = [path for path in paths if not find_jumps(HINGE, points, path).any()]
        best = min(smooth, key=lambda path: ((place(HINGE, path) - points) ** 2).sum())
        assert_allclose(solve(HINGE, points, continuous=True).angles, best, atol=1e-9)


def test_it_fits_nearly_as_well_as_a_search_of_every_path_on_a_grid():
    grid, costs = np.linspace(-np.pi, 0, 181), np.zeros(2)
    for seed in range(10):
        truth = np.random.default_rng(seed).normal(0, 0.3, (150, 1)).cumsum(axis=0)
        points = place(HINGE, truth)
        misses = ((points[:, None, 1] - place(HINGE, grid[:, None])[:, 1]) ** 2).sum(axis=2)
        total, steps = misses[0], np.abs(grid[:, None] - grid)
        for miss, turn in zip(misses[1:], np.abs(np.diff(truth[:, 0])), strict=True):
            allowed = steps <= np.clip(3 * turn, 0.5, np.pi / 2)
            total = miss + np.where(allowed, total, np.inf).min(axis=1)
        costs += (solve(HINGE, points, continuous=True).residuals ** 2).sum(), total.min()
    assert costs[0] < 1.1 * costs[1]


def test_the_first_frame_takes_the_solution_that_lasts():
    joints = Joint("roll", (0, 0, 1), 1, -1.0, 4.0), Joint("bend", (0, 1, 0), 1, initial=0.5)
    chain = Chain(("a", "b"), joints, (1.0,))
    angles = np.c_[np.linspace(np.pi, 0.5, 40), np.full(40, -1.0)]
    points = place(chain, angles)
    assert find_jumps(chain, points, solve(chain, points).angles).any()
    assert_allclose(solve(chain, points, continuous=True).angles, angles, atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_it_never_jumps_and_only_leaves_the_optimum_where_it_says(seed):
    points = wandering(seed)
    points[50:53, 2] = points[90, 0] = np.nan
    best, smooth = solve(LEG, points), solve(LEG, points, continuous=True)
    assert find_jumps(LEG, points, best.angles).any()
    assert not find_jumps(LEG, points, smooth.angles).any()
    assert (smooth.missing == best.missing).all()
    whole = ~smooth.missing.any(axis=1)
    assert_allclose(place(LEG, smooth.angles[whole]), smooth.positions[whole], atol=1e-9)
    for joint, angles in zip(LEG.joints, smooth.angles[whole].T, strict=True):
        assert joint.lower <= angles.min() and angles.max() <= joint.upper
    free = ~(smooth.restrained | smooth.undetermined).any(axis=1) & whole
    assert free.any()
    assert_allclose(smooth.residuals[free, 0], best.residuals[free, 0], atol=1e-6)


def test_it_gets_off_a_limit_when_the_limb_has_gone_round():
    chain = replace(HINGE, joints=(Joint("spin", (0, 1, 0), 1, -np.pi, np.pi),))
    points = place(chain, np.c_[np.r_[np.linspace(2, 4.5, 30), np.full(100, 4.5)]])
    solution = solve(chain, points, continuous=True)
    assert solution.restrained.any() and solution.residuals[40:].max() < 1e-9


def test_where_the_optimum_never_jumps_it_is_the_optimum():
    wave = np.sin(np.outer(np.arange(100) / 9, np.arange(1, 8) / 3))
    angles = [j.initial for j in LEG.joints[:6]] + [-0.8] + 0.5 * wave
    solution = solve(LEG, place(LEG, angles), continuous=True)
    assert_allclose(solution.angles, angles, atol=1e-9)
    assert not solution.restrained.any()


@pytest.mark.parametrize("frames", [0, 1, 3])
def test_a_recording_may_show_nothing(frames):
    solution = solve(LEG, np.full((frames, 5, 3), np.nan), continuous=True)
    assert solution.angles.shape == (frames, 7) and solution.missing.all()
