"""``limbwork run``."""

import collections
import sys

import click

_DOUBTFUL_LISTED = 5


@click.command("run", short_help="Scale, IK, smooth and ID for a whole study.")
@click.argument("study_file", metavar="STUDY.yaml|FOLDER")
@click.option("--dry-run", is_flag=True, help="Show what is matched, check it, and write nothing.")
@click.option(
    "-j", "--jobs", type=click.IntRange(min=1), help="Local processes.  [default: all cores]"
)
@click.option("--scheduler", metavar="ADDRESS", help="Run on a Dask cluster with shared storage.")
@click.option("--report/--no-report", default=True, help="Write report.html.")
@click.option(
    "--opensim-setup",
    metavar="FOLDER",
    help="Pose2Sim's OpenSim_Setup, if it is not installed here; or OpenCap's opensimPipeline.",
)
@click.option(
    "--write-study", "new_file", metavar="NEW.yaml", help="Only write FOLDER's study, to edit."
)
def command(
    study_file: str,
    dry_run: bool,
    jobs: int | None,
    scheduler: str | None,
    report: bool,
    opensim_setup: str | None,
    new_file: str | None,
) -> None:
    """Process every trial of a study. Only what changed since the last run is redone.

    FOLDER has a study.yaml, or is a Pose2Sim project or an OpenCap session. The results of those
    go to FOLDER/limbwork_results.

    The exit status is 1 if some trials failed; the others are finished all the same.
    """
    from limbwork.study import load_study, run_study, write_study

    if new_file:
        if dry_run:
            raise click.UsageError("--dry-run writes nothing; leave it out, or --write-study")
        click.echo(f"Wrote {write_study(study_file, new_file, opensim_setup=opensim_setup)}")
        return
    study = load_study(study_file, opensim_setup=opensim_setup)
    if dry_run:
        click.echo(str(study))
    try:
        result = run_study(
            study, jobs=jobs, scheduler=scheduler, report=report, dry_run=dry_run, progress=True
        )
    except KeyboardInterrupt:
        click.echo("\nWhat was finished is kept; run again to go on.", err=True, nl=False)
        raise
    for trial in result.failed:
        click.echo(f"failed: {trial.participant}/{trial.trial}: {trial.reasons[0]}", err=True)
    doubtful = sorted((x for x in result.trials if x.status == "doubtful"), key=lambda x: x.rank)
    for trial in doubtful[:_DOUBTFUL_LISTED]:
        click.echo(f"doubtful: {trial.participant}/{trial.trial}: {trial.reasons[0]}")
    if not dry_run:
        counts = collections.Counter(trial.status for trial in result.trials)
        outcome = ", ".join(f"{counts[each]} {each}" for each in ("ok", "doubtful", "failed"))
        reused = sum(trial.reused for trial in result.trials)
        click.echo(f"{len(result.trials)} trials: {outcome}; {reused} were up to date")
        click.echo("\n".join(f"Wrote {path}" for path in (result.summary, result.report) if path))
    sys.exit(1 if result.failed else 0)
