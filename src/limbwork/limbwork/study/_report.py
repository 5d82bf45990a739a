"""The study's report: one HTML file with no scripts and nothing to fetch."""

import collections
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import limbwork
from limbwork._core import CODES, atomic_output
from limbwork.filters import Filter
from limbwork.formats import read_motion
from limbwork.study._charts import Chart, line_chart
from limbwork.study._gait import comparisons, trial_charts
from limbwork.study._plan import Study
from limbwork.study._summary import STATUSES, TrialResult
from limbwork.study._templates import template
from limbwork.tools import Values


def write_report(
    path: Path, study: Study, trials: tuple[TrialResult, ...], facts: Sequence[Values]
) -> None:
    """Write the report a trial at a time, so that memory does not grow with the study."""
    method, counts = study._method, collections.Counter(trial.status for trial in trials)
    page = template("report.html").generate(
        title=f"{study.path.parent.name}/{study.path.name}",
        model=method.model.name,
        smoothing=method.settings["smooth"]["filter"],
        differentiation=method.settings["id"]["filter"] or Filter(),
        comparisons=comparisons(study, trials, facts),
        predicts=any("loads_predicted_percent" in trial.figures for trial in trials),
        version=limbwork.__version__,
        counts={status: counts[status] for status in STATUSES if counts[status]},
        trials=sorted(zip(trials, facts, range(len(trials)), strict=True), key=lambda x: x[0].rank),
        gists={code: kind.gist for code, kind in CODES.items()},
        charts=_charts,
    )
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as stream,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # a marker that is never seen has no mean
        stream.writelines(page)


def _charts(facts: Values) -> Iterator[tuple[str, str, list[Chart]]]:
    """Each group of a trial's charts, after its heading and a remark."""
    if charts := trial_charts(facts):
        yield "Gait cycles", "left in red, right in blue: mean and standard deviation", charts
    angular = [name for name, unit in facts["free"].items() if unit == "rad"]
    raw, smoothed = (read_motion(facts[kind], angular=angular) for kind in ("motion", "smoothed"))
    unsure = read_motion(facts["uncertainty"], angular=angular) if "uncertainty" in facts else None
    angles, stretches = [], facts.get("distrusted", ())
    for name, unit in facts["free"].items():
        label, factor = ("°", 180 / np.pi) if unit == "rad" else (unit, 1.0)
        lines = {"raw": factor * raw[name], "angle": factor * smoothed[name]}
        spans = [(x["start"], x["end"]) for x in stretches if name in x["coordinates"]]
        spread = {"angle": factor * unsure[name]} if unsure else None
        angles.append(
            line_chart(name, label, raw.times, lines, spread, unit_of_time="s", shaded=spans)
        )
    remark = "smoothed, over the raw fit in grey; distrusted where shaded"
    yield "Angles", remark + "; the band is one standard deviation" * bool(unsure), angles
    forces = read_motion(facts["forces"], angular=())

    def force_chart(name: str) -> Chart:
        title, _, kind = name.rpartition("_")
        unit = "N" if kind == "force" else "N·m"
        return line_chart(title or name, unit, forces.times, {"force": forces[name]})

    yield "Moments", "", [*map(force_chart, facts["joint_columns"])]
    residuals = [*map(force_chart, facts["root_columns"])]
    yield "Root residuals", "zero if the loads explain the motion", residuals
    if "marker_errors" in facts:
        errors = read_motion(facts["marker_errors"], angular=())
        columns = {"RMS": errors["marker_error_RMS"], "largest": errors["marker_error_max"]}
        charts = [line_chart(k, "mm", errors.times, {"angle": 1e3 * v}) for k, v in columns.items()]
        yield "Marker errors", "", charts
