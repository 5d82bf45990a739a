"""Which way is up in a motion, and in its loads."""

from dataclasses import replace

import numpy as np

from limbwork._core import Floats, turn_up, warn
from limbwork.errors import option
from limbwork.kinetics._loads import BEARING, WORLD, Measured
from limbwork.kinetics._root import clear_axis, floating_root, standing_direction, up_axis_of
from limbwork.model import Model


def supporting_axis(loads: Measured, sampled: Floats, weight: float) -> str | None:
    """The world's axis along which the loads, (frames, loads, 9), carry the model, if they do."""
    pushes = sampled[:, [force.frame in WORLD for force in loads.forces], :3]
    total = np.nansum(pushes, axis=(0, 1)) / len(pushes)
    size = np.linalg.norm(total)
    return clear_axis(total / size) if size > BEARING * weight > 0 else None


def with_gravity(model: Model, q: Floats, up_axis: str | None, support: str | None) -> Model:
    """The model, with its gravity against ``up_axis``. One that seems wrong is reported."""
    own, standing = up_axis_of(model), clear_axis(standing_direction(model, q))
    stands = f"the model stands along {standing} in this motion"
    if up_axis == "auto":
        up_axis = standing if standing != own and support != own else None
        if up_axis:
            warn("up-axis-detected", f"{stands}, so that is taken for up", found=standing)
        elif standing is None and support != own and floating_root(model):
            message = f"the motion doesn't show which way is up, so the model's {own} is kept"
            warn("up-axis", message, found=None)
    elif up_axis is None and standing not in (None, own) and support != own:
        message = (
            f"{stands}, but its gravity has {own} for up, so the forces are those of someone lying "
            f"down. Give {option('up_axis', standing)} if the recording is {standing}-up, or "
            f"{option('up_axis', own)} if they did lie"
        )
        warn("up-axis", message, found=standing)
    if up_axis is None:
        return model
    upright = replace(model, gravity=turn_up(up_axis, model.gravity).T @ model.gravity)
    if standing == own != up_axis_of(upright):
        message = (
            f"{up_axis} is taken for up, but {stands}. If its markers were turned when they were "
            f"fitted, leave {option('up_axis')} out here"
        )
        warn("up-axis", message, found=standing)
    return upright


def loads_turn(model: Model, up_axis: str | None, support: str | None) -> Floats | None:
    """(3, 3) from the loads' axes to the motion's, if they differ."""
    sideways = support not in (None, up_axis_of(model)) and floating_root(model) is not None
    if up_axis == "auto":
        up_axis = support if sideways else None
        if up_axis:
            message = f"the loads push along {up_axis}, so that is taken for their up axis"
            warn("loads-up-axis-detected", message, found=support)
    elif up_axis is None and sideways:
        message = (
            f"the loads push along {support}, but up is {up_axis_of(model)}. If they were "
            f"recorded {support}-up, give {option('loads_up_axis', support)}; if they are the "
            "forces on the plates, and not on the body, negate them"
        )
        warn("loads-up-axis", message, found=support)
    return turn_up(up_axis, model.gravity) if up_axis else None
