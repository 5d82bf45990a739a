"""Moving a scaled model's markers to where they were on the person."""

import numpy as np

from limbwork._core import Floats, enclosing_frames, warn
from limbwork.errors import LimbworkError, listed, option
from limbwork.formats import PlacementSetup
from limbwork.formats.models import Frames
from limbwork.kinematics import body_poses
from limbwork.scaling._document import Osim, open_tree, to_osim
from limbwork.scaling._edit import set_numbers
from limbwork.series import Series
from limbwork.tracking import Tracking, task_options, track


def place_markers(
    osim: Osim, static: Series, setup: PlacementSetup
) -> tuple[Osim, Tracking, dict[str, float]]:
    """Fit one pose to the mean of the static trial, and move each marker onto its mean there.

    Fixed markers stay. As in OpenSim, those that the trial doesn't name are deleted. Returns the
    new model, the pose, and the metres that each marker moved.
    """
    model, mean = osim.model, _mean_frame(static, setup, osim.model.marker_names)
    pose = track(model, mean, **task_options(setup.tasks, setup.coordinates, model, mean.times))
    if pose.empty.all():
        raise LimbworkError("the static trial shows no marker to fit; choose another time range")
    if not pose.converged.all():
        remedy = "check the markers' labels and weights"
        warn("not-converged", f"the static pose did not converge; {remedy}")
    if limited := list(pose.limit_shares):
        message = f"the static pose has {listed(limited)} on a limit; check the fit"
        warn("on-limit", message, coordinates=limited)

    element = open_tree(osim)
    frames, q = Frames(element), pose.motion.values[0]
    moved, deleted, hidden = {}, [], []
    for marker in list(element.components("Marker")):
        if (name := marker.name) not in mean.names:
            deleted.append(name)
            marker.getparent().remove(marker)
        elif np.isnan(mean[name]).any():
            hidden.append(name)
        elif not marker.flag("fixed"):
            body, offset = frames.place_of(marker)
            frame = body_poses(model, q, body or "ground") @ offset
            location = (mean[name][0] - frame[:3, 3]) @ frame[:3, :3]
            moved[name] = float(np.linalg.norm(location - marker.numbers("location", 0, 0, 0)))
            set_numbers(marker, "location", location)
    if deleted:
        message = f"markers that the static trial lacks are deleted: {', '.join(deleted)}"
        warn("markers-deleted", message, markers=deleted)
    if hidden:
        message = f"markers that are hidden in the static trial are not moved: {', '.join(hidden)}"
        warn("markers-not-placed", message, markers=hidden)
    return to_osim(element), pose, moved


def _mean_frame(static: Series, setup: PlacementSetup, wanted: tuple[str, ...]) -> Series:
    """One frame, with each marker's mean over the frames that show it."""
    if not (shared := [name for name in wanted if name in static.names]):
        raise LimbworkError(
            f"the static trial has none of the model's markers ({listed(wanted) or 'none'}); "
            f"rename them, or give {option('marker_set')}"
        )
    static = static.select(shared)
    rows = enclosing_frames(static.times, setup.time_range)
    values: Floats = static.values[rows]
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=0) / np.isfinite(values).sum(axis=0)
    movement = (np.fmax.reduce(values) - np.fmin.reduce(values)).max(axis=1)
    if setup.max_movement is not None and (far := movement > setup.max_movement).any():
        names, metres = np.array(static.names)[far].tolist(), movement[far].tolist()
        moves = ", ".join(f"{x} by {1e3 * m:.0f} mm" for x, m in zip(names, metres, strict=True))
        message = f"markers move during the static trial: {moves}; narrow the time range"
        warn("static-moves", message, markers=names, metres=metres)
    return Series(static.times[rows][:1], static.names, mean[None], "m")
