"""``limbwork ik``."""

from __future__ import annotations

import functools
import logging
import math
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import limbwork
from limbwork.errors import FileError, LimbworkError, listed, option, unknown_name
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, np, recordings, tracking
from limbwork.tools._reading import ModelReading, SetupReading, TrialReading
from limbwork.tools._settings import (
    Either,
    Input,
    Names,
    Output,
    Switch,
    Text,
    setting,
)
from limbwork.tools._step import InStudy, Result, Step, Values, motion_file

_UNSURE_LISTED = 4
_Weight = Annotated[float, kinds.number(min=0)]
_Number = Annotated[float | None, kinds.number()]
_PerCoordinate = Annotated[Any, kinds.pairs("COORDINATE=X", float)]


class IkSettings(SetupReading, ModelReading, TrialReading):
    """The result is a `Tracking`. A setup or tasks may be data; a weight of None ignores."""

    markers: Input = setting("The recording: TRC, C3D, CSV, NPY or NPZ.", tag="marker_file")
    output: Output = setting("The motion: MOT, STO, CSV or NPZ.", tag="output_motion_file")
    time_range: kinds.TimeRange = setting("Seconds, to the nearest frames.", tag="time_range")
    tasks: Input = setting("An IK task set. With none, all markers count equally.", tag="IKTaskSet")
    marker_weights: Annotated[Any, kinds.pairs("MARKER=W", float)] = setting(
        "A marker's weight.", flag="--weight"
    )
    ignore: Names = setting("Leave this marker out.", ())
    coordinate_weights: _PerCoordinate = setting("A coordinate task's weight.", flag="--pull")
    coordinate_targets: _PerCoordinate = setting("Its target, in rad or m.", flag="--target")
    coordinates: Input = setting("The targets of from_file tasks.", tag="coordinate_file")
    constraint_weight: _Weight = setting("Of couplers and locks; inf is exact.", math.inf)
    accuracy: _Number = setting("Has no effect: every frame is solved to the end.", tag="accuracy")
    whole_trial: Switch = setting(
        "Fit all frames together: smooth, robust, and with an uncertainty. For markerless data.",
        False,
    )
    steadiness: Annotated[float, kinds.number("M²/RAD²", min=0)] = setting(
        "A pull of each angle towards the frame before; 1e-5 calms noisy, straight limbs.", 0.0
    )
    unclamp: Names = setting("Lift this coordinate's range.", ())
    crop: Either = setting(
        "Leave out the frames before and after the subject is in view (the default)."
    )
    name: Text = setting("The start of the reports' names.")
    results_directory: kinds.OutputFolder = setting("The reports' folder.", tag="results_directory")
    report_errors: Either = setting("Write the marker errors.", tag="report_errors")
    report_marker_locations: Either = setting(
        "Write the fitted markers.", tag="report_marker_locations"
    )

    @property
    def changed_weights(self) -> Values:
        """Those of the markers that the settings name; None for one that is left out."""
        return {**(self.marker_weights or {}), **dict.fromkeys(self.ignore)}

    @functools.cached_property
    def merged(self) -> formats.IkSetup:
        """The setup, as the other settings change it. Its constraint weight stays its own."""
        setup = self.read_setup(formats.IkSetup, formats.read_ik_setup)
        changes = self.given(*vars(setup).keys() - {"sources", "constraint_weight"})
        if self.output:
            # Or each trial of a batch that shares a setup would overwrite the reports of the last.
            changes = {"name": "", "results_directory": self.output.parent, **changes}
        if isinstance(self.tasks, Path):
            changes["sources"] = (*setup.sources, self.tasks)
            changes["tasks"] = formats.read_task_set(self.tasks)
        return replace(setup, **changes)


