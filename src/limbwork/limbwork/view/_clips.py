"""What the pages of recordings share."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from limbwork._core import AXES, Floats, PathLike, axis_name, rotation_between, warn
from limbwork.errors import FileError, LimbworkError
from limbwork.formats import Event, Keypoints, read_events, read_keypoints, read_motion
from limbwork.series import Series
from limbwork.view._colors import RED
from limbwork.view._page import Page
from limbwork.view._scene import Scene, Solids, span
from limbwork.view._story import Story
from limbwork.view._timeline import Timeline

_UNTIMED_RATE = 30.0  # frames a second, for a file with no times
_FRAMES_TO_AIM_BY = 50


@dataclass(frozen=True)
class Reading:
    """How a page's recordings are read. ``options`` are those of `read_markers`.

    ``for_motion`` says that they hold for the motion too.
    """

    up_axis: str | None
    degrees: bool | None
    options: Mapping[str, Any]
    for_motion: bool = True

    def keypoints(self, path: PathLike, names: Sequence[str] | None = None) -> Keypoints:
        """Markers in the file's own unit, with or without times."""
        return read_keypoints(
            path, names=names, keep_units=True, require_times=False, **self.options
        )

    def angles(
        self, path: PathLike, names: Sequence[str], angular: Sequence[str], free: Sequence[str]
    ) -> Series:
        """The columns of a motion that are among ``names``. It should have the ``free`` ones."""
        shared: Sequence[str] = "rate", "times", "topic", "section", "layout"
        shared = shared if self.for_motion else ()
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


def clip_page(
    clock: Series,
    scene: Callable[[int], Scene],
    points: Floats,
    turn: Floats,
    story: Story | None = None,
    centres: Floats | None = None,
) -> Page:
    """A page that plays the frames of ``clock``.

    With the subject's ``centres``, (frames, 3), ``points`` are (frames, n, 3) of a `sample`.
    """
    times, story = clock.times, story or Story()
    is_untimed = len(times) > 1 and np.array_equal(times, times[0] + np.arange(len(times)))

    def timed(frame: int) -> Scene:
        readings = {} if is_untimed else {"Time": f"{times[frame]:.3f} s"}
        shown, doubts = scene(frame), story.doubts_at(times[frame])
        if story.doubts:
            readings["Doubt"] = doubts[0].text if doubts else "none"
        if doubts and not doubts[0].is_mild:
            shown = _reddened(shown)
        return Scene(readings=readings) | shown

    timeline = Timeline(times, story, 1 / _UNTIMED_RATE if is_untimed else 1.0)
    travel = None if centres is None else _travel(times, centres @ turn.T, typical_span(points))
    if travel is None:
        return Page([timeline], timed, points, turn)
    ahead = travel[np.linalg.norm(travel - travel[0], axis=1).argmax()] - travel[0]
    x, y, _ = ahead / np.linalg.norm(ahead)
    from_its_right = y + 0.55 * x, 0.55 * y - x, 0.3
    points = points - sample(travel @ turn)[:, None]
    return Page([timeline], timed, points, turn, from_its_right, travel)


def _reddened(scene: Scene) -> Scene:
    layers = {
        name: replace(layer, colors=0.45 * np.asarray(layer.colors) + 0.55 * np.array(RED))
        for name, layer in scene.layers.items()
        if isinstance(layer, Solids) and name.partition("/")[0] in ("skeleton", "bones", "links")
    }
    return scene | Scene(layers)


def _travel(times: Floats, centres: Floats, size: float) -> Floats | None:
    """The way over the floor, less its sway, of a subject that goes further than its own size."""
    known = np.isfinite(centres).all(axis=1)
    if known.sum() < 2:
        return None
    rows = np.arange(len(times))
    half = int(np.clip(0.5 / np.median(np.diff(times)), 1, len(times) - 1))
    travel = np.zeros((len(times), 3))
    for axis in (0, 1):
        way = np.interp(rows, rows[known], centres[known, axis])
        padded = np.pad(way, half, "reflect", reflect_type="odd")
        travel[:, axis] = np.convolve(padded, np.ones(2 * half + 1) / (2 * half + 1), "valid")
    return travel - travel.mean(axis=0) if np.ptp(travel, axis=0).max() > size else None


def shared_names(path: PathLike, kind: str, series: Series, wanted: Sequence[str]) -> list[str]:
    """Those of ``wanted`` that a file has; it must have some."""
    if not (found := [name for name in wanted if name in series.names]):
        raise FileError(
            path,
            f"it has {', '.join(series.names[:5])}, but none of the {kind} "
            f"{', '.join(wanted[:5])}; check that the two files belong together",
        )
    return found


def frames_at(own: Floats, times: Floats, what: str) -> tuple[Any, Any]:
    """For each of ``times`` the nearest of a recording's ``own``, and whether it is inside."""
    frames = np.interp(times, own, np.arange(len(own))).round().astype(int)
    half_step = 0.5 * np.ptp(own) / max(len(own) - 1, 1)
    inside = (own[0] - half_step <= times) & (times <= own[-1] + half_step)
    if not inside.any():
        raise LimbworkError(
            f"the motion runs from {times[0]:g} to {times[-1]:g} and {what} from "
            f"{own[0]:g} to {own[-1]:g}; give two files of one trial"
        )
    return frames, inside


def events_during(path: PathLike, times: Floats) -> Sequence[Event]:
    """The gait events of a file. If it has any, some must fall within ``times``."""
    events = read_events(path)
    own, slack = [each.time for each in events], np.ptp(times) / max(len(times) - 1, 1)
    if own and not any(times[0] - slack <= time <= times[-1] + slack for time in own):
        raise LimbworkError(
            f"the motion runs from {times[0]:g} to {times[-1]:g} and the events of {path} from "
            f"{min(own):g} to {max(own):g}; give two files of one trial"
        )
    return events


def at_times(
    series: Series, names: Sequence[str], times: Floats, what: str = "the markers"
) -> Floats:
    """(times, names, ...) from the nearest frames; NaN outside them, and for other names."""
    frames, inside = frames_at(series.times, times, what)
    values = np.full((len(times), len(names), *series.values.shape[2:]), np.nan)
    for column, name in enumerate(names):
        if name in series.names:
            values[inside, column] = series[name][frames[inside]]
    return values


def sample(values: NDArray[Any]) -> NDArray[Any]:
    """A few frames, spread over the recording."""
    return values[:: 1 + len(values) // _FRAMES_TO_AIM_BY]


def typical_span(points: Floats) -> float:
    """Across the subject of (frames, markers, 3), wherever it goes."""
    seen = points[np.isfinite(points).all(axis=2).sum(axis=1) > 1]
    return float(np.median([span(frame) for frame in sample(seen)])) if len(seen) else span(points)
