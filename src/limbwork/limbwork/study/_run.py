"""Running a study: check every input, take each participant and trial through its steps, sum up."""

import logging
from collections.abc import Callable, Sequence
from typing import Any

from tqdm import tqdm

from limbwork._core import CODES, PathLike
from limbwork.errors import LimbworkError
from limbwork.study._folder import forget_outdated, set_aside, sole_use
from limbwork.study._jobs import Job, Outcome, check_job, run_job
from limbwork.study._plan import Participant, Study, Trial, load_study
from limbwork.study._report import write_report
from limbwork.study._summary import StudyResult, TrialResult, write_summary
from limbwork.study._workers import Failure, Workers, open_workers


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
            failures = _Run(study, workers, progress).check()
        outcomes = [Outcome({}, worked=True, failure=each) for each in failures]
        return StudyResult(_rows(study, outcomes))
    summary, page = study.output / "summary.csv", study.output / "report.html"
    with sole_use(study.output):
        with open_workers(jobs, scheduler) as workers:
            run = _Run(study, workers, progress)
            if unreadable := sum(map(bool, run.check())):
                count = f"{unreadable} of {len(study._trials)} trials"
                logging.getLogger("limbwork").info("%s can't be read, and will fail", count)
            set_aside(study.output, [summary, page])  # they would pass for the end of this run
            outcomes = run.process()
        rows = _rows(study, outcomes)
        if report:
            write_report(page, study, rows, [each.facts for each in outcomes])
        write_summary(summary, rows)
        forget_outdated(study.output, [summary, page] if report else [summary])
    return StudyResult(rows, summary, page if report else None)


class _Run:
    def __init__(self, study: Study, workers: Workers, progress: bool) -> None:
        self.study, self.method, self.workers, self.progress = (
            study,
            study._method,
            workers,
            progress,
        )

    def check(self) -> list[Failure | None]:
        """For each trial, why its inputs can't be used."""
        facts = {person: self._facts(person) for person in self.study._participants}
        for step in self.method.steps(per_participant=True)[:1]:
            for person, known in facts.items():  # the markers that its model will have
                known["marker_set"] = self.method.settings_for(
                    step, person.stem, known
                ).merged.marker_set
        jobs = [self._job(trial, Outcome(facts[trial.participant])) for trial in self.study._trials]
        return self._map("checking", check_job, jobs)

    def process(self) -> list[Outcome]:
        """Each trial's outcome, with its participant's warnings."""
        people = self.study._participants
        jobs = [Job(self.method, person.stem, self._facts(person), True) for person in people]
        earlier = dict(zip(people, self._outcomes("participants", jobs), strict=True))
        trials = self.study._trials
        outcomes = self._outcomes("trials", [self._job(t, earlier[t.participant]) for t in trials])
        for trial, outcome in zip(trials, outcomes, strict=True):
            for step, each in earlier[trial.participant].warnings:
                outcome.warnings.append((step, each | {"message": f"scaling: {each['message']}"}))
            if trial.lacks_reactions:
                code = "loads-not-found"
                outcome.warnings.append(("id", {"code": code, "message": CODES[code].gist}))
        return outcomes

    def _facts(self, person: Participant) -> dict[str, Any]:
        own = {"participant": person.name, "mass": person.mass, "static": person.static}
        return own | {"model": self.method.model, "names": dict(person.names)}

    def _job(self, trial: Trial, person: Outcome) -> Job:
        own = {"markers": trial.markers, "reactions": trial.reactions, "names": dict(trial.names)}
        failed = person.failure
        blocked = failed and Failure(f"scaling failed: {failed.reason}", failed.passing)
        return Job(self.method, trial.stem, person.facts | own, blocked=blocked)

    def _outcomes(self, label: str, jobs: list[Job]) -> list[Outcome]:
        results = self._map(label, run_job, jobs)
        return [Outcome({}, failure=x) if isinstance(x, Failure) else x for x in results]

    def _map(self, label: str, task: Callable[[Job], Any], jobs: Sequence[Job]) -> list[Any]:
        results = self.workers.map(task, jobs)
        by_index = dict(tqdm(results, label, len(jobs), disable=None if self.progress else True))
        return [by_index[index] for index in range(len(jobs))]


def _rows(study: Study, outcomes: list[Outcome]) -> tuple[TrialResult, ...]:
    return tuple(_row(study, *each) for each in zip(study._trials, outcomes, strict=True))


def _row(study: Study, trial: Trial, outcome: Outcome) -> TrialResult:
    names: dict[str, Any] = {"participant": trial.participant.name, "trial": trial.name}
    if outcome.failure:
        reason = study._method.short(outcome.failure.reason)
        return TrialResult(**names, status="failed", reasons=(reason,))
    doubts: dict[str, str] = {}
    notes: dict[str, str] = {}
    for step, each in outcome.warnings:
        code = each["code"]
        accepted = code in study._method.accepted[step] or (code in CODES and CODES[code].expected)
        (notes if accepted else doubts)[each["message"]] = code
    return TrialResult(
        **names,
        status="doubtful" if doubts else "ok",
        reasons=tuple(doubts),
        codes=tuple(doubts.values()),
        notes=tuple(notes),
        figures=outcome.figures,
        files=outcome.files,
        reused=not outcome.worked,
    )
