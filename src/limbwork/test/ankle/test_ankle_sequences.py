"""The supervisor through random sequences of commands, gaps, faults and stops."""

import math

import numpy as np
import pytest
from ankle_supervised import BOTH, COMMAND_TIMEOUT, FALLBACK, NAN, STATE_TIMEOUT, supervise

from limbwork.ankle import LEFT_LEG, MODES, RIGHT_LEG, TICK, AnkleMap, Interlock

pytestmark = pytest.mark.slow

OBSERVER = AnkleMap([LEFT_LEG, RIGHT_LEG])
MAX_SPEED, MAX_TORQUE = 4.0, 30.0
LEGS = [BOTH[:1], BOTH[1:], [(0, None), BOTH[1]]]
WAITS = [0.0, 0.001, 0.03, 0.06, 0.11, 5.0]


class Robot:
    """A driver and a controller that each fail in spells, and what they last really said."""

    def __init__(self, supervisor, seed):
        self.supervisor, self.rng = supervisor, np.random.default_rng(seed)
        self.now, self.knee_at, self.stamp = 0.0, -math.inf, 0
        self.driver = self.controller = "well"
        self.commanded_at, self.measured_at = np.full((2, 2), -math.inf)
        self.angles, self.speeds = np.full((2, 2, 2), NAN)
        self.reading, self.gap, self.waits = None, np.ones(2, bool), np.zeros(2)
        self.may_restart, self.feeds_forward = True, seed % 2

    def sometimes(self, usual, others, share):
        return others[self.rng.integers(len(others))] if self.rng.random() < share else usual

    def column(self, size, spoiled):
        values = self.rng.uniform(-size, size, 5).tolist()
        if spoiled:
            values = [self.sometimes(x, [NAN, math.inf, -1e308, 3.0], 0.2) for x in values]
        return self.sometimes(values, [None], 0.2 * spoiled)

    def tick(self):
        """Returns whether a message asks for an answer."""
        self.now += self.sometimes(TICK, WAITS, 0.03)
        self.driver = self.sometimes(self.driver, ["well"] * 4 + ["off", "frozen", "bad"], 0.06)
        self.controller = self.sometimes(self.controller, ["well"] * 3 + ["off", "bad"], 0.06)
        return self.measure() | self.command()

    def measure(self):
        if self.driver == "off" or (self.driver == "frozen" and not self.reading):
            return False
        if self.driver != "frozen":
            bad, self.stamp = self.driver == "bad", self.stamp + 1
            columns = [self.column(0.4, bad), self.column(3, bad)]
            self.reading = columns, self.sometimes(BOTH, LEGS, 0.3 * bad), self.stamp
            for leg, places in self.reading[1]:
                wait, usual = self.now - self.measured_at[leg], self.waits[leg]
                self.gap[leg] |= wait > max(STATE_TIMEOUT, 1.5 * usual * (usual < 0.5))
                self.may_restart |= wait > STATE_TIMEOUT or bad
                self.waits[leg] = min(wait, 0.5)
                self.measured_at[leg] = self.now
                for kept, given in zip((self.angles, self.speeds), columns, strict=True):
                    kept[leg] = given[2 * leg : 2 * leg + 2] if given and places else NAN
        return self.supervisor.measure(self.now, *self.reading)

    def command(self):
        if self.controller == "off":
            return False
        bad, knee = self.controller == "bad", self.rng.random() < 0.1
        columns = [self.column(size, bad) for size in (1, 3, 50)]
        if self.supervisor._positioning and not self.feeds_forward:
            columns[1:] = None, None
        legs = self.sometimes(BOTH, LEGS, 0.3 * bad)
        self.may_restart |= bad or self.now - self.commanded_at.min() > COMMAND_TIMEOUT
        self.supervisor.command(self.now, columns, legs, [("knee", 4)] * knee)
        for leg in self.supervisor.commands.fresh & {leg for leg, _ in legs}:
            self.gap[leg] |= self.now - self.commanded_at[leg] > COMMAND_TIMEOUT
            self.commanded_at[leg] = self.now
        self.knee_at = self.now if knee else self.knee_at
        return True

    def operate(self):
        """Now and then, call a service. Returns whether that asks for an answer."""
        action = self.sometimes(None, ["disable", "enable", "enable", "reset", "reset"], 0.08)
        if action == "disable":
            self.supervisor.disable(self.now)
        elif action == "reset":
            self.supervisor.interlock.reset()
        elif action == "enable" and not self.supervisor.interlock.enabled:
            self.gap[:] = self.may_restart = True
            self.commanded_at[:] = -math.inf
            return not self.supervisor.enable()
        return action == "disable"