def run(settings: IkSettings) -> Result:
    """Joint angles of a whole model from markers, by inverse kinematics.

    SETUP is an OpenSim IK setup. The options override it, or stand in for it.
    """
    setup = settings.merged
    model, (markers, up_axis, _), confidence = _read(settings)
    times = markers.times
    softened = setup.constraint_weight < settings.constraint_weight == math.inf
    if softened and model.reduced() is not model:
        logging.getLogger("limbwork").info(
            "couplers and locks are exact, as in OpenSim 4.6; to soften them as the setup says, "
            f"give {option('constraint_weight', f'{setup.constraint_weight:g}')}"
        )
    markers = _frames(markers, _core.nearest_frames(markers.times, setup.time_range))
    if settings.crop is not False:
        markers = _in_view(model, markers, setup)
    tasks = tracking.task_options(setup.tasks, setup.coordinates, model, markers.times)
    weights = tasks["marker_weights"] | settings.changed_weights
    fit = tracking.track(
        model,
        markers,
        marker_weights={name: weight for name, weight in weights.items() if weight is not None},
        coordinate_weights={**tasks["coordinate_weights"], **(settings.coordinate_weights or {})},
        coordinate_targets={**tasks["coordinate_targets"], **(settings.coordinate_targets or {})},
        constraint_weight=settings.constraint_weight,
        steadiness=settings.steadiness,
        unclamp=settings.unclamp,
        free_heading=True,
        progress=settings.progress,
        whole_trial=settings.whole_trial,
        confidence=None if confidence is None else confidence[times.searchsorted(markers.times)],
    )
    for each in tracking.find_doubts(fit):
        _core.warn(each.code, f"{setup.markers}: {each}", path=str(setup.markers), **each.values)
    for kind, path, _ in STEP.named_outputs(settings):
        formats.write_motion(path, _table(fit, kind), degrees=kind in ("motion", "uncertainty"))
    return Result(fit, _describe(fit), lambda: _findings(fit, setup) | {"up_axis": up_axis})


def _frames(markers: limbwork.Series, rows: slice) -> limbwork.Series:
    return limbwork.Series(markers.times[rows], markers.names, markers.values[rows], markers.units)


def _in_view(
    model: limbwork.Model, markers: limbwork.Series, setup: formats.IkSetup
) -> limbwork.Series:
    fitted = [task.name for task in setup.tasks.markers if task.apply and task.weight]
    kept = _frames(markers, tracking.frames_in_view(model, markers, fitted or model.marker_names))
    if count := len(markers) - len(kept):
        when = _core.describe_runs(~np.isin(markers.times, kept.times), markers.times)
        message = f"the subject is not in view {when}, so those {count} frames are left out"
        _core.warn("cropped", f"{setup.markers}: {message}", path=str(setup.markers), frames=count)
    return kept


def _read(settings: IkSettings) -> tuple[limbwork.Model, tracking.Trial, Any]:
    """The last is the markers' confidence, if it is to count."""
    model_file, markers = settings.require(settings.merged, "model", "markers")
    model = settings.load_model(model_file)
    _check_names("marker", settings.changed_weights, model.marker_names)
    trial, scores = tracking.read_scored_trial(markers, model, **settings.reading(TrialReading))
    return model, trial, scores.confidence if settings.whole_trial else None


