"""An OpenCap session as a study: its scaled model, its augmented markers and their weights."""

import re
from pathlib import Path

import pydantic

from limbwork._core import CODES, accepting, warn
from limbwork.errors import FileError, listed
from limbwork.formats import load_model, read_task_set
from limbwork.formats.config import load_config
from limbwork.tools import Values

METADATA = "sessionMetadata.yaml"
MARKERS = "MarkerData"

_NO_MOTION = ("neutral", "calibration")
# A download has no IK setup. This is how OpenCap weighs each part of the body, by markers' names.
_WEIGHTS = {
    "calc": 60,
    "knee|ankle|toe|meta": 30,
    "SIS|HJC": 25,
    "C7|shoulder|elbow|wrist": 5,
    r"(thigh|sh)\d": 4,
}
_PULLS = {"sh_t[xyz]_": 1e-3, "sh_axial_rot_": 5e-5}  # to 0, in its model with free shoulders


class _Metadata(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(coerce_numbers_to_str=True, defer_build=True)

    model: str | None = pydantic.Field(None, alias="openSimModel")
    subject: str | None = pydantic.Field(None, alias="subjectID")


def study_keys(root: Path, markers: Path | None, opensim_setup: Path | None) -> Values:
    """The study of a session. ``markers`` is the folder to take, if it was processed many ways."""
    metadata = load_config(root / METADATA, _Metadata)
    markers, files = _marker_files(root, markers)
    # On one's own machine, each pose detector has a folder in MarkerData and one in OpenSimData.
    detector = markers.relative_to(root / MARKERS).parent
    opensim = root / "OpenSimData" / detector
    model = _model(opensim / "Model", metadata.model)
    person = re.sub(r"[^\w-]+", "_", metadata.subject or "").strip("_")[:60] or root.name
    # A file may be named by its trial's id, like the video in the folder of the trial's name.
    videos = {each.stem: each.parent.name for each in root.glob("Videos/Cam0/InputMedia/*/*")}
    stems = {path: path.stem.removesuffix("_LSTM") for path in files}
    trials = [
        {"participant": person, "trial": name, "markers": path}
        for path, stem in stems.items()
        if (name := videos.get(stem, stem)).lower() not in _NO_MOTION
    ]
    if not trials:
        raise FileError(markers, "this has only the neutral pose; record or download a trial")
    fitting = _fitting(opensim, model, opensim_setup)
    return {"model": model, "up_axis": "y", "ik": fitting, "trials": trials}


def _marker_files(root: Path, named: Path | None) -> tuple[Path, list[Path]]:
    top = root / MARKERS
    found = {top: sorted(top.glob("[!.]*.trc"))}
    for depth in range(3):
        for folder in sorted(top.glob("*/" * depth + "PostAugmentation*")):
            found[folder] = sorted([*folder.glob("[!.]*.trc"), *folder.glob("*/[!.]*.trc")])
    folders = [each for each, files in found.items() if files and each.is_relative_to(named or top)]
    folders = [named] if named in folders else folders
    if not folders:
        problem = "no .trc file is here, or in a PostAugmentation folder below"
        raise FileError(named or top, f"{problem}; download or process the session's trials")
    if len(folders) > 1:
        names = listed(str(each.relative_to(root)) for each in folders)
        problem = f"the trials were processed in several ways ({names})"
        raise FileError(root, f"{problem}; name one of these folders in place of the session's")
    return folders[0], found[folders[0]]


def _model(folder: Path, name: str | None) -> Path:
    found = sorted(folder.glob("[!.]*_scaled.osim"))
    found = [each for each in found if each.name == f"{name}_scaled.osim"] or found
    if not found:
        problem = "there is no NAME_scaled.osim, which OpenCap makes from the neutral pose"
        raise FileError(folder, f"{problem}; download the whole session, or process that trial")
    if len(found) > 1:
        problem = f"there are several scaled models ({listed(each.name for each in found)})"
        raise FileError(folder, f"{problem}; name one as openSimModel in {METADATA}")
    return found[0]


def _fitting(opensim: Path, model_file: Path, named: Path | None) -> Values:
    """The tasks of the setup that is named, or the session's own, or else OpenCap's usual ones."""
    own = sorted([*opensim.glob("Kinematics/Setup_IK_*.xml"), *opensim.glob("IK/*_setup_ik.xml")])
    with accepting(*CODES):  # the study reads them again
        model = load_model(model_file)
        tasks = {path.name: read_task_set(path) for path in own if not named}
    pulls = _by_name(_PULLS, model.coordinate_names)  # its name need not tell free shoulders
    if named:
        folder = named / "IK" if (named / "IK").is_dir() else named
        return {"tasks": folder / f"Setup_IK{'_shoulder' * bool(pulls)}.xml"}
    if not own:
        keys = {"weight": _by_name(_WEIGHTS, model.marker_names), "pull": pulls}
        return {k: v for k, v in (keys | {"target": dict.fromkeys(pulls, 0)}).items() if v}
    if others := [name for name, each in tasks.items() if each != tasks[own[0].name]]:
        problem = f"its tasks hold for all trials, though those of {listed(others)} differ"
        warn("setting-ignored", f"{own[0]}: {problem}", path=str(own[0]), names=others)
    return {"tasks": own[0]}


def _by_name(rules: Values, names: tuple[str, ...]) -> Values:
    return {x: value for x in names for rule, value in rules.items() if re.search(rule, x)}
