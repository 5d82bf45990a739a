"""Running a study: check every input, scale each participant, process each trial, sum up."""

import logging
import re
from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

from limbwork._core import PathLike
from limbwork.errors import LimbworkError
from limbwork.study import _steps
from limbwork.study._file import StudyFile
from limbwork.study._plan import Study, Trial, load_study
from limbwork.study._records import Findings, discard, sole_use
from limbwork.study._report import write_report
from limbwork.study._summary import StudyResult, TrialResult, write_summary
from limbwork.study._workers import Failure, Workers, open_workers

# Warnings that only restate what the study file asks for. Any other makes a trial doubtful.
_EXPECTED = re.compile("no ground reactions are given|filled gaps of up to|the given unit")
_LARGE_RESIDUAL = 0.1  # RMS, of body weight


def run_study(
    study: Study | PathLike,
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    dry_run: bool = False,
    progress: bool = False,
) -> StudyResult:
    """Bring a study's results up to date. A trial that fails does not stop the others.

    Args:
        study: From `load_study`, or the path of its file.
        jobs: Local processes; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers see the same paths.
        report: Write report.html as well as summary.csv.
        dry_run: Only read and check the trials' inputs. Nothing is written.
        progress: Show progress bars on a terminal.
    """
    study = study if isinstance(study, Study) else load_study(study)
    if jobs is not None and (scheduler or jobs < 1):
        raise LimbworkError("jobs counts local processes; give 1 or more, and no scheduler with it")
    if dry_run:
        with open_workers(jobs, scheduler) as workers:
            unusable = _Run(study, workers, progress).check()
        return StudyResult(_rows(study, unusable, {}))
    summary, page = study.output / "summary.csv", study.output / "report.html"
    with sole_use(study.output):
        with open_workers(jobs, scheduler) as workers:
            run = _Run(study, workers, progress)
            outcomes: dict[int, Any] = dict(run.check())
            if outcomes:
                count = f"{len(outcomes)} of {len(study._trials)} trials"
                logging.getLogger("limbwork").info("%s can't be read, and are left out", count)
            discard(summary, page)  # they would pass for the end of this run
            scalings = run.scale()
            outcomes |= run.process(outcomes, scalings)
        for index, outcome in outcomes.items():
            if isinstance(outcome, Failure):
                _steps.discard_results(study._trials[index])
        rows = _rows(study, outcomes, scalings)
        if report:
            details = {i: each[0] for i, each in outcomes.items() if not isinstance(each, Failure)}
            write_report(page, study, rows, details)
        write_summary(summary, rows)
    return StudyResult(rows, summary, page if report else None)


class _Run:
    def __init__(self, study: Study, workers: Workers, progress: bool) -> None:
        self.study, self.workers, self.progress = study, workers, progress
        self.jobs = [_steps.Job(study._method, trial) for trial in study._trials]

    def _map(self, label: str, task: Callable[[Any], Any], items: Sequence[Any]) -> list[Any]:
        results = self.workers.map(task, items)
        shown = tqdm(results, label, len(items), disable=None if self.progress else True)
        by_index = dict(shown)
        return [by_index[index] for index in range(len(items))]

    def check(self) -> dict[int, Failure]:
        """The trials whose inputs can't be used, by index."""
        results = self._map("checking", _steps.check_trial, self.jobs)
        return {index: each for index, each in enumerate(results) if each}

    def scale(self) -> dict[str, Any]:
        """Each participant's outcome, by name."""
        people = self.study._participants if self.study._method.scale else []
        tasks = [(self.study._method, person) for person in people]
        results = self._map("scaling", _steps.scale_participant, tasks)
        return {person.name: each for person, each in zip(people, results, strict=True)}

    def process(self, unusable: dict[int, Any], scalings: dict[str, Any]) -> dict[int, Any]:
        """The outcomes of the other trials, by index."""
        outcomes, ready = {}, {}
        for index, job in enumerate(self.jobs):
            scaled = scalings.get(job.trial.participant.name)
            if index in unusable:
                continue
            if isinstance(scaled, Failure):
                outcomes[index] = Failure(f"scaling failed: {scaled.reason}")
            else:
                ready[index] = job
        results = self._map("trials", _steps.process_trial, list(ready.values()))
        return outcomes | dict(zip(ready, results, strict=True))


def _rows(
    study: Study, outcomes: dict[int, Any], scalings: dict[str, Any]
) -> tuple[TrialResult, ...]:
    return tuple(
        _row(study, trial, outcomes.get(index), scalings.get(trial.participant.name))
        for index, trial in enumerate(study._trials)
    )


def _row(study: Study, trial: Trial, outcome: Any, scaled: Any) -> TrialResult:
    names: dict[str, Any] = {"participant": trial.participant.name, "trial": trial.name}
    if outcome is None:
        return TrialResult(**names, status="ok")
    if isinstance(outcome, Failure):
        return TrialResult(**names, status="failed", reasons=_worded(study, [outcome.reason]))
    findings, worked = outcome
    notes = findings["notes"] + [
        f"scaling: {note}" for note in (scaled[0]["notes"] if scaled else ())
    ]
    doubts = [note for note in notes if not _EXPECTED.search(note)]
    doubts += _load_doubts(trial, findings) + findings["doubts"]
    return TrialResult(
        **names,
        status="doubtful" if doubts else "ok",
        reasons=_worded(study, doubts),
        notes=_worded(study, [note for note in notes if _EXPECTED.search(note)]),
        figures=findings["figures"],
        files={kind: trial.result(ending) for kind, ending in _steps.RESULTS.items()},
        reused=not worked,
    )


def _load_doubts(trial: Trial, findings: Findings) -> list[str]:
    if trial.lacks_reactions:
        return ["no file of ground reactions matches this trial"]
    residual = findings["figures"].get("residual_force_rms_N", 0.0)
    if trial.reactions and residual > _LARGE_RESIDUAL * findings["weight_N"] > 0:
        return [
            f"the root residual is {100 * residual / findings['weight_N']:.0f} % of body weight; "
            "check the mass, and that the ground reactions hold every contact of this trial"
        ]
    return []


def _worded(study: Study, sentences: list[str]) -> tuple[str, ...]:
    """With short paths, and the study file's keys in place of the commands' flags."""

    def as_key(flag: re.Match[str]) -> str:
        key = flag[1].replace("-", "_")
        return f"`{key}`" if key in StudyFile.model_fields else flag[0]

    return tuple(re.sub(r"--([a-z-]+)", as_key, study._short(each)) for each in sentences)
