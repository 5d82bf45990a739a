"""What is done to every trial: each step's settings, read and checked before any work."""

import itertools
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from limbwork._core import accepting
from limbwork.errors import FileError, LimbworkError
from limbwork.formats import load_model
from limbwork.model import Model
from limbwork.study._file import StudyFile
from limbwork.study._keys import PLACES, SECTIONS, spelling_keys
from limbwork.tools import INPUT, OUTPUTS, Step, TrialReading, Values, declared


@dataclass(frozen=True)
class Method:
    """The steps that run, by name, with the settings that hold for every trial."""

    folder: Path  # of the study file
    output: Path
    model: Path
    settings: dict[str, Values]
    accepted: dict[str, tuple[str, ...]]  # the codes of warnings that are no doubt
    stated: dict[str, set[str]]  # the settings that the file sets

    def steps(self, *, per_participant: bool) -> list[Step]:
        """Those that run for each participant, or for each trial."""
        running = (step for step in PLACES if step.name in self.settings)
        return [step for step in running if PLACES[step].per_participant == per_participant]

    def settings_for(self, step: Step, stem: Path, facts: Values, **more: Any) -> Any:
        """A step's Settings for one participant or trial, whose results start with ``stem``."""
        values, kinds = dict(self.settings[step.name]), declared(step.settings)
        for name in values.keys() & kinds.keys():
            if kinds[name].kind in OUTPUTS:
                values[name] = Path(f"{stem}_{values[name]}")
            elif isinstance(values[name], Path):
                for key, text in facts["names"]:
                    values[name] = Path(str(values[name]).replace(f"{{{key}}}", text))
        place = PLACES[step]
        values = place.wire(
            {name: facts.get(fact) for name, fact in place.takes.items()} | values, facts
        )
        for earlier in itertools.takewhile(lambda each: each is not step, PLACES):
            if hand_on := PLACES[earlier].hand_on:
                values = hand_on(values, facts)
        return step.settings(**values, output=Path(f"{stem}_{place.ending}"), **more)

    def short(self, text: object) -> str:
        """Text with the paths in it relative to the study file."""
        return str(text).replace(f"{self.folder}{os.sep}", "")


def located(folder: Path, name: str) -> Path:
    """A path of the study file, which may have been written on Windows."""
    return folder / Path(name.strip().replace("\\", "/")).expanduser()


def read_method(path: Path, file: StudyFile) -> tuple[Method, Model]:
    """The method of the study file at ``path``, and its generic model."""
    folder, given = path.parent, {step: file.settings_of(step) for step in PLACES}
    accepted = {step.name: values.pop("accept", ()) for step, values in given.items()}
    model_file, settings = located(folder, file.model), {}
    with accepting(*sum(accepted.values(), ())):
        model = load_model(model_file)
        study = dict(file) | {"model": model, "model_file": model_file}
        fitting = next(values for step, values in given.items() if step.name == "ik")
        tasks = fitting.get("tasks") or fitting.get("setup")
        study["ik_tasks"] = tasks and located(folder, tasks)
        for step, values in sorted(given.items(), key=lambda x: bool(PLACES[x[0]].hand_on)):
            asked_for = values.keys() - declared(TrialReading).keys()
            wanted = asked_for or file.participants or file.mass or not PLACES[step].per_participant
            if wanted and (prepared := _prepared(path, step, values, study)) is not None:
                settings[step.name] = prepared
    stated, output = {step.name: set(given[step]) for step in given}, located(folder, file.output)
    return Method(folder, output, model_file, settings, accepted, stated), model


def _prepared(path: Path, step: Step, values: Values, study: Values) -> Values | None:
    kinds, place = declared(step.settings), PLACES[step]
    files = {k: located(path.parent, v) for k, v in values.items() if kinds[k].kind is INPUT}
    try:
        if values.get("degrees") is False:
            raise LimbworkError("the motions are the study's own, in degrees; leave this key out")
        with spelling_keys(step, values):
            if (prepared := place.prepare(values | files, study)) is not None:
                sample = dict.fromkeys(place.takes) | prepared
                step.check_outputs(step.settings(**sample, output=place.ending))
    except FileError:
        raise
    except LimbworkError as error:
        raise FileError(path, str(error), SECTIONS[step]) from None
    return prepared
