"""Paths of fixed, conditional and moving points, and how they are read."""

import dataclasses
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from wrapped_limb import (
    Peer,
    conditional,
    limb,
    limb_text,
    moving,
    muscle,
    point,
    poses,
    shape,
    shortening,
    tags,
)

from limbwork import LimbworkError, LimbworkWarning
from limbwork.formats import parse_model
from limbwork.formats.models import add_force_set
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.model import PassedOver
from limbwork.musculature import lengths, lengths_and_moment_arms, moment_arms, path_loads, speeds

PELVIS, THIGH = point("ground", [0.05, 0.04, 0.02]), point("thigh", [0.03, -0.2, 0.01])
SHANK = point("shank", [0.03, -0.08, 0])
MUSCLES = (
    muscle("long", PELVIS, SHANK),
    muscle("capped", THIGH, point("cap", [0.05, 0, 0]), point("cap", [0.05, -0.03, 0]), SHANK),
    muscle("hooked", THIGH, conditional("thigh", [0.05, -0.41, 0], [-2, -0.5]), SHANK),
    muscle("sliding", PELVIS, THIGH, moving("shank", [0.05, 0.01, 0])),
    muscle("led", THIGH, moving("shank", [0.04, 0, 0], "/jointset/cap_joint/glide")),
)
# OpenSim leaves out that the stretch between these last two points changes its length.
WITHIN = muscle("within", THIGH, moving("shank", [0.05, 0.01, 0]), SHANK)


@pytest.mark.parametrize("options", [{}, {"hip": "BallJoint"}, {"locked": "hip_y"}])
def test_straight_paths_agree_with_opensim(opensim, tmp_path, options):
    (path := tmp_path / "limb.osim").write_text(limb_text(*MUSCLES, **options))
    model = limb(*MUSCLES, **options)
    peer, q = Peer(opensim, path, model), model.expand(0.7 * poses(model, 20))
    ours = lengths_and_moment_arms(model, q)
    assert_allclose(ours[0], peer.lengths(q), atol=1e-12)
    assert_allclose(ours[1], peer.moment_arms(q), atol=1e-9)  # the follower's and the lock's too
    qd = np.array([0.3, 0.0, 1.1, -2.0, 0.7])
    assert_allclose(speeds(model, q[0], qd), peer.speeds(q[0], qd), atol=1e-12)


def test_moment_arms_are_how_fast_paths_shorten():
    model = limb(*MUSCLES, WITHIN)
    q = 1.2 * np.random.default_rng(0).uniform(-2, 2, (40, 5))  # moving points stop at ±2
    expected = shortening(lambda x: lengths(model, x), q)
    assert_allclose(moment_arms(model, q, coupled=False), expected, atol=1e-8)
    assert_allclose(
        speeds(model, q, q[::-1]), -np.einsum("fmd,fd->fm", expected, q[::-1]), atol=1e-7
    )


@pytest.mark.parametrize("locked", ["", "knee"])
def test_leaders_hold_the_whole_effect(locked):
    model = limb(*MUSCLES, WITHIN, locked=locked)
    reduced, q = model.reduced(), poses(model, 20)
    expected = shortening(lambda x: lengths(model, model.expand(x)), q)
    assert_allclose(lengths(reduced, q), lengths(model, model.expand(q)), atol=1e-14)
    assert_allclose(moment_arms(reduced, q), expected, atol=1e-8)
    assert_allclose(moment_arms(model, model.expand(q))[..., : q.shape[1]], expected, atol=1e-8)


@pytest.mark.parametrize("hip", ["GimbalJoint", "BallJoint"])
def test_loads_on_bodies_make_the_joint_moments(hip):
    over = muscle("over", THIGH, moving("shank", [0.02, -0.1, 0.03]), wraps="w")
    egg = shape("WrapEllipsoid", translation=[0, -0.4, 0], dimensions=[0.04, 0.05, 0.07])
    model = limb(*MUSCLES, WITHIN, over, thigh=egg, hip=hip)
    q = model.expand(poses(model, 30))
    tensions = np.random.default_rng(1).uniform(0, 500, (30, len(model.muscles)))
    wrenches, extra = path_loads(model, q, tensions)
    wrenches[..., 3:] -= np.cross(body_poses(model, q)[..., :3, 3], wrenches[..., :3])
    moments = np.einsum("fbk,fbkd->fd", wrenches, body_jacobians(model, q)) + extra
    expected = np.einsum("fm,fmd->fd", tensions, moment_arms(model, q, coupled=False))
    assert_allclose(moments, expected, atol=1e-9)
    assert np.abs(extra).max() > 1


def test_a_floating_model_carries_its_muscles_and_they_do_not_move_it():
    fixed, free = limb(*MUSCLES), parse_model(limb_text(*MUSCLES), floating_base=True)
    q = fixed.expand(poses(fixed, 1)[0])
    moved = np.r_[1, 2, 3, 0.1, -0.5, 0.3, 0.8, q]
    assert_allclose(lengths(free, moved), lengths(fixed, q), atol=1e-14)
    assert_allclose(
        moment_arms(free, moved), np.c_[np.zeros((5, 6)), moment_arms(fixed, q)], atol=1e-13
    )
    assert_allclose(path_loads(free, moved, np.ones(5))[0].sum(axis=0), 0, atol=1e-13)


def test_any_leading_axes_and_no_muscles():
    model, bare = limb(*MUSCLES), limb()
    q = model.expand(poses(model, 6)).reshape(2, 3, 5)
    assert_allclose(moment_arms(model, q)[1, 2], moment_arms(model, q[1, 2]), atol=0)
    assert [x.shape for x in path_loads(model, q, np.ones(5))] == [(2, 3, 3, 6), (2, 3, 5)]
    assert moment_arms(model, q[:0]).shape == (0, 3, 5, 5)
    assert (lengths(bare, q).shape, moment_arms(bare, q).shape) == ((2, 3, 0), (2, 3, 0, 5))
    with pytest.raises(LimbworkError, match="tensions"):
        path_loads(model, q, np.ones(4))


