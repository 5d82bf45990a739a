"""``loads="auto"``: from a file's force plates to a load on each foot."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

from limbwork._core import AXES, Floats, as_floats, axis_name, turn_up, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.feet import Footwork, Plate, assign_plates
from limbwork.filters import wrench_columns
from limbwork.formats import ExternalForce
from limbwork.kinetics._loads import BEARING, Measured, gather_loads, load_on
from limbwork.series import Series

_NEGATED = np.repeat([-1.0, 1.0, -1.0], 3)
_MOSTLY = 0.75
_PULLS = 0.5  # of the weight
_SAMPLES_LOOKED_AT = 200


def loads_on_feet(
    footwork: Footwork | None,
    times: Floats,
    data: Series,
    corners: Mapping[str, ArrayLike],
    up_axis: str | None,
    threshold: float,
    trusted: bool,
) -> Measured:
    """Each foot's load at the plates' rate, in the motion's axes. ``times`` must be covered."""
    if not footwork:
        problem = "no feet were found in the model's default pose, or it has no weight"
        raise LimbworkError(f"{problem}; name their bodies with {option('feet')}")
    if not (found := wrench_columns(data.names)):
        raise LimbworkError(
            f"the loads have no force with a centre of pressure among {listed(data.names, 9)}; "
            "head each plate's columns as ground_force_1_vx, ground_force_1_px and "
            f"ground_torque_1_x, or name them with {option('load')}"
        )
    by_label = {each.label or data.names[each.force[0]][:-1]: each for each in found}
    dead = [k for k, each in by_label.items() if np.isnan(data.values[:, each.force]).all()]
    for label in dead if len(dead) < len(found) else ():
        warn("plate-left-out", f"force plate {label} has no values, and is left out", plate=label)
        del by_label[label]
    labels, found = list(by_label), list(by_label.values())
    unowned = [ExternalForce("", "v", "p", "t" * bool(each.torque)) for each in found]
    columns = [dict(enumerate([*x.force, *x.point, *x.torque])) for x in found]
    plates = gather_loads(unowned, data, times, footwork.weight, columns=columns, whole=True)
    rotation, signs = _orientation(footwork, plates, up_axis)
    values = plates.turned(rotation).values * signs
    pushes = np.nan_to_num(values[..., :3] @ footwork.up)
    for label, push in zip(labels, pushes.T, strict=True):
        if -push.min() > max(_PULLS * footwork.weight, push.max()):
            raise LimbworkError(
                f"plate {label} pulls the subject down with {-push.min():.0f} N at "
                f"{plates.times[push.argmin()]:g} s; correct its axes or its sign in the export"
            )
    edges = {k: as_floats("corners", v, 3) @ rotation.T for k, v in corners.items()}
    placed = [Plate(label, values[:, i], edges.get(label)) for i, label in enumerate(labels)]
    on_feet = assign_plates(footwork, plates.times, placed, threshold, trusted)
    return Measured([load_on(foot.body) for foot in footwork.feet.each], plates.times, on_feet)


def _orientation(
    footwork: Footwork, plates: Measured, up_axis: str | None
) -> tuple[Floats, Floats]:
    """The turn, and the (9,) signs, that make the plates push upwards from under the feet.

    A plate that pushes along -z has z down, or else gives the force on itself. The feet decide.
    """
    forces = np.nan_to_num(plates.values[..., :3]).reshape(-1, 3)
    firm = forces[np.linalg.norm(forces, axis=1) > BEARING * footwork.weight]
    normal = np.abs(firm).sum(axis=0).argmax()
    pushed = "-" * bool(np.sum(firm[:, normal] < 0) > _MOSTLY * len(firm)) + "xyz"[normal]
    opposite = min(AXES, key=lambda axis: AXES[axis] @ AXES[pushed])
    stated = up_axis not in (None, "auto") and axis_name(str(up_axis))
    if not firm.any():
        return (turn_up(stated, footwork.model.gravity) if stated else np.eye(3)), np.ones(9)
    if stated and stated not in (pushed, opposite):
        problem = f"{stated} is given for the loads' up axis, but the plates push along {pushed}"
        raise LimbworkError(f"{problem}; correct {option('loads_up_axis')}, or leave it out")
    turns = {x: turn_up(x, footwork.model.gravity) for x in (pushed, opposite)}
    fitting = [x for x in turns if _distance(footwork, plates, turns[x]) < footwork.reach.max()]
    if len(fitting) > 1 and not stated:  # as for feet on both sides of the lab's origin
        own = [x for x in fitting if np.array_equal(turns[x], np.eye(3))]
        fitting = own or [min(fitting, key=len)]
        if not own and fitting != [pushed]:
            message = (
                f"the plates push along {pushed}, and the feet don't tell if that is up; "
                f"{opposite} is taken for up. Say which with {option('loads_up_axis')}"
            )
            warn("loads-up-axis", message, found=opposite)
    axis = stated or next(iter(fitting), pushed)
    if axis == pushed:
        return turns[axis], np.ones(9)
    warn("loads-negated", "the loads are those on the plates, so their opposites act on the feet")
    return turns[axis], _NEGATED


def _distance(footwork: Footwork, plates: Measured, rotation: Floats) -> float:
    """The usual metres from a loaded plate's centre of pressure to the nearest foot."""
    firm = np.linalg.norm(plates.values[..., :3], axis=2) > BEARING * footwork.weight
    firm &= ((plates.times >= footwork.times[0]) & (plates.times <= footwork.times[-1]))[:, None]
    samples, which = np.array(np.nonzero(firm))[:, :: max(1, firm.sum() // _SAMPLES_LOOKED_AT)]
    frames = np.searchsorted(footwork.times, plates.times[samples])
    distances = footwork.distances(plates.values[samples, which, 3:6] @ rotation.T, frames)
    known = distances.min(axis=1)[np.isfinite(distances).all(axis=1)]
    return float(np.median(known)) if len(known) else np.inf
