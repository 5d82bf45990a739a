"""The tasks that workers run: check a file, scale a participant, process a trial."""

import contextlib
import functools
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from limbwork import kinetics, scaling, tracking
from limbwork.errors import FileError
from limbwork.filters import Filter, smooth
from limbwork.formats import ExternalLoads, load_model, read_external_loads, write_motion
from limbwork.kinetics import floating_root
from limbwork.model import Model
from limbwork.study._method import Method
from limbwork.study._plan import Participant, Trial
from limbwork.study._records import Findings, discard, file_hash, resume
from limbwork.tracking import errors_by_marker, marker_errors, root_mean_square

RESULTS = {
    "motion": "ik.mot",
    "marker_errors": "ik_marker_errors.sto",
    "errors_by_marker": "ik_errors_by_marker.sto",
    "smoothed": "ik_smooth.mot",
    "forces": "id.sto",
}
_FIT_RECORD, _FORCES_RECORD = "ik.json", "id.json"


@dataclass(frozen=True)
class Job:
    """A trial, and how to process it."""

    method: Method
    trial: Trial


def scaled_model(person: Participant) -> Path:
    """Where a participant's model goes."""
    return person.folder / f"{person.name}_scaled.osim"


def check_trial(job: Job) -> None:
    """Read a trial's inputs as processing will, and raise what it would."""
    method, trial = job.method, job.trial
    with _quietly():
        model = _model(method.model, file_hash(method.model))
        tracking.read_trial(trial.markers, model, **method.reading)
        if data := _loads(job).data:
            kinetics.read_loads(data)


def scale_participant(task: tuple[Method, Participant]) -> tuple[Findings, bool]:
    """Write the participant's model, unless it is up to date."""
    method, person = task
    template = method.scale
    assert template is not None

    files = {"model": [method.model], "setup": method.scale_sources, "static": [person.static]}
    hashes = _hashes(files)

    def work() -> Findings:
        generic = _generic(method.model, template.marker_set, *hashes["model"], *hashes["setup"])
        static = None
        if person.static:
            static = tracking.read_trial(person.static, generic.model, **method.reading).markers
        setup = replace(template, name=person.name, mass=person.mass)
        result = scaling.scale_model(generic, static, setup=setup)
        result.osim.save(scaled_model(person))
        return {"factors": {body: each.tolist() for body, each in result.factors.items()}}

    settings = {"mass": person.mass, "time_range": repr(template.time_range), **method.reading}
    record = person.folder / f"{person.name}_scale.json"
    return resume(record, hashes, settings, [scaled_model(person)], work)


def process_trial(job: Job) -> tuple[Findings, bool]:
    """Fit, smooth and compute forces, skipping what is up to date."""
    method, trial = job.method, job.trial
    path = scaled_model(trial.participant) if method.scale else method.model
    digest = file_hash(path)
    made_from = {"model": [digest]}
    raw, errors, by_marker, smoothed, forces = map(trial.result, RESULTS.values())
    fit, fitted = resume(
        trial.result(_FIT_RECORD),
        made_from | _hashes({"setup": method.ik.sources, "markers": [trial.markers]}),
        method.reading | method.fitting,
        [raw, errors, by_marker],
        lambda: _fit(job, _model(path, digest)),
    )
    loads = _loads(job)
    loads_up_axis = method.loads_up_axis or fit["up_axis"]
    files = {"setup": method.id.sources, "motion": [raw], "loads": [*loads.sources, loads.data]}
    dynamics, computed = resume(
        trial.result(_FORCES_RECORD),
        made_from | _hashes(files),
        {"smoothing": method.smoothing and asdict(method.smoothing), "loads_up": loads_up_axis},
        [smoothed, forces],
        lambda: _forces(job, _model(path, digest), loads, loads_up_axis),
    )
    merged = {"figures": fit["figures"] | dynamics["figures"]}
    merged["notes"] = fit["notes"] + dynamics["notes"]
    return fit | dynamics | merged, fitted or computed


def discard_results(trial: Trial) -> None:
    """Remove a failed trial's results, which could be taken for those of its present inputs."""
    with contextlib.suppress(FileError):
        discard(*map(trial.result, (_FIT_RECORD, _FORCES_RECORD, *RESULTS.values())))