def _check_names(kind: str, names: Collection[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise LimbworkError(unknown_name(kind, name, valid))


def _outputs(settings: IkSettings) -> list[tuple[Any, ...]]:
    setup = settings.merged
    outputs: list[tuple[Any, ...]] = [("motion", setup.output, motion_file)]
    if folder := setup.results_directory or (setup.output and setup.output.parent):
        unnamed = setup.output or setup.markers or Path()
        stem = Path(setup.name).name or unnamed.stem.removesuffix("_ik")
        reports = ["marker_errors", "errors_by_marker"] * setup.report_errors
        reports += ["model_marker_locations"] * setup.report_marker_locations
        reports += ["uncertainty"] * settings.whole_trial
        outputs += [(kind, folder / f"{stem}_ik_{kind}.sto") for kind in reports]
    return outputs


def _table(fit: tracking.Tracking, kind: str) -> limbwork.Series:
    times, errors = fit.errors.times, fit.errors.values
    if kind == "marker_errors":
        # With no visible marker they are 0, as in OpenSim, whose older reader stops at a NaN.
        columns = np.nansum(errors * errors, axis=1), fit.rms, np.fmax.reduce(errors, axis=1)
        names = ["total_squared_error", "marker_error_RMS", "marker_error_max"]
        return limbwork.Series(times, names, np.nan_to_num(columns).T)
    if kind == "errors_by_marker":
        return limbwork.Series(times, [f"{name}_error" for name in fit.used], errors, "m")
    if kind == "model_marker_locations":
        names = [f"{name}_t{axis}" for name in fit.used for axis in "xyz"]
        return limbwork.Series(times, names, fit.fitted.values.reshape(-1, len(names)), "m")
    return fit.uncertainty if kind == "uncertainty" and fit.uncertainty else fit.motion


def _describe(fit: tracking.Tracking) -> list[str]:
    times, errors = fit.errors.times, fit.errors.values
    lines = [
        f"fitted {len(fit.used)} markers in {len(times)} frames from {times[0]:g} to "
        f"{times[-1]:g} s; {fit.converged.sum()} converged"
    ]
    if fit.ignored:
        lines.append(f"ignored: {listed(fit.ignored)}")
    if np.isfinite(errors).any():
        frame, marker = np.unravel_index(np.nanargmax(errors), errors.shape)
        lines.append(
            f"marker error: mean RMS {1e3 * np.nanmean(fit.rms):.1f} mm, largest "
            f"{1e3 * errors[frame, marker]:.1f} mm ({fit.used[marker]} at {times[frame]:g} s)"
        )
    if shares := fit.limit_shares:
        lines.append(f"frames on a limit: {tracking.shares_in_words(shares)}")
    if fit.uncertainty:
        free = [x.name for x in fit.model.reduced().coordinates if x.kind == "rotational"]
        usual = {name: math.degrees(np.median(fit.uncertainty[name])) for name in free}
        most = sorted(usual, key=lambda name: -usual[name])[:_UNSURE_LISTED]
        lines += [f"least sure: {', '.join(f'{x} ±{usual[x]:.1f}°' for x in most)}"] * bool(most)
    return lines


def _findings(fit: tracking.Tracking, setup: formats.IkSetup) -> Values:
    if fit.empty.all():
        raise LimbworkError(f"{setup.markers}: no frame shows a marker of the model; check it")
    errors, times, shares = fit.errors.values, fit.motion.times, fit.limit_shares
    units = dict(zip(fit.motion.names, fit.motion.units, strict=True))
    faults = [each for each in fit.distrusted if each.cause != "unobserved"]
    return {
        "figures": {
            "mass_kg": fit.model.total_mass,
            "frames": len(times),
            "duration_s": float(times[-1] - times[0]),
            "marker_rms_mm": 1e3 * math.sqrt(np.nanmean(errors**2)),
            "marker_max_mm": 1e3 * float(np.nanmax(errors)),
            "missing_percent": 100 * float(np.isnan(errors).mean()),
            "on_limit_percent": 100 * max(shares.values(), default=0.0),
            "distrusted_percent": 100 * tracking.distrusted_share(fit, faults),
        },
        "distrusted": [each._asdict() for each in fit.distrusted],
        "free": {name: units[name] for name in fit.model.reduced().coordinate_names},
        "unseen": {
            name: times[_core.runs(flags) - (0, 1)].tolist()
            for name, flags in zip(fit.motion.names, tracking.unseen(fit).T, strict=True)
            if flags.any() and not flags.all()
        },
        "marker_rms": fit.marker_rms,
        "limit_shares": shares,
    }


def _prepare(keys: Values, study: Values) -> Values:
    settings, model = IkSettings(**keys), study["model"]
    if settings.up_axis not in (None, "auto"):
        _core.turn_up(str(settings.up_axis), model.gravity)
    if settings.units and settings.units.lower() != "auto":
        recordings.length_unit(settings.units)
    for rule in (settings.virtual or {}).values():
        tracking.parse_virtual(rule)
    if not study.get("adds_markers"):  # else they are checked with each participant's
        _check_names("marker", settings.changed_weights, model.marker_names)
    pulled = *settings.unclamp, *(settings.coordinate_weights or ())
    _check_names("coordinate", pulled, model.coordinate_names)
    setup = settings.merged
    if not settings.coordinates and any(
        task.apply and task.value_type == "from_file" for task in setup.tasks.coordinates
    ):
        problem = f"a task's target comes from a file; name each trial's in {option('coordinates')}"
        raise FileError(setup.sources[-1], problem)
    reading = settings.reading(TrialReading)
    study["marker_reading"] = {name: reading[name] for name in reading if name in keys}
    template = formats.IkSetup(tasks=setup.tasks, sources=setup.sources)
    return keys | {"setup": template, "tasks": None}


_IN_STUDY = InStudy("ik.mot", {"model": "model", "markers": "markers"}, _prepare, check=_read)
STEP = Step("ik", IkSettings, run, _outputs, in_study=_IN_STUDY, needs="motion")
