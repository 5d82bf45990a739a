"""What residual reduction changed, and whether errors of measurement can explain that."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwork._core import Floats, describe_runs, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.kinematics import body_poses, marker_positions
from limbwork.kinetics._balance import Balance
from limbwork.kinetics._root import Root
from limbwork.model import Model
from limbwork.series import Series

# The most that is plausible. Lengths are in the height of the centre of mass, which is near 1 m.
_MASS, _TRUNK = 0.05, 0.1  # the second is RRA's own limit; half of it is worth a note
_ROOT, _ANGLE, _PEAK = 0.02, math.radians(2), 2.5  # RMS, and what a peak may be times that
_OTHER_MARKERS = 0.1  # RMS


def rms_and_peak(sizes: Floats) -> tuple[float, float]:
    """Of those that are known; NaN if none is."""
    known = np.abs(sizes[np.isfinite(sizes)])
    return (math.sqrt(np.mean(known**2)), float(known.max())) if len(known) else (math.nan,) * 2


@dataclass(frozen=True, eq=False)
class Residual:
    """The root's force in N, or its moment in N·m.

    Attributes:
        before, after: (frames,) its size; NaN where a load is not measured.
        bound: Hicks et al.'s, for its peak and its RMS.
    """

    before: Floats
    after: Floats
    bound: float

    @property
    def within(self) -> bool:
        """Whether it is now within the bound, in every frame where it is known."""
        return rms_and_peak(self.after)[1] <= self.bound


@dataclass(frozen=True, eq=False)
class Adjustment:
    """A model and a motion that fit their measured loads.

    Attributes:
        model: With the gravity that was used.
        motion: All its coordinates. They are smooth: a second filter undoes part of the adjustment.
        force, moment: The residuals.
        mass_change: kg, which all bodies share in proportion.
        trunk, trunk_shift: A body, and (3,) m that its centre of mass moved in its own frame.
        root_moved, root_turned: (frames,) m and rad.
        joints_turned: rad, for each other angle that changed.
        feet_moved: (frames, feet) m, the most of any point of a sole; NaN for a foot in the air.
        markers_moved: m, for each of the model's markers.
        marker_errors: m from each measured marker, before and after, if any were given.
    """

    model: Model
    motion: Series
    force: Residual
    moment: Residual
    mass_change: float
    trunk: str
    trunk_shift: Floats
    root_moved: Floats
    root_turned: Floats
    joints_turned: Series
    feet_moved: Floats
    markers_moved: Series
    marker_errors: tuple[Series, Series] | None


def measure_changes(
    balance: Balance, root: Root, adjusted: Model, q: Floats, markers: Series | None
) -> dict[str, Any]:
    """The fields of an `Adjustment` from ``mass_change`` on."""
    model, times, both = balance.forces.trajectory.model, balance.times, np.array([balance.q, q])
    trunk = model.body_names.index(balance.trunk)
    centres = np.array([each.bodies[trunk].center_of_mass for each in (model, adjusted)])
    old, new = body_poses(model, both, root.body)[..., :3, :]
    chord = np.linalg.norm(new[..., :3] - old[..., :3], axis=(1, 2))
    angles = [
        i
        for i in balance.free
        if model.coordinates[i].kind == "rotational" and not balance.at_root[i]
    ]
    names, points = [model.coordinate_names[i] for i in angles], marker_positions(model, both)
    moved = np.linalg.norm(points[1] - points[0], axis=2)
    return {
        "mass_change": adjusted.total_mass - model.total_mass,
        "trunk": balance.trunk,
        "trunk_shift": centres[1] - centres[0],
        "root_moved": np.linalg.norm(new[..., 3] - old[..., 3], axis=1),
        "root_turned": 2 * np.arcsin((chord / math.sqrt(8)).clip(max=1)),
        "joints_turned": Series(times, names, (q - balance.q)[:, angles], "rad"),
        "feet_moved": _feet_moved(balance, both),
        "markers_moved": Series(times, model.marker_names, moved, "m"),
        "marker_errors": _marker_errors(model, times, points, markers) if markers else None,
    }


def _feet_moved(balance: Balance, both: Floats) -> Floats:
    footwork, reactions = balance.forces.footwork, balance.forces.reactions
    if not (footwork and reactions):
        return np.empty((len(balance.times), 0))
    feet = footwork.feet.each
    old, new = body_poses(balance.model, both, [foot.body for foot in feet])[..., :3, :]
    soles = np.array([np.vstack([foot.sole.T, np.ones(4)]) for foot in feet])
    moved = np.linalg.norm((new - old) @ soles, axis=2).max(axis=2)
    return np.where(balance.bearing()[:, : len(feet)] == 1, moved, np.nan)


def _marker_errors(
    model: Model, times: Floats, points: Floats, markers: Series
) -> tuple[Series, Series]:
    names = [name for name in dict.fromkeys(model.marker_names) if name in markers.names]
    if markers.values.ndim != 3 or not names:
        problem = f"the markers {listed(markers.names)} are none of the model's"
        raise LimbworkError(f"{problem}; give those that the motion was fitted to")
    nearest = np.interp(times, markers.times, np.arange(len(markers))).round().astype(int)
    met = np.abs(markers.times[nearest] - times) < np.median(np.diff(times)) / 2
    if not met.all():
        problem = f"the markers have no frames {describe_runs(~met, times)}"
        raise LimbworkError(f"{problem}; give those that the motion was fitted to")
    own = points[:, :, [model.marker_names.index(name) for name in names]]
    before, after = np.linalg.norm(own - markers.select(names).values[nearest], axis=3)
    return Series(times, names, before, "m"), Series(times, names, after, "m")


def judge(result: Adjustment, height: float, carried: float | None) -> None:
    """Report bounds that are not reached, and changes that hide a fault.

    Args:
        height: The greatest of the centre of mass, in metres.
        carried: How many times its mass the loads carry, if the model was kept.
    """
    times, over = result.motion.times, []
    for name, each, unit in (("force", result.force, "N"), ("moment", result.moment, "N·m")):
        if not each.within:
            over.append(
                f"the residual {name} reaches {rms_and_peak(each.after)[1]:.1f} {unit}, over its "
                f"bound of {each.bound:.1f} {describe_runs(each.after > each.bound, times)}"
            )
    if over:
        message = (
            f"{'; '.join(over)}. Check the loads and the fit there, and that loads and angles are "
            f"filtered alike ({option('force_cutoff')}). Near an end, where a filter is "
            f"less sure, narrow {option('time_range')}"
        )
        warn("residual-remains", message, force=result.force.within, moment=result.moment.within)
    if carried and abs(carried - 1) > _MASS:
        mass = result.model.total_mass
        message = (
            f"the loads carry {carried * mass:.4g} kg, but the model keeps its {mass:.4g}, which "
            "no path can mend; check the person's mass and the plates' calibration"
        )
        warn("large-residual", message, share=abs(carried - 1))
    if large := _implausible(result, height):
        message = (
            f"{'; '.join(large.values())}. That is more than errors of measurement explain, so "
            "don't trust the result: check the person's mass, the plates' calibration, axes and "
            "clock, and that no load is lacking"
        )
        warn("large-adjustment", message, parts=list(large))
    elif (shift := np.linalg.norm(result.trunk_shift)) > _TRUNK / 2 * height:
        message = (
            f"the centre of mass of '{result.trunk}' moved {1e3 * shift:.0f} mm, which is far. "
            "Check the markers' places on it, and the plates' in the lab"
        )
        warn("large-adjustment", message, parts=["trunk"], minor=True)
    if result.marker_errors:
        error = rms_and_peak(result.marker_errors[0].values)[0]
        if error > _OTHER_MARKERS * height:
            message = (
                f"the markers are {1e3 * error:.0f} mm RMS from the model's before any adjustment; "
                f"check that they are this motion's, and {option('markers_up_axis')}"
            )
            warn("poor-fit", message, rms=error)


def _implausible(result: Adjustment, height: float) -> dict[str, str]:
    found, mass = {}, result.model.total_mass
    if abs(result.mass_change) > _MASS * (before := mass - result.mass_change):
        found["mass"] = f"the mass went from {before:.4g} to {mass:.4g} kg"
    if (shift := np.linalg.norm(result.trunk_shift)) > _TRUNK * height:
        found["trunk"] = f"the centre of mass of '{result.trunk}' moved {1e3 * shift:.0f} mm"
    # Frames with no equation hardly change, and would dilute the RMS.
    known, joints = np.isfinite(result.force.before), result.joints_turned
    rms, peak = rms_and_peak(result.root_moved[known])
    if max(rms, peak / _PEAK) > _ROOT * height:
        found["root"] = f"the root moved by up to {1e3 * peak:.0f} mm"
    angles = {"the root": result.root_turned} | {name: joints[name] for name in joints.names}
    sizes = {name: rms_and_peak(each[known]) for name, each in angles.items()}
    if far := [name for name, (rms, peak) in sizes.items() if max(rms, peak / _PEAK) > _ANGLE]:
        most = math.degrees(max(sizes[name][1] for name in far))
        found["angles"] = f"{listed(far)} turned by up to {most:.0f}°"
    return found
