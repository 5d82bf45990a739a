"""What the motors may be sent, while commands and measurements come, fail and go stale."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

from limbwork._core import Floats
from limbwork.ankle._inputs import EFFORT, POSITION, VELOCITY, Columns, LegInputs, Places
from limbwork.ankle._map import AnkleMap, AnkleResult
from limbwork.ankle._status import BAD_COMMAND, MOTOR_SPEED, NOT_READY, UNMEASURED

TICK = 0.005  # s between calls of `Supervisor.watch`
# The field that a mode's commands need, and the one that drives its motors.
MODES = {
    "position": (POSITION, POSITION),
    "velocity": (VELOCITY, VELOCITY),
    "effort": (EFFORT, EFFORT),
    "pd": (POSITION, EFFORT),
}

_LONGEST_STEP = 4 * TICK  # s; a pause earns no bigger step from the speed limit
_ZEROS_REPEATED_FOR = 0.05  # s; a best-effort receiver may miss one message


class _OtherJoint(NamedTuple):
    """A joint that is passed on. It is ``watched`` if it came with a velocity or an effort."""

    position: float
    velocity: float
    effort: float
    watched: bool
    time: float


class Supervisor:
    """Keeps every velocity and torque on fresh, good data. It has no clock: ``now`` is seconds.

    Receivers hold the last value, and some keep only the last message. So a field, once sent, is
    always sent, and what has gone stale is sent as zeros several times.

    Args:
        gains: Pitch and roll stiffness, and damping, for `pd` commands that carry none.
        report: Takes each fault: "refused", "infinite", "stale", "unmeasured" or "misfit" with its
            leg, and "other unusable", "other stale" or "other positions" with the joint's name.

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
    ) -> None:
        self._ankles, self._mode, self._report = ankles, mode, report
        self._fallback, self._gains = fallback_damping, gains
        self._needed, driving = MODES[mode]
        self._positioning = holds = mode == "position"  # then the last good positions stay
        self.commands = LegInputs(5, len(ankles.legs), command_timeout, kept=int(holds))
        self.states = LegInputs(2, len(ankles.legs), state_timeout, kept=2 * holds)
        self.sent: Counter[tuple[int, ...]] = Counter()
        self._carried = {POSITION, driving}  # the fields of the output
        self._others: dict[str, _OtherJoint] = {}
        self._others_sent = False
        self._known: set[int] = set()  # legs that have had a good command or measurement
        self._ever_measured: set[int] = set()
        self._misfits: set[int] = set()  # legs whose last measurement fits no pose
        self._observed = False  # whether the map has seen the states as they are now
        self._driven = not holds  # whether a velocity or a torque is in play
        self._ramping = False  # whether the speed limit has kept a position from its goal
        self._stepped_at = self._repeat_until = -math.inf
        self._map(0.0)  # loads the kernels

    def command(
        self,
        now: float,
        columns: Columns,
        legs: Sequence[tuple[int, Places]],
        others: Sequence[tuple[str, int]] = (),
    ) -> None:
        """Take positions, velocities, efforts and maybe gains. Answer them with a `step`."""
        for leg, places in legs:
            values, at = columns, places
            if self._mode == "pd":
                values, at = self._with_gains(columns, places), (0, 1)
            needed = values[self._needed]
            if needed and at and math.isfinite(needed[at[0]]) and math.isfinite(needed[at[1]]):
                self.commands.take(now, leg, values, at)
                self._known.add(leg)
            else:
                self.commands.forget(leg)
                if places:
                    self._report("refused", leg)
        for field in (VELOCITY, EFFORT) if self._positioning else ():
            column = columns[field]
            if column and field not in self._carried and any(map(math.isfinite, column)):
                self._carried.add(field)
        if self._others and self._others_sent:
            self._others = {name: each for name, each in self._others.items() if each.watched}
        self._others_sent = False
        for name, place in others:
            self._pass_on(now, name, [each[place] if each else math.nan for each in columns[:3]])

    def measure(self, now: float, columns: Columns, legs: Sequence[tuple[int, Places]]) -> bool:
        """Take motor angles and velocities. Returns whether to answer them with a `step`."""
        for leg, places in legs:
            self.states.take(now, leg, columns, places)
            self._observed = False
        return self._driven and bool(legs)

    def watch(self, now: float) -> bool:
        """Drop what has gone stale. Returns whether a `step` can't wait for the next message."""
        stale_commands, stale_states = self.commands.expire(now), self.states.expire(now)
        self._observed &= self._positioning or not stale_states
        stopped = self._expire_others(now)
        for leg in stale_commands if self._driven else ():
            self._report("stale", leg)
        if stopped or (self._driven and (stale_commands or stale_states)):
            self._repeat_until = now + _ZEROS_REPEATED_FOR
            return True
        unmeasured = not (self._positioning or self.states.fresh)
        repeating = self._ramping or unmeasured or now < self._repeat_until
        return repeating and now - self._stepped_at >= TICK / 2

    def step(self, now: float) -> tuple[list[list[float]], list[str]] | None:
        """What to send; nothing until every leg has something.

        Returns:
            Positions, velocities and efforts, and the other joints' names. Each of the three is
            empty, or finite for each motor and then each other joint.
        """
        result = self._map(min(now - self._stepped_at, _LONGEST_STEP))
        self._stepped_at = now
        flags, all_flags = tuple(result.status.tolist()), 0
        for leg, each in enumerate(flags):
            all_flags |= each
            if each & (UNMEASURED | BAD_COMMAND) and leg in self.commands.fresh:
                self._report(self._lack(leg) if each & UNMEASURED else "infinite", leg)
        if len(self._known) < len(flags) or all_flags & NOT_READY:
            self._ankles.reset()  # nothing goes out, so nothing may be remembered as sent
            self._observed = False
            self._others.clear()
            return None
        self.sent[flags] += 1
        angles = result.angles.ravel().tolist()
        speeds = result.velocities.ravel().tolist() if VELOCITY in self._carried else []
        torques = result.efforts.ravel().tolist() if EFFORT in self._carried else []
        if self._positioning:
            self._driven = any(speeds) or any(torques)
            self._ramping = bool(all_flags & MOTOR_SPEED) and not any(speeds)
        columns, self._others_sent = [angles, speeds, torques], True
        for other in self._others.values():
            for field in self._carried:
                columns[field].append(other[field])
        if not (self._positioning or (self._others and self._fill_in(angles, 2 * len(flags)))):
            angles.clear()
        return columns, [*self._others]

    def stop(self) -> int:
        """Let go of everything: damping would be held for ever, as a constant torque.

        Returns how many steps to send, a `TICK` apart, to leave zeros behind.
        """
        for leg in range(len(self._ankles.legs)):
            self.commands.forget(leg)
            self.states.forget(leg)
        self.commands.values[POSITION][:] = math.nan
        self._observed &= self._positioning
        self._others = {k: v._replace(velocity=0.0, effort=0.0) for k, v in self._others.items()}
        return round(_ZEROS_REPEATED_FOR / TICK) if self.sent and len(self._carried) > 1 else 0

    def _map(self, dt: float) -> AnkleResult:
        ankles, states, fallback = self._ankles, self.states, self._fallback
        if not self._observed:
            seen = ankles.observe(states.values[POSITION], velocities=states.values[VELOCITY])
            good = {leg for leg, flags in enumerate(seen.status.tolist()) if not flags}
            self._known |= good
            self._ever_measured |= states.fresh
            self._misfits, self._observed = self._ever_measured - good, True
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
        return ankles.command_pd(
            poses,
            dt,
            stiffness=stiffness,
            damping=damping,
            velocities=velocities,
            efforts=efforts,
            fallback_damping=fallback,
        )

    def _drop(self, feed_forward: Floats, leg: int) -> None:
        if any(abs(feed_forward[leg]) > 0):
            self._report(self._lack(leg), leg)
            feed_forward[leg] = 0.0

    def _lack(self, leg: int) -> str:
        return "misfit" if leg in self.states.fresh else "unmeasured"

    def _with_gains(self, columns: Columns, places: Places) -> Columns:
        """The five pairs of a leg's PD command. Unusable gains spoil its position."""
        given = columns[3:] or (None, None)
        stiffness = _pair(given[0], places) if given[0] else self._gains[0]
        damping = _pair(given[1], places) if given[1] else self._gains[1]
        gains = [*stiffness, *damping]
        usable = all(0 <= gain < math.inf for gain in gains) and (any(given) or any(gains))
        # NaN is what ros2_control puts in an interface that nothing writes.
        extras = [[0.0 if math.isnan(x) else x for x in _pair(c, places)] for c in columns[1:3]]
        return [_pair(columns[POSITION], places) if usable else None, *extras, stiffness, damping]

    def _pass_on(self, now: float, name: str, values: list[float]) -> None:
        known = [field for field, value in enumerate(values) if math.isfinite(value)]
        if not (POSITION in known if self._positioning else known):
            self._report("other unusable", name)
            return
        self._carried.update(known)
        speed, effort = (values[field] if field in known else 0.0 for field in (VELOCITY, EFFORT))
        self._others[name] = _OtherJoint(values[0], speed, effort, bool(speed or effort), now)

    def _expire_others(self, now: float) -> bool:
        """Zero the other joints that have gone stale, and drop them once that has been repeated."""
        stopped = False
        for name, other in list(self._others.items()):
            if now - other.time <= self.commands.timeout:
                continue
            if other.velocity or other.effort:
                self._report("other stale", name)
                self._others[name] = other._replace(velocity=0.0, effort=0.0, time=now)
                stopped = True
            elif self._others_sent:
                del self._others[name]
        return stopped

    def _fill_in(self, positions: list[float], motors: int) -> bool:
        """Whether measured angles go out, outside position mode, for the other joints' sake."""
        if not any(map(math.isfinite, positions[motors:])):
            return False
        if not (complete := all(map(math.isfinite, positions))):
            self._report("other positions", "")
        return complete


def _pair(column: Sequence[float] | None, places: Places) -> tuple[float, float]:
    """One leg's two values; NaN where the message has none."""
    return (column[places[0]], column[places[1]]) if column and places else (math.nan, math.nan)
