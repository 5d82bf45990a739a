"""A `MechanismMap` of mixed sizes, against each mechanism's own methods."""

import dataclasses
import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from mechanism_limited import KINDS, anywhere, every_call, limited, loaded, within
from mechanism_samples import EXAMPLE, example, four_bar
from scipy.linalg import block_diag

from limbwork.ankle import LEFT_LEG, AnkleMap, as_mechanism
from limbwork.errors import LimbworkError
from limbwork.mechanism import MechanismMap, Status, clamp, load_mechanism

SPANS = slice(0, 1), slice(1, 2), slice(2, 4), slice(4, 7)
POSE = np.array([-0.2, 0.8, 0.1, -0.3, 0.4, 0.1, -0.15])
RATES, PUSH, OFF = np.random.default_rng(0).uniform(-1, 1, (3, 7)) * [[0.3], [2], [0.05]]
KP, KD = np.arange(10.0, 17.0), np.linspace(0.4, 1, 7)


def close(actual, expected, tolerance=1e-10):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)


def each(method, values):
    pairs = zip(example().values(), SPANS, strict=True)
    return [getattr(mechanism, method)(values[..., span]) for mechanism, span in pairs]


def joined(name):
    return np.concatenate([getattr(mechanism, name) for mechanism in example().values()])


def motors_at(pose):
    return np.concatenate(each("joint_to_motor", pose), -1)


def jacobian_at(pose):
    return block_diag(*each("jacobian", pose))


@pytest.fixture
def leg():
    """Measured at `POSE` and `RATES`."""
    made = MechanismMap(example().values())
    made.observe(motors_at(POSE), velocities=jacobian_at(POSE) @ RATES)
    return made


def test_measurements_and_commands_go_through_each_mechanism_s_jacobian(leg):
    assert leg.joints == tuple(joined("joints")) and leg.motors == tuple(joined("motors"))
    jacobian = jacobian_at(POSE)
    torques = np.linalg.solve(jacobian.T, PUSH)
    seen = leg.observe(motors_at(POSE), velocities=jacobian @ RATES, efforts=torques)
    close([seen.poses, seen.velocities, seen.efforts], [POSE, RATES, PUSH])
    sent = leg.command(POSE + OFF, 1.0, velocities=RATES, efforts=PUSH)
    close([sent.poses, sent.angles], [POSE + OFF, motors_at(POSE + OFF)])
    close([sent.velocities, sent.efforts], [jacobian_at(POSE + OFF) @ RATES, torques])
    assert seen.status.tolist() == sent.status.tolist() == [0, 0, 0, 0]
    close(leg.command_velocity(RATES).velocities, jacobian @ RATES)
    close(leg.command_effort(PUSH).efforts, torques)


def test_the_drives_loops_and_their_feed_forward_make_up_the_pd_law(leg):
    law = {"stiffness": KP, "damping": KD, "velocities": -RATES, "efforts": PUSH}
    jacobian = jacobian_at(POSE)
    torques = np.linalg.solve(jacobian.T, KP * OFF - 2 * KD * RATES + PUSH)
    close(leg.command_pd(POSE + OFF, 1.0, **law).efforts, torques)
    sent = leg.command_impedance(POSE + OFF, 1.0, **law)
    own = sent.stiffness * (sent.angles - motors_at(POSE))
    close(own + sent.damping * (sent.velocities - jacobian @ RATES) + sent.efforts, torques)
    inverse = np.linalg.inv(jacobian)
    close(sent.stiffness, np.diag(inverse.T @ np.diag(KP) @ inverse), 1e-8)


def test_speeds_and_torques_are_scaled_mechanism_by_mechanism(leg):
    big = np.array([1e4, 1, 1, 1, 1e4, 1e4, 1e4])
    for field, sent, bounds, free, flag in (
        ("efforts", leg.command_effort(PUSH * big), "max_torques", PUSH, Status.MOTOR_TORQUE),
        (
            "velocities",
            leg.command_velocity(RATES * big, horizon=0),
            "max_speeds",
            RATES,
            Status.MOTOR_SPEED,
        ),
    ):
        assert sent.status.tolist() == [flag, 0, 0, flag]
        values, jacobian = getattr(sent, field), jacobian_at(POSE)
        used = abs(values) / joined(bounds)
        assert used.max() <= 1 and min(used[0], used[4:].max()) > 1 - 1e-9
        back = jacobian.T @ values if field == "efforts" else np.linalg.solve(jacobian, values)
        close(back[1:4], free[1:4])
        close(np.ptp(back[4:] / free[4:]), 0, 1e-8)


