"""The supervisor on a made-up clock: what is sent, and that it stops."""

import numpy as np
import pytest
from ankle_supervised import (
    ANGLES,
    BOTH,
    DAMPED,
    EXPECTED,
    FALLBACK,
    GOAL,
    NAN,
    POSES,
    PUSH,
    SPEEDS,
    J,
    by_drives,
    close,
    supervise,
)

from limbwork.ankle import LEFT_LEG, MODES, RIGHT_LEG, TICK, Interlock, jacobian, joint_to_motor

every_mode = pytest.mark.parametrize("mode", MODES)


def motor_speeds(poses):
    """Those for the joint velocities `PUSH`."""
    left, right = jacobian(LEFT_LEG, *poses[:2]), jacobian(RIGHT_LEG, *poses[2:])
    return [*left @ PUSH[:2], *right @ PUSH[2:]]


@every_mode
def test_a_command_drives_until_its_timeout_and_no_longer(mode):
    (supervisor, faults), (field, driven, idle) = supervise(mode), EXPECTED[mode]
    supervisor.command(0.0, [GOAL, PUSH, PUSH], BOTH)
    for now, expected in ((0.0, driven), (0.099, driven), (0.101, idle)):
        supervisor.measure(now, [ANGLES, SPEEDS], BOTH)
        assert supervisor.watch(now) == (expected is idle)
        close(by_drives(supervisor.step(now))[field], expected)
    assert faults == [("stale", 0), ("stale", 1)]


@every_mode
def test_a_lost_measurement_costs_only_its_own_leg(mode):
    (supervisor, faults), (field, driven, idle) = supervise(mode), EXPECTED[mode]
    supervisor.command(0.0, [GOAL, PUSH, PUSH], BOTH)
    supervisor.measure(0.0, [[-2.0, 2.0, *ANGLES[2:]], SPEEDS], BOTH)
    close(by_drives(supervisor.step(0.0))[field], [*idle[:2], *driven[2:]])
    assert faults[-1] == ("misfit", 0)
    supervisor.measure(0.051, [ANGLES, SPEEDS], BOTH[:1])
    assert supervisor.watch(0.051)
    supervisor.command(0.051, [GOAL, PUSH, PUSH], BOTH)
    blind = DAMPED[2:] if mode == "impedance" else [0, 0]  # those drives damp by themselves
    close(by_drives(supervisor.step(0.051))[field], [*driven[:2], *blind])
    assert faults[-1] == ("unmeasured", 1)


@pytest.mark.parametrize("reaction", [0.0, 1e-4])
def test_a_controller_that_answers_each_measurement_keeps_its_velocity(reaction):
    supervisor, _ = supervise("position", max_speed=4.0)
    for tick in range(20):
        now, goal = 0.004 * tick, POSES + 0.004 * tick * np.array(PUSH)
        if supervisor.measure(now, [ANGLES, SPEEDS], BOTH):
            close(by_drives(supervisor.step(now))[1], motor_speeds(goal - 0.004 * np.array(PUSH)))
        supervisor.command(now + reaction, [goal.tolist(), PUSH, None], BOTH)
        speeds = by_drives(supervisor.step(now + reaction))[1]
        close(speeds, motor_speeds(goal - 0.004 * np.array(PUSH) * bool(tick)))

    # A stop is obeyed at once, and a real ramp soon has no velocity.
    supervisor.command(now + reaction, [GOAL, [0, 0, *PUSH[2:]], None], BOTH)
    close(by_drives(supervisor.step(now + reaction))[1], [0, 0, *speeds[2:]])
    assert supervisor.watch(now + 1.1 * TICK)
    close(by_drives(supervisor.step(now + 1.1 * TICK))[1], 0)


def test_one_leg_ramps_on_while_the_other_has_a_velocity():
    supervisor, _ = supervise("position", max_speed=4.0)
    supervisor.measure(0.0, [ANGLES, SPEEDS], BOTH)
    supervisor.command(0.0, [[-0.4, 0.0, *POSES[2:]], PUSH, None], BOTH)
    close(by_drives(supervisor.step(0.0))[1], [0, 0, *(J @ PUSH)[2:]])
    assert supervisor.watch(TICK)


