"""Every stage reaches the best fit inside its limits, checked by a search that shares no code."""

import math

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from seqik_kinematics import place

from limbwork.seqik import Chain, Joint, solve

X, Y, Z = np.eye(3)


def box(chain):
    return [(max(j.lower, -2 * math.pi), min(j.upper, 2 * math.pi)) for j in chain.joints]


def searched_residual(chain, target, steps=61):
    """The best of a dense grid over one stage's limits, polished."""
    lines = [np.linspace(*limits, steps) for limits in box(chain)]
    grid = np.stack(np.meshgrid(*lines), axis=-1).reshape(-1, len(lines))

    def miss(angles):
        return np.sum((place(chain, angles)[:, 1] - target) ** 2, axis=1)

    best = minimize(lambda a: miss(a)[0], grid[miss(grid).argmin()], bounds=box(chain), tol=1e-14)
    return math.sqrt(best.fun)


def random_direction(rng):
    return rng.normal(size=3) if rng.random() < 0.4 else rng.choice([X, Y, Z]) * rng.choice([-1, 1])


def random_joint(rng, name, stage, offset=False):
    kind = rng.integers(6)
    lower = rng.integers(-4, 2) * math.pi / 2 if kind < 2 else rng.uniform(-4, 2)
    width = rng.integers(5) * math.pi / 2 if kind < 2 else rng.uniform(0, 7)
    limits = (-math.inf, math.inf) if kind == 5 else (lower, lower + width)
    pivot = random_direction(rng) * rng.uniform(0.1, 1) * offset
    return Joint(name, random_direction(rng), stage, *limits, rng.uniform(-3, 3), pivot=pivot)


@pytest.mark.parametrize(("joints", "offset"), [(1, False), (1, True), (2, False), (2, True)])
@settings(max_examples=40)
@given(seed=st.integers(0, 2**32))
@pytest.mark.slow
def test_no_dense_search_finds_a_better_fit(joints, offset, seed):
    rng = np.random.default_rng(seed)
    chain = Chain(
        ("base", "tip"),
        [random_joint(rng, f"j{i}", 1, offset) for i in range(joints)],
        [rng.uniform(0.5, 3)],
        directions=[random_direction(rng)],
    )
    target = random_direction(rng)
    target *= chain.segment_lengths[0] * rng.uniform(0.3, 2) / np.linalg.norm(target)
    solution = solve(chain, [[np.zeros(3), target]])
    for joint, angle in zip(chain.joints, solution.angles[0], strict=True):
        assert joint.lower <= angle <= joint.upper
    np.testing.assert_allclose(solution.positions, place(chain, solution.angles), atol=1e-12)
    assert solution.residuals[0, 0] <= searched_residual(chain, target) + 1e-9


@pytest.mark.filterwarnings("ignore:the keypoints are far")
@pytest.mark.parametrize("offset", [False, True])
@settings(max_examples=150)
@given(seed=st.integers(0, 2**32))
@example(seed=461)  # the tip passes within a millionth of the first axis
def test_a_legal_pose_is_reached_exactly_even_on_limits_and_singularities(offset, seed):
    rng = np.random.default_rng(seed)
    joints = [random_joint(rng, name, 1, offset) for name in "ab"]
    chain = Chain(("base", "tip"), joints, [1.0], directions=[random_direction(rng)])
    lower, upper = np.transpose(box(chain))
    special = rng.integers(-4, 5, (40, 2)) * math.pi / 2 + 10 ** rng.uniform(-16, -2, (40, 2))
    angles = np.clip(np.vstack([special, rng.uniform(-7, 7, (40, 2))]), lower, upper)
    assert solve(chain, place(chain, angles)).residuals.max() < 1e-9


@pytest.mark.parametrize("offset", [False, True])
def test_a_smooth_motion_of_a_long_skew_chain_is_recovered(offset):
    rng = np.random.default_rng(3)
    start = rng.uniform(-1, 1, 7)
    joints = [
        Joint(
            f"j{i}", rng.normal(size=3), stage, initial=angle, pivot=rng.normal(size=3) * offset / 4
        )
        for i, (stage, angle) in enumerate(zip([1, 1, 2, 2, 4, 5, 5], start, strict=True))
    ]
    chain = Chain(tuple("abcdef"), joints, [1, 2, 0.5, 1, 3], directions=rng.normal(size=(5, 3)))
    angles = start + 0.1 * np.sin(np.outer(np.linspace(0, 3, 50), np.arange(1, 8)))
    keypoints = place(chain, angles) + rng.normal(size=(50, 1, 3))
    solution = solve(chain, keypoints)
    np.testing.assert_allclose(solution.angles, angles, atol=1e-9)
    np.testing.assert_allclose(solution.positions, keypoints, atol=1e-9)


def test_a_planar_arm_keeps_its_elbow_on_one_side():
    for bend in (0.05, -0.05):
        joints = [Joint("a", Y, 1), Joint("b", Y, 1, initial=bend, pivot=(0, 0, -0.6))]
        chain = Chain(("base", "tip"), joints, [1.0])
        angles = np.column_stack([np.linspace(0, 9, 80), np.linspace(1, 40, 80) * bend])
        np.testing.assert_allclose(solve(chain, place(chain, angles)).angles, angles, atol=1e-9)


def three_joint_arm(**elbow):
    joints = [
        Joint("swing", X, 1, -1, 1),
        Joint("lift", Y, 1, -2, 2),
        Joint("elbow", Y, 1, **{"lower": -2.5, "upper": 0, **elbow}, pivot=(0, 0, -0.5)),
        Joint("wrist", X, 2, -1, 1),
    ]
    return Chain(("base", "wrist", "hand"), joints, [0.002, 0.001])


def test_ikpy_solves_three_joints_from_a_straight_start_outside_the_limits():
    chain = three_joint_arm(initial=3.0)
    angles = np.array([[0, 0.5, -1, 0.2], [0.1, 0.4, -1.1, 0.3], [0.2, 0.3, -1.2, 0.4]])
    keypoints = place(chain, angles)
    keypoints[1, 1] = angles[1] = np.nan
    solution = solve(chain, keypoints)
    np.testing.assert_allclose(solution.angles, angles, atol=1e-5)
    assert not solution.undetermined.any()


def test_ikpy_leaves_a_locked_joint_alone_and_reports_limits():
    chain = three_joint_arm(lower=-1.0, upper=-1.0)
    solution = solve(chain, place(chain, [1.3, 0.5, -1.0, 0.0])[0])
    assert solution.angles[[0, 2]].tolist() == [1.0, -1.0]
    assert solution.at_limit[:3].tolist() == [True, False, True]


def test_ikpy_holds_the_twist_that_one_keypoint_cannot_show():
    joints = [Joint("a", X, 1), Joint("b", Y, 1), Joint("twist", Z, 1, initial=0.7)]
    chain = Chain(("base", "tip"), joints, [1.0])
    angles = np.column_stack([np.linspace(0, 7, 15), np.full(15, 0.4), np.full(15, 0.7)])
    solution = solve(chain, 1.1 * place(chain, angles))
    np.testing.assert_allclose(solution.angles, angles, atol=1e-3)
    assert (solution.undetermined == [False, False, True]).all()
