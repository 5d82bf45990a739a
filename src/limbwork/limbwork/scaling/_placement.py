"""Moving a scaled model's markers to where they were on the person."""

from typing import NamedTuple

import numpy as np

from limbwork._core import Floats, enclosing_frames, warn
from limbwork.errors import LimbworkError, listed
from limbwork.formats import PlacementSetup
from limbwork.formats.models import Frames, components, flag_of, name_of, numbers_of
from limbwork.kinematics import body_poses
from limbwork.scaling._document import Osim, open_tree, to_osim
from limbwork.scaling._edit import set_numbers
from limbwork.series import Series
from limbwork.tracking import Tracking, task_options, track


class Placed(NamedTuple):
    """The model with its markers moved, the static pose, and the metres that each one moved."""

    osim: Osim
    pose: Tracking
    moved: dict[str, float]


def place_markers(osim: Osim, static: Series, setup: PlacementSetup) -> Placed:
    """Fit one pose to the mean of the static trial, and move each marker onto its mean there.

    Fixed markers stay. As in OpenSim, those that the trial doesn't name are deleted.
    """
    model, mean = osim.model, _mean_frame(static, setup, osim.model.marker_names)
    pose = track(model, mean, **task_options(setup.tasks, setup.coordinates, model, mean.times))
    if pose.empty.all():
        raise LimbworkError("the static trial shows no marker to fit; choose another time range")
    if not pose.converged.all():
        warn(
            "not-converged",
            "the static pose did not converge; check the markers' labels and weights",
        )
    if pose.limit_shares:
        warn(
            "on-limit", f"the static pose has {listed(pose.limit_shares)} on a limit; check the fit"
        )

    root, element = open_tree(osim)
    frames, q = Frames(element), pose.motion.values[0]
    moved, deleted, hidden = {}, [], []
    for marker in list(components(element, "Marker")):
        if (name := name_of(marker)) not in mean.names:
            deleted.append(name)
            marker.getparent().remove(marker)
        elif np.isnan(mean[name]).any():
            hidden.append(name)
        elif not flag_of(marker, "fixed"):
            body, offset = frames.place(frames.target(marker, "parent_frame"))
            frame = body_poses(model, q, body or "ground") @ offset
            location = (mean[name][0] - frame[:3, 3]) @ frame[:3, :3]
            moved[name] = float(np.linalg.norm(location - numbers_of(marker, "location", 0, 0, 0)))
            set_numbers(marker, "location", location)
    if deleted:
        warn(
            "markers-deleted",
            f"markers that the static trial lacks are deleted: {', '.join(deleted)}",
        )
    if hidden:
        warn(
            "markers-not-placed",
            f"markers that are hidden in the static trial are not moved: {', '.join(hidden)}",
        )
    return Placed(to_osim(root, osim.source), pose, moved)


def _mean_frame(static: Series, setup: PlacementSetup, wanted: tuple[str, ...]) -> Series:
    """One frame, with each marker's mean over the frames that show it."""
    if not (shared := [name for name in wanted if name in static.names]):
        raise LimbworkError(
            f"the static trial has none of the model's markers ({listed(wanted) or 'none'}); "
            "rename them, or give --marker-set"
        )
    static = static.select(shared)
    rows = enclosing_frames(static.times, setup.time_range)
    values: Floats = static.values[rows]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    movement = (np.fmax.reduce(values) - np.fmin.reduce(values)).max(axis=1)
    if restless := [
        f"{name} by {1e3 * metres:.0f} mm"
        for name, metres in zip(static.names, movement, strict=True)
        if setup.max_movement is not None and metres > setup.max_movement
    ]:
        warn(
            "static-moves",
            f"markers move during the static trial: {', '.join(restless)}; narrow the time range",
        )
    return Series(static.times[rows][:1], static.names, mean[None], "m")
