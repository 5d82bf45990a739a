"""Paths over cylinders, spheres and ellipsoids."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import root
from wrapped_limb import Peer, limb, limb_text, moving, muscle, point, poses, shape, shortening

from limbwork.musculature import lengths, moment_arms

SIZES = {
    "WrapCylinder": {"radius": 0.04, "length": 0.12},
    "WrapSphere": {"radius": 0.045},
    "WrapEllipsoid": {"dimensions": [0.04, 0.055, 0.07]},
}
THIGH, SHANK = point("thigh", [0.03, -0.2, 0.03]), point("shank", [0.015, -0.12, -0.02])
HALF_WAY_ROUND = (np.pi - 2) * 0.07  # metres more than straight through the largest radius
CASES = [(kind, side, "hybrid") for kind in SIZES for side in ("all", "x", "-x", "y", "-y", "z")]
CASES += [("WrapEllipsoid", side, way) for side in ("all", "x") for way in ("midpoint", "axial")]


def at_knee(kind, quadrant="all", **more):
    place = {"translation": [0.003, -0.4, 0.004], "xyz_body_rotation": [0.2, -0.3, 0.4]}
    return shape(kind, quadrant=quadrant, **place, **SIZES[kind], **more)


def bending(count):
    q = np.zeros((count, 5))
    q[:, 3] = np.linspace(-2, 2, count)
    return q


@pytest.mark.parametrize(("kind", "quadrant", "method"), CASES)
def test_one_object_agrees_with_opensim(opensim, tmp_path, kind, quadrant, method):
    forces = muscle("m", THIGH, SHANK, wraps="w", method=method), muscle("bare", THIGH, SHANK)
    (path := tmp_path / "limb.osim").write_text(limb_text(*forces, thigh=at_knee(kind, quadrant)))
    model, q = limb(*forces, thigh=at_knee(kind, quadrant)), bending(41)
    peer, ours = Peer(opensim, path, model), lengths(model, q)
    assert (ours[:, 0] > ours[:, 1] + 1e-4).sum() > 5
    theirs, sound = peer.lengths(q), np.ones(len(q), bool)
    if kind == "WrapEllipsoid":  # sent far round it, OpenSim may give NaN, or measure the other arc
        assert (ours[:, 0] < ours[:, 1] + HALF_WAY_ROUND).all()
        sound = theirs[:, 0] < theirs[:, 1] + HALF_WAY_ROUND
        assert sound.mean() > 0.9
    assert_allclose(ours[sound], theirs[sound], atol=1e-5, rtol=0)

    steps = np.outer([5e-4, 2e-3], np.eye(5)[3])
    near, far = ((peer.lengths(q - x) - peer.lengths(q + x))[:, 0] / (2 * x[3]) for x in steps)
    sound &= abs(near - far) < 2e-5  # where its length has a slope
    assert sound.mean() > 0.75
    arms = moment_arms(model, q, coupled=False)[:, 0, 3]
    assert_allclose(arms[sound], near[sound], atol=1e-4, rtol=0)


@pytest.mark.parametrize(("kind", "quadrant", "method"), CASES)
def test_moment_arms_over_one_object_are_exact(kind, quadrant, method):
    ends = point("ground", [0.03, -0.1, 0.03]), moving("shank", [0.015, -0.12, -0.02])
    model = limb(muscle("m", *ends, wraps="w", method=method), thigh=at_knee(kind, quadrant))
    q = model.expand(poses(model, 30))
    expected = shortening(lambda x: lengths(model, x), q)
    assert_allclose(moment_arms(model, q, coupled=False), expected, atol=1e-7)


@pytest.mark.parametrize("second", SIZES)
@pytest.mark.parametrize("first", SIZES)
def test_moment_arms_from_one_object_to_another_are_exact(first, second):
    ends = THIGH, point("shank", [0.01, -0.35, -0.01])
    calf = shape(second, "v", [0.005, -0.17, 0], xyz_body_rotation=[0.1, 0.2, 0], **SIZES[second])
    forces = [muscle(x, *ends, wraps=x) for x in ("wv", "w", "v")]
    model, q = limb(*forces, thigh=at_knee(first), shank=calf), bending(60) * 0.3
    both, *alone = lengths(model, q, as_opensim=False).T
    assert (both > np.max(alone, axis=0) + 1e-4).sum() > 5
    expected = shortening(lambda x: lengths(model, x, as_opensim=False), q)
    assert_allclose(moment_arms(model, q, coupled=False, as_opensim=False), expected, atol=2e-6)


def test_a_path_over_two_cylinders_is_the_shortest_and_opensims_is_not(opensim, tmp_path):
    ends, radius = np.array([[0.01, -0.2, 0.03], [0.01, -0.75, -0.04]]), 0.04
    force = muscle("m", point("thigh", ends[0]), point("thigh", ends[1]), wraps="wv")
    centers = np.array([[0, -0.4, 0], [0.005, -0.55, 0]])
    shapes = "".join(
        shape("WrapCylinder", name, at, radius=radius, length=1, quadrant="x")
        for name, at in zip("wv", centers, strict=True)
    )
    (path := tmp_path / "limb.osim").write_text(limb_text(force, thigh=shapes))
    model, q = limb(force, thigh=shapes), np.zeros(5)

    def flat_length(angles):  # a string that is pinned to the circles at four places
        pins = centers[[0, 0, 1, 1], :2] + radius * np.c_[np.cos(angles), np.sin(angles)]
        chain = np.vstack([ends[0, :2], pins, ends[1, :2]])
        spans = np.diff(chain, axis=0)[::2]
        normals = np.c_[np.cos(angles), np.sin(angles)]
        slip = (spans[[0, 1, 1, 2]] * normals).sum(axis=1)  # 0 along a tangent
        return np.linalg.norm(spans, axis=1).sum() + radius * (angles @ [1, -1, 1, -1]), slip

    angles = root(lambda x: flat_length(x)[1], [0.2, 0, 0, -0.2], tol=1e-13).x
    shortest = np.hypot(flat_length(angles)[0], ends[1, 2] - ends[0, 2])
    assert lengths(model, q, as_opensim=False)[0] == pytest.approx(shortest, abs=1e-10)
    theirs = Peer(opensim, path, model).lengths(q)[0]
    assert abs(theirs - shortest) > 1e-3
    assert lengths(model, q)[0] == pytest.approx(theirs, abs=1e-5)


@pytest.mark.parametrize("kind", SIZES)
def test_a_way_through_the_very_centre_goes_round(kind):
    size = {"dimensions": [0.05] * 3} if kind == "WrapEllipsoid" else {"radius": 0.05}
    force = muscle("m", point("thigh", [0, 0.1, 0]), point("thigh", [0, -0.1, 0]), wraps="w")
    model = limb(force, thigh=shape(kind, **size))
    expected = 2 * np.sqrt(0.1**2 - 0.05**2) + 0.05 * np.pi / 3
    assert lengths(model, np.zeros(5))[0] == pytest.approx(expected, abs=2e-6)
    assert_allclose(moment_arms(model, np.zeros(5)), 0, atol=1e-14)


def test_a_range_or_a_switch_keeps_a_path_off_an_object():
    points = point("thigh", [0.05, 0, 0]), THIGH, SHANK
    spans = {"all": "-1 -1", "late": "2 3", "early": "1 2"}
    forces = [muscle(name, *points, wraps="w", range=x) for name, x in spans.items()]
    forces += [muscle("off", *points, wraps="v"), muscle("bare", *points)]
    shapes = at_knee("WrapSphere") + shape("WrapTorus", "v", active="false")
    whole, late, early, off, bare = lengths(limb(*forces, thigh=shapes), np.zeros(5))
    assert whole == late > early == off == bare


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("kind", ["WrapCylinder", "WrapSphere"])
def test_a_wrap_of_more_than_half_a_turn_has_the_length_of_its_string(kind, mirror):
    """OpenSim has such an arc negative on a sphere, and too long one way round a cylinder."""
    ends = [-0.05, 0.03 * mirror, 0], [-0.01, -0.052 * mirror, 0]
    force = muscle("m", *(point("thigh", x) for x in ends), wraps="w")
    model = limb(force, thigh=shape(kind, radius=0.05, quadrant="x"))
    far = np.linalg.norm(ends, axis=1)
    arc = 2 * np.pi - np.arccos(np.dot(*ends) / far.prod()) - np.arccos(0.05 / far).sum()
    assert arc > np.pi
    expected = np.sqrt(far**2 - 0.05**2).sum() + 0.05 * arc
    assert lengths(model, np.zeros(5))[0] == pytest.approx(expected, abs=1e-12)
