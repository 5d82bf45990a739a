"""What a worker does: take one participant or trial through its steps."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limbwork._core import file_hash, note_inputs, watching_inputs
from limbwork.formats import parse_model
from limbwork.formats.recordings import remembering_tables
from limbwork.model import Model
from limbwork.scaling import read_osim
from limbwork.study._folder import OUTDATED, forget_outdated, set_aside
from limbwork.study._keys import PLACES, spelling_keys
from limbwork.study._method import Method
from limbwork.study._records import (
    FORMAT_VERSION,
    is_current,
    read_record,
    run_and_record,
)
from limbwork.study._version_1 import from_version_1
from limbwork.study._workers import Failure
from limbwork.tools import Step, Values

_MODELS_KEPT = 4
_models: dict[object, tuple[dict[Path, str | None], Any]] = {}


@dataclass(frozen=True)
class Job:
    """A participant or a trial, whose results' paths start with ``stem``."""

    method: Method
    stem: Path
    facts: Values
    per_participant: bool = False
    blocked: Failure | None = None  # by its participant's


@dataclass
class Outcome:
    """What came of a job: its facts, with every step's outputs and findings, or its failure."""

    facts: Values
    files: dict[str, Path] = field(default_factory=dict)
    figures: dict[str, float] = field(default_factory=dict)
    warnings: list[tuple[str, Values]] = field(default_factory=list)  # each with its step's name
    worked: bool = False
    failure: Failure | None = None


@remembering_tables()
def run_job(job: Job) -> Outcome:
    """Run the steps whose results are not up to date, until one fails."""
    outcome, steps = Outcome(dict(job.facts)), job.method.steps(per_participant=job.per_participant)
    for index, step in enumerate(steps):
        try:
            if not job.blocked:
                with spelling_keys(step, job.method.stated[step.name]):
                    _bring_up_to_date(job, step, outcome)
                continue
            failure = job.blocked
        except Exception as error:  # noqa: BLE001 (reported in the summary, with exit status 1)
            failure = Failure.of(error)
        outcome.failure = _with_old_results(job, steps[index:], outcome, failure)
        break
    return outcome


def check_job(job: Job) -> Outcome:
    """Read a trial's raw files as its steps will, and raise what they would."""

    def generic(read: Callable[..., Any]) -> Callable[..., Any]:
        added = job.facts.get("marker_set")
        return (
            functools.partial(_kept, _with_markers, marker_set=added) if added else _keeping(read)
        )

    for step in job.method.steps(per_participant=False):
        if check := PLACES[step].check:
            with _quietly(), spelling_keys(step, job.method.stated[step.name]):
                check(job.method.settings_for(step, job.stem, job.facts, _keeping=generic))
    return Outcome({}, worked=True)


def _bring_up_to_date(job: Job, step: Step, outcome: Outcome) -> None:
    method, path = job.method, _record_path(job, step)
    settings = method.settings_for(step, job.stem, outcome.facts, _keeping=_keeping)
    files = {each.kind: each.path for each in step.named_outputs(settings)}
    record: Values | None = read_record(path)
    if not record or record["version"] != FORMAT_VERSION:
        record = None
        with contextlib.suppress(KeyError, TypeError):  # a damaged one
            record = from_version_1(method, step, settings, job.stem)
    elif not is_current(method, settings, path, record):
        record = None
    if record is None:
        dropped = _recorded_outputs(path) - {*files.values(), *outcome.files.values()}
        record, outcome.worked = run_and_record(method, step, settings, path), True
        set_aside(method.output, dropped)
        forget_outdated(method.output, [path, *files.values()])
    outcome.files |= files
    outcome.facts |= files | record["findings"]
    outcome.figures |= record["findings"].get("figures", {})
    outcome.warnings += [(step.name, each) for each in record["warnings"]]


def _with_old_results(job: Job, steps: list[Step], outcome: Outcome, failure: Failure) -> Failure:
    """See to the earlier results of the steps that did not run, and say what became of them."""
    records = [_record_path(job, step) for step in steps]
    old = {Path(f"{job.stem}_{PLACES[step].ending}") for step in steps}
    old = old.union(*map(_recorded_outputs, records)) - {*outcome.files.values()}
    if not (names := ", ".join(sorted(path.name for path in old if path.is_file()))):
        return failure
    if not failure.passing:
        set_aside(job.method.output, [*old, *records])
    fate = "are still there" if failure.passing else f"were moved to {job.method.output / OUTDATED}"
    return Failure(f"{failure.reason}. The outdated {names} {fate}", failure.passing)


def _record_path(job: Job, step: Step) -> Path:
    return Path(f"{job.stem}_{step.name}.json")


def _recorded_outputs(record: Path) -> set[Path]:
    names = read_record(record).get("outputs", ())
    return {record.parent / name for name in names if not Path(name).is_absolute()}


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """Drop warnings that are shown elsewhere. A kept model's would go to the first trial alone."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _keeping(read: Callable[..., Any]) -> Callable[..., Any]:
    return functools.partial(_kept, read)


def _kept(read: Callable[..., Any], path: Path, **options: Any) -> Any:
    """What ``read`` gives, read again only if the file, or one that it includes, has changed."""
    hashes, model = _models.pop(key := (read, path, *options.items()), ({}, None))
    if not hashes or any(file_hash(file) != digest for file, digest in hashes.items()):
        hashes = {}
        with _quietly(), watching_inputs(lambda file: hashes.setdefault(file, file_hash(file))):
            if isinstance(model := read(path, **options), Model):
                model.reduced()
    note_inputs(*hashes)
    _models[key] = hashes, model
    if len(_models) > _MODELS_KEPT:
        del _models[next(iter(_models))]
    return model


def _with_markers(path: Path, marker_set: Path, **options: Any) -> Model:
    return parse_model(read_osim(path, marker_set=marker_set).text, source=path, **options)