def test_nothing_is_sent_until_every_leg_is_known():
    supervisor, faults = supervise("position")
    supervisor.command(0.0, [[*GOAL[:3], NAN], None, None], BOTH)
    assert supervisor.step(0.0) is None and faults == [("refused", 1)]
    assert not supervisor.measure(0.0, [ANGLES, None], BOTH[1:])
    positions, velocities, efforts = supervisor.step(0.0)[0]
    close(positions[2:], ANGLES[2:])
    assert velocities == efforts == [] and supervisor.stop(0.0) == 0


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


def test_another_joint_keeps_its_gains_in_impedance_mode_and_only_its_damping_once_stale():
    supervisor, faults = supervise("impedance")
    columns = [[*GOAL, 7, NAN], None, [0] * 4 + [9, 1], [20] * 6, [1] * 4 + [3, 3]]
    supervisor.command(0.0, columns, BOTH, [("knee", 4), ("hip", 5)])
    sent, others = supervisor.step(0.0)
    assert others == ["knee"] and [each[4] for each in sent] == [7, 0, 9, 20, 3]
    assert faults[0] == ("other unusable", "hip"), "a stiffness needs a position"
    assert supervisor.watch(0.101)
    assert [each[4] for each in supervisor.step(0.101)[0]] == [7, 0, 0, 0, 3]
    supervisor.command(0.2, [[*GOAL, 7], None, None], BOTH, [("knee", 4)])
    assert ("other gains", "knee") in faults


def stream(supervisor, start, end, goal=GOAL, angles=ANGLES, stamp=None, push=PUSH):
    """Feed a command and a measurement, unless they are None, at each tick. Returns the outputs."""
    outputs = []
    for now in np.arange(start, end - TICK / 2, TICK).tolist():
        due = goal is not None
        if angles is not None:
            due |= supervisor.measure(now, [angles, SPEEDS], BOTH, stamp)
        if goal is not None:
            supervisor.command(now, [goal, push, push], BOTH)
        if (supervisor.watch(now) | due) and (sent := supervisor.step(now)):
            outputs.append(sent)
    return outputs


SAGGED = [-0.45, 0.45, 0.45, -0.45]
GAPS = {
    "no commands": {"goal": None, "angles": SAGGED},
    "bad commands": {"goal": [NAN] * 4, "angles": SAGGED},
    "no measurements": {"angles": None},
    "bad measurements": {"angles": [NAN] * 4},
    "frozen measurements": {"stamp": 7},
    "nothing": {"goal": None, "angles": None},
}


@pytest.mark.parametrize("gap", [*GAPS, "no calls"])
@pytest.mark.parametrize("mode", ["position", "pd", "impedance"])
def test_after_any_gap_the_speed_limit_starts_from_the_measured_pose(mode, gap):
    supervisor, _ = supervise(mode, max_speed=1.0)
    stream(supervisor, 0.0, 1.5)
    if gap in GAPS:
        stream(supervisor, 1.5, 2.0, **GAPS[gap])
    supervisor.measure(2.0, [SAGGED, [0] * 4], BOTH)
    supervisor.command(2.0, [GOAL, None, None], BOTH)
    angles, _, torques = by_drives(supervisor.step(2.0), SAGGED, 0.0)
    assert abs(torques).max() < 20 * 0.02 * 2, "no more than the stiffness makes of one step"
    if mode != "pd":
        assert 0 < abs(angles - SAGGED).max() <= 0.02


def test_a_command_for_one_leg_does_not_make_the_other_jump_after_a_pause():
    supervisor, _ = supervise("position", max_speed=1.0)
    stream(supervisor, 0.0, 1.5)
    stream(supervisor, 1.5, 2.0, None, SAGGED)
    supervisor.command(2.0, [GOAL, None, None], BOTH[:1])
    assert abs(by_drives(supervisor.step(2.0))[0] - SAGGED).max() <= 0.02


def test_a_measurement_from_before_the_last_move_is_no_place_to_start_from():
    supervisor, _ = supervise("position", max_speed=1.0)
    supervisor.measure(0.0, [SAGGED, None], BOTH)
    arrived = by_drives(stream(supervisor, 0.0, 1.5, angles=None)[-1])[0]
    close(by_drives(stream(supervisor, 2.0, 2.1, angles=None)[0])[0], arrived)


