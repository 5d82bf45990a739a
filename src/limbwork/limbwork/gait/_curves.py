"""A cycle's angles, moments, powers and ground reactions, alike for the left and the right."""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, mirrored_names
from limbwork.dynamics import Trajectory
from limbwork.feet import Footwork, Reactions
from limbwork.gait._cycles import Cycle
from limbwork.kinematics import body_jacobians, body_poses
from limbwork.model import Model

PERCENT = np.arange(101.0)

_UNITS = {"angle": "°", "moment": "N·m/kg", "power": "W/kg", "force": "N/kg"}
_ENDINGS = {"angle": "deg", "moment": "moment_Nm_kg", "power": "power_W_kg", "force": "N_kg"}
_UNITS |= {"activation": "0 to 1", "load": "weights", "component": "weights"}
_ENDINGS |= {"activation": "activation", "load": "load_BW", "component": "BW"}
_PELVIS = ("pelvis_tilt", "pelvis_list", "pelvis_rotation")
_GROUND = ("ground_forward", "ground_up", "ground_outward")


class Curve(NamedTuple):
    """What a curve shows: the "angle", "moment" or "power" of a joint, or a "force".

    With muscles, it may be one's "activation", a joint's "load", or a "component" of that.
    """

    joint: str
    quantity: str

    @property
    def name(self) -> str:
        """Its column in ``curves.csv``, such as ``hip_flexion_moment_Nm_kg``."""
        return f"{self.joint}_{_ENDINGS[self.quantity]}"

    @property
    def title(self) -> str:
        """For a figure, such as "knee moment"."""
        words = self.joint.replace("_", " ")
        return (
            words if self.quantity == "angle" else f"{words.removesuffix(' angle')} {self.quantity}"
        )

    @property
    def unit(self) -> str:
        """As people write it."""
        return _UNITS[self.quantity]


class _Joint(NamedTuple):
    """The left and the right one's names, and the sign that gives the left the right's sense."""

    names: tuple[str, str]
    signs: tuple[float, float]


class Curves:
    """Takes each cycle's curves from one trial."""

    def __init__(
        self, footwork: Footwork, trajectory: Trajectory, reactions: Reactions | None
    ) -> None:
        self.footwork, self.trajectory, self.reactions = footwork, trajectory, reactions
        self.joints = _leg_joints(footwork)
        self.each = (
            *(Curve(name, "angle") for name in (*_PELVIS, *self.joints)),
            *(Curve(name, kind) for kind in ("moment", "power") for name in self.joints),
            *(Curve(name, "force") for name in _GROUND),
        )

    def of(self, cycle: Cycle, frames: slice) -> Floats:
        """(101, curves). Without a whole cycle's loads, all but the angles are NaN."""
        motion, model, up = self.trajectory, self.trajectory.model, self.footwork.up
        foot, mirror = (0, -1.0) if cycle.side == "left" else (1, 1.0)
        names = [joint.names[foot] for joint in self.joints.values()]
        signs = np.array([joint.signs[foot] for joint in self.joints.values()])
        dofs = [model.dof_names.index(_dof(model, name)) for name in names]
        lab = np.column_stack([cycle.heading, up, np.cross(cycle.heading, up)])
        poses = body_poses(model, motion.q[frames], self.footwork.feet.pelvis)
        pelvis = _tilt_list_rotation(lab.T @ poses[:, :3, :3] @ self.footwork.feet.axes)
        angles = motion.q[frames][:, [*map(model.coordinate_names.index, names)]]
        values = np.degrees(np.hstack([pelvis * (1, mirror, mirror), angles * signs]))
        if cycle.whole and self.reactions:
            moments = self.reactions.tau[frames][:, dofs]
            ground = self.reactions.forces[frames, foot] @ lab * (1, 1, mirror)
            loads = np.hstack([moments * signs, moments * motion.qd[frames][:, dofs], ground])
            values = np.hstack([values, loads / model.total_mass])
        curves = np.full((len(PERCENT), len(self.each)), np.nan)
        curves[:, : values.shape[1]] = over_cycle(cycle, motion.times[frames], values)
        return curves


def over_cycle(cycle: Cycle, times: Floats, values: Floats) -> Floats:
    """(101, columns) at each per cent of the cycle, from (frames, columns)."""
    at = cycle.start + PERCENT / 100 * (cycle.end - cycle.start)
    return np.column_stack([np.interp(at, times, each) for each in values.T])


def mean_and_spread(curves: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation along the first axis, of what is not NaN.

    One value has no deviation, which is NaN.
    """
    count = np.isfinite(curves).sum(axis=0)
    with np.errstate(all="ignore"):
        mean = np.nansum(curves, axis=0) / count
        return mean, np.sqrt(np.nansum((curves - mean) ** 2, axis=0) / np.maximum(count - 1, 0))


def in_words(mean: float, spread: float) -> str:
    """A measure with its spread, such as "1.25 ± 0.04"; nothing for one that is not known."""
    digits = 1 + (abs(mean) < 10) + (abs(mean) < 1)
    return " ± ".join(f"{x:.{digits}f}" for x in (mean, spread) if np.isfinite(x))


def _dof(model: Model, coordinate: str) -> str:
    return model.coordinates[model.coordinate_names.index(coordinate)].dof or coordinate


def _tilt_list_rotation(turns: Floats) -> Floats:
    """(frames, 3) about right, forward and up in turn, as OpenSim's gait models have them."""
    tilt = np.arctan2(-turns[:, 0, 1], turns[:, 1, 1])
    rotation = np.arctan2(-turns[:, 2, 0], turns[:, 2, 2])
    return np.column_stack([tilt, np.arcsin(turns[:, 2, 1].clip(-1, 1)), rotation])


def _leg_joints(footwork: Footwork) -> dict[str, _Joint]:
    """The free angles from hip to foot that both legs have, under their name without a side."""
    model, feet = footwork.model.reduced(), footwork.feet
    angles = {each.name for each in model.coordinates if each.kind == "rotational"}
    bodies = {body.name: body for body in model.bodies}
    left, right = (
        [
            *dict.fromkeys(
                x for b in foot.leg for m in bodies[b].motions for x in m.coordinates if x in angles
            )
        ]
        for foot in feet.each
    )
    pairs = mirrored_names([*left, *right]) or {
        b: (a, b) for a, b in zip(left, right, strict=False)
    }
    turns = body_jacobians(model, model.default_q, [foot.body for foot in feet.each])[:, 3:]
    across = body_poses(model, model.default_q, feet.pelvis)[:3, :3] @ feet.axes[:, 2]
    joints = {}
    for shared, names in pairs.items():
        a, b = (turns[i, :, model.dof_names.index(_dof(model, x))] for i, x in enumerate(names))
        # In a mirror, an axis of rotation keeps only its part across the mirror.
        joints[shared] = _Joint(
            names, (-1.0 if a @ (2 * (b @ across) * across - b) < 0 else 1.0, 1.0)
        )
    return joints
