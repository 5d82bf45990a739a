"""A Pose2Sim project as a study: the files that its own kinematics would take, and their masses."""

import collections
import importlib.util
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import pydantic

from limbwork._core import warn
from limbwork.errors import FileError, listed, option, unknown_name
from limbwork.formats.config import load_toml
from limbwork.tools import Values

CONFIG = "Config.toml"

_LEVELS = 2  # above a trial: its participant, and the session
_ASSUMED_MASS = 70.0  # kg, as in Pose2Sim
_PERSON = re.compile(r"_P(\d+)_(filt_(\w+_)?)?\d+-\d+")
# What the set-up files of a pose model are called, where that is not its own name.
_SKELETONS = {
    "halpe26": ("bodywithfeet", "lowerbody", "halpe26lower"),
    "coco133": ("wholebody", "wholebodywrist", "coco133wrist"),
    "coco17": ("body",),
    "halpe68_136": ("halpe68", "halpe136"),
}
_FILTERS = ["butterworth", "butterworth_on_speed", "acc_minimizing", "kalman", "one_euro"]
_FILTERS += ["gcv_spline", "gaussian", "loess", "median"]
_WITH_HANDS = ("coco133", "halpe68_136", "body135", "blazepose")
# Its filter drops a frame that the header still counts. Its models have contact spheres and wrapped
# muscles, which no step of a study uses.
_ALWAYS = ["header-count", "not-scaled", "wrapped-lengths", "forces-not-modelled"]


def _key(default: Any, *places: str, **limits: Any) -> Any:
    paths = (pydantic.AliasPath(*place.split(".")) for place in places)
    return pydantic.Field(default, validation_alias=pydantic.AliasChoices(*paths), **limits)


class _Config(pydantic.BaseModel):
    """What concerns a study in a Config.toml, with Pose2Sim's defaults."""

    model_config = pydantic.ConfigDict(strict=True, allow_inf_nan=False, defer_build=True)

    masses: pydantic.NonNegativeFloat | list[pydantic.NonNegativeFloat] = _key(
        0, "project.participant_mass", "markerAugmentation.participant_mass"
    )
    excluded: list[str] = _key([], "project.exclude_from_batch")
    pose_model: str = _key("Body_with_feet", "pose.pose_model")
    filter: Annotated[str, pydantic.AfterValidator(str.lower)] = _key(
        "butterworth", "filtering.type"
    )
    cutoff: float = _key(6.0, "filtering.butterworth.cut_off_frequency", gt=0)
    augmented: bool = _key(True, "kinematics.use_augmentation")
    simple: bool = _key(False, "kinematics.use_simple_model")

    @property
    def skeleton(self) -> str:
        name = self.pose_model.replace("_", "").lower()
        return next((own for own, others in _SKELETONS.items() if name in others), name)


@dataclass(frozen=True)
class _Person:
    """One person in one trial, who gets a model of their own as in Pose2Sim."""

    folder: Path
    suffix: str  # such as _P0, where the trial has several
    mass: float | None
    files: list[Path]
    config: _Config

    @property
    def augmented(self) -> bool:
        return self.config.augmented and any("_LSTM" in each.stem for each in self.files)

    def chosen(self, augmented: bool) -> list[Path]:
        """The files that went furthest. There are several after runs on other frames."""

        def rank(path: Path) -> tuple[bool, ...]:
            own_filter = re.search(rf"(?i)_filt_{re.escape(self.config.filter)}(?!_on_)", path.stem)
            return ("_LSTM" in path.stem) == augmented, "_filt" in path.stem, bool(own_filter)

        best = max(map(rank, self.files))
        return [each for each in self.files if rank(each) == best]


def study_keys(root: Path, opensim_setup: Path | None) -> Values:
    """The study of a session, or of one trial."""
    people = _people(root)
    augmented = all(each.augmented for each in people)
    if not augmented and any(each.augmented for each in people):
        others = _names(root, [each for each in people if not each.augmented])
        problem = f"{listed(others)}: no augmented markers, so all trials are fitted to keypoints"
        remedy = "run Pose2Sim's markerAugmentation() there, or run each trial's folder alone"
        warn("not-augmented", f"{root}: {problem}; {remedy}", participants=others)
    skeleton = "lstm" if augmented else _shared(people, "skeleton", "pose.pose_model")
    simple = _shared(people, "simple", "kinematics.use_simple_model")
    hands = "with" if any(x.config.skeleton in _WITH_HANDS for x in people) else "without"
    model, marker_set, tasks = _setup_files(
        _setup_folder(root, opensim_setup),
        f"Model_Pose2Sim_{'simple' if simple else 'muscles_flex'}.osim",
        f"Markers_{skeleton}.xml",
        f"IK_Setup_Pose2Sim_{f'{hands}Hands_' * augmented}{skeleton}.xml",
    )
    named = list(zip(_names(root, people), people, strict=True))
    if unknown := [name for name, person in named if not person.mass]:
        problem = f"no mass is given for {listed(unknown)}, so {_ASSUMED_MASS:g} kg is assumed"
        remedy = "list each person's kilograms in participant_mass"
        warn("mass-assumed", f"{root / CONFIG}: {problem}; {remedy}", participants=unknown)
    keys: Values = {"model": model, "up_axis": "y", "accept": _ALWAYS}
    keys["scale"] = {"from_motion": True, "marker_set": marker_set}
    keys["ik"] = {"tasks": tasks}
    if not augmented and all("lower" in each.config.pose_model.lower() for each in people):
        keys["ik"]["weight"] = {"RShoulder": 0.1, "LShoulder": 0.1}  # Pose2Sim makes these up
    if cutoffs := [each.config.cutoff for each in people if each.config.filter == "butterworth"]:
        keys["smoothing"] = {"method": "butterworth", "cutoff": max(cutoffs)}
    keys["participants"] = [{"participant": k, "mass": x.mass or _ASSUMED_MASS} for k, x in named]
    keys["trials"] = [
        {"participant": name, "trial": trial, "markers": path}
        for name, person in named
        for trial, path in _trials(person, augmented)
    ]
    return keys


