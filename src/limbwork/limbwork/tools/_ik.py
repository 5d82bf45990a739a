"""``limbwork ik``."""

from __future__ import annotations

import functools
import logging
import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import limbwork
from limbwork.errors import FileError, LimbworkError, PathLike, listed, option, unknown_name
from limbwork.tools import _settings as kinds
from limbwork.tools._parts import _core, formats, np, opensim, recordings, tracking
from limbwork.tools._reading import ModelReading, TrialReading
from limbwork.tools._settings import INPUT, SWITCH, setting
from limbwork.tools._step import InStudy, Result, Step, Values, given, motion_file


@dataclass(frozen=True, kw_only=True)
class IkSettings(ModelReading, TrialReading):
    """The result is a `Tracking`. A setup or tasks may be data; a weight of None ignores."""

    setup: formats.IkSetup | PathLike | None = setting(INPUT, "An OpenSim IK setup.", flag="SETUP")
    markers: PathLike | None = setting(
        INPUT, "The recording: TRC, C3D, CSV, NPY or NPZ.", tag="marker_file"
    )
    output: PathLike | None = setting(
        kinds.OUTPUT,
        "The motion: MOT, STO, CSV or NPZ. It also names and places the reports.",
        tag="output_motion_file",
    )
    time_range: tuple[float, float] | None = setting(
        kinds.TIME_RANGE, "Seconds to solve; each end goes to its nearest frame.", tag="time_range"
    )
    tasks: formats.TaskSet | PathLike | None = setting(
        INPUT, "An IK task set. With none, all markers count equally.", tag="IKTaskSet"
    )
    marker_weights: Mapping[str, float | None] | None = setting(
        kinds.pairs("MARKER=W", float), "A marker's weight.", flag="--weight"
    )
    ignore: Collection[str] = setting(kinds.names("MARKER"), "Leave this marker out.", ())
    coordinate_weights: Mapping[str, float] | None = setting(
        kinds.pairs("COORDINATE=W", float), "A coordinate task's weight.", flag="--pull"
    )
    coordinate_targets: Mapping[str, Any] | None = setting(
        kinds.pairs("COORDINATE=X", float), "Its target, in rad or m.", flag="--target"
    )
    coordinates: PathLike | None = setting(
        INPUT, "The motion that gives the targets of from_file tasks.", tag="coordinate_file"
    )
    constraint_weight: float = setting(
        kinds.number(),
        "Of couplers and locks; inf is exact. A setup's is passed over, as in OpenSim 4.6.",
        math.inf,
    )
    accuracy: float | None = setting(
        kinds.number(), "Has no effect: every frame is solved to convergence.", tag="accuracy"
    )
    steadiness: float = setting(
        kinds.number("M²/RAD²", min=0),
        "A pull of each angle towards the frame before; 1e-5 calms noisy, straight limbs.",
        0.0,
    )
    unclamp: Collection[str] = setting(kinds.names("COORDINATE"), "Lift its range.", ())
    name: str | None = setting(kinds.TEXT, "The start of the reports' names.")
    results_directory: PathLike | None = setting(
        kinds.OUTPUT_FOLDER, "The reports' folder.", tag="results_directory"
    )
    report_errors: bool | None = setting(
        SWITCH,
        "Write the marker errors.",
        tag="report_errors",
    )
    report_marker_locations: bool | None = setting(
        SWITCH, "Write where the model has its markers.", tag="report_marker_locations"
    )

    @functools.cached_property
    def merged(self) -> formats.IkSetup:
        """The setup, as the other settings change it."""
        setup = self.setup or formats.IkSetup()
        setup = setup if isinstance(setup, formats.IkSetup) else formats.read_ik_setup(setup)
        changes = given(
            self,
            *("model", "markers", "output", "time_range", "tasks", "coordinates", "name"),
            *("results_directory", "report_errors", "report_marker_locations"),
        )
        if self.output:
            # Or each trial of a batch that shares a setup would overwrite the reports of the last.
            changes = {"name": "", "results_directory": Path(self.output).parent, **changes}
        if self.tasks and not isinstance(self.tasks, formats.TaskSet):
            changes["sources"] = (*setup.sources, Path(self.tasks))
            changes["tasks"] = formats.read_task_set(self.tasks)
        return replace(setup, **changes)


