"""What the motors may be sent, while commands and measurements come, fail and go stale."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from limbwork.mechanism._control._inputs import (
    DAMPING,
    EFFORT,
    POSITION,
    STIFFNESS,
    VELOCITY,
    Columns,
    Inputs,
    Places,
)
from limbwork.mechanism._control._interlock import Fault, Interlock
from limbwork.mechanism._control._map import LimbMap, Result
from limbwork.mechanism._control._measurements import LONGEST_BEAT, Measurements
from limbwork.mechanism._control._others import OtherJoints
from limbwork.mechanism._control._status import (
    BAD_COMMAND,
    MOTOR_SPEED,
    MOTOR_TORQUE,
    NOT_READY,
    UNMEASURED,
)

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
_ZEROS_REPEATED_FOR = 0.05  # s; a best-effort receiver may miss one message


class Supervisor:
    """Keeps every velocity and torque on fresh, good data. It has no clock: ``now`` is seconds.

    Receivers hold the last value, and some keep only the last message. So a field, once sent, is
    always sent, and what has gone stale is sent as zeros several times.

    Args:
        gains: Stiffness and damping for commands that carry none. Each broadcasts to a pose.
        report: Takes each fault: "refused", "infinite", "stale", "unmeasured", "misfit" or
            "restarting" with its limb, and "other unusable", "other stale", "other gains" or "other
            positions" with the joint's name.

    Attributes:
        sent: How many outputs there have been, by the limbs' `Status` flags.
    """

    def __init__(
        self,
        mapping: LimbMap[Any, Any],
        mode: str,
        *,
        command_timeout: float,
        state_timeout: float,
        fallback_damping: Any,
        gains: Sequence[Sequence[float]],
        report: Callable[[str, int | str], object],
        limit_targets: bool = True,
        interlock: Interlock | None = None,
    ) -> None:
        self._mapping, self._mode, self._report = mapping, mode, report
        self._fallback, self._limit_targets = fallback_damping, limit_targets
        self._gains = [np.broadcast_to(each, mapping.shape).ravel().tolist() for each in gains]
        self._needed, driving = MODES[mode]
        self._positioning = holds = mode == "position"  # then the last good positions stay
        self._limbs, self._slowed = range(len(mapping.sizes)), mapping.slowed
        self.commands = Inputs(5, mapping.sizes, command_timeout, kept=int(holds))
        self.states = Measurements(mapping, state_timeout, holds)
        self._spans, self._count = self.commands.spans, sum(mapping.sizes)
        # The same memory, in the map's shape.
        self._wanted = [each.reshape(mapping.shape) for each in self.commands.values]
        self.interlock = interlock or Interlock()
        self.sent: Counter[tuple[int, ...]] = Counter()
        self._carried = {POSITION, *driving}  # the fields of the output
        self._others = OtherJoints(mode, command_timeout, report, self.interlock.trip)
        self._known: set[int] = set()  # limbs that have had a good command or measurement
        self._resumed: set[int] = set()  # limbs with a gap since the last step
        self._driven = not holds  # whether a velocity or a torque is in play
        self._ramping = False  # whether the speed limit has kept a position from its goal
        self._stepped_at = self._repeat_until = -math.inf
        self._sent_poses = [math.nan] * self._count
        self._full_steps = [(-math.inf, [0.0] * n) for n in mapping.sizes]  # time and velocities
        self._restarted_at = [-math.inf] * len(self._limbs)
        self._map(0.0)  # loads the kernels

    def command(
        self,
        now: float,
        columns: Columns,
        limbs: Sequence[tuple[int, Places]],
        others: Sequence[tuple[str, int]] = (),
    ) -> None:
        """Take positions, velocities, efforts and maybe gains. Answer them with a `step`."""
        commands, interlock = self.commands, self.interlock
        if not interlock.enabled:
            return
        if now - self._stepped_at > commands.timeout:
            self._resumed.update(self._limbs)  # every output holds every limb
        for limb, places in limbs:
            values, at = columns, places
            if self._needed == POSITION and not self._positioning:
                values, at = self._with_gains(limb, columns, places)
            needed = values[self._needed]
            if needed and at and all(map(math.isfinite, map(needed.__getitem__, at))):
                if now - commands.heard_at[limb] > commands.timeout:
                    self._resumed.add(limb)
                commands.take(now, limb, values, at)
                self._known.add(limb)
                interlock.engaged = True
            else:
                commands.forget(limb)
                interlock.trip("refused", limb)
                if places:
                    self._report("refused", limb)
        for field in (VELOCITY, EFFORT) if self._positioning else ():
            column = columns[field]
            if column and field not in self._carried and any(map(math.isfinite, column)):
                self._carried.add(field)
        if others or self._others.joints:
            self._carried |= self._others.take(now, columns, others)

    def measure(
        self, now: float, columns: Columns, limbs: Sequence[tuple[int, Places]], stamp: Any = None
    ) -> bool:
        """Take motor angles and velocities. Returns whether to answer them with a `step`."""
        taken = self.states.receive(now, columns, limbs, stamp, self._resumed)
        return taken and (self._latch_lost_measurements() or self._driven)

    def watch(self, now: float) -> bool:
        """Drop what has gone stale. Returns whether a `step` can't wait for the next message."""
        stale_commands, stale_states = self.commands.expire(now), self.states.expire(now)
        stopped = self._others.expire(now)
        if stale_states:
            self._latch_lost_measurements()
        for limb in stale_commands:
            self.interlock.trip("stale", limb)
            if self._driven:
                self._report("stale", limb)
        if stopped or (self._driven and (stale_commands or stale_states)):
            self._repeat_until = now + _ZEROS_REPEATED_FOR
            return True
        if self._halts(now):
            return True
        unmeasured = not (self._positioning or self.states.fresh)
        repeating = self._ramping or unmeasured or now < self._repeat_until
        return repeating and now - self._stepped_at >= TICK / 2

    def step(self, now: float) -> tuple[list[list[float]], list[str]] | None:
        """What to send; nothing until every limb has something, and no position while disabled.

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
        flags, all_flags = tuple([int(status[span.start]) for span in self._spans]), 0
        for limb, each in enumerate(flags):
            all_flags |= each
            if each & (UNMEASURED | BAD_COMMAND) and limb in self.commands.fresh:
                fault = self.states.lack(limb) if each & UNMEASURED else "infinite"
                self._report(fault, limb)
                if limb in self.states.ever:  # else the driver has yet to start
                    interlock.trip(fault, limb)
        if self._halts(now):
            return self.step(now)
        if len(self._known) < len(flags) or all_flags & NOT_READY:
            self._mapping.reset()  # nothing goes out, so nothing may be remembered as sent
            self.states.observed = False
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
            self._ramping = bool(all_flags & MOTOR_SPEED) and poses != goals.tolist()
        columns = [angles, speeds, torques, *gains]
        others = self._others.send(columns) if self._others.joints else []
        if not (self._positioning or gains or self._fill_in(angles)):
            angles.clear()
        return columns, others

    def enable(self) -> list[Fault]:
        """Follow commands from now on, starting at the measured pose. Answer with a `step`.

        Returns what forbids it, if anything: the latched fault, or the limbs' lack of measurements.
        """
        if self.interlock.enabled:
            return []
        self._observe()
        needed = self.states.heard() | self._slowed if self._positioning else {*self._limbs}
        if obstacles := self.interlock.enable([*self.states.lacks(needed)]):
            return obstacles
        self._mapping.restart()
        self._sent_poses = [math.nan] * len(self._sent_poses)
        return []

    def disable(self, now: float) -> None:
        """Drop every command, and take no more until `enable`. Answer with a `step`."""
        # With nothing to take back, an old position could only pull a limb that has moved since.
        if self._others.let_go(now) or self._driven:
            self._repeat_until = now + _ZEROS_REPEATED_FOR
        self.interlock.disable()
        for limb in self._limbs:
            self.commands.forget(limb)
        self.commands.values[POSITION][:] = math.nan
        self._ramping = False

    def stop(self, now: float) -> int:
        """Let go of everything: damping, if it is a torque, would be held for ever.

        Returns how many steps to send for this ``now``, a `TICK` apart, to leave zeros behind.
        """
        self.disable(now)
        for limb in self._limbs:
            self.states.forget(limb)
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
        for fault in self.states.lacks(self.states.heard()):
            self.interlock.trip(*fault)
        return self.interlock.fault is not None

    def _restart(self, now: float) -> None:
        """After a gap, let the speed limit start from the measured pose."""
        self._observe()
        goals, states = self.commands.values[POSITION], self.states
        for limb in (self._slowed & self._resumed) - states.misfits:
            span = self._spans[limb]
            # With no measurement since the last output, that is still the best guess.
            if limb in states.fresh or states.heard_at[limb] > self._stepped_at:
                self._mapping.restart(where=limb)
                if self._positioning and math.isnan(goals[span.start]):
                    # A limb that was only held goes back, or under load it would creep.
                    goals[span] = self._sent_poses[span]
                if 0 < now - self._restarted_at[limb] < LONGEST_BEAT and self.sent:
                    self._report("restarting", limb)
                self._restarted_at[limb] = now
        self._resumed.clear()

    def _observe(self) -> None:
        self._known |= self.states.observe()

    def _map(self, dt: float) -> Result:
        self._observe()
        mapping, states, fallback = self._mapping, self.states, self._fallback
        poses, velocities, efforts, stiffness, damping = self._wanted
        if self._positioning:
            if len(self._carried) == 1:
                return mapping.command(poses, dt)
            for limb in self.commands.fresh - states.fresh if EFFORT in self._carried else ():
                self._drop(EFFORT, limb)
            # A velocity needs no measurement, but the loss of one is a fault in the drive or link.
            for limb in self.commands.fresh & (states.misfits | states.ever - states.fresh):
                self._drop(VELOCITY, limb)
            return mapping.command(poses, dt, velocities=velocities, efforts=efforts)
        if self._mode == "velocity":
            return mapping.command_velocity(velocities, horizon=states.timeout + _LONGEST_STEP)
        if self._mode == "effort":
            return mapping.command_effort(efforts, fallback_damping=fallback)
        return (mapping.command_pd if self._mode == "pd" else mapping.command_impedance)(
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
        """For a `TICK` after a limb's last full step, give a shortened one that step's velocities.

        A command that closely follows an output has earned no step yet, however slow its motion.
        To drop its velocity, as on a ramp, would jolt the drives in every cycle.
        """
        velocities = self.commands.values[VELOCITY].tolist()
        for limb, motors in enumerate(self._spans):
            wanted, (at, last) = velocities[motors], self._full_steps[limb]
            moving = any(wanted) and math.isfinite(sum(wanted))
            if any(speeds[motors]) or not moving or flags[limb] & ~MOTOR_TORQUE != MOTOR_SPEED:
                self._full_steps[limb] = now, speeds[motors]
            elif now - at < TICK:
                speeds[motors] = last

    def _drop(self, field: int, limb: int) -> None:
        feed_forward = self.commands.values[field][self._spans[limb]]
        if any(abs(feed_forward) > 0):
            self._report(self.states.lack(limb), limb)
            feed_forward[:] = 0.0

    def _with_gains(self, limb: int, columns: Columns, places: Places) -> tuple[Columns, Places]:
        """A limb's PD command as a message of its own. Unusable gains spoil its position."""
        picked, span = self.commands.picked, self._spans[limb]
        given = columns[STIFFNESS:] or (None, None)
        stiffness = picked(limb, given[0], places) if given[0] else self._gains[0][span]
        damping = picked(limb, given[1], places) if given[1] else self._gains[1][span]
        gains = [*stiffness, *damping]
        usable = all(0 <= gain < math.inf for gain in gains) and (any(given) or any(gains))
        # NaN is what ros2_control puts in an interface that nothing writes.
        rates = [picked(limb, column, places) for column in columns[1:3]]
        rates = [[0.0 if math.isnan(x) else x for x in each] for each in rates]
        pose = picked(limb, columns[POSITION], places) if usable else None
        return [pose, *rates, stiffness, damping], tuple(range(len(stiffness)))

    def _fill_in(self, positions: list[float]) -> bool:
        """Whether measured angles go out, where they drive nothing, for the other joints' sake."""
        if not any(map(math.isfinite, positions[self._count :])):
            return False
        if not (complete := all(map(math.isfinite, positions))):
            self._report("other positions", "")
        return complete
