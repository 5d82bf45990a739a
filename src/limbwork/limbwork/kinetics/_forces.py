"""Inverse dynamics of a recorded motion, in memory."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import Floats, accepting, earlier_frames, warn
from limbwork.dynamics import Trajectory, check_noise, differentiate_motion, inverse_dynamics
from limbwork.errors import LimbworkError, option
from limbwork.feet import Footwork, Reactions, contact_threshold, find_feet
from limbwork.filters import Filter, half_amplitude
from limbwork.formats import ExternalForce
from limbwork.kinetics._applied import Applied
from limbwork.kinetics._axes import loads_turn, supporting_axis, with_gravity
from limbwork.kinetics._exclusions import check_exclusions
from limbwork.kinetics._loads import WORLD, Measured, gather_loads
from limbwork.kinetics._motion import check_motion, clock_of, coordinates_of
from limbwork.kinetics._plates import loads_on_feet
from limbwork.kinetics._plausible import check_ranges
from limbwork.kinetics._predicted import Prediction, complete_loads
from limbwork.kinetics._prediction import Predictor
from limbwork.kinetics._root import floating_root, tree_order
from limbwork.kinetics._surroundings import Surroundings, check_surroundings
from limbwork.model import Model
from limbwork.series import Series

# The codes of what `fill_steps` mends.
UNMEASURED_STEPS = "beside-plates", "foot-off-plate", "plate-shared", "loads-incomplete"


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
        footwork: The model's feet through the whole motion, if it has any.
        reactions: What was measured or predicted on them, if anything was.
        prediction: Which loads were predicted, if any were to be.
    """

    forces: Series
    trajectory: Trajectory
    residual_force: Floats | None
    residual_moment: Floats | None
    footwork: Footwork | None = None
    reactions: Reactions | None = None
    _applied: Measured | None = field(default=None, repr=False)
    _sampled: Floats | None = field(default=None, repr=False)  # the same at the frames
    prediction: Prediction | None = None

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
    loads: Sequence[ExternalForce] | Literal["auto", "predict"] = (),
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
    fill_steps: bool = False,
    surroundings: Surroundings | None = None,
) -> JointForces:
    """The forces that a motion needs, at its own times. What is doubtful comes as a warning.

    Args:
        motion: Coordinates by name, in radians and metres.
        filter: By default the quintic spline, which smooths nothing. The whole motion is filtered,
            whatever the ``time_range`` in seconds.
        loads, load_data: Measured loads, and the series that holds their columns. With "auto",
            each contact on each of its force plates goes to the foot that stands there. With
            "predict", the ground's reactions come from the motion, which must be smooth.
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
            the plates or an idle plate reads a force. Both are then only reported. With
            "auto", it only keeps the load of a foot that seems to straddle an edge.
        fill_steps: Predict the load of each step that was not measured, or only in part.
        surroundings: What is known of the floor, the belt and other contacts.
    """
    excluded, auto = [exclude] if isinstance(exclude, str) else list(exclude), loads == "auto"
    if isinstance(loads, str) and loads not in ("auto", "predict"):
        problem = "loads must be 'auto', 'predict' or a list of ExternalForce"
        raise LimbworkError(f"{problem}, not '{loads}'")
    predicts, surroundings = fill_steps or loads == "predict", surroundings or Surroundings()
    if loads == "predict" and load_data:
        remedy = f"give {option('loads', 'auto')} and {option('fill_steps')} to use both"
        raise LimbworkError(f"predicted loads take no {option('load_data')}; {remedy}")
    check_surroundings(model, feet, surroundings, predicts)
    check_exclusions(model, named := () if isinstance(loads, str) else loads, excluded)
    acting = [each for each in named if each.name not in excluded]
    if (acting or auto) and not load_data:
        raise LimbworkError(f"the loads have no data; name their file with {option('load_data')}")
    found, model = find_feet(model, feet), model.reduced() if fold_couplers else model
    recorded, rows = coordinates_of(model, motion), earlier_frames(motion.times, time_range)
    whole = differentiate_motion(model, motion.times, recorded, filter)
    clock = clock_of(motion.times, filter)
    ends = check_noise(model, clock, recorded, whole[2], filter or Filter(), blank=True)
    times, (q, qd, qdd) = motion.times[rows], (x[rows] for x in whole)
    check_motion(model, times, recorded[rows])
    check_ranges(model, times, recorded[rows])

    weight = model.total_mass * float(np.linalg.norm(model.gravity))
    threshold, applied, support = contact_threshold(weight, force_threshold), None, None
    if acting and load_data:
        filtered = bool(force_cutoff) or predicts
        on_feet = found and all(
            x.frame in WORLD and found.index_of(x.body) is not None for x in acting
        )
        with accepting(*["loads-missing"] * bool(predicts and on_feet)):
            raw = gather_loads(acting, load_data, clock[rows], weight, whole=filtered)
        applied = Applied(raw, rows, clock[rows], threshold, trust_loads, named=True)
        support = supporting_axis(raw, applied.sampled, weight)
    model = with_gravity(model, q, up_axis, support)
    predictor = Predictor(model, found, surroundings) if predicts else None
    belt, mended = surroundings.belt_speed, UNMEASURED_STEPS * predicts
    footwork = Footwork(model, found, clock, whole[0], belt) if found and weight else None
    if applied:
        if (turn := loads_turn(model, loads_up_axis, support)) is not None:
            applied.use(applied.raw.turned(turn))
        applied.check(model, q, footwork)
    elif auto and load_data:
        plates = load_data, plate_corners or {}, loads_up_axis
        with accepting(*mended, *["loads-missing"] * predicts):
            raw = loads_on_feet(footwork, clock[rows], *plates, threshold, trust_loads)
        applied = Applied(raw, rows, clock[rows], threshold)
    if applied and force_cutoff:
        order = filter.order if filter and filter.method == "butterworth" else 0
        applied.use(applied.raw, Filter("butterworth", cutoff=force_cutoff, order=order))

    used, sampled = (applied.used, applied.sampled) if applied else (None, None)

    def solve(values: Floats | None) -> Floats:
        each = used.as_loads(values) if used and values is not None else None
        return inverse_dynamics(model, q, qd, qdd, each, damping=damping)

    tau, prediction = solve(sampled), None
    with accepting(*mended):
        reactions = applied.on_feet(footwork, tau, solve) if applied and footwork else None
    trajectory = Trajectory(model, times, q, qd, qdd, tau, ends[rows])
    if predictor and footwork:
        like = None
        if applied and not force_cutoff:
            hertz = half_amplitude(filter, motion.rate) if filter else None
            like = Filter("butterworth", cutoff=hertz or 0.0)
        used, sampled, reactions, prediction = complete_loads(
            predictor, footwork, whole, ends, rows, trajectory, applied, reactions, like
        )
        trajectory = replace(trajectory, tau=solve(sampled))
        reactions = replace(reactions, tau=trajectory.tau)
    force, moment = _residuals(trajectory, reactions, loaded=bool(used) or not weight)
    extras = footwork, reactions, used, sampled, prediction
    return JointForces(_as_in_opensim(trajectory), trajectory, force, moment, *extras)


def _residuals(
    trajectory: Trajectory, reactions: Reactions | None, *, loaded: bool
) -> tuple[Floats, Floats] | tuple[None, None]:
    if (root := floating_root(trajectory.model)) is None:
        return None, None
    if not loaded:
        warn(
            "no-loads",
            "no ground reactions are given, so the body's weight shows as a residual at "
            f"'{root.body}', and the moments of any leg that bears weight mean little. Those of "
            "the trunk and of free limbs hold. "
            f"{option('loads', 'predict')} estimates the reactions from the motion",
            body=root.body,
        )
    sizes = [np.linalg.norm(trajectory.tau[:, x], axis=1) for x in (root.slides, root.turns)]
    force, moment = np.where(
        reactions.unmeasured.any(axis=1) if reactions else False, np.nan, sizes
    )
    return force, moment


def _as_in_opensim(trajectory: Trajectory) -> Series:
    named, order = trajectory.series("tau"), tree_order(trajectory.model)
    names, units = [named.names[i] for i in order], [named.units[i] for i in order]
    return Series(trajectory.times, names, trajectory.tau.take(order, axis=1), units)
