"""A mechanism as bare geometry: its variables, and the loops that tie them.

An end is a point that its steps move, each about or along an axis as drawn with all steps at 0 (a
product of exponentials; Brockett 1984). Each loop is given in the body where its two ends part.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

Point = tuple[float, float, float]


class Variable(NamedTuple):
    """A coordinate of the model, or a turn of a ball joint. ``drawn`` is its value in the file."""

    name: str
    slides: bool
    drawn: float = 0.0
    lower: float = -math.inf
    upper: float = math.inf


class Step(NamedTuple):
    """A turn about a unit axis through a point, or a slide along it, by gain · x + offset."""

    variable: int
    slides: bool
    axis: Point
    point: Point
    gain: float = 1.0
    offset: float = 0.0


class End(NamedTuple):
    """A point, and the steps that carry it, from the loop's base outwards."""

    point: Point
    steps: tuple[Step, ...] = ()


class Loop(NamedTuple):
    """Two ends that meet; or, with a ``rod``, that are as far apart as that is from the origin.

    A rod with a step is a linear actuator. ``base`` is the body, or None for the world.
    """

    name: str
    base: str | None
    first: End
    second: End
    rod: End | None = None

    @property
    def steps(self) -> tuple[Step, ...]:
        return self.first.steps + self.second.steps + (self.rod.steps if self.rod else ())

    @property
    def variables(self) -> set[int]:
        return {step.variable for step in self.steps}


@dataclass(frozen=True)
class Linkage:
    """``joints`` and ``motors`` index the variables, and may share some. The others are passive."""

    variables: tuple[Variable, ...]
    loops: tuple[Loop, ...]
    joints: tuple[int, ...]
    motors: tuple[int, ...]

    def names(self, indices: Iterable[int]) -> list[str]:
        return [self.variables[i].name for i in indices]

    def steps_of(self, variable: int) -> list[Step]:
        return [x for loop in self.loops for x in loop.steps if x.variable == variable]

    def is_direct(self, step: Step) -> bool:
        """Whether no gear, screw or rack lies between a step and its variable."""
        return abs(step.gain) == 1 and step.slides == self.variables[step.variable].slides

    def is_geared(self, variable: int) -> bool:
        return not all(map(self.is_direct, self.steps_of(variable)))

    def compacted(self) -> "Linkage":
        """Without the variables that nothing uses."""
        used = sorted({*self.joints, *self.motors}.union(*(x.variables for x in self.loops)))

        def renumbered(end: End) -> End:
            steps = (step._replace(variable=used.index(step.variable)) for step in end.steps)
            return end._replace(steps=tuple(steps))

        loops = (
            Loop(name, base, renumbered(first), renumbered(second), rod and renumbered(rod))
            for name, base, first, second, rod in self.loops
        )
        return replace(
            self,
            variables=tuple(self.variables[i] for i in used),
            loops=tuple(loops),
            joints=tuple(map(used.index, self.joints)),
            motors=tuple(map(used.index, self.motors)),
        )


def as_point(vector: Iterable[float]) -> Point:
    x, y, z = map(float, vector)
    return x + 0.0, y + 0.0, z + 0.0
