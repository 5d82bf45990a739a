"""Inverse dynamics of a recorded motion, in memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, earlier_frames, warn
from limbwork.dynamics import Trajectory, differentiate_motion, filter_ends, inverse_dynamics
from limbwork.errors import LimbworkError, option
from limbwork.feet import Footwork, Reactions, contact_threshold, find_feet
from limbwork.filters import Filter, true_times
from limbwork.formats import ExternalForce
from limbwork.kinetics import _ground
from limbwork.kinetics._axes import loads_turn, supporting_axis, with_gravity
from limbwork.kinetics._exclusions import check_exclusions
from limbwork.kinetics._ground import Flags
from limbwork.kinetics._loads import Measured, gather_loads
from limbwork.kinetics._motion import check_motion, check_stamps, coordinates_of
from limbwork.kinetics._plates import loads_on_feet
from limbwork.kinetics._plausible import check_ranges
from limbwork.kinetics._root import Root, floating_root, tree_order
from limbwork.model import Model
from limbwork.series import Series

_SUSPECT_RESIDUAL = 0.25  # of the weight; under it in every frame, no step can be lacking


@dataclass(frozen=True, eq=False)
class JointForces:
    """The result of inverse dynamics.

    Attributes:
        forces: N·m and N, named and ordered as in OpenSim: ``knee_moment``, ``pelvis_tx_force``.
        trajectory: The same with the filtered motion, in the model's order. Its model has the
            gravity that was used.
        residual_force, residual_moment: (frames,) the size of what a floating root needs from
            nowhere, in N and N·m; None for a model that is fixed to the world. They are NaN
            where a foot's load is not measured.
        ends: (frames,) the filter had data on one side alone, so the forces are less sure.
        footwork: The model's feet through the whole motion, if it has any.
        reactions: What was measured on them, if anything was.
    """

    forces: Series
    trajectory: Trajectory
    residual_force: Floats | None
    residual_moment: Floats | None
    ends: Flags | None = None
    footwork: Footwork | None = None
    reactions: Reactions | None = None
    _applied: Measured | None = field(default=None, repr=False)

    def applied_loads(self) -> tuple[list[ExternalForce], Series]:
        """Each body's load as it was applied, at its own rate and in the model's ground axes.

        The columns are ``BODY_force_vx``, ``BODY_force_px``, ``BODY_torque_x`` and so on. A load
        that is not known is zero in them.
        """
        if self._applied is None:
            raise LimbworkError(f"no loads were applied; give {option('loads', 'auto')}")
        return self._applied.by_body()


@np.errstate(all="ignore")
def joint_forces(
    model: Model,
    motion: Series,
    *,
    filter: Filter | None = None,
    loads: Sequence[ExternalForce] | Literal["auto"] = (),
    load_data: Series | None = None,
    time_range: tuple[float, float] = (-math.inf, math.inf),
    exclude: Sequence[str] = ("Muscles",),
    fold_couplers: bool = False,
    up_axis: str | None = None,
    loads_up_axis: str | None = None,
    damping: bool = False,
    force_cutoff: float | None = None,
    force_threshold: float | None = None,
    feet: Sequence[str] = (),
    plate_corners: Mapping[str, ArrayLike] | None = None,
    trust_loads: bool = False,
) -> JointForces:
    """The forces that a motion needs, at its own times. What is doubtful comes as a warning.

    Args:
        motion: Coordinates by name, in radians and metres.
        filter: By default the quintic spline, which smooths nothing. The whole motion is filtered,
            whatever the ``time_range`` in seconds.
        loads, load_data: Measured loads, and the series that holds their columns. With "auto",
            each contact on each of its force plates goes to the foot that stands there.
        exclude: Loads to leave out, and the model's forces that you know not to be modelled: by
            name, by group, or as "All", "Actuators" or "Muscles".
        fold_couplers: Report the independent coordinates alone, each with the forces of those
            that follow it. Otherwise every joint of the open tree stands for itself.
        up_axis: The axis of the motion's world that is up, such as "z" or "-y", or "auto".
            Gravity is turned to fit.
        loads_up_axis: The same for loads that are not in the motion's axes, which are turned.
        damping: Also overcome the joints' viscous friction.
        force_cutoff: Hz of a low-pass for the loads, which is best the motion's own.
        force_threshold: The newtons over which a plate is touched; by default 20.
        feet: The bodies that are feet, if `limbwork.feet.find_feet` does not find them.
        plate_corners: (4, 3) m for each plate, as from `limbwork.formats.read_plate_corners`.
        trust_loads: Apply the loads as they are, like OpenSim, even where a foot stands beside
            the plates or an idle plate reads a force. Both are then only reported.
    """
    excluded, auto = [exclude] if isinstance(exclude, str) else list(exclude), loads == "auto"
    if isinstance(loads, str) and not auto:
        raise LimbworkError(f"loads must be 'auto' or a list of ExternalForce, not '{loads}'")
    named = () if isinstance(loads, str) else loads
    check_exclusions(model, named, excluded)
    acting = [each for each in named if each.name not in excluded]
    found, model = find_feet(model, feet), model.reduced() if fold_couplers else model
    recorded = coordinates_of(model, motion)
    rows = earlier_frames(motion.times, time_range)
    as_stamped = isinstance(filter, Filter) and filter.method == "spline"
    clock = motion.times if as_stamped else true_times(motion.times)
    whole = differentiate_motion(model, motion.times, recorded, filter)
    times, state = motion.times[rows], [x[rows] for x in whole]
    check_motion(model, times, recorded[rows])
    check_ranges(model, times, recorded[rows])
    if as_stamped:
        check_stamps(motion.times)

    weight = model.total_mass * float(np.linalg.norm(model.gravity))
    threshold = contact_threshold(weight, force_threshold)
    if (acting or auto) and (load_data is None or not len(load_data)):
        raise LimbworkError(f"the loads have no data; name their file with {option('load_data')}")
    raw, sampled, support = None, np.zeros((len(times), 0, 9)), None
    if acting and load_data:
        raw = gather_loads(acting, load_data, clock[rows], weight, whole=bool(force_cutoff))
        support = supporting_axis(raw, sampled := raw.at(clock[rows]), weight)
    model = with_gravity(model, state[0], up_axis, support)
    footwork = Footwork(model, found, clock, whole[0]) if found and weight else None
    if raw:
        if (turn := loads_turn(model, loads_up_axis, support)) is not None:
            sampled = (raw := raw.turned(turn)).at(clock[rows])
        others = [i for i, foot in enumerate(_ground.feet_of(footwork, raw)) if foot is None]
        _ground.check_points(model, state[0], raw, sampled, others)
        if footwork and (idle := _ground.check_feet(footwork, rows, raw, sampled)):
            raw = _ground.zeroed(footwork, raw, idle, threshold, trust_loads)
            sampled = raw.at(clock[rows])
    elif auto and load_data:
        if not footwork:
            problem = "no feet were found in the model's default pose, or it has no weight"
            raise LimbworkError(f"{problem}; name their bodies with {option('feet')}")
        how = {"up_axis": loads_up_axis, "threshold": threshold, "trusted": trust_loads}
        raw = loads_on_feet(footwork, load_data, clock[rows], corners=plate_corners or {}, **how)  # type: ignore[arg-type]
        sampled = raw.at(clock[rows])
    applied = raw
    if raw and force_cutoff:
        order = filter.order if filter and filter.method == "butterworth" else 0
        applied = raw.smoothed(Filter("butterworth", cutoff=force_cutoff, order=order))
        sampled = applied.at(clock[rows])

    def solve(values: Floats) -> Floats:
        return inverse_dynamics(model, *state, raw and raw.as_loads(values), damping=damping)

    tau, root, reactions = solve(sampled), floating_root(model), None
    unmeasured = np.zeros((len(times), len(found.each) if found else 0), bool)
    if raw and footwork and (mine := _ground.ownership(footwork, raw)).any():
        forces = mine.T @ np.nan_to_num(sampled[..., :3])
        lacking = np.isnan(sampled).any(axis=2) @ mine
        if root and (auto or (_residuals(root, tau)[0] > _SUSPECT_RESIDUAL * weight).any()):
            pushes = np.where(lacking, np.nan, forces @ footwork.up)
            total = np.nansum(sampled[..., :3] @ footwork.up, axis=1)
            unmeasured = _ground.find_unmeasured(footwork, rows, pushes, total)
            _ground.report_unmeasured(footwork, times, unmeasured, lacking, trust_loads)
        in_air = solve(np.nan_to_num(sampled)) if lacking.any() else tau
        if unmeasured.any() and not trust_loads:
            tau = np.where(unmeasured @ _ground.bearing_dofs(footwork), np.nan, tau)
        pushes = np.nan_to_num(raw.values[..., :3] @ footwork.up) @ mine
        reactions = Reactions(forces, unmeasured | lacking, in_air, raw.times, pushes, weight, threshold)

    trajectory = Trajectory(model, times, *state, tau)
    ends = filter_ends(motion.times, recorded, filter or Filter())[rows]
    result = JointForces(_as_in_opensim(trajectory), trajectory, None, None, ends, footwork, reactions, applied)
    if root is None:
        return result
    if not raw and weight:
        warn(
            "no-loads",
            "no ground reactions are given, so the body's weight shows as a residual at "
            f"'{root.body}', and the moments of any leg that bears weight mean little. Those of "
            "the trunk and of free limbs hold",
            body=root.body,
        )
    force, moment = np.where(unmeasured.any(axis=1), np.nan, _residuals(root, tau))
    return replace(result, residual_force=force, residual_moment=moment)


def _residuals(root: Root, tau: Floats) -> list[Floats]:
    return [np.linalg.norm(tau[:, dofs], axis=1) for dofs in (root.slides, root.turns)]


def _as_in_opensim(trajectory: Trajectory) -> Series:
    named, order = trajectory.series("tau"), tree_order(trajectory.model)
    names, units = [named.names[i] for i in order], [named.units[i] for i in order]
    return Series(trajectory.times, names, trajectory.tau.take(order, axis=1), units)
