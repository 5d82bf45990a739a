"""The study's report: one HTML file with no scripts and nothing to fetch."""

import collections
import re
import warnings
from collections.abc import Iterator, Mapping
from html import escape
from importlib import resources
from pathlib import Path

import numpy as np

import limbwork
from limbwork._core import atomic_output
from limbwork.formats import read_motion
from limbwork.study._charts import bar_chart, line_chart
from limbwork.study._plan import Study
from limbwork.study._records import Findings
from limbwork.study._summary import TrialResult

_COLUMNS = {
    "frames": "Frames",
    "marker_rms_mm": "Marker RMS, mm",
    "marker_max_mm": "Largest, mm",
    "missing_percent": "Missing, %",
    "on_limit_percent": "On a limit, %",
    "residual_force_rms_N": "Residual, N",
    "residual_moment_rms_Nm": "Residual, N·m",
}
_STATUSES = ("failed", "doubtful", "ok")
_DETAIL = re.compile(r"(?<=.{10})(, in these frames)?[:;] .*| \(.*?\)")
_OPEN_AT_FIRST = 2
_FULL_BAR_MM = 40.0


def write_report(
    path: Path, study: Study, trials: tuple[TrialResult, ...], details: Mapping[int, Findings]
) -> None:
    """Write the report a trial at a time, so that memory does not grow with the study."""
    with (
        atomic_output(path) as scratch,
        scratch.open("w", encoding="utf-8", errors="backslashreplace") as stream,
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore")  # a marker that is never seen has no mean
        stream.writelines(f"{part}\n" for part in _page(study, trials, details))


def _urgency(trial: TrialResult) -> tuple[int, int, float]:
    error = trial.figures.get("marker_rms_mm", 0.0)
    return _STATUSES.index(trial.status), -len(trial.reasons), -error


def _badge(status: str, text: str = "") -> str:
    return f"<mark class={status}>{text or status}</mark>"


def _sentence(text: str) -> str:
    return re.sub(r"`(\w+)`", r"<code>\1</code>", escape(text))


def _name(trial: TrialResult) -> str:
    return escape(f"{trial.participant} / {trial.trial}")


def _page(
    study: Study, trials: tuple[TrialResult, ...], details: Mapping[int, Findings]
) -> Iterator[str]:
    title = escape(f"{study.path.parent.name}/{study.path.name}")
    style = (resources.files("limbwork.study") / "data" / "report.css").read_text()
    counts = collections.Counter(trial.status for trial in trials)
    method = study._method
    yield f"<!doctype html><html lang=en><meta charset=utf-8><title>{title}</title>"
    yield '<meta name=viewport content="width=device-width"><link rel=icon href="data:,">'
    yield f"<style>{style}</style><h1>{title}</h1>"
    yield " ".join(_badge(each, f"{counts[each]} {each}") for each in _STATUSES if counts[each])
    yield (
        f"<p><i>Model {escape(method.model.name)}. Smoothing: {method.smoothing or 'none'}. "
        f"Limbwork {limbwork.__version__}. Failed and doubtful trials come first.</i></p>"
    )
    order = sorted(range(len(trials)), key=lambda index: _urgency(trials[index]))
    headings = ("Trial", "Status", *_COLUMNS.values(), "Why")
    yield f"<table><tr>{''.join(f'<th>{heading}' for heading in headings)}"
    for index in order:
        trial = trials[index]
        yield f"<tr><td><a href=#trial{index}>{_name(trial)}</a><td>{_badge(trial.status)}"
        for column in _COLUMNS:
            value, digits = trial.figures.get(column), int(column != "frames")
            yield "<td>" + ("" if value is None else f"{value:.{digits}f}")
        in_full = trial.status == "failed"
        gists = (each if in_full else _DETAIL.sub("", each) for each in trial.reasons)
        yield f"<td>{'<br>'.join(map(_sentence, gists))}"
    yield "</table>"
    plotted = [index for index in order if index in details]
    for index in order:
        trial, state = trials[index], " open" * (index in plotted[:_OPEN_AT_FIRST])
        # A link to something inside a closed <details> opens it.
        yield f"<details{state}><summary>{_name(trial)} {_badge(trial.status)}</summary>"
        yield f"<ul id=trial{index}>"
        yield from (f"<li>{_sentence(reason)}" for reason in trial.reasons)
        yield from (f"<li><i>{_sentence(note)}</i>" for note in trial.notes)
        yield "</ul>"
        if index in details:
            yield from _plots(trial, details[index])
        yield "</details>"


def _plots(trial: TrialResult, findings: Findings) -> Iterator[str]:
    angular = [name for name, unit in findings["free"].items() if unit == "rad"]
    raw, smoothed = (
        read_motion(trial.files[kind], angular=angular) for kind in ("motion", "smoothed")
    )
    yield "<h3>Angles <i>smoothed, over the raw fit in grey</i></h3><div class=grid>"
    for name, unit in findings["free"].items():
        label, factor = ("°", 180 / np.pi) if unit == "rad" else (unit, 1.0)
        lines = {"raw": factor * raw[name], "angle": factor * smoothed[name]}
        yield line_chart(name, label, raw.times, lines)
    forces = read_motion(trial.files["forces"], angular=())
    for heading, names in (
        ("Moments", findings["joint_columns"]),
        ("Root residuals <i>zero if the loads explain the motion</i>", findings["root_columns"]),
    ):
        yield f"</div><h3>{heading}</h3><div class=grid>" if names else ""
        for name in names:
            title, _, kind = name.rpartition("_")
            unit = "N" if kind == "force" else "N·m"
            yield line_chart(title or name, unit, forces.times, {"force": forces[name]})
    errors = read_motion(trial.files["marker_errors"], angular=())
    yield "</div><h3>Marker errors</h3><div class=grid>"
    for title, column in (("RMS", "marker_error_RMS"), ("largest", "marker_error_max")):
        yield line_chart(title, "mm", errors.times, {"angle": 1e3 * errors[column]})
    yield "</div><h3>RMS error of each marker</h3>"
    yield _bars(findings["marker_rms"], 1e3, "mm", _FULL_BAR_MM)
    yield "<h3>Time on limits</h3>"
    yield _bars(findings["limit_shares"], 100, "%", 100) or "<p><i>None.</i></p>"


def _bars(values: Mapping[str, float], factor: float, unit: str, full: float) -> str:
    shown = factor * np.array(list(values.values()))
    return bar_chart(list(values), shown, unit, max(full, *shown)) if values else ""
