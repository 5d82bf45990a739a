"""What became of each trial, and the summary table of it."""

import csv
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from limbwork._core import atomic_output
from limbwork.formats.recordings import guarded_cell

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
    """One row of the summary.

    Attributes:
        status: "ok", "doubtful" or "failed".
        reasons: Why it failed or is doubtful.
        codes: Of a doubtful trial, the code of each reason.
        notes: What else there is to know, accepted warnings included.
        figures: The summary's numbers, by column.
        files: Its results: "motion", "smoothed", "forces", "marker_errors",
            "errors_by_marker", and any other that a key asks for.
        reused: Whether all of them were already there.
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
        rows.append([*map(guarded_cell, [*words, *numbers, " | ".join(trial.notes), codes])])
    # Without a BOM, Excel takes UTF-8 for the local code page.
    encoding = "utf-8" if all(cell.isascii() for row in rows for cell in row) else "utf-8-sig"
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding=encoding, errors="backslashreplace", newline="") as stream,
    ):
        csv.writer(stream, lineterminator="\n").writerows(rows)
