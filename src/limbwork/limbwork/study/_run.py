"""Running a study: take each participant and trial through its steps, sum up."""

import contextlib
import functools
from collections.abc import Callable
from typing import Any

from tqdm import tqdm

from limbwork._core import CODES, PathLike
from limbwork.errors import LimbworkError
from limbwork.study._folder import forget_outdated, set_aside, sole_use
from limbwork.study._gait import GAIT_TABLES, write_gait_tables
from limbwork.study._jobs import Job, Outcome, check_job, run_job
from limbwork.study._plan import Participant, Study, Trial, load_study
from limbwork.study._report import write_report
from limbwork.study._summary import StudyResult, TrialResult, ranked, write_distrust, write_summary
from limbwork.study._workers import Failure, Workers, open_workers
from limbwork.tracking import Stretch

_CAUSES = ("up-axis", "size")  # warnings of an earlier step that explain a later one's failure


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
    summary, page = study.output / "summary.csv", study.output / "report.html"
    distrust = study.output / "distrust.csv"
    tables = {kind: study.output / f"gait_{kind}.csv" for kind in GAIT_TABLES}
    with contextlib.nullcontext() if dry_run else sole_use(study.output):
        with open_workers(jobs, scheduler) as workers:
            run = functools.partial(_run_all, workers, progress)
            if dry_run:
                return StudyResult(_rows(study, _check(study, run)))
            # They would pass for the end of this run.
            set_aside(study.output, [summary, page, distrust, *tables.values()])
            outcomes = _process(study, run)
        rows = _rows(study, outcomes)
        written = write_gait_tables(tables, study, rows)
        if report:
            write_report(page, study, rows, outcomes)
        write_distrust(distrust, rows)
        write_summary(summary, rows)
        forget_outdated(study.output, [summary, distrust, *written, *[page] * report])
    return StudyResult(rows, summary, page if report else None)


def _run_all(workers: Workers, progress: bool, label: str, task: Any, jobs: list[Job]) -> list[Any]:
    outcomes, hidden = {}, None if progress else True
    for index, result in (bar := tqdm(workers.map(task, jobs), label, len(jobs), disable=hidden)):
        outcomes[index] = Outcome({}, failure=result) if isinstance(result, Failure) else result
        if failure := outcomes[index].failure:
            bar.set_postfix_str(f"failed: {jobs[index].method.short(failure.reason)}")
    return [outcomes[index] for index in range(len(jobs))]


def _check(study: Study, run: Callable[..., list[Outcome]]) -> list[Outcome]:
    """Read each trial's files, beside the markers that its participant's model will have."""
    people = {person: _person_job(study, person) for person in study._participants}
    for step in study._method.steps(per_participant=True)[:1]:
        for job in people.values():
            settings = job.method.settings_for(step, job.stem, job.facts)
            job.facts["marker_set"] = settings.merged.marker_set
    jobs = [_trial_job(study, x, Outcome(people[x.participant].facts)) for x in study._trials]
    return run("checking", check_job, jobs)


def _process(study: Study, run: Callable[..., list[Outcome]]) -> list[Outcome]:
    """Each trial's outcome, with its participant's warnings."""
    jobs = [_person_job(study, person) for person in study._participants]
    people = dict(zip(study._participants, run("participants", run_job, jobs), strict=True))
    jobs = [_trial_job(study, trial, people[trial.participant]) for trial in study._trials]
    outcomes = run("trials", run_job, jobs)
    for trial, outcome in zip(study._trials, outcomes, strict=True):
        for step, each in people[trial.participant].warnings:
            outcome.warnings.append((step, each | {"message": f"scaling: {each['message']}"}))
        if trial.lacks_reactions:
            code = "loads-not-found"
            outcome.warnings.append(("id", {"code": code, "message": CODES[code].gist}))
    return outcomes


def _person_job(study: Study, person: Participant) -> Job:
    own = {"participant": person.name, "mass": person.mass, "static": person.static}
    facts = own | {"model": study._method.model, "names": person.names}
    facts["motions"] = study._motions.get(person, ())
    return Job(study._method, person.stem, facts, per_participant=True)


def _trial_job(study: Study, trial: Trial, person: Outcome) -> Job:
    own = {"markers": trial.markers, "reactions": trial.reactions, "names": trial.names}
    failed = person.failure
    blocked = failed and Failure(f"scaling failed: {failed.reason}", failed.passing)
    return Job(study._method, trial.stem, person.facts | own, blocked=blocked)


def _rows(study: Study, outcomes: list[Outcome]) -> tuple[TrialResult, ...]:
    return ranked([_row(study, *each) for each in zip(study._trials, outcomes, strict=True)])


def _row(study: Study, trial: Trial, outcome: Outcome) -> TrialResult:
    names: dict[str, Any] = {"participant": trial.participant.name, "trial": trial.name}
    if outcome.failure:
        reason = study._method.short(outcome.failure.reason)
        causes = [each["message"] for _, each in outcome.warnings if each["code"] in _CAUSES]
        reason += f". Before that: {causes[0]}" if causes else ""
        return TrialResult(**names, status="failed", reasons=(reason,))
    doubts: dict[str, str] = {}
    notes: dict[str, str] = {}
    for step, each in outcome.warnings:
        code = each["code"]
        accepted = code in study._method.accepted[step] or (code in CODES and CODES[code].expected)
        accepted = accepted or each.get("values", {}).get("minor")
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
        distrusted=tuple(map(_stretch, outcome.facts.get("distrusted", ()))),
    )


def _stretch(stored: dict[str, Any]) -> Stretch:
    names: dict[str, Any] = {key: tuple(stored[key]) for key in ("coordinates", "markers")}
    return Stretch(**stored | names)
