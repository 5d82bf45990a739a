"""What the pages of recordings share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from limbwork._core import AXES, Floats, PathLike, axis_name, rotation_between, warn
from limbwork.errors import FileError, LimbworkError
from limbwork.formats import Keypoints, read_keypoints, read_motion
from limbwork.series import Series
from limbwork.view._fit import fit_scene
from limbwork.view._page import Page, Timeline
from limbwork.view._scene import Scene, span

_UNTIMED_RATE = 30.0  # frames a second, for a file with no times
_FRAMES_TO_AIM_BY = 50


@dataclass(frozen=True)
class Reading:
    """How a page's recordings are read. ``options`` are those of `read_markers`."""

    up_axis: str | None
    degrees: bool | None
    options: Mapping[str, Any]

    def keypoints(self, path: PathLike, names: Sequence[str] | None = None) -> Keypoints:
        """Markers in the file's own unit, with or without times."""
        return read_keypoints(
            path, names=names, keep_units=True, require_times=False, **self.options
        )

    def angles(
        self, path: PathLike, names: Sequence[str], angular: Sequence[str], free: Sequence[str]
    ) -> Series:
        """The columns of a motion that are among ``names``. It should have the ``free`` ones."""
        shared = "rate", "times", "topic", "section", "layout"
        options = {name: value for name, value in self.options.items() if name in shared}
        motion = read_motion(
            path, names=names, angular=angular, degrees=self.degrees, require_times=False, **options
        )
        motion = motion.select(shared_names(path, "coordinates", motion, names))
        if idle := [name for name in free if name not in motion.names]:
            message = (
                f"{path} has no values for {', '.join(idle)}; they are drawn at their defaults"
            )
            warn("coordinates-missing", message, path=str(path), coordinates=idle)
        return motion

    def upright(self, default: str) -> Floats:
        """(3, 3) turns the markers' up axis onto z."""
        axis = self.up_axis or "auto"
        return rotation_between(AXES[default if axis == "auto" else axis_name(axis)], AXES["z"])


def markers_page(path: PathLike, reading: Reading) -> Page:
    """A marker file by itself."""
    markers, _, _, filled = reading.keypoints(path)
    has_filled = filled.any()
    size = typical_span(markers.values)

    def scene(frame: int) -> Scene:
        points, made_up = markers.values[frame], filled[frame] if has_filled else None
        return fit_scene(markers.names, points, np.nan * points, size, filled=made_up)

    up = reading.upright("y" if str(path).lower().endswith(".trc") else "z")
    return clip_page(markers, scene, sample(markers.values), up)


def clip_page(clock: Series, scene: Callable[[int], Scene], points: Floats, turn: Floats) -> Page:
    """A page that plays the frames of ``clock``."""
    times = clock.times
    is_untimed = len(times) > 1 and np.array_equal(times, times[0] + np.arange(len(times)))

    def timed(frame: int) -> Scene:
        readings = {} if is_untimed else {"Time": f"{times[frame]:.3f} s"}
        return Scene(readings=readings) | scene(frame)

    return Page([Timeline(times / _UNTIMED_RATE if is_untimed else times)], timed, points, turn)


def shared_names(path: PathLike, kind: str, series: Series, wanted: Sequence[str]) -> list[str]:
    """Those of ``wanted`` that a file has; it must have some."""
    if not (found := [name for name in wanted if name in series.names]):
        raise FileError(
            path,
            f"it has {', '.join(series.names[:5])}, but none of the {kind} "
            f"{', '.join(wanted[:5])}; check that the two files belong together",
        )
    return found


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


def sample(values: Floats) -> Floats:
    """A few frames, spread over the recording."""
    return values[:: 1 + len(values) // _FRAMES_TO_AIM_BY]


def typical_span(points: Floats) -> float:
    """Across the subject of (frames, markers, 3), wherever it goes."""
    seen = points[np.isfinite(points).all(axis=2).sum(axis=1) > 1]
    return float(np.median([span(frame) for frame in sample(seen)])) if len(seen) else span(points)