def _fit(job: Job, model: Model) -> Findings:
    method, trial = job.method, job.trial
    discard(*map(trial.result, (_FORCES_RECORD, RESULTS["smoothed"], RESULTS["forces"])))
    recording = tracking.read_trial(trial.markers, model, **method.reading)
    fit = tracking.track(model, recording.markers, **method.fit_options(model))
    if fit.empty.all():
        raise FileError(trial.markers, "no frame shows a marker of the model; check the export")
    write_motion(trial.result(RESULTS["marker_errors"]), marker_errors(fit))
    write_motion(trial.result(RESULTS["errors_by_marker"]), errors_by_marker(fit))
    write_motion(trial.result(RESULTS["motion"]), fit.motion, degrees=True)
    errors, times = fit.errors.values, fit.motion.times
    units = dict(zip(fit.motion.names, fit.motion.units, strict=True))
    shares = fit.limit_shares
    return {
        "figures": {
            "mass_kg": model.total_mass,
            "frames": len(times),
            "duration_s": float(times[-1] - times[0]),
            "marker_rms_mm": 1e3 * float(root_mean_square(errors.ravel(), axis=0)),
            "marker_max_mm": 1e3 * float(np.nanmax(errors)),
            "missing_percent": 100 * float(np.isnan(errors).mean()),
            "on_limit_percent": 100 * max(shares.values(), default=0.0),
        },
        "doubts": fit.doubts(),
        "up_axis": recording.up_axis,
        "free": {name: units[name] for name in model.reduced().coordinate_names},
        "marker_rms": fit.marker_rms,
        "limit_shares": shares,
    }


def _forces(job: Job, model: Model, loads: ExternalLoads, loads_up: str | None) -> Findings:
    method, trial = job.method, job.trial
    # From the file, so that a resumed run has the very numbers of an unbroken one.
    motion = kinetics.read_coordinates(trial.result(RESULTS["motion"]), model)
    if method.smoothing:
        motion = smooth(motion, filter=method.smoothing).series
    result = kinetics.joint_forces(
        model,
        motion,
        filter=Filter("butterworth", cutoff=method.id.cutoff) if method.id.cutoff else None,
        loads=loads.forces,
        load_data=kinetics.read_loads(loads.data) if loads.data else None,
        exclude=method.id.exclude,
        loads_up_axis=loads_up if loads.forces else None,
    )
    write_motion(trial.result(RESULTS["smoothed"]), motion, degrees=True)
    write_motion(trial.result(RESULTS["forces"]), result.forces)
    figures = {
        name: float(root_mean_square(values, axis=0))
        for name, values in (
            ("residual_force_rms_N", result.residual_force),
            ("residual_moment_rms_Nm", result.residual_moment),
        )
        if values is not None and np.isfinite(values).any()
    }
    columns = dict(zip(model.dof_names, result.trajectory.series("tau").names, strict=True))
    root = floating_root(model)
    at_root = [model.dof_names[dof] for dof in (root.slides + root.turns if root else ())]
    joints = [name for name in model.reduced().dof_names if name not in at_root]
    return {
        "figures": figures,
        "weight_N": model.total_mass * float(np.linalg.norm(model.gravity)),
        "root_columns": [columns[name] for name in at_root],
        "joint_columns": [columns[name] for name in joints],
    }


def _loads(job: Job) -> ExternalLoads:
    reactions = job.trial.reactions
    if reactions is None:
        return ExternalLoads()
    if job.method.loads:
        return replace(job.method.loads, data=reactions)
    loads = read_external_loads(reactions)
    if loads.data is None:
        raise FileError(reactions, "no file of forces is named; fill in <datafile>")
    return loads


def _hashes(files: Mapping[str, Any]) -> dict[str, list[str]]:
    return {role: [file_hash(path) for path in paths if path] for role, paths in files.items()}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Drop warnings that are shown elsewhere. A cached load's would go to the first task alone."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


@functools.lru_cache(maxsize=4)
@_quietly()
def _model(path: Path, digest: str) -> Model:
    """The model in a file, loaded again only if its hash has changed."""
    model = load_model(path)
    model.reduced()
    return model


@functools.lru_cache(maxsize=1)
@_quietly()
def _generic(path: Path, marker_set: Path | None, *digests: str) -> scaling.Osim:
    return scaling.read_osim(path, marker_set=marker_set)
