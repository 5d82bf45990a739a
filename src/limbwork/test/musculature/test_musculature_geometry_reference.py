"""Published models' paths beside OpenSim's, over each joint's range."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from wrapped_limb import Peer, poses, shortening

from limbwork import load_model
from limbwork.musculature import lengths, lengths_and_moment_arms, moment_arms

pytestmark = pytest.mark.slow

LEG = ("hip_flexion_r", "hip_adduction_r", "hip_rotation_r", "knee_angle_r", "ankle_angle_r")


def opened(reference, opensim, case):
    path = next((reference / "opensim" / case).glob("inputs/*.osim"))
    model = load_model(path)
    return model, Peer(opensim, path, model)


def sweep(model, name, count):
    """One coordinate of the reduced model through its range, and a small step along it."""
    reduced = model.reduced()
    column = reduced.coordinate_names.index(name)
    q, coordinate = np.tile(reduced.default_q, (count, 1)), reduced.coordinates[column]
    q[:, column] = np.linspace(coordinate.lower, coordinate.upper, count + 2)[1:-1]
    return q, np.eye(q.shape[1])[column]


def test_gait2354_agrees_to_rounding(reference, opensim):
    model, peer = opened(reference, opensim, "gait2354")
    q = model.expand(poses(model, 12))
    spans, arms = lengths_and_moment_arms(model, q)
    assert_allclose(spans, peer.lengths(q), atol=1e-9, rtol=0)
    assert_allclose(arms, peer.moment_arms(q), atol=1e-9, rtol=0)


@pytest.mark.parametrize(
    ("case", "name"),
    [
        *(("rajagopal_walk", x) for x in LEG),
        ("arm26", "r_shoulder_elev"),
        ("arm26", "r_elbow_flex"),
    ],
)
def test_wrapped_paths_agree_with_opensim(reference, opensim, case, name):
    model, peer = opened(reference, opensim, case)
    free, along = sweep(model, name, 12)
    q = model.expand(free)
    spans, arms = lengths_and_moment_arms(model, q)
    arms, theirs = arms[..., model.dof_names.index(name)], peer.lengths(q)
    # Where a path runs from one object straight to another, OpenSim's is not a path's length.
    single = spans == lengths(model, q, as_opensim=False)
    assert single.mean() > 0.9
    assert_allclose(spans[single], theirs[single], atol=1e-5, rtol=0)
    assert_allclose(spans, theirs, atol=1e-4, rtol=0)

    step = 1e-3 * along
    slopes = (
        peer.lengths(model.expand(free - step)) - peer.lengths(model.expand(free + step))
    ) / 2e-3
    assert_allclose(arms[single], slopes[single], atol=1e-4, rtol=0)
    straight = [not each.path.wraps for each in model.muscles]
    assert_allclose(arms[:, straight], peer.moment_arms(q, [name])[:, straight, 0], atol=1e-9)


@pytest.mark.parametrize("case", ["rajagopal_walk", "arm26"])
def test_moment_arms_are_exact_in_any_pose(reference, case):
    model = load_model(next((reference / "opensim" / case).glob("inputs/*.osim"))).reduced()
    q = poses(model, 40)
    slopes = shortening(lambda x: lengths(model, x, as_opensim=False), q)
    assert_allclose(moment_arms(model, q, as_opensim=False), slopes, atol=1e-6)


def test_opensims_gastrocnemius_contradicts_itself_and_its_own_points(reference, opensim):
    model, peer = opened(reference, opensim, "rajagopal_walk")
    free, along = sweep(model, "knee_angle_r", 15)
    q, m = (
        model.expand(free[0] + np.outer([0, -1e-3, 1e-3], along)),
        model.muscle_names.index("gaslat_r"),
    )
    arm = peer.moment_arms(q[0], ["knee_angle_r"])[m, 0]
    reported, before, after = peer.lengths(q)[:, m]
    assert arm - (before - after) / 2e-3 > 0.01
    peer.put(q[0])
    chain, state = peer.paths[m].getCurrentPath(peer.state), peer.state
    nodes = [chain.get(i) for i in range(chain.getSize())]
    used = [x.getLocationInGround(state).to_numpy() for x in nodes]
    final = [
        x.getParentFrame().findStationLocationInGround(state, x.getLocation(state)) for x in nodes
    ]
    straight = [
        np.linalg.norm(np.diff(x, axis=0)[::2], axis=1).sum()
        for x in (used, [x.to_numpy() for x in final])
    ]
    ours = lengths(model, q[0], as_opensim=False)[m]
    assert ours - reported > 0.005
    assert ours == pytest.approx(reported - straight[0] + straight[1], abs=1e-5)