@every_mode
@pytest.mark.parametrize("speeds", [SPEEDS, [NAN] * 4])
def test_only_a_reading_that_repeats_its_stamp_and_its_values_goes_stale(mode, speeds):
    for stamp, drift, fresh in (
        (7, 0.0, False),
        (0, 0.0, True),
        (7, 1e-9, True),
        (None, 0.0, True),
    ):
        supervisor, _ = supervise(mode)
        for tick in range(12):
            angles = [ANGLES[0] + tick * drift, *ANGLES[1:3], ANGLES[3] + tick * drift]
            supervisor.measure(tick * TICK, [angles, speeds], BOTH, stamp)
            supervisor.watch(tick * TICK)
        assert supervisor.states.fresh == ({0, 1} if fresh else set())
        supervisor.measure(0.1, [ANGLES, speeds], BOTH, 8)
        assert supervisor.states.fresh == {0, 1}


@every_mode
@pytest.mark.parametrize("gap", GAPS)
def test_a_latched_fault_lasts_until_it_is_reset_and_enabled(mode, gap):
    supervisor, _ = supervise(mode, Interlock(latching=True))
    (field, driven, idle), bad = EXPECTED[mode], {**GAPS[gap]}
    close(by_drives(stream(supervisor, 0.0, 0.1)[-1])[field], driven)
    if gap == "bad commands":
        supervisor.command(0.1, [[NAN] * 4] * 3, BOTH)
    stream(supervisor, 0.1, 0.4, **bad)
    fault = supervisor.interlock.fault
    assert fault and supervisor.enable() == [fault]
    for start in (0.4, 0.6):
        outputs = stream(supervisor, start, start + 0.2)
        assert bool(outputs) == (mode != "position")
        for each in outputs:
            close(by_drives(each)[field], idle)
        supervisor.interlock.reset()
    assert supervisor.enable() == []
    first = by_drives(supervisor.step(0.8))
    close(first[field], idle)  # no command from before counts
    if mode in ("position", "impedance"):
        close(first[0], ANGLES)
    close(by_drives(stream(supervisor, 0.8, 0.9)[0])[field], driven)


@every_mode
def test_nothing_is_latched_while_the_driver_and_the_controller_start(mode):
    supervisor, _ = supervise(mode, Interlock(latching=True))
    supervisor.command(0.0, [[NAN] * 4] * 3, BOTH)
    stream(supervisor, 0.0, 0.2, angles=None)
    close(by_drives(stream(supervisor, 0.2, 0.3)[-1])[EXPECTED[mode][0]], EXPECTED[mode][1])


@every_mode
def test_a_disabled_ankle_lets_go_at_once_and_is_enabled_only_on_a_good_measurement(mode):
    (supervisor, _), (field, _, idle) = supervise(mode), EXPECTED[mode]
    stream(supervisor, 0.0, 0.1)
    supervisor.command(0.1, [[*GOAL, 7], [*PUSH, 1], [*PUSH, 9]], BOTH, [("knee", 4)])
    supervisor.step(0.1)
    supervisor.disable(0.1)
    sent = supervisor.step(0.1)
    close(by_drives(sent)[field], idle)
    assert sent[1] == ["knee"] and sent[0][1][4] == sent[0][2][4] == 0
    stream(supervisor, 0.1, 0.2, angles=None)
    assert supervisor.enable() == [("unmeasured", 0), ("unmeasured", 1)]
    supervisor.measure(0.2, [[*ANGLES[:2], 2.0, -2.0], SPEEDS], BOTH)
    assert supervisor.enable() == [("misfit", 1)]


def test_stopping_sends_no_old_position_to_a_foot_that_may_have_moved():
    supervisor, _ = supervise("position")
    stream(supervisor, 0.0, 0.1)
    stream(supervisor, 0.1, 0.5, None, SAGGED)
    assert not any(supervisor.step(0.5) for _ in range(supervisor.stop(0.5)))


def test_impedance_drives_are_left_damping():
    supervisor, _ = supervise("impedance")
    stream(supervisor, 0.0, 0.1)
    *_, (sent, _) = [supervisor.step(0.1) for _ in range(supervisor.stop(0.1))]
    assert sent[1:] == [[0] * 4] * 3 + [[FALLBACK] * 4] and np.isfinite(sent[0]).all()


