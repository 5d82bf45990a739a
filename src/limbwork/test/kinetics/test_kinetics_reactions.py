"""Bodies' motion and joints' loads, against differences, inverse dynamics and a lever by hand."""

from dataclasses import replace

import model_samples
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from limbwork import LimbworkError, load_model
from limbwork.dynamics import Load, inverse_dynamics
from limbwork.kinematics import body_jacobians, body_poses, speeds_from_rates
from limbwork.kinetics import body_motion, joint_reactions, point_motion
from limbwork.model import (
    Actuator,
    Body,
    Coordinate,
    Model,
    Motion,
    Muscle,
    MusclePath,
    PathPoint,
)

pytestmark = pytest.mark.filterwarnings("ignore::limbwork.LimbworkWarning")

STEP = 1e-4


@pytest.fixture(params=model_samples.SAMPLES)
def model(request, tmp_path):
    (path := tmp_path / request.param).write_text(model_samples.SAMPLES[request.param])
    return load_model(path, floating_base=path.suffix == ".urdf")


def three_states(model):
    """Just before, at and just after one instant of a smooth motion."""
    start, rate, change = np.random.default_rng(0).uniform(-0.6, 0.6, (3, len(model.coordinates)))
    t = np.array([[-STEP], [0], [STEP]])
    q = model.default_q + start + rate * t + change * t * t / 2
    return q, *speeds_from_rates(model, q, rate + change * t, change)


def test_velocities_and_accelerations_are_the_rates_of_the_poses(model):
    whole = (
        replace(x, motions=tuple(replace(m, drops_coriolis=False) for m in x.motions))
        for x in model.bodies
    )
    model = replace(model, bodies=tuple(whole))
    motion = body_motion(model, *three_states(model))
    turn = Rotation.from_matrix(motion.rotation[2] @ motion.rotation[0].swapaxes(1, 2))
    assert_allclose(motion.angular_velocity[1], turn.as_rotvec() / (2 * STEP), atol=1e-6)
    for value, rate in (
        (motion.position, motion.velocity),
        (motion.velocity, motion.acceleration),
        (motion.angular_velocity, motion.angular_acceleration),
    ):
        assert_allclose(rate[1], (value[2] - value[0]) / (2 * STEP), atol=1e-6)


def test_a_point_is_placed_in_a_frame_and_its_rates_are_only_turned(model):
    state, first, last = three_states(model), model.body_names[0], model.body_names[-1]
    in_world = point_motion(model, *state, last, (0.1, 0.2, 0.3))
    assert_allclose(in_world[0], (body_poses(model, state[0], last) @ (0.1, 0.2, 0.3, 1))[:, :3])
    pose, seen = (
        body_poses(model, state[0], first),
        point_motion(model, *state, last, (0.1, 0.2, 0.3), frame=first),
    )
    for own, expected, shift in zip(seen, in_world, (pose[:, :3, 3], 0, 0), strict=True):
        assert_allclose((pose[:, :3, :3] @ own[..., None])[..., 0] + shift, expected, atol=1e-12)


def test_reactions_do_the_work_of_the_joint_forces(model):
    q, qd, qdd = (each[1] for each in three_states(model))
    first, last = model.body_names[0], model.body_names[-1]
    load = Load(
        last, (3, -2, 5), point=(0.1, 0, 0.2), torque=(1, 2, 0), frame=first, point_frame=""
    )
    found = joint_reactions(model, q, qd, qdd, load)
    tau = np.zeros(len(model.dof_names))
    for body, force, moment, point in zip(
        model.bodies, found.force, found.moment, found.point, strict=True
    ):
        for name, sign in ((body.name, 1), (body.parent or "ground", -1))[: 1 + bool(body.parent)]:
            lever = point - body_poses(model, q, name)[:3, 3]
            tau += (
                sign
                * np.r_[force, moment + np.cross(lever, force)]
                @ body_jacobians(model, q, name)
            )
    assert_allclose(tau, inverse_dynamics(model, q, qd, qdd, load), atol=1e-9)


@pytest.fixture
def levers():
    """Two level rods of 2 kg, each with a muscle straight up, 5 cm from its hinge."""
    mounts = {"a": np.eye(4), "b": np.eye(4) + np.eye(4, k=1) * (0, 0, 0, 1)}
    bodies = [
        Body(
            x,
            None,
            mount,
            (Motion("turn", (x,)),),
            joint=f"to_{x}",
            mass=2,
            center_of_mass=(0.2, 0, 0),
        )
        for x, mount in mounts.items()
    ]
    ends = {
        x: (PathPoint(None, (0.05, 0.3, mounts[x][2, 3])), PathPoint(x, (0.05, 0, 0)))
        for x in mounts
    }
    return Model(
        tuple(bodies),
        tuple(map(Coordinate, mounts)),
        gravity=np.array([0, -10.0, 0]),
        muscles=tuple(Muscle(x, "Thelen2003Muscle", MusclePath(ends[x])) for x in mounts),
        actuators=(
            Actuator("push", "PointActuator", body="a", point=(0.4, 0, 0), direction=(0, 1, 0)),
            Actuator("twist", "TorqueActuator", body="b", direction=(1, 0, 0)),
            Actuator("motor", coordinate="a"),
        ),
    )


def at_rest(model, *loads, **options):
    return joint_reactions(model, *np.zeros((3, 2)), loads, **options)


def test_a_muscle_that_holds_a_lever_presses_on_its_hinge(levers):
    net, held = at_rest(levers), at_rest(levers, forces=[80, 80])
    assert_allclose([*net.force[0], *net.moment[0]], [0, 20, 0, 0, 0, 4], atol=1e-12)
    assert_allclose([*held.force[0], *held.moment[0]], [0, -60, 0, 0, 0, 0], atol=1e-12)
    on_ground = at_rest(levers, forces=[80, 80], joints=["to_b"], on="parent")
    assert on_ground.names == ("to_b_on_ground_in_ground",)
    assert_allclose([*on_ground.force[0], *on_ground.point[0]], [0, 60, 0, 0, 0, 1], atol=1e-12)


def test_actuators_on_bodies_count_and_those_in_joints_do_not(levers):
    found = at_rest(levers, forces=[0, 0, 10, 3, 99])
    assert_allclose(found.force, [[0, 10, 0], [0, 20, 0]], atol=1e-12)
    assert_allclose(found.moment, [[0, 0, 0], [-3, 0, 4]], atol=1e-12)


def test_an_unknown_load_or_tension_spoils_only_the_joint_that_bears_it(levers):
    for found in at_rest(levers, Load("a", [np.nan] * 3)), at_rest(levers, forces=[np.nan, 80]):
        assert np.isnan(found.force[0]).all() and np.isfinite(found.force[1]).all()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"joints": ["to_c"]}, "unknown joint 'to_c'"),
        ({"on": "both"}, "Valid: child, parent"),
        ({"frame": ["a", "b", "a"]}, "3 entries for 2 joints"),
        ({"frame": "c"}, "unknown body or frame 'c'"),
        ({"forces": [1, 2, 3]}, "2 muscles"),
    ],
)
def test_wrong_arguments_are_errors(levers, options, words):
    with pytest.raises(LimbworkError, match=words):
        at_rest(levers, **options)
