"""A model's muscles: their paths and their forces. Array arguments take any leading axes."""

from limbwork.musculature._geometry import (
    lengths,
    lengths_and_moment_arms,
    moment_arms,
    path_loads,
    speeds,
)

__all__ = [
    "lengths",
    "lengths_and_moment_arms",
    "moment_arms",
    "path_loads",
    "speeds",
]
