"""The supervisor on a made-up clock: what is sent, and that it stops."""

import math

import numpy as np
import pytest
from ankle_legs import with_motors
from hypothesis import given, settings
from hypothesis import strategies as st

from limbwork.ankle import LEFT_LEG, MODES, RIGHT_LEG, TICK, AnkleMap, Supervisor, jacobian

NAN, BOTH = math.nan, [(0, (0, 1)), (1, (2, 3))]
COMMAND_TIMEOUT, STATE_TIMEOUT, FALLBACK, MAX_SPEED, MAX_TORQUE = 0.1, 0.05, 0.5, 4.0, 30.0
ANGLES, SPEEDS = [0.2, -0.1, 0.3, 0.25], [1.0, -2.0, 0.5, 0.25]
GOAL, PUSH = [0.1, 0.2, -0.3, 0.05], [0.3, -0.2, 0.1, 0.4]
POSES = AnkleMap([LEFT_LEG, RIGHT_LEG]).observe(np.reshape(ANGLES, (2, 2))).poses.ravel()
J = np.zeros((4, 4))
J[:2, :2], J[2:, 2:] = jacobian(LEFT_LEG, *POSES[:2]), jacobian(RIGHT_LEG, *POSES[2:])
DAMPED, ZERO = -FALLBACK * np.array(SPEEDS), np.zeros(4)
PD_LAW = [20, 5] * 2 * (GOAL - POSES) + [1, 0.5] * 2 * (PUSH - np.linalg.solve(J, SPEEDS)) + PUSH

# For each mode: a field that drives, its value for the command, and its value for none.
EXPECTED = {
    "position": (2, np.linalg.solve(J.T, PUSH), ZERO),
    "velocity": (1, J @ PUSH, ZERO),
    "effort": (2, np.linalg.solve(J.T, PUSH), DAMPED),
    "pd": (2, np.linalg.solve(J.T, PD_LAW), DAMPED),
}


def supervise(mode, **limits):
    """A supervisor of both example legs, and the list of its faults."""
    faults = []
    supervisor = Supervisor(
        AnkleMap(with_motors(leg, **limits) for leg in (LEFT_LEG, RIGHT_LEG)),
        mode,
        command_timeout=COMMAND_TIMEOUT,
        state_timeout=STATE_TIMEOUT,
        fallback_damping=FALLBACK,
        gains=[[20, 5], [1, 0.5]],
        report=lambda *fault: faults.append(fault),
    )
    return supervisor, faults


