"""A model: posed by sliders, or playing a motion beside its markers."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from limbwork._core import PathLike, warn
from limbwork.formats import load_model
from limbwork.kinematics import marker_positions
from limbwork.model import Coordinate
from limbwork.view._clips import (
    at_times,
    clip_page,
    marker_options,
    read_angles,
    sample,
    warn_of_resting,
)
from limbwork.view._fit import fit_scene
from limbwork.view._model import ModelFigure
from limbwork.view._page import Page, Slider
from limbwork.view._scene import Scene
from limbwork.view._urdf import load_shapes


def model_page(
    path: PathLike,
    motion: PathLike | None,
    markers: PathLike | None,
    floating_base: bool,
    reading: Mapping[str, Any],
) -> Page:
    """Markers with no motion are fitted first."""
    model = load_model(path, floating_base=floating_base)
    figure = ModelFigure(model, load_shapes(path))
    if unreadable := figure.shapes.unreadable:
        message = f"{path}: a skeleton stands in for {len(unreadable)} shapes; first, "
        warn("shapes-missing", message + unreadable[0], path=str(path), shapes=len(unreadable))
    if not (motion or markers):
        return _posing_page(figure)

    trial = None
    if markers:
        from limbwork import tracking

        options = {"up_axis": reading.get("up_axis"), **marker_options(reading)}
        trial = tracking.read_trial(markers, model, **options).markers
    if motion:
        angular = [each.name for each in model.coordinates if each.kind == "rotational"]
        angles = read_angles(motion, model.coordinate_names, angular, reading)
        free = model.reduced().coordinate_names
        warn_of_resting(motion, [name for name in free if name not in angles.names])
    elif trial is not None:
        angles = tracking.track(model, trial, progress=True).motion
    names = [name for name in model.marker_names if trial is not None and name in trial.names]
    rows = [model.marker_names.index(name) for name in names]
    measured = None if trial is None else at_times(trial, names, angles.times)

    def pose(values: Any) -> Any:
        return figure.pose(dict(zip(angles.names, values, strict=True)))

    def scene(frame: int) -> Scene:
        q = pose(angles.values[frame])
        if measured is None:
            return figure.scene(q) | _own_markers(figure, q)
        fitted = marker_positions(model, q)[rows]
        return figure.scene(q) | fit_scene(names, measured[frame], fitted, figure.size)

    points = figure.points(np.array([pose(values) for values in sample(angles.values)]))
    if measured is not None:
        points = np.concatenate([points, sample(measured)], axis=1)
    return clip_page(angles, scene, points, figure.upright, len(names or model.marker_names))


def _posing_page(figure: ModelFigure) -> Page:
    model = figure.model
    free = [each for each in model.reduced().coordinates if each.kind != "quaternion"]
    scales = [math.degrees(1) if each.kind == "rotational" else 1.0 for each in free]

    def scene(*values: float) -> Scene:
        rows = zip(free, values, scales, strict=True)
        q = figure.pose({each.name: value / scale for each, value, scale in rows})
        return figure.scene(q) | _own_markers(figure, q)

    sliders = [_slider(each, scale, figure.size) for each, scale in zip(free, scales, strict=True)]
    points = figure.points(model.default_q)
    return Page(sliders, scene, points, figure.upright, names=len(model.markers))


def _slider(coordinate: Coordinate, scale: float, size: float) -> Slider:
    unit = {"rotational": " (°)", "translational": " (m)"}.get(coordinate.kind, "")
    reach, digits = (
        (size, 3) if coordinate.kind == "translational" else (math.pi, 1 + 2 * (not unit))
    )
    low = max(coordinate.lower, min(coordinate.default, 0) - reach)
    high = min(coordinate.upper, max(coordinate.default, 0) + reach)
    low, high, start = (round(scale * value, digits) for value in (low, high, coordinate.default))
    return Slider(coordinate.name + unit, low, high, 10.0**-digits, start)


def _own_markers(figure: ModelFigure, q: Any) -> Scene:
    """The model's markers, unless they only stand for the origins of a URDF's links."""
    model = figure.model
    if set(model.marker_names) <= set(model.body_names):
        return Scene()
    fitted = marker_positions(model, q)
    return Scene(fit_scene(model.marker_names, np.nan * fitted, fitted, figure.size).layers)
