"""A model's muscles: their paths and their forces. Array arguments take any leading axes."""

from limbwork.musculature._effort import MuscleEffort
from limbwork.musculature._geometry import (
    lengths,
    lengths_and_moment_arms,
    moment_arms,
    opensim_lengths,
    path_loads,
    speeds,
)
from limbwork.musculature._optimization import StaticOptimizer, static_optimization
from limbwork.musculature._outlines import path_tracer
from limbwork.musculature._state import MuscleState, muscle_state

__all__ = [
    "MuscleEffort",
    "MuscleState",
    "StaticOptimizer",
    "lengths",
    "lengths_and_moment_arms",
    "moment_arms",
    "muscle_state",
    "path_loads",
    "speeds",
    "static_optimization",
]
