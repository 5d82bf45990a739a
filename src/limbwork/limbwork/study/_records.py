"""Resuming: a step's record says what its results were made from, and is written last."""

import dataclasses
import hashlib
import json
import os
import warnings
from pathlib import Path
from typing import Any

import limbwork
from limbwork._core import file_hash, unsynced, watching_inputs, write_text
from limbwork.errors import LimbworkWarning
from limbwork.study._method import Method
from limbwork.tools import Step, Values

FORMAT_VERSION = 2

_LONGEST_SETTING = 200  # characters; of a longer one, such as a setup, the hash stands
_RESULTS = "{output}"


def read_record(path: Path) -> Values:
    """A record of any version, or nothing if it is absent or damaged."""
    try:
        stored = json.loads(path.read_bytes())
        newer = stored["version"] > FORMAT_VERSION and "made_from" in stored
        parts = ("made_from", "findings", "outputs")
        return stored if newer or all(isinstance(stored[key], dict) for key in parts) else {}
    except (OSError, ValueError, KeyError, TypeError):
        return {}


def outputs_are_whole(path: Path, record: Values) -> bool:
    """Whether every output is as the record at ``path`` has it."""
    return all(file_hash(path.parent / name) == each for name, each in record["outputs"].items())


def is_current(method: Method, settings: Any, path: Path, record: Values) -> bool:
    """Whether the results are whole, and came from these settings and today's inputs."""
    made_from = dict(record["made_from"])
    inputs = made_from.pop("inputs", None)
    if (
        made_from != _described(method, settings)
        or not inputs
        or record.get("seal") != _seal(record)
    ):
        return False
    files = (method.folder / name.replace(_RESULTS, str(method.output), 1) for name in inputs)
    return [*map(file_hash, files)] == [*inputs.values()] and outputs_are_whole(path, record)


def run_and_record(method: Method, step: Step, settings: Any, path: Path) -> Values:
    """Run a step, and write its record to ``path``."""
    inputs: dict[str, str | None] = {}

    def note(file: Path) -> None:  # before it is read, so that an edit meanwhile is seen next time
        if (name := _portable(method, str(file.absolute()))) not in inputs:
            inputs[name] = file_hash(file)

    with unsynced():  # a file that a power cut tore fails its hash, and is made again
        with warnings.catch_warnings(record=True) as caught, watching_inputs(note):
            warnings.simplefilter("always", LimbworkWarning)
            findings = step(settings).findings()
        raised = {
            str(x.message): x.message for x in caught if isinstance(x.message, LimbworkWarning)
        }
        outputs = [each.path for each in step.named_outputs(settings)]
        record = {
            "version": FORMAT_VERSION,
            "made_from": _described(method, settings) | {"inputs": inputs},
            "findings": findings,
            "warnings": [_as_data(method, each) for each in raised.values()],
            "outputs": {x.relative_to(path.parent).as_posix(): file_hash(x) for x in outputs},
        }
        write_text(path, json.dumps(record | {"seal": _seal(record)}, indent=1))
    return record


def _seal(record: Values) -> str:
    """A hash of what the step had to say, which is an output like its files."""
    said = [record.get(part) for part in ("findings", "warnings", "outputs")]
    return hashlib.sha256(json.dumps(said).encode()).hexdigest()


def _as_data(method: Method, warning: LimbworkWarning) -> Values:
    values = {k: method.short(v) if isinstance(v, str) else v for k, v in warning.values.items()}
    return {"code": warning.code, "message": method.short(warning), "values": values}


def _described(method: Method, settings: Any) -> Values:
    """The version, and as text each setting that is not at its default."""
    described = {}
    for field in dataclasses.fields(settings):
        if field.name[0] != "_" and (value := getattr(settings, field.name)) != field.default:
            text = _portable(method, str(value) if isinstance(value, Path) else repr(value))
            digest = hashlib.sha256(ascii(text).encode()).hexdigest()
            described[field.name] = text if len(text) <= _LONGEST_SETTING else digest
    return {"limbwork": limbwork.__version__, "settings": described}


def _portable(method: Method, text: str) -> str:
    """Text whose paths stay true when the study, or its folder of results, is moved."""
    return method.short(text.replace(f"{method.output}{os.sep}", f"{_RESULTS}{os.sep}"))
