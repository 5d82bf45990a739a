"""Static optimisation on a small arm: what it makes, what it can't, and what it says."""

import warnings
from dataclasses import replace

import numpy as np
import pytest
from muscled_arm import CURVED_COUPLER, DE_GROOTE, MILLARD, THELEN, arm, arm_text, tags
from numpy.testing import assert_allclose

from limbwork import LimbworkError, LimbworkWarning, accepting, dynamics
from limbwork.formats import parse_model
from limbwork.model import Actuator
from limbwork.musculature import StaticOptimizer, moment_arms, muscle_state, static_optimization

pytestmark = pytest.mark.filterwarnings("error::limbwork.LimbworkWarning")

TIMES = np.arange(50) / 100


def swing(model):
    """q, qd and tau of a gentle motion."""
    phase = 5 * TIMES[:, None] + np.arange(len(model.dof_names))
    q, qd = model.default_q + 0.3 * np.sin(phase), 1.5 * np.cos(phase)
    return q, qd, dynamics.inverse_dynamics(model, q, qd, -7.5 * np.sin(phase))


@pytest.mark.parametrize("passive", [False, True])
@pytest.mark.parametrize("kind", [THELEN, MILLARD, DE_GROOTE])
def test_muscles_at_those_activations_make_the_moment(kind, passive):
    # Thelen's force-velocity curve changes with activation, so that one is held still.
    model = arm(kind, tags(fiber_damping=0, ignore_tendon_compliance="true") * (kind == MILLARD))
    q, qd, tau = swing(model)
    qd *= kind != THELEN
    effort = static_optimization(model, q, qd, tau, passive=passive, as_opensim=False)
    state = muscle_state(model, q, qd, effort.activations, rigid_tendon=True)
    forces = state.tendon_force if passive else state.active_fiber_force_along_tendon
    assert_allclose(effort.forces, forces, atol=1e-9)
    assert_allclose(np.einsum("nm,nmd->nd", forces, moment_arms(model, q)), tau, atol=1e-8)
    assert_allclose(effort.muscle_tau, tau, atol=1e-8)
    assert not effort.shortfall.any() and not effort.doubts and not effort.actuator_names


@pytest.mark.parametrize("exponent", [1.5, 2, 3, 6])
def test_synergists_share_as_their_moments_to_a_power(exponent):
    model = arm(locked="shoulder", muscles=("flexor", "long"))
    most = moment_arms(model, model.default_q)[:, 1] * [800, 500]
    effort = static_optimization(
        model, model.default_q, None, [1e3, 15], exponent=exponent, physiology=False
    )
    shares = most ** (1 / (exponent - 1))
    assert effort.dof_names == ("elbow",)
    assert_allclose(effort.activations, 15 * shares / (shares @ most))


@accepting("reserves-used")
def test_a_coupler_counts_as_in_the_reduced_model():
    model = arm(constraints=CURVED_COUPLER)
    reduced, motor = model.reduced(), Actuator("motor", optimal_force=9, coordinate="elbow")
    model = replace(model, actuators=(motor,))
    q, qd, tau = swing(reduced)
    step, qdd = 1e-4, dynamics.forward_dynamics(reduced, q, qd, tau)
    before, now, after = (model.expand(q + t * qd + t * t * qdd / 2) for t in (-step, 0, step))
    rates, changes = (after - before) / (2 * step), (after - 2 * now + before) / step**2
    full = static_optimization(
        model, now, rates, dynamics.inverse_dynamics(model, now, rates, changes)
    )
    expected = static_optimization(model.reduced(), q, qd, tau)
    assert_allclose(full.tau, tau, atol=1e-4)
    assert_allclose(full.activations, expected.activations, atol=1e-5)
    assert_allclose(
        full.actuator_tau[:, 0], full.actuator_forces[:, 0] * rates[:, 1] / rates[:, 0], 1e-5
    )


def test_a_moment_beyond_the_muscles_is_named_with_its_time_and_size():
    model, tau = arm(muscles=("flexor", "extensor")), np.tile([0.0, 5.0], (50, 1))
    tau[10:21, 1] = 200
    arms = moment_arms(model, model.default_q)[:, 1]
    lack = 200 - arms @ [800, 0.01 * 600]
    with pytest.warns(LimbworkWarning, match=r"elbow \(by up to .* N·m, from 0.1 to 0.2 s") as said:
        effort = static_optimization(
            model, model.default_q, None, tau, times=TIMES, physiology=False
        )
    assert [each.message.code for each in said] == [effort.doubts[0].code] == ["muscles-too-weak"]
    values = {"coordinates": ["elbow"], "largest": [pytest.approx(lack)], "times": [[[0.1, 0.2]]]}
    assert said[0].message.values == values
    assert_allclose(effort.shortfall, (tau == 200) * lack)
    assert_allclose(effort.activations[15], [1, 0.01])


