"""Writing a mechanism file."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from limbwork._core import PathLike
from limbwork.errors import FileError, LimbworkError
from limbwork.formats.config import write_yaml
from limbwork.mechanism._mechanism import Mechanism


def save_mechanism(
    path: PathLike, mechanism: Mechanism | Sequence[Mechanism], note: str = ""
) -> None:
    """Write a mechanism file, with all else that the file which it was loaded from held.

    Args:
        mechanism: One, or several from the same file, such as `calibrate` gives.
        note: A comment for the top.
    """
    mechanisms = [mechanism] if isinstance(mechanism, Mechanism) else [*mechanism]
    if Path(path).suffix.lower() not in (".yaml", ".yml"):
        raise FileError(path, "a mechanism file is YAML; end its name in .yaml")
    if len({x._source and x._source.keys.model for x in mechanisms} - {None}) != 1 or not all(
        each._source for each in mechanisms
    ):
        raise LimbworkError("only mechanisms that were loaded from one model can be saved together")
    keys, model = _keys(mechanisms[0]), Path(mechanisms[0]._source.keys.model).resolve()
    owners: dict[tuple[str, str], Any] = {}
    for each in mechanisms:
        own, loops = _keys(each), [loop.name for loop in each._linkage.loops]
        for section, names in (("drives", each.motors), ("corrections", loops)):
            for name in names:
                value = own.get(section, {}).get(name, {})
                if owners.setdefault((section, name), value) != value:
                    problem = f"two mechanisms share '{name}', and differ on it"
                    raise LimbworkError(f"{problem}; calibrate one, and then the other")
                keys.setdefault(section, {})[name] = value
        stated = [keys, *keys.get("mechanisms", {}).values()]
        named = {"joints": each.joints, "motors": each.motors}
        if not any(all({*x.get(k, ())} == {*v} for k, v in named.items()) for x in stated):
            keys.setdefault("mechanisms", {})[each.name] = named
    for section in ("drives", "corrections"):
        keys[section] = {name: x for name, x in keys.pop(section, {}).items() if x}
    keys = {"version": 1, **{key: value for key, value in keys.items() if value}}
    write_yaml(path, keys | {"model": _from_beside(path, model)}, note, inputs=[model])


def _keys(mechanism: Mechanism) -> dict[str, Any]:
    keys: dict[str, Any] = mechanism._source.keys.model_dump(by_alias=True, exclude_defaults=True)
    return keys


def _from_beside(path: PathLike, model: Path) -> str:
    """Relative, so that both can move together; unless they share nothing but the root."""
    folder = Path(path).parent.resolve()
    with contextlib.suppress(ValueError):  # on two drives
        if len(Path(os.path.commonpath([folder, model])).parts) > 1:
            return Path(os.path.relpath(model, folder)).as_posix()
    return model.as_posix()
