"""A recording by itself: markers, with any loads, or loads alone."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from limbwork._core import AXES, Floats, PathLike, rotation_between, warn
from limbwork.errors import FileError, listed, option
from limbwork.filters import wrench_columns
from limbwork.formats.recordings import in_si, peek
from limbwork.series import Series
from limbwork.view._clips import Reading, clip_page, events_during, sample, typical_span
from limbwork.view._fit import fit_scene
from limbwork.view._forces import ForceFigure, LoadFiles, forces_page, open_loads, plates_of
from limbwork.view._page import Page
from limbwork.view._placing import on_markers
from limbwork.view._scene import Scene
from limbwork.view._story import Chart, Story

_TABLES = (".mot", ".sto", ".csv", ".tsv", ".txt", ".npz")
_HIGH = re.compile("head|nose|neck|sho|acr|c7|clav|[lr][fb]hd", re.IGNORECASE)
_LOW = re.compile("toe|hee|ank|foot|cal|mt[1-5]|paw", re.IGNORECASE)
_CLEARLY_LONGER = 1.2


def recording_page(
    path: PathLike, loads: PathLike | None, events: PathLike | None, reading: Reading
) -> Page:
    """Joint angles are refused, as they say nothing without their model."""
    if Path(path).suffix.lower() in _TABLES and not reading.options.get("layout"):
        start, kinds = peek(path, None, reading.options.get("section"))
        if start.names and start.values.ndim == 2 and not start.kinds:
            if wrench_columns(start.names):
                return forces_page(path, reading.up_axis)
            if "markers" not in kinds:
                remedy = f"name their model, and give this file as {option('motion')}"
                raise FileError(path, f"this holds joint angles or the like, not markers; {remedy}")
    markers, _, _, filled = reading.keypoints(path)
    has_filled, size, times = filled.any(), typical_span(markers.values), markers.times
    seen = np.isfinite(markers.values).sum(axis=2) == 3
    shares = Series(times, ["share"], 100 * seen.mean(axis=1)[:, None], "%")
    charts = [Chart("Markers seen", shares)] if np.ptp(shares.values) else []
    usual = "y" if str(path).lower().endswith(".trc") else "z"
    up = (
        _found_upright(path, markers, usual)
        if reading.up_axis == "auto"
        else reading.upright(usual)
    )
    forces = None
    if pushes := open_loads(LoadFiles(loads)) if loads else plates_of(path):
        if pushes.bodies:
            remedy = f"name the model, and give these as {option('markers')}"
            raise FileError(path, f"the loads move with {listed(pushes.bodies)}; {remedy}")
        metres = 1 / in_si(markers.units[0])[1]
        pushes = on_markers(pushes.at(times), metres * markers.values, up[2], metres * size)
        forces = ForceFigure(replace(pushes, points=pushes.points / metres), size)
        charts.insert(0, forces.chart)

    def scene(frame: int) -> Scene:
        points, made_up = markers.values[frame], filled[frame] if has_filled else None
        shown = fit_scene(markers.names, points, np.nan * points, size, filled=made_up)
        return shown | forces.scene(frame) if forces else shown

    story = Story(charts, [], events_during(events, times) if events else [])
    counts = np.where(seen.any(axis=1), seen.sum(axis=1), np.nan)[:, None]
    centres = np.where(seen[..., None], markers.values, 0).sum(axis=1) / counts
    points = sample(markers.values)
    is_near = np.linalg.norm(points - sample(centres)[:, None], axis=2, keepdims=True) < size
    page = clip_page(markers, scene, np.where(is_near, points, np.nan), up, story, centres)
    return replace(page, hidden=["marker names"] * bool(forces))


def _found_upright(path: PathLike, markers: Series, usual: str) -> Floats:
    """(3, 3) by the way from feet to head, or else by the longest side and a floor at zero."""
    points = np.ma.masked_invalid(sample(markers.values))
    high, low = ([bool(x.search(name)) for name in markers.names] for x in (_HIGH, _LOW))
    if any(high) and any(low):
        way = (points[:, high].mean(axis=1) - points[:, low].mean(axis=1)).mean(axis=0)
    else:
        way = points.std(axis=1).mean(axis=0) * np.where(points.mean(axis=(0, 1)) < 0, -1, 1)
    way = np.ma.filled(way, 0.0)
    second, first = np.sort(abs(way))[1:]
    axis = max(AXES, key=lambda name: AXES[name] @ way)
    if first <= _CLEARLY_LONGER * second:
        problem = f"the markers don't show which way is up, so {usual} is taken"
        warn("up-axis", f"{path}: {problem}; name the axis in {option('up_axis')}", found=None)
        axis = usual
    return rotation_between(AXES[axis], AXES["z"])