def test_a_set_point_ramps_from_the_measured_pose_at_the_motors_speed(leg):
    goal, dt = joined("joint_ranges")[:, 1] + 1, 0.004
    angles = [motors_at(POSE), *(leg.command(goal, dt).angles for _ in range(60))]
    used = abs(np.diff(angles, axis=0)) / (dt * joined("max_speeds"))
    assert used.max() <= 1 + 1e-12 and all(used[0, span].max() > 0.999 for span in SPANS)
    legal = np.concatenate(
        [clamp(x, goal[s])[0] for x, s in zip(leg.mechanisms, SPANS, strict=True)]
    )
    close(angles[-1], motors_at(legal))
    leg.restart(where=1)
    assert leg.command(goal, dt).status.tolist()[:2] == [
        Status.BOX,
        Status.BOX | Status.MOTOR_SPEED,
    ]
    leg.reset(where=[False, False, False, True])
    assert leg.command(goal, dt).status[3] & Status.NOT_READY


def test_a_knee_that_is_found_outside_its_range_is_led_into_it():
    knee = example()["knee"]
    mapping, start = MechanismMap(knee), knee.joint_to_motor([0.0])
    close(mapping.observe(start).poses, [0.0])
    angles = [start, *(mapping.command([0.0], 0.001).angles for _ in range(10))]
    assert abs(np.diff(angles, axis=0)).max() <= 0.02 + 1e-12
    close(angles[-1], knee.joint_to_motor([0.1]))


def test_a_pd_target_stops_at_its_own_joint_s_range(leg):
    wanted = POSE.copy()
    wanted[[1, 5]] = -1.0, 2.0
    sent = leg.command_pd(wanted, 10.0, stiffness=1.0, damping=0.0)
    wanted[[1, 5]] = 0.1, 0.3
    close(sent.poses, wanted)
    assert sent.status.tolist() == [0, Status.BOX, 0, Status.BOX]


@pytest.mark.parametrize("motor", range(7))
@pytest.mark.parametrize("error", [np.nan, 2 * np.pi, -2 * np.pi, 1e300])
def test_a_bad_reading_damps_its_own_mechanism_alone(leg, motor, error):
    angles, speeds = motors_at(POSE), jacobian_at(POSE) @ RATES
    expected, damping = leg.command_effort(PUSH).efforts, np.arange(1.0, 8.0)
    angles[motor] += error
    hit = [span.start <= motor < span.stop for span in SPANS]
    assert leg.observe(angles, velocities=speeds).status.tolist() == [
        Status.NO_POSE * x for x in hit
    ]
    span = SPANS[hit.index(True)]
    expected[span] = -(damping * speeds)[span]
    close(leg.command_effort(PUSH, fallback_damping=damping).efforts, expected)
    sent = leg.command_impedance(POSE, 0.01, stiffness=KP, damping=KD, fallback_damping=damping)
    assert not sent.stiffness[span].any() and np.array_equal(sent.damping[span], damping[span])
    assert within(sent.angles, joined("motor_ranges"))


def test_a_crank_past_dead_centre_fits_no_pose():
    knee = limited("reach 1")
    angles = np.linspace(-np.pi, np.pi, 200)[:, None]
    seen = MechanismMap(knee).observe(angles)
    found = seen.status[:, 0] == 0
    assert 50 < found.sum() < 150
    close(knee.joint_to_motor(seen.poses[found]), angles[found])
    assert np.isnan(seen.poses[~found]).all()


@pytest.mark.parametrize("kind", KINDS)
def test_a_batch_is_measured_where_it_was_sent_and_no_velocity_leads_past_a_limit(kind):
    mechanism = limited(kind)
    mapping, wanted = MechanismMap(mechanism), anywhere(mechanism, 60)
    q = clamp(mechanism, wanted)[0]
    close(mapping.observe(mechanism.joint_to_motor(q)).poses, q, 1e-9)
    close(mapping.command(wanted, 10.0).poses, q)
    mapping.observe(mechanism.joint_to_motor(q := mechanism.home + 0.9 * (q - mechanism.home)))
    speeds = mapping.command_velocity(5 * (wanted[::-1] - mechanism.home), horizon=0.2).velocities
    ahead = q + 0.2 * mechanism.velocity_to_joint(q, speeds)
    close(clamp(mechanism, ahead)[0], ahead, 1e-9)


