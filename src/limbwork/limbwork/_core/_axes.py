"""Which way is up: axes by name, and the turn from one to another."""

import numpy as np

from limbwork._core._checks import Floats
from limbwork.errors import LimbworkError, unknown_name

AXES = {
    sign + name: (-1.0 if sign else 1.0) * axis
    for sign in ("", "-")
    for name, axis in zip("xyz", np.eye(3), strict=True)
}


def axis_name(text: str) -> str:
    """The key of `AXES` that a user means by "Z" or "+z"."""
    name = str(text).strip().lower().removeprefix("+")
    if name not in AXES:
        raise LimbworkError(unknown_name("up axis", text, [*AXES, "auto"]))
    return name


def nearest_axis(direction: Floats, least: float) -> str | None:
    """The axis along which a (3,) vector reaches furthest, if that is over ``least``."""
    name = max(AXES, key=lambda each: AXES[each] @ direction)
    return name if AXES[name] @ direction > least else None


def up_direction(gravity: Floats) -> Floats:
    """(3,) the unit vector against gravity; zeros without any."""
    return -gravity / (np.linalg.norm(gravity) or 1.0)


def turn_up(up_axis: str, gravity: Floats) -> Floats:
    """(3, 3) the least rotation that sets the named axis against ``gravity``."""
    source = AXES[axis_name(up_axis)]
    if not gravity.any():
        raise LimbworkError("the model has no gravity, and so no up axis; leave the up axis out")
    return rotation_between(source, up_direction(gravity))


def rotation_between(source: Floats, target: Floats) -> Floats:
    """(3, 3) the least rotation from one unit vector to another; none if either is zero."""
    if source @ target < 1e-9 - 1:  # half a turn, about the axis that is most across them
        about = np.eye(3)[np.abs(source).argmin()]
        about -= (about @ source) * source
        return 2 * np.outer(about, about) / (about @ about) - np.eye(3)
    skew = np.outer(target, source) - np.outer(source, target)
    return np.eye(3) + skew + skew @ skew / (1 + source @ target)
