"""Which of a trial's files belong to its last run, by the records that the study's steps left."""

import contextlib
import functools
import json
from ast import literal_eval
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limbwork._core import file_hash, read_text
from limbwork.errors import FileError
from limbwork.formats import read_id_setup
from limbwork.formats.models import MODEL_SUFFIXES
from limbwork.view._forces import LoadFiles

_RESULTS = "{output}"
_VERSION = 2


@dataclass(frozen=True)
class Record:
    """Of one step. ``inputs`` and ``outputs`` give each file's hash; ``settings`` are texts."""

    path: Path
    settings: Mapping[str, str] = field(default_factory=dict)
    inputs: Mapping[str, str | None] = field(default_factory=dict)
    outputs: Mapping[str, str | None] = field(default_factory=dict)
    findings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def read(cls, path: Path) -> "Record":
        """An empty one, if the file is absent, damaged or of another version."""
        with contextlib.suppress(FileError, ValueError, KeyError, TypeError):
            if (stored := json.loads(read_text(path)))["version"] == _VERSION:
                parts = stored["made_from"] | stored
                keys = "settings", "inputs", "outputs", "findings"
                return cls(path, *(dict(parts[key]) for key in keys))
        return cls(path)

    def output(self, ending: str) -> Path | None:
        return next((self.path.parent / x for x in self.outputs if x.endswith(ending)), None)

    def value(self, setting: str) -> Any:
        """None for one at its default, or of which only the hash was kept."""
        with contextlib.suppress(ValueError, SyntaxError):
            return literal_eval(self.settings.get(setting, "None"))
        return None


class TrialFiles:
    """A trial's records against today's files. Inputs are looked for in each of ``homes``.

    Attributes:
        problems: What has changed since the run, in words.
    """

    def __init__(self, results: Path, homes: Sequence[Path], stem: Path) -> None:
        self._results, self._homes, self._stem = results, homes, stem
        self._hash = functools.cache(file_hash)
        self.problems: list[str] = []

    def record(self, step: str) -> Record:
        return Record.read(Path(f"{self._stem}_{step}.json"))

    def of_version_1(self) -> tuple[Path, Path | None, Path | None] | None:
        """The model, the motion and the moments, if ID's record is of that format.

        It holds its inputs' hashes without their names, so the model is looked for by its hash.
        """
        with contextlib.suppress(FileError, ValueError, LookupError, TypeError):
            stored = json.loads(read_text(path := Path(f"{self._stem}_id.json")))
            if stored["version"] == 1:
                record, wanted = Record(path, outputs=stored["outputs"]), stored["made_from"]
                scaled = (x for up in path.parents[:3] for x in up.glob("*_scaled.osim"))
                generic = (
                    x for x in self._homes[0].iterdir() if x.suffix.lower() in MODEL_SUFFIXES
                )
                for model in (*scaled, *generic):
                    if self._hash(model) == wanted["inputs"]["model"][0]:
                        motion = self.output(record, "_ik_smooth.mot") or Path(
                            f"{self._stem}_ik.mot"
                        )
                        return model, motion, self.output(record, "_id.sto")
        return None

    def located(self, text: str | None) -> Path | None:
        """The file that a record names so."""
        if not text:
            return None
        if text.startswith(_RESULTS):
            return Path(text.replace(_RESULTS, str(self._results), 1))
        return next((x / text for x in self._homes if (x / text).exists()), None)

    def holds(self, record: Record) -> bool:
        """Whether no input has changed. One that is not found here can't be told from the same."""
        changed = [x for name, was in record.inputs.items() if (x := self._changed(name, was))]
        for path in changed:
            self.problems.append(f"{path.name} has changed since the run; run the study again")
        return not changed

    def output(self, record: Record | None, ending: str) -> Path | None:
        """The output whose name ends so, if the step wrote one and it is still as it was."""
        if record is None or (path := record.output(ending)) is None:
            return None
        if self._hash(path) == record.outputs[path.relative_to(record.path.parent).as_posix()]:
            return path
        self.problems.append(f"{path.name} is not as the study wrote it; run the study again")
        return None

    def after(self, dynamics: Record, step: str, row: Mapping[str, str]) -> Record | None:
        """The record of a step after ID, if it was part of the run that wrote the summary's row.

        A step that is switched off leaves its files, but has no figures in the row.
        """
        record = self.record(step)
        figures = record.findings.get("figures", {})
        is_of_the_run = (
            figures
            and all(row.get(name) for name in figures)
            and all(record.settings.get(x) == dynamics.settings[x] for x in ("model", "motion"))
        )
        return record if is_of_the_run and self.holds(record) else None

    def loads(self, dynamics: Record) -> LoadFiles | None:
        """Those that ID applied: as it wrote them down, or else as it read them."""
        if dynamics.output("_grf.mot"):
            written = self.output(dynamics, "_grf.mot")
            return LoadFiles(written, up_axis=None) if written else None
        names = list(dynamics.inputs)  # in the order of reading, so the loads' data come last
        setups = [name for name in names if name.lower().endswith(".xml")]
        later = names[names.index(dynamics.settings["motion"]) + 1 :]
        if not (found := [name for name in later if name not in setups]):
            return None
        paths = {name: self.located(name) for name in (found[-1], *setups)}
        for name in (name for name, path in paths.items() if not (path and self._hash(path))):
            self.problems.append(
                f"the loads are not shown, as {name} is not found or can't be read"
            )
            return None
        data, *files = filter(None, paths.values())
        forces, exclude = data, dynamics.value("exclude")
        for path in files:
            if "<InverseDynamicsTool" in (text := read_text(path)):
                exclude = read_id_setup(path).exclude if exclude is None else exclude
            elif "<ExternalLoads" in text:
                forces = path
        axes = dynamics.value("loads_up_axis"), dynamics.value("up_axis")
        return LoadFiles(forces, data, exclude or (), *axes)

    def _changed(self, name: str, digest: str | None) -> Path | None:
        path = self.located(name)
        return path if path and digest and self._hash(path) not in (None, digest) else None