def test_reserves_make_up_for_weak_muscles_and_say_so():
    model = arm()
    assert not static_optimization(model, *swing(model), reserves=1).doubts
    with pytest.warns(LimbworkWarning, match="elbow") as said:
        effort = static_optimization(model, model.default_q, None, [0, 200], reserves=1)
    assert [each.message.code for each in said] == ["reserves-used"]
    assert effort.actuator_names == ("shoulder_reserve", "elbow_reserve")
    assert_allclose(effort.muscle_tau + effort.actuator_forces, [0, 200], atol=1e-7)


def test_the_root_gets_residuals_that_leave_the_muscles_alone():
    fixed, free = arm(), parse_model(arm_text(), floating_base=True)
    q, qd, tau = swing(fixed)
    state = np.c_[np.tile(free.default_q[:7], (50, 1)), q], np.c_[np.zeros((50, 6)), qd]
    pushed = np.c_[np.full((50, 6), 700), tau]
    effort = static_optimization(free, *state, pushed)
    assert_allclose(effort.actuator_forces, pushed[:, :6])
    assert_allclose(effort.activations, static_optimization(fixed, q, qd, tau).activations, 1e-6)
    with pytest.warns(LimbworkWarning, match="root_vx"):
        assert (
            static_optimization(free, *state, pushed, residuals=False).shortfall[:, :6] == 700
        ).all()


@accepting("reserves-used")
@pytest.mark.parametrize("in_world", [False, True])
def test_point_and_torque_actuators_act_as_such_loads_do(in_world):
    axis, point, frame = np.array([0.6, 0, 0.8]), (0.1, -0.2, 0), "world" if in_world else "lower"
    common = {"body": "lower", "direction": axis, "direction_is_global": in_world}
    actuators = [
        Actuator("push", "PointActuator", 50, point=point, point_is_global=in_world, **common),
        Actuator("twist", "TorqueActuator", 9, -0.1, 0.1, other_body="upper", **common),
    ]
    model = arm()
    q, qd, tau = swing(model)
    effort = static_optimization(model, q, qd, tau, actuators=actuators)
    push, twist = effort.actuator_forces.T[:, :, None] * axis
    loads = [
        dynamics.Load("lower", push, point=point, torque=twist, frame=frame, point_frame=frame),
        dynamics.Load("upper", torque=-twist, frame=frame),
    ]
    eased = dynamics.gravity_forces(model, q) - dynamics.inverse_dynamics(
        model, q, 0 * q, 0 * q, loads
    )
    assert_allclose(effort.actuator_tau, eased, atol=1e-10)
    assert abs(eased).max() > 0.05 and abs(effort.controls[:, 1]).max() <= 0.1


def test_a_stream_gives_what_the_batch_gives_and_warns_once_for_each_spell():
    model = arm(MILLARD)
    q, qd, tau = swing(model)
    tau[[10, 11, 12, 30, 31], 1], q[20], tau[40, 0] = 500, np.nan, np.nan
    optimizer = StaticOptimizer(model)
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        frames = [optimizer.solve(*each) for each in zip(q, qd, tau, strict=True)]
        assert len(said) == 2
        batch = static_optimization(model, q, qd, tau)
    assert "in frames 10 to 12, 30 to 31" in str(batch.doubts[0])
    assert [n for n, each in enumerate(frames) if each.doubts] == [10, 11, 12, 30, 31]
    assert np.flatnonzero(np.isnan(batch.activations).any(axis=1)).tolist() == [20, 40]
    assert_allclose([each.activations for each in frames], batch.activations, atol=1e-9)


def test_an_actuator_that_is_not_modelled_is_named():
    with pytest.warns(LimbworkWarning, match=r"thruster \(BodyActuator\)"):
        StaticOptimizer(arm(forces='<BodyActuator name="thruster"/>'))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"exponent": 1}, "from 1.25 to 6"),
        ({"reserves": -1}, "optimal force"),
        ({"times": [0, 1]}, "2 times for 1 frames"),
        ({"actuators": [Actuator("motor", coordinate="elbo")]}, "Did you mean 'elbow'"),
    ],
)
def test_bad_options_are_refused(options, words):
    with pytest.raises(LimbworkError, match=words):
        static_optimization(arm(), [0, 0], None, [0, 0], **options)


def test_a_model_with_no_muscles_is_refused():
    with pytest.raises(LimbworkError, match="has no muscles"):
        StaticOptimizer(arm(muscles=()))
