"""An OpenSim setup file in words: what Limbwork takes from it."""

import dataclasses
import os
from collections.abc import Callable, Iterator
from typing import Any

from limbwork._core import PathLike
from limbwork.errors import listed
from limbwork.formats._rows import row
from limbwork.formats.opensim._analyze import read_analyze_setup
from limbwork.formats.opensim._sets import read_external_loads, read_task_set
from limbwork.formats.opensim._settings import WHOLE_TRIAL, Settings
from limbwork.formats.opensim._setups import read_id_setup, read_ik_setup, read_scale_setup

_READERS: dict[str, Callable[[PathLike], Any]] = {
    "ScaleTool": read_scale_setup,
    "InverseKinematicsTool": read_ik_setup,
    "IKTool": read_ik_setup,
    "InverseDynamicsTool": read_id_setup,
    "AnalyzeTool": read_analyze_setup,
    "IKTaskSet": read_task_set,
    "ExternalLoads": read_external_loads,
}
_MOST_LISTED = 100


def describe_setup(path: PathLike) -> str | None:
    """The settings of a setup, or the members of a set. None for a model or for other XML."""
    root = Settings.read(path)
    held = next(root.iterchildren("*"), root) if root.tag == "OpenSimDocument" else root
    if held.tag in _READERS:
        facts = dict(_facts(_READERS[held.tag](path)))
    elif (objects := held.find("objects")) is not None:
        members = objects.iterchildren("*")
        facts = {"members": _counted([x.name or x.text_of("segment") or x.tag for x in members])}
    elif (held is not root and held.tag != "Model") or held.tag.endswith("Tool"):
        facts = {"read by": "no command of Limbwork's"}
    else:
        return None
    indent = max(map(len, facts), default=0) + 2
    return "\n".join([f"{path}: OpenSim {held.tag}", *(row(*x, indent) for x in facts.items())])


def _facts(setup: Any, prefix: str = "") -> Iterator[tuple[str, str]]:
    for field in dataclasses.fields(setup):
        label, value = prefix + field.name.replace("_", " "), getattr(setup, field.name)
        if field.name == "sources" or value in (None, "", ()):
            continue
        if dataclasses.is_dataclass(value):
            yield from _facts(value, f"{label}: ")
        elif field.name == "time_range":
            yield label, "all" if value == WHOLE_TRIAL else "{:g} to {:g} s".format(*value)
        elif isinstance(value, tuple):
            yield label, _counted([_member(each) for each in value])
        else:
            yield label, ("yes" if value else "no") if isinstance(value, bool) else str(value)


def _member(member: Any) -> str:
    if hasattr(member, "weight"):
        return f"{member.name} ({member.weight:g})" if member.apply else f"{member.name} (off)"
    if hasattr(member, "force"):
        return f"{member.force or member.torque} on {member.body}"
    if isinstance(member, os.PathLike):
        return os.fspath(member)
    return str(member[0] if isinstance(member, tuple) else getattr(member, "name", member))


def _counted(names: list[str]) -> str:
    return f"{len(names)}: {listed(names, _MOST_LISTED)}"