def run(settings: IkSettings) -> Result:
    """Joint angles of a whole model from markers, by inverse kinematics.

    SETUP is an OpenSim inverse-kinematics setup. The options override it, or stand in for it.
    """
    setup = settings.merged
    _core.note_inputs(*setup.sources)
    model, (markers, up_axis, _) = _read(settings)
    softened = setup.constraint_weight < settings.constraint_weight == math.inf
    if softened and model.reduced() is not model:
        logging.getLogger("limbwork").info(
            "couplers and locks are exact, as in OpenSim 4.6; to soften them as the setup says, "
            f"give {option('constraint_weight', f'{setup.constraint_weight:g}')}"
        )
    rows = _core.nearest_frames(markers.times, setup.time_range)
    markers = limbwork.Series(
        markers.times[rows], markers.names, markers.values[rows], markers.units
    )
    tasks = tracking.task_options(setup.tasks, setup.coordinates, model, markers.times)
    changed = {**(settings.marker_weights or {}), **dict.fromkeys(settings.ignore)}
    _check_names("marker", changed, model.marker_names)
    weights = tasks["marker_weights"] | changed
    fit = tracking.track(
        model,
        markers,
        marker_weights={name: weight for name, weight in weights.items() if weight is not None},
        coordinate_weights={**tasks["coordinate_weights"], **(settings.coordinate_weights or {})},
        coordinate_targets={**tasks["coordinate_targets"], **(settings.coordinate_targets or {})},
        constraint_weight=settings.constraint_weight,
        steadiness=settings.steadiness,
        unclamp=settings.unclamp,
        progress=settings.progress,
    )
    for each in tracking.find_doubts(fit):
        _core.warn(each.code, f"{setup.markers}: {each}", path=str(setup.markers), **each.values)
    for kind, path, _ in STEP.named_outputs(settings):
        formats.write_motion(path, _table(fit, kind), degrees=kind == "motion")
    return Result(fit, _describe(fit), lambda: _findings(fit, setup) | {"up_axis": up_axis})


def _read(settings: IkSettings) -> tuple[limbwork.Model, tracking.Trial]:
    setup = settings.merged
    if setup.model is None or setup.markers is None:
        what, key = ("model", "model") if setup.model is None else ("marker file", "markers")
        raise opensim.missing_input(setup, what, key)
    model = settings._read_model(
        formats.load_model, setup.model, floating_base=settings.floating_base
    )
    return model, tracking.read_trial(setup.markers, model, **settings._reading(TrialReading))


def _check_names(kind: str, names: Collection[str], valid: Collection[str]) -> None:
    for name in names:
        if name not in valid:
            raise LimbworkError(unknown_name(kind, name, valid))


def _inputs(settings: IkSettings) -> list[Any]:
    setup = settings.merged
    return [*setup.sources, setup.model, setup.markers, setup.coordinates]


def _outputs(settings: IkSettings) -> list[tuple[Any, ...]]:
    setup = settings.merged
    outputs: list[tuple[Any, ...]] = [("motion", setup.output, motion_file)]
    if folder := setup.results_directory or (setup.output and setup.output.parent):
        unnamed = setup.output or setup.markers or Path()
        stem = Path(setup.name).name or unnamed.stem.removesuffix("_ik")
        reports = ["marker_errors", "errors_by_marker"] * setup.report_errors
        reports += ["model_marker_locations"] * setup.report_marker_locations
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
    return fit.motion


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
    return lines


def _findings(fit: tracking.Tracking, setup: formats.IkSetup) -> Values:
    if fit.empty.all():
        raise FileError(
            str(setup.markers), "no frame shows a marker of the model; check the export"
        )
    errors, times, shares = fit.errors.values, fit.motion.times, fit.limit_shares
    units = dict(zip(fit.motion.names, fit.motion.units, strict=True))
    return {
        "figures": {
            "mass_kg": fit.model.total_mass,
            "frames": len(times),
            "duration_s": float(times[-1] - times[0]),
            "marker_rms_mm": 1e3 * math.sqrt(np.nanmean(errors**2)),
            "marker_max_mm": 1e3 * float(np.nanmax(errors)),
            "missing_percent": 100 * float(np.isnan(errors).mean()),
            "on_limit_percent": 100 * max(shares.values(), default=0.0),
        },
        "free": {name: units[name] for name in fit.model.reduced().coordinate_names},
        "marker_rms": fit.marker_rms,
        "limit_shares": shares,
    }


def _prepare(keys: Values, study: Mapping[str, Any]) -> Values:
    settings, model = IkSettings(**keys), study["model"]
    if settings.up_axis not in (None, "auto"):
        _core.turn_up(str(settings.up_axis), model.gravity)
    if settings.units and settings.units.lower() != "auto":
        recordings.length_unit(settings.units)
    pulled = *settings.unclamp, *(settings.coordinate_weights or ())
    _check_names("coordinate", pulled, model.coordinate_names)
    setup = settings.merged
    if not settings.coordinates and any(
        task.apply and task.value_type == "from_file" for task in setup.tasks.coordinates
    ):
        problem = f"a task's target comes from a file; name each trial's in {option('coordinates')}"
        raise FileError(setup.sources[-1], problem)
    return keys | {
        "setup": formats.IkSetup(tasks=setup.tasks, sources=setup.sources),
        "tasks": None,
    }


def _wire(keys: Values, trial: Mapping[str, Any]) -> Values:
    return keys | {"model": trial["model"], "markers": trial["markers"]}


STEP = Step(
    "ik",
    IkSettings,
    run,
    _outputs,
    _inputs,
    InStudy("ik", "ik.mot", _prepare, _wire, {"model": "model", "markers": "trials"}, _read),
    needs="motion",
)
