"""From a study file to its participants and trials: which files belong together."""

import collections
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from limbwork._core import CODES, SCRATCH_PREFIX, PathLike, accepting, watching_inputs
from limbwork.errors import FileError, LimbworkError, listed, unknown_name
from limbwork.formats import read_plate_corners
from limbwork.scaling import check_mass
from limbwork.study import _patterns
from limbwork.study._file import StudyFile
from limbwork.study._folder import OUTDATED
from limbwork.study._keys import PLACES
from limbwork.study._method import Method, located, read_method
from limbwork.study._participants import Table, column_key, listed_table, read_table
from limbwork.study._project import read_study

_MOST_PROBLEMS_LISTED = 20
_MOST_MOTIONS = 20  # for each participant; more would add no frame to those that are fitted
_SAME_NAME = "would have the same name; add a {name} to `trials` that tells them apart"
_SAME_REACTIONS = "have the same ground reactions; use the names of `trials` there"


@dataclass(frozen=True)
class Participant:
    """One person, who gets one scaled model."""

    name: str
    mass: float | None
    static: Path | None
    stem: Path  # how the paths of their results start
    names: tuple[tuple[str, str], ...]  # of the patterns, with what they stand for
    columns: tuple[tuple[str, str], ...] = ()  # their row of the table


@dataclass(frozen=True)
class Trial:
    """One marker file. ``name`` is its path among its participant's results."""

    participant: Participant
    name: str
    markers: Path
    reactions: Path | None
    lacks_reactions: bool  # the study has them, but none were found for this trial
    stem: Path
    names: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Study:
    """A checked study file, with what its patterns matched. ``str(study)`` lists the matches.

    Attributes:
        path: The study file.
        output: The folder of results.
    """

    path: Path
    output: Path
    _method: Method
    _trials: tuple[Trial, ...]
    _group_by: tuple[str, ...] = ()
    _motions: Mapping[Participant, tuple[Path, ...]] = field(default_factory=dict)  # to scale from

    @property
    def _participants(self) -> list[Participant]:
        return list(dict.fromkeys(trial.participant for trial in self._trials))

    def __str__(self) -> str:
        lines = [f"model {self._method.model}, results in {self.output}"]
        for person in self._participants:
            mass = f"{person.mass:g} kg" if person.mass else "the model as it is"
            static = f", static {person.static}" if person.static else ""
            if motions := self._motions.get(person):
                static += f", motion {listed(map(str, motions), 2)}"
            lines.append(f"{person.name}: {mass}{static}")
            for trial in (each for each in self._trials if each.participant == person):
                loads = trial.reactions or "NO ground reactions found" * trial.lacks_reactions
                lines.append(f"  {trial.name}: {trial.markers}" + f" + {loads}" * bool(loads))
        lines.append(f"{len(self._trials)} trials of {len(self._participants)} participants")
        return self._method.short("\n".join(lines))


def load_study(path: PathLike, *, opensim_setup: PathLike | None = None) -> Study:
    """Read a study file with its model, setups and participant table, and match its patterns.

    Args:
        path: Or the folder of a study.yaml, a Pose2Sim project or an OpenCap session.
        opensim_setup: For those two: Pose2Sim's OpenSim_Setup folder, or OpenCap's opensimPipeline.

    Raises:
        LimbworkError: Listing every participant and trial that can't be matched up.
    """
    path, file = read_study(path, opensim_setup)
    inputs = [path]
    with watching_inputs(inputs.append):
        method, model = read_method(path, file)
        matcher = _Matcher(path, file, method, model.total_mass)
    trials = matcher.trials()
    motions = matcher.motions(trials)
    inputs += [each for paths in motions.values() for each in paths]
    named = [value for values in method.settings.values() for value in values.values()]
    named += [each for t in trials for each in (t.markers, t.reactions, t.participant.static)]
    inputs += [each for each in named if isinstance(each, Path)]
    output = matcher.output.resolve()
    if inside := next((each for each in inputs if each.resolve().is_relative_to(output)), None):
        raise FileError(path, f"the input {inside} lies in this folder; name another", "output")
    known = [*labels_of(trials[0])]
    for name in (name for name in file.group_by if column_key(name) not in known):
        raise FileError(path, unknown_name("column or name in `trials`", name, known), "group_by")
    groups = tuple(map(column_key, file.group_by))
    return Study(path, matcher.output, method, trials, groups, motions)