def _trials(person: _Person, augmented: bool) -> list[tuple[str, Path]]:
    files = person.chosen(augmented)
    return [(x.stem if len(files) > 1 else person.folder.name + person.suffix, x) for x in files]


def _names(root: Path, people: list[_Person]) -> list[str]:
    """By their trial's folder, and by those above it if that is not enough."""
    short = [each.folder.name + each.suffix for each in people]
    if len({name.casefold() for name in short}) == len(short):
        return short
    return ["_".join(x.folder.relative_to(root).parts or [root.name]) + x.suffix for x in people]


def _people(root: Path) -> list[_Person]:
    above = [root]
    while len(above) <= _LEVELS and (above[-1].parent / CONFIG).is_file():
        above.append(above[-1].parent)
    configs = {root.parent: _Config()}
    for folder in reversed(above[1:]):
        configs[root.parent] = _overruled(configs[root.parent], folder)
    patterns = ["*/" * n + name for n in range(_LEVELS + 1) for name in (CONFIG, "pose-3d")]
    folders = sorted({each.parent for pattern in patterns for each in root.glob(pattern)})
    parents = {each for folder in folders for each in folder.parents}
    people, empty = [], []
    for folder in folders:
        inherited = next(configs[each] for each in folder.parents if each in configs)
        config = configs[folder] = _overruled(inherited, folder)
        own = folder.relative_to(root).as_posix()
        left_out = (each.replace("\\", "/").strip("/") for each in config.excluded)
        if folder != root and any(f"/{each}/" in f"/{root.name}/{own}/" for each in left_out):
            continue
        people += (found := _people_in(folder, config))
        empty += [own] * (not found and folder not in parents)
    remedy = "run Pose2Sim's triangulation() first"
    if not people:
        problem = "no trial has a .trc file in pose-3d, but for those in exclude_from_batch"
        raise FileError(root, f"{problem}; {remedy}")
    if empty:
        problem = f"{listed(empty)}: left out, with no .trc file in pose-3d"
        warn("trials-left-out", f"{root}: {problem}; {remedy}", trials=empty)
    return people


def _overruled(config: _Config, folder: Path) -> _Config:
    if not (path := folder / CONFIG).exists():
        return config
    own = load_toml(path, _Config)
    if own.filter not in _FILTERS:  # no error, as a newer Pose2Sim may have it
        problem = unknown_name("filter", own.filter, _FILTERS)
        warn("setting-ignored", f"{path}, filtering.type: {problem}", path=str(path))
    return config.model_copy(update=own.model_dump(exclude_unset=True))


def _people_in(folder: Path, config: _Config) -> list[_Person]:
    files = collections.defaultdict(list)
    for path in sorted(folder.glob("pose-3d/[!.]*.trc")):
        own = path.stem.removeprefix(folder.name)  # whose name may end like a person's
        if "_scaling" not in own:
            files[int(found[1]) if (found := _PERSON.search(own)) else -1].append(path)
    given = config.masses if isinstance(config.masses, list) else [config.masses]
    # A file with no number is left from a run without multi_person, and takes no one's mass.
    masses = dict(zip([-1], given, strict=False))
    masses |= zip(sorted(files.keys() - {-1}), given, strict=False)
    return [
        _Person(folder, f"_P{number}" * (number >= 0), masses.get(number), files[number], config)
        for number in sorted(files)
    ]


def _shared(people: list[_Person], field: str, key: str) -> Any:
    """A setting that decides the model, of which a study has one."""
    first = people[0]
    for other in people:
        if getattr(other.config, field) != getattr(first.config, field):
            problem = f"this differs from {first.folder.name}'s, and a study has one model"
            remedy = "make them equal, or run each trial's folder alone"
            raise FileError(other.folder / CONFIG, f"{problem}; {remedy}", key)
    return getattr(first.config, field)


def _setup_files(folder: Path, *names: str) -> list[Path]:
    """These files, in whatever case of letters."""
    there = {each.name.lower(): each for each in folder.glob("*")}
    if missing := [name for name in names if name.lower() not in there]:
        remedy = "add what is missing, or name the OpenSim_Setup of a current Pose2Sim with"
        problem = f"this lacks {listed(missing)}, which the project needs; {remedy}"
        raise FileError(folder, f"{problem} {option('opensim_setup', 'FOLDER')}")
    return [there[name.lower()] for name in names]


def _setup_folder(root: Path, named: Path | None) -> Path:
    if named:
        return named / "OpenSim_Setup" if (named / "OpenSim_Setup").is_dir() else named
    package = importlib.util.find_spec("Pose2Sim")  # which does not import it
    installed = package.submodule_search_locations if package else None
    for place in root, *root.parents[:_LEVELS], *map(Path, installed or ()):
        if (place / "OpenSim_Setup").is_dir():
            return place / "OpenSim_Setup"
    raise FileError(
        root,
        "Pose2Sim keeps its model and marker sets in its package, which this Python does not have; "
        f"name that package's OpenSim_Setup with {option('opensim_setup', 'FOLDER')}, copy it into "
        "the project, or run: pip install --no-deps pose2sim",
    )
