"""A cycle's activations and joint loads, alike for the left and the right."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from limbwork._core import Floats, mirrored_names
from limbwork.feet import Footwork
from limbwork.gait._analysis import Gait
from limbwork.gait._curves import PERCENT, Curve, over_cycle
from limbwork.gait._cycles import frames_around
from limbwork.kinematics import body_poses
from limbwork.model import Model

_DIRECTIONS = ("forward", "up", "outward")


def in_whole_cycles(gait: Gait, times: Floats) -> NDArray[np.bool_]:
    """(frames, 2) for the left and the right: that foot has no load but what was measured."""
    known = np.zeros((len(times), 2), bool)
    for cycle in (each for each in gait.cycles if each.whole):
        known[frames_around(times, cycle.start, cycle.end), int(cycle.side == "right")] = True
    return known


def with_muscles(
    gait: Gait,
    footwork: Footwork,
    model: Model,
    times: Floats,
    q: Floats,
    activations: Floats,
    forces: Floats,
) -> Gait:
    """The same gait with more curves, which only its whole cycles have.

    Args:
        model, times, q: The motion.
        activations: (frames, muscles).
        forces: (frames, bodies, 3) N in the world's axes, that each body takes from its joint.
    """
    muscles, joints = _muscle_pairs(model), _joint_pairs(model, footwork)
    added = (
        *(Curve(name, "activation") for name in muscles),
        *(Curve(name, "load") for name in joints),
        *(Curve(f"{name}_{way}", "component") for name in joints for way in _DIRECTIONS),
    )
    # Each body carries along the pelvis's axes of the default pose, whatever its own are.
    at_rest = body_poses(model, model.default_q)[:, :3, :3]
    upright = at_rest[model.body_names.index(footwork.feet.pelvis)] @ footwork.feet.axes
    axes = body_poses(model, q)[..., :3, :3] @ at_rest.swapaxes(1, 2) @ upright
    loads = np.einsum("fbij,fbi->fbj", axes, forces) / footwork.weight
    sides = {}
    for foot, (side, mirror) in enumerate((("left", -1), ("right", 1))):
        own = loads[:, [pair[foot] for pair in joints.values()]] * (1, 1, mirror)
        active = activations[:, [pair[foot] for pair in muscles.values()]]
        sides[side] = np.hstack([active, np.linalg.norm(own, axis=2), own.reshape(len(own), -1)])
    values = np.full((len(gait.cycles), len(PERCENT), len(added)), np.nan)
    for cycle, curves in zip(gait.cycles, values, strict=True):
        if cycle.whole:
            curves[:] = over_cycle(cycle, times, sides[cycle.side])
    values = np.concatenate([gait.values, values], axis=2)
    return replace(gait, curves=gait.curves + added, values=values)


def _muscle_pairs(model: Model) -> dict[str, list[int]]:
    """The left and the right one's index by their shared name. A lone muscle stands for both."""
    pairs = mirrored_names(model.muscle_names)
    paired = {name for pair in pairs.values() for name in pair}
    pairs |= {name: (name, name) for name in model.muscle_names if name not in paired}
    return {name: [*map(model.muscle_names.index, pair)] for name, pair in pairs.items()}


def _joint_pairs(model: Model, footwork: Footwork) -> dict[str, list[int]]:
    """Likewise the bodies from thigh to foot, by the shared name of their joints."""
    joints, pairs = {body.name: body.joint or body.name for body in model.bodies}, {}
    for pair in zip(*(foot.leg for foot in footwork.feet.each), strict=False):
        names = [joints[body] for body in pair]
        pairs[next(iter(mirrored_names(names)), names[1])] = [*map(model.body_names.index, pair)]
    return pairs
