"""A study's results as a list of trials, read from the files that `docs/study.md` names."""

import csv
import functools
import io
from ast import literal_eval
from dataclasses import replace
from pathlib import Path
from typing import Any

from limbwork._core import CODES, PathLike, accepting, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats.config import load_config
from limbwork.tools import TrialReading, declared
from limbwork.view._bones import folders_near
from limbwork.view._clips import Reading
from limbwork.view._model_pages import Companions, model_page
from limbwork.view._page import Page, Pages
from limbwork.view._records import Record, TrialFiles
from limbwork.view._story import Doubt

_SUMMARY = "summary.csv"
_OF_THE_VIEW = ("shapes-missing", "plate-stray")  # the study has judged all other warnings


def study_pages(path: PathLike, trial: str | None, geometry: tuple[Path, ...]) -> Pages:
    """Of a study file, its folder of results, or the folder that holds that."""
    results, home = _folders(Path(path))
    rows = list(csv.DictReader(io.StringIO(read_text(results / _SUMMARY))))
    if not rows or not {"participant", "trial", "status"} <= rows[0].keys():
        raise FileError(results / _SUMMARY, "it lists no trials; run the study again")
    openers, titles = {}, {}
    for row in rows:
        # A cell that a spreadsheet would take for a formula was given a quote.
        name = "/".join(filter(None, (row[x].removeprefix("'") for x in ("participant", "trial"))))
        titles[name] = name if row["status"] == "ok" else f"{name} ({row['status']})"
        openers[titles[name]] = functools.partial(_trial_page, results, home, name, row, geometry)
    if trial is not None and trial not in titles:
        raise FileError(path, unknown_name("trial", trial, titles))
    sound = (x for x, row in zip(titles, rows, strict=False) if row["status"] in ("ok", "doubtful"))
    return Pages(openers, titles[trial or next(sound, next(iter(titles)))])


def _folders(path: Path) -> tuple[Path, Path | None]:
    """That of the results, and that of the study file if it is known."""
    if path.is_file():
        output = str(load_config(path, dict[Any, Any]).get("output") or "results")
        results = path.parent / Path(output.strip().replace("\\", "/")).expanduser()
        if not (results / _SUMMARY).is_file():
            raise FileError(path, f"it has no results in {results}; run the study first")
        return results, path.parent
    return (path, None) if (path / _SUMMARY).is_file() else (_results_in(path)[0], path)


def _results_in(folder: Path) -> list[Path]:
    return sorted(
        (x.parent for x in folder.glob(f"*/{_SUMMARY}")), key=lambda x: x.name != "results"
    )


def holds_results(folder: Path) -> bool:
    """Whether a folder is that of a study's results, or has one."""
    return (folder / _SUMMARY).is_file() or bool(_results_in(folder))


def _trial_page(
    results: Path, home: Path | None, name: str, row: dict[str, str], geometry: tuple[Path, ...]
) -> Page:
    stem, reason = results / name / name.rpartition("/")[2], row.get("reason", "")
    if row["status"] not in ("ok", "doubtful"):
        raise FileError(name, f"this trial has no current results: {reason or row['status']}")
    files = TrialFiles(results, [home] if home else list(results.resolve().parents), stem)
    notes = {"Doubtful": reason} if row["status"] == "doubtful" else {}
    if old := files.of_version_1():
        companions = Companions(old[1], moments=old[2], geometry=geometry, are_optional=True)
        page = model_page(old[0], companions, False, "", Reading(None, None, {}, for_motion=False))
        files.problems.append(
            "these results are of an older release, whose records name neither the markers nor "
            "the loads; to see those, delete the trial's JSON files and run the study again"
        )
        return replace(page, notes={**notes, **page.notes, "Warning": "; ".join(files.problems)})
    fit, dynamics = files.record("ik"), files.record("id")
    for record, needed in ((fit, "markers"), (dynamics, "motion")):
        if not {"model", needed} <= record.settings.keys():
            problem = "this record is missing or old; delete it, and run the study again"
            raise FileError(record.path, problem)
    model, motion = (files.located(dynamics.settings[key]) for key in ("model", "motion"))
    if not (model and motion and model.is_file() and motion.is_file()):
        raise FileError(name, "its model or its motion is missing; run the study again")
    sources = [fit, files.record("smooth")]
    if dynamics.settings["motion"].endswith("_adjusted.mot"):
        sources.append(files.record("adjust"))
    for path in (files.located(fit.settings["model"]) or model).parent.glob("*_scale.json"):
        sources.append(scaling := Record.read(path))
        generic = files.located(scaling.settings.get("model"))
        geometry += tuple(folders_near(generic)) if generic else ()  # the meshes stay with that
    for record in sources:  # the motion is shown all the same, with a warning
        files.holds(record)
    markers, options = _markers(files, fit)
    doubts = [Doubt.of_stretch(**each) for each in fit.findings.get("distrusted", ())]
    companions = Companions(motion, markers, geometry=geometry, doubts=doubts, are_optional=True)
    reading = Reading(options.pop("up_axis", None), None, options, for_motion=False)
    with accepting(*(code for code in CODES if code not in _OF_THE_VIEW)):
        if files.holds(dynamics):
            companions = replace(
                companions,
                loads=files.loads(dynamics),
                moments=files.output(dynamics, "_id.sto"),
                activations=files.output(files.after(dynamics, "analyze", row), "_activation.sto"),
                events=files.output(files.after(dynamics, "gait", row), "/events.csv"),
            )
        else:
            files.problems.append("until then, the loads and all that came of them are left out")
        page = model_page(model, companions, False, "", reading)
    said = "; ".join(dict.fromkeys(filter(None, [*files.problems, page.notes.get("Warning")])))
    return replace(page, notes={**notes, **page.notes, **({"Warning": said} if said else {})})


def _markers(files: TrialFiles, fit: Record) -> tuple[Path | None, dict[str, Any]]:
    """Their file, and the options that the fit read it with."""
    settings, options = fit.settings, {}
    if (markers := files.located(settings["markers"])) is None:
        files.problems.append(
            f"the markers {settings['markers']} are not found; name the study file"
        )
    for key in declared(TrialReading).keys() & settings.keys():
        try:
            text = settings[key]
            options[key] = files.located(text) if key == "times" else literal_eval(text)
        except (ValueError, SyntaxError):  # of a long one, the record has only the hash
            markers = None
            files.problems.append(f"the markers are not shown, as '{key}' is too long")
    return markers, options
