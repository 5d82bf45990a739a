"""Resuming from records of format version 1, which stay as they are while their results hold.

They give inputs by hash alone and warnings as bare text, and the record of ID covers smoothing.
One that can't be shown to hold, or that has a doubt, is made again, and so gets its codes.
So is any of another version of Limbwork: this module can go when that number changes.
"""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import limbwork
from limbwork._core import file_hash, watching_inputs
from limbwork.formats import load_model
from limbwork.kinetics import LARGE_RESIDUAL
from limbwork.scaling import component_name
from limbwork.study._method import Method
from limbwork.study._records import outputs_are_whole, read_record
from limbwork.tools import Step, Values

_READING = "setup", "up_axis", "units", "rate", "fill_gaps", "keep_zeros"
_SETTINGS = {
    "scale": {*_READING, "time_range"},
    "ik": {*_READING, "steadiness", "unclamp"},
    "smooth": {"method", "cutoff", "window", "order"},
    "id": {"setup", "loads", "loads_up_axis"},
}
_CODES = {
    "no ground reactions are given": "no-loads",
    "filled gaps of up to": "gaps-filled",
    "the given unit": "units-given",
}


def from_version_1(method: Method, step: Step, settings: Any, stem: Path) -> Values | None:
    """The findings and warnings of a step, if a record of version 1 shows that its results hold."""
    path = Path(f"{stem}_{'id' if step.name == 'smooth' else step.name}.json")
    record = read_record(path)
    known = _SETTINGS.get(step.name)
    if record.get("version") != 1 or not known or method.stated[step.name] - known:
        return None
    made_from, findings = record["made_from"], dict(record["findings"])
    stored = {key: _loosely(value) for key, value in made_from["settings"].items()}
    if made_from["limbwork"] != limbwork.__version__ or not outputs_are_whole(path, record):
        return None
    if any(stored[key] != _loosely(value) for key, value in _as_stored(step, settings, stored)):
        return None

    inputs = step.named_inputs(settings)
    with watching_inputs(inputs.append):  # the files that the model includes, which it left out
        settings._keeping(load_model)(settings.model, floating_base=False)
    now = set(map(file_hash, inputs))
    then = {each for hashes in made_from["inputs"].values() for each in hashes}
    if step.name == "smooth":
        return {"findings": {}, "warnings": []} if now <= then else None
    if step.name == "id":  # it was made from the raw motion, and had the smoothed one as an output
        then = then - {*made_from["inputs"]["motion"]} | {record["outputs"][settings.motion.name]}
    notes = findings.pop("notes")
    codes = [next((v for k, v in _CODES.items() if k in note), None) for note in notes]
    figures = findings.get("figures", {})  # the moment as a force, at a metre
    residual = max(figures.get(f"residual_{x}", 0.0) for x in ("force_rms_N", "moment_rms_Nm"))
    doubtful = (
        None in codes
        or findings.get("doubts")
        or ("no-loads" not in codes and residual > LARGE_RESIDUAL * findings.get("weight_N", 0))
        or (step.name == "scale" and component_name(settings.name) != settings.name)
    )
    if now != then or doubtful:
        return None
    warnings = [{"code": c, "message": method.short(n)} for c, n in zip(codes, notes, strict=True)]
    return {"findings": findings, "warnings": warnings}


def _as_stored(step: Step, settings: Any, stored: Values) -> list[tuple[str, Any]]:
    if step.name == "smooth":
        return [("smoothing", settings.chosen_filter and asdict(settings.chosen_filter))]
    if step.name == "id":
        return [("loads_up", settings.loads_up_axis)] * bool(settings.external.forces)
    return [
        (key, repr(settings.merged.time_range) if key == "time_range" else getattr(settings, key))
        for key in stored
    ]


def _loosely(value: Any) -> Any:
    if isinstance(value, str):
        return value.lower().removeprefix("+")
    return list(value) if isinstance(value, tuple) else value
