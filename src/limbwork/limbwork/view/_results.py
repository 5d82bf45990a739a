"""A study's results as a list of trials, read from the files that `docs/study.md` names."""

import contextlib
import csv
import functools
import hashlib
import io
import json
from ast import literal_eval
from dataclasses import replace
from pathlib import Path
from typing import Any

from limbwork._core import CODES, MAX_DATA_BYTES, PathLike, accepting, read_bytes, read_text
from limbwork.errors import FileError, unknown_name
from limbwork.formats.config import load_config
from limbwork.tools import TrialReading, declared
from limbwork.view._bones import folders_near
from limbwork.view._clips import Reading
from limbwork.view._model_pages import Companions, model_page
from limbwork.view._page import Page, Pages
from limbwork.view._story import Doubt

_SUMMARY = "summary.csv"
_OF_THE_VIEW = ("shapes-missing",)  # the study has judged all other warnings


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
    fit = _record(Path(f"{stem}_ik.json"))
    if not (settings := fit.get("made_from", {}).get("settings")):
        raise FileError(f"{stem}_ik.json", "this record is missing or old; run the study again")
    homes = [home] if home else list(results.resolve().parents)

    def located(text: str | None) -> Path | None:
        if not text:
            return None
        if text.startswith("{output}"):
            return Path(text.replace("{output}", str(results), 1))
        return next((x / text for x in homes if (x / text).exists()), None)

    def made(*endings: str) -> Path | None:
        return next(filter(Path.is_file, (Path(f"{stem}_{x}") for x in endings)), None)

    model = made("adjusted.osim") or located(settings.get("model"))
    motion = made("adjusted.mot", "ik_smooth.mot", "ik.mot")
    if model is None or motion is None:
        raise FileError(name, "its model or its motion is missing; run the study again")
    notes = {"Doubtful": reason} if row["status"] == "doubtful" else {}
    if (markers := located(settings.get("markers"))) is None:
        notes["Warning"] = (
            f"the markers {settings.get('markers')} are not found; name the study file"
        )
    elif _has_changed(markers, fit["made_from"].get("inputs", {}).get(settings["markers"])):
        notes["Warning"] = f"{markers.name} has changed since it was fitted; run the study again"
    options: dict[str, Any] = {}
    for key in declared(TrialReading).keys() & settings.keys():
        try:
            options[key] = located(settings[key]) if key == "times" else literal_eval(settings[key])
        except (ValueError, SyntaxError):  # of a long one, the record has only the hash
            markers, notes["Warning"] = None, f"the markers are not shown, as '{key}' is too long"
    dynamics = _record(Path(f"{stem}_id.json")).get("made_from", {})
    data = located(dynamics.get("settings", {}).get("load_data"))
    setups = (located(x) for x in dynamics.get("inputs", ()) if x.lower().endswith(".xml"))
    loads = made("grf.mot") or data or next((x for x in setups if x and _is_loads(x)), None)
    for record in model.parent.glob("*_scale.json"):  # the meshes stay with the generic model
        generic = located(_record(record).get("made_from", {}).get("settings", {}).get("model"))
        geometry += tuple(folders_near(generic)) if generic else ()
    companions = Companions(
        motion=motion,
        markers=markers,
        loads=loads,
        moments=made("id.sto"),
        activations=next(Path(f"{stem}_analyze").glob("*_activation.sto"), None),
        events=made("gait/events.csv"),
        geometry=geometry,
        doubts=[Doubt.of_stretch(**x) for x in fit.get("findings", {}).get("distrusted", ())],
    )
    reading = Reading(options.pop("up_axis", None), None, options, for_motion=False)
    with accepting(*(code for code in CODES if code not in _OF_THE_VIEW)):
        page = model_page(model, companions, False, "", reading)
    return replace(page, notes={**notes, **page.notes})


def _has_changed(path: Path, digest: str | None) -> bool:
    if digest is None or not path.is_file():  # a bag is a folder
        return False
    return hashlib.sha256(read_bytes(path, MAX_DATA_BYTES)).hexdigest() != digest


def _is_loads(path: Path) -> bool:
    return "<ExternalForce" in read_text(path)


def _record(path: Path) -> dict[str, Any]:
    with contextlib.suppress(FileError, ValueError):
        if isinstance(record := json.loads(read_text(path)), dict):
            return record
    return {}
