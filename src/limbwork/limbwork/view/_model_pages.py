"""A model: posed by sliders, or playing a motion beside its markers."""

import math

import numpy as np

from limbwork._core import Floats, PathLike, warn
from limbwork.formats import load_model
from limbwork.kinematics import marker_positions
from limbwork.model import Coordinate
from limbwork.series import Series
from limbwork.view._clips import Reading, at_times, clip_page, sample
from limbwork.view._fit import fit_scene
from limbwork.view._model import ModelFigure
from limbwork.view._page import Page, Slider
from limbwork.view._scene import Scene


def model_page(
    path: PathLike,
    motion: PathLike | None,
    markers: PathLike | None,
    floating_base: bool,
    xacro_args: str,
    reading: Reading,
) -> Page:
    """Markers with no motion are fitted first."""
    model = load_model(path, floating_base=floating_base, xacro_arguments=xacro_args)
    figure = ModelFigure(model, str(path), xacro_arguments=xacro_args)
    if unreadable := figure.unreadable:
        message = f"{path}: a skeleton stands in for {len(unreadable)} shapes; first, "
        warn("shapes-missing", message + unreadable[0], path=str(path), shapes=len(unreadable))
    if not (motion or markers):
        return _posing_page(figure)

    trial = made_up = None
    if markers:
        from limbwork import tracking

        options = {"up_axis": reading.up_axis, **reading.options}
        read = tracking.read_scored_trial(markers, model, **options)[1]
        trial = read.markers
        if read.filled.any():
            made_up = Series(trial.times, trial.names, read.filled[..., None].repeat(3, axis=2))
    if motion:
        angular = [each.name for each in model.coordinates if each.kind == "rotational"]
        free = model.reduced().coordinate_names
        angles = reading.angles(motion, model.coordinate_names, angular, free)
    elif trial is not None:
        angles = tracking.track(model, trial, free_heading=True, progress=True).motion
    names = [name for name in model.marker_names if trial is not None and name in trial.names]
    rows = [model.marker_names.index(name) for name in names]
    measured = None if trial is None else at_times(trial, names, angles.times)
    filled = None if made_up is None else at_times(made_up, names, angles.times)[..., 0] == 1

    def pose(values: Floats) -> Floats:
        return figure.pose(dict(zip(angles.names, values, strict=True)))

    def scene(frame: int) -> Scene:
        q = pose(angles.values[frame])
        if measured is None:
            return _with_own_markers(figure, q)
        fitted = marker_positions(model, q)[rows]
        gaps = None if filled is None else filled[frame]
        return figure.scene(q) | fit_scene(names, measured[frame], fitted, figure.size, "m", gaps)

    points = figure.points(np.array([pose(values) for values in sample(angles.values)]))
    if measured is not None:
        points = np.concatenate([points, sample(measured)], axis=1)
    return clip_page(angles, scene, points, figure.upright)


def _posing_page(figure: ModelFigure) -> Page:
    model = figure.model
    free = [each for each in model.reduced().coordinates if each.kind != "quaternion"]
    scales = [math.degrees(1) if each.kind == "rotational" else 1.0 for each in free]

    def scene(*values: float) -> Scene:
        rows = zip(free, values, scales, strict=True)
        q = figure.pose({each.name: value / scale for each, value, scale in rows})
        return _with_own_markers(figure, q)

    sliders = [_slider(each, scale, figure.size) for each, scale in zip(free, scales, strict=True)]
    return Page(sliders, scene, figure.points(model.default_q), figure.upright)


def _slider(coordinate: Coordinate, scale: float, size: float) -> Slider:
    kinds = {"rotational": (" (°)", math.pi, 1), "translational": (" (m)", size, 3)}
    unit, reach, digits = kinds.get(coordinate.kind, ("", math.pi, 3))
    low = max(coordinate.lower, min(coordinate.default, 0) - reach)
    high = min(coordinate.upper, max(coordinate.default, 0) + reach)
    low, high, start = (round(scale * value, digits) for value in (low, high, coordinate.default))
    return Slider(coordinate.name + unit, low, high, 10.0**-digits, start)


def _with_own_markers(figure: ModelFigure, q: Floats) -> Scene:
    """The model and its markers, unless they only stand for the origins of a URDF's links."""
    model, scene = figure.model, figure.scene(q)
    if set(model.marker_names) <= set(model.body_names):
        return scene
    fitted = marker_positions(model, q)
    return scene | Scene(fit_scene(model.marker_names, np.nan * fitted, fitted, figure.size).layers)