def test_a_missing_coordinate_is_missing_only_where_it_counts():
    hooked = muscle("hooked", PELVIS, conditional("thigh", [0.05, -0.1, 0], [0, 1]), THIGH)
    wrapped = muscle("wrapped", PELVIS, THIGH, wraps="w")
    model = limb(muscle("hip", PELVIS, THIGH), hooked, wrapped, shank=shape("WrapSphere", radius=1))
    spans, arms = lengths_and_moment_arms(model, [0, 0, 0, np.nan, 0])
    assert np.isnan(spans).tolist() == np.isnan(arms[:, :3]).any(axis=1).tolist() == [0, 1, 1]


def test_moment_arms_warn_of_constraints_that_they_leave_out():
    tied = PassedOver("PointConstraint", "tie", "constraint")
    with pytest.warns(LimbworkWarning, match="tie .*moment arms"):
        moment_arms(dataclasses.replace(limb(*MUSCLES), passed_over=(tied,)), np.zeros(5))


def test_parameters_are_those_stated_and_stay_frozen():
    more = tags(max_isometric_force=900, ignore_tendon_compliance="true", Af="steep")
    more += tags(ActiveForceLengthCurve=tags(minimum_value=0.05))
    off = muscle("off", THIGH, SHANK, more=tags(appliesForce="false"))
    model = pickle.loads(pickle.dumps(limb(off, muscle("on", THIGH, SHANK, more=more))))
    assert model.muscle_names == ("on",)
    expected = {"max_isometric_force": 900, "ignore_tendon_compliance": True, "Af": np.nan}
    expected["ActiveForceLengthCurve.minimum_value"] = 0.05
    assert dict(model.muscles[0].parameters) == pytest.approx(expected, nan_ok=True)
    with pytest.raises(TypeError):
        model.muscles[0].parameters["Af"] = 1


@pytest.mark.parametrize(
    ("force", "thigh", "complaint"),
    [
        (muscle("m", THIGH), "", "limb.osim.*two points"),
        (muscle("m", THIGH, point("shin")), "", "limb.osim.*'shin'"),
        (muscle("m", THIGH, point("shank", "0,1 0 0")), "", "limb.osim.*decimal points"),
        (muscle("m", THIGH, conditional("shank", [0, 0, 0], [0, 1], "kne")), "", "'kne'.*knee"),
        (muscle("m", THIGH, SHANK).replace("GeometryPath", "FunctionBasedPath"), "", "FunctionB"),
        (muscle("m", THIGH, SHANK, wraps="w"), "", "wrap object 'w'"),
        (muscle("m", THIGH, SHANK, wraps="w"), shape("WrapTorus"), "limb.osim.*WrapTorus 'w'"),
        (muscle("m", THIGH, SHANK, wraps="w"), shape("WrapSphere"), "no size"),
        (
            muscle("m", THIGH, SHANK, wraps="w"),
            shape("WrapSphere", radius=1, quadrant="up"),
            "'up'",
        ),
        (muscle("m", THIGH, SHANK, wraps="w", range="1 3"), shape("WrapSphere", radius=1), "past"),
    ],
    ids=range(10),
)
def test_a_path_that_cannot_be_followed_loads_and_is_refused_by_name(force, thigh, complaint):
    model = limb(force, thigh=thigh).reduced()
    with pytest.raises(LimbworkError, match=f"the path of 'm'.*{complaint}"):
        lengths(model, model.default_q)


def test_a_force_set_adds_the_forces_that_the_model_lacks(tmp_path):
    reserve = tags(coordinate="glide", optimal_force=3, min_control="-Inf", max_control=2)
    push = tags(body="thigh", point=[0, 1, 0], direction=[0, 2, 0], force_is_global="true")
    forces = f"""<CoordinateActuator name="reserve">{reserve}</CoordinateActuator>
    <PointActuator name="push">{push}</PointActuator>{muscle("added", THIGH, SHANK)}
    <TorqueActuator name="twist">{tags(bodyA="thigh", bodyB="ground")}</TorqueActuator>
    <CoordinateActuator name="lost">{tags(coordinate="ankle")}</CoordinateActuator>"""
    text = (
        f'<OpenSimDocument Version="40000">{tags(ForceSet=tags(objects=forces))}</OpenSimDocument>'
    )
    (path := tmp_path / "set.xml").write_text(text)
    model, own = add_force_set(limb(MUSCLES[0]), path), limb(MUSCLES[0], forces)
    assert model.passed_over == own.passed_over
    assert_allclose(lengths(model, np.ones(5)), lengths(own, np.ones(5)), atol=0)
    first, second, third, lost = model.actuators
    assert (first.optimal_force, first.min_control, first.max_control) == (3, -np.inf, 2)
    assert (*second.direction, second.direction_is_global, second.point_is_global) == (
        0,
        1,
        0,
        1,
        0,
    )
    assert (third.body, third.other_body, third.direction_is_global) == ("thigh", None, True)
    assert "set.xml" in lost.problem and "'ankle'" in lost.problem
    folded = model.reduced().actuators[0]
    assert (folded.coordinate, folded.function(1.0)) == ("knee", pytest.approx(0.7))
    with pytest.warns(LimbworkWarning, match="already has reserve, push, added"):
        assert add_force_set(model, path).passed_over == model.passed_over
    path.write_text("<MarkerSet/>")
    with pytest.raises(LimbworkError, match="no <ForceSet>"):
        add_force_set(model, path)
