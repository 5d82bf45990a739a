"""What became of each trial, and the summary table of it."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from limbwork._core import atomic_output
from limbwork.formats.recordings import guarded_cell, write_tidy
from limbwork.tracking import Stretch

STATUSES = ("failed", "doubtful", "ok")
_FIGURES = (
    "mass_kg",
    "frames",
    "duration_s",
    "marker_rms_mm",
    "marker_max_mm",
    "missing_percent",
    "on_limit_percent",
    "residual_force_rms_N",
    "residual_moment_rms_Nm",
)


@dataclass(frozen=True, kw_only=True)
class TrialResult:
    """One trial's outcome: a row of the summary.

    Attributes:
        status: "ok", "doubtful" or "failed".
        reasons: Why it failed or is doubtful.
        codes: Of a doubtful trial, the code of each reason.
        notes: What else there is to know, accepted warnings included.
        figures: The summary's numbers, by column.
        files: Its results: "motion", "smoothed", "forces", "marker_errors",
            "errors_by_marker", and any other that a key asks for.
        reused: Whether all of them were already there.
        distrusted: The coordinates and seconds that its fit gives reason to distrust.
        rank: 1 for the study's trial that most needs a look.
    """

    participant: str
    trial: str
    status: str
    reasons: tuple[str, ...] = ()
    codes: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    figures: Mapping[str, float] = field(default_factory=dict)
    files: Mapping[str, Path] = field(default_factory=dict)
    reused: bool = False
    distrusted: tuple[Stretch, ...] = ()
    rank: int = field(default=0, compare=False)


@dataclass(frozen=True)
class StudyResult:
    """Every trial's outcome, and the paths of the summary and, if written, the report."""

    trials: tuple[TrialResult, ...]
    summary: Path | None = None
    report: Path | None = None

    @property
    def failed(self) -> tuple[TrialResult, ...]:
        """The trials that have no complete results."""
        return tuple(trial for trial in self.trials if trial.status == "failed")


def ranked(trials: list[TrialResult]) -> tuple[TrialResult, ...]:
    """With their ranks: by status, then the share that is distrusted, the doubts, and the error."""

    def urgency(index: int) -> tuple[float, ...]:
        trial = trials[index]
        share, error = (trial.figures.get(x, 0.0) for x in ("distrusted_percent", "marker_rms_mm"))
        return STATUSES.index(trial.status), -share, -len(trial.reasons), -error

    ranks = {index: n for n, index in enumerate(sorted(range(len(trials)), key=urgency), start=1)}
    return tuple(replace(trial, rank=ranks[index]) for index, trial in enumerate(trials))


def write_distrust(path: Path, trials: tuple[TrialResult, ...]) -> None:
    """Write one row for each coordinate of each distrusted stretch, the worst trial first."""
    rows = (
        (trial.participant, trial.trial, name, x.start, x.end, x.cause, " ".join(x.markers))
        for trial in sorted(trials, key=lambda trial: trial.rank)
        for x in trial.distrusted
        for name in x.coordinates
    )
    headings = "participant", "trial", "coordinate", "start", "end", "cause", "markers"
    write_tidy(path, headings, rows)


def write_summary(path: Path, trials: tuple[TrialResult, ...]) -> None:
    """Write one row for each trial, in the study's order."""
    figures = dict.fromkeys([*_FIGURES, *(name for trial in trials for name in trial.figures)])
    rows = [["participant", "trial", "status", "reason", *figures, "notes", "codes"]]
    for trial in trials:
        words = [trial.participant, trial.trial, trial.status, " | ".join(trial.reasons)]
        numbers = [
            f"{trial.figures[name]:.6g}" if name in trial.figures else "" for name in figures
        ]
        codes = " ".join(dict.fromkeys(trial.codes))
        rows.append(
            [
                *map(
                    guarded_cell,
                    [*words, *numbers, " | ".join(trial.notes), codes],
                )
            ]
        )
    # Without a BOM, Excel takes UTF-8 for the local code page.
    encoding = "utf-8" if all(cell.isascii() for row in rows for cell in row) else "utf-8-sig"
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        csv.writer(stream, lineterminator="\n").writerows(rows)
