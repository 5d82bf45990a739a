"""A model: posed by sliders, or playing a motion beside its markers."""

import contextlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from limbwork._core import Floats, PathLike, warn
from limbwork.errors import FileError, LimbworkError, option
from limbwork.formats import Event, load_model, read_motion
from limbwork.kinematics import body_poses, marker_positions
from limbwork.model import Coordinate, Model
from limbwork.series import Series
from limbwork.view._clips import Reading, at_times, clip_page, events_during, sample, shared_names
from limbwork.view._fit import fault_scene, fit_scene, stranger_scene
from limbwork.view._forces import ForceFigure, LoadFiles, open_loads, plates_of
from limbwork.view._model import ModelFigure
from limbwork.view._muscles import MuscleFigure
from limbwork.view._page import Page, Slider, slider_range
from limbwork.view._placing import on_model
from limbwork.view._scene import Scene
from limbwork.view._story import Chart, Doubt, Story, angle_chart, fit_story

_MANY_MUSCLES = 150  # more hide the skeleton, and start switched off unless they have activations
_MOST_CENTRES = 10_000  # frames to follow the subject by
_ROOM = 20  # of its size: how far a model with no motion may be from its loads
_EFFORTS = {"moment": "N·m", "force": "N"}
_MOST_ACTIVE = 5.0  # beyond it a file holds forces or percent


@dataclass(frozen=True)
class Companions:
    """The files that are shown with a model, and what is known to be wrong with its fit.

    Attributes:
        are_optional: Loads, moments, activations or events that can't be read are left out, with a
            note on the page.
    """

    motion: PathLike | None = None
    markers: PathLike | None = None
    loads: LoadFiles | None = None
    moments: PathLike | None = None
    activations: PathLike | None = None
    events: PathLike | None = None
    geometry: Sequence[Path] = ()
    doubts: Sequence[Doubt] = ()
    are_optional: bool = False


def model_page(
    path: PathLike, files: Companions, floating_base: bool, xacro_args: str, reading: Reading
) -> Page:
    """Markers with no motion are fitted first."""
    model = load_model(path, floating_base=floating_base, xacro_arguments=xacro_args)
    figure = ModelFigure(model, str(path), xacro_arguments=xacro_args, geometry=files.geometry)
    if unreadable := figure.unreadable:
        message = f"{path}: a skeleton stands in for {len(unreadable)} shapes; first, "
        warn("shapes-missing", message + unreadable[0], path=str(path), shapes=len(unreadable))
    muscles = MuscleFigure(model, figure.size)
    if files.motion or files.markers or files.loads:
        page = _playing_page(figure, muscles, files, reading)
    else:
        for name in (x for x in ("moments", "activations", "events") if getattr(files, x)):
            raise LimbworkError(f"{option(name)} goes with a motion; give {option('motion')} too")
        page = _posing_page(figure, muscles)
    is_crowd = len(muscles.names) > _MANY_MUSCLES and not files.activations
    return replace(page, hidden=[*page.hidden, *["muscles"] * is_crowd])


def _playing_page(
    figure: ModelFigure, muscles: MuscleFigure, files: Companions, reading: Reading
) -> Page:
    model, size, doubts = figure.model, figure.size, list(files.doubts)
    angular = [each.name for each in model.coordinates if each.kind == "rotational"]
    free = model.reduced().coordinate_names
    problems = []

    @contextlib.contextmanager
    def showing(what: str) -> Iterator[None]:
        try:
            yield
        except LimbworkError as error:
            if not files.are_optional:
                raise
            problems.append(f"the {what} are not shown: {error}")

    trial = made_up = loads = forces = levels = None
    with showing("loads"):
        loads = open_loads(files.loads) if files.loads else None
    if files.markers:
        from limbwork import tracking

        options = {"up_axis": reading.up_axis, **reading.options}
        turned, read = tracking.read_scored_trial(files.markers, model, **options)
        trial = read.markers
        if read.filled.any():
            made_up = Series(trial.times, trial.names, read.filled[..., None].repeat(3, axis=2))
        # A study shows only the loads that it applied.
        if not (loads or files.are_optional) and (plates := plates_of(files.markers)):
            loads = plates.turned(turned.rotation)
    if files.motion:
        angles = reading.angles(files.motion, model.coordinate_names, angular, free)
    elif trial is not None:
        fit = tracking.track(model, trial, free_heading=True, progress=True)
        angles, doubts = fit.motion, [Doubt.of_stretch(*each) for each in fit.distrusted]
    else:
        assert loads
        angles = Series(loads.times, [], np.empty((len(loads.times), 0)))
    times, q = angles.times, figure.poses(angles)
    charts = [angle_chart(angles, angular)] if angles.names else []
    with showing("moments"):
        charts += [_moments(files.moments, model, times)] if files.moments else []
    with showing("loads"):
        if loads:
            reach = size if angles.names else _ROOM * size
            source = files.loads or LoadFiles(loads.path)
            forces = ForceFigure(on_model(loads.at(times), source, model, q, reach), size)
    charts += [forces.chart] if forces else []

    points = figure.points(sample(q))
    if trial is not None:
        names = [name for name in model.marker_names if name in trial.names]
        others = [name for name in trial.names if name not in names]
        measured, strangers = at_times(trial, names, times), at_times(trial, others, times)
        fitted = marker_positions(model, q)[:, [model.marker_names.index(x) for x in names]]
        filled = None if made_up is None else at_times(made_up, names, times)[..., 0] == 1
        errors = fit_story(times, measured, fitted, size, "m")
        charts, doubts = [*charts, *errors.charts], [*doubts, *errors.doubts]
        # Markers that went far astray would leave the figure a speck.
        near = np.linalg.norm(sample(measured - fitted), axis=2, keepdims=True) < 3 * size
        points = np.concatenate([points, np.where(near, sample(measured), np.nan)], axis=1)
    with showing("activations"):
        if files.activations:
            levels = _activations(files.activations, muscles.names, times)
            shares = Series(times, muscles.names, 100 * levels, "%")
            charts.append(Chart("Activation", shares, "Muscle"))
    events: Sequence[Event] = []
    with showing("events"):
        events = events_during(files.events, times) if files.events else []
    story = Story(charts, doubts, events)

    def scene(frame: int) -> Scene:
        if trial is None:
            shown = _with_own_markers(figure, q[frame])
        else:
            pair, shown = (measured[frame], fitted[frame]), figure.scene(q[frame])
            if grave := [x for x in story.doubts_at(times[frame]) if not x.is_mild]:
                shown |= fault_scene(names, *pair, size, [x for y in grave for x in y.markers])
            shown |= stranger_scene(others, strangers[frame], size)
            shown |= fit_scene(names, *pair, size, "m", None if filled is None else filled[frame])
        shown |= muscles.scene(q[frame], None if levels is None else levels[frame])
        return shown | forces.scene(frame) if forces else shown

    centres, step = np.full((len(q), 3), np.nan), 1 + len(q) // _MOST_CENTRES
    centres[::step] = np.median(body_poses(model, q[::step])[..., :3, 3], axis=1)
    page = clip_page(angles, scene, points, figure.upright, story, centres)
    is_busy = bool(forces or levels is not None)
    notes = {"Warning": "; ".join(problems)} if problems else {}
    if not angles.names:
        notes["Pose"] = f"the model's default; give {option('motion')} to move it with the loads"
    return replace(page, hidden=["marker names", "names not in the model"] * is_busy, notes=notes)


