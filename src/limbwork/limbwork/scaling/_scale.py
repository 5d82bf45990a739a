"""Scaling and marker placement, in memory."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from limbwork._core import Floats, enclosing_frames, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.formats import PlacementSetup, ScaleSetup
from limbwork.formats.models import Frames, build_model, reread_muscle_parameters
from limbwork.kinematics import body_poses
from limbwork.model import Model, warn_of_constraints
from limbwork.scaling._derive import seldom_seen
from limbwork.scaling._document import (
    Osim,
    component_name,
    open_tree,
    pair_with,
    set_numbers,
    to_osim,
)
from limbwork.scaling._geometry import Stretcher, scale_masses
from limbwork.scaling._measure import find_factors, report_seldom
from limbwork.scaling._muscles import measure_paths, scale_rest_lengths
from limbwork.series import Series
from limbwork.tracking import (
    Tracking,
    check_markers,
    clamps_are_mild,
    poor_fit,
    task_options,
    track,
)

_LIKELY_MASS = (1 / 25, 6)  # times the generic model's: an infant fits, grams do not
_HEAVIEST_PERSON, _LEAST_PART = 200, 100  # kg; and how many of a part, such as an arm, make a body


@dataclass(frozen=True, eq=False)
class Scaling:
    """A model that is fitted to a person.

    Attributes:
        osim: The result, with its markers placed if that was asked for.
        unplaced: The same before any marker was placed.
        factors: Each body's (3,) factors along its x, y and z.
        measurements: The value of each that was taken.
        pose: The static pose in which markers were placed, as one frame; None if none were.
        moved: The metres that each placed marker moved.
        fit: From `scale_from_motion`, the result's fit of the frames that it took, less outliers.
    """

    osim: Osim
    unplaced: Osim
    factors: dict[str, Floats]
    measurements: dict[str, float]
    pose: Tracking | None
    moved: dict[str, float]
    fit: Tracking | None = None

    @property
    def model(self) -> Model:
        """The result's rigid-body model."""
        return self.osim.model


def scale_model(
    generic: Osim,
    static: Series | None = None,
    *,
    setup: ScaleSetup | None = None,
    placement_markers: Series | None = None,
) -> Scaling:
    """Scale a model to a person. What is doubtful, or could not be scaled, comes as a warning.

    Args:
        generic: From `read_osim`, with any marker set merged in.
        static: The static trial in metres and in the model's axes, as from
            `limbwork.tracking.read_trial`. Manual factors alone need none.
        setup: The settings; of the files that it names, only the placement's ``coordinates``
            is opened. By default the measurements are derived from the model's markers, and no
            markers are placed.
        placement_markers: The trial to place markers from, if it is not ``static``.
    """
    setup = setup or ScaleSetup()
    placement_markers = static if placement_markers is None else placement_markers
    for markers in (static, placement_markers):
        if markers is not None:
            check_metres(markers, "the static trial")
    factors, taken = find_factors(generic.model, static, setup) if setup.apply else ({}, {})
    if factors:
        unmet = "OpenSim first moves the default pose to meet them, so its factors and muscles'"
        warn_of_constraints(generic.model, f"{unmet} rest lengths may differ")
    scaled = stretch_osim(generic, factors, setup)
    if not setup.placement.apply:
        return Scaling(scaled, scaled, factors, taken, None, {})
    if placement_markers is None:
        raise LimbworkError(f"placing markers needs a static trial; give {option('markers')}")
    placed, pose, moved = _place_markers(scaled, placement_markers, setup.placement)
    return Scaling(placed, scaled, factors, taken, pose, moved)


def check_mass(mass: float, generic: float, who: str = "the person") -> None:
    """Refuse kilograms that no one has whom a model of ``generic`` kg could stand for."""
    if not 0 < mass < float("inf"):
        raise LimbworkError(f"the mass must be a number of kg above 0, not {mass}")
    if not generic or _LIKELY_MASS[0] <= mass / generic <= _LIKELY_MASS[1]:
        return
    problem = f"{who} has {mass:g} kg and the model {generic:g}"
    if not generic < mass <= min(_HEAVIEST_PERSON, _LEAST_PART * generic):
        raise LimbworkError(f"{problem}; give kilograms")
    warn("odd-mass", f"{problem}; if it is a part of a body, give that part's mass", mass=mass)


def check_metres(markers: Series, what: str) -> None:
    """Refuse what is not a series of markers in metres."""
    check_markers(markers)
    if not set(markers.units) <= {"m", ""}:
        raise LimbworkError(f"{what} must be in metres, not {markers.units[0]}")