def test_no_sequence_of_calls_passes_a_limit():
    leg, random = MechanismMap(example().values()), np.random.default_rng(1)

    def wild(usual):
        odd = random.choice([np.nan, np.inf, 1e308, -1e30, 1e-320, 5.0], (2, 30, 7))
        return np.where(random.random(odd.shape) < 0.05, odd, usual)

    for _ in range(20):
        poses, rates = (
            POSE + random.uniform(-0.15, 0.15, (2, 30, 7)),
            random.normal(0, 9, (2, 30, 7)),
        )
        leg.observe(wild(motors_at(poses)), velocities=wild(rates))
        more = {"velocities": wild(rates), "efforts": wild(9 * rates)}
        law = {"stiffness": wild(500.0), "damping": wild(3.0), "fallback_damping": 5.0, **more}
        for sent in (
            leg.command(wild(rates), 0.01, **more),
            leg.command_velocity(wild(rates)),
            leg.command_effort(wild(9 * rates), fallback_damping=5.0),
            leg.command_pd(wild(rates), 0.01, **law),
            leg.command_impedance(wild(rates), 0.01, **law),
        ):
            assert sent.status.shape == (2, 30, 4)
            assert (abs(sent.velocities) <= joined("max_speeds")).all()
            assert (abs(sent.efforts) <= joined("max_torques")).all()
        assert within(sent.angles, joined("motor_ranges")).all()
        assert np.isfinite([sent.stiffness, sent.damping]).all()


def test_an_ankle_as_any_mechanism_gets_what_the_tuned_one_does():
    drive = {"max_speed": 4.0, "max_torque": 3.0}
    a = dataclasses.replace(LEFT_LEG.a, sign=-1, zero_offset=2.5, **drive)
    ankle = dataclasses.replace(LEFT_LEG, a=a, b=dataclasses.replace(LEFT_LEG.b, **drive))
    tuned, general = AnkleMap(ankle), MechanismMap(as_mechanism(ankle))
    near, goal, rates = np.random.default_rng(0).uniform(-0.2, 0.2, (3, 50, 1, 2))
    law, seen = {"stiffness": 200.0, "damping": 2.0, "velocities": rates}, 0
    for name, first, numbers, more in (
        ("observe", near + np.array([2.5, 0]), (), {"velocities": 9 * rates, "efforts": rates}),
        ("command", goal, (0.03,), {"velocities": rates, "efforts": 30 * rates}),
        ("command_velocity", 30 * rates, (), {"horizon": 0.01}),
        ("command_effort", 30 * rates, (), {}),
        ("command_pd", goal, (0.01,), law),
        ("command_impedance", goal, (0.01,), law),
    ):
        expected = getattr(tuned, name)(first, *numbers, **more)
        flat = {key: x[:, 0] if np.ndim(x) else x for key, x in more.items()}
        actual = getattr(general, name)(first[:, 0], *numbers, **flat)
        for field in ("poses", "angles", "velocities", "efforts"):
            close(getattr(actual, field), getattr(expected, field)[:, 0], 1e-9)
        assert np.array_equal(actual.status, expected.status)
        seen |= np.bitwise_or.reduce(actual.status, None)
    assert seen == Status.MOTOR_SPEED | Status.MOTOR_TORQUE


def test_a_motor_does_not_jump_a_turn_where_the_linkage_can_go_all_the_way_round():
    text = four_bar(crank=(0.45, 0.0), rocker=(0.3, -0.25), joint="")  # a drag link
    mapping = MechanismMap(loaded(text, joints="knee", motors="motor"))
    sent = mapping.command(np.linspace(-7, 7, 2000)[:, None])
    assert np.ptp(sent.poses) > 5 and abs(np.diff(sent.angles[:, 0])).max() < 0.05
    close(mapping.observe(sent.angles).poses, sent.poses)


def test_misuse_is_refused_by_name(leg):
    rolling = load_mechanism(
        EXAMPLE, joints="ankle_roll,ankle_pitch", motors="ankle_roll,ankle_motor"
    )
    for call, words in (
        (lambda: MechanismMap([]), "at least one"),
        (lambda: MechanismMap([example()["ankle"], rolling]), "ankle_roll belongs to both"),
        (lambda: leg.observe(np.zeros(6)), r"angles must have shape \(\.\.\., 7\)"),
        (lambda: leg.command(POSE), "give dt"),
        (
            lambda: leg.command_pd(POSE, 0.1, stiffness=[1, 2], damping=0),
            "stiffness must broadcast",
        ),
        (lambda: leg.command_effort(PUSH, fallback_damping=-KD), "fallback_damping must be"),
        (lambda: leg.restart(where=4), "where must index"),
    ):
        with pytest.raises(LimbworkError, match=words):
            call()


@pytest.mark.slow
@pytest.mark.parametrize("interpreted", ["0", "1"])
def test_a_map_goes_on_in_another_process_compiled_or_not(leg, interpreted):
    """There its kernels are loaded before any of the mechanisms' own."""
    code = "import pickle, sys; from mechanism_limited import every_call\n"
    code += "pickle.dump(every_call(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
    goal, environment = POSE + 9 * OFF, os.environ | {"NUMBA_DISABLE_JIT": interpreted}
    environment["PYTHONPATH"] = os.pathsep.join(sys.path)
    answer = subprocess.check_output(
        [sys.executable, "-c", code], input=pickle.dumps((leg, goal)), env=environment, timeout=300
    )
    close(pickle.loads(answer), every_call(leg, goal), 1e-9)
