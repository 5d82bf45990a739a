"""The study's report: one HTML file with nothing to fetch."""

import collections
import datetime
import functools
import importlib.resources
import warnings
from collections.abc import Sequence
from pathlib import Path

import limbwork
from limbwork._core import CODES, atomic_output
from limbwork.errors import LimbworkError
from limbwork.filters import Filter
from limbwork.study._charts import deflated, packed
from limbwork.study._gait import comparisons
from limbwork.study._jobs import Outcome
from limbwork.study._plan import Study
from limbwork.study._summary import STATUSES, TrialResult
from limbwork.study._templates import template
from limbwork.study._trial_charts import trial_bars, trial_panels

# The trials share these, so that long recordings can't make a large study's report too heavy.
_BUCKETS_IN_ALL, _FEWEST_BUCKETS, _MOST_BUCKETS = 40_000, 80, 400


def write_report(
    path: Path, study: Study, trials: tuple[TrialResult, ...], outcomes: Sequence[Outcome]
) -> None:
    """Write the report a trial at a time, so that memory does not grow with the study."""
    method, counts = study._method, collections.Counter(trial.status for trial in trials)
    by_rank = sorted(enumerate(trials), key=lambda each: each[1].rank)
    buckets = min(max(_BUCKETS_IN_ALL // len(trials), _FEWEST_BUCKETS), _MOST_BUCKETS)
    facts = [each.facts for each in outcomes]
    warned = ({warning["code"] for _, warning in each.warnings} for each in outcomes)
    library, licences = _chart_library()
    page = template("report.html").generate(
        title=f"{study.path.parent.name}/{study.path.name}",
        date=datetime.date.today(),
        model=method.model.name,
        smoothing=method.settings["smooth"]["filter"],
        differentiation=method.settings["id"]["filter"] or Filter(),
        comparisons=comparisons(study, trials, facts),
        predicts=any("loads_predicted_percent" in trial.figures for trial in trials),
        version=limbwork.__version__,
        counts={status: counts[status] for status in STATUSES if counts[status]},
        trials=by_rank,
        causes=_causes(by_rank),
        unloaded=sum("no-loads" in codes for codes in warned),
        gists={code: kind.gist for code, kind in CODES.items()},
        packed=packed,
        charts_of=lambda n: packed(trial_panels(facts[n]), trial_bars(facts[n]), buckets),
        library=library,
        licences=licences,
    )
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as stream,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # a marker that is never seen has no mean
        stream.writelines(page)


def _causes(by_rank: Sequence[tuple[int, TrialResult]]) -> list[tuple[str, int]]:
    """Each code of a doubt with its number of trials, that of the worst trial first."""
    codes = (code for _, trial in by_rank for code in dict.fromkeys(trial.codes))
    return list(collections.Counter(codes).items())


@functools.cache
def _chart_library() -> tuple[str, str]:
    """Chart.js as the chartkick package carries it, deflated; and the licences of what is in it."""
    try:
        package = importlib.resources.files("chartkick")
        script = (package / "django" / "static" / "chartkick" / "Chart.bundle.js").read_bytes()
        files = {each.name: each for each in (package / "licenses").iterdir()}
    except (ImportError, OSError) as error:
        raise LimbworkError(
            f"the report needs the Chart.js of the package chartkick ({error}); install it with "
            "pip install 'chartkick<1.3', and run again: the trials' results are kept"
        ) from None
    notices = [script[: script.index(b"*/") + 2].decode()] + [
        f"{name}\n\n{files[name].read_text(encoding='utf-8')}"
        for name in sorted(files)
        if "chartkick" not in name  # its own script is left out
    ]
    return deflated(script), "\n\n".join(notices)
