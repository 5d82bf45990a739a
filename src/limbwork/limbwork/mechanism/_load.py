"""Mechanisms from a robot's model file, or from a mechanism file that names one."""

from collections.abc import Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from limbwork._core import PathLike
from limbwork.errors import FileError, LimbworkError, listed, option
from limbwork.formats.config import check_config, load_config
from limbwork.mechanism._file import LoopList, MechanismFile, Named
from limbwork.mechanism._mechanism import Mechanism
from limbwork.mechanism._source import Source, read_robot

_FILE_SUFFIXES = (".yaml", ".yml", ".json")
Names = str | Sequence[str] | None


def load_mechanism(
    path: PathLike,
    *,
    joints: Names = None,
    motors: Names = None,
    rods: Sequence[Mapping[str, Any]] = (),
    closures: Sequence[Mapping[str, Any]] = (),
) -> Mechanism:
    """One closed mechanism of a robot.

    Args:
        path: An MJCF, whose equalities close its loops; any other model, with ``rods`` or
            ``closures``; or a mechanism file.
        joints, motors: One to three names each, as a list or with commas. A mechanism file that
            holds one mechanism needs neither.
        rods, closures: More of them, as in a mechanism file:
            ``[{"from": "crank_tip", "to": "heel", "length": 0.218}]``.

    Raises:
        FileError: A name is unknown, a loop is open or can't close, the counts don't fit the
            loops, or the file draws a singular pose.
    """
    named = None
    if joints is not None or motors is not None:
        lists = {"joints": _in_order("joints", joints), "motors": _in_order("motors", motors)}
        named = check_config(lists, path, Named)
    found = _load(Path(path), named, {"rods": [*rods], "closures": [*closures]})
    if found[1:]:
        problem = f"this holds several mechanisms ({listed(each.name for each in found)})"
        raise FileError(
            path, f"{problem}; choose one with {option('joints')} and {option('motors')}"
        )
    return found[0]


def load_mechanisms(path: PathLike) -> list[Mechanism]:
    """Every mechanism of a mechanism file, in its order."""
    return _load(Path(path), None, {})


def chosen(path: PathLike, joints: Names, motors: Names) -> list[Mechanism]:
    """The one that is named, or else all of a mechanism file's."""
    if not (joints or motors):
        return load_mechanisms(path)
    return [load_mechanism(path, joints=joints, motors=motors)]


def _in_order(role: str, names: Any) -> Any:
    if isinstance(names, Set):
        raise LimbworkError(f"the order of the {role} matters; give a list, not a set")
    if isinstance(names, str) or not isinstance(names, Iterable):
        return () if names is None else names
    return [*names]


def _read_file(path: Path) -> MechanismFile:
    if "closed_loop" not in (raw := load_config(path, dict[Any, Any])):
        if "model" not in raw and isinstance(raw.get("motors"), dict):
            problem = "this is an ankle's geometry file, which names no model"
            raise FileError(path, f"{problem}; use `limbwork ankle`, its nodes or load_ankle")
        return load_config(path, MechanismFile)
    beside = [x.name for x in path.parent.glob("*.urdf") if x.stem == path.stem]
    beside = beside or [x.name for x in path.parent.glob("*.urdf")]
    if len(beside) != 1:
        raise FileError(
            path, f"no one URDF lies beside this list of loops; name it {path.stem}.urdf"
        )
    keys = {"model": beside[0], **load_config(path, LoopList).as_keys()}
    return check_config(keys, path, MechanismFile)


def _load(path: Path, named: Named | None, more: dict[str, Any]) -> list[Mechanism]:
    keys = check_config({"model": str(path), **more}, path, MechanismFile)
    if path.suffix.lower() in _FILE_SUFFIXES:
        own = _read_file(path)
        model = path.parent / Path(own.model.replace("\\", "/")).expanduser()
        loops = {"rods": own.rods + keys.rods, "closures": own.closures + keys.closures}
        keys = own.model_copy(update={"model": str(model), **loops})
    stated = dict(keys.mechanisms)
    if keys.joints or keys.motors:
        stated[path.stem] = Named(joints=keys.joints, motors=keys.motors)
    moving = [x for each in (*stated.values(), named) if each for x in (*each.joints, *each.motors)]
    if named:
        same = (name for name, each in stated.items() if {*each.joints} == {*named.joints})
        stated = {next(same, None) or "_".join(named.joints[:1]): named}
    if not stated:
        remedy = f"give {option('joints')} and {option('motors')}"
        raise FileError(
            path, f"nothing says which joints are the outputs and which the motors; {remedy}"
        )
    robot, drawn = read_robot(Path(keys.model), moving, keys.joint_types)
    found = []
    for name, each in stated.items():
        try:
            found.append(Source(keys, robot, drawn, each.joints, each.motors).mechanism(name))
        except LimbworkError as error:
            place = f"mechanisms.{name}" if name in keys.mechanisms else None
            raise FileError(path, str(error), place) from None
    return found
