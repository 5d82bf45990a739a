"""What the pages of recordings share."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from limbwork._core import AXES, Floats, PathLike, axis_name, rotation_between, warn
from limbwork.errors import FileError, LimbworkError
from limbwork.formats import read_markers, read_motion
from limbwork.series import Series
from limbwork.view._fit import fit_scene
from limbwork.view._page import Page, Timeline
from limbwork.view._scene import Scene, span

_UNTIMED_RATE = 30.0  # frames a second, for a file with no times
_FRAMES_TO_AIM_BY = 50


def markers_page(path: PathLike, reading: Mapping[str, Any]) -> Page:
    """A marker file by itself."""
    markers = read_any_markers(path, (), reading)
    size = typical_span(markers.values)
    unfitted = np.full_like(markers.values[0], np.nan)

    def scene(frame: int) -> Scene:
        return fit_scene(markers.names, markers.values[frame], unfitted, size)

    up = upright(reading, "y" if str(path).lower().endswith(".trc") else "z")
    return clip_page(markers, scene, sample(markers.values), up, len(markers.names))


def clip_page(
    clock: Series, scene: Callable[[int], Scene], points: Floats, turn: Floats, names: int
) -> Page:
    """A page that plays the frames of ``clock``."""
    times = clock.times
    is_untimed = len(times) > 1 and np.array_equal(times, times[0] + np.arange(len(times)))

    def timed(frame: int) -> Scene:
        readings = {} if is_untimed else {"Time": f"{times[frame]:.3f} s"}
        return Scene(readings=readings) | scene(frame)

    timeline = Timeline(times / _UNTIMED_RATE if is_untimed else times)
    return Page([timeline], timed, points, turn, names=names)


def read_any_markers(path: PathLike, names: Sequence[str], reading: Mapping[str, Any]) -> Series:
    """Markers in the file's own unit, with or without times."""
    options = marker_options(reading)
    return read_markers(path, names=names or None, keep_units=True, require_times=False, **options)


def marker_options(reading: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in reading.items() if name not in ("degrees", "up_axis")}


def read_angles(
    path: PathLike, names: Sequence[str], angular: Sequence[str], reading: Mapping[str, Any]
) -> Series:
    """The columns of a motion that are among ``names``."""
    options = {name: reading[name] for name in ("rate", "times", "degrees") if name in reading}
    motion = read_motion(path, names=names, angular=angular, require_times=False, **options)
    return motion.select(shared_names(path, "coordinates", motion, names))


def shared_names(path: PathLike, kind: str, series: Series, wanted: Sequence[str]) -> list[str]:
    """Those of ``wanted`` that a file has; it must have some."""
    if not (found := [name for name in wanted if name in series.names]):
        raise FileError(
            path,
            f"it has {', '.join(series.names[:5])}, but none of the {kind} "
            f"{', '.join(wanted[:5])}; check that the two files belong together",
        )
    return found


def warn_of_resting(path: PathLike | None, names: Sequence[str]) -> None:
    if names:
        message = f"{path} has no values for {', '.join(names)}; they are drawn at their defaults"
        warn("coordinates-missing", message, path=str(path), coordinates=list(names))


def at_times(markers: Series, names: Sequence[str], times: Floats) -> Floats:
    """(times, names, 3) from the nearest frames; NaN outside the recording and for other names."""
    frames = np.interp(times, markers.times, np.arange(len(markers))).round().astype(int)
    half_step = 0.5 / markers.rate if len(markers) > 1 else 0.0
    inside = (markers.times[0] - half_step <= times) & (times <= markers.times[-1] + half_step)
    if not inside.any():
        raise LimbworkError(
            f"the motion runs from {times[0]:g} to {times[-1]:g} and the markers from "
            f"{markers.times[0]:g} to {markers.times[-1]:g}; give two files of one trial"
        )
    points = np.full((len(times), len(names), 3), np.nan)
    for column, name in enumerate(names):
        if name in markers.names:
            points[inside, column] = markers[name][frames[inside]]
    return points


def upright(reading: Mapping[str, Any], default: str) -> Floats:
    """(3, 3) turns the markers' up axis onto z."""
    axis = reading.get("up_axis") or "auto"
    return rotation_between(AXES[default if axis == "auto" else axis_name(axis)], AXES["z"])


def sample(values: Floats) -> Floats:
    """A few frames, spread over the recording."""
    return values[:: 1 + len(values) // _FRAMES_TO_AIM_BY]


def typical_span(points: Floats) -> float:
    """Across the subject of (frames, markers, 3), wherever it goes."""
    seen = points[np.isfinite(points).all(axis=2).sum(axis=1) > 1]
    return float(np.median([span(frame) for frame in sample(seen)])) if len(seen) else span(points)
