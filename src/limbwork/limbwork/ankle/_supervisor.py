"""What the motors may be sent, while commands and measurements come, fail and go stale."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from limbwork._core import Floats
from limbwork.ankle._inputs import (
    DAMPING,
    EFFORT,
    POSITION,
    STIFFNESS,
    VELOCITY,
    Columns,
    LegInputs,
    Places,
    pair,
)
from limbwork.ankle._interlock import Fault, Interlock
from limbwork.ankle._map import AnkleMap, AnkleResult
from limbwork.ankle._others import OtherJoints
from limbwork.ankle._status import BAD_COMMAND, MOTOR_SPEED, MOTOR_TORQUE, NOT_READY, UNMEASURED

TICK = 0.005  # s between calls of `Supervisor.watch`
# The field that a mode's commands need, and those that drive its motors.
MODES = {
    "position": (POSITION, (POSITION,)),
    "velocity": (VELOCITY, (VELOCITY,)),
    "effort": (EFFORT, (EFFORT,)),
    "pd": (POSITION, (EFFORT,)),
    "impedance": (POSITION, (POSITION, VELOCITY, EFFORT, STIFFNESS, DAMPING)),
}

_LONGEST_STEP = 4 * TICK  # s; a pause earns no bigger step from the speed limit
_LONGEST_BEAT = 0.5  # s; messages that are further apart are no stream
_ZEROS_REPEATED_FOR = 0.05  # s; a best-effort receiver may miss one message


class Supervisor:
    """Keeps every velocity and torque on fresh, good data. It has no clock: ``now`` is seconds.

    Receivers hold the last value, and some keep only the last message. So a field, once sent, is
    always sent, and what has gone stale is sent as zeros several times.

    Args:
        gains: Pitch and roll stiffness, and damping, for commands that carry none.
        report: Takes each fault: "refused", "infinite", "stale", "unmeasured", "misfit" or
            "restarting" with its leg, and "other unusable", "other stale", "other gains" or "other
            positions" with the joint's name.

    Attributes:
        sent: How many outputs there have been, by the legs' `Status` flags.
    """

    def __init__(
        self,
        ankles: AnkleMap,
        mode: str,
        *,
        command_timeout: float,
        state_timeout: float,
        fallback_damping: float,
        gains: Sequence[Sequence[float]],
        report: Callable[[str, int | str], object],
        limit_targets: bool = True,
        interlock: Interlock | None = None,
    ) -> None:
        self._ankles, self._mode, self._report = ankles, mode, report
        self._fallback, self._gains, self._limit_targets = fallback_damping, gains, limit_targets
        self._needed, driving = MODES[mode]
        self._positioning = holds = mode == "position"  # then the last good positions stay
        self._legs = range(len(ankles.legs))
        self._slowed = {
            i for i, leg in enumerate(ankles.legs) if leg.a.max_speed or leg.b.max_speed
        }
        self.commands = LegInputs(5, len(self._legs), command_timeout, kept=int(holds))
        self.states = LegInputs(2, len(self._legs), state_timeout, kept=2 * holds)
        self.interlock = interlock or Interlock()
        self.sent: Counter[tuple[int, ...]] = Counter()
        self._carried = {POSITION, *driving}  # the fields of the output
        self._others = OtherJoints(mode, command_timeout, report, self.interlock.trip)
        self._known: set[int] = set()  # legs that have had a good command or measurement
        self._ever_measured: set[int] = set()
        self._misfits: set[int] = set()  # legs whose last measurement fits no pose
        self._resumed: set[int] = set()  # legs with a gap since the last step
        self._observed = False  # whether the map has seen the states as they are now
        self._driven = not holds  # whether a velocity or a torque is in play
        self._ramping = False  # whether the speed limit has kept a position from its goal
        self._stepped_at = self._repeat_until = -math.inf
        self._sent_poses = [math.nan] * 2 * len(self._legs)
        self._full_steps = [(-math.inf, [0.0, 0.0]) for _ in self._legs]  # time and velocities
        self._waits = [0.0] * len(self._legs)  # between each leg's last two measurements
        self._restarted_at = [-math.inf] * len(self._legs)
        self._map(0.0)  # loads the kernels

    def command(
        self,
        now: float,
        columns: Columns,
        legs: Sequence[tuple[int, Places]],
        others: Sequence[tuple[str, int]] = (),
    ) -> None:
        """Take positions, velocities, efforts and maybe gains. Answer them with a `step`."""
        commands, interlock = self.commands, self.interlock
        if not interlock.enabled:
            return
        if now - self._stepped_at > commands.timeout:
            self._resumed.update(self._legs)  # every output holds every leg
        for leg, places in legs:
            values, at = columns, places
            if self._needed == POSITION and not self._positioning:
                values, at = self._with_gains(columns, places), (0, 1)
            needed = values[self._needed]
            if needed and at and math.isfinite(needed[at[0]]) and math.isfinite(needed[at[1]]):
                if now - commands.heard_at[leg] > commands.timeout:
                    self._resumed.add(leg)
                commands.take(now, leg, values, at)
                self._known.add(leg)
                interlock.engaged = True
            else:
                commands.forget(leg)
                interlock.trip("refused", leg)
                if places:
                    self._report("refused", leg)
        for field in (VELOCITY, EFFORT) if self._positioning else ():
            column = columns[field]
            if column and field not in self._carried and any(map(math.isfinite, column)):
                self._carried.add(field)
        if others or self._others.joints:
            self._carried |= self._others.take(now, columns, others)

    def measure(
        self, now: float, columns: Columns, legs: Sequence[tuple[int, Places]], stamp: Any = None
    ) -> bool:
        """Take motor angles and velocities. Returns whether to answer them with a `step`."""
        states, taken = self.states, False
        for leg, places in legs:
            if not states.is_repeat(leg, stamp, columns, places):
                if self._is_gap(leg, now - states.heard_at[leg]):
                    self._resumed.add(leg)
                states.take(now, leg, columns, places)
                self._observed, taken = False, True
        return taken and (self._latch_lost_measurements() or self._driven)

    def watch(self, now: float) -> bool:
        """Drop what has gone stale. Returns whether a `step` can't wait for the next message."""
        stale_commands, stale_states = self.commands.expire(now), self.states.expire(now)
        self._observed &= self._positioning or not stale_states
        stopped = self._others.expire(now)
        if stale_states:
            self._latch_lost_measurements()
        for leg in stale_commands:
            self.interlock.trip("stale", leg)
            if self._driven:
                self._report("stale", leg)
        if stopped or (self._driven and (stale_commands or stale_states)):
            self._repeat_until = now + _ZEROS_REPEATED_FOR
            return True
        if self._halts(now):
            return True
        unmeasured = not (self._positioning or self.states.fresh)
        repeating = self._ramping or unmeasured or now < self._repeat_until
        return repeating and now - self._stepped_at >= TICK / 2

    def step(self, now: float) -> tuple[list[list[float]], list[str]] | None:
        """What to send; nothing until every leg has something, and no position while disabled.

        Returns:
            Positions, velocities, efforts and, in `impedance` mode, both gains; and the other
            joints' names. Each column is empty, or finite for each motor and then each other joint.
        """
        interlock, elapsed = self.interlock, now - self._stepped_at
        if self._latch_lost_measurements():
            self._halts(now)
        if self._resumed and interlock.enabled:
            self._restart(now)
        if not interlock.enabled and self._positioning and now >= self._repeat_until:
            return None
        result = self._map(min(elapsed, _LONGEST_STEP))._values
        poses, angles, speeds, torques, status, *gains = result.reshape(len(result), -1).tolist()
        self._stepped_at = now
        flags, all_flags = tuple(map(int, status[::2])), 0
        for leg, each in enumerate(flags):
            all_flags |= each
            if each & (UNMEASURED | BAD_COMMAND) and leg in self.commands.fresh:
                fault = self._lack(leg) if each & UNMEASURED else "infinite"
                self._report(fault, leg)
                if leg in self._ever_measured:  # else the driver has yet to start
                    interlock.trip(fault, leg)
        if self._halts(now):
            return self.step(now)
        if len(self._known) < len(flags) or all_flags & NOT_READY:
            self._ankles.reset()  # nothing goes out, so nothing may be remembered as sent
            self._observed = False
            self._others.joints.clear()
            return None
        self.sent[flags] += 1
        self._sent_poses = poses
        speeds = speeds if VELOCITY in self._carried else []
        torques = torques if EFFORT in self._carried else []
        if self._positioning:
            if speeds and self._slowed:
                self._keep_velocities(now, flags, speeds)
            self._driven = any(speeds) or any(torques)
            goals = self.commands.values[POSITION]
            self._ramping = bool(all_flags & MOTOR_SPEED) and poses != goals.ravel().tolist()
        columns = [angles, speeds, torques, *gains]
        others = self._others.send(columns) if self._others.joints else []
        if not (self._positioning or gains or self._fill_in(angles)):
            angles.clear()
        return columns, others

    def enable(self) -> list[Fault]:
        """Follow commands from now on, starting at the measured pose. Answer with a `step`.

        Returns what forbids it, if anything: the latched fault, or the legs' lack of measurements.
        """
        if self.interlock.enabled:
            return []
        self._observe()
        needed = self._heard() | self._slowed if self._positioning else {*self._legs}
        lacking = sorted(needed - (self.states.fresh - self._misfits))
        if obstacles := self.interlock.enable([(self._lack(leg), leg) for leg in lacking]):
            return obstacles
        self._ankles.restart()
        self._sent_poses = [math.nan] * len(self._sent_poses)
        return []

    def disable(self, now: float) -> None:
        """Drop every command, and take no more until `enable`. Answer with a `step`."""
        # With nothing to take back, an old position could only pull a foot that has moved since.
        if self._others.let_go(now) or self._driven:
            self._repeat_until = now + _ZEROS_REPEATED_FOR
        self.interlock.disable()
        for leg in self._legs:
            self.commands.forget(leg)
        self.commands.values[POSITION][:] = math.nan
        self._ramping = False

    def stop(self, now: float) -> int:
        """Let go of everything: damping, if it is a torque, would be held for ever.

        Returns how many steps to send for this ``now``, a `TICK` apart, to leave zeros behind.
        """
        self.disable(now)
        for leg in self._legs:
            self.states.forget(leg)
        self._observed &= self._positioning
        return round(_ZEROS_REPEATED_FOR / TICK) if self.sent and len(self._carried) > 1 else 0

    def _halts(self, now: float) -> bool:
        """Disable, if a fault has just been latched."""
        if tripped := self.interlock.enabled and self.interlock.fault is not None:
            self.disable(now)
        return tripped

    def _latch_lost_measurements(self) -> bool:
        """Returns whether a fault now waits for a `step`."""
        if not (self.interlock.latching and self.interlock.engaged):
            return False
        self._observe()
        for leg in self._heard() - (self.states.fresh - self._misfits):
            self.interlock.trip(self._lack(leg), leg)
        return self.interlock.fault is not None

    def _heard(self) -> set[int]:
        return {leg for leg in self._legs if math.isfinite(self.states.heard_at[leg])}

    def _is_gap(self, leg: int, wait: float) -> bool:
        """Positions need no fresh measurement, so to them a slow driver's steady beat is no gap."""
        usual, self._waits[leg] = self._waits[leg], wait if wait < _LONGEST_BEAT else 0.0
        return wait > self.states.timeout and not (self._positioning and wait < 1.5 * usual)

    def _restart(self, now: float) -> None:
        """After a gap, let the speed limit start from the measured pose."""
        self._observe()
        goals, states = self.commands.values[POSITION], self.states
        for leg in (self._slowed & self._resumed) - self._misfits:
            # With no measurement since the last output, that is still the best guess.
            if leg in states.fresh or states.heard_at[leg] > self._stepped_at:
                self._ankles.restart(where=leg)
                if self._positioning and math.isnan(goals[leg, 0]):
                    # A leg that was only held goes back, or under load it would creep.
                    goals[leg] = self._sent_poses[2 * leg : 2 * leg + 2]
                if 0 < now - self._restarted_at[leg] < _LONGEST_BEAT and self.sent:
                    self._report("restarting", leg)
                self._restarted_at[leg] = now
        self._resumed.clear()

    def _observe(self) -> None:
        if not self._observed:
            angles, speeds = self.states.values
            seen = self._ankles.observe(angles, velocities=speeds)
            good = {leg for leg, flags in enumerate(seen.status.tolist()) if not flags}
            self._known |= good
            self._ever_measured |= self.states.fresh
            self._misfits, self._observed = self._ever_measured - good, True

    def _map(self, dt: float) -> AnkleResult:
        self._observe()
        ankles, states, fallback = self._ankles, self.states, self._fallback
        poses, velocities, efforts, stiffness, damping = self.commands.values
        if self._positioning:
            if len(self._carried) == 1:
                return ankles.command(poses, dt)
            for leg in self.commands.fresh - states.fresh if EFFORT in self._carried else ():
                self._drop(efforts, leg)
            # A velocity needs no measurement, but the loss of one is a fault in the drive or link.
            for leg in self.commands.fresh & (self._misfits | self._ever_measured - states.fresh):
                self._drop(velocities, leg)
            return ankles.command(poses, dt, velocities=velocities, efforts=efforts)
        if self._mode == "velocity":
            return ankles.command_velocity(velocities, horizon=states.timeout + _LONGEST_STEP)
        if self._mode == "effort":
            return ankles.command_effort(efforts, fallback_damping=fallback)
        return (ankles.command_pd if self._mode == "pd" else ankles.command_impedance)(
            poses,
            dt,
            stiffness=stiffness,
            damping=damping,
            velocities=velocities,
            efforts=efforts,
            fallback_damping=fallback,
            limit_targets=self._limit_targets,
        )

    def _keep_velocities(self, now: float, flags: Sequence[int], speeds: list[float]) -> None:
        """For a `TICK` after a leg's last full step, give a shortened one that step's velocities.

        A command that closely follows an output has earned no step yet, however slow its motion.
        To drop its velocity, as on a ramp, would jolt the drives in every cycle.
        """
        for leg, wanted in enumerate(self.commands.values[VELOCITY].tolist()):
            motors, (at, last) = slice(2 * leg, 2 * leg + 2), self._full_steps[leg]
            moving = any(wanted) and math.isfinite(sum(wanted))
            if any(speeds[motors]) or not moving or flags[leg] & ~MOTOR_TORQUE != MOTOR_SPEED:
                self._full_steps[leg] = now, speeds[motors]
            elif now - at < TICK:
                speeds[motors] = last

    def _drop(self, feed_forward: Floats, leg: int) -> None:
        if any(abs(feed_forward[leg]) > 0):
            self._report(self._lack(leg), leg)
            feed_forward[leg] = 0.0

    def _lack(self, leg: int) -> str:
        return "misfit" if leg in self.states.fresh else "unmeasured"

    def _with_gains(self, columns: Columns, places: Places) -> Columns:
        """The five pairs of a leg's PD command. Unusable gains spoil its position."""
        given = columns[STIFFNESS:] or (None, None)
        stiffness = pair(given[0], places) if given[0] else self._gains[0]
        damping = pair(given[1], places) if given[1] else self._gains[1]
        gains = [*stiffness, *damping]
        usable = all(0 <= gain < math.inf for gain in gains) and (any(given) or any(gains))
        # NaN is what ros2_control puts in an interface that nothing writes.
        extras = [[0.0 if math.isnan(x) else x for x in pair(c, places)] for c in columns[1:3]]
        return [pair(columns[POSITION], places) if usable else None, *extras, stiffness, damping]

    def _fill_in(self, positions: list[float]) -> bool:
        """Whether measured angles go out, where they drive nothing, for the other joints' sake."""
        if not any(map(math.isfinite, positions[2 * len(self._legs) :])):
            return False
        if not (complete := all(map(math.isfinite, positions))):
            self._report("other positions", "")
        return complete
