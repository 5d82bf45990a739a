"""What the limits and the control kernels need of a limb: an ankle, or any other mechanism.

A limb is a record with the fields of `limit_fields`, and a body for each method here. A pose, and
the motors' angles, are tuples of the limb's width. Those angles are less the `offsets`.
"""

from typing import Any

import numpy as np

from limbwork._kernels import method, tuples

Values = tuples.Values
Square = tuples.Square


def record(scalars: str, **others: Any) -> np.dtype[Any]:
    """A record type with the named float fields, and others of the given types."""
    return np.dtype([*((name, np.float64) for name in scalars.split()), *others.items()])


def limit_fields(width: int) -> dict[str, Any]:
    """An absent limit is infinite, and ends are (lowest, highest)."""
    each, ends = (np.float64, (width,)), (np.float64, (width, 2))
    return {
        "box": ends,  # of each joint
        "ranges": ends,  # how far it goes in any legal pose
        "range_limits": ends,  # the status of the limit that it meets there
        "paces": each,  # the ratios of the joints' speed limits, for joints in different units
        "travels": ends,  # of each motor
        "home_angles": each,
        "idle_angles": each,  # for drives that need a number, before any has been measured
        "offsets": each,
        "max_speeds": each,
        "max_torques": each,
    }


@method
def home_of(limb: Any) -> Values:
    """The legal pose that all others are scaled towards."""
    raise NotImplementedError


@method
def angles_at(limb: Any, pose: Values) -> Values:
    """The motors' angles. They may be NaN where the pose is out of reach."""
    raise NotImplementedError


@method
def jacobian_of(limb: Any, pose: Values, angles: Values) -> Square:
    """d angles / d pose."""
    raise NotImplementedError


@method
def measure(limb: Any, angles: Values, guess: Values, rates: bool) -> tuple[Values, Square]:
    """The pose of the limb as it was assembled, or NaN; and its Jacobian if ``rates`` need it."""
    raise NotImplementedError


@method
def inspect(limb: Any, pose: Values) -> tuple[bool, Values, Square]:
    """Whether the pose is well clear of every singularity; its angles and its Jacobian."""
    raise NotImplementedError


@method
def reach_towards(limb: Any, direction: Values, size: float) -> float:
    """The greatest multiple of ``direction`` that is in reach; or anything from ``size`` up."""
    raise NotImplementedError


@method
def cone_towards(limb: Any, direction: Values, size: float) -> float:
    """Likewise for the cone, if there is one."""
    raise NotImplementedError