def labels_of(trial: Trial) -> dict[str, str]:
    """What tells a trial's group and condition: its patterns' names, and the table's columns."""
    own = {"participant": trial.participant.name, "trial": trial.name}
    named = {column_key(name): value for name, value in trial.names}
    return own | dict(trial.participant.columns) | named | own


def _has_plates(path: Path) -> bool:
    try:
        with accepting(*CODES):
            return bool(read_plate_corners(path))
    except FileError:  # its trial will fail, and say why
        return True


class _Matcher:
    def __init__(self, path: Path, file: StudyFile, method: Method, model_mass: float) -> None:
        self.path, self.file, self.model_mass = path, file, model_mass
        self.folder, self.output = method.folder, method.output
        keys = method.settings["id"]
        self.uses_loads = not keys.get("no_loads") and keys["loads"] != "predict"
        self.own_plates, self.fills_steps = keys["loads"] == "auto", keys.get("fill_steps")
        if self.folder.resolve().is_relative_to(self.output.resolve()):
            raise FileError(path, "results need a folder of their own, such as results", "output")
        self.excluded = {each for p in file.exclude for each in _patterns.find(self.folder, p)}
        self.table: Table | None = None
        if isinstance(people := file.participants, list):
            self.table = listed_table(path, people)
        elif people:
            self.table = read_table(located(self.folder, people.table), people.mass, people.sheet)
        self.names = _patterns.names(file.trials)
        self.key = self._key()

    def _key(self) -> list[str]:
        """The names in the patterns that tell a participant."""
        file = self.file
        if not file.participants or not self.table:
            return [name for name in self.names if name == "participant"]
        columns = [name for name in self.names if column_key(name) in self.table.columns]
        shared = [name for name in _patterns.names(file.static or "") if name in self.names]
        key = file.participant_key or [n for n in self.names if n in columns or n in shared]
        for name in key:
            if name not in self.names:
                problem = unknown_name("name in `trials`", name, self.names)
                raise FileError(self.path, problem, "participants.key")
        if not key:
            titles = ", ".join(self.table.columns)
            problem = f"nothing tells the participant; write {{column}} for one of: {titles}"
            raise FileError(self.path, problem, "trials")
        return key

    def _find(
        self, pattern: str | _patterns.Listing, known: dict[str, str]
    ) -> dict[Path, dict[str, str]]:
        found = _patterns.find(self.folder, pattern, known)
        return {path: values for path, values in found.items() if path not in self.excluded}

    def _one(self, setting: str, pattern: str, known: dict[str, str]) -> Path | None:
        found = list(self._find(pattern, known))
        if len(found) > 1:
            problem = f"both {found[0]} and {found[1]} match; narrow the pattern, or exclude one"
            raise FileError(self.path, problem, setting)
        return found[0] if found else None

    def _participant(self, key: dict[str, str]) -> Participant:
        name = self._folder_name("_".join(key.values()) or "all", key)
        mass = self.table.mass(key) if self.table else self.file.mass
        try:
            with accepting("odd-mass"):  # scaling will say so
                check_mass(mass or self.model_mass or 1, self.model_mass, name)
        except LimbworkError as error:
            raise FileError(self.table.path if self.table else self.path, str(error)) from None
        static = self._one("static", self.file.static, key) if self.file.static else None
        if self.file.static and not static:
            reason = _patterns.explain_no_match(self.folder, self.file.static, key)
            raise FileError(self.path, f"for {name}, {reason}", "static")
        row = tuple(self.table.row(key).items()) if self.table else ()
        return Participant(name, mass, static, self.output / name / name, tuple(key.items()), row)

    def _trial(self, person: Participant, markers: Path, values: dict[str, str]) -> Trial:
        parts = [value for name, value in values.items() if name not in self.key]
        parts = parts if "trial" in values and parts else [*parts, markers.stem]
        name = "/".join(self._folder_name(part, values) for part in parts)
        pattern = self.file.ground_reactions if self.uses_loads else None
        reactions = self._one("ground_reactions", pattern, values) if pattern else None
        if self.own_plates and not pattern:
            reactions = markers if _has_plates(markers) else None
        stem = person.stem.parent / name / parts[-1]
        lacking = bool(pattern or (self.own_plates and not self.fills_steps)) and not reactions
        return Trial(person, name, markers, reactions, lacking, stem, tuple(values.items()))

    def _folder_name(self, name: str, values: dict[str, str]) -> str:
        """Refuse a name that would leave the folder of results, or that the study itself uses."""
        if name in (".", "..", OUTDATED) or name.startswith(SCRATCH_PREFIX):
            where = ", ".join(f"{{{key}}} is '{value}'" for key, value in values.items())
            problem = f"'{name}' can't name a folder of results ({where}); rename or exclude it"
            raise FileError(self.path, problem, "trials")
        return name

    def trials(self) -> tuple[Trial, ...]:
        by_key = collections.defaultdict(list)
        for markers, values in self._find(self.file.trials, {}).items():
            by_key[tuple((name, values[name]) for name in self.key)].append((markers, values))
        if self.file.mass and len(by_key) > 1:
            problem = f"there are {len(by_key)} participants; name a table under `participants`"
            raise FileError(self.path, problem, "mass")
        trials, problems = [], []
        for key, matches in by_key.items():
            try:
                person = self._participant(dict(key))
                # With a time range, the static trial is the still part of a motion trial.
                static = None if self.file.static_time_range else person.static
                trials += [self._trial(person, *match) for match in matches if match[0] != static]
            except LimbworkError as error:
                problems.append(str(error))
        problems += self._clashes(trials)
        if problems:
            distinct = list(dict.fromkeys(problems))
            more = len(distinct) - _MOST_PROBLEMS_LISTED
            shown = [*distinct[:_MOST_PROBLEMS_LISTED], *[f"and {more} more"] * (more > 0)]
            raise LimbworkError("\n".join(shown))
        if not trials:
            reason = _patterns.explain_no_match(self.folder, self.file.trials)
            matched = _patterns.find(self.folder, self.file.trials)
            reason = "every match is a static trial or excluded" if matched else reason
            raise FileError(self.path, reason, "trials")
        return tuple(trials)

    def motions(self, trials: tuple[Trial, ...]) -> dict[Participant, tuple[Path, ...]]:
        """The files that each participant's model is fitted to, if `from_motion` is set."""
        scale = next(step for step in PLACES if step.name == "scale")
        wanted: Any = self.file.settings_of(scale).get("from_motion")
        found = collections.defaultdict(list)
        for trial in trials if wanted else ():
            found[trial.participant].append(trial.markers)
        for person in found if wanted is not True else ():
            known = dict(person.names)
            found[person] = [path for each in wanted for path in self._find(each, known)]
            if not found[person]:
                reason = _patterns.explain_no_match(self.folder, wanted[0], known)
                raise FileError(self.path, f"for {person.name}, {reason}", "from_motion")
        return {k: tuple(x[:: -(-len(x) // _MOST_MOTIONS)]) for k, x in found.items()}

    def _clashes(self, trials: list[Trial]) -> list[str]:
        """Trials that would share a folder of results, or a recording of forces."""
        problems = []
        owners: dict[object, Trial] = {}
        for trial in trials:
            remedies = {str(trial.stem).casefold(): _SAME_NAME, trial.reactions: _SAME_REACTIONS}
            for shared, remedy in remedies.items():
                if shared and (other := owners.setdefault(shared, trial)) is not trial:
                    problems.append(f"{self.path}: {other.markers} and {trial.markers} {remedy}")
        folders: dict[Path, Participant] = {}
        for person in (trial.participant for trial in trials):
            if folders.setdefault(person.stem, person) != person:
                problems.append(f"{self.path}: two participants are both named {person.name}")
        return problems