def _resampled(table: Series, names: Sequence[str], times: Floats, what: str) -> Floats:
    """As `at_times`, but between rows: OpenSim's tools often write at times of their own."""
    values = at_times(table, names, times, what)
    for name, column in zip(names, values.T, strict=True):
        if name in table.names:
            between = np.interp(times, table.times, table[name])
            np.copyto(column, between, where=np.isfinite(column + between))
    return values


def _moments(path: PathLike, model: Model, times: Floats) -> Chart:
    """Inverse dynamics' columns, under their coordinates' names."""
    table = read_motion(path, angular=())
    ends = {f"{x}_{end}": (x, unit) for x in model.dof_names for end, unit in _EFFORTS.items()}
    found = shared_names(path, "moments", table, list(ends))
    names, units = zip(*(ends[name] for name in found), strict=True)
    values = _resampled(table, found, times, f"the moments of {path}")
    return Chart("Moment", Series(times, names, values, units), "Joint")


def _activations(path: PathLike, muscles: Sequence[str], times: Floats) -> Floats:
    """(frames, muscles) of static optimisation's columns, or of a file of OpenSim's states."""
    if not muscles:
        raise FileError(path, "the model has no muscles to colour; use an osim that has")
    table = read_motion(path, angular=())
    # A state is NAME.activation, or /forceset/NAME/activation.
    bare = {x.removesuffix("activation").rstrip("./").rpartition("/")[2]: x for x in table.names}
    columns = [bare.get(name, name) for name in muscles]
    shared_names(path, "muscles", table, columns)
    levels = _resampled(table, columns, times, f"the activations of {path}")
    if (most := np.nan_to_num(levels).max()) > _MOST_ACTIVE:
        raise FileError(path, f"it reaches {most:.4g}, but activations run from 0 to 1; give those")
    return levels


def _posing_page(figure: ModelFigure, muscles: MuscleFigure) -> Page:
    model = figure.model
    free = [each for each in model.reduced().coordinates if each.kind != "quaternion"]
    scales = [math.degrees(1) if each.kind == "rotational" else 1.0 for each in free]

    def scene(*values: float) -> Scene:
        rows = zip(free, values, scales, strict=True)
        q = figure.pose({each.name: value / scale for each, value, scale in rows})
        return _with_own_markers(figure, q) | muscles.scene(q)

    sliders = [_slider(each, scale, figure.size) for each, scale in zip(free, scales, strict=True)]
    return Page(sliders, scene, figure.points(model.default_q), figure.upright)


def _slider(coordinate: Coordinate, scale: float, size: float) -> Slider:
    kinds = {"rotational": (" (°)", math.pi, 1), "translational": (" (m)", size, 3)}
    unit, reach, digits = kinds.get(coordinate.kind, ("", math.pi, 3))
    low, high = slider_range(coordinate.lower, coordinate.upper, coordinate.default, reach)
    low, high, start = (round(scale * value, digits) for value in (low, high, coordinate.default))
    return Slider(coordinate.name + unit, low, high, 10.0**-digits, start)


def _with_own_markers(figure: ModelFigure, q: Floats) -> Scene:
    """The model and its markers, unless they only stand for the origins of a URDF's links."""
    model, scene = figure.model, figure.scene(q)
    if set(model.marker_names) <= set(model.body_names):
        return scene
    fitted = marker_positions(model, q)
    return scene | Scene(fit_scene(model.marker_names, np.nan * fitted, fitted, figure.size).layers)