def check_step(robot, angles, last, dt):
    """A set-point moves on from the last one; after a gap, from the foot."""
    allowed = MAX_SPEED * min(dt, 4 * TICK) + 1e-12
    from_last = abs(angles - last).max(1) <= allowed
    from_foot = abs(angles - robot.angles).max(1) <= allowed
    has_pose = OBSERVER.observe(robot.angles).status == 0
    seen = has_pose & (robot.now - robot.measured_at <= STATE_TIMEOUT)
    must_restart = robot.gap & seen & robot.supervisor.interlock.enabled
    allowed = np.where(must_restart, from_foot, from_last | (from_foot & robot.may_restart))
    robot.may_restart &= not (seen.all() and robot.controller == robot.driver == "well")
    return allowed


@pytest.mark.parametrize("latching", [False, True])
@pytest.mark.parametrize("mode", MODES)
def test_no_step_is_above_the_speed_limit_and_stale_data_leaves_only_damping(mode, latching):
    driven = 0
    for seed in range(10):
        interlock = Interlock(latching=latching)
        supervisor, _ = supervise(mode, interlock, max_speed=MAX_SPEED, max_torque=MAX_TORQUE)
        robot, held, sent_at = Robot(supervisor, seed), np.zeros((5, 2, 2)), -math.inf
        for _ in range(400):
            due = robot.tick()
            due |= supervisor.watch(robot.now)
            due |= robot.operate()
            now, place = robot.now, f"seed {seed}, at {robot.now} s"
            if due and (sent := supervisor.step(now)):
                (columns, others), last = sent, held[0].copy()
                assert all(len(each) in (0, 4 + len(others)) for each in columns), place
                assert all(np.isfinite(each).all() for each in columns), place
                held[: len(columns)] = np.reshape([x[:4] or [0] * 4 for x in columns], (-1, 2, 2))
                if others and (now - robot.knee_at > COMMAND_TIMEOUT or not interlock.enabled):
                    assert not any([*columns[1][4:], *columns[2][4:]]), place
                pulls = held[3].any(1) | (mode == "position")
                assert check_step(robot, held[0], last, now - sent_at)[pulls].all(), place
                robot.gap[:], sent_at = False, now
            _, velocities, torques, stiffness, damping = held
            assert abs(velocities).max() <= MAX_SPEED and abs(torques).max() <= MAX_TORQUE, place
            unmeasured = now - robot.measured_at > STATE_TIMEOUT
            idle = (now - robot.commanded_at > COMMAND_TIMEOUT) | (not interlock.enabled)
            assert not torques[unmeasured].any() and not stiffness[unmeasured | idle].any(), place
            assert not velocities[idle | (unmeasured & np.isfinite(robot.measured_at))].any(), place
            for leg in np.flatnonzero(idle & torques.any(1)):
                assert np.allclose(torques[leg], -FALLBACK * robot.speeds[leg]), place
            assert mode != "impedance" or sent_at < 0 or (damping[idle] == FALLBACK).all(), place
            assert not (interlock.fault and interlock.enabled), place
            if latching and interlock.enabled and np.isfinite(robot.commanded_at).any():
                lost = unmeasured | (OBSERVER.observe(robot.angles).status != 0)
                assert not (lost & np.isfinite(robot.measured_at)).any(), place
                assert not (idle & np.isfinite(robot.commanded_at)).any(), place
            driven += held[:4, ~idle].any()
        for _ in range(supervisor.stop(now)):
            if sent := supervisor.step(now):
                held[1:4] = np.reshape([x[:4] or [0] * 4 for x in [*sent[0], []][1:4]], (3, 2, 2))
        assert not held[1:4].any()
    assert driven > 200, "the sequences must also drive"
