"""Muscles over DDS: the dynamics node's services, and marker_ik's live activations."""

import math
import sys

import numpy as np
import pytest
from geometry_msgs.msg import Point, Vector3
from numpy.testing import assert_allclose
from rclpy.time import Time

from graph import ROOT
from limbwork import dynamics, load_model, musculature
from limbwork.kinematics import marker_positions
from limbwork_interfaces.msg import Load, Markers, MuscleActivations
from limbwork_interfaces.srv import MassMatrix, MuscleForces, MuscleGeometry, StaticOptimization

sys.path.append(str(ROOT / "src" / "limbwork" / "test" / "musculature"))

from muscled_arm import CURVED_COUPLER, MILLARD, arm_text

SERVICES = {
    "muscle_geometry": MuscleGeometry,
    "muscle_forces": MuscleForces,
    "static_optimization": StaticOptimization,
    "mass_matrix": MassMatrix,
}
Q, QD, QDD = np.array([[0.3, 0.9], [1.0, -2.0], [3.0, 4.0]])
STATE = {"name": ["elbow", "shoulder"], "position": [0.9, 0.3], "velocity": [-2.0, 1.0]}


@pytest.fixture
def arm_file(tmp_path):
    def write(*arguments, **options):
        (tmp_path / "arm.osim").write_text(arm_text(*arguments, **options))
        return tmp_path / "arm.osim"

    return write


def ask(probe, service, **fields):
    return probe.call(SERVICES[service], service, SERVICES[service].Request(**fields))


def test_the_services_give_what_the_library_gives_and_survive_bad_requests(launch, probe, arm_file):
    model = load_model(path := arm_file(MILLARD))
    launch("dynamics.launch.xml", model=path)
    probe.wait_for_nodes("/dynamics")
    for service, fields, words in [
        ("muscle_geometry", {"position": [math.nan, 0.0]}, "finite"),
        ("muscle_geometry", {"position": [0.0]}, "needs 2"),
        ("muscle_forces", {"muscles": ["flexr"], "activation": [1.0]}, "Did you mean 'flexor'"),
        ("muscle_forces", {"activation": [2.0] * 5}, "from 0 to 1"),
        ("muscle_forces", {"activation": [0.5]}, "needs 5"),
        ("static_optimization", {"exponent": 0.0}, "exponent"),
        ("static_optimization", {"reserves": math.nan}, "finite"),
        ("static_optimization", {"velocity": [1e200, 1e200]}, "not finite"),
    ]:
        answer = ask(probe, service, **STATE | fields)
        assert not answer.success and words in answer.message

    answer, arms = ask(probe, "muscle_geometry", **STATE), musculature.moment_arms(model, Q)
    assert tuple(answer.muscles) == model.muscle_names and list(answer.name) == STATE["name"]
    assert_allclose(answer.length, musculature.lengths(model, Q))
    assert_allclose(answer.speed, -arms @ QD)
    assert_allclose(answer.moment_arms, arms[:, ::-1].ravel())

    answer = ask(probe, "muscle_forces", **STATE, muscles=["long", "back"], activation=[1.0, 0.5])
    state = musculature.muscle_state(model, Q, QD, [0.05, 0.5, 0.05, 0.05, 1])
    assert_allclose(answer.force, state.tendon_force)
    assert_allclose(answer.fiber_length, state.fiber_length)
    assert_allclose(answer.effort, (state.tendon_force @ arms)[::-1])

    weight = Load(body="lower", force=Vector3(y=-20.0), point=Point(y=-0.3))
    answer = ask(probe, "static_optimization", **STATE, acceleration=[4.0, 3.0], loads=[weight])
    held = dynamics.Load("lower", (0, -20, 0), point=(0, -0.3, 0), point_frame="")
    tau = dynamics.inverse_dynamics(model, Q, QD, QDD, held)
    expected = musculature.static_optimization(model, Q, QD, tau)
    assert answer.success and not answer.message
    assert_allclose(answer.result.activation, expected.activations)
    assert_allclose(answer.result.muscle_effort, tau)

    answer = ask(probe, "static_optimization", **STATE, effort=[500.0, 0.0])
    assert not answer.success and "elbow (by up to" in answer.message
    assert answer.result.shortfall[1] > 400


def test_a_follower_left_behind_and_a_foreign_muscle_are_refused_alone(run_node, probe, arm_file):
    run_node("dynamics", model=arm_file("RigidTendonMuscle", constraints=CURVED_COUPLER))
    probe.wait_for_nodes("/dynamics")
    assert "`reduced`" in ask(probe, "muscle_geometry", name=["shoulder"], position=[0.0]).message
    assert "RigidTendonMuscle is not modelled" in ask(probe, "muscle_forces", **STATE).message
    assert ask(probe, "muscle_geometry", **STATE).success
    assert ask(probe, "mass_matrix", position=[0.0, 0.0]).success


def test_live_activations_make_the_moments_of_their_stamp(run_node, probe, arm_file):
    model = load_model(path := arm_file())
    run_node("marker_ik", model=path, activations=True, joint_map=["elbow=knee"], newest_only=False)
    probe.wait_for_nodes("/marker_ik")
    heard = probe.listen(MuscleActivations, "muscle_activations")
    markers = probe.talk(Markers, "markers")
    assert not probe.count_publishers("joint_efforts")

    def play(frames, qdd):
        for n in frames:
            t = (n - frames[0]) / 240
            places = marker_positions(model, Q + QD * t + qdd * t * t / 2).tolist()
            points = [Point(x=x, y=y, z=z) for x, y, z in places]
            message = Markers(names=model.marker_names, positions=points)
            message.header.stamp = Time(nanoseconds=round(1e9 * (100 + n / 240))).to_msg()
            markers.publish(message)
            probe.spin_for(0.004)
        probe.wait_until(lambda: heard and moment() > frames[-3] / 240 - 0.05)

    def moment():
        return Time.from_msg(heard[-1].header.stamp).nanoseconds / 1e9 - 100

    play(range(60), QDD)
    last, t = heard[-1], moment()
    q, qd = Q + QD * t + QDD * t * t / 2, QD + QDD * t
    tau = dynamics.inverse_dynamics(model, q, qd, QDD)
    assert list(last.joints) == ["shoulder", "knee"] and not any(last.shortfall)
    expected = musculature.static_optimization(model, q, qd, tau)
    assert_allclose(last.activation, expected.activations, atol=1e-4)
    assert "no ground reactions" in probe.values("/marker_ik")["activations"]

    play(range(480, 510), 100 * QDD)
    assert any(heard[-1].shortfall)
    probe.wait_until(lambda: "can't make the moment" in probe.diagnostics["/marker_ik"].message)


def test_activations_need_a_model_with_muscles(run_node, probe, arm_file):
    started = run_node("marker_ik", model=arm_file(muscles=()), activations=True)
    assert started.wait() == 2 and "needs a model with muscles" in started.log
