"""Inverse dynamics of a recorded motion, in memory."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from limbwork._core import Floats, earlier_frames, turn_up, warn
from limbwork.dynamics import Load, Trajectory, differentiate_motion, inverse_dynamics
from limbwork.errors import LimbworkError, listed, option, unknown_name
from limbwork.filters import Filter
from limbwork.formats import ExternalForce
from limbwork.kinetics._loads import check_points, sample_loads, supporting_axis, turned
from limbwork.kinetics._motion import check_motion, check_stamps, coordinates_of
from limbwork.kinetics._root import (
    clear_axis,
    floating_root,
    standing_direction,
    tree_order,
    up_axis_of,
)
from limbwork.model import Model
from limbwork.series import Series

_GROUPS = {
    "all": ("muscle", "actuator", "force"),
    "actuators": ("muscle", "actuator"),
    "muscles": ("muscle",),
}


@dataclass(frozen=True, eq=False)
class JointForces:
    """The result of inverse dynamics.

    Attributes:
        forces: N·m and N, named and ordered as in OpenSim: ``knee_moment``, ``pelvis_tx_force``.
        trajectory: The same with the filtered motion, in the model's order. Its model has the
            gravity that was used.
        residual_force, residual_moment: (frames,) the size of what a floating root needs from
            nowhere, in N and N·m; None for a model that is fixed to the world.
    """

    forces: Series
    trajectory: Trajectory
    residual_force: Floats | None
    residual_moment: Floats | None


@np.errstate(all="ignore")
def joint_forces(
    model: Model,
    motion: Series,
    *,
    filter: Filter | None = None,
    loads: Sequence[ExternalForce] = (),
    load_data: Series | None = None,
    time_range: tuple[float, float] = (-math.inf, math.inf),
    exclude: Sequence[str] = ("Muscles",),
    fold_couplers: bool = False,
    up_axis: str | None = None,
    loads_up_axis: str | None = None,
    damping: bool = False,
) -> JointForces:
    """The forces that a motion needs, at its own times. What is doubtful comes as a warning.

    Args:
        motion: Coordinates by name, in radians and metres.
        filter: By default the quintic spline, which smooths nothing. The whole motion is filtered,
            whatever the ``time_range`` in seconds.
        loads, load_data: Measured loads, and the series that holds their columns.
        exclude: Loads to leave out, and the model's forces that you know not to be modelled: by
            name, by group, or as "All", "Actuators" or "Muscles".
        fold_couplers: Report the independent coordinates alone, each with the forces of those
            that follow it. Otherwise every joint of the open tree stands for itself.
        up_axis: The axis of the motion's world that is up, such as "z" or "-y", or "auto".
            Gravity is turned to fit.
        loads_up_axis: The same for loads that are not in the motion's axes, which are turned.
        damping: Also overcome the joints' viscous friction.
    """
    excluded = [exclude] if isinstance(exclude, str) else list(exclude)
    _check_exclusions(model, loads, excluded)
    model = model.reduced() if fold_couplers else model
    recorded = coordinates_of(model, motion)
    rows = earlier_frames(motion.times, time_range)
    times = motion.times[rows]
    q, qd, qdd = (x[rows] for x in differentiate_motion(model, motion.times, recorded, filter))
    check_motion(model, times, recorded[rows])
    if filter is None or filter.method == "spline":
        check_stamps(motion.times)

    weight = model.total_mass * float(np.linalg.norm(model.gravity))
    applied: list[Load] = []
    if acting := [each for each in loads if each.name not in excluded]:
        if load_data is None or not len(load_data):
            raise LimbworkError("the loads have no data; name the file that holds their columns")
        applied = sample_loads(acting, load_data, times, weight)
    support = supporting_axis(applied, weight)
    model = _with_gravity(model, q, up_axis, support)
    applied = _in_motion_axes(model, applied, loads_up_axis, support)
    check_points(model, q, applied, weight)

    tau = inverse_dynamics(model, q, qd, qdd, applied or None, damping=damping)
    trajectory = Trajectory(model, times, q, qd, qdd, tau)
    named, order = trajectory.series("tau"), tree_order(model)
    names, units = [named.names[i] for i in order], [named.units[i] for i in order]
    forces = Series(times, names, tau.take(order, axis=1), units)
    if (root := floating_root(model)) is None:
        return JointForces(forces, trajectory, None, None)
    if not applied and weight:
        warn(
            "no-loads",
            "no ground reactions are given, so the body's weight shows as a residual at "
            f"'{root.body}', and the moments of any leg that bears weight mean little. Those of "
            "the trunk and of free limbs hold",
            body=root.body,
        )
    force, moment = (np.linalg.norm(tau[:, dofs], axis=1) for dofs in (root.slides, root.turns))
    return JointForces(forces, trajectory, force, moment)


def _check_exclusions(model: Model, loads: Sequence[ExternalForce], excluded: list[str]) -> None:
    """Name the model's forces that OpenSim or biorbd would apply, as we never do."""
    forces = [each for each in model.passed_over if each.role in _GROUPS["all"]]
    roles = {role for name in excluded for role in _GROUPS.get(name.lower(), ())}
    if named := [name for name in excluded if name.lower() not in _GROUPS]:
        valid = dict.fromkeys(["All", "Actuators", "Muscles", *(each.name for each in loads)])
        valid |= dict.fromkeys(name for each in forces for name in (*each.groups, each.name))
        for name in named:
            if name not in valid and all(each.name != name for each in model.passed_over):
                message = unknown_name("force or group to exclude", name, filter(None, valid))
                warn("unknown-exclusion", message, name=name)
    forces = [each for each in forces if each.role not in roles]
    if forces and not any(each.kind.endswith("Controller") for each in model.passed_over):
        roles.add("actuator")  # with nothing to control it, it stays at rest
    acting = [
        f"{each.name} ({each.kind})"
        for each in forces
        if each.role not in roles and {each.name, *each.groups}.isdisjoint(named)
    ]
    if acting:
        warn(
            "forces-not-modelled",
            f"these forces of the model would act, but are not modelled: {listed(acting, 30)}. The "
            f"result is that without them; {option('exclude')} (forces_to_exclude) says that you "
            "mean it",
            forces=acting,
        )


def _with_gravity(model: Model, q: Floats, up_axis: str | None, support: str | None) -> Model:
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


def _in_motion_axes(
    model: Model, loads: list[Load], up_axis: str | None, support: str | None
) -> list[Load]:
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
    return [turned(load, turn_up(up_axis, model.gravity)) for load in loads] if up_axis else loads
