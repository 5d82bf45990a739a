"""Where a study comes from: its file, or another program's folder that stands for one."""

import io
import logging
import os
from pathlib import Path
from typing import Any

from limbwork._core import PathLike, write_text
from limbwork.errors import FileError, listed, option
from limbwork.formats.config import check_config, load_config
from limbwork.study import _opencap, _pose2sim
from limbwork.study._file import StudyFile, schema
from limbwork.tools import Values

MAX_TRIALS = 5_000

_STUDY = "study.yaml"
_OUTPUT = "limbwork_results"  # `results` may be the user's own
_SETTINGS = (_pose2sim.CONFIG, _opencap.METADATA)


def read_study(path: PathLike, opensim_setup: PathLike | None) -> tuple[Path, StudyFile]:
    """The file that a study's paths are relative to, and the study's keys."""
    if os.path.isfile(own := Path(path, _STUDY)):  # noqa: PTH113 (no error, whatever the path)
        logging.getLogger("limbwork").info("reading %s", path := own)
    if os.path.isdir(path) or Path(path).name in _SETTINGS:  # noqa: PTH112
        source, keys = _keys(_absolute(path), opensim_setup)
        return source, check_config(_as_text(keys, source.parent), source, schema())
    if opensim_setup:
        problem = (
            f"a study file names its own model and setups; leave out {option('opensim_setup')}"
        )
        raise FileError(path, problem)
    return _absolute(path), load_config(path, schema())


def write_study(folder: PathLike, path: PathLike, *, opensim_setup: PathLike | None = None) -> Path:
    """Write the study that a Pose2Sim project or an OpenCap session stands for, to a new file.

    Args:
        opensim_setup: As for `load_study`.
    """
    from ruamel.yaml import YAML

    if os.path.lexists(path):
        raise FileError(path, "this exists, and is never overwritten; name a new file")
    source, keys = _keys(_absolute(folder), opensim_setup)
    yaml, text = YAML(typ="safe", pure=True), io.StringIO()
    yaml.width, yaml.sort_base_mapping_type_on_output = 10**6, False  # type: ignore[assignment]
    yaml.default_flow_style = False
    yaml.dump(_as_text(keys, _absolute(path).parent), text)
    write_text(path, f"# Made from {source.name} and the files beside it.\n{text.getvalue()}")
    return Path(path)


def _absolute(path: PathLike) -> Path:
    return Path(os.path.abspath(path))  # noqa: PTH100 (a cluster's workers have another folder)


def _keys(folder: Path, opensim_setup: PathLike | None) -> tuple[Path, Values]:
    """The program's own file of settings, and the study, with absolute paths."""
    folder = folder.parent if folder.name in _SETTINGS else folder
    setup = _absolute(opensim_setup) if opensim_setup else None
    if setup and not setup.is_dir():
        raise FileError(setup, f"this is not a folder; check {option('opensim_setup')}")
    marker_data = [each for each in (folder, *folder.parents) if each.name == _opencap.MARKERS]
    session = marker_data[0].parent if marker_data else folder
    try:
        if (source := session / _opencap.METADATA).exists():
            keys = _opencap.study_keys(session, folder if marker_data else None, setup)
        elif (source := folder / _pose2sim.CONFIG).exists():
            keys = _pose2sim.study_keys(folder, setup)
        else:
            raise _no_project(folder)
    except OSError as error:
        problem = f"can't be read ({error.strerror}); check the path"
        raise FileError(error.filename or folder, problem) from None
    if len(keys["trials"]) > MAX_TRIALS:
        problem = f"more than the limit of {MAX_TRIALS:,} trials; write a study file with patterns"
        raise FileError(folder, problem)
    keys["ik"] = {"whole_trial": True} | keys["ik"]  # both are markerless
    return source, {"version": 1, "output": _OUTPUT} | keys


def _no_project(folder: Path) -> FileError:
    if not folder.is_dir():
        return FileError(folder, "this is not a folder; name a project's or a session's")
    problem = f"this has no {_STUDY}, {_SETTINGS[0]} (Pose2Sim) or {_SETTINGS[1]} (OpenCap)"
    below = sorted(x.parent.name for name in _SETTINGS for x in folder.glob(f"*/{name}"))
    remedy = f"one of its folders that has: {listed(below)}" if below else "a folder that has one"
    return FileError(folder, f"{problem}; name {remedy}")


def _as_text(value: Any, folder: Path) -> Any:
    """With paths as a study file in ``folder`` has them."""
    if isinstance(value, dict):
        return {key: _as_text(each, folder) for key, each in value.items()}
    if isinstance(value, list):
        return [_as_text(each, folder) for each in value]
    if isinstance(value, Path):
        return (value.relative_to(folder) if value.is_relative_to(folder) else value).as_posix()
    return value