@pytest.mark.parametrize("fault", ["dies before the first command", "one bad reading"])
def test_plain_positions_latch_every_lost_measurement(fault):
    supervisor, _ = supervise("position", Interlock(latching=True), max_speed=1.0)
    if fault == "one bad reading":
        stream(supervisor, 0.0, 0.1, push=None)
        assert supervisor.measure(0.1, [[NAN] * 4, None], BOTH)
        assert supervisor.step(0.1) is None
    else:
        stream(supervisor, 0.0, 0.1, None)
        stream(supervisor, 0.1, 0.2, None, None)
    assert not stream(supervisor, 0.2, 0.3, angles=None, push=None)
    assert supervisor.interlock.fault[0] == ("misfit" if "bad" in fault else "unmeasured")


def test_damping_on_a_reading_with_no_velocity_latches():
    supervisor, _ = supervise("pd", Interlock(latching=True))
    supervisor.measure(0.0, [ANGLES, [*SPEEDS[:2], NAN, 0.0]], BOTH)
    supervisor.command(0.0, [GOAL, None, None], BOTH)
    close(supervisor.step(0.0)[0][2], [*DAMPED[:2], 0, 0])
    assert supervisor.interlock.fault == ("misfit", 1)


@pytest.mark.parametrize("fault", ["other stale", "other unusable"])
def test_another_joints_torque_ends_with_its_commands_and_latches(fault):
    supervisor, _ = supervise("effort", Interlock(latching=True))
    supervisor.measure(0.0, [ANGLES, SPEEDS], BOTH)
    supervisor.command(0.0, [None, None, [*PUSH, 30]], BOTH, [("knee", 4)])
    assert supervisor.step(0.0)[0][2][4] == 30
    if fault == "other stale":
        last = stream(supervisor, 0.0, 0.11)[-1]
    else:
        supervisor.command(0.01, [None, None, [*PUSH, NAN]], BOTH, [("knee", 4)])
        last = supervisor.step(0.01)
    assert last[0][2][4] == 0 and supervisor.interlock.fault == (fault, "knee")


def under_load(supervisor, command_every, measure_every, sag):
    """Two seconds in which the motors lag their set-points. Returns those."""
    sent = [np.zeros(4)]
    for tick in range(400):
        now, due = tick * TICK, tick % command_every == 0
        if tick % measure_every == 0:
            supervisor.measure(now, [(sent[-1] + sag).tolist(), None], BOTH)
        if due:
            supervisor.command(now, [GOAL, None, None], BOTH[:1])
        if supervisor.watch(now) | due:
            sent.append(by_drives(supervisor.step(now))[0])
    return np.array(sent[1:])


def test_a_leg_that_is_only_held_does_not_creep_between_rare_commands():
    supervisor, faults = supervise("position", max_speed=1.0)
    held = under_load(supervisor, 40, 1, [0, 0, 0.02, -0.02])[:, 2:]
    close(held[-1], held[0])
    assert ("restarting", 0) in faults


def test_a_slow_but_steady_driver_does_not_hold_positions_back():
    supervisor, _ = supervise("position", max_speed=1.0)
    sent = under_load(supervisor, 1, 20, [0.12, -0.12, 0, 0])
    close(sent[-1, :2], joint_to_motor(LEFT_LEG, *GOAL[:2]))
    assert abs(np.diff(sent[21:], axis=0)).max() <= TICK + 1e-12


def test_a_watchdogs_own_output_restarts_nothing():
    supervisor, _ = supervise("position", max_speed=1.0)
    stream(supervisor, 0.0, 1.5, push=None)
    supervisor.command(1.5, [[*GOAL, 7], None, [0] * 4 + [9]], BOTH, [("knee", 4)])
    held = by_drives(supervisor.step(1.5))[0]
    close(by_drives(stream(supervisor, 1.5, 1.7, None)[0])[0], held)


def test_with_no_measurements_enabling_sends_no_old_position():
    supervisor, _ = supervise("position")
    stream(supervisor, 0.0, 0.1, angles=None, push=None)
    supervisor.disable(0.1)
    assert supervisor.enable() == [] and supervisor.step(0.2) is None


@pytest.mark.parametrize("limited", [True, False])
def test_targets_are_limited_by_choice(limited):
    supervisor, _ = supervise("pd", limit_targets=limited)
    supervisor.measure(0.0, [[0] * 4, [0] * 4], BOTH)
    supervisor.command(0.0, [[2.0, 0, 0, 0], None, None], BOTH)
    torques = jacobian(LEFT_LEG, 0.0, 0.0).T @ supervisor.step(0.0)[0][2][:2]
    close(torques, [20 * (LEFT_LEG.max_tilt if limited else 2.0), 0])