def stretch_osim(generic: Osim, factors: Mapping[str, Floats], setup: ScaleSetup) -> Osim:
    """The model with these factors, and with the setup's name and mass."""
    # A marker keeps its name, which ties it to trials and tasks.
    if odd := [name for name in generic.model.marker_names if component_name(name) != name]:
        problem = "OpenSim takes no name with a space or any of + * / \\; to use the model there"
        warn("marker-names", f"{problem}, rename the markers {listed(odd)}", markers=odd)
    element = open_tree(generic)
    if name := setup.name or generic.model.name:
        element.set("name", component_name(name))
    if not factors:
        return to_osim(element)
    if setup.mass is not None:
        check_mass(setup.mass, generic.model.total_mass)
    with np.errstate(all="ignore"):  # what overflows is refused
        before = measure_paths(element, generic.model, generic._known is not None)
        left = Stretcher(element, factors).stretch(generic.model)
        scale_masses(element, generic.model, factors, setup.mass, setup.preserve_mass_distribution)
        model = build_model(root := element.getroottree().getroot(), generic.source)
        left += scale_rest_lengths(element, before, measure_paths(element, model, True))
    if left:
        message = f"{generic.source}: not scaled, and left as they were: {listed(left, 30)}"
        warn("not-scaled", message, path=generic.source, parts=left)
    return pair_with(root, reread_muscle_parameters(element, model))


def _place_markers(
    osim: Osim, static: Series, setup: PlacementSetup
) -> tuple[Osim, Tracking, dict[str, float]]:
    """Fit one pose to the mean of the static trial, and move each marker onto its mean there.

    Fixed markers stay. As in OpenSim, those that the trial doesn't name are deleted. Returns the
    new model, the pose, and the metres that each marker moved.
    """
    model, mean = osim.model, _mean_frame(static, setup, osim.model.marker_names)
    tasks = task_options(setup.tasks, setup.coordinates, model, mean.times)
    pose = track(model, mean, **tasks, free_heading=True)
    if pose.empty.all():
        raise LimbworkError("the static trial shows no marker to fit; choose another time range")
    if not pose.converged.all():
        remedy = "check the markers' labels and weights"
        warn("not-converged", f"the static pose did not converge; {remedy}")
    if poor := poor_fit(pose):
        warn(poor.code, f"in the static pose, {poor}, and stands still", **poor.values)
    if limited := list(pose.limit_shares):
        message = f"the static pose has {listed(limited)} on a limit; check the fit"
        warn("on-limit", message, coordinates=limited, minor=clamps_are_mild(pose))

    element = open_tree(osim)
    frames, q = Frames(element), pose.motion.values[0]
    moved, deleted, hidden = {}, [], []
    poses = dict(zip(model.body_names, body_poses(model, q), strict=True))
    for marker in list(element.components("Marker")):
        if (name := marker.name) not in mean.names:
            deleted.append(name)
            marker.getparent().remove(marker)
        elif np.isnan(mean[name]).any():
            hidden.append(name)
        elif not marker.flag("fixed"):
            body, offset = frames.place_of(marker)
            frame = poses[body] @ offset if body else offset
            location = (mean[name][0] - frame[:3, 3]) @ frame[:3, :3]
            moved[name] = float(np.linalg.norm(location - marker.numbers("location", 0, 0, 0)))
            set_numbers(marker, "location", location)
    if deleted:
        message = f"markers that the static trial lacks are deleted: {', '.join(deleted)}"
        warn("markers-deleted", message, markers=deleted)
    if hidden:
        message = f"markers that are hidden in the static trial are not moved: {', '.join(hidden)}"
        warn("markers-not-placed", message, markers=hidden)
    return to_osim(element, but_for_markers=model), pose, moved


def _mean_frame(static: Series, setup: PlacementSetup, wanted: tuple[str, ...]) -> Series:
    """One frame, with each marker's mean over the frames that show it."""
    if not (shared := [name for name in wanted if name in static.names]):
        problem = f"the static trial has none of the model's markers ({listed(wanted) or 'none'})"
        raise LimbworkError(f"{problem}; rename them, or give {option('marker_set')}")
    static = static.select(shared)
    rows = enclosing_frames(static.times, setup.time_range)
    values: Floats = static.values[rows]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    if unsure := seldom_seen(static, rows):
        report_seldom(unsure, len(values), "count as hidden")
        mean[np.isin(static.names, [*unsure])] = np.nan
    movement = (np.fmax.reduce(values) - np.fmin.reduce(values)).max(axis=1)
    if setup.max_movement is not None and (far := movement > setup.max_movement).any():
        names, metres = np.array(static.names)[far].tolist(), movement[far].tolist()
        moves = ", ".join(f"{x} by {1e3 * m:.0f} mm" for x, m in zip(names, metres, strict=True))
        message = f"markers move during the static trial: {moves}; narrow the time range"
        warn("static-moves", message, markers=names, metres=metres)
    return Series(static.times[rows][:1], static.names, mean[None], "m")