def close(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("mode", MODES)
def test_a_command_drives_until_its_timeout_and_no_longer(mode):
    (supervisor, faults), (field, driven, idle) = supervise(mode), EXPECTED[mode]
    supervisor.command(0.0, [GOAL, PUSH, PUSH], BOTH)
    for now, expected in ((0.0, driven), (0.099, driven), (0.101, idle)):
        supervisor.measure(now, [ANGLES, SPEEDS], BOTH)
        assert supervisor.watch(now) == (expected is idle)
        close(supervisor.step(now)[0][field], expected)
    assert faults == [("stale", 0), ("stale", 1)]


@pytest.mark.parametrize("mode", MODES)
def test_a_lost_measurement_costs_only_its_own_leg(mode):
    (supervisor, faults), (field, driven, idle) = supervise(mode), EXPECTED[mode]
    supervisor.command(0.0, [GOAL, PUSH, PUSH], BOTH)
    supervisor.measure(0.0, [[-2.0, 2.0, *ANGLES[2:]], SPEEDS], BOTH)
    close(supervisor.step(0.0)[0][field], [*idle[:2], *driven[2:]])
    assert faults[-1] == ("misfit", 0)
    supervisor.measure(0.051, [ANGLES, SPEEDS], BOTH[:1])
    assert supervisor.watch(0.051)
    supervisor.command(0.051, [GOAL, PUSH, PUSH], BOTH)
    close(supervisor.step(0.051)[0][field], [*driven[:2], 0, 0])
    assert faults[-1] == ("unmeasured", 1)


def test_nothing_is_sent_until_every_leg_is_known():
    supervisor, faults = supervise("position")
    supervisor.command(0.0, [[*GOAL[:3], NAN], None, None], BOTH)
    assert supervisor.step(0.0) is None and faults == [("refused", 1)]
    assert not supervisor.measure(0.0, [ANGLES, None], BOTH[1:])
    positions, velocities, efforts = supervisor.step(0.0)[0]
    close(positions[2:], ANGLES[2:])
    assert velocities == efforts == [] and supervisor.stop() == 0


def test_a_commands_own_gains_replace_the_defaults_unless_they_are_bad():
    supervisor, faults = supervise("pd")
    supervisor.measure(0.0, [ANGLES, SPEEDS], BOTH)
    supervisor.command(0.0, [GOAL, None, [NAN] * 4, [7, 3, 7, -3], [0] * 4], BOTH)
    left = np.linalg.solve(J[:2, :2].T, [7, 3] * (GOAL - POSES)[:2])
    close(supervisor.step(0.0)[0][2], [*left, *DAMPED[2:]])
    assert faults == [("refused", 1)]


def test_another_joints_torque_is_zeroed_then_repeated_then_dropped():
    supervisor, faults = supervise("position")
    supervisor.command(0.0, [[*GOAL, 7], None, [NAN] * 4 + [9]], BOTH, [("knee", 4)])
    columns, others = supervisor.step(0.0)
    assert (others, columns[0][4], columns[2]) == (["knee"], 7, [0, 0, 0, 0, 9])
    times = 0.101 + TICK * np.arange(30)
    repeats = [supervisor.step(now)[0][2] for now in times if supervisor.watch(now)]
    assert len(repeats) >= 10 and all(each == [0] * 5 for each in repeats)
    assert faults == [("other stale", "knee")]
    assert supervisor.step(times[-1])[1] == []


def held_by_drives(command):
    """(3, 4) what the motors go on doing until the next message."""
    return np.array([each[:4] or [0.0] * 4 for each in command[0]])


def column(size):
    """Mostly what a driver or a controller sends, and at times what it should not."""
    good = st.floats(-size, size)
    values = st.one_of(good, good, good, st.sampled_from([NAN, math.inf, -1e308, 3.0]))
    return st.one_of(*(st.lists(x, min_size=5, max_size=5) for x in (good, values)), st.none())


LEGS = st.sampled_from([BOTH, BOTH, BOTH[:1], BOTH[1:], [(0, None), BOTH[1]]])
COMMANDS = st.tuples(st.tuples(column(1), column(3), column(50)), LEGS, st.booleans())
STATES = st.tuples(st.tuples(column(0.4), column(3)), LEGS)
GAPS = st.sampled_from([0.0, 0.001, TICK, TICK, 0.03, 0.06, 0.11, 5.0])
EVENTS = st.lists(st.tuples(GAPS, st.none() | COMMANDS, st.none() | STATES), max_size=25)


@pytest.mark.parametrize("mode", MODES)
@settings(max_examples=60)
@given(events=EVENTS)
def test_no_sequence_of_commands_gaps_and_faults_moves_a_motor_on_stale_data(mode, events):
    supervisor, _ = supervise(mode, max_speed=MAX_SPEED, max_torque=MAX_TORQUE)
    supervisor.measure(0.0, [ANGLES, SPEEDS], BOTH)
    last, now, knee_at = np.array(ANGLES), 0.0, -math.inf
    commanded_at, measured_at, speeds = np.full(2, -math.inf), np.zeros(2), np.array(SPEEDS)
    held = held_by_drives(supervisor.step(0.0))
    for gap, command, state in events:
        now, due = now + gap, False
        if command:
            supervisor.command(now, *command[:2], [("knee", 4)] * command[2])
            commanded_at[[leg for leg, _ in command[1]]], due = now, True
            knee_at = now if command[2] else knee_at
        if state:
            due |= supervisor.measure(now, *state)
            for leg, places in state[1]:
                measured_at[leg] = now
                given = state[0][1] if places else None
                speeds[2 * leg : 2 * leg + 2] = given[2 * leg : 2 * leg + 2] if given else NAN
        if (supervisor.watch(now) | due) and (sent := supervisor.step(now)):
            columns, others = sent
            assert all(len(each) in (0, 4 + len(others)) for each in columns)
            assert all(np.isfinite(each).all() for each in columns)
            held = held_by_drives(sent)
            if others and now - knee_at > COMMAND_TIMEOUT:
                assert not any([*columns[1][4:], *columns[2][4:]])
            if mode == "position":
                assert abs(held[0] - last).max() <= MAX_SPEED * 4 * TICK + 1e-12
                last = held[0]
        assert abs(held[1]).max() <= MAX_SPEED and abs(held[2]).max() <= MAX_TORQUE
        unmeasured = (now - measured_at > STATE_TIMEOUT).repeat(2)
        uncommanded = (now - commanded_at > COMMAND_TIMEOUT).repeat(2)
        assert not held[1:, unmeasured].any() and not held[1, uncommanded].any()
        assert not (held[2] * speeds.clip(-1, 1) > 0)[uncommanded].any(), "only damping is left"
    for _ in range(supervisor.stop()):
        held = held_by_drives(supervisor.step(now))
    assert not held[1:].any()
